from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Literal, TypedDict

import pytest

import setpoint


@dataclass(frozen=True)
class Linear:
    slope: int = 1
    start: int = 0


@dataclass(frozen=True)
class Cosine:
    cycles: int = 1


@pytest.mark.parametrize(
    ("kind", "default", "text", "value", "warnings"),
    [
        (Linear | Cosine, Linear(5), "{start: 3}", Linear(5, 3), []),
        (Linear | Cosine, Linear(5), "{Cycles: 3}", Cosine(3), []),
        (Linear | Cosine, None, "{cycles: 3}", Cosine(3), []),
        (Linear | Cosine, None, "{slope: 3, typo: 1}", Linear(3), ["unknown-key"]),
        (Linear | Cosine, None, "{cycles: 3, typo: 1}", Cosine(3), ["unknown-key"]),
        (int | Path, 0, '"100"', Path("100"), []),
        (str | bool, "", "no", False, []),
        (bool | Literal["no", "steps"], False, "no", "no", []),
        (Path | str, "", "on", "on", []),
        (list[bool | str], None, "[no, yes]", [False, True], []),
        (list[bool | str], None, "[no, de]", ["no", "de"], []),
        (bool | str, "", '"no"', "no", []),
    ],
)
def test_the_member_that_is_chosen(write, kind, default, text, value, warnings):
    schema = make_dataclass("Holder", [("x", kind, default)])
    run = setpoint.load(setpoint.Resolved[schema], write("a.yaml", f"x: {text}"), tolerate=["unknown-key"])
    assert (run.value.x, [warning.code for warning in run.warnings]) == (value, warnings)


class Sgd(TypedDict):
    kind: Literal["sgd"]
    momentum: float


class Adam(TypedDict):
    kind: Literal["adam"]


def test_a_tagged_union_of_typed_dicts():
    schema = make_dataclass("Holder", [("x", Sgd | Adam)])
    assert setpoint.load(schema, overrides=["x.kind=sgd", "x.momentum=1"]).x == {"kind": "sgd", "momentum": 1.0}


def test_a_misspelt_bool_is_no_text(write):
    schema = make_dataclass("Holder", [("x", bool | str, False)])
    with pytest.raises(setpoint.ConfigError, match="did you mean `false`"):
        setpoint.load(schema, write("a.yaml", "x: Flase"))
    assert [setpoint.load(schema, overrides=[word]).x for word in ("x='Flase'", "x=trace")] == ["Flase", "trace"]
