"""Lets Optuna choose a sweep's points, and stop the runs that lag.

The study lives in memory. Each run's status names its trial, so the sweep's folder is all that a search needs to go on.
A trial has one run or, under `--mean-over`, one for each seed, and is judged by their mean.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from setpoint.api.console import complain, remark
from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.model import ConfigError
from setpoint.runs import files, metrics
from setpoint.storage import write_atomically
from setpoint.tools.results import rows
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.results.series import number_at, path_of
from setpoint.tools.sweep import folders
from setpoint.tools.sweep.execution import Execution
from setpoint.tools.sweep.model import Run, RunJob
from setpoint.tools.sweep.search_space import Choice, Space

_TRIES = 200  # suggestions in a row that give no new and valid point, after which the axes count as used up
_REPEATS = 5  # such suggestions after which the next are drawn at random
_BEFORE_PRUNING = 3  # finished trials


@dataclass(frozen=True)
class Goal:
    """What a search is asked for.

    Attributes:
        budget: The most trials.
        scoring: What to improve.
        prunes: Whether to stop the runs that lag.
    """

    budget: int
    scoring: Scoring
    prunes: bool


class Search:
    """Call `note` with each run that ends, and with None in between."""

    def __init__(self, space: Space, execution: Execution, goal: Goal, earlier: list[tuple[Choice, list[Run]]]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space, self._execution, self._plan, self._goal = space, execution, execution.plan, goal
        self._earlier, self._distributions = earlier, space.distributions()
        seed = (space.seed + len(earlier)) % 2**32  # a search that goes on must not draw its first points again
        self._random = optuna.samplers.RandomSampler(seed)
        self._guided = optuna.samplers.TPESampler(n_startup_trials=min(10, max(4, goal.budget // 4)), seed=seed)
        self._study = optuna.create_study(
            direction="maximize" if goal.scoring.maximize else "minimize",
            sampler=self._guided,
            pruner=optuna.pruners.MedianPruner(_BEFORE_PRUNING),
        )
        self._going: dict[str, _Trial] = {}  # by the folder of each run that has not ended
        self._has_score = False

    def jobs(self, unfinished: list[Run]) -> Iterator[RunJob]:
        """First the runs that an earlier command left `unfinished`, then new ones up to the budget."""
        left = {run.folder for run in unfinished}
        for choice, runs in sorted(self._earlier, key=lambda trial: any(run.folder in left for run in trial[1])):
            yield from self._start(_Trial(self._ask(choice), runs), [run for run in runs if run.folder in left])
        for count in range(len(self._earlier), self._goal.budget):
            if (trial := self._new_trial()) is None:
                what = counted(count, "run" if len(self._space.repeats) == 1 else "point")
                remark(f"the axes give no further point, so the search ends after {what}")
                return
            waiting = []
            for run in trial.runs:  # another sweep in this folder may have run some
                if folders.refresh(run).status == "done" and not self._execution.differences(run):
                    files.update_status(run.folder, trial=trial.note())
                else:
                    waiting.append(run)
            yield from self._start(trial, waiting)

    def note(self, run: Run | None) -> None:
        if run:
            trial = self._going.pop(run.folder)
            if trial not in self._going.values():
                self._tell(trial)
        for trial in set(self._going.values()) if self._goal.prunes else ():
            if not trial.is_stopped and trial.catch_up(self._goal.scoring.metric) and trial.own.should_prune():
                trial.is_stopped = True
                for folder in (run.folder for run in trial.runs if run.folder in self._going):
                    write_atomically(os.path.join(folder, files.STOP), "")

    def _start(self, trial: _Trial, waiting: list[Run]) -> list[RunJob]:
        if not waiting:
            self._tell(trial)
            return []
        jobs = self._execution.jobs_for(waiting, trial=trial.note())
        for run in waiting:
            trial.offsets[run.folder] = max((end for _, end in metrics.read_rows(run.folder)), default=0)
            self._going[run.folder] = trial
        return jobs

    def _ask(self, choice: Choice | None = None) -> Any:
        if choice:
            self._study.enqueue_trial(choice)
        return self._study.ask(self._distributions)

    def _new_trial(self) -> _Trial | None:
        from optuna.trial import TrialState

        refused = None
        for tries in range(_TRIES):
            self._study.sampler = self._guided if tries < _REPEATS else self._random
            own, known = self._ask(), len(self._plan.runs)
            try:
                runs = self._space.add(own.params)
            except ConfigError as error:
                refused = error
            else:
                if len(self._plan.runs) > known:
                    return _Trial(own, runs)
            self._study.tell(own, state=TrialState.FAIL)
        complain(refused.diagnostics if refused else [])
        return None

    def _tell(self, trial: _Trial) -> None:
        from optuna.trial import TrialState

        scoring = self._goal.scoring
        if self._goal.prunes:
            trial.catch_up(scoring.metric)
        if any(run.status == "pruned" for run in trial.runs):
            self._study.tell(trial.own, state=TrialState.PRUNED)
            return
        results = [scoring.result(run.folder, run.result) for run in trial.runs if run.status == "done"]
        if results and not self._has_score:  # without the metric, the rest of the budget would be wasted
            rows.chosen_metric(results, scoring.metric)
            self._has_score = True
        scores = list(filter(rows.is_score, map(scoring.score, results)))
        mean = sum(scores) / len(scores) if len(scores) == len(trial.runs) else math.nan
        worst = -math.inf if scoring.maximize else math.inf  # so that the search moves away from what fails
        self._study.tell(trial.own, worst if math.isnan(mean) else mean)


class _Trial:
    """`own` is Optuna's."""

    def __init__(self, own: Any, runs: list[Run]) -> None:
        self.own, self.runs = own, runs
        self.offsets = {run.folder: 0 for run in runs}  # how much of each run's metrics has been read
        self.is_stopped = False
        self._counts = dict(self.offsets)
        self._values: dict[int, dict[str, float]] = {}  # by the step and the run's folder

    def note(self) -> dict[str, Any]:
        return {"number": self.own.number, "choice": self.own.params}

    def catch_up(self, metric: str) -> bool:
        """Report the mean at each step that all the runs have reached by now, and say whether there was any."""
        has_reported = False
        for folder in self.offsets:
            for step, value in self._new_values(folder, metric):
                values = self._values.setdefault(step, {})
                if folder not in values:
                    values[folder] = value
                    if len(values) == len(self.runs):
                        self.own.report(sum(values.values()) / len(values), step)
                        has_reported = True
        return has_reported

    def _new_values(self, folder: str, metric: str) -> Iterator[tuple[int, float]]:
        """Without a `step`, they are counted."""
        path = path_of(metric)
        for row, end in metrics.read_rows(folder, self.offsets[folder]):
            self.offsets[folder] = end
            if (value := number_at(row, path)) is not None:
                step = row.get("step")
                yield step if type(step) is int and step >= 0 else self._counts[folder], value
                self._counts[folder] += 1
