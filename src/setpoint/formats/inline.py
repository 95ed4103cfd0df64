"""Lists and mappings written in one word: `[1, 2]`, `(1, 2)`, `1,2`, `{tp: 2}` and JSON.

A YAML parser cannot do this: it knows no parentheses, wants a space after each colon, and would split
`${env:A,b}` at its brace and comma.
"""

from __future__ import annotations

import json
import re

from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES
from setpoint.diagnostics.spans import Source
from setpoint.formats.nodes import ITEM, QUOTED, MappingNode, Node, ScalarNode, SequenceNode

_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""


class InlineError(ValueError):
    """The word is not well formed. The message never quotes it, as it may be a secret."""


def parse_inline(scalar: ScalarNode) -> SequenceNode | MappingNode:
    """Read a word as a container. Without brackets it is a list of what stands between the commas."""
    reader = _Reader(scalar)
    if reader.peek() in _CLOSERS:
        node = reader.container(1)
        if not reader.peek():
            return node
        reader.index = 0
    return SequenceNode(reader.items("", 1), *reader.position(0, len(scalar.text)))


def _text_column(scalar: ScalarNode) -> int | None:
    """The column at which the scalar's text starts, if its file has that text on one line and without escapes."""
    line = scalar.source.line(scalar.line) or ""
    start = scalar.column - 1
    index = line.rfind(scalar.text, start, start + scalar.length)
    return index + 1 if index >= 0 and scalar.length else None


class _Reader:
    def __init__(self, scalar: ScalarNode) -> None:
        self.text = scalar.text
        self.word = scalar
        self.column = _text_column(scalar)
        self.index = 0
        self.values = 0

    def position(self, start: int, end: int) -> tuple[Source, int, int, int]:
        """The place of a part of the text. Where that is unknown, the start of the whole word."""
        if self.column is None:
            return self.word.source, self.word.line, self.word.column, 0
        return self.word.source, self.word.line, self.column + start, end - start

    def peek(self) -> str:
        while self.text[self.index : self.index + 1].isspace():
            self.index += 1
        return self.text[self.index : self.index + 1]

    def container(self, depth: int) -> SequenceNode | MappingNode:
        if depth > MAX_NESTING:
            raise InlineError(f"the nesting is deeper than the limit of {MAX_NESTING} levels")
        closer = _CLOSERS[self.peek()]
        start = self.index
        self.index += 1
        if closer != "}":
            return SequenceNode(self.items(closer, depth), *self.position(start, self.index))
        entries, keys = self.entries(depth)
        source, line, column, length = self.position(start, self.index)
        return MappingNode(entries, keys, source, line, column, length=length)

    def more(self, closer: str, first: bool) -> bool:
        """Step over the comma before the next item, or over the closing bracket."""
        if not first and self.peek() == ",":
            self.index += 1
        elif not first and self.peek() not in (closer, ""):
            raise InlineError(f"a comma is missing before character {self.index + 1}")
        if self.peek() == closer:
            self.index += len(closer)
            return False
        if not self.peek():
            raise InlineError(f"the closing `{closer}` is missing")
        return True

    def items(self, closer: str, depth: int) -> list[Node]:
        items: list[Node] = []
        while self.more(closer, not items):
            items.append(self.value(depth))
        return items

    def entries(self, depth: int) -> tuple[dict[str, Node], dict[str, Node]]:
        """The value under each name, and the node of each key."""
        entries: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        while self.more("}", not entries):
            key = self.scalar(",:=")
            if self.peek() not in (":", "="):
                raise InlineError(f"a colon is missing before character {self.index + 1}")
            if key.text in entries:
                raise InlineError(f"the key before character {self.index + 1} is given twice")
            self.index += 1
            keys[key.text], entries[key.text] = key, self.value(depth)
        return entries, keys

    def value(self, depth: int) -> Node:
        self.values += 1
        if self.values > MAX_VALUES:
            raise InlineError(f"it has more than the limit of {MAX_VALUES:,} values")
        return self.container(depth + 1) if self.peek() in _CLOSERS else self.scalar(",")

    def scalar(self, stops: str) -> ScalarNode:
        first = self.peek()
        start = self.index
        if first in ("'", '"'):
            text = self.quoted()
            return ScalarNode(text, QUOTED, *self.position(start, self.index))
        open_brackets = 0
        while self.index < len(self.text):
            char = self.text[self.index]
            if not open_brackets and (char in stops or char in ")]}"):
                break
            open_brackets += (char in _CLOSERS) - (char in ")]}")
            self.index += 1
        if self.index == start:
            raise InlineError(f"an item is missing at character {start + 1}")
        text = self.text[start : self.index].rstrip()
        return ScalarNode(text, ITEM, *self.position(start, start + len(text)))

    def quoted(self) -> str:
        match = re.compile(_QUOTED, re.DOTALL).match(self.text, self.index)
        if match is None:
            raise InlineError(f"the quote at character {self.index + 1} is never closed")
        self.index = match.end()
        if match[0][0] == "'":
            return match[0][1:-1].replace("''", "'")
        try:
            return str(json.loads(match[0], strict=False))
        except ValueError:
            raise InlineError("a backslash in double quotes starts an escape; use single quotes for a path") from None
