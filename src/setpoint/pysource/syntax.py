"""Parsing of Python text, and small queries on its syntax trees."""

import ast
import io
import re
import tokenize
import warnings
from contextlib import suppress

_MAX_CALL = 2000  # characters


def parse_source(text: str) -> ast.Module:
    """`ast.parse` without the compiler's warnings, such as for invalid escapes: the code is someone else's."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def parse_expression(text: str) -> ast.expr | None:
    """None if the text is not an expression."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def comments_in(text: str) -> dict[int, str]:
    """The comment on each line that has one, as far as the text can be read."""
    found = {}
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                found[token.start[0]] = token.string
    return found


def unquoted(annotation: ast.expr | None) -> ast.expr | None:
    """The expression inside a quoted annotation. Any other annotation is returned as it is."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return parse_expression(annotation.value)
    return annotation


def last_name(node: ast.expr | None) -> str:
    """`dataclass` for `dataclasses.dataclass(frozen=True)`, and `ClassVar` for `typing.ClassVar[int]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def line_range(node: ast.stmt | ast.expr | ast.arg) -> range:
    """The lines that a node spans, decorators included."""
    decorators = getattr(node, "decorator_list", None)
    first = decorators[0].lineno if decorators else node.lineno
    return range(first, (node.end_lineno or node.lineno) + 1)


def call_at(text: str, start: int) -> ast.Call | None:
    """The call whose name starts at this offset. Only the call is parsed, which is much quicker than its file."""
    for closing in re.finditer(r"\)", text[start : start + _MAX_CALL]):
        if node := parse_expression(text[start : start + closing.end()]):
            return node if isinstance(node, ast.Call) else None
    return None
