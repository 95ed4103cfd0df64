"""Writes a commit to a scratch folder, as if it were checked out in the place of the working tree.

Git checks nothing out, so no filter and no hook runs. What no commit holds, which is all that git ignores and all that
lies around the checkout, is linked in as it is now. The copy is therefore only to be read.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from setpoint.diagnostics.limits import MAX_FILE_BYTES
from setpoint.git.changes import FILE, LINK
from setpoint.git.checkout import Checkout
from setpoint.git.commit_files import Blob, CommitFiles

_MAX_COPIED = 1 << 18  # bytes; an unchanged file that is larger is linked, as is a binary one
_BATCH = 32  # blobs that are in memory at once
_ANY_ID = "1" * 40  # the copy's index only lists names


class CommitCopy:
    """`scratch` is an empty folder, which stands for the file system's root. Raises GitError and OSError.

    A file that a partial clone lacks is left out, unless it `is_needed`.
    """

    def __init__(self, files: CommitFiles, scratch: str, is_needed: Callable[[str], bool]) -> None:
        self.files, self._is_needed = files, is_needed
        self.root = os.path.realpath(scratch)
        self._links: dict[str, str] = {}
        for checkout in files.checkouts:
            self._write(checkout, {path: blob for path, blob in files.blobs.items() if blob.checkout is checkout})
        for path in self._surroundings():
            self._links.setdefault(path, path)
        # Every file and folder is made before the first link, so that nothing is written through one.
        folders = set(map(os.path.dirname, self._links))
        if Path.cwd().is_relative_to(files.top):
            folders.add(os.getcwd())
        for folder in folders:
            with suppress(FileExistsError, NotADirectoryError):
                os.makedirs(self.place_of(folder), exist_ok=True)
        for path, target in self._links.items():
            with suppress(OSError, ValueError):  # the commit has that name, or the system allows no links
                os.symlink(target, self.place_of(path))

    def place_of(self, path: str) -> str:
        """Where the copy has an absolute path."""
        return os.path.join(self.root, *Path(path).parts[1:])

    def original_of(self, place: str) -> str | None:
        """The reverse. None for a path that is not in the copy."""
        if not Path(place).is_relative_to(self.root):
            return None
        return os.path.join(Path(self.files.top).anchor, *Path(place).relative_to(self.root).parts)

    def _write(self, checkout: Checkout, blobs: dict[str, Blob]) -> None:
        self._write_index(checkout.top, list(blobs))
        from_git = []
        for path, blob in blobs.items():
            if path in self.files.changed or blob.mode == LINK:
                from_git.append(path)
            elif os.path.isfile(path):  # a sparse checkout lacks some
                self._copy(path)
        missing = checkout.missing_objects(self.files.checkouts[checkout]) if from_git else set()
        from_git = [path for path in from_git if blobs[path].id not in missing or self._is_needed(path)]
        for start in range(0, len(from_git), _BATCH):
            batch = from_git[start : start + _BATCH]
            contents = checkout.blobs({blobs[path].id for path in batch}, MAX_FILE_BYTES)
            for path in batch:
                data = contents.get(blobs[path].id, b"")
                if blobs[path].mode == LINK:
                    self._links[path] = os.fsdecode(data)
                else:
                    self._write_file(path, data)

    def _copy(self, path: str) -> None:
        """From the disk, which has what a filter such as LFS makes of it."""
        try:
            with open(path, "rb") as file:
                data = file.read(_MAX_COPIED + 1)
        except OSError:
            data = None
        if data is None or len(data) > _MAX_COPIED or b"\0" in data:
            self._links[path] = path
        else:
            self._write_file(path, data)

    def _write_file(self, path: str, data: bytes) -> None:
        place = Path(self.place_of(path))
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)

    def _write_index(self, top: str, paths: list[str]) -> None:
        """Makes it a checkout, in which git lists these files and no others."""
        repository = os.path.join(top, ".git")
        self._write_file(os.path.join(repository, "HEAD"), b"ref: refs/heads/main\n")
        self._write_file(os.path.join(repository, "info", "exclude"), b"*\n")
        for name in ("objects", "refs"):
            os.makedirs(self.place_of(os.path.join(repository, name)), exist_ok=True)
        names = (path[len(top) :].replace(os.sep, "/").lstrip("/") for path in paths)
        rows = os.fsencode("".join(f"{FILE} {_ANY_ID}\t{name}\0" for name in names))
        copy = Checkout(self.place_of(top), self.place_of(repository))
        copy.ask_about_files("update-index", "-z", "--index-info", given=rows)

    def _surroundings(self) -> Iterator[str]:
        for checkout in self.files.checkouts:
            for name in checkout.ignored_files():
                if "__pycache__" not in name:  # bytecode of the working tree could pass for the commit's
                    yield os.path.normpath(os.path.join(checkout.top, name))
        for folder in Path(self.files.top).parents:
            with suppress(OSError):
                yield from map(str, folder.iterdir())
