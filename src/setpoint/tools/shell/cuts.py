"""Finds the places where a command that is meant to go on ends, and mends them, so that the rest is checked too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple

from tree_sitter import Node

_LINE = re.compile(r"(?m)^[ \t]*+(?!#)(\S.*+)")
_HASH = re.compile(r"(?<=[ \t\\])#")
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*+(?![)|:,])")
_OVERRIDE = re.compile(r"""["']?(?:[+~]++[A-Za-z_][\w./@-]*+|[A-Za-z_][\w-]*+[./@][\w./@-]++)=""")
_ASSIGNMENT = re.compile(r"[a-z_]\w*+=")
_LIKE_A_COMMAND = re.compile(r"[a-z]++\d?(?: (?!\\)|$)")
_ONLY_VARIABLES = re.compile(r"""(?:\w++=(?:"[^"]*+"|'[^']*+'|[^\s"'\\])*+[\s\\]++)++""")
_ENDS_A_STATEMENT = re.compile(r"(?:[|&;({]|(?:^|\s)(?:then|do|else|in))\s*+\\?\s*+$")
_KEYWORD = re.compile(r"(?:done|fi|else|elif|esac|then|do)\b|[})]|;;")
_NO_COMMANDS = {
    *("string", "raw_string", "ansi_c_string", "comment", "array", "expansion", "test_command"),
    *("heredoc_body", "heredoc_end", "arithmetic_expansion"),
}


class Cause(Enum):
    """The message, and the remedy."""

    SPACE = "a space after the backslash ends the command", "remove the space"
    COMMENT_AFTER = "a comment after the backslash ends the command", "move the comment above the command"
    COMMENT_BETWEEN = "a comment between its lines ends the command", "move the comment above the command"
    EMPTY_LINE = "an empty line ends the command", "remove the empty line"
    NO_BACKSLASH = "the command ends here, as the line has no backslash", "end the line with ` \\`"
    LAST_LINE = "this backslash is not at the end of its line, so it gives the program a space", "remove it"
    DOUBLED = "two backslashes do not continue the line", "write one"
    COMMENT_INSTEAD = "a comment ends the command", "move the comment above the command, and end the line with ` \\`"


class Cut(NamedTuple):
    """All numbers are indexes into the text.

    Attributes:
        cause: What ends the command.
        at: Where that is.
        gap: What lies between the command and the words that it loses.
        command: Where the command starts.
    """

    cause: Cause
    at: int
    gap: range
    command: int


class _Line(NamedTuple):
    """A line with code. `code` goes from `start` up to its comment, with the spaces before that."""

    start: int
    indent: int
    code: str
    end: int

    @property
    def has_backslash(self) -> bool:
        code = self.code.rstrip(" \t")
        return (len(code) - len(code.rstrip("\\"))) % 2 == 1

    @property
    def has_comment(self) -> bool:
        return self.start + len(self.code) < self.end

    @property
    def last(self) -> int:
        """The index of the code's last character."""
        return self.start + len(self.code.rstrip(" \t")) - 1


def cuts_in(chars: str, root: Node, *, is_page: bool) -> Iterator[Cut]:
    """`root` is the parse of `chars`."""
    lines = [_line(found, root) for found in _LINE.finditer(chars)]
    first = None
    for line, below in zip_longest(lines, lines[1:]):
        first = first or line
        ends_in_backslash = line.has_backslash and line.last + 1 == line.end
        between = chars[line.end + 1 : below.start - below.indent] if below else ""
        if (ends_in_backslash and not between) or _is_quoted(root, line.end):
            continue
        if is_page and _FLAG.match(first.code):  # a list of flags, with no command
            first = None
            continue
        if below and _goes_on(first, line, below, between, chars, is_page) and not _is_pattern(root, below.start):
            cause, at = _cause(line, between)
            yield Cut(cause, at, range(line.start + len(line.code.rstrip(" \t\\")), below.start), first.start)
            continue
        if line is not first and line.code.rstrip().endswith(" \\") and not ends_in_backslash:
            yield Cut(Cause.LAST_LINE, line.last, range(line.last, line.end), first.start)
        first = None


def mended(chars: str, cuts: list[Cut]) -> str:
    """Of the same length."""
    parts, done = [], 0
    for cut in cuts:
        parts += [chars[done : cut.gap.start], " " * len(cut.gap)]
        done = cut.gap.stop
    return "".join(parts) + chars[done:]


def _line(found: re.Match[str], root: Node) -> _Line:
    start, code = found.start(1), found[1]
    for mark in _HASH.finditer(code) if "#" in code else ():
        node = root.descendant_for_byte_range(start + mark.start(), start + mark.end())
        follows_backslash = code.startswith(" \\# ", mark.start() - 2) and not _is_quoted(root, start + mark.start())
        if follows_backslash or (node and node.type == "comment"):
            code = code[: mark.start()]
            break
    return _Line(start, start - found.start(), code, found.end())


def _is_quoted(root: Node, index: int) -> bool:
    """Whether a line's end at this index would end no command."""
    node = root.descendant_for_byte_range(index, index + 1)
    while node and node.type not in _NO_COMMANDS and node.type != "command_substitution":
        if node.type == "heredoc_redirect" or (node.type == "compound_statement" and node.children[0].type == "(("):
            return True
        node = node.parent
    return node is not None and node.type in _NO_COMMANDS


def _is_pattern(root: Node, index: int) -> bool:
    node = root.descendant_for_byte_range(index, index + 1)
    return bool(node and node.parent and node.parent.type == "case_item")


def _goes_on(first: _Line, line: _Line, below: _Line, between: str, chars: str, is_page: bool) -> bool:
    """Whether `below` is meant as a part of the command that goes from `first` to `line`."""
    if _ENDS_A_STATEMENT.search(line.code[-20:]) or _KEYWORD.match(below.code):
        return False
    is_argument = bool(_FLAG.match(below.code) or _OVERRIDE.match(below.code))
    is_indented = below.indent > first.indent
    has_empty_line = any(not each.strip() for each in between.splitlines())
    if line.has_backslash and has_empty_line:
        return is_argument and (is_indented or not is_page)
    if between and _LIKE_A_COMMAND.match(below.code):  # the body of a loop may be indented as the arguments are
        is_indented = False
    if line.has_backslash:
        return is_argument or is_indented or bool(_ONLY_VARIABLES.fullmatch(chars, first.start, line.last + 1))
    is_aligned = line is not first and is_indented and below.indent == line.indent
    if between:
        return is_argument and is_aligned and not is_page
    if is_argument:
        return not is_page or is_indented or line is not first or below.has_backslash
    is_next_override = (
        line is not first
        and not _ASSIGNMENT.match(first.code)
        and below.indent == line.indent
        and (is_indented or below.has_backslash)
    )
    return is_next_override and bool(
        _ASSIGNMENT.match(below.code) and (_ASSIGNMENT.match(line.code) or _OVERRIDE.match(line.code))
    )


def _cause(line: _Line, between: str) -> tuple[Cause, int]:
    if not line.has_backslash and line.has_comment:
        return Cause.COMMENT_INSTEAD, line.start + len(line.code)
    if not line.has_backslash:
        return Cause.DOUBLED if line.code.endswith("\\") else Cause.NO_BACKSLASH, line.last
    if line.has_comment:
        return Cause.COMMENT_AFTER, line.last
    if line.last + 1 < line.end:
        return Cause.SPACE, line.last
    if between.lstrip(" \t").startswith("#"):
        return Cause.COMMENT_BETWEEN, line.end + 1 + between.index("#")
    return Cause.EMPTY_LINE, line.last
