"""The axes as Optuna sees them, and the trials that a sweep's folder has of them."""

from __future__ import annotations

import importlib.util
import itertools
import math
import os
from collections.abc import Collection, Iterator
from typing import Any

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import missing_extra, refusal
from setpoint.runs import files
from setpoint.tools.sweep.axes import MAX_POINTS, Axes, Point
from setpoint.tools.sweep.model import Run
from setpoint.tools.sweep.plan import Plan

Choice = dict[str, Any]  # for each axis, the number from its range or the overrides from its list


class Space:
    """Raises ConfigError.

    Attributes:
        repeats: The values of the `averaged` axes. Those are not searched: each choice is run with all of them.
    """

    def __init__(self, axes: Axes, plan: Plan, averaged: Collection[str]) -> None:
        if importlib.util.find_spec("optuna") is None:
            raise missing_extra("`--search` needs Optuna", "search")
        listed, self._ranges = axes.parsed(plan.loader.catalog)
        repeated = [parts for parts in listed if any(key.lstrip("+") in averaged for key in parts[0])]
        listed = [parts for parts in listed if parts not in repeated]
        if not listed and not self._ranges:
            raise refusal("bad-argument", "`--search` needs an axis", "add `--uniform`, `--log-uniform` or `--grid`")
        self._plan = plan
        self._lists = {",".join(parts[0]): {repr(list(part.values())): part for part in parts} for parts in listed}
        _check_size(math.prod(map(len, repeated)))
        self.repeats = [{key: part[key] for part in parts for key in part} for parts in itertools.product(*repeated)]
        self.seed = axes.seed

    def distributions(self) -> dict[str, Any]:
        from optuna import distributions as kinds

        found: dict[str, Any] = {
            name: kinds.CategoricalDistribution(list(parts)) for name, parts in self._lists.items()
        }
        for span in self._ranges:
            kind: Any = kinds.IntDistribution if span.is_whole else kinds.FloatDistribution
            found[span.key] = kind(span.low, span.high, log=span.is_log)
        return found

    def check(self, budget: int) -> None:
        """Raises ConfigError. A combination that only the schema's classes reject is passed over later."""
        _check_size(budget * len(self.repeats))
        choices = list(self._extremes())
        try:
            self._plan.check(point for choice in choices for point in self._points(choice))
        except ConfigError as error:
            if any(found.code != "invalid" for found in error.diagnostics if found.severity == "error"):
                raise
            if not any(map(self._folders_of, choices)):
                raise

    def add(self, choice: Choice) -> list[Run]:
        """Add its runs to the plan. Raises ConfigError."""
        return list({run.folder: run for run in self._plan.add(self._points(choice))}.values())

    def earlier_trials(self) -> list[tuple[Choice, list[Run]]]:
        """Add the runs that the folder has of this search to the plan, with any seeds that they still lack."""
        plan = self._plan
        names = os.listdir(plan.folder) if os.path.isdir(plan.folder) else []
        trials = {name: files.read_record(os.path.join(plan.folder, name)).get("trial") for name in names}
        usable = [(name, t) for name, t in trials.items() if isinstance(t, dict) and self._holds(t.get("choice"))]
        found = []
        for name, trial in sorted(usable, key=lambda pair: (pair[1].get("number", 0), pair[0])):
            if os.path.join(plan.folder, name) not in plan.points and name in self._folders_of(trial["choice"]):
                found.append((trial["choice"], self.add(trial["choice"])))
        return found

    def _holds(self, choice: object) -> bool:
        if not isinstance(choice, dict) or choice.keys() != {*self._lists, *(span.key for span in self._ranges)}:
            return False
        numbers = all(type(choice[s.key]) in (int, float) and s.low <= choice[s.key] <= s.high for s in self._ranges)
        return numbers and all(str(choice[name]) in parts for name, parts in self._lists.items())

    def _points(self, choice: Choice) -> list[Point]:
        point = {key: text for name, parts in self._lists.items() for key, text in parts[choice[name]].items()}
        point |= {span.key: span.text(choice[span.key]) for span in self._ranges}
        return [point | repeat for repeat in self.repeats]

    def _folders_of(self, choice: Choice) -> list[str]:
        """None for a choice that is not valid."""
        try:
            return self._plan.folders_of(self._points(choice))
        except ConfigError:
            return []

    def _extremes(self) -> Iterator[Choice]:
        """Between them they have every listed value and both ends of every range."""
        middle: Choice = {name: next(iter(parts)) for name, parts in self._lists.items()}
        middle |= {
            s.key: math.sqrt(s.low) * math.sqrt(s.high) if s.is_log else s.low / 2 + s.high / 2 for s in self._ranges
        }
        yield middle
        yield from (middle | {name: part} for name, parts in self._lists.items() for part in list(parts)[1:])
        yield from (middle | {span.key: end} for span in self._ranges for end in (span.low, span.high))


def _check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise refusal("limit", f"the search has {points:,} points, and the limit is {MAX_POINTS:,}")
