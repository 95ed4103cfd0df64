"""`template`, and what it and the reference pages can describe."""

from __future__ import annotations

from collections import abc
from typing import Any

from setpoint.api.program import Program
from setpoint.argv.request import Request
from setpoint.diagnostics.hints import suggest
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.formats.directives import NATIVE_DIRECTIVES
from setpoint.formats.files import FilesInMemory
from setpoint.output.template_text import template_text
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.annotations import type_name
from setpoint.schema.catalog import Catalog, catalog_of
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.comparison import equal
from setpoint.schema.members import member_section
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.readers.para_dicts import Described, read_para_dicts
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import UNTYPED
from setpoint.values.bases import RegistryBase


def template(
    schema: Any, member: str | None = None, /, *, exclude: abc.Iterable[str] = (), types: Codecs | None = None
) -> str:
    """A YAML file with every key, and its description, type and default in a comment. It loads back to the defaults.

    Args:
        schema: A schema, a function, a class, a `Registry`, a SCEPTER `para_dict` or a class that has one.
        member: With a `Registry`, the name of one of its members. With a `para_dict`, the value of `NAME`.
        exclude: Keys or sections to leave out: a name wherever it is, or a dotted path.
        types: As for `load`.

    Raises:
        ValueError: If `exclude` names a key that the template does not have.
    """
    return template_of(described(schema, member, types), exclude)


def template_of(catalog: Catalog, exclude: abc.Iterable[str] = ()) -> str:
    return template_text(catalog, _Judge(catalog), exclude)


def described(schema: Any, member: str | None, types: Codecs | None) -> Catalog:
    """A catalog whose root has the keys to describe. Raises TypeError or ValueError if there is no such thing."""
    catalog = catalog_of(dict, types)
    if isinstance(schema, RegistryBase):
        if member is None or member not in schema._members:
            problem = "name one member of" if member is None else f"there is no `{member}` in"
            hint = suggest(member or "", schema._members, "members")
            raise ValueError(f"{problem} the {schema._name} registry" + (f"; {hint}" if hint else ""))
        return catalog.with_root(member_section(schema, member, catalog))
    if isinstance(schema, abc.Mapping | list):
        return catalog.with_root(read_para_dicts(schema, "para_dict", member))
    if hasattr(schema, "para_dict") and not is_section_class(schema):
        root = read_para_dicts(schema.para_dict, type_name(schema), member)
        if isinstance(root, Described):
            root.owner = schema
        return catalog.with_root(root)
    if member is not None:
        raise TypeError(f"`{member}` would name a member of a Registry, but `{type_name(schema)}` is not one")
    catalog = Program(schema, {"types": types}).loader.catalog
    if catalog.root is UNTYPED:
        raise TypeError(f"`{type_name(schema)}` declares no keys")
    return catalog


class _Judge:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def is_special(self, key: str) -> bool:
        return key in NATIVE_DIRECTIVES

    def varies_by_process(self, field: Field) -> bool:
        """A parser's `local_rank` or `world_size` usually takes its default from the launcher."""
        return field.own_flags is not None and is_placement(field.name.upper())

    def same(self, one: Any, other: Any) -> bool:
        try:
            return equal(one, other, self.catalog)
        except RecursionError:  # a default that holds itself
            return False

    def keeps_default(self, text: str, field: Field) -> bool:
        """Whether a file that sets just this field gives its default, without so much as a warning."""
        section = Section(field.name, dict)
        section.fields[field.name] = field
        options = LoadOptions(
            self.catalog.with_root(section), files=FilesInMemory({"template.yaml": text}), environment={}
        )
        loader = Loader(options)
        result = loader.attempt(loader.merge(Request(["template.yaml"])))
        return not result.diagnostics() and self.same(result.value[field.name], field.default)
