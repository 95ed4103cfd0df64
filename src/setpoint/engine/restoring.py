"""Gives a saved config back what it left out, from the layers below it.

A mark gives way to whatever is set over it. A layer below, such as `default=`, fills it only with the run's own value.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, Source, Span
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.left_out import MARK_KEY, LeftOut, is_mark, marks_in, noted_keys
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor
from setpoint.engine.written_trees import with_node, written_node
from setpoint.formats.nodes import (
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    is_within,
)
from setpoint.formats.templates import escaped
from setpoint.formats.untyped import read_untyped
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import Encoder
from setpoint.schema.fingerprints import digests_of, digests_within, source_digest
from setpoint.schema.queries import takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Section
from setpoint.schema.shapes import CLASS_KEY, OMITTED, Shape
from setpoint.schema.target import Target
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged
from setpoint.values.trees import spell


def with_left_out_restored(merged: Merged, sources: Iterable[Source] = ()) -> Merged:
    """With what the layers below a saved config can give back. `sources` are those that may note their defaults."""

    def restore_all(merger: Merger) -> None:
        restorer = _Restorer(merger, merged)
        for source in sources:
            for path in noted_keys(source):
                restorer.take_default(path, source)
        for mark in list(marks_in(merger.root)):
            if written_node(merger.root, mark.path) is mark.node:  # or else it went with an instance around it
                restorer.fill(mark)

    return step(merged, restore_all)


def with_marks_filled_from(merged: Merged, tree: Node) -> Merged:
    """As if another load's tree lay below the saved config, but gave nothing else."""
    return with_left_out_restored(merged.replace(overridden=(((), tree), *merged.overridden)))


class _Restorer:
    def __init__(self, merger: Merger, merged: Merged) -> None:
        self._merger = merger
        self._merged = merged
        self._catalog = merger.catalog

    def take_default(self, path: KeyPath, saved: Source) -> None:
        """A default need not have its field's type, and may name what no file is allowed to."""
        written = written_node(self._merger.root, path)
        if written is None or written.source is not saved:
            return
        for default in self._defaults(path):
            value = self._value(default, path)
            if self._spells(written, self._encoded(value, path), saved, default.source):
                self._put(path, ValueNode(value, default, trusted=True))
                return

    def fill(self, mark: LeftOut) -> None:
        if not mark.cause:
            self._fill_secret(mark)
        elif not self._fill_value(mark) and mark.path[-1] == MARK_KEY:
            self._lift_if_given(mark)

    def _fill_secret(self, mark: LeftOut) -> None:
        """A default does not count: the run had another value, or its file would have another mark."""
        for node in self._overridden(mark.path):
            if node.source.rank > DEFAULTS and self._is_secret_of(mark, node):
                self._put(mark.path, node)
                return

    def _is_secret_of(self, mark: LeftOut, node: Node) -> bool:
        merger, text = self._merger, given_value(node)
        place = merger.find(mark.path)
        if mark.node.text == LEFT_OUT and place and self._is_declared_secret(place):
            return not any(marks_in(node, mark.path))
        return isinstance(text, str) and merger.redactor.credentials.fills_gap(mark.path, mark.node.text, text)

    def _is_declared_secret(self, place: Cursor) -> bool:
        return self._merger.is_declared_secret(place) or self._merger.redactor.covers(place.path)

    def _fill_value(self, mark: LeftOut) -> bool:
        """The digests may be those of an instance around it, which comes back only if nothing in it was changed."""
        for end in range(len(mark.key), -1, -1):
            path = mark.path[:end]
            for node in self._earlier(path):
                if path != mark.key and not (isinstance(node, ValueNode) and _is_instance(node.value)):
                    continue
                value = self._value(node, path)
                if mark.digests.isdisjoint(self._digests(mark, Cursor(path, node, self._shape(path)), value)):
                    continue
                if path == mark.path or self._is_unchanged(path, value, mark.node.source, node.source):
                    self._put(path, node)
                    return True
        return False

    def _digests(self, mark: LeftOut, around: Cursor, value: Any) -> list[str]:
        assert around.node is not None
        source = around.node.source.name
        found = [source_digest(source), *digests_of(value, source)]
        if around.path != mark.key:
            found += digests_within(given_value(self._merger.node_below(around, mark.key[len(around.path) :])), source)
        return found

    def _is_unchanged(self, path: KeyPath, value: Any, saved: Source, below: Source) -> bool:
        written = written_node(self._merger.root, path)
        return written is not None and self._spells(written, self._encoded(value, path), saved, below)

    def _lift_if_given(self, mark: LeftOut) -> None:
        """Later layers may have set every value beside the mark."""
        around = written_node(self._merger.root, mark.key)
        assert isinstance(around, MappingNode)
        others = [node for key, node in around.entries.items() if key != MARK_KEY]
        parts = [part for node in others for part in self._merger.nodes_within(node)]
        if all(part.source.name != mark.node.source.name for part in (around, *parts)):
            self._merger.root = with_node(self._merger.root, mark.path, None)

    def _put(self, path: KeyPath, node: Node) -> None:
        merger = self._merger
        is_instance = isinstance(node, ValueNode) and node.trusted
        if path[-1:] == (CLASS_KEY,):  # the class decides how the keys beside it are read
            path, head = path[:-1], MappingNode({CLASS_KEY: node}, {}, *node.position)
            node = merger.merge(written_node(merger.root, path), head, self._shape(path), path)
        elif not is_instance:
            node = merger.merge(None, node, self._shape(path), path)
        merger.root = with_node(merger.root, path, node)

    # What lies below the saved config

    def _earlier(self, path: KeyPath) -> Iterator[Node]:
        for node in (*self._overridden(path), *self._defaults(path)):
            if not any(marks_in(node, path or ("",))):
                yield node
        if path[-1:] == (CLASS_KEY,):
            yield from self._earlier_classes(path[:-1])

    def _earlier_classes(self, path: KeyPath) -> Iterator[Node]:
        """A mapping keeps the class of the instance that it has merged over."""
        shape = self._shape(path)
        for node in (written_node(self._merger.root, path), *self._overridden(path), *self._defaults(path)):
            mapping = self._merger.mapping(node, shape)
            if mapping and isinstance(mapping.form, Section) and mapping.form.cls and takes_class(shape):
                yield ValueNode(mapping.form.cls, mapping)

    def _overridden(self, path: KeyPath) -> Iterator[Node]:
        """The latest first. An instance that a mapping has merged over is among them."""
        for start, tree in (*reversed(self._merged.overridden), *self._objects()):
            if is_within(path, [start]):
                top = Cursor(start, tree, self._shape(start))
                if node := self._merger.node_below(top, path[len(start) :]):
                    yield node

    def _objects(self) -> Iterator[tuple[KeyPath, Node]]:
        options, request = self._merged.options, self._merged.request
        for name in reversed([*request.saved_presets, *request.layers]):
            if isinstance(name, str) and name in options.presets:
                yield (), ValueNode(options.presets[name], Span(Source(f"preset {name}")))

    def _defaults(self, path: KeyPath) -> Iterator[Node]:
        """The program's, the schema's, and that of the field, which a section inside a list has too."""
        merger = self._merger
        for tree in (merger.defaults, MappingNode({}, {}, DEFAULT)):
            if default := merger.node_below(Cursor((), tree, self._catalog.root), path):
                yield default
        around = merger.find(path[:-1]) if path else None
        form = merger.form_at(around) if around else None
        field = form.fields.get(path[-1]) if isinstance(form, Section) else None
        if field and (default := merger.default(field, path)):
            yield default

    # Comparing

    def _shape(self, path: KeyPath) -> Shape:
        place = self._merger.find(path)
        return place.shape if place else self._catalog.shape_at(path)

    def _value(self, node: Node, path: KeyPath) -> Any:
        if isinstance(node, ValueNode) and (node.trusted or not isinstance(node.value, dict | list | tuple)):
            return node.value
        with suppress(Fatal):
            return try_decoding(self._merged, Cursor(path, node, self._shape(path))).draft
        return None

    def _encoded(self, value: Any, path: KeyPath) -> Any:
        if path[-1:] == (CLASS_KEY,) and callable(value):
            return Target(value)._head[1]
        return Encoder(self._catalog, masks=False).encode(value, self._shape(path), path)

    def _spells(self, node: Node, plain: Any, saved: Source, below: Source) -> bool:
        """Whether a part of the tree is this data, apart from its marks."""
        if is_mark(given_value(node)):
            return True
        if node.source is not saved and (node.source.name == below.name or node.source.rank == DEFAULTS):
            return True
        if isinstance(node, TaggedNode):
            return isinstance(plain, Tagged) and self._spells(node.node, plain.value, saved, below)
        if isinstance(node, ScalarNode):
            is_text = isinstance(plain, str) and node.text in (plain, escaped(plain))
            return is_text or equal(read_untyped(node), plain, self._catalog)
        if isinstance(node, SequenceNode) and isinstance(plain, list):
            items = {str(index): item for index, item in enumerate(plain)}
        elif isinstance(node, MappingNode) and isinstance(plain, dict):
            items = {spell(key): item for key, item in plain.items()}
        else:
            return False
        own = {MARK_KEY, CLASS_KEY}
        written = {key: part for key, part in children_of(node).items() if key not in own or part.source is not saved}
        may_lack_keys = isinstance(node, MappingNode) and (node.form is not None or MARK_KEY in node.entries)
        if not may_lack_keys and items.keys() - own != written.keys():
            return False
        return all(self._spells(part, items.get(key, OMITTED), saved, below) for key, part in written.items())


def _is_instance(value: object) -> bool:
    """Of a schema's class, or a tuple of such."""
    return all(is_section_class(type(part)) for part in (value if type(value) is tuple and value else [value]))
