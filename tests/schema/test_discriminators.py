from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Discriminator, Field, Tag
from reports import report

import setpoint


class Adam(BaseModel):
    kind: Literal["adam"] = "adam"
    lr: float = 0.001


class Sgd(BaseModel):
    kind: Literal["sgd"] = "sgd"
    lr: float = 0.1


class Short(BaseModel):
    steps: int = 1


class Long(BaseModel):
    steps: int = 1000


def kind(value):
    return value.get("kind", "adam") if isinstance(value, dict) else value.kind


def length(value):
    if isinstance(value, int):
        return "number"
    steps = value["steps"] if isinstance(value, dict) else value.steps
    return {0: None}.get(steps, "long" if steps > 100 else "short")


Optim = Annotated[Sgd, Tag("sgd")] | Annotated[Adam, Tag("adam")]
Phase = Annotated[Short, Tag("short")] | Annotated[Long, Tag("long")] | Annotated[int, Tag("number")]


class Train(BaseModel):
    marked: Annotated[Optim, Discriminator(kind)] | None = None
    in_field: Optim = Field(Sgd(), discriminator=Discriminator(kind))
    phase: Phase = Field(1, discriminator=Discriminator(length))
    phases: list[Annotated[Phase, Discriminator(length)]] = []


@pytest.mark.parametrize(
    "data",
    [
        {"marked": {"lr": 0.5}},
        {"marked": {"kind": "sgd"}},
        {"marked": None},
        {"in_field": {"kind": "adam"}},
        {"phase": {"steps": 500}},
        {"phases": [{"steps": 500}, {"steps": 5}, 3]},
    ],
)
def test_the_function_picks_the_member(write, data):
    run = setpoint.load(setpoint.Resolved[Train], write("a.yaml", str(data).replace("None", "null")))
    assert run.value == Train(**data)
    assert repr(setpoint.load(Train, write("saved.yaml", setpoint.dump(run)))) == repr(run.value)


def test_a_default_keeps_its_class():
    assert setpoint.load(Train, overrides=["in_field.lr=2"]).in_field == Sgd(lr=2)


def test_a_function_that_picks_nothing_is_reported():
    assert report(Train, overrides=["phase.steps=0", "phases=[{}]"]) == (
        "error[invalid-value]: `phase` is none of `Short | Long | int`\n --> flag phase.steps\n"
        "help: its discriminator must give `short`, `long` or `number`\n\n"
        "error[invalid-value]: `phases.0` is none of `Short | Long | int`\n --> flag phases\n"
        "help: its discriminator raised KeyError: 'steps'"
    )


def test_the_function_may_pick_another_member_than_the_default():
    class Run(BaseModel):
        phase: Annotated[Phase, Discriminator(length)] = Short()

    assert setpoint.load(Run, overrides=["phase.steps=500"]).phase == Long(steps=500)
