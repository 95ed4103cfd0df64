"""Reads the fields of dataclasses, attrs classes, TypedDicts and functions."""

from __future__ import annotations

import types
import typing
from typing import TYPE_CHECKING, Any

from setpoint.schema.annotations import Scope, annotations_of, signature_of
from setpoint.schema.fields import add_field, read_metadata
from setpoint.schema.leaves import BASIC
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Section, Shape

if TYPE_CHECKING:
    from setpoint.schema.catalog import Catalog

Scopes = dict[type, Scope]


def is_section_class(cls: object) -> bool:
    return isinstance(cls, type) and (
        hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__attrs_attrs__") or _is_model(cls) or _is_typed_dict(cls)
    )


def _is_model(cls: type) -> bool:
    return hasattr(cls, "__pydantic_fields__") and hasattr(cls, "__pydantic_validator__")


def _is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def fill(section: Section, arguments: tuple[Shape, ...], catalog: Catalog) -> None:
    """Give a section its fields. `arguments` are those of a generic class."""
    owner = section.owner
    if not is_section_class(owner):
        fill_parameters(section, catalog, infer=True)
        return
    scopes: Scopes = {}
    _bind(owner, arguments, scopes, catalog)
    if _is_model(owner):
        from setpoint.schema.pydantic_models import fill_model

        fill_model(section, scopes[owner], catalog)
    elif hasattr(owner, "__dataclass_fields__"):
        _fill_dataclass(section, scopes, catalog)
    elif hasattr(owner, "__attrs_attrs__"):
        _fill_attrs(section, scopes, catalog)
    else:
        _fill_typed_dict(section, scopes, catalog)


def _bind(cls: type, arguments: tuple[Shape, ...], scopes: Scopes, catalog: Catalog) -> None:
    """Give the class and each of its bases a scope, in which type variables have their values."""
    scope = scopes[cls] = Scope(cls, dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False)))
    for base in (*vars(cls).get("__orig_bases__", ()), *cls.__bases__):
        origin = typing.get_origin(base) or base
        if isinstance(origin, type) and origin not in scopes and origin not in (object, typing.Generic):
            _bind(origin, tuple(catalog.shape(given, scope) for given in typing.get_args(base)), scopes, catalog)


def _fill_dataclass(section: Section, scopes: Scopes, catalog: Catalog) -> None:
    import dataclasses  # it and `inspect` are slow to load, and a run without a schema needs neither

    missing = dataclasses.MISSING
    declared_in: dict[object, tuple[Scope, dict[str, Any]]] = {}  # with the annotations of that class
    for cls in section.owner.__mro__:
        if cls in scopes and (specs := vars(cls).get("__dataclass_fields__")):
            declared_in |= dict.fromkeys(specs.values(), (scopes[cls], annotations_of(cls)))
    for name, spec in section.owner.__dataclass_fields__.items():
        kind = spec._field_type.name  # the one record of which entries are ClassVar or InitVar
        if kind == "_FIELD_CLASSVAR":
            continue
        if not spec.init:
            section.computed.add(name)
            continue
        default = REQUIRED if spec.default is missing else spec.default
        factory = None if spec.default_factory is missing else spec.default_factory
        scope, written = declared_in[spec]
        scope.fallback = factory or default
        annotation = _declared_type(written.get(name, spec.type), spec.type, scope)
        if kind == "_FIELD_INITVAR":
            annotation = getattr(scope.evaluate(annotation), "type", Any)
        field = add_field(section, name, catalog.shape(annotation, scope), default, factory)
        if spec.metadata:
            read_metadata(field, spec.metadata)
        if kind == "_FIELD_INITVAR":
            field.stored = None


def _declared_type(written: Any, recorded: Any, scope: Scope) -> Any:
    """`HfArgumentParser` overwrites a field's record of a union with one of its members."""
    if written is recorded:
        return recorded
    written = scope.evaluate(written)
    is_union = typing.get_origin(written) in (typing.Union, types.UnionType)
    return written if is_union and recorded in typing.get_args(written) else recorded


def _fill_attrs(section: Section, scopes: Scopes, catalog: Catalog) -> None:
    import attr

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
        default, factory = REQUIRED if spec.default is attr.NOTHING else spec.default, None
        if hasattr(spec.default, "takes_self"):
            default, factory = OMITTED, None if spec.default.takes_self else spec.default.factory
        scope = declared_in[spec.name]
        scope.fallback = factory or default
        field = add_field(section, spec.alias, catalog.shape(spec.type or Any, scope), default, factory)
        field.stored = spec.name
        read_metadata(field, spec.metadata)


def _fill_typed_dict(section: Section, scopes: Scopes, catalog: Catalog) -> None:
    cls = section.owner
    declared_in = {name: scope for base, scope in scopes.items() for name in annotations_of(base)}
    for name, annotation in annotations_of(cls).items():
        scope = declared_in[name]
        annotation = scope.evaluate(annotation)
        qualifier = _requirement(annotation, scope)
        required = qualifier == "Required" or (qualifier != "NotRequired" and name in cls.__required_keys__)
        add_field(section, name, catalog.shape(annotation, scope), REQUIRED if required else OMITTED)


def _requirement(annotation: Any, scope: Scope) -> str | None:
    """`Required` or `NotRequired`, which `__required_keys__` does not see in a postponed annotation."""
    origin = typing.get_origin(annotation)
    name = getattr(origin, "_name", None)
    if origin is typing.Annotated or name == "ReadOnly":
        return _requirement(scope.evaluate(typing.get_args(annotation)[0]), scope)
    return name


def fill_parameters(section: Section, catalog: Catalog, *, infer: bool) -> Shape | None:
    """Returns the shape of `*args`, if any. With `infer`, a default gives the type where no annotation does."""
    import inspect

    variadic = None
    owner = section.owner
    function = inspect.unwrap(getattr(owner, "func", owner))
    scope = Scope(getattr(function, "__init__", function) if isinstance(function, type) else function)
    positional = []
    for name, parameter in signature_of(owner).parameters.items():
        default = REQUIRED if parameter.default is parameter.empty else parameter.default
        scope.fallback = default
        if parameter.annotation is not parameter.empty:
            shape = catalog.shape(parameter.annotation, scope)
        else:
            shape = BASIC.get(type(default), UNTYPED) if infer else UNTYPED
        if parameter.kind is parameter.VAR_KEYWORD:
            section.extra = shape
        elif parameter.kind is parameter.VAR_POSITIONAL:
            variadic = shape
        else:
            add_field(section, name, shape, default)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(name)
    section.build = lambda values: owner(*[values.pop(name) for name in positional], **values)
    return variadic
