"""Times `setpoint lint` over all of megatron-core. The target is 5 s and 400 MB."""

import sys
from pathlib import Path

from _measure import measure


def main():
    folder = Path(__file__).parent.parent / ".cache" / "sources" / "megatron"
    if not folder.is_dir():
        print("lint: skipped, as `make peers` has not been run")
        return
    command = [sys.executable, "-m", "setpoint", "lint", str(folder)]
    seconds, megabytes, _ = min(measure(command, statuses=(0, 1)) for _ in range(3))
    files = len(list(folder.rglob("*.py")))
    print(f"lint of {files} files: {seconds:.2f} s, {megabytes:.0f} MB (the target is 5 s, 400 MB)")


if __name__ == "__main__":
    main()
