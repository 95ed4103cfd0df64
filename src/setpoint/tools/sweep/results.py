"""A sweep's runs as the rows of a table, and what a dry run prints."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from functools import cache, partial
from typing import Any

from setpoint.diagnostics.report import Fatal
from setpoint.output.json_text import strict_json_text
from setpoint.tools.results import rows
from setpoint.tools.results.conditions import RunFilter
from setpoint.tools.results.folders import RunFolder
from setpoint.tools.results.listing import device_setting
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.results.settings import read_settings
from setpoint.tools.sweep.model import Run


def rows_of(runs: list[Run], scoring: Scoring, conditions: RunFilter | None) -> tuple[list[rows.RunRow], list[str]]:
    """Those that meet the conditions, with their axes as their settings. Also gives the keys of all their settings."""
    found = []
    known: dict[str, Any] = {}
    for run in runs:
        outcome = cache(partial(_outcome, run, scoring))
        settings = device_setting(run.folder) | _saved_settings(run) | run.overrides if conditions else {}
        known |= settings
        if not conditions or conditions.hold_for(settings, outcome):
            found.append(rows.RunRow(run.overrides, *outcome(), run.folder))
    return found, list(known)


def planned_text(runs: list[Run], commands: list[list[str]], format: str) -> str:
    """A sweep of a function has no commands."""
    if format == "json":
        records = [{key: getattr(run, key) for key in ("overrides", "status", "result", "folder")} for run in runs]
        for record, command in zip(records, commands, strict=False):
            record["command"] = command
        return strict_json_text("runs", records)
    table = [rows.RunRow(dict(run.overrides), run.status, run.result, run.folder) for run in runs]
    lines = list(map(shlex.join, commands))
    if format == "csv":
        for row, line in zip(table, lines, strict=False):
            row.settings["command line"] = line
    text = rows.run_table(table, list(table[0].settings) if table else [], format, None)
    return f"{text}\n" + "".join(f"{line}\n" for line in lines) if lines and format == "text" else text


def _outcome(run: Run, scoring: Scoring) -> tuple[str, Any]:
    return run.status, None if run.status == "pending" else scoring.result(run.folder, run.result)


def _saved_settings(run: Run) -> dict[str, Any]:
    with suppress(Fatal):
        return read_settings(RunFolder(run.folder, os.path.realpath(run.folder), in_sweep=True))
    return {}
