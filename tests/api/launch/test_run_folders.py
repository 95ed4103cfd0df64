"""Which folder a launch gets, and that it touches no file but its own."""

import json
from pathlib import Path

import pytest
from launching import living, python, read, runs, slurm_job, snapshot

import setpoint

TYPED = """
import logging, os, sys
from dataclasses import dataclass
import setpoint

@dataclass
class Train:
    lr: float = 1.0
    waits: bool = False
    out: str = "${run:dir}"

run = setpoint.cli(setpoint.Resolved[Train], hydra="conf", run_dir=True)
logging.getLogger().warning("begun")
setpoint.record(lr=run.value.lr)
print(run.attempt, run.value.lr, os.path.relpath(run.value.out), flush=True)
if run.value.waits:
    sys.stdin.read()
"""
THEIRS = [
    "config.yaml",
    "status.json",
    "result.json",
    "metrics.jsonl",
    "launch.json",
    ".hydra/config.yaml",
    "train.log",
]


@pytest.fixture
def launch(write):
    write("train.py", TYPED), write("conf/config.yaml", "lr: 2\nwaits: false")
    return lambda *words, **options: python("train.py", *words, **options).stdout.split()[-3:]


def test_a_typed_program_gets_the_trees_folder_and_its_job(launch, write):
    assert launch()[2].startswith("outputs/") and len(runs(".")) == 1
    write("conf/config.yaml", "lr: 2\nhydra: {run: {dir: 'logs/${lr}'}, job: {chdir: true}}")
    assert (launch(), runs("logs")) == (["1", "2.0", "."], [Path("logs/2.0")])


@pytest.mark.parametrize("folder", [".", "model"])
def test_a_folder_with_other_files_keeps_them_all(launch, write, run, folder):
    for name in THEIRS:
        write(f"{folder}/{name}", '{"theirs": true}')
    before = snapshot(".")
    assert launch(f"hydra.run.dir={folder}", "lr=3") == ["1", "3.0", folder]
    [records] = runs(f"{folder}/.setpoint")
    assert launch("--resume-run", folder) == ["2", "3.0", folder]
    assert launch("--resume-run", records, "lr=4") == ["3", "4.0", folder]
    assert {path: data for path, data in snapshot(".").items() if records not in path.parents} == before
    assert [row["result"] for row in json.loads(run("runs", folder, "--format=json").stdout)["runs"]][-1] == {"lr": 4}
    assert setpoint.load(dict, records)["out"] == str(Path(folder).resolve())


def test_launches_into_one_folder_are_runs_of_their_own(launch, run):
    with living("train.py", "hydra.run.dir=out", "waits=true"):
        launch("hydra.run.dir=out", "lr=5")
    first = {path: data for path, data in snapshot("out").items() if ".setpoint" not in path.parts}
    assert launch("hydra.run.dir=out", "lr=6") == ["1", "6.0", "out"]
    assert first.items() <= snapshot("out").items()
    assert [read(folder, "metrics.jsonl") for folder in runs("out")] == [{"lr": 2}, {"lr": 5}, {"lr": 6}]
    assert len(json.loads(run("runs", "out", "--format=json").stdout)["runs"]) == 3
    assert "3 runs have had the folder `out`" in python("train.py", "--resume-run=out", status=2).stderr
    assert "3 runs have had the folder `out`" in run("show", "out").stderr
    assert launch("--resume-run=out/config.yaml", "waits=false") == ["2", "2.0", "out"]


@pytest.mark.parametrize("has_files", [False, True])
def test_one_command_starts_a_run_and_resumes_it(launch, write, has_files):
    if has_files:
        write("mine/slurm-1.out")
    assert [launch("lr=3", "--run-folder=mine") for _ in range(3)] == [[str(n), "3.0", "mine"] for n in (1, 2, 3)]
    assert [(folder / "metrics.jsonl").read_text().count("\n") for folder in runs("mine")] == [3]


def test_the_ranks_of_a_job_that_is_submitted_again_agree_on_the_attempt(launch):
    for attempt, order in enumerate([(0, 1), (1, 0), (0, 1)], 1):
        jobs = [slurm_job(rank=rank, size=2) | {"SLURM_JOB_ID": str(attempt)} for rank in order]
        assert [launch("--run-folder=mine", **job) for job in jobs] == [[str(attempt), "2.0", "mine"]] * 2


def test_another_program_does_not_resume_the_run_in_a_folder(launch, write):
    launch("--run-folder=mine")
    before = snapshot("mine")
    write("evaluate.py", TYPED)
    assert python("evaluate.py", "--run-folder=mine").stdout.split()[-3] == "1"
    assert before.items() <= snapshot("mine").items()
    assert [launch(f"{flag}=mine")[0] for flag in ("--run-folder", "--resume-run")] == ["2", "3"]


@pytest.mark.parametrize("word", ["--run-folder=~/a", "hydra.run.dir='~/a'"])
def test_a_tilde_is_home(launch, tmp_path, word):
    assert launch(word, HOME=str(tmp_path / "home"))[2] == "home/a"
    assert launch("--resume-run=~/a", HOME=str(tmp_path / "home"))[0] == "2"


def test_a_runs_folder_stands_for_its_config(launch, write, run):
    launch("lr=3", "--run-folder=a"), launch("lr=4", "--run-folder=b")
    assert launch("a")[1] == launch("--config", "a/")[1] == "3.0"
    assert setpoint.load(dict, "a") == {"lr": 3, "waits": False, "out": str(Path("a").resolve())}
    assert "lr: 3.0" in run("show", write("on.yaml", "_base_: a")).stdout
    assert "lr: 3.0" in run("show", "a").stdout
    assert run("explain", "a", "lr").stdout.startswith("lr = 3.0")
    assert run("diff", "a", "b").stdout.split()[:3] == ["lr", "-", "3.0"]


def test_another_programs_status_makes_no_run(launch, write):
    write("theirs/status.json", '{"status": "done"}'), write("theirs/config.yaml", "lr: 9")
    before = snapshot("theirs")
    assert "is another program's" in python("train.py", "--resume-run=theirs", status=2).stderr
    assert launch("--run-folder=theirs")[:2] == ["1", "2.0"] and before.items() <= snapshot("theirs").items()


def test_a_programs_own_config_file_is_left_alone_and_an_edit_by_hand_counts(launch, write, run):
    launch("--run-folder=mine")
    config = Path("mine/config.yaml")
    config.write_text(config.read_text().replace("2.0", "3.0"))
    assert launch("--resume-run=mine")[1] == "3.0"
    config.write_text(theirs := "lr: 24.0\nscaled: true\n")
    assert launch("--resume-run=mine")[1] == launch("--run-folder=mine")[1] == launch("mine")[1] == "3.0"
    assert config.read_text() == theirs and run("runs", "mine", "--where=lr=3").stdout.count("mine") == 1


def test_a_programs_own_result_file_is_left_alone(write, run):
    program = """
        import setpoint

        def train(out: str = "${run:dir}/result.json", lr: float = 1):
            print("the program's own", file=open(out, "w"))
            return {"loss": 0.5}

        setpoint.cli(train, run_dir="runs")
    """
    python(write("train.py", program))
    assert (runs()[0] / "result.json").read_text() == "the program's own\n"
    assert [(r["status"], r["result"]) for r in json.loads(run("runs", "runs", "--format=json").stdout)["runs"]] == [
        ("done", {"loss": 0.5})
    ]


@pytest.mark.parametrize("variables", [{}, slurm_job(), {"MASTER_ADDR": "a", **slurm_job()}, {"WORLD_SIZE": "1"}])
def test_a_scripts_own_rank_is_no_rank(launch, variables):
    launch(RANK="16", **variables)
    assert read(runs("outputs")[0], "result.json") == {"lr": 2}


def test_a_job_that_submits_itself_again_is_a_new_launch(write):
    program = """
        import os, subprocess, sys, setpoint
        setpoint.cli(dict, run_dir="runs")
        if os.environ["SLURM_JOB_ID"] == "41":
            subprocess.run([sys.executable, "train.py"], env=os.environ | {"SLURM_JOB_ID": "42"}, check=True)
    """
    python(write("train.py", program), **slurm_job())
    assert [read(folder, "status.json")["status"] for folder in runs()] == ["done", "done"]
