"""What it takes to repeat a run besides its config: the command, the code and the packages."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from setpoint.git import DIFF, git
from setpoint.runs.files import CHANGES, LAUNCH, write_json
from setpoint.runs.masking import Mask
from setpoint.storage import write_atomically

MAX_DIFF = 10_000_000  # characters
_GIT_SECONDS = 20


def write_launch(folder: str, command: Sequence[str], started: float, cwd: str, code: str, mask: Mask) -> None:
    """`code` is a folder in the repository to ask about. Raises ConfigError."""
    checkout = None
    for place in dict.fromkeys((code, cwd)):
        if commit := _git(place, "rev-parse", "--verify", "HEAD"):
            changes = _git(place, *DIFF, *_PLAIN_PATHS, "HEAD", "--")
            checkout = {"commit": commit.strip(), "dirty": None if changes is None else bool(changes)}
            if changes:
                cut = f"\n# cut at {MAX_DIFF:,} characters\n" if len(changes) > MAX_DIFF else ""
                patch = mask.source(changes)[:MAX_DIFF] + cut
                write_atomically(os.path.join(folder, CHANGES), os.fsencode(patch))
            break
    launch = {
        "command": mask.data(list(command)),
        "cwd": cwd,
        "started": datetime.fromtimestamp(started).astimezone().isoformat(timespec="seconds"),
        "host": platform.node(),
        "git": checkout,
        "python": platform.python_version(),
        "packages": _packages(),
    }
    write_json(os.path.join(folder, LAUNCH), launch)


_PLAIN_PATHS = ("--no-relative", "--src-prefix=a/", "--dst-prefix=b/")  # whatever the user's settings, it must apply


def _git(folder: str, *words: str) -> str | None:
    output = git(folder, *words, timeout=_GIT_SECONDS)
    return None if output is None else os.fsdecode(output)


def _packages() -> dict[str, str]:
    """From the names of their metadata folders. `importlib.metadata` opens each, which is slow on a shared disk."""
    found: dict[str, str] = {}
    for place in sys.path:
        with suppress(OSError):
            for entry in os.listdir(place or "."):
                if match := re.fullmatch(r"([^-]+)-([^-]+)(-.*)?\.(dist|egg)-info", entry):
                    found.setdefault(re.sub(r"[_.]", "-", match[1].lower()), match[2])
    return dict(sorted(found.items()))
