"""The log of a single launch: a copy of what it prints through Python, and the traceback that ends it.

The streams stay the same objects, on the same descriptors, and only their `write` is wrapped. So a terminal stays one
for progress bars and debuggers, and a logging handler that was made earlier is heard too. What C code and other
processes print passes by.
"""

from __future__ import annotations

import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from setpoint.runs import files
from setpoint.runs.screen import Screen
from setpoint.secrets.mask import Mask

_TAIL = 200  # bytes by which our part of the file is recognised


class LaunchLog:
    """Copies from its creation until `close`. `owns_log` says that a `log.txt` which is there already is the run's."""

    def __init__(self, records: str, mask: Mask, *, owns_log: bool) -> None:
        self._file, self._mask = _LogFile(records, owns_log=owns_log), mask
        self._pid: int | None = os.getpid()
        self._writing = threading.RLock()  # a signal handler may print too
        streams = [sys.stdout] if sys.stdout is sys.stderr else [sys.stdout, sys.stderr]
        self._taps = [_Tap(stream, self._hear) for stream in streams if hasattr(stream, "__dict__")]

    def hears(self, stream: object) -> bool:
        return any(tap.stream is stream for tap in self._taps)

    def close(self, error: BaseException | None) -> None:
        """With the error that has not been printed."""
        with self._writing:
            self._pid = None
            for tap in self._taps:
                tap.remove()
            rest = "".join(tap.screen.end() for tap in self._taps) + _account_of(error)
            self._file.append(self._mask.stream(_encoded(rest)) + self._mask.stream(b""))

    def _hear(self, screen: Screen, text: str) -> None:
        if os.getpid() == self._pid:  # a forked worker inherits the wrapper, and perhaps a lock that is held
            with self._writing:
                if final := screen.feed(text):
                    self._file.append(self._mask.stream(_encoded(final)))


def log_rank_failure(records: str, error: BaseException, mask: Mask) -> None:
    """For a rank other than the first, once its failure is on record."""
    moved = os.path.join(records, files.MOVED_LOG)
    with suppress(OSError), open(moved if os.path.exists(moved) else os.path.join(records, files.LOG), "ab") as file:
        file.write(_encoded(mask.text(f"Another rank failed:\n{_account_of(error)}")))


class _Tap:
    def __init__(self, stream: Any, hear: Callable[[Screen, str], None]) -> None:
        self.stream, self.screen = stream, Screen()
        self._earlier, own = vars(stream).get("write"), stream.write

        def write(text: str) -> Any:
            count = own(text)
            if isinstance(text, str):
                hear(self.screen, text)
            return count

        self._write = vars(stream)["write"] = write

    def remove(self) -> None:
        """It stays if a tracker has wrapped it in turn."""
        if vars(self.stream).get("write") is self._write:
            del vars(self.stream)["write"]
            if self._earlier:
                vars(self.stream)["write"] = self._earlier


class _LogFile:
    """Many programs keep a `log.txt` of their own. Once one does, our lines move to another file."""

    def __init__(self, records: str, *, owns_log: bool) -> None:
        self._records, self._path = records, os.path.join(records, files.LOG)
        self._moved = os.path.join(records, files.MOVED_LOG)
        self._size, self._tail = 0, b""
        if os.path.exists(self._moved) or (os.path.exists(self._path) and not owns_log):
            self._path = self._moved
        with suppress(OSError):
            self._size = os.path.getsize(self._path)

    def append(self, data: bytes) -> None:
        """A full disk must not end the training. The file is opened each time, as a program may empty its folder."""
        with suppress(OSError):
            if not os.path.exists(self._path):
                self._size, self._tail = 0, b""
            with open(self._path, "a+b", buffering=0) as file:
                if file.tell() != self._size and self._may_be_the_programs():
                    self._give_way(file, data)
                    return
                written = file.write(data)
                self._size, self._tail = file.tell(), (self._tail + data[:written])[-_TAIL:]

    def _may_be_the_programs(self) -> bool:
        return self._path != self._moved and not os.path.exists(os.path.join(self._records, files.RANK_FAILURE))

    def _give_way(self, file: BinaryIO, data: bytes) -> None:
        file.seek(0)
        ours, theirs = file.read(self._size), file.read()
        is_kept = len(ours) == self._size and ours.endswith(self._tail)  # or else the program has emptied the file
        self._path = self._moved
        with open(self._moved, "ab") as moved:
            moved.write(ours * is_kept + data)
        if is_kept and ours:
            file.truncate(0)
            file.write(theirs)


def _account_of(error: BaseException | None) -> str:
    """As Python prints it."""
    if isinstance(error, SystemExit) and type(error) is SystemExit:
        return "" if isinstance(error.code, int | None) else f"{error.code}\n"
    return "".join(traceback.format_exception(error)) if error else ""


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
