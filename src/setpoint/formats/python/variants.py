"""What a Python config comes to when its variables have other values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from setpoint.diagnostics.report import Fatal
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.python.reader import PythonConfig, PythonReader
from setpoint.formats.python.uses import EarlierUses, Foresight, Site, Substitution, VariableOverride


class ChangedUse(NamedTuple):
    """A key whose value follows from an override. A side that lacks the key has None."""

    path: KeyPath
    old: Node | None
    new: Node | None


class Variant:
    """A config's tree, as the overrides that are applied to it leave it. Unchanged parts keep their nodes.

    Its methods raise Fatal if the files cannot be evaluated with the new values.
    """

    def __init__(self, reader: PythonReader, config: PythonConfig, overrides: Sequence[VariableOverride]) -> None:
        self._reader = reader
        self._config = config
        self._applied: list[VariableOverride] = []
        earlier_uses = EarlierUses(overrides)
        self._evaluated: Node = reader.reread(config, earlier_uses).root
        self._earlier, self._filled_later = earlier_uses.sites, earlier_uses.filled_later
        self.root: Node = config.root

    def apply(self, overrides: Sequence[VariableOverride]) -> None:
        """Whole variables go first: a changed part needs a copy, which misses what its aliases are given later."""
        whole = [override for override in overrides if len(override.path) == 1]
        parts = [override for override in overrides if len(override.path) > 1]
        if whole:
            self._advance(self._evaluated, whole)
        if parts:
            only_copies = [override._replace(new=override.old) for override in parts]
            self._advance(self._evaluate([*self._applied, *only_copies], self._earlier), parts)

    def unreached_uses(self, override: VariableOverride) -> list[ChangedUse]:
        """The keys of other variables that it would change too, if it were applied and its earlier uses counted."""
        uses = {use.path: use for use in (*self._changed_aliases(override), *self._changed_earlier_uses(override))}
        return [use for use in uses.values() if use.path[0] != override.path[0] and use.old]

    def _changed_aliases(self, override: VariableOverride) -> list[ChangedUse]:
        """After `b = dict(x=a)`, the line `a["j"] = 2` also sets `b.x.j`."""
        filled = self._filled_later(override.path)
        if not filled:
            return []
        try:
            before = self._reader.reread(self._config, Foresight(override._replace(new=override.old), filled)).root
            after = self._reader.reread(self._config, Foresight(override, filled)).root
        except Fatal:  # the use needed the part to be absent
            return []
        return list(changed_uses(self._config.root, _grafted(self._config.root, before, after)))

    def _changed_earlier_uses(self, override: VariableOverride) -> list[ChangedUse]:
        path = override.path
        others = [applied for applied in self._applied if applied.path != path]
        if len(others) < len(self._applied) and not self._earlier[path]:
            return []
        try:
            evaluated = self._evaluate([*others, override], self._earlier | {path: set()})
        except Fatal:  # the name stood for another kind of value there
            return []
        changes = changed_uses(self._config.root, _grafted(self._config.root, self._evaluated, evaluated))
        return [use for use in changes if use.new]

    def _advance(self, before: Node, overrides: list[VariableOverride]) -> None:
        self._applied += overrides
        self._evaluated = self._evaluate(self._applied, self._earlier)
        self.root = _grafted(self.root, before, self._evaluated)

    def _evaluate(self, overrides: list[VariableOverride], skipped: dict[KeyPath, set[Site]]) -> Node:
        return self._reader.reread(self._config, Substitution(overrides, skipped)).root


def changed_uses(old: Node | None, new: Node | None, path: KeyPath = ()) -> Iterator[ChangedUse]:
    """The innermost keys at which two trees differ."""
    if old is new:
        return
    if isinstance(old, MappingNode) and isinstance(new, MappingNode):
        for key in old.entries | new.entries:
            yield from changed_uses(old.entries.get(key), new.entries.get(key), (*path, key))
    elif isinstance(old, SequenceNode) and isinstance(new, SequenceNode) and len(old.items) == len(new.items):
        for index, (one, other) in enumerate(zip(old.items, new.items, strict=True)):
            yield from changed_uses(one, other, (*path, str(index)))
    elif _single_value(old) is None or _single_value(old) != _single_value(new):
        yield ChangedUse(path, old, new)


def _single_value(node: Node | None) -> tuple[type, str] | None:
    if isinstance(node, ScalarNode):
        return str, node.text
    if isinstance(node, ValueNode):
        return type(node.value), repr(node.value)
    return None


def _grafted(tree: Node, before: Node, after: Node) -> Node:
    """The tree, with what differs between two evaluations."""
    for use in changed_uses(before, after):
        tree = with_node(tree, use.path, use.new)
    return tree


def with_node(tree: Node, path: KeyPath, node: Node | None) -> Node:
    """A copy with another node at a key, or without the key. It is the tree itself if nothing could hold the key."""
    key, rest = path[0], path[1:]
    if isinstance(tree, SequenceNode) and key.isdecimal() and int(key) < len(tree.items):
        items = list(tree.items)
        items[int(key)] = with_node(items[int(key)], rest, node) if rest else node or items[int(key)]
        return SequenceNode(items, *tree.position)
    if not isinstance(tree, MappingNode) or (rest and key not in tree.entries):
        return tree
    entries = dict(tree.entries)
    if rest:
        entries[key] = with_node(entries[key], rest, node)
    elif node:
        entries[key] = node
    else:
        entries.pop(key, None)
    return MappingNode(entries, tree.keys, *tree.position, form=tree.form)
