"""Parsers and actions for the tests of `cli(parser)`."""

import argparse
import enum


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


def trainers_parser():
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
