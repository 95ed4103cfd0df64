"""The folder of a sweep, which is all of its state. `docs/reference/folders.md` describes the format."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast, get_args

from setpoint.diagnostics.report import refusal
from setpoint.runs import files, locks
from setpoint.runs.metrics import last_values
from setpoint.runs.states import state_of
from setpoint.tools.sweep.model import Run, Status

FORMAT = 2
MANIFEST = "sweep.json"


@contextmanager
def opened(folder: str, function: str | None) -> Iterator[None]:
    """Hold a sweep's folder. `function` is None for a sweep of commands."""
    if files.is_run(folder):
        raise refusal("folder-in-use", f"`{folder}` is the folder of one run", "choose another `--out`")
    lock = None if locks.is_held_after_a_while(folder) else locks.acquire(folder)
    if lock is None:
        raise refusal("folder-in-use", f"another sweep is running in `{folder}`", "wait, or choose another `--out`")
    try:
        check_manifest(folder, function)
        if not os.path.exists(manifest := os.path.join(folder, MANIFEST)):
            files.write_json(manifest, {"format": FORMAT, "function": function})
        yield
    finally:
        lock.release()


def read_manifest(folder: str) -> dict[str, Any]:
    """Raises ConfigError if it is damaged, or of a later format."""
    path = os.path.join(folder, MANIFEST)
    manifest = files.read_json(path)
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise refusal("unreadable-file", f"`{path}` is not the manifest of a sweep", "choose another `--out`")
    if manifest["format"] > FORMAT:
        message = f"`{folder}` has format {manifest['format']}, and this release reads up to {FORMAT}"
        raise refusal("newer-format", message, "upgrade setpoint")
    return manifest


def check_manifest(folder: str, function: str | None) -> None:
    if not os.path.exists(os.path.join(folder, MANIFEST)):
        return
    theirs = read_manifest(folder).get("function")
    parts = zip(_parts(str(theirs)), _parts(str(function)), strict=False)
    if (theirs is None) != (function is None) or not all(a == b for a, b in parts):
        message = f"`{folder}` holds the results of {f'`{theirs}`' if theirs else 'commands'}"
        raise refusal("folder-in-use", message, "choose another `--out`")


def _parts(function: str) -> list[str]:
    """From the function's name outwards. It may be named by its path or by its module, and from any folder."""
    where, _, name = function.rpartition(":")
    return [name, *filter(None, reversed(where.removesuffix(".py").replace(os.sep, ".").split(".")))]


def refresh(run: Run) -> Run:
    """Read what is on record of a run. Unless it has come to an end with this point's config, it is still to do."""
    state = state_of(run.folder)
    has_ended = state.status in get_args(Status) and state.record.get("status") != "running"
    if has_ended and not state.record.get("changed"):
        run.status, run.error = cast(Status, state.status), state.error
    else:
        run.status, run.error = "pending", ""
    run.result = None
    if run.status in ("done", "pruned"):
        run.result = state.result if run.status == "done" else last_values(run.folder)
    return run


def record(folder: str, status: Status, error: str = "") -> None:
    files.update_status(folder, status=status, error=error)
