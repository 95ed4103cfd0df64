"""A project's files as the editor has them."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from setpoint.diagnostics.report import Fatal
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.files import Files, ParsedFile, check_file_size, decoded
from setpoint.formats.python.reader import PythonReader
from setpoint.pysource.modules import Module
from setpoint.tools.project.memo import LISTING
from setpoint.tools.project.workspace import Workspace, is_shown
from setpoint.tools.server.tracking_memo import TrackingMemo

Stamp = tuple[int, int, int] | None  # tells two versions of a file apart. None stands for no file
_IRREGULAR = "it is no regular file"


class EditedFiles(Files):
    """Unsaved texts lie over the disk. Each use of a file is told to the memo.

    Attributes:
        unsaved: The content of each open file, by its real path.
        stamps: What the disk had when each file was first asked for, by its real path.
    """

    def __init__(self) -> None:
        super().__init__()
        self.unsaved: dict[str, bytes] = {}
        self.stamps: dict[str, Stamp] = {}
        self.memo = TrackingMemo(lambda path: self.real_path(path))
        self._spellings: dict[str, set[str]] = {}
        self._files: dict[str, bool] = {}
        self.is_file = self._is_file

    def _is_file(self, path: str) -> bool:
        if path not in self._files:
            self._files[path] = self._watched(path) in self.unsaved or os.path.isfile(path)
        return self._files[path]

    def _watched(self, path: str) -> str:
        real = self.real_path(path)
        if real not in self.stamps:
            self.stamps[real] = stamp_of(real)
        self._spellings.setdefault(real, set()).add(path)
        return real

    def spellings_of(self, real: str) -> set[str]:
        """The paths by which a file has been asked for."""
        return self._spellings.get(real, set())

    def _used(self, path: str) -> bytes | None:
        """Its unsaved content, if it has any."""
        self.memo.note([path])
        return self.unsaved.get(self._watched(path))

    def read(self, path: str, at: Span | None = None, via: str = "") -> Source:
        data = self._used(path)
        if data is None:
            if _may_wait(path):
                raise Fatal("unreadable-file", f"`{path}` cannot be read: {_IRREGULAR}", at or Span(Source(path)))
            return super().read(path, at, via)
        check_file_size(path, len(data), at)
        return decoded(path, data, via)

    def data(self, path: str) -> bytes:
        data = self._used(path)
        if data is None and _may_wait(path):
            raise OSError(errno.EINVAL, _IRREGULAR)
        return super().data(path) if data is None else data

    def size(self, path: str) -> int:
        data = self._used(path)
        return super().size(path) if data is None else len(data)

    def peek(self, path: str) -> Source:
        self.memo.note([path])
        return super().peek(path)

    def parse(self, path: str, *arguments: Any, **options: Any) -> ParsedFile:
        self.memo.note([path])
        return super().parse(path, *arguments, **options)

    def note_use(self, paths: Iterable[str]) -> None:
        self.memo.note(paths)

    def forget_text(self, real: str) -> None:
        """And all that was made of it."""
        for path in self.spellings_of(real):
            self.forget(path)
            self._peeked.pop(path, None)
        if reader := self.readers.get(PythonReader):
            reader.forget(real)
        self.memo.forget(real)

    def forget_listing(self) -> None:
        """Files were made or deleted."""
        self.is_folder, self.is_link, self.real_path = (
            cache(os.path.isdir),
            cache(os.path.islink),
            cache(self._real_path),
        )
        self._files.clear()
        self.readers.clear()
        self.memo.forget(LISTING)

    def changed_on_disk(self) -> Iterator[tuple[str, bool]]:
        """Each real path whose stamp is outdated, with whether the file was made or deleted. It is stamped anew."""
        for real in list(self.stamps):
            self.memo.pause()
            if (is_made_or_deleted := self.restamp(real)) is not None:
                yield real, is_made_or_deleted

    def restamp(self, real: str) -> bool | None:
        """None if the file is as it was, and else whether it was made or deleted."""
        old, new = self.stamps.get(real), stamp_of(real)
        if real not in self.stamps or old == new:
            return None
        self.stamps[real] = new
        return None in (old, new)

    def forget_moved_links(self) -> bool:
        """Returns whether any path now leads to another file."""
        spelt = ((real, path) for real, paths in self._spellings.items() if self.stamps[real] for path in paths)
        moved = [(real, path) for real, path in spelt if os.path.abspath(path) != real != os.path.realpath(path)]
        for real, path in moved:
            self.forget_text(real)
            self._spellings[real].remove(path)
        return bool(moved)


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _may_wait(path: str) -> bool:
    """A base may name `/dev/stdin`, which is the editor's connection, or a pipe that never ends."""
    return not os.path.isfile(path) and os.path.exists(path) and not os.path.isdir(path)


class EditedWorkspace(Workspace):
    """The working folder, with the open files that are not on the disk yet.

    Such a file is checked, but hints and imports do not know of it.
    """

    def __init__(self, files: EditedFiles, modules: dict[str, Module]) -> None:
        super().__init__(os.curdir, files, files.memo)
        self._unsaved, self.modules = files.unsaved, modules

    def new_files(self, folder: str) -> list[str]:
        top = os.path.realpath(folder)
        inner = (os.path.relpath(real, top) for real in self._unsaved if not os.path.exists(real))
        return [os.path.normpath(os.path.join(folder, path)) for path in inner if is_shown(path.split(os.sep))]

    def text_in_passing(self, path: str) -> str:
        return self.text(path)  # each keystroke may ask for it

    def list_files(self, folder: str) -> list[str]:
        listed, new = super().list_files(folder), self.new_files(folder)
        return sorted([*listed, *new]) if new else listed
