"""What a block's own process does."""

from __future__ import annotations

import faulthandler
import importlib
import os
import pickle
import random
import runpy
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any, cast

from setpoint.tools.examples.execution import BlockExecution
from setpoint.tools.examples.model import Block
from setpoint.tools.examples.settings import ExampleSettings

# A fork repeats its parent's random numbers. None of these calls touches a device.
_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy.random": lambda module, seed: module.seed(seed),
    "torch": lambda module, seed: module.default_generator.manual_seed(seed),
    "paddle": lambda module, seed: module.base.core.default_cpu_generator().manual_seed(seed),
}


@dataclass(frozen=True)
class BlockJob:
    """One run of a block.

    Attributes:
        block: The block.
        settings: How it is run and judged.
        folder: Its temporary folder, which does not exist yet.
        keeps_folder: It runs in the working folder, and not in that one.
    """

    block: Block
    settings: ExampleSettings
    folder: str
    keeps_folder: bool

    @property
    def record(self) -> str:
        """The file that gets each statement's index, and then the verdict."""
        return f"{self.folder}.record"

    def write(self) -> str:
        """Store it for a fresh interpreter, and return the file's path."""
        with open(f"{self.folder}.job", "wb") as file:
            pickle.dump((self, sys.path), file)
        return file.name

    @staticmethod
    def read(path: str) -> BlockJob:
        """It also gives this process the `sys.path` of the writer."""
        with open(path, "rb") as file:
            job, sys.path[:] = pickle.load(file)
        return cast(BlockJob, job)

    def run_here(self, names: Mapping[str, object]) -> None:
        """It changes this process for good. `names` join the block's namespace."""
        import resource  # Windows lacks it, and must still be able to import this module

        pid, record = os.getpid(), os.open(self.record, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

        def note(entry: object) -> None:
            if os.getpid() == pid:  # and not a process that the example forked
                with open(record, "ab", closefd=False) as file:
                    pickle.dump(entry, file)

        os.mkdir(self.folder)
        os.environ["TMPDIR"] = tempfile.tempdir = self.folder
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable(2, all_threads=False)
        faulthandler.register(signal.SIGVTALRM, 2, all_threads=False, chain=True)  # sent when its time is up
        sys.argv = [self.block.passage.path]
        (namespace := _namespace(self.block, self.settings, self.folder)).update(names)
        execution = BlockExecution(self.block, self.settings, namespace, note)
        for name, seed in _SEEDERS.items():
            with suppress(AttributeError):
                seed(sys.modules.get(name), random.getrandbits(31))  # Python reseeds its own generator at a fork
        os.chdir(os.curdir if self.keeps_folder else self.folder)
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


def main() -> None:
    """The fresh interpreter's work. Its argument is the file of a job."""
    job = BlockJob.read(sys.argv[1])
    if job.block.passage.module and not job.block.solo:
        with suppress(ModuleNotFoundError):
            importlib.import_module(job.block.passage.module)  # a fork would have it
    job.run_here({})
    os._exit(0)  # a thread that the example left running must not hold up its verdict
