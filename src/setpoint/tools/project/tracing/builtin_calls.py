"""The built-in functions and the methods of texts, lists and dicts that programs make their flags with."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from setpoint.tools.project.tracing.values import UNKNOWN, WORD, WORDS, Arguments, changed, is_constant, let_out

_ONLY_LOOK = ("print", "isinstance", "hasattr", "type", "len", "str", "repr", "id", "callable")
_OF_TEXT = ("replace", "lower", "upper", "strip", "lstrip", "rstrip", "split", "startswith", "endswith")
_CHANGE_NOTHING = ("get", "copy", "index", "count")
_MAX_TEXT = 500


def builtin_call(name: str, arguments: Arguments, resolved: Callable[[object], object]) -> object:
    if name == "str" and arguments.positional == [WORD]:
        return WORD
    if name in _ONLY_LOOK:
        return UNKNOWN
    if name == "dict" and not (arguments.positional or arguments.is_partial):
        return dict(arguments.keywords)
    if name in ("list", "tuple", "sorted", "set") and len(arguments.positional) == 1:
        inner = resolved(arguments.positional[0])
        if inner is WORDS:
            return inner
        if isinstance(inner, list | tuple | dict):
            return list(inner)
    let_out(arguments.values)
    return UNKNOWN


def data_method(owner: Any, name: str, arguments: Arguments) -> object:
    given = arguments.positional
    if isinstance(owner, dict) and name in ("keys", "values", "items"):
        return UNKNOWN if UNKNOWN in owner else list(getattr(owner, name)())
    if (
        isinstance(owner, str)
        and is_constant(given)
        and len(owner) + sum(map(sys.getsizeof, given)) < _MAX_TEXT
        and not arguments.keywords
    ):
        is_plain_format = name == "format" and owner.count("{") == owner.count("{}")
        with suppress(TypeError, ValueError, IndexError):
            return getattr(owner, name)(*given) if name in _OF_TEXT or is_plain_format else UNKNOWN
    if name not in _CHANGE_NOTHING:
        changed(owner)
    let_out(arguments.values)
    return UNKNOWN
