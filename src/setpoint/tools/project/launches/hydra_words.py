"""Sorts the words of a Hydra program's command into Hydra's own flags and the overrides."""

from __future__ import annotations

import re
from typing import NamedTuple

from setpoint.argv.words import Tokens, Word
from setpoint.dialects.hydra.grammar import DIR, NAME, PATH
from setpoint.tools.shell.text import OPEN

_LOCATING = {"-cn": NAME, "-cp": PATH, "-cd": DIR}
_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun")
_SWITCHES = ("--help", "-h", "--hydra-help", "--version", "--resolve", "--run", "-r", "--multirun", "-m")
OWN_FLAGS = (*_LOCATING, *_LOCATING.values(), *_WITH_VALUES, *_SWITCHES, "--shell-completion", "-sc")


class HydraWords(NamedTuple):
    """A command's words, sorted.

    Attributes:
        locating: The values of `--config-name` and its kin.
        flags: The other flags, with their values.
        overrides: The rest.
    """

    locating: dict[str, Word]
    flags: list[Word]
    overrides: list[Word]


def sorted_words(arguments: list[Word]) -> HydraWords:
    words, tokens = HydraWords({}, [], []), Tokens(arguments)
    for token in tokens:
        longer = [
            flag for flag in _LOCATING.values() if len(token.name) > len("--config-") and flag.startswith(token.name)
        ]
        if flag := _LOCATING.get(token.name) or next(iter(longer), None):
            words.locating[flag] = token.value or tokens.take_value() or Word(OPEN)
        elif re.match(r"--?[A-Za-z]", token.text):
            words.flags.append(token.word)
            if (
                token.value is None
                and token.name not in _SWITCHES
                and tokens.has_value()
                and tokens.peek().value is None
            ):
                words.flags.append(tokens.take())
        else:
            words.overrides.append(token.word)
    return words
