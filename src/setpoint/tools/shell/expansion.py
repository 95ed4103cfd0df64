"""Makes words of a stretch of shell text: it puts in variables, splits at spaces, and removes quotes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from setpoint.tools.shell.text import OPEN, Text
from setpoint.tools.shell.variables import ARGUMENTS, Value, Variables, plain

_MAX_CHARS = 100_000  # in one expansion: a few variables that each repeat the one before would fill the memory

_UNQUOTED = re.compile(r"(?s)(?P<space>[ \t\n]++)|\\\n|\\(?P<escaped>.)|(?P<plain>[^ \t\n\\]++)")
_QUOTED = re.compile(r'\\\n|\\(?P<escaped>[$`"\\])|(?P<plain>\\|[^\\]++)')
_FIELDS = re.compile(r"(?P<space>[ \t\n]++)|(?P<plain>[^ \t\n]++)")
_BRACES = re.compile(r"\{[^{}\s]*(?:,|\.\.)")
_PARAMETER = re.compile(
    r"\$(?P<bare>[A-Za-z_]\w*|[\d@*])"
    r"|\$\{(?P<name>\w+|[@*])(?:\[(?P<index>[@*]|\d{1,6})\])?(?:\}|(?P<operator>:?[-=+?]))"
)
_ONLY_COMMENT = re.compile(r"`\s*#[^`]*`")
_PARAMETERS = ("simple_expansion", "expansion")
_COMPUTED = ("arithmetic_expansion", "process_substitution", "brace_expression", "translated_string")
_OWN_RULES = {*_PARAMETERS, *_COMPUTED, "string", "raw_string", "ansi_c_string", "command_substitution", "comment"}

Piece = Text | None  # None ends a word


class Expander:
    """For the nodes of one parse of `text`.

    Args:
        variables: Gives those that hold now.
        output_of: Gives what the commands in a `$(...)` print.
    """

    def __init__(self, text: Text, variables: Callable[[], Variables], output_of: Callable[[Node], Text]) -> None:
        self.text = text
        self._variables, self._output_of = variables, output_of

    def words(self, nodes: list[Node]) -> list[Text]:
        """Those of nodes that follow each other."""
        if not nodes:
            return []
        words: list[Text] = []
        parts: list[Text] = []
        for piece in [*self._limited(nodes, is_quoted=False), None]:
            if piece is not None:
                parts.append(piece)
            elif parts:
                words.append(Text.joined(parts))
                parts = []
        return words

    def assigned(self, node: Node) -> Text:
        """The value of an assignment, which is not split."""
        space = self.made(" ", node)
        return Text.joined(piece or space for piece in self._limited([node], is_quoted=True))

    def written(self, node: Node) -> str:
        return self.text.chars[node.start_byte : node.end_byte]

    def made(self, chars: str, node: Node) -> Text:
        """Text that stands in the place of a node."""
        offsets = self.text.offsets
        return Text.made(chars, offsets[min(node.start_byte, len(offsets) - 1)])

    def _limited(self, nodes: list[Node], *, is_quoted: bool) -> list[Piece]:
        pieces, size = [], 0
        for piece in self._pieces(nodes[0].start_byte, nodes[-1].end_byte, nodes, _UNQUOTED, is_quoted):
            pieces.append(piece)
            size += len(piece.chars) + 1 if piece else 1
            if size > _MAX_CHARS:
                return [self.made(OPEN, nodes[0])]
        return pieces

    def _pieces(
        self, start: int, end: int, nodes: list[Node], literals: re.Pattern[str], is_quoted: bool
    ) -> Iterator[Piece]:
        """The grammar ends a word at a backslash and a line's end, so what lies between the nodes is read too."""
        for node in _with_own_rules(nodes):
            written = self.written(node)
            own_start = node.end_byte - len(written.lstrip())  # a `$` may bring the space before it
            if own_start >= start:
                yield from self._literal(start, own_start, literals)
                yield from self._of_node(node, own_start, is_quoted)
                start = node.end_byte
        yield from self._literal(start, end, literals)

    def _literal(self, start: int, end: int, pattern: re.Pattern[str]) -> Iterator[Piece]:
        for piece in _split(self.text.part(start, end), pattern):
            if piece and pattern is _UNQUOTED and "{" in piece.chars and _BRACES.search(piece.chars):
                piece = piece.with_chars(piece.chars.replace("{", OPEN))
            yield piece

    def _of_node(self, node: Node, start: int, is_quoted: bool) -> Iterator[Piece]:
        kind, end = node.type, node.end_byte
        if kind == "string":
            pieces = list(self._pieces(start + 1, end - 1, node.children, _QUOTED, True))
            is_empty_array = not pieces and end - start > 2
            yield from pieces if pieces or is_empty_array else [Text()]
        elif kind == "raw_string":
            yield self.text.part(start + 1, end - 1)
        elif kind == "ansi_c_string" and "\\" not in self.written(node):
            yield self.text.part(start + 2, end - 1)
        elif kind in _PARAMETERS:
            yield from self._parameter(node, start, is_quoted)
        elif kind == "command_substitution":
            if not _ONLY_COMMENT.fullmatch(self.written(node).strip()):
                yield from _put_in([self._output_of(node)], is_quoted)
        elif kind != "comment":
            yield self.made(OPEN, node)

    def _parameter(self, node: Node, start: int, is_quoted: bool) -> Iterable[Piece]:
        """A variable that the script does not set is open, unless it has a default."""
        unknown = [self.made(OPEN, node)]
        found = _PARAMETER.match(self.text.chars, start, node.end_byte)
        if found is None:
            return unknown
        name, operator = found["bare"] or found["name"], found["operator"] or ""
        items = self._items(name, found["index"])
        if "*" in (name, found["index"]) and items:
            items = [Text.joined(part for item in items for part in (self.made(" ", node), item)).part(1)]
        if found["bare"]:  # `$10` is `$1` and a zero
            return [*_put_in(unknown if items is None else items, is_quoted), *self._rest(found.end(), node)]
        is_set = items is not None and (not operator.startswith(":") or any(item.chars for item in items))
        if operator.endswith("+") and (items is None or any(item.is_open for item in items)):
            return unknown
        if operator.endswith("+") and not is_set:
            return _put_in([Text()], is_quoted)
        if operator.endswith("+") or (operator.endswith(("-", "=")) and not is_set):
            return self._operand(node, found, is_quoted)
        return _put_in(unknown if items is None else items, is_quoted)

    def _rest(self, start: int, node: Node) -> list[Text]:
        return [self.text.part(start, node.end_byte)] if start < node.end_byte else []

    def _operand(self, node: Node, found: re.Match[str], is_quoted: bool) -> list[Piece]:
        literals = _QUOTED if is_quoted else _UNQUOTED
        pieces = list(self._pieces(found.end(), node.end_byte - 1, node.children, literals, is_quoted))
        if found["operator"].endswith("="):
            self._variables()[found["name"]] = plain(Text.joined(piece or self.made(" ", node) for piece in pieces))
        return pieces or list(_put_in([Text()], is_quoted))

    def _items(self, name: str, index: str | None) -> list[Text] | None:
        """None if the script does not set it."""
        if name.isdecimal() and name != "0":
            name, index = ARGUMENTS, str(int(name[:6]) - 1)
        elif name in ("@", "*"):
            name, index = ARGUMENTS, "@"
        value: Value | None = self._variables().get(name)
        if value is None:
            return None
        if index in ("@", "*"):
            return list(value.items)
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


def _put_in(items: list[Text], is_quoted: bool) -> Iterator[Piece]:
    for number, item in enumerate(items):
        if number:
            yield None
        yield from [item] if is_quoted else _split(item, _FIELDS)


def _split(text: Text, pattern: re.Pattern[str]) -> Iterator[Piece]:
    for found in pattern.finditer(text.chars):
        if found.lastgroup == "space":
            yield None
        elif found.lastgroup:
            yield text.part(*found.span(found.lastgroup))
