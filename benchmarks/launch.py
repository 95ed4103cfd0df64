"""One file and ten overrides become a typed config. The floor is PyYAML's C loader on that file, unchecked."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from _measure import measure
from _workload import write_workload

ROUNDS = 41
FLAGS = [f"--part{section}.{name}=7" for section in range(5) for name in ("f0", "f5")]
JOBS = {
    "floor": ("yaml", "yaml.load(open('run.yaml', 'rb'), yaml.CSafeLoader)", "result['part9']['f0'] == 2048"),
    "setpoint": (
        "setpoint",
        f"setpoint.cli(Run, {['run.yaml', *FLAGS]})",
        "(result.part4.f5, result.part9.f0) == (7, 2048)",
    ),
}
SCRIPT = """
import json, time, timeit, typing
from schema import Run
start = time.perf_counter()
import {0}
result = {1}
cold = time.perf_counter() - start
assert {2}
print(json.dumps([cold, min(timeit.repeat(lambda: {1}, "import gc; gc.enable()", number=1, repeat=5))]))
"""


def compare(size):
    samples = {name: [] for name in JOBS}
    with tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder), size)
        for _ in range(ROUNDS + 1):
            for name, job in JOBS.items():
                _, megabytes, output = measure([sys.executable, "-c", SCRIPT.format(*job)], folder)
                samples[name].append((*json.loads(output), megabytes))
    # The first round fills the bytecode cache.
    floor, ours = ([statistics.median(column) for column in zip(*rows[1:], strict=True)] for rows in samples.values())
    print(
        f"launch, {size:,} fields: cold {ours[0] * 1e3:.1f} ms ({ours[0] / floor[0]:.2f}x the floor), "
        f"warm {ours[1] * 1e3:.2f} ms ({ours[1] / floor[1]:.2f}x), memory {ours[2] - floor[2]:+.1f} MB"
    )


if __name__ == "__main__":
    compare(500)
    compare(5000)
