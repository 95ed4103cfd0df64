"""`run_dir=` and `--resume-run`, in real processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from launching import read, runs, snapshot
from waiting import interruptible, until

import setpoint

PROGRAM = """
import os, sys, time
from dataclasses import dataclass, field
from typing import Annotated
import setpoint

@dataclass
class Model:
    width: int = 8

@dataclass
class Train:
    model: Annotated[Model, setpoint.Fixed] = field(default_factory=Model)
    seed: Annotated[int, setpoint.Fixed()] = 0
    lr: float = 0.1
    out: str = "${run:dir}/out"
    end: str = "pass"
    hub_token: Annotated[str, setpoint.Secret] = ""

    def __post_init__(self):
        if self.lr > 9:
            raise setpoint.Invalid("too fast", "lr")

def train(cfg: Train):
    setpoint.record(step=1, loss=cfg.lr, note=cfg.hub_token)
    setpoint.record({"val/loss": 2}, step=2)
    print(cfg.out, flush=True)
    exec(cfg.end)

if __name__ == "__main__":
    train(setpoint.cli(Train, run_dir="runs"))
"""
TREE = """
import setpoint
print(dict(setpoint.cli(setpoint.Config, hydra="conf", run_dir=True)))
"""


@pytest.fixture
def launch(write):
    write("train.py", PROGRAM)

    def launch(*words, status=0, script="train.py", **variables):
        done = subprocess.run(
            [sys.executable, script, *words], env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return launch


def test_the_folder_says_what_ran_and_holds_no_secret(launch, write):
    def git(*words):
        return subprocess.check_output(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], text=True)

    write("a.yaml", "lr: 1\nhub_token: committed-token\n"), write("notes.txt", "one\n")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "start")
    write("a.yaml", "lr: 2\nhub_token: edited-token\n"), write("notes.txt", "two\n")
    out = launch("a.yaml", "--hub-token", "given-token").stdout
    [folder] = runs()
    assert out == f"{folder.resolve()}/out\n"
    assert read(folder, "result.json") == {"step": 2, "loss": 2.0, "note": "***", "val/loss": 2}
    facts = read(folder, "launch.json")
    assert facts["command"][1:] == ["train.py", "a.yaml", "--hub-token", "***"]
    assert facts["git"] == {"commit": git("rev-parse", "HEAD").strip(), "dirty": True}
    assert facts["packages"]["pytest"] == pytest.__version__
    assert not [path for path, content in snapshot().items() if b"d-token" in content or b"n-token" in content]
    git("checkout", "-q", "notes.txt"), git("apply", "--include=notes.txt", str(folder / "uncommitted.diff"))
    assert Path("notes.txt").read_text() == "two\n"


def test_a_rerun_gets_a_new_folder_and_a_reader_the_old_one(launch):
    launch("lr=3")
    [first] = runs()
    out = launch(f"{first}/config.yaml").stdout
    [second] = set(runs()) - {first}
    assert (out, read(second, "result.json")["loss"]) == (f"{second.resolve()}/out\n", 3)
    assert setpoint.load(dict, first / "config.yaml")["out"] == f"{first.resolve()}/out"


@pytest.mark.parametrize(("words", "status"), [("lr=x", 2), ("lr=10", 2), ("--help", 0), ("--print-config", 0)])
def test_nothing_is_made_unless_it_runs(launch, words, status):
    launch(words, status=status)
    assert not Path("runs").exists()


def test_launches_in_the_same_second_do_not_share(launch):
    processes = [subprocess.Popen([sys.executable, "train.py"], stdout=subprocess.PIPE) for _ in range(4)]
    assert len({process.communicate()[0] for process in processes}) == len(runs()) == 4


def test_a_program_that_a_run_starts_has_its_own_folder(launch):
    launch("end=os.system(sys.executable + ' train.py')")
    assert len(runs()) == 2


def test_resuming(launch):
    launch("lr=1", "seed=4", "hub_token=abc", "end=1/0", status=1)
    [folder] = runs()
    told = launch("--resume-run", folder, "lr=2", "end=pass", "hub_token=abc").stderr.splitlines()
    assert told[0] == f"resuming {folder} with 2 changed settings"
    assert [line.split() for line in told[1:4]] == [
        ["lr"],
        ["-", "1.0", f"{folder}/config.yaml:5:5"],
        ["+", "2.0", "flag", "lr"],
    ]
    assert runs() == [folder]
    files = folder / "attempts/1/config.yaml", folder / "config.yaml"
    configs = [setpoint.load(dict, file, overrides=["~hub_token"]) for file in files]
    assert [(config["lr"], config["seed"]) for config in configs] == [(1, 4), (2, 4)]
    assert [read(home, "status.json")["status"] for home in (folder / "attempts/1", folder)] == ["failed", "done"]
    assert len((folder / "metrics.jsonl").read_text().splitlines()) == 4


def test_a_fixed_setting_is_refused_and_nothing_changes(launch):
    launch()
    [folder], before = runs(), snapshot()
    assert launch(f"--resume-run={folder}", "model.width=9", "seed=0", status=2).stderr == (
        "error[fixed-setting]: `model.width` is fixed for this run, but would change from `8` to `9`\n"
        " --> flag model.width\n"
        f"  the run has it from {folder}/config.yaml:3:10\n"
        "help: leave it as it was, or start a new run\n"
    )
    assert "`seed` is fixed" in launch(f"--resume-run={folder}", "seed=1", status=2).stderr
    assert snapshot() == before


def test_what_cannot_be_resumed(launch, write):
    launch()
    [folder] = runs()
    assert launch("--resume-run=runs", status=2).stderr == (
        "error[not-a-run]: `runs` is not a run's folder: it has no `status.json`\n"
        f"help: name one of the runs in it, such as `{folder}`\n"
    )
    assert "there is no folder `nowhere`" in launch("--resume-run=nowhere", status=2).stderr
    (folder / ".saved.yaml").unlink()
    for damage, text in [("", "is empty"), ("lr: [1", "error[syntax]")]:
        write(folder / "config.yaml", damage)
        assert text in launch(f"--resume-run={folder}", status=2).stderr


def test_a_live_run_is_not_resumed_and_ctrl_c_is_on_record(launch):
    command = [sys.executable, "train.py", "end=time.sleep(60)"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=interruptible
    ) as process:
        process.stdout.readline()
        assert "error[folder-in-use]" in launch(f"--resume-run={runs()[0]}", status=2).stderr
        process.send_signal(signal.SIGINT)
    until(lambda: read(runs()[0], "status.json")["status"] == "stopped", 1)


def test_a_folder_that_cannot_be_made(launch, write):
    write("runs")
    assert launch(status=2).stderr.startswith("error[unwritable-file]: the run's folder")


def test_a_hydra_tree_names_the_folder_and_resumes_with_its_words(launch, write):
    write("tree.py", TREE)
    root = "defaults: [{optim: sgd}]\nold: 1\nout: ${hydra:runtime.output_dir}/a"
    write("conf/config.yaml", root + "\nhydra: {run: {dir: 'logs/${now:%Y}'}}")
    write("conf/optim/sgd.yaml", "momentum: 0.9"), write("conf/optim/adam.yaml", "beta: 0.5")
    words = "optim=adam", "+new=1", "~old"
    outputs = [launch(*words, script="tree.py").stdout for _ in range(2)]
    first, second = runs("logs")
    assert (second.name, f"{second}/a" in outputs[1]) == (f"{first.name}-2", True)
    for again in (words, ()):
        assert launch(*again, "--resume-run", first, script="tree.py").stdout == outputs[0]
    assert "keeps its option" in launch("optim=sgd", "--resume-run", first, script="tree.py", status=2).stderr
    assert "${run:dir}/a" in (first / "config.yaml").read_text()


def test_ranks_started_by_hand_share_a_folder_but_not_with_a_launch_that_broke_up(launch):
    def rank(number, *words, status=0):
        return launch(*words, status=status, RANK=str(number), MASTER_ADDR="a", MASTER_PORT="1").stdout

    broken = rank(0, "end=1/0", status=1)
    first, second = {rank(1), rank(0)}, {rank(0), rank(1)}
    assert (len(first), len(second), len({broken} | first | second)) == (1, 1, 3)


def test_without_a_run(write, capsys, monkeypatch):
    monkeypatch.delenv("SETPOINT_RUN_DIR", raising=False)
    with pytest.raises(setpoint.ConfigError, match="needs a run's folder"):
        setpoint.load(dict, overrides=["+out=${run:dir}"])
    run = setpoint.cli(setpoint.Resolved[dict], [write("a.yaml", "resume-run: a"), "--resume-run=b"])
    assert (run.value, run.folder) == ({"resume-run": "b"}, None)
    setpoint.record(loss=1), setpoint.record(loss=2)
    assert capsys.readouterr().err.count("warning[not-a-run]: `record` keeps nothing") == 1


def test_python_values_may_name_the_folder_at_any_depth(launch, write):
    write(
        "nested.py",
        """
        from dataclasses import dataclass, field
        from pathlib import Path
        import setpoint

        @dataclass
        class Logs:
            files: list[Path]
            note: str = "${lr}"

        @dataclass
        class Train:
            logs: Logs = field(default_factory=lambda: Logs([Path("${run:dir}/a")]))
            out: str = ""

        run = setpoint.cli(setpoint.Resolved[Train], presets={"p": {"out": "${run:dir}"}}, run_dir="runs")
        assert run.value == Train(Logs([run.folder / "a"], "${lr}"), str(run.folder)), run.value
        """,
    )
    launch("p", script="nested.py")
    launch(runs()[0] / "config.yaml", script="nested.py")
