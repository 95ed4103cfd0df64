"""Edits the text of valid TOML, where one key may be spelt out in many headers and dotted keys."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.formats.nodes import KeyPath
from setpoint.formats.toml_layout import TomlLayout, TomlStatement
from setpoint.schema.renames import starts_with
from setpoint.tools.migration.splices import (
    Offsets,
    Position,
    Splice,
    Unmovable,
    braced_insertion,
    braced_removal,
    heading_start,
    key_spelling,
    line_before,
    line_end,
    line_start,
    newline_of,
    spliced,
)


class TomlDocument:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        self._layout = TomlLayout(text)
        self._statements = self._layout.statements

    def _by_key(self) -> dict[Position, KeyPath]:
        found, line, done = {}, 1, 0
        for path, (start, _) in (part for statement in self._statements for part in statement.parts):
            line, done = line + self.text.count("\n", done, start), start
            found[line, start - self.text.rfind("\n", 0, start)] = path
        return found

    def path_at(self, key: Position) -> KeyPath:
        return self._by_key()[key]

    def scalars(self) -> Iterator[tuple[KeyPath, Offsets]]:
        return ((path, self._layout.values[path]) for path in self._layout.scalars)

    def renamed(self, names: dict[Position, str]) -> str:
        new = {path: names[at] for at, path in self._by_key().items() if at in names}
        parts = [(span, new[path]) for statement in self._statements for path, span in statement.parts if path in new]
        return spliced(self.text, [(*span, key_spelling(self.text[slice(*span)], name)) for span, name in parts])

    def _mentions(self, path: KeyPath) -> list[TomlStatement]:
        """The statements that have the path's last name in their own key."""
        return [statement for statement in self._statements if path in dict(statement.parts)]

    def without(self, path: KeyPath) -> str:
        document = self
        while mentions := document._mentions(path):
            first = mentions[0]
            if first.value is None:
                text = spliced(document.text, map(document._cut, first.table.statements))
            else:
                text = document._removed(first, keep_comments=True)
            document = TomlDocument(text)
        return document.text

    def _cut(self, statement: TomlStatement) -> Splice:
        """Removes the statement's lines, and keeps their comments."""
        text, end = self.text, line_end(self.text, statement.end)
        comments = self._layout.comments(statement.start, end)
        kept = "".join(line_before(text, statement.start) + comment + self.newline for comment in comments)
        return line_start(text, statement.start), end, kept

    def _removed(self, statement: TomlStatement, *, keep_comments: bool) -> str:
        siblings = statement.table.statements
        if statement.table.brace is not None:
            return braced_removal(self.text, [(s.start, s.end) for s in siblings], siblings.index(statement))
        start, end, kept = self._cut(statement)
        return spliced(self.text, [(start, end, kept) if keep_comments else (heading_start(self.text, start), end, "")])

    def moved(self, old: KeyPath, new: KeyPath) -> str:
        document = self
        for _ in self._mentions(old):
            document = TomlDocument(document._moved(document._mentions(old)[0], old, new))
        return document.text

    def _moved(self, statement: TomlStatement, old: KeyPath, new: KeyPath) -> str:
        text, name_end = self.text, dict(statement.parts)[old][1]
        if statement.value is None:
            header = ".".join(name for end, name in enumerate(new) if new[:end] not in self._layout.table_arrays)
            return spliced(text, [(statement.parts[0][1][0], name_end, header)])
        sections = [
            table for table in self._layout.tables if len(table.path) < len(new) and starts_with(new, table.path)
        ]
        destination = max(sections, key=lambda table: len(table.path))
        entry = ".".join(new[len(destination.path) :]) + text[name_end : statement.end]
        whole_lines = destination.brace is None and statement.table.brace is None
        if destination.brace is not None:
            if statement.start < destination.brace < statement.end:
                raise Unmovable("its new section lies inside it")
            text = braced_insertion(text, destination.brace, [(s.start, s.end) for s in destination.statements], entry)
        else:
            top = line_start(text, statement.start)
            if whole_lines:
                lead = text[heading_start(text, top) : statement.start]
                entry = lead + entry + text[statement.end : line_end(text, statement.end)]
            last = statement if statement.table is destination else next(reversed(destination.statements), None)
            at = line_end(text, last.end) if last else self._above_tables()
            text = spliced(text, [(at, at, entry if whole_lines else entry + self.newline)])
        document = TomlDocument(text)
        return document._removed(document._mentions(old)[0], keep_comments=not whole_lines)

    def _above_tables(self) -> int:
        return heading_start(self.text, line_start(self.text, self._statements[0].start))
