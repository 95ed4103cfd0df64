"""Gives the old keys of a layer their new names, before it meets the other layers."""

from collections import abc
from typing import NamedTuple

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import FLAGS, Span
from setpoint.engine.merge.relative_references import leaving_references
from setpoint.engine.merged import Move
from setpoint.engine.navigation import Navigator
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import WORD, KeyPath, MappingNode, Node, ScalarNode, ValueNode, dotted
from setpoint.formats.untyped import is_blank
from setpoint.schema.renames import Rule, folded, is_live, route, rules_of, starts_with
from setpoint.schema.shapes import REMOVED, UNTYPED, Shape


class _Found(NamedTuple):
    key: Node
    value: Node
    inherited: bool  # it stood in a base of a nested mapping, so the layer's own keys override it


class _Routed(NamedTuple):
    """An override, with where its key leads today and the rules that took it there."""

    edit: Edit
    path: KeyPath
    shape: Shape | None
    rules: list[Rule]

    def renamed(self) -> Edit:
        if not self.rules:
            return self.edit
        return Edit(self.edit.action, self.path, self.edit.value, self.edit.at)

    def is_rival_of(self, other: "_Routed", rule: Rule) -> bool:
        """Whether it reaches the rule's field in another way. A key that moved into a section does not name it."""
        if self.edit.at.source.rank != other.edit.at.source.rank or rule in self.rules:
            return False
        new = rule.new or ()
        moved_in = any(len(own.new or ()) > len(new) and not starts_with(own.old, new) for own in self.rules)
        return starts_with(self.path, new) and not moved_in


class Renamer:
    """Each use of a rule in a layer is added to `moves`."""

    def __init__(self, navigator: Navigator, moves: list[Move]) -> None:
        self.navigator = navigator
        self.report = navigator.report
        self.moves = moves

    def mapping(self, node: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
        """The mapping with the rules of its section applied. Those of nested sections wait for their turn."""
        rules = rules_of(shape)
        for rule in [*rules, *map(_for_additions, rules)]:
            node, taken = self._take(node, rule.old)
            for found in taken:
                self.moves.append(Move(rule, found.key, path))
                self._warn(Rule(path + rule.old, rule.new and path + rule.new, rule.reason), found.key)
                if rule.new is None:
                    continue
                if folded(rule.old[:-1]) != folded(rule.new[:-1]):
                    self._check_relative(found.value, path + rule.new)
                node = self._put(node, rule.new, found, path)
        for rule in rules:
            for end in range(len(rule.old) - 1, 0, -1):
                if not is_live(shape, rule.old[:end]):
                    node = self._without_empty(node, rule.old[:end])
        return node

    def check_reset(self, section: MappingNode, path: KeyPath) -> None:
        """For a mapping that replaces the earlier one, which may have had a key that now lies elsewhere."""
        own = {move.rule for move in self.moves if move.key.source is section.source}
        for move in self.moves:
            old, new = move.path + move.rule.old, move.path + (move.rule.new or move.rule.old)
            if move.rule in own or not starts_with(old[:-1], path) or starts_with(new, path):
                continue
            if (node := self.navigator.node_at(new)) and node.source is move.key.source:
                message = f"replacing `{dotted(path)}` does not reset `{dotted(old)}`, which is now `{dotted(new)}`"
                remedy = f"set `{dotted(new)}` above this section, or give the earlier key its new name to keep it"
                self.report.error("conflicting-keys", message, section, remedy, [f"it is set at {node.origin}"])

    def _without_empty(self, node: MappingNode, section: KeyPath) -> MappingNode:
        """A section that the schema no longer has goes once all its keys have moved."""
        rest, taken = self._take(node, section)
        if not all(self._is_empty(found.value) for found in taken):
            return node
        self.moves += [Move(Rule(section, None), found.key) for found in taken]
        return rest

    def edits(self, edits: list[Edit]) -> list[Edit]:
        """The overrides under their new names. All flags are one layer, and so are all variables."""
        routed = [_Routed(edit, *route(self.navigator.catalog.root, edit.path)) for edit in edits]
        kept = [each for each in routed if each.shape is not REMOVED]
        for each in routed:
            if each.rules:
                first, last = each.rules[0], each.rules[-1]
                self._warn(last._replace(old=first.old) if len(first.old) >= len(last.old) else last, each.edit.at)
            for rule in each.rules:
                for other in kept:
                    if rule.new and other.is_rival_of(each, rule):
                        pair = sorted((each.edit, other.edit), key=edits.index)
                        self._both(rule.new, pair[0].at, pair[1].at)
        return [each.renamed() for each in kept]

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
        remedy = "use the new name"
        if is_key and at.line and at.source.rank < FLAGS:
            remedy = "`setpoint migrate` rewrites the keys of files"
        self.report.warn("renamed-key", f"`{old}` is now `{dotted(rule.new)}`", at, remedy)

    def _both(self, path: KeyPath, first: Span, second: Span) -> None:
        first, second = sorted((first, second), key=lambda at: (at.line, at.column))
        # Not `duplicate-key`: a program may tolerate that, and here neither value has the better claim.
        message = f"`{dotted(path)}` is set under two of its names"
        self.report.error(
            "conflicting-keys", message, second, "keep only the new name", [f"also set at {first.origin}"]
        )

    def _check_relative(self, node: Node, path: KeyPath) -> None:
        """A relative reference that leaves a moved value would find other keys from its new place."""
        for reference in leaving_references(node):
            message = f"this relative reference cannot move to `{dotted(path)}` with its key"
            self.report.error("bad-reference", message, reference, "write the key's full path")

    def _opened(self, node: Node) -> MappingNode | None:
        if isinstance(node, ValueNode) and (node.trusted or not isinstance(node.value, abc.Mapping)):
            return None
        return self.navigator.mapping(node, UNTYPED)

    def _is_empty(self, node: Node) -> bool:
        opened = self._opened(node)
        if opened is None:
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
        if not taken:
            return node, taken
        return _copy(node, entries, {}, tuple(bases)), taken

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


def _for_additions(rule: Rule) -> Rule:
    """The same rule for `key+`."""
    new = rule.new and (*rule.new[:-1], f"{rule.new[-1]}+")
    return Rule((*rule.old[:-1], f"{rule.old[-1]}+"), new, rule.reason)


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
