"""`run_dir=` under the real srun, sbatch and mpirun."""

import json
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from clusters import AS_LOCALHOST, TORCHRUN, slurm, statuses
from launching import NO_LOCKS, customised, read
from offline import OFFLINE
from waiting import until

pytestmark = pytest.mark.slow

TRAIN = """
import os, time
from dataclasses import dataclass
import setpoint

@dataclass
class Config:
    name: str = ""
    waits: bool = False

config = setpoint.cli(Config, run_dir="runs")
with open("seen", "a") as file:
    file.write(f"{os.environ.get('LAUNCH', config.name)} {os.environ['SETPOINT_RUN_DIR']}\\n")
if config.waits and "SLURM_RESTART_COUNT" not in os.environ:
    time.sleep(200)
"""
PYTHON = f"{shlex.quote(sys.executable)} train.py"
MPIRUNS = {
    "mpich": "mpirun.mpich -launcher fork -n 2",
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo -n 2",
}


@pytest.fixture(scope="module")
def cluster():
    with slurm() as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def train(write):
    write("train.py", TRAIN)
    write("seen")


def seen():
    return Path("seen").read_text().splitlines()


def assert_one_folder_each(**ranks):
    """Each keyword is a launch, with the number of processes that it had."""
    folders = defaultdict(list)
    for launch, _, folder in (line.partition(" ") for line in seen()):
        folders[launch].append(folder)
    assert {launch: (len(found), len(set(found))) for launch, found in folders.items()} == {
        launch: (count, 1) for launch, count in ranks.items()
    }
    assert len({found[0] for found in folders.values()}) == len(ranks)
    assert statuses() == ["done"] * len(ranks)


def submit(cluster, script, *options):
    return cluster.run("sbatch", "--parsable", *options, input=f"#!/bin/sh\n{script}\n", check=True).stdout.strip()


def mpirun(kind):
    if not shutil.which(f"mpirun.{kind}"):
        pytest.skip(f"Debian's {kind} is not installed")
    return MPIRUNS[kind]


def test_the_tasks_of_one_node_print_a_mistake_once(cluster, tmp_path):
    tasks = ["srun", "--nodes=1", "--ntasks=3", f"--export=ALL,TMPDIR={tmp_path}"]
    ended = cluster.run(*tasks, sys.executable, "-c", "import setpoint; setpoint.cli(dict)", "absent.yaml")
    assert (ended.returncode, ended.stderr.count("error[missing-file]")) == (2, 1), ended.stderr


def test_the_tasks_of_an_srun_share_a_folder(cluster):
    script = f"LAUNCH=a srun -N2 -n2 {PYTHON} & LAUNCH=b srun -N1 -n2 {PYTHON}; wait"
    cluster.run("sh", "-c", script, check=True)
    assert_one_folder_each(a=2, b=2)


def test_each_launch_of_a_job_has_its_own(cluster):
    steps = f"LAUNCH=a srun {PYTHON}; LAUNCH=b srun --overlap {PYTHON} & LAUNCH=c srun --overlap {PYTHON}; wait"
    submit(cluster, f"{steps}; LAUNCH=d {PYTHON}; LAUNCH=e {PYTHON}", "--nodes=2", "--ntasks=2")
    until(lambda: not cluster.queued())
    assert_one_folder_each(a=2, b=2, c=2, d=1, e=1)


def test_requeued_jobs_return_to_their_own(cluster):
    pytest.importorskip("torch")
    torchrun = (
        f"{shlex.join(TORCHRUN)} --nnodes=2 --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=localhost:29411"
    )
    jobs = [
        submit(cluster, f"{PYTHON} --name=first; {PYTHON} --name=plain --waits"),
        submit(cluster, f"srun {PYTHON} --name=srun --waits", "--nodes=2"),
        submit(cluster, f"srun {torchrun} train.py --name=torchrun --waits", "--nodes=2"),
    ]
    until(lambda: len(seen()) == 8, 120)
    cluster.requeue(*jobs)
    until(lambda: not cluster.queued(), 120)
    assert_one_folder_each(first=2, plain=2, srun=4, torchrun=8)
    attempts = [json.loads(path.read_text())["status"] for path in Path("runs").glob("*/attempts/*/status.json")]
    assert len(attempts) == 4


@pytest.mark.parametrize("kind", MPIRUNS)
@pytest.mark.parametrize("program", [PYTHON, f"sh -c {shlex.quote(PYTHON + '; true')}"], ids=["direct", "by a script"])
def test_the_ranks_of_an_mpirun_share_a_folder(kind, program, tmp_path, monkeypatch):
    # Two launches of Open MPI race to make its folder, and it is removed whenever it is empty.
    (tmp_path / "ompi.localhost.0" / "kept").mkdir(parents=True)
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(tmp_path))
    launch = f"{mpirun(kind)} {program}"
    script = f"LAUNCH=a {launch}; LAUNCH=b {launch} & LAUNCH=c {launch}; wait"
    subprocess.run([*OFFLINE, *AS_LOCALHOST, "sh", "-c", script], check=True, timeout=90)
    assert_one_folder_each(a=2, b=2, c=2)


@pytest.mark.parametrize("kind", MPIRUNS)
def test_mpirun_in_a_job(cluster, kind):
    launch = f"{mpirun(kind).replace('-launcher fork', '-launcher slurm -iface lo')} {PYTHON}"
    submit(cluster, f"LAUNCH=a {launch}; LAUNCH=b {launch}", "--nodes=2", "--ntasks=2")
    until(lambda: not cluster.queued())
    assert_one_folder_each(a=2, b=2)


PREEMPTED = """
import os, signal, sys, time, uuid
from dataclasses import dataclass, field
import setpoint

@dataclass
class Config:
    lr: float = 0
    tracker: str = field(default_factory=lambda: uuid.uuid4().hex)

run = setpoint.cli(setpoint.Resolved[Config], run_dir="runs")
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
with open("seen", "a") as file:
    print(run.attempt, run.folder, run.value, file=file)
time.sleep(200 * (run.attempt < 3))
"""


def test_a_job_keeps_its_values_when_it_is_requeued_or_submitted_again_without_locks(cluster, write):
    write("train.py", PREEMPTED), write("run.yaml", "lr: 1")
    script = f"PYTHONPATH={customised(NO_LOCKS)['PYTHONPATH']} srun {PYTHON} run.yaml --run-folder=runs/mine"
    job = submit(cluster, script, "--nodelist=linuxproc")
    until(lambda: len(seen()) == 1)
    write("run.yaml", "lr: 2")
    cluster.requeue(job)
    until(lambda: len(seen()) == 2, 120)
    cluster.clear()
    write("run.yaml", "lr: 1")
    submit(cluster, script, "--nodelist=linuxproc")
    until(lambda: not cluster.queued())
    assert seen() == [f"{attempt}{seen()[0][1:]}" for attempt in (1, 2, 3)]
    homes = ("attempts/1", "attempts/2", ".")
    assert [read(f"runs/mine/{home}", "status.json")["status"] for home in homes] == ["stopped", "stopped", "done"]
