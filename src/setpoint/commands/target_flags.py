"""The flags of the commands that hold targets to their source."""

from __future__ import annotations

import argparse
import os

from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader
from setpoint.schema.shapes import UNTYPED
from setpoint.storage import home_expanded
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.trials import Review
from setpoint.tools.project.workspace import Workspace


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("targets", "Without a schema, targets are checked against their source.")
    group.add_argument(
        "--source",
        type=home_expanded,
        action="append",
        default=[],
        metavar="DIR",
        help="also look for the targets' source here",
    )
    group.add_argument("--no-targets", action="store_true", help="do not check targets")


def source_folders(args: argparse.Namespace) -> list[str]:
    """Raises ConfigError."""
    if missing := next((folder for folder in args.source if not os.path.isdir(folder)), None):
        raise refusal("missing-file", f"there is no folder `{missing}`")
    return list(args.source)


def review_of_targets(
    args: argparse.Namespace, loader: Loader, workspace: Workspace, roots: list[str]
) -> Review | None:
    """A schema checks its own targets. Raises ConfigError."""
    code = Code(workspace, [*source_folders(args), *roots])
    return None if args.no_targets or loader.catalog.root is not UNTYPED else SourceReview(code).check_calls
