"""The process of one Slurm job: `python -m ... FILE INDEX` carries out that one of the jobs in the file.

To end a job, Slurm sends SIGTERM either to this process alone or to all below it too, as its `ProctrackType` has it.
The warden stands where the run does, so it gets that signal exactly if the run does. Otherwise it is told from here.
"""

from __future__ import annotations

import dataclasses
import json
import os
import signal
import sys
import time
from collections.abc import Iterable

from setpoint.runs.files import read_record
from setpoint.storage import write_atomically
from setpoint.tools.sweep.jobs import Warden
from setpoint.tools.sweep.model import RunJob
from setpoint.tools.sweep.warden import SIGNAL_SPREAD, job_from

_SECRETS = "SETPOINT_SWEEP_SECRETS"
_LONGEST_VARIABLE = 120_000  # Linux starts no program that has a variable of 128 KiB


def pack(jobs: Iterable[RunJob], path: str) -> tuple[int, dict[str, str]]:
    """Write as many of the jobs as one variable can hold the secrets of. Returns their number, and that variable."""
    places: dict[str, int] = {}  # most runs have the same secrets
    entries: list[object] = []
    length = 0
    for job in jobs:
        if (secrets := json.dumps(job.secrets)) not in places:
            length += len(secrets) + 1
            if entries and length > _LONGEST_VARIABLE:
                break
            places[secrets] = len(places)
        entries.append(dataclasses.asdict(job) | {"secrets": places[secrets]})
    write_atomically(path, json.dumps(entries))
    return len(entries), {_SECRETS: f"[{','.join(places)}]"}


def main(path: str, index: str) -> int:
    with open(path, "rb") as file:
        fields = json.load(file)[int(index)]
    job = job_from(fields | {"secrets": json.loads(os.environ.pop(_SECRETS))[fields["secrets"]]})
    if job.call:  # it is called once. Lightning would take this to mean that srun has started the other ranks.
        os.environ.pop("SLURM_NTASKS", None)
    warden = Warden(job, is_signalled_too=True)

    def pass_on(number: int, frame: object) -> None:
        time.sleep(SIGNAL_SPREAD)
        warden.stop()

    signal.signal(signal.SIGTERM, pass_on)
    if loss := warden.wait():
        print(loss, file=sys.stderr)
    return int(bool(loss) or read_record(job.folder).get("status") == "pending")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
