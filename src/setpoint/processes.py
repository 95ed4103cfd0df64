"""Runs jobs as child processes, a few at a time. Each leads its own process group, which ends with it."""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

J = TypeVar("J")

_TAIL = 8192  # bytes of a child's output to keep


class Abandoned(Exception):
    """The process that wanted the results is gone."""


class ProcessEnding(NamedTuple):
    code: int  # the exit status, or minus the signal
    timed_out: bool
    seconds: float
    output: str  # the end of what it wrote to its standard output and error

    def cause(self) -> str:
        return cause_of(self.code)


def cause_of(code: int) -> str:
    """`code` is an exit status, or minus a signal."""
    if code >= 0:
        return f"exited with status {code}"
    return f"was killed by {next((known.name for known in signal.Signals if known == -code), str(-code))}"


class Child:
    """Forks, and calls `work` in the new process. To run another program there, `work` is `becoming(...)`."""

    def __init__(self, work: Callable[[], object], limit: float | None) -> None:
        self.started = time.monotonic()
        self.deadline = self.started + (limit or float("inf"))
        self.tail = b""
        reading, writing = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            _run(work, writing)
        with suppress(OSError):
            os.setpgid(self.pid, self.pid)  # the child does so too; whichever is first, a kill finds the group
        os.close(writing)
        os.set_blocking(reading, False)
        self.output: int | None = reading

    def drain(self) -> None:
        with suppress(BlockingIOError):
            if self.output is not None and (data := os.read(self.output, 1 << 16)):
                self.tail = (self.tail + data)[-_TAIL:]
            else:
                self._close()

    def poll(self) -> ProcessEnding | None:
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        late = not pid and time.monotonic() >= self.deadline
        if not pid and not late:
            return None
        self.drain()
        status = self.kill(reaped=status if pid else None)
        seconds = time.monotonic() - self.started
        return ProcessEnding(os.waitstatus_to_exitcode(status), late, seconds, self.tail.decode(errors="replace"))

    def kill(self, reaped: int | None = None) -> int:
        kill_group(self.pid)
        self._close()
        if reaped is not None:
            return reaped
        os.kill(self.pid, signal.SIGKILL)  # it may have left its group
        return os.waitpid(self.pid, 0)[1]

    def _close(self) -> None:
        if self.output is not None:
            os.close(self.output)
        self.output = None


def becoming(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Callable[[], object]:
    return lambda: os.execve(command[0], list(command), dict(os.environ if environment is None else environment))


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def supervise(
    jobs: Iterable[J], start: Callable[[J], Child], slots: int, lifeline: int | None = None
) -> Iterator[tuple[J, ProcessEnding]]:
    """Yield each job as it ends. However the iteration stops, no child outlives it.

    Raises Abandoned once the descriptor `lifeline` is readable, which for an idle pipe means closed.
    """
    waiting = iter(jobs)
    running: dict[Child, J] = {}
    try:
        while True:
            for job in islice(waiting, slots - len(running)):
                running[start(job)] = job
            if not running:
                return
            _wait(running, lifeline)
            for child in list(running):
                if ending := child.poll():
                    yield running.pop(child), ending
    finally:
        for child in running:
            with suppress(OSError):
                child.kill()


def _wait(running: Iterable[Child], lifeline: int | None) -> None:
    # A child's output closes as it exits, unless a grandchild holds it; the short sleep covers both that and deadlines.
    outputs = {child.output: child for child in running}
    watch = select.poll()
    for descriptor in (*outputs, lifeline):
        if descriptor is not None:
            watch.register(descriptor, select.POLLIN)
    closed = [time.monotonic() - child.started for child in running if child.output is None]
    for descriptor, _ in watch.poll(1 if closed and min(closed) < 60 else 50):
        if descriptor == lifeline:
            raise Abandoned
        outputs[descriptor].drain()


def _run(work: Callable[[], object], output: int) -> None:
    status = 1
    try:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        work()
        status = 0
    except OSError as error:  # the machine's trouble, such as a full disk: the frames would add nothing
        os.write(2, f"{error}\n".encode(errors="replace"))
    except BaseException as error:
        sys.__excepthook__(type(error), error, error.__traceback__)
    finally:
        os._exit(status)  # the parent's cleanup is not this process's to run
