"""The comments of a tree's files, as the descriptions of their keys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

import yaml

from setpoint.diagnostics.spans import Source
from setpoint.formats.nodes import KeyPath, MappingNode, Node

_FOR_TOOLS = r"@package\b|yaml-language-server:|yamllint |setpoint: *ignore"
_DISABLED_SETTING = r"""(- +)?[\w./@-]+:( +(\S+|[\["'{$].*))?( +#.*)?$|- +\S+$"""
_RULE = r"[\W_]{3,}$"


def descriptions(layers: Iterable[Node]) -> dict[KeyPath, str]:
    """The first comment that a key has counts, since a later file mostly tells why it changes the value."""
    comments_of = cache(KeyComments)
    found: dict[KeyPath, str] = {}
    for layer in layers:
        for path, key in _keys(layer, ()):
            if path not in found and key.line and (text := comments_of(key.source).of_key(key.line, key.column)):
                found[path] = text
    return found


def _keys(node: Node, path: KeyPath) -> Iterator[tuple[KeyPath, Node]]:
    """Those that the mapping's own file writes, and not the keys of its package."""
    if isinstance(node, MappingNode):
        for name, child in node.entries.items():
            if (key := node.keys.get(name)) and key.source is child.source:
                yield (*path, name), key
            yield from _keys(child, (*path, name))


class KeyComments:
    """One file's comments, by their lines, which count from 1."""

    def __init__(self, source: Source) -> None:
        self._source = source
        # What follows the last token of a line is a comment, unless a text of several lines covers it.
        self._ends: dict[int, int] = {}
        self._covered: set[int] = set()
        try:
            tokens = list(yaml.scan(source.text, yaml.CSafeLoader))
        except yaml.YAMLError:
            tokens = []
        for token in tokens:
            start, end = token.start_mark, token.end_mark
            if start is None or end is None or end.index <= start.index:  # it has no text, as the end of a block
                continue
            first, last = start.line + 1, end.line + 1
            if getattr(token, "style", None) in ("|", ">"):  # its first line may have a comment
                self._ends[first] = start.column
                self._covered.update(range(first + 1, last))
            else:
                self._covered.update(range(first, last))
                self._ends[last] = end.column

    def of_key(self, line: int, column: int) -> str:
        """The lines right above a key, and the end of its own. Only the first key of a line has any."""
        if (self._source.line(line) or "")[: column - 1].strip():
            return ""
        parts = [self._at(line)]
        while (line := line - 1) > 0 and line not in self._ends and (text := self._at(line)) is not None:
            if re.match(f"{_FOR_TOOLS}|{_DISABLED_SETTING}|{_RULE}", text):
                break
            parts.insert(0, text)
        return " ".join(part for part in parts if part and not re.match(_FOR_TOOLS, part))

    def _at(self, line: int) -> str | None:
        if line in self._covered:
            return None
        _, mark, text = (self._source.line(line) or "")[self._ends.get(line, 0) :].partition("#")
        return text.lstrip("#").strip() if mark else None
