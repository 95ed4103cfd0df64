"""`cli(parser)` in the place of `parser.parse_args()`: the line reads as before, and files lie below it."""

import argparse
import copy
import enum
import json
import pickle
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import pytest
import yaml
from reports import codes, mistakes, report

import setpoint


class Pairs(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, dict(value.split("=") for value in values))


class Small(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        namespace.depth = 12
        namespace.is_small = True


class Kept(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, values)


class Backend(enum.Enum):
    flash = 1
    fused = 2


def parser_of(*arguments, **keywords):
    """Each argument is its flags, and then a dict of its keywords."""
    parser = argparse.ArgumentParser(prog="train.py", **keywords)
    for *flags, options in arguments:
        parser.add_argument(*flags, **options)
    return parser


def outcome(parse, line, capsys):
    try:
        return vars(parse(line.split()))
    except SystemExit as ended:
        return ended.code, capsys.readouterr().err


@pytest.fixture
def parser():
    return parser_of(
        ("data", {"nargs": "?"}),
        ("-b", "--batch-size", {"type": int, "default": 32}),
        ("--learning-rate", {"dest": "lr", "type": float, "default": "1e-3"}),
        ("--experiment", {}),
        ("--conf-thresh", {"type": float, "default": 0.5}),
        ("--depth", {"type": int, "default": 12}),
        ("--tag", {"action": "append", "default": ["base"]}),
        ("-v", {"action": "count", "default": 0}),
        ("--options", {"nargs": "*", "action": Pairs, "default": {}}),
        ("--small", {"nargs": 0, "action": Small, "default": argparse.SUPPRESS}),
    )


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


# Files


def test_a_flag_wins_over_a_file_even_with_the_default_value(parser, write):
    write("a.yaml", "batch_size: 64\ndepth: 24\ntag: [file]\nv: 3\noptions: {a: 1}")
    args = setpoint.cli(parser, ["-b", "32", "--small", "--tag", "x", "-v", "--options", "b=2", "--config", "a.yaml"])
    assert (args.batch_size, args.depth, args.tag, args.v, args.options) == (32, 12, ["base", "x"], 1, {"b": "2"})


def test_an_action_that_changes_a_default_in_place_counts_as_a_flag(write):
    class Note(argparse.Action):
        def __call__(self, parser, namespace, values, option_string=None):
            namespace.notes.append(values)

    parser = parser_of(("--notes", {"nargs": "*", "default": []}), ("--note", {"action": Note}))
    run = setpoint.cli(setpoint.Resolved[parser], ["--note", "a", "--config", write("a.yaml", "notes: [b]")])
    assert [step.value for step in run.history("notes")] == [[], ["b"], ["a"]]


@pytest.mark.parametrize("default", [{}, {"lr": "1", "eps": "0"}])
def test_an_action_that_builds_on_a_mapping_keeps_the_files_other_keys(default, write):
    class Merged(argparse.Action):
        def __call__(self, parser, namespace, values, option_string=None):
            namespace.optim = namespace.optim | dict([values.split("=")])

    parser = parser_of(("--optim", {"action": Merged, "default": default}))
    write("a.yaml", "optim: {lr: 5, eps: 6, decay: 7}")
    args = setpoint.cli(parser, ["--config", "a.yaml", "--optim", "lr=1", "--optim", "new=2"])
    assert args.optim == {"lr": "1", "eps": 6, "decay": 7, "new": "2"}
    line = ["--optim", "new=2"]
    assert setpoint.cli(setpoint.Resolved[parser], line).value == parser.parse_args(line)


def test_a_key_is_the_attribute_or_a_flags_name(parser, write):
    args = setpoint.load(parser, write("a.yaml", "learning-rate: 1e-4\nbatch-size: 8"))
    assert (args.lr, args.batch_size) == (1e-4, 8)


def test_origins_name_the_flag_that_was_typed(parser, write):
    run = setpoint.cli(setpoint.Resolved[parser], ["x", "--config", write("a.yaml", "batch_size: 8"), "-b", "4"])
    assert [str(step.origin) for step in run.history("batch_size")] == ["default", "a.yaml:1:13", "flag -b"]
    assert str(run.history("data")[-1].origin) == "argument data"
    assert run.replace({"lr": 0.5}).value == argparse.Namespace(**vars(run.value) | {"lr": 0.5})


def test_a_file_fills_what_is_required_and_what_it_does_not_is_reported(write):
    parser = parser_of(("data", {}), ("--model", {"required": True}), ("extra", {"nargs": "*"}))
    args = setpoint.cli(parser, ["--config", write("a.yaml", "data: x\nmodel: vit")])
    assert vars(args) == {"data": "x", "model": "vit", "extra": []}
    assert report(parser, write("b.yaml", "data: x")).endswith("set it in a file, or pass `--model`")


def test_a_default_that_its_type_refuses_can_be_replaced_by_a_file(write):
    def existing(word):
        if not Path(word).exists():
            raise argparse.ArgumentTypeError(f"{word} is not there")
        return Path(word)

    parser = parser_of(("--data", {"type": existing, "default": "gone"}))
    assert setpoint.cli(parser, ["--config", write("a.yaml", "data: a.yaml")]).data == Path("a.yaml")
    assert "b.yaml:1:7" in (text := report(parser, write("b.yaml", "data: other")))
    assert "other is not there" in text


def test_a_flag_overrides_another_of_its_group_and_a_file_cannot_choose_two(write):
    parser = argparse.ArgumentParser()
    group = parser.add_mutually_exclusive_group(required=True)
    group.add_argument("--fp16", action="store_true")
    group.add_argument("--bf16", action="store_true")
    assert vars(setpoint.cli(parser, ["--config", write("a.yaml", "fp16: true")])) == {"fp16": True, "bf16": False}
    assert vars(setpoint.cli(parser, ["--config", "a.yaml", "--bf16"])) == {"fp16": False, "bf16": True}
    [conflict] = mistakes(parser, write("b.yaml", "fp16: true\nbf16: true")).diagnostics
    assert (conflict.code, conflict.origin.line) == ("conflicting-keys", 2)
    assert codes(parser, write("c.yaml", "{}")) == ["missing-value"]
    assert codes(parser, write("d.yaml", "fp16: false\nbf16: false")) == ["missing-value"]


def for_writing(name):
    return Path(name).open("w")


@pytest.mark.parametrize("opener", [argparse.FileType("w"), partial(open, mode="w"), lambda name: for_writing(name)])
def test_only_the_program_opens_a_file_and_not_the_default_that_a_config_replaces(opener, write, capsys):
    parser = parser_of(("--log", {"type": opener, "default": write("default.txt", "kept")}))
    assert "log: default.txt" in setpoint.template(parser)
    write("a.yaml", f"log: {write('chosen.txt', 'kept')}")
    with pytest.raises(SystemExit):
        setpoint.cli(parser, ["--config", "a.yaml", "--print-config"])
    assert Path("chosen.txt").read_text() == "kept"
    args = setpoint.cli(parser, ["--config", "a.yaml"])
    with args.log as log:
        log.write("new")
    assert setpoint.dump(args) == "log: chosen.txt\n"
    assert (Path("default.txt").read_text(), Path("chosen.txt").read_text()) == ("kept", "new")
    with pytest.raises(SystemExit, match="2"):
        setpoint.cli(parser, ["--config", write("b.yaml", "log: no/such/folder")])
    assert "no/such/folder" in capsys.readouterr().err


def test_a_file_is_data_even_for_a_flag_that_evaluates_its_word(write):
    parser = parser_of(("--size", {"type": eval, "default": (1, 1)}))
    assert setpoint.cli(parser, ["--size", "2**3"]).size == 8
    assert setpoint.load(parser, write("a.yaml", "size: (2, 3)")).size == (2, 3)
    assert codes(parser, write("b.yaml", "size: open('made', 'w')")) == ["invalid-value"]
    assert not Path("made").exists()


def test_load_takes_keys_and_then_the_parsers_words_and_raises_for_a_mistake(parser):
    args = setpoint.load(parser, overrides=["lr=0.5", "a=b", "-b4", "--options", "depth=1"])
    assert (args.lr, args.data, args.batch_size, args.options) == (0.5, "a=b", 4, {"depth": "1"})
    assert setpoint.load(parser, overrides={"depth": 3}).depth == 3
    assert "invalid int value" in report(parser, overrides=["-b", "many"])


def test_an_override_may_spell_the_list_that_a_type_gives():
    parser = parser_of(("--names", {"type": lambda word: word.split(",")}), ("--sizes", {"type": list}))
    assert vars(setpoint.load(parser, overrides=["names=[a,b]", "sizes=[2,3]"])) == {
        "names": ["a", "b"],
        "sizes": [2, 3],
    }


def test_a_type_that_makes_folders_gets_words_alone(write):
    def folder(word):
        Path(word).mkdir(exist_ok=True)
        return Path(word)

    parser = parser_of(("--out", {"type": folder}), ("--more", {"type": folder, "default": ["unmade"]}))
    args = setpoint.load(parser, write("a.yaml", "out: made"))
    assert (args.more, Path("unmade").exists(), Path("made").exists()) == (["unmade"], False, True)
    args.out /= "inner"
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_variables_presets_and_a_default_lie_below_the_flags(monkeypatch):
    parser = parser_of(*((f"--{name}", {"type": int, "required": True}) for name in "abcd"))
    monkeypatch.setenv("TRAIN_B", "2")
    options = {"default": {"a": 1, "d": 0}, "env_prefix": "TRAIN_", "presets": {"tiny": {"c": 3}}}
    assert vars(setpoint.cli(parser, ["--config", "tiny", "--d", "4"], **options)) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_dotted_attributes_are_sections_in_a_file(write):
    parser = parser_of(("--optim.lr", {"type": float}), ("--optim.decay", {"type": float, "default": 0.1}))
    assert vars(setpoint.load(parser, write("a.yaml", "optim: {lr: 1}"))) == {"optim.lr": 1.0, "optim.decay": 0.1}


def split(word):
    return [int(part) for part in word.split(",")]


# The keywords of `--x`, a value in a file, and what that gives. An exception stands for a refusal.
FILE_VALUES = [
    ({"type": int, "choices": range(1, 10**4)}, "0", ValueError),
    ({"type": int, "choices": [1, 2], "default": 0}, "0", 0),
    ({"type": float, "choices": [1, 2]}, "2", 2.0),
    ({}, "010", "010"),
    ({"default": 5}, "7", 7),
    ({"type": str, "default": False}, "false", False),
    ({"type": bool, "default": True}, "false", False),
    ({"type": lambda word: word == "True"}, "true", True),
    ({"type": lambda word: int(word) * 1024}, "2", 2048),
    ({"type": str.lower, "choices": ["adam"]}, "Adam", "adam"),
    ({"type": Path}, "a/b", Path("a/b")),
    ({"type": split}, "1,2", [1, 2]),
    ({"type": split}, "[1, 2]", [1, 2]),
    ({"type": split}, "[a]", ValueError),
    ({"type": list, "default": [1]}, "[2, 3]", [2, 3]),
    ({"type": json.loads}, "{a: [1]}", {"a": [1]}),
    ({"type": lambda name: Backend[name], "choices": list(Backend)}, "fused", Backend.fused),
    ({"type": lambda name: Backend[name], "choices": list(Backend)}, "fuse", ValueError),
    ({"type": int, "nargs": 2}, "[1]", ValueError),
    ({"type": int, "nargs": "+", "default": 224}, "224", 224),
    ({"type": int, "nargs": 2, "action": "append"}, "[[1, 2]]", [[1, 2]]),
    ({"type": int, "nargs": "+", "action": "extend"}, "[1, 2]", [1, 2]),
    ({"nargs": "?", "const": True, "default": False}, "true", True),
    ({"action": "store_const", "const": sum, "default": max}, "sum", sum),
    ({"action": "store_const", "const": 8, "default": 32}, "16", ValueError),
    ({"action": "append_const", "const": "a"}, "[a, a]", ["a", "a"]),
    ({"action": argparse.BooleanOptionalAction}, "no", False),
    ({"action": "store_true"}, "maybe", ValueError),
    ({"action": Pairs, "nargs": "*", "default": {}}, "a=1", ValueError),
    ({"action": Kept, "type": str}, "1.10", "1.10"),
    ({"action": Kept, "type": str}, "[a]", ["a"]),
    ({"action": Kept, "default": "a"}, "010", "010"),
    ({"action": Kept, "type": Path}, "a/b", Path("a/b")),
    ({"action": Kept, "type": int, "choices": [1, 2]}, "banana", ValueError),
    ({"type": lambda word: word == "True", "default": True}, "yes", True),
    ({"type": split, "required": True}, "", ValueError),
    ({"type": lambda word: int(word), "choices": [3, 4], "default": 3}, "", ValueError),
    ({"type": lambda word: word.split(",")}, "'[CLS],[SEP]'", ["[CLS]", "[SEP]"]),
    ({"type": lambda word: json.load(open(word)) if "." in word else json.loads(word)}, "{a: 1}", {"a": 1}),  # noqa: SIM115
    ({"action": Kept, "type": str}, "false", False),
    ({"nargs": "?", "const": "True", "default": "True"}, "false", "false"),
    ({"type": json.loads, "default": '{"a": 1}'}, "{b: 2}", {"b": 2}),
    ({"nargs": "+", "required": True}, "[]", ValueError),
    ({"nargs": "+", "required": True}, "[a]", ["a"]),
    ({"nargs": "+", "default": Path("best.pt")}, "best.pt", Path("best.pt")),
    ({"default": 1, "choices": [1, 2]}, "2", 2),
    ({"nargs": "?", "const": "ram"}, "true", "ram"),
    ({"nargs": "?", "const": "ram"}, "false", None),
    ({"nargs": "?", "const": "ram"}, "'true'", "true"),
    ({"nargs": "?", "const": "ram"}, "disk", "disk"),
    ({"nargs": "?", "const": "0"}, "1", "1"),
    ({"type": lambda word: tuple(eval(word))}, "'[2, 3]'", (2, 3)),
    ({"type": lambda word: tuple(eval(word))}, "range(2)", ValueError),
    ({"type": lambda word: None if " " in word else eval(word)}, "'[0]+[1]*2'", [0, 1, 1]),
    ({"type": lambda word: word if word == "auto" else eval(word)}, "auto", "auto"),
]


@pytest.mark.parametrize(("keywords", "text", "expected"), FILE_VALUES)
def test_a_files_value_is_read_by_its_arguments_type_and_is_saved_so(keywords, text, expected, write):
    parser = parser_of(("--x", keywords))
    write("a.yaml", f"x: {text}")
    if expected is ValueError:
        assert codes(parser, "a.yaml") == ["invalid-value"]
        return
    args = setpoint.load(parser, "a.yaml")
    assert (args.x, type(args.x)) == (expected, type(expected))
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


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


# Saving


def test_save_has_what_the_program_changed_and_what_an_action_set_beside_its_own_attribute(parser, write):
    args = setpoint.cli(parser, ["--small", "--options", "a=1"])
    args.lr = 0.5
    expected = copy.copy(args)
    args.rank = 3
    setpoint.save(args, "saved.yaml")
    assert setpoint.load(parser, "saved.yaml") == expected


def test_save_has_the_loaded_value_of_what_the_program_has_converted_or_deleted(write):
    parser = parser_of(("--out", {}), ("--lr", {"type": float}), ("--optim.eps", {"type": float, "default": 1.0}))
    parser.add_argument("--gpus", default="0,1")
    args = setpoint.cli(parser, ["--out", "a/", "--lr", "5"])
    expected = copy.copy(args)
    args.out, args.gpus = Path(args.out), [0, 1]
    del args.lr
    for saved in (args, expected):
        assert setpoint.load(parser, write("saved.yaml", setpoint.dump(saved))) == expected


def test_save_has_a_list_that_the_program_changed_in_place(write):
    parser = parser_of(("--x", {"type": lambda word: list(map(Path, word.split(",")))}))
    args = setpoint.cli(parser, ["--x", "a,b"])
    args.x.append(Path("c"))
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_a_flags_mapping_is_saved_without_its_defaults_keys(write):
    parser = parser_of(("--x", {"type": json.loads, "default": '{"a": 1}'}))
    saved = setpoint.dump(setpoint.cli(parser, ["--x", '{"b": 2}']))
    assert setpoint.load(parser, write("saved.yaml", saved)).x == {"b": 2}


def test_a_flag_that_names_a_credential_is_secret_whatever_its_attribute_and_is_asked_for_again(write):
    parser = parser_of(("--api-key", {"dest": "tracker"}), ("--hub-token", {}))
    saved = setpoint.dump(setpoint.cli(parser, ["--api-key", "swordfish", "--hub-token", "hunter"]))
    assert "swordfish" not in saved
    assert "pass `--hub-token`" in report(parser, write("saved.yaml", saved))


def test_values_that_only_sound_like_credentials_are_saved(write):
    parser = parser_of(("--token", {"dest": "separator"}), ("--layers", {"nargs": "+"}))
    args = setpoint.cli(parser, ["--token", "<eos>", "--layers", "embed.token", "backbone.layer4.conv1"])
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_secrets_stay_out_of_what_is_saved_even_from_a_copy(write):
    parser = parser_of(("--key", {}), ("--hf-token", {}), ("--headers", {"type": json.loads}))
    line = [
        "--key",
        "hunter2hunter2",
        "--hf-token",
        "Zq8x31kPw0vLm72RtY5nB4",
        "--headers",
        '{"password": "swordfish99"}',
    ]
    args = setpoint.cli(parser, line, secrets=["key"])
    for text in (setpoint.dump(args), setpoint.dump(copy.deepcopy(args)), str(setpoint.to_dict(args))):
        assert not any(secret in text for secret in ("hunter2", "Zq8x31kPw0vLm72RtY5nB4", "swordfish"))


def test_a_resolved_of_a_parser_can_be_pickled(parser):
    run = pickle.loads(pickle.dumps(setpoint.cli(setpoint.Resolved[parser], ["-b", "4"])))
    assert (run.value.batch_size, str(run.history("batch_size")[-1].origin)) == (4, "flag -b")


def test_a_function_may_ask_for_the_parsers_namespace(parser):
    def main(args: parser):
        return args.batch_size

    assert setpoint.cli(main, ["-b3"]) == 3
    assert setpoint.cli({"train": parser}, ["train", "-b5"]).batch_size == 5


def test_a_file_before_a_commands_name_is_none_of_its_bare_words(parser, write):
    args = setpoint.cli({"train": parser}, [write("a.yaml", "depth: 3"), "train", "b.yaml"])
    assert (args.depth, args.data) == (3, "b.yaml")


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
