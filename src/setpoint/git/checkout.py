"""Asks git about a checkout. Only plumbing commands are safe here: `git diff` rewrites the index."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from setpoint.diagnostics.report import refusal

_SAFE_OPTIONS = (
    "--no-pager",
    "--no-optional-locks",
    *("-c", "core.fsmonitor="),  # before git 2.36, `false` names a program
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "help.autocorrect=0"),
)
_SAFE_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    # An older git does start to fetch a missing object. It runs `git remote-NAME` for any protocol that is allowed,
    # the empty one too, and that may be an alias. No alias has a line break in its name.
    "GIT_ALLOW_PROTOCOL": "\n",
    "LC_ALL": "C",
}
# A hook sets the first three for its own checkout. The others change what a command means.
_HIDDEN_VARIABLES = {
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
}


class GitError(Exception):
    """Git gave no answer. The argument says why."""


class OtherOwner(GitError):
    """Git refuses a checkout that belongs to another user."""


class Checkout:
    """A working tree. Paths are from its top, with slashes. Each method raises GitError.

    Args:
        top: Its real path.
        repository: Its git folder, if git is not to look for it at the top.
        deadline: The `time.monotonic()` at which to give up.
    """

    def __init__(self, top: str, repository: str | None = None, deadline: float | None = None) -> None:
        self.top = top
        self.deadline = deadline
        self._place = ["-C", top, f"--work-tree={top}"]
        if repository:
            self._place.append(f"--git-dir={repository}")

    def ask(self, *words: str, given: bytes = b"") -> bytes:
        """The output of a command that reads no working file. Status 1 is git's "there is none", and no failure."""
        environment = {name: text for name, text in os.environ.items() if name not in _HIDDEN_VARIABLES}
        try:
            ended = subprocess.run(
                [_program(), *_SAFE_OPTIONS, *self._place, *words],
                input=given,
                capture_output=True,
                env=environment | _SAFE_VARIABLES,
                timeout=self._time_left(),
            )
        except subprocess.TimeoutExpired:
            raise GitError("git did not answer in time") from None
        except (OSError, ValueError) as error:
            raise GitError(f"git cannot be run: {error}") from None
        if ended.returncode in (0, 1):
            return ended.stdout
        said = ended.stderr.decode(errors="replace")
        if "safe.directory" in said:
            raise OtherOwner(f"git refuses `{self.top}`, as it belongs to another user")
        reason = said.rpartition("fatal: ")[2].strip().partition("\n")[0]
        raise GitError(f"git failed: {reason or f'status {ended.returncode}'}")

    def ask_about_files(self, *words: str, given: bytes = b"") -> bytes:
        """The output of a command that may read working files, which git would pass through their filters."""
        return self.ask(*self._without_filters, "--literal-pathspecs", *words, given=given)

    @cached_property
    def _without_filters(self) -> list[str]:
        keys = names_in(self.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
        if any("=" in key for key in keys):
            raise GitError("git has a filter with `=` in its name, which cannot be turned off")
        return [word for key in keys for word in ("-c", f"{key}=")]

    def _time_left(self) -> float | None:
        if self.deadline is None:
            return None
        return max(0, self.deadline - time.monotonic())

    def find_commit(self, ref: str) -> str | None:
        if ref.startswith("-"):
            return None
        return self.ask("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}").decode().strip() or None

    def commit(self, ref: str) -> str:
        """For a name that the user gave. Raises ConfigError too."""
        if commit := self.find_commit(ref):
            return commit
        remedy = "name a branch, a tag or a commit, and fetch it first if this is a shallow clone"
        raise refusal("bad-argument", f"git knows no commit `{ref}`", remedy)

    def empty_tree(self) -> str:
        return self.ask("hash-object", "-t", "tree", "--stdin").decode().strip()

    def files_below(self, folder: str) -> list[str]:
        """The tracked and the new files, by their paths from that folder. Those of submodules are left out."""
        inner = os.path.relpath(os.path.realpath(folder), self.top).replace(os.sep, "/")
        words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", inner)
        names = names_in(self.ask("--literal-pathspecs", *words))
        return [name.removeprefix(f"{inner}/") for name in names if name != inner]

    def new_files(self, *, whole_folders: bool = False) -> list[str]:
        """Those that are neither tracked nor ignored. A whole folder of them ends in a slash."""
        options = ["--directory", "--no-empty-directory"] if whole_folders else []
        return names_in(self.ask("ls-files", "-z", "--others", "--exclude-standard", *options))

    def ignored_files(self) -> list[str]:
        """Those that are ignored and not tracked. A whole folder of them ends in a slash."""
        return names_in(self.ask("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))

    def ignored(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        given = _joined(f"./{path}" for path in paths)  # a leading colon would be magic
        output = self.ask("check-ignore", "--no-index", "-z", "--stdin", given=given)
        return {name.removeprefix("./") for name in names_in(output)}

    def filtered(self, paths: Collection[str]) -> set[str]:
        """Those that git stores in another form than the disk does, as with LFS and git-crypt."""
        if not paths:
            return set()
        output = self.ask("check-attr", "-z", "--stdin", "filter", "working-tree-encoding", given=_joined(paths))
        fields = os.fsdecode(output).split("\0")
        return {
            path
            for path, value in zip(fields[::3], fields[2::3], strict=False)
            if value not in ("unspecified", "unset")
        }

    def submodules(self) -> list[str]:
        if not os.path.exists(os.path.join(self.top, ".gitmodules")):
            return []
        rows = names_in(self.ask("ls-files", "-z", "--stage"))
        return [row.partition("\t")[2] for row in rows if row.startswith("160000 ")]

    def stored_id(self, path: str, data: bytes) -> str:
        """The id that git would give this content at this path, once it has converted the ends of lines."""
        words = ("-c", "core.safecrlf=false", "hash-object", "--stdin", f"--path={path}")
        return self.ask_about_files(*words, given=data).decode().strip()

    def missing_objects(self, commit: str) -> set[str]:
        """The ids of the commit's files that a partial clone has not fetched."""
        rows = self.ask("rev-list", "--objects", "--no-walk", "--missing=print", commit, "--").splitlines()
        return {row[1:].decode() for row in rows if row.startswith(b"?")}

    def blobs(self, ids: Collection[str], most: int | None = None) -> dict[str, bytes]:
        """The contents by their ids, without those of more than `most` bytes."""
        if ids and most is not None:
            rows = self.ask("cat-file", "--batch-check", given="\n".join(ids).encode()).splitlines()
            ids = [name for name, size in map(_blob_header, rows) if size <= most]
        if not ids:
            return {}
        output = self.ask("cat-file", "--batch", given="\n".join(ids).encode())
        found, at = {}, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            name, size = _blob_header(output[at:start])
            found[name] = output[start : start + size]
            at = start + size + 1
        return found


def checkout_of(folder: str, deadline: float | None = None) -> Checkout | None:
    """The one around a folder, found by its `.git`, which no clone can bring along.

    Left to itself, git would also take any cloned folder with a `HEAD` and a `config` for a repository.
    """
    folder = os.path.realpath(folder)
    named_top, named_repository = os.environ.get("GIT_WORK_TREE"), os.environ.get("GIT_DIR")
    ceilings = [
        os.path.realpath(path) for path in os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep) if path
    ]
    while True:
        if named_top and named_repository and folder == os.path.realpath(named_top):
            return Checkout(folder, os.path.abspath(named_repository), deadline)
        if is_top(folder):
            return Checkout(folder, deadline=deadline)
        parent = os.path.dirname(folder)
        if parent == folder or parent in ceilings:
            return None
        folder = parent


@contextmanager
def refusing_git_errors() -> Iterator[None]:
    """For a command that cannot go on without git's answer. Raises ConfigError."""
    try:
        yield
    except GitError as error:
        remedy = "see what `git status` says; what a partial clone lacks is not fetched here, but by `git diff REF`"
        raise refusal("bad-argument", str(error), remedy) from None


def is_top(folder: str) -> bool:
    mark = os.path.join(folder, ".git")
    return os.path.isfile(mark) or os.path.lexists(os.path.join(mark, "HEAD"))


def names_in(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _blob_header(line: bytes) -> tuple[str, int]:
    name, *_, size = line.decode().split()
    if not size.isdecimal():
        raise GitError(f"git lacks the object {name}")
    return name, int(size)


def _program() -> str:
    """Windows, and a `.` in the PATH, would look in the working folder too."""
    name = "git.exe" if os.name == "nt" else "git"
    for folder in filter(os.path.isabs, os.get_exec_path()):
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise GitError("git is not installed")
