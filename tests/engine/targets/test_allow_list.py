import sys
from dataclasses import make_dataclass

import pytest
from reports import codes, report

import setpoint
from setpoint import Target, load


@pytest.fixture(autouse=True)
def packages(write, tmp_path, monkeypatch):
    write("kit/__init__.py", "import os\nfrom os import getcwd\nclass Base: ...\ndef make(): return 1\nthing = Base()")
    write("kit/parts.py", "import kit\nclass Part(kit.Base):\n  @classmethod\n  def new(cls): return cls()")
    write("kit/other.py", "class Other: ...")
    write("kit/broken.py", "raise RuntimeError('no device')")
    write("outsider.py", "import kit\nclass Part(kit.Base): ...")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("kit", "outsider")]:
        del sys.modules[name]


def schema(kind=object):
    cls = make_dataclass("Run", [("part", Target[kind])])
    cls.__module__ = "program"
    return cls


@pytest.mark.parametrize(
    ("name", "allowed"),
    [("kit.make", "kit"), ("kit.parts:Part.new", "kit"), ("kit.parts.Part", "kit.parts"), ("os.getcwd", "os.getcwd")],
)
def test_allowed(name, allowed):
    assert load(schema(), overrides=[f"part={name}"], allow_targets=[allowed]).part.build()


@pytest.mark.parametrize(
    "name",
    [
        *("outsider.Part", "os.getcwd", "builtins.dict", "kit.os.getcwd", "kit.getcwd", "kit.Base.mro"),
        *("kit.Base.__subclasses__", "kit.make.__call__", "kit.thing.__class__", "kitchen.Sink", "__main__.dict"),
    ],
)
def test_refused(name):
    assert codes(schema(), overrides=[f"part={name}"], allow_targets=["kit"]) == ["forbidden-target"]
    with pytest.raises(setpoint.ConfigError, match="forbidden-target"):
        setpoint.build({"_target_": name}, allow_targets=["kit"])
    assert "outsider" not in sys.modules


def test_a_subpackage_does_not_open_its_parent():
    flags = ["part=kit.parts.kit.other.Other"]
    assert codes(schema(), overrides=flags, allow_targets=["kit.parts"]) == ["forbidden-target"]
    assert "kit.other" not in sys.modules


def test_the_declared_class_admits_only_its_own_kin():
    import kit

    assert isinstance(load(schema(kit.Base), overrides=["part=kit.parts.Part"]).part.build(), kit.Base)
    for kind, name in [(kit.Base, "kit.make"), (kit.Base, "outsider.Part"), (dict, "collections.OrderedDict")]:
        assert codes(schema(kind), overrides=[f"part={name}"]) == ["forbidden-target"]
    assert "outsider" not in sys.modules


def test_a_bare_target_does_not_admit_setpoint(write):
    assert codes(Target[object], write("a.yaml", "_target_: setpoint.Config")) == ["forbidden-target"]


@pytest.mark.parametrize("module", ["__main__", "train"])
def test_a_script_admits_its_own_classes(write, run, module):
    write(
        "train.py",
        "import dataclasses, setpoint\nclass Own: ...\n@dataclasses.dataclass\nclass Run: part: setpoint.Target",
    )
    done = run("check", write("a.yaml", f"part: {module}.Own"), "--schema", "train.py:Run")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "headline", "remedy"),
    [
        (
            "outsider.Part",
            "[forbidden-target]: `outsider.Part` is not allowed: `outsider` is not among the allowed packages",
            'help: if you trust it, add `allow_targets=["kit", "outsider"]`'
            " to the program, or `--allow-targets outsider`",
        ),
        ("kit.mak", "[unknown-target]: `kit.mak` is not found: `kit` has no `mak`", "help: did you mean `kit.make`?"),
        ("kit.thing", "[unknown-target]: `kit.thing` cannot be called", "help: name a class or a function"),
        (
            "kit.broken.X",
            "[unknown-target]: `kit.broken.X` cannot be loaded: importing `kit.broken`"
            " failed with RuntimeError: no device",
            "",
        ),
    ],
)
def test_full_reports(write, name, headline, remedy):
    expected = f"error{headline}\n --> a.yaml:1:7\n1 | part: {name}\n  |       {'^' * len(name)}\n{remedy}"
    assert report(schema(), write("a.yaml", f"part: {name}"), allow_targets=["kit"]).strip() == expected.strip()


def test_inherited_classmethod_is_allowed_with_its_class(write, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    write(
        "other_base.py",
        "class Base:\n    create = classmethod(lambda cls: cls())\n    helper = staticmethod(lambda: 1)",
    )
    write("own_net.py", "from other_base import Base\nclass Net(Base, dict): ...")

    def built(method):
        return setpoint.build({"_target_": f"own_net.Net.{method}"}, allow_targets=["own_net"])

    assert type(built("create")).__name__ == "Net"
    for method in ("helper", "fromkeys"):
        with pytest.raises(setpoint.ConfigError, match="forbidden-target"):
            built(method)
