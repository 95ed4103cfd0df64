"""Reads the fields of pydantic models and pydantic dataclasses. This loads only for such a schema."""

from __future__ import annotations

import copy
import typing
from functools import partial
from operator import itemgetter
from typing import Any

import pydantic

from setpoint.schema.annotations import Scope, Unresolved, is_secret_class
from setpoint.schema.codecs.basic import STR
from setpoint.schema.composites import marked
from setpoint.schema.readers import Shapes
from setpoint.schema.readers.classes import read_markers, read_metadata, scopes_of
from setpoint.schema.readers.pydantic_spellings import AliasPaths, as_root, by_alias_paths
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import (
    OMITTED,
    UNTYPED,
    Either,
    Items,
    Keyed,
    Leaf,
    Named,
    Shape,
    Unknown,
    Unreadable,
    Wrapper,
    unmarked,
)
from setpoint.values.markers import Secret

_RAW_MODES = ("before", "wrap", "plain")
_RAW_VALIDATORS = (pydantic.BeforeValidator, pydantic.WrapValidator, pydantic.PlainValidator)
_TEXT_TYPES = ("SecretStr", "SecretBytes", "Secret[str]", "bytes")


def read_model(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    cls = section.owner
    scope = scopes_of(cls, arguments, shapes)[cls]
    if issubclass(cls, pydantic.BaseModel):
        _complete(cls, scope)
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    routes: dict[str, list[Any]] = {}
    paths: AliasPaths = []
    for name, info in cls.__pydantic_fields__.items():
        if info.init is False:
            section.computed.add(name)
            continue
        shape = _field_shape(shapes.shape(info.annotation, scope), info, is_raw=_is_validated_raw(cls, name, info))
        field = section.add(_field(name, shape, info))
        if spec := getattr(cls, "__dataclass_fields__", {}).get(name):
            read_metadata(field, spec.metadata)
        aliases = _aliases(info)
        field.aliases = tuple(".".join(map(str, path)) for path in aliases)
        paths += [(name, tuple(map(str, path))) for path in aliases if len(path) > 1]
        if aliases and config.get("validate_by_alias", True):
            routes[name] = min(aliases, key=len)
    read_markers(section)
    if issubclass(cls, pydantic.RootModel):
        section.respell = partial(as_root, section)
    elif paths:
        section.respell = partial(by_alias_paths, section, paths)
    if config.get("extra") == "allow":
        section.extra = UNTYPED
    section.validates = True
    section.as_data = itemgetter("root") if issubclass(cls, pydantic.RootModel) else partial(_by_alias, routes=routes)
    section.build = lambda values: cls(**_by_alias(values, routes))


def _field(name: str, shape: Shape, info: Any) -> Field:
    if info.is_required():
        return Field(name, shape, help=info.description)
    if info.default_factory and info.default_factory_takes_validated_data:  # only the model can call it
        return Field(name, shape, OMITTED, help=info.description)
    return Field(name, shape, info.default, info.default_factory, help=info.description)


def _aliases(info: Any) -> list[list[Any]]:
    """Each as a path of keys and indexes, the preferred first."""
    alias = info.validation_alias
    if not alias:
        return []
    return [getattr(choice, "path", [choice]) for choice in getattr(alias, "choices", [alias])]


def _is_validated_raw(cls: Any, name: str, info: Any) -> bool:
    """Whether a validator gets the field's input before its type reads it."""
    for validator in cls.__pydantic_decorators__.field_validators.values():
        if validator.info.mode in _RAW_MODES and {name, "*"}.intersection(validator.info.fields):
            return True
    return any(isinstance(marker, _RAW_VALIDATORS) for marker in info.metadata)


def _complete(cls: type[pydantic.BaseModel], scope: Scope) -> None:
    """Finish a model whose annotations name what was defined after it, or only for type checkers."""
    names: dict[str, Any] = {}
    while True:
        try:
            cls.model_rebuild(_types_namespace=names)
            return
        except pydantic.PydanticUndefinedAnnotation as error:
            if not error.name or error.name in names:
                return
            found = scope[error.name]
            if isinstance(found, Unresolved):
                return
            names[error.name] = found
        except pydantic.PydanticUserError:  # building the model reports it, and help works meanwhile
            return


def _by_alias(values: dict[str, Any], routes: dict[str, list[Any]]) -> dict[str, Any]:
    """Put each value where the model looks for it: under any other key, the model would ignore it."""
    keywords: dict[str, Any] = {}
    for name in sorted(values, key=lambda name: len(routes.get(name, [name]))):  # a path may lead into a field
        keywords = _placed(keywords, routes.get(name, [name]), values[name])
    return keywords


def _placed(container: Any, path: list[Any], value: Any) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(container, list | tuple) and isinstance(key, int) and -len(container) <= key < len(container):
        items = list(container)
        items[key] = _placed(items[key], rest, value)
        return items if isinstance(container, list) else tuple(items)
    if container is None or isinstance(container, dict):
        entries = container or {}
        return entries | {key: _placed(entries.get(key), rest, value)}
    return container


def _field_shape(shape: Shape, info: Any, *, is_raw: bool) -> Shape:
    """What is checked here of a field whose annotation has this shape. The model judges the rest."""
    markers = list(info.metadata)
    if isinstance(info.discriminator, pydantic.Discriminator):
        markers.append(info.discriminator)
    is_secret = _mentions_secret(info.annotation)
    if is_secret:
        markers.append(Secret)
    is_import = any(isinstance(marker, pydantic.ImportString) for marker in markers)
    if is_raw or is_secret or is_import:
        shape = _left_to_model(shape)
    if isinstance(unmarked(shape), Unreadable):
        return marked(Unknown(shape.name), markers)
    if is_raw or _has_unreadable(shape):
        # What we cannot read goes to the model as plain data, and its verdict counts.
        markers = [marker for marker in markers if not type(marker).__module__.startswith("annotated_types")]
        shape = Either([shape, UNTYPED], shape.name)
    return marked(shape, markers)


def _left_to_model(shape: Shape, within: tuple[Shape, ...] = ()) -> Shape:
    """A model wraps its secrets itself, and a validator of raw input expects the text of a dtype or a function."""
    if shape in within:  # an alias that holds itself
        return shape
    if isinstance(shape, Leaf):
        return _leaf_left_to_model(shape)
    within = (*within, shape)
    changed = copy.copy(shape)  # shapes are shared
    if isinstance(changed, Either):
        changed.members = [_left_to_model(member, within) for member in changed.members]
    elif isinstance(changed, Wrapper):
        changed.inner = _left_to_model(changed.inner, within)
    elif isinstance(changed, Items):
        changed.item = _left_to_model(changed.item, within)
    elif isinstance(changed, Keyed):
        changed.value = _left_to_model(changed.value, within)
    else:
        return shape
    return changed


def _leaf_left_to_model(leaf: Leaf) -> Shape:
    if leaf.is_given:
        return leaf
    if leaf.name in _TEXT_TYPES:
        return STR  # read as plain data, the secret `0123` would become a number
    is_foreign = isinstance(leaf, Named) or leaf.name.startswith(("torch.", "numpy."))
    if is_foreign or is_secret_class(leaf.cls):
        return Unreadable(leaf.name)
    return leaf


def _mentions_secret(annotation: Any) -> bool:
    return is_secret_class(annotation) or any(map(_mentions_secret, typing.get_args(annotation)))


def _has_unreadable(shape: Shape, within: tuple[Shape, ...] = ()) -> bool:
    if shape in within:  # an alias that holds itself
        return False
    for option in shape.alternatives():
        if isinstance(option, Unreadable):
            return True
        if any(_has_unreadable(part, (*within, shape)) for part in _contents(option)):
            return True
    return False


def _contents(shape: Shape) -> list[Shape]:
    if isinstance(shape, Items):
        return [shape.item]
    if isinstance(shape, Keyed):
        return [shape.key, shape.value]
    return []
