import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
from typing import Annotated
import setpoint
from setpoint import Alias, Positional, Secret
{}
if __name__ == "__main__":
    setpoint.cli(main, run_dir="runs")
"""


@pytest.fixture
def run_script(write):
    """Launch a `train.py` with this `main`. Gives what it has printed, and all that the runs have stored."""

    def run_script(main, words):
        write("train.py", SCRIPT.format(main))
        done = subprocess.run([sys.executable, "train.py", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        stored = (path.read_text() for path in Path("runs").rglob("*") if path.is_file())
        return "\n".join([done.stdout, done.stderr, *stored])

    return run_script
