"""Has the engine decode a part of a config by a section from source."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import closest
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.parts import decode_part
from setpoint.engine.targets.spellings import DESCRIBING_KEYS
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.pysource.caches import source_cache
from setpoint.schema.catalog import Catalog
from setpoint.schema.sections import Draft, Field, Section
from setpoint.tools.project.declared.code import shown_place
from setpoint.tools.project.declared.handoffs import Handoff
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.words import nearest

_FOREIGN = Rules("foreign")  # a key with a `+`, or a file's name in the place of a section, means nothing there


class GivenKey(NamedTuple):
    """One key of a mapping that a section has read, with its decoded value."""

    section: Section
    mapping: MappingNode
    path: KeyPath
    value: Any

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def node(self) -> Node:
        return self.mapping.entries[self.name]

    @property
    def at(self) -> Node:
        return self.mapping.keys.get(self.name, self.node)

    @property
    def field(self) -> Field:
        return self.section.fields[self.name]

    @property
    def homes(self) -> list[str]:
        """The text of the files that declare its section."""
        return [each.module.source.text for each in getattr(self.section.owner, "definitions", ())]

    def notes(self, name: str = "") -> list[str]:
        """Where the field of this name is declared, or else the section."""
        owner = self.section.owner
        return [f"declared at {shown_place(owner.places.get(name, owner.at))}"] if owner else []


class Probe:
    """What the engine made of a mapping.

    Attributes:
        known: The keys that are fields, at any depth.
        strays: The others.
    """

    def __init__(self, handoff: Handoff, values: KnownValues, catalog: Catalog) -> None:
        self.handoff, self.values, self.catalog = handoff, values, catalog
        rules = Rules() if handoff.library.is_engine else _FOREIGN
        options = LoadOptions(catalog, rules, environment={}, leaves_open=True, is_probe=True)
        decoded = decode_part(options, values.root, handoff.section, values.path)
        self.draft = decoded.draft
        self.findings = decoded.merged.report.findings
        self.redactor = decoded.merged.notes.redactor
        keys = list(_keys_in(decoded.draft))
        self.known = [key for key in keys if key.name in key.section.fields]
        self.strays = [key for key in keys if key.name not in key.section.fields and not _is_directive(key.name)]


def probe_of(handoff: Handoff, values: KnownValues) -> Probe | None:
    """None if the declaration's markers are at odds, so that its own program would not start."""
    catalog = catalog_of(handoff.section)
    return Probe(handoff, values, catalog) if catalog else None


@source_cache(4096)
def catalog_of(section: Section) -> Catalog | None:
    try:
        return Catalog(section)
    except TypeError:
        return None


@source_cache(16384)
def near_field(section: Section, name: str) -> str | None:
    """The field that a key is a near miss of. For `_partal_`, that is a target's own key."""
    return nearest(name, section.fields) or (closest(name, DESCRIBING_KEYS, 0.85) if name[:1] == "_" else None)


def _keys_in(value: Any) -> Iterator[GivenKey]:
    if isinstance(value, Draft):
        for name in value.node.entries:
            if value.section.inline is None or name in value.section.fields:
                yield GivenKey(value.section, value.node, (*value.path, name), value.values.get(name))
        value = value.values
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            if isinstance(part, Draft | dict | list | tuple):
                yield from _keys_in(part)


def _is_directive(name: str) -> bool:
    """Such as `_scope_`, or `x-common` for an anchor."""
    is_marked = name.startswith(("__", "x-")) or name[:1] == name[-1:] == "_"
    return name in DESCRIBING_KEYS or (is_marked and not closest(name, DESCRIBING_KEYS, 0.85))
