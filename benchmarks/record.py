"""The memory of a run that calls `record` a million times, and of listing that run once it has failed."""

import sys
import tempfile
from pathlib import Path

from _measure import measure

JOB = """
import sys
import setpoint

cfg = setpoint.cli(dict, default={"steps": 0, "status": 0}, run_dir="runs")
for step in range(cfg["steps"]):
    setpoint.record(step=step, loss=1 / (step + 1), accuracy=step / cfg["steps"])
sys.exit(cfg["status"])
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(JOB)
        for steps, status in ((1_000, 0), (1_000_000, 0), (1_000_000, 1)):
            command = [sys.executable, "job.py", f"steps={steps}", f"status={status}"]
            seconds, megabytes, _ = measure(command, folder, (status,))
            print(
                f"record: {steps:9,} calls, status {status}: {seconds:.1f} s, {megabytes:.0f} MB (the target is 60 MB)"
            )
        seconds, megabytes, output = measure(
            [sys.executable, "-m", "setpoint", "runs", "runs", "--format=json"], folder
        )
        assert output.count('"step": 999999') == 2
        print(f"record: listing them takes {seconds:.1f} s, {megabytes:.0f} MB")
