"""`cli(parser)` beside `parse_args` on generated command lines, for generated parsers and for real ones."""

import argparse
import json
import random
from pathlib import Path

import pytest
from generated_lines import compare
from long_forms import slow_after

from setpoint.api.object_names import find_schema


class Pairs(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, {key: (item, 1) for key, _, item in (value.partition("=") for value in values)})


class Given(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, values)
        setattr(namespace, f"{self.dest}_is_given", True)


def numbers(word):
    return tuple(map(float, word.split(",")))


KINDS = [
    {},
    {"default": 3},
    {"type": int, "default": "4"},
    {"type": int, "choices": [1, 7], "default": 0},
    {"type": float, "nargs": 2, "default": (0.9, 0.99)},
    {"type": float, "nargs": "+", "default": 1},
    {"type": str, "default": False},
    {"type": str, "nargs": "?", "const": "on"},
    {"type": bool, "default": True},
    {"type": Path, "default": "out"},
    {"type": numbers, "default": "1,2"},
    {"type": json.loads},
    {"type": str.upper, "nargs": "*"},
    {"type": lambda word: int(word) * 8, "default": 64},
    {"type": int, "default": argparse.SUPPRESS},
    {"action": "store_true"},
    {"action": "store_false", "dest": "shared"},
    {"action": "store_const", "const": 16, "dest": "shared"},
    {"action": "store_const", "const": min, "default": max},
    {"action": "append", "type": int, "default": [1]},
    {"action": "append", "nargs": 2},
    {"action": "extend", "nargs": "+"},
    {"action": "append_const", "const": "x"},
    {"action": "count"},
    {"action": argparse.BooleanOptionalAction},
    {"action": Pairs, "nargs": "*", "default": {"kept": 1}},
    {"action": Given, "type": float, "default": 0.5},
    {"required": True},
]


def generated_parser(rng, parser, prefix=""):
    group = parser.add_mutually_exclusive_group()
    for number, keywords in enumerate(rng.sample(KINDS, 6)):
        holder = group if number < 2 and "required" not in keywords else parser
        holder.add_argument(f"--{prefix}option-{number}x", *["-a"] * (number == 0), **keywords)
    if not prefix and rng.random() < 0.3:
        commands = parser.add_subparsers(**rng.choice([{}, {"dest": "job", "required": True}]))
        for name in ("fit", "serve"):
            generated_parser(rng, commands.add_parser(name, aliases=[name[0]]), "inner-").set_defaults(work=name)
    elif rng.random() < 0.5:
        parser.add_argument("data", nargs=rng.choice([None, "?", "*", "+"]))
    return parser


@pytest.mark.parametrize("seed", slow_after(10, range(40)))
def test_a_generated_parser_reads_alike_and_reruns_equal(seed):
    counts = compare(generated_parser(random.Random(seed), argparse.ArgumentParser()), 16, seed)
    assert counts["equal, also in a rerun"]
    assert not counts["equal, but not saved whole"]


@pytest.mark.slow
def test_the_parser_of_open_clip(peer_sources):
    counts = compare(find_schema(f"{peer_sources}/open_clip_train/params.py:parse_args"), 200)
    assert counts["equal, also in a rerun"] > 150
    assert not counts["equal, but not saved whole"]


@pytest.mark.slow
def test_the_parser_of_torchrun():
    pytest.importorskip("torch")
    assert compare(find_schema("torch.distributed.run:get_args_parser"), 200)["equal, also in a rerun"] > 150
