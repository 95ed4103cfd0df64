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
    floor, ours = (rows[1:] for rows in samples.values())  # the first round fills the bytecode cache
    cold, warm, megabytes = map(statistics.median, zip(*ours, strict=True))
    # The machine's speed drifts, so each process is compared with the one that ran just before it.
    cold_ratio, warm_ratio = (
        statistics.median(our[column] / its[column] for its, our in zip(floor, ours, strict=True)) for column in (0, 1)
    )
    print(
        f"launch, {size:,} fields: cold {cold * 1e3:.1f} ms ({cold_ratio:.2f}x the floor), "
        f"warm {warm * 1e3:.2f} ms ({warm_ratio:.2f}x), "
        f"memory {megabytes - statistics.median(row[2] for row in floor):+.1f} MB"
    )


if __name__ == "__main__":
    compare(500)
    compare(5000)
