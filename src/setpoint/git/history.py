"""What git knows of files that are not in the working tree. Without a checkout that git will read, it knows nothing."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from setpoint.git.checkout import Checkout, GitError, checkout_of, names_in

_BATCH = 500  # paths on one command line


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
        self._checkout: Checkout | None = checkout_of(self._real_folder)

    def removals(self, paths: Collection[str]) -> dict[str, str]:
        """For each of these that git has ever had: the commit that removed it, or "" if that is not committed."""
        commits: dict[str, str] = {}
        words = ("log", "-z", "--format=%x01%h", "--name-status", "--no-renames", "--no-show-signature", self._commit)
        commit = status = ""
        for item, path in self._answers(words, paths):
            if item.startswith("\1"):
                commit = item[1:]
            elif path:
                commits.setdefault(path, commit if status == "D" else "")
            status = item.strip()
        return commits

    def not_in_the_tree(self, paths: Collection[str]) -> set[str]:
        """Those that others may have: git ignores them, or they lie in a submodule or outside a sparse checkout."""
        if self._checkout is None or not paths:
            return set()
        names = self._names(paths)
        with suppress(GitError):
            inner = tuple(f"{name}/" for name in self._checkout.submodules())
            own = [
                name for name in names if not name.startswith(inner) and not _is_behind_link(self._checkout.top, name)
            ]
            sparse = {item[2:] for item, _ in self._answers(("ls-files", "-z", "-t"), paths) if item.startswith("S ")}
            return {
                names[name] for name in names.keys() - {*own} | self._checkout.ignored(own) | sparse if name in names
            }
        return set()

    def _names(self, paths: Collection[str]) -> dict[str, str]:
        """The path of each name, as git spells it."""
        assert self._checkout
        start = os.path.relpath(os.path.realpath(self._real_folder), self._checkout.top)
        return {os.path.normpath(os.path.join(start, os.path.relpath(path, self._folder))): path for path in paths}

    def _answers(self, words: tuple[str, ...], paths: Collection[str]) -> Iterator[tuple[str, str | None]]:
        """Each item of git's output, with the path that it names."""
        if self._checkout is None:
            return
        names = self._names(paths)
        ordered = sorted(names)
        for start in range(0, len(ordered), _BATCH):
            with suppress(GitError):
                output = self._checkout.ask("--literal-pathspecs", *words, "--", *ordered[start : start + _BATCH])
                yield from ((item, names.get(item.lstrip("\n"))) for item in names_in(output))


def _is_behind_link(top: str, name: str) -> bool:
    folder = os.path.dirname(os.path.join(top, name))
    return os.path.realpath(folder) != os.path.normpath(folder)
