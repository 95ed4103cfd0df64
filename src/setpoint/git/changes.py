"""Which tracked files differ from a commit.

Git lists each file whose time stamp is not the one in its index. It could tell more only by running filters and by
refreshing the index, so the contents are compared here.
"""

from __future__ import annotations

import hashlib
import os
from typing import NamedTuple

from setpoint.git.checkout import Checkout, is_top, names_in

ABSENT, FILE, PROGRAM, LINK, SUBMODULE = "000000", "100644", "100755", "120000", "160000"

_MAX_COMPARED = 1 << 30  # bytes in all; a file beyond them counts as changed
_MAX_CONVERTED = 1 << 24
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n"


class Change(NamedTuple):
    """One path, with its mode in the commit and on the disk, and the id of its content in the commit."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str = ""


def changes_since(checkout: Checkout, commit: str) -> list[Change]:
    """A submodule counts only if it is at another commit: git would look into it under its own settings."""
    words = ("diff-index", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty", commit, "--")
    fields = names_in(checkout.ask_about_files(*words))
    changes, touched = [], []
    for row, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = row.removeprefix(":").split()
        change = Change(path, old_mode, new_mode, old_id)
        if old_mode == new_mode != SUBMODULE and not new_id.strip("0"):
            touched.append((size_on_disk(checkout, path), change))
        else:
            changes.append(change)
    compared = 0
    for size, change in sorted(touched):
        compared += size
        if compared > _MAX_COMPARED or not _is_unchanged(checkout, change, size):
            changes.append(change)
    return sorted(changes)


def has_changes(checkout: Checkout) -> bool:
    """Whether a tracked file differs from `HEAD`, here or in a submodule."""
    commit = checkout.find_commit("HEAD") or checkout.empty_tree()
    return bool(changes_since(checkout, commit)) or any(map(has_changes, submodules_of(checkout).values()))


def submodules_of(checkout: Checkout) -> dict[str, Checkout]:
    """Those that are checked out, by their paths."""
    tops = {path: os.path.realpath(os.path.join(checkout.top, path)) for path in checkout.submodules()}
    return {
        path: Checkout(top, deadline=checkout.deadline)
        for path, top in tops.items()
        if top.startswith(checkout.top + os.sep) and is_top(top)
    }


def changed_lines(checkout: Checkout, commit: str, path: str) -> str:
    """One file's diff, without context."""
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules", "--text")
    return os.fsdecode(checkout.ask_about_files("diff-index", *plain, "-U0", commit, "--", path))


def size_on_disk(checkout: Checkout, path: str) -> int:
    try:
        return os.lstat(os.path.join(checkout.top, path)).st_size
    except OSError:
        return 0


def content_on_disk(checkout: Checkout, path: str, most: int) -> bytes:
    """The first bytes of a file, or where a link points. Raises OSError."""
    full = os.path.join(checkout.top, path)
    if os.path.islink(full):
        return os.fsencode(os.readlink(full))
    if not os.path.isfile(full):  # opening a pipe would wait for ever
        raise OSError(f"`{path}` is not a plain file")
    with open(full, "rb") as file:
        return file.read(most)


def blob_id(data: bytes, like: str) -> str:
    """By the hash function that the id `like` is of."""
    return hashlib.new(_hash_name(like), b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def _hash_name(some_id: str) -> str:
    return "sha1" if len(some_id) == 40 else "sha256"


def _is_unchanged(checkout: Checkout, change: Change, size: int) -> bool:
    try:
        if size > _MAX_CONVERTED:
            return _is_large_file_unchanged(os.path.join(checkout.top, change.path), size, change.old_id)
        data = content_on_disk(checkout, change.path, size + 1)
    except OSError:
        return False
    if blob_id(data, change.old_id) == change.old_id or _is_in_lfs(
        hashlib.sha256(data).hexdigest(), size, change.old_id
    ):
        return True
    may_be_converted = b"\r\n" in data or b"$Id" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return may_be_converted and checkout.stored_id(change.path, data) == change.old_id


def _is_large_file_unchanged(path: str, size: int, old_id: str) -> bool:
    as_blob = hashlib.new(_hash_name(old_id), b"blob %d\0" % size, usedforsecurity=False)
    with open(path, "rb") as file:
        if _is_in_lfs(hashlib.file_digest(file, "sha256").hexdigest(), size, old_id):
            return True
        file.seek(0)
        return hashlib.file_digest(file, lambda: as_blob).hexdigest() == old_id


def _is_in_lfs(digest: str, size: int, old_id: str) -> bool:
    return blob_id(_LFS_POINTER.format(digest=digest, size=size).encode(), old_id) == old_id
