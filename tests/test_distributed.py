import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from launching import read, runs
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


LAUNCHED = """
import os, uuid
from dataclasses import dataclass, field
import torch.distributed as ranks
import setpoint

@dataclass
class Train:
    name: str = ""
    tracker: str = field(default_factory=lambda: uuid.uuid4().hex)
    device: str = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"

run = setpoint.cli(setpoint.Resolved[Train], run_dir="runs")
rank = os.environ.get("RANK", "0")
with open("seen", "a") as file:
    print(run.value.name, run.attempt, rank, run.value.device, run.folder.name, run.value.tracker, file=file)
setpoint.record(name=run.value.name)
if os.environ.get("FAILS") and run.attempt == 1:
    ranks.init_process_group("gloo")
    ranks.barrier()
    raise RuntimeError
"""
LAUNCHERS = {
    "torchrun": "torch.distributed.run --master-port=29500 --nproc-per-node={}",
    "accelerate": "accelerate.commands.launch --main_process_port=29500 --num_processes={} {}",
}


def launched():
    return sorted(line.split() for line in Path("seen").read_text().splitlines())


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_launches_of_any_size_on_one_port_have_a_run_each(write, launcher):
    pytest.importorskip(LAUNCHERS[launcher].partition(".")[0])
    write("train.py", LAUNCHED)
    for name, size in {"a": 1, "b": 2, "c": 2}.items():
        words = LAUNCHERS[launcher].format(size, "--multi_gpu" * (size > 1)).split()
        subprocess.run([*OFFLINE, sys.executable, "-m", *words, "train.py", f"--name={name}"], check=True)
    folders = {(name, folder) for name, attempt, _, _, folder, _ in launched() if attempt == "1"}
    assert (len(launched()), len(folders), len(dict(folders).values())) == (5, 3, 3)
    for name, folder in folders:
        assert Path("runs", folder, "metrics.jsonl").read_text() == f'{{"name": "{name}"}}\n'


def test_restarted_workers_keep_the_runs_id_and_their_own_devices(torchrun, write):
    done = torchrun(
        "--standalone", "--local-addr=127.0.0.1", "--max-restarts=1", write("t.py", LAUNCHED), "name=a", FAILS="1"
    )
    assert done.returncode == 0, done.stderr
    first, _, again, other = launched()
    assert again == ["a", "2", "0", "cuda:0", *first[4:]] and other[:5] == ["a", "2", "1", "cuda:1", first[4]]


FIT = """
import os, signal, lightning, setpoint
from lightning.pytorch.demos.boring_classes import BoringModel

class Preempted(BoringModel):
    def on_train_batch_end(self, *_):
        setpoint.record(step=self.global_step)
        if self.global_step == 2:
            os.kill(os.getpid(), signal.SIGTERM)

def fit(cfg: dict):
    lightning.Trainer(accelerator="cpu", max_steps=50, barebones=True).fit(Preempted())

"""


@pytest.mark.parametrize("launch", ["setpoint.cli(fit, run_dir='runs')", "fit(setpoint.cli(dict, run_dir='runs'))"])
def test_a_fit_that_sigterm_ends_is_stopped(write, launch):
    pytest.importorskip("lightning")
    subprocess.run([*OFFLINE, sys.executable, write("fit.py", FIT + launch)], check=True)  # Lightning exits with 0
    [folder] = runs()
    assert read(folder, "status.json")["status"] == "stopped" and not (folder / "result.json").exists()
