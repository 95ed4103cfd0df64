"""`${oc.coerce:TYPE,VALUE}`: a value as a field of that type would hold it in OmegaConf."""

from __future__ import annotations

import enum
import pathlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from typing import Any

from setpoint.dialects.hydra.release import follows_1_4
from setpoint.engine.interpolation.resolvers import KnownOnlyAtLaunch, Unresolvable

_BOOLS = dict.fromkeys(("yes", "y", "on", "true"), True) | dict.fromkeys(("no", "n", "off", "false"), False)


def coerced(type_name: str, value: Any) -> Any:
    """Raises Unresolvable. The message does not quote the value, which may be a secret."""
    convert = _CONVERTERS.get(type_name.removeprefix("builtins.")) or partial(_member, _enum_named(type_name))
    with suppress(ValueError, KeyError, TypeError, OverflowError):
        return convert(value)
    raise Unresolvable(f"is given a value that `{type_name}` cannot hold")


def converted(cls: type, value: Any) -> Any:
    """For a field of a plain type, a path or an enum. Raises ValueError."""
    with suppress(KeyError, TypeError, OverflowError):
        if issubclass(cls, enum.Enum):
            is_name = isinstance(value, str) and not follows_1_4()
            return cls[value.removeprefix(f"{cls.__name__}.")] if is_name else _member(cls, value)
        return _CONVERTERS["pathlib.Path" if cls is pathlib.Path else cls.__name__](value)
    raise ValueError


def _only(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError
    return value


def _bool(value: Any) -> bool:
    if isinstance(_only(value, bool, int, str), str) and value.lower() in _BOOLS:
        return _BOOLS[value.lower()]
    return int(value) != 0


def _text(value: Any) -> str:
    if value is None or isinstance(value, dict | list | tuple | bytes):
        raise TypeError
    return str(value)


def _member(cls: type[enum.Enum], value: Any) -> enum.Enum:
    """By its name, or else by its value."""
    if isinstance(_only(value, cls, int, str), str):
        with suppress(KeyError):
            return cls[value.removeprefix(f"{cls.__name__}.")]
    return cls(value)


def _enum_named(name: str) -> type[enum.Enum]:
    """A config is data, so nothing is imported for it."""
    top, *inner = name.split(".")
    if not inner or not all(part.isidentifier() for part in (top, *inner)):
        raise Unresolvable("names no type", f"the types are {', '.join(_CONVERTERS)}, and an enum by its dotted name")
    found: Any = reduce(lambda owner, part: getattr(owner, "__dict__", {}).get(part), inner, sys.modules.get(top))
    if found is None:
        raise KnownOnlyAtLaunch(f"names `{name}`, which the program has not imported", "import it before the load")
    if not (isinstance(found, type) and issubclass(found, enum.Enum)):
        raise Unresolvable(f"names `{name}`, which is no enum")
    return found


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "bool": _bool,
    "bytes": lambda value: _only(value, bytes),
    "float": lambda value: float(_only(value, float, int, str)),
    "int": lambda value: int(_only(value, int, str)),
    "str": _text,
    "pathlib.Path": pathlib.Path,
}
