"""Turns each "did you mean" and each renamed key of a diagnostic into an edit."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

import yaml

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Fatal
from setpoint.formats.edits import has_config_suffix, split_key
from setpoint.formats.nodes import KeyPath
from setpoint.tools.migration.rewrite import editable_document
from setpoint.tools.migration.splices import Unmovable, newline_of
from setpoint.tools.server.texts import Stretch, Text

_MEANT = re.compile(r"(?:did you mean (?:the \w+ )?|it belongs in another section: )((?:`[^`]+`(?:, | or )?)+)")
_RENAMED = re.compile(r"`([^`]+)` is now `([^`]+)`|use `([^`]+)`")
_NAME = re.compile(r"[\w./@-]+")
_PART = re.compile(r"[^./@]+")
_IS_KEY = re.compile(r"""["']?\s*[:=\]]""")
_OPTION = re.compile(r"""["']?\s*[:=]\s*(\[[^]]*|\S+)""")
_MAX_PARTS = 40


class Fix(NamedTuple):
    title: str
    stretch: Stretch
    new: str


def fixes_for(found: Diagnostic, path: str, text: Text, package: KeyPath = ()) -> Iterator[Fix]:
    """`package` is the key under which the file's settings go."""
    (old, names), stretch = _meant_by(found), text.stretch_of(found)
    line = text.line(stretch.start.line)
    is_key = has_config_suffix(path) and _IS_KEY.match(line, stretch.end.column) is not None
    for name in names:
        keys = split_key(name) or ()
        is_elsewhere = len(keys) > 1 or "." in old or "another section" in str(found._detail.help)
        if is_key and found.code in ("unknown-key", "renamed-key") and is_elsewhere:
            fix = _moved(path, text, stretch, package, split_key(old), keys)
        else:
            fix = _respelt(found, name, path, line, stretch)
        if fix:
            yield fix._replace(title=f"Change to `{name}`")


def _meant_by(found: Diagnostic) -> tuple[str, list[str]]:
    """The old name of a key that is renamed, and the names to offer."""
    if found.code == "renamed-key" and (renamed := _RENAMED.search(found.message)):
        return renamed[1] or "", [renamed[2] or renamed[3]]
    meant = _MEANT.search(found._detail.help or "")
    return "", re.findall(r"`([^`]+)`", meant[1]) if meant else []


def _respelt(found: Diagnostic, name: str, path: str, line: str, stretch: Stretch) -> Fix | None:
    """The name takes the place of what is most like it: a whole word, or some of the parts of a key or a path."""
    start, end = stretch.start.column, stretch.end.column
    is_of_option = found.code == "missing-option" and "the group" not in str(found._detail.help)
    if is_of_option and (option := _OPTION.match(line, end)):  # it is reported at its group
        start, end = option.span(1)
    spellings = [name]
    if found.code == "missing-file":  # the hint has its path from the working folder
        spellings.append(os.path.relpath(name, os.path.dirname(path) or os.curdir))
    edits = [
        (_likeness(line[first:last], new), first, last, new)
        for word in _NAME.finditer(line, start, end)
        for first, last, new in _edits_of(word, spellings)
        if line[first:last] != new
    ]
    if not edits:
        return None
    _, first, last, new = max(edits, key=lambda edit: edit[0])
    return Fix("", Stretch.on_line(stretch.start.line, first, last), new)


def _edits_of(word: re.Match[str], spellings: list[str]) -> Iterator[tuple[int, int, str]]:
    """A flag keeps its dashes, unless the name has its own."""
    for new in spellings:
        start = word.start() if new.startswith("-") else word.end() - len(word[0].lstrip("-"))
        parts = list(_PART.finditer(word.string, start, word.end()))[:_MAX_PARTS]
        yield start, word.end(), new
        count = len(_PART.findall(new))
        for first, last in zip(parts, parts[count - 1 :], strict=False):
            yield first.start(), last.end(), new
        if "/" in new and "/" in word[0]:  # both may count from a folder of their own
            tail = "/".join(new.split("/")[-1 - word[0].count("/") :])
            yield start, word.end(), tail


def _likeness(old: str, new: str) -> float:
    return SequenceMatcher(None, old[:200].lower(), new.lower()).ratio()


def _moved(path: str, text: Text, stretch: Stretch, package: KeyPath, old: KeyPath | None, new: KeyPath) -> Fix | None:
    """Into another section, with its comments, as `migrate` would. Without `old`, `new` counts from the top."""
    ending = "" if text.chars.endswith(("\n", "\r")) else newline_of(text.chars)
    position = stretch.start.line + 1, stretch.start.column + 1
    with suppress(Unmovable, Fatal, ConfigError, yaml.YAMLError, ValueError, LookupError):
        document = editable_document(path, text.chars + ending)
        written = document.path_at(position)
        whole = (*(*package, *written)[: -len(old)], *new) if old else new
        if whole[: len(package)] != package:
            return None
        target = whole[len(package) :]
        if target[:-1] == written[:-1]:
            changed = document.renamed({position: target[-1]})
        else:
            changed = document.moved(written, target)
        return _difference(text, changed.removesuffix(ending))
    return None


def _difference(text: Text, changed: str) -> Fix:
    """Of whole lines, so that no line end is split."""
    old, new = (re.findall(r"[^\r\n]*(?:\r\n|[\r\n])|[^\r\n]+", each) for each in (text.chars, changed))
    same_start = _common_start(old, new)
    same_end = _common_start(old[same_start:][::-1], new[same_start:][::-1])
    start, end = (len("".join(old[:count])) for count in (same_start, len(old) - same_end))
    return Fix("", Stretch(text.point(start), text.point(end)), "".join(new[same_start : len(new) - same_end]))


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))
