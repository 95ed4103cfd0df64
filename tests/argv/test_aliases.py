import json
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Literal, Optional, TypedDict

import pytest
from reports import codes, report

import setpoint
from setpoint import Alias, Positional, Secret
from setpoint.commands.main import main


@dataclass
class Optim:
    rate: Annotated[float, Alias("-lr", "--learning-rate")] = 0.1


@dataclass
class Train:
    batch_size: Annotated[int, Alias("-b", "--bs")] = 8
    verbose: Annotated[bool, Alias("-v", "--loud")] = False
    quiet: Annotated[bool, Alias("-q")] = False
    name: Annotated[str, Alias("-n")] = "run"
    mean: Annotated[list[float], Alias("-m")] = field(default_factory=list)
    optim: Optim = field(default_factory=Optim)


def schema(**fields):
    return make_dataclass("Own", [(name, *spec) for name, spec in fields.items()])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((line, Train(4)) for line in ("-b 4", "-b4", "-b=4", "--bs 4", "--bs=4", "--batch-size 4", "-b 1 --bs 4")),
        *((line, Train(4, True, True)) for line in ("-vq -b4", "-qvb4", "-vqb 4", "-vqb=4")),
        *((line, Train(optim=Optim(3))) for line in ("-lr 3", "-lr=3", "--learning_rate 3")),
        ("-b -1", Train(-1)),
        ("-b-1", Train(-1)),
        ("--mean 0.5 -0.5 -1e-3 -inf -v", Train(verbose=True, mean=[0.5, -0.5, -1e-3, float("-inf")])),
        ("-m 1 -b4", Train(4, mean=[1])),
        ("-m 1 --mean+=2 -m+=3", Train(mean=[1, 2, 3])),
        ("-v --no-loud", Train()),
        ("-v false -q=true", Train(quiet=True)),
        ("-nv", Train(name="v")),
        ("-na=b", Train(name="a=b")),
        ("-n=-v", Train(name="-v")),
        ("-n -", Train(name="-")),
        ("-v -- -b 4", Train(4, True)),
    ],
)
def test_forms(line, expected):
    assert setpoint.cli(Train, line.split()) == expected
    assert setpoint.load(Train, overrides=line.split()) == expected


def test_a_sentence_that_starts_with_a_dash_is_a_value():
    assert setpoint.cli(Train, ["-n", "-x marks the spot"]).name == "-x marks the spot"
    assert setpoint.cli(Train, ["-ntwo words"]).name == "two words"


@pytest.mark.parametrize(
    ("line", "message", "remedy"),
    [
        ("-B 4", "there is no flag `-B`", "did you mean `-b`?"),
        ("-rl 4", "there is no flag `-rl`", "did you mean `-lr`?"),
        ("-z", "there is no flag `-z`", "the short flags are `-b`, `-v`, `-q`, `-n`, `-m` and `-lr`"),
        ("-m 1 -z", "there is no flag `-z`", "the short flags are"),
        ("-vz", "there is no flag `-vz`", "did you mean `-v`?"),
        ("-name x", "there is no flag `-name`", "two plain dashes: `--name`"),
        ("-bs=4", "there is no flag `-bs`", "two plain dashes: `--bs`"),
        ("--bss 4", "`Train` has no field `bss`", "did you mean `batch_size`, whose flag is `--bs`?"),
        ("--b 4", "`Train` has no field `b`", "did you mean `batch_size`, whose flag is `-b`?"),
        ("-n -v", "`-n` needs a value", "write `-n=VALUE`"),
        ("--no-loud=1", "`--no-loud` takes no value", "write `--no-loud` alone"),
        ("-bx", "`batch_size` expects", "flag -b"),
    ],
)
def test_mistakes(line, message, remedy):
    assert len(codes(Train, overrides=line.split())) == 1
    text = report(Train, overrides=line.split())
    assert message in text
    assert remedy in text


def test_origins_name_the_flag_that_was_written():
    resolved = setpoint.cli(setpoint.Resolved[Train], ["-vb4", "--learning-rate=1"])
    origins = [str(resolved.history(key)[-1].origin) for key in ("verbose", "batch_size", "optim.rate")]
    assert origins == ["flag -v", "flag -b", "flag --learning-rate"]


def test_a_list_that_is_given_by_two_of_its_flags_warns():
    with pytest.warns(UserWarning, match="the list `mean` is given twice"):
        assert setpoint.load(Train, overrides=["--mean", "1", "-m", "2"]).mean == [2]


Size = Annotated[int, Alias("-b")]
Data = Annotated[str, Positional]


def function(data: Data, size: Size = 1):
    return {"data": data, "size": size}


class Typed(TypedDict):
    data: Data
    size: Size


def by_attrs():
    attrs = pytest.importorskip("attrs")
    fields = {"data": attrs.field(type=Data), "size": attrs.field(type=int, metadata={"aliases": "-b"})}
    return attrs.make_class("Own", fields)


def by_pydantic():
    pydantic = pytest.importorskip("pydantic")
    return pydantic.create_model("Own", data=(Data, ...), size=(Annotated[Size, pydantic.Field(gt=0)], 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda: schema(data=(Data,), size=(int, field(default=1, metadata={"aliases": ["-b", "no flag"]}))),
        lambda: schema(data=(Annotated[str, Positional()],), size=(Optional[Size], None)),
        lambda: schema(data=(Data,), size=(Size | Literal["auto"], "auto")),
        lambda: function,
        lambda: Typed,
        by_attrs,
        by_pydantic,
    ],
)
def test_every_kind_of_schema(make):
    assert setpoint.to_dict(setpoint.cli(make(), ["-b4", "images"])) == {"data": "images", "size": 4}


def test_a_tuple_of_classes():
    first = schema(data=(Data,), flag=(Annotated[bool, Alias("-f", "--on")],), text=(Annotated[str, Alias("-t")], ""))
    second = schema(sizes=(list[int], field(default_factory=list, metadata={"aliases": ["-s"]})))
    assert setpoint.cli((first, second), ["a", "-s", "1", "2", "-ftNone"]) == (first("a", True, "None"), second([1, 2]))
    assert setpoint.cli((first, second), ["a", "-f", "--no-on"])[0] == first("a", False)
    assert setpoint.cli((first, second), ["a"])[0] == first("a", False)


def test_subcommands_each_have_their_own():
    commands = {"fit": Train, "test": function}
    assert setpoint.cli(commands, ["fit", "-b4"]) == Train(4)
    assert setpoint.cli(commands, ["test", "fit", "-b4"]) == {"data": "fit", "size": 4}


def test_members_of_a_union():
    adam = schema(kind=(Literal["adam"], "adam"), lr=(Annotated[float, Alias("-l")], 1.0))
    sgd = schema(kind=(Literal["sgd"], "sgd"), lr=(Annotated[float, Alias("-l")], 2.0), mu=(Size, 0))
    outer = schema(optim=(adam | sgd, field(default_factory=adam)))
    assert setpoint.cli(outer, ["-l3"]).optim == adam(lr=3)
    assert setpoint.cli(outer, ["-l3", "-b1", "optim.kind=sgd"]).optim == sgd(lr=3, mu=1)
    assert "choose that with `kind: sgd`" in report(outer, overrides=["-b1"])


def test_a_class_that_two_sections_have_keeps_its_keys(capsys):
    outer = schema(a=(Optim, field(default_factory=Optim)), b=(Optim, field(default_factory=Optim)))
    assert setpoint.cli(outer, ["--b.rate=2"]).b == Optim(2)
    assert "`-lr` could set `a.rate` or `b.rate`" in report(outer, overrides=["-lr", "2"])
    assert "-lr" not in help_of(outer, capsys)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"a": (Size, 1), "c": (Size, 1)}, "`-b` is an alias of `a` and `c`"),
        ({"o": (Optim,), "c": (Annotated[int, Alias("-lr")], 1)}, "`-lr` is an alias of `o.rate` and `c`"),
        ({"a": (Annotated[int, Alias("--x-y")], 1), "x_y": (int, 1)}, "`--x-y` of `a` would hide the field `x_y`"),
        ({"a": (Annotated[int, Alias("--help")], 1)}, "would hide the program's help"),
        ({"a": (Annotated[int, Alias], 1)}, "the Alias of `a` needs its flags"),
    ],
)
def test_declarations_that_conflict(fields, message):
    with pytest.raises(TypeError, match=message):
        setpoint.load(schema(**fields))


@pytest.mark.parametrize("flags", [(), ("b",), ("-",), ("--",), ("-b=1",), ("-b, --bs",), (["-b"],)])
def test_what_is_no_flag(flags):
    with pytest.raises(TypeError, match="Alias takes flags with their dashes"):
        Alias(*flags)


def help_of(wanted, capsys, *words):
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(wanted, words or ["--help"])
    return capsys.readouterr().out


def test_an_alias_wins_over_a_built_in_flag(capsys):
    own = schema(height=(Annotated[int, Alias("-h")], 1), model=(Annotated[str, Alias("--config", "--explain")], ""))
    assert setpoint.cli(own, ["-h", "2", "--config", "big"]) == own(2, "big")
    text = help_of(own, capsys)
    assert "\n  FILE, --cfg FILE " in text
    assert "\n  --help [SECTION] " in text
    assert "--explain KEY" not in text


def test_help(capsys):
    text = help_of(Train, capsys, "-vh")
    assert "\n  -b, --bs, --batch_size int  (default: 8)\n" in text
    assert "\n  -v, --loud, --verbose, --no-verbose  (default: false)\n" in text
    assert "\n  -lr, --learning-rate, --optim.rate float" in text
    assert help_of(Train, capsys, "--help=-b") == "settings:\n  -b, --bs, --batch_size int  (default: 8)\n"


def test_with_hydra_an_alias_comes_before_its_flags(write):
    write("conf/root.yaml", "defaults: [{optim: slow}]\nbatch_size: 2")
    write("conf/optim/slow.yaml", "rate: 1")
    write("conf/optim/fast.yaml", "rate: 2")
    words = ["-cn", "root", "--bs=4", "-m", "1", "-2", "-vq", "optim=fast"]
    assert setpoint.cli(Train, words, hydra="conf") == Train(4, True, True, mean=[1, -2], optim=Optim(2))


SECRET = "s3cr3t-Zq9"


@pytest.mark.parametrize("words", [["-t", SECRET], [f"-vt{SECRET}"], [f"--tok={SECRET}"], ["-t", SECRET, "-t", "last"]])
@pytest.mark.parametrize(("name", "markers"), [("word", (Secret,)), ("hub_token", ())])
def test_a_secret_stays_out_of_the_run(write, run_script, words, name, markers):
    annotation = f"Annotated[str, Alias('-t', '--tok'){', Secret' * len(markers)}]"
    stored = run_script(f"def main({name}: {annotation}, v: Annotated[bool, Alias('-v')] = False): ...", words)
    assert SECRET not in stored
    assert "***" in " ".join(json.loads(next(Path("runs").glob("*/launch.json")).read_text())["command"])


@pytest.mark.parametrize("word", [f"-{SECRET}", f"-x{SECRET}", f"-p{SECRET}", f"--pinn={SECRET}"])
def test_a_secret_stays_out_of_messages(word):
    assert SECRET not in report(schema(code=(Annotated[int, Alias("-p", "--pin"), Secret], 0)), overrides=[word])


def test_commands_take_aliases(write, capsys):
    write("run.yaml", "name: a")
    write("out/other.yaml", "no_such_key: 1")
    own = ["--schema", f"{__file__}:Train", "run.yaml"]
    assert main(["show", *own, "-vb4", "-lr", "2"]) == 0
    assert "batch_size: 4\nverbose: true" in capsys.readouterr().out
    assert main(["explain", *own, "batch_size", "-b", "4"]) == 0
    assert "flag -b" in capsys.readouterr().out
    assert main(["check", *own, "-n", "out"]) == 0
    assert main(["diff", *own, "-n", "out/other.yaml"]) == 1
    assert "out/other.yaml" in capsys.readouterr().out
    assert main(["reference", own[1]]) == 0
    assert "| `batch_size`<br>`-b`, `--bs` | `int` |" in capsys.readouterr().out
