"""Output that a script shows in `#>` comments, or in a string under a `print`, as pytest-examples writes it."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from setpoint.diagnostics.spans import LINE_END
from setpoint.pysource.syntax import last_name, line_range
from setpoint.tools.examples.lexer import Lexer

ARROW = re.compile(r"#( ?)>(?![>=]) ?")  # a formatter puts in the space


@dataclass
class Arrow:
    """What is shown for one statement.

    Attributes:
        node: The statement.
        want: The output that is shown.
        pieces: What it has written so far, and whether each piece is an echoed value. It may run often, and long
            after the function around it was defined.
        earlier: What was printed before that, and is shown nowhere.
        has_run: It is an expression, and has run.
    """

    node: ast.stmt
    want: str = ""
    pieces: list[tuple[str, bool]] = field(default_factory=list)
    earlier: str = ""
    has_run: bool = False

    @property
    def lines(self) -> range:
        return line_range(self.node)


def arrows(source: str, tree: ast.Module) -> list[Arrow]:
    """The innermost first. The value of an expression that has one is made to show, as at a prompt."""
    if not ARROW.search(source) and '"""' not in source:
        return []
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    found: dict[ast.stmt, Arrow] = {}
    for node, text in [*_comments(source, statements), *_strings(source, statements)]:
        found.setdefault(node, Arrow(node)).want += text
    for node in found:
        if isinstance(node, ast.Expr):
            hook = ast.parse("__import__('sys').displayhook", mode="eval").body
            for part in ast.walk(hook):
                ast.copy_location(part, node)
            node.value = ast.copy_location(ast.Call(hook, [node.value], []), node)
    return sorted(found.values(), key=lambda arrow: len(arrow.lines))


def _comments(source: str, statements: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str]]:
    """Each belongs to a statement that ends on its line or above it: the outermost that is not further left."""
    ending: dict[int, list[ast.stmt]] = {}
    for node in statements:
        ending.setdefault(line_range(node)[-1], []).append(node)
    lexer = Lexer()
    above: list[ast.stmt] = []
    for number, line in enumerate(re.split(LINE_END, source), 1):
        comment = lexer.feed(line)
        above = ending.get(number, above)
        if not above or not (arrow := ARROW.match(comment)):
            continue
        column = len(line) - len(comment)
        owner = next((node for node in above if node.col_offset >= column), above[-1])
        # With the space, it may be a remark such as `n = 5  # > 0`.
        if not arrow[1] or (number not in ending and isinstance(above[-1], ast.Expr)):
            yield owner, f"{comment[arrow.end() :]}\n"


def _strings(source: str, statements: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str]]:
    """The text is taken as it is written: its backslashes are the output's."""
    lines = re.split(LINE_END, source)
    expressions = [node for node in statements if isinstance(node, ast.Expr)]
    prints = {line_range(node).stop: node for node in expressions if last_name(node.value) == "print"}
    for node in expressions:
        first, last = node.lineno, line_range(node)[-1]
        if first in prints and lines[first - 1].strip() == lines[last - 1].strip() == '"""':
            text = textwrap.dedent("".join(f"{line}\n" for line in lines[first : last - 1]))
            yield prints[first], text
