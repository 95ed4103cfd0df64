"""The attempt that this process is making at a run, from its start to the record of its end."""

from __future__ import annotations

import atexit
import os
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from setpoint.api.console import complain, remark
from setpoint.diagnostics.model import ConfigError
from setpoint.runs import attempts, exits, files, metrics
from setpoint.runs.exits import Ending, ExitWatch
from setpoint.runs.locks import Lock
from setpoint.runs.logs import LaunchLog, log_rank_failure
from setpoint.runs.plain_results import plain_result
from setpoint.runs.rendezvous import Launch
from setpoint.secrets.mask import Mask
from setpoint.storage import write_atomically

_OF_THE_LAUNCH = (files.CONFIG, files.SAVED, files.INPUTS, files.LAUNCH, files.CHANGES, files.NEW_SOURCE, files.STATUS)


class OpenAttempt(ABC):
    """It ends with the program's function, with the next launch, or with the process."""

    _current: OpenAttempt | None = None

    def __init__(self, records: str, mask: Mask) -> None:
        self._records, self._mask, self._folder = records, mask, records
        self._pid, self._watch = os.getpid(), ExitWatch()
        OpenAttempt._current = self
        atexit.register(self._at_exit)

    @staticmethod
    def end_earlier() -> None:
        if OpenAttempt._current:
            OpenAttempt._current.end()

    def end(self, result: object = None, error: BaseException | None = None) -> None:
        """With what the program's function has returned or raised."""
        if self._is_current():
            self._close(self._watch.ending_of(error), result, error)

    @abstractmethod
    def _record(self, ending: Ending, result: object, error: BaseException | None) -> None:
        """Raises ConfigError."""

    def _at_exit(self) -> None:
        if self._is_current() and os.path.isdir(self._folder):
            self._close(self._watch.ending_at_exit(), None, self._watch.uncaught())

    def _is_current(self) -> bool:
        return OpenAttempt._current is self and os.getpid() == self._pid  # a forked worker inherits this object

    def _close(self, ending: Ending, result: object, error: BaseException | None) -> None:
        """A full disk here must not hide the program's own exception, or take its result."""
        OpenAttempt._current = None
        atexit.unregister(self._at_exit)
        try:
            self._record(ending, result, error)
        except ConfigError as failure:
            complain(failure.diagnostics)
            if ending in (exits.DONE, exits.UNKNOWN):
                lost = metrics.last_values(self._records) if result is None else plain_result(result)
                remark(f"its result was {self._mask.data(lost)}")
                exits.fail_at_exit()

    def _keep(self, result: object) -> None:
        attempts.flush_metrics(self._records)
        if result is not None:
            attempts.keep_result(self._records, result, self._mask)


class OwnAttempt(OpenAttempt):
    """That of the process which holds the run's folder."""

    def __init__(self, launch: Launch, lock: Lock, mask: Mask) -> None:
        super().__init__(launch.records, mask)
        self._folder, self._lock, self._start = launch.folder, lock, time.monotonic()
        self._written: dict[str, bytes] = {}  # some programs begin by emptying their folder
        for name in _OF_THE_LAUNCH:
            with suppress(OSError), open(os.path.join(self._records, name), "rb") as file:
                self._written[name] = file.read()
        self._log = LaunchLog(self._records, mask)

    def _record(self, ending: Ending, result: object, error: BaseException | None) -> None:
        try:
            for name, content in self._written.items():
                if not os.path.exists(path := os.path.join(self._records, name)):
                    write_atomically(path, content)
            self._keep(result)
            attempts.conclude(self._records, *ending, time.monotonic() - self._start, self._mask)
        finally:
            is_logged = error is self._watch.uncaught() and self._log.hears(sys.stderr)
            self._log.close(None if is_logged else error)
            self._lock.release()
        if ending is exits.UNKNOWN:
            exits.pass_on_exit_status("setpoint.runs.exit_status", self._records)


class SweptAttempt(OpenAttempt):
    """That of a sweep's command. Its warden records the ending, and is only told what it cannot see."""

    def _record(self, ending: Ending, result: object, error: BaseException | None) -> None:
        self._keep(result)
        if ending.status == "stopped":
            files.update_status(self._records, error=ending.error)


class RankAttempt(OpenAttempt):
    """That of a rank other than the first. A run is not done if one of these has raised an exception."""

    def _record(self, ending: Ending, result: object, error: BaseException | None) -> None:
        if ending.status == "failed" and error:
            attempts.note_rank_failure(self._records, f"another rank failed with {ending.error}", self._mask)
            log_rank_failure(self._records, error, self._mask)
