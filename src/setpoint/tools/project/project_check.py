"""Puts together the check of a project: its files, its source and its commands."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from setpoint.engine.loader import Loader
from setpoint.git.history import CopiedCommit
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.exemptions import Exemptions
from setpoint.tools.project.launches.programs import LaunchedPrograms
from setpoint.tools.project.launches.review import CommandReview
from setpoint.tools.project.project import Project


def checker_for(
    loader: Loader,
    paths: list[str],
    exemptions: Exemptions,
    *,
    admits: Callable[[str], bool] = lambda path: True,
    detects: bool = True,
    has_store: bool = False,
    source: Sequence[str] = (),
    checks_calls: bool = True,
    origin: CopiedCommit | None = None,
) -> Checker:
    """Raises ConfigError. The keywords are those of `Project`, `SourceReview` and `CommandReview`.

    A file in a folder is left out unless `admits` and the exemptions agree.
    """

    def is_wanted(path: str) -> bool:
        return admits(path) and exemptions.is_wanted(path)

    def wants_commands(path: str) -> bool:
        """Few Python files have any, so those do not count as excluded."""
        return admits(path) and exemptions.is_wanted(path, counts=not path.endswith(".py"))

    reads_source = loader.catalog.root is UNTYPED  # a schema that the command names takes the place of the source
    project = Project(
        loader,
        paths,
        workspace=exemptions.workspace,
        detects=detects,
        has_store=has_store,
        is_wanted=is_wanted,
        source=[*source, *exemptions.source],
        wants_commands=wants_commands if reads_source and detects else None,
    )
    if not reads_source:
        return Checker(project, None, None)
    programs = LaunchedPrograms(project.code, project.workspace)
    review = SourceReview(project.code, exemptions.settings, checks_calls=checks_calls, passings=programs.passings)
    return Checker(project, review, CommandReview(project, programs, review.handoffs, origin))
