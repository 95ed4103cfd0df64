"""Compares Megatron-LM with and without setpoint, and prints the result as JSON: `python megatron_switch.py FOLDER`.

The folder is a checkout, or an unpacked wheel. Only a checkout has the launches of the functional tests.
It writes `saved.yaml` in the working folder.
"""

import argparse
import contextlib
import dataclasses
import functools
import io
import json
import re
import shlex
import sys
import typing
from pathlib import Path
from unittest import mock

import generated_lines
import torch
import torch._dynamo  # before the stand-in for Triton, which it would take for real
import typing_extensions
import yaml

import setpoint

SMALL_MODEL = """
    --num-layers 4 --hidden-size 64 --num-attention-heads 4 --seq-length 16 --max-position-embeddings 16
    --micro-batch-size 1 --train-iters 2 --lr 1e-3 --tokenizer-type NullTokenizer --vocab-size 1000
"""
VARIANTS = [
    "--fp16 --exit-signal SIGINT",
    "--bf16 --swiglu --disable-bias-linear --norm-epsilon 1e-6 --attention-backend unfused --profile",
    "--bf16 --multi-latent-attention --num-experts 2 --disable-bias-linear --use-cpu-initialization",
]


class Switched:
    """What the guide puts in the place of `ArgumentGroupFactory`."""

    def __init__(self, schema, exclude=(), prefix=""):
        self.schema, self.exclude, self.prefix = schema, exclude, prefix

    def build_group(self, parser, title=None):
        group = parser.add_argument_group(title, self.schema.__doc__)
        setpoint.add_arguments(group, self.schema, flat=True, exclude=self.exclude, prefix=self.prefix)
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


def typed(value, kind=type):
    """Equal only for values of one kind, at any depth."""
    if isinstance(value, list | tuple):
        return kind(value), [typed(item, kind) for item in value]
    if isinstance(value, dict):
        return kind(value), {key: typed(item, kind) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        return kind(value), {name: typed(getattr(value, name, None), kind) for name in names}
    if isinstance(value, functools.partial):
        return kind(value), value.func, typed(value.args, kind), typed(value.keywords, kind)
    return kind(value), value


def kind_in_a_file(value):
    """Megatron-LM leaves `100` an int in a `float` field, and a list in a `tuple` field."""
    return {int: float, tuple: list}.get(type(value), type(value))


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
        words = {int: ["3", "-1"], float: ["0.25", "2", "1e-5"]}.get(
            action.type, ["3", "a/b.c", "1,2", "{}", "attn", "BLOCK_M=64"]
        )
    if isinstance(action.nargs, int):
        return [[flag, *[word] * action.nargs] for word in words]
    if action.nargs in ("+", "*"):
        alone = [word for word in words if word not in ("1,2", "{}")]  # to setpoint, those spell the whole list
        return [[flag, *words], *([flag, word] for word in alone)]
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
    text = ours.format_help()
    shown = {action.dest for action in ours._actions if any(flag in text for flag in action.option_strings)}
    unlisted = sorted({action.dest for action in theirs._actions if action.help != argparse.SUPPRESS} - shown)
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
            if key.startswith("MODEL_ARGS") and all(flag.startswith("--") for flag in settings):  # NeMo's have none
                yield file.parent.name, key, launch_words(settings or {})


class _TextLoader(yaml.SafeLoader):
    """Scalars stay as they were typed, and merge keys work."""

    yaml_implicit_resolvers: typing.ClassVar = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}


def compare_launches(theirs, ours, folder):
    result = {"first": 0, "later": 0, "refused": [], "differences": []}
    for name, key, words in launches(folder):
        result["first" if key == "MODEL_ARGS" else "later"] += 1
        if parsed(theirs, words) is None:  # one has `2 2` as a single word
            result["refused"].append(name)
            result["differences"] += differences(theirs, ours, " ".join(words).split())
        result["differences"] += [f"{name}: {each}" for each in differences(theirs, ours, words)]
    return result


def container_for(arguments, parser, words):
    """What `pretrain_gpt.py` or `pretrain_hybrid.py` builds."""
    from megatron.training import argument_utils

    args, _ = parser.parse_known_args(words)
    args.rank, args.world_size = 0, 8
    args._is_global_batch_size_explicitly_specified = args.global_batch_size is not None
    args.padded_vocab_size = 1024  # the tokenizer would tell
    args.apply_rope_fusion = args.moe_permute_fusion = False  # these need Transformer Engine
    with mock.patch("torch.cuda.get_device_properties", return_value=mock.Mock(major=10)):
        arguments.validate_args(args)
    is_hybrid = args.hybrid_layer_pattern is not None
    model = (argument_utils.hybrid_config_from_args if is_hybrid else argument_utils.gpt_config_from_args)(args)
    container = argument_utils.pretrain_cfg_container_from_args(args, model)
    getattr(container.optimizer, "finalize_optimizer_config", lambda: None)()  # newer releases read dtypes only here
    return container


def compare_saved(arguments, parser, lines):
    """Each file that Megatron-LM saves must load as what its own `from_yaml` gives.

    Where that fails, the file must be refused, or else give a config that saves as the same file.
    """
    result = {"saved": 0, "equal": 0, "refused by both": 0, "only ours": 0, "differences": []}
    for name, words in lines:
        try:
            container = container_for(arguments, parser, words)
        except (Exception, SystemExit):  # it needs a GPU, a package, a file or other ranks
            continue
        container.to_yaml("saved.yaml")
        result["saved"] += 1
        schema, wanted, found = type(container), None, None
        with contextlib.suppress(Exception):
            wanted = schema.from_yaml("saved.yaml")
        with contextlib.suppress(setpoint.ConfigError):
            found = setpoint.load(schema, "saved.yaml", allow_targets=["torch"])
        if typed(wanted, kind_in_a_file) == typed(found, kind_in_a_file):
            result["refused by both" if wanted is None else "equal"] += 1
        elif wanted is None and saved_data(found) == saved_data(container):
            result["only ours"] += 1
        else:
            result["differences"].append(name)
    return result


def saved_data(container):
    container.to_yaml("saved.yaml")
    return yaml.safe_load(Path("saved.yaml").read_text())


def main():
    folder = Path(sys.argv[1])
    arguments = import_megatron(folder)
    theirs = parser_of(arguments)
    with mock.patch.object(arguments, "ArgumentGroupFactory", Switched):
        ours = parser_of(arguments)
    lines = [(name, words) for name, _, words in launches(folder)]
    lines += [(words, f"{SMALL_MODEL} {words}".split()) for words in VARIANTS]
    return {
        "flags": compare_flags(theirs, ours),
        "launches": compare_launches(theirs, ours, folder),
        "saved": compare_saved(arguments, ours, lines),
        "cli": {
            "generated": generated_lines.compare(theirs, 100),
            "launches": generated_lines.compare_lines(theirs, (words for _, words in lines)),
        },
    }


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        outcome = main()
    print(json.dumps(outcome, indent=1))
