"""Holds a tree's layers to the stored classes that were read from source, by the rules of OmegaConf's merge."""

from __future__ import annotations

import enum
import pathlib
from collections.abc import Callable

from setpoint.diagnostics.limits import check_size
from setpoint.dialects.hydra.coercion import converted
from setpoint.dialects.hydra.store import PLAIN_DICT, UNREAD, is_unknown, nodes_of
from setpoint.engine.mistakes.messages import Mistakes
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_computed, is_null, read_untyped
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Either, Items, Keyed, Leaf, Shape, Wrapper, is_optional

_CONVERTED = (bool, int, float, str)


class _Slot:
    """What OmegaConf knows of one key, after the layers so far.

    Attributes:
        shape: Its declared type.
        section: The class of the mapping that it holds.
        children: The keys of that mapping. None while it holds none.
        is_unknown: Something that the source does not show went here, so nothing in it is judged any more.
        is_item: It is in a list or a dict, where OmegaConf lets a container pass for a single value.
    """

    def __init__(self, shape: Shape = UNTYPED, *, is_unknown: bool = False, is_item: bool = False) -> None:
        self.shape, self.is_item = shape, is_item
        self.section: Section | None = None
        self.children: dict[str, _Slot] | None = None
        self.is_unknown = is_unknown

    @property
    def bare(self) -> Shape:
        shape = self.shape
        while isinstance(shape, Wrapper):
            shape = shape.inner
        return shape


class StructuredMerge:
    """Takes the layers in their order. A stored mapping has its class as its `form`.

    Attributes:
        sections: The class that each key was held to.
        unread: The keys below which the program may store more than its source shows.
    """

    def __init__(self, mistakes: Mistakes, defaults_of: Callable[[Section], Node]) -> None:
        self._mistakes, self._defaults_of = mistakes, defaults_of
        self.sections: dict[KeyPath, Section] = {}
        self.unread: set[KeyPath] = set()
        self._root = _Slot()
        self._root.children = {"hydra": _Slot(is_unknown=True)}
        self._values = 0

    def add(self, layer: Node) -> Node:
        """The layer as plain data, with the conversions and the defaults that its types bring. Raises Fatal."""
        self._values = 0
        return self._merge(self._root, layer, (), is_stored=False)

    def override(self, path: KeyPath, value: Node) -> Node:
        """The value as the field at this path would hold it."""
        slot: _Slot | None = self._root
        for key in path:
            slot = slot.children.get(key) if slot and slot.children and not slot.is_unknown else None
        if slot and isinstance(value, ScalarNode) and isinstance(slot.bare, Leaf):
            return self._merge(slot, value, path, is_stored=False)
        return value

    def _merge(self, slot: _Slot, node: Node, path: KeyPath, *, is_stored: bool) -> Node:
        if is_unknown(node):
            self._leave_open(slot, path)
            return node
        if isinstance(node, ScalarNode) and node.text == "???":
            return node
        if is_computed(node):
            slot.is_unknown |= not isinstance(slot.bare, Leaf)  # a later mapping merges into what it names
            return node

        is_judged = not (is_stored or slot.is_unknown)
        if is_judged and not _has_kind(slot, node):
            self._mistakes.unfit(node, slot.shape, path)
            slot.is_unknown = True
        if isinstance(node, MappingNode):
            return self._mapping(slot, node, path, is_stored=is_stored or node.form is not None)
        if isinstance(node, SequenceNode):
            return self._list(slot, node, path, is_stored=is_stored)
        slot.children = slot.section = None
        self.sections.pop(path, None)
        if isinstance(node, ScalarNode) and isinstance(leaf := slot.bare, Leaf) and not is_null(node):
            return self._scalar(node, leaf, path, is_judged=is_judged)
        return node

    def _count(self, values: int, at: Node) -> None:
        """A few classes that each hold the one before twice would fill the memory."""
        self._values += values
        check_size(self._values, 0, at)

    def _leave_open(self, slot: _Slot, path: KeyPath) -> None:
        if not isinstance(slot.bare, Leaf):
            slot.is_unknown = True
            self.unread.add(path)
            self.sections.pop(path, None)

    def _scalar(self, node: ScalarNode, leaf: Leaf, path: KeyPath, *, is_judged: bool) -> Node:
        cls, written = _class_of(leaf), read_untyped(node)
        if cls is None or cls is type(written):
            return node
        try:
            value = converted(cls, written)
        except ValueError:
            if is_judged:
                expected = choice_leaf(list(cls.__members__)) if issubclass(cls, enum.Enum) else leaf
                self._mistakes.unfit(node, expected, path)
            return node
        return nodes_of(value, node) if cls in _CONVERTED and type(value) is not type(written) else node

    def _list(self, slot: _Slot, node: SequenceNode, path: KeyPath, *, is_stored: bool) -> Node:
        shape = slot.bare
        item = shape.item if isinstance(shape, Items) and shape.build is list else UNTYPED
        if item is UNTYPED and not is_stored:
            return node
        self._count(len(node.items), node)
        items = []
        for index, each in enumerate(node.items):
            child = _Slot(item, is_unknown=slot.is_unknown, is_item=True)
            items.append(self._merge(child, each, (*path, str(index)), is_stored=is_stored))
        return SequenceNode(items, *node.position)

    def _mapping(self, slot: _Slot, node: MappingNode, path: KeyPath, *, is_stored: bool) -> Node:
        shape, below = slot.bare, None
        if slot.children is None:
            slot.children = {}
            if isinstance(shape, Section) and node.form in (None, PLAIN_DICT):
                below = self._merge(slot, self._defaults_of(shape), path, is_stored=True)
            elif isinstance(shape, Either):  # a class that cannot be read has defaults too
                self._leave_open(slot, path)
        if node.form is not None:
            self._take_class(slot, node.form, path)

        self._count(len(node.entries), node)
        entries = {}
        for key, value in node.entries.items():
            child = slot.children.get(key)
            if child is None and slot.section and not (is_stored or slot.is_unknown or slot.section.is_open):
                self._mistakes.unknown(node, slot.section, path, key)
            if child is None:
                child = slot.children[key] = _Slot(shape.value, is_item=True) if isinstance(shape, Keyed) else _Slot()
            child.is_unknown |= slot.is_unknown
            if node.form is not None and key in node.form.fields:
                _declare(child, node.form.fields[key].shape)
            entries[key] = self._merge(child, value, (*path, key), is_stored=is_stored)
        return _over(below, MappingNode(entries, node.keys, *node.position))

    def _take_class(self, slot: _Slot, section: Section, path: KeyPath) -> None:
        if section is UNREAD:
            self._leave_open(slot, path)
            return
        if section is PLAIN_DICT:
            return
        slot.section = section
        if section.is_open:
            self.unread.add(path)
        if not slot.is_unknown:
            self.sections[path] = section


def _declare(slot: _Slot, shape: Shape) -> None:
    """Where two classes give one key different types, which of them holds depends on OmegaConf's release."""
    if slot.shape is UNTYPED:
        slot.shape = shape
    elif slot.shape.name != shape.name:
        slot.shape = UNTYPED


def _class_of(leaf: Leaf) -> type | None:
    """None for a type that OmegaConf does not convert to."""
    if leaf.choices:
        return leaf.cls if isinstance(leaf.cls, enum.EnumMeta) else None
    return leaf.cls if leaf.cls in (*_CONVERTED, pathlib.Path) else None


def _has_kind(slot: _Slot, node: Node) -> bool:
    """Whether the slot takes a mapping, a list, a single value or null, as this node is."""
    shape = slot.bare
    if not isinstance(node, MappingNode | SequenceNode | ScalarNode):
        return True
    if not isinstance(shape, Leaf | Items | Keyed | Section):
        return True
    if is_null(node):
        return is_optional(slot.shape)
    if isinstance(shape, Leaf):
        return isinstance(node, ScalarNode) or slot.is_item
    return isinstance(node, SequenceNode if isinstance(shape, Items) else MappingNode)


def _over(below: Node | None, node: Node) -> Node:
    if below is not None and isinstance(node, ScalarNode) and node.text == "???":
        return below
    if not (isinstance(below, MappingNode) and isinstance(node, MappingNode)):
        return node
    entries = {key: _over(below.entries.get(key), value) for key, value in node.entries.items()}
    return MappingNode(below.entries | entries, below.keys | node.keys, *node.position)
