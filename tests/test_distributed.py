import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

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
    [saved] = Path("runs").glob("*/config.yaml")
    assert len((saved.parent / "metrics.jsonl").read_text().splitlines()) == 100
    second = torchrun(EXAMPLE / "train.py", saved, "--optimizer.lr=0.01")
    assert second.returncode == 0, second.stderr
    assert f"lr 0.0100  loss {start:.4f}" in second.stdout
    [again] = set(Path("runs").glob("*/config.yaml")) - {saved}
    compared = run("diff", saved, again)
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


SHARING = """
import os, time
from pathlib import Path
import setpoint

time.sleep(1.1 * (os.environ["RANK"] == "0"))
cfg = setpoint.cli(setpoint.Config, hydra="conf", run_dir=True)
with open("seen", "a") as file:
    print(cfg.out, cfg.at, file=file)
if os.environ["RANK"] == "0" and os.environ["TORCHELASTIC_RESTART_COUNT"] == os.environ.get("FAILS"):
    raise RuntimeError
"""


@pytest.fixture
def sharing(write):
    write("sharing.py", SHARING), write("conf/config.yaml", "out: ${hydra:runtime.output_dir}\nat: ${now:%S.%f}")
    return lambda: Path("seen").read_text().splitlines()


def test_ranks_share_a_folder_and_a_time_also_after_a_restart(torchrun, sharing):
    done = torchrun("--max-restarts=1", "sharing.py", FAILS="0")
    assert done.returncode == 0, done.stderr
    assert (len(sharing()), len(set(sharing()))) == (4, 1)
    assert len(list(Path("outputs").glob("*/*/attempts/1/config.yaml"))) == 1


def test_two_nodes_share_a_folder_and_the_next_launch_has_its_own(torchrun, sharing):
    node = f"{sys.executable} -m torch.distributed.run --nnodes=2 --master-addr=127.0.0.1 --node-rank=$n sharing.py"
    subprocess.run([*OFFLINE, "sh", "-c", f"for _ in a b; do for n in 0 1; do {node} & done; wait; done"], check=True)
    first, second, third, fourth = sharing()
    assert first == second != third == fourth


def test_lightnings_ranks_share_a_folder(write):
    pytest.importorskip("lightning")
    write(
        "fit.py",
        """
        import lightning, setpoint
        from lightning.pytorch.demos.boring_classes import BoringModel

        run = setpoint.cli(setpoint.Resolved[dict], run_dir="runs")
        trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_steps=2, logger=False)
        trainer.fit(BoringModel())
        (run.folder / f"rank{trainer.global_rank}").touch()
        setpoint.record(steps=trainer.global_step)
        trainer.strategy.barrier()
        """,
    )
    subprocess.run([*OFFLINE, sys.executable, "fit.py"], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True)
    [folder] = Path("runs").glob("[!.]*")
    assert sorted(path.name for path in folder.glob("rank*")) == ["rank0", "rank1"]
    assert (folder / "metrics.jsonl").read_text() == '{"steps": 2}\n'
