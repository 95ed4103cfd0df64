"""Where the cursor is in a config. Only the text before it is read, so its line need not parse."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

import yaml
from yaml import events

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.formats.nodes import KeyPath
from setpoint.formats.yaml_files import event_reader
from setpoint.tools.server.texts import FileText, Point

_MARK = "SetpointCursor"
_TYPED = re.compile(r"(?<![\w./@-])[\w./@][\w./@-]*+\Z|\Z")
_OPEN_REFERENCE = re.compile(r"\$\{[\w.-]*+\Z")
_NAME_WITH_SPACES = re.compile(r"""["']?([\w./][\w./ -]*+)""")
_BLOCK_START = re.compile(r" *+(?:- ++)*+")
_BEFORE_SCALAR = re.compile(
    r"""\s*+(?:- ++)*+(?:(?:"[^"]*+"|'[^']*+'|\$\{[^}]*+\}|[^"'#$]|\$(?!\{))*(?:: ++|[\[{,] *+|(?<="):))?"""
)
_STRING = r'''(?s:""".*?"""|\'\'\'.*?\'\'\')|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+\''''
_TOKEN = re.compile(rf"#.*|{_STRING}|[\w.-]++|[=!<>]=|\S|\n")
_HEADER = re.compile(r"(?m)^[ \t]*+(\[\[?) *+([^\]\[\n,=]++)\]\]?[ \t\r]*+(?:#.*)?$")


class Typing(NamedTuple):
    """What is being typed.

    Attributes:
        path: Within the file: that of the mapping for a key, and else that of the value.
        typed: The part of a name that is there.
        may_be_key: A key can stand here.
        may_be_value: A value can. Both can at an item of a list.
        is_quoted: A quote is open.
        is_reference: It follows `${`.
    """

    path: KeyPath
    typed: str
    may_be_key: bool
    may_be_value: bool
    is_quoted: bool = False
    is_reference: bool = False


def cursor_at(path: str, text: FileText, point: Point) -> Typing | None:
    """None in a comment, or where the text above is broken."""
    line = text.line(point.line)[: point.column]
    above = text.chars[: text.offset(Point(point.line, 0))]
    typed = _TYPED.search(line)[0]  # type: ignore[index]
    if path.lower().endswith((".py", ".toml")):
        cursor = _in_brackets(above, line.removesuffix(typed), is_toml=not path.lower().endswith(".py"))
    else:
        cursor = _in_yaml(above.replace("\t", " "), line.replace("\t", " "))
    is_reference = _OPEN_REFERENCE.search(line) is not None
    return cursor and cursor._replace(typed=cursor.typed or typed, is_reference=is_reference)


def _in_yaml(above: str, line: str) -> Typing | None:
    """JSON too. The scalar that is being typed gives way to a mark, and the parser's events lead to that."""
    start = _BEFORE_SCALAR.match(line)[0]  # type: ignore[index]
    scalar = line[len(start) :]
    if re.search(r"(?:^| )#", scalar) and not scalar.startswith(("'", '"')):
        return None
    starts_line = _BLOCK_START.fullmatch(start) is not None
    found = _path_to_mark(above + start + _MARK + (": " if starts_line else ""))
    if found is None:
        return None
    path, is_key = found
    is_item = starts_line and start.rstrip().endswith("-")
    name = None if is_key else _NAME_WITH_SPACES.fullmatch(scalar)
    return Typing(path, name[1] if name else "", is_key, is_item or not is_key, is_quoted=scalar.startswith(("'", '"')))


class _Level:
    """One container around the cursor. `key` is that of the value which comes next, if that is known."""

    def __init__(self, *, is_mapping: bool) -> None:
        self.is_mapping, self.count = is_mapping, 0
        self.key: KeyPath | None = None

    @property
    def step(self) -> KeyPath:
        return (self.key or ()) if self.is_mapping else (str(self.count),)

    @property
    def wants_key(self) -> bool:
        return self.is_mapping and self.key is None

    def next_item(self) -> None:
        self.key, self.count = None, self.count + 1


def _path_of(levels: list[_Level]) -> KeyPath:
    return tuple(key for level in levels for key in level.step)


def _path_to_mark(text: str) -> tuple[KeyPath, bool] | None:
    """With whether the mark is a key."""
    levels: list[_Level] = []
    with suppress(yaml.YAMLError, UnicodeError):
        next_event = event_reader(text)
        while (event := next_event()) and len(levels) <= MAX_NESTING:
            if isinstance(event, events.CollectionStartEvent):
                levels.append(_Level(is_mapping=isinstance(event, events.MappingStartEvent)))
                continue
            if isinstance(event, events.CollectionEndEvent):
                levels.pop()
            elif not isinstance(event, events.NodeEvent):
                continue
            value = getattr(event, "value", "")
            if levels and value == _MARK:
                return _path_of(levels), levels[-1].wants_key
            if levels and levels[-1].wants_key:
                levels[-1].key = (value,)
            elif levels:
                levels[-1].next_item()
    return None


def _in_brackets(above: str, line: str, *, is_toml: bool) -> Typing | None:
    """Python and TOML: assignments, with lists and mappings in brackets."""
    table, above = _table_and_rest(above) if is_toml else ((), above)
    levels, last, quote = [_Level(is_mapping=True)], "", ""
    for token in _TOKEN.findall(above + line):
        level, quote = levels[-1], token if token in "\"'" else quote
        if token == "\n":
            quote = ""
            levels[0].key = levels[0].key if len(levels) > 1 else None
        elif token in "([{":
            levels.append(_Level(is_mapping=token == "{" or (token == "(" and last.endswith(("dict", "update")))))
        elif token in ")]}" and len(levels) > 1:
            levels.pop()
        elif token == ",":
            level.next_item()
        elif token in "=:" and level.wants_key:
            level.key = _keys_of(last)
        last = token
    if last.startswith("#"):
        return None
    wants_key = levels[-1].wants_key
    return Typing((*table, *_path_of(levels)), "", wants_key, not wants_key, is_quoted=bool(quote))


def _keys_of(token: str) -> KeyPath:
    return (token[1:-1],) if token.startswith(("'", '"')) else tuple(token.removeprefix("_base_.").split("."))


def _table_and_rest(above: str) -> tuple[KeyPath, str]:
    headers = list(_HEADER.finditer(above))
    if not headers:
        return (), above
    brackets, name = headers[-1].groups()
    path = tuple(key.strip(" \"'") for key in name.split("."))
    index = (str(sum(each[2] == name for each in headers) - 1),) if brackets == "[[" else ()
    return (*path, *index), above[headers[-1].end() :]
