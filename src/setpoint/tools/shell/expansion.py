"""Makes words of a stretch of shell text: it puts in variables, splits at spaces, and removes quotes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from setpoint.tools.shell.syntax import COMMENT_IN_BACKTICKS, PLAIN_VARIABLE
from setpoint.tools.shell.text import OPEN, ShellText
from setpoint.tools.shell.variables import ARGUMENTS, Variables, VariableValue, plain

MAX_CHARS = 100_000  # in one expansion: a few variables that each repeat the one before would fill the memory

_IN_BOTH = rf"\\\n|{COMMENT_IN_BACKTICKS}|(?P<variable>{PLAIN_VARIABLE})"
_UNQUOTED = re.compile(rf"(?s){_IN_BOTH}|(?P<space>[ \t\n]++)|\\(?P<escaped>.)|(?P<plain>[^\\][^ \t\n\\$`]*+)")
_QUOTED = re.compile(rf'(?s){_IN_BOTH}|\\(?P<escaped>[$`"\\])|(?P<plain>.[^\\$`]*+)')
_FIELDS = re.compile(r"(?P<space>[ \t\n]++)|[^ \t\n]++")
_BRACES = re.compile(r"\{[^{}\s]*(?:,|\.\.)")
_PARAMETER = re.compile(r"\$\{(?P<name>\w+|[@*])(?:\[(?P<index>[@*]|\d{1,6})\])?(?:\}|(?P<operator>:?[-=+?]))")
_COMPUTED = (
    "simple_expansion",
    "arithmetic_expansion",
    "process_substitution",
    "brace_expression",
    "translated_string",
)
_OWN_RULES = {*_COMPUTED, "expansion", "string", "raw_string", "ansi_c_string", "command_substitution", "comment"}

Piece = ShellText | None  # None ends a word


class Expander:
    """For the nodes of one parse of `text`.

    Args:
        variables: Gives those that hold now.
        output_of: Gives what the commands in a `$(...)` print.
    """

    def __init__(
        self, text: ShellText, variables: Callable[[], Variables], output_of: Callable[[Node], ShellText]
    ) -> None:
        self.text = text
        self._variables, self._output_of = variables, output_of

    def words(self, nodes: list[Node]) -> list[ShellText]:
        """Those of nodes that follow each other."""
        if not nodes:
            return []
        words: list[ShellText] = []
        parts: list[ShellText] = []
        for piece in [*self._limited(nodes, is_quoted=False), None]:
            if piece is not None:
                parts.append(piece)
            elif parts:
                words.append(ShellText.joined(parts))
                parts = []
        return words

    def assigned(self, node: Node) -> ShellText:
        """The value of an assignment, which is not split."""
        space = self.made(" ", node)
        return ShellText.joined(piece or space for piece in self._limited([node], is_quoted=True))

    def written(self, node: Node) -> str:
        return self.text.chars[node.start_byte : node.end_byte]

    def made(self, chars: str, node: Node) -> ShellText:
        """Text that stands in the place of a node."""
        offsets = self.text.offsets
        return ShellText.made(chars, offsets[min(node.start_byte, len(offsets) - 1)])

    def _limited(self, nodes: list[Node], *, is_quoted: bool) -> list[Piece]:
        pieces, size = [], 0
        for piece in self._pieces(nodes[0].start_byte, nodes[-1].end_byte, nodes, _UNQUOTED, is_quoted):
            pieces.append(piece)
            size += len(piece.chars) + 1 if piece else 1
            if size > MAX_CHARS:
                return [self.made(OPEN, nodes[0])]
        return pieces

    def _pieces(
        self, start: int, end: int, nodes: list[Node], literals: re.Pattern[str], is_quoted: bool
    ) -> Iterator[Piece]:
        """The grammar ends a word at a backslash and a line's end, so what lies between the nodes is read too."""
        for node in _with_own_rules(nodes):
            own_start = node.end_byte - len(self.written(node).lstrip(" \t\n\\"))  # a `$` may bring what is before it
            if own_start >= start:
                yield from self._literal(start, own_start, literals, is_quoted)
                yield from self._of_node(node, own_start, is_quoted)
                start = node.end_byte
        yield from self._literal(start, end, literals, is_quoted)

    def _literal(self, start: int, end: int, pattern: re.Pattern[str], is_quoted: bool) -> Iterator[Piece]:
        for found in pattern.finditer(self.text.chars, start, end):
            if found.lastgroup == "space":
                yield None
            elif found.lastgroup == "variable":
                offset = self.text.offsets[found.start()]
                items = self._items(found[0][1:], None, offset)
                yield from _put_in([ShellText.made(OPEN, offset)] if items is None else items, is_quoted)
            elif found.lastgroup:
                piece = self.text.part(*found.span(found.lastgroup))
                has_braces = pattern is _UNQUOTED and "{" in piece.chars and _BRACES.search(piece.chars)
                yield piece.with_chars(piece.chars.replace("{", OPEN)) if has_braces else piece

    def _of_node(self, node: Node, start: int, is_quoted: bool) -> Iterator[Piece]:
        kind, end = node.type, node.end_byte
        if kind == "string":
            pieces = list(self._pieces(start + 1, end - 1, node.children, _QUOTED, True))
            is_empty_array = not pieces and end - start > 2
            yield from pieces if pieces or is_empty_array else [ShellText()]
        elif kind == "raw_string":
            yield self.text.part(start + 1, end - 1)
        elif kind == "ansi_c_string" and "\\" not in self.written(node):
            yield self.text.part(start + 2, end - 1)
        elif kind == "expansion":
            yield from self._parameter(node, start, is_quoted)
        elif kind == "command_substitution":
            yield from _put_in([self._output_of(node)], is_quoted)
        elif kind != "comment":
            yield self.made(OPEN, node)

    def _parameter(self, node: Node, start: int, is_quoted: bool) -> Iterable[Piece]:
        """A variable that the script does not set is open, unless it has a default."""
        unknown = [self.made(OPEN, node)]
        found = _PARAMETER.match(self.text.chars, start, node.end_byte)
        if found is None:
            return unknown
        operator = found["operator"] or ""
        items = self._items(found["name"], found["index"], unknown[0].offsets[0])
        is_set = items is not None and (not operator.startswith(":") or any(item.chars for item in items))
        if operator.endswith("+") and (items is None or any(item.is_open for item in items)):
            return unknown
        if operator.endswith("+") and not is_set:
            return _put_in([ShellText()], is_quoted)
        if operator.endswith("+") or (operator.endswith(("-", "=")) and not is_set):
            return self._operand(node, found, is_quoted)
        return _put_in(unknown if items is None else items, is_quoted)

    def _operand(self, node: Node, found: re.Match[str], is_quoted: bool) -> list[Piece]:
        literals = _QUOTED if is_quoted else _UNQUOTED
        pieces = list(self._pieces(found.end(), node.end_byte - 1, node.children, literals, is_quoted))
        if found["operator"].endswith("="):
            self._variables()[found["name"]] = plain(
                ShellText.joined(piece or self.made(" ", node) for piece in pieces)
            )
        return pieces or list(_put_in([ShellText()], is_quoted))

    def _items(self, name: str, index: str | None, offset: int) -> list[ShellText] | None:
        """None if the script does not set it."""
        if name.isdecimal() and name != "0":
            name, index = ARGUMENTS, str(int(name[:6]) - 1)
        elif name in ("@", "*"):
            name, index = ARGUMENTS, name
        value: VariableValue | None = self._variables().get(name)
        if value is None:
            return None
        if index == "@":
            return list(value.items)
        if index == "*":
            return [
                ShellText.joined(part for item in value.items for part in (ShellText.made(" ", offset), item)).part(1)
            ]
        number = int(index or 0)
        if number >= len(value.items) or any(item.is_open for item in value.items[:number]):
            return None
        return [value.items[number]]


def _with_own_rules(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.type in _OWN_RULES:
            yield node
        elif node.child_count:
            yield from _with_own_rules(node.children)


def _put_in(items: list[ShellText], is_quoted: bool) -> Iterator[Piece]:
    for number, item in enumerate(items):
        if number:
            yield None
        yield from [item] if is_quoted else _fields(item)


def _fields(text: ShellText) -> Iterator[Piece]:
    for found in _FIELDS.finditer(text.chars):
        yield None if found["space"] else text.part(*found.span())
