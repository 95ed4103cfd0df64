"""Places in the text of a file. Here lines and columns count from 0, and a column counts characters."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.spans import LINE_END, Span

NAME_WITH_SPACES = re.compile(r"[\w./][\w./-]*(?: [\w./-]+)+")

# What stands at a column, where a finding knows only its start: a quoted text, a word, or one character.
_TOKEN = re.compile(r"""(["']).*?\1|[^\s:=,()\[\]{}]+|.?""")
_QUOTED_REFERENCE = re.compile(r"`(\$\{[^`]+)`")


class Point(NamedTuple):
    line: int
    column: int


class Stretch(NamedTuple):
    """From one point up to another."""

    start: Point
    end: Point

    @classmethod
    def on_line(cls, line: int, start: int, end: int) -> Stretch:
        return cls(Point(line, start), Point(line, end))


class FileText:
    def __init__(self, chars: str) -> None:
        self.chars = chars

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(LINE_END, self.chars))]

    def line(self, number: int) -> str:
        """Without its end. Empty past the last one."""
        start, end = (self._start_of(each) for each in (number, number + 1))
        return self.chars[start:end].rstrip("\r\n")

    def _start_of(self, line: int) -> int:
        return self._starts[line] if line < len(self._starts) else len(self.chars)

    def offset(self, point: Point) -> int:
        return self._start_of(point.line) + min(point.column, len(self.line(point.line)))

    def point(self, offset: int) -> Point:
        line = bisect_right(self._starts, offset) - 1
        return Point(line, offset - self._starts[line])

    def replaced(self, stretch: Stretch, new: str) -> str:
        return self.chars[: self.offset(stretch.start)] + new + self.chars[self.offset(stretch.end) :]

    def stretch(self, line: int | None, column: int | None, length: int = 0) -> Stretch:
        """For the numbers of a span, which count from 1 and may be missing. With no column, it is the whole line."""
        number = min(max((line or 1) - 1, 0), len(self._starts) - 1)
        chars = self.line(number)
        if not column:
            return Stretch.on_line(number, len(chars) - len(chars.lstrip()), len(chars))
        start = min(column - 1, len(chars))
        if not length and (token := _TOKEN.match(chars, start)):
            length = len(token[0])
        return Stretch.on_line(number, start, min(start + length, len(chars)))

    def stretch_of(self, found: Diagnostic) -> Stretch:
        """In a text of several lines, a finding about a reference knows only where that text starts."""
        assert found.origin
        stretch = self.stretch(found.origin.line, found.origin.column, found._detail.length)
        start, reference = self.offset(stretch.start), _QUOTED_REFERENCE.match(found.message)
        if reference and "${" not in self.chars[start : self.offset(stretch.end)]:
            start = self.chars.find(reference[1], start)
            return Stretch(self.point(start), self.point(start + len(reference[1]))) if start >= 0 else stretch
        return stretch

    def match_around(self, pattern: re.Pattern[str], point: Point) -> re.Match[str] | None:
        """In the point's line. A cursor right behind a match is still on it."""
        matches = pattern.finditer(self.line(point.line))
        return next((found for found in matches if found.start() <= point.column <= found.end()), None)


def covers(span: Span, path: str, point: Point) -> bool:
    """A cursor right behind it is still on it."""
    is_on_line = span.line == point.line + 1 and span.source.name == path
    return is_on_line and span.column - 1 <= point.column <= span.column - 1 + span.length
