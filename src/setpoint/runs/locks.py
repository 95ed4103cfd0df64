"""Tells whether a run is alive. The lock is the kernel's, so it ends with its process, however that ends."""

from __future__ import annotations

import os
import sys
import time

from setpoint.diagnostics.report import refusal
from setpoint.runs.files import LOCK


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def release(self) -> None:
        os.close(self._descriptor)


def acquire(folder: str, *, patience: float = 0.2) -> Lock | None:
    """The folder's lock, or None if another process holds it. Raises ConfigError.

    The default patience outlasts `is_held`.
    """
    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(os.path.join(folder, LOCK), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise refusal("unwritable-file", f"`{folder}` cannot be written: {str(error.strerror).lower()}") from None
    deadline = time.monotonic() + patience
    while not _take(descriptor, shared=False):
        if time.monotonic() >= deadline:
            os.close(descriptor)
            return None
        time.sleep(0.05)
    return Lock(descriptor)


def is_held(folder: str) -> bool:
    try:
        with open(os.path.join(folder, LOCK), "rb") as file:
            return not _take(file.fileno(), shared=True)
    except OSError:
        return False


def _take(descriptor: int, *, shared: bool) -> bool:
    """Where the system has no locks, nobody holds one."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
