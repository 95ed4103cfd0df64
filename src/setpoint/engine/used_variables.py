"""Carries the override of a Python config's variable to the keys that the config has computed from it.

The files are evaluated again with the new value. A key that is itself overridden keeps its override.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import FILES
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.forms import children_of
from setpoint.engine.merge.following import is_reference
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.engine.result import Decoded
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted, is_within
from setpoint.formats.python.reader import PythonConfig, PythonReader
from setpoint.formats.python.uses import ABSENT, VariableOverride, plain
from setpoint.formats.python.variants import ChangedUse, Variant, changed_uses, with_node
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.encoder import Encoder
from setpoint.schema.shapes import UNTYPED


class _Reading(NamedTuple):
    override: VariableOverride
    is_secret: bool = False
    has_run_folder: bool = False  # a saved config could not refer to it in the uses


def with_uses_updated(merged: Merged) -> Merged:
    reader: PythonReader | None = merged.notes.files.readers.get(PythonReader)
    if reader is None or merged.report.failed():
        return merged
    configs = reader.outermost(merged.report.sources)
    mounted = {config: _mounts(merged, config, configs) for config in configs}
    every_mount = [mount for mounts in mounted.values() for mount in mounts]
    for config, mounts in mounted.items():
        updated = start = _with_copies_filled(merged, mounts)
        for mount in mounts:
            updated = _MountedConfig(updated, reader, config, mount, every_mount).updated()
        if updated is not start:
            merged = updated
    return merged


def _mounts(merged: Merged, config: PythonConfig, configs: list[PythonConfig]) -> list[KeyPath]:
    """The keys at which the config was merged. It may be the base of a section, and share a base with another."""
    own = set(config.root.keys.values())
    others = {key for other in configs if other is not config for key in other.root.keys.values()}
    found = []
    for path, node in _walk(merged.root):
        keys = set(getattr(node, "keys", {}).values())
        if keys & (own - others) or (keys & own and not keys & (others - own)):
            found.append(path)
    return found or [()]


def _with_copies_filled(merged: Merged, mounts: list[KeyPath]) -> Merged:
    """A changed copy refers to its original's parts. With those in their place, it is a config like the original."""
    navigator, root = Navigator(merged), merged.root
    copied_at = {node.position for path, node in merged.overridden if path in mounts and is_reference(node)}
    if not copied_at:
        return merged

    def original_of(node: Node) -> Node | None:
        """Such a reference stands where the whole copy or the part is written, and one of the user's does not."""
        if not (isinstance(node, ScalarNode) and node.style == QUOTED and is_reference(node)):
            return None
        keys = split_key(node.text[2:-1].replace(".[", "["))
        original = navigator.node_at(keys) if keys else None
        if original and original is not node and (node.position in copied_at or node.position == original.position):
            return original
        return None

    for _ in range(MAX_CHAIN):  # the original may be a copy too
        parts = {path: original_of(node) for path, node in _walk(root) if is_within(path, mounts)}
        if not any(parts.values()):
            break
        for path, original in parts.items():
            root = with_node(root, path, original) if original else root
    return merged.replace(root=root)


def _walk(node: Node, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
    yield path, node
    for key, child in children_of(node).items():
        yield from _walk(child, (*path, key))


class _MountedConfig:
    """One Python config, at its place in a merged tree."""

    def __init__(
        self, merged: Merged, reader: PythonReader, config: PythonConfig, mount: KeyPath, mounts: list[KeyPath]
    ) -> None:
        self._merged = merged
        self._reader = reader
        self._config = config
        self._mount = mount
        self._mounts = mounts
        # A file is read before its bases, so these are the config's own, those that inherit it, and those below it.
        names = list(merged.report.sources)
        self._not_overriding = {*names[: names.index(config.sources[0].name)], *(own.name for own in config.sources)}

    def updated(self) -> Merged:
        """An override's value may hold or refer to a use of another, so this goes on until the values stay."""
        result, replaced = self._merged, dict(self._replaced())
        if self._config.used.isdisjoint(path[0] for path in replaced):
            return result
        own_nodes = {node: path for path, node in _walk(result.root) if self._has(path) and not self._is_override(node)}
        known: list[Any] = []
        for _ in range(MAX_CHAIN):
            readings = list(self._readings(replaced, result))
            values = [plain(reading.override.new) for reading in readings]
            if values == known or result.report.failed():
                return result
            result, known = step(self._merged, partial(self._update, readings=readings, own_nodes=own_nodes)), values
        message = "the override of a Python config's variable refers to one of its own uses, or differs at each reading"
        return step(self._merged, lambda merger: merger.report.error("cycle", message, None, "give it a plain value"))

    def _has(self, path: KeyPath) -> bool:
        """The mounts of one config, or of one base, share nodes. A rename may have moved one out of them all."""
        around = [mount for mount in self._mounts if is_within(path, [mount])]
        return max(around, key=len, default=self._mount) == self._mount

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

    def _readings(self, replaced: dict[KeyPath, Node | None], merged: Merged) -> Iterator[_Reading]:
        """A value that cannot be read is left for the decoder to report."""
        navigator = Navigator(merged)
        for path, own in replaced.items():
            old = ABSENT if own is None else self._reader.value_of(own)
            place = navigator.find((*self._mount, *path))
            if place is None or place.node is None:
                yield _Reading(VariableOverride(path, old, ABSENT))
            elif decoded := _decoded(merged, place):
                new = Encoder(navigator.catalog, masks=False).encode(decoded.draft, UNTYPED)
                hidden, depth = decoded.merged.notes.redactor.paths, len(place.path)
                is_secret = any(secret[:depth] == place.path[: len(secret)] for secret in hidden)
                has_run_folder = bool(decoded.computations.with_run_folder())
                yield _Reading(VariableOverride(path, old, new), is_secret, has_run_folder)

    # What follows from that

    def _update(self, merger: Merger, readings: list[_Reading], own_nodes: dict[Node, KeyPath]) -> None:
        used = self._config.used.intersection(reading.override.path[0] for reading in readings)
        names = listed(dotted((*self._mount, name)) for name in sorted(used))
        carried = [reading for reading in readings if not reading.has_run_folder]
        try:
            variant = Variant(self._reader, self._config, [reading.override for reading in readings])
            variant.apply([reading.override for reading in carried if not reading.is_secret])
            public = variant.root
            variant.apply([reading.override for reading in carried if reading.is_secret])
        except Fatal as fatal:
            finding = fatal.finding.replace(notes=[f"it is evaluated with the override of {names}"])
            if any(reading.is_secret for reading in readings):  # the reason may quote a part of one
                finding = finding.replace(message="this cannot be evaluated", help=None)
            if _survives(self._config.root, own_nodes):  # a preset may have replaced all of it
                merger.report.add(finding)
            return

        for reading in readings:
            if uses := [use for use in variant.unreached_uses(reading.override) if _survives(use.old, own_nodes)]:
                self._refuse_unreached(merger, reading, uses)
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
            if _survives(use.old, own_nodes):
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

    def _refuse_unreached(self, merger: Merger, reading: _Reading, uses: list[ChangedUse]) -> None:
        path = (*self._mount, *reading.override.path)
        keys = [dotted((*self._mount, *use.path)) for use in uses]
        reason = "the config computes that from an earlier value of the variable"
        if reading.has_run_folder:
            reason = "a rerun would then write to this run's folder"
        message = f"the override of `{dotted(path)}` cannot reach {listed(keys)}: {reason}"
        remedy = f"override {listed([f'{key}=...' for key in keys], most=len(keys))} too, with a new value or the old"
        notes = [f"`{key}` is set at {use.old.origin}" for key, use in zip(keys[:3], uses, strict=False) if use.old]
        merger.report.error("conflicting-keys", message, merger.node_at(path), remedy, notes)

    def _refuse_partly_overridden(self, merger: Merger, use: ChangedUse) -> None:
        path = (*self._mount, *use.path)
        message = f"an overridden variable changes which items `{dotted(path)}` has, and so does another override"
        merger.report.error("conflicting-keys", message, merger.node_at(path), f"override `{dotted(path)}` as a whole")


def _have_same_layout(own: Node, node: Node) -> bool:
    """A list that has lost one item and gained another has its old length, but its items have moved."""
    if isinstance(own, SequenceNode) and isinstance(node, SequenceNode):
        places = {part: index for index, item in enumerate(own.items) for _, part in _walk(item)}
        parts = ((part, index) for index, item in enumerate(node.items) for _, part in _walk(item))
        return len(own.items) == len(node.items) and all(places.get(part, index) == index for part, index in parts)
    return isinstance(own, MappingNode) and isinstance(node, MappingNode)


def _survives(own: Node | None, own_nodes: dict[Node, KeyPath]) -> bool:
    """Whether the merged tree still has some of this part of the config."""
    return own is not None and any(part in own_nodes for _, part in _walk(own))


def _decoded(merged: Merged, place: Cursor) -> Decoded | None:
    """A value that is no plain data is read as if it had no type: a `Path` would lose its last slash."""
    for shape in (place.shape, UNTYPED):
        try:
            decoded = try_decoding(merged, place._replace(shape=shape))
        except Fatal:
            return None
        if decoded.merged.report.failed() or decoded.open_values:
            return None
        if _is_plain(decoded.draft):
            break
        merged = decoded.merged  # it knows what the type marks as secret
    return decoded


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
