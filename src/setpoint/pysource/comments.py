"""The comment that describes a field: the one on its line, or else those directly above it."""

import ast
import re

from setpoint.diagnostics.spans import Source
from setpoint.pysource.syntax import comments_in, parse_source

_FOR_TOOLS = re.compile(
    r"(?:pyright|mypy|pylint|ruff|fmt|isort|yapf|pragma|flake8):\s*\S|[a-z-]+:\s*(?:ignore|disable)\b"
    r"|type:\s*(?:\S+|.*\])$|(?i:noqa|nosec|nosemgrep|nosonar|noinspection|pyre-\w+)\b|(?:end)?region(?:$| [A-Z])"
)
_NOTE = re.compile(r"(?:TODO|FIXME|XXX|HACK|todo|fixme)\b|Copied from ")
_BANNER = re.compile(r"# ?[-=#*~_─═]{2}|## |# ?(?:\w+ ){1,3}(?i:settings|options|parameters|params|arguments|args):?$")
_CODE = re.compile(r"@\w|def \w+\(|\w+: (?:int|float|str|bool)$")


def field_comment(source: Source, lines: range) -> str:
    """Notes for tools and developers, code that is commented out and a section's banner describe nothing."""
    texts = [source.line(number) or "" for number in lines]
    margin = _indent(texts[0])
    if trailing := _trailing(texts):  # it may go on below, further right than the fields
        trailing += _comment_lines(source, lines.stop, 1, range(margin + 1, 1000))
    return _prose(trailing) or _prose(_comment_lines(source, lines.start - 1, -1, range(margin + 1))[::-1])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _trailing(lines: list[str]) -> list[str]:
    """Those within a statement of several lines are about its parts."""
    if "#" not in lines[0] and "#" not in lines[-1]:
        return []
    comments = comments_in("".join(f"{line}\n" for line in lines))
    return [comment for number, comment in comments.items() if number in (1, len(lines))]


def _comment_lines(source: Source, number: int, step: int, indents: range) -> list[str]:
    found: list[str] = []
    while number > 0 and (line := source.line(number) or "").lstrip().startswith("#") and _indent(line) in indents:
        if line.rstrip().endswith(('"""', "'''")):  # the last line of a string
            break
        found.append(line.strip())
        number += step
    return found


def _prose(comments: list[str]) -> str:
    whole = "\n".join(each[1:].removeprefix(" ") for each in comments)
    if not comments or any(map(_BANNER.match, comments)) or _is_code(whole):
        return ""
    kept: list[str] = []
    for comment in comments:
        parts = [part.strip() for part in re.split(r"(?:^|\s)#:?(?=\s|$|[a-zA-Z])", comment)]
        if parts[1:] and _NOTE.match(parts[1]):  # the lines after it carry it on
            break
        kept += [part for part in parts if part and not (_FOR_TOOLS.match(part) or _NOTE.match(part) or _is_code(part))]
    return "\n".join(kept)


def _is_code(text: str) -> bool:
    if _CODE.match(text):
        return True
    try:
        [statement, *_] = parse_source(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    match statement:
        case ast.AnnAssign(annotation=annotation, value=value):
            return value is not None and not isinstance(annotation, ast.Constant)
        case ast.Expr(ast.Call()):
            return bool(re.match(r"[\w.]+\(", text))  # but not `rate (hz)`
    return isinstance(statement, ast.Assign)
