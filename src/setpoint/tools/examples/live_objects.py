"""Looks at live objects without running their code.

A plain `getattr`, and even `isinstance`, can load a lazy module, probe a device or raise anything.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType, GetSetDescriptorType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

_MRO = vars(type)["__mro__"].__get__
_CLASS_DICT = vars(type)["__dict__"].__get__
_MODULE_DICT = vars(ModuleType)["__dict__"].__get__
_HOLDS_FUNC = (functools.cached_property, functools.singledispatchmethod)


def has_type(value: object, kinds: type | tuple[type, ...]) -> bool:
    """Like `isinstance`, but without reading `__class__`."""
    return issubclass(type(value), kinds)


def namespace(owner: object) -> Mapping[str, Any]:
    """What `vars` would give, or nothing."""
    if has_type(owner, type):
        found = _CLASS_DICT(owner)
    else:
        found = _MODULE_DICT(owner) if has_type(owner, ModuleType) else _slot(owner, "__dict__")
    return found if has_type(found, (dict, type(vars(type)))) else {}


def stored_attribute(owner: object, name: str) -> Any:
    """An attribute that is stored on the object itself, or None."""
    found = _slot(owner, name)
    return namespace(owner).get(name) if found is None else found


def member(owner: object, name: str) -> Any:
    """A member of a module, or a class's own or inherited one, or None."""
    holders = _MRO(owner) if has_type(owner, type) else (owner,)
    for holder in holders:
        if name in (members := namespace(holder)):
            return members[name]
    return None


def _slot(owner: object, name: str) -> Any:
    for cls in _MRO(type(owner)):
        descriptor = _CLASS_DICT(cls).get(name)
        if type(descriptor) is GetSetDescriptorType or type(descriptor) is MemberDescriptorType:
            try:
                return descriptor.__get__(owner)
            except Exception:
                return None
    return None


def string_attribute(owner: object, name: str) -> str:
    """A stored attribute as a plain string, or "" if it is not a string."""
    found = stored_attribute(owner, name)
    return str.__str__(found) if has_type(found, str) else ""


def docstring_of(owner: object) -> str:
    """The object's own docstring. Where a class computes it, there is no way but to run that code."""
    if has_type(owner, (type, ModuleType)):
        found = namespace(owner).get("__doc__")
        if has_type(owner, type) and (_is_computed(found) or _is_computed(member(type(owner), "__doc__"))):
            with suppress(Exception):
                found = owner.__doc__
        if has_type(found, str):
            return str.__str__(found)
        if type(found) is not GetSetDescriptorType and type(found) is not MemberDescriptorType:
            return ""
    return string_attribute(owner, "__doc__")


def _is_computed(doc: object) -> bool:
    return type(doc) not in (GetSetDescriptorType, MemberDescriptorType) and member(type(doc), "__get__") is not None


def look_up(dotted_name: str) -> object:
    """What a name means among the modules that are imported, or None."""
    module, rest = dotted_name, list[str]()
    while module and module not in sys.modules:
        module, _, last = module.rpartition(".")
        rest.insert(0, last)
    return functools.reduce(member, rest, sys.modules.get(module))


def unwrap(value: object) -> list[object]:
    """The object, then what it wraps, and so on inwards."""
    found = [value]
    while not has_type(value, (type, ModuleType)) and len(found) < 20:
        names = ("func",) if has_type(value, _HOLDS_FUNC) else ("__wrapped__", "__func__", "fget")
        value = next((inner for name in names if (inner := stored_attribute(value, name)) is not None), None)
        if value is None:
            break
        found.append(value)
    return found


def overloads(wrapped: list[object]) -> Iterator[tuple[str, object]]:
    """What is registered with a `singledispatch` function or method in `wrapped`, by each type's name."""
    for layer in wrapped:
        function = stored_attribute(layer, "dispatcher") if has_type(layer, functools.singledispatchmethod) else layer
        if (
            type(function) is FunctionType
            and type(registry := stored_attribute(function, "registry")) is MappingProxyType
        ):
            yield from (
                (string_attribute(kind, "__name__"), each) for kind, each in registry.items() if kind is not object
            )


def defining_name(value: object) -> tuple[str, str] | None:
    """The object's `__module__` and its name there, provided that looking that name up finds the object."""
    wrapped = unwrap(value)
    for layer in wrapped:
        module = string_attribute(layer, "__module__")
        if not module:
            continue
        for name in (string_attribute(layer, "__qualname__"), string_attribute(layer, "__name__")):
            found: object = sys.modules.get(module)
            for part in name.split("."):
                found = namespace(found).get(part)
            if found is not None and any(inner is layer for inner in unwrap(found)):
                return module, name
    return None
