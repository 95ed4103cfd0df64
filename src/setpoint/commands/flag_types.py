"""The flags, and the types of flags, that several commands have."""

import argparse
from collections.abc import Sequence

from setpoint.diagnostics.hints import suggest


def add_format_flag(parser: argparse._ActionsContainer, *others: str) -> None:
    parser.add_argument("--format", choices=("text", *others), default="text", help="what to print (default: text)")


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, but got `{word}`")
    return int(word)


def amount(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = 0
    if not 0 < number < float("inf"):
        raise argparse.ArgumentTypeError(f"expected a number above 0, but got `{word}`")
    return number


class CommaList:
    """Words between commas, for `action="extend"`. With `codes`, each must be one of them."""

    def __init__(self, codes: Sequence[str] = ()) -> None:
        self.choices = codes

    def __call__(self, text: str) -> list[str]:
        words = [word.strip() for word in text.split(",")]
        for word in words:
            if self.choices and word not in self.choices:
                raise argparse.ArgumentTypeError(f"there is no code `{word}`; {suggest(word, self.choices, 'codes')}")
        return words
