"""Report the mistakes in config files, or in all the configs of a folder. Nothing of the project is imported."""

from __future__ import annotations

import argparse
import gc
import os
from collections.abc import Iterator

from setpoint.api.console import remark
from setpoint.argv.request import Request
from setpoint.commands import findings, load_flags, target_flags
from setpoint.commands.progress import progress
from setpoint.diagnostics.codes import UNUSABLE_INPUT
from setpoint.diagnostics.model import Diagnostic
from setpoint.engine.loader import Loader
from setpoint.formats.files import Files
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.project import Project
from setpoint.tools.project.trials import ConfigLoad
from setpoint.tools.project.workspace import Workspace

_RARELY = 500_000  # new objects between collections; at Python's own rate, a fifth of a check goes to those


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE_OR_FOLDER ... [KEY=VALUE ...]")
    parser.add_argument("--all-options", action="store_true", help="with --hydra, try every option with each root")
    target_flags.add_flags(parser)
    findings.add_format(parser)


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(_RARELY)
    # A misspelt folder must not pass for a positional argument.
    loader = load_flags.program_for(args).loader.replace(files=Files(), is_reserved=lambda word: True)
    found, count = _check_roots(args, loader) if args.hydra or args.hydra_dir else _check_project(args, loader)
    gc.freeze()  # or the collections at exit would walk every file's nodes several times
    status = findings.publish(found, args.format, count)
    is_unusable = not count or any(each.code in UNUSABLE_INPUT and each.severity == "error" for each in found)
    return 2 if is_unusable else status


def _check_project(args: argparse.Namespace, loader: Loader) -> tuple[list[Diagnostic], int]:
    paths, overrides = load_flags.paths_and_overrides(loader, args.words)
    if not paths:
        loader.parse(overrides).check()
        args.usage_error("name the files to check")
    project = Project(loader, paths, detects=load_flags.detects(args), has_store=bool(args.imports))
    checker = Checker(project, target_flags.target_checker(args, loader, project.workspace, project.script_folders()))
    with progress("checking", len(project.kinds)) as advance:
        found = checker.check(overrides, lambda: advance(""))
    for line in checker.summary():
        remark(line)
    return found, project.dialect_counts().total()


def _check_roots(args: argparse.Namespace, loader: Loader) -> tuple[list[Diagnostic], int]:
    """Each file is the root of a Hydra tree, and must compose as it stands."""
    line = loader.parse(_with_folders_opened(args.words))
    line.check()
    if not line.layers:
        args.usage_error("name the files to check")
    targets = target_flags.target_checker(args, loader, Workspace(str(line.layers[0])), [])
    found: dict[Diagnostic, None] = {}  # a mistake in a file that many roots share is one mistake
    checked = 0
    for file in line.layers:
        request = Request([file], line.edits)
        for words in loader.dialect.variations(loader.options, request) if args.all_options else [[]]:
            checked += 1
            trial = ConfigLoad(loader, request.then(loader.parse(words)), targets.check if targets else None)
            for diagnostic in trial.diagnostics(str(file)):
                diagnostic._detail.notes += (f"with `{' '.join(words)}`",) if words else ()
                found.setdefault(diagnostic)
    return list(found), checked


def _with_folders_opened(words: list[str]) -> Iterator[str]:
    for word, is_value in load_flags.with_flag_values(words):
        if is_value or not os.path.isdir(word):
            yield word
        else:
            yield from findings.config_files_in(word, deep=False)
