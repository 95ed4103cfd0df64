"""Tells the findings that a commit already has from the new ones."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import LINE_END
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import read_source
from setpoint.git.commit_copy import CommitCopy
from setpoint.tools.project.exemptions import is_about_the_check
from setpoint.tools.project.renames import old_names
from setpoint.tools.shell.snippets import kind_of

_FOLDERS = re.compile(r"[^\s`]*[/\\]")
_POSITIONS = re.compile(r"(?<=[.:\[])\d+|(?<=line )\d+")  # of a line in a file, or of an item in a list


class _Mark(NamedTuple):
    """What a finding is known by. The file and the line are the commit's, and an edited line has the number 0."""

    kind: tuple[str, str, str]  # the file, the code and the severity
    message: str
    line: int
    column: int | None
    text: str


def _by_place(mark: _Mark) -> Hashable:
    # A key is unknown whatever the class is called. Other findings may differ at one place, as missing values do.
    is_unknown = mark.kind[1] in ("unknown-key", "unknown-flag") and mark.line
    return mark.kind, mark.line, mark.column, "" if is_unknown else mark.message


def _by_text(mark: _Mark) -> Hashable:
    return mark.kind, mark.text, _POSITIONS.sub("", mark.message)


def _by_message(mark: _Mark) -> Hashable:
    return mark.kind, mark.message


# The surest way comes first, so that of two findings with one message, the one on the added line is left.
_PAIRINGS: tuple[Callable[[_Mark], Hashable], ...] = (_by_place, _by_text, _by_message)


class Baseline:
    """A copy of a commit, seen from the working folder.

    Attributes:
        folder: The working folder for a check of the copy.
    """

    def __init__(self, copy: CommitCopy) -> None:
        self._copy, self._top = copy, copy.files.top
        self._lines, self._old_lines = cache(_lines_of), cache(self._old_line_numbers)
        here = Path.cwd()
        self.folder = str(here)
        if here.is_relative_to(self._top) or Path(self._top).is_relative_to(here):
            self.folder = copy.place_of(str(here))
        changed = sorted(path for path in copy.files.changed if _is_config_or_source(path))
        gone = [path for path in changed if path in copy.files.blobs and not os.path.lexists(path)]
        added = [path for path in changed if path not in copy.files.blobs] if gone else []
        self._old_names = old_names(
            {path: _lines_of(copy.place_of(path)) for path in gone}, {path: _lines_of(path) for path in added}
        )

    def moved(self, path: str) -> str:
        """The same file or folder for a check of the copy, where that may have it under its old name or not at all."""
        real = _real(path)
        if not Path(real).is_relative_to(self._top):
            return path
        place = self._copy.place_of(self._old_names.get(real, real))
        return place if os.path.isabs(path) else os.path.relpath(place, self.folder)

    def has(self, moved: str) -> bool:
        return os.path.exists(os.path.join(self.folder, moved))

    def paths_for(self, paths: list[str]) -> list[str]:
        """What to check in the copy: the same paths, and the old places of the files that have come into them."""
        kept = [moved for moved in map(self.moved, paths) if self.has(moved)]
        folders = [_real(path) for path in paths if os.path.isdir(path)]
        for folder in folders:
            olds = [old for new, old in self._old_names.items() if _is_below(new, [folder])]
            olds = [old for old in olds if not _is_below(old, folders)]
            if olds and not self.has(self.moved(folder)):
                olds = [os.path.commonpath(list(map(os.path.dirname, olds)))]
            kept += [self.moved(os.path.relpath(old)) for old in olds]
        return kept

    def new_among(self, found: list[Diagnostic], older: list[Diagnostic]) -> list[Diagnostic]:
        """Each of the copy's findings excuses one at most."""
        new = {index: self._mark_now(each) for index, each in enumerate(found)}
        unpaired = [self._mark_then(each) for each in older]
        for pairing in _PAIRINGS:
            left = Counter(map(pairing, unpaired))
            paired: Counter[Hashable] = Counter()
            for index, mark in list(new.items()):
                key = pairing(mark)
                if paired[key] < left[key] and not is_about_the_check(found[index]):
                    paired[key] += 1
                    del new[index]
            unpaired = [mark for mark in unpaired if not _takes(paired, pairing(mark))]
        return [found[index] for index in new]

    def _mark_now(self, found: Diagnostic) -> _Mark:
        origin = found.origin or Origin("")
        if not os.path.isfile(origin.source):
            return self._mark(found, origin.source, 0, "")
        file = os.path.realpath(origin.source)
        line = origin.line or 0
        if line and file in self._copy.files.changed:
            line = self._old_lines(file).get(line, 0)
        return self._mark(found, self._old_names.get(file, file), line, self._text_at(file, origin.line))

    def _mark_then(self, found: Diagnostic) -> _Mark:
        origin = found.origin or Origin("")
        place = os.path.realpath(os.path.join(self.folder, origin.source))
        if not os.path.isfile(place):
            return self._mark(found, origin.source, 0, "")
        file = self._copy.original_of(place) or place
        files = self._copy.files
        if _is_below(place, [self._top]) and file == place and (file in files.changed or file not in files.blobs):
            file = ""  # a link or an absolute path has led out of the copy, to what is not the commit's
        return self._mark(found, file, origin.line or 0, self._text_at(place, origin.line))

    def _mark(self, found: Diagnostic, file: str, line: int, text: str) -> _Mark:
        """A message may name its own file, and spells paths from where the check runs."""
        message = _FOLDERS.sub("", found.message)
        if found.origin and found.origin.source != file:
            message = message.replace(os.path.basename(found.origin.source), os.path.basename(file))
        column = found.origin.column if found.origin else None
        return _Mark((file, found.code, found.severity), message, line, column, text)

    def _text_at(self, file: str, line: int | None) -> str:
        return "".join(self._lines(file)[line - 1 : line]).strip() if line else ""

    def _old_line_numbers(self, file: str) -> dict[int, int]:
        before = self._lines(self._copy.place_of(self._old_names.get(file, file)))
        blocks = SequenceMatcher(None, before, self._lines(file)).get_matching_blocks()
        return {new + step: old + step for old, new, size in blocks for step in range(1, size + 1)}


def is_needed(path: str) -> bool:
    """Whether the findings in a file cannot be compared without its older text."""
    return _is_config_or_source(path) and os.path.exists(path)


def _is_config_or_source(path: str) -> bool:
    return has_config_suffix(path) or kind_of(path) is not None


def _takes(counts: Counter[Hashable], key: Hashable) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _real(path: str) -> str:
    """A file that is a link stays itself."""
    if os.path.isdir(path):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _is_below(path: str, folders: list[str]) -> bool:
    return any(path.startswith(os.path.join(folder, "")) for folder in folders)


def _lines_of(file: str) -> list[str]:
    if not os.path.isfile(file):  # opening a pipe would wait for ever
        return []
    try:
        return re.split(LINE_END, read_source(file).text)
    except Fatal:
        return []
