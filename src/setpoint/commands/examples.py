"""Run the examples in docstrings and pages, each block in a process of its own.

Flags override `[tool.setpoint.examples]`.
"""

from __future__ import annotations

import argparse
import re
import signal
import sys
from typing import Literal, get_args, get_origin, get_type_hints

from setpoint.api.console import complain, remark, say
from setpoint.commands import findings
from setpoint.commands.flag_types import positive
from setpoint.commands.progress import progress
from setpoint.diagnostics import text
from setpoint.diagnostics.model import Diagnostic, render
from setpoint.diagnostics.spans import FLAGS, Source
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import QUOTED, WORD, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.output.github import annotation
from setpoint.processes import cores
from setpoint.pysource.descriptions import describe
from setpoint.storage import home_expanded, write_atomically
from setpoint.tools.examples import reports
from setpoint.tools.examples.listed_names import read_names
from setpoint.tools.examples.model import BlockResult
from setpoint.tools.examples.project_settings import read_settings
from setpoint.tools.examples.session import Session
from setpoint.tools.examples.settings import PRESETS, ExampleSettings

_PAIRS = {"rewrites": ("PATTERN", "REPLACEMENT"), "banned": ("PATTERN", "REASON"), "directives": ("NAME", "MEANING")}
_VALUES = {
    "preamble": "CODE",
    "exclude": "GLOB",
    "timeout": "SECONDS",
    "flags": "FLAG",
    "capacities": "NAME",
    "unchecked": "PATTERN",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="+", type=home_expanded, metavar="TARGET", help="a module, package, object, file or folder"
    )
    parser.add_argument("--changed", metavar="REF", help="run only what git shows as changed since this commit")
    parser.add_argument(
        "--only", type=home_expanded, metavar="FILE", help="run only the names that start the lines of this file"
    )
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run the I-th of N parts, from 1")
    parser.add_argument("--list", action="store_true", help="print the blocks instead of running them")
    parser.add_argument("--update", action="store_true", help="rewrite wrong output under a prompt, except tracebacks")
    parser.add_argument(
        "--jobs", type=positive, default=cores(), metavar="N", help="blocks at a time (default: the cores)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="name each block as it ends")
    findings.add_format(parser)
    parser.add_argument("--junit", type=home_expanded, metavar="FILE", help="also write JUnit XML to this file")
    group = parser.add_argument_group("settings")
    types = get_type_hints(ExampleSettings)
    for name, about in describe(ExampleSettings).fields.items():
        flag, about = f"--{name.replace('_', '-')}", " ".join(about.split())
        if types[name] is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=about)
        elif name in _PAIRS:
            group.add_argument(flag, action="append", nargs=2, metavar=_PAIRS[name], help=about)
        elif get_origin(types[name]) is Literal:
            group.add_argument(flag, metavar=f"{{{','.join(get_args(types[name]))}}}", help=about)
        else:
            action = "append" if get_origin(types[name]) is list else "store"
            choices = PRESETS if name == "preset" else None
            group.add_argument(flag, action=action, choices=choices, metavar=_VALUES.get(name), help=about)


def run(args: argparse.Namespace) -> int:
    settings = _settings(args)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    only = None if args.only is None else read_names(args.only)
    with Session(args.targets, settings, args.jobs, only) as session:
        session.collect()
        _warn(reports.not_run(session.omissions, in_full=args.verbose), args)
        session.select(args.changed, args.shard)
        if args.list:
            return _list(session)
        prints_as_it_goes = args.format == "text" and not args.update
        if prints_as_it_goes:
            _print_reports(session.results)
        with progress("examples", len(session.blocks), coloured=True) as advance:
            for result in session.run():
                report = _report(result) if prints_as_it_goes else ""
                if args.verbose and args.format == "text":
                    report = f"{reports.status_line(result)}\n{report}"
                elif args.verbose:
                    remark(reports.status_line(result))
                advance(report if sys.stdout.isatty() else "")  # on a terminal it has to go above the bar
                say("" if sys.stdout.isatty() else report, verbatim=True)
    results = session.results
    if args.update:
        _update(results)
    _publish(results, args, already_printed=prints_as_it_goes)
    return 0 if all(result.status in ("passed", "skipped") for result in results) else 1


def _list(session: Session) -> int:
    complain(found for result in session.results for found in reports.diagnostics(result))
    rows = ((f"{each.passage.name}:{each.label}", f"{each.passage.path}:{each.line}") for each in session.blocks)
    say("".join("\t".join(map(text.printable, row)) + "\n" for row in rows))
    return 1 if session.results else 0


def _warn(warnings: list[Diagnostic], args: argparse.Namespace) -> None:
    if args.format == "github" and not args.list:
        say("".join(map(annotation, warnings)))
    else:
        complain(warnings)


def _settings(args: argparse.Namespace) -> ExampleSettings:
    edits = []
    for name in ExampleSettings.__dataclass_fields__:
        if (given := getattr(args, name)) is not None:
            value = _node(name, given, Source(f"flag --{name.replace('_', '-')}", FLAGS).verbatim())
            edits.append(Edit(SET, (name,), value, value))
    settings, warnings = read_settings(edits)
    complain(warnings)
    return settings


def _node(name: str, given: object, source: Source) -> Node:
    if not isinstance(given, list):
        return ScalarNode(str(given), WORD, source)
    if name in _PAIRS:
        return MappingNode({key: ScalarNode(value, QUOTED, source) for key, value in given}, {}, source)
    items = given if name == "unchecked" else [item.strip() for word in given for item in word.split(",")]
    return SequenceNode([ScalarNode(item, QUOTED, source) for item in items], source)


def _update(results: list[BlockResult]) -> None:
    from setpoint.tools.examples.updates import update

    rewritten, _ = update(results)
    for result in rewritten:
        block = result.block
        remark(text.printable(f"updated {block.passage.name} at {block.passage.path}:{block.line}"))
        result.problems = [problem for problem in result.problems if problem.code != "wrong-output"]
        result.status = "failed" if result.problems else "passed"


def _report(result: BlockResult) -> str:
    rendered = render(reports.diagnostics(result), colour=text.wants_colour(sys.stdout))
    return rendered and rendered + "\n\n"


def _print_reports(results: list[BlockResult]) -> None:
    say("".join(map(_report, results)), verbatim=True)


def _publish(results: list[BlockResult], args: argparse.Namespace, *, already_printed: bool) -> None:
    if args.format == "text":
        if not already_printed:
            _print_reports(results)
    elif args.format == "github":
        say("".join(annotation(found) for result in results for found in reports.diagnostics(result)))
    else:
        say(reports.json_report(results))
    if args.junit:
        write_atomically(args.junit, reports.junit(results))
    _warn(reports.late_warnings(results, in_full=args.verbose), args)
    remark(reports.summary(results))


def _shard(word: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", word)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, but got `{word}`")
    return int(match[1]), int(match[2])
