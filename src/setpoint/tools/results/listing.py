"""Reads runs, and keeps of their configs only what differs."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.report import Fatal
from setpoint.runs import files
from setpoint.runs.metrics import last_values
from setpoint.runs.provenance import recorded_device
from setpoint.runs.states import state_of
from setpoint.tools.results.conditions import RunFilter
from setpoint.tools.results.folders import RunFolder, find_runs
from setpoint.tools.results.rows import RunRow, settings_order
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.results.settings import identity, read_settings

DEVICE, COMMAND = "run:device", "run:command"  # they are listed like settings, and lie in no section


class _Kept(NamedTuple):
    """Whole configs would not fit in memory, so each is kept as its changes to the first value of each key."""

    changes: dict[str, Any]
    keys: frozenset[str]  # runs with the same keys share one set
    status: str
    result: Any


class RunListing:
    """The runs in some folders that meet the conditions.

    Attributes:
        runs: In the order of their folders, and within a sweep, of their settings.
        keys: The settings that differ among them.
        common: Their other settings.
        known: The keys of all the runs that were found, listed or not.
        unreadable: The folders whose config could not be read.
        problems: What could not be read or searched.
    """

    def __init__(self, folders: Iterable[str], conditions: RunFilter | None, scoring: Scoring) -> None:
        self.known: dict[str, Any] = {}
        self.unreadable: set[str] = set()
        self.problems: list[Diagnostic] = []
        self._scoring = scoring
        self._first: dict[str, Any] = {}
        self._commands: dict[str, str] = {}
        self._key_sets: dict[frozenset[str], frozenset[str]] = {}
        kept: dict[RunFolder, _Kept] = {}
        for folder in find_runs(folders, self.problems):
            settings, outcome = self._settings(folder), cache(partial(self._outcome, folder))
            if not conditions or conditions.hold_for(settings, outcome):
                kept[folder] = self._kept(settings, *outcome())
        differing = self._differing(kept)
        self.keys: list[str] = [key for key in self.known if key in differing]
        self.common = {key: value for key, value in self._first.items() if key not in differing}
        self.runs: list[RunRow] = []
        for _, together in itertools.groupby(list(kept), _sweep_or_self):
            rows = [self._row(folder, kept.pop(folder)) for folder in together]
            self.runs += sorted(rows, key=lambda run: settings_order(run.settings, self.keys))

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def _settings(self, folder: RunFolder) -> dict[str, Any]:
        try:
            settings = read_settings(folder)
        except Fatal as fatal:
            self.unreadable.add(folder.path)
            self._warn(folder, files.CONFIG, "so the run's settings are unknown", fatal.args[0])
            return {}
        settings = self._circumstances(folder) | settings
        self.known |= settings
        return settings

    def _circumstances(self, folder: RunFolder) -> dict[str, Any]:
        """What sets runs apart although no config has it. A command's own words are known only by their digest."""
        found = device_setting(folder.path)
        if folder.in_sweep and not os.path.exists(os.path.join(folder.path, files.PLANNED)):
            record = files.read_record(folder.path)
            if record.get("status") == "done" and isinstance(digest := record.get("command"), str):
                found[COMMAND] = self._commands.setdefault(digest, f"as in {folder.path}")
        return found

    def _outcome(self, folder: RunFolder) -> tuple[str, Any]:
        state = state_of(folder.path)
        if state.damaged:
            self._warn(folder, state.damaged, "so the run counts as pending")
        shows_last = state.status != "done" and not self._scoring.at_best
        return state.status, self._scoring.result(folder.path, last_values(folder.path) if shows_last else state.result)

    def _kept(self, settings: dict[str, Any], status: str, result: Any) -> _Kept:
        changes = {}
        for key, value in settings.items():
            if (first := self._first.setdefault(key, value)) is not value and identity(first) != identity(value):
                changes[sys.intern(key)] = value
        keys = frozenset(settings)
        return _Kept(changes, self._key_sets.setdefault(keys, keys), status, result)

    def _differing(self, kept: dict[RunFolder, _Kept]) -> set[str]:
        """A key that a run lacks is a difference only if that run's config is whole."""
        differing = {key for run in kept.values() for key in run.changes}
        whole = {run.keys for folder, run in kept.items() if self._is_whole(folder, run.status)}
        if whole:
            differing |= frozenset.union(*whole) - frozenset.intersection(*whole) - {DEVICE, COMMAND}
        return differing

    def _is_whole(self, folder: RunFolder, status: str) -> bool:
        """A sweep's point has only what the sweep knew, until its program has loaded the config."""
        if folder.path in self.unreadable:
            return False
        return status == "done" or not folder.in_sweep or os.path.exists(os.path.join(folder.path, files.PLANNED))

    def _row(self, folder: RunFolder, run: _Kept) -> RunRow:
        settings = {key: run.changes.get(key, self._first[key]) for key in self.keys if key in run.keys}
        return RunRow(settings, run.status, run.result, folder.path)

    def _warn(self, folder: RunFolder, name: str, effect: str, *notes: str) -> None:
        path = os.path.join(folder.path, name)
        fault = "is missing" if not os.path.exists(path) else "cannot be read"
        detail = Detail(notes=notes if os.path.exists(path) else ())
        self.problems.append(Diagnostic("unreadable-file", "warning", f"`{path}` {fault}, {effect}", _detail=detail))


def device_setting(folder: str) -> dict[str, Any]:
    names = recorded_device(folder)
    return {DEVICE: names[0]} if names else {}


def _sweep_or_self(folder: RunFolder) -> str:
    return os.path.dirname(folder.real) if folder.in_sweep else folder.real
