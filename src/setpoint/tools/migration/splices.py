"""Edits of text that every format needs: splices, lines, and the entries between braces."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Protocol

from setpoint.diagnostics.spans import LINE_END
from setpoint.formats.nodes import KeyPath

Offsets = tuple[int, int]  # where a piece of the text starts and ends
Splice = tuple[int, int, str]  # the offsets of a piece, and the text that replaces it
Position = tuple[int, int]  # the line and column of a key, from 1


class Unmovable(Exception):
    """The text cannot be rewritten, for the reason given."""


class EditableDocument(Protocol):
    """One version of a file. It ends with a line break, and each change gives a new text."""

    def path_at(self, key: Position) -> KeyPath: ...
    def renamed(self, names: dict[Position, str]) -> str: ...
    def without(self, path: KeyPath) -> str: ...
    def moved(self, old: KeyPath, new: KeyPath) -> str: ...
    def scalars(self) -> Iterator[tuple[KeyPath, Offsets]]: ...


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one offset keep their order."""
    parts, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join(parts) + text[done:]


def newline_of(text: str) -> str:
    match = re.search(LINE_END, text)
    return match[0] if match else "\n"


def line_start(text: str, offset: int) -> int:
    after_feed = text.rfind("\n", 0, offset) + 1
    return max(after_feed, text.rfind("\r", after_feed, offset) + 1)


def line_end(text: str, offset: int) -> int:
    """The offset just past the line break."""
    match = re.compile(LINE_END).search(text, offset)
    return match.end() if match else len(text)


def line_before(text: str, offset: int) -> str:
    """The part of the line that comes before the offset."""
    return text[line_start(text, offset) : offset]


def heading_start(text: str, start: int) -> int:
    """Where the comments directly above a line start. Comments at the top of the file belong to no line."""
    top = start
    while top:
        above = line_start(text, top - 1 - text.endswith("\r\n", 0, top))
        if not re.match(rf"{re.escape(_indent(text, start))}#", text[above:top]):
            return top
        top = above
    return start


def _indent(text: str, start: int) -> str:
    line = text[start : line_end(text, start)]
    return line[: len(line) - len(line.lstrip(" \t"))]


def key_spelling(written: str, name: str) -> str:
    """A key's new name, in the quotes that the old one had."""
    quote = written[0] if written[0] in "\"'" else "" if name.isascii() else '"'
    return quote + name + quote


def braced_removal(text: str, entries: list[Offsets], index: int) -> str:
    start, end = entries[index]
    commas: list[Splice] = []
    if comma := re.compile(r"[ \t]*,[ \t]*").match(text, end):
        end = comma.end()
    elif index:
        at = text.index(",", entries[index - 1][1])
        if text[at + 1 : start].strip():  # a comment, which stays
            commas = [(at, at + 1, "")]
        else:
            start = at
    if not line_before(text, start).strip() and not text[end : line_end(text, end)].strip():
        start, end = line_start(text, start), line_end(text, end)
    return spliced(text, [*commas, (start, end, "")])


def braced_insertion(text: str, brace: int, entries: list[Offsets], entry: str) -> str:
    """Adds an entry after the last. It gets a line of its own if the last has one."""
    if not entries:
        return spliced(text, [(brace + 1, brace + 1, entry)])
    start, end = entries[-1]
    indent, newline = line_before(text, start), newline_of(text)
    if indent.strip():
        return spliced(text, [(end, end, f", {entry}")])
    if comment := re.compile(r"(,?)([ \t]+#[^\r\n]*)").match(text, end):
        return spliced(text, [(end, comment.end(), f",{comment[2]}{newline}{indent}{entry}{comment[1]}")])
    return spliced(text, [(end, end, f",{newline}{indent}{entry}")])


def reindented(text: str, columns: int) -> str:
    """Indent all lines but the first by more, or by less."""
    if columns >= 0:
        return re.sub(r"(?<=[\r\n])(?=[^\r\n])", " " * columns, text)
    return re.sub(rf"(?<=[\r\n]) {{1,{-columns}}}", "", text)
