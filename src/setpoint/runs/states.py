"""How a run stands, as anyone who reads its folder can tell."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from setpoint.runs import files, locks

STATUSES = ("pending", "running", "done", "failed", "crashed", "timeout", "pruned", "stopped", "exited")


class State(NamedTuple):
    status: str
    error: str
    result: Any  # None unless it is done
    record: dict[str, Any]  # all of its status file
    damaged: str = ""  # the name of a file that could not be read


def state_of(folder: str) -> State:
    """A run whose status or result cannot be read is still to do."""
    record = files.read_record(folder)
    status, error = record.get("status"), str(record.get("error", ""))
    if status not in STATUSES:
        return State("pending", "", None, {}, files.STATUS)
    if status == "running" and not locks.is_held(folder):
        if files.read_record(folder) != record:  # it has just ended
            return state_of(folder)
        # A launcher kills the first rank once another has failed.
        error = str(files.read_record(folder, files.RANK_FAILURE).get("error", ""))
        status, error = ("failed", error) if error else ("crashed", "its process ended without a record")
    if status != "done":
        return State(status, error, None, record)
    if "result" in record:
        return State(status, error, record["result"], record)
    result = files.read_json(os.path.join(folder, files.RESULT), Ellipsis)
    if result is Ellipsis:
        return State("pending", "", None, record, files.RESULT)
    return State(status, error, result, record)
