"""Asks git about a checkout."""

from __future__ import annotations

import os
import subprocess

from setpoint.diagnostics.report import refusal

DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color")


def git(folder: str, *words: str, timeout: float | None = None) -> bytes | None:
    """None if it fails, or is not installed. A checkout's own settings cannot make it run a program."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    # A hook sets these for the top folder, and git would take any other folder for the top.
    hidden = () if "GIT_WORK_TREE" in os.environ else ("GIT_DIR", "GIT_INDEX_FILE")
    environment = {name: text for name, text in os.environ.items() if name not in hidden}
    try:
        return subprocess.check_output(
            [*command, "-C", folder or os.curdir, *words],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment,
            timeout=timeout,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def names_from(output: bytes | None) -> list[str]:
    return [name for name in os.fsdecode(output or b"").split("\0") if name]


def checkout_of(folder: str) -> str | None:
    top = git(folder, "rev-parse", "--show-toplevel")
    return os.fsdecode(top).removesuffix("\n") if top else None


def commit_of(top: str, ref: str) -> str:
    """Raises ConfigError."""
    commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        remedy = "name a branch, a tag or a commit, and fetch it first if this is a shallow clone"
        raise refusal("bad-argument", f"git knows no commit `{ref}`", remedy)
    return commit.decode().strip()


def edited_files(top: str, commit: str) -> list[str]:
    """The tracked files that differ from a commit, from the top. Raises ConfigError."""
    return _listed(top, *DIFF, "--no-renames", "--name-only", "-z", commit, "--")


def new_files(top: str) -> list[str]:
    """Those that are neither tracked nor ignored. Raises ConfigError."""
    return _listed(top, "ls-files", "--others", "--exclude-standard", "-z")


def _listed(top: str, *words: str) -> list[str]:
    if (output := git(top, *words)) is None:
        raise refusal("bad-argument", "git cannot list the changes", "see what `git status` says")
    return names_from(output)
