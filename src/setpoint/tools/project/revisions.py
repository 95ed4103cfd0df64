"""Reads the files of a git revision."""

from __future__ import annotations

import os
from collections.abc import Iterator

from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.diagnostics.report import Fatal, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.files import Files, decoded
from setpoint.git.changes import LINK
from setpoint.git.checkout import checkout_of, refusing_git_errors
from setpoint.git.commit_files import CommitFiles


class Revision(Files):
    """The files of the checkout around `folder` as they are in a commit. Raises ConfigError.

    Files outside the checkout are read from the disk.

    Attributes:
        changed: The real paths of the files that differ from the working tree, the new ones too.
    """

    def __init__(self, folder: str, ref: str) -> None:
        super().__init__()
        if (checkout := checkout_of(folder)) is None:
            raise refusal("bad-argument", "`--against` needs git and a checkout", "run it in one, or name two files")
        with refusing_git_errors():
            self.commit = CommitFiles(checkout, checkout.commit(ref))
        self._top, self._ref = checkout.top, ref
        self._blobs, self.changed = self.commit.blobs, self.commit.changed
        self._links = {path for path, blob in self._blobs.items() if blob.mode == LINK}
        self._unknown = [submodule for submodule in self.commit.lacking if submodule in self.changed]
        self._folders: dict[str, tuple[set[str], list[str]]] = {}
        for path in self._blobs:
            self._add(path)
        self.real_path = self._resolved
        self.is_link = lambda path: os.path.abspath(path) in self._links
        self.is_file = lambda path: (real := self._resolved(path)) in self._blobs or self._on_disk(real, "file")
        self.is_folder = lambda path: (real := self._resolved(path)) in self._folders or self._on_disk(real, "folder")

    def _add(self, path: str) -> None:
        folder, name = os.path.split(path)
        self._folders.setdefault(folder, (set(), []))[1].append(name)
        while folder != self._top:
            folder, name = os.path.split(folder)
            self._folders.setdefault(folder, (set(), []))[0].add(name)

    def _is_inside(self, real: str) -> bool:
        return f"{real}{os.sep}".startswith(self._top + os.sep)

    def _on_disk(self, real: str, kind: str) -> bool:
        return not self._is_inside(real) and (os.path.isfile(real) if kind == "file" else os.path.isdir(real))

    def _resolved(self, path: str) -> str:
        real, parts, hops = os.sep, os.path.join(os.getcwd(), path).split(os.sep), 0
        while parts:
            real = os.path.normpath(os.path.join(real, parts.pop(0)))
            if real in self._links and (hops := hops + 1) < MAX_CHAIN:
                real, parts = (
                    os.sep,
                    os.path.join(os.path.dirname(real), os.fsdecode(self._bytes(real))).split(os.sep) + parts,
                )
            elif not self._is_inside(real):
                real = os.path.realpath(real)
        for submodule in self._unknown:
            if real.startswith(submodule + os.sep):
                remedy = f"`{self._ref}` needs `{path}` from it; check the submodule out and fetch that commit"
                raise refusal("bad-argument", self.commit.why_lacking(submodule), remedy)
        return real

    def _bytes(self, real: str) -> bytes:
        with refusing_git_errors():
            blob = self._blobs[real]
            return blob.checkout.ask("cat-file", "blob", blob.id)

    def read(self, path: str, at: Span | None = None, via: str = "") -> Source:
        real = self._resolved(path)
        if not self._is_inside(real) or (
            real in self._blobs and real not in self.changed and real == os.path.realpath(path)
        ):
            return super().read(path, at, via)
        if real not in self._blobs:
            raise Fatal("missing-file", f"`{self._ref}` has no file `{path}`", at or Span(Source(path)))
        return decoded(path, self._bytes(real), via)

    def walk(self, folder: str) -> Iterator[tuple[str, list[str], list[str]]]:
        real = self._resolved(folder)
        if not self._is_inside(real):
            yield from super().walk(folder)
        elif real in self._folders:
            inner = sorted(self._folders[real][0])
            yield folder, inner, self._folders[real][1]
            for name in inner:
                yield from self.walk(os.path.join(folder, name))
