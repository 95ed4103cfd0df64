"""Lets one process hold a folder, and others tell whether it does, on any file system.

The kernel's lock ends with its process, however that ends. But Lustre and NFS are often mounted without locks, or with
locks that reach only one machine. So the holder also leaves a claim: an empty file whose name says who it is, and
whose time it keeps fresh. On its own machine a claim lasts as long as its process, and elsewhere while it is fresh.

Lock libraries lack two things that runs need: asking without taking, and telling an old claim at one glance.
"""

from __future__ import annotations

import math
import os
import random
import re
import sys
import threading
import time
from contextlib import suppress

from setpoint.diagnostics import text
from setpoint.diagnostics.report import refusal
from setpoint.runs import process_identity
from setpoint.runs.files import LOCK

LEASE = 90.0  # seconds after which a claim from another machine has lapsed; it allows for clocks that differ
BEAT = 5.0  # seconds between two renewals

_CLAIM = re.compile(rf"{re.escape(LOCK)}\.(?P<kernel>\w*)\.(?P<process>[0-9a-f]+_\d+_\d+)\.(?P<folder>\d+)\.\w+")
_held: set[Lock] = set()
_jitter = random.Random()  # the program may have seeded the shared one


class Lock:
    """Holds a folder until it is released, or the process ends."""

    def __init__(self, descriptor: int, claim: str) -> None:
        self._descriptor, self._claim = descriptor, claim
        self._released = threading.Event()
        _held.add(self)
        threading.Thread(target=self._renew, name="setpoint-lock", daemon=True).start()

    def release(self) -> None:
        if self in _held:
            _held.remove(self)
            self._released.set()
            with suppress(OSError):
                os.remove(self._claim)
            os.close(self._descriptor)

    def _renew(self) -> None:
        while not self._released.wait(BEAT):
            with suppress(OSError):
                os.utime(self._claim)


def acquire(folder: str, *, patience: float = 0.3) -> Lock | None:
    """The folder's lock, or None if another process holds it. Raises ConfigError.

    The default patience outlasts `is_held`.
    """
    deadline = time.monotonic() + patience
    try:
        os.makedirs(folder, exist_ok=True)
        while (lock := _try_to_acquire(folder)) is None and time.monotonic() < deadline:
            time.sleep(_jitter.uniform(0.01, 0.06))  # two that claimed at once have both stepped back
    except OSError as error:
        raise refusal("unwritable-file", f"`{folder}` cannot be written: {str(error.strerror).lower()}") from None
    return lock


def is_held(folder: str, lease: float = LEASE) -> bool:
    return _is_locked(folder) or any(_is_valid(folder, claim, lease) for claim in _claims(folder))


def is_held_after_a_while(folder: str) -> bool:
    """As `is_held`, but a claim from another machine is watched until it is renewed or lapses."""
    if _is_locked(folder) or any(_is_valid(folder, claim, lease=-math.inf) for claim in _claims(folder)):
        return True  # for certain, whatever the claim's age
    first = last_seen(folder)
    if is_held(folder):
        text.write(f"another machine has held `{folder}`; waiting up to {LEASE:g} s for a sign of it\n", sys.stderr)
    while is_held(folder) and last_seen(folder) == first:
        time.sleep(0.2)
    return is_held(folder)


def last_seen(folder: str) -> float | None:
    """When a holder that has not released the folder last gave a sign of life."""
    return max((_renewed(folder, claim) for claim in _claims(folder)), default=None)


def is_lock_file(name: str) -> bool:
    return name == LOCK or bool(_CLAIM.fullmatch(name))


def _try_to_acquire(folder: str) -> Lock | None:
    descriptor = os.open(os.path.join(folder, LOCK), os.O_RDWR | os.O_CREAT, 0o666)
    try:
        is_locked = _lock(descriptor, shared=False)
        claim = None if is_locked is False else _claim(folder, process_identity.kernel() if is_locked else "")
    except BaseException:
        os.close(descriptor)
        raise
    if claim is None:
        os.close(descriptor)
        return None
    return Lock(descriptor, claim)


def _claim(folder: str, kernel: str) -> str | None:
    """Each claims first and looks second, so of two rivals at least one sees the other."""
    name = f"{LOCK}.{kernel}.{process_identity.own_process()}.{os.stat(folder).st_ino}.{os.urandom(4).hex()}"
    path = os.path.join(folder, name)
    if any(_is_valid(folder, claim, LEASE) for claim in _claims(folder)):
        return None
    open(path, "xb").close()
    others = [claim for claim in _claims(folder) if claim[0] != name]
    if any(_is_valid(folder, claim, LEASE) for claim in others):
        os.remove(path)
        return None
    for claim in others:
        with suppress(OSError):
            os.remove(os.path.join(folder, claim[0]))
    return path


def _claims(folder: str) -> list[re.Match[str]]:
    try:
        return [claim for name in os.listdir(folder) if (claim := _CLAIM.fullmatch(name))]
    except OSError:
        return []


def _is_valid(folder: str, claim: re.Match[str], lease: float) -> bool:
    """For a folder on which no other process has a kernel's lock that can be seen from here."""
    is_alive = process_identity.is_alive(claim["process"])
    if is_alive is not None:
        return is_alive and int(claim["folder"]) == os.stat(folder).st_ino  # and not in a copy of its folder
    if claim["kernel"] == process_identity.kernel():  # it had this kernel's lock
        return False
    return time.time() - _renewed(folder, claim) < lease


def _renewed(folder: str, claim: re.Match[str]) -> float:
    """NFS answers `stat` from a cache, but asks its server when a file is opened."""
    try:
        with open(os.path.join(folder, claim[0]), "rb") as file:
            return os.fstat(file.fileno()).st_mtime
    except OSError:
        return 0.0


def _is_locked(folder: str) -> bool:
    try:
        with open(os.path.join(folder, LOCK), "rb") as file:
            return _lock(file.fileno(), shared=True) is False
    except OSError:
        return False


def _lock(descriptor: int, *, shared: bool) -> bool | None:
    """Whether the kernel gave its lock, or None if it has none to give."""
    try:
        import fcntl

        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except (ImportError, OSError):
        return None
    return True


def _disown() -> None:
    """A forked worker that outlives its run must not keep the folder."""
    while _held:
        os.close(_held.pop()._descriptor)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
