"""A folder has one holder, with the kernel's locks and without."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from launching import AS_WINDOWS, NO_LOCKS, customised, living, python, runs, slurm_job
from waiting import until

from setpoint.runs import locks

PROGRAM = """
import os, sys, setpoint

def train(lr: float = 1, waits: bool = False):
    print(os.environ["SETPOINT_RUN_DIR"], flush=True)
    if waits:
        sys.stdin.read()

if __name__ == "__main__":
    setpoint.cli(train, run_dir="runs")
"""
COUNTER = """
from pathlib import Path
from setpoint.runs import locks

for _ in range(30):
    lock = locks.acquire("folder", patience=100)
    Path("count").write_text(str(int(Path("count").read_text()) + 1))
    lock.release()
"""
WAITS = "touch begun; until [ -e go ]; do sleep .1; done"
FROM_ANOTHER_MACHINE = ".lock.0123.abcd_77_0.5.ffff"


@pytest.fixture(params=["", NO_LOCKS, AS_WINDOWS], ids=["with locks", "without", "without fcntl"])
def system(request, write):
    write("train.py", PROGRAM)
    return customised(request.param)


def status(system):
    [row] = python("-m", "setpoint", "runs", "runs", "--format=csv", **system).stdout.splitlines()[1:]
    return next(word for word in row.split(",") if word in ("running", "crashed", "done"))


def test_a_live_run_is_running_and_not_resumed_until_it_is_killed(system):
    with living("train.py", "--waits", **system, **slurm_job()) as process:
        assert status(system) == "running"
        for flag in ("--resume-run", "--run-folder"):
            assert "is still going" in python("train.py", flag, process.line, status=2, **system).stderr
        shutil.copytree(process.line, "copy")
        python("train.py", "--resume-run=copy", "--no-waits", **system)
        process.kill()
    assert status(system) == "crashed"
    python("train.py", "--resume-run", process.line, "--no-waits", **system)
    assert (status(system), [path.name for path in runs()[0].glob(".lock*")]) == ("done", [".lock"])


def test_rivals_take_turns(system, write):
    write("count", "0")
    rivals = [subprocess.Popen([sys.executable, "-c", COUNTER], env=os.environ | system) for _ in range(3)]
    assert ([rival.wait() for rival in rivals], Path("count").read_text()) == ([0] * 3, "90")


def test_a_folder_is_not_swept_twice_without_locks(write):
    write("train.py", PROGRAM)
    system = customised(NO_LOCKS)
    sweep = ["-m", "setpoint", "sweep", "--out=runs", "--", "sh", "-c", WAITS]
    with subprocess.Popen([sys.executable, *sweep], env=os.environ | system):
        try:
            until(Path("begun").exists)
            assert "another sweep is running" in python(*sweep, status=2, **system).stderr
            assert status(system) == "running"
        finally:
            write("go")


def test_a_sweep_says_why_it_needs_posix(write):
    write("train.py", PROGRAM)
    done = python("-m", "setpoint", "sweep", "--out=runs", "--", "true", status=2, **customised(AS_WINDOWS))
    assert done.stderr.startswith("error[bad-argument]: a sweep needs a POSIX system")


def test_a_claim_from_another_machine_holds_while_it_is_fresh(tmp_path):
    """The kernel's lock is free here, as it is where locks reach only one machine."""
    folder, claim = str(tmp_path), tmp_path / FROM_ANOTHER_MACHINE
    claim.touch()
    assert locks.is_held(folder) and locks.acquire(folder, patience=0) is None
    os.utime(claim, (0, time.time() - locks.LEASE - 1))
    assert not locks.is_held(folder)
    locks.acquire(folder).release()
    assert os.listdir(folder) == [".lock"]


def test_such_a_claim_is_watched_until_it_lapses_or_is_renewed(tmp_path):
    (claim := tmp_path / FROM_ANOTHER_MACHINE).touch()
    os.utime(claim, (0, time.time() - locks.LEASE + 0.3))
    assert not locks.is_held_after_a_while(str(tmp_path))
    os.utime(claim, (0, time.time() - 10))
    threading.Timer(0.3, claim.touch).start()
    assert locks.is_held_after_a_while(str(tmp_path))


def test_a_holder_keeps_its_claim_fresh(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "BEAT", 0.01)
    lock = locks.acquire(str(tmp_path))
    [claim] = tmp_path.glob(".lock.*")
    os.utime(claim, (0, 0))
    until(lambda: claim.stat().st_mtime > 0)
    lock.release()


def test_a_forked_worker_that_outlives_its_run_does_not_hold_it(write):
    stays = "print('forked', flush=True)\nsys.stdin.read()"
    write(
        "forks.py", "import os, sys, setpoint\nsetpoint.cli(dict, run_dir='runs')\nos.fork() and os._exit(0)\n" + stays
    )
    with living("forks.py") as process:
        until(lambda: process.poll() is not None)
        assert not locks.is_held(str(runs()[0]))
