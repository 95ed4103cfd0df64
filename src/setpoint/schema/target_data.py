"""A target as data that JSON can hold, and that loads back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.encoder import Encoder, name_of
from setpoint.schema.queries import class_name, sections_of, takes_class
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import CLASS_KEY, UNTYPED, Shape
from setpoint.values.bases import Tagged, TargetBase
from setpoint.values.trees import parts, spell

Remade = dict[str, tuple[Any, Any]]  # for an argument, its data before and after a class's own code ran on it


def target_data(target: TargetBase, catalog: Catalog) -> dict[str, Any]:
    """Secrets are not masked: this is still the program's own object.

    Without an annotation, an enum member loads back as its value, a tuple as a list, a YAML tag as a dict, and a
    function, a dtype, a path, `inf` or `nan` as text. An object that no text gives, like a lambda, is only described.
    """
    data: dict[str, Any] = _builtin(_ArgumentEncoder(catalog, masks=False).encode(target, UNTYPED))
    return data


def remade_arguments(drafted: TargetBase, built: TargetBase, catalog: Catalog) -> Remade:
    """The arguments that a `__post_init__` or a validator changed. Loading its result would change them again."""
    drafts = (part for _, part in parts(drafted, into=(dict, list, tuple, TargetBase)))
    if not any(isinstance(part, Draft) for part in drafts):
        return {}
    try:
        given, made = target_data(drafted, catalog), target_data(built, catalog)
    except Exception:  # from the program's own codec; `to_dict` will raise it, and a load need not
        return {}
    return {name: (given[name], made[name]) for name in made if given[name] != made[name]}


class _ArgumentEncoder(Encoder):
    """Writes what JSON lacks as text, which an annotation reads back."""

    def encode(self, value: Any, shape: Shape, path: KeyPath = ()) -> Any:
        plain = super().encode(value, shape, path)
        if isinstance(plain, float) and not math.isfinite(plain):
            return str(plain)
        return plain

    def _key(self, key: Any, shape: Shape) -> Any:
        plain = super()._key(key, shape)
        if shape is UNTYPED or type(plain) not in BASIC:
            return plain
        return spell(plain)

    def _classed(self, values: Mapping[str, Any], section: Section, shape: Shape, path: KeyPath) -> dict[str, Any]:
        encoded = super()._classed(values, section, shape, path)
        if takes_class(shape) and section not in sections_of(shape):
            return {CLASS_KEY: class_name(section)} | encoded
        return encoded

    def _scalar(self, value: Any) -> Any:
        return name_of(value) if callable(value) else super()._scalar(value)


def _builtin(plain: Any) -> Any:
    """Without the encoder's own subclasses of `str`, which YAML libraries refuse."""
    if isinstance(plain, Tagged):
        return {"__tag__": plain.tag, "__value__": _builtin(plain.value)}
    if isinstance(plain, dict):
        return {_builtin(key): _builtin(item) for key, item in plain.items()}
    if isinstance(plain, list):
        return list(map(_builtin, plain))
    return str(plain) if isinstance(plain, str) else plain
