"""Runs a command in a fresh process, and measures its time and memory."""

import os
import subprocess
import tempfile
import time

# Users have a bytecode cache. Without one, a cold figure is mostly compile time.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def measure(
    command: list[str], cwd: str | os.PathLike[str] | None = None, statuses: tuple[int, ...] = (0,)
) -> tuple[float, float, str]:
    """Return the seconds, the peak resident megabytes and the standard output."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=ENVIRONMENT, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise SystemExit(f"{command[:4]} exited with {process.returncode}:\n{errors.read()[-2000:]}")
        return seconds, usage.ru_maxrss / 1024, out.read()
