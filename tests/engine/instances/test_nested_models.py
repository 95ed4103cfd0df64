from typing import Annotated, Literal

import pydantic
import pytest
from launching import python
from pydantic import BaseModel, Field
from reports import codes

import setpoint
from setpoint import Resolved, load


class Optim(BaseModel):
    lr: float = Field(1.0, alias="rate")
    gpus: int = 1

    @pydantic.model_validator(mode="after")
    def scaled(self):
        self.lr *= self.gpus
        return self


class Adam(Optim):
    kind: Literal["adam"] = "adam"


class Sgd(Optim):
    kind: Literal["sgd"] = "sgd"


class Stage(BaseModel):
    optim: Optim | None = None


class Train(BaseModel):
    optim: Optim = Field(default_factory=Optim)
    stages: list[Stage] = []
    named: dict[str, Optim] = {}
    tagged: Adam | Sgd = Field(default_factory=Sgd)


@pytest.mark.parametrize(
    "data",
    [
        {"optim": {"rate": 2, "gpus": 8}},
        {"stages": [{"optim": {"gpus": 8}}, {}]},
        {"named": {"a": {"gpus": 8}}},
        {"tagged": {"kind": "adam", "gpus": 8}},
    ],
)
def test_the_validators_of_a_nested_model_apply_once(data, write):
    run = load(Resolved[Train], write("a.yaml", str(data)))
    assert run.value == Train(**data)
    assert run.value.model_fields_set == data.keys()
    assert load(Train, write("saved.yaml", setpoint.dump(run))).model_dump() == run.value.model_dump()


def test_the_member_that_the_default_picks_stays():
    assert load(Train, overrides=["tagged.gpus=8"]).tagged == Sgd(gpus=8)


def test_a_subclass_that_data_cannot_name_is_refused_and_not_lost():
    assert codes(Train, overrides=[f"optim._target_={__name__}.Adam", "optim.gpus=8"]) == ["changed-instance"]


class Plain(BaseModel):
    lr: float = 0.1
    decay: float = 0.0


class Outer(BaseModel):
    given: Plain = Plain(decay=1)
    made: Plain = Field(default_factory=Plain)
    steps: int = 1


def test_only_what_was_set_is_marked_as_set():
    assert load(Outer).model_dump(exclude_unset=True) == {}
    assert load(Outer, overrides=["given.lr=2"]).model_dump(exclude_unset=True) == {"given": {"lr": 2, "decay": 1}}
    assert load(Outer, default=Outer(steps=2), overrides=["made.lr=2"]).model_dump(exclude_unset=True) == {
        "made": {"lr": 2},
        "steps": 2,
    }


def test_a_change_in_place_to_a_preset_stays():
    preset = Outer()
    preset.made.lr = 5
    assert load(Outer, default=preset, overrides=["steps=2"]).made.lr == 5


def test_a_model_gets_the_defaults_that_were_resolved(write):
    script = """
        import itertools, pydantic, setpoint

        class Run(pydantic.BaseModel):
            seed: int = pydantic.Field(default_factory=itertools.count().__next__)
            out: str = "${run:dir}/out"

        run = setpoint.cli(setpoint.Resolved[Run], run_dir="runs")
        print(run.value.seed == setpoint.to_dict(run)["seed"], run.value.out == f"{run.folder}/out")
    """
    assert python(write("train.py", script)).stdout == "True True\n"


def test_a_preset_lies_over_a_tuned_row_with_its_unset_fields_too(write):
    table = write("table.yaml", "entries: [{arch: gfx90a, params: {lr: 9}}]")

    class Run(BaseModel):
        optim: Annotated[Plain, setpoint.Tuned(table)] = Plain()

    found = load(Run, "p", presets={"p": Run()}, overrides=["optim.decay=1"], device="gfx90a")
    assert found.optim == Plain(decay=1)
