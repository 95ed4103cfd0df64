"""The nodes of a layer. Sources build them; nothing changes one afterwards, so they can be shared."""

from __future__ import annotations

from collections import abc
from typing import Any

from setpoint.diagnostics.spans import Source, Span

# How a scalar was written.
PLAIN = 0  # unquoted, in a file
QUOTED = 1
WORD = 2  # a whole flag or variable, which may yet turn out to spell a list or a mapping
ITEM = 3  # unquoted, inside such a word

KeyPath = tuple[str, ...]


class Node(Span):
    __slots__ = ()


class ScalarNode(Node):
    """Text whose type is not yet known."""

    __slots__ = ("style", "text")

    def __init__(self, text: str, style: int, source: Source, line: int = 0, column: int = 0, length: int = 0) -> None:
        self.text = text
        self.style = style
        self.source = source
        self.line = line
        self.column = column
        self.length = length

    @property
    def is_scalar(self) -> bool:
        return True


class SequenceNode(Node):
    __slots__ = ("items",)

    def __init__(self, items: list[Node], source: Source, line: int = 0, column: int = 0, length: int = 0) -> None:
        self.items = items
        self.source = source
        self.line = line
        self.column = column
        self.length = length


class MappingNode(Node):
    __slots__ = ("bases", "entries", "form", "keys", "replaces")

    def __init__(
        self,
        entries: dict[str, Node],
        keys: dict[str, Node],
        source: Source,
        line: int = 0,
        column: int = 0,
        length: int = 0,
        *,
        form: Any = None,
    ) -> None:
        self.entries = entries
        self.keys = keys  # the node of each key, where it has one: its place, and its own type
        self.source = source
        self.line = line
        self.column = column
        self.length = length
        self.bases: tuple[MappingNode, ...] = ()  # files that apply here first
        self.replaces = False  # it takes the place of what earlier layers set, instead of merging
        self.form = form  # once merged: the section that it was found to be


class TaggedNode(Node):
    """A YAML node with a tag of the file's own."""

    __slots__ = ("node", "tag")

    def __init__(self, tag: str, node: Node) -> None:
        super().__init__(*node.position)
        self.tag = tag
        self.node = node


class ValueNode(Node):
    """A Python object: a default, a preset, or part of one."""

    __slots__ = ("_at_scalar", "trusted", "value")

    def __init__(self, value: Any, at: Span, *, trusted: bool = False) -> None:
        super().__init__(*at.position)
        self.value = value
        self.trusted = trusted  # it stood in an instance of the schema, so it is used as it is
        self._at_scalar = at.is_scalar

    @property
    def is_scalar(self) -> bool:
        return self._at_scalar


def dotted(path: KeyPath) -> str:
    return ".".join(f'"{key}"' if "." in key or not key else key for key in path)


def is_within(path: KeyPath, others: abc.Collection[KeyPath]) -> bool:
    """Whether it is one of the others, or lies inside one."""
    return any(path[:end] in others for end in range(len(path) + 1))
