"""Compares two outputs as the values that they print, so that `array([0.5])` matches `[0.5]`. Nothing is executed."""

from __future__ import annotations

import ast
import cmath
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from setpoint.pysource.syntax import last_name, parse_expression
from setpoint.tools.examples.settings import ExampleSettings

_NOISE = 1e-8  # what counts as zero, where no absolute tolerance is set
_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(("nan", "NaN"), math.nan),
    **dict.fromkeys(("inf", "Inf"), math.inf),
    "nanj": complex(0, math.nan),
    "infj": complex(0, math.inf),
    "pi": math.pi,
    "True_": True,
    "False_": False,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_WRAPPER = re.compile(r"array|matrix|masked_array|(?:u?int|float|complex)\d+|longdouble|str_|bytes_")
_ADDRESS = re.compile(r"at 0x[0-9a-fA-F]+>")
_MISSING_COMMA = re.compile(r"(?<=[\w.\]])\s+(?=[-+\w.\[])")


class _Array(list[Any]):
    """Unlike a list, it may be written as a tuple."""


def is_close(want: complex, got: complex, rtol: float, atol: float | None) -> bool:
    if not (cmath.isfinite(want) and cmath.isfinite(got)):
        return want == got or (cmath.isnan(want) and cmath.isnan(got))
    if atol is None:
        atol = 0 if want and got else _NOISE
    return abs(got - want) <= atol + rtol * abs(want)


def same_values(want: str, got: str, settings: ExampleSettings) -> bool:
    """An output with an address, and one that is described by a comment, always match."""
    if _ADDRESS.search(got) or want.lstrip().startswith("#"):
        return True
    try:
        return _same(_read(want), _read(got), settings)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return False


def _read(text: str) -> object:
    text = re.sub(r"(?<![\w)\]])--(?![\w(])", "nan", text.strip())  # a masked item
    node = parse_expression(text)
    if text.startswith("[") and "," not in text:  # `print` leaves out an array's commas
        node = parse_expression(_MISSING_COMMA.sub(", ", text))
    return _value(node)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.List(items):
            return list(map(_value, items))
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Set(items):
            return set(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Name() | ast.Attribute() if last_name(node) in _CONSTANTS:
            return _CONSTANTS[last_name(node)]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(left), _number(right))
        case ast.Call(_, arguments, keywords) if _WRAPPER.fullmatch(last_name(node)) and (arguments or keywords):
            data = _value(arguments[0] if arguments else keywords[0].value)
            return _Array(data) if isinstance(data, list) else data
        case ast.Call(_, [], [_, *_] as keywords):  # a named tuple
            return tuple(_value(keyword.value) for keyword in keywords)
    raise ValueError("not a printed value")


def _number(node: ast.expr) -> complex:
    if not isinstance(value := _value(node), int | float | complex):
        raise ValueError("not a number")
    return value


def _depth(value: object) -> int:
    return 1 + _depth(value[0]) if isinstance(value, list | tuple) and value else 0


def _same(want: Any, got: Any, settings: ExampleSettings) -> bool:
    if isinstance(want, dict) and isinstance(got, dict):
        return _same(list(want.items()), list(got.items()), settings)
    if isinstance(want, list | tuple) and isinstance(got, list | tuple) and {type(want), type(got)} == {list, tuple}:
        return False
    # As in numpy, one number may stand for a row that holds nothing else, and one row for a matrix.
    if isinstance(want, list) and _depth(want) > _depth(got):
        return all(_same(each, got, settings) for each in want)
    if isinstance(got, list) and _depth(want) < _depth(got):
        return all(_same(want, each, settings) for each in got)
    if isinstance(want, list | tuple) and isinstance(got, list | tuple):
        return len(want) == len(got) and all(_same(*pair, settings) for pair in zip(want, got, strict=True))
    if isinstance(want, int | float | complex) and isinstance(got, int | float | complex):
        return any(is_close(*pair, settings.rtol, settings.atol) for pair in ((want, got), (got, want)))
    return bool(want == got)
