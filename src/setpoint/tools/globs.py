"""The patterns by which settings and flags name files. One that matches a folder matches all that is below it."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import PurePath


def matches_anywhere(path: str, pattern: str) -> bool:
    """The pattern stands for any run of the path's parts: a name, or several with their slashes."""
    return fnmatch(f"/{PurePath(path).as_posix()}/", f"*/{PurePath(pattern).as_posix().strip('/')}/*")


def matches_from_start(path: str, pattern: str) -> bool:
    """The pattern stands for the path's first parts. `*` stays within one name, and `**` is any number of folders."""
    return _starts_with(PurePath(path).parts, PurePath(pattern.lstrip("/")).parts)


def _starts_with(names: Sequence[str], patterns: Sequence[str]) -> bool:
    if not patterns:
        return True
    if patterns[0] == "**":
        return any(_starts_with(names[skipped:], patterns[1:]) for skipped in range(len(names)))
    return bool(names) and fnmatch(names[0], patterns[0]) and _starts_with(names[1:], patterns[1:])
