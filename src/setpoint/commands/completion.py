"""Print a shell's completion script: for `setpoint` itself, or for the program that has this schema."""

from __future__ import annotations

import argparse
import importlib
import os

from setpoint.api.console import say
from setpoint.api.launch.subcommands import summary
from setpoint.api.object_names import find_schema
from setpoint.api.program import Program
from setpoint.commands.main import COMMANDS
from setpoint.commands.template import print_described
from setpoint.diagnostics.report import refusal
from setpoint.output.completion import Offers, command_offers, parser_offers, program_offers, script_offers
from setpoint.output.descriptions import Describer
from setpoint.output.shell_scripts import SHELLS, shell_script
from setpoint.schema.readers.dispatch import is_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=tuple(SHELLS), help="the shell")
    parser.add_argument("schema", metavar="SCHEMA", nargs="?", help="`package.module:Name` or `path.py:Name`")
    parser.add_argument("--program", metavar="NAME", help="the name that you type; by default, SCHEMA's file")
    parser.set_defaults(member=None, types=None)


def run(args: argparse.Namespace) -> int:
    name = _program_name(args)
    if args.schema is None:
        offers = program_offers(COMMANDS, {command: _parser(command) for command in COMMANDS})
        say(shell_script(args.shell, name, offers, is_script=False))
    elif _is_program(wanted := find_schema(args.schema)):
        try:
            say(shell_script(args.shell, name, _offers(wanted, ("", name))))
        except (TypeError, ValueError) as error:
            raise refusal("bad-schema", str(error)) from None
    else:
        return print_described(
            args, lambda catalog: shell_script(args.shell, name, script_offers(Describer(catalog).groups()))
        )
    return 0


def _is_program(wanted: object) -> bool:
    """Whether its words are not just the keys of one schema."""
    return is_parser(wanted) or (isinstance(wanted, dict) and all(map(_is_command, wanted.values())))


def _is_command(value: object) -> bool:
    """A para_dict is a dict too, but holds only data."""
    if isinstance(value, dict | tuple):
        return bool(value) and all(map(_is_command, value.values() if isinstance(value, dict) else value))
    return callable(value) or is_parser(value)


def _offers(wanted: object, after: tuple[str, ...]) -> Offers:
    if isinstance(wanted, argparse.ArgumentParser):
        return parser_offers(wanted)
    if isinstance(wanted, dict):
        return command_offers(after, {name: (summary(item), _offers(item, (name,))) for name, item in wanted.items()})
    return script_offers(Describer(Program(wanted, {}).loader.catalog).groups())


def _program_name(args: argparse.Namespace) -> str:
    program = "setpoint" if args.schema is None else args.schema.rpartition(":")[0] or args.schema
    if args.schema is not None and args.program is None and not program.endswith(".py"):
        args.usage_error("name the program that reads this schema, as in `--program train.py`")
    name: str = os.path.basename(program if args.program is None else args.program)
    # Even in quotes, zsh takes a dash for an option and `=` for an alias, and fish expands wildcards.
    if not name or not name.isprintable() or name.startswith("-") or set(name) & set("=*?"):
        args.usage_error(f"a shell cannot complete a program named {name!r}; give another name with `--program`")
    return name


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    importlib.import_module(f"setpoint.commands.{command}").configure(parser)
    return parser
