"""Checking 1,000 points of the 500-field schema. The floor is PyYAML's C loader on their file 1,000 times."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from _measure import measure
from _workload import write_workload

FLOOR = "import yaml\nfor _ in range(1000): yaml.load(open('run.yaml', 'rb'), yaml.CSafeLoader)"
AXES = {
    "a grid": [f"--grid=part{n}.f0={','.join(map(str, range(10)))}" for n in range(3)],
    "a random sample": [*(f"--uniform=part{n}.f1=0,1" for n in range(3)), "--sample=1000"],
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder), 500)
        Path(folder, "job.py").write_text("from schema import Run\ndef main(cfg: Run): ...\n")
        for name, axes in AXES.items():
            sweep = [sys.executable, "-m", "setpoint", "sweep", "job.py:main", "run.yaml", *axes]
            times, ratios = [], []
            for _ in range(5):
                seconds, megabytes, output = measure([*sweep, "--dry-run", "--format=json"], folder)
                times.append(seconds)
                ratios.append(seconds / measure([sys.executable, "-c", FLOOR], folder)[0])
            print(
                f"sweep, {name}: {len(json.loads(output)['runs']):,} points in {statistics.median(times):.2f} s "
                f"({statistics.median(ratios):.2f}x the floor), {megabytes:.0f} MB"
            )
