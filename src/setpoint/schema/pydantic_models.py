"""Reads the fields of pydantic models and pydantic dataclasses. This loads only for such a schema."""

from __future__ import annotations

import typing
from typing import TYPE_CHECKING, Any

import pydantic

from setpoint.schema.annotations import Scope
from setpoint.schema.leaves import STR
from setpoint.schema.markers import Secret
from setpoint.schema.sections import add_field
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Either, Section, Shape, Unreadable

if TYPE_CHECKING:
    from setpoint.schema.catalog import Catalog

_RAW_MODES = ("before", "wrap", "plain")
_RAW_VALIDATORS = (pydantic.BeforeValidator, pydantic.WrapValidator, pydantic.PlainValidator)
_SECRETS = (pydantic.SecretStr, pydantic.SecretBytes)


def fill_model(section: Section, scope: Scope, catalog: Catalog) -> None:
    cls = section.owner
    if issubclass(cls, pydantic.BaseModel):
        cls.model_rebuild(raise_errors=False)
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    validators = cls.__pydantic_decorators__.field_validators.values()
    read_raw = {name for v in validators if v.info.mode in _RAW_MODES for name in v.info.fields}
    keywords: dict[str, str] = {}
    for name, info in cls.__pydantic_fields__.items():
        if info.init is False:
            section.computed.add(name)
            continue
        raw = bool({name, "*"} & read_raw) or any(isinstance(marker, _RAW_VALIDATORS) for marker in info.metadata)
        default, factory = REQUIRED if info.is_required() else info.default, info.default_factory
        if factory and info.default_factory_takes_validated_data:
            default, factory = OMITTED, None
        field = add_field(section, name, _shape(info, raw, scope, catalog), default, factory)
        field.help = info.description
        alias = info.validation_alias
        field.aliases = tuple(a for a in getattr(alias, "choices", [alias]) if isinstance(a, str))
        if field.aliases and config.get("validate_by_alias", True):
            keywords[name] = field.aliases[0]
    section.extra = UNTYPED if config.get("extra") == "allow" else None
    section.validates = True
    section.build = lambda values: cls(**{keywords.get(name, name): value for name, value in values.items()})


def _shape(info: Any, raw: bool, scope: Scope, catalog: Catalog) -> Shape:
    shape, markers = catalog.shape(info.annotation, scope), list(info.metadata)
    if _mentions_secret(info.annotation):
        markers.append(Secret)
        shape = STR if isinstance(shape, Unreadable) else shape
    if isinstance(shape, Unreadable):
        return catalog.marked(Either([UNTYPED], shape.name), markers)
    if raw or _has_unreadable(shape):
        # What we cannot read goes to the model as plain data, and its verdict counts.
        markers = [marker for marker in markers if not type(marker).__module__.startswith("annotated_types")]
        shape = Either([shape, UNTYPED], shape.name)
    return catalog.marked(shape, markers)


def _mentions_secret(annotation: Any) -> bool:
    return annotation in _SECRETS or any(map(_mentions_secret, typing.get_args(annotation)))


def _has_unreadable(shape: Shape) -> bool:
    for option in shape.alternatives():
        inner = [getattr(option, part) for part in ("item", "key", "value") if hasattr(option, part)]
        if isinstance(option, Unreadable) or any(map(_has_unreadable, inner)):
            return True
    return False
