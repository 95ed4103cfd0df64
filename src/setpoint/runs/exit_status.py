"""Completes the record of a run that SystemExit ended: `python -m ... FOLDER`, with the exit status as its input."""

from __future__ import annotations

import sys

from setpoint.diagnostics.model import ConfigError
from setpoint.processes import cause_of
from setpoint.runs import attempts, files
from setpoint.runs.exits import UNKNOWN
from setpoint.secrets.mask import inherited_mask


def main(folder: str) -> None:
    status = sys.stdin.buffer.read(1)  # none if the process was killed as it shut down
    record = files.read_record(folder)
    if not status or record.get("status") != UNKNOWN.status:
        return
    ending = ("failed", f"it {cause_of(status[0])}") if status[0] else ("done", "")
    try:
        attempts.conclude(folder, *ending, record["seconds"], inherited_mask())
    except ConfigError as error:
        print(error, file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
