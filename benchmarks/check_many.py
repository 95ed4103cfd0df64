"""Times `setpoint check` over PaddleDetection's 770 config files. The target is 3 s and 150 MB."""

import os
import sys
from pathlib import Path

from _measure import measure


def main():
    if not os.environ.get("SETPOINT_CORPUS"):
        print("check: skipped, as SETPOINT_CORPUS is not set")
        return
    folder = Path(os.environ["SETPOINT_CORPUS"], "configs", "paddledetection")
    files = sorted(str(file.relative_to(folder)) for file in folder.rglob("*.y*ml"))
    command = [sys.executable, "-m", "setpoint", "check", "--tolerate", "duplicate-key", *files]
    seconds, megabytes, _ = min(measure(command, cwd=folder) for _ in range(3))
    print(f"check of {len(files)} files: {seconds:.2f} s, {megabytes:.0f} MB (the target is 3 s, 150 MB)")


if __name__ == "__main__":
    main()
