"""Codecs of the standard library's value types, and the table that gives a class its codec."""

from __future__ import annotations

import binascii
import datetime
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from setpoint.schema.codecs.basic import Unfit
from setpoint.schema.shapes import Leaf
from setpoint.values.bases import Tagged

_AMOUNT = r"(?:(?P<{}>\d+(?:\.\d+)?){})?"
_DURATION = "(?P<minus>-)?P(?=.*\\d){}{}(?:T{}{}{})?".format(
    *(_AMOUNT.format(unit, unit[0]) for unit in ("weeks", "days", "hours", "minutes", "seconds"))
)
_BINARY = "!!binary"
_PATH_TAG = r"!!python/object/apply:pathlib\.(_local\.)?(Pure)?(Posix|Windows)?Path"
_FRAMEWORKS = ("torch", "numpy", "jax")


def standard_leaf(cls: type) -> Leaf | None:
    """The codec of a class that is neither basic nor an enum, if it has one."""
    if issubclass(cls, os.PathLike):
        return _path_leaf(cls)
    if make_leaf := CODECS.get(f"{cls.__module__}.{cls.__name__}"):
        return make_leaf(cls)
    if any(base.__module__.partition(".")[0] in _FRAMEWORKS for base in cls.__mro__):
        from setpoint.schema.codecs.frameworks import framework_leaf

        return framework_leaf(cls)
    return None


def _path_leaf(cls: type) -> Leaf:
    from pathlib import Path, PurePath

    concrete = cls if issubclass(cls, PurePath) else Path
    return Leaf("Path", concrete, concrete, os.fspath, "a path", parse_data=lambda data: concrete(*_parts(data)))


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
    opening = re.match(r"(?:\(\?[a-zA-Z]+\))+", str(pattern.pattern))
    written = opening[0] if opening else ""
    flags = [flag for flag in "aimsx" if pattern.flags & re.RegexFlag[flag.upper()] and flag not in written]
    if not flags:
        return pattern.pattern
    return f"(?{''.join(flags)}){pattern.pattern}"


def _constructed_leaf(cls: type) -> Leaf:
    """For a class whose constructor reads what `str` writes."""

    def parse(text: str) -> Any:
        try:
            return cls(text)
        except (ValueError, ArithmeticError):
            raise Unfit from None

    return Leaf(cls.__name__, cls, parse, str)


def _iso_leaf(cls: Any, expects: str, example: str) -> Leaf:
    def parse(text: str) -> Any:
        try:
            return cls.fromisoformat(text)
        except ValueError:
            if spellings := _iso_spellings(cls, text):
                raise Unfit(f"write it in ISO 8601, as {' or '.join(spellings)}") from None
            raise Unfit(f"write it in ISO 8601, such as `{example}`") from None

    return Leaf(cls.__name__, cls, parse, lambda value: value.isoformat(), expects)


def _iso_spellings(cls: Any, text: str) -> list[str]:
    """That of each date that the text could mean, in backticks."""
    match = re.fullmatch(r"(\d{1,4})[-./](\d{1,2})[-./](\d{1,4})([ T].*)?", text)
    if match is None:
        return []
    first, second, third = (int(part) for part in match.groups()[:3])
    if len(match[1]) == 4:
        readings = [(first, second, third)]
    elif len(match[3]) == 4:
        readings = [(third, second, first), (third, first, second)]
    else:
        return []
    spellings = []
    for year, month, day in dict.fromkeys(readings):
        with suppress(ValueError):
            value = cls.fromisoformat(f"{year:04}-{month:02}-{day:02}{match[4] or ''}")
            spellings.append(f"`{value.isoformat()}`")
    return spellings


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
    sign = "-" if size != value else ""
    if days and not time:
        return f"{sign}P{days}"
    return f"{sign}P{days}T{time or '0S'}"


# What makes the codec of each class. It is listed by name, so that nothing here imports its module.
CODECS: dict[str, Callable[[type], Leaf]] = {
    "builtins.bytearray": _bytes_leaf,
    "builtins.bytes": _bytes_leaf,
    "builtins.complex": _constructed_leaf,
    "datetime.date": lambda cls: _iso_leaf(cls, "a date", "2025-03-31"),
    "datetime.datetime": lambda cls: _iso_leaf(cls, "a date and time", "2025-03-31T14:30:00"),
    "datetime.time": lambda cls: _iso_leaf(cls, "a time", "14:30:00"),
    "datetime.timedelta": lambda cls: Leaf("timedelta", cls, _parse_duration, _format_duration, "a duration"),
    "decimal.Decimal": _constructed_leaf,
    "fractions.Fraction": _constructed_leaf,
    "re.Pattern": lambda cls: Leaf("Pattern", cls, re.compile, _format_pattern, "a regular expression"),
    "uuid.UUID": _constructed_leaf,
}
