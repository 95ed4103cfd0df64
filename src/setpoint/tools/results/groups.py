"""Means and deviations over the runs that have the same settings."""

from __future__ import annotations

import math
import statistics
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from setpoint.output.tables import aligned, csv_text
from setpoint.tools.results import rows
from setpoint.tools.results.settings import identity


class RunGroup(NamedTuple):
    settings: dict[str, Any]
    size: int  # of the runs that are done
    mean: dict[str, float]
    std: dict[str, float | None]  # None for a single value
    partial: list[str]  # the metrics that only some of those runs have


def groups_of(runs: Iterable[rows.RunRow], keys: list[str]) -> list[RunGroup]:
    """Runs that agree in these keys are one group, even if none of them is done."""
    members: dict[Hashable, tuple[dict[str, Any], list[Any]]] = {}
    for run in runs:
        settings = {key: run.settings[key] for key in keys if key in run.settings}
        _, results = members.setdefault(identity(settings), (settings, []))
        results += [run.result] * (run.status == "done")
    groups = [_group(settings, results) for settings, results in members.values()]
    return sorted(groups, key=lambda group: rows.settings_order(group.settings, keys))


def group_table(groups: list[RunGroup], keys: list[str], format: str, metric: str | None) -> str:
    """As `text`, with a column for each metric, or as `csv`, with two."""
    names = rows.metric_columns((group.mean for group in groups), metric)
    if format == "csv":
        header = [f"{part}.{name}" for name in names for part in ("mean", "std")]
    else:
        header = names = names[: rows.MAX_COLUMNS]
    header = [*keys, *(f"result.{name}" if name in keys else name for name in ("count", *header))]
    table: list[list[Any]] = [header]
    for group in groups:
        start = [*rows.cells(group.settings, keys), group.size]
        pairs = [(group.mean.get(name, ""), group.std.get(name)) for name in names]
        if format == "csv":
            table.append(start + [cell for mean, std in pairs for cell in (mean, "" if std is None else std)])
        else:
            table.append([*map(rows.shown, start), *(_spread(*pair) for pair in pairs)])
    return csv_text(table) if format == "csv" else aligned(table)


def _spread(mean: Any, std: float | None) -> str:
    return rows.shown(mean) + (f" ± {std:.3g}" if rows.is_finite(std) else "")


def _group(settings: dict[str, Any], results: list[Any]) -> RunGroup:
    samples: dict[str, list[float]] = {}
    for result in results:
        for name, value in rows.numbers_of(result).items():
            samples.setdefault(name, []).append(value)
    group = RunGroup(settings, len(results), {}, {}, [name for name in samples if len(samples[name]) < len(results)])
    for name, sample in samples.items():
        group.mean[name], group.std[name] = _mean_and_deviation(sample)
    return group


def _mean_and_deviation(sample: list[float]) -> tuple[float, float | None]:
    """A run that diverged spoils its group's mean. Leaving it out would flatter the others."""
    if len(sample) == 1:
        return sample[0], None
    if all(map(rows.is_finite, sample)):
        with suppress(OverflowError):
            return float(statistics.mean(sample)), statistics.stdev(sample)
    infinities = [value for value in sample if isinstance(value, float) and not math.isfinite(value)]
    return sum(infinities) or math.nan, math.nan
