"""The values that say where a process runs, and not what it does."""

from __future__ import annotations

import os

from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.spans import DEFAULTS, FLAGS
from setpoint.formats.nodes import KeyPath
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.readers.dispatch import is_parser
from setpoint.schema.shapes import REQUIRED
from setpoint.values.trees import leaves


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
    found, path = placed_defaults(snapshot), ("local_rank",)
    field, node = snapshot.result.draft.section.fields.get(path[0]), snapshot.result.navigator.node_at(path)
    if field and field.default is not REQUIRED and (node is None or not DEFAULTS < node.source.rank < FLAGS):
        found.add(path)
    return found
