"""A run's status is how its program ended."""

import sys

import pytest
from launching import python, read, runs, slurm_job
from long_forms import slow_after

PROGRAM = """
import atexit, os, resource, signal, sys
import setpoint

class Terminated(SystemExit): ...

def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

def caught(number):
    signal.signal(number, lambda *_: None)
    signal.raise_signal(number)

def train(end: str = "pass", lr: float = 1):
    assert sys.exit.__module__ == "sys"
    atexit.register(print, "the program's own clean-up")
    setpoint.record(loss=0.8125)
    exec(end)

if os.environ["CALLS"]:
    setpoint.cli(train, run_dir="runs")
else:
    train(**setpoint.cli(dict, default={"end": ""}, run_dir="runs"))
"""
SWALLOWED = "try: sys.exit(0)\nexcept SystemExit: pass\nraise SystemExit(3)"
WORKER_ENDED = "signal.signal(15, lambda *_: os._exit(0))\nif not os.fork(): signal.raise_signal(15)\nos.wait()"

pytestmark = pytest.mark.parametrize("calls", ["", "1"], ids=["script", "function"])


@pytest.mark.skipif(sys.platform != "linux", reason="optional: only the GNU C library tells the exit status")
@pytest.mark.parametrize(
    ("end", "code", "status"),
    slow_after(
        6,
        [
            ("pass", 0, "done"),
            ("sys.exit(0)", 0, "done"),
            ("raise SystemExit", 0, "done"),
            ("sys.exit('no data')", 1, "failed"),
            (SWALLOWED, 3, "failed"),
            ("1/0", 1, "failed"),
            ("caught(signal.SIGTERM)", 0, "stopped"),
            ("caught(signal.SIGTERM); raise Terminated", 0, "stopped"),
            ("caught(signal.SIGINT); sys.exit(1)", 1, "stopped"),
            ("caught(signal.SIGINT)", 0, "stopped"),
            ("caught(signal.SIGUSR1)", 0, "done"),
            (WORKER_ENDED, 0, "done"),
        ],
    ),
)
def test_the_status(write, calls, end, code, status):
    python(write("train.py", PROGRAM), f"--end={end}", status=code, CALLS=calls)
    [folder] = runs()
    assert read(folder, "status.json")["status"] == status
    assert [read(folder, path.name) for path in folder.glob("result.json")] == [{"loss": 0.8125}] * (status == "done")


@pytest.mark.parametrize("more", ["", "; sys.exit(0)", "; setpoint.record(loss=0.8125)"])
def test_a_result_that_the_disk_refuses_is_printed_and_the_program_fails(write, calls, more):
    done = python(write("train.py", PROGRAM), f"--end=fill_the_disk(){more}", status=1, CALLS=calls)
    assert "its result was {'loss': 0.8125}" in done.stderr
    assert done.stdout == "the program's own clean-up\n"


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_run_is_not_done_if_another_rank_raises(write, calls, order):
    for rank in order:
        python(write("train.py", PROGRAM), f"--end=1 / {1 - rank}", status=rank, CALLS=calls, **slurm_job(0, rank, 2))
    record = read(runs()[0], "status.json")
    assert (record["status"], record["error"]) == (
        "failed",
        "another rank failed with ZeroDivisionError: division by zero",
    )


def test_a_program_may_empty_its_folder(write, calls):
    empties = "import shutil; shutil.rmtree('out'); os.mkdir('out'); setpoint.record(loss=1)"
    write("out/old.txt")
    python(write("train.py", PROGRAM), f"--end={empties}", "--run-folder=out", CALLS=calls)
    [folder] = runs("out")
    assert read(folder, "result.json") == {"loss": 1} and "rmtree" in (folder / "config.yaml").read_text()
