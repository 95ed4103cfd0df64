"""The values of a Python config while it is evaluated. Containers remember where each of their items was written."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from setpoint.diagnostics.limits import MAX_NESTING, MAX_TEXT, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import read_untyped

_NUMBERS = (int, float)
_SEQUENCES = (list, tuple)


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
    sequence = kind([item for item, _ in written])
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
    if isinstance(value, _SEQUENCES):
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
    if type(node) is ScalarNode:
        if node in kinds.names:
            return Imported(node.text)
        return node.text if node.style == QUOTED else read_untyped(node)
    if isinstance(node, MappingNode):
        value = PlacedDict(is_inherited=True)
        for text, item in node.entries.items():
            key = value_of(node.keys[text], kinds)
            value[key], value.places[key] = value_of(item, kinds), item
        return value
    if isinstance(node, SequenceNode):
        pairs = ((value_of(item, kinds), item) for item in node.items)
        return placed_sequence(PlacedTuple if node in kinds.tuples else PlacedList, pairs)
    return getattr(node, "value", None)


class _Made(NamedTuple):
    value: object  # is held so that its id stays its own
    mapping: MappingNode
    depth: int
    values: int
    text: int


class NodeMaker:
    """Writes values out as nodes, within the limits on size. Raises Fatal.

    If it `is_compact`, a dict in several places shares its items' nodes. `repeated` counts those among the `values`.
    """

    def __init__(self, kinds: Kinds, *, is_compact: bool) -> None:
        self._is_compact = is_compact
        self.values = self.text = self.repeated = 0
        self._read_values = self._read_text = 0
        self._made: dict[int, _Made] = {}  # by the id of the dict
        self._shared: dict[int, _Made] = {}  # by the id of the node's entries
        self._kinds = kinds

    def inherited(self, node: Node, depth: int = 0, *, is_shared: bool) -> Any:
        """As `value_of`, within the limit on values.

        It `is_shared` for a file that changes nothing in place. Its dicts then go back to the nodes they came from.
        """
        self._read_values += 1
        if type(node) is ScalarNode:
            self._read_text += len(node.text)
        elif type(node) is SequenceNode:
            pairs = [(self.inherited(item, depth + 1, is_shared=is_shared), item) for item in node.items]
            return placed_sequence(PlacedTuple if node in self._kinds.tuples else PlacedList, pairs)
        elif type(node) is MappingNode:
            return self._inherited_dict(node, depth + 1, is_shared=is_shared)
        return value_of(node, self._kinds)

    def _inherited_dict(self, node: MappingNode, depth: int, *, is_shared: bool) -> object:
        if self._read_values > MAX_VALUES:
            check_size(self._read_values, 0, node)
        if made := self._shared.get(id(node.entries)):
            self._read_values += made.values
            self._read_text += made.text
            return made.value
        value, values, text = PlacedDict(is_inherited=True), self._read_values, self._read_text
        for name, item in node.entries.items():
            key = value_of(node.keys[name], self._kinds)
            value[key], value.places[key] = self.inherited(item, depth, is_shared=is_shared), item
        self._read_values += len(value)
        self._read_text += sum(map(len, node.entries))
        if is_shared:
            made = _Made(value, node, depth, self._read_values - values, self._read_text - text)
            self._shared[id(node.entries)] = self._made[id(value)] = made
        return value

    def node(self, value: Any, at: Span, depth: int = 0) -> Node:
        self.values += 1
        if self.values > MAX_VALUES or self.text > MAX_TEXT:
            check_size(self.values, self.text, at)
        if isinstance(value, str):
            self.text += len(value)
            return ScalarNode(value, QUOTED, at.source, at.line, at.column, at.length)
        if value is None or isinstance(value, _NUMBERS):
            return ValueNode(value, at)
        if isinstance(value, Imported):
            self._kinds.names.add(name := ScalarNode(value.name, QUOTED, at.source, at.line, at.column, at.length))
            return name
        if depth >= MAX_NESTING:
            raise too_deep(at)
        if isinstance(value, dict):
            make = self._shared_mapping if self._is_compact else self._mapping
            return make(value, at, depth + 1)
        if isinstance(value, range):
            check_size(self.values + abs((value.stop - value.start) // value.step), 0, at)
        elif not isinstance(value, _SEQUENCES):
            raise Fatal("unknown-dialect", f"a `{type(value).__name__}` cannot be a value of a Python config", at)
        sequence = SequenceNode(
            [self.node(item, place, depth + 1) for item, place in places_of(value, at)], *at.position
        )
        if isinstance(value, tuple):
            self._kinds.tuples.add(sequence)
        return sequence

    def _shared_mapping(self, value: dict[Any, Any], at: Span, depth: int) -> MappingNode:
        made = self._made.get(id(value))
        if made and depth <= made.depth:
            self.values += made.values
            self.repeated += made.values
            self.text += made.text
            return MappingNode(made.mapping.entries, made.mapping.keys, at.source, at.line, at.column, at.length)
        values, text = self.values, self.text
        mapping = self._mapping(value, at, depth)
        self._made[id(value)] = _Made(value, mapping, depth, self.values - values, self.text - text)
        return mapping

    def _mapping(self, value: dict[Any, Any], at: Span, depth: int) -> MappingNode:
        # The hot loop of a check: text is written out in place, without a call to `node`.
        entries: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        places = getattr(value, "places", {})
        for key, item in value.items():
            place = places.get(key, at)
            is_text = type(key) is str
            text = key if is_text else key_text(key)
            if text in entries or (not is_text and isinstance(key, tuple | Imported)):
                raise Fatal("unknown-dialect", "keys must be single values that differ as text", place)
            entries[text] = self.node(item, place, depth)
            if is_text:
                self.values += 1
                self.text += len(key)
                keys[text] = ScalarNode(key, QUOTED, place.source, place.line, place.column, place.length)
            else:
                keys[text] = self.node(key, place)
        return MappingNode(entries, keys, at.source, at.line, at.column, at.length)
