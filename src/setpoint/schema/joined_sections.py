"""Several dataclasses as one flat section, as `HfArgumentParser` reads them."""

from __future__ import annotations

import copy
import types
import typing
from contextlib import suppress
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

from setpoint.schema.annotations import annotations_of
from setpoint.schema.leaves import BOOL, STR
from setpoint.schema.sections import is_section_class
from setpoint.schema.shapes import REQUIRED, Either, Field, Leaf, Marked, Nullable, Section, Shape
from setpoint.values.bases import is_subclass

if TYPE_CHECKING:
    from setpoint.schema.catalog import Catalog


class _Arguments:
    __dataclass_fields__: ClassVar[dict[str, Any]] = {}  # so that it counts as a class with fields, not as a function


def joined(classes: tuple[Any, ...], catalog: Catalog) -> Section:
    if not classes or not all(map(is_section_class, classes)):
        raise TypeError(f"a tuple of schemas holds dataclasses, not {classes!r}")
    section = Section(f"({', '.join(cls.__name__ for cls in classes)})", _Arguments)
    section.parts = tuple(map(catalog.section, classes))
    for part in section.parts:
        section.computed |= part.computed
        for name, own in part.fields.items():
            field = copy.copy(own)
            field.shape = _strict(own.shape)
            field.default = False if own.shape is BOOL and own.default is REQUIRED else own.default
            other = section.fields.setdefault(name, field)
            if (other.shape.name, other.default, other.factory) != (field.shape.name, field.default, field.factory):
                raise TypeError(f"`{name}` is a field of two of {section.name}, with another type or default in each")
    section.computed -= section.fields.keys()
    return section


def _strict(shape: Shape) -> Shape:
    """In `Enum | str`, the text is only the way to write a member."""
    if isinstance(shape, Marked) and (inner := _strict(shape.inner)) is not shape.inner:
        return Marked(inner, shape.markers, shape.bounds, shape.secret)
    if isinstance(shape, Nullable) and (inner := _strict(shape.inner)) is not shape.inner:
        return Nullable(inner)
    return enum_beside_text(shape) or shape


def enum_beside_text(shape: Shape) -> Leaf | None:
    others = [member for member in shape.members if member is not STR] if isinstance(shape, Either) else []
    is_pair = isinstance(shape, Either) and len(shape.members) == 2 and len(others) == 1
    return others[0] if is_pair and isinstance(others[0], Leaf) and is_subclass(others[0].cls, Enum) else None


def passed_value(field: Field, value: Any) -> Any:
    """A class gets an enum's value, and not its member, for all but the default."""
    return value.value if isinstance(value, Enum) and value is not field.default else value


def flag_type(part: Section, name: str) -> Any:
    """The one type by which a field's flag is read, where its annotation is a union."""
    annotation: Any = None
    with suppress(Exception):  # it may name what only type checkers see
        owner = next(cls for cls in part.owner.__mro__ if name in annotations_of(cls))
        holder = type("Holder", (), {"__annotations__": {name: annotations_of(owner)[name]}})
        holder.__module__ = owner.__module__
        annotation = typing.get_type_hints(holder)[name]
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        first, second, *_ = members = typing.get_args(annotation)
        annotation = first if second is (types.NoneType if types.NoneType in members else str) else second
    return typing.get_origin(annotation) or annotation
