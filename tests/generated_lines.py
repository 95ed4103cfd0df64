"""Seeded command lines for any `ArgumentParser`, and the comparison of `cli(parser)` with `parse_args` on them.

`python tests/generated_lines.py train.py:parser 1000` runs it on a parser of your own.
"""

import argparse
import io
import random
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import setpoint
from setpoint.api.object_names import find_schema

WORDS = ["1", "7", "0.5", "1e-3", "-2", "true", "False", "a", "a/b.yaml", "1,2", "(1,2)", "[0,1]", "k=1", "k=(2,3)"]
WORDS += ["null", "no", "010", "${x}", "???", "two words", "", "é", "#1", "k=v"]


def quietly(call, *arguments):
    """What it returns, or how it fails, with what it prints then."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            return call(*arguments)
    except (SystemExit, Exception) as error:
        return type(error), str(error), printed.getvalue()


def good_words(parser, action):
    if action.choices is not None:
        return [getattr(choice, "name", str(choice)) for choice in action.choices]
    return [word for word in WORDS if not isinstance(quietly(lambda w: [parser._get_value(action, w)], word), tuple)]


def words_for(parser, action, rng):
    counts = {None: 1, "?": rng.randint(0, 1), "*": rng.randint(0, 3), "+": rng.randint(1, 3), "...": rng.randint(0, 3)}
    pool = WORDS if rng.random() < 0.01 else good_words(parser, action) or WORDS
    if type(action).__module__ != "argparse" and rng.random() < 0.8:
        pool = [word for word in pool if "=" in word] or pool
    operands = [rng.choice(pool) for _ in range(counts.get(action.nargs, action.nargs))]
    if not action.option_strings:
        return operands
    flag = rng.choice(action.option_strings)
    if len(flag) > 6 and rng.random() < 0.05:
        flag = flag[: -rng.randint(1, 3)]
    if len(operands) == 1 and rng.random() < 0.3:
        return [f"{flag}={operands[0]}" if len(flag) > 2 else flag + operands[0]]
    return [flag, *operands]


def line_for(parser, rng):
    endings = argparse._HelpAction, argparse._VersionAction
    flags = [action for action in parser._actions if action.option_strings and not isinstance(action, endings)]
    flags = [action for action in flags if "\0" not in action.option_strings[0]]
    chosen = rng.choices(flags, k=rng.randint(0, 12)) if flags else []
    chosen += [action for action in flags if action.required and rng.random() < 0.97]
    before, after = [], []
    for action in parser._get_positional_actions():
        if isinstance(action, argparse._SubParsersAction):
            name = rng.choice(list(action.choices))
            after += [name, *line_for(action.choices[name], rng)]
        else:
            (after if action.nargs == "..." else before).extend(words_for(parser, action, rng))
    return before + [word for action in chosen for word in words_for(parser, action, rng)] + after


def exactly(value):
    """With the types of all its parts."""
    if isinstance(value, argparse.Namespace):
        return type(value).__name__, {name: exactly(item) for name, item in vars(value).items()}
    if isinstance(value, dict):
        return type(value), {key: exactly(item) for key, item in value.items()}
    return type(value), list(map(exactly, value)) if isinstance(value, list | tuple) else value


def compare(parser, count, seed=0):
    rng = random.Random(seed)
    return compare_lines(parser, (line_for(parser, rng) for _ in range(count)))


def compare_lines(parser, lines):
    """Counts the lines by what came of them. Each must read alike, and its saved config rerun equal or be refused."""
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        saved = str(Path(folder, "saved.yaml"))
        for line in lines:
            expected = quietly(parser.parse_args, line)
            run = quietly(setpoint.cli, setpoint.Resolved[parser], line)
            plain = quietly(setpoint.cli, parser, line)  # with no file, this does without the engine
            assert exactly(plain) == exactly(expected), line
            if isinstance(expected, tuple):
                assert run == expected, (line, run, expected)
                counts["refused alike"] += 1
                continue
            assert not isinstance(run, tuple), (line, run)
            assert (exactly(run.value), run.warnings) == (exactly(expected), []), line
            with warnings.catch_warnings(record=True) as unsaved:
                warnings.simplefilter("always")
                setpoint.save(run, saved)
            rerun = None
            with suppress(setpoint.ConfigError):
                rerun = setpoint.load(parser, saved)
            if hasattr(rerun, "local_rank"):  # a launcher gives it anew
                rerun.local_rank = expected.local_rank
            assert rerun == (None if unsaved else expected), (line, Path(saved).read_text())
            counts["equal, but not saved whole" if unsaved else "equal, also in a rerun"] += 1
    return counts


if __name__ == "__main__":
    print(dict(compare(find_schema(sys.argv[1]), int(sys.argv[2]))))
