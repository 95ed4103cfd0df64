import json
from dataclasses import dataclass, field
from typing import Annotated

import pydantic
import pytest

import setpoint


@dataclass
class Run:
    lr: float = 0.1
    token: Annotated[str, setpoint.Secret] = "a"
    layers: list[dict[str, int]] = field(default_factory=lambda: [{"w": 1}, {"w": 2}])


class Keyed(pydantic.BaseModel):
    key: pydantic.SecretStr


def rows(left, right):
    return [(row.key, row.left and row.left.value, row.right and row.right.value) for row in setpoint.diff(left, right)]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (Run(), Run(), []),
        (Keyed(key="a"), Keyed(key="a"), []),
        (Keyed(key="a"), Keyed(key="b"), [("key", "***", "***")]),
        ({"a": range(1), "b": range(2)}, {"a": range(3), "b": range(2)}, [("a", "<range>", "<range>")]),
        ({"a": b"x"}, {"a": b"y"}, [("a", "x", "y")]),
        (Run(), Run(token="b"), [("token", "***", "***")]),
        ({"token": "x"}, Run(layers=[]), [("token", "***", "***"), ("lr", None, 0.1), ("layers", None, [])]),
        (Run(), Run(layers=[{"w": 1}, {"w": 3}]), [("layers.1.w", 2, 3)]),
        ({"a": [1, 2], "b": 1, "c": 1}, {"a": [1, 3], "b": True, "c": 1.0}, [("a", [1, 2], [1, 3]), ("b", 1, True)]),
        ({"a": float("nan")}, {"a": float("nan")}, []),
    ],
)
def test_differences(left, right, expected):
    assert rows(left, right) == expected


def test_the_command(run, write):
    write("a.yaml", "lr: 1e-3\nname: x")
    write("b.toml", 'name = "x"\nlr = 0.001')
    assert (run("diff", "a.yaml", "b.toml").returncode, run("diff", "a.yaml", "b.toml").stdout) == (0, "")
    done = run("diff", "a.yaml", "lr=1", "b.toml", "--format=json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["differences"] == [
        {
            "key": "lr",
            "left": {"value": 1, "origin": {"source": "flag lr", "line": None, "column": None}},
            "right": {"value": 0.001, "origin": {"source": "b.toml", "line": 2, "column": 6}},
        }
    ]
    assert run("diff", "a.yaml", "--name", "z").stdout == "name\n  - x   a.yaml:2:7\n  + z   flag --name\n"
    assert run("diff", "a.yaml").returncode == 2
    assert run("diff", "gone.yaml", "lost.yaml").stderr.count("missing-file") == 2


def test_a_number_and_a_text_key_are_two_rows():
    rows = setpoint.diff({"a": {1: "x"}}, {"a": {"1": "x"}})
    assert [(row.left is None, row.right is None) for row in rows] == [(False, True), (True, False)]
