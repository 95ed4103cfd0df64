"""Questions about a shape, asked through its wrappers, unions and sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.shapes import (
    CLASS_KEY,
    Either,
    Field,
    Items,
    Leaf,
    Marked,
    Nullable,
    Section,
    Shape,
    Targeted,
    Variants,
    Wrapper,
)
from setpoint.values.markers import Fixed


def wrappers(shape: Shape) -> Iterator[Wrapper]:
    while isinstance(shape, Wrapper):
        yield shape
        shape = shape.inner


def unmarked(shape: Shape) -> Shape:
    while isinstance(shape, Marked):
        shape = shape.inner
    return shape


def is_optional(shape: Shape) -> bool:
    return isinstance(unmarked(shape), Nullable)


def is_bool(shape: Shape) -> bool:
    return isinstance(shape, Leaf) and shape.cls is bool


def is_secret(shape: Shape) -> bool:
    if isinstance(shape, Wrapper):
        return (isinstance(shape, Marked) and shape.secret) or is_secret(shape.inner)
    return isinstance(shape, Either) and any(map(is_secret, shape.members))


def markers_of(shape: Shape, kind: type) -> list[Any]:
    markers = (marker for wrapper in wrappers(shape) if isinstance(wrapper, Marked) for marker in wrapper.markers)
    return [marker for marker in markers if isinstance(marker, kind) or (marker is kind and kind is Fixed)]


def sections_of(shape: Shape) -> list[Section]:
    """The sections that a value of this shape may be."""
    found: list[Section] = []
    for alternative in shape.alternatives():
        if isinstance(alternative, Section):
            found.append(alternative)
        elif isinstance(alternative, Variants):
            found += alternative.sections
    return found


def follow(shape: Shape, path: KeyPath) -> tuple[KeyPath, Shape] | None:
    """Follow a path of today's names through the types alone. A union offers the keys of all its members."""
    spelt: list[str] = []
    for key in path:
        found = next(filter(None, (alternative.child(key) for alternative in shape.alternatives())), None)
        if found is None:
            return None
        spelt.append(found[0])
        shape = found[1]
    return tuple(spelt), shape


def all_fields(shape: Shape, path: KeyPath = (), within: tuple[Section, ...] = ()) -> Iterator[tuple[KeyPath, Field]]:
    """Every field that a dotted key can name, through nested sections."""
    for section in sections_of(shape):
        if section not in within:
            for field in section.fields.values():
                inner = path if field is section.inline else (*path, field.name)
                if field is not section.inline:
                    yield inner, field
                yield from all_fields(field.shape, inner, (*within, section))


def named_tuple_of(shape: Shape) -> Items | None:
    """The named tuple that a mapping would stand for, where nothing else could take one."""
    options = [option for option in shape.alternatives() if not isinstance(option, Leaf)]
    return options[0] if len(options) == 1 and isinstance(options[0], Items) and options[0].names else None


def descends(section: Section, shape: Shape) -> bool:
    """Whether a section is one of the shape's, or a subclass of one."""
    bases = getattr(section.owner, "__mro__", (section.owner,))
    return any(base.owner in bases for base in sections_of(shape))


def takes_class(shape: Shape) -> bool:
    """Whether `_target_` names a subclass or a member here. A target, or a section that takes the key, comes first."""
    sections = sections_of(shape)
    if not sections or any(isinstance(option, Targeted) for option in shape.alternatives()):
        return False
    return all(
        type(section) is Section and isinstance(section.owner, type) and section.child(CLASS_KEY) is None
        for section in sections
    )


def class_name(section: Section) -> str:
    return f"{section.owner.__module__}.{section.owner.__qualname__}"
