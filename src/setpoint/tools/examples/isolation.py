"""Gives each block a process of its own: a fork of the worker, or a fresh interpreter."""

from __future__ import annotations

import faulthandler
import importlib
import os
import pickle
import random
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

from setpoint.processes import Child, ProcessEnding, becoming, supervise
from setpoint.tools.examples.execution import BlockExecution
from setpoint.tools.examples.model import Block, BlockResult, Problem
from setpoint.tools.examples.settings import ExampleSettings

# A fork repeats its parent's random numbers. None of these calls touches a device.
_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy.random": lambda module, seed: module.seed(seed),
    "torch": lambda module, seed: module.default_generator.manual_seed(seed),
    "paddle": lambda module, seed: module.base.core.default_cpu_generator().manual_seed(seed),
}


@dataclass
class Isolator:
    """Runs each block in a child process, and reads its result.

    Attributes:
        settings: How the blocks are run and judged.
        folder: Where their temporary files go.
        after_fork: Runs first in each child.
        on_start: Gets each child's process id.
        names: Further names for the namespace of each block that is a fork.
        keeps_folder: The blocks run in the working folder, and not each in an empty one.
    """

    settings: ExampleSettings
    folder: str
    after_fork: Callable[[], None]
    on_start: Callable[[int], None] = lambda pid: None
    names: Mapping[str, object] = field(default_factory=dict)
    keeps_folder: bool = False

    def run(
        self, blocks: list[Block], workers: int, lifeline: int | None = None
    ) -> Iterator[tuple[int, int, BlockResult]]:
        """Yield each block's index, process and result, as they end. `lifeline` closes if they are no longer wanted."""
        pids: dict[int, int] = {}

        def start(index: int) -> Child:
            child = self._start(blocks[index], os.path.join(self.folder, str(index)))
            pids[index] = child.pid
            self.on_start(child.pid)
            return child

        for solo, slots in ((False, workers), (True, 1)):
            indices = (index for index, block in enumerate(blocks) if block.solo == solo)
            for index, ending in supervise(indices, start, slots, lifeline):
                yield index, pids.pop(index), self._finish(blocks[index], os.path.join(self.folder, str(index)), ending)

    def _start(self, block: Block, folder: str) -> Child:
        def work() -> None:
            self.after_fork()
            sys.path[:] = map(os.path.abspath, sys.path)  # a block runs in another folder
            if not block.solo and self.settings.start == "fork":
                run_here(block, self.settings, folder, self.keeps_folder, self.names)
                return
            with open(f"{folder}.job", "wb") as file:
                pickle.dump((block, self.settings, folder, self.keeps_folder, {}, sys.path), file)
            becoming([sys.executable, "-P", "-m", __name__, file.name])()

        return Child(work, block.timeout or self.settings.timeout)

    def _finish(self, block: Block, folder: str, ending: ProcessEnding) -> BlockResult:
        line, path, verdict = block.line, "", None
        with suppress(OSError, EOFError, pickle.UnpicklingError), open(f"{folder}.record", "rb") as record:
            while not isinstance(entry := pickle.load(record), dict):
                line, path = block.statements[entry].lines[0], block.statements[entry].path
            verdict = entry
        shutil.rmtree(folder, ignore_errors=True)
        for suffix in (".record", ".job"):
            with suppress(FileNotFoundError):
                os.remove(folder + suffix)
        if verdict is not None:
            return replace(BlockResult(block, **verdict), seconds=ending.seconds)
        if ending.timed_out:
            message = f"it ran past its limit of {block.timeout or self.settings.timeout:g} s"
            remedy = "if it needs longer, add `# doctest: +TIMEOUT(seconds)`"
            problem = Problem("example-timeout", message, line, (), remedy, path)
            return BlockResult(block, "timeout", ending.seconds, [problem])
        problem = Problem(
            "example-crashed", f"its process {ending.cause()}", line, output_tail(ending.output), path=path
        )
        return BlockResult(block, "crashed", ending.seconds, [problem])


def refused(block: Block) -> BlockResult | None:
    """The result of a block that cannot run."""
    if block.problems:
        return BlockResult(block, "bad", problems=list(block.problems))
    if not block.statements:
        remedy = "start each statement with `>>> `, or mark the block as text"
        return BlockResult(block, "nocode", problems=[Problem("no-code", "it has no prompt", block.line, (), remedy)])
    return None


def environment(settings: ExampleSettings) -> dict[str, str]:
    """The variables that each block has. A plot must not open a window and wait."""
    return {"MPLBACKEND": os.environ.get("MPLBACKEND", "agg")} | {name.upper(): "True" for name in settings.capacities}


def output_tail(output: str) -> tuple[str, ...]:
    """The end of a dead process's output, without the frames of the runner itself."""
    lines = output.partition(f'  File "{os.path.dirname(__file__)}')[0].splitlines()
    return tuple(line[:300] for line in lines if line.strip() and not line.startswith("Current thread"))[-12:]


def run_here(
    block: Block, settings: ExampleSettings, folder: str, keeps_folder: bool, names: Mapping[str, object]
) -> None:
    """Run a block in this process. The record file gets each statement's index, and then the verdict."""
    import resource  # Windows lacks it, and must still be able to import this module

    pid, record = os.getpid(), os.open(f"{folder}.record", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def note(entry: object) -> None:
        if os.getpid() == pid:  # and not a process that the example forked
            with open(record, "ab", closefd=False) as file:
                pickle.dump(entry, file)

    os.mkdir(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(2, all_threads=False)
    sys.argv = [block.passage.path]
    (namespace := _namespace(block, settings, folder)).update(names)
    execution = BlockExecution(block, settings, namespace, note)
    for name, seed in _SEEDERS.items():
        with suppress(AttributeError):
            seed(sys.modules.get(name), random.getrandbits(31))  # Python reseeds its own generator at a fork
    os.chdir(os.curdir if keeps_folder else folder)
    note(execution.run().verdict())
    _save_coverage()


def _save_coverage() -> None:
    """This process ends without its exit handlers. Only in parallel mode has it a data file of its own."""
    with suppress(AttributeError):
        measurement = sys.modules.get("coverage").Coverage.current()  # type: ignore[union-attr]
        if measurement.get_option("run:parallel"):
            measurement.stop()
            measurement.save()


def _namespace(block: Block, settings: ExampleSettings, folder: str) -> dict[str, Any]:
    main = sys.modules["__main__"] = ModuleType("__main__")
    if settings.collect == "sphinx" and not block.solo:
        return {}  # without a `__name__`, a class prints as `<class 'C'>`
    if (name := block.passage.module) and settings.module_globals:
        try:
            vars(main).update(vars(sys.modules.get(name) or importlib.import_module(name)))
        except ModuleNotFoundError:  # a file that was loaded by its path
            vars(main).update(runpy.run_path(block.passage.path, run_name=name))
        if any(statement.is_script and "__main__" in statement.source for statement in block.statements):
            main.__name__ = "__main__"  # otherwise the code under its main guard would not run
        elif not block.solo:
            return dict(vars(main))
    if block.solo:  # a process that multiprocessing spawns looks for the example's functions in a script
        vars(main).update(__name__="__main__", __spec__=None, __file__=os.path.join(folder, "example.py"))
        sources = (statement.source for statement in block.statements if "SKIP" not in statement.flags)
        with open(vars(main)["__file__"], "w", encoding="utf-8") as script:
            script.write("\n".join([settings.preamble, *sources]))
    return vars(main)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as job:
        *arguments, sys.path[:] = pickle.load(job)
    run_here(*arguments)
    os._exit(0)  # a thread that the example left running must not hold up its verdict
