"""The attempt that this process is making at a run, from its start to the record of its end."""

from __future__ import annotations

import atexit
import os
import sys
import time

from setpoint.api.console import complain, remark
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.runs import attempts, exits, files, metrics
from setpoint.runs.exits import Ending, ExitWatch
from setpoint.runs.locks import Lock
from setpoint.runs.masking import Mask
from setpoint.runs.plain_results import plain_result


class OpenAttempt:
    """It ends with the program's function, with the next launch, or with the process.

    Without a lock, the run is a sweep's. Its warden then records the ending, and is only told what it cannot see.
    """

    _current: OpenAttempt | None = None

    def __init__(self, records: str, lock: Lock | None, mask: Mask) -> None:
        self._records, self._lock, self._mask = records, lock, mask
        self._pid, self._start, self._watch = os.getpid(), time.monotonic(), ExitWatch()
        OpenAttempt._current = self
        atexit.register(self._at_exit)

    @classmethod
    def end_earlier(cls) -> None:
        if cls._current:
            cls._current.end()

    def end(self, result: object = None, error: BaseException | None = None) -> None:
        """With what the program's function has returned or raised."""
        if self._is_current():
            self._close(self._watch.ending_of(error), result)

    def _at_exit(self) -> None:
        if self._is_current() and os.path.isdir(self._records):
            ending = self._watch.ending_at_exit()
            if not self._close(ending, None):
                _fail_the_process()
            if ending is exits.UNKNOWN and self._lock:
                exits.pass_on_exit_status("setpoint.runs.exit_status", self._records)

    def _is_current(self) -> bool:
        return OpenAttempt._current is self and os.getpid() == self._pid  # a forked worker inherits this object

    def _close(self, ending: Ending, result: object) -> bool:
        """False if a run that may have succeeded cannot be recorded. The program still gets its result or exception."""
        OpenAttempt._current = None
        atexit.unregister(self._at_exit)
        try:
            self._record(ending, result)
        except ConfigError as failure:
            complain(failure.diagnostics)
            if ending.status in ("done", "exited"):
                remark(f"its result was {self._mask.data(self._result(result))}")
                atexit.register(self._fail_at_exit)
                return False
        finally:
            if self._lock:
                self._lock.release()
        return True

    def _record(self, ending: Ending, result: object) -> None:
        """Raises ConfigError."""
        if not metrics.flush(self._records):
            raise refusal("unwritable-file", f"the last metrics of `{self._records}` cannot be written")
        if ending.status == "done" and result is not None:
            attempts.keep_result(self._records, result, self._mask)
        if self._lock:
            attempts.conclude(self._records, *ending, time.monotonic() - self._start, self._mask)
        elif ending.status == "stopped":
            files.update_status(self._records, error=ending.error)

    def _result(self, result: object) -> object:
        return metrics.last_values(self._records) if result is None else plain_result(result)

    def _fail_at_exit(self) -> None:
        atexit.unregister(self._fail_at_exit)
        if os.getpid() == self._pid:
            _fail_the_process()


def _fail_the_process() -> None:
    """For `atexit`, which has no other way to set the exit status. The other handlers still run."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, ValueError, AttributeError):
            continue
    os._exit(1)
