"""The process that imports the documented code, and from which the blocks are forked.

It never runs an example, a tensor operation or a device probe: the forks of a process that has would hang in
torch's thread pool, or find CUDA unusable.
"""

from __future__ import annotations

import ast
import gc
import os
import shutil
import sys
from multiprocessing.connection import Connection

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.processes import Abandoned
from setpoint.tools.examples.comparison import matches
from setpoint.tools.examples.isolation import Isolator
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.targets import collect


def serve(requests: Connection, replies: Connection) -> None:
    sys.path += [entry for entry in requests.recv() if entry not in sys.path]  # what a calling program has added
    targets, settings, only, broken, folder, workers = requests.recv()

    def may_import(module: str) -> bool:
        if module not in broken:
            replies.send(("importing", module))
        return module not in broken

    def forked() -> None:
        requests.close()
        replies.close()

    sys.path.insert(0, os.getcwd())
    try:
        _import_for_preamble(settings)
        for found in collect(targets, settings, may_import, only):
            replies.send(("found", found))
        replies.send(("collected", None))
        blocks = requests.recv()
        matches("1.0 ...", "1.5 a", frozenset({"ELLIPSIS"}), settings)  # compile its patterns once, not in each fork
        gc.freeze()  # a collection in a fork would touch, and so copy, every page of the heap
        isolator = Isolator(settings, folder, forked, lambda index, pid: replies.send(("started", (index, pid))))
        for index, result in isolator.run(blocks, workers, requests.fileno()):
            replies.send(("ended", (index, result.verdict())))
    except ConfigError as error:
        replies.send(("refused", error))
    except (Abandoned, EOFError, BrokenPipeError):
        shutil.rmtree(folder, ignore_errors=True)


def _import_for_preamble(settings: ExampleSettings) -> None:
    try:
        imports = [node for node in ast.parse(settings.preamble).body if isinstance(node, ast.Import | ast.ImportFrom)]
        exec(compile(ast.Module(list(imports), []), "<preamble>", "exec", dont_inherit=True), {})
    except (Exception, SystemExit) as error:
        raise refusal("invalid-value", f"the preamble fails with {type(error).__name__}: {error}") from None


if __name__ == "__main__":
    descriptors = [int(word) for word in sys.argv[1:]]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    del sys.argv[1:]
    serve(Connection(descriptors[0], writable=False), Connection(descriptors[1], readable=False))
    os._exit(0)  # without the exit handlers of everything that it imported
