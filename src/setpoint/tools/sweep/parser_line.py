"""The words that a sweep's command itself gives a program whose schema is an `ArgumentParser`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from setpoint.api.argparse.own_parser import FILE_FLAGS, dashes_of, own_flag
from setpoint.api.argparse.parses import DeferredFlag
from setpoint.diagnostics.hints import did_you_mean
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.runs import files
from setpoint.schema.parser_parts import parsers_in, subcommands_of
from setpoint.schema.readers.parsers import Names, parsers_along
from setpoint.tools.sweep.program_words import program_words
from setpoint.tools.sweep.shadow_parser import ArgumentUse, LineReading, ShadowParser
from setpoint.tools.sweep.sources import code_files, read_text

FLAGS, OVERRIDES = "{flags}", "{overrides}"

_CALLS_CLI = r"(?m)\bcli\b|setpoint\.load\b|^\s*from setpoint import .*\bload\b"


class ParserLine:
    """`home` is the file or the module that has the parser.

    Attributes:
        names: The subcommands that the command has.
        depth: How many of them stand before `{flags}`.
        file_flag: The flag by which `cli` takes a config file, with this parser.
    """

    def __init__(self, parser: argparse.ArgumentParser, command: list[str], home: str) -> None:
        self.parser = parser
        parsers = parsers_in(parser)
        subcommands = [name for each in parsers if (action := subcommands_of(each)) for name in action.choices]
        self.program = program_words(command, home, subcommands)
        self._home = getattr(sys.modules.get(home), "__file__", None) or home
        self._code = [read_text(path) for path in code_files([*self.program.scripts, self._home], [])]

        dashes = dashes_of(parser)
        self._file = _further_flag(dashes, FILE_FLAGS, None)
        self._place = argparse.Action([f"{dashes}\0"], argparse.SUPPRESS, 0)  # stands for a placeholder's words
        further = [self._place]
        if self._may_call_cli:
            further += [self._file, _further_flag(dashes, ["resume_run", "run_folder", "explain"], None)]
            further += [_further_flag(dashes, ["print_config"], 0)]
        self._shadow = ShadowParser(parser, further, reads_bare_words=self.program.is_exact)
        free = (flag for flag in self._file.option_strings if not any(own_flag(each, flag) for each in parsers))
        self.file_flag = next(free)

        words = self.program.words
        self._at = words.index(FLAGS) if FLAGS in words else len(words)
        self.has_flags = any(FLAGS in word for word in command)
        self.names = self.read(self._place.option_strings).names
        self.depth = len(self._shadow.read(self._marked(words[: self._at])).names)
        self.own_reading = cache(self._own_reading)

    @cached_property
    def _may_call_cli(self) -> bool:
        return not self.program.scripts or any(
            "setpoint" in text and re.search(_CALLS_CLI, text) for text in self._code
        )

    def _marked(self, words: list[str]) -> list[str]:
        return [self._place.option_strings[0] if word in (FLAGS, OVERRIDES) else word for word in words]

    def read(self, flags: Iterable[str]) -> LineReading:
        """With these words in the place of `{flags}`."""
        before, after = self.program.words[: self._at], self.program.words[self._at + 1 :]
        reading = self._shadow.read([*self._marked(before), *flags, *self._marked(after)])
        marks = self._place.option_strings
        # A `REMAINDER` takes the mark as it takes any word.
        uses = [use._replace(operands=tuple(w for w in use.operands if w not in marks)) for use in reading.uses]
        reading.uses = [use for use in uses if use.action is not self._place and (use.flag or use.operands)]
        reading.unknown = [word for word in reading.unknown if word not in marks]
        return reading

    def subcommands_to_write(self, chosen: Names) -> Names:
        """Those that `{flags}` has to name. It names none if the command has one after it."""
        return chosen[self.depth :] if self.has_flags and len(self.names) == self.depth else ()

    def _own_reading(self, chosen: Names) -> LineReading:
        """Of the command's words alone, in a point with these subcommands."""
        return self.read([*self._place.option_strings, *self.subcommands_to_write(chosen)])

    def is_file(self, use: ArgumentUse) -> bool:
        """Whether setpoint reads the operand as a config file, for `cli` or for `add_arguments`."""
        action = use.action
        is_added = isinstance(action, DeferredFlag) and action.dest is argparse.SUPPRESS
        return action is self._file or (is_added and len(use.operands) == 1)

    def review(self, chosen: Names) -> list[Diagnostic]:
        """Warnings on words that the program may not read as meant. Raises ConfigError where that is certain."""
        reading = self.own_reading(chosen)
        found = list(self._misdirected_configs(reading))
        if self.program.is_exact:
            found += self._unread(reading)
        if errors := [each for each in found if each.severity == "error"]:
            raise ConfigError(errors)
        return found

    def _misdirected_configs(self, reading: LineReading) -> Iterator[Diagnostic]:
        """A program may well read `{config}` by an argument of its own."""
        typed = {word.partition("=")[0] for word in self.program.words}
        for use in reading.uses:
            if self.is_file(use) or not any(map(is_point_config, use.operands)):
                continue
            if use.flag.startswith("--") and use.flag not in typed:
                message = f"the parser takes the flag before `{{config}}` as short for `{use.flag}`"
                remedy = f"write `{FLAGS}` instead, or `{self.file_flag}` if the program calls `setpoint.cli(parser)`"
                raise refusal("bad-argument", message, remedy)
            if use.flag in self._file.option_strings and self.program.scripts and self._may_call_cli:
                message = f"`{use.flag}` is the parser's own flag, so setpoint does not read `{{config}}`"
                yield warning(
                    message, f"unless the program reads that file itself, write `{self.file_flag} {{config}}`"
                )

    def _unread(self, reading: LineReading) -> Iterator[Diagnostic]:
        for message, remedy in self._problems(reading):
            if self._may_read_more:
                yield warning(message, remedy)
            else:
                yield from refusal("bad-argument", message, remedy).diagnostics

    def _problems(self, reading: LineReading) -> Iterator[tuple[str, str | None]]:
        """Only a flag's name is shown, since any other word may be a secret."""
        if reading.error:
            yield f"the parser refuses the command: {reading.error}", None
            return
        known = [flag for each in parsers_along(self.parser, reading.names) for flag in each._option_string_actions]
        names = (word.partition("=")[0] for word in reading.unknown)
        flags = [name for name in names if re.fullmatch(r"--[\w.-]+|-[A-Za-z]", name)]
        for flag in flags:
            if flag in self._file.option_strings:
                remedy: str | None = f"write `{FLAGS}` instead, or call `setpoint.cli(parser)` in the program"
            else:
                remedy = did_you_mean(flag, [str(each) for each in known if "\0" not in each])
            yield f"the command has `{flag}`, which is no flag of the parser there", remedy
        if reading.unknown and not flags:
            yield "the command has a word that no argument of the parser takes", None

    @cached_property
    def _may_read_more(self) -> bool:
        """Whether the program may take words that the parser, as the schema has it, does not."""
        scripts = [path for path in self.program.scripts if os.path.realpath(path) != os.path.realpath(self._home)]
        adds_arguments = any("add_argument" in read_text(path) for path in scripts)
        has_own_parse = type(self.parser).parse_args is not argparse.ArgumentParser.parse_args
        return adds_arguments or has_own_parse or any("parse_known_" in text for text in self._code)


def is_point_config(word: str) -> bool:
    return "{config}" in word or os.path.join("{dir}", files.CONFIG) in word


def warning(message: str, remedy: str | None) -> Diagnostic:
    return Diagnostic("bad-argument", "warning", message, _detail=Detail(help=remedy))


def _further_flag(dashes: str, names: Sequence[str], nargs: int | None) -> argparse.Action:
    """One that `cli` lends the parser."""
    spellings = dict.fromkeys([*(name.replace("_", "-") for name in names), *names])
    return argparse.Action([dashes + name for name in spellings], argparse.SUPPRESS, nargs)
