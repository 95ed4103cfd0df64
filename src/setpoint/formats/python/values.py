"""The values of a Python config while it is evaluated. Containers remember where each of their items was written."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from setpoint.diagnostics.limits import MAX_NESTING, MAX_TEXT, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import read_untyped


class Imported:
    """A name from another module, which stays a dotted name."""

    def __init__(self, name: str) -> None:
        self.name = name


class PlacedDict(dict[Any, Any]):
    """One that `is_inherited` acts as mmengine's `ConfigDict`: it copies what it is given, and `update` goes deep."""

    __slots__ = ("is_inherited", "places")

    def __init__(self, *, is_inherited: bool = False) -> None:
        self.is_inherited = is_inherited
        self.places: dict[Any, Span] = {}


class PlacedList(list[Any]):
    written: tuple[tuple[Any, Span], ...] = ()  # its first items, with their places


class PlacedTuple(tuple[Any, ...]):
    written: tuple[tuple[Any, Span], ...] = ()


def placed_sequence(kind: type[PlacedList | PlacedTuple], pairs: Iterable[tuple[Any, Span]]) -> Any:
    written = tuple(pairs)
    sequence = kind(item for item, _ in written)
    sequence.written = written
    return sequence


def places_of(sequence: Any, at: Span) -> list[tuple[Any, Span]]:
    """An item that has moved, or was computed, is at the place of the whole."""
    written = getattr(sequence, "written", ())
    return [
        written[index] if index < len(written) and written[index][0] is item else (item, at)
        for index, item in enumerate(sequence)
    ]


def copied(value: Any, at: Span, *, as_inherited: bool = False) -> Any:
    """A deep copy. The caller has paid for its size."""
    if isinstance(value, dict):
        copy = PlacedDict(is_inherited=as_inherited or getattr(value, "is_inherited", False))
        copy.update({key: copied(item, at, as_inherited=as_inherited) for key, item in value.items()})
        copy.places = dict(getattr(value, "places", ()))
        return copy
    if isinstance(value, list | tuple):
        pairs = ((copied(item, place, as_inherited=as_inherited), place) for item, place in places_of(value, at))
        return placed_sequence(PlacedList if isinstance(value, list) else PlacedTuple, pairs)
    return value


def key_text(key: Any) -> str:
    if isinstance(key, str):
        return key
    return "null" if key is None else str(key).lower()


class Kinds(NamedTuple):
    """What nodes do not show of the values that they were made from."""

    tuples: set[Node]
    names: set[Node]


def value_of(node: Node, kinds: Kinds) -> Any:
    """A fresh copy of what a base has."""
    if isinstance(node, MappingNode):
        value = PlacedDict(is_inherited=True)
        for text, item in node.entries.items():
            key = value_of(node.keys[text], kinds)
            value[key], value.places[key] = value_of(item, kinds), item
        return value
    if isinstance(node, SequenceNode):
        pairs = ((value_of(item, kinds), item) for item in node.items)
        return placed_sequence(PlacedTuple if node in kinds.tuples else PlacedList, pairs)
    if isinstance(node, ScalarNode):
        return Imported(node.text) if node in kinds.names else read_untyped(node)
    return getattr(node, "value", None)


class NodeMaker:
    """Writes values out as nodes, within the limits on size. Raises Fatal."""

    def __init__(self, kinds: Kinds) -> None:
        self.values = self.text = 0
        self._kinds = kinds

    def node(self, value: Any, at: Span, depth: int = 0) -> Node:
        self.values += 1
        if self.values > MAX_VALUES or self.text > MAX_TEXT:
            check_size(self.values, self.text, at)
        if isinstance(value, str):
            self.text += len(value)
            return ScalarNode(value, QUOTED, at.source, at.line, at.column, at.length)
        if value is None or isinstance(value, int | float):
            return ValueNode(value, at)
        if isinstance(value, Imported):
            self._kinds.names.add(name := ScalarNode(value.name, QUOTED, *at.position))
            return name
        if depth >= MAX_NESTING:
            raise too_deep(at)
        if isinstance(value, dict):
            return self._mapping(value, at, depth + 1)
        if isinstance(value, range):
            check_size(self.values + abs((value.stop - value.start) // value.step), 0, at)
        elif not isinstance(value, list | tuple):
            raise Fatal("unknown-dialect", f"a `{type(value).__name__}` cannot be a value of a Python config", at)
        sequence = SequenceNode(
            [self.node(item, place, depth + 1) for item, place in places_of(value, at)], *at.position
        )
        if isinstance(value, tuple):
            self._kinds.tuples.add(sequence)
        return sequence

    def _mapping(self, value: dict[Any, Any], at: Span, depth: int) -> MappingNode:
        mapping, places = MappingNode({}, {}, *at.position), getattr(value, "places", {})
        for key, item in value.items():
            place = places.get(key, at)
            text = key_text(key)
            if text in mapping.entries or isinstance(key, tuple | Imported):
                raise Fatal("unknown-dialect", "keys must be single values that differ as text", place)
            mapping.entries[text], mapping.keys[text] = self.node(item, place, depth), self.node(key, place)
        return mapping
