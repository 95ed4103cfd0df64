"""Loads a config over the defaults of its declaration, for the commands that print it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from enum import Enum
from typing import Any

from setpoint.argv.request import Request
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.forms import given_value
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.queries import is_secret, sections_of
from setpoint.schema.sections import Draft, Field, Section
from setpoint.schema.shapes import REQUIRED, Sentinel, unmarked
from setpoint.secrets.credentials import SURE, rank_of
from setpoint.tools.project.declared.code import shown_path
from setpoint.tools.project.declared.libraries import Library
from setpoint.tools.project.declared.links import Link
from setpoint.tools.project.declared.probes import Probe, near_field
from setpoint.values.trees import spell


def load_declared(loader: Loader, request: Request, link: Link) -> Result:
    """The mistakes that the declaration shows are warnings here. Only setpoint's own types change a value."""
    probe = link.probe
    library, catalog = probe.handoff.library, probe.catalog
    if library.is_engine:
        typed = loader.replace(catalog=catalog, leaves_open=True)
        result = typed.attempt(typed.merge(request), partial=True, construct=False)
        if not result.report.failed():
            return result
    defaults = _defaults(link.section, probe.draft if isinstance(probe.draft, Draft) else None, library, ())
    secrets = [*loader.options.secrets, *probe.redactor.paths, *_misspelt_secrets(probe)]
    loader = loader.replace(secrets=secrets, leaves_open=True)
    result = loader.attempt(loader.merge(request, defaults), partial=True)
    findings = [each.replace(severity="warning") for each in link.findings]
    shown = Result(result.decoded, result.value, result.report.with_only([*result.report.findings, *findings]))
    shown.redactor.learn(probe.redactor)
    return shown


def _misspelt_secrets(probe: Probe) -> Iterator[KeyPath]:
    for stray in probe.strays:
        meant = near_field(stray.section, stray.name)
        if meant and (is_secret(stray.section.shape_of(meant)) or rank_of(meant) == SURE):
            yield stray.path


def _defaults(section: Section, given: Draft | None, library: Library, within: tuple[Section, ...]) -> MappingNode:
    """Each is at the line that declares it. That of a secret is left out."""
    at = section.owner.at
    mapping = MappingNode({}, {}, *at.position)
    for name, field in section.fields.items():
        place = section.owner.places.get(name, at)
        place = Span(Source(shown_path(place), text=place.source.text), place.line)
        written = given.node.keys.get(name) if given else None
        if field is section.inline or is_secret(field.shape) or (written and given_value(written) != name):
            continue
        value = given.values.get(name) if given and written else None
        inner = value.section if isinstance(value, Draft) else None if written else _default_section(field)
        if inner and inner not in within and hasattr(inner.owner, "places"):
            mapping.entries[name] = _defaults(inner, value, library, (*within, section))
        elif _is_shown(field.default) and not (written and isinstance(field.default, dict) and not library.merges):
            mapping.entries[name] = _node(field.default, place, library)
    return mapping


def _default_section(field: Field) -> Section | None:
    bare = unmarked(field.shape)
    if field.default is REQUIRED and isinstance(bare, Section):
        return bare
    return next((section for section in sections_of(field.shape) if section.owner is field.factory), None)


def _is_shown(default: Any) -> bool:
    return not isinstance(default, Sentinel | bytes | complex) and default is not ...


def _node(value: Any, at: Span, library: Library) -> Node:
    if isinstance(value, dict):
        entries = {spell(key): _node(item, at, library) for key, item in value.items()}
        return MappingNode(entries, {spell(key): ValueNode(key, at) for key in value}, *at.position)
    if isinstance(value, list | tuple | set | frozenset):
        return SequenceNode([_node(item, at, library) for item in value], *at.position)
    if isinstance(value, str) and (library.merges or "${run:" in value):
        return ScalarNode(value, QUOTED, *at.position)
    if isinstance(value, Enum | os.PathLike):
        value = format_choice(value) if isinstance(value, Enum) else os.fspath(value)
    return ValueNode(value, at)
