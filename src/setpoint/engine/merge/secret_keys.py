"""The last steps of a merge: they find the nodes of the keys that `secrets=` lists, and of left-out credentials."""

from __future__ import annotations

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.model import Severity
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULTS, Source, Span
from setpoint.engine.forms import keys_of
from setpoint.engine.given_texts import texts_in
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.overrides import apply_edit
from setpoint.engine.merged import Merged
from setpoint.engine.mistakes.hints import missing_key_hint
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.edits import ADD, Edit
from setpoint.formats.nodes import KeyPath, Node, dotted, is_within
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.redactor import Redactor, listed_secret
from setpoint.secrets.scrubber import LEFT_OUT


def with_listed_secrets(merged: Merged) -> Merged:
    """Mark each listed key's value, and every value that it overrode."""
    keys = listed_secret(merged.options.secrets)

    def mark_all(merger: Merger) -> None:
        for key in keys:
            _mark(merger, key, [((), merged.root), *merged.overridden])

    return step(merged, mark_all)


def _mark(navigator: Navigator, key: KeyPath, trees: list[tuple[KeyPath, Node]]) -> None:
    found = navigator.find(key)
    if found:
        _cover(navigator, found.path, trees)
        return
    [path] = navigator.catalog.spelt([key])
    _cover(navigator, path, trees)
    if meant := _likely_meant(navigator, key):
        _cover(navigator, meant, trees)


def _cover(navigator: Navigator, path: KeyPath, trees: list[tuple[KeyPath, Node]]) -> None:
    navigator.redactor.cover(path)
    for start, tree in trees:
        node: Node | None = None
        if is_within(start, [path]):
            node = tree
        elif is_within(path, [start]):
            node = navigator.node_below(Cursor(start, tree, navigator.catalog.shape_at(start)), path[len(start) :])
        if node is not None:
            navigator.redactor.nodes.update(navigator.nodes_within(node))
            navigator.mark_secret(node)


def _likely_meant(navigator: Navigator, key: KeyPath) -> KeyPath | None:
    """A misspelt key would leave the secret in the open, so it is reported, and the nearest key is secret instead.

    One that this config merely does not use is fine.
    """
    if navigator.catalog.shape_at(key) is not UNTYPED:
        return None
    parent = navigator.top
    while child := navigator.child(parent, key[len(parent.path)]):
        parent = child
    mapping = navigator.mapping(parent.node, parent.shape)
    if mapping is None:
        return None
    missing, form = key[len(parent.path)], navigator.form(parent.shape, mapping)
    is_certain = type(form) is Section and not parent.path  # further down, another class may have the key
    near = closest(missing, keys_of(mapping, form), 0.85)
    meant = (*parent.path, near, *key[len(parent.path) + 1 :]) if near else None
    if meant in navigator.redactor.public:
        meant = None
    if is_certain or meant:
        message = f"the secret `{dotted(key)}` is no key of the config"
        severity: Severity = "error" if is_certain else "warning"
        hint = missing_key_hint(navigator, parent, missing)
        notes = [f"`{dotted(meant)}` is kept secret; to show it, list `!{dotted(meant)}`"] if meant else []
        at = Span(Source("secrets=", DEFAULTS))
        navigator.report.add(Finding("unknown-key", severity, message, at, hint, () if is_certain else notes))
    return meant


def with_left_out_restored(merged: Merged) -> Merged:
    """A saved config has a mark in the place of a credential, which a program must never get.

    Each is taken from an earlier layer that has the same text around it, or else reported.
    """

    def restore_all(merger: Merger) -> None:
        for path, text, node in texts_in(merged.root, ()):
            if node is None or LEFT_OUT not in text:
                continue
            if earlier := _earlier_text(merged, merger.redactor, path, text):
                apply_edit(merger, Edit(ADD, path, earlier, earlier))
            else:
                message = f"`{dotted(path)}` needs a credential that was left out when the config was saved"
                remedy = f"give the whole value again, in another file or as `{dotted(path)}=...`"
                merger.report.error("missing-value", message, node, remedy)

    return step(merged, restore_all)


def _earlier_text(merged: Merged, redactor: Redactor, path: KeyPath, saved: str) -> Node | None:
    """A default does not count: the run had another value, or its file would not set the key."""
    for start, tree in reversed(merged.overridden):
        if not is_within(path, [start]):
            continue
        for at, text, node in texts_in(tree, start):
            if (
                at == path
                and node
                and node.source.rank > DEFAULTS
                and redactor.credentials.fills_gap(path, saved, text)
            ):
                return node
    return None
