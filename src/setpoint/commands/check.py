"""Report the mistakes in configs and launch commands, without importing the project."""

from __future__ import annotations

import argparse
import gc
import os
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.api.console import remark
from setpoint.argv.request import Request
from setpoint.commands import findings, load_flags, target_flags
from setpoint.commands.check_against import OlderCommit
from setpoint.commands.check_scope import CheckOutcome, CheckScope, scope_of
from setpoint.commands.progress import progress
from setpoint.diagnostics.codes import UNUSABLE_INPUT
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.engine.loader import Loader
from setpoint.formats.files import Files
from setpoint.tools.project.exemptions import Exemptions
from setpoint.tools.project.project_check import checker_for
from setpoint.tools.project.trials import ConfigLoad
from setpoint.tools.project.workspace import Workspace

_RARELY = 500_000  # new objects between collections; at Python's own rate, a fifth of a check goes to those


class _Checked(NamedTuple):
    found: list[Diagnostic]
    files: int
    summary: list[str]


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE_OR_FOLDER ... [KEY=VALUE ...]")
    parser.add_argument("--all-options", action="store_true", help="with --hydra, try every option with each root")
    parser.add_argument("--against", metavar="REF", help="report only the findings that this git commit does not have")
    parser.add_argument(
        "--pre-commit", action="store_true", help="for the hook: check `.`, or with a schema or a dialect, the files"
    )
    target_flags.add_flags(parser)
    findings.add_format(parser)


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    args = load_flags.parse_words(parser, words)
    args.all_words = words
    return args


def run(args: argparse.Namespace) -> int:
    scope = scope_of(args, _loader(args))
    commit = None if args.against is None else OlderCommit(args.against, scope.paths)
    outcome = _check(args, scope) if scope.paths else CheckOutcome([], 0, 0, [])
    if commit:
        outcome = commit.only_new(outcome, _check, args, scope)
    gc.freeze()  # or the collections at exit would walk every file's nodes several times
    for line in outcome.summary:
        remark(line)
    status = findings.publish(outcome.found, args.format, outcome.checked)
    is_idle = not (outcome.checked or outcome.excluded or args.pre_commit)
    is_unusable = any(each.code in UNUSABLE_INPUT and each.severity == "error" for each in outcome.found)
    return 2 if is_idle or is_unusable else status


def _loader(args: argparse.Namespace) -> Loader:
    # A misspelt folder must not pass for a positional argument.
    return load_flags.program_for(args).loader.replace(files=Files(), is_reserved=lambda word: True)


def _check(args: argparse.Namespace, scope: CheckScope) -> CheckOutcome:
    gc.set_threshold(_RARELY)
    exemptions = Exemptions(scope.paths)
    check = _check_roots if args.hydra or args.hydra_dir else _check_project
    found, checked, summary = check(args, _loader(args), scope, exemptions)
    found = exemptions.reported([*exemptions.findings(), *found])
    return CheckOutcome(found, checked, len(exemptions.excluded), [*summary, *exemptions.summary()])


def _check_project(args: argparse.Namespace, loader: Loader, scope: CheckScope, exemptions: Exemptions) -> _Checked:
    try:
        checker = checker_for(
            loader,
            scope.paths,
            exemptions,
            admits=lambda path: scope.hook is None or scope.hook.admits(path),
            detects=load_flags.detects(args),
            has_store=bool(args.imports),
            source=target_flags.source_folders(args),
            checks_calls=not args.no_targets,
            origin=scope.origin,
        )
    except ConfigError as error:
        if scope.hook is None or error.diagnostics[0].code != "missing-file":
            raise
        # The hook runs for every commit, also before a project has its first config.
        files = scope._replace(paths=scope.paths[1:], hook=None)
        return _check_project(args, loader, files, exemptions) if files.paths else _Checked([], 0, [])
    with progress("checking", checker.count_files()) as advance:
        found = checker.check(scope.overrides, lambda: advance(""))
    project = checker.project
    return _Checked(found, project.dialect_counts().total() + len(project.scripts), checker.summary())


def _check_roots(args: argparse.Namespace, loader: Loader, scope: CheckScope, exemptions: Exemptions) -> _Checked:
    """Each file is the root of a Hydra tree, and must compose as it stands."""
    line = loader.parse([*filter(exemptions.is_wanted, _with_folders_opened(scope.paths)), *scope.overrides])
    line.check()
    review = target_flags.review_of_targets(args, loader, Workspace(scope.paths[0]), exemptions.source)
    found: dict[Diagnostic, None] = {}  # a mistake in a file that many roots share is one mistake
    checked = 0
    for file in line.layers:
        request = Request([file], line.edits)
        for words in loader.dialect.variations(loader.options, request) if args.all_options else [[]]:
            checked += 1
            trial = ConfigLoad(loader, request.then(loader.parse(words)), review)
            for diagnostic in trial.diagnostics(str(file)):
                diagnostic._detail.notes += (f"with `{' '.join(words)}`",) if words else ()
                found.setdefault(diagnostic)
    return _Checked(list(found), checked, [])


def _with_folders_opened(paths: list[str]) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from findings.config_files_in(path, deep=False)
        else:
            yield path
