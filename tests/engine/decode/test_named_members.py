"""A `_target_` picks the member of a union, whatever mistakes that member then has."""

from dataclasses import dataclass, make_dataclass
from typing import Any

import pytest
from reports import mistakes

from setpoint import load


@dataclass
class Dense:
    width: int = 8


@dataclass
class Sparse:
    experts: int = 4


@dataclass
class Routed(Sparse):
    top_k: int = 1


def train(kind):
    return make_dataclass("Train", [("net", kind), ("name", str, "Sparse")])


@pytest.mark.parametrize("kind", [Dense | Sparse, Sparse | Dense | None, Dense | Sparse | dict, Any | Dense | Sparse])
@pytest.mark.parametrize(
    ("name", "cls"), [("Sparse", "Sparse"), ("${name}", "Sparse"), (f"{__name__}.Routed", "Routed")]
)
def test_mistakes_are_those_of_the_named_member(kind, name, cls, write):
    file = write("a.yaml", f"net:\n  _target_: {name}\n  width: 2\n  experts: many")
    assert [found.message for found in mistakes(train(kind), file).diagnostics] == [
        f"`{cls}` has no field `width`",
        "`net.experts` expects an int, but got `many`",
    ]


def test_a_name_of_no_member_is_the_one_mistake(write):
    file = write("a.yaml", f"net: {{_target_: {__name__}.train, width: 2, experts: 1}}")
    [found] = mistakes(train(Dense | Sparse), file, allow_targets=[__name__]).diagnostics
    assert found.message == "`train` is not a subclass of `Dense` or `Sparse`"


def test_a_dict_member_still_takes_any_other_name(write):
    assert load(train(Dense | dict), write("a.yaml", "net: {_target_: pkg.Net}")).net == {"_target_": "pkg.Net"}
