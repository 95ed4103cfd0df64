"""Rewrite the renamed and removed keys in config files. Without --write, only print the changes."""

from __future__ import annotations

import argparse
import difflib
import os
import sys

from setpoint.api.console import complain, remark, say
from setpoint.api.object_names import find_object
from setpoint.api.program import Program
from setpoint.commands import findings
from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.limits import refusing
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import lines_with_ends
from setpoint.formats.files import read_source
from setpoint.formats.nodes import dotted
from setpoint.secrets.redactor import Redactor
from setpoint.storage import home_expanded, replace_text
from setpoint.tools.migration import rewrite
from setpoint.tools.migration.placement import Placement

_FINDINGS = {"cannot-migrate", "conflicting-keys", "bad-reference"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=home_expanded, metavar="FILE_OR_FOLDER", help="the configs to rewrite")
    parser.add_argument("--schema", required=True, metavar="OBJECT", help="`package.module:Name` or `path.py:Name`")
    parser.add_argument("--write", action="store_true", help="change the files")


def run(args: argparse.Namespace) -> int:
    try:
        catalog = Program(find_object(args.schema), {}).loader.catalog
    except (TypeError, ValueError) as error:
        raise refusal("bad-schema", str(error)) from None
    named = (findings.config_files_in(path) if os.path.isdir(path) else [path] for path in args.paths)
    files = list({os.path.realpath(file): file for found in named for file in found}.values())
    placement = Placement(files, catalog)
    status = changed = failed = 0
    for file in files:
        try:
            changed += _migrate(file, placement, write=args.write)
        except ConfigError as error:
            complain(error.diagnostics)
            failed += 1
            status = max(status, *(1 if diagnostic.code in _FINDINGS else 2 for diagnostic in error.diagnostics))
    counts = f"{counted(len(files), 'file')}, {changed:,} {'changed' if args.write else 'to change'}"
    remark(counts + f", {failed:,} left alone" * bool(failed))
    return status or int(bool(changed) and not args.write)


def _migrate(file: str, placement: Placement, *, write: bool) -> bool:
    """Returns whether the file has old keys. Raises ConfigError."""
    catalog, shapes = placement.catalog, placement.shapes(file)
    with refusing(Report(), Redactor(strict=catalog.traits.has_secret)):
        source = read_source(file)
    readings = [rewrite.read(source, catalog, shape) for shape in shapes]
    moves = [move for reading in readings for move in reading.moves]
    own = set(map(rewrite.position, moves))
    for move in placement.moves(file):
        if rewrite.position(move) not in own:
            raise rewrite.cannot_migrate(move, "its new place depends on another file", catalog)
    if not moves:
        return False
    if section := placement.likely_section(file, readings[0].tree):
        reason = f"the file seems to hold only `{dotted(section)}`; name a file that inherits from it too"
        raise rewrite.cannot_migrate(moves[0], reason, catalog)
    text, *others = {rewrite.rewritten(source, catalog, shape) for shape in shapes}
    if others:
        raise rewrite.cannot_migrate(moves[0], "the file is a base of sections that differ in it", catalog)
    old, new = (rewrite.masked(file, version, catalog, shapes) for version in (source.text, text))
    if write:
        replace_text(file, source.text, text)
    say(_diff(file, old, new), verbatim=not sys.stdout.isatty())  # redirected, it is a patch that has to apply
    return True


def _diff(file: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(lines_with_ends(old), lines_with_ends(new), file, file)
    return "".join(line if line[-1] in "\r\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
