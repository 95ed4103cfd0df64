"""A launch's `log.txt`. Many programs keep a file of that name themselves, and it is then left to them.

Our lines go to a hidden file, and `log.txt` is its copy for as long as nothing else has written to it. Then our
lines are taken out of it, and the hidden file becomes `setpoint.log`.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import BinaryIO

from setpoint.runs import files

_TAIL = 200  # the bytes that are compared, besides the size


class LogFile:
    """No method raises: a full disk must not end the training."""

    def __init__(self, records: str) -> None:
        self._own, self._copy, self._moved = (
            os.path.join(records, name) for name in (files.OWN_LOG, files.LOG, files.MOVED_LOG)
        )

    def begin(self) -> None:
        """An empty copy could not be told from a file that the program has just opened."""
        with suppress(OSError):
            if os.path.getsize(self._own) == os.path.getsize(self._copy) == 0:
                os.remove(self._copy)

    def append(self, data: bytes) -> None:
        if data:
            self.end(data)

    def end(self, data: bytes) -> None:
        """The files are opened each time, as a program may empty its folder."""
        path = self._moved if os.path.exists(self._moved) else self._own
        with suppress(OSError), open(path, "a+b", buffering=0) as own:
            with suppress(ImportError, OSError):
                import fcntl

                fcntl.flock(own, fcntl.LOCK_EX)  # ranks tend to fail together
            size = own.seek(0, os.SEEK_END)
            own.write(data)
            if not (os.path.exists(self._moved) or self._add_to_copy(own, size, data)):
                os.replace(self._own, self._moved)

    def _add_to_copy(self, own: BinaryIO, size: int, data: bytes) -> bool:
        """False if it is no longer a copy of the first `size` bytes."""
        with suppress(FileExistsError), open(self._copy, "a+b" if size else "x+b") as copy:
            start = max(0, size - _TAIL)
            if _part(copy, start, size + 1) == _part(own, start, size):
                copy.write(data)
                return True
            if _part(copy, 0, size) == _part(own, 0, size):
                theirs = copy.read()
                copy.truncate(0)
                copy.write(theirs)
        return False


def _part(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
