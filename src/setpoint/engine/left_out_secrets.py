"""A saved config has a mark in the place of a credential. A program must get the credential, and never the mark."""

from __future__ import annotations

from setpoint.diagnostics.model import LEFT_OUT
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine import overrides
from setpoint.engine.merge import Merger
from setpoint.engine.unmarked_secrets import texts_in
from setpoint.formats.edits import ADD, Edit
from setpoint.formats.nodes import KeyPath, Node, dotted


def restore_left_out(merger: Merger) -> None:
    """Take each from an earlier layer that has the same text around it, or else report it."""
    for path, text, node in list(texts_in(merger.state.root, ())):
        if node is None or LEFT_OUT not in text:
            continue
        if earlier := _earlier(merger, path, text):
            overrides.apply(merger, Edit(ADD, path, earlier, earlier))
        else:
            message = f"`{dotted(path)}` needs a credential that was left out when the config was saved"
            remedy = f"give the whole value again, in another file or as `{dotted(path)}=...`"
            merger.report.add(Finding("missing-value", "error", message, node, remedy))


def _earlier(merger: Merger, path: KeyPath, saved: str) -> Node | None:
    """A default does not count: the run had another value, or its file would not set the key."""
    finder = merger.state.redactor.credentials
    for start, tree in reversed(merger.state.overridden):
        if start != path[: len(start)]:
            continue
        for at, text, node in texts_in(tree, start):
            if at == path and node and node.source.rank > DEFAULTS and LEFT_OUT not in text:
                is_same = finder.shown(path, text) == finder.shown(path, saved)
                if is_same or (saved == LEFT_OUT and "${" in text):
                    return node
    return None
