from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, TypedDict, TypeVar

import pytest

import setpoint

T = TypeVar("T")


def test_type_variable_used_again_by_a_subclass():
    """https://github.com/brentyi/tyro/pull/230"""

    @dataclass
    class Counted(Generic[T]):
        count: T

    @dataclass
    class Labelled(Counted[int], Generic[T]):
        label: T

    cfg = setpoint.load(Labelled[str], overrides=["count=7", "label=7"])
    assert (cfg.count, cfg.label) == (7, "7")


def test_typed_dict_keeps_the_totality_of_each_base():
    """https://github.com/mauvilsa/jsonargparse/issues/596"""

    class Named(TypedDict):
        name: str

    class Sized(Named, total=False):
        size: int

    class Placed(Sized):
        rank: int

    @dataclass
    class Job:
        sized: Sized | None = None
        placed: Placed | None = None

    assert setpoint.load(Job, overrides=["placed={name: a, rank: 0}"]).placed == {"name": "a", "rank": 0}
    for word in ("sized={}", "sized={size: 2}"):
        with pytest.raises(setpoint.ConfigError, match="name"):
            setpoint.load(Job, overrides=[word])


def test_default_whose_post_init_turned_text_into_an_enum(write):
    """https://github.com/lebrice/SimpleParsing/issues/275"""

    class Every(str, Enum):
        NEVER = "no"
        STEP = "steps"

    @dataclass
    class Trainer:
        evaluate: Every | str = "no"
        seed: int = 0

        def __post_init__(self):
            self.evaluate = Every(self.evaluate)

    @dataclass
    class Job:
        trainer: Trainer = field(default_factory=lambda: Trainer("steps"))

    resolved = setpoint.cli(setpoint.Resolved[Job], ["--trainer.seed=3"])
    assert resolved.value.trainer.evaluate is Every.STEP
    setpoint.save(resolved, write("saved.yaml"))
    assert setpoint.load(Job, "saved.yaml") == Job(Trainer("steps", 3))
