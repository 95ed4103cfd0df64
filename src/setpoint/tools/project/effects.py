"""What the changes since a commit do to each config of a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from setpoint.api.saving.differences import Difference, differences
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError, Diagnostic, Origin
from setpoint.engine.dialect import NATIVE
from setpoint.engine.result import Result
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.nodes import dotted
from setpoint.tools.project.project import Project
from setpoint.tools.project.revisions import Revision
from setpoint.tools.project.trials import ConfigLoad

# Two loads must not differ by the time between them.
STILL_CLOCK = {"now": lambda *pattern: f"<now:{','.join(map(str, pattern))}>"}


class Effect(NamedTuple):
    """One config that resolves differently.

    Attributes:
        file: A root, an option or a plain config.
        state: `changed`, `added` or `removed`.
        differences: With the commit on the left.
        causes: For each of those, the line that was changed.
        errors: The mistakes that it did not have before.
    """

    file: str
    state: str
    differences: list[Difference]
    causes: list[Origin]
    errors: list[Diagnostic]


def effects_of(
    project: Project, revision: Revision, overrides: list[str], advance: Callable[[], object]
) -> Iterator[Effect]:
    """Raises ConfigError."""
    gone = sorted(path for path in revision.changed if not os.path.lexists(path))
    real = project.files.real_path
    may_touch_any = bool(gone) or any(map(os.path.islink, revision.changed))
    for path, trial in project.trials(overrides, None):
        is_touched = may_touch_any or not revision.changed.isdisjoint(map(real, [path, *trial.files_read]))
        if is_touched and (effect := _effect(path, trial, revision)):
            yield effect
        advance()
    for path in map(project.workspace.spelt, gone):
        if has_config_suffix(path) and project.would_hold(path):
            yield Effect(path, "removed", [], [], [])


def _effect(path: str, trial: ConfigLoad, revision: Revision) -> Effect | None:
    is_new = not revision.is_file(path)
    after = trial.result
    loader = trial.loader.replace(files=revision, cache=None)
    before = loader.attempt(loader.merge(trial.request), construct=False)
    known = {(each.code, each.message) for each in before.diagnostics()}
    errors = [
        e for e in after.diagnostics(trial.findings) if e.severity == "error" and (e.code, e.message) not in known
    ]
    if is_new or before.draft is None or not before.report.sources:
        before = _of_no_file(trial)
    now, rows = Snapshot(after), []
    if after.draft is not None and trial.files_read:
        rows = differences(Snapshot(before), now)
    if not (rows or errors or is_new):
        return None
    causes = [_cause(row, rows, now) for row in rows]
    return Effect(path, "added" if is_new else "changed", rows, causes, errors)


def _of_no_file(trial: ConfigLoad) -> Result:
    loader = trial.loader.replace(NATIVE)
    return loader.attempt(loader.merge(Request()), construct=False)


def _cause(row: Difference, rows: list[Difference], after: Snapshot) -> Origin:
    """A computed value changes because of one that went into it."""
    by_key, seen = {other.key: other for other in rows}, set[str]()
    while row.right and row.key not in seen:
        seen.add(row.key)
        try:
            parts = after.history.inputs(after.history.find(row.key))
        except ConfigError:
            break
        keys = [dotted(key) for _, inputs in parts for key, _ in inputs]
        last = row.key.rpartition(".")[2]
        row = next((by_key[name] for key in keys for name in (key, f"{key}.{last}") if name in by_key), row)
    step = row.right or row.left
    assert step is not None
    return step.origin
