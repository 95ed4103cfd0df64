"""The values that say where a process runs, and not what it does."""

from __future__ import annotations

import os

from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.spans import DEFAULTS, FLAGS
from setpoint.formats.nodes import KeyPath
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.parser_parts import LOCAL_RANK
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
    found, draft = placed_defaults(snapshot), snapshot.result.draft
    for name, field in draft.section.fields.items():
        if not is_placement(name.upper()) or field.default is REQUIRED:
            continue
        node = snapshot.result.navigator.node_at((name,))
        rank = DEFAULTS if node is None else node.source.rank
        if (rank == DEFAULTS and field.default in _ALONE) or (rank == FLAGS and name == LOCAL_RANK):
            found.add((name,))
    return found
