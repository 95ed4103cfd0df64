"""Run folders of format 1 and sweep folders of format 2 open and resume.

The sample is a project as the first release of those formats left it. Only its paths, host and packages are changed.
"""

import json
import os
import sys
from pathlib import Path

import pytest
from launching import python, runs

SAMPLE = json.loads((Path(__file__).parent / "stored/run_folder_1_and_sweep_folder_2.json").read_text())
TOKEN = "hf_madeUp0123456789abcdefXYZ"


@pytest.fixture(autouse=True)
def project(write, monkeypatch):
    for name, text in SAMPLE.items():
        write(name, text.encode())
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def test_all_are_listed_without_their_token(run):
    listed = run("runs", ".", "--format=json")
    rows = json.loads(listed.stdout)["runs"]
    assert [row["status"] for row in rows] == ["done"] * 5 and listed.stderr == ""
    assert [row["result"] for row in rows] == [{"loss": 1}, {"loss": 1}, "small", "small", {"loss": 0.3}]
    assert TOKEN not in listed.stdout


@pytest.mark.parametrize("flag", ["--resume-run", "--run-folder"])
def test_a_run_resumes_with_its_values(flag):
    [folder] = runs()
    assert python("train.py", "tags+=a", flag, folder).stdout == f"0.3 ['a'] {len(TOKEN)}\n"
    assert (folder / "attempts/2/config.yaml").read_text() == SAMPLE[f"{folder}/config.yaml"]
    assert (folder / "metrics.jsonl").read_text() == '{"loss": 0.3}\n' * 3


def test_a_hydra_run_resumes_with_its_time_and_says_what_is_not_known():
    pytest.importorskip("omegaconf")
    resumed = python("app.py", "--resume-run", runs("outputs")[0])
    assert resumed.stdout == "2 2026\n" and "the run has no record of `year` and `data`" in resumed.stderr


@pytest.mark.parametrize(
    "words",
    [
        f"--out=function train.py:train hub_token={TOKEN}",
        f"--out=function train.py:train hub_token={TOKEN[:-1]}",
        f"--out=command -- python train.py {{flags}} --hub_token={TOKEN}",
    ],
)
def test_a_sweep_keeps_its_runs(run, words):
    swept = run("sweep", "--grid=lr=1,2", *words.split())
    assert (swept.returncode, swept.stderr) == (0, "1 to run, 1 done before\n")


def test_a_sweep_that_did_not_note_its_variables_asks_whether_to_keep_its_runs(run):
    pytest.importorskip("omegaconf")
    words = "sweep", "app.py:main", "conf/config.yaml", "--hydra", "--grid=lr=3,4", "--out=lazy"
    assert "may have had another version of `$DATA`" in run(*words).stderr
    assert run(*words, "--keep-older").stderr == "1 to run, 1 done before\n"
