"""List the runs in folders, with the settings in which they differ and their results."""

from __future__ import annotations

import argparse

from setpoint.commands import result_views
from setpoint.storage import home_expanded
from setpoint.tools.results.conditions import keys_within
from setpoint.tools.results.listing import RunListing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=home_expanded, metavar="FOLDER", help="a run, a sweep, or any folder above runs"
    )
    result_views.add_flags(parser)


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    return parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)


def run(args: argparse.Namespace) -> int:
    view = result_views.ResultView(args)
    listing = RunListing(args.folders, view.conditions, view.scoring)
    result_views.report(listing.problems)
    if listing.has_errors and not listing.known and not listing.runs:
        return 2
    if view.conditions:
        view.conditions.check_keys(listing.known)
    averaged = {key: listing.common.get(key) for word in args.mean_over for key in keys_within(word, listing.known)}
    runs = [run for run in listing.runs if not (averaged and run.folder in listing.unreadable)]
    view.choose_metric(runs)
    view.show(runs, listing.keys, averaged)
    return 2 if listing.has_errors else 0
