"""Where OmegaConf's merge differs from ours."""

from __future__ import annotations

import re
from typing import Any

from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.engine.decode import Decoder
from setpoint.engine.merge import Merger
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.schema.shapes import UNTYPED

_REFERENCE = re.compile(r"\$\{\s*+(\.*+)([^\s${}:]++)\s*+\}")


def reconcile(
    merger: Merger, old: Node, new: Node, path: KeyPath, edited: KeyPath | None = None
) -> tuple[Node | None, Node]:
    """A container merges into a copy of what a reference names, and `???` keeps the value below it.

    Neither holds at the `edited` path, where an override replaces what is there.
    """
    keeps = type(new) is ScalarNode and new.text == "???" and path != edited
    if type(old) is ScalarNode and (keeps or isinstance(new, MappingNode | SequenceNode)) and path != edited:
        referred = follow(merger, old, path)[1]
        old = referred if isinstance(referred, MappingNode | SequenceNode) else old
    if keeps:
        return old, old
    if {type(old), type(new)} == {MappingNode, SequenceNode}:
        above, below = ("a list", "a mapping") if type(new) is SequenceNode else ("a mapping", "a list")
        message = f"`{dotted(path)}` is {above} here, which Hydra cannot merge into {below}"
        merger.report.error("invalid-value", message, new, None, [f"the earlier one is at {old.origin}"])
    if type(new) is MappingNode and type(old) is ScalarNode and _REFERENCE.fullmatch(old.text):
        return None, new
    return old, new


def node_at(merger: Merger, path: KeyPath) -> Node | None:
    """Keys merge in the order of their file, so a reference sees what has been merged up to its own key."""
    for end in range(min(len(path), max(map(len, merger.unfinished), default=0)), -1, -1):
        if live := merger.unfinished.get(path[:end]):
            copied = MappingNode(dict(live.entries), dict(live.keys), *live.position, form=live.form)
            return (merger.locate(copied, merger.catalog.shape_at(path[:end]), path[end:]) or (path, None))[1]
    return (merger.find(path) or (path, None))[1]


def follow(merger: Merger, node: ScalarNode, path: KeyPath) -> tuple[KeyPath, Node | None]:
    """The key and the node at the end of a chain of references."""
    current: Node | None = node
    for _ in range(MAX_CHAIN):
        match = _REFERENCE.fullmatch(current.text) if isinstance(current, ScalarNode) else None
        if match is None:
            break
        path = (path[: -len(match[1])] if match[1] else ()) + (split_key(match[2]) or ("",))
        current = node_at(merger, path)
    return path, current


def written_value(merger: Merger, node: Node | None, path: KeyPath) -> Any:
    """A node as plain data, with its references as text."""
    return node and Decoder(merger.state, merger.report.trial(), raw=True).decode(node, UNTYPED, path)
