"""Walks plain data: dicts, lists, and the public objects that hold them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import UnionType
from typing import Any

from setpoint.formats.nodes import KeyPath
from setpoint.values.bases import Holder

_CONTAINERS = (dict, list, Holder)
_SCALARS = frozenset({int, float, str, bool, type(None)})


def spell(value: object) -> str:
    """A plain value as the text that reads back to it. A key has this spelling in a path."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def parts(data: Any, path: KeyPath = (), into: tuple[type, ...] = _CONTAINERS) -> Iterator[tuple[KeyPath, Any]]:
    """The data itself, and then each value in it at any depth, with its path. It goes only `into` these types."""
    yield path, data
    if not isinstance(data, into):
        return
    if isinstance(data, Holder) and not isinstance(data, dict):
        yield from parts(data._contents(), path, into)
        return
    members: Any = data
    for key, item in members.items() if isinstance(data, dict) else enumerate(members):
        if isinstance(item, into):
            yield from parts(item, (*path, spell(key)), into)
        else:
            yield (*path, spell(key)), item


def leaves(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each setting: a value that is no mapping of further ones. A list is one, and so is an empty mapping."""
    for inner, value in parts(data, path, (dict,)):
        if not (isinstance(value, dict) and value):
            yield inner, value


def flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The leaves under their dotted names."""
    named = {}
    for path, value in leaves(dict(settings)):
        if path:
            named[flat_name(path)] = value
    return named


def flat_name(path: KeyPath) -> str:
    return ".".join(f'"{key}"' if "." in key else key for key in path)


def part_at(data: Any, path: KeyPath) -> Any:
    """None for a key that a mapping lacks."""
    for key in path:
        if isinstance(data, Holder):
            data = data._contents()
        if isinstance(data, list):
            data = data[int(key)]
        elif isinstance(data, dict) and key in data:
            data = data[key]
        elif isinstance(data, dict):
            data = next((item for other, item in data.items() if spell(other) == key), None)
    return data


def contains(data: Any, kind: type | UnionType) -> bool:
    """Whether any key or value in it is of this type."""
    return any(isinstance(part, kind) for part in contents(data))


def contents(data: Any) -> list[Any]:
    """The data itself, and every key and value in it. Without their paths, this is much faster than `parts`."""
    found, seen = [data], set()
    for part in found:
        if type(part) in _SCALARS or id(part) in seen:  # a default may hold itself
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            found += part
            found += part.values()
        elif isinstance(part, list):
            found += part
        elif isinstance(part, Holder):
            found.append(part._contents())
    return found
