"""Submissions to a real Slurm whose controller gives sbatch no answer."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from clusters import slurm, statuses
from waiting import until

pytestmark = pytest.mark.slow

TRAIN = """
def train(x: int = 0):
    with open("calls", "a") as file:
        print(x, file=file)
"""
IMPATIENT = """
from setpoint.commands.main import main
from setpoint.tools.sweep import slurm_commands
slurm_commands.RETRY_PAUSES = (0.1, 0.1, 0.1)
raise SystemExit(main())
"""
SWEEP = ["sweep", "train.py:train", "--backend=slurm", "--out=runs", "--slurm=comment=mine"]
TIMED_OUT = "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1"


@pytest.fixture(scope="module")
def cluster():
    with slurm("MessageTimeout=4") as cluster:
        yield cluster


@pytest.fixture
def sweep(cluster, write):
    """Each keyword is a script that stands before the real command of that name, which it has as `$real`."""
    write("train.py", TRAIN)

    def sweep(grid, **scripts):
        for name, script in scripts.items():
            text = f'#!/bin/sh\nreal={shutil.which(name)}\necho >> {name}.calls\n{script}\nexec $real "$@"\n'
            os.chmod(write(f"bin/{name}", text), 0o755)
        path = f"PATH={os.path.abspath('bin')}:{os.environ['PATH']}"
        return cluster.run(path, sys.executable, "-c", IMPATIENT, *SWEEP, f"--grid=x={grid}")

    yield sweep
    cluster.clear()


def count(name):
    return len(Path(name).read_text().splitlines())


def jobs_of(cluster):
    """All that Slurm has taken from this test's folder."""
    rows = cluster.run("squeue", "--noheader", "--array", "--states=all", "--format=%i %Z").stdout.splitlines()
    return [row.split()[0] for row in rows if row.endswith(os.getcwd())]


@pytest.mark.parametrize(("grid", "runs"), [("1", 1), ("1,2", 2)])
def test_jobs_that_the_controller_took_are_followed(cluster, sweep, grid, runs):
    ended = sweep(
        grid, sbatch=f'$real "$@" > /dev/null; {TIMED_OUT}', squeue="[ $(wc -l < squeue.calls) = 1 ] && exit 1"
    )
    assert (ended.returncode, statuses()) == (0, ["done"] * runs), ended.stderr
    assert (count("sbatch.calls"), len(jobs_of(cluster)), count("calls")) == (1, runs, runs)


def test_jobs_that_it_did_not_take_are_submitted_again(cluster, sweep):
    ended = sweep("1,2", sbatch=f"[ $(wc -l < sbatch.calls) -le 2 ] && {{ {TIMED_OUT}; }}")
    assert (ended.returncode, statuses()) == (0, ["done"] * 2), ended.stderr
    assert (count("sbatch.calls"), len(jobs_of(cluster)), count("calls")) == (3, 2, 2)


def test_a_request_that_arrives_after_it_was_given_up_starts_no_run(cluster, sweep):
    first = f"for script; do cp $script late.sh; done 2> /dev/null; {TIMED_OUT}"
    ended = sweep("1", sbatch=f"[ -e late.sh ] || {{ {first}; }}; $real --wait late.sh > /dev/null; ls calls > early")
    assert (ended.returncode, len(jobs_of(cluster))) == (0, 2), ended.stderr
    assert (count("early"), count("calls")) == (0, 1)


@pytest.mark.parametrize(("squeue", "submissions"), [("", 4), ("exit 1", 1)])
def test_the_retries_end(sweep, squeue, submissions):
    ended = sweep("1", sbatch=TIMED_OUT, squeue=squeue)
    assert (ended.returncode, count("sbatch.calls"), statuses()) == (2, submissions, ["pending"])
    assert "Slurm's controller does not answer: Batch job submission failed: Socket timed out" in ended.stderr


def test_a_controller_that_stalls(cluster, sweep):
    conf = Path(cluster.run("printenv", "SLURM_CONF").stdout.strip())
    controller = int((conf.parent / "slurmctld.pid").read_text())
    stalled = f'kill -STOP {controller}; $real "$@"; status=$?; kill -CONT {controller}; exit $status'
    try:
        ended = sweep("1,2", sbatch=f"[ $(wc -l < sbatch.calls) = 1 ] && {{ {stalled}; }}")
    finally:
        os.kill(controller, signal.SIGCONT)
    assert "sbatch got no answer" in ended.stderr
    until(lambda: not cluster.queued())
    assert (ended.returncode, statuses(), count("calls")) == (0, ["done"] * 2, 2), ended.stderr
