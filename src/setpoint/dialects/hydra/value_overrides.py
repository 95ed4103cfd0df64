"""Hydra's rules for an override that sets, adds or removes a value."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from setpoint.diagnostics.hints import closest, suggest
from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.dialects.hydra.grammar import Override
from setpoint.dialects.hydra.merge import follow, node_at, reconcile
from setpoint.engine import overrides
from setpoint.engine.decode import Decoder
from setpoint.engine.merge import Merger
from setpoint.formats.edits import ADD, REMOVE, Edit
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.untyped import read_untyped
from setpoint.schema.shapes import UNTYPED


def apply_override(merger: Merger, edit: Override, groups: Callable[[], list[str]]) -> None:
    """`groups` lists the tree's groups, since an unknown key may be a misspelt one."""
    if len(edit.path) > MAX_NESTING:  # following references looks up every prefix of the path
        raise too_deep(edit.at)
    path = _through_references(merger, edit.path)
    if not _is_allowed(merger, edit, node_at(merger, path)):
        return
    if edit.action == ADD and merger.catalog.root is UNTYPED:
        for end in range(1, len(edit.path)):  # a single value or a reference on the way gives way to a mapping
            if isinstance(node_at(merger, edit.path[:end]), ScalarNode):
                apply_edit(merger, Edit(ADD, edit.path[:end], MappingNode({}, {}, *edit.position), edit.at))
    trial = Merger(merger.state, merger.report.trial())
    apply_edit(trial, Edit(REMOVE, path, edit.value, edit.at) if edit.action == REMOVE else edit)
    if edit.action == ADD:
        _spell_as_text(merger, edit)
    for finding in trial.report.findings:
        if finding.code == "unknown-key" and len(edit.path) == 1 and (group := closest(edit.path[0], groups(), 0.75)):
            finding = finding.replace(help=f"did you mean the group `{group}`?")
        merger.report.add(finding)


def apply_edit(merger: Merger, edit: Edit) -> None:
    overrides.apply(Merger(merger.state, merger.report, partial(reconcile, edited=edit.path)), edit)


def _spell_as_text(merger: Merger, edit: Override) -> None:
    """A key that `+` adds is text, even one of digits. The mappings on the edit's path are its own copies."""
    for end, key in enumerate(edit.path):
        holder = node_at(merger, edit.path[:end])
        if isinstance(holder, MappingNode) and (name := holder.keys.get(key)) and name.source is edit.at.source:
            holder.keys[key] = ScalarNode(key, QUOTED, *name.position)


def _through_references(merger: Merger, path: KeyPath) -> KeyPath:
    done = path[:1]
    for key in path[1:]:
        if isinstance(node := node_at(merger, done), ScalarNode):
            target, referred = follow(merger, node, done)
            done = target if isinstance(referred, MappingNode | SequenceNode) else done
        done = (*done, key)
    return done


def _is_allowed(merger: Merger, edit: Override, current: Node | None) -> bool:
    key, value, report = edit.key, edit.value, merger.report
    if value is None or current is None:
        return True
    notes = [f"it is set at {current.origin}"]
    if edit.action == REMOVE:
        decoder = Decoder(merger.state, report)
        expected = decoder.value_of(value, UNTYPED, ("", *edit.path))
        if expected in (None, decoder.value_of(current, UNTYPED, edit.path)):
            return True
        report.error("bad-argument", f"`{key}` has another value", edit.at, f"write `~{key}` alone", notes)
        return False
    is_unset = isinstance(current, ScalarNode) and (current.text == "???" or read_untyped(current) is None)
    if edit.prefix == "+" and not is_unset and current.source.rank and isinstance(value, ScalarNode):
        remedy = f"write `{key}=...` to change it, or `++{key}=...` to change or add it"
        report.error("bad-argument", f"`{key}` exists already", edit.at, remedy, notes)
        return False
    if {type(current), type(value)} == {MappingNode, SequenceNode}:
        message = f"`{dotted(edit.path)}` cannot change between a list and a mapping"
        report.error("invalid-value", message, edit.at, f"remove it first, with `~{key}`, then add it")
        return False
    return edit.action == ADD or merger.catalog.root is not UNTYPED or _has_keys(merger, current, value, edit.path)


def _has_keys(merger: Merger, below: Node, above: Node, path: KeyPath) -> bool:
    """Without `+`, a mapping in an override may not bring new keys either."""
    if not (isinstance(below, MappingNode) and isinstance(above, MappingNode)):
        return True
    known = True
    for key, node in above.entries.items():
        if key in below.entries:
            known &= _has_keys(merger, below.entries[key], node, (*path, key))
        else:
            message = f"no file sets `{dotted((*path, key))}`"
            merger.report.error("unknown-key", message, above.keys[key], suggest(key, below.entries, "keys"))
            known = False
    return known
