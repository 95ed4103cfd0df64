"""Remembers which fields `secrets=` marked in which class, so that an instance is not written out with them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from setpoint.engine.options import LoadOptions
from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import Catalog
from setpoint.schema.encoder import section_for
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.redactor import (
    has_marked_classes,
    listed_public,
    listed_secret,
    mark_class,
    marks_of,
    public_entry,
)


def remember(config: object, options: LoadOptions) -> None:
    """Mark each class on the way to a listed key, since the program may write out any part of its config."""
    catalog = options.catalog
    for part in _parts(config):
        for key in catalog.spelt(listed_secret(options.secrets)):
            for cls, rest in _classes_around(part, key, catalog):
                mark_class(cls, rest)
        for key in catalog.spelt(listed_public(options.secrets)):
            for cls, rest in _classes_around(part, key, catalog):
                mark_class(cls, public_entry(rest))


def remembered(config: object) -> list[KeyPath]:
    """The marked fields of a config, as entries of `secrets=`."""
    if not has_marked_classes():
        return []
    return [entry for part in _parts(config) for entry in _marked_in(part, (), ())]


def _parts(config: object) -> tuple[object, ...]:
    """A tuple of instances has flat keys."""
    return config if type(config) is tuple else (config,)


def _classes_around(value: object, key: KeyPath, catalog: Catalog) -> Iterator[tuple[type, KeyPath]]:
    """Each with the part of the key that lies inside it."""
    for start, name in enumerate(key):
        section = section_for(type(value), UNTYPED, catalog)
        if section and name in section.fields:
            yield type(value), key[start:]
            value = getattr(value, section.fields[name].stored or name, None)
        else:
            value = _members(value).get(name)


def _marked_in(value: object, path: KeyPath, around: tuple[int, ...]) -> Iterator[KeyPath]:
    if marks := marks_of(type(value), path):
        yield from marks
    elif id(value) not in around:
        for key, item in _members(value).items():
            yield from _marked_in(item, (*path, str(key)), (*around, id(value)))


def _members(value: object) -> Mapping[object, object]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return {str(index): item for index, item in enumerate(value)}
    return getattr(value, "__dict__", {}) if is_section_class(type(value)) else {}
