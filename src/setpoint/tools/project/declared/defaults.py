"""Loads a config over the defaults of its declaration, for the commands that print it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from enum import Enum
from typing import Any

from setpoint.argv.request import Request
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.loader import Loader
from setpoint.engine.merged import Merged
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
from setpoint.tools.project.declared.probes import near_field
from setpoint.tools.project.declared.review import refers_to_default
from setpoint.tools.project.declared.words import is_slip
from setpoint.values.trees import spell


def load_declared(loader: Loader, request: Request, link: Link, *, partial: bool) -> Result:
    """The mistakes that the declaration shows are warnings here. Only setpoint's own types change a value."""
    probe, library = link.probe, link.handoff.library
    if library.is_engine:
        typed = loader.replace(catalog=probe.catalog, tolerate=[*loader.options.tolerate, "unknown-key"])
        result = typed.attempt(typed.merge(request), partial=True, construct=False)
        is_whole = not _own_gaps(result, link) and not any(map(_is_of_flag, result.report.findings))
        if not result.report.failed() and (partial or is_whole):
            return result
    defaults = _defaults(link.section, probe.draft if isinstance(probe.draft, Draft) else None, library, ())
    merged = loader.merge(request, defaults)
    result = loader.attempt(merged, partial=True)
    if not partial and _own_gaps(result, link):
        result = loader.attempt(merged)
    return with_findings(result, link)


def _own_gaps(result: Result, link: Link) -> list[Finding]:
    """The `???` and the broken references of the files. A field that they leave out is no mistake of theirs."""
    gaps = [each for each in result.report.findings if each.code in ("missing-value", "bad-reference")]
    return [each for each in gaps if each.missing is None and not refers_to_default(link.handoff, each)]


def _is_of_flag(finding: Finding) -> bool:
    return finding.code == "unknown-key" and finding.at is not None and finding.at.source.rank == FLAGS


def secret_paths(merged: Merged, names: Collection[str], link: Link | None) -> list[KeyPath]:
    """The keys that have one of these names or nearly, at any depth, and the slips of a credential's field."""

    def is_named(key: str) -> bool:
        return any(fold(key) == fold(name) or is_slip(key, name) for name in names)

    def within(node: Node, path: KeyPath) -> Iterator[KeyPath]:
        for key, part in children_of(node).items():
            yield from [(*path, key)] if is_named(key) else within(part, (*path, key))

    paths = list(within(merged.root, ())) if names else []
    paths += [edit.path for edit in merged.request.edits if any(map(is_named, edit.path))]
    strays = link.probe.strays if link else []
    return paths + [key.path for key in strays if rank_of(near_field(key.section, key.name) or "") == SURE]


def with_findings(result: Result, link: Link) -> Result:
    warnings = [each.replace(severity="warning") for each in link.findings]
    shown = Result(result.decoded, result.value, result.report.with_only([*result.report.findings, *warnings]))
    shown.redactor.learn(link.probe.redactor)
    return shown


def _defaults(section: Section, given: Draft | None, library: Library, within: tuple[Section, ...]) -> MappingNode:
    """Each is at the line that declares it. That of a secret is left out."""
    owner = section.owner
    mapping = MappingNode({}, {}, *owner.at.position)
    if given and owner.is_instance and not library.merges:  # the given mapping takes the instance's place
        return mapping
    for name, field in section.fields.items():
        written = given.node.keys.get(name) if given else None
        if field is section.inline or is_secret(field.shape) or given_value(written) in field.aliases:
            continue
        value = given.values.get(name) if given and written else None
        inner = _section_below(field, value, is_given=written is not None)
        if inner and inner.owner and inner not in within:
            below = _defaults(inner, value, library, (*within, section))
            mapping.entries |= {name: below} if below.entries else {}
        elif _is_shown(field.default) and not (written and isinstance(field.default, dict) and not library.merges):
            place = owner.places.get(name, owner.at)
            at = Span(Source(shown_path(place), text=place.source.text), place.line)
            mapping.entries[name] = _node(field.default, at, library)
    return mapping


def _section_below(field: Field, value: object, *, is_given: bool) -> Section | None:
    if is_given:
        return value.section if isinstance(value, Draft) else None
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
