from collections.abc import Callable

import pydantic
import pytest
import yaml
from pydantic import AliasChoices, AliasPath, BaseModel, Field, RootModel
from reports import codes, report

import setpoint


class Net(BaseModel):
    widths: RootModel[list[int]] = RootModel[list[int]]([1])
    name: RootModel[str] | None = None
    folders: RootModel[dict[str, str]] | None = None
    scales: RootModel[dict[str, dict[str, float]]] = RootModel[dict[str, dict[str, float]]]({"a": {"b": 1}})
    beta1: float = Field(0.9, validation_alias=AliasPath("betas", 0))
    beta2: float = Field(0.99, validation_alias=AliasChoices("b2", AliasPath("betas", -1)))
    depth: int = Field(1, validation_alias=AliasPath("body", "stack", "depth"))
    sizes: list[int] = [1, 2]
    first: int = Field(1, validation_alias=AliasPath("sizes", 0))


@pytest.mark.parametrize(
    "text",
    [
        "widths: [2, 3]",
        "name: a",
        "folders: {}",
        "folders: {root: /data}",
        "folders: {root: /data, cache: /tmp}",
        "betas: [0.5, 0.6]",
        "b2: 0.5",
        "body: {stack: {depth: 3}}",
        "sizes: [7, 8]",
    ],
)
def test_a_file_means_what_it_means_to_pydantic(write, text):
    expected = Net.model_validate(yaml.safe_load(text)).model_dump()
    run = setpoint.load(setpoint.Resolved[Net], write("a.yaml", text))
    assert run.value.model_dump() == expected
    setpoint.save(run, "saved.yaml")
    assert setpoint.load(Net, "saved.yaml").model_dump() == expected


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("--widths=2,3", "widths", [2, 3]),
        ("--widths={root: [2]}", "widths", [2]),
        ("--widths.root=2", "widths", [2]),
        ("--name=007", "name", "007"),
        ("--folders.cache=a", "folders", {"cache": "a"}),
        ("--scales.a.c=2", "scales", {"a": {"b": 1, "c": 2}}),
        ("--betas=[0.5,0.6]", "beta2", 0.6),
        ("--betas.0=0.5", "beta1", 0.5),
        ("--body.stack.depth=3", "depth", 3),
    ],
)
def test_flags(words, name, value):
    assert setpoint.cli(Net, [words]).model_dump()[name] == value


def test_the_later_source_wins_in_either_spelling(write):
    assert setpoint.load(Net, write("a.yaml", "betas: [0.1, 0.2]"), overrides=["beta1=0.5"]).beta1 == 0.5
    assert setpoint.load(Net, write("a.yaml", "depth: 2"), overrides=["body.stack.depth=3"]).depth == 3
    assert setpoint.load(Net, write("a.yaml", "widths: {root: [2]}"), overrides=["widths=3"]).widths.root == [3]


def test_mistakes(write):
    assert "no field `body.stack.dpeth`" in report(Net, write("a.yaml", "body: {stack: {dpeth: 3}}"))
    assert codes(Net, write("a.yaml", "betas: [a, 1]")) == ["invalid-value"]
    assert codes(Net, write("a.yaml", "{beta1: 1, betas: [2, 1]}")) == ["duplicate-key"]


def test_a_validator_of_raw_input_gets_text():
    class Model(BaseModel):
        act: Callable = abs
        imported: pydantic.ImportString[Callable] = abs
        key: pydantic.SecretStr | None = None

        @pydantic.field_validator("act", "key", mode="before")
        @classmethod
        def read(cls, text):
            return {"biggest": max}.get(text) or text.strip("0")

    model = setpoint.load(Model, overrides=["act=biggest", "imported=builtins.min", "key=012"])
    assert (model.act, model.imported, model.key.get_secret_value()) == (max, min, "12")
