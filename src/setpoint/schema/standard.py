"""Codecs of the standard library's value types. They load only when a schema names one."""

from __future__ import annotations

import binascii
import datetime
import os
import re
from collections.abc import Callable
from typing import Any

from setpoint.schema.leaves import Unfit
from setpoint.schema.shapes import Leaf
from setpoint.values.tagged import Tagged

_AMOUNT = r"(?:(?P<{}>\d+(?:\.\d+)?){})?"
_DURATION = "(?P<minus>-)?P(?=.*\\d){}{}(?:T{}{}{})?".format(
    *(_AMOUNT.format(unit, unit[0]) for unit in ("weeks", "days", "hours", "minutes", "seconds"))
)
_ISO_EXAMPLES = {
    datetime.datetime: ("a date and time", "2025-03-31T14:30:00"),
    datetime.date: ("a date", "2025-03-31"),
    datetime.time: ("a time", "14:30:00"),
}
_READ_BY_CONSTRUCTOR = ("decimal.Decimal", "fractions.Fraction", "uuid.UUID", "builtins.complex")
_BINARY = "!!binary"
_PATH_TAG = r"!!python/object/apply:pathlib\.(_local\.)?(Pure)?(Posix|Windows)?Path"


def standard_leaf(cls: type) -> Leaf | None:
    if issubclass(cls, os.PathLike):
        from pathlib import Path, PurePath

        concrete = cls if issubclass(cls, PurePath) else Path
        return Leaf("Path", concrete, concrete, os.fspath, "a path", parse_data=lambda data: concrete(*_parts(data)))
    if cls is bytes or cls is bytearray:
        return _bytes_leaf(cls)
    if cls in _ISO_EXAMPLES:
        expects, example = _ISO_EXAMPLES[cls]
        return Leaf(cls.__name__, cls, _iso_parser(cls, example), lambda value: value.isoformat(), expects)
    if cls is datetime.timedelta:
        return Leaf("timedelta", cls, _parse_duration, _format_duration, "a duration")
    if cls is re.Pattern:
        return Leaf("Pattern", cls, re.compile, _format_pattern, "a regular expression")
    if f"{cls.__module__}.{cls.__name__}" in _READ_BY_CONSTRUCTOR:
        return Leaf(cls.__name__, cls, _constructor(cls), str)
    if any(base.__module__.partition(".")[0] in ("torch", "numpy", "jax") for base in cls.__mro__):
        from setpoint.schema.frameworks import framework_leaf

        return framework_leaf(cls)
    return None


def is_path_tag(tag: str) -> bool:
    return bool(re.fullmatch(_PATH_TAG, tag))


def _parts(data: Any) -> list[str]:
    """Those of a path as OmegaConf and PyYAML write one: a list after a tag."""
    if not (isinstance(data, Tagged) and is_path_tag(data.tag) and isinstance(data.value, list)):
        raise Unfit
    if not all(isinstance(part, str) for part in data.value):
        raise Unfit("put each part of the path in quotes")
    return data.value


def _bytes_leaf(cls: type) -> Leaf:
    """JSON, flags and variables have no tags, so text that starts with the tag stands for the tagged value."""

    def parse(text: str) -> Any:
        if text.startswith(f"{_BINARY} "):
            return cls(_from_base64(text.removeprefix(_BINARY)))
        return cls(text.encode(errors="surrogateescape"))

    def parse_tagged(data: Any) -> Any:
        if not (isinstance(data, Tagged) and data.tag == _BINARY):
            raise Unfit
        if not isinstance(data.value, str):
            raise Unfit("put the text after the tag in quotes")
        return cls(_from_base64(data.value))

    return Leaf(cls.__name__, cls, parse, _format_bytes, f"text or `{_BINARY}` data", parse_data=parse_tagged)


def _from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(text.split()), strict_mode=True)
    except ValueError:
        raise Unfit(f"what follows `{_BINARY}` must be base64") from None


def _format_bytes(value: bytes) -> str:
    text = value.decode(errors="surrogateescape")
    if re.sub("[\n\t]", "", text).isprintable() and not text.startswith(_BINARY):
        return text
    return f"{_BINARY} {binascii.b2a_base64(value, newline=False).decode()}"


def _format_pattern(pattern: re.Pattern[str]) -> str:
    """Flags that were given apart from the text are written into it."""
    inline = re.match(r"(?:\(\?[a-zA-Z]+\))*", str(pattern.pattern))
    flags = [one for one in "aimsx" if pattern.flags & re.RegexFlag[one.upper()] and inline and one not in inline[0]]
    return f"(?{''.join(flags)}){pattern.pattern}" if flags else pattern.pattern


def _constructor(cls: type) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return cls(text)
        except (ValueError, ArithmeticError):
            raise Unfit from None

    return parse


def _iso_parser(cls: Any, example: str) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return cls.fromisoformat(text)
        except ValueError:
            raise Unfit(f"write it in ISO 8601, {_respelt(cls, text) or f'such as `{example}`'}") from None

    return parse


def _respelt(cls: Any, text: str) -> str | None:
    """The ISO spelling of each date that the text could mean."""
    match = re.fullmatch(r"(\d{1,4})[-./](\d{1,2})[-./](\d{1,4})([ T].*)?", text)
    if match is None:
        return None
    a, b, c = (int(part) for part in match.groups()[:3])
    readings = [(a, b, c)] if len(match[1]) == 4 else [(c, b, a), (c, a, b)] if len(match[3]) == 4 else []
    found = []
    for year, month, day in dict.fromkeys(readings):
        try:
            found.append(f"`{cls.fromisoformat(f'{year:04}-{month:02}-{day:02}' + (match[4] or '')).isoformat()}`")
        except ValueError:
            continue
    return f"as {' or '.join(found)}" if found else None


def _parse_duration(text: str) -> datetime.timedelta:
    match = re.fullmatch(_DURATION, text, re.IGNORECASE)
    if match is None:
        raise Unfit("write it in ISO 8601, such as `PT1H30M` for an hour and a half")
    amounts = {unit: float(amount) for unit, amount in match.groupdict().items() if amount and unit != "minus"}
    return datetime.timedelta(**amounts) * (-1 if match["minus"] else 1)


def _format_duration(value: datetime.timedelta) -> str:
    size = abs(value)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
    parts = {"H": str(size.seconds // 3600), "M": str(size.seconds // 60 % 60), "S": seconds}
    time = "".join(amount + unit for unit, amount in parts.items() if amount != "0")
    days = f"{size.days}D" if size.days else ""
    return ("-" if size != value else "") + "P" + days + (f"T{time or '0S'}" if time or not days else "")
