"""Whether the default that a description states is the one in the code. A doubtful case counts as a match."""

from __future__ import annotations

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from setpoint.pysource.classes import Class, Mention
from setpoint.pysource.index import SourceIndex, Value
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name, parse_expression

UNKNOWN: Any = object()

_EMPTY: dict[str, object] = {"list": [], "tuple": (), "dict": {}, "set": set(), "str": ""}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # unlike `**`, it overflows at once
}
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"

# The statement must open a sentence or a bracket, or else its subject or its condition may be something else.
_STATEMENT = re.compile(
    r"(?:^|[.;!]\s+|\n\s*(?=[DT])|[(\[])\s*"
    r"(?i:(?:(?:it|this)\s+)?defaults?\s+to|(?:(?:the|its)\s+)?default(?:\s+(?:value|setting))?(?:\s+is\b|\s*[:=])?)\s*"
    r"""(?P<value>`+[^`]+`+|"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’|"""
    rf"""\[[^\]]*\]|\([^)]*\)|{_NUMBER}|(?i:true|false|none)\b|[a-zA-Z_]\w+(?:\.[a-zA-Z_]\w+)+)"""
    # It must also end at the value, or go on only to explain it.
    r"(?=\s*(?:$|[)\]]|[.;](?:\s|$))|[ \t]*\n\s*[A-Z]"
    r"|,?\s+(?:which|meaning|so|i\.e\.)\s|,\s+the\s|\s+to\s+[a-z]|\s+\((?!(?:if|when|unless|for|on|with)\b)[a-z]{2})"
)


class EnumMember(str):
    """The name of an enum's member, which a description may also give by its value."""

    value: object


def stated_defaults(mention: Mention) -> list[str]:
    if mention.default:
        return [_straightened(mention.default)]
    return [_straightened(match["value"].strip("`")) for match in _STATEMENT.finditer(mention.text.strip())]


def _straightened(value: str) -> str:
    """Replace curly quotes around a value with straight ones."""
    return f'"{value[1:-1]}"' if value[:1] + value[-1:] in ("“”", "‘’") else value


def evaluate(node: ast.expr, module: Module | None, index: SourceIndex, depth: int = 0) -> Any:
    """The value of literals, of arithmetic on them, and of constants; otherwise `UNKNOWN`."""
    if depth > 20:
        return UNKNOWN
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        pass
    match node:
        case ast.Call(func=ast.Name(id=name), args=[], keywords=[]):
            return _EMPTY.get(name, UNKNOWN)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            sides = [evaluate(side, module, index, depth + 4) for side in (left, right)]
            try:
                return _OPERATORS[type(op)](*sides) if all(map(_is_number, sides)) else UNKNOWN
            except (ArithmeticError, ValueError):
                return UNKNOWN
        case ast.Name() | ast.Attribute() if module:
            if isinstance(found := index.find(node, module), Value):
                return evaluate(found.node, found.module, index, depth + 1)
            owner = index.find(node.value, module) if isinstance(node, ast.Attribute) else None
            if isinstance(owner, Class) and (constant := owner.constants.get(last_name(node))):
                value = evaluate(constant, owner.module, index, depth + 1)
                if not any(last_name(base).endswith("Enum") for base in owner.bases):
                    return value
                member = EnumMember(last_name(node))
                member.value = value
                return member
    return UNKNOWN


def stated_value(text: str, index: SourceIndex) -> Any:
    text = text.strip().removesuffix(".")
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    node = parse_expression(text.replace(",", "") if re.fullmatch(_NUMBER, text) else text)
    return evaluate(node, None, index) if node else UNKNOWN


def contradicts(text: str, actual: Any, index: SourceIndex) -> bool:
    stated = stated_value(text, index)
    if isinstance(actual, EnumMember):
        owner, _, name = text.strip("'\"").rpartition(".")
        is_comparable = stated is not UNKNOWN or (owner.isidentifier() and name.isidentifier())
        return is_comparable and name.lower() != actual.lower() and not _agree(stated, actual.value, text)
    if isinstance(actual, str) and text.strip("'\"") == actual:
        return False
    if isinstance(actual, list | tuple | set | dict) and isinstance(stated, int | float | str):
        # One value stated for a collection is that of each item.
        items = actual.values() if isinstance(actual, dict) else actual
        return not all(_agree(stated, item, text) for item in items)
    return stated is not UNKNOWN and not _agree(stated, actual, text)


def _agree(stated: Any, actual: Any, text: str) -> bool:
    if isinstance(stated, list | tuple | set) and isinstance(actual, list | tuple | set):
        if isinstance(stated, set) or isinstance(actual, set):
            stated, actual = sorted(stated, key=repr), sorted(actual, key=repr)
        return len(stated) == len(actual) and all(_agree(*pair, text) for pair in zip(stated, actual, strict=True))
    if isinstance(stated, list | tuple) and len(stated) == 1:
        return _agree(next(iter(stated)), actual, text)
    if isinstance(stated, str) != isinstance(actual, str):
        # Writers quote numbers and booleans, as they would type them.
        return str(stated).lower() == str(actual).lower()
    if isinstance(stated, str):  # normalize both, as docstrings are
        stated, actual = (unicodedata.normalize("NFC", each).replace("\u00a0", " ") for each in (stated, actual))
        stated, actual = (re.sub(r"\\+", r"\\", each) for each in (stated, actual))  # writers double them for markup
    if _is_number(stated) and isinstance(actual, float) and abs(stated) < 1e300:
        # A long fraction may be rounded: 0.333 for 1 / 3.
        digits = re.fullmatch(r"-?\d*\.(\d{2,})", text)
        is_rounded = digits and len(repr(actual)) > 12 and round(actual, len(digits[1])) == stated
        return bool(is_rounded) or math.isclose(stated, actual)
    return bool(stated == actual)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
