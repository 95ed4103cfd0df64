"""Lets Optuna choose a sweep's points, and stop the runs that lag.

The study lives in memory. Each run's status names its trial, so the sweep's folder is all that a search needs to go on.
"""

from __future__ import annotations

import importlib.util
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from setpoint.api.console import complain, remark
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import missing_extra, refusal
from setpoint.runs import files, metrics
from setpoint.storage import write_atomically
from setpoint.tools.sweep import folders, results
from setpoint.tools.sweep.axes import MAX_POINTS, Axes, Point
from setpoint.tools.sweep.execution import Execution
from setpoint.tools.sweep.model import Run, RunJob
from setpoint.tools.sweep.plan import Plan
from setpoint.values.trees import flat

_TRIES = 200  # suggestions in a row that give no new and valid point, after which the axes count as used up
_REPEATS = 5  # such suggestions after which the next are drawn at random
_BEFORE_PRUNING = 3  # finished runs

Choice = dict[str, Any]  # for each axis, the number from its range or the overrides from its list


@dataclass(frozen=True)
class Goal:
    """What a search is asked for.

    Attributes:
        budget: The most runs.
        metric: The part of the result to improve.
        maximize: Whether higher is better.
        prunes: Whether to stop the runs that lag.
    """

    budget: int
    metric: str
    maximize: bool
    prunes: bool


class Space:
    """The axes as Optuna sees them."""

    def __init__(self, axes: Axes, plan: Plan) -> None:
        if importlib.util.find_spec("optuna") is None:
            raise missing_extra("`--search` needs Optuna", "search")
        listed, self._ranges = axes.parsed(plan.loader.catalog)
        if not listed and not self._ranges:
            raise refusal("bad-argument", "`--search` needs an axis", "add `--uniform`, `--log-uniform` or `--grid`")
        self._lists = {",".join(parts[0]): {repr(list(part.values())): part for part in parts} for parts in listed}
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

    def holds(self, choice: object) -> bool:
        if not isinstance(choice, dict) or choice.keys() != {*self._lists, *(span.key for span in self._ranges)}:
            return False
        numbers = all(type(choice[s.key]) in (int, float) and s.low <= choice[s.key] <= s.high for s in self._ranges)
        return numbers and all(str(choice[name]) in parts for name, parts in self._lists.items())

    def point(self, choice: Choice) -> Point:
        point = {key: text for name, parts in self._lists.items() for key, text in parts[choice[name]].items()}
        return point | {span.key: span.text(choice[span.key]) for span in self._ranges}

    def extremes(self) -> Iterator[Point]:
        """Points that between them have every listed value and both ends of every range."""
        middle: Choice = {name: next(iter(parts)) for name, parts in self._lists.items()}
        middle |= {
            s.key: math.sqrt(s.low) * math.sqrt(s.high) if s.is_log else s.low / 2 + s.high / 2 for s in self._ranges
        }
        yield self.point(middle)
        yield from (
            self.point(middle | {name: part}) for name, parts in self._lists.items() for part in list(parts)[1:]
        )
        yield from (self.point(middle | {span.key: end}) for span in self._ranges for end in (span.low, span.high))


def check_space(space: Space, plan: Plan, goal: Goal) -> None:
    """Raises ConfigError. A combination that only the schema's classes reject is passed over later."""
    if goal.budget > MAX_POINTS:
        raise refusal("limit", f"the search has {goal.budget:,} points, and the limit is {MAX_POINTS:,}")
    points = list(space.extremes())
    try:
        plan.check(points)
    except ConfigError as error:
        if any(found.code != "invalid" for found in error.diagnostics if found.severity == "error"):
            raise
        if not any(_is_valid(plan, point) for point in points):
            raise


def earlier_trials(space: Space, plan: Plan) -> dict[str, Choice]:
    """Add the runs that the folder has of this search to the plan. Returns their choices by their folders."""
    names = os.listdir(plan.folder) if os.path.isdir(plan.folder) else []
    trials = {name: files.read_record(os.path.join(plan.folder, name)).get("trial") for name in names}
    usable = [(name, t) for name, t in trials.items() if isinstance(t, dict) and space.holds(t.get("choice"))]
    found = {}
    for name, trial in sorted(usable, key=lambda pair: (pair[1].get("number", 0), pair[0])):
        point = space.point(trial["choice"])
        if _is_valid(plan, point) and plan.folder_of(point) == name:
            found[plan.add([point])[0].folder] = trial["choice"]
    return found


def _is_valid(plan: Plan, point: Point) -> bool:
    try:
        plan.check([point])
    except ConfigError:
        return False
    return True


class Search:
    """Call `note` with each run that ends, and with None in between."""

    def __init__(self, space: Space, execution: Execution, goal: Goal, earlier: dict[str, Choice]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space, self._execution, self._plan, self._goal = space, execution, execution.plan, goal
        self._earlier, self._distributions = earlier, space.distributions()
        seed = (space.seed + len(earlier)) % 2**32  # a search that goes on must not draw its first points again
        self._random = optuna.samplers.RandomSampler(seed)
        self._guided = optuna.samplers.TPESampler(n_startup_trials=min(10, max(4, goal.budget // 4)), seed=seed)
        self._study = optuna.create_study(
            direction="maximize" if goal.maximize else "minimize",
            sampler=self._guided,
            pruner=optuna.pruners.MedianPruner(_BEFORE_PRUNING),
        )
        self._trials: dict[str, _Trial] = {}  # of the runs that are going, by their folders
        self._has_score = False

    def jobs(self, unfinished: list[Run]) -> Iterator[RunJob]:
        """First the runs that an earlier command left `unfinished`, then new ones up to the budget."""
        for run in self._plan.runs:
            if run not in unfinished:
                self._tell(run, _Trial(self._ask(self._earlier[run.folder]), run.folder))
        for run in unfinished:
            yield self._start(run, self._ask(self._earlier[run.folder]))
        while len(self._plan.runs) < self._goal.budget and (found := self._new_run()):
            run, trial = found
            # Another sweep in this folder may have run it.
            if folders.refresh(run).status == "done" and not self._execution.differences(run):
                files.update_status(run.folder, trial=self._noted(trial))
                self._tell(run, _Trial(trial, run.folder))
            else:
                yield self._start(run, trial)

    def note(self, run: Run | None) -> None:
        if run:
            self._tell(run, self._trials.pop(run.folder))
        for trial in self._trials.values() if self._goal.prunes else ():
            if not trial.is_stopped and trial.catch_up(self._goal.metric) and trial.own.should_prune():
                trial.is_stopped = True
                write_atomically(os.path.join(trial.folder, files.STOP), "")

    def _start(self, run: Run, trial: Any) -> RunJob:
        [job] = self._execution.jobs_for([run], trial=self._noted(trial))
        offset = max((end for _, end in metrics.read_rows(run.folder)), default=0)
        self._trials[run.folder] = _Trial(trial, run.folder, offset)
        return job

    def _noted(self, trial: Any) -> dict[str, Any]:
        return {"number": trial.number, "choice": trial.params}

    def _ask(self, choice: Choice | None = None) -> Any:
        if choice:
            self._study.enqueue_trial(choice)
        return self._study.ask(self._distributions)

    def _new_run(self) -> tuple[Run, Any] | None:
        from optuna.trial import TrialState

        refused = None
        for tries in range(_TRIES):
            self._study.sampler = self._guided if tries < _REPEATS else self._random
            trial, known = self._ask(), len(self._plan.runs)
            try:
                [run] = self._plan.add([self._space.point(trial.params)])
            except ConfigError as error:
                refused = error
            else:
                if len(self._plan.runs) > known:
                    return run, trial
            self._study.tell(trial, state=TrialState.FAIL)
        complain(refused.diagnostics if refused else [])
        remark(f"the axes give no further point, so the search ends after {len(self._plan.runs):,} runs")
        return None

    def _tell(self, run: Run, trial: _Trial) -> None:
        from optuna.trial import TrialState

        trial.catch_up(self._goal.metric)
        if run.status == "pruned":
            self._study.tell(trial.own, state=TrialState.PRUNED)
            return
        if run.status == "done" and not self._has_score:  # without the metric, the rest of the budget would be wasted
            results.check_metric([run], self._goal.metric)
            self._has_score = True
        score = results.score_of(run, self._goal.metric)
        worst = -math.inf if self._goal.maximize else math.inf  # so that the search moves away from what fails
        self._study.tell(trial.own, worst if score is None else score)


@dataclass
class _Trial:
    own: Any  # Optuna's
    folder: str
    offset: int = 0  # how much of the metrics has been read
    rows: int = 0
    is_stopped: bool = False

    def __post_init__(self) -> None:
        self._steps: set[int] = set()

    def catch_up(self, metric: str) -> bool:
        """Report the new values of the metric, and say whether there were any. Without a `step`, they are counted."""
        known = len(self._steps)
        for nested, end in metrics.read_rows(self.folder, self.offset):
            row, self.offset = flat(nested), end
            if type(value := row.get(metric)) in (int, float):
                step = row["step"] if type(row.get("step")) is int and row["step"] >= 0 else self.rows
                self.rows += 1
                if step not in self._steps:
                    self._steps.add(step)
                    self.own.report(value, step)
        return len(self._steps) > known
