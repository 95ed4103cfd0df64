import argparse
import json
import sys
from contextlib import suppress
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from reports import codes, report

import setpoint
from setpoint import Alias, Positional, Secret
from setpoint.commands.main import main


@dataclass
class Train:
    data: Annotated[str, Positional]
    """The folder of images."""
    out: Annotated[str, Positional] = "out"
    epochs: Annotated[int, Alias("-e", "--rounds")] = 1
    verbose: Annotated[bool, Alias("-v")] = False
    tags: list[str] = field(default_factory=list)
    betas: tuple[float, float] = (0, 0)


@dataclass
class Copy:
    sources: Annotated[list[str], Positional]
    target: Annotated[str, Positional]


@pytest.fixture(autouse=True)
def files(write):
    write("base.yaml", "data: filed\nepochs: 2")
    write("date=2024/part")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a", Train("a")),
        ("a -e 3 b", Train("a", "b", 3)),
        ("-v 1 no", Train("1", "no", verbose=True)),
        ("-v false a", Train("a")),
        ("-1 -", Train("-1", "-")),
        ("-v -- -e epochs=3", Train("-e", "epochs=3", verbose=True)),
        ("--tags x y -- a --", Train("a", "--", tags=["x", "y"])),
        ("a --tags x base.yaml", Train("a", tags=["x", "base.yaml"])),
        ("--betas 1 2 a", Train("a", betas=(1, 2))),
        ("--betas 1,2 a", Train("a", betas=(1, 2))),
        ("base.yaml", Train("base.yaml")),
        ("--config base.yaml", Train("filed", epochs=2)),
        ("a --config base.yaml", Train("a", epochs=2)),
        ("--data a", Train("a")),
        ("data=a epochs=3", Train("a", epochs=3)),
        ("--data a b", Train("a", "b")),
        ("a --data b", Train("b")),
        ("a b ~out tags+=x", Train("a", tags=["x"])),
        ("x=y", Train("x=y")),
        ("runs/epochs=3 https://host.invalid/?a=b", Train("runs/epochs=3", "https://host.invalid/?a=b")),
        ("a date=2024", Train("a", "date=2024")),
        ("long a", Train("a", epochs=90)),
        ("-- long", Train("long")),
        ("a b c", Copy(["a", "b"], "c")),
        ("a,b c", Copy(["a,b"], "c")),
        ("a b --target c", Copy(["a", "b"], "c")),
    ],
)
def test_forms(line, expected):
    presets = {"long": {"epochs": 90}}
    assert setpoint.cli(type(expected), line.split(), presets=presets) == expected
    assert setpoint.load(type(expected), overrides=line.split(), presets=presets) == expected


@pytest.mark.parametrize(
    ("line", "message", "remedy"),
    [
        ("", "`data` is required", "give the positional argument `DATA`, or pass `--data=...`"),
        ("a b c", "`c` is one positional argument too many", "the program takes `DATA` and `OUT`"),
        ("a b base.yaml", "`base.yaml` is one positional argument too many", "`--config base.yaml`"),
        ("-x", "there is no flag `-x`", "a positional argument that starts with a dash goes after `--`"),
        ("a \u2014verbose", "is not a config file, a flag", "two plain dashes: `--verbose`"),
        ("epoch=3", "`Train` has no field `epoch`", "did you mean `epochs`?"),
        ("rounds=3", "`Train` has no field `rounds`", "did you mean `--rounds`?"),
        ("a x=y", "`Train` has no field `x`", "if it is a positional argument, put it after `--`"),
        ("--config base.yaml x=y", "`Train` has no field `x`", "put it after `--`"),
    ],
)
def test_mistakes(line, message, remedy):
    assert len(codes(Train, overrides=line.split())) == 1
    text = report(Train, overrides=line.split())
    assert message in text
    assert remedy in text


def test_an_unknown_key_never_replaces_what_a_file_gives():
    assert codes(Train, "base.yaml", overrides=["x=y"]) == ["unknown-key"]
    assert codes(Train, "base.yaml", overrides={"x": "y"}) == ["unknown-key"]


def test_an_unknown_key_can_be_tolerated():
    with pytest.warns(UserWarning, match="has no field `x`"):
        assert setpoint.load(Train, overrides=["a", "x=y"], tolerate=["unknown-key"]) == Train("a")


def test_origin():
    assert str(setpoint.cli(setpoint.Resolved[Train], ["a"]).history("data")[-1].origin) == "argument DATA"


def test_sections_give_theirs_in_the_order_of_the_declarations():
    size = make_dataclass("Size", [("shape", Annotated[tuple[int, int], Positional])])
    own = make_dataclass("Own", [("a", Annotated[Path, Positional]), ("size", size), ("z", Annotated[int, Positional])])
    assert setpoint.cli(own, ["p", "1", "2", "-3"]) == own(Path("p"), size((1, 2)), -3)


def member(kind, *names):
    fields = [(name, Annotated[str, Positional]) for name in names]
    return make_dataclass(kind, [("kind", Annotated[Literal[kind], Positional]), *fields])


def test_members_of_a_union_share_their_places():
    fit, test = member("fit", "data"), member("test", "data", "weights")
    assert setpoint.cli(fit | test, ["fit", "a"]) == fit("fit", "a")
    assert setpoint.cli(fit | test, ["test", "a", "b"]) == test("test", "a", "b")
    assert codes(fit | test, overrides=["fit", "a", "b"]) == ["unknown-key"]
    with pytest.raises(TypeError, match=r"`data` \(str\) and `weights` \(str\) as the same positional argument"):
        setpoint.load(fit | member("test", "weights"))


def test_a_flag_without_a_type_takes_one_word():
    def train(data: Annotated[str, Positional], seed=None):
        return data, seed

    assert setpoint.cli(train, ["--seed", "1", "a"]) == ("a", 1)


@pytest.mark.parametrize(("schema", "usage"), [(Train, "DATA [OUT]"), (Copy, "SOURCES ... TARGET")])
def test_usage(schema, usage, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["train.py", "-h"])
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(schema)
    text = capsys.readouterr().out
    assert text.startswith(f"usage: train.py {usage} [--config FILE] [--KEY=VALUE ...]\n")
    assert "\n  --config FILE  " in text
    assert schema is Copy or "\n  DATA, --data str  (required)\n      The folder of images.\n" in text


def test_with_hydra(write):
    write("conf/root.yaml", "epochs: 2")
    words = ["a", "epochs=3", "-v", "--", "x=y"]
    assert setpoint.cli(Train, words, hydra="conf/root.yaml") == Train("a", "x=y", 3, True)


def test_to_a_command_a_config_file_is_still_one(capsys):
    own = ["--schema", f"{__file__}:Train", "base.yaml"]
    assert main(["show", *own, "images/train", "-v"]) == 0
    assert "data: images/train\nout: out\nepochs: 2\nverbose: true\n" in capsys.readouterr().out
    assert main(["check", *own]) == 0
    assert main(["check", *own, "confgs"]) != 0
    assert main(["show", *own[:2], "x=y"]) == 2
    assert main(["reference", own[1]]) == 0
    assert "| `out`<br>positional `[OUT]` | `str` |" in capsys.readouterr().out


SECRET = "s3cr3t-Zq9"


@pytest.mark.parametrize("words", [[SECRET], ["1", SECRET], [f"{SECRET}=", "1"], ["1", f"{SECRET}.json"]])
def test_a_secret_stays_out_of_messages(words):
    own = make_dataclass("Own", [("pin", Annotated[int, Positional, Secret])])
    assert SECRET not in report(own, overrides=words)


def test_a_secret_that_lands_in_another_field_stays_out_of_messages():
    def train(steps: Annotated[int, Positional], word: Annotated[str, Positional, Secret]): ...

    assert SECRET not in report(train, overrides=[SECRET, "1"])


@pytest.mark.parametrize("parameter", ["word: Annotated[str, Positional, Secret]", "token: Annotated[str, Positional]"])
def test_a_secret_stays_out_of_the_run(run_script, parameter):
    assert SECRET not in run_script(f"def main({parameter}): ...", [SECRET])


MAIN = "def main(data: Annotated[str, Positional], lr: Annotated[float, Alias('-l')] = 0): print('got', data, lr)"


@pytest.mark.slow
def test_a_run_goes_on(run_script):
    assert "got a 1.0" in run_script(MAIN, ["a", "-l1", "--run-folder", "runs/one"])
    assert "with the same settings" in run_script(MAIN, ["a", "-l1", "--run-folder", "runs/one"])
    assert "got a 1.0" in run_script(MAIN, ["--resume-run", "runs/one"])
    assert "got b 1.0" in run_script(MAIN, ["--resume-run", "runs/one", "b"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "command"),
    [
        (["train.py:main", "a"], []),
        (["data=a"], ["{config}"]),
        (["data=a", "--schema", "train.py:main"], ["{data}", "-l{lr}"]),
        ([], ["a", "{flags}"]),
        ([], ["{overrides}", "a"]),
    ],
)
def test_sweeps(run, run_script, before, command):
    run_script(MAIN, ["a"])
    after = ["--", sys.executable, "train.py", *command] if command else []
    done = run("sweep", *before, "--grid", "lr=3", "--out", "sweep", *after)
    assert done.returncode == 0, done.stderr
    [status] = Path("sweep").glob("*/status.json")
    assert json.loads(status.read_text())["status"] == "done"
    assert "got a 3.0" in (status.parent / "log.txt").read_text()


def float_or_none(text):
    """argparse refuses a bad value that a later flag replaces, while setpoint checks only the last."""
    with suppress(ValueError):
        return float(text)


# Each is a type, a default, the keywords of `add_argument`, and the words of some values.
OPTIONS = {
    ("-b", "--bs"): (int, 8, {"type": int}, [["4"], ["-1"]]),
    ("-lr",): (float, 0.5, {"type": float}, [["0.1"], ["-.5"]]),
    ("-n", "--label"): (str, "", {}, [["a"], ["a=b"], ["two words"], ["base.yaml"], ["-"], ["-3"], ["v"], []]),
    ("-m",): (list[float], None, {"type": float_or_none, "nargs": "+"}, [["1"], ["0.5", "-0.5"], []]),
    ("-t", "--with"): (list[str], None, {"nargs": "+"}, [["a"], ["a", "base.yaml", "-1"]]),
    ("-s",): (tuple[int, int], None, {"type": int, "nargs": 2}, [["1", "-2"]]),
    ("-v", "--loud"): (bool, False, {"action": argparse.BooleanOptionalAction}, [[]]),
    ("-V",): (bool, False, {"action": "store_true"}, [[]]),
    ("-q",): (bool, False, {"action": "store_true"}, [[]]),
}
BARE = ["a", "7", "-1", "no", "a,b", "base.yaml", "runs/x=1", "two words", "-"]


def declared(options, counts):
    """One declaration, as a dataclass and as a parser."""
    fields, parser = [], argparse.ArgumentParser(allow_abbrev=False)
    for index, flags in enumerate(options):
        kind, default, keywords, _ = OPTIONS[flags]
        fields.append((f"option{index}", Annotated[kind, Alias(*flags)], default))
        parser.add_argument(*flags, dest=f"option{index}", default=default, **keywords)
    for index, count in enumerate(counts):
        kind = {2: tuple[str, str], "+": list[str], "*": list[str]}.get(count, str)
        default = {"?": field(default=None), "*": field(default_factory=list)}.get(count, field())
        fields.append((f"slot{index}", Annotated[kind, Positional], default))
        parser.add_argument(f"slot{index}", nargs=count)
    return make_dataclass("Generated", fields, kw_only=True), parser


@st.composite
def flag_words(draw, options):
    flags = draw(st.sampled_from(options))
    flag, values = draw(st.sampled_from(flags)), draw(st.sampled_from(OPTIONS[flags][3]))
    forms = [[flag, *values]]
    if len(values) == 1 and OPTIONS[flags][2].get("nargs") is None:
        forms.append([f"{flag}={values[0]}"])
        forms += [[flag + values[0]]] * (len(flag) == 2)
    if len(flag) == 2:
        switches = "".join(other[0][1] for other in options if OPTIONS[other][0] is bool)
        forms += [[f"-{switches}{flag[1]}", *values]]
    return draw(st.sampled_from([*forms, *[["--no-loud"]] * (flag == "--loud")]))


@st.composite
def cases(draw):
    options = draw(st.lists(st.sampled_from(list(OPTIONS)), min_size=1, unique=True))
    counts = draw(st.lists(st.sampled_from([None, "?", "+", "*", 2]), min_size=1, max_size=3))
    before, after = (
        [word for words in draw(st.lists(flag_words(options), max_size=3)) for word in words] for _ in "ab"
    )
    fewest = sum({None: 1, "+": 1, 2: 2}.get(count, 0) for count in counts)
    size = max(0, fewest + draw(st.sampled_from([0, 0, 1, 2, -1])))
    # argparse fills its optional positionals from the first run of bare words, so these stay together.
    if draw(st.booleans()):
        bare = [
            "--",
            *draw(st.lists(st.sampled_from([*BARE, "-q", "slot0=1"]), min_size=size or 1, max_size=size or 1)),
        ]
        return options, counts, before + after + bare
    return options, counts, before + draw(st.lists(st.sampled_from(BARE), min_size=size, max_size=size)) + after


@settings(max_examples=200)
@given(cases())
def test_a_command_line_reads_as_argparse_reads_it(case):
    options, counts, words = case
    schema, parser = declared(options, counts)
    try:
        theirs = vars(parser.parse_args(words))
    except SystemExit:
        theirs = None
    if theirs and any(None in value for value in theirs.values() if isinstance(value, list)):
        theirs = None
    try:
        config = setpoint.load(setpoint.Resolved[schema], overrides=words).value
        ours = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(config).items()}
    except setpoint.ConfigError:
        ours = None
    event("refused" if theirs is None else "accepted")
    assert ours == theirs
