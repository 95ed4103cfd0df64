"""The values that say where a process runs, and not what it does."""

from __future__ import annotations

import os

from setpoint.api.saving.snapshots import Snapshot
from setpoint.formats.edits import OFFER
from setpoint.formats.nodes import KeyPath
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.readers.dispatch import is_parser
from setpoint.schema.shapes import REQUIRED
from setpoint.values.trees import leaves

_ALONE = (-1, 0, 1, "localhost", "127.0.0.1")  # the defaults without a launcher. With another, `rank` may be LoRA's.


def placed_defaults(snapshot: Snapshot) -> set[KeyPath]:
    """A default such as `os.environ["MASTER_ADDR"]` is told by its name and its value."""
    found = set()
    for path, value in leaves(snapshot.data):
        variable = path[-1].upper() if path else ""
        is_equal = variable in os.environ and is_placement(variable) and str(value) == os.environ[variable]
        if is_equal and not snapshot.result.navigator.is_overridden(path):
            found.add(path)
    return found


def left_to_launcher(snapshot: Snapshot) -> set[KeyPath]:
    """A parser has no `Env` fields. Saved, these would give every rank of a rerun the first one's place."""
    if not is_parser(snapshot.catalog.schema):
        return set()
    result, found = snapshot.result, placed_defaults(snapshot)
    by_launchers_flag = {edit.path for edit in result.merged.request.edits if edit.action == OFFER}
    for name, field in result.draft.section.fields.items():
        if is_placement(name.upper()) and field.default is not REQUIRED:
            is_alone = field.default in _ALONE and not result.navigator.is_overridden((name,))
            if is_alone or (name,) in by_launchers_flag:
                found.add((name,))
    return found
