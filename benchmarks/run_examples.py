"""All the examples of Paddle's tensor functions, layers and layer functions, against a fresh Python for each."""

import importlib.util
import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from _measure import measure

OFFLINE = [sys.executable, Path(__file__).resolve().parents[1] / "tests" / "offline.py"]
COMMAND = [*OFFLINE, sys.executable, "-m", "setpoint", "examples", "--jobs=2", "--format=json"]


def paddle(folder):
    start_up = statistics.median(measure([sys.executable, "-c", "import paddle"])[0] for _ in range(5))
    targets = ["paddle.tensor", "paddle.nn.layer", "paddle.nn.functional"]
    seconds, megabytes, output = measure([*COMMAND, "--preset=paddle", *targets], folder, (0, 1))
    statuses = Counter(row["status"] for row in json.loads(output)["results"])
    blocks = statuses.total() - statuses["nocode"] - statuses["bad"]
    print(
        f"examples, Paddle: {blocks} blocks run in {seconds:.1f} s and {megabytes:.0f} MB; importing takes "
        f"{start_up:.2f} s, so {blocks * start_up / seconds:.0f}x faster (the target is 50x); "
        f"{dict(statuses)}"
    )


def growth(folder):
    for count in (500, 5000):
        Path(folder, "many.py").write_text(
            "".join(f'def f{n}():\n    """\n    >>> {n}\n    {n}\n    """\n' for n in range(count))
        )
        seconds, megabytes, _ = measure([*COMMAND, "many.py"], folder)
        print(f"examples, {count:,} small blocks: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if importlib.util.find_spec("paddle"):
            paddle(scratch)
        else:
            print("examples, Paddle: skipped; run `make peers` first")
        growth(scratch)
