"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path


def git(*words, folder="."):
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "protocol.file.allow=always"]
    ended = subprocess.run(["git", "-C", folder, *settings, *words], capture_output=True)
    assert ended.returncode == 0, ended.stderr
    return os.fsdecode(ended.stdout).strip()


def commit(folder="."):
    """Commit all that is there, and return the commit."""
    git("init", "-q", folder=folder)
    git("add", "--all", folder=folder)
    git("commit", "-q", "--allow-empty", "-m", "Work", folder=folder)
    return git("rev-parse", "HEAD", folder=folder)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def touch(*paths):
    """Git can then no longer tell from its index that they are unchanged."""
    for path in paths:
        os.utime(path, (1e9, 1e9))
