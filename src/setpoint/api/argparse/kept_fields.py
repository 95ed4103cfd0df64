"""A dataclass with further fields, for the values that `flatten` keeps."""

from __future__ import annotations

import dataclasses
import keyword
from collections.abc import Collection
from functools import cache
from typing import Annotated, Any

from setpoint.values.markers import Secret

KeptFields = tuple[tuple[str, bool], ...]  # each name, and whether it holds a secret

_ORIGIN = "_setpoint_kept_"  # on a subclass that was made here: its base, and the fields that it adds


def can_be_field(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def with_fields(instance: Any, names: Collection[str], secrets: Collection[str]) -> Any:
    """The instance as one of a subclass that also has these fields, which are yet to be set.

    Its class does not run again.
    """
    base, kept = vars(type(instance)).get(_ORIGIN, (type(instance), ()))
    added = tuple((name, name in secrets) for name in names)
    wider = blank_instance(base, kept + added)
    vars(wider).update(getattr(instance, "__dict__", {}))
    for field in dataclasses.fields(instance):  # those in slots
        if field.name not in vars(wider) and hasattr(instance, field.name):
            object.__setattr__(wider, field.name, getattr(instance, field.name))
    return wider


def blank_instance(base: type, kept: KeptFields) -> Any:
    """Pickles name this function and hold its arguments, since the subclass has no name of its own."""
    return object.__new__(_subclass(base, kept))


@cache  # a dataclass equals only instances of its very class
def _subclass(base: Any, kept: KeptFields) -> type:
    def __init__(self: Any, /, *args: Any, **values: Any) -> None:
        """The base may have an `__init__` that was written by hand."""
        if lacking := [name for name, _ in kept if name not in values]:
            raise TypeError(f"`{base.__name__}` needs the kept fields too: {', '.join(lacking)}")
        own = {name: values.pop(name) for name, _ in kept}
        base.__init__(self, *args, **values)
        for name, value in own.items():
            object.__setattr__(self, name, value)

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        return blank_instance, (base, kept), self.__getstate__()

    members = {"__init__": __init__, "__reduce_ex__": __reduce_ex__, "__doc__": base.__doc__, _ORIGIN: (base, kept)}
    declared = base.__dataclass_params__
    subclass = dataclasses.make_dataclass(
        base.__name__,
        [_field(name, is_secret) for name, is_secret in kept],
        bases=(base,),
        namespace=members,
        init=False,
        repr=declared.repr,
        eq=declared.eq,
        frozen=declared.frozen,
        unsafe_hash=declared.unsafe_hash,
    )
    subclass.__module__, subclass.__qualname__ = base.__module__, base.__qualname__
    return subclass


def _field(name: str, is_secret: bool) -> tuple[str, Any, Any]:
    """It takes no part in the hash, so that a list does not make a frozen config unhashable."""
    annotation = Annotated[Any, Secret] if is_secret else Any
    return name, annotation, dataclasses.field(kw_only=True, hash=False, repr=not is_secret)
