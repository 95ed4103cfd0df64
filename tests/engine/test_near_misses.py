from dataclasses import dataclass, field
from typing import Annotated

import pytest
from reports import codes, report

import setpoint


@dataclass
class Run:
    colour: str | None = "red"
    token: Annotated[str, setpoint.Secret] = ""


@pytest.mark.parametrize(("line", "warnings"), [("colour: #ff00aa", 1), ("colour: # unset", 0), ("colour:", 0)])
def test_a_value_that_yaml_takes_for_a_comment(write, line, warnings):
    run = setpoint.load(setpoint.Resolved[Run], write("a.yaml", line))
    assert (run.value.colour, len(run.warnings)) == (None, warnings)


def test_an_unknown_flag_does_not_swallow_the_next_mistake():
    assert codes(Run, overrides=["--color", "3", "lr=3"]) == ["unknown-key", "unknown-key"]


def test_removing_from_a_default_dict_as_the_only_override():
    @dataclass
    class Weights:
        by_name: dict[str, int] = field(default_factory=lambda: {"a": 1, "b": 2})

    assert setpoint.load(Weights, overrides=["~by_name.a"]).by_name == {"b": 2}


def test_a_secret_that_a_comma_splits(write):
    assert "qrs" not in report(Run, write("a.yaml", "{token: abc,qrs}"))


def test_exactly_as_many_values_as_the_limit(write, monkeypatch):
    for module in ("diagnostics.limits", "engine.merge.merger", "formats.composer"):
        monkeypatch.setattr(f"setpoint.{module}.MAX_VALUES", 4)
    assert setpoint.load(dict, write("a.yaml", "a: {b: [1, 2]}")) == {"a": {"b": [1, 2]}}
    assert codes(dict, write("a.yaml", "a: {b: [1, 2, 3]}")) == ["limit"]
