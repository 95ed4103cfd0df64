"""Keeps the record of a parse with its Namespace, but out of `vars(args)`, which programs pass on and save."""

from __future__ import annotations

import copy
from argparse import Namespace
from typing import Any

PREFIX = "_setpoint_"
DELETE = object()  # storing this on a Namespace that hides its records removes the attribute


def records_of(args: object) -> dict[str, Any]:
    """Each schema's record by its name. Of a record that was pickled, only its text is left."""
    stored = {name: text for name, text in vars(args).items() if name.startswith(PREFIX) and isinstance(text, str)}
    return stored | getattr(args, PREFIX, {})


def keep(args: object, name: str, record: object) -> None:
    records = {**getattr(args, PREFIX, {}), name: record}
    if isinstance(args, Namespace):
        _set_class(args, _hiding_class(args.__class__, records))
    else:  # argparse fills any object, and not every object's class can be changed
        setattr(args, PREFIX, records)


def without_records(args: Any) -> Any:
    """A copy of the plain class."""
    plain = _copy(args, args.__class__) if isinstance(args, Namespace) else copy.copy(args)
    for name in [name for name in vars(plain) if name.startswith(PREFIX)]:
        delattr(plain, name)
    return plain


def _set_class(args: Namespace, cls: type) -> None:
    vars(object)["__class__"].__set__(args, cls)  # past the `__class__` of an earlier hiding class


def _copy(args: Namespace, cls: type) -> Any:
    other: Any = object.__new__(cls)
    vars(other).update(vars(args))
    return other


def _hiding_class(plain: type[Namespace], records: dict[str, Any]) -> type:
    """A subclass that holds the records. A copy keeps them, and a pickle is one of the plain class."""

    def set_attribute(self: Any, name: str, value: object) -> None:
        if value is DELETE:
            delattr(self, name)
        else:
            plain.__setattr__(self, name, value)

    def deep_copy(self: Any, memo: dict[int, Any]) -> Any:
        other = memo[id(self)] = _copy(self, type(self))
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other

    def reduce(self: Any, protocol: int) -> Any:
        other = without_records(self)
        vars(other).update((name, str(record)) for name, record in records_of(self).items() if str(record))
        return other.__reduce_ex__(protocol)

    members = {
        PREFIX: records,
        "__class__": property(lambda _: plain),
        "__setattr__": set_attribute,
        "__copy__": lambda self: _copy(self, type(self)),
        "__deepcopy__": deep_copy,
        "__reduce_ex__": reduce,
        "__module__": plain.__module__,
    }
    return type(plain.__name__, (plain,), members)
