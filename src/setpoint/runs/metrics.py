"""`record`, and the file that it appends to."""

from __future__ import annotations

import json
import os
import sys
import threading
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from io import FileIO
from typing import Any

from setpoint.diagnostics import text
from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.ranks import is_first_rank
from setpoint.engine.run_place import FOLDER_VARIABLE, LAUNCH_VARIABLE
from setpoint.runs import inherited
from setpoint.runs.files import METRICS
from setpoint.runs.plain_results import plain_result
from setpoint.secrets.mask import inherited_mask

_writing = threading.RLock()  # a signal handler may record too
_unwritten: dict[str, bytearray] = {}  # by folder: what a full disk has not taken yet
_warned: set[str] = set()
_decode = json.JSONDecoder().decode  # `json.loads` would guess each line's encoding, which takes a third of its time


def record(values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
    """Append to the metrics of the current run. Their last values are its result, unless it returns one.

    Of several ranks, only the first writes. Outside a run, this warns once and does nothing.

    Args:
        values: Metrics whose names are no keywords, such as `{"val/loss": 0.3}`.
        **named: Further metrics. `step` tells how far the run has come.
    """
    folder = _records(os.environ.get(FOLDER_VARIABLE), os.environ.get(LAUNCH_VARIABLE))
    if not _is_first():
        return
    if not folder:
        _warn("not-a-run", "`record` keeps nothing, as this launch has no run folder", 'pass `run_dir="runs"` to `cli`')
        return
    line = json.dumps(inherited_mask().data(plain_result({**(values or {}), **named}))) + "\n"
    with _writing:
        _append(folder, line.encode())


def flush(folder: str) -> bool:
    """Write what a full disk has refused so far, and say whether all is written now."""
    with _writing:
        if folder in _unwritten:
            _append(folder, b"")
        return folder not in _unwritten


def read_rows(folder: str, offset: int = 0, damaged: list[int] | None = None) -> Iterator[tuple[dict[str, Any], int]]:
    """Each row from an offset on, and where it ends.

    A line that is no row, as one that a crash tore, is passed over, and its number is added to `damaged`.
    """
    with suppress(OSError), open(os.path.join(folder, METRICS), "rb") as file:
        file.seek(offset)
        for number, line in enumerate(file, 1):
            offset += len(line)
            try:
                row = _decode(line.removeprefix(BOM_UTF8).decode())
            except (ValueError, RecursionError):
                row = None
            if type(row) is dict:
                yield row, offset
            elif damaged is not None and line.strip():
                damaged.append(number)


def last_values(folder: str) -> dict[str, Any] | None:
    values: dict[str, Any] = {}
    for row, _ in read_rows(folder):
        values |= row
    return values or None


@lru_cache(1)
def _records(folder: str | None, launch: str | None) -> str | None:
    """Where the run's own files are, given the two variables that say so."""
    found: str | None = inherited.launch().get("records", folder)
    return found


def _append(folder: str, line: bytes) -> None:
    """A full disk must not end the training. What it refuses is kept for the next call."""
    path, waiting = os.path.join(folder, METRICS), _unwritten.pop(folder, bytearray())
    waiting += line
    try:
        with _opened(path) as file:
            if file.tell() and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
                file.write(b"\n")
            written = file.write(waiting)
        del waiting[: waiting.rfind(b"\n", 0, written) + 1]
    except OSError as error:
        message = f"`{path}` cannot be written: {str(error.strerror).lower()}"
        _warn("unwritable-file", message, "the metrics are kept in memory, and written once there is room")
    if waiting:
        _unwritten[folder] = waiting


def _opened(path: str) -> FileIO:
    try:
        return FileIO(path, "a+")
    except FileNotFoundError:
        if os.path.isdir(os.environ.get(FOLDER_VARIABLE, "")):  # the program has emptied its folder
            os.makedirs(os.path.dirname(path), exist_ok=True)
        return FileIO(path, "a+")


def _is_first() -> bool:
    """Workers that `torch.multiprocessing` starts have no variable that tells their rank."""
    group = sys.modules.get("torch.distributed")
    return bool(group.get_rank() == 0) if group and group.is_available() and group.is_initialized() else is_first_rank()


def _warn(code: str, message: str, remedy: str) -> None:
    if message not in _warned:
        _warned.add(message)
        text.write(f"{Diagnostic(code, 'warning', message, _detail=Detail(help=remedy))}\n", sys.stderr)
