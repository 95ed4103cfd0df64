"""Look into tables of hardware-tuned settings, and add your own measurements."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace

from setpoint.api.console import complain, remark, say
from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.report import refusal
from setpoint.output import tuned_views as views
from setpoint.output.json_text import json_text
from setpoint.output.tuned_exports import table_yaml, tables_csv
from setpoint.storage import home_expanded, write_atomically
from setpoint.tuned import devices
from setpoint.tuned.differences import differences
from setpoint.tuned.folders import read_all
from setpoint.tuned.model import Table
from setpoint.tuned.parameters import picked
from setpoint.values.trees import flat

_Tables = dict[str, Table]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(words=[])  # argparse drops the positional words that follow a flag; these are kept here
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(
        name: str, action: Callable[[argparse.Namespace, _Tables], int], summary: str, formats: str = "text json"
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action, parser=command)
        command.add_argument("table", metavar="TABLE", help="a file, or a folder of them")
        command.add_argument("--format", choices=formats.split(), default=formats.split()[0], help="what to print")
        command.add_argument("--names", metavar="A,B", default="", help="new names for a header's parameters, in order")
        return command

    listing = add("list", _list, "print the entries")
    listing.add_argument("--device", metavar="NAME", help="only the rows that this architecture or device takes")

    get = add("get", _get, "print the settings for one device", "text json kernel-tuner")
    get.add_argument("more", metavar="SELECTOR=VALUE", nargs="*", default=[], help="what picks a row")
    get.add_argument("--device", metavar="NAME", help="an architecture or device; by default, this machine's")
    get.add_argument("--fallback", action="store_true", help="where no row applies, try those of `unknown`")
    get.add_argument("--pick", metavar="NAME=PARAM", action="append", help="print this parameter under a new name")

    add("coverage", _coverage, "print which algorithm is tuned for which architecture")

    diff = add("diff", _diff, "print what differs between two tables, or two architectures")
    diff.add_argument("more", metavar="OTHER", nargs="*", default=[], help="the table to compare it with")
    diff.add_argument("--device", metavar="NAME", action="append", help="only this one's rows; twice, to compare two")

    export = add("export", _export, "write a table as plain YAML or as CSV", "yaml csv")
    export.add_argument("--out", type=home_expanded, metavar="FILE", help="write this file instead of printing")

    summary = "write the best finished run for each device into a plain table"
    adding = commands.add_parser("add", help=summary, description=summary, allow_abbrev=False)
    adding.set_defaults(action=None, parser=adding)
    adding.add_argument("table", metavar="TABLE", help="a YAML file, which is made if it is missing")
    adding.add_argument("more", metavar="FOLDER", nargs="+", help="a run, a sweep, or any folder above runs")
    adding.add_argument("--metric", metavar="KEY", required=True, help="the part of the result; the lowest is best")
    adding.add_argument("--maximize", action="store_true", help="the highest is best")
    adding.add_argument(
        "--when", metavar="[SELECTOR=]KEY", action="append", default=[], help="a row for each value of this setting"
    )
    adding.add_argument("--section", metavar="KEY", help="write its fields; by default, the settings that were swept")
    adding.add_argument("--device", metavar="NAME", help="for the runs that recorded none")


def run(args: argparse.Namespace) -> int:
    if stray := [word for word in args.words if word.startswith("-") or "more" not in args]:
        args.parser.error(f"unrecognized arguments: {' '.join(stray)}")
    args.more = [*getattr(args, "more", ()), *args.words]
    if args.action is None:
        from setpoint.commands.tuned_add import add  # a look-up should not wait for the readers of runs

        return add(args)
    args.has_errors = False
    status = args.action(args, _read(args, args.table))
    return int(status or args.has_errors)


def _read(args: argparse.Namespace, path: str) -> _Tables:
    tables = read_all(path, [name.strip() for name in args.names.split(",")] if args.names else [])
    found = dict.fromkeys(diagnostic for table in tables.values() for diagnostic in table.diagnostics)
    complain(found)
    args.has_errors |= any(diagnostic.severity == "error" for diagnostic in found)
    return tables


def _only(args: argparse.Namespace, tables: _Tables) -> Table:
    first, *others = tables.values()
    if others:
        remedy = f"name one of them, such as `{first.path}`"
        raise refusal("bad-argument", f"`{args.table}` holds {len(tables)} tables, and one is needed here", remedy)
    return first


def _check_known(device: str, tables: Iterable[Table]) -> None:
    """Unchecked, a misspelt name would silently get the rows of `unknown`."""
    tables = list(tables)
    if not any(table._knows(device) for table in tables):
        known = dict.fromkeys(arch for table in tables for arch in [*table._known, *table._stand_ins])
        raise refusal("bad-argument", f"no table here knows `{device}`", suggest(device, known, "architectures"))


def _pairs(args: argparse.Namespace, words: list[str], form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, _, value = word.partition("=")
        if not (name and value):
            args.parser.error(f"`{word}` is not of the form {form}")
        if name in pairs:
            args.parser.error(f"`{name}` is given twice")
        pairs[name] = value
    return pairs


def _list(args: argparse.Namespace, tables: _Tables) -> int:
    if args.device is not None:
        _check_known(args.device, tables.values())
    selected = {name: table._rows_for(args.device) if args.device else list(table) for name, table in tables.items()}
    named_rows = [(name, row) for name, rows in selected.items() for row in rows]
    if args.format == "json":
        say(json_text({"entries": [views.row_data(name, row) for name, row in named_rows]}))
    else:
        say(views.rows_text(row for _, row in named_rows))
    return 0


def _get(args: argparse.Namespace, tables: _Tables) -> int:
    table = _only(args, tables)
    selectors = _pairs(args, args.more, "SELECTOR=VALUE")
    picks = _pairs(args, args.pick or [], "NAME=PARAM")
    if "fallback" in selectors:
        args.parser.error("`fallback` is no selector; write `--fallback`")
    if not (names := devices.device_names(args.device)) and not devices.has_gpu():
        args.parser.error("no GPU was found; name one, as in `--device gfx90a`")
    device = table._best_name(names)
    answer = table.lookup(device, fallback=args.fallback, **selectors)
    if picks and answer.params and args.format != "kernel-tuner":
        answer = replace(answer, params=picked(flat(answer.params), picks, answer._view))
    if near := table._near_architecture(device):
        remark(f"the table does not know `{device}`; did you mean `{near}`?")
    if args.format == "json":
        say(json_text(views.answer_data(device, answer)))
    elif args.format == "text":
        say(views.answer_text(device, answer))
    else:
        if answer.kind != "exact":  # Kernel Tuner's shape has no room to say so
            remark(views.answer_summary(device, answer))
        say(json_text(answer.tune_params(picks or None)))
    if answer.kind == "untuned":
        remark(views.tuned_architectures(table))
    return int(answer.kind == "untuned")


def _coverage(args: argparse.Namespace, tables: _Tables) -> int:
    grid = views.coverage(tables)
    say(json_text({"coverage": grid}) if args.format == "json" else views.coverage_text(grid))
    return 0


def _diff(args: argparse.Namespace, left: _Tables) -> int:
    archs = args.device or []
    if len(args.more) > 1 or len(archs) > 2 or not (args.more or len(archs) == 2):
        args.parser.error("name two tables, or one with `--device` twice")
    right = _read(args, args.more[0]) if args.more else left
    for arch in archs:
        _check_known(arch, [*left.values(), *right.values()])
    if len(left) == len(right) == 1:  # two single tables are a pair, whatever their names
        right = dict(zip(left, right.values(), strict=True))
    absent = Table("", [], {})
    found = [
        (name, difference)
        for name in left | right
        for difference in differences(
            left.get(name, absent), right.get(name, absent), (archs[0], archs[-1]) if archs else None
        )
    ]
    if args.format == "json":
        say(json_text({"differences": [views.difference_data(*row) for row in found]}))
    else:
        several = len(left | right) > 1
        say("".join(views.difference_text(name if several else "", difference) for name, difference in found))
    return 1 if found else 0


def _export(args: argparse.Namespace, tables: _Tables) -> int:
    text = tables_csv(tables) if args.format == "csv" else table_yaml(_only(args, tables))
    if args.out is None:
        say(text)
    else:
        write_atomically(args.out, text)
    return 0
