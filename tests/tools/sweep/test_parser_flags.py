"""`{flags}` for a program whose schema is its own parser."""

import json
import sys
from pathlib import Path

import pytest

from setpoint.api.object_names import find_schema
from setpoint.commands.main import main

TRAIN = """
import argparse, ast, enum, json, sys
import setpoint

class Pairs(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, {key: ast.literal_eval(item) for key, item in (v.split("=") for v in values)})

parser = argparse.ArgumentParser()
parser.add_argument("data", nargs="?")
parser.add_argument("-b", dest="batch_size", type=int, default=32)
parser.add_argument("--amp", action="store_true")
parser.add_argument("--no-shuffle", dest="shuffle", action="store_false")
parser.add_argument("--ema", action=argparse.BooleanOptionalAction, default=True)
parser.add_argument("--mean", type=float, nargs="+")
parser.add_argument("--tag", action="append", default=["base"])
parser.add_argument("-v", action="count", default=0)
parser.add_argument("--cache", type=bool, default=True)
parser.add_argument("--sizes", type=lambda word: [int(part) for part in word.split(",")])
parser.add_argument("--compile", nargs="?", const=True, default=False)
parser.add_argument("--net", nargs="*", action=Pairs, default={})
parser.add_argument("--name", default="run")
parser.add_argument("--hf-token")

tool = argparse.ArgumentParser()
tool.add_argument("--quiet", action="store_true")
commands = tool.add_subparsers(dest="job", required=True)
commands.add_parser("serve")
fit = commands.add_parser("fit")
fit.add_argument("--lr", type=float, required=True)
fit.add_argument("--steps", type=int, default=1)

if __name__ == "__main__":
    args = setpoint.cli(parser, run_dir="runs")
    setpoint.record(amp=args.amp, batch_size=args.batch_size)
"""


@pytest.fixture
def planned(write, capsys, monkeypatch):
    """The words that each point's program would get, or else what the sweep says against it."""
    write("swept_parser.py", TRAIN)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def planned(words, command="{flags}", schema="parser"):
        own = ["sweep", "--dry-run", "--format=json", f"--schema=swept_parser.py:{schema}", *words]
        status = main([*own, "--", "python", "swept_parser.py", *command.split()])
        out, err = capsys.readouterr()
        return err if status else [run["command"][2:] for run in json.loads(out)["runs"]]

    return planned


@pytest.mark.parametrize(
    ("override", "words", "value"),
    [
        ("data=images", ["images"], "images"),
        ("batch_size=8", ["-b=8"], 8),
        ("amp=true", ["--amp"], True),
        ("amp=false", [], False),
        ("shuffle=false", ["--no-shuffle"], False),
        ("ema=false", ["--no-ema"], False),
        ("mean=[1,-1e-7]", ["--mean", "1.0", "-0.0000001"], [1, -1e-7]),
        ("mean=null", [], None),
        ("tag=[base,a,b]", ["--tag=a", "--tag=b"], ["base", "a", "b"]),
        ("v=2", ["-v", "-v"], 2),
        ("cache=false", ["--cache="], False),
        ("sizes=[1,2]", ["--sizes=1,2"], [1, 2]),
        ("compile=true", ["--compile"], True),
        ("compile=false", [], False),
        ("net={depth: 2, act: relu}", ["--net", "depth=2", "act='relu'"], {"depth": 2, "act": "relu"}),
        ("name=-x y", ["--name=-x y"], "-x y"),
    ],
)
def test_a_value_is_written_as_the_parser_reads_it(planned, override, words, value):
    assert planned([override]) == [words]
    assert getattr(find_schema("swept_parser.py:parser").parse_args(words), override.partition("=")[0]) == value


@pytest.mark.parametrize(
    ("override", "command", "said"),
    [
        ("compile=null", "{flags}", "cannot set `compile` to `null`"),
        ("tag=[a]", "{flags}", "cannot set `tag` to `[a]`: no flag of the parser gives that"),
        ("amp=false", "--am {flags}", "cannot set `amp` to `false`: that takes no flag, and the command sets it"),
        ("amp=false", "--config=on.yaml {flags}", "cannot set `amp`"),
        ("mean=[1,2]", "{flags} images", "`--mean` would take the word after `{flags}`"),
    ],
)
def test_a_point_that_the_flags_would_not_give_is_refused(planned, write, override, command, said):
    write("on.yaml", "amp: true")
    assert said in planned([override], command)


def test_a_subcommand_is_in_the_command_or_among_the_overrides(planned):
    assert planned(["--grid=lr=1,2"], "fit {flags}", "tool") == [["fit", "--lr=1.0"], ["fit", "--lr=2.0"]]
    assert planned(["job=fit", "lr=1", "quiet=true"], schema="tool") == [["--quiet", "fit", "--lr=1.0"]]
    assert planned(["quiet=true"], "{flags} serve", "tool") == [["--quiet", "serve"]]
    assert "no flag at the place of `{flags}` sets `quiet`" in planned(["quiet=true"], "serve {flags}", "tool")


def test_a_required_flag_may_stand_in_the_command(planned):
    assert planned(["steps=2"], "fit --lr 1 {flags}", "tool") == [["fit", "--lr", "1", "--steps=2"]]
    assert "`--lr` is required, and nothing sets it" in planned(["steps=2"], "fit {flags}", "tool")


def test_a_dry_run_shows_each_command_without_its_secrets(run, write):
    words = ["hf_token=Zq8x31kPw0vLm72RtY5nB4", "--grid=name=a b,c", "--", "python", "t.py", "{flags}"]
    done = run("sweep", "--dry-run", "--schema", write("t.py", TRAIN) + ":parser", *words)
    assert done.stdout.splitlines()[-2:] == [
        "python t.py '--name=a b' '--hf-token=***'",
        "python t.py --name=c '--hf-token=***'",
    ]


@pytest.mark.parametrize("handing", [["{flags}"], ["--config", "{config}"]])
def test_each_run_gets_its_point(swept, write, handing):
    schema = write("train.py", TRAIN) + ":parser"
    rows, _ = swept(
        "--schema", schema, "batch_size=4", "--grid=amp=true,false", "--", sys.executable, "train.py", *handing
    )
    assert [row["result"] for row in rows] == [{"amp": True, "batch_size": 4}, {"amp": False, "batch_size": 4}]
    assert not Path("runs").exists()
