"""Speaks to Slurm through its commands. Nothing here needs accounting."""

from __future__ import annotations

import math
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from setpoint.api.console import remark
from setpoint.diagnostics.report import refusal
from setpoint.storage import write_atomically
from setpoint.tools.sweep import slurm_task
from setpoint.tools.sweep.model import Resources, RunJob

RETRY_PAUSES = (2, 4, 8, 15, 30, 60, 60, 60)  # seconds before each look at the queue, after sbatch got no answer

_NO_ANSWER = (
    r"(?i)socket timed out|unable to contact slurm controller|zero bytes were transmitted|missing socket"
    r"|connection (failure|refused|reset|timed out)|message (send|receive) failure|endpoint is not connected"
    r"|controller (is )?in standby mode"
)
_YEAR_MINUTES = 365 * 24 * 60
# Defaults go in the script, where an `SBATCH_*` variable wins over them. The command line wins over both.
_SCRIPT = """#!/bin/sh
#SBATCH --job-name=setpoint
#SBATCH --nodes=1
#SBATCH --open-mode=append
exec {command} {index}
"""
_CONNECTION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


class Settings(NamedTuple):
    array_size: int  # 0 where arrays are turned off
    kill_wait: float


class QueueFull(Exception):
    """A limit on the number of jobs refused the submission. The argument is Slurm's name for it."""


def settings() -> Settings:
    text = _ask("scontrol", "show", "config") or ""
    sizes = re.findall(r"(?i)\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", text)
    waits = re.findall(r"\bKillWait\s*=\s*(\d+)", text)
    return Settings(min(map(int, sizes), default=1001), min(map(int, waits), default=math.inf))


def states() -> dict[str, str] | None:
    """Those of the user's jobs that Slurm remembers, by their ids, or None if it does not answer."""
    listing = _ask("squeue", "--me", "--all", "--array", "--states=all", "--noheader", "--format=%i %T")
    return None if listing is None else dict(re.findall(r"(?m)^(\S+) (\S+)", listing))


def cancel(names: Iterable[str]) -> None:
    arrays = sorted({name.partition("_")[0] for name in names})
    if arrays and _ask("scancel", *arrays) is None:
        remark(f"jobs may still be running: try `scancel {' '.join(arrays)}`")


def submit(jobs: list[RunJob], resources: Resources) -> list[str]:
    """Submit the first of the jobs, as many as fit one array, and return their ids. Raises QueueFull or ConfigError.

    A controller that gave sbatch no answer may still have taken the jobs. They are submitted again only once its queue
    is seen to lack them.
    """
    pauses = iter(RETRY_PAUSES)
    while True:
        submission = _Submission(os.path.join(resources.folder, "slurm"))
        name = ""
        try:
            name, said = submission.send(jobs, resources)
            if not name and re.search(_NO_ANSWER, said):
                name = _look_for(submission, said, pauses)
            elif not name:
                raise _refused(said)
        finally:
            if not name:
                submission.withdraw()
        if name:
            return submission.ids(name)


class _Submission:
    """One call of sbatch. Its script has a name of its own, by which Slurm's queue shows it whatever the options."""

    def __init__(self, folder: str) -> None:
        self._folder, self._name = folder, f"jobs-{os.urandom(8).hex()}"
        self._jobs_file, self._script = (os.path.join(folder, self._name + suffix) for suffix in (".json", ".sh"))
        self._count = 0

    def send(self, jobs: list[RunJob], resources: Resources) -> tuple[str, str]:
        """The id or "", and what sbatch said. Raises ConfigError."""
        try:
            os.makedirs(self._folder, exist_ok=True)
            self._count, secrets = slurm_task.pack(jobs, self._jobs_file)
            script = _SCRIPT.format(
                command=shlex.join([sys.executable, "-P", "-m", slurm_task.__name__, self._jobs_file]),
                index="$SLURM_ARRAY_TASK_ID" if self._count > 1 else 0,
            )
            write_atomically(self._script, os.fsencode(script))
            options = _options(jobs[0], self._count, self._folder, resources)
            return _sbatch([*options, os.path.abspath(self._script)], _environment(resources) | secrets)
        except OSError as error:
            message = f"the jobs could not be submitted from `{self._folder}`: {error}"
            raise refusal("cluster-unavailable", message) from None

    def find(self) -> str | None:
        """Its id in Slurm's queue, "" if it is not there, or None if Slurm does not answer."""
        listing = _ask("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%F %o")
        if listing is None:
            return None
        return next((line.split()[0] for line in listing.splitlines() if self._name in line), "")

    def withdraw(self) -> None:
        """Should the controller take it after all, its jobs find no file and so start no run."""
        for path in (self._jobs_file, self._script):
            with suppress(OSError):
                os.remove(path)

    def ids(self, name: str) -> list[str]:
        if self._count == 1:
            return [name]
        return [f"{name}_{index}" for index in range(self._count)]


def _look_for(submission: _Submission, said: str, pauses: Iterator[float]) -> str:
    """Its id, or "" if Slurm does not have it. Raises ConfigError once the pauses are used up."""
    remark(f"sbatch got no answer ({_reason(said)}); looking for the jobs in Slurm's queue")
    for pause in pauses:
        time.sleep(pause)
        if (name := submission.find()) is not None:
            return name
    remedy = "run the same command again once `squeue` answers"
    raise refusal("cluster-unavailable", f"Slurm's controller does not answer: {_reason(said)}", remedy)


def _refused(said: str) -> Exception:
    if limit := re.search(r"\w+SubmitJob\w+|sleeping and retrying", said):
        return QueueFull("MaxJobCount" if " " in limit[0] else limit[0])
    remedy = "check `--slurm`, `--cpus`, `--gpus` and `--timeout` against what `sinfo` offers"
    return refusal("cluster-unavailable", f"sbatch refused the jobs: {_reason(said)}", remedy)


def _reason(said: str) -> str:
    lines = (line.removeprefix("sbatch: ").removeprefix("error: ") for line in said.splitlines())
    return "; ".join(lines) or "no reason given"


def _options(job: RunJob, count: int, folder: str, resources: Resources) -> list[str]:
    options = {"export": "ALL"}
    if count > 1:
        options["array"] = f"0-{count - 1}" + (f"%{resources.jobs}" if resources.jobs else "")
    if "SBATCH_OUTPUT" not in os.environ:
        options["output"] = os.path.join(folder, "%A_%a.log" if count > 1 else "%j.log")
    if job.timeout:  # the run's own limit must come first, since it leaves a record
        minutes = sum(math.ceil(min(seconds / 60, _YEAR_MINUTES)) for seconds in (job.timeout, job.grace)) + 1
        options["time"] = str(min(minutes, _YEAR_MINUTES))
    if resources.cpus:
        options["cpus-per-task"] = str(resources.cpus)
    if resources.gpus:
        options["gpus-per-node"] = str(int(resources.gpus))
    options |= {name.replace("_", "-"): value for name, value in resources.slurm.items()}
    return [f"--{name}={value}" if value else f"--{name}" for name, value in options.items()]


def _environment(resources: Resources) -> dict[str, str]:
    """Leaves out what would change the shape of a submission, and what asks in another way for what a flag does."""
    unwanted = {"SBATCH_ARRAY_INX", "SBATCH_WAIT"}
    if resources.cpus:
        unwanted |= {"SBATCH_CPUS_PER_GPU"}
    if resources.gpus:
        unwanted |= {"SBATCH_GPUS", "SBATCH_GPUS_PER_TASK"}
    if "SLURM_JOB_ID" in os.environ:  # the sweep is a job itself, and its runs must not take its size for theirs
        unwanted |= {name for name in os.environ if name.startswith("SLURM_") and name not in _CONNECTION}
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    if resources.gpus and (wanted := environment.pop("SBATCH_GRES", "")):
        others = [part for part in wanted.split(",") if part.partition(":")[0] != "gpu"]
        environment |= {"SBATCH_GRES": ",".join(others)} if others else {}
    return environment


def _sbatch(options: list[str], environment: dict[str, str]) -> tuple[str, str]:
    """The job's id or "", and what sbatch said. It has its own session, so that Ctrl-C cannot lose the id."""
    said = ""
    with subprocess.Popen(
        ["sbatch", "--parsable", *options],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                said += line
                if "sleeping and retrying" in line:  # for two minutes, and with an array that may never fit
                    process.kill()
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            cancel(_ids(said + process.stdout.read()))
            raise
    return "".join(_ids(said)[-1:]), said


def _ids(said: str) -> list[str]:
    return re.findall(r"(?m)^(\d+)(?:;\S+)?$", said)


def _ask(*command: str) -> str | None:
    """The output of a Slurm command, or None if it failed. The user's default filters would hide jobs from it."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.check_output(
            command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, errors="replace", timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return None
