"""Follows references through a tree that is still being merged, as far as no resolver is needed."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.limits import MAX_CHAIN, MAX_NESTING
from setpoint.engine.merge.context import Merging
from setpoint.engine.options import TreeSoFar
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import QUOTED, KeyPath, Node, ScalarNode, SequenceNode, TaggedNode
from setpoint.formats.templates import MISSING, Reference, Resolution, Template, TemplateError, parse_template
from setpoint.formats.untyped import is_computed, read_untyped
from setpoint.schema.codecs.basic import STR

_GIVE_SCALARS = ("env", "oc.env", "oc.coerce", "now", "run")
_MAX_LOOKUPS = 10 * MAX_CHAIN  # a computed key may name several others, each of which does so too


def follow(tree: TreeSoFar, node: ScalarNode, path: KeyPath) -> tuple[KeyPath, Node | None]:
    """The key and the node at the end of a chain of references. It ends early where only a resolver can tell."""
    return _Follower(tree).end_of(node, path)


def referred(merger: Merging, node: Node, path: KeyPath) -> Node:
    """What a lone reference stands for so far, to tell which kind of value it gives. Any other node is itself.

    One that leads nowhere yet gives `???`.
    """
    if not is_reference(node):
        return node
    tree = _WithAdditions(merger)
    target, end = _Follower(tree).end_of(tree.standing(node), path)
    if isinstance(end, ScalarNode) and list(merger.catalog.shape_at(target).alternatives()) == [STR]:
        return ScalarNode(end.text, QUOTED, *end.position)
    return end or ScalarNode(MISSING, QUOTED, *node.position)


class _WithAdditions:
    """The tree so far. Where `key+=${other}` waits, the reference stands for the list and not for `other`."""

    def __init__(self, merger: Merging) -> None:
        self._merger = merger
        self.report = merger.report

    def node_at(self, path: KeyPath) -> Node | None:
        node = self._merger.node_at(path)
        return node and self.standing(node)

    def standing(self, node: Node) -> Node:
        changes = self._merger.deferred.get(node)
        if not (changes and changes[0].takes_any):
            return node
        earlier = changes[0].value
        return earlier if isinstance(earlier, SequenceNode) else SequenceNode([], *node.position)


def may_give_container(end: Node | None, *scalar_resolvers: str) -> bool:
    """Whether only computing the end of a chain can tell that it is a single value."""
    if isinstance(end, TaggedNode):
        return is_computed(end)
    part = only_part(end)
    return isinstance(part, Reference) or (
        isinstance(part, Resolution) and part.name not in _GIVE_SCALARS + scalar_resolvers
    )


def is_reference(node: Node) -> bool:
    return isinstance(only_part(node), Reference)


def only_part(node: Node | None) -> Any:
    """The interpolation that is all of a value."""
    if not (isinstance(node, ScalarNode) and is_computed(node)):
        return None
    first, _, rest = node.text.partition("}")
    if not first.startswith("${") or (rest and set(first[2:]).isdisjoint("{'\"\\")):  # most need no parsing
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
        while (part := only_part(node)) is not None:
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
        for index, name in enumerate(above):  # a key on the way may be a reference too
            if len(target) > MAX_NESTING:  # no tree is that deep
                return (*target, *above[index:], last), None
            target = (*target, name)
            if (node := self._tree.node_at(target)) and is_computed(node):
                target, end = self._within(node, target)
                if only_part(end) is not None:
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
