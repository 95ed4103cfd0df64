"""Compares Megatron-LM with and without setpoint, and prints the result as JSON: `python megatron_switch.py FOLDER`.

The folder is a checkout, or an unpacked wheel. Only a checkout has the launches of the functional tests.
"""

import argparse
import contextlib
import dataclasses
import functools
import io
import json
import pickle
import re
import shlex
import sys
import typing
from pathlib import Path
from unittest import mock

import torch
import torch._dynamo  # before the stand-in for Triton, which it would take for real
import typing_extensions
import yaml

import setpoint

ALLOWED = ["torch"]


class Switched:
    """What the guide puts in the place of `ArgumentGroupFactory`."""

    def __init__(self, schema, exclude=(), prefix=""):
        self.add = functools.partial(setpoint.add_arguments, flat=True, exclude=exclude or (), prefix=prefix)
        self.schema = schema

    def build_group(self, parser, title=None):
        group = parser.add_argument_group(title, self.schema.__doc__)
        self.add(group, self.schema)
        return group


def import_megatron(folder):
    """It asks for Python 3.12 and Triton. No kernel runs here."""
    sys.path.insert(0, str(folder))
    typing.override = typing_extensions.override
    torch.compile = lambda function=None, **options: function or (lambda later: later)
    for name in ("triton", "triton.language"):
        sys.modules[name] = mock.MagicMock(__version__="3.0.0")
    from megatron.training import arguments

    return arguments


def parser_of(arguments):
    return arguments.add_megatron_arguments(argparse.ArgumentParser(allow_abbrev=False))


def parsed(parser, words):
    """The Namespace and the words that it leaves for the script's own flags, or None if the line is refused."""
    try:
        return parser.parse_known_args(words)
    except (SystemExit, Exception):  # some of its `type` functions assert
        return None


def typed(value):
    """Equal only for values of one type, at any depth."""
    if isinstance(value, list | tuple):
        return type(value), [typed(item) for item in value]
    if isinstance(value, dict):
        return type(value), {key: typed(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return type(value), {field.name: typed(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, functools.partial):
        return type(value), value.func, typed(value.args), typed(value.keywords)
    return type(value), value


def differences(theirs, ours, words):
    wanted, found = parsed(theirs, words), parsed(ours, words)
    if wanted is None or found is None:
        return [] if wanted is found else [f"{words[:4]}: only one parser refuses it"]
    if wanted[1] != found[1]:
        return [f"{words[:4]}: leaves {found[1]}, not {wanted[1]}"]
    left, right = vars(wanted[0]), vars(found[0])
    return [
        f"{name}: {right.get(name, 'absent')!r}, not {left.get(name, 'absent')!r}"
        for name in left | right
        if name not in left or name not in right or typed(left[name]) != typed(right[name])
    ]


def lines_for(flag, action):
    """A line for each choice, or else for words of several kinds."""
    if action.nargs == 0:
        return [[flag]]
    if action.choices:
        words = [getattr(choice, "name", str(choice)) for choice in action.choices]
    else:
        words = {int: ["3", "-1"], float: ["0.25", "2", "1e-5"]}.get(action.type, ["3", "a/b.c", "1,2", "{}", "fp32"])
    if isinstance(action.nargs, int):
        return [[flag, *[word] * action.nargs] for word in words]
    if action.nargs in ("+", "*"):  # one word with a comma is a list to setpoint
        return [[flag, *words], [flag, words[0]]]
    return [[flag, word] for word in words]


def compare_flags(theirs, ours):
    tried, lines, found = 0, 0, differences(theirs, ours, [])
    for flag, action in theirs._option_string_actions.items():
        if isinstance(action, argparse._HelpAction):
            tried += flag in ours._option_string_actions
            continue
        accepted = [words for words in lines_for(flag, action) if parsed(theirs, words)]
        tried, lines = tried + bool(accepted), lines + len(accepted)
        found += [each for words in accepted for each in differences(theirs, ours, words)]
    shown = set(re.findall(r"--[\w-]+", ours.format_help()))
    unlisted = [
        action.option_strings
        for action in theirs._actions
        if action.help != argparse.SUPPRESS and shown.isdisjoint(action.option_strings)
    ]
    flags = len(theirs._option_string_actions)
    return {"flags": flags, "tried": tried, "lines": lines, "differences": found, "not in help": unlisted}


def launch_words(settings):
    """The words that the tests' shell script makes of a `MODEL_ARGS`, with a name in the place of each variable."""
    words = []
    for flag, value in settings.items():
        text = "[" + " ".join(value) + "]" if isinstance(value, list) else value
        text = " ".join(shlex.split(re.sub(r"\$\{?(\w+)\}?", variable, text)))
        if text == "true":
            words += [flag]
        elif re.fullmatch(r"\[[^]]+\]", text):
            words += [flag, *text[1:-1].split()]
        else:
            words += [flag, text] if text else [flag]
    return words


def variable(match):
    return {"TOKENIZER_TYPE": "NullTokenizer", "REPEAT": "1"}.get(match[1], f"/{match[1].lower()}")


def launches(folder):
    """Each test's first launch, and those that follow it with other words."""
    for file in sorted(folder.glob("tests/functional_tests/test_cases/**/model_config.yaml")):
        document = yaml.load(file.read_text(), _TextLoader)
        for key, settings in document.items():
            if key.startswith("MODEL_ARGS") and settings and all(flag.startswith("--") for flag in settings):
                yield file.parent.name, key, launch_words(settings)


class _TextLoader(yaml.SafeLoader):
    """Scalars stay as they were typed, and merge keys work."""

    yaml_implicit_resolvers: typing.ClassVar = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}


def compare_launches(theirs, ours, folder):
    result = {"first": 0, "later": 0, "refused": [], "differences": []}
    for name, key, words in launches(folder):
        result["first" if key == "MODEL_ARGS" else "later"] += 1
        if parsed(theirs, words) is None:
            result["refused"].append(name)
        result["differences"] += [f"{name}: {each}" for each in differences(theirs, ours, words)]
    return result


def main():
    folder = Path(sys.argv[1])
    arguments = import_megatron(folder)
    theirs = parser_of(arguments)
    with mock.patch.object(arguments, "ArgumentGroupFactory", Switched):
        ours = parser_of(arguments)
    return {"flags": compare_flags(theirs, ours), "launches": compare_launches(theirs, ours, folder)}


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        outcome = main()
    print(json.dumps(outcome, indent=1))
