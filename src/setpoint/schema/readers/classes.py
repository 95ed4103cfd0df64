"""Reads dataclasses, attrs classes and TypedDicts. Each field is read in the scope of the base that declares it."""

from __future__ import annotations

import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

from setpoint.schema.annotations import Scope, annotations_of
from setpoint.schema.codecs.choices import restrict
from setpoint.schema.readers import Shapes
from setpoint.schema.readers.joined_sections import enum_only, is_training_arguments
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, REQUIRED, Either, Leaf, Marked, Shape, Wrapper, nullable
from setpoint.values.markers import Alias, Positional, is_flag

Scopes = dict[type, Scope]


def scopes_of(cls: type, arguments: tuple[Shape, ...], shapes: Shapes) -> Scopes:
    """A scope for the class and for each of its bases, in which type variables have their values."""
    scopes: Scopes = {}
    _bind(cls, arguments, scopes, shapes)
    return scopes


def _bind(cls: type, arguments: tuple[Shape, ...], scopes: Scopes, shapes: Shapes) -> None:
    variables = dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))
    scope = scopes[cls] = Scope(cls, variables)
    for base in (*vars(cls).get("__orig_bases__", ()), *cls.__bases__):
        origin = typing.get_origin(base) or base
        if not isinstance(origin, type) or origin in scopes or origin in (object, typing.Generic):
            continue
        base_arguments = tuple(shapes.shape(argument, scope) for argument in typing.get_args(base))
        _bind(origin, base_arguments, scopes, shapes)


def read_metadata(field: Field, metadata: Mapping[Any, Any]) -> None:
    """Take what a dataclass or attrs field says for argparse."""
    field.help = metadata.get("help", field.help)
    if "choices" in metadata:
        restrict(field, metadata["choices"])
    meta = metadata.get("argparse_meta")
    if isinstance(meta, Mapping) and meta.get("default", OMITTED) is None:  # Megatron-LM builds and saves it with that
        field.shape = nullable(field.shape)
    if "aliases" in metadata:
        aliases = metadata["aliases"]
        # Other libraries use the key too, for what is no flag.
        field.flags += tuple(filter(is_flag, aliases if isinstance(aliases, list | tuple) else [aliases]))


def read_markers(section: Section) -> None:
    """Take what `Alias` and `Positional` say of each field."""
    for field in section.fields.values():
        if type(field.shape) is Leaf:  # most are
            continue
        for marker in _markers(field.shape):
            if marker is Alias:
                raise TypeError(f'the Alias of `{field.name}` needs its flags, as in `Alias("-b", "--bs")`')
            if isinstance(marker, Alias):
                field.flags += marker.flags
            elif marker is Positional or isinstance(marker, Positional):
                field.is_positional = True


def _markers(shape: Shape) -> tuple[Any, ...]:
    """Those on a type, or on a member of its union."""
    if isinstance(shape, Marked):
        return _markers(shape.inner) + shape.markers
    if isinstance(shape, Wrapper):
        return _markers(shape.inner)
    if isinstance(shape, Either):
        return tuple(marker for member in shape.members for marker in _markers(member))
    return ()


def is_dataclass(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__dataclass_fields__")


def read_dataclass(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    from dataclasses import MISSING  # it and `inspect` are slow to load, and a run without a schema needs neither

    scopes = scopes_of(section.owner, arguments, shapes)
    declared_in = _declaring_classes(section.owner, scopes)
    annotations = {cls: annotations_of(cls) for cls in set(declared_in.values())}
    for name, spec in section.owner.__dataclass_fields__.items():
        kind = spec._field_type.name  # the one record of which entries are ClassVar or InitVar
        if kind == "_FIELD_CLASSVAR":
            continue
        if not spec.init:
            section.computed.add(name)
            continue
        default = REQUIRED if spec.default is MISSING else spec.default
        factory = None if spec.default_factory is MISSING else spec.default_factory
        cls = declared_in[spec]
        scope = scopes[cls]
        scope.fallback = factory or default
        annotation = annotations[cls].get(name, spec.type)
        if annotation is not spec.type:
            annotation = _declared_type(annotation, spec.type, scope)
        if kind == "_FIELD_INITVAR":
            annotation = getattr(scope.evaluate(annotation), "type", Any)
        field = section.add(Field(name, shapes.shape(annotation, scope), default, factory))
        field.help = getattr(spec, "doc", None)  # since Python 3.14
        if spec.metadata:
            read_metadata(field, spec.metadata)
        if kind == "_FIELD_INITVAR":
            field.stored = None
    read_markers(section)
    if is_training_arguments(section.owner):
        for field in section.fields.values():
            field.shape = enum_only(field.shape)


def _declaring_classes(dataclass: type, scopes: Scopes) -> dict[object, type]:
    """Subclasses share the record of an inherited field, so the last class that has one declared it."""
    declared_in: dict[object, type] = {}
    for cls in dataclass.__mro__:
        if cls in scopes:
            declared_in |= dict.fromkeys(vars(cls).get("__dataclass_fields__", {}).values(), cls)
    return declared_in


def _declared_type(written: Any, recorded: Any, scope: Scope) -> Any:
    """`HfArgumentParser` overwrites a field's record of a union with one of its members."""
    written = scope.evaluate(written)
    is_union = typing.get_origin(written) in (typing.Union, types.UnionType)
    if is_union and recorded in typing.get_args(written):
        return written
    return recorded


def is_attrs(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__attrs_attrs__")


def read_attrs(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    scopes = scopes_of(section.owner, arguments, shapes)
    declared_in = {
        spec.name: scopes[cls]
        for cls in reversed(section.owner.__mro__)
        for spec in vars(cls).get("__attrs_attrs__", ())
        if not spec.inherited
    }
    for spec in section.owner.__attrs_attrs__:
        if not spec.init:
            section.computed.add(spec.name)
            continue
        default, factory = _attrs_default(spec.default)
        scope = declared_in[spec.name]
        scope.fallback = factory or default
        field = section.add(Field(spec.alias, shapes.shape(spec.type or Any, scope), default, factory))
        field.stored = spec.name
        read_metadata(field, spec.metadata)
    read_markers(section)


def _attrs_default(declared: Any) -> tuple[Any, Callable[[], Any] | None]:
    """A field's default and its factory."""
    import attr

    if declared is attr.NOTHING:
        return REQUIRED, None
    if not hasattr(declared, "takes_self"):
        return declared, None
    if declared.takes_self:  # only the class can call it
        return OMITTED, None
    return OMITTED, declared.factory


def is_typed_dict(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def read_typed_dict(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    cls = section.owner
    scopes = scopes_of(cls, arguments, shapes)
    declared_in = {name: scope for base, scope in scopes.items() for name in annotations_of(base)}
    for name, annotation in annotations_of(cls).items():
        scope = declared_in[name]
        annotation = scope.evaluate(annotation)
        qualifier = _requirement(annotation, scope)
        is_required = name in cls.__required_keys__
        if qualifier in ("Required", "NotRequired"):
            is_required = qualifier == "Required"
        section.add(Field(name, shapes.shape(annotation, scope), REQUIRED if is_required else OMITTED))
    read_markers(section)


def _requirement(annotation: Any, scope: Scope) -> str | None:
    """`Required` or `NotRequired`, which `__required_keys__` does not see in a postponed annotation."""
    origin = typing.get_origin(annotation)
    name = getattr(origin, "_name", None)
    if origin is typing.Annotated or name == "ReadOnly":
        return _requirement(scope.evaluate(typing.get_args(annotation)[0]), scope)
    return name
