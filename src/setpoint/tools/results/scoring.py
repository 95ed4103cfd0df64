"""What stands for a run in a ranking: its result, or its best step."""

from __future__ import annotations

import os
from typing import Any

from setpoint.diagnostics.hints import counted, listed
from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.runs import attempts, files
from setpoint.runs.metrics import last_values
from setpoint.secrets.mask import Mask
from setpoint.tools.results import rows
from setpoint.tools.results.series import Series, best_step, number_at, path_of, read_series, recorded_at, with_metric


class Scoring:
    """`--metric`, `--maximize` and `--best`.

    Attributes:
        problems: What was wrong with the metrics that have been read.
        unrecorded: The folders of the runs whose steps were asked for, and have no value of the metric.
    """

    def __init__(self, metric: str | None = None, *, maximize: bool = False, at_best: bool = False) -> None:
        self.metric, self.maximize, self.at_best = metric or "", maximize, at_best
        self.problems: dict[Diagnostic, None] = {}
        self.unrecorded: set[str] = set()
        self._mask = Mask()

    def result(self, folder: str, own: Any) -> Any:
        """`own` is what the run has returned. If that lacks the metric, it gains the last recorded value."""
        found = self._best_row(folder) if self.at_best else None
        if found is None:
            found = self._with_last_value(folder, own) if self.metric else own
        return self._mask.data(found)  # an earlier release stored credentials in clear

    def score(self, result: Any) -> Any:
        return rows.metrics_of(result).get(self.metric)

    def rank(self, value: Any) -> tuple[int, float]:
        """Sorts the best first, and last what is NaN or no number."""
        return (0, -value if self.maximize else value) if rows.is_score(value) else (1, 0.0)

    def series(self, folder: str) -> Series:
        series = read_series(folder, self.metric)
        path = os.path.join(folder, files.METRICS)
        if series.damaged:
            first, *others = series.damaged
            message = f"line {first:,} of `{path}` is damaged, and is passed over"
            notes = [f"the same goes for {counted(len(others), 'later line')}"] if others else []
            self.problems[Diagnostic("unreadable-file", "warning", message, _detail=Detail(notes=notes))] = None
        if not series.values:
            self.unrecorded.add(folder)
        elif not attempts.earlier(folder):
            self._check_repeats(series, path)
        elif series.last_step < max(series.values):
            message = f"the steps after {series.last_step:,} in `{path}` are those of an earlier attempt"
            self.problems[Diagnostic("doubtful-value", "warning", message)] = None
        return series

    def _check_repeats(self, series: Series, path: str) -> None:
        if series.has_conflict:
            message = f"`{path}` has several values of `{self.metric}` for one step, and only the last counts"
            detail = Detail(help="give `record` a `step` that never starts again")
            self.problems[Diagnostic("doubtful-value", "warning", message, _detail=detail)] = None

    def note_on_unrecorded(self, runs: list[rows.RunRow]) -> str:
        """For those of these runs that have begun, or nothing."""
        runs = [run for run in runs if run.folder in self.unrecorded and run.status != "pending"]
        if not runs:
            return ""
        folders = listed((run.folder for run in runs), most=5)
        note = f"`{self.metric}` was never recorded in {counted(len(runs), 'run')}: {folders}"
        is_ranked = self.at_best and any(rows.is_score(self.score(run.result)) for run in runs)
        return note + "; the result stands in for the best step" * is_ranked

    def _best_row(self, folder: str) -> dict[str, Any] | None:
        series = self.series(folder)
        step = best_step(series.values, maximize=self.maximize)
        return None if step is None else recorded_at(folder, self.metric, series, step)

    def _with_last_value(self, folder: str, own: Any) -> Any:
        if own is None:
            return last_values(folder) if self.at_best else None
        if self.metric in rows.metrics_of(own):
            return own
        value = number_at(last_values(folder), path_of(self.metric))
        if value is None:
            return own
        return with_metric(own if isinstance(own, dict) else {"result": own}, self.metric, value)
