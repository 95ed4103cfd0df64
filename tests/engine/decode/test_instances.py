from dataclasses import dataclass, field
from typing import Annotated

import pytest
from annotated_types import Gt
from reports import codes

import setpoint

Positive = Annotated[float, Gt(0)]


@dataclass
class Optim:
    lr: Positive = 1.0
    decay: Positive = -1  # a class's own default is its own business


@dataclass
class Train:
    optim: Optim | None = None
    stages: list[Optim] = field(default_factory=list)
    weights: dict[str, Positive] = field(default_factory=dict)
    steps: int | list[int] = 1


@pytest.mark.parametrize("words", [[], ["steps=2"]])
@pytest.mark.parametrize("bad", [Train(Optim(0)), Train(stages=[Optim(), Optim(-1)]), Train(weights={"a": 0})])
def test_an_instance_is_held_to_its_bounds(bad, words):
    assert codes(Train, default=bad, overrides=words) == ["out-of-range"]
    assert codes(Train, "p", presets={"p": vars(bad)}, overrides=words) == ["out-of-range"]


@pytest.mark.parametrize(
    "config, message",
    [
        (Train(steps="many"), "`steps` is declared as `int | list[int]`, but is of type `str`"),
        (Train(steps=[1, None]), "`steps.1` is declared as `int`, but is `None`"),
        (Train({"lr": 1}), "`optim` is declared as `Optim | None`, but is of type `dict`"),
    ],
)
def test_a_value_of_another_type_is_kept_with_a_warning(config, message):
    run = setpoint.load(setpoint.Resolved[Train], default=config)
    assert (run.value, [found.message for found in run.warnings]) == (config, [message])


@pytest.mark.parametrize("words", [[], ["optim.lr=2"]])
def test_a_sound_instance_raises_no_remark(words):
    assert setpoint.load(setpoint.Resolved[Train], default=Train(Optim(3), (Optim(),)), overrides=words).warnings == []


def test_a_flag_can_repair_an_instance():
    assert setpoint.load(Train, default=Train(Optim(0)), overrides=["optim.lr=2"]).optim == Optim(2)
