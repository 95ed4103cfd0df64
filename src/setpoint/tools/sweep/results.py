"""A sweep's outcome as a table, JSON, CSV or a plot."""

from __future__ import annotations

import shlex
from dataclasses import replace
from typing import Any

from setpoint.output.json_text import json_text
from setpoint.tools.results import plots, rows
from setpoint.tools.results.plots import check_plot as check_plot
from setpoint.tools.sweep.model import Run


def render(runs: list[Run], format: str, metric: str | None = None, *, maximize: bool = False) -> str:
    """Sorted by the metric, if there is one. Runs that lack it come last."""
    if metric:
        runs = sorted(runs, key=lambda run: rows.rank(score_of(run, metric), maximize=maximize))
    if format == "json":
        return json_text({"runs": list(map(_record, runs))})
    table = [rows.RunRow(run.overrides, run.status, run.result, run.folder) for run in runs]
    return rows.run_table(table, list(runs[0].overrides) if runs else [], format, metric)


def render_planned(runs: list[Run], commands: list[list[str]], format: str) -> str:
    """For a dry run. A sweep of a function has no commands."""
    if not commands:
        return render(runs, format)
    if format == "json":
        listed = zip(runs, commands, strict=True)
        return json_text({"runs": [_record(run) | {"command": command} for run, command in listed]})
    lines = list(map(shlex.join, commands))
    if format == "csv":
        table = zip(runs, lines, strict=True)
        return render([replace(run, overrides=run.overrides | {"command line": line}) for run, line in table], format)
    return render(runs, format) + "\n" + "".join(f"{line}\n" for line in lines)


def _record(run: Run) -> dict[str, Any]:
    return {key: getattr(run, key) for key in ("overrides", "status", "result", "folder")}


def check_metric(runs: list[Run], metric: str | None) -> str:
    """The metric to use: the given one, or the only number in the results. Raises ConfigError."""
    return rows.chosen_metric((run.result for run in runs), metric)


def plot(runs: list[Run], metric: str, path: str, *, maximize: bool) -> None:
    dots = [plots.Dot(run.overrides, score_of(run, metric)) for run in runs]
    plots.plot(dots, list(runs[0].overrides), metric, path, maximize=maximize)


def score_of(run: Run, metric: str) -> float | None:
    value: Any = rows.metrics_of(run.result).get(metric)
    return value if rows.is_score(value) else None
