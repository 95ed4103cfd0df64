"""Run folders for a program that has its own parser."""

import json

from launching import python, runs

TRAIN = """
import argparse, json
import setpoint

parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--resume", default="")
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--tag", action="append")
parser.add_argument("--output", default="${run:dir}/out")
parser.add_argument("--log")
parser.add_argument("--key")
print(json.dumps(vars(setpoint.cli(parser, run_dir="runs", secrets=["key"]))))
"""


def launched(*words):
    return json.loads(python("train.py", *words).stdout)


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


def test_a_mistake_leaves_no_run(write):
    write("train.py", TRAIN)
    assert "unrecognized arguments: --nope" in python("train.py", "images", "--nope", status=2).stderr
    assert "a.yaml:1:5" in python("train.py", "images", "--config", write("a.yaml", "lr: x"), status=2).stderr
    assert runs() == []
