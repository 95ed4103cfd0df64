"""TOML. `tomllib` reads the values but keeps no positions, so a pass over the tokens finds those."""

from __future__ import annotations

import re
import tomllib
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from yaml import events

from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Source, Span, span_at
from setpoint.formats.composer import Composer, Mark
from setpoint.formats.directives import NATIVE_DIRECTIVES, Directives
from setpoint.formats.nodes import KeyPath, Node
from setpoint.formats.toml_layout import STRING, Offsets, TomlLayout

_TEXT = rf"{STRING}|#[^\n]*+"
# These read a document in which `_` stands for each string and comment.
_NO_VALUE = r"[,\[](?:\s|_(?=\n))*+\]|,[\w. \t-]++=|\n[ \t]*+\[\["
_KEY_LINE = r"\n[ \t]*+(?:\[++([A-Za-z_][\w.-]*+)\]|\[|([\w-]++\.[\w.-]++)[ \t]*+=)"
_LONG_KEY = rf"\.(?:[\w \t-]++\.){{{MAX_NESTING}}}"


class _Float(str):
    """A float's own text, so that `3.10` reaches a text field as typed."""


def read_toml(
    source: Source, report: Report, directives: Directives = NATIVE_DIRECTIVES
) -> tuple[Node | None, Composer]:
    text = source.text
    _check_limits(source)
    try:
        data = tomllib.loads(text, parse_float=_Float)
    except ValueError as error:
        problem, _, position = str(error).partition(" (at ")
        numbers = [int(number) for number in re.findall(r"\d+", position)]
        at = Span(source, *numbers) if numbers else span_at(source, len(text.rstrip()))
        message = f"not valid TOML: {problem[0].lower()}{problem[1:]}"
        notes = []
        if problem == "Cannot overwrite a value" and (repeat := _repeat(at)):
            at, notes = repeat[1], [f"first set at {repeat[0].origin}"]
        raise Fatal("syntax", message, at, _remedy(problem, at), notes) from None
    except RecursionError:
        raise too_deep(Span(source)) from None
    stream = _Events(text).of(data, ())
    composer = Composer(stream.__next__, source, report, directives)
    return composer.node(next(stream)), composer


def _check_limits(source: Source) -> None:
    """Counts punctuation, since `tomllib` would take far too long to read an oversized file."""
    bare = re.sub(_TEXT, "_", f"\n{source.text}")
    if re.search(_LONG_KEY, bare):
        raise too_deep(Span(source))
    marks = sum(map(bare.count, "=,["))
    if marks + bare.count(".") > MAX_VALUES:
        values = marks - re.subn(_NO_VALUE, "", bare)[1]
        check_size(values + _implied_tables(bare, MAX_VALUES - values), 0, Span(source))


def _implied_tables(bare: str, enough: int) -> int:
    """A lower bound on the tables that dotted keys and headers imply: `a.b.c = 1` implies two."""
    count = 0
    headers: set[str] = set()
    in_table: set[str] = set()
    for match in re.finditer(_KEY_LINE, bare):
        if count > enough:
            break
        header, key = match.groups("")
        name, seen = (key, in_table) if key else (header, headers)
        if not key:
            in_table.clear()
            headers.add(header)
        while (name := name.rpartition(".")[0]) and name not in seen:
            seen.add(name)
            count += 1
    return count


def _repeat(end: Span) -> tuple[Span, Span] | None:
    """Both places of the key whose second value ends on this line."""
    text = "\n".join(end.source.text.split("\n")[: end.line])
    try:
        statements = TomlLayout(text).statements
    except (ValueError, RecursionError):  # the rest of the line has a mistake of its own
        return None
    first: dict[KeyPath, int] = {}
    for statement in statements:
        if statement.value is None:
            continue
        if statement.path in first:
            return span_at(end.source, first[statement.path]), span_at(end.source, statement.start)
        _, (first[statement.path], _) = statement.parts[-1]
    return None


def _remedy(problem: str, at: Span) -> str | None:
    line = at.source.line(at.line) or ""
    if re.search("overwrite|twice|Duplicate", problem):
        return "TOML allows a key or a table only once; remove the one that is not meant"
    if re.search("\r(?!\n)", at.source.text):
        return "TOML needs LF or CRLF line endings, and this file has bare CR"
    if re.search("[“”‘’]", line):
        return 'TOML needs straight quotes (")'
    if "\u00a0" in line:
        return "this line has a no-break space; type it again as a plain space"
    if re.search(r"=\s*(True|False)\b", line):
        return "TOML writes `true` and `false`"
    return "in TOML, text needs quotes" if re.search(r"=\s*[A-Za-z./]", line) else None


class _Events:
    """Gives the values of a valid document as YAML's events, each at its place in the text."""

    def __init__(self, text: str) -> None:
        layout = TomlLayout(text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._values = layout.values
        self._keys: dict[KeyPath, Offsets] = {}  # the first mention of each
        for statement in layout.statements:
            for path, offsets in statement.parts:
                self._keys.setdefault(path, offsets)
            self._keys.setdefault(statement.path, statement.parts[-1][1])  # an item of an array of tables

    def _mark(self, offset: int) -> Mark:
        line = bisect_right(self._line_starts, offset) - 1
        return Mark(offset, line, offset - self._line_starts[line])

    def of(self, value: Any, path: KeyPath) -> Iterator[events.Event]:
        if path in self._values:
            start, end = map(self._mark, self._values[path])
        else:  # a table with no brackets of its own stands at its name
            start = end = self._mark(self._keys[path][0]) if path else Mark(0)
        if isinstance(value, dict):
            yield events.MappingStartEvent(None, None, True, start, start)
            for key, item in value.items():
                key_start, key_end = map(self._mark, self._keys[*path, key])
                yield events.ScalarEvent(None, None, (True, True), key, key_start, key_end, '"')
                yield from self.of(item, (*path, key))
            yield events.MappingEndEvent(start, end)
        elif isinstance(value, list):
            yield events.SequenceStartEvent(None, None, True, start, start)
            for index, item in enumerate(value):
                yield from self.of(item, (*path, str(index)))
            yield events.SequenceEndEvent(start, end)
        else:
            style = '"' if type(value) is str else None
            yield events.ScalarEvent(None, None, (True, True), _text(value), start, end, style)


def _text(value: Any) -> str:
    """A TOML scalar as YAML spells it."""
    if isinstance(value, _Float):
        return re.sub(r"(inf)|[-+]?(nan)", r".\1\2", value.replace("_", ""))
    if isinstance(value, int):
        return str(value).lower() if value.bit_length() < 9000 else hex(value)
    return value if isinstance(value, str) else str(value.isoformat())
