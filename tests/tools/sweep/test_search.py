import json
import math
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from waiting import until

from setpoint.commands.main import main

JOB = """
import os, time
from dataclasses import dataclass
import setpoint

@dataclass
class Train:
    x: float = 0.0
    depth: int = 1
    kind: str = "a"

    def __post_init__(self):
        if self.kind == "b" and self.depth == 2:
            raise setpoint.Invalid("b is never that deep", "kind", "depth")

def train(cfg: Train):
    with open("calls", "a") as file:
        print(cfg.x, file=file)
    while os.path.exists("hold") and len(open("calls").readlines()) > 3:
        time.sleep(0.02)
    return {"loss": cfg.x + cfg.depth}

def lagging(cfg: Train):
    earlier = sum(os.path.exists(f"out/{name}/result.json") for name in os.listdir("out"))
    setpoint.record(step=1, loss=earlier)
    time.sleep(60 if earlier >= 3 else 0)
"""
SEARCH = ["job.py:train", "--uniform=x=0,1", "--metric=loss"]


@pytest.fixture(autouse=True)
def job(write):
    write("job.py", JOB)


def calls():
    return Path("calls").read_text().split() if Path("calls").exists() else []


@pytest.mark.slow
def test_it_survives_kill_9_and_stays_within_its_budget(swept):
    Path("hold").touch()
    command = [sys.executable, "-m", "setpoint", "sweep", "--out=out", *SEARCH, "--search=6", "--jobs=2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sweep:
        until(lambda: len(calls()) >= 5)
        sweep.kill()
    Path("hold").unlink()
    rows, _ = swept(*SEARCH, "--search=6", "--jobs=2")
    assert [row["status"] for row in rows] == ["done"] * 6
    assert len(set(calls())) == len(list(Path("out").glob("*/status.json"))) == 6
    before = calls()
    assert len(swept(*SEARCH, "--search=7")[0]) == 7
    assert calls()[:-1] == before


def test_small_axes_are_used_up_and_a_bad_combination_is_passed_over(swept):
    rows, said = swept("job.py:train", "--uniform=depth=1,2", "--grid=kind=a,b", "--search=9", "--metric=loss")
    assert sorted((row["overrides"]["kind"], row["overrides"]["depth"]) for row in rows) == [
        ("a", 1),
        ("a", 2),
        ("b", 1),
    ]
    assert "the search ends after 3 runs" in said


def test_pruning(swept):
    words = "job.py:lagging", *SEARCH[1:], "--search=4", "--prune"
    rows, _ = swept(*words)
    assert [(row["status"], row["result"]["loss"]) for row in rows] == [*(("done", n) for n in range(3)), ("pruned", 3)]
    assert swept(*words) == (rows, "0 to run, 4 done before\n")


def test_mistakes_come_early(swept):
    assert "expects an int" in swept(*SEARCH, "--grid=depth=1,x", "--search=9", status=2)[1]
    assert not calls()
    assert "did you mean `loss`?" in swept(*SEARCH, "--metric=los", "--search=9", status=2)[1]
    assert len(calls()) == 1


def test_each_point_is_run_with_every_seed_and_more_seeds_can_follow(run):
    def groups(seeds, points):
        words = *SEARCH, f"--grid=depth={seeds}", "--mean-over=depth", f"--search={points}", "--jobs=2"
        ended = run("sweep", "--out=out", "--format=json", *words)
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)["groups"], ended.stderr

    first, said = groups("1,3", 2)
    assert said == "4 to run, 0 done before\n"
    assert [group["mean"]["loss"] - group["settings"]["x"] for group in first] == pytest.approx([2, 2])
    later, said = groups("1,3,5", 2)
    assert said == "2 to run, 4 done before\n"
    assert [(group["settings"], group["count"]) for group in later] == [(group["settings"], 3) for group in first]


@pytest.mark.parametrize(("flags", "told"), [([], [20, math.inf]), (["--best"], [2, math.inf])])
def test_optuna_is_told_the_mean_and_the_worst_if_a_seed_fails(write, monkeypatch, flags, told):
    job = """
        import setpoint

        def train(kind: str = "a", seed: int = 0):
            setpoint.record(step=0, loss=seed)
            assert (kind, seed) != ("b", 3)
            setpoint.record(step=1, loss=10 * seed)
    """
    optuna = pytest.importorskip("optuna")
    studies, create = [], optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **options: studies.append(create(**options)) or studies[0])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    words = "--grid=kind=a,b", "--grid=seed=1,3", "--mean-over=seed", "--search=2", "--metric=loss", "--jobs=2"
    assert main(["sweep", write(f"seeded{len(flags)}.py", job) + ":train", "--out=out", *words, *flags]) == 1
    assert sorted(trial.value for trial in studies[0].trials if trial.value is not None) == told


@pytest.mark.slow
def test_pruning_goes_by_the_mean(write, swept):
    job = """
        import os, time
        import setpoint

        def train(x: float = 0, seed: int = 0):
            is_late = sum(os.path.exists(f"out/{name}/result.json") for name in os.listdir("out")) >= 6
            setpoint.record(step=1, loss=[-5, 9][seed] if is_late else 0)
            time.sleep(60 * is_late * seed)
    """
    swept(
        write("means.py", job) + ":train", *SEARCH[1:], "--grid=seed=0,1", "--mean-over=seed", "--search=4", "--prune"
    )
    statuses = [json.loads(path.read_text())["status"] for path in Path("out").glob("*/status.json")]
    assert sorted(statuses) == ["done"] * 7 + ["pruned"]
