"""Means and deviations over the runs that have the same settings."""

from __future__ import annotations

import math
import statistics
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from setpoint.output.tables import aligned, csv_text
from setpoint.runs import files
from setpoint.tools.results import rows
from setpoint.tools.results.followers import with_guessed_templates, with_noted_templates
from setpoint.tools.results.settings import identity


class RunGroup(NamedTuple):
    settings: dict[str, Any]
    folders: list[str]  # of the runs that count
    mean: dict[str, float]
    std: dict[str, float | None]  # None for a single value
    partial: list[str]  # the metrics that only some of those runs have


class Grouping:
    """The runs that differ only in the `averaged` ones of `keys` are one group, even if none of them is done.

    `averaged` has the value of each such key for the runs whose settings lack it.

    Attributes:
        keys: The settings in which the groups differ.
        guessed: The settings that split no group, since their values look made from an averaged one.
        repeated: The folders that do not count, since a later run has the same settings.
    """

    def __init__(self, runs: list[rows.RunRow], keys: list[str], averaged: Mapping[str, Any]) -> None:
        noted = with_noted_templates(runs, keys, averaged)
        written = with_guessed_templates(noted, keys, averaged)
        others = [key for key in keys if key not in averaged]
        self.guessed = [key for key in others if _values(written, key) != _values(noted, key)]
        followers = [key for key in others if _values(written, key) != _values(runs, key)]
        done = [run for run in written if run.status == "done"]
        self.keys = [key for key in others if key not in followers or len(_values(done or written, key)) > 1]
        self.repeated: list[str] = []
        always = {key for key in self.keys if done and all(key in run.settings for run in done)}
        members: dict[Hashable, tuple[dict[str, Any], list[rows.RunRow]]] = {}
        for run in written:
            if always <= run.settings.keys():  # or else it has no whole config yet, and its group is unknown
                settings = {key: run.settings[key] for key in self.keys if key in run.settings}
                members.setdefault(identity(settings), (settings, []))[1].append(run)
        groups = [_group(settings, self._counted(each, averaged)) for settings, each in members.values()]
        self.groups = sorted(groups, key=lambda group: rows.settings_order(group.settings, self.keys))

    def _counted(self, runs: list[rows.RunRow], averaged: Mapping[str, Any]) -> list[rows.RunRow]:
        """The latest run of each seed that is done. A seed that is null is drawn anew for each run."""
        by_seed: dict[Hashable, list[rows.RunRow]] = {}
        for run in (run for run in runs if run.status == "done"):
            seed = {key: run.settings.get(key, common) for key, common in averaged.items()}
            is_drawn = all(value is None for value in seed.values())
            by_seed.setdefault(run.folder if is_drawn else identity(seed), []).append(run)
        counted = []
        for same in by_seed.values():
            *earlier, latest = sorted(same, key=_start) if len(same) > 1 else same
            self.repeated += [run.folder for run in earlier]
            counted.append(latest)
        return counted


def _values(runs: list[rows.RunRow], key: str) -> set[Hashable]:
    return {identity(run.settings.get(key, ...)) for run in runs}


def _start(run: rows.RunRow) -> tuple[float, int]:
    """Launches of one second have folders that end in `-2`, `-3` and so on."""
    with suppress(KeyError, TypeError, ValueError):
        started = files.read_record(run.folder, files.LAUNCH)["started"]
        return datetime.fromisoformat(started).timestamp(), len(run.folder)
    return 0, 0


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
        start = [*rows.cells(group.settings, keys), len(group.folders)]
        pairs = [(group.mean.get(name, ""), group.std.get(name)) for name in names]
        if format == "csv":
            table.append(start + [cell for mean, std in pairs for cell in (mean, "" if std is None else std)])
        else:
            table.append([*map(rows.shown, start), *(_spread(*pair) for pair in pairs)])
    return csv_text(table) if format == "csv" else aligned(table)


def _spread(mean: Any, std: float | None) -> str:
    return rows.shown(mean) + (f" ± {std:.3g}" if rows.is_finite(std) else "")


def _group(settings: dict[str, Any], runs: list[rows.RunRow]) -> RunGroup:
    samples: dict[str, list[float]] = {}
    for run in runs:
        for name, value in rows.numbers_of(run.result).items():
            samples.setdefault(name, []).append(value)
    partial = [name for name, sample in samples.items() if len(sample) < len(runs)]
    group = RunGroup(settings, [run.folder for run in runs], {}, {}, partial)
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
