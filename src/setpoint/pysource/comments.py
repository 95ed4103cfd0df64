"""The comment that describes a field: the one on its line, or else those directly above it."""

import ast
import re
import tokenize
from contextlib import suppress

from setpoint.diagnostics.spans import Source
from setpoint.pysource.syntax import parse_source

_FOR_TOOLS = re.compile(
    r"(?:type|pyright|mypy|pylint|ruff|fmt|isort|yapf|pragma|flake8):\s*\S|[a-z-]+:\s*(?:ignore|disable)\b"
    r"|(?i:noqa|nosec|noinspection|pyre-\w+|(?:end)?region$)\b|(?:TODO|FIXME|XXX|HACK)\b|(?:end)?region [A-Z]"
)
_RULE = re.compile(r"([-=#*~_─═])\1\1")


def field_comment(source: Source, lines: range) -> str:
    """Remarks for other tools, code that is commented out and a section's banner describe nothing."""
    return _prose(_trailing([source.line(number) or "" for number in lines])) or _prose(_above(source, lines.start))


def _trailing(lines: list[str]) -> list[str]:
    """Those within a statement of several lines are about its parts."""
    found: list[str] = []
    if "#" in lines[0] or "#" in lines[-1]:
        with suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens((f"{line}\n" for line in lines).__next__):
                if token.type == tokenize.COMMENT and token.start[0] in (1, len(lines)):
                    found.append(token.string)
    return found


def _above(source: Source, line: int) -> list[str]:
    found: list[str] = []
    while line > 1 and (text := (source.line(line := line - 1) or "").strip()).startswith("#"):
        if text.endswith(('"""', "'''")):  # the last line of a string
            break
        found.insert(0, text)
    return found


def _prose(comments: list[str]) -> str:
    kept: list[str] = []
    for comment in comments:
        if _RULE.match(comment.removeprefix("# ")) or _RULE.match(comment, 1):
            return ""
        parts = [part.strip() for part in re.split(r"(?:^|\s)#:?(?=\s|$|[a-zA-Z])", comment)]
        if parts[1:] and re.match(r"TODO|FIXME|XXX|HACK", parts[1]):  # the lines after it carry it on
            break
        kept += [part for part in parts if part and not _FOR_TOOLS.match(part) and not _is_code(part)]
    return "\n".join(kept)


def _is_code(text: str) -> bool:
    try:
        [statement] = parse_source(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None
