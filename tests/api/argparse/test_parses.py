"""One command line that goes through several parsers, or through one more than once."""

import argparse
import copy
import os
from dataclasses import dataclass

import pytest

import setpoint


@dataclass
class Train:
    lr: float = 0.1
    steps: int = 10


def parser_for(**keywords):
    parser = argparse.ArgumentParser(**keywords)
    setpoint.add_arguments(parser, Train, config=True)
    return parser


def with_command(parser, parser_class=argparse.ArgumentParser):
    command = parser.add_subparsers(parser_class=parser_class).add_parser("fit")
    setpoint.add_arguments(command, Train, config=True)
    return command


def parsed(parser, *words):
    args = parser.parse_args(words)
    config = setpoint.from_namespace(Train, args)
    assert (args.lr, args.steps) == (config.lr, config.steps)
    return config


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--lr 1 fit", Train(1)),
        ("--lr 1 fit --lr 5", Train(5)),
        ("--lr 1 fit --steps 5", Train(1, 5)),
        ("--config a.yaml fit --config b.yaml", Train(3, 20)),
        ("--lr 1 fit --config b.yaml", Train(1)),
    ],
)
def test_of_a_flag_before_and_after_a_subcommand_the_later_wins(write, words, expected):
    write("a.yaml", "{lr: 2, steps: 20}")
    write("b.yaml", "lr: 3")
    parser = parser_for()
    with_command(parser)
    assert parsed(parser, *words.split()) == expected


@pytest.mark.parametrize("default", [7, "7", None])
@pytest.mark.parametrize("words", ["--steps 4 fit", "--steps 4 fit --config a.yaml", "--steps 1 fit --steps 4"])
def test_the_programs_own_flag_wins_over_a_subcommands_default(write, words, default):
    write("a.yaml", "steps: 20")
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--steps", type=int, default=default)
    setpoint.add_arguments(common, Train, config=True)
    parser = argparse.ArgumentParser(parents=[common])
    parser.add_subparsers().add_parser("fit", parents=[common])
    assert parsed(parser, *words.split()) == Train(steps=4)


def test_the_programs_own_flag_counts_on_a_parser_that_lacks_the_schema():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=7)
    with_command(parser)
    assert parsed(parser, "--steps", "4", "fit") == Train(steps=4)

    parser = parser_for()
    parser.add_subparsers().add_parser("fit").add_argument("--steps", type=int, default=argparse.SUPPRESS)
    assert parsed(parser, "--steps", "4", "fit", "--steps", "5") == Train(steps=5)


class Debug(argparse.Action):
    def __call__(self, parser, args, values, flag=None):
        args.steps = 2


@pytest.mark.parametrize(
    "keywords", [{"action": Debug, "nargs": 0}, {"action": "store_const", "const": 2, "dest": "steps"}]
)
def test_of_a_flag_and_another_that_sets_its_attribute_the_later_wins(keywords):
    parser = parser_for()
    action = parser.add_argument("--debug", **keywords)
    kind = type(action)
    assert parsed(parser, "--steps", "5", "--debug") == Train(steps=2)
    assert parsed(parser, "--debug", "--steps", "5") == Train(steps=5)
    assert type(action) is kind


def test_a_change_between_two_parses_counts_even_if_it_is_to_the_default():
    parser = parser_for()
    args = parser.parse_args(["--steps", "3"])
    args.steps = 10
    assert setpoint.from_namespace(Train, parser.parse_args(["--lr", "1"], args)) == Train(1, 10)


@pytest.mark.parametrize(("words", "steps"), [([], 3), (["--config", "a.yaml"], 3), (["9"], 9)])
def test_a_positionals_default_lies_below_variables_in_an_intermixed_parse(write, monkeypatch, words, steps):
    write("a.yaml", "steps: 20")
    monkeypatch.setenv("RUN_STEPS", "3")
    parser = argparse.ArgumentParser()
    parser.add_argument("steps", type=int, nargs="?", default=7)
    setpoint.add_arguments(parser, Train, config=True, env_prefix="RUN_")
    assert setpoint.from_namespace(Train, parser.parse_intermixed_args(words)) == Train(steps=steps)

    without_variables = argparse.ArgumentParser()
    without_variables.add_argument("steps", type=int, nargs="?", default=7)
    setpoint.add_arguments(without_variables, Train, config=True)
    args = without_variables.parse_intermixed_args(words)
    assert setpoint.from_namespace(Train, args, env_prefix="RUN_") == Train(steps=steps)


def test_help_of_a_parser_that_suppresses_defaults():
    assert "--config FILE" in parser_for(argument_default=argparse.SUPPRESS).format_help()


def test_a_deep_copy_of_a_parser_sets_the_fields(write):
    assert parsed(copy.deepcopy(parser_for()), "--lr", "3", "--config", write("a.yaml", "steps: 7")) == Train(3, 7)


def test_copied_actions_set_their_fields(write):
    parser = argparse.ArgumentParser()
    for action in parser_for(add_help=False)._actions:
        parser._add_action(copy.copy(action))
    assert parsed(parser, "--lr", "3", "--config", write("a.yaml", "steps: 7")) == Train(3, 7)


class Clamping(argparse.ArgumentParser):
    def parse_known_args(self, args=None, namespace=None):
        args, rest = super().parse_known_args(args, namespace)
        args.asked, args.steps = args.steps, min(args.steps, 50)
        return args, rest


@pytest.mark.parametrize("parent", [argparse.ArgumentParser, parser_for])
@pytest.mark.parametrize(("asked", "steps"), [(100, 50), (20, 20)])
def test_a_subcommands_parser_sees_decoded_values_and_may_change_them(parent, asked, steps):
    parser = parent()
    with_command(parser, Clamping)
    assert parser.parse_args(["fit", "--steps", str(asked)]).asked == asked
    assert parsed(parser, "fit", "--steps", str(asked)) == Train(steps=steps)


def test_a_subcommands_own_default_lies_below_its_files(write):
    parser = argparse.ArgumentParser()
    with_command(parser).set_defaults(steps=3, lr=2)
    assert parsed(parser, "fit", "--config", write("a.yaml", "steps: 7")) == Train(2, 7)


def test_a_subcommand_reads_a_pipe_once():
    parser = argparse.ArgumentParser()
    with_command(parser)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write("steps: 7")
        pipe.close()
        assert parsed(parser, "fit", "--config", f"/dev/fd/{reading}") == Train(steps=7)


def test_an_action_that_parses_more_words_sees_their_values():
    class More(argparse.Action):
        def __call__(self, parser, args, words, flag=None):
            args.seen = parser.parse_args(words.split(), args).lr

    parser = parser_for()
    parser.add_argument("--more", action=More)
    assert parser.parse_args(["--more=--lr 4"]).seen == 4
    assert parsed(parser, "--more=--lr 4", "--steps", "2") == Train(4, 2)
    assert parsed(parser, "--more=--lr 4", "--lr", "7") == Train(7)
    assert parsed(parser, "--lr", "7", "--more=--lr 4") == Train(4)
