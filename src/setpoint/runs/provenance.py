"""What it takes to repeat a run besides its config: the command, the code, the packages and the device."""

from __future__ import annotations

import os
import platform
import re
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from setpoint.diagnostics import text
from setpoint.git.checkout import Checkout, GitError, OtherOwner, checkout_of
from setpoint.runs.files import CHANGES, LAUNCH, NEW_SOURCE, read_record, write_json
from setpoint.runs.uncommitted import Uncommitted
from setpoint.secrets.mask import Mask
from setpoint.storage import write_atomically
from setpoint.tuned.devices import device_names

GIT_SECONDS = 30  # for all its answers
_MAX_LISTED = 200


def write_launch(
    folder: str, command: Sequence[str], started: float, cwd: str, code: str, mask: Mask, device: str | None
) -> None:
    """`code` is a folder in the repository to ask about, and `device` the one that was named. Raises ConfigError."""
    launch = {
        "command": mask.data(list(command)),
        "cwd": cwd,
        "started": datetime.fromtimestamp(started).astimezone().isoformat(timespec="seconds"),
        "host": platform.node(),
        **_device(device),
        "git": None,
        "python": platform.python_version(),
        "packages": _packages(),
    }
    deadline = time.monotonic() + GIT_SECONDS
    if checkout := checkout_of(code, deadline) or checkout_of(cwd, deadline):
        launch |= _record_code(checkout, folder, mask)
    write_json(os.path.join(folder, LAUNCH), launch)


def correct_device(folder: str, device: str | None) -> None:
    """For a sweep's command, which may have named or picked another than the sweep knew. Raises ConfigError."""
    launch = read_record(folder, LAUNCH)
    if launch and (found := _device(device))["device"] and launch != launch | found:
        write_json(os.path.join(folder, LAUNCH), launch | found)


def recorded_device(folder: str) -> list[str] | None:
    """Its name, and its architecture if that was detected. Empty without a GPU, and None if the run does not say."""
    launch = read_record(folder, LAUNCH)
    names = [name for key in ("device", "arch") if isinstance(name := launch.get(key), str)]
    return names if "device" in launch else None


def _device(given: str | None) -> dict[str, str | None]:
    """The one whose tuned rows the run takes. A detected GPU has an architecture too."""
    name, arch, *_ = (*device_names(given), None, None)
    return {"device": name, "arch": arch}


def _record_code(checkout: Checkout, folder: str, mask: Mask) -> dict[str, Any]:
    """Writes the patches, and returns the entries of the launch's record."""
    commit = None
    try:
        commit = checkout.find_commit("HEAD")
        uncommitted = Uncommitted(checkout, commit or checkout.empty_tree(), folder, mask)
    except OtherOwner as error:
        remedy = f"if you trust it, run `git config --global --add safe.directory {shlex.quote(checkout.top)}`"
        return _incomplete(commit or _commit_of_other_user(checkout), f"{error}; {remedy}")
    except GitError as error:
        return _incomplete(commit, mask.source(str(error)))
    for name, patch in ((CHANGES, uncommitted.tracked), (NEW_SOURCE, uncommitted.untracked)):
        if patch:
            write_atomically(os.path.join(folder, name), patch)
    entries: dict[str, Any] = {"git": {"commit": commit, "dirty": uncommitted.is_dirty}}
    if left_out := uncommitted.left_out:
        entries["left_out"] = {mask.source(path): reason for path, reason in islice(left_out.items(), _MAX_LISTED)}
        entries["left_out_count"] = len(left_out)
    return entries


def _commit_of_other_user(checkout: Checkout) -> str | None:
    """Git reads a repository that it is pointed to. Only `HEAD` is asked for: its owner could add a filter any time."""
    try:
        return Checkout(checkout.top, os.path.join(checkout.top, ".git"), checkout.deadline).find_commit("HEAD")
    except GitError:
        return None


def _incomplete(commit: str | None, reason: str) -> dict[str, Any]:
    if commit is None:
        _say_once(f"the run's commit is not recorded: {reason}")
        return {"git_error": reason}
    _say_once(f"the run's uncommitted changes are not recorded: {reason}")
    return {"git": {"commit": commit, "dirty": None}, "git_error": reason}


@cache
def _say_once(line: str) -> None:
    text.write(text.neutralised(line) + "\n", sys.stderr)


def _packages() -> dict[str, str]:
    """From the names of their metadata folders. `importlib.metadata` opens each, which is slow on a shared disk."""
    found: dict[str, str] = {}
    for place in sys.path:
        with suppress(OSError):
            for entry in os.listdir(place or "."):
                if match := re.fullmatch(r"([^-]+)-([^-]+)(-.*)?\.(dist|egg)-info", entry):
                    found.setdefault(re.sub(r"[_.]", "-", match[1].lower()), match[2])
    return dict(sorted(found.items()))
