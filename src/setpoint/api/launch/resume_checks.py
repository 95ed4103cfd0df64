"""How a resumed run differs from the one that was saved, and the differences that are refused."""

from __future__ import annotations

import os
from collections.abc import Iterator

from setpoint.api.launch.resumption import Resumption
from setpoint.api.launch.run_inputs import computes_variable
from setpoint.api.saving.differences import Difference, differences
from setpoint.api.saving.placement import left_to_launcher
from setpoint.api.saving.plain_data import json_safe
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.engine.history import Step
from setpoint.engine.loader import Loader
from setpoint.engine.restoring import with_marks_filled_from
from setpoint.formats.calls import calls_in, is_outside_call, reads_variable
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, dotted, is_within
from setpoint.output.explanation import shown
from setpoint.schema.encoder import has_secret, texts_of
from setpoint.schema.shapes import TARGET_KEYS
from setpoint.storage import home_expanded
from setpoint.values.markers import Fixed


def changes(resumption: Resumption, snapshot: Snapshot) -> list[Difference]:
    """The settings that the launch changes. Raises ConfigError for those that it may not, or did not ask to."""
    loader = Loader(snapshot.result.options.replace(environment={}))
    saved = loader.merge(Request([resumption.saved]))
    before = loader.decode(with_marks_filled_from(saved, snapshot.result.merged.root))
    found = [
        change
        for change in differences(Snapshot(before), snapshot)
        if not any(step and has_secret(step.value) for step in (change.left, change.right))  # the file lacks secrets
    ]
    by_launcher = left_to_launcher(snapshot)
    found = [change for change in found if (change.key,) not in by_launcher]
    changed = [split_key(change.key) or () for change in found]
    fixed = {place.path for each in (before, snapshot.result) for place in each.navigator.marked_places(Fixed)}
    around = {path[:end] for path in fixed for end in range(len(path))}
    refused = [
        *(_fixed(each) for path, each in zip(changed, found, strict=True) if is_within(path, fixed) or path in around),
        *_lost_values(resumption, snapshot, changed),
        *_moved_paths(resumption, snapshot, changed),
    ]
    if refused:
        raise ConfigError(refused)
    return found


def remarks(resumption: Resumption, snapshot: Snapshot) -> Iterator[str]:
    """On what the run does not take from the environment that it is in now."""
    inputs = resumption.inputs
    if kept := _changed_variables(resumption):
        yield f"the config keeps the run's own value of {listed(kept)}; set its keys to change that"
    if snapshot.is_raw and not inputs.attempt:
        unknown = [
            dotted(path)
            for path, text in snapshot.templates.items()
            if any(reads_variable(call) or is_outside_call(call, text) for call in calls_in(text))
        ]
        if unknown:
            yield f"the run has no record of {listed(unknown)}, so check what its references give now"


def _changed_variables(resumption: Resumption) -> list[str]:
    return [name for name, value in resumption.inputs.variables.items() if os.environ.get(name) != value]


def _fixed(change: Difference) -> Diagnostic:
    message = (
        f"`{change.key}` is fixed for this run, but would change from {_value(change.left)} to {_value(change.right)}"
    )
    notes = [f"the run has it from {change.left.origin}"] if change.left else []
    detail = Detail(notes=notes, help="leave it as it was, or start a new run")
    return Diagnostic("fixed-setting", "error", message, change.right.origin if change.right else None, _detail=detail)


def _value(step: Step | None) -> str:
    return f"`{shown(step.value)}`" if step else "nothing"


def _lost_values(resumption: Resumption, snapshot: Snapshot, changed: list[KeyPath]) -> Iterator[Diagnostic]:
    """Those that no file could hold, and that the launch has neither given again nor done away with."""
    inputs = resumption.inputs
    replaced = [path[:-1] if path[-1:] and path[-1] in TARGET_KEYS else path for path in changed]

    def is_unset(path: KeyPath) -> bool:
        return not snapshot.result.navigator.is_overridden(path) and not any(
            path[:end] in replaced for end in range(len(path))
        )

    for key in inputs.secrets:
        if is_unset(split_key(key) or (key,)):
            yield _lost(f"the run had the secret `{key}`, which is not stored", "give it again, or set it to nothing")
    for key, was in inputs.unnamed.items():
        path = split_key(key) or (key,)
        if is_unset(path) and json_safe(snapshot.data_at(path)) != was:
            yield _lost(f"the run had `{was}` as `{key}`, which could not be saved", "give its preset again, or set it")
    if snapshot.is_raw and computes_variable(snapshot.templates.values()) and (names := _changed_variables(resumption)):
        yield _lost(f"the run had another value of {listed(names)}", "set it as the run's `.inputs.json` has it")


def _moved_paths(resumption: Resumption, snapshot: Snapshot, changed: list[KeyPath]) -> Iterator[Diagnostic]:
    """A project may be moved as a whole, with its runs."""
    then, inputs = resumption.launches[-1].get("cwd"), resumption.inputs
    if not isinstance(then, str) or "\0" in then or os.path.realpath(then) == os.getcwd():
        return
    if inputs.location == location_of(resumption.records) or not (inputs.location or os.path.isdir(then)):
        return
    keys = [
        dotted(path)
        for path, text in texts_of(snapshot.data)
        if not is_within(path, changed) and _is_moved(text, then, is_path=_is_path(snapshot, path))
    ]
    keys += [f"${name}" for name, text in inputs.variables.items() if snapshot.is_raw and _is_moved(text or "", then)]
    if keys:
        message = f"the run has {listed(keys)} relative to `{then}`, which is not the working folder"
        yield _lost(message, "resume it from there, or give absolute paths")


def location_of(records: str) -> str:
    try:
        return os.path.relpath(os.path.realpath(records))
    except ValueError:  # on another drive
        return os.path.realpath(records)


def _is_moved(text: str, then: str, *, is_path: bool = False) -> bool:
    """Any text counts as a path if it names a file from either folder."""
    if not text or not text.isprintable() or os.path.isabs(home_expanded(text)):
        return False
    old, new = os.path.join(then, text), os.path.abspath(text)
    is_path = is_path or os.path.exists(old) or os.path.exists(new)
    return is_path and os.path.realpath(old) != os.path.realpath(new)


def _is_path(snapshot: Snapshot, path: KeyPath) -> bool:
    return any(getattr(shape, "is_path", False) for shape in snapshot.catalog.shape_at(path).alternatives())


def _lost(message: str, remedy: str) -> Diagnostic:
    return Diagnostic("cannot-resume", "error", message, _detail=Detail(help=remedy))
