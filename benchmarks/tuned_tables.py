"""Reading rocPRIM's headers, imports included. The argument is their folder, by default that of 7.2.4 in .cache."""

import statistics
import sys
from pathlib import Path

from _measure import measure

ROUNDS = 7
DEFAULT = Path(__file__).parent.parent / ".cache/rocprim/7.2.4/rocprim/device/detail/config"
READ = """
import sys, time, timeit
start = time.perf_counter()
from setpoint import tuned
imported = time.perf_counter() - start
tables = [tuned.read(path) for path in sys.argv[1:]]
assert all(len(table) and not table.diagnostics for table in tables)
"""
ALL = READ + "print(time.perf_counter() - start, sum(map(len, tables)))"
ONE = (
    READ
    + """
def ask():
    return tables[0].lookup("gfx90a", key_type="float32", value_type="int64")
assert ask().kind == "exact"
print(time.perf_counter() - start, imported, min(timeit.repeat(ask, number=2000, repeat=5)) / 2000)
"""
)


def medians(script, paths):
    runs = [measure([sys.executable, "-c", script, *map(str, paths)]) for _ in range(ROUNDS + 1)]
    # The first round fills the bytecode cache.
    rows = [(*map(float, output.split()), megabytes) for _, megabytes, output in runs[1:]]
    return [statistics.median(column) for column in zip(*rows, strict=True)]


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT
    if not (headers := sorted(folder.glob("*.hpp"))):
        raise SystemExit(f"there are no headers in {folder}")
    largest = max(headers, key=lambda path: path.stat().st_size)
    seconds, imported, repeated, _ = medians(ONE, [largest])
    print(f"the largest header ({largest.name}), read and answered: {seconds * 1e3:.0f} ms (target 150)")
    print(f"  of which importing setpoint: {imported * 1e3:.0f} ms")
    seconds, entries, megabytes = medians(ALL, headers)
    print(f"{len(headers)} headers, {entries:,.0f} entries: {seconds:.2f} s, {megabytes:.0f} MB (targets 2 and 200)")
    print(f"a repeated look-up: {repeated * 1e6:.1f} microseconds (target 50)")
