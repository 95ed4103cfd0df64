"""Sweeps on a real Slurm."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import (
    NODES,
    SEARCH,
    SWEPT_RANKS,
    checkpoints,
    is_patient_alive,
    read_all,
    slurm,
    statuses,
    wait_for_patient,
    write_programs,
)
from waiting import until

from setpoint import ConfigError
from setpoint.tools.sweep import slurm_cluster
from setpoint.tools.sweep.model import Resources

pytestmark = pytest.mark.slow

TRAIN = """
import os, pathlib, subprocess, time
from dataclasses import dataclass
from typing import Annotated
from setpoint import Secret

@dataclass
class Config:
    mode: str = "fine"
    token: Annotated[str, Secret] = ""

def train(config: Config):
    if config.mode == "crash":
        os._exit(3)
    if config.mode.startswith("hang"):
        pathlib.Path(config.mode).touch()
        while not os.path.exists("go"):
            time.sleep(0.05)
    job = os.environ["SLURM_JOB_ID"]
    asked = subprocess.check_output(["squeue", "--noheader", "--jobs", job, "--format=%c|%P|%l|%j"], text=True)
    return {"asked": asked.strip(), "token": len(config.token), "array": os.environ.get("SLURM_ARRAY_JOB_ID", job)}
"""
SWEEP = [sys.executable, "-m", "setpoint", "sweep", "--backend=slurm", "--out=runs"]
TRAINING = [*SWEEP, "train.py:train"]


@pytest.fixture(scope="module")
def daemons():
    with slurm() as cluster:
        yield cluster


@pytest.fixture
def cluster(daemons):
    yield daemons
    daemons.clear()


@pytest.fixture(autouse=True)
def programs(write):
    write("train.py", TRAIN)
    write_programs(write)


def records():
    return {record["overrides"]["mode"]: record for record in read_all("status")}


def array_sizes():
    arrays = [result["array"] for result in read_all("result")]
    return [arrays.count(name) for name in sorted(set(arrays), key=int)]


def test_runs_get_their_options_and_secrets_and_resume(cluster):
    name = """it's "$(touch ran)" a\\b #c"""
    words = ["--grid=mode=fine,crash", "token=hunter2-hunter2", "--cpus=2", "--jobs=1", f"--slurm=job-name={name}"]
    ended = cluster.run(*TRAINING, *words)
    assert ended.returncode == 1, ended.stderr
    assert {mode: record["status"] for mode, record in records().items()} == {"fine": "done", "crash": "crashed"}
    assert [(result["asked"], result["token"]) for result in read_all("result")] == [(f"2|main|UNLIMITED|{name}", 15)]
    assert not Path("ran").exists()
    assert "1 to run, 1 done before" in cluster.run(*TRAINING, *words).stderr
    until(lambda: not cluster.queued())
    assert not [path for path in Path("runs").rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(
    ("words", "asked"),
    [([], "1|other|9:00|theirs"), (["--timeout=61", "--slurm=part=main", "--slurm=job_name=a"], "1|main|4:00|a")],
)
def test_flags_win_over_the_variables_of_sbatch_and_those_over_defaults(cluster, words, asked):
    variables = ["SBATCH_PARTITION=other", "SBATCH_TIMELIMIT=9", "SBATCH_JOB_NAME=theirs"]
    variables += ["SBATCH_ARRAY_INX=1-2", "SBATCH_EXPORT=NONE", "SBATCH_WAIT=1"]
    ended = cluster.run(*variables, *TRAINING, "--grid=mode=a", *words)
    assert ended.returncode == 0, ended.stderr
    assert [result["asked"] for result in read_all("result")] == [asked]


def test_arrays_keep_to_the_clusters_size(cluster):
    ended = cluster.run(*TRAINING, "--grid=mode=a,b,c,d,e")
    assert (ended.returncode, array_sizes()) == (0, [3, 2]), ended.stderr


def test_the_secrets_of_an_array_fit_one_variable(cluster, write):
    write("long.yaml", "token: " + "s" * 25_000 + "${mode}")
    ended = cluster.run(*TRAINING, "long.yaml", "--grid=mode=a,bb,ccc")
    assert ended.returncode == 0, ended.stderr
    assert sorted(result["token"] for result in read_all("result")) == [25_001, 25_002, 25_003]
    assert len(array_sizes()) > 1


def test_a_full_queue_is_waited_for():
    with slurm("MaxJobCount=3", "MaxArraySize=3", "MinJobAge=2") as cluster:
        ended = cluster.run(*TRAINING, "--grid=mode=a,b,c,d")
    assert (ended.returncode, statuses()) == (0, ["done"] * 4), ended.stderr
    assert ended.stderr.count("Slurm takes no more jobs for now (MaxJobCount)") == 1
    assert max(array_sizes()) < 3


def test_a_submit_limit_is_waited_for_unless_it_allows_nothing(cluster, write):
    """Such limits need Slurm's database, so a script before the real sbatch refuses in the words that it would."""
    sbatch = shutil.which("sbatch")
    script = f"""\
        #!/bin/sh
        case "$*" in *--array*) ;; *) [ $(squeue --noheader | wc -l) -lt $LIMIT ] && exec {sbatch} "$@"; esac
        echo "sbatch: error: AssocMaxSubmitJobLimit" >&2
        exit 1
    """
    os.chmod(write("bin/sbatch", script), 0o755)
    words = [f"PATH={os.path.abspath('bin')}:{os.environ['PATH']}", *TRAINING, "--grid=mode=a,b"]
    ended = cluster.run("LIMIT=0", *words)
    assert (ended.returncode, "Slurm allows you no job at all" in ended.stderr) == (2, True), ended.stderr
    ended = cluster.run("LIMIT=1", *words)
    assert (ended.returncode, array_sizes()) == (0, [1, 1]), ended.stderr


def test_a_later_refusal_leaves_the_running_jobs_alone(cluster):
    words = ["--grid=mode=hang1,hang2,hang3,hang4", "--jobs=3", "--slurm=partition=other"]
    with cluster.start(*TRAINING, *words, stderr=subprocess.PIPE, text=True) as sweep:
        until(lambda: len(list(Path().glob("hang*"))) == 3)
        cluster.run("scontrol", "update", "PartitionName=other", "State=DRAIN", check=True)
        try:
            cluster.run("scancel", min(cluster.queued()), check=True)  # this makes room for the fourth
            assert any("a further submission failed" in line for line in sweep.stderr)
        finally:
            cluster.run("scontrol", "update", "PartitionName=other", "State=UP", check=True)
        Path("go").touch()
        assert "sbatch refused the jobs" in sweep.stderr.read()
        assert sweep.wait(60) == 2
    assert statuses() == ["crashed", "done", "done", "pending"]
    assert "it was cancelled in Slurm" in records()["hang1"]["error"]


@pytest.mark.parametrize("node", NODES)
def test_an_interrupt_gives_a_run_one_signal_and_its_grace(cluster, node):
    with cluster.start(*SWEEP, "patient.py:train", "--grid=x=1,2", "--jobs=1", f"--slurm=nodelist={node}") as sweep:
        wait_for_patient()
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait(60) == 130
    assert (checkpoints(), statuses()) == (["TERM"], ["pending", "pending"])
    assert not is_patient_alive()
    until(lambda: not cluster.queued())


@pytest.mark.parametrize(("node", "seconds"), [("linuxproc", 0), ("pgid", 1)])
def test_a_requeued_run_goes_on_in_its_folder(cluster, node, seconds):
    with cluster.start(*SWEEP, "patient.py:train", f"--grid=x={seconds}", f"--slurm=nodelist={node}") as sweep:
        wait_for_patient()
        cluster.requeue(*cluster.queued())
        assert sweep.wait(90) == 0
    assert read_all("result") == [{"signals": "TERM"}]
    [attempt] = Path("runs").glob("*/attempts/*/status.json")
    assert json.loads(attempt.read_text())["error"] == "it was stopped"


def test_a_search_prunes(cluster):
    ended = cluster.run(*SWEEP, *SEARCH)
    assert (ended.returncode, statuses()) == (0, ["done", "done", "done", "pruned"]), ended.stderr


@pytest.mark.parametrize("launcher", SWEPT_RANKS)
def test_a_run_may_have_ranks(cluster, launcher):
    pytest.importorskip("lightning")
    ended = cluster.run(*SWEEP, "--slurm=ntasks=2", "--timeout=150", *SWEPT_RANKS[launcher])
    assert read_all("result") == [{"sum": 42}], [ended.stderr, *map(Path.read_text, Path("runs").glob("*/log.txt"))]


@pytest.mark.parametrize(("option", "said"), [("--slurm=partition=none", "invalid partition"), ("--gpus=1", "gres")])
def test_a_refused_submission_says_why(cluster, option, said):
    ended = cluster.run(*TRAINING, "--grid=mode=a,b", option)
    assert ended.returncode == 2
    assert ended.stderr.count("sbatch refused the jobs") == 1
    assert said in ended.stderr.lower()


def refused(**resources):
    with pytest.raises(ConfigError) as caught:
        slurm_cluster.prepare(Resources(**{"folder": "/runs"} | resources))
    return caught.value.diagnostics[0].code, str(caught.value)


@pytest.mark.parametrize(
    "resources",
    [
        {"slurm": {"comment": "a\ntouch b"}},
        {"slurm": {"a\nb": ""}},
        {"slurm": {"": ""}},
        {"slurm": {"arr": "1-3"}},
        {"slurm": {"export": "NONE"}},
        {"gpus": 0.5},
        {"folder": "/runs/%j"},
    ],
)
def test_what_a_batch_script_cannot_hold_is_refused(resources):
    assert refused(**resources)[0] == "bad-argument"


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "`sbatch` is not on the PATH" in refused()[1]


def test_another_cluster_for_sbatch_alone_is_refused(monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "other")
    assert "SLURM_CLUSTERS" in refused()[1]
