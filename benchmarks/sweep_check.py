"""Resolving and checking 1,000 points of the 500-field schema."""

import json
import sys
import tempfile
from pathlib import Path

from _measure import measure
from _workload import write_workload

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder), 500)
        Path(folder, "job.py").write_text("from schema import Run\ndef main(cfg: Run): ...\n")
        axes = [f"--grid=part{n}.f0={','.join(map(str, range(10)))}" for n in range(3)]
        command = [sys.executable, "-m", "setpoint", "sweep", "job.py:main", "run.yaml", *axes]
        seconds, megabytes, output = sorted(
            measure([*command, "--dry-run", "--format=json"], folder) for _ in range(3)
        )[1]
    points = len(json.loads(output)["runs"])
    print(f"sweep: {points:,} points checked in {seconds:.2f} s, {megabytes:.0f} MB (the target is 3 s, 200 MB)")
