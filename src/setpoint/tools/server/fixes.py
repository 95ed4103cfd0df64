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

from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import lines_with_ends
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.edits import has_config_suffix, split_key
from setpoint.formats.files import FilesInMemory
from setpoint.formats.nodes import KeyPath
from setpoint.tools.migration.rewrite import editable_document
from setpoint.tools.migration.splices import Unmovable, newline_of
from setpoint.tools.server.texts import NAME_WITH_SPACES, FileText, Stretch

_MEANT = re.compile(r"(?:did you mean (?:the \w+ )?|it belongs in another section: )((?:`[^`]+`(?:, | or )?)+)")
_RENAMED = re.compile(r"`([^`]+)` is now `([^`]+)`")
_NAME = re.compile(r"[\w./@-]+")
_FLAG_MARKS = re.compile(r"-+(no[-_])?")
_PART = re.compile(r"[^./@]+")
_IS_KEY = re.compile(r"""["']?\s*[:=\]]""")
_OPTION = re.compile(r"""["']?\s*[:=]\s*(\[[^]]*|\S+)""")
_MAX_PARTS = 40
_LEAST_ALIKE = 0.5


_Edit = tuple[Stretch, str]


class Fix(NamedTuple):
    title: str
    stretch: Stretch
    new: str


def fixes_for(found: Diagnostic, path: str, text: FileText, package: KeyPath | None) -> Iterator[Fix]:
    """`package` is the key under which the settings of a config go. It is None for a script or a page."""
    (old, names), stretch = _meant_by(found), text.stretch_of(found)
    line, is_config = text.line(stretch.start.line), package is not None
    is_key = has_config_suffix(path) and _IS_KEY.match(line, stretch.end.column) is not None
    for name in names:
        keys = split_key(name) or ()
        is_elsewhere = len(keys) > 1 or "." in old or "another section" in str(found._detail.help)
        if is_key and found.code in ("unknown-key", "renamed-key") and is_elsewhere:
            edit = _moved(path, text, stretch, package or (), split_key(old), keys)
        elif is_key and name in line[stretch.start.column : stretch.end.column].split("."):
            edit = None  # a key with dots is to be nested, not cut
        else:
            edit = _respelt(found, name, path, line, stretch, is_python_config=is_config and path.endswith(".py"))
        if edit and _faults(path, text.replaced(*edit)) <= _faults(path, text.chars):
            yield Fix(f"Change to `{name}`", *edit)


def _faults(path: str, text: str) -> int:
    """Those of a config's own text, such as a key that is set twice."""
    report = Report()
    with recording(report):
        if has_config_suffix(path):
            FilesInMemory({path: text}).parse(path, NO_DIRECTIVES, report)
    return len(report.findings)


def _meant_by(found: Diagnostic) -> tuple[str, list[str]]:
    """The old name of a key that is renamed, and the names to offer."""
    if found.code == "renamed-key" and (renamed := _RENAMED.search(found.message)):
        return renamed[1], [renamed[2]]
    meant = _MEANT.search(found._detail.help or "")
    return "", re.findall(r"`([^`]+)`", meant[1]) if meant else []


def _respelt(
    found: Diagnostic, name: str, path: str, line: str, stretch: Stretch, *, is_python_config: bool
) -> _Edit | None:
    """The name takes the place of what is most like it: a whole word, or some of the parts of a key or a path."""
    start, end = stretch.start.column, stretch.end.column
    is_of_option = found.code == "missing-option" and "the group" not in str(found._detail.help)
    if is_of_option and (option := _OPTION.match(line, end)):  # it is reported at its group
        start, end = option.span(1)
    spellings = [name]
    if found.code == "missing-file":  # the hint has its path from the working folder
        spellings.append(os.path.relpath(name, os.path.dirname(path) or os.curdir))
    is_written_here = line.startswith(("'", '"'), start) or f"`{line[start:end]}`" in found.message
    if is_python_config and found.code != "unknown-key" and not is_written_here:
        return None  # a variable has the value
    words = [*_NAME.finditer(line, start, end), *NAME_WITH_SPACES.finditer(line, start, end)]
    edits = [edit for word in words for edit in _edits_of(word, spellings) if line[edit[0] : edit[1]] != edit[2]]
    if not edits:
        return None
    first, last, new = max(edits, key=lambda edit: _likeness(line[edit[0] : edit[1]], edit[2]))
    is_computed = "$" in line[last : last + 1] or line[:first].endswith("}") or line[first - 1 : first] == "$"
    if is_computed or not (found.code == "renamed-key" or _is_alike(line[first:last], new)):
        return None  # the name is written somewhere else, as in a variable
    return Stretch.on_line(stretch.start.line, first, last), new


def _edits_of(word: re.Match[str], spellings: list[str]) -> Iterator[tuple[int, int, str]]:
    """A flag keeps its dashes and its `no-`, unless the name has its own."""
    marks = _FLAG_MARKS.match(word[0])
    for new in spellings:
        start = word.start() + (len(marks[0]) if marks and not new.startswith("-") else 0)
        if marks and marks[1] and new.startswith("--") and not new.startswith("--no"):
            continue  # the flag without it means the opposite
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


def _is_alike(old: str, new: str) -> bool:
    """As a whole, or in their last parts: a key may have moved."""
    pairs = [(old, new), (re.split(r"[./]", old.lstrip("-"))[-1], re.split(r"[./]", new.lstrip("-"))[-1])]
    return any(_likeness(one, other) >= _LEAST_ALIKE or other.startswith(one or "\0") for one, other in pairs)


def _moved(
    path: str, text: FileText, stretch: Stretch, package: KeyPath, old: KeyPath | None, new: KeyPath
) -> _Edit | None:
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


def _difference(text: FileText, changed: str) -> _Edit:
    """Of whole lines, so that no line end is split."""
    old, new = lines_with_ends(text.chars), lines_with_ends(changed)
    same_start = _common_start(old, new)
    same_end = _common_start(old[same_start:][::-1], new[same_start:][::-1])
    start, end = (len("".join(old[:count])) for count in (same_start, len(old) - same_end))
    return Stretch(text.point(start), text.point(end)), "".join(new[same_start : len(new) - same_end])


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))
