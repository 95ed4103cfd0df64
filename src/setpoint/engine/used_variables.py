"""Carries the override of a Python config's variable to the keys that the config has computed from it.

The files are evaluated again with the new value. A key that is itself overridden keeps its override.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import FILES
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.forms import children_of
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, dotted
from setpoint.formats.python.reader import PythonConfig, PythonReader
from setpoint.formats.python.uses import ABSENT, Override, plain
from setpoint.formats.python.variants import ChangedUse, Variant, changed_uses, with_node
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.shapes import UNTYPED


def with_uses_updated(merged: Merged) -> Merged:
    reader: PythonReader | None = merged.notes.files.readers.get(PythonReader)
    if reader is None or merged.report.failed():
        return merged
    for config in reader.outermost(merged.report.sources):
        for mount in _mounts(merged, config):
            merged = _MountedConfig(merged, reader, config, mount).updated()
    return merged


def _mounts(merged: Merged, config: PythonConfig) -> list[KeyPath]:
    """The keys at which the config was merged. It may be the base of a section."""
    own_keys = set(config.root.keys.values())
    found = [path for path, node in _walk(merged.root) if not own_keys.isdisjoint(getattr(node, "keys", {}).values())]
    return found or [()]


def _walk(node: Node, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
    yield path, node
    for key, child in children_of(node).items():
        yield from _walk(child, (*path, key))


class _MountedConfig:
    """One Python config, at its place in a merged tree."""

    def __init__(self, merged: Merged, reader: PythonReader, config: PythonConfig, mount: KeyPath) -> None:
        self._merged = merged
        self._reader = reader
        self._config = config
        self._mount = mount
        # A file is read before its bases, so these are the config's own, those that inherit it, and those below it.
        names = list(merged.report.sources)
        self._not_overriding = {*names[: names.index(config.sources[0].name)], *(own.name for own in config.sources)}

    def updated(self) -> Merged:
        """An override's value may hold or refer to a use of another, so this goes on until the values stay."""
        result, known = self._merged, []
        replaced = dict(self._replaced())
        if self._config.used.isdisjoint(path[0] for path in replaced):
            return result
        for _ in range(MAX_CHAIN):
            overrides = list(self._overrides(replaced, result))
            values = [plain(override.new) for override, _ in overrides]
            if values == known or result.report.failed():
                return result
            result, known = step(self._merged, partial(self._update, overrides=overrides)), values
        message = "the override of a Python config's variable refers to one of its own uses, or differs at each reading"
        return step(self._merged, lambda merger: merger.report.error("cycle", message, None, "give it a plain value"))

    # What is overridden

    def _replaced(self) -> Iterator[tuple[KeyPath, Node | None]]:
        """Each overridden key, with the config's own node."""
        navigator = Navigator(self._merged)
        for name, own in self._config.root.entries.items():
            place = navigator.find((*self._mount, name))
            if place and place.node:
                yield from self._replaced_within(navigator, own, place, (name,))

    def _replaced_within(
        self, navigator: Navigator, own: Node, place: Cursor, path: KeyPath
    ) -> Iterator[tuple[KeyPath, Node | None]]:
        node = place.node
        if node is None or node is own:
            return
        if not _have_same_layout(own, node):
            if self._is_override(node):
                yield path, own
            return
        added = dict(children_of(node))
        for key, part in children_of(own).items():
            if child := navigator.child(place, key):
                added.pop(child.path[-1], None)
                yield from self._replaced_within(navigator, part, child, (*path, key))
            elif self._is_override(node) and key not in added:
                yield (*path, key), part
        yield from (((*path, key), None) for key, part in added.items() if self._is_override(part))

    def _is_override(self, node: Node) -> bool:
        return node.source.rank >= FILES and node.source.name not in self._not_overriding

    def _overrides(self, replaced: dict[KeyPath, Node | None], merged: Merged) -> Iterator[tuple[Override, bool]]:
        """Each with whether it is secret. One that cannot be read is left for the decoder to report."""
        navigator = Navigator(merged)
        for path, own in replaced.items():
            old = ABSENT if own is None else self._reader.value_of(own)
            place = navigator.find((*self._mount, *path))
            if place is None or place.node is None:
                yield Override(path, old, ABSENT), False
            elif read := _read(merged, place):
                yield Override(path, old, read[0]), read[1]

    # What follows from that

    def _update(self, merger: Merger, overrides: list[tuple[Override, bool]]) -> None:
        used = self._config.used.intersection(override.path[0] for override, _ in overrides)
        names = listed(dotted((*self._mount, name)) for name in sorted(used))
        try:
            variant = Variant(self._reader, self._config, [override for override, _ in overrides])
            variant.apply([override for override, is_secret in overrides if not is_secret])
            public = variant.root
            variant.apply([override for override, is_secret in overrides if is_secret])
        except Fatal as fatal:
            merger.report.add(fatal.finding.replace(notes=[f"it is evaluated with the override of {names}"]))
            return

        own_nodes = {node: path for path, node in _walk(merger.root) if not self._is_override(node)}
        for override, _ in overrides:
            uses = [use for use in variant.uses_of_earlier_value(override) if _survives(use, own_nodes)]
            if uses:
                self._refuse_earlier_uses(merger, override, uses)
        secret_paths = {use.path for use in changed_uses(public, variant.root)}
        for use in changed_uses(self._config.root, variant.root):
            is_secret = any(path[: len(use.path)] == use.path for path in secret_paths)
            self._carry(merger, use, own_nodes, f"with the override of {names}", is_secret=is_secret)

    def _carry(
        self, merger: Merger, use: ChangedUse, own_nodes: dict[Node, KeyPath], via: str, *, is_secret: bool
    ) -> None:
        # The node is looked for first, since a rename or the removal of an item may have moved it.
        path = own_nodes.get(use.old) if use.old else None
        place = merger.find(path or (*self._mount, *use.path))
        if use.old is None and place is None:
            place = Cursor((*self._mount, *use.path), None, UNTYPED)
        elif place is None or (place.node and not self._is_untouched(place.node, use.old)):
            if _survives(use, own_nodes):
                self._refuse_partly_overridden(merger, use)
            return

        new = use.new and merger.merge(None, _explained(use.new, via), place.shape, place.path)
        if new and is_secret:
            merger.redactor.nodes.update(merger.nodes_within(new))
        if place.node:
            merger.overridden.append((place.path, place.node))
        merger.root = with_node(merger.root, place.path, new)

    def _is_untouched(self, node: Node, own: Node | None) -> bool:
        if own is not None and node.position != own.position:
            return False
        return not any(self._is_override(part) for _, part in _walk(node))

    def _refuse_earlier_uses(self, merger: Merger, override: Override, uses: list[ChangedUse]) -> None:
        path = (*self._mount, *override.path)
        keys = [dotted((*self._mount, *use.path)) for use in uses]
        message = f"the override of `{dotted(path)}` cannot reach {listed(keys)}, which the config took from an earlier"
        remedy = f"override {listed([f'{key}=...' for key in keys], most=len(keys))} too, with a new value or the old"
        notes = [f"`{key}` is set at {use.old.origin}" for key, use in zip(keys[:3], uses, strict=False) if use.old]
        merger.report.error("conflicting-keys", f"{message} value of it", merger.node_at(path), remedy, notes)

    def _refuse_partly_overridden(self, merger: Merger, use: ChangedUse) -> None:
        path = (*self._mount, *use.path)
        message = f"an overridden variable changes which items `{dotted(path)}` has, and so does another override"
        merger.report.error("conflicting-keys", message, merger.node_at(path), f"override `{dotted(path)}` as a whole")


def _have_same_layout(own: Node, node: Node) -> bool:
    if isinstance(own, SequenceNode) and isinstance(node, SequenceNode):
        return len(own.items) == len(node.items)
    return isinstance(own, MappingNode) and isinstance(node, MappingNode)


def _survives(use: ChangedUse, own_nodes: dict[Node, KeyPath]) -> bool:
    """Whether the merged tree still has some of what the config gave this key."""
    return use.old is not None and any(part in own_nodes for _, part in _walk(use.old))


def _read(merged: Merged, place: Cursor) -> tuple[Any, bool] | None:
    """A value as plain data, and whether it is secret. A `Path` or a section is read as if it had no type."""
    for shape in (place.shape, UNTYPED):
        try:
            decoded = try_decoding(merged, place._replace(shape=shape))
        except Fatal:
            return None
        if decoded.merged.report.failed() or decoded.open_values:
            return None
        if _is_plain(decoded.draft):
            hidden, depth = decoded.merged.notes.redactor.paths, len(place.path)
            return decoded.draft, any(path[:depth] == place.path[: len(path)] for path in hidden)
        merged = decoded.merged  # it knows what the type marks as secret
    return decoded.draft, bool(merged.notes.redactor.covers(place.path))


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_is_plain, [*value, *value.values()]))
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in BASIC


def _explained(node: Node, via: str) -> Node:
    """The same value, whose origin says why it differs from what its line gives alone."""
    node = copy(node)
    node.source = node.source.verbatim()
    node.source.via, node.source.is_self_contained = via, True
    return node
