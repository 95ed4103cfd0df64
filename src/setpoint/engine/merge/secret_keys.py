"""A last step of a merge: it finds the nodes of the keys that `secrets=` lists."""

from __future__ import annotations

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.model import Severity
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULTS, Source, Span
from setpoint.engine.forms import keys_of
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.mistakes.hints import missing_key_hint
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, Node, dotted, is_within
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.redactor import listed_secret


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
