"""Where each header, key and value of a TOML document stands, which `tomllib` does not say."""

from __future__ import annotations

import re
import tomllib

from setpoint.formats.nodes import KeyPath

STRING = r'''"""(?:[^"\\]++|\\[\s\S]|""?(?!"))*+"{3,5}|\'\'\'[\s\S]*?'{3,5}|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+\''''
_DATE_AND_TIME = r"\d{4}-\d\d-\d\d \d\d:[\w:.+-]+"  # the one bare value that has a space in it
_TOKEN = rf"""{STRING}|{_DATE_AND_TIME}|#[^\n]*|[\[\]{{}},=]|[^\s\[\]{{}},=#"']+"""

Offsets = tuple[int, int]  # where a piece of the text starts and ends


class TomlStatement:
    """A header, or a key with its value."""

    __slots__ = ("end", "parts", "path", "start", "table", "value")

    def __init__(
        self,
        path: KeyPath,
        parts: list[tuple[KeyPath, Offsets]],
        start: int,
        end: int,
        table: TomlTable,
        value: int | None,
    ) -> None:
        self.path = path
        self.parts = parts  # each name in its key, with the path up to that name
        self.start = start
        self.end = end
        self.table = table
        self.value = value  # where the value starts; a header has none


class TomlTable:
    """The top of the document, what stands under one header, or an inline table."""

    __slots__ = ("brace", "path", "statements")

    def __init__(self, path: KeyPath, brace: int | None = None) -> None:
        self.path = path
        self.brace = brace  # where an inline table opens
        self.statements: list[TomlStatement] = []


class TomlLayout:
    """Scans a document without checking it: invalid TOML may raise `ValueError`."""

    def __init__(self, text: str) -> None:
        self.tables = [TomlTable(())]
        self.values: dict[KeyPath, Offsets] = {}  # scalars, arrays and inline tables
        self.scalars: list[KeyPath] = []
        self.table_arrays: dict[KeyPath, int] = {}  # the length of each array of tables
        self._text = text
        self._tokens = (match for match in re.finditer(_TOKEN, text) if match[0][0] != "#")
        self._token = next(self._tokens, None)
        self._end = 0  # of the last token taken
        table = self.tables[0]
        while self._token:
            if self._next_is("["):
                table = self._header()
            else:
                self._pair(table)
        statements = (statement for table in self.tables for statement in table.statements)
        self.statements = sorted(statements, key=lambda statement: statement.start)

    def comments(self, start: int, end: int) -> list[str]:
        """The comments in a part of the text that starts outside a string."""
        return [token.rstrip() for token in re.findall(_TOKEN, self._text[start:end]) if token[0] == "#"]

    def _next_is(self, *tokens: str) -> bool:
        return self._token is not None and self._token[0] in tokens

    def _take(self) -> re.Match[str]:
        token, self._token = self._token, next(self._tokens, None)
        if token is None:
            raise ValueError("the document ends inside a statement")
        self._end = token.end()
        return token

    def _key(self, until: str) -> list[tuple[str, Offsets]]:
        names: list[tuple[str, Offsets]] = []
        while (token := self._take())[0] != until:
            if token[0][0] in "\"'":
                names.append((tomllib.loads(f"key = {token[0]}")["key"], token.span()))
                continue
            start = token.start()
            for name in token[0].split("."):
                if name:
                    names.append((name, (start, start + len(name))))
                start += len(name) + 1
        if not names:
            raise ValueError("a statement has no key")
        return names

    def _header(self) -> TomlTable:
        start = self._take().start()
        is_array = self._next_is("[")
        if is_array:
            self._take()
        names, parts = self._key("]"), []
        path: KeyPath = ()
        for count, (name, offsets) in enumerate(names, 1):
            path = (*path, name)
            parts.append((path, offsets))
            if is_array and count == len(names):
                self.table_arrays[path] = self.table_arrays.get(path, 0) + 1
                self._take()
            if path in self.table_arrays:
                path = (*path, str(self.table_arrays[path] - 1))
        table = TomlTable(path)
        table.statements.append(TomlStatement(path, parts, start, self._end, table, None))
        self.tables.append(table)
        return table

    def _pair(self, table: TomlTable) -> None:
        names, parts, path = self._key("="), [], table.path
        for name, offsets in names:
            path = (*path, name)
            parts.append((path, offsets))
        key_start = names[0][1][0]
        value_start = self._value(path)
        table.statements.append(TomlStatement(path, parts, key_start, self._end, table, value_start))

    def _value(self, path: KeyPath) -> int:
        first = self._take()
        if first[0] == "[":
            self._array(path)
        elif first[0] == "{":
            self._inline_table(TomlTable(path, first.start()))
        else:
            self.scalars.append(path)
        self.values[path] = first.start(), self._end
        return first.start()

    def _array(self, path: KeyPath) -> None:
        index = 0
        while not self._next_is("]"):
            self._value((*path, str(index)))
            index += 1
            if self._next_is(","):
                self._take()
        self._take()

    def _inline_table(self, table: TomlTable) -> None:
        self.tables.append(table)
        while not self._next_is("}"):
            self._pair(table)
            if self._next_is(","):
                self._take()
        self._take()
