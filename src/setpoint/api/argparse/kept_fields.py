"""A dataclass with further fields, for the values that `flatten` keeps.

`replace` and `asdict` have those fields, while `save` and `to_dict` write only the fields of the program's own class.
"""

from __future__ import annotations

import copy
import dataclasses
import keyword
import pickle
import threading
import weakref
from collections.abc import Callable, Collection
from functools import cache, partial, update_wrapper
from types import MemberDescriptorType
from typing import Annotated, Any, ClassVar

from setpoint.values.markers import Secret

KeptFields = tuple[tuple[str, bool], ...]  # each name, and whether it holds a secret

# By thread and instance. An entry lasts while a pickler holds the answer of `__reduce_ex__`.
_being_pickled: weakref.WeakValueDictionary[tuple[int, int], Any] = weakref.WeakValueDictionary()


def can_be_field(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def with_fields(instance: Any, names: Collection[str], secrets: Collection[str]) -> Any:
    """The instance as one of a subclass that also has these fields, which are yet to be set.

    Its class does not run again.
    """
    base: Any = type(instance)
    kept = tuple((name, name in secrets) for name in names)
    if isinstance(instance, _Widened):
        base, kept = instance._setpoint_plain_class, instance._setpoint_kept + kept
    return _filled(object.__new__(_subclass(base, kept)), instance)


def _filled(blank: Any, source: Any) -> Any:
    """With the attributes of `source`, as far as it has room for them."""
    if hasattr(blank, "__dict__"):
        vars(blank).update(getattr(source, "__dict__", {}))
    for field in dataclasses.fields(blank):
        is_in_slot = isinstance(getattr(type(blank), field.name, None), MemberDescriptorType)
        if is_in_slot and hasattr(source, field.name):
            object.__setattr__(blank, field.name, getattr(source, field.name))
    return blank


def _plain(value: Any) -> Any:
    """As an instance of the program's own class, on which the kept values are only attributes."""
    if not isinstance(value, _Widened):
        return value
    return _filled(object.__new__(value._setpoint_plain_class), value)


def _kept(flat: _Widened) -> dict[str, Any]:
    return {name: getattr(flat, name) for name, _ in flat._setpoint_kept}


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    """A dataclass compares only with instances of its very class."""
    return lambda self, other: getattr(_plain(self), name)(_plain(other))


class _Widened:
    """The first base of each subclass. It makes one stand in for the program's own class."""

    __slots__ = ()

    _setpoint_plain_class: ClassVar[Any]
    _setpoint_kept: ClassVar[KeptFields]

    def __init_subclass__(cls) -> None:
        """The program's own hook does not run. It may want keywords, or register the class."""

    def __new__(cls, /, *args: Any, **values: Any) -> Any:
        if any(name in values for name, _ in cls._setpoint_kept):
            return object.__new__(cls)
        return cls._setpoint_plain_class(*args, **values)

    def __init__(self, /, *args: Any, **values: Any) -> None:
        """The base may have an `__init__` that was written by hand."""
        base = self._setpoint_plain_class
        if lacking := [name for name, _ in self._setpoint_kept if name not in values]:
            raise TypeError(f"`{base.__name__}` needs the kept fields too: {', '.join(lacking)}")
        own = {name: values.pop(name) for name, _ in self._setpoint_kept}
        base.__init__(self, *args, **values)
        for name, value in own.items():
            object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> Any:
        """The kept values count where both have them as fields."""
        if isinstance(other, _Widened) and _kept(self) != _kept(other):
            return False
        return _plain(self).__eq__(_plain(other))

    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("__lt__", "__le__", "__gt__", "__ge__"))

    def __copy__(self) -> Any:
        return _filled(object.__new__(type(self)), self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        other = memo[id(self)] = object.__new__(type(self))
        _filled(other, copy.deepcopy(_plain(self), memo))
        vars(other).update(copy.deepcopy(_kept(self), memo))
        return other

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """A pickle has the plain class, so that a checkpoint loads without this package, and under `safe_globals`."""
        plain = _plain(self)
        if not hasattr(plain, "__dict__"):
            name = type(plain).__name__
            raise pickle.PicklingError(f"a pickled `{name}` has no room for the kept values; leave out its `slots=`")
        function, *rest = plain.__reduce_ex__(protocol)
        if getattr(function, "__name__", "").startswith("__newobj"):
            function = update_wrapper(partial(function), function)
            _being_pickled[threading.get_ident(), id(self)] = function
        return function, *rest

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """`dataclasses.replace` calls it. pickle writes its usual form only if this is the class that it is to name."""
        if (threading.get_ident(), id(self)) in _being_pickled:
            return self._setpoint_plain_class
        return type(self)


@cache
def _subclass(base: Any, kept: KeptFields) -> type:
    members = {"_setpoint_plain_class": base, "_setpoint_kept": kept}
    declared = base.__dataclass_params__
    subclass = dataclasses.make_dataclass(
        base.__name__,
        [_field(name, is_secret) for name, is_secret in kept],
        bases=(_Widened, base),
        namespace=members | {"__doc__": base.__doc__, "__hash__": base.__hash__},
        init=False,
        repr=declared.repr and hasattr(base.__repr__, "__wrapped__"),  # one that was written by hand stays
        eq=False,
        frozen=declared.frozen,
    )
    subclass.__module__, subclass.__qualname__ = base.__module__, base.__qualname__
    return subclass


def _field(name: str, is_secret: bool) -> tuple[str, Any, Any]:
    annotation = Annotated[Any, Secret] if is_secret else Any
    return name, annotation, dataclasses.field(kw_only=True, repr=not is_secret)
