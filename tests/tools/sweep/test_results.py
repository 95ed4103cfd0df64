import json
from pathlib import Path

import pytest

JOB = """
import math
import setpoint

def train(lr: float = 0.1, seed: int = 0, width: int = 8):
    for step, loss in enumerate([3, seed, math.inf] if lr > 0.5 else [4, 3, 2 + seed]):
        setpoint.record(step=step, loss=loss)

def own(best: bool = False, where: str = ""):
    return f"{best} {where}"
"""


@pytest.fixture(autouse=True)
def job(write):
    write("job.py", JOB)


def test_a_sweep_shows_its_runs_as_runs_does(run):
    pytest.importorskip("matplotlib")

    def shown(*flags):
        axes = "--grid=lr=0.1,0.9", "--grid=seed=0,1"
        ended = run("sweep", "job.py:train", *axes, "--jobs=2", "--out=out", "--metric=loss", "--format=json", *flags)
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout, parse_constant=pytest.fail)

    assert [row["result"]["loss"] for row in shown()["runs"]] == [2, 3, None, None]
    [row] = shown("--best", "--where=loss<1", "--where=width=8", "--where=status=done")["runs"]
    assert (row["overrides"], row["result"]) == ({"lr": 0.9, "seed": 0}, {"step": 1, "loss": 0})
    groups = shown("--best", "--mean-over=seed", "--curves=c.svg")["groups"]
    assert [(group["settings"], group["mean"]["loss"]) for group in groups] == [({"lr": 0.9}, 0.5), ({"lr": 0.1}, 2.5)]
    assert "lr=0.9" in Path("c.svg").read_text()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--mean-over=sead", "`--mean-over sead` names no axis of `--grid` or `--zip`\nhelp: did you mean `seed`?"),
        ("--where=lr", "`lr` is no condition"),
        ("--curves=c.png", "`--curves` needs `--metric`"),
    ],
)
def test_a_mistake_in_these_flags_starts_no_run(swept, flag, message):
    assert message in swept("job.py:train", "--grid=seed=0,1", flag, status=2)[1]
    assert not Path("out").exists()


def test_the_table_has_its_form_after_a_misspelt_name_and_when_all_runs_fail(run, swept):
    rows, said = swept("job.py:train", "--where=los<1", status=2)
    assert len(rows) == 1 and "did you mean `loss`?" in said
    failed = run("sweep", "--grid=seed=1", "--mean-over=seed", "--format=json", "--out=bad", "--", "false", "{flags}")
    assert (failed.returncode, json.loads(failed.stdout)["groups"][0]["count"]) == (1, 0)


def test_results_from_another_device_are_said(swept):
    assert len(swept("job.py:train", "--device=gfx90a", "--where=run:device=gfx90a")[0]) == 1
    assert swept("job.py:train", "--device=gfx90a")[1] == "0 to run, 1 done before\n"
    assert "ran on `gfx90a`; to measure `gfx942`, choose another `--out`" in swept("job.py:train", "--device=gfx942")[1]


def test_a_setting_of_such_a_name_comes_first(swept):
    assert swept("job.py:own", "--best", "--where", "here")[0][0]["result"] == "True here"
