"""Reads a field's `argparse_meta`: keywords of `add_argument`, and `arg_names`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.annotations import Scope, annotations_of
from setpoint.schema.catalog import Catalog
from setpoint.schema.readers.type_hints import HintReader
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import UNTYPED, is_optional


def argparse_meta(field: Field, section: Section, path: KeyPath) -> Mapping[str, Any]:
    """Raises ValueError for a mistake in the keys that argparse does not read itself."""
    _, spec = _declaration(field, section)
    meta = spec and spec.metadata.get("argparse_meta")
    if meta is None:
        return {}
    if not isinstance(meta, Mapping):
        raise ValueError(f"the `argparse_meta` of `{dotted(path)}` must be a dict, but is {meta!r}")
    for key, kinds in (("dest", str), ("help", str | None)):
        if not isinstance(meta.get(key, ""), kinds):
            raise ValueError(f"the `{key}` of `{dotted(path)}` must be text, but is {meta[key]!r}")
    if "arg_names" not in meta:
        return dict(meta)
    flags = meta["arg_names"]
    if not isinstance(flags, list | tuple):
        flags = [flags]
    if not all(isinstance(flag, str) and flag.startswith("-") for flag in flags):
        raise ValueError(f"the `arg_names` of `{dotted(path)}` must start with `-`, but are {flags}")
    return {**meta, "arg_names": list(flags)}


def annotation_takes_none(field: Field, section: Section, catalog: Catalog) -> bool:
    """The field's shape cannot tell, as a declared default of None makes that optional too."""
    cls, spec = _declaration(field, section)
    owner = next((base for base in cls.__mro__ if spec.name in annotations_of(base)), cls)
    shape = HintReader(catalog.leaves.values(), catalog.section).shape(spec.type or Any, Scope(owner))
    return shape is UNTYPED or is_optional(shape)


def _declaration(field: Field, section: Section) -> tuple[Any, Any]:
    """The dataclass or attrs class that has a field, and its record of it. Both are None for any other schema."""
    for part in section.parts or [section]:
        specs = {spec.name: spec for spec in getattr(part.cls, "__attrs_attrs__", ())}
        specs = getattr(part.cls, "__dataclass_fields__", specs)
        if spec := specs.get(field.stored or field.name):
            return part.cls, spec
    return None, None
