"""`setpoint examples` as a function."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from setpoint.api.console import complain
from setpoint.api.program import Options, Program
from setpoint.api.resolved import python_overrides
from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.processes import cores
from setpoint.storage import home_expanded
from setpoint.tools.examples import reports
from setpoint.tools.examples.model import BlockResult, Status
from setpoint.tools.examples.project_settings import read_settings
from setpoint.tools.examples.session import Session
from setpoint.tools.examples.settings import ExampleSettings


@dataclass(frozen=True)
class ExampleResult:
    """The outcome of one block.

    Attributes:
        name: The dotted name of the documented object, or the page's path.
        block: The block's `:name:`, its Sphinx group or its number.
        status: The verdict.
        seconds: How long it ran.
        origin: Where it starts.
        diagnostics: What is wrong with it.
        reason: Why it was skipped, or else empty.
    """

    name: str
    block: str | int
    status: Status
    seconds: float
    origin: Origin
    diagnostics: tuple[Diagnostic, ...]
    reason: str


def check_examples(
    *targets: str | os.PathLike[str] | ModuleType,
    only: Iterable[str] | None = None,
    changed: str | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> list[ExampleResult]:
    """Run the examples in docstrings and pages, as `setpoint examples` does. A block that fails raises nothing.

    Args:
        *targets: Modules, or the names of modules, objects, files and folders.
        only: The dotted names to run.
        changed: Run only what git shows as changed since this commit.
        jobs: How many blocks run at a time. By default, one for each core.
        **settings: Values over those of `[tool.setpoint.examples]`, such as `preset="torch"`.

    Returns:
        One result for each block, with `name`, `block`, `status`, `seconds`, `origin`, `diagnostics` and `reason`.

    Raises:
        ConfigError: If a setting is wrong, a target does not exist, or there is no example.
    """
    if isinstance(only, str):
        raise TypeError("`only` takes a list of names, not one string")
    if jobs is not None and jobs < 1:
        raise ValueError(f"`jobs` must be at least 1, not {jobs}")
    request = python_overrides(Program(ExampleSettings, Options()).loader, settings)
    chosen, warnings = read_settings(request.edits)
    names = [target.__name__ if isinstance(target, ModuleType) else os.fspath(target) for target in targets]
    with Session(
        list(map(home_expanded, names)), chosen, jobs or cores(), None if only is None else list(only)
    ) as session:
        session.collect()
        complain([*warnings, *reports.not_run(session.omissions, in_full=False)])
        session.select(changed, None)
        complain(reports.late_warnings(list(session.run()), in_full=False))
    return list(map(_public, session.results))


def _public(result: BlockResult) -> ExampleResult:
    block, reason = result.block, result.reason if result.status == "skipped" else ""
    origin, found = Origin(block.passage.path, block.line or None), tuple(reports.diagnostics(result))
    return ExampleResult(block.passage.name, block.label, result.status, result.seconds, origin, found, reason)
