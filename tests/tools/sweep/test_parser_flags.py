"""`{flags}` for a program whose schema is its own parser."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import setpoint
from setpoint.api.object_names import find_schema
from setpoint.commands.main import main

TOKEN = "Zq8x31kPw0vLm72RtY5nB4"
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
parser.add_argument("-t", "--hf-token")
parser.add_argument("--api-key", dest="hub")
parser.add_argument("--opts", nargs=argparse.REMAINDER)
parser.add_argument("--config_name")
precision = parser.add_mutually_exclusive_group()
precision.add_argument("--fp16", action="store_true")
precision.add_argument("--bf16", action="store_true")

rest = argparse.ArgumentParser()
rest.add_argument("--lr", type=float)
rest.add_argument("--config")
rest.add_argument("opts", nargs=argparse.REMAINDER)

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
        ("amp=false", "--am {flags}", "the command's `--amp` sets `amp` too"),
        ("batch_size=1", "{flags} -b7", "the command's `-b` sets `batch_size` too"),
        ("batch_size=1", "--cfg {config} -b7", "the command's `-b` sets `batch_size` too"),
        ("v=1", "-v {flags}", "the command's `-v` sets `v` too"),
        ("tag=[base,a]", "--tag z {flags}", "the command's `--tag` sets `tag` too"),
        ("data=x", "images {flags}", "the command's `data` sets `data` too"),
        ("bf16=true", "--fp16 {flags}", "`bf16` and the command's `--fp16` exclude each other"),
        ("bf16=true", "--fp16 --cfg {config}", "`bf16` and the command's `--fp16` exclude each other"),
        ("amp=true", "--fp16 --bf16 {flags}", "refuses the command: argument --bf16: not allowed with argument --fp16"),
        (
            "amp=true",
            "--nmae a {flags}",
            "`--nmae`, which is no flag of the parser there\nhelp: did you mean `--name`?",
        ),
        ("amp=true", "a b {flags}", "a word that no argument of the parser takes"),
        ("amp=true", "--name {flags}", "argument --name: expected one argument"),
        ("amp=true", "-b many {flags}", "the command gives `-b` is refused by its type, with ValueError"),
        ("amp=true", "--net a=1 {flags}", "`--net` has a custom action, so a run's config cannot record it"),
        ("amp=true", "--opts a {flags}", "`--opts` would get other words than are meant for it"),
        ("opts=[a,b]", "{flags} -v", "`--opts` would get other words than are meant for it"),
        ("cache=false", "--cache {cache}", "would give `cache` another value than the point has"),
        ("amp=true", "--name {dir}", "the command is not given `amp`"),
        ("on.yaml", "", "the command is not given `amp`"),
        ("amp=false", "--cfg {config} --cfg on.yaml", "a config file follows `{config}`"),
        ("amp=false", "--config=on.yaml {flags}", "cannot set `amp`"),
        ("mean=[1,2]", "{flags} images", "`--mean` would get other words than are meant for it"),
    ],
)
def test_a_point_that_the_flags_would_not_give_is_refused(planned, write, override, command, said):
    write("on.yaml", "amp: true")
    assert said in planned([override], command)


def test_a_remainder_is_written_last(planned):
    assert planned(["opts=[a,b]", "batch_size=1", "mean=[1,2]"]) == [
        ["--mean", "1.0", "2.0", "-b=1", "--opts", "a", "b"]
    ]
    assert planned(["opts=[a,b]", "lr=1"], schema="rest") == [["--lr=1.0", "a", "b"]]
    assert "`opts` would get other words" in planned(["lr=1"], "a {flags}", "rest")


def test_what_the_files_set_is_written_unless_the_program_gets_it_otherwise(planned, write):
    write("base.yaml", "batch_size: 50\nname: run\nsizes: [1, 2]")
    assert planned(["base.yaml", "amp=true"]) == [["-b=50", "--amp", "--sizes=1,2"]]
    assert planned(["base.yaml"], "-b 9 {flags}") == [["-b", "9", "--sizes=1,2"]]
    assert planned(["base.yaml"], "-b {batch_size} {flags}") == [["-b", "50", "--sizes=1,2"]]
    assert planned(["amp=true"], "--cfg base.yaml {flags}") == [["--cfg", "base.yaml", "--amp"]]
    assert planned(["base.yaml", "amp=true"], "--cfg {config} {flags}")[0][2:] == ["--amp"]
    assert "cannot set `tag` to `[a]`" in planned([write("tag.yaml", "tag: [a]")])
    assert "would put the secret `hf_token` on the command line" in planned([write("t.yaml", f"hf_token: {TOKEN}")])


def test_the_remedy_names_a_flag_that_the_parser_lacks(planned):
    assert "with `--cfg {config}`" in planned(["tag=[a]"])
    assert "with `--cfg {config}`" in planned(["opts=[-x]"], schema="rest")


def test_a_config_flag_that_the_program_would_misread_is_refused(planned, write):
    assert "as short for `--config_name`" in planned(["amp=true"], "--config {config}")
    write("swept_parser.py", TRAIN.replace('setpoint.cli(parser, run_dir="runs")', "parser.parse_args()"))
    assert "call `setpoint.cli(parser)` in the program" in planned(["amp=true"], "--cfg {config}")


def test_a_program_may_take_words_that_its_parser_does_not(planned, write):
    write("swept_parser.py", TRAIN.replace('setpoint.cli(parser, run_dir="runs")', "parser.parse_known_args()"))
    assert planned(["amp=true"], "--other=1 {flags}") == [["--other=1", "--amp"]]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("torchrun --nproc-per-node 2 swept_parser.py {flags}", ""),
        ("python -m torch.distributed.run --nnodes 1 other.py {flags}", ""),
        ("python launch.py -b 2 swept_parser.py {flags}", ""),
        ("python -m swept_parser x.py --wrong {flags}", "`--wrong`"),
        ("srun -b 12:00 env train --unknown 1 {flags}", ""),
        ("bash run.sh 8 --unknown {flags} -b 2", "sets `batch_size` too"),
        ("sh -c 'cd . && python swept_parser.py --name \"a b\" {flags} 2>&1 | tee -b log'", ""),
        ("sh -c 'python swept_parser.py $MORE x y {flags}'", ""),
        ("sh -c 'python swept_parser.py --name $((1+2)) {flags} -b $B > log'", "sets `batch_size` too"),
    ],
)
def test_a_launchers_words_are_not_the_programs(planned, capsys, command, said):
    status = main(
        ["sweep", "--dry-run", "--schema=swept_parser.py:parser", "batch_size=1", "--", *shlex.split(command)]
    )
    err = capsys.readouterr().err
    assert (status, said in err, bool(err)) == (2 if said else 0, True, bool(said))


def test_a_subcommand_is_in_the_command_or_among_the_overrides(planned):
    assert planned(["--grid=lr=1,2"], "fit {flags}", "tool") == [["fit", "--lr=1.0"], ["fit", "--lr=2.0"]]
    assert planned(["job=fit", "lr=1", "quiet=true"], schema="tool") == [["--quiet", "fit", "--lr=1.0"]]
    assert planned(["quiet=true"], "{flags} serve", "tool") == [["--quiet", "serve"]]
    assert "no flag at the place of `{flags}` sets `quiet`" in planned(["quiet=true"], "serve {flags}", "tool")
    assert planned(["job=fit"], "--qu {flags} --lr 1", "tool") == [["--qu", "fit", "--lr", "1"]]
    assert "and `job` names another" in planned(["job=serve"], "fit {flags}", "tool")


def test_a_required_flag_may_stand_in_the_command(planned):
    assert planned(["steps=2"], "fit --lr 1 {flags}", "tool") == [["fit", "--lr", "1", "--steps=2"]]
    assert "`--lr` is required, and nothing sets it" in planned(["steps=2"], "fit {flags}", "tool")


def test_a_dry_run_shows_each_command_without_its_secrets(run, write):
    words = [f"hf_token={TOKEN}", "--grid=name=a b,c", "--", "python", "t.py", "{flags}"]
    done = run("sweep", "--dry-run", "--schema", write("t.py", TRAIN) + ":parser", *words)
    assert done.stdout.splitlines()[-2:] == [
        "python t.py '--name=a b' '--hf-token=***'",
        "python t.py --name=c '--hf-token=***'",
    ]


@pytest.mark.parametrize("handing", [["{flags}"], ["--cfg", "{config}"]])
def test_each_run_gets_its_point(swept, write, handing):
    schema = write("train.py", TRAIN) + ":parser"
    rows, _ = swept(
        "--schema", schema, "batch_size=4", "--grid=amp=true,false", "--", sys.executable, "train.py", *handing
    )
    assert [row["result"] for row in rows] == [{"amp": True, "batch_size": 4}, {"amp": False, "batch_size": 4}]
    assert not Path("runs").exists()


def test_a_run_records_what_an_unchanged_program_receives(swept, write):
    program = (
        TRAIN.partition("if __name__")[0] + 'if __name__ == "__main__": print(json.dumps(vars(parser.parse_args())))'
    )
    write("train.py", program), write("base.yaml", "batch_size: 50\nmean: [1, 2]\nema: true")
    own = "null -vv --ta z --cache False --no-ema --compile --sizes 3,4 --name {dir}/b{amp} --config_name ${x} {flags}"
    words = ["--schema=train.py:parser", "base.yaml", "--grid=amp=true,false"]
    rows, _ = swept(*words, "--", sys.executable, "train.py", *own.split())
    for row, amp in zip(rows, (True, False), strict=True):
        received = json.loads(Path(row["folder"], "log.txt").read_text())
        assert (received["amp"], received["batch_size"], received["v"]) == (amp, 50, 2)
        assert vars(setpoint.load(find_schema("train.py:parser"), row["folder"])) == received


@pytest.mark.parametrize(
    "own",
    [
        "-t TOKEN {flags}",
        "-vtTOKEN {flags}",
        "--hf TOKEN {flags}",
        "--hf=TOKEN -t other --cfg {config}",
    ],
)
def test_a_secret_in_the_command_is_masked_however_its_flag_is_spelt(run, swept, write, own):
    write("train.py", TRAIN + "    print(sys.argv)")
    words = [
        "--schema=train.py:parser",
        "amp=true",
        "--",
        sys.executable,
        "train.py",
        *own.replace("TOKEN", TOKEN).split(),
    ]
    shown = run("sweep", "--dry-run", *words).stdout
    assert "***" in shown and TOKEN not in shown
    [row], _ = swept(*words)
    assert row["result"] == {"amp": True, "batch_size": 32}
    assert [
        path.name for path in Path("out").rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ] == []


def test_a_credential_that_only_its_flag_names_is_left_out_of_the_record(swept, write):
    write("train.py", TRAIN.partition("if __name__")[0] + "print(sys.argv, file=sys.stderr)")
    swept("--schema=train.py:parser", "amp=true", "--", sys.executable, "train.py", "--api", TOKEN, "{flags}")
    assert not any(TOKEN.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
