"""Turns the runs of a plan into jobs, and has a back end carry them out."""

from __future__ import annotations

import dataclasses
import itertools
import os
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.runs import attempts, files, locks
from setpoint.runs.plain_results import plain_result
from setpoint.tools.sweep import folders
from setpoint.tools.sweep.digests import UNSURE
from setpoint.tools.sweep.model import Backend, Resources, Run, RunJob
from setpoint.tools.sweep.plan import Plan
from setpoint.tools.sweep.versions import Version


class _Start(NamedTuple):
    time: float  # what `${now:}` gives
    continues: bool  # it goes on with the metrics of its last attempt
    keeps_inputs: bool  # and with the values that a command's program had then


class Execution:
    """`common` has what all the jobs share.

    Attributes:
        changed: The files whose change has stopped the sweep.
    """

    def __init__(self, plan: Plan, common: RunJob, version: Version, *, keeps_older: bool) -> None:
        self.plan = plan
        self.changed: dict[str, None] = {}
        unwatched = _changed_under_runs(plan.folder) if keeps_older else set()
        self._common = dataclasses.replace(common, version=version.write(plan.folder, unwatched))
        self._version, self._keeps_older = version, keeps_older
        self._runs: dict[str, Run] = {}  # by each job's folder
        self._latest = 0.0

    def count_other_runs(self) -> int:
        """The runs in the sweep's folder that no point of the plan leads to."""
        others = set(os.listdir(self.plan.folder)) - {os.path.basename(run.folder) for run in self.plan.runs}
        return sum(files.is_run(os.path.join(self.plan.folder, name)) for name in others)

    def differences(self, run: Run) -> list[str]:
        """The files and variables that were otherwise for what a run has done so far, unless that is to be kept.

        A run that has failed is repeated whatever has changed, since the change may be its cure.
        """
        record = files.read_record(run.folder)
        has_metrics = os.path.exists(os.path.join(run.folder, files.METRICS))
        has_work = record.get("status") in ("done", "pruned") or (has_metrics and record.get("status") != "failed")
        return self._differences(run, record) if has_work and not self._keeps_older else []

    def _differences(self, run: Run, record: dict[str, Any]) -> list[str]:
        found = self._version.differences(record.get("code"))
        if record and "variables" not in record and self.plan.loader.catalog.is_lazy:
            found += [f"${name}" for name in self.plan.variables(self.plan.resolve(self.plan.points[run.folder]))]
        return found

    def refuse_older(self) -> None:
        """Raises ConfigError if any run of the plan has results from another version."""
        changes = list(filter(None, map(self.differences, self.plan.runs)))
        if changes:
            names = listed(dict.fromkeys(name for names in changes for name in names))
            message = f"{len(changes):,} of the runs may have had another version of {names}"
            remedy = "`--rerun` repeats the runs, and `--keep-older` keeps their results"
            raise refusal("older-results", message, remedy)

    def jobs_for(self, runs: list[Run], **notes: Any) -> list[RunJob]:
        """Write each run's folder, with `notes` in its status.

        Raises ConfigError before it writes any, if one of them would not get its config.
        """
        jobs, prepared = [], []
        for run in runs:
            point, folder = self.plan.points[run.folder], os.path.abspath(run.folder)
            start = self._start_of(run)
            snapshot = self.plan.resolve(point, folder, start.time)
            text, names = self.plan.saved(snapshot)
            jobs.append(self.plan.subject.job(dataclasses.replace(self._common, folder=folder), point, snapshot, names))
            inputs = {"variables": self.plan.variables(snapshot), "templates": self.plan.templates(snapshot)}
            prepared.append((start, text, notes | inputs))
        for run, job, parts in zip(runs, jobs, prepared, strict=True):
            self._runs[job.folder] = run
            self._write(run, *parts)
        return jobs

    def _start_of(self, run: Run) -> _Start:
        """Each new run has a second of its own, so that no two share a folder that is named after `${now:}`."""
        earlier = files.read_record(run.folder)
        is_same = not self._differences(run, earlier)
        is_over = earlier.get("status") in ("done", "pruned") or earlier.get("changed")
        is_over = is_over or not (is_same or self._keeps_older)
        if not is_over and isinstance(earlier.get("started"), float):
            keeps_inputs = is_same and earlier.get("status") != "failed"
            return _Start(earlier["started"], continues=True, keeps_inputs=keeps_inputs)
        self._latest = max(time.time(), self._latest + 1)
        return _Start(self._latest, continues=not is_over, keeps_inputs=False)

    def carry_out(self, jobs: Iterator[RunJob], backend: Backend, resources: Resources) -> Generator[Run | None]:
        """Yield the runs as they end, and None from time to time."""
        wanted = itertools.takewhile(lambda _: not self.changed, jobs)
        with closing(backend.carry_out(wanted, resources)) as events:
            for event in events:
                yield event and self._ended(*event)

    def _write(self, run: Run, start: _Start, config: str, notes: dict[str, Any]) -> None:
        lock = locks.acquire(run.folder)
        if lock is None:  # a killed sweep's job is still at it. Ours waits for that, and runs only if it must.
            return
        try:
            earlier = files.read_record(run.folder)
            attempts.archive(run.folder, continues=start.continues)
            for name in (files.PLANNED, files.STOP, *(() if start.keeps_inputs else (files.INPUTS, files.LAST_RANK))):
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(run.folder, name))
            attempts.write_config(run.folder, config, replaces_any=True)
            status = {"status": "pending", "error": "", "overrides": plain_result(run.overrides)}
            first = earlier.get("first_attempt", 1) if start.continues else attempts.next_number(run.folder)
            status |= {"code": self._version.record, "started": start.time, "first_attempt": first}
            status |= {"command": self.plan.command} if self.plan.command else {}
            status |= {"trial": earlier["trial"]} if "trial" in earlier else {}
            files.write_json(os.path.join(run.folder, files.STATUS), status | notes)
        finally:
            lock.release()

    def _ended(self, job: RunJob, loss: str) -> Run:
        run = folders.refresh(self._runs[job.folder])
        changed = files.read_record(job.folder).get("changed_files", [])
        self.changed |= dict.fromkeys(changed)
        if run.status == "pending" and not changed:
            try:
                folders.record(job.folder, "crashed", loss or run.error or "it ended without a record")
            except ConfigError:
                remedy = "make room, and run the same command again"
                raise refusal("unwritable-file", f"`{run.folder}` cannot be recorded: {loss}", remedy) from None
        return folders.refresh(run)


def _changed_under_runs(folder: str) -> set[str]:
    """The files that changed while a run could read them. The runs may well write them themselves."""
    codes = (files.read_record(os.path.join(folder, name)).get("code") for name in os.listdir(folder))
    return {path for code in codes if isinstance(code, dict) for path, digest in code.items() if digest == UNSURE}
