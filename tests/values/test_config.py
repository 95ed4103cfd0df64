import copy
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from reports import codes, report

import setpoint
from setpoint import Config, Tagged

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = {"SOLVER": {"LR": 0.1, "HOOKS": [{"NAME": "Log"}]}, "items": 1}


@pytest.fixture
def cfg(write):
    return setpoint.load(Config, write("run.json", json.dumps(DATA)))


def test_reading(cfg):
    assert cfg.SOLVER.LR == cfg["SOLVER"]["LR"] == cfg.SOLVER.get("LR") == 0.1
    assert (cfg.SOLVER.HOOKS[0].NAME, cfg["items"], cfg.get("NO", 3)) == ("Log", 1, 3)
    assert ("SOLVER" in cfg, "LR" in cfg, hasattr(cfg, "NO"), "SOLVER" in dir(cfg)) == (True, False, False, True)


def test_changes_reach_the_dump(cfg):
    cfg.NEW = {"A": [{"B": 1}]}
    cfg.NEW.A[0].B += 1
    cfg.setdefault("MORE", {}).C = 3
    del cfg.SOLVER.HOOKS
    assert (cfg.pop("items"), cfg.pop("items", None)) == (1, None)
    assert json.loads(json.dumps(cfg)) == {"SOLVER": {"LR": 0.1}, "NEW": {"A": [{"B": 2}]}, "MORE": {"C": 3}}
    with pytest.raises(AttributeError, match="`items` is a method"):
        cfg.items = 2


@pytest.mark.parametrize(
    ("read", "kind"),
    [(getattr, AttributeError), (delattr, AttributeError), (Config.__getitem__, KeyError), (Config.pop, KeyError)],
)
def test_a_missing_key_has_its_path_and_a_hint(cfg, read, kind):
    with pytest.raises(kind) as caught:
        read(cfg.SOLVER.HOOKS[0], "NAEM")
    assert str(caught.value) == "the config has no key `SOLVER.HOOKS.0.NAEM`; did you mean `NAME`?"


@pytest.mark.parametrize(
    ("clone", "deep"),
    [(copy.copy, False), (Config.copy, False), (copy.deepcopy, True), (lambda c: pickle.loads(pickle.dumps(c)), True)],
)
def test_copies(cfg, clone, deep):
    other = clone(cfg)
    assert (other, other.SOLVER is cfg.SOLVER) == (DATA, not deep)
    other.NEW = 1
    assert "NEW" not in cfg
    with pytest.raises(AttributeError, match=r"`SOLVER\.NO`"):
        _ = other.SOLVER.NO


def test_plain_data(cfg):
    plain = cfg.to_dict()
    assert (plain, type(plain["SOLVER"]["HOOKS"][0])) == (DATA, dict)
    assert cfg.SOLVER.to_dict(lower_keys=True) == {"lr": 0.1, "hooks": [{"name": "Log"}]}
    with pytest.raises(ValueError, match="the same in lower case"):
        Config(A=1, a=2).to_dict(lower_keys=True)


def test_a_tag_is_data(write):
    cfg = setpoint.load(Config, write("run.yaml", "a: !Decay {n: 3}\nb: !!python/object/apply:len [ab]"))
    assert cfg == {"a": Tagged("!Decay", {"n": 3}), "b": Tagged("!!python/object/apply:len", ["ab"])}
    assert (cfg.a.value.n, pickle.loads(pickle.dumps(cfg))) == (3, cfg)


@pytest.mark.parametrize("schema", [dict, Config])
def test_a_new_key_needs_a_plus(write, schema):
    file = write("run.yaml", "steps: 1")
    assert "did you mean `steps`?" in report(schema, file, overrides=["stepz=2"])
    assert setpoint.load(schema, file, overrides=["steps=2", "+a.b=3"]) == {"steps": 2, "a": {"b": 3}}


@dataclass
class Holder:
    extra: Config = field(default_factory=lambda: Config(a={"b": 1}))
    maybe: Config | None = None


def test_as_the_type_of_a_field(write):
    assert setpoint.load(Holder).extra.a.b == 1
    cfg = setpoint.load(Holder, write("run.yaml", "extra: {a: {c: 2}}\nmaybe: ${extra}"))
    cfg.maybe.a.b += 1
    assert (cfg.extra.a, cfg.maybe.a) == ({"b": 1, "c": 2}, {"b": 2, "c": 2})
    with pytest.raises(AttributeError, match=r"`extra\.a\.d`"):
        _ = cfg.extra.a.d


def test_files_that_scepter_misreads(write):
    write("conf/base.yml", "KEPT: 1")
    write("base.yml", "KEPT: from the working folder")
    file = write("conf/run.yml", "_BASE: base.yml\nBASE_LR: 10e-4\nDATABASE: re-run")
    assert setpoint.load(Config, file) == {"KEPT": 1, "BASE_LR": 0.001, "DATABASE": "re-run"}
    assert codes(Config, "absent.yaml") == ["missing-file"]


def scepter_example(*words):
    return subprocess.run([sys.executable, EXAMPLES / "from_scepter.py", *words], capture_output=True, text=True)


def test_the_scepter_example_runs():
    done = scepter_example("--cfg", EXAMPLES / "scepter/lora.yaml", "--launcher=slurm", "--local_rank=1", "ENV.SEED=7")
    assert done.stdout.splitlines() == [
        "{'seed': 7, 'backend': 'nccl', 'use_pl': False, 'launcher': 'slurm', 'local_rank': 1}",
        "1000 steps at rank 16 and rate 0.001, in runs/rank16",
        "the worker has seed 7",
    ]


def test_bad_yaml_fails_the_scepter_example(write):
    done = scepter_example("--cfg", write("bad.yaml", "A: [1"))
    assert (done.returncode, done.stderr.split(":")[0]) == (2, "error[syntax]")


@pytest.mark.parametrize("keyword", ["cfg_file", "cfg_dict", "parser_ins"])
def test_scepters_keywords_are_refused(keyword):
    assert Config({keyword: 1}, load=True).copy() == {keyword: 1, "load": True}
    with pytest.raises(TypeError, match=r"setpoint\.scepter\.Config"):
        Config(**{keyword: "run.yaml"})
