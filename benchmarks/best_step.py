"""`runs --best` over 1,000 runs of 10,000 rows, against parsing their lines with `json`."""

import json
import random
import sys
import tempfile
from pathlib import Path

from _measure import measure

RUNS, ROWS = 1000, 10_000
PARSE = """
import json, os

for folder in os.scandir("runs"):
    with open(f"{folder.path}/metrics.jsonl") as file:
        for line in file:
            json.loads(line)
"""


def write_runs(home):
    """Each row has the metric. One run in ten has failed."""
    stream = random.Random(0)
    rows = [{"step": step, "loss": 1 + stream.random(), "accuracy": stream.random()} for step in range(ROWS)]
    lines = [json.dumps(row) + "\n" for row in rows]
    for number in range(RUNS):
        (folder := home / f"{number:04}").mkdir(parents=True)
        own = [*lines]
        own[number] = json.dumps(rows[number] | {"loss": 1 / (number + 2)}) + "\n"
        (folder / "metrics.jsonl").write_text("".join(own))
        (folder / "config.yaml").write_text(f"lr: {number // 5}\nseed: {number % 5}\n")
        (folder / "status.json").write_text(json.dumps({"status": "done" if number % 10 else "failed"}))
        (folder / "result.json").write_text(lines[-1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder, "runs"))
        best = [sys.executable, "-m", "setpoint", "runs", "runs", "--metric=loss", "--best", "--format=json"]
        rounds = [(measure([sys.executable, "-c", PARSE], folder), measure(best, folder)) for _ in range(3)]
        parsing, (seconds, megabytes, output) = (min(times) for times in zip(*rounds, strict=True))
        assert [run["result"]["step"] for run in json.loads(output)["runs"]] == list(reversed(range(RUNS)))
        print(f"best step: parsing {RUNS:,} runs of {ROWS:,} rows takes {parsing[0]:.1f} s (the target is 2x, 100 MB)")
        print(f"best step: --best takes {seconds:.1f} s, {seconds / parsing[0]:.2f}x, {megabytes:.0f} MB")
