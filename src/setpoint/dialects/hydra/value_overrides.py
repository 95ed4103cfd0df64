"""Hydra's rules for an override that sets, adds or removes a value."""

from __future__ import annotations

from functools import partial

from setpoint.diagnostics.hints import closest, suggest
from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.report import Finding
from setpoint.dialects.hydra.composition import Composition
from setpoint.dialects.hydra.grammar import Override
from setpoint.dialects.hydra.references import may_be_mapping, reconcile
from setpoint.dialects.hydra.release import follows_1_4
from setpoint.dialects.hydra.section_words import is_word_over_section
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.merge.following import follow, is_reference
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.overrides import apply_edit
from setpoint.engine.navigation import Cursor
from setpoint.formats.edits import ADD, REMOVE, Edit
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.untyped import read_untyped
from setpoint.schema.shapes import UNTYPED


def apply_override(merger: Merger, edit: Override, composition: Composition) -> None:
    if len(edit.path) > MAX_NESTING:  # following references looks up every prefix of the path
        raise too_deep(edit.at)
    path = _through_references(merger, edit.path)
    if is_word_over_section(merger, edit, composition) or not _is_allowed(merger, edit, merger.node_at(path)):
        return
    if edit.action != REMOVE and path != edit.path:
        path = _through_references(merger, edit.path, only_plain=True) if follows_1_4() else edit.path
    placed = Edit(edit.action, path, edit.value, edit.at)
    if edit.action == ADD and merger.catalog.root is UNTYPED and not _make_room(merger, placed):
        return
    findings = replace_at(merger, placed)
    if edit.action == ADD:
        _spell_as_text(merger, placed)
    for finding in findings:
        is_unknown = finding.code == "unknown-key" and len(path) == 1
        if is_unknown and (group := closest(path[0], composition.repository.subgroups(""), 0.75)):
            finding = finding.replace(help=f"did you mean the group `{group}`?")
        merger.report.add(finding)


def _make_room(merger: Merger, edit: Edit) -> bool:
    """A single value on the way to a new key gives way to a mapping. A computed mapping would lose its keys."""
    for end in range(1, len(edit.path)):
        above = edit.path[:end]
        if not isinstance(node := merger.node_at(above), ScalarNode):
            continue
        target, referred = follow(merger, node, above)
        if may_be_mapping(referred):
            message = f"`{dotted(above)}` is computed, so adding `{dotted(edit.path)}` would drop its other keys"
            remedy = f"to replace it, remove it first with `~{dotted(above)}`"
            if isinstance(referred, MappingNode):
                remedy = f"add the key to what it refers to, with `+{dotted(target + edit.path[end:])}=...`; {remedy}"
            merger.report.error("bad-argument", message, edit.at, remedy, [f"it is set at {node.origin}"])
            return False
        merger.report.extend(replace_at(merger, Edit(ADD, above, MappingNode({}, {}, *edit.position), edit.at)))
    return True


def replace_at(merger: Merger, edit: Edit) -> list[Finding]:
    """Apply an edit whose value takes the place of a reference. Returns its findings, for the caller to report."""
    trial = merger.reporting_to(merger.report.trial())
    trial.reconcile = partial(reconcile, edited=edit.path)
    apply_edit(trial, edit)
    merger.root = trial.root
    return trial.report.findings


def _spell_as_text(merger: Merger, edit: Edit) -> None:
    """A key that `+` adds is text, even one of digits. The mappings on the edit's path are its own copies."""
    for end, key in enumerate(edit.path):
        holder = merger.node_at(edit.path[:end])
        if isinstance(holder, MappingNode) and (name := holder.keys.get(key)) and name.source is edit.at.source:
            holder.keys[key] = ScalarNode(key, QUOTED, *name.position)


def _through_references(merger: Merger, path: KeyPath, *, only_plain: bool = False) -> KeyPath:
    """From OmegaConf 2.4 on, a value is set through plain references, but not through `oc.select`."""
    done = path[:1]
    for key in path[1:]:
        if isinstance(node := merger.node_at(done), ScalarNode) and (is_reference(node) or not only_plain):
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
        merged = merger.merged()
        expected = try_decoding(merged, Cursor(("", *edit.path), value, UNTYPED)).draft
        is_any = expected is None and not follows_1_4()  # `~key=null` was the same as `~key`
        if is_any or expected == try_decoding(merged, Cursor(edit.path, current, UNTYPED)).draft:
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
