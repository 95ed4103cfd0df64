from typing import Annotated, TypedDict

import attrs
import pytest
from annotated_types import Gt
from pydantic import Secret, SecretBytes, SecretStr
from reports import codes, report
from schema.round_trips import holder, read

import setpoint

CODEC = {SecretStr: (SecretStr, SecretStr.get_secret_value)}


class Pin(Secret[int]): ...


class Typed(TypedDict):
    x: SecretStr


@attrs.define
class Attrs:
    x: list[SecretStr]


def function(x: SecretStr | None = None): ...


@pytest.mark.parametrize(
    ("kind", "value"),
    [(SecretStr, "0123"), (SecretBytes, b"0123"), (Secret[str], "0123"), (Pin, 123), (Secret[list[int]], [123])],
)
def test_it_is_read_as_what_it_holds(kind, value):
    assert read(kind, "0123").get_secret_value() == value


@pytest.mark.parametrize("types", [None, CODEC])
@pytest.mark.parametrize("schema", [holder(SecretStr), Typed, Attrs, function])
def test_it_is_not_dumped(schema, types):
    run = setpoint.load(setpoint.Resolved[schema], overrides=["x=tangerine42"], types=types)
    assert "tangerine42" not in str(run.history("x"))
    assert schema is function or "tangerine42" not in setpoint.dump(run)


def test_a_bound_applies_to_what_it_holds():
    assert read(Annotated[Pin, Gt(0)], "1") == Pin(1)
    assert codes(holder(Annotated[Pin, Gt(0)]), overrides=["x=0"]) == ["out-of-range"]


def test_a_codec_does_not_reveal_one_in_an_untyped_place():
    run = setpoint.load(setpoint.Resolved[dict], default={"x": SecretStr("tangerine42")}, types=CODEC)
    assert "tangerine42" not in str(run.history("x")[-1].value)


def test_it_is_in_no_report_or_template():
    assert "tangerine42" not in report(holder(Pin), overrides=["x=tangerine42"])
    assert "tangerine42" not in setpoint.template(holder(SecretStr, SecretStr("tangerine42")))
