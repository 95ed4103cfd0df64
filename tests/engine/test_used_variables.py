"""An override of a Python config's variable reaches the keys that were computed from it."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import codes, mistakes

import setpoint
from setpoint.api.program import Program
from setpoint.formats.files import FilesInMemory

RUN = "rate = 0.002\nseed = 0\noptimizer = dict(type='AdamW', lr=rate)"


def loaded(write, text, *words, **options):
    return setpoint.load(dict, write("run.py", text), overrides=list(words), **options)


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("a = 1\nb = a * 2\nc = dict(d=[b + 1])", ["a=5"], {"a": 5, "b": 10, "c": {"d": [11]}}),
        ("a = 'x/'\nb = f'{a}y'", ["a=z/"], {"a": "z/", "b": "z/y"}),
        ("a = 2\nb = [i for i in range(a)]", ["a=3"], {"a": 3, "b": [0, 1, 2]}),
        ("a = 2\nb = [a for a in (2, 3)]", ["a=5"], {"a": 5, "b": [2, 3]}),
        ("a = False\nif a:\n    b = 1\nelse:\n    c = 2", ["a=true"], {"a": True, "b": 1}),
        ("a = 0\nif a:\n    b = 1", ["a=1"], {"a": 1, "b": 1}),
        ("a = (1, 2)\nb = a + (3,)", ["a=[4]"], {"a": [4], "b": [4, 3]}),
        ("a = 1\na *= 2\nb = a", ["a=5"], {"a": 5, "b": 5}),
        ("a = None\nb = dict(c=a)", ["a={k: 1}"], {"a": {"k": 1}, "b": {"c": {"k": 1}}}),
        ("a = 1\nb = a\nc = 7", ["a=${c}"], {"a": 7, "b": 7, "c": 7}),
        ("a = 'x'\nb = a", ["a=\\${c}"], {"a": "${c}", "b": "${c}"}),
        # A part of a variable
        ("a = [dict(k=1)]\nb = dict(c=a)", ["a.0.k=2"], {"a": [{"k": 2}], "b": {"c": [{"k": 2}]}}),
        ("a = dict(k=1)\nb = [a]", ["+a.j=2", "~a.k"], {"a": {"j": 2}, "b": [{"j": 2}]}),
        ("a = {1: 1}\nb = a[1]", ["a.1=2"], {"a": {1: 2}, "b": 2}),
        ("a = dict(k=1)\nb = a\nc = b", ["b.k=2"], {"a": {"k": 1}, "b": {"k": 2}, "c": {"k": 2}}),
        (
            "n = 1\na = dict(k=1)\nb = a\nb['j'] = n",
            ["n=2", "a.k=3"],
            {"n": 2, "a": {"k": 3, "j": 2}, "b": {"k": 3, "j": 2}},
        ),
        ("a = [1, 2, 3]\nb = [a]", ["~a.1", "a+=4"], {"a": [1, 3, 4], "b": [[1, 3, 4]]}),
        (
            "a = [dict(k=1, j=1), dict(k=2, j=2)]\nb = a",
            ["~a.0", "a+={k: 3}", "a.0.k=5"],
            {"a": [{"k": 5, "j": 2}, {"k": 3}], "b": [{"k": 5, "j": 2}, {"k": 3}]},
        ),
        ("a = dict(k=1)\nb = dict(**a)\na['j'] = 2", ["a.j=7"], {"a": {"k": 1, "j": 7}, "b": {"k": 1}}),
        ("a = dict()\nb = [a]\na['j'] = 2", ["a.j=7", "b.0.j=8"], {"a": {"j": 7}, "b": [{"j": 8}]}),
        # The uses are overridden too
        ("a = 1\nb = a\nc = b", ["a=2", "b=3"], {"a": 2, "b": 3, "c": 3}),
        ("a = 1\nb = a\nc = b", ["a=2", "b=1"], {"a": 2, "b": 1, "c": 1}),
        ("a = 0\nb = 1\nc = b if a else 0", ["a=1", "b=5"], {"a": 1, "b": 5, "c": 5}),
        ("a = 1\nb = a", ["b=1", "a=2"], {"a": 2, "b": 1}),
        ("a = 1\nb = a", ["a=2", "~b"], {"a": 2}),
        ("a = 1\nb = [0, a]\nc = b", ["a=2", "~b.0"], {"a": 2, "b": [2], "c": [2]}),
        ("a = 1\nb = [a]\nc = b", ["a=2", "b+=9"], {"a": 2, "b": [2, 9], "c": [2, 9]}),
        ("a = 1\nb = [0] * a", ["a=2", "b=[7]"], {"a": 2, "b": [7]}),
    ],
)
def test_an_override_reaches_its_uses(write, text, words, expected):
    assert loaded(write, text, *words) == expected


@st.composite
def programs(draw):
    """Lines that each compute a variable from those before it."""
    forms = ["{} + {}", "[{}, {}][1] * 2", "dict(k={}, j={})['k']", "len(f'{{{}}}') - {}", "{} if {} > 2 else 0"]
    lines = ["1"]
    for count in range(1, draw(st.integers(2, 6))):
        names = st.sampled_from([f"v{index}" for index in range(count)])
        lines.append(draw(st.sampled_from(forms)).format(draw(names), draw(names)))
    return lines, draw(st.dictionaries(st.integers(0, len(lines) - 1), st.integers(-5, 50), max_size=3))


@given(programs())
def test_an_override_gives_what_editing_its_line_gives(program):
    lines, changes = program
    expected = {}
    exec("\n".join(f"v{index} = {changes.get(index, line)}" for index, line in enumerate(lines)), {}, expected)
    files = FilesInMemory({"run.py": "\n".join(f"v{index} = {line}" for index, line in enumerate(lines))})
    loader = Program(dict, {}).loader.replace(files=files)
    words = [f"v{index}={value}" for index, value in changes.items()]
    assert loader.load(loader.parse(words, ["run.py"])).value == expected


def test_every_kind_of_source_overrides(write, monkeypatch):
    write("run.py", RUN)
    monkeypatch.setenv("RUN_RATE", "0.5")
    configs = [
        setpoint.load(dict, "run.py", env_prefix="RUN_"),
        setpoint.load(dict, "run.py", overrides={"rate": 0.5}),
        setpoint.load(dict, "run.py", write("later.yaml", "rate: 0.5\nseed: 1\noptimizer: {type: SGD}")),
        setpoint.load(dict, "run.py", write("later.py", "rate = 0.5")),
        setpoint.cli(dict, ["run.py", "fast"], presets={"fast": {"rate": 0.5}}),
        setpoint.load(dict, write("child.yaml", "_base_: run.py"), overrides=["rate=0.5"]),
        setpoint.load(dict, write("outer.yaml", "part: {_base_: run.py}"), overrides=["part.rate=0.5"])["part"],
    ]
    assert [config["optimizer"]["lr"] for config in configs] == [0.5] * len(configs)


def test_a_sweeps_axis_reaches_the_uses(write, run):
    write("run.py", RUN)
    write("train.py", "def main(config: dict):\n    return {'lr': config['optimizer']['lr']}")
    ended = run("sweep", "train.py:main", "run.py", "--grid", "rate=0.1,0.2", "--out", "out")
    assert ended.returncode == 0, ended.stderr
    saved = [setpoint.load(dict, file) for file in Path("out").glob("*/config.yaml")]
    assert sorted(config["optimizer"]["lr"] for config in saved) == [0.1, 0.2]


@pytest.mark.parametrize("use", ["{{_base_.rate}}", "_base_.rate", "_base_['rate']", "_base_.get('rate')"])
def test_the_uses_in_bases_and_of_bases(write, use):
    write("base.py", RUN)
    config = loaded(write, f"_base_ = 'base.py'\nfloor = {use}", "rate=0.5")
    assert (config["optimizer"]["lr"], config["floor"]) == (0.5, 0.5)


def test_the_uses_in_an_imported_base(write):
    write("base.py", RUN)
    config = loaded(write, "with read_base():\n    from .base import *\noptimizer.update(floor=rate / 2)", "rate=0.5")
    assert config["optimizer"] == {"type": "AdamW", "lr": 0.5, "floor": 0.25}


@pytest.mark.parametrize(
    ("name", "text"), [("child.py", "_base_ = 'run.py'\nrate = 0.1"), ("child.yaml", "_base_: run.py\nrate: 0.1")]
)
def test_a_file_does_not_reach_into_its_base(write, name, text):
    write("run.py", RUN)
    assert setpoint.load(dict, write(name, text), overrides=["seed=1"])["optimizer"]["lr"] == 0.002


def test_a_use_of_an_earlier_value_must_be_overridden_too(write):
    write("run.py", RUN)
    write("child.py", "_base_ = 'run.py'\nrate = 0.1\nfloor = rate")
    [found] = mistakes(dict, "child.py", overrides=["rate=0.5"]).diagnostics
    assert found.code == "conflicting-keys"
    assert "override `optimizer.lr=...` too" in str(found)
    config = setpoint.load(dict, "child.py", overrides=["rate=0.5", "optimizer.lr=0.002"])
    assert (config["floor"], config["optimizer"]["lr"]) == (0.5, 0.002)


@pytest.mark.parametrize(
    ("text", "words", "code"),
    [
        ("a = 1\nb = a\na = 2", ["a=3"], "conflicting-keys"),
        ("a = dict(k=1)\nb = dict(x=a)\na['j'] = 2", ["a.j=7"], "conflicting-keys"),
        ("a = dict(k=1)\nb = dict(x=a)\na['j'] = 2", ["~a.j"], "conflicting-keys"),
        ("a = [1]\nb = dict(x=a)\na.append(2)", ["a.1=7"], "conflicting-keys"),
        ("a = 1\nb = [0] * a", ["a=2", "b+=7"], "conflicting-keys"),
        ("a = 'x'\nb = a + 'y'", ["a=3"], "invalid-value"),
        ("a = b = 1\nassert a < 2", ["a=3"], "invalid-value"),
        ("a = 1\nb = a + 1", ["a=${b}"], "cycle"),
        ("a = 1\nb = a", ["a=${c}"], "bad-reference"),
        ("a = 1\nb = [0] * a", ["a=10000000000"], "limit"),
    ],
)
def test_refusals(write, text, words, code):
    assert codes(dict, write("run.py", text), overrides=words) == [code]


def test_the_runs_folder_is_not_fixed_in_a_use(write):
    write("run.py", "work = 'w'\nlog = work + '/log'")
    write("train.py", "import setpoint\nprint(setpoint.cli(dict, run_dir='runs')['log'])")
    command = [sys.executable, "train.py", "run.py", "work=${run:dir}"]
    assert "override `log=...` too" in subprocess.run(command, capture_output=True, text=True).stderr
    log = Path(subprocess.check_output([*command, "log=${work}/log"], text=True).strip())
    assert (log.parent.parent.name, log.name) == ("runs", "log")


def test_the_history_of_a_use_names_the_override(write, run):
    config = setpoint.load(setpoint.Resolved[dict], write("run.py", RUN), overrides=["rate=0.5"])
    assert [(step.value, step.origin.line) for step in config.history("optimizer.lr")] == [(0.002, 3), (0.5, 3)]
    assert "(with the override of `rate`)" in run("explain", "run.py", "rate=0.5", "optimizer.lr").stdout


@dataclass
class Data:
    root: Path
    version: str
    token: Annotated[str, setpoint.Secret] = ""
    files: dict[str, str] = field(default_factory=dict)


DATA = "root = 'a/'\nversion = '1'\ntoken = ''\nfiles = dict(train=root + version, sign=token.upper())"


def test_a_schemas_type_reads_the_override(write):
    data = setpoint.load(Data, write("run.py", DATA), overrides=["root=b/", "version=3.10"])
    assert data == Data(Path("b"), "3.10", "", {"train": "b/3.10", "sign": ""})


def test_a_preset_that_is_an_instance_leaves_no_use(write):
    preset = Data(Path("b"), "2")
    assert setpoint.cli(Data, [write("run.py", DATA), "other"], presets={"other": preset}) == preset


@pytest.mark.parametrize(("schema", "options"), [(Data, {}), (dict, {"secrets": ["token"]})])
def test_what_is_computed_from_a_secret_is_secret(write, schema, options):
    words = ["token=hunter2", "root=b/"]
    run = setpoint.load(setpoint.Resolved[schema], write("run.py", DATA), overrides=words, **options)
    assert setpoint.to_dict(run)["files"] == {"train": "b/1", "sign": "***"}
    assert "HUNTER2" in repr(run.value)


def test_a_mistake_quotes_no_part_of_a_secret(write):
    write("run.py", "token = 'abc'\nsize = dict(abc=1)[token[:6]]")
    assert "hunter" not in str(mistakes(dict, "run.py", overrides=["token=hunter2"], secrets=["token"]))


def test_a_credential_that_nobody_declared_is_masked_in_its_uses(write):
    write("run.py", "api_key = ''\nnote = f'signed {api_key}'")
    run = setpoint.load(setpoint.Resolved[dict], "run.py", overrides=["api_key=k3yk3yk3yAb12Cd34"])
    assert "k3yk3y" not in setpoint.dump(run)


def test_mmdetections_own_configs(peer_sources):
    configs = peer_sources / "mmdet/.mim/configs"
    config = setpoint.load(
        dict, configs / "rtmdet/rtmdet_s_8xb32-300e_coco.py", overrides=["data_root=/x/", "max_epochs=30"]
    )
    assert "data/coco" not in json.dumps(config)
    assert config["test_evaluator"]["ann_file"] == "/x/annotations/instances_val2017.json"
    assert (config["train_cfg"]["max_epochs"], config["param_scheduler"][1]["begin"]) == (30, 15)


@pytest.mark.parametrize(
    ("second", "words", "sizes"),
    [
        ("{_base_: m.py}", ["a.width=7"], (7, 1)),
        ("{_base_: m.py}", ["b.width=7"], (1, 7)),
        ("{_base_: m.py}", ["a.width=7", "b.depth=3"], (7, 3)),
        ("{_base_: m.py}", ["b.width=${a.width}", "a.width=7"], (7, 7)),
        ("{_base_: child.py}", ["a.width=7"], (7, 1)),
        ("{_base_: child.py}", ["b.depth=7"], (1, 7)),
        ("${a}", ["a.width=7"], (7, 7)),
        ("${a}", ["b.width=7"], (1, 7)),
        ("${a}", ["a.width=7", "b.depth=3"], (7, 21)),
        ("${a}", ["a.width=7", "b.net.kind=y"], (7, 7)),
        ("${a}", ["b.width=7", "b.net.size=${a.net.size}"], (1, 1)),
    ],
)
def test_each_mount_of_a_config_has_its_own_variables(write, second, words, sizes):
    write("m.py", "width = 1\ndepth = 1\nnet = dict(size=width * depth, kind='x')")
    write("first.py", "_base_ = 'm.py'\nname = 'first'")
    write("child.py", "_base_ = 'm.py'\nwidth = 5")
    first = "first.py" if "child" in second else "m.py"
    config = setpoint.load(dict, write("a.yaml", f"a: {{_base_: {first}}}\nb: {second}"), overrides=words)
    assert (config["a"]["net"]["size"], config["b"]["net"]["size"]) == sizes


def test_a_secret_stays_one_in_a_changed_copy(write):
    write("m.py", "token = 'hunter2'\nwidth = 1\nsize = width * 2")
    file = write("a.yaml", "a: {_base_: m.py}\nb: ${a}")
    run = setpoint.load(setpoint.Resolved[dict], file, overrides=["b.width=2"], secrets=["a.token"])
    assert setpoint.to_dict(run)["b"] == {"token": "***", "width": 2, "size": 4}
