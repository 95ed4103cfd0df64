"""Gives the old keys of a layer their new names, before it meets the other layers."""

from __future__ import annotations

import re
from collections import abc
from typing import NamedTuple

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import FLAGS, Span
from setpoint.engine.navigation import Navigator
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import WORD, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode, dotted
from setpoint.formats.untyped import is_blank, is_computed
from setpoint.schema.renames import Rule, folded, is_live, route, rules_of, starts_with
from setpoint.schema.shapes import REMOVED, UNTYPED, Shape


class Move(NamedTuple):
    """One use of a rule: the key that was found, as it stands in its source."""

    rule: Rule
    key: Node


class _Found(NamedTuple):
    key: Node
    value: Node
    inherited: bool  # it stood in a base of a nested mapping, so the layer's own keys override it


class Renamer:
    def __init__(self, navigator: Navigator) -> None:
        self.navigator = navigator
        self.report = navigator.report
        self.moves = navigator.state.moves
        self._rules: dict[Shape, list[Rule]] = {}

    def mapping(self, node: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
        """The mapping with the rules of its section applied. Those of nested sections wait for their turn."""
        if shape not in self._rules:
            self._rules[shape] = rules_of(shape)
        rules = self._rules[shape]
        for rule in rules:
            node, taken = self._take(node, rule.old)
            for found in taken:
                self.moves.append(Move(rule, found.key))
                self._warn(Rule(path + rule.old, rule.new and path + rule.new, rule.reason), found.key)
                if rule.new is not None:
                    if folded(rule.old[:-1]) != folded(rule.new[:-1]):
                        self._check_relative(found.value, path + rule.new, 0)
                    node = self._put(node, rule.new, found, path)
        for rule in rules:
            for end in range(len(rule.old) - 1, 0, -1):
                if not is_live(shape, gone := rule.old[:end]):
                    rest, taken = self._take(node, gone)
                    if taken and all(self._is_empty(found.value) for found in taken):
                        node = rest
                        self.moves += [Move(Rule(gone, None), found.key) for found in taken]
        return node

    def edits(self, edits: list[Edit]) -> list[Edit]:
        """The overrides under their new names. All flags are one layer, and so are all variables."""
        routed = [(edit, *route(self.navigator.catalog.root, edit.path)) for edit in edits]
        for index, (edit, _, _, taken) in enumerate(routed):
            for rule in taken[-1:]:
                self._warn(rule._replace(old=taken[0].old) if len(taken[0].old) >= len(rule.old) else rule, edit.at)
            for rule in taken:
                for number, (other, path, shape, rules) in enumerate(routed):
                    rivals = other.at.source.rank == edit.at.source.rank and shape is not REMOVED
                    if rivals and rule.new and _by_another_name(rule, path, rules):
                        first, second = (other, edit) if number < index else (edit, other)
                        self._both(rule.new, first.at, second.at)
        return [
            Edit(edit.action, path, edit.value, edit.at) if taken else edit
            for edit, path, shape, taken in routed
            if shape is not REMOVED
        ]

    def reference(self, path: KeyPath, at: Node) -> KeyPath:
        """The key that a `${...}` means."""
        now, shape, taken = route(self.navigator.catalog.root, path)
        if not taken or shape is REMOVED:
            return path
        self._warn(Rule(path, now), at, is_key=False)
        return now

    def _warn(self, rule: Rule, at: Span, *, is_key: bool = True) -> None:
        old = dotted(rule.old)
        if rule.new is None:
            self.report.warn("removed-key", f"`{old}` was removed, and is ignored", at, "leave it out", [rule.reason])
            return
        remedy = (
            "`setpoint migrate` rewrites the keys of files"
            if at.line and at.source.rank < FLAGS and is_key
            else "use the new name"
        )
        self.report.warn("renamed-key", f"`{old}` is now `{dotted(rule.new)}`", at, remedy)

    def _both(self, path: KeyPath, first: Span, second: Span) -> None:
        first, second = sorted((first, second), key=lambda at: (at.line, at.column))
        # Not `duplicate-key`: a program may tolerate that, and here neither value has the better claim.
        message = f"`{dotted(path)}` is set under two of its names"
        self.report.error(
            "conflicting-keys", message, second, "keep only the new name", [f"also set at {first.origin}"]
        )

    def _check_relative(self, node: Node, path: KeyPath, depth: int) -> None:
        """A relative reference that leaves a moved value would find other keys from its new place."""
        if isinstance(node, MappingNode | SequenceNode):
            for child in node.entries.values() if isinstance(node, MappingNode) else node.items:
                self._check_relative(child, path, depth + 1)
        elif isinstance(node, ScalarNode) and is_computed(node) and re.search(rf"\$\{{\s*\.{{{depth + 1}}}", node.text):
            message = f"this relative reference cannot move to `{dotted(path)}` with its key"
            self.report.error("bad-reference", message, node, "write the key's full path")

    def _opened(self, node: Node) -> MappingNode | None:
        if isinstance(node, ValueNode) and (node.trusted or not isinstance(node.value, abc.Mapping)):
            return None
        opened = self.navigator.try_open(node, UNTYPED)
        return opened if isinstance(opened, MappingNode) else None

    def _is_empty(self, node: Node) -> bool:
        if (opened := self._opened(node)) is None:
            return is_blank(node)
        return not opened.entries and not opened.replaces and all(map(self._is_empty, opened.bases))

    def _take(self, node: MappingNode, path: KeyPath, *, nested: bool = False) -> tuple[MappingNode, list[_Found]]:
        """The mapping without a key, and the key's values, weakest first. The merger visits the outermost bases."""
        taken: list[_Found] = []
        bases = list(node.bases)
        if nested:
            for index, base in enumerate(bases):
                bases[index], inherited = self._take(base, path, nested=True)
                taken += [found._replace(inherited=True) for found in inherited]
        entries = node.entries
        for key in _spellings(node, path[0]):
            if len(path) == 1:
                value = entries[key]
                taken.append(_Found(node.keys.get(key) or ScalarNode(key, WORD, value.source), value, False))
                entries = {other: child for other, child in entries.items() if other != key}
            elif inner := self._opened(entries[key]):
                rest, below = self._take(inner, path[1:], nested=True)
                if below:
                    entries, taken = entries | {key: rest}, taken + below
        return (_copy(node, entries, {}, tuple(bases)) if taken else node), taken

    def _put(self, node: MappingNode, path: KeyPath, found: _Found, above: KeyPath) -> MappingNode:
        at = found.key
        if found.inherited and len(path) == 1:
            base = MappingNode({path[0]: found.value}, {path[0]: at}, *at.position)
            return _copy(node, node.entries, {}, (*node.bases, base))
        key = next(iter(_spellings(node, path[0])), path[0])
        held = node.entries.get(key)
        if held is None and len(path) == 1:
            return _copy(node, node.entries | {key: found.value}, {key: at}, node.bases)
        inner = MappingNode({}, {}, *at.position) if held is None or is_blank(held) else self._opened(held)
        if inner is None or len(path) == 1:
            assert held is not None
            if not found.inherited:
                self._both(above + path, node.keys.get(key, held), at)
            return node
        inner = self._put(inner, path[1:], found, (*above, path[0]))
        return _copy(node, node.entries | {key: inner}, {key: node.keys.get(key, at)}, node.bases)


def _by_another_name(rule: Rule, path: KeyPath, rules: list[Rule]) -> bool:
    """Whether an override reaches the rule's field in another way. A key that moved into a section does not name it."""
    new = rule.new or ()
    moved_in = any(len(other.new or ()) > len(new) and not starts_with(other.old, new) for other in rules)
    return starts_with(path, new) and rule not in rules and not moved_in


def _spellings(node: MappingNode, key: str) -> list[str]:
    wanted = fold(key)
    return [other for other in node.entries if fold(other) == wanted]


def _copy(
    node: MappingNode, entries: dict[str, Node], keys: dict[str, Node], bases: tuple[MappingNode, ...]
) -> MappingNode:
    keys = {key: at for key, at in (node.keys | keys).items() if key in entries}
    copy = MappingNode(entries, keys, *node.position, form=node.form)
    copy.bases, copy.replaces = bases, node.replaces
    return copy
