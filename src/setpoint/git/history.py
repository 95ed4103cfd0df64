"""What git knows of files that are not in the working tree. Without a checkout that git will read, it knows nothing."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from setpoint.git.checkout import GitError, checkout_of, names_in

# Naming the paths would be five times slower, as git would match each of them in every commit.
_DELETIONS = ("log", "-z", "--format=%x01%h", "--name-only", "--diff-filter=D", "--no-renames", "--no-show-signature")


class CopiedCommit(NamedTuple):
    """A `CommitCopy` has no history of its own. `root` is the folder that stands for the file system's in it."""

    root: str
    commit: str


class FileHistory:
    """Paths are absolute, and below `folder`."""

    def __init__(self, folder: str, origin: CopiedCommit | None = None) -> None:
        self._folder = folder
        self._real_folder = os.path.join(os.sep, os.path.relpath(folder, origin.root)) if origin else folder
        self._commit = origin.commit if origin else "HEAD"
        self._checkout = checkout_of(self._real_folder)
        self._ask = cache(self._ask_git)

    def removals(self, paths: Collection[str]) -> dict[str, str]:
        """For each of these that git has ever had: the commit that removed it, or "" if that is not committed."""
        names = self._names(paths)
        if not names:
            return {}
        committed = self._ask("ls-tree", "-rz", "--name-only", self._commit)
        commits = {names[name]: "" for name in committed if name in names}
        commit = ""
        for item in self._ask(*_DELETIONS, self._commit, "--"):
            if item.startswith("\1"):
                commit = item[1:]
            elif path := names.get(item.lstrip("\n")):
                commits.setdefault(path, commit)
        return commits

    def not_in_the_tree(self, paths: Collection[str]) -> set[str]:
        """Those that others may have: git ignores them, or they lie in a submodule or outside a sparse checkout."""
        checkout, names = self._checkout, self._names(paths)
        if checkout is None or not names:
            return set()
        sparse = {item[2:] for item in self._ask("ls-files", "-z", "-t") if item.startswith("S ")}
        with suppress(GitError):
            inner = tuple(f"{name}/" for name in checkout.submodules())
            own = {name for name in names if not name.startswith(inner) and not _is_behind_link(checkout.top, name)}
            own -= checkout.ignored(own) | sparse
            return {path for name, path in names.items() if name not in own}
        return set()

    def _names(self, paths: Collection[str]) -> dict[str, str]:
        """The path of each name, as git spells it."""
        if self._checkout is None:
            return {}
        start = os.path.relpath(os.path.realpath(self._real_folder), self._checkout.top)
        return {os.path.normpath(os.path.join(start, os.path.relpath(path, self._folder))): path for path in paths}

    def _ask_git(self, *words: str) -> list[str]:
        with suppress(GitError):
            return names_in(self._checkout.ask(*words)) if self._checkout else []
        return []


def _is_behind_link(top: str, name: str) -> bool:
    folder = os.path.dirname(os.path.join(top, name))
    return os.path.realpath(folder) != os.path.normpath(folder)
