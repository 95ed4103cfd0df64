"""A header's syntax tree, and the declarations in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.limits import refusing
from setpoint.diagnostics.report import Report, missing_extra, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.files import decoded, read_source

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_HEADER = 2 << 20  # characters; recovery from syntax errors is slow, and real headers have a seventh of this
TEXT = "<text>"  # the name of a header that is given without a path

_NAMESPACE_MACROS = ("BEGIN_ROCPRIM_NAMESPACE", "END_ROCPRIM_NAMESPACE")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SCOPES = {"translation_unit", "namespace_definition", "declaration_list"}
_BRANCHES = {"preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef", "preproc_else"}


class NotUnderstood(Exception):
    """The text says why a piece of C++ is not understood."""


def read_text(path: str, text: str | None = None) -> Source:
    """The header at this path, unless its text is given. Raises ConfigError."""
    with refusing(Report()):
        source = read_source(path) if text is None else decoded(path, text.encode(errors="surrogatepass"))
    if len(source.text) > MAX_HEADER:
        raise refusal("limit", f"`{path}` is larger than the limit of {MAX_HEADER >> 20} MiB for a header")
    source.text = source.text.replace("\u00a0", " ")  # clang takes it for a space too
    return source


@cache
def _parser() -> Parser:
    try:
        import tree_sitter
        import tree_sitter_cpp
    except ImportError:
        raise missing_extra("reading a C++ header needs tree-sitter and tree-sitter-cpp", "rocprim") from None
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


def parse(text: str) -> Node:
    """The root of the tree. Lines and columns are those of the text."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"\\([ \t]++)\n", r"\1\\\n", text)  # compilers join lines in spite of trailing blanks
    for macro in _NAMESPACE_MACROS:
        text = text.replace(macro, " " * len(macro))
    return _parser().parse(text.encode()).root_node


def expression(text: str) -> Node:
    """Raises NotUnderstood unless the text is one expression."""
    root = parse(f"int _ = {text}\n;")
    if root.has_error or len(parts(root)) != 1:
        raise NotUnderstood(f"`{shortened(text)}` is not a single value")
    return field(field(root.children[0], "declarator"), "value")


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def quoted(node: Node) -> str:
    return f"`{shortened(' '.join(text_of(node).split()))}`"


def place_of(node: Node, source: Source) -> Span:
    row, offset = node.start_point
    line = source.line(row + 1) or ""
    column = offset if line.isascii() else len(line.encode()[:offset].decode(errors="ignore"))  # it counts bytes
    return Span(source, row + 1, column + 1)


def parts(node: Node) -> list[Node]:
    """The children that carry meaning."""
    return [child for child in node.named_children if child.type != "comment"]


def field(node: Node, name: str) -> Node:
    if (child := node.child_by_field_name(name)) is None:
        raise NotUnderstood(f"{quoted(node)} is not understood")
    return child


def declarations(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each node at namespace level in order, and whether it depends on an `#if` other than an include guard.

    Broken syntax is among them: an ERROR node comes before the pieces in it, and a missing token stands alone.
    """
    pending = [(root, False)]
    while pending:
        node, conditional = pending.pop()
        kind = node.type
        if kind not in _SCOPES and kind not in _BRANCHES:
            yield node, conditional
            if kind != "ERROR":
                continue
        heads = [node.child_by_field_name("name"), node.child_by_field_name("condition")]
        inside = [c for c in node.children if c.is_missing or (c.is_named and c.type != "comment" and c not in heads)]
        if kind == "ERROR":
            inside = [c for c in inside if c.type in _SCOPES or c.type in _BRANCHES or c.type == "template_declaration"]
        conditional = conditional or (kind in _BRANCHES and not _is_guard(node, inside))
        pending += [(child, conditional) for child in reversed(inside)]


def _is_guard(node: Node, inside: list[Node]) -> bool:
    if node.children[0].type != "#ifndef" or not inside or inside[0].type != "preproc_def":
        return False
    return text_of(field(node, "name")) == text_of(field(inside[0], "name"))
