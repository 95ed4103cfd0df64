"""Makes a shape out of other shapes: a union, or a shape with markers. Neither needs a live annotation."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import Either, Leaf, Marked, Nullable, Shape, Targeted, nullable
from setpoint.values.bases import RegistryBase
from setpoint.values.markers import Secret


def union(members: list[Shape]) -> Shape:
    """Sections that a `Literal` field tells apart become one member, their `Variants`."""
    is_nullable = any(isinstance(member, Nullable) for member in members)
    declared = [_not_null(member) for member in members]
    members = _with_variants(declared)
    shape = members[0] if len(members) == 1 else Either(members)
    if "pydantic" in sys.modules:
        from setpoint.schema.discriminators import tags_of

        if tags := tags_of(declared):
            shape = marked(shape, [tags])
    if is_nullable:
        return nullable(shape)
    return shape


def _not_null(shape: Shape) -> Shape:
    if isinstance(shape, Nullable):
        return shape.inner
    return shape


def _with_variants(members: list[Shape]) -> list[Shape]:
    grouped = [member for member in members if _only_sections(member)]
    sections = list(dict.fromkeys(section for member in grouped for section in sections_of(member)))
    if len(grouped) < 2 or len(sections) < 2:
        return members
    variants = _variants(sections)
    if variants is None:
        return members
    return [variants, *(member for member in members if member not in grouped)]


def _only_sections(shape: Shape) -> bool:
    """Whether this is a section or a union of them, perhaps behind an alias."""
    if isinstance(shape, Marked):
        return not (shape.secret or shape.bounds) and _only_sections(shape.inner)
    return isinstance(shape, Section | Variants)


def _variants(sections: list[Section]) -> Variants | None:
    """Find the `Literal` field whose value tells the sections apart."""
    for tag in sections[0].fields:
        members = [(choice, section) for section in sections for choice in _tag_choices(section, tag)]
        choices = [choice for choice, _ in members]
        are_distinct = len(set(choices)) == len(choices)
        covers_all = len({section for _, section in members}) == len(sections)
        if are_distinct and covers_all:
            return Variants(tag, choice_leaf(choices), members)
    return None


def _tag_choices(section: Section, name: str) -> list[Any]:
    if name not in section.fields:
        return []
    leaves = [shape for shape in section.fields[name].shape.alternatives() if isinstance(shape, Leaf)]
    # A `str` or an `int` that metadata limits to choices is no tag.
    return [choice for leaf in leaves if leaf.cls not in BASIC for choice in leaf.choices]


def marked(inner: Shape, markers: Sequence[Any]) -> Shape:
    """The shape of `Annotated[inner, *markers]`."""
    if not markers:
        return inner
    for marker in markers:
        if isinstance(marker, RegistryBase):
            inner = _from_registry(inner, marker)
    is_secret = any(marker is Secret or isinstance(marker, Secret) for marker in markers)
    return Marked(inner, tuple(markers), _bounds(markers), is_secret)


def _bounds(markers: Sequence[Any]) -> tuple[Any, ...]:
    if "annotated_types" not in sys.modules:  # then no marker is one of its bounds
        return ()
    from setpoint.schema.bounds import bounds_among

    return tuple(bounds_among(markers))


def _from_registry(shape: Shape, registry: RegistryBase) -> Shape:
    if isinstance(shape, Nullable):
        return Nullable(_from_registry(shape.inner, registry))
    if not isinstance(shape, Targeted):
        raise TypeError(
            f"a Registry goes with a Target, as in `Annotated[Target[Model], registry]`, not `{shape.name}`"
        )
    return Targeted(shape.base, registry)
