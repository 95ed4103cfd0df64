"""Run folders for a program that has its own parser."""

import json

import pytest
from launching import python, runs

TRAIN = """
import argparse, json, os
import setpoint

parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--resume", default="")
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--tag", action="append")
parser.add_argument("--output", default="${run:dir}/out")
parser.add_argument("--log")
parser.add_argument("--key")
parser.add_argument("-p", "--password")
parser.add_argument("--use_wandb")
parser.add_argument("--opts", nargs="+")
parser.add_argument("--local-rank", type=int, default=int(os.environ.get("LOCAL_RANK", 0)))
parser.add_argument("--world-size", type=int, default=int(os.environ.get("WORLD_SIZE", 1)))
print(json.dumps(vars(setpoint.cli(parser, run_dir="runs", secrets=["key"]))))
"""


def launched(*words, **variables):
    return json.loads(python("train.py", *words, **variables).stdout)


def test_a_resumed_run_has_its_first_flags_below_the_new_ones(write):
    write("train.py", TRAIN)
    first = launched("images", "--tag", "a", "--log", "${run:dir}/log", "--resu", "x.pt")
    [folder] = runs()
    assert (first["output"], first["log"]) == (f"{folder.resolve()}/out", f"{folder.resolve()}/log")
    assert launched("--resume-run", folder, "--lr", "0.5") == first | {"lr": 0.5}
    assert runs() == [folder]


def test_a_command_that_is_submitted_again_does_not_add_its_items_twice(write):
    write("train.py", TRAIN)
    words = ["images", "--tag", "a", "--key", "hunter2hunter2", "--run-folder", "runs/job"]
    first = launched(*words)
    assert launched(*words) == first
    assert first["tag"] == ["a"]
    [folder] = runs()
    assert not [path for path in folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(
    "line",
    [
        "-p hunter",
        "-phunter",
        "--pass=hunter",
        "-p hunter -p other",
        "--ke hunter --key other",
        "--opts WANDB.API_KEY hunter",
        "--use_wandb hunter0c7d2e91b35a4f6807c1d9e2b3a4f5c6",
    ],
)
def test_a_secret_reaches_no_file_however_its_flag_is_spelt(line, write):
    write("train.py", TRAIN)
    launched("images", *line.split())
    [folder] = runs()
    assert not [path for path in folder.rglob("*") if path.is_file() and b"hunter" in path.read_bytes()]


def test_only_the_runs_folder_is_a_reference_in_a_flag(write):
    write("train.py", TRAIN)
    args = launched("images", "--opts", "${run:dir}/${x}", "b")
    assert args["opts"] == [f"{runs()[0].resolve()}/${{x}}", "b"]


@pytest.mark.parametrize("flags", [[], ["--local-rank", "0"]])
@pytest.mark.parametrize("variables", [{}, {"WORLD_SIZE": "2"}])
def test_a_rerun_or_a_template_leaves_each_process_its_own_place(flags, variables, write):
    write("train.py", TRAIN)
    write("rerun.py", TRAIN.replace('run_dir="runs", ', ""))
    launched("images", *flags, **variables)
    [folder] = runs()
    write("template.yaml", python("-m", "setpoint", "template", "train.py:parser").stdout)
    for config in (folder, "template.yaml"):
        done = python("rerun.py", "x", "--config", config, "--output=o", LOCAL_RANK="3", WORLD_SIZE="4")
        args = json.loads(done.stdout)
        assert (args["local_rank"], args["world_size"]) == (3, 4)
    resumed = python("train.py", "--resume-run", folder, *flags)
    assert "with the same settings" in resumed.stderr


def test_a_mistake_leaves_no_run(write):
    write("train.py", TRAIN)
    assert "unrecognized arguments: --nope" in python("train.py", "images", "--nope", status=2).stderr
    assert "a.yaml:1:5" in python("train.py", "images", "--config", write("a.yaml", "lr: x"), status=2).stderr
    assert runs() == []
