"""Reads runs, and keeps of their configs only what differs."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterable
from typing import Any

from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.report import Fatal
from setpoint.runs import files
from setpoint.runs.states import state_of
from setpoint.secrets.mask import Mask
from setpoint.tools.results.conditions import RunFilter
from setpoint.tools.results.folders import RunFolder, find_runs
from setpoint.tools.results.rows import RunRow, settings_order
from setpoint.tools.results.settings import identity, read_settings

_LACKING = object()


class RunListing:
    """The runs in some folders that meet the conditions.

    Attributes:
        runs: In the order of their folders, and within a sweep, of their settings.
        keys: The settings that differ among them.
        known: The keys of all the runs that were found, listed or not.
        unreadable: The folders whose config could not be read.
        problems: What could not be read or searched.
    """

    def __init__(self, folders: Iterable[str], conditions: RunFilter | None) -> None:
        self.known: dict[str, Any] = {}
        self.unreadable: set[str] = set()
        self.problems: list[Diagnostic] = []
        self._mask = Mask()
        # Whole configs would not fit in memory, so each is kept as its changes to the first.
        first: dict[str, Any] | None = None
        changes: dict[RunFolder, dict[str, Any]] = {}
        for folder in find_runs(folders, self.problems):
            if (settings := self._settings(folder)) is None:
                changes |= {} if conditions else {folder: {}}
            elif not conditions or conditions.hold_for(settings):
                first = settings if first is None else first
                changes[folder] = _changes(first, settings)
        changed = {key for keys in changes.values() for key in keys}
        self.keys: list[str] = [key for key in self.known if key in changed]
        base = {key: (first or {}).get(key, _LACKING) for key in self.keys}
        self.runs: list[RunRow] = []
        for _, together in itertools.groupby(list(changes), _sweep_or_self):
            rows = [self._row(folder, base | changes.pop(folder)) for folder in together]
            self.runs += sorted(rows, key=lambda run: settings_order(run.settings, self.keys))

    def _settings(self, folder: RunFolder) -> dict[str, Any] | None:
        try:
            settings = read_settings(folder)
        except Fatal as fatal:
            self.unreadable.add(folder.path)
            self._warn(folder, files.CONFIG, "so the run's settings are unknown", fatal.args[0])
            return None
        self.known |= settings
        return settings

    def _row(self, folder: RunFolder, settings: dict[str, Any]) -> RunRow:
        state = state_of(folder.path)
        if state.damaged:
            self._warn(folder, state.damaged, "so the run counts as pending")
        result = self._mask.data(state.result)  # an earlier release stored credentials in clear
        own = {key: value for key, value in settings.items() if value is not _LACKING}
        return RunRow({} if folder.path in self.unreadable else own, state.status, result, folder.path)

    def _warn(self, folder: RunFolder, name: str, effect: str, *notes: str) -> None:
        path = os.path.join(folder.path, name)
        fault = "is missing" if not os.path.exists(path) else "cannot be read"
        detail = Detail(notes=notes if os.path.exists(path) else ())
        self.problems.append(Diagnostic("unreadable-file", "warning", f"`{path}` {fault}, {effect}", _detail=detail))


def _changes(first: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    changes = dict.fromkeys(first.keys() - settings.keys(), _LACKING)
    for key, value in settings.items():
        if (other := first.get(key, _LACKING)) is not value and identity(other) != identity(value):
            changes[sys.intern(key)] = value
    return changes


def _sweep_or_self(folder: RunFolder) -> str:
    return os.path.dirname(folder.real) if folder.in_sweep else folder.real
