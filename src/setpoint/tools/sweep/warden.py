"""The process that looks after one run: it starts it, keeps its log, stops it gently and records how it ended.

It reads its job from standard input, and stops the run when that closes, as it does if the sweep is killed. SIGTERM
stops the run too, and SIGINT cuts the grace short. It runs none of the user's code, so it can always answer.
"""

from __future__ import annotations

import dataclasses
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from setpoint.diagnostics.model import ConfigError
from setpoint.processes import cause_of
from setpoint.runs import attempts, files, inherited, locks, provenance
from setpoint.runs.inputs import read_inputs
from setpoint.runs.states import state_of
from setpoint.secrets.credential_lines import without_operands
from setpoint.secrets.mask import mask_for
from setpoint.tools.sweep import descendants, digests
from setpoint.tools.sweep.command_line import with_secrets
from setpoint.tools.sweep.model import FunctionCall, RunJob

SIGNAL_SPREAD = 0.3  # seconds within which a signal that is sent to many processes has reached them all
_LINGER = 2.0  # seconds for the other processes of a run that has ended to end by themselves
_TAIL = 2000  # bytes of output to keep if the log cannot be written
_STOPPED = "pending", "it was stopped"


class _Watch:
    """`is_signalled_too` says that whoever sends SIGTERM here sends it to each of the run's processes."""

    def __init__(self, job: RunJob, *, is_signalled_too: bool) -> None:
        self.job = job
        self.mask = mask_for(job.secrets)
        self.unlogged = b""
        self._is_signalled_too = is_signalled_too
        self._signals: set[int] = set()
        self._open = [0]  # the descriptors to wait on
        self._pid = 0
        self._code: int | None = None
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, frame: self._signals.add(number))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # Ray blocks SIGINT, and that is inherited

    def run(self) -> None:
        while (lock := locks.acquire(self.job.folder)) is None:  # a cluster may still be at it, for a killed sweep
            self._pump(1)
            if self._is_unwanted():
                return
        try:
            self._run()
        finally:
            lock.release()

    def _run(self) -> None:
        folder = self.job.folder
        # Its starter may be gone by now. Finding the folder free, the sweep has then recorded the loss, or will.
        self._pump(0)
        if state_of(folder).status == "done" or self._is_unwanted():
            return
        if changed := self._changed_files():
            attempts.archive(folder, continues=True)
            files.update_status(folder, status="pending", error=digests.reason(changed), changed_files=changed)
            return
        started = time.time()
        self._begin(started)
        try:
            process = self._start(started)
        except OSError as error:
            ending = "failed", f"`{error.filename or self.job.command[0]}` cannot be run: {str(error.strerror).lower()}"
        else:
            ending = self._see_through(process)
        # A function's process holds its sources. A command, or a worker that starts later, reads what is there.
        may_mix = not self.job.call or os.path.exists(os.path.join(folder, files.MIXED))
        if may_mix and (changed := self._changed_files()):
            code = files.read_record(folder).get("code", {})
            files.update_status(folder, code=code | dict.fromkeys(changed, digests.UNSURE), changed_files=changed)
        attempts.conclude(folder, *ending, time.time() - started, self.mask)

    def _changed_files(self) -> list[str]:
        return digests.changed_since(self.job.version, self.job.cwd) if self.job.version else []

    def _begin(self, started: float) -> None:
        job = self.job
        attempts.archive(job.folder, continues=True)  # the cluster may have started this job again
        attempts.restore_plan(job.folder)
        command = without_operands(with_secrets(job.command, self.mask), job.unrecorded)
        provenance.write_launch(job.folder, command, started, job.cwd, job.code, self.mask, job.device)
        files.update_status(job.folder, status="running", error="")

    def _start(self, started: float) -> subprocess.Popen[bytes]:
        job = self.job
        record, number = files.read_record(job.folder), attempts.next_number(job.folder)
        launch: dict[str, Any] = {"folder": job.folder, "sweep": "function" if job.call else "command"}
        launch |= {"started": record.get("started", started), "variables": record.get("variables", {})}
        inputs, attempt = read_inputs(job.folder), number - record.get("first_attempt", 1) + 1
        # The launch whose config the last attempt has saved may go on from that.
        launch |= {"attempt": attempt, "saved_by": inputs.launch if inputs.attempt == attempt - 1 else ""}
        if job.call:
            launch |= {"call": dataclasses.asdict(job.call), "cwd": job.cwd, "warden": os.getpid()}
            launch |= {"version": job.version}
        # A function's process has no arguments, so that it can start itself again as Lightning does.
        command = [sys.executable, "-P", "-m", "setpoint.tools.sweep.run"]
        descendants.adopt_orphans()
        process = subprocess.Popen(
            command if job.call else with_secrets(job.command, self.mask),
            cwd=job.cwd,
            env=os.environ | inherited.variables(launch, job.secrets) | {"PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            preexec_fn=descendants.die_with_parent,
        )
        assert process.stdout
        self._pid = process.pid
        self._open.append(process.stdout.fileno())
        return process

    def _see_through(self, process: subprocess.Popen[bytes]) -> tuple[str, str]:
        deadline = time.monotonic() + (self.job.timeout or float("inf"))
        # What a function returns once it is told to stop is not the result of a whole run.
        has_returned = False
        while not (reason := self._reason_to_stop(deadline)) and self._code is None:
            self._pump(0.05)
            if not has_returned and (self._code is not None or self._has_returned()):
                has_returned = not self._was_signalled_too() and self._has_returned()
        if not reason:
            self._wait(lambda: not self._has_children(), _LINGER)
        self._end_all()
        process.returncode = self._code
        while self._open[-1:] > [0] and select.select([self._open[-1]], [], [], 0)[0]:
            self._pump(0)
        self._log(b"")
        return ("done", "") if has_returned else reason or self._outcome()

    def _reason_to_stop(self, deadline: float) -> tuple[str, str] | None:
        if self._signals or (self._code is None and self._is_unwanted()):
            return _STOPPED
        if self._code is None and time.monotonic() >= deadline:
            return "timeout", f"it ran past its limit of {self.job.timeout:g} s"
        if self._code is None and os.path.exists(os.path.join(self.job.folder, files.STOP)):
            return "pruned", "the search stopped it, as it lagged behind the others"
        return None

    def _was_signalled_too(self) -> bool:
        """The run may have had its signal first, and be ending because of it."""
        if self._is_signalled_too:
            self._wait(lambda: bool(self._signals), SIGNAL_SPREAD)
        return self._is_signalled_too and bool(self._signals)

    def _is_unwanted(self) -> bool:
        return bool(self._signals) or 0 not in self._open

    def _has_returned(self) -> bool:
        return bool(self.job.call) and "returned" in files.read_record(self.job.folder)

    def _outcome(self) -> tuple[str, str]:
        assert self._code is not None
        cause = f"its process {cause_of(self._code)}"
        record = files.read_record(self.job.folder)
        if record.get("changed_files"):
            return "pending", record["error"]
        if error := record.get("error"):
            return "failed", error
        if not self.job.call:
            return ("done", "") if self._code == 0 else ("failed" if self._code > 0 else "crashed", cause)
        return "crashed", cause

    def _end_all(self) -> None:
        """The run's own group is asked first, so that a launcher can end its workers in its own way."""
        deadline = time.monotonic() + self.job.grace
        is_told = self._is_signalled_too and signal.SIGTERM in self._signals
        if not is_told:
            descendants.send(-self._pid, signal.SIGTERM)
        self._wait(lambda: self._code is not None, deadline - time.monotonic())
        if self._has_children() and not is_told:
            for pid, group in descendants.descendants().items():
                if group != self._pid:
                    descendants.send(pid, signal.SIGTERM)
        self._wait(lambda: not self._has_children(), deadline - time.monotonic())
        descendants.send(-self._pid, signal.SIGKILL)
        while self._has_children():
            for pid in [*descendants.descendants(), *([self._pid] if self._code is None else [])]:
                descendants.send(pid, signal.SIGKILL)
            self._pump(0.02)

    def _wait(self, is_over: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not is_over() and time.monotonic() < deadline and signal.SIGINT not in self._signals:
            self._pump(0.02)

    def _pump(self, seconds: float) -> None:
        """Wait for output, and collect the processes that have ended."""
        is_closing = self._pid and not any(self._open)  # the output closes just before the process ends
        for descriptor in select.select(self._open, [], [], min(seconds, 0.005) if is_closing else seconds)[0]:
            if data := os.read(descriptor, 1 << 16):
                self._log(data)
            else:
                self._open.remove(descriptor)
        self._has_children()

    def _has_children(self) -> bool:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self._code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _log(self, data: bytes) -> None:
        text = self.mask.stream(data)
        try:
            with open(os.path.join(self.job.folder, files.LOG), "ab") as file:
                file.write(text)
        except OSError:  # a full disk must not end the run
            self.unlogged = (self.unlogged + text)[-_TAIL:]


def job_from(fields: dict[str, Any]) -> RunJob:
    return dataclasses.replace(RunJob(**fields), call=fields["call"] and FunctionCall(**fields["call"]))


def main() -> int:
    fields = json.loads(sys.stdin.buffer.readline() or "null")
    if fields is None:
        return 0
    is_signalled_too = fields.pop("is_signalled_too")
    watch = _Watch(job_from(fields), is_signalled_too=is_signalled_too)
    try:
        watch.run()
    except ConfigError as error:
        last_words = watch.unlogged.decode(errors="replace").strip().rpartition("\n")[2]
        with suppress(OSError):  # the sweep may be gone
            os.write(1, "; ".join(filter(None, [error.diagnostics[0].message, last_words])).encode(errors="replace"))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
