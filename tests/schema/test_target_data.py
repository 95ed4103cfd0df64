import enum
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from setpoint import Target, load

Mode = enum.Enum("Mode", {"fast": "f", "safe": 2})


@dataclass
class Window:
    size: tuple[int, int] = (1, 2)
    out: Path = Path("a")


@dataclass
class Wide(Window):
    factor: int = 2


@dataclass
class Scaled:
    lr: float

    def __post_init__(self):
        self.lr *= 2


class Pair(NamedTuple):
    low: int
    high: float


class Version(tuple):
    pass


TYPES = {Version: (lambda text: Version(text.split(".")), ".".join)}


def pad(width=1): ...


def make(
    function: Callable | None = None,
    cls: type | None = None,
    mode: Mode | None = None,
    path: Path | None = None,
    sizes: tuple[int, ...] = (),
    modes: frozenset[Mode] = frozenset(),
    pair: Pair | None = None,
    window: Window | None = None,
    scaled: list[Scaled] = (),
    limit: float = 0,
    by_rank: dict[int, Path] | None = None,
    pattern: re.Pattern | None = None,
    version: Version | None = None,
    stages: list[Target] = (),
    **rest,
):
    return window


@dataclass
class Train:
    made: Target


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("function", "HERE.pad", f"{__name__}.pad"),
        ("function", "{_target_: HERE.pad, _partial_: true}", {"_target_": f"{__name__}.pad", "_partial_": True}),
        ("cls", "HERE.Window", f"{__name__}.Window"),
        ("mode", "fast", "f"),
        ("path", "a/b", "a/b"),
        ("sizes", "[1, 2]", [1, 2]),
        ("modes", "[fast, safe]", [2, "f"]),
        ("pair", "[1, 2]", [1, 2.0]),
        ("window", "{out: b}", {"size": [1, 2], "out": "b"}),
        ("scaled", "[{lr: 1}]", [{"lr": 1}]),
        ("limit", ".inf", "inf"),
        ("by_rank", "{0: a}", {"0": "a"}),
        ("pattern", "a+", "a+"),
        ("version", "3.10", "3.10"),
        ("stages", "[{_target_: HERE.make, version: 1.0}]", [{"_target_": f"{__name__}.make", "version": "1.0"}]),
        ("other", "{a: [1, '2', null]}", {"a": [1, "2", None]}),
        ("_args_", "[HERE.pad]", [f"{__name__}.pad"]),
    ],
)
def test_it_is_json_and_loads_back(write, name, written, expected):
    text = f"made: {{_target_: HERE.make, {name}: {written}}}".replace("HERE", __name__)
    target = load(Train, write("run.yaml", text), types=TYPES).made
    data = {"made": target.to_dict()}
    assert data["made"] == {"_target_": f"{__name__}.make", name: expected}
    assert load(Train, overrides=data, types=TYPES).made == target
    assert load(Train, write("run.json", json.dumps(data, allow_nan=False)), types=TYPES).made == target
    assert yaml.safe_load(yaml.safe_dump(data)) == data


def test_a_change_after_the_load_shows():
    target = load(Train, overrides={"made": {"_target_": f"{__name__}.make", "scaled": [{"lr": 1}]}}).made
    assert target.replace(scaled=[]).to_dict()["scaled"] == []
    target.scaled[0].lr = 7.0
    assert target.to_dict()["scaled"] == [{"lr": 7}]


def test_a_subclass_is_named():
    data = Target(make, window=Wide()).to_dict()
    assert load(Train, overrides={"made": data}).made.build() == Wide()


def test_without_an_annotation_it_is_json_too():
    data = Target(make, a=pad, b=Window, c=Mode.safe, d={Path("p")}, e=Window(), f=object()).to_dict()
    described = [f"{__name__}.pad", f"{__name__}.Window", 2, ["p"], {"size": [1, 2], "out": "a"}, "<object>"]
    assert list(json.loads(json.dumps(data)).values())[1:] == described


def test_a_number_that_json_lacks_is_text_without_an_annotation_too():
    data = Target(make, a=float("nan"), b=[float("inf")], c={float("-inf"): 1}).to_dict()
    assert list(json.loads(json.dumps(data, allow_nan=False)).values())[1:] == ["nan", ["inf"], {"-inf": 1}]
