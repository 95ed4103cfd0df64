"""Reads a tuple of dataclasses as one flat section, as `HfArgumentParser` does."""

from __future__ import annotations

import copy
import types
import typing
from enum import Enum
from typing import Any

from setpoint.schema.annotations import Scope, annotations_of
from setpoint.schema.codecs.basic import BOOL, STR
from setpoint.schema.readers import Shapes
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import REQUIRED, Either, Leaf, Marked, Nullable, Shape, unmarked
from setpoint.values.bases import is_subclass


def is_joined(declaration: object) -> bool:
    return isinstance(declaration, tuple)


def read_joined(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    section.parts = _parts(section.owner, shapes)
    section.name = f"({', '.join(part.name for part in section.parts)})"
    section.owner = None  # its parts have the classes
    for part in section.parts:
        section.computed |= part.computed
        for name, own in part.fields.items():
            field = _joined_field(own)
            other = section.fields.setdefault(name, field)
            if (other.shape.name, other.default, other.factory) != (field.shape.name, field.default, field.factory):
                raise TypeError(f"`{name}` is a field of two of {section.name}, with another type or default in each")
            other.flags = tuple(dict.fromkeys(other.flags + field.flags))
            other.is_positional |= field.is_positional
    section.computed -= section.fields.keys()


def _parts(classes: tuple[Any, ...], shapes: Shapes) -> tuple[Section, ...]:
    read = [shapes.shape(cls, Scope(cls)) for cls in classes if isinstance(cls, type)]
    parts = tuple(shape for shape in read if isinstance(shape, Section))
    if not parts or len(parts) < len(classes):
        raise TypeError(f"a tuple of schemas holds dataclasses, not {classes!r}")
    return parts


def _joined_field(own: Field) -> Field:
    field = copy.copy(own)
    field.shape = enum_only(own.shape)
    if unmarked(own.shape) is BOOL and own.default is REQUIRED and not own.is_positional:
        field.default = False
    return field


def is_training_arguments(cls: type) -> bool:
    """Whether it is, or derives from, the class that Hugging Face writes for `HfArgumentParser`."""
    return any(
        base.__name__ == "TrainingArguments" and base.__module__.startswith("transformers.") for base in cls.__mro__
    )


def enum_only(shape: Shape) -> Shape:
    """To `HfArgumentParser`, the text in `Enum | str` is only the way to write a member. Elsewhere it is any text."""
    if not isinstance(shape, Marked | Nullable):
        return enum_beside_text(shape) or shape
    inner = enum_only(shape.inner)
    if inner is shape.inner:
        return shape
    return shape.around(inner)


def enum_beside_text(shape: Shape) -> Leaf | None:
    """The enum of an `Enum | str`."""
    if not isinstance(shape, Either) or len(shape.members) != 2 or STR not in shape.members:
        return None
    for member in shape.members:
        if isinstance(member, Leaf) and is_subclass(member.cls, Enum):
            return member
    return None


def passed_value(field: Field, value: Any) -> Any:
    """A class gets an enum's value, and not its member, for all but the default."""
    if isinstance(value, Enum) and value is not field.default:
        return value.value
    return value


def flag_type(part: Section, name: str) -> Any:
    """The one type by which a field's flag is read, where its annotation is a union."""
    annotation = _type_hint(part.owner, name)
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        members = typing.get_args(annotation)
        passed_over = types.NoneType if types.NoneType in members else str
        annotation = members[0] if members[1] is passed_over else members[1]
    return typing.get_origin(annotation) or annotation


def _type_hint(dataclass: type, name: str) -> Any:
    """That of one field alone: another field may name what only type checkers see. None if this one does."""
    try:
        owner = next(cls for cls in dataclass.__mro__ if name in annotations_of(cls))
        holder = type("Holder", (), {"__annotations__": {name: annotations_of(owner)[name]}})
        holder.__module__ = owner.__module__
        return typing.get_type_hints(holder)[name]
    except Exception:
        return None
