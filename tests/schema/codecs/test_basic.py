"""How each type reads text, in a file and on the command line."""

import datetime as dt
import enum
import math
from dataclasses import make_dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NewType, Optional, TypeVar, Union

import annotated_types as at
import pytest
from reports import mistakes
from typing_extensions import TypeAliasType

import setpoint

T = TypeVar("T")
Mode = enum.Enum("Mode", {"FAST": "quick", "SLOW": 2})
Size = NamedTuple("Size", [("height", int), ("width", int)])  # noqa: UP014
Pair = TypeAliasType("Pair", tuple[T, T], type_params=(T,))
Tree = TypeAliasType("Tree", Union[float, list["Tree"]])

EVERYWHERE = [
    *[(str, text, text) for text in ("no", "3.10", "0123", "12:30", "ck/epoch=3.ckpt", "0,1", "données", "None")],
    (Path, "ck/epoch=3.ckpt", Path("ck/epoch=3.ckpt")),
    *[(int, *row) for row in {"010": 10, "1_000": 1000, "0x10": 16, "1e6": 10**6, '"100"': 100, "-3": -3}.items()],
    (int, "9007199254740993e0", 9007199254740993),
    *[(float, *row) for row in {"1e-4": 1e-4, "-1E4": -1e4, "3": 3.0, "inf": math.inf, ".inf": math.inf}.items()],
    (float, "0e-5", 0.0),
    *[(bool, text, True) for text in ("true", "YES", "oN", "1")],
    *[(bool, text, False) for text in ("False", "no", "OFF", "0")],
    *[(kind | None, text, None) for kind in (int, str, list[int]) for text in ("null", "~", "None")],
    (Optional[str], "none", "none"),
    (str | None, '"null"', "null"),
    (Literal["on", "off"], "off", "off"),
    (Literal["Adam", "sgd"], "ADAM", "Adam"),
    (Literal["a", "A"], "A", "A"),
    (Literal[16, 32, None], "32", 32),
    *[(Mode, *row) for row in {"quick": Mode.FAST, "fast": Mode.FAST, "2": Mode.SLOW}.items()],
    (list[str], "[no, 3.10]", ["no", "3.10"]),
    (tuple[int, float], "(1, 2)", (1, 2.0)),
    (tuple[int, ...], "[1, 2, 3]", (1, 2, 3)),
    (set[int], "[1, 1]", {1}),
    (Size, "[1, 2]", Size(1, 2)),
    (dict[int, float], "{1: 2}", {1: 2.0}),
    (dict[str, list[str]], '{"1": [2]}', {"1": ["2"]}),
    (float | int, "100", 100),
    (int | float, "1e2", 100.0),
    (int | str, '"100"', "100"),
    (str | int, "100", 100),
    (str | float, "100", 100.0),
    (int | bool, "true", True),
    (int | bool, "yes", True),
    (str | dict[str, int], '{"a": 1}', {"a": 1}),
    (int | Literal["auto"], "auto", "auto"),
    (str | list[str], "[a]", ["a"]),
    (dt.date, "2025-03-31", dt.date(2025, 3, 31)),
    (dt.time, "12:30", dt.time(12, 30)),
    (dt.datetime, "2025-03-31T14:30:00Z", dt.datetime(2025, 3, 31, 14, 30, tzinfo=dt.UTC)),
    (dt.timedelta, "PT1H30M", dt.timedelta(minutes=90)),
    (Decimal, "0.10", Decimal("0.10")),
    *[(Any, *row) for row in {"1_000": 1000, "1_0": "1_0", "1e-4": 1e-4, "12:30": "12:30", "null": None}.items()],
    (Any, "[1, {a: true}]", [1, {"a": True}]),
    (NewType("Name", str), "007", "007"),
    (Pair[float], "[1, 2]", (1.0, 2.0)),
    (Tree, "[1, [2, []]]", [1.0, [2.0, []]]),
    (Annotated[float, at.Interval(gt=0, le=1), at.MultipleOf(0.1)], "0.3", 0.3),
    (Annotated[int | Literal["auto"] | None, at.Gt(0)], "auto", "auto"),
]
IN_FILES = [(int | None, "", None), (str, '"#ff00aa"', "#ff00aa"), (list[int], "\n- 1\n- 2", [1, 2])]
IN_FLAGS = [
    *[(str, text, text) for text in ("#ff00aa", "null", "", "[a]")],
    (list[int], "1,2", [1, 2]),
    (list[int], "", []),
    (int | list[int], "1,2", [1, 2]),
    (Any, "None", None),
    (Any, "no", False),
]


def holder(kind):
    return make_dataclass("Holder", [("x", kind)])


@pytest.mark.parametrize(("kind", "text", "value"), EVERYWHERE + IN_FILES)
def test_in_a_file(write, kind, text, value):
    assert repr(setpoint.load(holder(kind), write("a.yaml", f"x: {text}")).x) == repr(value)


@pytest.mark.parametrize(("kind", "text", "value"), EVERYWHERE + IN_FLAGS)
def test_in_a_flag(kind, text, value):
    assert repr(setpoint.cli(holder(kind), [f"--x={text}"]).x) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text", "expects", "remedy"),
    [
        (int, "0.5", "an int", "write a whole number"),
        (int, "true", "an int", None),
        (int, "1.000", "an int", "if the point separates thousands, write `1_000`"),
        (int, "1,000", "an int", "separate thousands with `_`, not a comma or a space: `1_000`"),
        (float, "0,5", "a float", "write a decimal point, not a comma: `0.5`"),
        (float, "−1", "a float", "it has a typographic dash; type the minus sign again as `-`"),
        (float, "1e999", "a float", "it is too large for a float; for infinity, write `inf`"),
        (float, "1e-999", "a float", "it is too small for a float, which would make it 0"),
        (bool, "2", "a bool", "write `true` or `false`"),
        (int | None, "none", "an int", None),
        (int | float, "x", "an int or a float", None),
        (Literal["adam", "sgd"], "adm", "`adam` or `sgd`", "did you mean `adam`?"),
        (Literal["ab", "AB"], "Ab", "`ab` or `AB`", "more than one choice fits; write it in the exact case"),
        (dt.date, "31.03.2025", "a date", "write it in ISO 8601, as `2025-03-31`"),
        (dt.date, "1/2/2025", "a date", "write it in ISO 8601, as `2025-02-01` or `2025-01-02`"),
        (dt.time, "2pm", "a time", "write it in ISO 8601, such as `14:30:00`"),
        (dt.timedelta, "P1M", "a duration", "write it in ISO 8601, such as `PT1H30M` for an hour and a half"),
    ],
)
def test_refusals(write, kind, text, expects, remedy):
    headline = f"error[invalid-value]: `x` expects {expects}, but got `{text}`\n"
    ending = f"\nhelp: {remedy}" if remedy else ""
    in_file = mistakes(holder(kind), write("a.yaml", f"x: {text}"))
    assert str(in_file) == f"{headline} --> a.yaml:1:4\n1 | x: {text}\n  |    {'^' * len(text)}{ending}"
    assert str(mistakes(holder(kind), overrides=[f"--x={text}"])) == f"{headline} --> flag --x{ending}"


@pytest.mark.parametrize(
    ("bound", "kind", "text", "message"),
    [
        (at.Gt(0), int, "0", "be greater than 0, but is `0`"),
        (at.Ge(0), float, "nan", "be at least 0, but is `nan`"),
        (at.Lt(1), float | None, "1", "be less than 1, but is `1`"),
        (at.Le(1), int | str, "2", "be at most 1, but is `2`"),
        (at.MultipleOf(8), int, "12", "be a multiple of 8, but is `12`"),
        (at.MinLen(2), list[int], "[1]", "have a length of at least 2, but is a list of length 1"),
        (at.MaxLen(1), str, "ab", "have a length of at most 1, but is `ab`"),
        (at.Predicate(str.islower), str, "A", "satisfy `str.islower`, but is `A`"),
        (at.Predicate(lambda items: items[1]), list[int], "1", "satisfy `<lambda>`, but is a list of length 1"),
    ],
)
def test_bounds(bound, kind, text, message):
    error = mistakes(holder(Annotated[kind, bound]), overrides=[f"--x={text}"])
    assert str(error) == f"error[out-of-range]: `x` must {message}\n --> flag --x"


@pytest.mark.parametrize("kind", [str, Path, int])
@pytest.mark.parametrize("text", ["null", "~", ""])
def test_null_needs_an_optional_type(write, kind, text):
    assert "help: it is not optional" in str(mistakes(holder(kind), write("a.yaml", f"x: {text}")))


def test_a_default_of_none_makes_a_field_optional():
    assert setpoint.load(make_dataclass("Holder", [("x", int, None)]), overrides=["x=None"]).x is None


def test_an_untyped_none_is_text_with_a_warning(write):
    run = setpoint.load(setpoint.Resolved[dict], write("a.yaml", "x: None"))
    assert run.value == {"x": "None"}
    assert [str(warning) for warning in run.warnings] == [
        "warning[ambiguous-word]: `x` is read as the text `None`\n --> a.yaml:1:4\n1 | x: None\n"
        '  |    ^^^^\nhelp: write `null` if that is meant, and otherwise `"None"`'
    ]


def test_a_type_of_the_programs_own():
    torch = pytest.importorskip("torch")
    types = {torch.dtype: (lambda name: getattr(torch, name), lambda dtype: str(dtype).removeprefix("torch."))}
    schema = make_dataclass("Holder", [("all", list[torch.dtype]), ("x", torch.dtype, torch.float32)])
    run = setpoint.load(setpoint.Resolved[schema], overrides=["x=bfloat16", "all=int8,bool"], types=types)
    assert run.value == schema([torch.int8, torch.bool], torch.bfloat16)
    assert [step.value for step in run.history("x")] == ["float32", "bfloat16"]
    assert str(mistakes(schema, overrides=["x=bf", "all=[]"], types=types)) == (
        "error[invalid-value]: `x` expects a `dtype`, but got `bf`\n --> flag x\n"
        "help: AttributeError: module 'torch' has no attribute 'bf'"
    )


def test_a_bad_item_is_not_also_out_of_bounds():
    error = mistakes(holder(Annotated[list[int], at.Predicate(sum)]), overrides=["x=a"])
    assert [diagnostic.code for diagnostic in error.diagnostics] == ["invalid-value"]
