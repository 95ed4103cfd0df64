import enum
from pathlib import Path
from typing import Annotated, Any

import attrs
import pytest
from reports import codes, report
from schema.round_trips import holder, read, read_back

import setpoint

Access = enum.Flag("Access", {"READ": 1, "WRITE": 2, "RUN": 4, "EDIT": 3})
Bits = enum.IntFlag("Bits", {"NONE": 0, "A": 1, "B": 2})
Mode = enum.StrEnum("Mode", ["fast", "slow", "off"])


@pytest.mark.parametrize(
    ("kind", "choices", "text", "value", "wrong"),
    [
        (str, {"a": 1, "b": 2}.keys(), "b", "b", "c"),
        (str | None, ["a", None], "null", None, "c"),
        (str, ["16", "32"], "16", "16", "8"),
        (str, list(Mode), "fast", "fast", "c"),
        (int, range(3), "0x2", 2, "3"),
        (float, [1, 0.5], "1", 1.0, "2"),
        (Path, ["a"], "a", Path("a"), "b"),
        (Mode, ["fast", "slow"], "slow", Mode.slow, "off"),
        (Any, [1, "a"], "1", 1, "2"),
        (int | str, [1, "auto"], "auto", "auto", "2"),
        (list[str] | None, ["a", "b"], "b,a", ["b", "a"], "a,c"),
        (tuple[int, int], [1, 2], "2,1", (2, 1), "1,3"),
        (Annotated[str, "noted"], ["a"], "a", "a", "b"),
    ],
)
def test_only_a_choice_is_read(kind, choices, text, value, wrong):
    schema = holder(kind, choices=choices)
    found = setpoint.load(schema, overrides=[f"x={text}"]).x
    assert (found, type(found)) == (value, type(value))
    assert codes(schema, overrides=[f"x={wrong}"]) == ["invalid-value"]


def test_the_message():
    @attrs.define
    class Model:
        dtype: str = attrs.field(default="auto", metadata={"choices": ["auto", "bfloat16"]})

    assert report(Model, overrides=["--dtype=bflaot16"]) == (
        "error[invalid-value]: `dtype` expects `auto` or `bfloat16`, but got `bflaot16`\n"
        " --> flag --dtype\nhelp: did you mean `bfloat16`?"
    )


@pytest.mark.parametrize(("kind", "default"), [(str, ""), (list[str], ["all"])])
def test_a_default_outside_the_choices_reads_back(write, kind, default):
    schema = holder(kind, default, choices=["a"])
    assert setpoint.load(schema, write("a.yaml", setpoint.dump(schema()))) == schema()


@pytest.mark.parametrize("text", ["READ|RUN", "run | read", "READ,RUN", "[READ, RUN]", "Access.READ|RUN", "5", "1|RUN"])
def test_spellings_of_a_flag(write, text):
    in_file = setpoint.load(holder(Access), write("a.yaml", f"x: {text}")).x
    assert read(Access, text) == in_file == Access.READ | Access.RUN


@pytest.mark.parametrize("value", [*map(Access, range(8)), *map(Bits, (0, 1, 3, 8, 9))], ids=repr)
def test_every_combination_of_flags_reads_back(write, value):
    assert read_back(type(value), value) == [value] * 3


def test_names_of_flags_are_written():
    assert setpoint.dump(holder(Access)(Access(5))) == 'x: "READ|RUN"\n'


def test_mistakes_in_a_flag(write):
    assert report(holder(Access), overrides=["x=READ|WIRTE"]) == (
        "error[invalid-value]: `x` expects any of `READ`, `WRITE`, `RUN` and `EDIT`, joined by `|`, "
        "but got `READ|WIRTE`\n --> flag x\nhelp: did you mean `WRITE`?"
    )
    for text in ("8", "{READ: true}", "[[READ]]", "[true]"):
        assert codes(holder(Access), write("a.yaml", f"x: {text}")) == ["invalid-value"]
