"""The marks that a saved config has in the place of what it cannot hold. A program must never get one.

A mark gives way to whatever is set over it. A layer below it, such as `default=`, fills it only with the run's own value.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, Source, Span
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor
from setpoint.formats.edits import split_key
from setpoint.formats.files import DEFAULTS_NOTE
from setpoint.formats.nodes import (
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
    is_within,
)
from setpoint.formats.templates import escaped
from setpoint.formats.untyped import read_untyped
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import Encoder, Unfilled
from setpoint.schema.fingerprints import digests_of, source_digest
from setpoint.schema.queries import takes_class
from setpoint.schema.sections import Section
from setpoint.schema.shapes import CLASS_KEY, OMITTED, UNTYPED
from setpoint.schema.target import Target
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged
from setpoint.values.trees import spell

MARK_KEY = "_left_out_"  # holds the mark of a whole mapping, whose values can then stay in the file

_MARK = re.compile(r"<left-out: (.*?)((?: #[0-9a-f]{8})*)>", re.DOTALL)


def mark_text(cause: str, digests: Iterable[str]) -> str:
    return f"<left-out: {cause}{''.join(f' #{digest}' for digest in digests)}>"


def is_mark(value: object) -> bool:
    return isinstance(value, str) and (LEFT_OUT in value or _MARK.fullmatch(value) is not None)


def defaults_note(paths: Iterable[KeyPath]) -> str:
    keys = list(map(dotted, paths))
    return f"{DEFAULTS_NOTE}{json.dumps(keys)}\n" if keys else ""


class LeftOut(NamedTuple):
    """A mark in a tree. That of a secret has no cause, and may be a part of a text."""

    path: KeyPath
    node: ScalarNode
    cause: str = ""
    digests: frozenset[str] = frozenset()

    @property
    def key(self) -> KeyPath:
        """Of the value that it stands for."""
        return self.path[:-1] if self.path[-1] == MARK_KEY else self.path


def marks_in(node: Node, path: KeyPath = ()) -> Iterator[LeftOut]:
    if isinstance(node, TaggedNode):
        yield from marks_in(node.node, path)
    elif isinstance(node, ScalarNode) and path:
        if match := _MARK.fullmatch(node.text):
            yield LeftOut(path, node, match[1], frozenset(match[2].split(" #")[1:]))
        elif LEFT_OUT in node.text:
            yield LeftOut(path, node)
    for key, child in children_of(node).items():
        yield from marks_in(child, (*path, key))


def with_left_out_restored(merged: Merged, sources: Iterable[Source] = ()) -> Merged:
    """With what the layers below a saved config can give back. `sources` are those that may note their defaults."""

    def restore_all(merger: Merger) -> None:
        restorer = _Restorer(merger, merged)
        for source in sources:
            for path in _noted_keys(source):
                restorer.take_default(path, source)
        for mark in list(marks_in(merger.root)):
            if _node_at(merger.root, mark.path) is mark.node:  # or else it went with an instance around it
                restorer.fill(mark)

    return step(merged, restore_all)


def with_marks_refused(merged: Merged) -> Merged:
    def refuse_all(merger: Merger) -> None:
        marks = list(marks_in(merger.root))
        keys = {mark.key for mark in marks}
        for mark in marks:
            if not (mark.key and is_within(mark.key[:-1], keys)):
                message, remedy = _refusal(mark)
                merger.report.error("missing-value", message, mark.node, remedy)

    return step(merged, refuse_all)


def with_marks_as_text(merged: Merged) -> tuple[Merged, bool]:
    """For a load that only looks: a mark passes as a value of any type. Also tells whether there is one."""
    marks = list(marks_in(merged.root))
    if merged.options.catalog.root is UNTYPED:
        return merged, bool(marks)
    root = merged.root
    for mark in marks:
        around = _node_at(root, mark.path[:-1])
        if mark.path[-1] in (CLASS_KEY, MARK_KEY) and around:  # no type is known for the keys beside it
            root = _with_node(root, mark.path[:-1], ValueNode(_as_written(around), mark.node, trusted=True))
        elif around:
            root = _with_node(root, mark.path, ValueNode(Unfilled(mark.node.text), mark.node, trusted=True))
    return merged.replace(root=root), bool(marks)


def _refusal(mark: LeftOut) -> tuple[str, str]:
    key = dotted(mark.key)
    if not mark.cause:
        message = f"`{key}` needs a credential that was left out when the config was saved"
        return message, f"give the whole value again, in another file or as `{key}=...`"
    message = f"{f'`{key}`' if key else 'the config'} could not be saved: {mark.cause}"
    remedy = "give it again by the same preset or `default=`"
    if mark.path[-1] == MARK_KEY:
        return message, f"{remedy}, or write `~{dotted(mark.path)}` to take its values as the file has them"
    return message, f"{remedy}, from Python, or as `{key}=...`"


def _noted_keys(source: Source) -> list[KeyPath]:
    note = source.text.partition(DEFAULTS_NOTE)[2].partition("\n")[0]
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return list(filter(None, map(split_key, json.loads(note))))
    return []


class _Restorer:
    def __init__(self, merger: Merger, merged: Merged) -> None:
        self._merger = merger
        self._merged = merged
        self._catalog = merger.catalog

    def take_default(self, path: KeyPath, saved: Source) -> None:
        """A default need not have its field's type, and may name what no file is allowed to."""
        written = _node_at(self._merger.root, path)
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
                value = self._value(node, path)
                if mark.digests.isdisjoint([source_digest(node.source.name), *digests_of(value, node.source.name)]):
                    continue
                if path == mark.path or self._is_unchanged(path, value, mark.node.source, node.source):
                    self._put(path, node)
                    return True
        return False

    def _is_unchanged(self, path: KeyPath, value: Any, saved: Source, below: Source) -> bool:
        written = _node_at(self._merger.root, path)
        # A digest of a source alone fits all that the source gave, so only an instance counts.
        is_whole = not isinstance(value, dict) or MARK_KEY in children_of(written or self._merger.root)
        return bool(written and is_whole and self._spells(written, self._encoded(value, path), saved, below))

    def _lift_if_given(self, mark: LeftOut) -> None:
        """Later layers may have set every value beside the mark."""
        around = _node_at(self._merger.root, mark.key)
        assert isinstance(around, MappingNode)
        others = [node for key, node in around.entries.items() if key != MARK_KEY]
        parts = [part for node in others for part in self._merger.nodes_within(node)]
        if around.source is not mark.node.source and all(part.source is not mark.node.source for part in parts):
            self._merger.root = _with_node(self._merger.root, mark.path, None)

    def _put(self, path: KeyPath, node: Node) -> None:
        merger = self._merger
        is_instance = isinstance(node, ValueNode) and node.trusted
        if path[-1:] == (CLASS_KEY,):  # the class decides how the keys beside it are read
            place = merger.find(path[:-1])
            assert place
            head = MappingNode({CLASS_KEY: node}, {}, *node.position)
            path, node = place.path, merger.merge(place.node, head, place.shape, place.path)
        elif not is_instance:
            node = merger.merge(None, node, self._shape(path), path)
        merger.root = _with_node(merger.root, path, node)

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
        for node in (_node_at(self._merger.root, path), *self._overridden(path), *self._defaults(path)):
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
        options = self._merged.options
        for name in reversed(self._merged.request.layers):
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

    def _shape(self, path: KeyPath) -> Any:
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


def _as_written(node: Node) -> Any:
    if isinstance(node, MappingNode):
        return {key: _as_written(child) for key, child in node.entries.items()}
    if isinstance(node, SequenceNode):
        return list(map(_as_written, node.items))
    if isinstance(node, TaggedNode):
        return Tagged(node.tag, _as_written(node.node))
    return read_untyped(node) if isinstance(node, ScalarNode) else given_value(node)


def _node_at(tree: Node, path: KeyPath) -> Node | None:
    """As it is in the tree: no default stands in, and no Python object is opened."""
    node: Node | None = tree
    for key in path:
        node = node and children_of(node.node if isinstance(node, TaggedNode) else node).get(key)
    return node


def _with_node(tree: Node, path: KeyPath, new: Node | None) -> Node:
    """A copy with another node at a path that it has, or with None without that key."""
    if not path:
        return new or tree
    if isinstance(tree, TaggedNode):
        return TaggedNode(tree.tag, _with_node(tree.node, path, new))
    children = dict(children_of(tree))
    if new is None and len(path) == 1:
        del children[path[0]]
    else:
        children[path[0]] = _with_node(children[path[0]], path[1:], new)
    if isinstance(tree, MappingNode):
        return MappingNode(children, tree.keys, *tree.position, form=tree.form)
    return SequenceNode(list(children.values()), *tree.position)
