"""The files of a commit and of its submodules, and which of them differ on the disk."""

from __future__ import annotations

import os
from typing import NamedTuple

from setpoint.git.changes import SUBMODULE, changes_since, submodules_of
from setpoint.git.checkout import Checkout, is_top, names_in


class Blob(NamedTuple):
    """A file or a link of a commit, with the checkout that has its content."""

    checkout: Checkout
    mode: str
    id: str


class CommitFiles:
    """All paths are absolute, where the working tree has them or would have. Raises GitError.

    Attributes:
        checkouts: The one that is given, and each submodule that has the commit recorded for it, with their commits.
        lacking: The other submodules, each with that commit.
        changed: The files that differ from the working tree, the new ones too.
    """

    def __init__(self, checkout: Checkout, commit: str) -> None:
        self.top = checkout.top
        self.blobs: dict[str, Blob] = {}
        self.checkouts: dict[Checkout, str] = {}
        self.lacking: dict[str, str] = {}
        self.changed: set[str] = set()
        self._add(checkout, commit)

    def _add(self, checkout: Checkout, commit: str) -> None:
        self.checkouts[checkout] = commit
        for row in names_in(checkout.ask("ls-tree", "-rz", commit)):
            entry, name = row.split("\t", 1)
            mode, _, recorded = entry.split()
            if not is_plain_name(name):
                continue
            path = _path(checkout, name)
            if mode != SUBMODULE:
                self.blobs[path] = Blob(checkout, mode, recorded)
            elif os.path.realpath(path) == path and is_top(path) and Checkout(path).find_commit(recorded):
                self._add(Checkout(path), recorded)
            else:
                self.lacking[path] = recorded
        edited = [change.path for change in changes_since(checkout, commit)]
        self.changed.update(_path(checkout, name) for name in edited + checkout.new_files())
        compared = {each.top for each in self.checkouts}
        for submodule in submodules_of(checkout).values():
            if submodule.top not in compared:
                self._add_as_changed(submodule)

    def _add_as_changed(self, submodule: Checkout) -> None:
        self.changed.add(submodule.top)
        self.changed.update(_path(submodule, name) for name in submodule.files_below(submodule.top))
        for inner in submodules_of(submodule).values():
            self._add_as_changed(inner)

    def why_lacking(self, submodule: str) -> str:
        name = os.path.relpath(submodule)
        if is_top(submodule):
            return f"the submodule `{name}` does not have the commit {self.lacking[submodule][:12]}"
        return f"the submodule `{name}` is not checked out"

    def summary(self) -> list[str]:
        return [f"not compared: {self.why_lacking(submodule)}" for submodule in self.lacking]


def is_plain_name(name: str) -> bool:
    """Git checks out no other, but a commit can be made to hold any."""
    parts = name.replace(os.sep, "/").split("/")
    return not any(os.path.splitdrive(part)[0] or part.lower() in ("", ".", "..", ".git") for part in parts)


def _path(checkout: Checkout, name: str) -> str:
    return os.path.normpath(os.path.join(checkout.top, name))
