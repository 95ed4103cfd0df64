"""List the runs in folders, with the settings in which they differ and their results."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from setpoint.api.console import complain, remark, say
from setpoint.commands.flag_types import add_format_flag
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import refusal
from setpoint.output.json_text import strict_json_text
from setpoint.storage import home_expanded
from setpoint.tools.results import plots, rows
from setpoint.tools.results.conditions import RunFilter, keys_within
from setpoint.tools.results.groups import group_table, groups_of
from setpoint.tools.results.listing import RunListing

_MAX_WARNINGS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "folders", nargs="+", type=home_expanded, metavar="FOLDER", help="a run, a sweep, or any folder above runs"
    )
    parser.add_argument("--metric", metavar="KEY", help="the part of the result to sort by, lowest first")
    parser.add_argument("--maximize", action="store_true", help="highest first")
    parser.add_argument("--where", metavar="KEY=VALUE", help="only the runs with this setting", **many)
    parser.add_argument("--mean-over", metavar="KEY", help="average the runs that differ only in this setting", **many)
    add_format_flag(parser, "json", "csv")
    parser.add_argument(
        "--plot", type=home_expanded, metavar="FILE", help="draw the metric against each setting, as PNG, SVG or PDF"
    )


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    return parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)


def run(args: argparse.Namespace) -> int:
    if args.plot:
        plots.check_plot(args.plot)
    conditions = RunFilter(args.where) if args.where else None
    listing = RunListing(args.folders, conditions)
    errors = [problem for problem in listing.problems if problem.severity == "error"]
    warnings = [problem for problem in listing.problems if problem.severity != "error"]
    complain(errors + warnings[:_MAX_WARNINGS])
    if len(warnings) > _MAX_WARNINGS:
        remark(f"and {len(warnings) - _MAX_WARNINGS:,} more that cannot be read")
    if errors and not listing.known and not listing.runs:
        return 2
    if conditions:
        conditions.check_keys(listing.known)
        if not listing.runs:
            had = [f"; `{key}` is {listed(map(rows.shown, met), 'or')}" for key, met in conditions.unmet().items()]
            remark("no run meets the conditions" + "".join(had))
    (_show_groups if args.mean_over else _show_runs)(listing, args)
    return 2 if errors else 0


def _show_runs(listing: RunListing, args: argparse.Namespace) -> None:
    runs, metric = listing.runs, _metric((run.result for run in listing.runs), args)
    if args.metric:
        runs.sort(key=lambda run: rows.rank(rows.metrics_of(run.result).get(metric), maximize=args.maximize))
    if args.format == "json":
        say(strict_json_text("runs", (run._asdict() for run in runs)))
    else:
        say(rows.run_table(runs, listing.keys, args.format, args.metric))
    if args.plot:
        dots = [plots.Dot(run.settings, rows.metrics_of(run.result).get(metric)) for run in runs]
        _plot(dots, listing.keys, metric, args)


def _show_groups(listing: RunListing, args: argparse.Namespace) -> None:
    averaged = {key for word in args.mean_over for key in keys_within(word, listing.known)}
    keys = [key for key in listing.keys if key not in averaged]
    runs = [run for run in listing.runs if run.folder not in listing.unreadable]
    groups = groups_of(runs, keys)
    metric = _metric((run.result for run in runs if run.status == "done"), args)
    if args.metric:
        groups.sort(key=lambda group: rows.rank(group.mean.get(metric), maximize=args.maximize))
    if args.format == "json":
        data = [{"settings": g.settings, "count": g.size, "mean": g.mean, "std": g.std} for g in groups]
        say(strict_json_text("groups", data))
    else:
        say(group_table(groups, keys, args.format, args.metric))
    if left_out := len(runs) - sum(group.size for group in groups):
        remark(f"the means leave out {left_out:,} run{' that is' if left_out == 1 else 's that are'} not done")
    if partial := dict.fromkeys(name for group in groups for name in group.partial):
        remark(f"some runs lack {listed(partial)}, so those means are of fewer runs than the count")
    if len(groups) == len(runs) > 1 and averaged.intersection(listing.keys):
        remark(f"each group has one run, as they also differ in {listed(keys)}; `--mean-over` can be repeated")
    if args.plot:
        dots = [plots.Dot(group.settings, group.mean.get(metric), group.std.get(metric)) for group in groups]
        _plot(dots, keys, metric, args)


def _metric(results: Iterable[Any], args: argparse.Namespace) -> str:
    """Before any run has a result, a misspelt name cannot be told from a right one. Raises ConfigError."""
    present = [result for result in results if result is not None]
    return rows.chosen_metric(present, args.metric) if present and (args.metric or args.plot) else args.metric or ""


def _plot(dots: list[plots.Dot], keys: list[str], metric: str, args: argparse.Namespace) -> None:
    if not any(rows.is_finite(dot.score) for dot in dots):
        raise refusal("bad-argument", f"`{args.plot}` is not drawn, as there is no finite result to plot")
    if len(keys) > plots.MAX_PANELS:
        remark(f"the plot has the first {plots.MAX_PANELS} of {len(keys):,} settings")
    plots.plot(dots, keys, metric, args.plot, maximize=args.maximize, of_means=bool(args.mean_over))
