import collections
import enum
import itertools
import json
import os
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass, field, make_dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import setpoint
from setpoint import Resolved, Target

pytestmark = pytest.mark.filterwarnings("error")


class Mode(enum.Enum):
    OFF = "off"
    ON = 1


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    lr: float = 0.1
    extra: dict[str, int] = field(default_factory=lambda: {"a": 1})


@dataclass
class Sgd:
    kind: Literal["sgd"] = "sgd"
    lr: float = 0.5
    extra: dict[str, int] = field(default_factory=lambda: {"b": 2})


@dataclass
class Everything:
    text: str = ""
    maybe: str | None = "x"
    either: int | str = 0
    path: Path = Path("out")
    day: date = date(2024, 1, 1)
    mode: Mode = Mode.OFF
    pair: tuple[float, str] = (0.0, "")
    tags: set[str] = field(default_factory=lambda: {"t"})
    weights: dict[str, dict[int, str]] = field(default_factory=lambda: {"a": {1: "x"}, "b": {}})
    optimizer: Adam | Sgd | None = field(default_factory=lambda: Adam(lr=0.2))
    groups: list[Adam | Sgd] = field(default_factory=list)
    anything: Any = None


AWKWARD = ["no", "${x}", "\\${x}", "\\\\${", "???", "\\???", "a\nb\n", "null", "None", "", " ", "1e3", "010", "<<"]
TEXT = st.text() | st.sampled_from(
    [*AWKWARD, "_base_", "_inherited_", "“a”", "\u00a0", "(1, 2)", "#a", "\x85", "\ufeff"]
)
FLOATS = st.floats(allow_nan=False)
OPTIMIZERS = st.one_of(
    st.builds(cls, lr=st.sampled_from([0.1, 0.2, 0.5]), extra=st.dictionaries(st.sampled_from("ab"), st.integers(1, 2)))
    for cls in (Adam, Sgd)
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
CONFIGS = st.builds(
    Everything,
    text=TEXT,
    maybe=st.none() | TEXT,
    either=st.integers() | TEXT,
    path=TEXT.map(Path),
    day=st.dates(),
    mode=st.sampled_from(Mode),
    pair=st.tuples(FLOATS, TEXT),
    tags=st.sets(TEXT, max_size=2),
    weights=st.dictionaries(st.sampled_from("ab") | TEXT, st.dictionaries(st.integers(0, 2), TEXT), max_size=2),
    optimizer=st.none() | OPTIMIZERS,
    groups=st.lists(OPTIMIZERS, max_size=2),
    anything=DATA,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(CONFIGS, st.booleans())
def test_a_saved_config_loads_back_equal(write, config, changed_only):
    text = setpoint.dump(config, changed_only=changed_only)
    assert isinstance(yaml.safe_load(text), dict)
    run = setpoint.load(Resolved[Everything], write("saved.yaml", text.encode()))
    assert (run.value, run.warnings) == (config, [])
    setpoint.save(run, "again.yaml", origins=True, changed_only=not changed_only)
    assert setpoint.load(Everything, "again.yaml") == config


def rerun(schema, run, *overrides, name="saved.yaml", **options):
    setpoint.save(run, name)
    return setpoint.load(schema, name, overrides=overrides, **options)


def test_changed_only():
    run = setpoint.load(Resolved[Everything], overrides=["text=", "optimizer.lr=0.1", "~weights.b"])
    assert (
        setpoint.dump(run, changed_only=True)
        == "weights:\n  _inherited_: false\n  a:\n    1: x\noptimizer:\n  lr: 0.1\n"
    )
    assert setpoint.dump(Everything(), changed_only=True) == "{}\n"


def test_a_key_removed_from_the_programs_default_stays_removed(write):
    default = {"a": 1, "b": 2}
    assert rerun(dict, setpoint.load(Resolved[dict], overrides=["~a"], default=default), default=default) == {"b": 2}


def test_a_default_that_changes_each_time_is_kept():
    @dataclass
    class Run:
        seed: int = field(default_factory=itertools.count().__next__)

    assert setpoint.dump(setpoint.load(Resolved[Run]), changed_only=True) == "seed: 0\n"


@dataclass
class Scaled:
    lr: float = 1.0
    tags: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.lr *= 2
        self.tags.append("seen")


@dataclass
class Outer:
    own: Scaled = field(default_factory=Scaled)
    made: Scaled = field(default_factory=lambda: Scaled(lr=5))


@pytest.mark.parametrize("overrides", [[], ["own.lr=3"], ["made.lr=3"]])
def test_post_init_is_not_applied_twice(write, overrides):
    run = setpoint.load(Resolved[Outer], overrides=overrides)
    assert rerun(Outer, run) == run.value


@dataclass
class Hub:
    token: Annotated[str, setpoint.Secret]
    url: str = ""
    keys: list[Annotated[str, setpoint.Secret]] = field(default_factory=list)


def test_secrets_are_left_out(write):
    run = setpoint.load(Resolved[Hub], overrides=["token=hunter2", "url=https://${token}@hub", "keys=k1,k2"])
    assert setpoint.dump(run).splitlines() == [
        "# Secrets left out: `token`, `keys.0` and `keys.1`",
        'token: "<secret-left-out>"',
        'url: "https://${token}@hub"',
        'keys: ["<secret-left-out>", "<secret-left-out>"]',
    ]
    assert rerun(Hub, run, "token=other", "keys=k3").url == "https://other@hub"


@dataclass
class Odd:
    hook: Callable = print
    count: int = "auto"
    name: str = ""


def test_what_cannot_be_written_is_left_out(write):
    assert yaml.safe_load(setpoint.dump(Odd())) == {"hook": "builtins.print", "name": ""}
    assert "# Left to the program: `count`" in setpoint.dump(Odd())
    with pytest.warns(UserWarning, match="cannot be saved") as caught:
        assert setpoint.dump(Odd(lambda: 1, "many", "\udc80")).count("<left-out: ") == 3
    assert len(caught) == 3


def test_targets_and_tags(write):
    @dataclass
    class Run:
        queue: Target[Any] = Target(collections.Counter, a=1)

    allowed = {"allow_targets": ["collections"]}
    run = setpoint.load(Resolved[Run], overrides=["queue.b=2", "~queue.a"], **allowed)
    assert rerun(Run, run, **allowed).queue.build() == {"b": 2}
    tree = setpoint.load(setpoint.Config, write("a.yaml", "a: !Decay {steps: [1, !X 2]}"))
    assert rerun(setpoint.Config, tree) == tree


def test_json(write):
    assert rerun(Everything, Everything(text="${x}"), name="runs/saved.json") == Everything(text="${x}")
    assert json.loads(Path("runs/saved.json").read_text())["mode"] == "off"


@pytest.mark.parametrize(
    ("ranks", "writes"),
    [
        ({"RANK": "1", "WORLD_SIZE": "2"}, False),
        ({"RANK": "1"}, True),
        ({"SLURM_PROCID": "3"}, False),
        ({"RANK": "0", "WORLD_SIZE": "2", "SLURM_PROCID": "3"}, True),
    ],
)
def test_only_rank_0_writes(write, monkeypatch, ranks, writes):
    for name, rank in ranks.items():
        monkeypatch.setenv(name, rank)
    setpoint.save({"a": 1}, "saved.yaml")
    assert os.path.exists("saved.yaml") == writes


def test_a_failed_write_loses_nothing(write, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.save({"a": 2}, write("saved.yaml", "a: 1"))
    assert str(caught.value) == "error[unwritable-file]: `saved.yaml` cannot be written: no space left on device"
    assert [path.read_text() for path in Path().iterdir()] == ["a: 1"]


def test_a_name_that_would_not_load(write):
    with pytest.raises(setpoint.ConfigError, match=r"`saved\.toml` would not load back"):
        setpoint.save({}, "saved.toml")


class Plain:
    size = 1


class Sparse(TypedDict, total=False):
    a: int
    b: int


@dataclass
class Mixed:
    schedule: Callable[[int], float] = lambda step: 1.0
    weights: Any = field(default_factory=lambda: np.ones(3))
    helper: Any = field(default_factory=Plain)
    where: str | Path = "a"
    pattern: re.Pattern[str] = re.compile("a")
    sparse: Sparse = field(default_factory=lambda: {"a": 1, "b": 2})
    either: dict[str, float] | Adam = field(default_factory=Adam)
    steps: dict[str, int] = field(default_factory=lambda: {"resize": 1, "crop": 2})


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"schedule": lambda step: 0.5}, "`schedule` cannot be saved"),
        ({"weights": np.zeros(3)}, "`weights` cannot be saved"),
        ({"weights": np.ones(1)}, "`weights` cannot be saved"),
        ({"where": Path("b")}, "`b` is of type `PosixPath`, but would load back as `str`"),
        ({"sparse": {"b": 2}}, "it would get `a` from its default"),
        ({"either": {"lr": 1.0}}, "it is of type `dict`, but would load back as `Adam`"),
    ],
)
def test_no_value_changes_without_a_warning(change, warning):
    assert "weights" not in yaml.safe_load(setpoint.dump(Mixed()))
    with pytest.warns(UserWarning, match=warning):
        setpoint.dump(Mixed(**change))


def test_a_default_that_differs_at_each_call_is_no_loss():
    schema = make_dataclass("Run", [("hooks", list[Any], field(default_factory=lambda: [np.random.default_rng()]))])
    assert setpoint.dump(setpoint.load(Resolved[schema])) == "# Left to the program: `hooks`\n{}\n"


@pytest.mark.parametrize("changed_only", [False, True])
def test_the_order_of_a_dict_and_the_flags_of_a_pattern_are_kept(write, changed_only):
    config = Mixed(pattern=re.compile("(?m)b", re.IGNORECASE), steps={"crop": 2, "resize": 1})
    again = setpoint.load(Mixed, write("a.yaml", setpoint.dump(config, changed_only=changed_only)))
    assert (list(again.steps), again.pattern.flags) == (["crop", "resize"], config.pattern.flags)


def test_a_default_that_a_changed_dict_would_lose_comes_back(write):
    schema = make_dataclass("Run", [("hooks", dict[str, Any], field(default_factory=lambda: {"a": print, "b": 1}))])
    assert rerun(schema, setpoint.load(Resolved[schema], overrides=["~hooks.b"])).hooks == {"a": print}


@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
@pytest.mark.parametrize("dialect", ["lm-eval", "mmengine"])
def test_a_dialect_without_references_reads_its_saved_text_back(write, dialect, name):
    texts = {"task": "a", "prompt": "${task} and ${nope}", "answer": "???", "path": "C:\\${x}", "lr": 1e-5}
    config = setpoint.load(setpoint.Resolved[dict], write("a.json", json.dumps(texts)), dialect=dialect)
    for each in (config, pickle.loads(pickle.dumps(config))):
        setpoint.save(each, name)
        assert setpoint.load(dict, name, dialect=dialect) == config.value == texts
    write("plain.yaml", "# A note that was added later.\n---\n" + setpoint.dump(config.value))
    assert setpoint.load(dict, "plain.yaml", dialect=dialect) == setpoint.load(dict, "plain.yaml") == texts


@dataclass
class Decay:
    rate: float = 0.5


@dataclass
class Spread:
    decay: Annotated[Decay, setpoint.Inline] = field(default_factory=Decay)
    clip: float = 1.0


def test_an_inline_section_is_no_subclass_to_name():
    schema = make_dataclass("Run", [("spread", Spread, field(default_factory=Spread))])
    run = setpoint.load(Resolved[schema], overrides=["spread.rate=3"])
    assert setpoint.dump(run) == "spread:\n  clip: 1.0\n  rate: 3.0\n"
