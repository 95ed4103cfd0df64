"""What a project leaves out of a check: the files that it excludes, and the findings that it silences."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import get_args

from setpoint.api.project import settings_file
from setpoint.diagnostics.codes import UNUSABLE_INPUT, Code
from setpoint.diagnostics.hints import counted, did_you_mean
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Fatal
from setpoint.formats.comments import comments_by_line
from setpoint.tools.ignore_comments import named_codes, silences
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.settings import CheckSettings
from setpoint.tools.project.survey import TEST_FOLDERS
from setpoint.tools.project.workspace import Workspace
from setpoint.tools.shell.comments import ignore_comments
from setpoint.tools.shell.snippets import DOCSTRING, kind_of


class Exemptions:
    """For a check of these files and folders, each file by its nearest settings. Raises ConfigError.

    Attributes:
        settings: Those around the paths and those of the projects within them, the deepest first.
        excluded: The files that `is_wanted` has turned down.
    """

    def __init__(self, paths: list[str], workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace(next(iter(paths), os.curdir))
        self.settings = self.workspace.memo.get("settings", lambda: _find_settings(paths, self.workspace), SOURCE)
        self.excluded: set[str] = set()
        self._excluded: dict[str, bool] = self.workspace.memo.get("excluded", dict, SOURCE)
        self._insisted = tuple(_as_prefix(path) for path in paths if self.excludes(path))
        self._by_comments = self._by_settings = 0

    @property
    def source(self) -> list[str]:
        return [folder for settings in self.settings for folder in settings.source]

    def excludes(self, path: str) -> bool:
        if path not in self._excluded:
            self._excluded[path] = _nearest(self.settings, path).excludes(path)
        return self._excluded[path]

    def is_wanted(self, path: str, *, counts: bool = True) -> bool:
        """An excluded file or folder is still checked if it is named itself."""
        if not self.excludes(path) or _as_prefix(path).startswith(self._insisted):
            return True
        if counts:
            self.excluded.add(path)
        return False

    def findings(self) -> list[Diagnostic]:
        """The mistakes in the settings themselves."""
        found = (each for settings in self.settings for each in settings.findings())
        return self.workspace.memo.get("mistakes in settings", lambda: list(found), SOURCE)

    def _comments(self, file: str) -> dict[int, str]:
        return self.workspace.memo.get(("comments", file), lambda: _comments_of(file, self.workspace), SOURCE, file)

    def reported(self, found: list[Diagnostic]) -> list[Diagnostic]:
        """The others are counted."""
        kept = []
        for each in found:
            file, line = (each.origin.source, each.origin.line) if each.origin else (os.curdir, None)
            comment = self._comments(file).get(line, "") if line else ""
            if silences(comment, each.code):
                self._by_comments += 1
            elif each.code in _nearest(self.settings, file).ignore and not is_about_the_check(each):
                self._by_settings += 1
            else:
                each._detail.notes = tuple(dict.fromkeys([*each._detail.notes, *_unknown_codes(comment)]))
                kept.append(each)
        return kept

    def summary(self) -> list[str]:
        lines = []
        if self.excluded:
            lines.append(f"excluded: {counted(len(self.excluded), 'file')}, by `exclude` in pyproject.toml")
        if self._by_settings:
            lines.append(f"silenced: {counted(self._by_settings, 'finding')}, by `ignore` in pyproject.toml")
        if self._by_comments:
            lines.append(f"silenced: {counted(self._by_comments, 'finding')}, by `# setpoint: ignore`")
        return lines


def is_about_the_check(found: Diagnostic) -> bool:
    """Whether it says that a named file is not there, or that findings are left out. Nothing hides such a one."""
    is_in_a_file = found.origin is not None and (found.origin.line or os.path.isfile(found.origin.source))
    if found.code == "limit":
        return not (found.origin and found.origin.line)
    return found.code in UNUSABLE_INPUT and not is_in_a_file


def _find_settings(paths: list[str], workspace: Workspace) -> list[CheckSettings]:
    folders = dict.fromkeys(path if os.path.isdir(path) else os.path.dirname(path) for path in paths)
    found = _deepest_first(map(CheckSettings, dict.fromkeys(map(settings_file, folders))))
    for inner in (inner for folder in filter(os.path.isdir, paths) for inner in _projects_within(folder, workspace)):
        file = None if _nearest(found, inner).excludes(inner) else settings_file(inner)
        if file and not any(each.file and os.path.samefile(file, each.file) for each in found):
            found = _deepest_first([*found, CheckSettings(file)])
    return found


def _nearest(settings: list[CheckSettings], path: str) -> CheckSettings:
    if len(settings) == 1:
        return settings[0]
    return next((each for each in settings if each.covers(path)), None) or _no_settings()


def _deepest_first(settings: Iterable[CheckSettings]) -> list[CheckSettings]:
    return sorted(settings, key=lambda each: -len(os.path.abspath(each.folder)))


def _projects_within(folder: str, workspace: Workspace) -> list[str]:
    """The folders that have a `pyproject.toml`, the outermost first. Those of tests may be wrong on purpose."""
    files = workspace.files_below(folder)
    found = [os.path.dirname(path) or os.curdir for path in files if os.path.basename(path) == "pyproject.toml"]
    own = [each for each in found if set(os.path.relpath(each, folder).split(os.sep)).isdisjoint(TEST_FOLDERS)]
    return sorted(own, key=len)


@cache
def _no_settings() -> CheckSettings:
    return CheckSettings(None)


def _as_prefix(path: str) -> str:
    return os.path.join(os.path.abspath(path), "")


def _comments_of(file: str, workspace: Workspace) -> dict[int, str]:
    if not workspace.reader.is_file(file):  # a pipe cannot be read again
        return {}
    try:
        source = workspace.reader.read(file)
    except Fatal:
        return {}
    if "setpoint:" not in source.text:
        return {}
    kind = kind_of(file)
    of_config = comments_by_line(source) if kind in (None, DOCSTRING) else {}
    script = workspace.scripts.script(workspace.spelt(file)) if kind else None
    return of_config | (ignore_comments(script) if script and not script.is_empty else {})


def _unknown_codes(comment: str) -> list[str]:
    notes, codes = [], list(get_args(Code))
    for code in named_codes(comment):
        if code not in codes:
            question = did_you_mean(code, codes)
            notes.append(f"the comment names `{code}`, which is no code" + (f"; {question}" if question else ""))
    return notes
