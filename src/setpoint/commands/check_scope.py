"""What one `check` covers: the paths that are named, or for the pre-commit hook, the project."""

from __future__ import annotations

import argparse
import os
from typing import NamedTuple

from setpoint.commands import load_flags
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader
from setpoint.formats.files import Files
from setpoint.git.history import CopiedCommit
from setpoint.tools.project import survey
from setpoint.tools.project.exemptions import Exemptions
from setpoint.tools.project.pre_commit import HookFilter, hook_filter
from setpoint.tools.shell.snippets import kind_of

_NO_CONFIG = (None, survey.NOT_A_CONFIG)


class CheckScope(NamedTuple):
    """Files and folders, with the overrides for each config.

    `hook` is the filter of a hook that checks the project. `origin` is set where the paths are in a commit's copy.
    """

    paths: list[str]
    overrides: list[str]
    hook: HookFilter | None = None
    origin: CopiedCommit | None = None


class CheckOutcome(NamedTuple):
    """The findings to report, the number of configs that were checked and excluded, and the summary's lines."""

    found: list[Diagnostic]
    checked: int
    excluded: int
    summary: list[str]


def scope_of(args: argparse.Namespace, loader: Loader) -> CheckScope:
    """Raises ConfigError."""
    paths, overrides = load_flags.paths_and_overrides(loader, args.words)
    if overrides and kind_of(overrides[0]) and "=" not in overrides[0]:  # a script that is there is among the paths
        raise refusal("missing-file", f"there is no file `{overrides[0]}`")
    if args.pre_commit:
        return _of_hook(args, paths, overrides)
    if not paths:
        loader.parse(overrides).check()
        args.usage_error("name the files to check")
    return CheckScope(paths, overrides)


def _of_hook(args: argparse.Namespace, paths: list[str], overrides: list[str]) -> CheckScope:
    """A changed base or class can break any config. Flags that say how to read one are for the hook's `files`."""
    hook = hook_filter([word for word in args.all_words if word != "--pre-commit"])
    asked_for = [path for path in paths if path in hook.words or os.path.isdir(path)]
    if any(map(os.path.isdir, asked_for)):
        return CheckScope(asked_for, overrides)
    exemptions = Exemptions([os.curdir])
    has_flags = overrides or args.schema or args.default or not load_flags.detects(args)
    if has_flags and not asked_for:
        paths = list(dict.fromkeys([*paths, *_configs_among(hook.all_files())]))
    named = [path for path in paths if path in asked_for or not exemptions.excludes(path)]
    if asked_for or has_flags:
        return CheckScope(named, overrides)
    return CheckScope([os.curdir, *(_passed_over(named) if hook.names_files else ())], overrides, hook)


def _passed_over(paths: list[str]) -> list[str]:
    """The configs that a check of the project would pass over only for their place, as JSON outside a config folder."""
    kinds = survey.sorted_out([path for path in paths if "/." not in f"/{path}"], os.curdir, Files())
    return _configs_among([path for path in paths if kinds.get(path) in _NO_CONFIG and not path.endswith(".py")])


def _configs_among(paths: list[str]) -> list[str]:
    """Without templates and the files of other tools."""
    files = Files()
    return [path for path in paths if survey.kind_of(path, files, is_near=True) not in _NO_CONFIG]
