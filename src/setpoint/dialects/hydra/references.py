"""OmegaConf merges through references, and reads `???` as "keep what is there"."""

from __future__ import annotations

from setpoint.engine.merge.following import follow, may_give_container
from setpoint.engine.options import TreeSoFar
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.untyped import is_computed


def reconcile(
    old: Node, new: Node, path: KeyPath, tree: TreeSoFar, edited: KeyPath | None = None
) -> tuple[Node | None, Node]:
    """A container merges into a copy of what a reference names, and `???` keeps the value below it.

    Neither holds at the `edited` path, where an override replaces what is there.
    """
    keeps = type(new) is ScalarNode and new.text == "???"
    if path != edited and type(old) is ScalarNode and (keeps or isinstance(new, MappingNode | SequenceNode)):
        _, referred = follow(tree, old, path)
        if isinstance(referred, MappingNode | SequenceNode):
            old = referred
        elif isinstance(new, MappingNode) and may_be_mapping(referred):
            if not new.entries:
                return old, old
            _refuse_merge(old, new, path, tree)
    if keeps and path != edited:
        return old, old
    if {type(old), type(new)} == {MappingNode, SequenceNode}:
        above, below = ("a list", "a mapping") if type(new) is SequenceNode else ("a mapping", "a list")
        message = f"`{dotted(path)}` is {above} here, which Hydra cannot merge into {below}"
        tree.report.error("invalid-value", message, new, None, [f"the earlier one is at {old.origin}"])
    if type(new) is MappingNode and is_computed(old) and getattr(old, "text", "") != "???":
        return None, new
    return old, new


def _refuse_merge(old: Node, new: MappingNode, path: KeyPath, tree: TreeSoFar) -> None:
    message = f"this mapping cannot merge into `{dotted(path)}`, whose keys are known only once it is computed"
    remedy = "write the earlier value as a mapping, or as a reference to one; to replace it, make it null"
    tree.report.error("invalid-value", message, new, remedy, [f"it is computed at {old.origin}"])


def may_be_mapping(end: Node | None) -> bool:
    """Whether the end of a chain is a mapping, or may turn out to be one."""
    return isinstance(end, MappingNode) or may_give_container(end, "python_version", "hydra_override_dirname")
