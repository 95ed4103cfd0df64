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
from typing import Any

from setpoint.runs.log_file import LogFile
from setpoint.runs.screen import Screen
from setpoint.secrets.mask import Mask


class LaunchLog:
    """Copies from its creation until `close`."""

    def __init__(self, records: str, mask: Mask) -> None:
        self._file, self._mask = LogFile(records), mask
        self._file.begin()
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
            self._file.end(self._mask.stream(_encoded(rest)) + self._mask.stream(b""))

    def _hear(self, screen: Screen, text: str) -> None:
        if os.getpid() == self._pid:  # a forked worker inherits the wrapper, and perhaps a lock that is held
            with self._writing:
                if final := screen.feed(text):
                    self._file.append(self._mask.stream(_encoded(final)))


def log_rank_failure(records: str, error: BaseException, mask: Mask) -> None:
    """For a rank other than the first."""
    LogFile(records).append(_encoded(mask.text(f"Another rank failed:\n{_account_of(error)}")))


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


def _account_of(error: BaseException | None) -> str:
    """As Python prints it."""
    if isinstance(error, SystemExit) and type(error) is SystemExit:
        return "" if isinstance(error.code, int | None) else f"{error.code}\n"
    return "".join(traceback.format_exception(error)) if error else ""


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
