"""Marks the keys that `secrets=` lists, in classes that the program does not own or in a config with no schema."""

from __future__ import annotations

from collections.abc import Iterable

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.spans import DEFAULTS, Source, Span
from setpoint.engine.merge import Merger
from setpoint.engine.misplaced import missing_key_hint
from setpoint.formats.nodes import KeyPath, MappingNode, Node, dotted
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED


def mark_listed(merger: Merger, keys: Iterable[KeyPath]) -> None:
    """Mark each key's value, and every value that it overrode."""
    state = merger.state
    for key in keys:
        found = merger.find(key)
        path = found[0] if found else (merger.catalog.declared(key) or (key,))[0]
        state.redactor.paths.add(path)
        if found is None:
            _check_spelling(merger, key)
        for at, node in [((), state.root), *state.overridden]:
            if at[: len(path)] == path:
                _mark(merger, node)
            elif at == path[: len(at)]:
                inside = merger.locate(node, merger.catalog.shape_at(at), path[len(at) :])
                _mark(merger, inside[1] if inside else None)


def _mark(merger: Merger, node: Node | None) -> None:
    if node is not None:
        merger.state.secret_nodes.update(merger.nodes_within(node))
        merger.mark_secret(node)


def _check_spelling(merger: Merger, key: KeyPath) -> None:
    """A misspelt key would leave the secret in the open. One that this config merely does not use is fine."""
    if merger.catalog.shape_at(key) is not UNTYPED:
        return
    end = max(end for end in range(len(key)) if merger.find(key[:end]))
    path, node, shape = merger.find(key[:end]) or ((), None, UNTYPED)
    opened = merger.try_open(node, shape) if node else None
    if not isinstance(opened, MappingNode):
        return
    form = merger.form(shape, opened)
    is_closed = type(form) is Section and not end  # below the top, another subclass or callable may have the key
    if is_closed or closest(key[end], form.fields if isinstance(form, Section) else opened.entries, 0.85):
        hint = missing_key_hint(merger, node, shape, path, key[end])
        message = f"the secret `{dotted(key)}` is no key of the config"
        report = merger.report.error if is_closed else merger.report.warn
        report("unknown-key", message, Span(Source("secrets=", DEFAULTS)), hint)
