"""A dict of schemas or functions, of which the command line picks one by name."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple

from setpoint.api.resolved import Resolved
from setpoint.diagnostics.hints import listed, suggest
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.engine.options import Commands
from setpoint.formats.edits import has_config_suffix
from setpoint.schema.readers.dispatch import is_parser


class Choice(NamedTuple):
    """`wanted` is still a dict where the words ask for its help. `commands` is as for the loader.

    `files` has the places of the config files that stood before the command, and so are none of its bare words.
    """

    wanted: Any
    words: list[str]
    commands: Commands
    files: list[int]


def choose(wanted: Any, words: list[str], *, may_ask_help: bool = False) -> Choice:
    """Files and flags may stand before a command's name. Raises ConfigError."""
    commands, words, start = [], list(words), 0
    while isinstance(wanted, Mapping):
        if not wanted or not all(isinstance(name, str) for name in wanted):
            raise TypeError('subcommands are a dict of names, such as {"fit": Fit, "test": Test}')
        bare = [index for index in range(start, len(words)) if _is_bare(words, index)]
        index = next((index for index in bare if words[index] in wanted), None)
        if index is None:
            if may_ask_help and {"-h", "--help"} & set(words):
                break
            at = Span(Source("command line", FLAGS))
            if stray := next((words[i] for i in bare if not has_config_suffix(words[i])), None):
                raise refusal("bad-argument", "that is not one of the commands", suggest(stray, wanted, "commands"), at)
            raise refusal("bad-argument", "a command is needed", f"write {listed(wanted, 'or')}", at)
        name, start = words.pop(index), index
        commands.append((name, tuple(wanted)))
        wanted = wanted[name]
    files = [index for index in range(start) if _is_bare(words, index) and has_config_suffix(words[index])]
    return Choice(wanted, words, tuple(commands), files)


def _is_bare(words: list[str], index: int) -> bool:
    """Not a flag or an override, and not the value of the flag before it."""
    before = words[index - 1] if index else ""
    follows_flag = before.startswith("-") and "=" not in before and before not in ("-h", "--help", "--print-config")
    return not (follows_flag or words[index].startswith("-") or "=" in words[index])


def summary(wanted: Any) -> str:
    """The first line of a command's own docstring."""
    if isinstance(wanted, Mapping):
        return ", ".join(wanted)
    if typing.get_origin(wanted) is Resolved:
        return summary(typing.get_args(wanted)[0])
    if is_parser(wanted):
        return str(wanted.description or "").strip().partition("\n")[0]
    text = "" if isinstance(wanted, tuple) else inspect.cleandoc(getattr(wanted, "__doc__", None) or "")
    is_generated = text.startswith(f"{getattr(wanted, '__name__', '')}(")  # a dataclass makes one up
    return "" if is_generated else text.partition("\n")[0]


def commands_help(program: str, commands: Mapping[str, Any]) -> str:
    width = max(map(len, commands))
    rows = "".join(f"  {name:{width}}  {summary(wanted)}".rstrip() + "\n" for name, wanted in commands.items())
    usage = f"usage: {program} COMMAND [FILE ...] [--KEY=VALUE ...]"
    return f"{usage}\n\ncommands:\n{rows}\nFor a command's settings, use `{program} COMMAND --help`.\n"
