"""Where Hydra 1.3 and 1.4 differ, the installed one is followed. `make test-newer-hydra` runs these with 1.4."""

import enum
import json
import warnings
from pathlib import Path

import pytest
from launching import python
from oracle import FAILS, by_hydra, by_setpoint, canonical, has_newer_hydra
from reports import report

import setpoint
from setpoint.dialects.hydra.release import follows_1_4

APP = """
import os, hydra, setpoint
from omegaconf import OmegaConf
{before}

@{decorator}({arguments})
def main(cfg):
    print({shown})

main()
"""
TREE = "config_path='conf', config_name='config'"
OPTIONS = {"a/x.yaml": "k: x", "a/y.yaml": "k: y", "a/z.yaml": "k: z"}


@pytest.fixture
def launch(write):
    def launch(shown, *words, arguments=TREE, before="", decorator="setpoint.hydra_main", status=0):
        pytest.importorskip("hydra")
        write("app.py", APP.format(before=before, decorator=decorator, arguments=arguments, shown=shown))
        return python("app.py", *words, status=status)

    return launch


def test_the_release_is_known_without_importing_it():
    script = (
        "import sys; from setpoint.dialects.hydra.release import follows_1_4 as f; print(f(), 'hydra' in sys.modules)"
    )
    assert python("-c", script).stdout == f"{has_newer_hydra()} False\n"


@pytest.mark.parametrize(
    ("files", "words", "older", "newer"),
    [
        ({"config.yaml": "defaults: [a: b/x]", "a/b/x.yaml": "k: 1"}, [], {"a": {"k": 1}}, {"a": {"b": {"k": 1}}}),
        ({"config.yaml": "defaults: [a: x]", "a/b/x.yaml": "k: 1"}, ["a=b/x"], {"a": {"k": 1}}, {"a": {"k": 1}}),
        (
            {"config.yaml": "defaults: [a: x, override a: y, override a: z]"},
            [],
            {"a": {"k": "y"}},
            {"a": {"k": "z"}},
        ),
        (
            {
                "config.yaml": "defaults: [a: x, override a: y]",
                "e/big.yaml": "defaults: [_self_, override /a@_global_.a: z]",
            },
            ["+e=big"],
            {"a": {"k": "y"}, "e": {}},
            {"a": {"k": "z"}, "e": {}},
        ),
        (
            {"config.yaml": "defaults: [a: y, b: x]", "b/x.yaml": "defaults: ['n': '${a}']", "b/n/y.yaml": "k: 1"},
            [],
            FAILS,
            {"a": {"k": "y"}, "b": {"n": {"k": 1}}},
        ),
        ({"config.yaml": "defaults: [a/x, _self_]\nn: 1"}, ["~a/x"], FAILS, {"n": 1}),
        ({"config.yaml": "m: {k: 1}\nv: ${m}"}, ["v.k=2"], FAILS, {"m": {"k": 2}, "v": {"k": 2}}),
        ({"config.yaml": "m: 1"}, ["~m=null"], {}, FAILS),
    ],
)
def test_composition(write, tmp_path, files, words, older, newer):
    for name, text in (OPTIONS | files).items():
        write(name, text)
    expected = newer if has_newer_hydra() else older
    results = by_setpoint(tmp_path, "config", words)[1], by_hydra(tmp_path, "config", words)[1]
    assert results == (FAILS if expected is FAILS else canonical(expected),) * 2


def test_a_group_is_added_at_the_top_of_the_tree_from_1_4_on(write):
    write("conf/sub/config.yaml", "n: 1"), write("conf/a/x.yaml", "k: top"), write("conf/sub/a/x.yaml", "k: sub")
    config = setpoint.load(dict, overrides=["--config-name=sub/config", "+a=x"], hydra="conf")
    assert config == ({"sub": {"n": 1}, "a": {"k": "top"}} if follows_1_4() else {"sub": {"n": 1, "a": {"k": "sub"}}})


def test_an_alias_stands_for_its_key_and_a_backslash_keeps_a_dot(write, tmp_path):
    aliases = "hydra: {aliases: {'lr, rate': optim.lr, pick: a}}"
    write("a/x.yaml", "k: x"), write("a/y.yaml", "k: y")
    write("config.yaml", f"defaults: [a: x, _self_]\nlr: 0\noptim: {{lr: 1}}\nw: {{a.b: 1}}\n{aliases}")
    words = ["lr=2", "pick=y", r"w.a\.b=3"]
    expected = canonical({"a": {"k": "y"}, "lr": 0, "optim": {"lr": 2}, "w": {"a.b": 3}})
    assert by_setpoint(tmp_path, "config", words)[1] == expected
    assert by_hydra(tmp_path, "config", words)[1] == (expected if has_newer_hydra() else FAILS)


def test_without_a_version_only_1_3_changes_the_folder(write, launch):
    write("conf/config.yaml", "a: 1")
    for decorator in ("hydra.main", "setpoint.hydra_main"):
        assert launch("'outputs' in os.getcwd()", decorator=decorator).stdout == f"{not has_newer_hydra()}\n"


def test_an_old_version_base_is_refused_by_1_4(write, launch):
    write("conf/config.yaml", "a: 1")
    ended = launch("cfg", arguments=f"{TREE}, version_base='1.1'", status=int(has_newer_hydra()))
    assert ('does not support `version_base="1.1"`' in ended.stderr) == has_newer_hydra()


TYPED = """
import enum
from dataclasses import dataclass, field
from pathlib import Path
from hydra.core.config_store import ConfigStore
from hydra.experimental.callback import Callback
class Hook(Callback): ...
Mode = enum.Enum("Mode", "fast slow")
@dataclass
class Base:
    lr: float = 0.1
    mode: Mode = Mode.fast
    out: Path = Path("out")
    betas: tuple[float, float] = (0.9, 0.99)
    sizes: dict[str, float] = field(default_factory=dict)
    name: str = "${lr}"
ConfigStore.instance().store("base", Base)
"""


def test_a_typed_launch_warns_of_nothing_and_reruns(write, launch):
    write("conf/config.yaml", "defaults: [base, _self_]\nhydra: {callbacks: {a: {_target_: __main__.Hook}}}")
    words = ["lr=1", "mode=slow", "out=x", "betas=[0,1]", "+sizes.a=2", "hydra.job.chdir=false", "hydra.verbose=mine"]
    options = {"arguments": f"{TREE}, version_base='1.3'", "before": TYPED}
    theirs = launch("OmegaConf.to_object(cfg)", *words, decorator="hydra.main", **options)
    options["arguments"] += ", allow_targets=['__main__']"
    ours = launch("OmegaConf.to_object(cfg)", *words, "hydra.run.dir=run", **options)
    again = launch("OmegaConf.to_object(cfg)", "run/config.yaml", **options)
    assert (ours.stdout, ours.stderr) == (again.stdout, again.stderr) == (theirs.stdout, "")


def test_the_execution_whitelist_holds_for_the_function_and_for_logging(write, launch):
    write("conf/config.yaml", "good: {_target_: fractions.Fraction, numerator: 2}\nbad: {_target_: decimal.Decimal}")
    arguments = f"{TREE}, execution_whitelist=['fractions.*']"
    if not has_newer_hydra():
        assert "needs Hydra 1.4" in launch("cfg", arguments=arguments, status=1).stderr
        return
    ended = launch("hydra.utils.instantiate(cfg.good)", arguments=arguments)
    assert (ended.stdout, ended.stderr) == ("2\n", "")
    refusal = "is not in the Hydra execution whitelist"
    assert refusal in launch("hydra.utils.instantiate(cfg.bad)", arguments=arguments, status=1).stderr
    handler = "hydra.job_logging.handlers.file.class=logging.handlers.WatchedFileHandler"
    assert refusal in launch("cfg", handler, arguments=arguments, status=2).stderr
    launch("cfg", handler, arguments=f"{TREE}, execution_whitelist='logging.handlers.*'")


DIRNAMES = {
    "${hydra_override_dirname:}": "+c:x,a:2",
    "${hydra_override_dirname:{kv_sep: '-', item_sep: /, exclude_keys: [a]}}": "+c-x/b-3",
    "${hydra_override_dirname:{element_resolver: loud}}": "+C=X,A=2,B=3",
}


def test_the_name_of_the_overrides(write, launch):
    own = {"job": {"config": {"override_dirname": {"kv_sep": ":", "exclude_keys": ["b"]}}}}
    write("conf/config.yaml", json.dumps({"a": 1, "b": 1, "x": "x", "names": list(DIRNAMES), "hydra": own}))
    words, expected = ["b=3", "a=2", "+c=${x}"], list(DIRNAMES.values())
    assert setpoint.load(dict, overrides=words, hydra="conf", resolvers={"loud": str.upper})["names"] == expected
    before = "OmegaConf.register_new_resolver('loud', lambda text: text.upper())"
    for decorator in ("setpoint.hydra_main", *["hydra.main"] * has_newer_hydra()):
        assert launch("list(cfg.names)", *words, before=before, decorator=decorator).stdout == f"{expected}\n"


def test_a_setting_that_the_name_of_the_overrides_lacks(write):
    write("conf/config.yaml", "name: '${hydra_override_dirname:{kvsep: x}}'")
    assert "has no setting `kvsep`, only `kv_sep`" in report(dict, hydra="conf")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("int,'12'", 12),
        ("int,1.5", FAILS),
        ("int,true", FAILS),
        ("int,null", FAILS),
        ("float,'1e-3'", 0.001),
        ("float,2", 2.0),
        ("float,x", FAILS),
        ("bool,'off'", False),
        ("bool,Y", True),
        ("bool,2", True),
        ("bool,'0'", False),
        ("bool,Flase", FAILS),
        ("bool,1.0", FAILS),
        ("str,1e3", "1000.0"),
        ("str,true", "True"),
        ("str,[1]", FAILS),
        ("bytes,a", FAILS),
        ("pathlib.Path,a/b", Path("a/b")),
        ("pathlib.Path,1", FAILS),
        ("enum.FlagBoundary,KEEP", enum.FlagBoundary.KEEP),
        ("enum.FlagBoundary,FlagBoundary.KEEP", enum.FlagBoundary.KEEP),
        ("enum.FlagBoundary,keep", enum.FlagBoundary.KEEP),
        ("enum.FlagBoundary,lose", FAILS),
        ("list,[1]", FAILS),
        ("os.system,ls", FAILS),
    ],
)
def test_coercion(write, call, expected):
    data = {"v": f"${{oc.coerce:{call}}}"}
    write("config.yaml", json.dumps(data))
    readers = [lambda: setpoint.load(dict, hydra=".")["v"]]
    if follows_1_4():
        readers.append(lambda: pytest.importorskip("omegaconf").OmegaConf.create(data).v)
    for read in readers:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = read()
        except (setpoint.ConfigError, ValueError):
            value = FAILS
        assert repr(value) == repr(expected)


def test_coercion_imports_nothing(write, monkeypatch):
    monkeypatch.syspath_prepend(".")
    write("kinds.py", "open('imported', 'w')"), write("config.yaml", "v: ${oc.coerce:kinds.Kind,a}")
    assert "which the program has not imported" in report(dict, hydra=".")
    assert not Path("imported").exists()
