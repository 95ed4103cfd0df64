"""Print what differs between two configs, with each side's origin. Overrides belong to the file before them.

With one file, print what its overrides change.
"""

from __future__ import annotations

import argparse
import os
import time

from setpoint.api.console import complain, remark, say
from setpoint.api.saving.differences import Difference, difference_text, differences
from setpoint.commands import load_flags
from setpoint.commands.flag_types import add_format_flag
from setpoint.commands.progress import progress
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.engine.history import Step
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.run_layout import has_run
from setpoint.output.json_text import json_text, origin_data
from setpoint.tools.project.coverage import summary_of_files
from setpoint.tools.project.effect_text import as_markdown, as_text
from setpoint.tools.project.effects import STILL_CLOCK, effects_of
from setpoint.tools.project.project import Project
from setpoint.tools.project.revisions import Revision


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE [KEY=VALUE ...] [FILE [KEY=VALUE ...]]")
    parser.add_argument(
        "--against", metavar="REF", help="compare all configs in the paths (default: `.`) with this git commit"
    )
    add_format_flag(parser, "json", "markdown")


def run(args: argparse.Namespace) -> int:
    if args.against is not None:
        return _against(args)
    if args.format == "markdown":
        args.usage_error("`--format markdown` goes with `--against`")
    sides, clock = [], time.time()
    problems: list[Diagnostic] = []
    for words in _sides(args):
        try:
            sides.append(load_flags.load(args, words, clock=clock))
        except ConfigError as error:
            problems += error.diagnostics
    if problems:
        raise ConfigError(dict.fromkeys(problems))
    rows = differences(*sides)
    if args.format == "json":
        say(json_text({"differences": _rows(rows)}))
    else:
        say("".join(map(difference_text, rows)))
    return 1 if rows else 0


def _against(args: argparse.Namespace) -> int:
    loader = load_flags.program_for(args).loader
    paths, overrides = load_flags.paths_and_overrides(loader, args.words)
    paths = paths or [os.curdir]
    if missing := next((path for path in paths if not os.path.exists(path)), None):
        raise refusal("missing-file", f"there is no file `{missing}`")
    revision = Revision(paths[0] if os.path.isdir(paths[0]) else os.path.dirname(paths[0]), args.against)
    loader = loader.replace(resolvers=STILL_CLOCK | dict(loader.options.resolvers))
    # The working tree's classes must not give their defaults to the commit.
    detects, has_store = load_flags.detects(args), bool(args.imports)
    project = Project(loader, paths, detects=detects, has_store=has_store, reads_stored=False)
    with progress("comparing", len(project.kinds)) as advance:
        effects = sorted(effects_of(project, revision, overrides, lambda: advance("")), key=lambda each: each.file)
    complain(dict.fromkeys(error for effect in effects for error in effect.errors))
    if args.format == "json":
        configs = [{"file": each.file, "state": each.state, "differences": _rows(each.differences)} for each in effects]
        say(json_text({"configs": configs}))
    else:
        say(as_text(effects) if args.format == "text" else as_markdown(effects, args.against))
    for line in [*summary_of_files(project), *revision.commit.summary()]:
        remark(line)
    return 1 if effects else 0


def _rows(rows: list[Difference]) -> list[dict[str, object]]:
    return [{"key": row.key, "left": _data(row.left), "right": _data(row.right)} for row in rows]


def _sides(args: argparse.Namespace) -> list[list[str]]:
    presets = load_flags.program_for(args).loader.options.presets
    sides: list[list[str]] = []
    for word, is_value in load_flags.with_flag_values(args.words):
        is_file = os.path.isfile(word) or has_run(word) or (has_config_suffix(word) and "=" not in word)
        if (is_file or word in presets) and not is_value:
            sides.append([])
        elif not sides:
            args.usage_error(f"`{word.partition('=')[0]}` comes before any config file")
        sides[-1].append(word)
    if len(sides) == 1 and len(sides[0]) > 1:
        return [sides[0][:1], sides[0]]
    if len(sides) != 2:
        args.usage_error("name two config files, or one with overrides")
    return sides


def _data(step: Step | None) -> object:
    return {"value": step.value, "origin": origin_data(step.origin)} if step else None
