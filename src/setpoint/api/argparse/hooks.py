"""What argparse has no option for: exact flags, watching a flag, and a step at the end of a parse.

All of it lives in actions, since a group cannot reach its parser and `parents=` copies nothing else.
"""

from __future__ import annotations

import argparse
import sys
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

# Called with the parser, the Namespace, the flag and the words that it took.
Listener = Callable[[argparse.ArgumentParser, argparse.Namespace, str, Any], None]


class ExactFlag(str):
    """A flag that no abbreviation matches, so that `--lr` can never set `--lr-decay`."""

    def startswith(self, prefix: Any, *span: Any) -> bool:
        abbreviation = isinstance(prefix, str) and prefix.startswith("--") and prefix not in ("--", self)
        return not abbreviation and super().startswith(prefix, *span)


def word(text: str) -> str:
    """The `type` of a flag whose words are decoded later. `MetavarTypeHelpFormatter` needs each flag to have one."""
    return text


class ListenerAction(argparse.Action):
    """Calls its listener, and stores nothing."""

    def __init__(self, *args: Any, listener: Listener, **options: Any) -> None:
        super().__init__(*args, **options)
        self.listener = listener

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        self.listener(parser, namespace, str(option_string), values)


def watch(action: argparse.Action, listener: Listener) -> None:
    """Have one of the program's own flags tell when it runs, so that it takes its turn among ours."""
    original: Any = type(action)

    def call(self: Any, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        original.__call__(self, parser, namespace, values, option_string)
        listener(parser, namespace, str(option_string), values)

    action.__class__ = type(original.__name__, (original,), {"__call__": call})


class Parse(NamedTuple):
    """One parse in progress. `used` has the arguments that the command line gave, with the flag as it was typed."""

    parser: argparse.ArgumentParser
    namespace: argparse.Namespace
    used: dict[argparse.Action, str]


def at_end_of_parse(container: argparse._ActionsContainer, name: str, step: Callable[[list[Parse]], object]) -> None:
    """Call `step` when all the words are read, with this parse and those of the commands around it, innermost first.

    argparse ends by passing each default that is a string to its action's `type`, and stores the answer as `name`.
    """
    # No command line can hold a NUL.
    flag = ExactFlag(f"--\0{name}")
    container.add_argument(flag, dest=name, default=name, type=lambda _: step(_parses()), help=argparse.SUPPRESS)


def _parses() -> list[Parse]:
    """A `type` is told neither the Namespace nor which flags were given, so they are read from argparse's frames."""
    found = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "_parse_known_args" and frame.f_globals is vars(argparse):
            local = frame.f_locals
            typed = {word.partition("=")[0] for word in local["arg_strings"]}
            used = {
                action: max(action.option_strings or [action.dest], key=lambda flag: (flag in typed, len(flag)))
                for action in local["seen_actions"]
                if action.option_strings or action in local["seen_non_default_actions"]  # any positional is "seen"
            }
            found.append(Parse(local["self"], local["namespace"], used))
    return found
