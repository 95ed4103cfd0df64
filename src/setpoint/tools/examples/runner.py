"""Drives the worker from outside, so that nothing the documented code does can end the run."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from typing import Any

from setpoint.diagnostics.report import refusal
from setpoint.processes import ProcessEnding, kill_group
from setpoint.tools.examples.isolation import IMPORT_SECONDS, environment, output_tail, refused
from setpoint.tools.examples.model import Block, BlockResult, Omission, Passage, Problem
from setpoint.tools.examples.settings import ExampleSettings

_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS")
_LONGEST_WAIT = 2_000_000  # seconds; `poll` counts milliseconds in 32 bits


class _WorkerLostError(Exception):
    """The worker died, or did not reply in time."""


class Runner:
    """Collects in a worker, runs blocks in forks of it, and must be closed."""

    def __init__(self, targets: list[str], settings: ExampleSettings, workers: int, only: list[str] | None) -> None:
        self.only = only
        self.targets = targets
        if settings.start == "auto" and sys.platform != "linux":  # macOS's own libraries do not survive a fork
            settings = replace(settings, start="spawn")
        self.settings = settings
        self.workers = workers
        try:
            self._folder = tempfile.TemporaryDirectory(prefix="setpoint-", ignore_cleanup_errors=True)
        except OSError as error:
            message = f"a temporary folder cannot be made: {error.strerror}"
            raise refusal("unwritable-file", message, "set `TMPDIR` to a folder with room") from None
        self._log = os.path.join(self._folder.name, "worker.log")
        self._worker: subprocess.Popen[bytes] | None = None
        self._children: dict[int, int] = {}  # the process of each running block

    def close(self) -> None:
        """End every process, and remove every temporary file."""
        self._stop()
        self._folder.cleanup()

    def collect(self) -> list[Passage | BlockResult | Omission]:
        """What the targets hold, with a result for each module that cannot be imported. Raises ConfigError."""
        broken: dict[str, BlockResult] = {}
        while True:
            self._start(set(broken))
            found: list[Any] = []
            module = None
            try:
                while (message := self._receive(max(IMPORT_SECONDS, self.settings.timeout)))[0] != "collected":
                    if message[0] == "importing":
                        module = message[1]
                    else:
                        found.append(message[1])
            except _WorkerLostError:
                problem = self._stop_lost_worker(f"importing `{module}`" if module else "the preamble")
                if module is None:
                    raise refusal("import-failed", problem.message) from None
                broken[module] = BlockResult(
                    Block(Passage(module, "", module, ()), 1, 0, ()), "failed", problems=[problem]
                )
                continue
            return [*found, *broken.values()]

    def run(self, blocks: list[Block]) -> Iterator[BlockResult]:
        """Yield each block's result as soon as it is known."""
        runnable = [block for block in blocks if refused(block) is None]
        self._requests.send(runnable)
        yield from filter(None, map(refused, blocks))
        pending = dict(enumerate(runnable))
        try:
            while pending:
                kind, (index, body) = self._receive(None)
                if kind == "started":
                    self._children[index] = body
                else:
                    del self._children[index]
                    yield BlockResult(pending.pop(index), **body)
        except _WorkerLostError:  # an example may signal its parent
            cause = self._stop_lost_worker("the process that starts the blocks").message
            for block in pending.values():
                yield BlockResult(block, "crashed", problems=[Problem("example-crashed", cause, block.line)])

    def _start(self, broken: set[str]) -> None:
        requests, self._requests = Pipe(duplex=False)
        self._replies, replies = Pipe(duplex=False)
        descriptors = (requests.fileno(), replies.fileno())
        with requests, replies, open(self._log, "wb") as log:
            self._worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "setpoint.tools.examples.worker", *map(str, descriptors)],
                env={**os.environ, **dict.fromkeys(_THREAD_LIMITS, "1"), **environment(self.settings)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=descriptors,
                start_new_session=True,  # only this process gets Ctrl-C, and it then ends the others in order
            )
        self._requests.send(sys.path)
        self._requests.send((self.targets, self.settings, self.only, broken, self._folder.name, self.workers))

    def _receive(self, limit: float | None) -> tuple[str, Any]:
        try:
            if not self._replies.poll(limit and min(limit, _LONGEST_WAIT)):
                raise _WorkerLostError
            kind, body = self._replies.recv()
        except (EOFError, OSError):
            raise _WorkerLostError from None
        if kind == "refused":
            raise body
        return kind, body

    def _stop_lost_worker(self, what: str) -> Problem:
        """Stop what is left of the worker, and describe how `what` ended it."""
        assert self._worker is not None
        try:
            cause = f"ended the process, which {ProcessEnding(self._worker.wait(1), False, 0, '').cause()}"
        except subprocess.TimeoutExpired:
            cause = f"took more than {max(IMPORT_SECONDS, self.settings.timeout):g} s"
        with open(self._log, "rb") as log:
            log.seek(max(0, os.path.getsize(self._log) - 4096))
            notes = output_tail(log.read().decode(errors="replace"))
        self._stop()
        return Problem("import-failed", f"{what} {cause}", 0, notes)

    def _stop(self) -> None:
        if self._worker is None:
            return
        self._requests.close()
        if self._children:  # give it time to end its children, including any that it has not reported yet
            with suppress(subprocess.TimeoutExpired):
                self._worker.wait(1)
        for pid in (self._worker.pid, *self._children.values()):
            kill_group(pid)
        self._worker.wait()
        with suppress(EOFError, OSError):
            while self._replies.poll():
                if (message := self._replies.recv())[0] == "started":
                    kill_group(message[1][1])
        self._replies.close()
        self._worker, self._children = None, {}
