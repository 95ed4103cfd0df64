import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from long_forms import slow_after
from waiting import interruptible, is_running, until

from setpoint.runs import locks
from setpoint.tools.sweep import folders
from setpoint.tools.sweep.jobs import Warden
from setpoint.tools.sweep.model import RunJob

JOB = """
import os, signal, subprocess, time
from pathlib import Path

def announce():
    # One process is in its own session, has lost its parent, and ignores SIGTERM.
    script = "trap '' TERM; sleep 99 >/dev/null 2>&1 & echo $!"
    stray = subprocess.check_output(["sh", "-c", script], start_new_session=True)
    Path("pids.tmp").write_text(f"{os.getpid()} {int(stray)}")
    os.rename("pids.tmp", "pids")

def polite(cfg: dict):
    asked = []
    signal.signal(signal.SIGTERM, lambda *_: asked.append(1))
    announce()
    while not asked:
        time.sleep(0.01)
    time.sleep(0.2)
    Path("checkpoint").write_text(str(len(asked)))
    return "partial"

def deaf(cfg: dict):
    signal.signal(signal.SIGTERM, lambda *_: None)
    announce()
    return sum(range(10**13))
"""


@contextmanager
def started(write, function, *words):
    write("job.py", JOB)
    command = [sys.executable, "-m", "setpoint", "sweep", f"job.py:{function}", "--out=out", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=interruptible, text=True) as sweep:
        until(Path("pids").exists)
        yield sweep
    until(lambda: not any(map(is_running, Path("pids").read_text().split())), 20)


def status():
    [file] = Path("out").glob("*/status.json")
    return json.loads(file.read_text())["status"]


@pytest.mark.parametrize("number", slow_after(1, [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
def test_a_stopped_run_saves_and_is_not_done(write, number):
    with started(write, "polite", "--grace=1.5") as sweep:
        sweep.send_signal(number)
    assert Path("checkpoint").read_text() == "1"
    until(lambda: status() == "pending", 5)


@pytest.mark.slow
def test_a_timeout_is_gentle_too(write):
    with started(write, "polite", "--grace=1.5", "--timeout=2.5"):
        pass
    assert (Path("checkpoint").exists(), status()) == (True, "timeout")


def test_a_long_c_call_does_not_outlive_a_killed_sweep(write):
    with started(write, "deaf", "--grace=0.2") as sweep:
        sweep.kill()
    until(lambda: status() == "pending", 5)


def test_a_second_ctrl_c_does_not_wait(write):
    with started(write, "deaf", "--grace=600") as sweep:
        sweep.send_signal(signal.SIGINT)
        assert [sweep.stderr.readline(), sweep.stderr.readline()][1].startswith("stopping the runs; they have 600 s")
        until(lambda: sweep.send_signal(signal.SIGINT) or sweep.poll() is not None, 20)


def test_a_run_that_is_given_up_before_it_begins_keeps_its_record(tmp_path):
    """As when Ray kills a worker whose warden is still starting, and the sweep records the loss."""
    folder = tmp_path / "run"
    lock = locks.acquire(str(folder))  # so the warden cannot be first
    warden = Warden(RunJob(str(folder), str(tmp_path), str(tmp_path), None, 1, ("sleep", "99")))
    warden.stop()
    folders.record(str(folder), "crashed", "it was lost")
    lock.release()
    assert warden.wait() == ""
    assert json.loads((folder / "status.json").read_text()) == {"status": "crashed", "error": "it was lost"}
    assert {path.name for path in folder.iterdir()} == {".lock", "status.json"}
