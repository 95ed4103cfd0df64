"""A full disk, a read-only folder and a dead stream lose no file and print no traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from long_forms import slow_after

TABLE = Path(__file__).parents[2] / "examples" / "tuned.yaml"
JOB = """
from dataclasses import dataclass
from typing import Annotated
import setpoint

@dataclass
class Train:
    '''A job.

    Attributes:
        lr: The rate.
        gone: No such field.
    '''
    lr: Annotated[float, setpoint.Renamed("rate")] = 0.1

def train(cfg: Train):
    return cfg.lr

if __name__ == "__main__":
    try:
        setpoint.save(setpoint.cli(Train), "disk/old.yaml")
    except setpoint.ConfigError as error:
        raise SystemExit(str(error))
"""
SCHEMA = "--schema=job.py:Train"
SWEEP = "-m setpoint sweep job.py:train --grid=lr=1"


@pytest.fixture(autouse=True)
def files(write, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    write("job.py", JOB)
    write("table.yaml", TABLE.read_bytes())
    write("disk/old.yaml", "rate: 1\n")
    write("disk/page.md", "```pycon\n>>> 1 + 1\n3\n```\n")
    write("disk/plot.svg", "<svg/>")


def on_a_small_disk(spoil, words):
    """Run with `disk` as a file system of its own, and copy what is left of it to `after`."""
    script = f"""
        cp -r disk before && mount -t tmpfs -o size=64k,nr_inodes=64 none disk && cp -r before/. disk || exit 99
        {spoil}
        "$@"; status=$?
        rm -f disk/filler*; cp -r disk after; exit $status
    """
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", sys.executable, *words.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert done.returncode in (1, 2) and "Traceback" not in output, output
    left = {path.name: path.read_bytes() for path in Path("after").rglob("*") if path.is_file()}
    left.pop(".lock", None)
    assert left == {path.name: path.read_bytes() for path in Path("before").iterdir()}
    return output


SPOILERS = {
    "full": "cat /dev/zero > disk/filler 2> /dev/null",
    "read-only": "mount -o remount,bind,ro disk",
}


@pytest.mark.parametrize("spoiler", slow_after(1, SPOILERS))
@pytest.mark.parametrize(
    "words",
    slow_after(
        2,
        [
            "job.py",
            f"-m setpoint migrate disk/old.yaml {SCHEMA} --write",
            "-m setpoint examples disk/page.md --update",
            "-m setpoint examples disk/page.md --junit=disk/plot.svg",
            "-m setpoint tuned export table.yaml --out=disk/old.yaml",
            f"{SWEEP} --out=disk/runs",
            f"{SWEEP} --out=runs --plot=disk/plot.svg",
        ],
    ),
)
def test_a_file_that_cannot_be_written(spoiler, words):
    if "--plot" in words:
        pytest.importorskip("matplotlib")
    output = on_a_small_disk(SPOILERS[spoiler], words)
    assert "cannot be written" in output or "error[cannot-update]" in output, output


def test_no_room_for_temporary_files():
    done = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$0" -B -m setpoint examples disk/page.md', sys.executable],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.partition(":")[0]) == (2, "error[unwritable-file]"), done.stderr


STATUSES = {
    "job.py --help": 0,
    "-m setpoint --help": 0,
    f"-m setpoint show disk/old.yaml {SCHEMA}": 0,
    "job.py --rate=1 --print-config": 0,
    "-m setpoint --version": 0,
    "-m setpoint tuned export --help": 0,
    f"-m setpoint check disk/old.yaml {SCHEMA}": 0,
    "-m setpoint explain disk/old.yaml rate": 0,
    "-m setpoint diff disk/old.yaml rate=2": 1,
    f"-m setpoint migrate disk/old.yaml {SCHEMA}": 1,
    "-m setpoint lint job.py": 1,
    "-m setpoint examples disk/page.md": 1,
    "-m setpoint tuned export table.yaml": 0,
    f"{SWEEP} --out=runs": 0,
}


@pytest.mark.parametrize(("words", "status"), slow_after(3, STATUSES.items()))
def test_a_stream_that_cannot_be_written(words, status):
    def ended(redirection, **streams):
        command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, *words.split()]
        return subprocess.run(command, text=True, **streams)

    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        assert ended("2>&1", stdout=pipe).returncode == status
    assert ended(">&- 2>&-").returncode == status
    assert ended("> /dev/null 2> /dev/full").returncode == status
    full = ended("> /dev/full", stderr=subprocess.PIPE)
    assert full.returncode == 2
    assert full.stderr.endswith("error[unwritable-file]: the output cannot be written: No space left on device\n")


def test_temporary_files_run_out_while_examples_run():
    inodes = "for n in $(seq 64); do touch disk/filler$n 2> /dev/null; done; rm disk/filler1 disk/filler2"
    output = on_a_small_disk(f"{inodes}; export TMPDIR=$PWD/disk", "-m setpoint examples disk/page.md")
    assert "No space left on device" in output
