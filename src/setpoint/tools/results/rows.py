"""Runs, or groups of them, as the rows of a table."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import shortened, suggest
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.text import neutralised
from setpoint.output.tables import aligned, csv_text
from setpoint.output.yaml_text import inline
from setpoint.values.trees import flat

MAX_COLUMNS = 8  # of results, in a text table


class RunRow(NamedTuple):
    settings: dict[str, Any]  # by dotted key, without those that the run lacks
    status: str
    result: Any
    folder: str


def run_table(runs: Sequence[RunRow], keys: list[str], format: str, metric: str | None) -> str:
    """As `text` or `csv`, with a column for each of the settings in `keys`."""
    metrics = [metrics_of(run.result) for run in runs]
    names = metric_columns(metrics, metric)[: None if format == "csv" else MAX_COLUMNS]
    taken = {*keys, "status", "folder"}
    header = [*keys, "status", *(f"result.{name}" if name in taken else name for name in names), "folder"]
    rows = (
        [*cells(run.settings, keys), run.status, *cells(values, names), run.folder]
        for run, values in zip(runs, metrics, strict=True)
    )
    if format == "csv":
        return csv_text([header, *rows])
    return aligned([header, *([*map(shown, row[:-1]), row[-1]] for row in rows)])


def metric_columns(metrics: Iterable[Iterable[str]], chosen: str | None) -> list[str]:
    """The chosen metric comes first, even before any run has it, and then the step that it is from."""
    names = dict.fromkeys(name for names in metrics for name in names)
    first = [chosen, *(["step"] if "step" in names else [])] if chosen else []
    return list(dict.fromkeys([*first, *names]))


def cells(values: dict[str, Any], names: list[str]) -> list[Any]:
    return [values.get(name, "") for name in names]


def chosen_metric(results: Iterable[Any], metric: str | None) -> str:
    """The metric to use: the given one, or the only number in the results. Raises ConfigError."""
    names = metric_columns(map(numbers_of, results), None)
    if metric in names or (metric is None and len(names) == 1):
        return metric or names[0]
    message = f"no result has a number named `{metric}`" if metric else "a plot needs `--metric`"
    raise refusal("bad-argument", message, suggest(metric or "", names, "numbers"))


def metrics_of(result: Any) -> dict[str, Any]:
    return flat(result) if isinstance(result, dict) else {} if result is None else {"result": result}


def numbers_of(result: Any) -> dict[str, float]:
    return {name: value for name, value in metrics_of(result).items() if is_number(value)}


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_score(value: Any) -> bool:
    return is_number(value) and bool(value == value)


def is_finite(value: Any) -> bool:
    """Unlike `math.isfinite`, it takes any value, and an int that no float can hold."""
    return is_number(value) and bool(abs(value) <= sys.float_info.max)


def shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return shortened(neutralised(value) if isinstance(value, str) else inline(value))


def settings_order(settings: dict[str, Any], keys: list[str]) -> list[tuple[int, Any]]:
    """Sorts numbers by size, and other values after them by their text."""
    return [(0, value) if is_score(value) else (1, str(value)) for value in cells(settings, keys)]
