"""The back end of Slurm job arrays."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Iterator
from itertools import islice

from setpoint.api.console import remark
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.tools.sweep import folders, slurm_commands
from setpoint.tools.sweep.jobs import wait_for_stop
from setpoint.tools.sweep.model import Resources, Run, RunJob

_IN_FLIGHT = 1000  # the most jobs in one array; no further one is submitted while so many have not ended
_LONGEST_PAUSE = 30  # seconds between two requests of a kind: the controller serves everyone
_FORGOTTEN = "FORGOTTEN"
_ENDINGS = {
    "BOOT_FAIL": "its node failed to boot",
    "CANCELLED": "it was cancelled in Slurm",
    "COMPLETED": "its Slurm job ended without a record",
    "DEADLINE": "it missed its Slurm deadline",
    "FAILED": "its Slurm job failed",
    "NODE_FAIL": "its node failed",
    "OUT_OF_MEMORY": "it ran out of the memory that Slurm gave it",
    "PREEMPTED": "Slurm preempted it",
    "TIMEOUT": "it ran past Slurm's time limit",
    _FORGOTTEN: "it was cancelled, or Slurm lost it",
}
# With any of these, the jobs could not be followed or would not get their secrets.
_RESERVED = ("array", "clusters", "export", "export-file", "parsable", "quiet", "test-only", "wait", "wrap")


def prepare(resources: Resources) -> None:
    for name, value in resources.slurm.items():
        if not re.fullmatch(r"[a-z][a-z0-9_-]+", name):
            message = f"`{name}` is not the long name of an option of sbatch"
            raise refusal("bad-argument", message, "write it as in `--slurm partition=gpu`")
        if any(option.startswith(name.replace("_", "-")) for option in _RESERVED):  # sbatch takes abbreviations
            raise refusal(
                "bad-argument", f"`--slurm {name}` would keep the sweep from running its jobs", "leave it out"
            )
        if not value.isprintable():
            raise refusal("bad-argument", f"the value of `--slurm {name}` must be one line of printable text")
    if os.environ.get("SBATCH_CLUSTERS"):
        message = "SBATCH_CLUSTERS would send the jobs where the sweep cannot follow them"
        raise refusal("bad-argument", message, "name one cluster in SLURM_CLUSTERS, which all of Slurm's commands read")
    if resources.gpus and resources.gpus % 1:
        raise refusal("bad-argument", f"Slurm reserves whole GPUs, but `--gpus` is {resources.gpus:g}")
    if re.search(r"[%\\]", resources.folder) or not resources.folder.isprintable():
        message = f"Slurm cannot keep logs in `{resources.folder}`"
        raise refusal("bad-argument", message, "choose a path of printable text without `%` or a backslash")
    for program in ("sbatch", "squeue", "scancel", "scontrol"):
        if not shutil.which(program):
            remedy = "run the sweep on a login node of the cluster, or choose another `--backend`"
            raise refusal("cluster-unavailable", f"Slurm's `{program}` is not on the PATH", remedy)


def carry_out(jobs: Iterator[RunJob], resources: Resources) -> Iterator[tuple[RunJob, str] | None]:
    waiting: dict[str, RunJob] = {}  # by Slurm's id
    backlog, queue = _Backlog(jobs, resources), _Queue()
    try:
        while True:
            waiting |= backlog.submit(len(waiting))
            if not waiting and backlog.refused:
                raise backlog.refused
            if not waiting and not backlog.held:
                return
            time.sleep(0.2 + len(waiting) / 400)  # many files are read less often, for a shared disk's sake
            ended = queue.ended(list(waiting))
            for name, job in list(waiting.items()):
                if folders.refresh(Run({}, job.folder)).status != "pending":
                    yield waiting.pop(name), ""
                elif name in ended:
                    reason = f"{_ENDINGS[ended[name]]} (job {name})"
                    if ended[name] == "TIMEOUT":
                        folders.record(job.folder, "timeout", reason)
                    yield waiting.pop(name), reason
            yield None
    finally:
        slurm_commands.cancel(waiting)
        wait_for_stop(waiting.values(), backlog.settings.kill_wait)


class _Backlog:
    """Submits the jobs as fast as `--jobs` and the cluster's limits allow.

    A limit's room cannot be asked for, so an array that it refuses is halved, and a single job waits.
    """

    def __init__(self, jobs: Iterator[RunJob], resources: Resources) -> None:
        self._jobs, self._resources = jobs, resources
        self.settings = slurm_commands.settings()
        self.held: list[RunJob] = []  # taken, but not yet submitted
        self.refused: ConfigError | None = None  # for good; it is raised once the submitted jobs have ended
        self._size = self._largest = max(1, min(self.settings.array_size, _IN_FLIGHT))
        self._due = self._pause = 0.0
        self._said: set[str] = set()

    def submit(self, active: int) -> dict[str, RunJob]:
        """`active` jobs have not ended. Returns the new ones by their ids."""
        if self.refused or time.monotonic() < self._due:
            return {}
        size = min(self._size, self._room(active))
        self.held += islice(self._jobs, max(0, size - len(self.held)))
        if not (array := self.held[:size]):
            return {}
        if array[0].grace > self.settings.kill_wait:
            self._say(f"a run that Slurm ends has {self.settings.kill_wait:g} s (its KillWait), less than `--grace`")
        # Asked first, since the user's last job may end just after the refusal.
        is_idle = bool(self._pause) and not active and _has_no_jobs()
        try:
            names = slurm_commands.submit(array, self._resources)
        except slurm_commands.QueueFull as full:
            self._back_off(len(array), str(full), is_idle=is_idle)
            return {}
        except ConfigError as error:
            self.refused = error
            if active:
                remark("a further submission failed; waiting for the jobs that Slurm has")
            return {}
        del self.held[: len(names)]
        self._size, self._pause = min(2 * self._size, self._largest), 0
        return dict(zip(names, array, strict=False))

    def _room(self, active: int) -> int:
        """Slurm keeps an array to `--jobs`, but only one on its own."""
        if (jobs := self._resources.jobs) and (active or self._resources.is_search):
            return max(0, jobs - active)
        return _IN_FLIGHT if active < _IN_FLIGHT else 0

    def _back_off(self, count: int, limit: str, *, is_idle: bool) -> None:
        self._size = max(1, count // 2)
        if count > 1:
            return
        if is_idle and re.match("(Assoc|QOS)MaxSubmitJob(PerUser)?Limit", limit):  # others' jobs do not count here
            remedy = "check the account and the QOS, as in `--slurm account=NAME`"
            self.refused = refusal("cluster-unavailable", f"Slurm allows you no job at all ({limit})", remedy)
            return
        self._say(f"Slurm takes no more jobs for now ({limit}); the rest are submitted as there is room")
        self._pause = min(1 + 1.5 * self._pause, _LONGEST_PAUSE)
        self._due = time.monotonic() + self._pause

    def _say(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            remark(line)


def _has_no_jobs() -> bool:
    states = slurm_commands.states()
    return states is not None and all(state in _ENDINGS for state in states.values())


class _Queue:
    """Finds the jobs that Slurm is finished with. One that it has requeued is not among them."""

    def __init__(self) -> None:
        self.start = self.due = time.monotonic()
        self.ended_at: dict[str, float] = {}
        self.answered = True

    def ended(self, names: list[str]) -> dict[str, str]:
        """The final state of each job whose record, if it wrote one, has had the time to show on a shared disk."""
        now = time.monotonic()
        if now < self.due or not names:
            return {}
        listing = slurm_commands.states()
        self.due = time.monotonic() + min(2 + (now - self.start) / 10, _LONGEST_PAUSE)
        if listing is None and self.answered:
            remark("Slurm does not answer; still waiting for the runs")
        self.answered = listing is not None
        if listing is None:
            return {}
        states = dict.fromkeys(names, _FORGOTTEN) | listing
        self.ended_at = {name: self.ended_at.get(name, now) for name in names if states[name] in _ENDINGS}
        # A job that completed did write a record, and NFS may hide that for a minute.
        patience = {name: 60 if states[name] == "COMPLETED" else 2 for name in self.ended_at}
        return {name: states[name] for name, since in self.ended_at.items() if now - since >= patience[name]}
