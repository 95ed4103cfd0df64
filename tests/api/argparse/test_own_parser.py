"""`cli(parser)` in the place of `parser.parse_args()`: the line reads as before."""

import argparse
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest
import yaml
from own_parsers import parser_of, trainers_parser
from reports import codes

import setpoint


def outcome(parse, line, capsys):
    try:
        return vars(parse(line.split()))
    except SystemExit as ended:
        return ended.code, capsys.readouterr().err


@pytest.fixture
def parser():
    return trainers_parser()


# The line


@pytest.mark.parametrize(
    "line",
    ["", "x -b8 -vv", "--exp a --con 0.1", "--tag a --tag b --small", "--ba x", "--nope", "--pri", "-- --config"],
)
def test_a_line_gives_what_the_parser_alone_gives_even_in_its_error(parser, line, capsys):
    expected = outcome(parser.parse_args, line, capsys)
    assert outcome(lambda words: setpoint.cli(parser, words), line, capsys) == expected


def test_the_parser_is_left_as_it_was_even_after_a_mistake(write, capsys):
    parser = parser_of(("--data", {"required": True}))
    before = parser.format_help(), list(parser._actions), dict(parser._option_string_actions)
    with pytest.raises(SystemExit):
        setpoint.cli(parser, ["--config", write("a.yaml", "data: x"), "--nope"])
    assert (parser.format_help(), parser._actions, parser._option_string_actions) == before
    assert outcome(parser.parse_args, "", capsys)[0] == 2


def test_the_namespace_is_a_plain_one(parser):
    args = setpoint.cli(parser, ["--small"])
    assert type(args) is argparse.Namespace
    assert list(vars(args)) == list(vars(parser.parse_args(["--small"])))
    assert b"setpoint" not in pickle.dumps(args)


def test_an_argument_that_is_added_later_counts(parser, write):
    setpoint.cli(parser, [])
    parser.add_argument("--seed", type=int)
    assert setpoint.load(parser, write("a.yaml", "seed: 3")).seed == 3


@pytest.mark.parametrize("flag", ["--config", "--config-file"])
def test_a_flag_of_the_parsers_own_wins_also_as_an_abbreviation(flag, write):
    parser = parser_of((flag, {"dest": "theirs"}), ("--lr", {"type": float}))
    args = setpoint.cli(parser, ["--config", "x", "--cfg", write("a.yaml", "lr: 2")])
    assert vars(args) == {"theirs": "x", "lr": 2.0}


def test_an_abbreviation_that_spells_our_flag_is_said_and_a_third_flag_is_always_free(write, capsys):
    parser = parser_of(("--config_name", {}), ("--cfg", {}), ("--lr", {"type": float}))
    args = setpoint.cli(parser, ["--config", "x", "--setpoint-config", write("a.yaml", "lr: 2")])
    assert vars(args) == {"config_name": "x", "cfg": None, "lr": 2.0}
    assert "`--config` is read as the program's `--config_name`" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        setpoint.cli(parser, ["-h"])
    assert "--setpoint-config FILE" in capsys.readouterr().out


def test_a_wrapper_around_parse_args_counts():
    parser = parser_of(("--lr", {"type": float, "default": 1}))
    plain = parser.parse_args
    parser.parse_args = lambda words: argparse.Namespace(lr=plain(words).lr * 8)
    assert setpoint.cli(parser, []).lr == 8


def test_a_subclass_works_only_on_what_the_files_complete(write):
    class Deriving(argparse.ArgumentParser):
        def parse_args(self, args=None):
            parsed = super().parse_args(args)
            parsed.tags.append("auto")
            parsed.log = parsed.out / str(parsed.steps * 2)
            return parsed

    parser = Deriving()
    parser.add_argument("--tags", nargs="+")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--out", type=Path, default="o")
    args = setpoint.cli(parser, ["--tags", "a", "--config", write("a.yaml", "steps: 2")])
    assert (args.tags, args.log) == (["a", "auto"], Path("o/4"))


def test_a_parser_that_has_the_file_flag_of_add_arguments_is_refused():
    parser = parser_of()
    setpoint.add_arguments(parser, dict, config=True)
    with pytest.raises(TypeError, match="config=True"):
        setpoint.cli(parser, [])


def test_words_that_the_parser_keeps_for_another_program_stay_its_own():
    parser = parser_of(("script", {}), ("rest", {"nargs": argparse.REMAINDER}))
    assert setpoint.cli(parser, ["a.py", "--config", "x", "--explain"]).rest == ["--config", "x", "--explain"]


def test_other_prefix_characters_and_files_of_words(write):
    parser = parser_of(
        ("++lr", {"type": float}), ("++steps", {"type": int}), prefix_chars="+", fromfile_prefix_chars="@"
    )
    write("words", f"++config\n{write('a.yaml', 'lr: 1')}\n++steps\n3")
    assert vars(setpoint.cli(parser, ["@words"])) == {"lr": 1.0, "steps": 3}


@pytest.mark.parametrize("formatter", [argparse.ArgumentDefaultsHelpFormatter, argparse.MetavarTypeHelpFormatter])
def test_help_is_the_parsers_own_with_our_flags_at_its_end(formatter, capsys):
    parser = parser_of(("--lr", {"type": float, "required": True, "help": "Step size."}), formatter_class=formatter)
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(parser, ["-h"], run_dir="runs")
    own, _, ours = capsys.readouterr().out.partition("\nconfig files and runs:\n")
    assert own.split() == parser.format_help().split()
    assert "--config FILE" in ours
    assert "--resume-run FOLDER" in ours


def test_a_type_runs_once_for_each_word(write):
    calls = []

    def noted(word):
        calls.append(word)
        return word.upper()

    parser = parser_of(*((f"--{name}", {"type": noted, "default": name}) for name in "abc"))
    run = setpoint.cli(setpoint.Resolved[parser], ["--a", "flag", "--config", write("a.yaml", "b: file")])
    assert vars(run.value) == {"a": "FLAG", "b": "FILE", "c": "C"}
    assert yaml.safe_load(setpoint.dump(run)) == {"a": "flag", "b": "file", "c": "c"}
    assert len(calls) == len(set(calls))


def test_a_subclass_derives_its_values_from_those_of_the_files(write):
    class Deriving(argparse.ArgumentParser):
        def parse_args(self, args=None):
            parsed = super().parse_args([word.replace("_", "-") for word in args])
            parsed.total, parsed.batch_size = parsed.batch_size * parsed.ranks, parsed.batch_size + 1
            return parsed

    parser = Deriving()
    parser.add_argument("--batch-size", type=int, default=1)
    parser.add_argument("--ranks", type=int, default=1)
    run = setpoint.cli(setpoint.Resolved[parser], ["--batch_size", "4", "--config", write("a.yaml", "ranks: 8")])
    assert vars(run.value) == {"batch_size": 5, "ranks": 8, "total": 32}
    for saved in (run, setpoint.cli(parser, ["--batch_size", "4", "--ranks", "8"])):
        assert setpoint.load(parser, write("saved.yaml", setpoint.dump(saved))) == run.value


# Subcommands


def fit(args): ...


def serve(args): ...


@pytest.fixture
def tool():
    common = parser_of(("--seed", {"type": int, "default": 0}), add_help=False)
    parser = parser_of(("--quiet", {"action": "store_true"}))
    commands = parser.add_subparsers(dest="command", required=True)
    fitting = commands.add_parser("fit", aliases=["f"], parents=[common])
    fitting.add_argument("--lr", type=float, required=True)
    fitting.set_defaults(work=fit, name="fit")
    serving = commands.add_parser("serve").add_subparsers(dest="protocol")
    web = serving.add_parser("http", parents=[common])
    web.add_argument("--port", type=int, default=80)
    web.set_defaults(work=serve)
    return parser


@pytest.mark.parametrize("line", ["--quiet fit --lr 1", "f --lr 1 --seed 2", "serve", "serve http --port 1"])
def test_a_subcommand_is_saved_and_a_file_alone_repeats_it(tool, line, write):
    args = setpoint.cli(tool, line.split())
    assert args == tool.parse_args(line.split())
    assert setpoint.cli(tool, ["--config", write("saved.yaml", setpoint.dump(args))]) == args


def test_a_file_is_held_to_the_chosen_subcommand_before_it_or_after_it(tool, write, capsys):
    write("a.yaml", "lr: 2\nquiet: true")
    expected = tool.parse_args(["--quiet", "fit", "--lr", "2"])
    assert setpoint.cli(tool, ["fit", "--config", "a.yaml"]) == expected
    assert setpoint.cli(tool, ["--config", "a.yaml", "fit"]) == expected
    assert codes(tool, "a.yaml", overrides=["serve", "http"]) == ["unknown-key"]
    assert codes(tool, "a.yaml") == ["missing-value"]


def test_an_optional_subcommand_stays_out_unless_a_file_names_it(write):
    parser = parser_of(("--lr", {"type": float}))
    parser.add_subparsers().add_parser("fit").add_argument("--steps", type=int, default=1)
    assert vars(setpoint.load(parser, write("a.yaml", "lr: 1"))) == {"lr": 1.0}
    assert vars(setpoint.load(parser, write("b.yaml", "command: fit"))) == {"lr": None, "steps": 1}


# Beside `add_arguments`


def test_the_flags_of_a_dataclass_keep_their_types_in_a_file(write):
    @dataclass
    class Model:
        data: Annotated[Path, setpoint.Positional]
        betas: Annotated[tuple[float, float], setpoint.Alias("-B")] = (0.9, 0.99)
        bias: bool = True
        key: Annotated[str, setpoint.Secret] = ""

    parser = parser_of(("--launcher", {}))
    setpoint.add_arguments(parser, Model, flat=True)
    line = ["images", "-B", "0.5", "0.6", "--no-bias"]
    assert setpoint.cli(parser, line) == parser.parse_args(line)
    args = setpoint.cli(
        parser, ["images", "--no-bias", "--config", write("a.yaml", "betas: [1, 2]\nbias: true\nkey: abc")]
    )
    assert setpoint.from_namespace(Model, args) == Model(Path("images"), (1.0, 2.0), False, "abc")
    assert "abc" not in setpoint.dump(args)
    assert codes(parser, write("b.yaml", "betas: [1]")) == ["invalid-value"]


@pytest.mark.parametrize("schema", [dict, setpoint.Config])
def test_without_a_schema_files_show_on_args_and_flags_in_the_config(schema, write):
    parser = parser_of(("--data", {"required": True}), ("--lr", {"type": float, "default": 0.1}))
    setpoint.add_arguments(parser, schema, config=True)
    parser.add_argument("--steps", type=int, default=1)
    write("a.yaml", "data: 010\nlr: 1\nsteps: 5\nDATA: {name: 'run-${steps}'}")
    args = parser.parse_args(["--steps", "7", "--config", "a.yaml"])
    expected = {"data": "010", "lr": 1.0, "steps": 7, "DATA": {"name": "run-7"}}
    assert vars(args) == expected
    args.lr = 0.5
    run = setpoint.from_namespace(setpoint.Resolved[schema], args)
    assert (type(run.value), run.value) == (schema, expected | {"lr": 0.5})
    assert [str(step.origin) for step in run.history("steps")] == ["default", "a.yaml:3:8", "flag --steps"]
    assert vars(setpoint.from_namespace(schema, args, leftovers=True)[1]) == {"data": "010", "lr": 0.5, "steps": 7}
    assert pickle.loads(pickle.dumps(run)).value == run.value
    assert setpoint.load(dict, write("saved.yaml", setpoint.dump(run))) == run.value


@pytest.mark.parametrize("nargs", [None, "*", "+"])
@pytest.mark.parametrize("files", [[], ["--config", "a.yaml"]])
def test_without_a_schema_an_intermixed_parse_works(nargs, files, write):
    parser = parser_of(("data", {"nargs": nargs}), ("--lr", {"type": float}), ("--steps", {"type": int}))
    setpoint.add_arguments(parser, dict, config=True)
    write("a.yaml", "steps: 3")
    args = parser.parse_intermixed_args(["x", "--lr", "2", *files])
    assert (args.data, args.lr, args.steps) == (["x"] if nargs else "x", 2.0, 3 if files else None)


def test_without_a_schema_a_file_replaces_no_function_and_no_part_of_the_namespace(write):
    parser = parser_of()
    parser.set_defaults(work=fit)
    setpoint.add_arguments(parser, dict, config=True)
    args = parser.parse_args(["--config", write("a.yaml", "work: 1\n__class__: 2\n__dict__: {a: 1}")])
    assert (args.work, isinstance(args, argparse.Namespace), hasattr(args, "a")) == (fit, True, False)


def test_without_a_schema_a_files_mistake_ends_the_parse(write, capsys):
    parser = parser_of(("--lr", {"type": float}))
    setpoint.add_arguments(parser.add_argument_group("files"), dict, config=True)
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(["--config", write("a.yaml", "lr: fast")])
    assert "a.yaml:1:5" in capsys.readouterr().err
