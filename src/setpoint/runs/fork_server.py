"""Exports variables so that the workers of multiprocessing's fork server, the default since Python 3.14, get them.

Such a worker has the environment that its parent had when the server started, which may be that of an earlier run.
"""

from __future__ import annotations

import os
import sys
from typing import Any


def export(variables: dict[str, str]) -> _Exported:
    os.environ.update(variables)
    exported = _Exported(variables)
    if "multiprocessing.forkserver" in sys.modules:
        # Each new process copies this private dict, and is pickled with it. Nothing public reaches every worker.
        sys.modules["multiprocessing"].current_process()._config["setpoint"] = exported
    return exported


class _Exported:
    """Unpickling it exports the variables."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables

    def __reduce__(self) -> tuple[Any, ...]:
        return export, (self._variables,)
