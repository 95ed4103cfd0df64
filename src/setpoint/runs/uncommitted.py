"""What a checkout has that its commit has not, as patches that apply and hold no secret."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Iterator

from setpoint.git.changes import (
    ABSENT,
    FILE,
    LINK,
    PROGRAM,
    SUBMODULE,
    Change,
    blob_id,
    changes_since,
    content_on_disk,
    has_changes,
    submodules_of,
)
from setpoint.git.checkout import Checkout, GitError
from setpoint.runs.new_sources import NewSources
from setpoint.runs.patches import FilePatch, Text, lines_of, unquoted_removal
from setpoint.secrets.mask import Mask

MAX_FILE = 1 << 20  # bytes
MAX_PATCH = 10 << 20
MAX_FILES = 1000
_SECONDS = 10
_BATCH = 50  # files whose old contents are in memory at a time
_CREDENTIAL_FILES = (
    r"(?i)\.env(\..*|rc)?|.*\.(env|pem|key)|\.(netrc|pypirc|npmrc)|kaggle\.json|service.?account.*\.json"
    r"|(.*[._-])?(secrets?|credentials?)([._-].*)?\.(ya?ml|json|toml|ini|cfg|conf|txt|sh)|secrets\.py"
)


class _LeftOut(Exception):
    """A file cannot be in the patch. The argument says why."""


class Uncommitted:
    """A file is in a patch whole, or not at all.

    Attributes:
        tracked: The changes to tracked files, for `git apply` on the commit.
        untracked: The new source, to apply after that. It is apart since `git checkout` leaves such files in place,
            and `git apply` would then refuse all of a patch that adds them.
        left_out: The reason for each path that is in neither, with those that make the checkout dirty first.
        is_dirty: Whether a tracked file differs or there is new source. None if the search was cut short.
    """

    def __init__(self, checkout: Checkout, commit: str, own_folder: str, mask: Mask) -> None:
        """Raises GitError."""
        self._checkout, self._mask = checkout, mask
        self.left_out: dict[str, str] = {}
        self._kept: set[str] = set()  # the commit's files that the patch should remove, and does not
        self._bytes_left, self._files_left = MAX_PATCH, MAX_FILES
        changes = changes_since(checkout, commit)
        new = NewSources(checkout, own_folder, changes)
        self._note_submodules(changes)
        edited = [change for change in changes if SUBMODULE not in (change.old_mode, change.new_mode)]
        edited.sort(key=lambda change: change.new_mode != ABSENT)  # a new file may need a removed one's place
        self._deadline = time.monotonic() + _SECONDS
        self.tracked = self._patch(edited)
        self.untracked = self._patch([Change(path, ABSENT, self._mode_of(path)) for path in new.paths])
        self.is_dirty: bool | None = bool(self.tracked or self.untracked or self.left_out)
        if not self.is_dirty and not new.is_complete:
            self.is_dirty = None
        self.left_out |= new.left_out

    def _note_submodules(self, tracked: list[Change]) -> None:
        """A patch that reached into one would not apply where it is not checked out."""
        moved = {change.path for change in tracked if SUBMODULE in (change.old_mode, change.new_mode)}
        self._kept |= moved
        self.left_out |= dict.fromkeys(sorted(moved), "it is a submodule")
        for path, submodule in submodules_of(self._checkout).items():
            try:
                if has_changes(submodule) or NewSources(submodule, os.devnull).paths:
                    self.left_out[path] = f"it is a submodule, with changes to {submodule.find_commit('HEAD')}"
                elif path in moved:
                    self.left_out[path] = f"it is a submodule, now at {submodule.find_commit('HEAD')}"
            except GitError as error:
                self.left_out[path] = f"it is a submodule, and {error}"

    def _mode_of(self, path: str) -> str:
        try:
            mode = os.lstat(os.path.join(self._checkout.top, path)).st_mode
        except OSError:
            return FILE
        if stat.S_ISLNK(mode):
            return LINK
        return PROGRAM if mode & stat.S_IXUSR else FILE

    def _patch(self, changes: list[Change]) -> bytes:
        filtered = self._checkout.filtered([change.path for change in changes[:MAX_FILES]])
        blobs: dict[str, bytes] = {}
        parts = []
        for index, change in enumerate(changes):
            try:
                if not self._files_left or time.monotonic() > self._deadline:
                    raise _LeftOut("too many files have changed")
                self._files_left -= 1
                if index % _BATCH == 0:
                    ids = {each.old_id for each in changes[index : index + _BATCH] if each.old_mode != ABSENT}
                    blobs = self._checkout.blobs(ids, MAX_FILE)
                if change.path in filtered:
                    raise _LeftOut("git stores it through a filter")
                parts.append(self._part(change, blobs.get(change.old_id)))
            except _LeftOut as reason:
                self.left_out[change.path] = str(reason)
                if change.new_mode == ABSENT:
                    self._kept.add(change.path)
        return b"".join(parts)

    def _part(self, change: Change, old: bytes | None) -> bytes:
        """`old` is None for a new file, and for one that was too large. Raises _LeftOut."""
        path = change.path
        if re.fullmatch(_CREDENTIAL_FILES, path.rpartition("/")[2]) or self._mask.source(path) != path:
            raise _LeftOut("it may hold credentials")
        if change.old_mode == ABSENT and any(_overlap(path, kept) for kept in self._kept):
            raise _LeftOut("a file that is left out is in its place")
        part = b"".join(self._section(step, old) for step in _steps(change))
        if len(part) > self._bytes_left:
            raise _LeftOut(f"the patches would be larger than {MAX_PATCH >> 20} MiB")
        self._bytes_left -= len(part)
        return part

    def _section(self, change: Change, old: bytes | None) -> bytes:
        if change.old_mode == ABSENT:
            return FilePatch(change, Text([], []), self._text(self._new_content(change, b""))).as_text()
        if change.new_mode == ABSENT and old is not None and b"\0" in old:
            return unquoted_removal(change)
        if old is None:
            raise _LeftOut(f"it is larger than {MAX_FILE >> 20} MiB")
        new = self._new_content(change, old)
        if new == old and change.old_mode == change.new_mode:
            return b""
        patch = FilePatch(change, self._text(old), self._text(new))
        is_quotable = not patch.quotes_a_secret()
        # Unless all the lines that a patch quotes end in CRLF, `git apply` converts the file before it compares.
        is_safe = is_quotable and old.count(b"\r\n") == old.count(b"\n")
        if not is_safe and self._is_converted(change.path, old):
            raise _LeftOut("it was committed with line endings that git now converts")
        if is_quotable:
            return patch.as_text()
        if change.new_mode == ABSENT:
            return unquoted_removal(change)
        return patch.as_delta()

    def _new_content(self, change: Change, old: bytes) -> bytes:
        """With the line endings that git would store."""
        if change.new_mode == ABSENT:
            return b""
        try:
            data = content_on_disk(self._checkout, change.path, MAX_FILE + 1)
        except OSError:
            raise _LeftOut("it cannot be read") from None
        if len(data) > MAX_FILE:
            raise _LeftOut(f"it is larger than {MAX_FILE >> 20} MiB")
        if change.new_mode != LINK and b"\r\n" not in old and self._is_converted(change.path, data):
            return data.replace(b"\r\n", b"\n")
        return data

    def _is_converted(self, path: str, data: bytes) -> bool:
        if b"\r\n" not in data:
            return False
        stored = self._checkout.stored_id(path, data)
        return stored != blob_id(data, stored)

    def _text(self, data: bytes) -> Text:
        if b"\0" in data:  # a secret in it could not be found
            raise _LeftOut("it is binary")
        masked = self._mask.source(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        text = Text(lines_of(data), lines_of(masked))
        if len(text.lines) != len(text.masked):
            raise _LeftOut("it may hold credentials")
        return text


def _steps(change: Change) -> Iterator[Change]:
    """Git turns a file into a link, or back, by removing one and adding the other."""
    modes = {change.old_mode, change.new_mode}
    if LINK in modes and not modes.isdisjoint((FILE, PROGRAM)):
        yield change._replace(new_mode=ABSENT)
        yield change._replace(old_mode=ABSENT)
    else:
        yield change


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
