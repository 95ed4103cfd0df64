"""`setpoint tuned add`: from runs to the rows of a plain table."""

from __future__ import annotations

import argparse
from collections import Counter
from typing import Any

from setpoint.api.console import complain, remark, say
from setpoint.commands.result_views import report
from setpoint.output.tables import aligned
from setpoint.output.tuned_views import params_text, selectors_text
from setpoint.storage import home_expanded
from setpoint.tools.results.listing import RunListing
from setpoint.tools.results.rows import shown
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.tuning.revision import RowChange, TableRevision
from setpoint.tools.tuning.winners import Contest
from setpoint.tuned.model import Measurement


def add(args: argparse.Namespace) -> int:
    scoring = Scoring(args.metric, maximize=args.maximize)
    listing = RunListing(map(home_expanded, args.more), None, scoring)
    report(listing.problems)
    if listing.has_errors:
        return 2
    contest = Contest(listing, scoring, args.when, args.section, args.device)
    try:
        revision = TableRevision(home_expanded(args.table), contest)
    finally:
        for line in contest.remarks:
            remark(line)
    complain(revision.warnings)
    counts = Counter(change.action for change in revision.changes)
    summary = ", ".join(f"{count:,} {action}" for action, count in counts.items()) or "no run gives a row"
    say(aligned(list(map(_cells, revision.changes))) + f"{args.table}: {summary}\n")
    return int(not counts)


def _cells(change: RowChange) -> list[str]:
    """The row as it is now, and then the one that has lost."""
    winner, old = change.winner, change.old
    case = [change.action, winner.arch, selectors_text(winner.when)]
    new = _outcome(change.params, winner.measured)
    if old is None or old._measured == winner.measured:
        return [*case, new, ""]
    earlier = _outcome(old.params, old._measured)
    return [*case, earlier, f"the runs' best: {new}"] if change.action == "kept" else [*case, new, f"was {earlier}"]


def _outcome(params: dict[str, Any], measured: Measurement | None) -> str:
    score = f"{measured.metric} {shown(measured.value)}" if measured else "not measured"
    return f"{params_text(params)} ({score})"
