"""OmegaConf merges through references, and reads `???` as "keep what is there"."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.engine.options import TreeSoFar
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.templates import Reference, Resolution, Template, TemplateError, parse_template
from setpoint.formats.untyped import is_computed, read_untyped

_GIVE_SCALARS = ("env", "oc.env", "oc.coerce", "now", "run", "python_version", "hydra_override_dirname")
_MAX_LOOKUPS = 10 * MAX_CHAIN  # a computed key may name several others, each of which does so too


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


def follow(tree: TreeSoFar, node: ScalarNode, path: KeyPath) -> tuple[KeyPath, Node | None]:
    """The key and the node at the end of a chain of references. It ends early where only a resolver can tell."""
    return _Follower(tree).end_of(node, path)


def may_be_mapping(end: Node | None) -> bool:
    """Whether the end of a chain is a mapping, or may turn out to be one."""
    if isinstance(end, MappingNode):
        return True
    part = _only_part(end)
    return isinstance(part, Reference) or (isinstance(part, Resolution) and part.name not in _GIVE_SCALARS)


def is_reference(node: Node) -> bool:
    return isinstance(_only_part(node), Reference)


def _only_part(node: Node | None) -> Any:
    """The interpolation that is all of a value."""
    if not (isinstance(node, ScalarNode) and is_computed(node)):
        return None
    try:
        part, *others = parse_template(node.text).parts
    except TemplateError:  # its decoding reports that
        return None
    return None if others or isinstance(part, str) else part


class _Unknown(Exception):
    """It takes a resolver to go on."""


class _Follower:
    def __init__(self, tree: TreeSoFar) -> None:
        self._tree = tree
        self._lookups = 0
        self._depth = 0

    def end_of(self, node: Node | None, path: KeyPath) -> tuple[KeyPath, Node | None]:
        seen = set()
        while (part := _only_part(node)) is not None:
            if path in seen:  # a cycle has no value
                return path, None
            seen.add(path)
            try:
                path, node = self._step(part, path)
            except _Unknown:
                break
        return path, node

    def _step(self, part: Reference | Resolution, path: KeyPath) -> tuple[KeyPath, Node | None]:
        if isinstance(part, Reference):
            return self._named(part.key, path)
        if part.name != "oc.select" or not part.arguments:
            raise _Unknown
        key, *default = part.arguments
        target, node = self._named(key, path)
        if not default or (node is not None and getattr(node, "text", "") != "???"):
            return target, node
        if not isinstance(default[0], Template):
            raise _Unknown
        parts = default[0].parts
        if len(parts) == 1 and not isinstance(parts[0], str) and not default[0].quoted:
            return self._step(parts[0], path)
        return target, None

    def _named(self, key: Any, path: KeyPath) -> tuple[KeyPath, Node | None]:
        self._lookups += 1
        if not isinstance(key, Template) or self._lookups > _MAX_LOOKUPS:
            raise _Unknown
        text = "".join(self._text_of(part, path) for part in key.parts)
        dots = len(text) - len(text.lstrip("."))
        target = path[:-dots] if dots else ()
        *above, last = split_key(text[dots:]) or ("",)
        for name in above:  # a key on the way may be a reference too
            target = (*target, name)
            if (node := self._tree.node_at(target)) and is_computed(node):
                target, end = self._within(node, target)
                if _only_part(end) is not None:
                    raise _Unknown
        return (*target, last), self._tree.node_at((*target, last))

    def _text_of(self, part: Any, path: KeyPath) -> str:
        if isinstance(part, str):
            return part
        target, node = self._step(part, path)
        _, end = self._within(node, target)
        if not isinstance(end, ScalarNode) or is_computed(end):
            raise _Unknown
        return str(read_untyped(end))

    def _within(self, node: Node | None, path: KeyPath) -> tuple[KeyPath, Node | None]:
        """Follow a reference that another one needs."""
        if self._depth >= MAX_CHAIN:
            raise _Unknown
        self._depth += 1
        end = self.end_of(node, path)
        self._depth -= 1
        return end
