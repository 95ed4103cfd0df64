"""Turns the runs of a plan into jobs, and has a back end carry them out."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.runs import attempts, files, locks
from setpoint.runs.plain_results import plain_result
from setpoint.storage import write_atomically
from setpoint.tools.sweep import folders
from setpoint.tools.sweep.code_versions import changed_files
from setpoint.tools.sweep.model import Backend, Job, Resources, Run
from setpoint.tools.sweep.plan import Plan


class Execution:
    """`common` has what all the jobs share, and `code` is the version of the code that they will run."""

    def __init__(self, plan: Plan, common: Job, code: dict[str, str]) -> None:
        self.plan = plan
        self._common, self._code = common, code
        self._runs: dict[str, Run] = {}  # by each job's folder

    def count_other_runs(self) -> int:
        """The runs in the sweep's folder that no point of the plan leads to."""
        others = set(os.listdir(self.plan.folder)) - {os.path.basename(run.folder) for run in self.plan.runs}
        return sum(files.is_run(os.path.join(self.plan.folder, name)) for name in others)

    def older_results(self, done: list[Run]) -> list[Diagnostic]:
        changes = [changed_files(files.read_record(run.folder).get("code"), self._code) for run in done]
        if not (count := sum(map(bool, changes))):
            return []
        names = listed(dict.fromkeys(path for paths in changes for path in paths))
        message = f"{count:,} of the results {'is' if count == 1 else 'are'} older than the last change to {names}"
        return [Diagnostic("older-results", "warning", message, _detail=Detail(help="`--rerun` repeats the runs"))]

    def jobs_for(self, runs: list[Run], **notes: Any) -> list[Job]:
        """Write each run's folder, with `notes` in its status.

        Raises ConfigError before it writes any, if one of them would not get its config.
        """
        jobs, texts = [], []
        for run in runs:
            point, folder = self.plan.points[run.folder], os.path.abspath(run.folder)
            result = self.plan.resolve(point, folder)
            text, names = self.plan.saved(result)
            jobs.append(self.plan.subject.job(dataclasses.replace(self._common, folder=folder), point, result, names))
            texts.append(text)
        for run, job, text in zip(runs, jobs, texts, strict=True):
            self._runs[job.folder] = run
            self._write(run, text, notes)
        return jobs

    def carry_out(self, jobs: Iterator[Job], backend: Backend, resources: Resources) -> Generator[Run | None]:
        """Yield the runs as they end, and None from time to time."""
        with closing(backend.carry_out(jobs, resources)) as events:
            for event in events:
                yield event and self._ended(*event)

    def _write(self, run: Run, config: str, notes: dict[str, Any]) -> None:
        lock = locks.acquire(run.folder)
        if lock is None:  # a killed sweep's job is still at it. Ours waits for that, and runs only if it must.
            return
        try:
            earlier = files.read_record(run.folder)
            is_over = earlier.get("status") in ("done", "pruned") or earlier.get("changed")
            attempts.archive(run.folder, continues=not is_over)
            for name in (files.PLANNED, files.STOP):
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(run.folder, name))
            write_atomically(os.path.join(run.folder, files.CONFIG), config)
            status = {"status": "pending", "error": "", "overrides": plain_result(run.overrides), "code": self._code}
            status |= {"command": self.plan.command} if self.plan.command else {}
            status |= {"trial": earlier["trial"]} if "trial" in earlier else {}
            files.write_json(os.path.join(run.folder, files.STATUS), status | notes)
        finally:
            lock.release()

    def _ended(self, job: Job, loss: str) -> Run:
        run = folders.refresh(self._runs[job.folder])
        if run.status == "pending":
            try:
                folders.record(job.folder, "crashed", loss or run.error or "it ended without a record")
            except ConfigError:
                remedy = "make room, and run the same command again"
                raise refusal("unwritable-file", f"`{run.folder}` cannot be recorded: {loss}", remedy) from None
        return folders.refresh(run)
