"""OmegaConf merges through references, and reads `???` as "keep what is there"."""

from __future__ import annotations

import re

from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.engine.options import TreeSoFar
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted

_REFERENCE = re.compile(r"\$\{\s*+(\.*+)([^\s${}:]++)\s*+\}")


def reconcile(
    old: Node, new: Node, path: KeyPath, tree: TreeSoFar, edited: KeyPath | None = None
) -> tuple[Node | None, Node]:
    """A container merges into a copy of what a reference names, and `???` keeps the value below it.

    Neither holds at the `edited` path, where an override replaces what is there.
    """
    if path != edited:
        keeps = type(new) is ScalarNode and new.text == "???"
        if type(old) is ScalarNode and (keeps or isinstance(new, MappingNode | SequenceNode)):
            _, referred = follow(tree, old, path)
            if isinstance(referred, MappingNode | SequenceNode):
                old = referred
        if keeps:
            return old, old
    if {type(old), type(new)} == {MappingNode, SequenceNode}:
        above, below = ("a list", "a mapping") if type(new) is SequenceNode else ("a mapping", "a list")
        message = f"`{dotted(path)}` is {above} here, which Hydra cannot merge into {below}"
        tree.report.error("invalid-value", message, new, None, [f"the earlier one is at {old.origin}"])
    if type(new) is MappingNode and type(old) is ScalarNode and _REFERENCE.fullmatch(old.text):
        return None, new
    return old, new


def follow(tree: TreeSoFar, node: ScalarNode, path: KeyPath) -> tuple[KeyPath, Node | None]:
    """The key and the node at the end of a chain of references."""
    current: Node | None = node
    for _ in range(MAX_CHAIN):
        match = isinstance(current, ScalarNode) and _REFERENCE.fullmatch(current.text)
        if not match:
            break
        dots, key = match.groups()
        start = path[: -len(dots)] if dots else ()
        path = start + (split_key(key) or ("",))
        current = tree.node_at(path)
    return path, current
