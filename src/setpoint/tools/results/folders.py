"""Finds the runs in trees of folders."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.formats.run_layout import NESTED
from setpoint.runs import files
from setpoint.runs.states import STATUSES
from setpoint.tools.sweep.folders import MANIFEST, read_manifest


class RunFolder(NamedTuple):
    path: str  # as the user would write it
    real: str  # absolute, and without links
    in_sweep: bool


def find_runs(folders: Iterable[str], problems: list[Diagnostic]) -> list[RunFolder]:
    """Each run once, under the first of its names. What cannot be searched is added to `problems`."""
    search = _Search(problems)
    found: dict[str, RunFolder] = {}
    for folder in folders:
        refused = search.refused
        runs = list(search.below(folder)) if os.path.isdir(folder) else []
        if not runs and search.refused == refused:
            problems.append(_no_runs(folder))
        for run in runs:
            found.setdefault(run.real, run)
    return list(found.values())


class _Search:
    def __init__(self, problems: list[Diagnostic]) -> None:
        self._problems = problems
        self._readable: dict[str, bool] = {}  # by each sweep's folder
        self.refused = 0  # how often a folder was passed over for an error

    def below(self, top: str) -> Iterator[RunFolder]:
        """Links are followed last, so that `latest` does not take the place of a run's own name."""
        real = os.path.realpath(top)
        sweep = os.path.dirname(real)
        in_sweep = files.is_run(top) and os.path.exists(os.path.join(sweep, MANIFEST))
        if in_sweep and not self._is_readable(sweep, sweep):
            return
        waiting, seen = [RunFolder(top.rstrip(os.sep) or top, real, in_sweep)], set[str]()
        links: list[RunFolder] = []
        while waiting or links:
            folder = waiting.pop() if waiting else links.pop()
            if folder.real in seen:
                continue
            seen.add(folder.real)
            entries = self._entries(folder.path)
            if NESTED in entries:
                waiting.append(RunFolder(os.path.join(folder.path, NESTED), os.path.join(folder.real, NESTED), False))
            if _is_run(folder, entries):
                yield folder
                continue
            is_sweep = MANIFEST in entries
            if is_sweep and not self._is_readable(folder.path, folder.real):
                continue
            for name in sorted((name for name in entries if not name.startswith(".")), reverse=True):
                path, entry = name if folder.path == "." else entries[name].path, entries[name]
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(RunFolder(path, os.path.join(folder.real, name), is_sweep))
                elif entry.is_symlink() and os.path.isdir(path):
                    links.append(RunFolder(path, os.path.realpath(path), is_sweep))

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            message = f"`{folder}` cannot be read: {str(error.strerror).lower()}"
            self._problems.append(Diagnostic("unreadable-file", "warning", message))
            return {}

    def _is_readable(self, sweep: str, real: str) -> bool:
        """Runs can be read without their sweep's manifest, but not against it."""
        if real not in self._readable:
            self._readable[real] = True
            try:
                read_manifest(sweep)
            except ConfigError as error:
                [problem] = error.diagnostics
                self._readable[real] = problem.code != "newer-format"
                self._problems.append(
                    Diagnostic(problem.code, "warning", problem.message) if self._readable[real] else problem
                )
        self.refused += not self._readable[real]
        return self._readable[real]


def _is_run(folder: RunFolder, entries: dict[str, os.DirEntry[str]]) -> bool:
    """A run that has lost its status is still one, and another program's `status.json` makes none."""
    if files.CONFIG in entries:
        return files.STATUS in entries or folder.in_sweep or files.LAUNCH in entries
    return files.STATUS in entries and files.read_record(folder.path).get("status") in STATUSES


def _no_runs(folder: str) -> Diagnostic:
    if os.path.isdir(folder):
        message, remedy = f"`{folder}` holds no run", "runs are made by `setpoint sweep`, and by `run_dir=` in `cli`"
    elif os.path.exists(folder):
        message, remedy = f"`{folder}` is a file", "name the folder of a run, or one above it"
    else:
        return Diagnostic("missing-file", "error", f"there is no folder `{folder}`", _detail=Detail(help=_near(folder)))
    return Diagnostic("not-a-run", "error", message, _detail=Detail(help=remedy))


def _near(folder: str) -> str | None:
    parent, name = os.path.split(folder.rstrip(os.sep))
    match = closest(name, next(os.walk(parent or "."), ("", [], []))[1])
    return f"did you mean `{os.path.join(parent, match)}`?" if match else None
