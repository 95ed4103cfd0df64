"""Names this process, so that another on the same machine can tell whether it still lives."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import sys
import time
from contextlib import suppress
from functools import cache


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]


@cache
def kernel() -> str:
    """The same for all processes that one kernel's locks reach, in whichever container."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        return digest(file.read())
    return digest(platform.node())


def own_process() -> str:
    return f"{_namespace()}_{os.getpid()}_{_start_ticks(os.getpid()) or 0}"


def is_alive(process: str) -> bool | None:
    """`process` is what `own_process` gave there. None if that cannot be told from here."""
    namespace, pid, ticks = process.split("_")
    if namespace != _namespace() or sys.platform == "win32":  # there, `os.kill` cannot merely ask
        return None
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # another user's, and /proc may hide it
        return _start_ticks(int(pid)) in (None, int(ticks))
    return ticks == "0" or _start_ticks(int(pid)) == int(ticks)


def start_time() -> float:
    """When this process began, or a minute ago where the system does not tell."""
    if (ticks := _start_ticks(os.getpid())) is None:
        return time.time() - 60
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


@cache
def _namespace() -> str:
    """The same wherever a process id means the same process."""
    with suppress(OSError):
        return digest([kernel(), os.readlink("/proc/self/ns/pid")])
    return kernel()


def _start_ticks(pid: int) -> int | None:
    """It tells a process from a later one with its id. One that has ended has none."""
    with suppress(OSError), open(f"/proc/{pid}/stat", errors="replace") as file:
        fields = file.read().rpartition(")")[2].split()
        return None if fields[0] == "Z" else int(fields[19])
    return None
