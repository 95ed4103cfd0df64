"""Puts rows into the text of a plain table. All else stays as it is written."""

from __future__ import annotations

import re

from yaml import events

from setpoint.diagnostics.report import refusal
from setpoint.tools.migration.splices import Splice, heading_start, line_before, line_end, line_start, spliced
from setpoint.tools.migration.yaml_document import YamlDocument, YamlValue
from setpoint.tuned.plain import FORMAT


class TableText:
    """Collects changes, which name the rows by their numbers in `text`. An empty text becomes a table.

    Raises ConfigError.
    """

    def __init__(self, text: str) -> None:
        document = YamlDocument(text)
        self._newline = document.newline
        text += self._newline * bool(text and text[-1] not in "\r\n")
        root = document.find(())
        if root is None or root.start == root.end:
            text += f"entries: []{self._newline}"
        self.text, self._document = text, document if text == document.text else YamlDocument(text)
        self._replaced: dict[int, str] = {}
        self._before: dict[int, list[str]] = {}
        self._after: dict[int, list[str]] = {}

    def replace(self, number: int, row: str) -> None:
        self._replaced[number] = row

    def insert_before(self, number: int, row: str) -> None:
        self._before.setdefault(number, []).append(row)

    def insert_after(self, number: int, row: str) -> None:
        """In a table that has no rows, the number is -1."""
        self._after.setdefault(number, []).append(row)

    def changed(self) -> str:
        root, entries = self._document.find(()), self._document.find(("entries",))
        if not (root and entries and isinstance(entries.event, events.SequenceStartEvent)):
            raise refusal(
                "cannot-update",
                "the table's `entries` come from an alias or a merge",
                "write the rows themselves there",
            )
        splices = [self._format(root)]
        if not entries.children:
            splices += self._first_rows(root, entries)
        for number, row in enumerate(entries.children):
            splices += self._in_brackets(number, row) if entries.in_braces else self._in_block(number, row)
        return spliced(self.text, splices)

    def _format(self, root: YamlValue) -> Splice:
        """An earlier release then says to upgrade, and not that `measured` is a mistake."""
        if number := self._document.find(("format",)):
            return number.start, number.end, str(FORMAT)
        first = root.children[0].entry[0]
        if root.in_braces:
            return first, first, f"format: {FORMAT}, "
        top = heading_start(self.text, line_start(self.text, first))
        return top, top, f"{line_before(self.text, first)}format: {FORMAT}{self._newline}"

    def _first_rows(self, root: YamlValue, entries: YamlValue) -> list[Splice]:
        rows = self._after.get(-1, [])
        if root.in_braces or not re.fullmatch(r"\[[ \t]*\]", self.text[entries.start : entries.end]):
            return [(entries.end - 1, entries.end - 1, ", ".join(rows))]
        dash, end = line_before(self.text, entries.entry[0]) + "  - ", line_end(self.text, entries.end)
        return [(len(self.text[: entries.start].rstrip()), entries.end, ""), (end, end, self._lines(dash, rows))]

    def _in_block(self, number: int, row: YamlValue) -> list[Splice]:
        if not any(number in changes for changes in (self._before, self._replaced, self._after)):
            return []
        line = line_start(self.text, row.start)
        while not (dash := re.compile(r" *-(?=\s)").match(self.text, line)):  # the row may start below its dash
            line = line_start(self.text, line - 1)
        top, end = heading_start(self.text, line), line_end(self.text, row.end)
        splices = [(top, top, self._lines(f"{dash[0]} ", self._before.get(number, [])))]
        if number in self._replaced:
            comments = self._lines(dash[0][:-1], self._document.comments(row.start, row.end))
            splices += [(line, line, comments), (row.start, row.end, self._replaced[number])]
        return [*splices, (end, end, self._lines(f"{dash[0]} ", self._after.get(number, [])))]

    def _in_brackets(self, number: int, row: YamlValue) -> list[Splice]:
        indent = line_before(self.text, row.start)
        gap = " " if indent.strip() else self._newline + indent
        own = self.text[row.start : row.end]
        if number in self._replaced:
            own = self._lines("", self._document.comments(row.start, row.end), " " * len(indent))
            own += self._replaced[number]
        return [
            (row.start, row.end, f",{gap}".join([*self._before.get(number, []), own, *self._after.get(number, [])]))
        ]

    def _lines(self, start: str, texts: list[str], following: str = "") -> str:
        return "".join(start + text + self._newline + following for text in texts)
