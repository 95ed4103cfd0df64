"""Check config classes against their docstrings, without importing them. Flags override `[tool.setpoint.lint]`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from setpoint.api.console import complain
from setpoint.api.project import project_settings
from setpoint.commands import findings
from setpoint.commands.flag_types import CommaList
from setpoint.diagnostics.report import refusal
from setpoint.storage import home_expanded
from setpoint.tools.globs import matches_anywhere
from setpoint.tools.lint.settings import CODES, LintSettings
from setpoint.tools.lint.source_files import lint_files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=home_expanded, metavar="PATH", help="a Python file, or a folder of them"
    )
    parser.add_argument(
        "--select", action="extend", type=CommaList(CODES), metavar="CODE", help="report only these codes"
    )
    parser.add_argument(
        "--ignore", action="extend", type=CommaList(CODES), metavar="CODE", help="leave out these codes"
    )
    parser.add_argument(
        "--exclude",
        action="extend",
        type=CommaList(),
        metavar="GLOB",
        help="pass over the paths that have this anywhere",
    )
    parser.add_argument(
        "--strict", action=argparse.BooleanOptionalAction, help="demand that the documented names equal the fields"
    )
    parser.add_argument(
        "--constructors", action=argparse.BooleanOptionalAction, help="also hold every `__init__` to its docstring"
    )
    parser.epilog = f"The codes are {', '.join(CODES)}."
    findings.add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = project_settings(LintSettings, "lint")
    complain(project.warnings)
    flags = {field.name: value for field in fields(LintSettings) if (value := getattr(args, field.name)) is not None}
    if args.select:
        flags.setdefault("ignore", [])  # a code that is asked for by name is wanted
    settings = replace(project.value, **flags)
    files = {os.path.realpath(file): file for path in args.paths for file in _python_files(path)}
    kept = [file for file in files.values() if not any(matches_anywhere(file, each) for each in settings.exclude)]
    return findings.publish(lint_files(kept, settings), args.format, len(kept))


def _python_files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif not os.path.isdir(path):
        raise refusal("missing-file", f"there is no file or folder `{path}`")
    elif files := [file for file in findings.files_below(path) if file.endswith(".py") and os.path.isfile(file)]:
        # A virtual environment inside a project is not part of it.
        yield from (file for file in files if "site-packages" not in Path(os.path.relpath(file, path)).parts)
    else:
        raise refusal("missing-file", f"the folder `{path}` holds no Python file")
