"""Picks the command, and turns its outcome into an exit status."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from setpoint.api.console import complain, say
from setpoint.diagnostics import text
from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.model import ConfigError

COMMANDS = {
    "show": "print the config that files and overrides resolve to",
    "check": "report the mistakes in config files and launch commands",
    "explain": "print where a value came from, and what it overrode",
    "diff": "print what differs between two configs",
    "template": "print a config file with every key and its description",
    "schema": "print a JSON Schema, for editors",
    "reference": "print Markdown tables of the settings",
    "completion": "print a shell's completion script",
    "server": "serve an editor, by the Language Server Protocol",
    "migrate": "rewrite the renamed and removed keys in config files",
    "lint": "check config classes against their docstrings",
    "examples": "run the examples in docstrings and pages",
    "tuned": "look into tables of hardware-tuned settings",
    "sweep": "check and run a function or a command for many configs",
    "runs": "list runs with their settings and results, or their means over seeds",
}


class _Parser(argparse.ArgumentParser):
    """argparse's own printing leaves a failed write to surface as Python exits, or hides it."""

    def _print_message(self, message: str, file: Any = None) -> None:
        if file is sys.stdout:
            say(message, verbatim=True)  # newer Pythons colour it
        else:
            text.write(message, sys.stderr)

    def error(self, message: str) -> NoReturn:
        super().error(text.printable(message))


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if all is well, 1 for findings, and 2 for bad usage or an unusable input."""
    for name in ("stdin", "stdout", "stderr"):  # in this order, each gets its own descriptor, and no later file does
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    finally:
        text.write("", sys.stderr)  # what the user's code or a library printed may still be in the buffer


def _dispatch(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        return _without_command(words)
    name = words[0]
    command = importlib.import_module(f"setpoint.commands.{name}")
    parser = _Parser(f"setpoint {name}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    try:
        args = _parsed(command, parser, words[1:])
        args.usage_error = parser.error
        return int(command.run(args))
    except ConfigError as error:
        complain(error.diagnostics)
        return 2
    except KeyboardInterrupt:
        return 130


def _parsed(command: Any, parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    if parse_words := getattr(command, "parse_words", None) or parser.get_default("parse_words"):
        return parse_words(parser, words)  # type: ignore[no-any-return]
    if parser.get_default("words") is None:
        return parser.parse_args(words)
    args, rest = parser.parse_known_args(words)
    args.words = rest
    return args


def _without_command(words: list[str]) -> int:
    listing = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        "setpoint",
        usage="setpoint COMMAND ...",
        description=f"commands:\n{listing}",
        epilog="`setpoint COMMAND --help` describes one command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    if words and not words[0].startswith("-"):
        parser.error(f"there is no command `{words[0]}`; {suggest(words[0], COMMANDS, 'commands')}")
    if parser.parse_args(words).version:
        from importlib.metadata import version

        say(f"setpoint {version('setpoint')}\n")
        return 0
    parser.print_help(sys.stderr)
    return 2
