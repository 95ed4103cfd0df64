import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

EXAMPLE = Path(__file__).parent.parent / "examples" / "distributed"
PROGRAM = """
import os, sys, time
from dataclasses import dataclass
from typing import Annotated
import setpoint

@dataclass
class Train:
    lr: Annotated[float, setpoint.Renamed("rate")] = 0.1
    steps: int = 1

rank = os.environ["LOCAL_RANK"]
if rank == os.environ.get("STALLED"):
    time.sleep(600)
setpoint.cli(Train, sys.argv[1:] + os.environ.get(f"WORDS_{rank}", "").split())
"""


@pytest.fixture
def torchrun(write, tmp_path):
    pytest.importorskip("torch")
    write("program.py", PROGRAM)

    def torchrun(*words, **variables):
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TMPDIR": str(tmp_path)} | variables
        return subprocess.run([*OFFLINE, *launcher, *words], env=env, capture_output=True, text=True)

    return torchrun


def test_a_run_its_rerun_and_their_difference(torchrun, run):
    first = torchrun(EXAMPLE / "train.py", EXAMPLE / "run.yaml")
    assert first.returncode == 0, first.stderr
    start, _, end = map(float, re.findall(r"loss (\S+)", first.stdout))
    assert end < start / 10
    saved = Path("runs/distributed/config.yaml").rename("first.yaml")
    second = torchrun(EXAMPLE / "train.py", saved, "--optimizer.lr=0.01")
    assert second.returncode == 0, second.stderr
    assert f"lr 0.0100  loss {start:.4f}" in second.stdout
    compared = run("diff", saved, "runs/distributed/config.yaml")
    assert compared.returncode == 1
    assert re.fullmatch(r"optimizer.lr\n  - 0.05 .*\n  \+ 0.01 .*\n", compared.stdout)


def test_a_mistake_is_printed_though_rank_0_is_killed_before_it_gets_there(torchrun):
    done = torchrun("program.py", "--stepz=1", STALLED="0")
    assert done.returncode != 0
    assert done.stderr.count("error[unknown-key]") == 1


def test_a_mistake_of_one_rank_is_printed_and_a_shared_warning_once(torchrun):
    done = torchrun("program.py", "--rate=1", WORDS_1="--steps=x")
    assert (done.stderr.count("warning[renamed-key]"), done.stderr.count("error[invalid-value]")) == (1, 1)


def test_the_config_is_printed_once(torchrun):
    done = torchrun("program.py", "--rate=1", "--print-config")
    assert (done.returncode, done.stdout.count("steps: 1"), done.stderr.count("warning[renamed-key]")) == (0, 1, 1)


# Starts the ranks one after another, so that each gets to the end. Its name stands in for that of the real launcher.
LAUNCHER = """
import os, subprocess, sys
name, variable, streams, *words = sys.argv[1:]
with open("/proc/self/comm", "w") as comm:
    comm.write(name)
for rank in "10":
    env = os.environ | {"LOCAL_RANK": rank, variable: rank}
    with open(f"{rank}.log", "w+") as log:
        target = {"shared": None, "pipes": subprocess.PIPE, "files": log}[streams]
        done = subprocess.run([sys.executable, "program.py", *words], env=env, stdout=target, stderr=target, text=True)
        log.seek(0)
        print(done.stdout or "", done.stderr or "", log.read(), flush=True)
"""


@pytest.mark.parametrize(("word", "mark"), [("--help", "--steps"), ("--stepz=1", "error[unknown-key]")])
@pytest.mark.parametrize(
    ("name", "variable", "streams", "times"),
    [
        ("torchrun", "LOCAL_RANK", "shared", 1),
        ("torchrun", "LOCAL_RANK", "files", 2),
        ("slurmstepd", "SLURM_LOCALID", "pipes", 1),
        ("bash", "SLURM_LOCALID", "shared", 2),
    ],
)
def test_each_launch_prints_once_in_each_place(write, tmp_path, name, variable, streams, times, word, mark):
    write("program.py", PROGRAM)
    env = os.environ | {"TMPDIR": str(tmp_path)} | ({"TORCHELASTIC_RUN_ID": "none"} if name == "torchrun" else {})
    for _ in range(2):
        command = [sys.executable, "-c", LAUNCHER, name, variable, streams, word]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        assert (done.stdout + done.stderr).count(mark) == times
