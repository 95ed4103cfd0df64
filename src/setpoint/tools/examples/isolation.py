"""Gives each block a process of its own: a fork of the worker, or a fresh interpreter."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import sys
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from setpoint.processes import Child, ProcessEnding, becoming, supervise
from setpoint.tools.examples import block_process, fork_hazards
from setpoint.tools.examples.block_process import BlockJob
from setpoint.tools.examples.model import Block, BlockResult, Problem
from setpoint.tools.examples.settings import ExampleSettings

IMPORT_SECONDS = 120

_INTERPRETER = (sys.executable, "-P", "-c", f"from {block_process.__name__} import main; main()")
_GRACE = 0.5  # seconds in which a process that is out of time may show its stack


class _BlockProcess(Child):
    """In a fresh one, the block's time counts from its first statement, since a fork has its imports for free."""

    def __init__(self, work: Callable[[], object], job: BlockJob, *, is_fork: bool) -> None:
        super().__init__(work, None)
        self.job, self.is_fork = job, is_fork
        self._limit = job.block.timeout or job.settings.timeout
        self._is_importing, self._is_late = not is_fork, False
        self._due = self.started + (self._limit if is_fork else max(self._limit, IMPORT_SECONDS))

    def poll(self) -> ProcessEnding | None:
        now = time.monotonic()
        with suppress(FileNotFoundError):
            if self._is_importing and os.path.getsize(self.job.record):
                self._is_importing, self._due = False, now + self._limit
        if now >= self._due and not self._is_late:
            self._is_late, self.deadline = True, now + _GRACE
            os.kill(self.pid, signal.SIGVTALRM)
        ending = super().poll()
        return ending._replace(timed_out=self._is_late) if ending else None


@dataclass
class Isolator:
    """Runs each block in a child process, and reads its result.

    A block that may have failed because of its fork runs again, afresh. If it then ends otherwise, it may just be
    flaky, so the fork is blamed only if another fork repeats the failure. The remaining blocks then start afresh.

    Attributes:
        settings: How the blocks are run and judged.
        folder: Where their temporary files go.
        after_fork: Runs first in each child.
        on_start: Gets each block's index and process id.
        names: Further names for the namespace of each block that is a fork.
        keeps_folder: The blocks run in the working folder, and not each in an empty one.
        fresh_command: Gives the program that takes a fork's place. The file of a `BlockJob` is its last argument.
        why_fresh: Why no block can be a fork, once that is known.
    """

    settings: ExampleSettings
    folder: str
    after_fork: Callable[[], None]
    on_start: Callable[[int, int], None] = lambda index, pid: None
    names: Mapping[str, object] = field(default_factory=dict)
    keeps_folder: bool = False
    fresh_command: Callable[[], list[str]] = lambda: list(_INTERPRETER)
    why_fresh: str = ""

    def run(self, blocks: list[Block], workers: int, lifeline: int | None = None) -> Iterator[tuple[int, BlockResult]]:
        """Yield each block's index and result, as they end. `lifeline` closes if they are no longer wanted."""
        is_auto = self.settings.start == "auto"
        if is_auto and (device := fork_hazards.open_device()):
            self.why_fresh = f"a fork cannot use {device}, which is open already"
        processes: dict[int, _BlockProcess] = {}
        earlier: dict[int, list[BlockResult]] = defaultdict(list)  # the runs of each block whose verdict is in doubt

        def start(index: int) -> Child:
            job = BlockJob(blocks[index], self.settings, os.path.join(self.folder, str(index)), self.keeps_folder)
            is_fresh = job.block.solo or self.settings.start == "spawn" or bool(self.why_fresh)
            if earlier[index]:
                is_fresh = len(earlier[index]) == 1  # a fork, a fresh process, and a fork again
            processes[index] = process = self._start(job, is_fork=not is_fresh)
            self.on_start(index, process.pid)
            return process

        for solo, slots in ((False, workers), (True, 1)):
            waiting = deque(index for index, block in enumerate(blocks) if block.solo == solo)
            while waiting:  # a block may come back when the others have all started
                for index, ending in supervise(_taken_from(waiting), start, slots, lifeline):
                    process = processes.pop(index)
                    result = _finish(process.job, ending)
                    if not is_auto or solo:
                        yield index, result
                    elif not process.is_fork and not earlier[index]:
                        yield index, replace(result, why_fresh=self.why_fresh)
                    elif verdict := self._verdict([*earlier[index], result]):
                        yield index, verdict
                    else:
                        earlier[index].append(result)
                        waiting.appendleft(index)

    def _start(self, job: BlockJob, *, is_fork: bool) -> _BlockProcess:
        def work() -> None:
            quiet.close()
            self.after_fork()
            sys.path[:] = map(os.path.abspath, sys.path)  # a block runs in another folder
            if is_fork:
                job.run_here(self.names)
            else:
                becoming([*(_INTERPRETER if job.block.solo else self.fresh_command()), job.write()])()

        # JAX and Python warn of a fork beside threads, and a project may make errors of warnings.
        with ExitStack() as quiet:
            quiet.enter_context(warnings.catch_warnings(action="ignore"))
            return _BlockProcess(work, job, is_fork=is_fork)

    def _verdict(self, runs: list[BlockResult]) -> BlockResult | None:
        """Of a block that started in a fork. None if it takes another run to tell."""
        match runs:
            case [forked] if not forked.may_be_the_fork:
                return forked
            case [forked, fresh] if _failures(fresh) == _failures(forked):
                return replace(fresh, why_fresh="a fork might have caused the failure")
            case [forked, fresh, again] if again.may_be_the_fork and _failures(again) == _failures(forked):
                reason = f"{forked.block.passage.name} does not work in a fork, where {forked.problems[-1].message}"
                self.why_fresh = self.why_fresh or reason
                return replace(fresh, why_fresh=reason)
            case [forked, _, _]:
                *others, last = forked.problems
                notes = (*last.notes, "it ended otherwise when it ran again, in a fork too")
                return replace(forked, problems=[*others, replace(last, notes=notes)])
        return None


def _taken_from(waiting: deque[int]) -> Iterator[int]:
    while waiting:
        yield waiting.popleft()


def _failures(result: BlockResult) -> list[tuple[str, int]]:
    return [(problem.code, problem.line) for problem in result.problems]


def _finish(job: BlockJob, ending: ProcessEnding) -> BlockResult:
    block = job.block
    line, path, verdict = block.line, "", None
    with suppress(OSError, EOFError, pickle.UnpicklingError), open(job.record, "rb") as record:
        while not isinstance(entry := pickle.load(record), dict):
            line, path = block.statements[entry].lines[0], block.statements[entry].path
        verdict = entry
    shutil.rmtree(job.folder, ignore_errors=True)
    for file in (job.record, f"{job.folder}.job"):
        with suppress(FileNotFoundError):
            os.remove(file)
    if verdict is not None:
        return replace(BlockResult(block, **verdict), seconds=ending.seconds)
    if ending.timed_out:
        message = f"it ran past its limit of {block.timeout or job.settings.timeout:g} s"
        remedy = "if it needs longer, add `# doctest: +TIMEOUT(seconds)`"
        problem = Problem("example-timeout", message, line, (), remedy, path)
    else:
        notes = output_tail(ending.output)
        problem = Problem("example-crashed", f"its process {ending.cause()}", line, notes, path=path)
    result = BlockResult(block, "timeout" if ending.timed_out else "crashed", ending.seconds, [problem])
    result.may_be_the_fork = fork_hazards.may_explain_death(ending.output, hung=ending.timed_out)
    return result


def refused(block: Block) -> BlockResult | None:
    """The result of a block that cannot run."""
    if block.problems:
        return BlockResult(block, "bad", problems=list(block.problems))
    if not block.statements:
        remedy = "start each statement with `>>> `, or mark the block as text"
        return BlockResult(block, "nocode", problems=[Problem("no-code", "it has no prompt", block.line, (), remedy)])
    return None


def environment(settings: ExampleSettings) -> dict[str, str]:
    """The variables that each block has. A plot must not open a window and wait, nor JAX reserve most of a GPU."""
    defaults = {"MPLBACKEND": "agg", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    return variables | {name.upper(): "True" for name in settings.capacities}


def output_tail(output: str) -> tuple[str, ...]:
    """The end of a dead process's output, without the frames of the runner itself."""
    lines = output.partition(f'  File "{os.path.dirname(__file__)}')[0].splitlines()
    return tuple(line[:300] for line in lines if line.strip() and not line.startswith("Current thread"))[-12:]
