"""Cuts lines with prompts into interactions: the code of one statement, and the output under it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from setpoint.tools.examples.lexer import Lexer
from setpoint.tools.markup import Region, indent_of, is_prompt

_COMPOUND = re.compile(r"@|(?:async|class|def|for|if|try|while|with)\b|match\b.*:")
_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")
_MAX_OPEN_LINES = 1000  # lines searched for the end of a bracket or string, so that many unclosed ones stay cheap


@dataclass(frozen=True)
class CodeLine:
    """A line of code.

    Attributes:
        index: Its index in the text.
        prompt: `>>>`, `...` or nothing.
        code: What follows the prompt.
        comment: The comment that ends it, if any.
    """

    index: int
    prompt: str
    code: str
    comment: str = ""

    @property
    def is_empty(self) -> bool:
        return self.code.strip() == self.comment.strip()


@dataclass
class Interaction:
    """A statement, or a prompt with only a comment, and its output. `output` maps a line's index to its text."""

    code: list[CodeLine]
    output: dict[int, str] = field(default_factory=dict)


def interactions(lines: list[str], region: Region, *, leading_ellipsis: bool) -> Iterator[Interaction]:
    """With `leading_ellipsis`, a lone `...` under a finished one-line statement is output, as in xdoctest."""
    index, stop = region.body.start, region.body.stop
    while index < stop:
        if not is_prompt(lines[index]):
            index += 1
            continue
        margin = indent_of(lines[index])
        interaction = Interaction(_statement(lines, index, stop, leading_ellipsis))
        index = interaction.code[-1].index + 1
        while index < stop and (line := lines[index]).strip() and not is_prompt(line):
            # In prose a line further left is the next paragraph. In a code block it can only be output.
            if indent_of(line) < margin and region.head is None:
                break
            interaction.output[index] = _outdent(line, margin)
            index += 1
        yield interaction


def _outdent(line: str, columns: int) -> str:
    return line[min(columns, indent_of(line)) :]


def _split(line: str, margin: int, in_string: bool) -> tuple[str, str]:
    """The prompt and the code of a line, in a statement whose first prompt stands at `margin`."""
    text = line.lstrip(" ")
    if not in_string or indent_of(line) == margin:
        if is_prompt(text):
            return ">>>", text[3:].removeprefix(" ")
        if text[:4] in ("...", "... "):
            return "...", text[4:]
    # Four spaces stand for a prompt.
    return "", _outdent(line, margin + 4 if indent_of(line) >= margin + 4 else margin)


def _statement(lines: list[str], start: int, stop: int, leading_ellipsis: bool) -> list[CodeLine]:
    margin = indent_of(lines[start])
    first = _split(lines[start], margin, False)[1]
    shift = indent_of(first)
    lexer = Lexer()
    taken = [CodeLine(start, ">>>", first[shift:], lexer.feed(first))]
    head = "" if taken[0].is_empty else first[shift:]  # the last line that began a statement or clause at the top
    confirmed = 1  # the lines after these count only if code that completes or extends the statement follows
    for index in range(start + 1, stop):
        line = lines[index]
        was_open, in_string = lexer.is_open, bool(lexer.quote)
        prompt, code = _split(line, margin, in_string)
        code = _outdent(code, shift)
        empty = not in_string and code.lstrip()[:1] in ("", "#")
        compound = bool(_COMPOUND.match(head))
        nested = code.startswith((" ", "\t")) or bool(_CLAUSE.match(code))
        extends = nested or head.startswith("@") or prompt == "..."
        dotted = prompt == "..." and confirmed == len(taken) and indent_of(line) == margin
        if was_open:
            shows_error = not prompt and not in_string and code.startswith("Traceback (")
            if shows_error or len(taken) - confirmed > _MAX_OPEN_LINES:
                break
        elif dotted:
            if leading_ellipsis and len(taken) == 1 and head and not compound and not code.strip():
                break
        elif not (compound and (prompt or not line.strip()) and (empty or extends)):
            break
        taken.append(CodeLine(index, prompt, code, lexer.feed(code)))
        if not was_open and not empty and not nested:
            head = code
        if dotted or (not lexer.is_open and (was_open or not empty)):
            confirmed = len(taken)
    return taken[:confirmed]
