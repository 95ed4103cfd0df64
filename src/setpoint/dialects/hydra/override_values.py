"""Reads the value of an override, in Hydra's grammar."""

from __future__ import annotations

import re
from typing import Any

from setpoint.argv.words import Word
from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.store import nodes_of
from setpoint.formats.nodes import ITEM, QUOTED, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import read_untyped

_CALL = r"(int|float|str|bool|json_str|sort|shuffle|extend_list|choice|range|interval|tag|glob)\s*+\("
_KEYWORD = r"\s*+([a-z]++)\s*+="
_ESCAPABLE = tuple("\\()[]{}:=, \t")


class Malformed(ValueError):
    """Its arguments are the end of a sentence about the value, and perhaps a remedy."""


def read_value(word: Word, key_at: Span) -> Any:
    """A node, or one of the tuples of `functions`. A word with no span gets its key's place. Raises Malformed."""
    reader = _Reader(word, key_at)
    if not reader.peek():
        return ScalarNode("", QUOTED, *word.place(key_at).position)
    values = [reader.term(",", 0)]
    while reader.peek() == ",":
        reader.index += 1
        values.append(reader.term(",", 0))
    if reader.peek():
        raise Malformed(f"goes on after its end, at character {reader.index + 1}", "put all of it in quotes")
    if len(values) == 1:
        return values[0]
    return _called("choice", values, {}, word.place(key_at))


def _called(name: str, arguments: list[Any], keywords: dict[str, Any], at: Span) -> Any:
    from setpoint.dialects.hydra.functions import call

    try:
        result = call(name, list(map(_data, arguments)), {key: _data(item) for key, item in keywords.items()})
    except ValueError as error:
        raise Malformed(str(error), "if it is text, put it in quotes") from None
    return result if isinstance(result, tuple) else nodes_of(result, at)


def _data(node: Any) -> Any:
    if isinstance(node, MappingNode):
        return {_data(node.keys[key]): _data(item) for key, item in node.entries.items()}
    if isinstance(node, SequenceNode):
        return [_data(item) for item in node.items]
    if isinstance(node, ScalarNode):
        return read_untyped(node)
    if isinstance(node, ValueNode):
        return node.value
    return node


class _Reader:
    """Interpolations stay text. Characters that Hydra's lexer refuses, but that mean nothing here, are text too."""

    def __init__(self, word: Word, key_at: Span) -> None:
        self.word = word
        self.text = word.text
        self.key_at = key_at
        self.index = 0

    def place(self, start: int, end: int) -> Span:
        return self.word.part(start, end).place(self.key_at)

    def peek(self) -> str:
        while self.text[self.index : self.index + 1].isspace():
            self.index += 1
        return self.text[self.index : self.index + 1]

    def expect(self, char: str, missing: str) -> None:
        if self.peek() != char:
            raise Malformed(f"lacks a `{missing}` at character {self.index + 1}")
        self.index += 1

    def term(self, stops: str, depth: int) -> Any:
        """A value or a call."""
        first = self.peek()
        if depth >= MAX_NESTING:
            raise Malformed(f"is nested deeper than the limit of {MAX_NESTING} levels")
        if first == "[":
            return self.sequence(depth)
        if first == "{":
            return self.mapping(depth)
        if "(" in self.text:  # most launches need not compile the pattern
            opening = re.compile(_CALL).match(self.text, self.index)
            if opening:
                return self.call(opening, depth)
        return self.scalar(stops)

    def call(self, opening: re.Match[str], depth: int) -> Any:
        name, self.index = opening[1], opening.end()
        arguments: list[Any] = []
        keywords: dict[str, Any] = {}
        while self.peek() != ")":
            if arguments or keywords:
                self.expect(",", ")")
            keyword = re.compile(_KEYWORD).match(self.text, self.index)
            if keyword:
                self.index = keyword.end()
                keywords[keyword[1]] = self.term(",)", depth + 1)
            elif keywords:
                raise Malformed(f"gives `{name}` an argument without a name after one with a name")
            else:
                arguments.append(self.term(",)", depth + 1))
        self.index += 1
        return _called(name, arguments, keywords, self.place(opening.start(), self.index))

    def sequence(self, depth: int) -> SequenceNode:
        start = self.index
        items: list[Node] = []
        self.index += 1
        while self.peek() != "]":
            if items:
                self.expect(",", "]")
            items.append(self.item(",]", depth))
        self.index += 1
        return SequenceNode(items, *self.place(start, self.index).position)

    def mapping(self, depth: int) -> MappingNode:
        start = self.index
        entries: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        self.index += 1
        while self.peek() != "}":
            if entries:
                self.expect(",", "}")
            key = self.scalar(":,}")
            self.expect(":", ":")
            keys[key.text] = key
            entries[key.text] = self.item(",}", depth)
        self.index += 1
        return MappingNode(entries, keys, *self.place(start, self.index).position)

    def item(self, stops: str, depth: int) -> Node:
        item = self.term(stops, depth + 1)
        if not isinstance(item, Node):
            raise Malformed("has a sweep or an `extend_list` inside a list or a mapping")
        return item

    def scalar(self, stops: str) -> ScalarNode:
        first = self.peek()
        return self.quoted(first) if first in ("'", '"') else self.bare(stops)

    def quoted(self, quote: str) -> ScalarNode:
        """Backslashes matter only before the quote."""
        start, text = self.index, ""
        self.index += 1
        while match := re.compile(rf"(?<!\\)(\\*+){quote}").search(self.text, self.index):
            backslashes, is_escaped = divmod(len(match[1]), 2)
            text += self.text[self.index : match.start()] + "\\" * backslashes
            self.index = match.end()
            if not is_escaped:
                return ScalarNode(text, QUOTED, *self.place(start, self.index).position)
            text += quote
        raise Malformed("has a quote that is never closed")

    def bare(self, stops: str) -> ScalarNode:
        start = end = self.index
        chars: list[str] = []
        kept = 0  # spaces at the end count only if they are escaped
        open_braces = 0  # of `${...}`
        style = ITEM
        while self.index < len(self.text):
            char = self.text[self.index]
            if char in stops and not open_braces:
                break
            self.index += 1
            is_escape = char == "\\" and not open_braces and self.text.startswith(_ESCAPABLE, self.index)
            if is_escape:
                char, style = self.text[self.index], QUOTED
                self.index += 1
            elif char == "{" and (open_braces or chars[-1:] == ["$"]):
                open_braces += 1
            elif char == "}" and open_braces:
                open_braces -= 1
            chars.append(char)
            if is_escape or not char.isspace():
                kept, end = len(chars), self.index
        if not kept:
            raise Malformed(f"lacks an item at character {self.index + 1}")
        return ScalarNode("".join(chars[:kept]), style, *self.place(start, end).position)
