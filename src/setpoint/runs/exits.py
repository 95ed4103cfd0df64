"""Tells how a program ended: by which exception, signal or exit status."""

from __future__ import annotations

import atexit
import dis
import os
import shlex
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple


class Ending(NamedTuple):
    status: str
    error: str = ""


DONE = Ending("done")
UNKNOWN = Ending("exited", "it raised SystemExit, whose status this system does not tell")
TERMINATED = Ending("stopped", "SIGTERM ended it")
_INTERRUPTED = Ending("stopped", "it was interrupted")
_DRAIN_SECONDS = 2


class ExitWatch:
    """Watches from its creation on. It replaces no handler and no function.

    A program that catches SIGTERM may well save a checkpoint and exit with status 0, as Lightning does. Python writes
    the number of each signal that it handles to a descriptor, whichever handler is in place.
    """

    def __init__(self) -> None:
        self._last_error = getattr(sys, "last_value", None)
        self._frame = sys._current_frames().get(threading.main_thread().ident or 0) or sys._getframe()
        while self._frame.f_back:
            self._frame = self._frame.f_back
        self._signals: set[int] = set()
        self._pipe: tuple[int, ...] = os.pipe()
        self._is_listening, self._draining = False, threading.Lock()
        with suppress(ValueError, OSError, AttributeError):  # in a thread, or on Windows
            for descriptor in self._pipe:
                os.set_blocking(descriptor, False)
            os.register_at_fork(after_in_child=self._stop_listening)  # a worker's signals are not the run's
            if (other := signal.set_wakeup_fd(self._pipe[1], warn_on_full_buffer=False)) != -1:
                signal.set_wakeup_fd(other)  # an event loop needs it
            self._is_listening = other == -1
            threading.Thread(target=self._keep_draining, name="setpoint-signals", daemon=True).start()

    def close(self) -> None:
        with self._draining:
            self._drain()
            self._stop_listening()

    def _keep_draining(self) -> None:
        """A long run handles more signals than a pipe holds."""
        while self._is_listening:
            time.sleep(_DRAIN_SECONDS)
            with self._draining:
                self._drain()

    def _drain(self) -> None:
        if self._is_listening:
            with suppress(OSError):
                self._signals.update(os.read(self._pipe[0], 1 << 20))

    def _stop_listening(self) -> None:
        if self._is_listening:
            try:
                if (other := signal.set_wakeup_fd(-1)) != self._pipe[1]:
                    signal.set_wakeup_fd(other)
            except ValueError:  # only the main thread may, so the pipe has to stay open
                return
        for descriptor in self._pipe:
            os.close(descriptor)
        self._pipe, self._is_listening = (), False

    def ending_of(self, error: BaseException | None) -> Ending:
        """How a function ended that raised this, or with None returned. It ends the watch."""
        self.close()
        if signal.SIGTERM in self._signals:
            return TERMINATED
        if isinstance(error, SystemExit) and type(error) is not SystemExit and error.code is None:
            return Ending("stopped", f"{type(error).__name__} ended it")
        has_left = error is None or isinstance(error, SystemExit)
        is_interactive = hasattr(sys, "ps1")  # there, Ctrl-C ends only one input
        if isinstance(error, KeyboardInterrupt) or (has_left and signal.SIGINT in self._signals and not is_interactive):
            return _INTERRUPTED
        if has_left and getattr(error, "code", None) in (None, 0):
            return DONE
        return Ending("failed", f"{type(error).__name__}: {error}")

    def uncaught(self) -> BaseException | None:
        """The exception that Python has reported since the watch began."""
        last = getattr(sys, "last_value", None)
        return None if last is self._last_error else last

    def ending_at_exit(self) -> Ending:
        """For `atexit`, which is told nothing. It ends the watch."""
        if dis.opname[self._frame.f_code.co_code[self._frame.f_lasti]].startswith("RETURN"):
            return self.ending_of(None)
        if (uncaught := self.uncaught()) is not None:
            return self.ending_of(uncaught)
        ending = self.ending_of(SystemExit(1))
        return ending if ending.status == "stopped" else UNKNOWN


def pass_on_exit_status(module: str, *words: str) -> None:
    """Run a module of setpoint as this process ends, with the exit status as one byte on its standard input.

    Python has dropped a SystemExit by the time that `atexit` runs. The GNU C library tells the status to the functions
    that `on_exit` lists, after Python has shut down. Elsewhere this does nothing.
    """
    with suppress(ImportError, OSError, AttributeError, TypeError):
        import ctypes

        libc = ctypes.CDLL(None)
        on_exit, at_exit = libc.on_exit, libc["__cxa_atexit"]
        libc.popen.restype = ctypes.c_void_p
        path = [*map(os.fspath, sys.path), os.path.dirname(sys.modules["setpoint"].__path__[0])]
        start = f"import sys, runpy; sys.path[:] = {path!r}; runpy.run_module({module!r}, run_name='__main__')"
        command = shlex.join(["exec", sys.executable, "-S", "-P", "-c", start, *words])
        if pipe := libc.popen(os.fsencode(command), b"w"):
            at_exit(libc.pclose, ctypes.c_void_p(pipe), None)  # this runs second, and waits for the module
            on_exit(libc.fputc, ctypes.c_void_p(pipe))


def fail_at_exit() -> None:
    """Make this process exit with status 1, once it has shut down as usual."""
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(1), None)
    except (ImportError, OSError, AttributeError, TypeError):  # on Windows
        atexit.register(os._exit, 1)
