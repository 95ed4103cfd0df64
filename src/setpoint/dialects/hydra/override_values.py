"""Reads the value of an override, in Hydra's grammar."""

from __future__ import annotations

import re
from typing import Any

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.hydra.store import nodes_of
from setpoint.formats.nodes import ITEM, QUOTED, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import read_untyped

_CALL = r"(int|float|str|bool|json_str|sort|shuffle|extend_list|choice|range|interval|tag|glob)\s*+\("


class Malformed(ValueError):
    """Its arguments are the end of a sentence about the value, and perhaps a remedy."""


def read_value(text: str, source: Source) -> Any:
    """A node, or one of the tuples of `functions`. Raises Malformed."""
    reader = _Reader(text, source)
    if not reader.peek():
        return ScalarNode("", QUOTED, source)
    values = [reader.term(",", 0)]
    while reader.peek() == ",":
        reader.index += 1
        values.append(reader.term(",", 0))
    if reader.peek():
        raise Malformed(f"goes on after its end, at character {reader.index + 1}", "put all of it in quotes")
    return values[0] if len(values) == 1 else _called("choice", values, {}, source)


def _called(name: str, arguments: list[Any], keywords: dict[str, Any], source: Source) -> Any:
    from setpoint.dialects.hydra.functions import call

    try:
        result = call(name, list(map(_data, arguments)), {key: _data(item) for key, item in keywords.items()})
    except ValueError as error:
        raise Malformed(str(error), "if it is text, put it in quotes") from None
    return result if isinstance(result, tuple) else nodes_of(result, Span(source))


def _data(node: Any) -> Any:
    if isinstance(node, MappingNode):
        return {_data(node.keys[key]): _data(item) for key, item in node.entries.items()}
    if isinstance(node, SequenceNode):
        return [_data(item) for item in node.items]
    return read_untyped(node) if isinstance(node, ScalarNode) else node.value if isinstance(node, ValueNode) else node


class _Reader:
    """Interpolations stay text. Characters that Hydra's lexer refuses, but that mean nothing here, are text too."""

    def __init__(self, text: str, source: Source) -> None:
        self.text = text
        self.source = source
        self.index = 0

    def peek(self) -> str:
        while self.text[self.index : self.index + 1].isspace():
            self.index += 1
        return self.text[self.index : self.index + 1]

    def term(self, stops: str, depth: int) -> Any:
        """A value or a call."""
        self.peek()
        if depth >= MAX_NESTING:
            raise Malformed(f"is nested deeper than the limit of {MAX_NESTING} levels")
        if "(" not in self.text or not (start := re.compile(_CALL).match(self.text, self.index)):
            return self.value(stops, depth)
        self.index = start.end()
        arguments: list[Any] = []
        keywords: dict[str, Any] = {}
        while self.peek() != ")":
            if arguments or keywords:
                self.expect(",", ")")
            if keyword := re.compile(r"\s*+([a-z]++)\s*+=").match(self.text, self.index):
                self.index = keyword.end()
                keywords[keyword[1]] = self.term(",)", depth + 1)
            elif keywords:
                raise Malformed(f"gives `{start[1]}` an argument without a name after one with a name")
            else:
                arguments.append(self.term(",)", depth + 1))
        self.index += 1
        return _called(start[1], arguments, keywords, self.source)

    def value(self, stops: str, depth: int) -> Node:
        first = self.peek()
        if first not in ("[", "{"):
            return self.quoted(first) if first in ("'", '"') else self.bare(stops)
        closer = "]" if first == "[" else "}"
        sequence, mapping = SequenceNode([], self.source), MappingNode({}, {}, self.source)
        self.index += 1
        while self.peek() != closer:
            if sequence.items:
                self.expect(",", closer)
            key = self.key() if first == "{" else None
            if key:
                self.expect(":", ":")
            if not isinstance(item := self.term("," + closer, depth + 1), Node):
                raise Malformed("has a sweep or an `extend_list` inside a list or a mapping")
            sequence.items.append(item)
            if key:
                mapping.keys[key.text], mapping.entries[key.text] = key, sequence.items[-1]
        self.index += 1
        return sequence if first == "[" else mapping

    def key(self) -> ScalarNode:
        first = self.peek()
        return self.quoted(first) if first in ("'", '"') else self.bare(":,}")

    def expect(self, char: str, missing: str) -> None:
        if self.peek() != char:
            raise Malformed(f"lacks a `{missing}` at character {self.index + 1}")
        self.index += 1

    def quoted(self, quote: str) -> ScalarNode:
        """Backslashes matter only before the quote."""
        parts, self.index = [], self.index + 1
        while match := re.compile(rf"(?<!\\)(\\*+){quote}").search(self.text, self.index):
            escaped = len(match[1]) % 2
            parts.append(self.text[self.index : match.start()] + "\\" * (len(match[1]) // 2) + quote * escaped)
            self.index = match.end()
            if not escaped:
                return ScalarNode("".join(parts), QUOTED, self.source)
        raise Malformed("has a quote that is never closed")

    def bare(self, stops: str) -> ScalarNode:
        text, kept, nesting, style = self.text, 0, 0, ITEM
        chars: list[str] = []
        self.peek()
        while self.index < len(text) and (nesting or text[self.index] not in stops):
            char, after = text[self.index], text[self.index + 1 : self.index + 2]
            if char == "\\" and after and after in "\\()[]{}:=, \t" and not nesting:
                chars.append(after)
                self.index, kept, style = self.index + 2, len(chars), QUOTED
                continue
            nesting += (char == "{" and bool(nesting or chars[-1:] == ["$"])) - (char == "}" and nesting > 0)
            chars.append(char)
            self.index, kept = self.index + 1, kept if char.isspace() else len(chars)
        if not kept:
            raise Malformed(f"lacks an item at character {self.index + 1}")
        return ScalarNode("".join(chars[:kept]), style, self.source)
