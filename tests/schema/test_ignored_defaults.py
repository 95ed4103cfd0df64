"""A default that a subclass writes and Python ignores is said, by a load and by `lint`."""

import importlib.util
import json
import sys
from dataclasses import dataclass, field, make_dataclass

import pytest

import setpoint

HEAD = "from dataclasses import *\nfrom typing import *\nimport attr, attrs\n"
DATACLASS = "@dataclass\nclass Small:\n    layers: int = 6\n"
ATTRS = "@attrs.define\nclass Small:\n    layers: int = 6\n"


@pytest.fixture
def define(write, monkeypatch, tmp_path):
    def define(text):
        spec = importlib.util.spec_from_file_location("sizes", tmp_path / write("sizes.py", HEAD + text))
        monkeypatch.setitem(sys.modules, "sizes", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["sizes"])
        return sys.modules["sizes"].Large

    return define


def said(schema, **options):
    return setpoint.load(setpoint.Resolved[schema], **options).warnings


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (DATACLASS + "@dataclass\nclass Large(Small):\n    layers = 48", "annotate it"),
        (DATACLASS + "@dataclass(slots=True)\nclass Large(Small):\n    layers = 48", "annotate it"),
        (DATACLASS + "class Large(Small):\n    layers: int = 48", "decorate `Large` with `@dataclass`"),
        (DATACLASS + "class Large(Small):\n    layers = field(default=48)", "`@dataclass`, and annotate it"),
        (DATACLASS + "class Mid(Small):\n    layers = 48\n@dataclass\nclass Large(Mid): ...", "decorate `Mid`"),
        (ATTRS + "@attrs.define\nclass Large(Small):\n    layers = 48", "annotate it"),
        (ATTRS + "@attrs.define(slots=False)\nclass Large(Small):\n    layers = 48", "annotate it"),
        (ATTRS + "class Large(Small):\n    layers: int = 48", "decorate `Large` with `@attrs.define`"),
        (ATTRS + "@attr.s\nclass Large(Small):\n    layers: int = 48", "attrs.field(default"),
    ],
)
def test_it_is_said_with_its_line(define, run, text, remedy):
    large = define(text)
    line = next(number for number, line in enumerate((HEAD + text).splitlines(), 1) if "48" in line)
    assert setpoint.load(setpoint.Resolved[large]).value.layers == 6
    [warning] = said(large)
    assert (warning.code, warning.origin.line) == ("ignored-default", line)
    assert remedy in str(warning)
    ended = run("lint", "sizes.py")
    assert ended.returncode == 1
    assert f"sizes.py:{line}:5" in ended.stdout
    assert warning.message in ended.stdout
    assert remedy in ended.stdout


@pytest.mark.parametrize(
    "text",
    [
        DATACLASS + "@dataclass\nclass Large(Small):\n    layers: int = 48",
        DATACLASS + "@dataclass\nclass Large(Small):\n    layers = 6\n    other = 48",
        DATACLASS + "@dataclass\nclass Large(Small):\n    layers: ClassVar[int] = 48",
        DATACLASS + "class Large(Small):\n    layers = 48\n    def __init__(self, layers=48): ...",
        DATACLASS + "def own(cls):\n    cls.__annotations__ = {'layers': int}\n    return dataclass(cls)\n"
        "@own\nclass Large(Small):\n    layers = 48",
        DATACLASS.replace("6", "field(default=6, init=False)") + "class Large(Small):\n    layers = 48",
        ATTRS + "@attrs.define\nclass Large(Small):\n    layers = attrs.field(default=48)",
        ATTRS + "@attrs.define\nclass Large(Small):\n    def grow(self):\n        layers = 48",
    ],
)
def test_a_default_that_counts_is_not(define, run, text):
    assert said(define(text)) == []
    ended = run("lint", "sizes.py", "--format=json")
    assert ended.returncode == 0, json.loads(ended.stdout)


@dataclass
class Small:
    """A model."""

    layers: int = 6
    """How deep it is."""


@dataclass
class Large(Small):
    layers = 48


@dataclass
class Deep(Small):
    layers: int = 48


@dataclass
class Wide(Small):
    width: int = 9


@dataclass
class Both(Wide, Deep):
    pass


@dataclass
class Train:
    model: Small = field(default_factory=Small)


def test_it_is_said_wherever_the_class_is_used():
    assert said(Train) == []
    for warnings in (
        said(tuple[Large]),
        said(Train, overrides=[f"model._target_={__name__}.Large"]),
        said(Train, default=Train(Large())),
    ):
        assert [warning.code for warning in warnings] == ["ignored-default"]
    with pytest.raises(setpoint.ConfigError, match="ignored-default"):
        setpoint.check_docs(Large)


def test_a_config_that_sets_the_key_is_not_warned():
    assert said(Large, overrides=["layers=12"]) == []


def test_one_base_may_hide_anothers_default():
    assert Both().layers == 6
    [warning] = said(Both)
    assert "declare it again in `Both`" in str(warning)


def test_a_class_with_no_source_has_no_line():
    [warning] = said(make_dataclass("Made", [], bases=(Small,), namespace={"layers": 48}))
    assert (warning.code, warning.origin) == ("ignored-default", None)
