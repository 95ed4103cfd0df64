"""A sweep's `{flags}` for a program whose schema is an `ArgumentParser`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.formats.nodes import KeyPath
from setpoint.output.explanation import shown
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.readers.parser_arguments import Argument
from setpoint.schema.readers.parsers import Command, Names
from setpoint.schema.shapes import OMITTED, Sentinel
from setpoint.tools.sweep.parser_line import FLAGS, ParserLine
from setpoint.tools.sweep.parser_words import uses_for
from setpoint.values.trees import part_at


class _Written(NamedTuple):
    """One use of an argument. A flag is the first of its words."""

    argument: Argument
    words: list[str]

    @property
    def is_bare(self) -> bool:
        return not self.argument.action.option_strings

    @property
    def operands(self) -> tuple[str, ...]:
        if self.is_bare:
            return tuple(self.words)
        _, sign, operand = self.words[0].partition("=")
        return (operand,) if sign else tuple(self.words[1:])

    @property
    def rank(self) -> int:
        """A list takes the bare words after it, so a flag should follow it. A `REMAINDER` takes flags too."""
        parser, nargs = self.argument.parser, self.argument.action.nargs
        if self.is_bare:
            return 4 if any(each.nargs == argparse.REMAINDER for each in parser._get_positional_actions()) else 0
        if "=" in self.words[0]:
            return 2
        return {"?": 1, "*": 1, "+": 1, argparse.REMAINDER: 3}.get(str(nargs), 2)


class ParserFlags:
    """Writes settings of one point, whose subcommands are `chosen`.

    Attributes:
        by_file: The remedy where flags will not do.
    """

    def __init__(self, line: ParserLine, command: Command, chosen: Names, snapshot: Snapshot) -> None:
        self._line, self._command, self._chosen, self._snapshot = line, command, chosen, snapshot
        handing = f"{line.file_flag} {{config}}"
        self.by_file = f"hand the program the whole config with `{handing}`, which needs `setpoint.cli(parser)`"

    def words(self, names: list[str], in_files: Collection[str]) -> list[str]:
        """`in_files` are those that a file in the command sets too. Raises ConfigError."""
        subcommands = self._line.subcommands_to_write(self._chosen)
        parsers = self._command.parsers[self._line.depth :][: len(subcommands) + 1]
        written = [use for name in names for use in self._uses(name, parsers, is_in_file=name in in_files)]
        written.sort(key=lambda use: use.rank)

        def words_for(parser: argparse.ArgumentParser) -> list[str]:
            return [word for use in written if use.argument.parser is parser for word in use.words]

        words = words_for(parsers[0])
        for subcommand, parser in zip(subcommands, parsers[1:], strict=True):
            words += [subcommand, *words_for(parser)]
        self._check_read_back(words, written)
        return words

    def _uses(self, name: str, parsers: list[argparse.ArgumentParser], *, is_in_file: bool) -> list[_Written]:
        path, default = self._command.paths[name], self._command.defaults[name]
        arguments = self._arguments(name, parsers)
        value = self._snapshot.result.draft.value_at(path)
        start = None if isinstance(default, Sentinel) else default
        uses = None if value is OMITTED else uses_for(arguments, value, start, part_at(self._snapshot.revealed, path))
        if uses:
            return [_Written(_argument_of(words, arguments), words) for words in uses if words]
        if uses is None and not same(value, default):
            raise self._unwritable(path, "no flag of the parser gives that")
        if is_in_file:
            raise self._unwritable(path, "that takes no flag, and a file in the command sets it otherwise")
        return []

    def _arguments(self, name: str, parsers: list[argparse.ArgumentParser]) -> list[Argument]:
        """Those of the innermost parser that has the setting, as its default would replace an outer flag's value."""
        arguments = self._command.arguments.get(name, [])
        if arguments and arguments[-1].parser in parsers:
            return [each for each in arguments if each.parser is arguments[-1].parser]
        remedy = f"leave the subcommand out of the command, and write `{self._command.schema.tag}=...` before `--`"
        message = f"no flag at the place of `{FLAGS}` sets `{name}`"
        raise refusal("bad-argument", message, remedy if arguments else self.by_file)

    def _check_read_back(self, words: list[str], written: list[_Written]) -> None:
        """Among the command's own words, each argument must still get the words that are meant for it."""
        own, whole = self._line.own_reading(self._chosen), self._line.read(words)
        if own.error:  # it has been reported, or these may not be the program's words
            return
        if whole.error:
            raise refusal("bad-argument", f"the parser would refuse the words of `{FLAGS}`: {whole.error}")
        if not self._line.program.is_exact:
            _check_positionals([use.argument for use in written if use.is_bare])
            written = [use for use in written if not use.is_bare]
        meant = Counter((use.action, use.operands) for use in own.uses)
        meant += Counter((use.argument.action, use.operands) for use in written)
        read = Counter((use.action, use.operands) for use in whole.uses)
        if wrong := [*(read - meant), *(meant - read)]:
            action = wrong[0][0]
            name = max(action.option_strings, key=len, default=action.dest)
            message = f"with `{FLAGS}` at that place, `{name}` would get other words than are meant for it"
            remedy = f"move `{FLAGS}`, or set the positional arguments and the lists around it before `--`"
            raise refusal("bad-argument", message, remedy)

    def _unwritable(self, path: KeyPath, reason: str) -> ConfigError:
        message = f"`{FLAGS}` cannot set `{'.'.join(path)}` to `{shown(self._snapshot.data_at(path))}`: {reason}"
        return refusal("bad-argument", message, self.by_file)


def _argument_of(words: list[str], arguments: list[Argument]) -> Argument:
    flag = words[0].partition("=")[0]
    with_flag = [each for each in arguments if flag in each.action.option_strings]
    return (with_flag or [each for each in arguments if not each.action.option_strings])[0]


def _check_positionals(written: list[Argument]) -> None:
    """For a command whose bare words cannot be read back. An optional argument takes the first word that it can."""
    actions = [argument.action for argument in written]
    for argument in written:
        positionals = argument.parser._get_positional_actions()
        for action in positionals[: positionals.index(argument.action)]:
            if action not in actions and action.nargs in (argparse.OPTIONAL, argparse.ZERO_OR_MORE):
                message = f"the parser would take the word for `{argument.name}` as `{action.dest}`"
                raise refusal("bad-argument", message, f"set `{action.dest}` too")
