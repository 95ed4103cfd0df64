"""Splits words among a parser's arguments as it would, but runs none of its types or actions."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from setpoint.api.argparse.own_parser import own_flag
from setpoint.api.argparse.parses import ExactFlag
from setpoint.schema.parser_parts import subcommands_of

_ABSENT = object()  # the value of a positional argument that got no word
_QUOTED_OPERAND = r"=.*(?= could match)| ['\"].*['\"]$"  # in argparse's messages; it may be a secret


class ArgumentUse(NamedTuple):
    """`flag` is spelt in full, and is empty for a positional argument."""

    parser: argparse.ArgumentParser
    action: argparse.Action
    flag: str
    operands: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.flag or self.action.dest


@dataclass
class LineReading:
    """What a parser makes of some words.

    Attributes:
        uses: In the order of the words.
        names: The subcommands that they choose.
        unknown: The words that no argument takes.
        error: Why the parser stops. `uses` then has those before that place.
    """

    uses: list[ArgumentUse] = field(default_factory=list)
    names: tuple[str, ...] = ()
    unknown: list[str] = field(default_factory=list)
    error: str = ""


class ShadowParser(argparse.ArgumentParser):
    """It has the flags, the `nargs` and the exclusive groups of `parser`, and requires nothing.

    Args:
        further: More flags for it and its subcommands, where they do not read them. These are never abbreviated.
        reads_bare_words: If not, it reads only flags, and a subcommand is the first word that names one.
    """

    def __init__(
        self, parser: argparse.ArgumentParser, further: Collection[argparse.Action], *, reads_bare_words: bool
    ) -> None:
        super().__init__(
            add_help=False,
            prefix_chars=parser.prefix_chars,
            fromfile_prefix_chars=parser.fromfile_prefix_chars,
            allow_abbrev=parser.allow_abbrev,
        )
        self._parser, self._further, self._reads_bare_words = parser, further, reads_bare_words
        self._inner: dict[str, ShadowParser] = {}
        own = [action for action in parser._actions if action.option_strings or reads_bare_words]
        stand_ins = {action: self._add_action(_StandIn(parser, action, action.option_strings)) for action in own}
        for group in parser._mutually_exclusive_groups:
            members = [stand_ins[action] for action in group._group_actions if action in stand_ins]
            self.add_mutually_exclusive_group()._group_actions.extend(members)
        for action in further:
            if free := [ExactFlag(flag) for flag in action.option_strings if not own_flag(parser, flag)]:
                self._add_action(_StandIn(parser, action, free))

    def read(self, words: list[str]) -> LineReading:
        reading = LineReading()
        try:
            self._read_into(reading, words)
        except argparse.ArgumentError as error:
            reading.error = re.sub(_QUOTED_OPERAND, "", str(error))
        return reading

    def _read_into(self, reading: LineReading, words: list[str]) -> None:
        subcommands = subcommands_of(self._parser)
        rest: list[str] = []
        if subcommands and not self._reads_bare_words:
            end = next((index for index, word in enumerate(words) if word in subcommands.choices), len(words))
            words, rest = words[:end], words[end:]
        reading.unknown += self.parse_known_args(words, argparse.Namespace(uses=reading.uses))[1]
        if reading.uses and reading.uses[-1].action is subcommands:
            rest = list(reading.uses.pop().operands)
        if not (subcommands and rest):
            return
        name = rest[0]
        if name not in subcommands.choices:
            self.error(f"the subcommand is none of {', '.join(subcommands.choices)}")
        if name not in self._inner:
            inner = subcommands.choices[name]
            self._inner[name] = ShadowParser(inner, self._further, reads_bare_words=self._reads_bare_words)
        reading.names += (name,)
        self._inner[name]._read_into(reading, rest[1:])

    def convert_arg_line_to_args(self, arg_line: str) -> list[str]:
        return self._parser.convert_arg_line_to_args(arg_line)

    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


class _StandIn(argparse.Action):
    def __init__(self, parser: argparse.ArgumentParser, action: argparse.Action, flags: Collection[str]) -> None:
        super().__init__(list(flags), argparse.SUPPRESS, action.nargs, const=(), default=_ABSENT, metavar=action.dest)
        self._parser, self._action = parser, action

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if values is _ABSENT or (values == [] and not option_string):
            return
        operands = (values,) if isinstance(values, str) else tuple(values)
        namespace.uses.append(ArgumentUse(self._parser, self._action, str(option_string or ""), operands))
