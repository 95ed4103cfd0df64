"""Tells which new files are old ones under another name. Git would not know of a file that is not yet added."""

from __future__ import annotations

import os
from collections import Counter

_LEAST_SHARED = 0.5  # of the lines, as git has it


def old_names(gone: dict[str, list[str]], added: dict[str, list[str]]) -> dict[str, str]:
    """For the added files that have one. Each file comes with its lines."""
    names: dict[str, str] = {}
    # A folder that is moved as it is must not cost a comparison of each file with every other.
    by_content = {(os.path.basename(path), *lines): path for path, lines in gone.items()}
    for path, lines in added.items():
        if old := by_content.pop((os.path.basename(path), *lines), None):
            names[path] = old
    taken = set(names.values())
    before = {path: _counted(lines) for path, lines in gone.items() if path not in taken}
    after = {path: _counted(lines) for path, lines in added.items() if path not in names}
    pairs = [
        (share, os.path.basename(new) == os.path.basename(old), new, old)
        for new, new_lines in after.items()
        for old, old_lines in before.items()
        if (share := _share(old_lines, new_lines)) >= _LEAST_SHARED
    ]
    for _, _, new, old in sorted(pairs, reverse=True):
        if new not in names and old not in taken:
            names[new] = old
            taken.add(old)
    return names


def _counted(lines: list[str]) -> set[tuple[str, int]]:
    counts = Counter(filter(None, map(str.strip, lines)))
    return {(line, repeat) for line, count in counts.items() for repeat in range(count)}


def _share(one: set[tuple[str, int]], other: set[tuple[str, int]]) -> float:
    return 2 * len(one & other) / max(1, len(one) + len(other))
