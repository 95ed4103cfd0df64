"""Starts the warden of a run on this machine. Every back end comes down to this."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from setpoint.api.console import remark
from setpoint.processes import cause_of
from setpoint.runs import locks
from setpoint.tools.sweep import descendants
from setpoint.tools.sweep.model import RunJob

STOPPING_TIME = 10.0  # seconds beyond its grace in which a run on another machine is told to stop, and recorded
_SHELTER = ["/bin/sh", "-c", 'trap : INT TERM; "$@"; exit $?', "sh"]


class Warden:
    """A running `warden.py`. It has a session of its own, so that it outlives this process for long enough.

    Args:
        device: The one GPU that the run may see.
        is_signalled_too: Whoever sends the warden SIGTERM sends it to the run as well, which must not get it twice.
        is_sheltered: Whoever ends this process kills its children, so a shell stands between it and the warden.
    """

    def __init__(
        self, job: RunJob, device: str | None = None, *, is_signalled_too: bool = False, is_sheltered: bool = False
    ) -> None:
        self.job, self.device = job, device
        environment = dict(os.environ)
        if device:
            environment["CUDA_VISIBLE_DEVICES"] = device
            environment.pop("HIP_VISIBLE_DEVICES", None)  # HIP honours CUDA's variable unless it has its own
        self._process = subprocess.Popen(
            [*(_SHELTER if is_sheltered else []), sys.executable, "-P", "-m", "setpoint.tools.sweep.warden"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._lifeline, self._output = self._process.stdin, self._process.stdout
        order = json.dumps(dataclasses.asdict(job) | {"is_signalled_too": is_signalled_too}) + "\n"
        with suppress(BrokenPipeError), open(self._lifeline.fileno(), "w", closefd=False) as pipe:
            pipe.write(order)

    def fileno(self) -> int:
        """It is readable once the warden ends."""
        return self._output.fileno()

    def has_ended(self, seconds: float) -> bool:
        """Wait that long for it."""
        watch = select.poll()
        watch.register(self, select.POLLIN)
        return bool(watch.poll(1000 * seconds))

    def wait(self) -> str:
        """Returns the reason if the warden could not record how the run ended, else ""."""
        said = "" if self._output.closed else self._output.read().decode(errors="replace").strip()
        code = self._process.wait()
        self._lifeline.close()
        self._output.close()
        return (said.rpartition("\n")[2] or f"its warden {cause_of(code)}") if code else ""

    def stop(self) -> None:
        self._lifeline.close()

    def kill_run(self) -> None:
        if self._process.poll() is None:
            descendants.send(-self._process.pid, signal.SIGINT)


def stop_all(wardens: Collection[Warden], notice: str = "") -> None:
    """Stop the runs gently, and wait for them. From the notice on, Ctrl-C kills them."""
    try:
        if notice:
            remark(notice)
        for warden in wardens:
            warden.stop()
        for warden in wardens:
            warden.wait()
    except KeyboardInterrupt:
        for warden in wardens:
            warden.kill_run()
        for warden in wardens:
            warden.wait()
        raise


def wait_for_stop(jobs: Iterable[RunJob], longest_grace: float = math.inf) -> None:
    """Wait for runs that a cluster has been told to stop. A warden holds its run's folder to the end."""
    if running := [job for job in jobs if locks.is_held(job.folder)]:
        grace = min(running[0].grace, longest_grace)
        remark(f"stopping the runs; they have {grace:g} s, and Ctrl-C leaves without waiting for them")
        deadline = time.monotonic() + grace + STOPPING_TIME
        while (running := [job for job in running if locks.is_held(job.folder)]) and time.monotonic() < deadline:
            time.sleep(0.1)
