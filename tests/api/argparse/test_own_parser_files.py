"""Files lie between a parser's defaults and its flags, and are held to its arguments."""

import argparse
import ast
import gzip
import json
import logging
import tarfile
from functools import partial
from pathlib import Path

import pytest
from own_parsers import Backend, Kept, Pairs, parser_of, trainers_parser
from reports import codes, mistakes, report

import setpoint


@pytest.fixture
def parser():
    return trainers_parser()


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


MODE = "w"


def with_keyword(name, *, mode="w"):
    return open(name, mode)


class Log:
    def __init__(self, name=None):
        self.file = name and self.start(name)

    def start(self, name):
        return open(name, MODE)

    def __call__(self, name):
        return self.start(name)


WRITERS = {
    "global": lambda name: open(name, MODE),  # noqa: SIM115
    "method_of_a_path": lambda name: Path(name).open(MODE),  # noqa: SIM115
    "archive": lambda name: tarfile.open(name, "w:gz"),  # noqa: SIM115
    "without_source": eval("lambda name: open(name, MODE)"),
    "keyword": with_keyword,
    "class": Log,
    "method": Log().start,
    "object": Log(),
    "handler": partial(logging.FileHandler, mode="w"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_reading_a_config_empties_no_file_however_the_type_gets_its_mode(writer, write):
    parser = parser_of(("--log", {"type": WRITERS[writer]}))
    write("a.yaml", f"log: {write('chosen.txt', 'kept')}")
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(parser, ["--config", "a.yaml", "--print-config"])
    assert Path("chosen.txt").read_text() == "kept"


@pytest.mark.parametrize(("word", "value"), [("[(1,2),None,'3']", [(1, 2), None, "3"]), ("{1:2}", {1: 2})])
def test_an_override_is_read_by_a_type_that_knows_brackets(word, value):
    assert setpoint.load(parser_of(("--x", {"type": ast.literal_eval})), overrides=[f"x={word}"]).x == value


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
    ({"action": Kept, "type": str}, "1", "1"),
    ({"action": Kept, "type": str}, "no", False),
    ({"action": Kept, "type": str}, "'no'", "no"),
    ({"type": lambda word: json.load(gzip.open(word)) if "." in word else json.loads(word)}, "{a: 1}", {"a": 1}),  # noqa: SIM115
    ({"type": lambda word: word or word.eval()}, "/models/a.pt", "/models/a.pt"),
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
