"""`check --against`: runs the same check on a copy of a commit, and leaves out what that finds.

The copy is checked in a process of its own, as it has another working folder, and other modules for `--schema`.
"""

from __future__ import annotations

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from setpoint.commands.check_scope import CheckOutcome, CheckScope
from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.git.checkout import checkout_of, refusing_git_errors
from setpoint.git.commit_copy import CommitCopy
from setpoint.git.commit_files import CommitFiles
from setpoint.git.history import CopiedCommit
from setpoint.tools.project.baseline import Baseline, is_needed

Check = Callable[[argparse.Namespace, CheckScope], CheckOutcome]

_OBJECT_FLAGS = ("schema", "default", "presets", "types", "resolvers")


class OlderCommit:
    """The commit that `ref` names, in the checkout around these paths. Raises ConfigError."""

    def __init__(self, ref: str, paths: list[str]) -> None:
        folders = [os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path)) for path in paths]
        if (checkout := checkout_of(os.path.commonpath(folders or [os.getcwd()]))) is None:
            remedy = "name files and folders of one checkout, or leave out `--against`"
            raise refusal("bad-argument", "`--against` needs git and a checkout", remedy)
        self._checkout, self._ref = checkout, ref
        with refusing_git_errors():
            self._commit = checkout.commit(ref)

    def only_new(self, now: CheckOutcome, check: Check, args: argparse.Namespace, scope: CheckScope) -> CheckOutcome:
        """`check` must be a module's own function. Raises ConfigError."""
        if not now.found:
            return now
        try:
            with tempfile.TemporaryDirectory(prefix="setpoint-") as scratch, refusing_git_errors():
                files = CommitFiles(self._checkout, self._commit)
                copy = CommitCopy(files, os.path.join(scratch, "root"), is_needed)
                baseline, scope = Baseline(copy), scope._replace(origin=CopiedCommit(copy.root, self._commit))
                older = _check_copy(check, args, scope, baseline, Path(scratch, "answer"))
                new = now.found if isinstance(older, str) else baseline.new_among(now.found, older)
        except OSError as error:
            message = f"`{self._ref}` cannot be written to a temporary folder: {error.strerror}"
            raise refusal("unwritable-file", message, "set TMPDIR to a folder that has room") from None
        if isinstance(older, str):
            line = f"not compared: every finding counts as new, as the check of `{self._ref}` stops: {older}"
        else:
            line = f"left out: {counted(len(now.found) - len(new), 'finding')} that `{self._ref}` already has"
        return now._replace(found=new, summary=[*now.summary, *files.summary(), line])


def _check_copy(
    check: Check, args: argparse.Namespace, scope: CheckScope, baseline: Baseline, answer: Path
) -> list[Diagnostic] | str:
    """The findings, or why there is no telling."""
    paths = baseline.paths_for(scope.paths)
    if not paths:
        return []
    # An editable install puts the working tree on the path. The environment itself is never the commit's.
    environment = (sys.prefix, sys.base_prefix)
    search_path = [
        folder if any(map(Path(folder).is_relative_to, environment)) else baseline.moved(os.path.abspath(folder))
        for folder in sys.path
    ]
    job = (check, _moved_args(args, baseline), scope._replace(paths=paths), baseline.folder, search_path, answer)
    command = [sys.executable, "-B", "-P", "-c", f"from {__name__} import serve; serve()"]
    ended = subprocess.run(command, input=pickle.dumps(job), capture_output=True)
    if not answer.exists():
        return f"its process ended with status {ended.returncode}"
    older: list[Diagnostic] | str = pickle.loads(answer.read_bytes())
    return older


def _moved_args(args: argparse.Namespace, baseline: Baseline) -> argparse.Namespace:
    def moved_module(module: str) -> str:
        return baseline.moved(module) if module.endswith(".py") else module

    moved = argparse.Namespace(**{name: value for name, value in vars(args).items() if not callable(value)})
    moved.source = list(filter(baseline.has, map(baseline.moved, args.source)))
    moved.hydra_dir = args.hydra_dir and baseline.moved(args.hydra_dir)
    moved.imports = list(map(moved_module, args.imports))
    for name in _OBJECT_FLAGS:
        if reference := getattr(args, name):
            module, _, attribute = reference.rpartition(":")
            setattr(moved, name, f"{moved_module(os.path.expanduser(module))}:{attribute}")
    return moved


def serve() -> None:
    """The other process."""
    check, args, scope, folder, sys.path[:], answer = pickle.load(sys.stdin.buffer)
    os.chdir(folder)
    try:
        older = check(args, scope).found
    except ConfigError as error:
        older = error.diagnostics[0].message
    answer.write_bytes(pickle.dumps(older))
