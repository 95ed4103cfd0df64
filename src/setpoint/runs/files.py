"""The files in a run's folder. `docs/reference/folders.md` describes the format."""

from __future__ import annotations

import json
import os
from typing import Any

from setpoint.formats.run_layout import CONFIG as CONFIG
from setpoint.formats.run_layout import SAVED as SAVED
from setpoint.formats.run_layout import STATUS as STATUS
from setpoint.formats.run_layout import config_of as config_of
from setpoint.formats.run_layout import is_run as is_run
from setpoint.storage import write_atomically

LAUNCH = "launch.json"
CHANGES = "uncommitted.diff"
NEW_SOURCE = "untracked.diff"
METRICS = "metrics.jsonl"
RESULT = "result.json"
LOG = "log.txt"
OWN_LOG = ".log.txt"  # a launch's, of which that is a copy
MOVED_LOG = "setpoint.log"  # the same, where the program has a `log.txt` of its own
ATTEMPTS = "attempts"
LOCK = ".lock"
LAUNCHES = ".launches"  # beside the runs: where the ranks of a launch meet
INPUTS = ".inputs.json"
LAST_RANK = ".last-rank.json"  # the same, of the last rank
RANK_FAILURE = ".rank-failure.json"  # what a rank other than the first has raised
MIXED = ".mixed"  # a worker of a sweep's run began after the code had changed
PLANNED = ".planned.yaml"  # the config as a sweep wrote it, where the run has since completed it
STOP = ".stop"  # a search asks the run to stop


def read_json(path: str, otherwise: Any = None) -> Any:
    """`otherwise` stands for a file that is absent or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError, RecursionError):
        return otherwise


def read_record(folder: str, name: str = STATUS) -> dict[str, Any]:
    record = read_json(os.path.join(folder, name))
    return record if isinstance(record, dict) else {}


def write_json(path: str, data: Any) -> None:
    write_atomically(path, json.dumps(data, indent=2) + "\n")


def update_status(folder: str, **entries: Any) -> None:
    write_json(os.path.join(folder, STATUS), read_record(folder) | entries)
