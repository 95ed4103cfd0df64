from typing import Annotated

import pydantic
import pytest
from pydantic import AliasPath, BaseModel, BeforeValidator, Field, SecretStr
from reports import codes, report

import setpoint


class Inner(BaseModel):
    width: int = 1


class Model(BaseModel):
    lr: float = Field(0.1, gt=0, alias="learning_rate")
    name: str = "a"
    depth: int = Field(1, validation_alias=AliasPath("net", "depth"))
    first: int = Field(1, validation_alias=AliasPath("sizes", 1))
    count: Annotated[int, BeforeValidator(lambda value: 1000 if value == "1k" else value)] = 0
    inner: Annotated[Inner, BeforeValidator(lambda value: value)] = Inner()
    token: SecretStr | None = None
    url: pydantic.AnyUrl | None = None
    keys: list[SecretStr] = []
    data: pydantic.JsonValue = None

    @pydantic.field_validator("name")
    @classmethod
    def lower(cls, name):
        if " " in name:
            raise ValueError("it has a space")
        return name.lower()

    @pydantic.model_validator(mode="after")
    def fits(self):
        if self.depth > 9:
            raise setpoint.Invalid("too deep", "depth")
        return self


@pytest.mark.parametrize(
    ("word", "name", "value"),
    [
        ("lr=1", "lr", 1.0),
        ("learning-rate=1", "lr", 1.0),
        ("name=AB", "name", "ab"),
        ("depth=3", "depth", 3),
        ("first=3", "first", 3),
        ("count=1k", "count", 1000),
        ("inner.width=2", "inner", Inner(width=2)),
        ("token=0123", "token", SecretStr("0123")),
        ("url=s3://bucket/a", "url", pydantic.AnyUrl("s3://bucket/a")),
        ("data=[1,a]", "data", [1, "a"]),
        ("keys=0123", "keys", [SecretStr("0123")]),
    ],
)
def test_values(word, name, value):
    model = setpoint.load(Model, overrides=[word])
    assert getattr(model, name) == value
    assert model.model_fields_set == {name}


def test_errors_get_origins(write):
    assert report(Model, write("a.yaml", "name: a b"), overrides=["--lr=0"]) == (
        "error[invalid-value]: `name` is rejected: it has a space\n --> a.yaml:1:7\n1 | name: a b\n  |       ^^^\n\n"
        "error[out-of-range]: `lr` must be greater than 0, but is `0`\n --> flag --lr"
    )
    assert report(Model, overrides=["--depth=10"]) == "error[invalid]: too deep\n  depth = 10   flag --depth"


def test_a_validator_of_raw_input_hides_no_misspelling(write):
    assert codes(Model, write("a.yaml", "inner: {widht: 2}")) == ["unknown-key"]


def test_a_pydantic_dataclass():
    @pydantic.dataclasses.dataclass
    class Data:
        name: str = Field("a", pattern="^[a-z0-9]+$")

    assert setpoint.load(Data, overrides=["name=01"]) == Data("01")
    assert codes(Data, overrides=["name=A"]) == ["invalid-value"]


def test_a_secret_can_be_part_of_other_text():
    assert setpoint.load(Model, overrides=["token=0123", "name=a/${token}"]).name == "a/0123"
