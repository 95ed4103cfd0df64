"""Remembers which fields `secrets=` marked in which class, so that an instance is not written out with them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

from setpoint.diagnostics.redaction import listed_public, listed_secret, public_entry
from setpoint.engine.loader import Loader
from setpoint.formats.nodes import KeyPath
from setpoint.schema.encoder import section_for
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.shapes import UNTYPED

_MARKED: WeakKeyDictionary[type, set[tuple[KeyPath, bool]]] = WeakKeyDictionary()


def remember(config: object, loader: Loader) -> None:
    """Mark each class on the way to a secret, since the program may write out any part of its config."""
    keys = [(path, False) for path in loader.catalog.spelt(listed_secret(loader.secrets))]
    keys += [(path, True) for path in loader.catalog.spelt(listed_public(loader.secrets))]
    for path, is_public in keys:
        for value in config if type(config) is tuple else [config]:
            for start, name in enumerate(path):
                section = section_for(type(value), UNTYPED, loader.catalog)
                if section and (field := section.fields.get(name)):
                    _MARKED.setdefault(type(value), set()).add((path[start:], is_public))
                    value = getattr(value, field.stored or name, None)
                else:
                    value = _members(value).get(name)


def remembered(config: object) -> list[KeyPath]:
    """The marked fields of a config, as entries of `secrets=`. A tuple of instances has flat keys."""
    parts = config if type(config) is tuple else [config]
    return [path for part in parts for path in _marked_in(part, (), ())] if _MARKED else []


def _marked_in(value: object, path: KeyPath, around: tuple[int, ...]) -> Iterator[KeyPath]:
    if marked := [inner for cls in type(value).__mro__ for inner in _MARKED.get(cls, ())]:
        for inner, is_public in marked:
            yield public_entry((*path, *inner)) if is_public else (*path, *inner)
    elif id(value) not in around:
        for key, item in _members(value).items():
            yield from _marked_in(item, (*path, str(key)), (*around, id(value)))


def _members(value: object) -> Mapping[object, object]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return {str(index): item for index, item in enumerate(value)}
    return getattr(value, "__dict__", {}) if is_section_class(type(value)) else {}
