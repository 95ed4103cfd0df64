"""The flags that `runs` and `sweep` have for results, and the tables and pictures that they ask for."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from typing import Any, NamedTuple

from setpoint.api.console import complain, remark, say
from setpoint.commands.flag_types import add_format_flag
from setpoint.diagnostics.hints import counted, listed
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.output.json_text import strict_json_text
from setpoint.storage import home_expanded
from setpoint.tools.results import curves, plots, rows
from setpoint.tools.results.conditions import RunFilter
from setpoint.tools.results.groups import Grouping, group_table
from setpoint.tools.results.scoring import Scoring

_MAX_WARNINGS = 10


def add_flags(parser: argparse._ActionsContainer) -> None:
    many: dict[str, Any] = {"action": "append", "default": []}
    picture: dict[str, Any] = {"type": home_expanded, "metavar": "FILE"}
    parser.add_argument("--metric", metavar="KEY", help="the part of the result to sort by, lowest first")
    parser.add_argument("--maximize", action="store_true", help="highest first")
    parser.add_argument("--best", action="store_true", help="take each run at the step where the metric was best")
    parser.add_argument("--where", metavar="CONDITION", help="show only these, as in status=done or 'lr<1'", **many)
    parser.add_argument("--mean-over", metavar="KEY", help="average the runs that differ only in this setting", **many)
    add_format_flag(parser, "json", "csv")
    parser.add_argument("--plot", help="draw the metric against each setting, as PNG, SVG or PDF", **picture)
    parser.add_argument("--curves", help="draw the metric over the steps", **picture)


def report(problems: Collection[Diagnostic]) -> None:
    """The errors, and the first warnings."""
    warnings = [problem for problem in problems if problem.severity != "error"]
    complain([*(problem for problem in problems if problem.severity == "error"), *warnings[:_MAX_WARNINGS]])
    if len(warnings) > _MAX_WARNINGS:
        remark(f"and {counted(len(warnings) - _MAX_WARNINGS, 'more warning')}")


class _Table(NamedTuple):
    keys: list[str]
    dots: list[plots.Dot]  # one for each row, in their order
    folders: list[list[str]]  # the runs of each row


class ResultView:
    """Checks the flags as far as that needs no run. `settings_name` is what JSON calls a run's settings.

    Raises ConfigError.
    """

    def __init__(self, args: argparse.Namespace, settings_name: str = "settings") -> None:
        for flag in ("best", "curves"):
            if getattr(args, flag) and not args.metric:
                raise refusal("bad-argument", f"`--{flag}` needs `--metric`")
        for path in filter(None, (args.plot, args.curves)):
            plots.check_plot(path)
        self.conditions = RunFilter(args.where) if args.where else None
        self.scoring = Scoring(args.metric, maximize=args.maximize, at_best=args.best)
        self._args, self._fields = args, (settings_name, *rows.RunRow._fields[1:])

    def choose_metric(self, runs: list[rows.RunRow]) -> None:
        """Before any run has a result, a misspelt name cannot be told from a right one. Raises ConfigError."""
        counting = [run for run in runs if run.status == "done"] if self._args.mean_over else runs
        results = [run.result for run in counting if run.result is not None]
        if results and (self._args.metric or self._args.plot):
            self.scoring.metric = rows.chosen_metric(results, self._args.metric)

    def show(self, runs: list[rows.RunRow], keys: list[str], averaged: dict[str, Any], *, draws: bool = True) -> None:
        """Print the table, and draw the pictures. `averaged` is as for `Grouping`. Raises ConfigError."""
        if self.conditions and not runs:
            remark(self.conditions.note_on_no_match())
        try:
            table = self._print_means(runs, keys, averaged) if averaged else self._print_runs(runs, keys)
            if draws:
                self._draw(table)
        finally:
            report(self.scoring.problems)
            if note := self.scoring.note_on_unrecorded(runs):
                remark(note)

    def _print_runs(self, runs: list[rows.RunRow], keys: list[str]) -> _Table:
        scoring = self.scoring
        if self._args.metric:
            runs = sorted(runs, key=lambda run: scoring.rank(scoring.score(run.result)))
        if self._args.format == "json":
            say(strict_json_text("runs", (dict(zip(self._fields, run, strict=True)) for run in runs)))
        else:
            say(rows.run_table(runs, keys, self._args.format, scoring.metric))
        dots = [plots.Dot(run.settings, scoring.score(run.result)) for run in runs]
        return _Table(keys, dots, [[run.folder] for run in runs])

    def _print_means(self, runs: list[rows.RunRow], keys: list[str], averaged: dict[str, Any]) -> _Table:
        grouping, metric = Grouping(runs, keys, averaged), self.scoring.metric
        groups = grouping.groups
        if self._args.metric:
            groups.sort(key=lambda group: self.scoring.rank(group.mean.get(metric)))
        if self._args.format == "json":
            data = [{"settings": g.settings, "count": len(g.folders), "mean": g.mean, "std": g.std} for g in groups]
            say(strict_json_text("groups", data))
        else:
            say(group_table(groups, grouping.keys, self._args.format, metric))
        if left_out := sum(run.status != "done" for run in runs):
            remark(f"the means leave out {counted(left_out, 'run')} that {'is' if left_out == 1 else 'are'} not done")
        if repeated := grouping.repeated:
            remark(f"of runs with the same {listed(averaged)} the latest counts, and not {listed(repeated, 'or', 5)}")
        if self.conditions and (filtered := self.conditions.result_keys):
            remark(f"the means are only of the runs whose {listed(filtered)} met the conditions")
        if grouping.guessed:
            remark(f"{listed(grouping.guessed)} seem{'s' * (len(grouping.guessed) == 1)} to follow {listed(averaged)}")
        if partial := dict.fromkeys(name for group in groups for name in group.partial):
            remark(f"some runs lack {listed(partial)}, so those means are of fewer runs than the count")
        if len(groups) == len(runs) > 1 and not averaged.keys().isdisjoint(keys):
            remark(f"each group has one run, as they also differ in {listed(grouping.keys)}; repeat `--mean-over`")
        dots = [plots.Dot(group.settings, group.mean.get(metric), group.std.get(metric)) for group in groups]
        return _Table(grouping.keys, dots, [group.folders for group in groups])

    def _draw(self, table: _Table) -> None:
        keys, dots, folders = table
        args, of_means = self._args, bool(self._args.mean_over)
        if args.curves:
            lines = [curves.Line(dot.settings, each) for dot, each in zip(dots, folders, strict=True)]
            curves.draw(lines, keys, self.scoring, args.curves, of_means=of_means)
        if args.plot:
            if not any(rows.is_finite(dot.score) for dot in dots):
                raise refusal("bad-argument", f"`{args.plot}` is not drawn, as there is no finite result to plot")
            if len(keys) > plots.MAX_PANELS:
                remark(f"the plot has the first {plots.MAX_PANELS} of {len(keys):,} settings")
            plots.plot(dots, keys, self.scoring.metric, args.plot, maximize=args.maximize, of_means=of_means)
