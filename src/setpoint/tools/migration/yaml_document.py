"""Edits the text of YAML, and of JSON, which is laid out like YAML's flow style."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from yaml import events

from setpoint.diagnostics.spans import Source
from setpoint.formats.json_cursor import JsonCursor
from setpoint.formats.json_files import json_events
from setpoint.formats.nodes import KeyPath
from setpoint.formats.yaml_files import event_reader
from setpoint.schema.renames import folded
from setpoint.tools.migration.splices import (
    Offsets,
    Position,
    Unmovable,
    braced_insertion,
    braced_removal,
    heading_start,
    key_spelling,
    line_before,
    line_end,
    line_start,
    newline_of,
    reindented,
    spliced,
)


@dataclass(eq=False)
class YamlValue:
    path: KeyPath
    event: Any
    start: int
    end: int
    key: YamlValue | None = None
    parent: YamlValue | None = None
    children: list[YamlValue] = field(default_factory=list)

    @property
    def entry(self) -> Offsets:
        return (self.key or self).start, self.end

    @property
    def in_braces(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))


class YamlDocument:
    def __init__(self, text: str, *, is_json: bool = False) -> None:
        self.text = text
        self.is_json = is_json
        self.newline = newline_of(text)
        self._next_event = _json_event_reader(text) if is_json else event_reader(text)
        self._values: list[YamlValue] = []
        self._keys: list[YamlValue] = []
        while event := self._next_event():
            if isinstance(event, events.NodeEvent):
                self._read(event, (), self._values)

    def _read(self, event: Any, path: KeyPath, into: list[YamlValue]) -> YamlValue:
        start = event.start_mark.index
        value = YamlValue(path, event, start, start + len(self.text[start : event.end_mark.index].rstrip()))
        into.append(value)
        if not isinstance(event, events.CollectionStartEvent):
            return value
        inner: Any
        while not isinstance(inner := self._next_event(), events.CollectionEndEvent):
            key, name = None, str(len(value.children))
            if isinstance(event, events.MappingStartEvent):
                key = self._read(inner, path, self._keys)
                name = getattr(inner, "value", "*")
                inner = self._next_event()
            child = self._read(inner, (*path, name), into)
            child.key, child.parent = key, value
            value.children.append(child)
        closing: Any = inner
        value.end = closing.end_mark.index if value.in_braces else value.children[-1].end
        return value

    def _by_key(self) -> dict[Position, YamlValue]:
        marks = ((value.key.event.start_mark, value) for value in self._values if value.key)
        return {(mark.line + 1, mark.column + 1): value for mark, value in marks}

    def find(self, path: KeyPath) -> YamlValue | None:
        wanted = folded(path)
        fitting = [value for value in self._values if len(value.path) == len(path) and folded(value.path) == wanted]
        return next((value for value in fitting if value.path == path), fitting[0] if fitting else None)

    def path_at(self, key: Position) -> KeyPath:
        if (value := self._by_key().get(key)) is None:
            raise Unmovable("it is written through an alias")
        return value.path

    def renamed(self, names: dict[Position, str]) -> str:
        keys = [(value.key, names[at]) for at, value in self._by_key().items() if at in names and value.key]
        return spliced(
            self.text, [(k.start, k.end, key_spelling(self.text[k.start : k.end], name)) for k, name in keys]
        )

    def scalars(self) -> Iterator[tuple[KeyPath, Offsets]]:
        """The scalars under an anchor are given again at each of its aliases, with the alias's path."""
        inside: dict[str, list[Offsets]] = {}
        for value in self._values:
            if isinstance(value.event, events.AliasEvent):
                spans = inside.get(str(value.event.anchor), [])
            else:
                spans = [(value.start, value.end)] if isinstance(value.event, events.ScalarEvent) else []
            holder: YamlValue | None = value
            while holder:
                if holder.event.anchor and not isinstance(holder.event, events.AliasEvent):
                    inside[holder.event.anchor] = list(dict.fromkeys([*inside.get(holder.event.anchor, []), *spans]))
                holder = holder.parent
            yield from ((value.path, span) for span in spans)

    def without(self, path: KeyPath, *, keep_comments: bool = True) -> str:
        text, value = self.text, self.find(path)
        assert value and value.parent
        parent, (start, end) = value.parent, value.entry
        if parent.in_braces:
            return braced_removal(text, [child.entry for child in parent.children], parent.children.index(value))
        top, bottom, lead = line_start(text, start), line_end(text, end), line_before(text, start)
        comments = self.comments(start, bottom) if keep_comments else []
        kept = "".join(" " * len(lead) + comment + self.newline for comment in comments)
        # With nothing after it, a section's key would mean null, or would no longer create an optional section.
        emptied = len(parent.children) == 1 and parent.parent is not None
        if lead.strip():  # the first key of a list's item
            if emptied:
                return spliced(text, [(start, bottom, "{}" + self.newline + kept)])
            following = len(text) - len(text[bottom:].lstrip())
            return spliced(text, [(top, top, kept), (start, following, "")])
        splices = [(top if keep_comments else heading_start(text, top), bottom, kept)]
        if emptied and parent.key:
            opening = re.compile(r"\s*:(?:[ \t]+[&!]\S*)*").match(text, parent.key.end)
            splices += [(opening.end(), opening.end(), " {}")] if opening else []
        elif emptied:
            splices = [(top, bottom, f"{kept}{lead}{{}}{self.newline}")]
        return spliced(text, splices)

    def comments(self, start: int, end: int) -> list[str]:
        texts = [v for v in (*self._values, *self._keys) if isinstance(v.event, events.ScalarEvent)]
        bare = spliced(
            self.text[start:end], [(v.start - start, v.end - start, "_") for v in texts if start <= v.start < end]
        )
        return re.findall(r"#[^\r\n]*", bare)

    def moved(self, old: KeyPath, new: KeyPath) -> str:
        value = self.find(old)
        assert value and value.key and value.parent
        destination = next(found for end in reversed(range(len(new))) if (found := self.find(new[:end])))
        names = new[len(destination.path) :]
        blank = (
            isinstance(destination.event, events.ScalarEvent)
            and not destination.event.value
            and not destination.event.style
        )
        if not (isinstance(destination.event, events.MappingStartEvent) or (blank and destination.key)):
            raise Unmovable("its new section is an alias")
        text = (
            self._into_braces(value, destination, names)
            if destination.in_braces
            else self._into_block(value, destination, names)
        )
        return YamlDocument(text, is_json=self.is_json).without(old, keep_comments=destination.in_braces)

    def _into_braces(self, value: YamlValue, destination: YamlValue, names: KeyPath) -> str:
        text, written = self.text, self.text[value.start : value.end]
        if value.children and not value.in_braces:
            raise Unmovable("it is an indented block, and its new section is written in braces")
        style = getattr(value.event, "style", "'")
        if style in ("|", ">") or (not style and re.search(r"[,\[\]{}\r\n]", written)):
            written = json.dumps(value.event.value, ensure_ascii=False)
        for index, name in reversed(list(enumerate(names))):
            written = f"{json.dumps(name, ensure_ascii=False) if self.is_json else name}: {written}"
            written = f"{{{written}}}" if index else written
        if destination.children and not (indent := line_before(text, destination.children[-1].entry[0])).strip():
            written = reindented(written, len(indent) - len(line_before(text, value.entry[0])))
        return braced_insertion(
            text, text.index("{", destination.start), [child.entry for child in destination.children], written
        )

    def _into_block(self, value: YamlValue, destination: YamlValue, names: KeyPath) -> str:
        assert value.key and value.parent
        text, step, column = self.text, self._indent_width(), len(line_before(self.text, value.key.start))
        indent = _column(text, destination.children[0]) if destination.children else _column(text, destination) + step
        # A new section takes the place of the key that it is made for.
        after = next(
            (child for child in destination.children if value.path[: len(child.path)] == child.path), destination
        )
        lines = ""
        for name in names[:-1]:
            lines, indent = f"{lines}{' ' * indent}{name}:{self.newline}", indent + step
        if value.parent.in_braces:
            heading, rest = "", f": {text[value.start : value.end]}{self.newline}"
        else:
            top = line_start(text, value.key.start)
            heading = "" if text[top : value.key.start].strip() else text[heading_start(text, top) : top]
            rest = text[value.key.end : line_end(text, value.end)]
        entry = (
            heading.lstrip(" ") + " " * column * bool(heading) + key_spelling(text[value.key.start :], names[-1]) + rest
        )
        at = line_end(text, after.end)
        return spliced(text, [(at, at, lines + " " * indent + reindented(entry, indent - column))])

    def _indent_width(self) -> int:
        """The number of columns by which the file indents a level."""
        for value in self._values:
            if value.key and value.parent and value.parent.key and not value.parent.in_braces:
                return max(1, _column(self.text, value) - _column(self.text, value.parent))
        return 2


def _json_event_reader(text: str) -> Callable[[], Any]:
    cursor = JsonCursor(Source("", text=text))
    stream = json_events(cursor) if cursor.peek() else iter(())
    return lambda: next(stream, None)


def _column(text: str, value: YamlValue) -> int:
    return len(line_before(text, value.entry[0]))
