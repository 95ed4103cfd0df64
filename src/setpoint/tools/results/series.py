"""One metric of one run over its steps, and all that was recorded at one of them."""

from __future__ import annotations

from math import inf
from typing import Any, NamedTuple

from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath
from setpoint.runs.metrics import read_rows


class Series(NamedTuple):
    values: dict[float, float]  # by step
    offsets: dict[float, int]  # where the rows of each step begin in the file
    damaged: list[int]  # the numbers of the lines that are no rows
    has_conflict: bool  # a step was recorded again with another value
    last_step: float  # of the value that was recorded last


def read_series(folder: str, metric: str) -> Series:
    """A step that is recorded again, as after a resume, has its last value.

    A row without a `step` belongs to the step before it or, if that has its value already, to the next.
    """
    path = path_of(metric)
    values: dict[float, float] = {}
    offsets: dict[float, int] = {}
    damaged: list[int] = []
    step: float = -1
    last_step = step
    start = offset = 0
    has_value, has_conflict = True, False
    for row, end in read_rows(folder, damaged=damaged):
        if (own := _step_of(row)) is not None:
            if own != step:
                step, start = own, offset
            has_value = False
        if (value := number_at(row, path)) is not None:
            if has_value:
                step, start = step + 1, offset
            if step in values and values[step] != value:
                has_conflict = True
            values[step], offsets[step] = value, start
            has_value, last_step = True, step
        offset = end
    return Series(values, offsets, damaged, has_conflict, last_step)


def best_step(values: dict[float, float], *, maximize: bool) -> float | None:
    """The earliest among equals. None if no step has a value but NaN."""
    sign = -1 if maximize else 1
    scored = ((sign * value, step) for step, value in values.items() if value == value)
    return min(scored, default=(0, None))[1]


def recorded_at(folder: str, metric: str, series: Series, step: float) -> dict[str, Any]:
    """What the calls of `record` at that step gave, together. If none gave a `step`, it is the counted one."""
    path = path_of(metric)
    found: dict[str, Any] = {}
    for row, _ in read_rows(folder, series.offsets[step]):
        own = _step_of(row)
        is_whole = number_at(found, path) is not None
        if own is None and is_whole and (number_at(row, path) is not None or _step_of(found) is None):
            break
        if own is not None and own != step:
            break
        found = _merged(found, row)
    return with_metric({"step": step} | found, metric, series.values[step])


def path_of(metric: str) -> KeyPath:
    """`val.loss` is `loss` inside `val`. A name such as `train loss` is no dotted key, and stands for itself."""
    is_dotted = "." in metric and "[" not in metric
    return (is_dotted and (split_key(metric) or tuple(metric.split(".")))) or (metric,)


def number_at(row: Any, path: KeyPath) -> float | None:
    for key in path:
        if type(row) is not dict:
            return None
        row = row.get(key)
    return row if type(row) is float or type(row) is int else None


def with_metric(row: dict[str, Any], metric: str, value: float) -> dict[str, Any]:
    nested: Any = value
    for key in reversed(path_of(metric)):
        nested = {key: nested}
    return _merged(row, nested)


def _step_of(row: dict[str, Any]) -> float | None:
    step = row.get("step")
    return step if type(step) is int or (type(step) is float and -inf < step < inf) else None


def _merged(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    merged = lower | upper
    for key, value in upper.items():
        if isinstance(value, dict) and isinstance(lower.get(key), dict):
            merged[key] = _merged(lower[key], value)
    return merged
