"""Targets are held to their source, which is never imported."""

import textwrap

import pytest

from setpoint.api.program import Options, Program
from setpoint.argv.request import Request
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.workspace import Workspace

MODELS = """\
raise SystemExit("imported")
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, Optional
from elsewhere import Unknown, wrap

Size = int | tuple[int, int]

class Base:
    def __init__(self, width: int = 1, names: list[str] = None, kind: Literal["a", "b"] = "a", size: Size = 1): ...
    @classmethod
    def load(cls, path: str): ...

class Heir(Base): ...

class Forwards(Base):
    def __init__(self, depth: Optional[int], **kwargs):
        self.tag = kwargs.pop("tag", None)
        super().__init__(kind="a", **kwargs)

class Keeps:
    def __init__(self, layers, rate=0.1, scale: int = 0.5, **kwargs):
        self.rest = kwargs

@dataclass
class Fields:
    lr: float = 1.0
    hidden: int = field(init=False, default=0)

@dataclass
class MoreFields(Fields):
    on: bool = False

class Foreign(Unknown): ...

@wrap
class Wrapped(Base): ...

class Whole:
    def __init__(self, cfg): ...

def make(a, *, b: float = 1.0): ...
quick = partial(make, b=2.0)

try:
    from elsewhere import Fast
except ImportError:
    class Fast: ...
"""


@pytest.fixture
def findings(write):
    write("pyproject.toml")
    write("pack/__init__.py", "from .models import *\nfrom pack.models import Base as Renamed")
    write("pack/models.py", MODELS)
    write("pack/lazy.py", "def __getattr__(name): ...")
    write("main.py", "settings.pop('note')")

    def findings(text):
        file = write("a.yaml", textwrap.dedent(text))
        result = Program(dict, Options()).loader.load(Request([file]))
        return [(found.code, found.severity) for found in SourceReview(Code(Workspace(file))).check(result)]

    return findings


NAME, ARGUMENT, TYPE = ([(code, "error")] for code in ("unknown-target", "unknown-key", "invalid-value"))


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("pack.Heir, width: 2, names: null, size: [1, 2], _partial_: true", []),
        ("pack.Renamed, widht: 2", ARGUMENT),
        ("pack.Heir, Width: 2", ARGUMENT),
        ("pack.Heir, other: &shared 2", ARGUMENT),
        ("pack.Heir, _partal_: true", ARGUMENT),
        ("pack.Heir, note: the program takes it out", []),
        ("pack.Heir, width: wide", TYPE),
        ("pack.Heir, width: 0.5", TYPE),
        ("pack.Heir, width: 1e3", []),
        ("pack.Heir, width: '${words}'", TYPE),
        ("pack.Heir, width: {_target_: pack.make}", []),
        ("pack.Heir, names: x", TYPE),
        ("pack.Heir, kind: c", TYPE),
        ("pack.Heir, size: [1, y]", TYPE),
        ("pack.Heir.load, path: x", []),
        ("pack.Heir.load, pth: x", ARGUMENT),
        ("pack.Heir.load, path: 5", [("invalid-value", "warning")]),
        ("pack.Heir.laod", NAME),
        ("pack.Forwards, width: 1, tag: x", []),  # `depth` may arrive at the call
        ("pack.Forwards, with: 1", ARGUMENT),
        ("pack.Forwards, kind: b", ARGUMENT),
        ("pack.Keeps, anything: 1, scale: 0.25", []),
        ("pack.Keeps, layer: 1", ARGUMENT),
        ("pack.Keeps, rate: fast", [("invalid-value", "warning")]),
        ("pack.MoreFields, lr: 1, on: true", []),
        ("pack.MoreFields, hidden: 1", ARGUMENT),
        ("pack.MoreFields, hidden: 1, lr: {_target_: pack.quick, _call_: false}", []),
        ("pack.MoreFields, on: maybe", TYPE),
        ("pack.quick, c: 1", ARGUMENT),
        ("pack.Foreign, anything: 1", []),
        ("pack.Wrapped, anything: 1", []),
        ("pack.Whole, anything: 1", []),
        ("pack.models.Fast, anything: 1", []),
        ("pack.lazy.Anything", []),
        ("not_installed.models.Base", []),
        ("pack.models.Bass", NAME),
        ("pack.modles.Base", NAME),
        ("pakc.models.Base", NAME),
        ("pack2.models.Base", []),
    ],
)
def test_a_target(findings, node, expected):
    assert findings(f"words: many\npart: [{{_target_: {node}}}]") == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("torch.optim.AdamW, lr: 1e-3, betas: [0.9, 0.95]", []),
        ("torch.optim.AdmW", NAME),
        ("torch.optim.AdamW, weight_dekay: 0", ARGUMENT),
        ("torch.nn.Linear, in_features: many", TYPE),
        ("torch.nn.Tanh, inplace: true", ARGUMENT),
        ("torch.tanh", []),
        ("lightning.Trainer, max_epochs: 1, devices: auto", []),
        ("lightning.Trainer, gradient_clip_vall: 1", [("unknown-key", "warning")]),
        ("lightning.pytorch.callbacks.EarlyStopping, patients: 3", ARGUMENT),
    ],
)
def test_installed_packages(findings, node, expected):
    pytest.importorskip("lightning")
    assert findings(f"part: {{_target_: {node}}}") == expected


def test_other_spellings(findings):
    assert findings("part: {_component_: pack.Heir, widht: 1}") == ARGUMENT
    assert findings("part: {class_path: pack.Heir, init_args: {widht: 1}}") == ARGUMENT
    assert findings("part: {target: pack.Heir, params: {widht: 1}}") == ARGUMENT
    assert findings("part: {target: pack.column, weight: 1}") == []
    assert findings("_target_: pack.Heir\nseed: 1") == []


def test_the_report_and_its_flags(findings, write, run):
    write("a.yaml", "part:\n  _target_: pack.Heir\n  widht: 2\nother: {_target_: far.Thing}")
    done = run("check", "a.yaml")
    assert done.stdout == (
        "error[unknown-key]: `Heir` has no argument `widht`\n"
        " --> a.yaml:3:3\n"
        "3 |   widht: 2\n"
        "  |   ^^^^^\n"
        "  declared at pack/models.py:14\n"
        "help: did you mean `width`?\n\n"
    )
    assert "not checked: 1 target with no source, in `far`" in done.stderr
    assert run("check", "a.yaml", "--no-targets").returncode == 0
    write("vendor/far.py", "class Think: ...")
    assert "`far` has no `Thing`" in run("check", "a.yaml", "--source", "vendor").stdout


def test_a_sweep_checks_each_point(findings, write, run):
    write("a.yaml", "part: {_target_: pack.Heir, width: null}")
    words = ["sweep", "a.yaml", "--grid", "part.width=2,wide", "--dry-run"]
    done = run(*words, "--", "true", "{flags}")
    assert done.returncode == 2
    assert "`part.width` expects an int, but got `wide`" in done.stderr
    assert run(*words, "--no-targets", "--", "true", "{flags}").returncode == 0
