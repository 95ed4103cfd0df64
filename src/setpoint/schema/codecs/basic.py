"""The codecs of numbers, text and booleans: a parse and a format for each."""

from __future__ import annotations

import math
import re
from typing import Any

from setpoint.schema.shapes import Leaf

BOOL_WORDS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}

_MAX_DIGITS = 3000  # Python refuses to print a much longer int


class Unfit(ValueError):
    """The text is not a value of the type. The message, if any, is the remedy."""


def parse_int(text: str) -> int:
    if len(text) > _MAX_DIGITS:
        raise Unfit
    try:
        return int(text)
    except ValueError:
        pass
    if text.strip().lstrip("+-")[:2].lower() in ("0x", "0o", "0b"):
        try:
            return int(text, 0)
        except ValueError:
            raise Unfit from None
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+", text):
        raise Unfit(f"if the point separates thousands, write `{text.replace('.', '_')}`")
    from decimal import Decimal, InvalidOperation

    try:
        number = Decimal(text)
    except InvalidOperation:
        raise Unfit(_number_remedy(text, whole=True)) from None
    if not number.is_finite() or abs(number.adjusted()) > _MAX_DIGITS or number != int(number):
        raise Unfit("write a whole number")
    return int(number)


def parse_float(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        if text.lower().lstrip("+-") in (".inf", ".nan"):
            return parse_float(text.replace(".", ""))
        try:
            return float(parse_int(text))
        except (Unfit, OverflowError):
            raise Unfit(_number_remedy(text, whole=False)) from None
    if math.isinf(number) and "inf" not in text.lower():
        raise Unfit("it is too large for a float; for infinity, write `inf`")
    if number == 0 and any(digit in text.lower().partition("e")[0] for digit in "123456789"):
        raise Unfit("it is too small for a float, which would make it 0")
    return number


def _number_remedy(text: str, *, whole: bool) -> str:
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}([,' \u00a0\u202f]\d{3})+(\.\d+)?", text)
    thousands = "`{}`".format(re.sub(r"[^\d.+-]", "_", text)) if grouped else ""
    if not whole and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text):
        point = f"write a decimal point, not a comma: `{text.replace(',', '.')}`"
        return f"{point}; or for thousands, {thousands}" if grouped else point
    if grouped:
        return f"separate thousands with `_`, not a comma or a space: {thousands}"
    if re.search("[\u2010-\u2015\u2212]", text):
        return "it has a typographic dash; type the minus sign again as `-`"
    return "a number has no comma" if "," in text else ""


def parse_bool(text: str) -> bool:
    try:
        return BOOL_WORDS[text.lower()]
    except KeyError:
        raise Unfit("write `true` or `false`") from None


INT = Leaf("int", int, parse_int, int, "an int")
FLOAT = Leaf("float", float, parse_float, float, "a float")
BOOL = Leaf("bool", bool, parse_bool, bool, "a bool")
STR = Leaf("str", str, str, str, "text")
BASIC: dict[Any, Leaf] = {int: INT, float: FLOAT, bool: BOOL, str: STR}
