"""For `cli(parser)` and `load(parser)`: the parser reads the command line, with setpoint's flags lent to it."""

from __future__ import annotations

import argparse
import itertools
import re
from _thread import RLock
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from setpoint.api.argparse.parser_lines import line_edits, schema_of
from setpoint.api.argparse.parses import ExactFlag, FileFlag, Parse, new_step
from setpoint.argv.binder import Binder
from setpoint.argv.request import Request
from setpoint.argv.words import flag_place
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.report import refusal
from setpoint.engine.dialect import parse_words
from setpoint.engine.loader import Loader
from setpoint.formats.edits import ConfigName
from setpoint.schema.readers.parsers import ParserSchema, parsers_in, subparsers_of

# Each of our flags, with its operand and its help.
_FLAGS = {
    "config": ("FILE", "a YAML, JSON or TOML file, or a run's folder; flags override it"),
    "cfg": ("FILE", argparse.SUPPRESS),
    "print_config": (None, "print the settings, each with its origin, and exit"),
    "explain": ("KEY", "print every value that a setting was given, and exit"),
    "resume_run": ("FOLDER", "go on with the run in this folder"),
    "run_folder": ("FOLDER", "start a run in this folder, or go on with the one that is there"),
}
_lending = RLock()  # the parser is changed while it parses


class OwnParser:
    """One command line, read by the program's parser. Afterwards the parser is as it was.

    Args:
        actions: Our flags that the program has beside `--config`, by their keys in `_FLAGS`.
        expects_files: Whether something beside the line may give the required arguments.
        exits: Whether a mistake is the parser's to report, as in `parse_args`. If not, it raises ConfigError.

    Attributes:
        schema: The parser, together with what it has read.
    """

    schema: ParserSchema
    _parse: Parse

    def __init__(
        self,
        parser: argparse.ArgumentParser,
        words: list[str],
        actions: Collection[str],
        *,
        expects_files: bool,
        exits: bool,
    ) -> None:
        self._parser, self._expects_files, self._exits = parser, expects_files, exits
        self._names = [name for name in _FLAGS if name in ("config", "cfg", *actions)]
        self._ours: dict[argparse.Action, str] = {}
        self._overrides = [] if exits else list(itertools.takewhile(self._is_override, words))
        self._words = words[len(self._overrides) :]
        self._configured: argparse.Namespace | None = None
        self._returned = self._parse_args()
        if not hasattr(self, "schema"):
            raise TypeError(f"`{type(parser).__name__}.parse_args` does not read the line with its own arguments")

    def _is_override(self, word: str) -> bool:
        """`load` takes `key=value` too, before the words that are the parser's."""
        key = re.match(r"~?([\w.-]+)\+?=|~([\w.-]+)$", word)
        if key is None or word[0] in self._parser.prefix_chars:
            return False
        takes_bare_words = any(not action.option_strings for action in self._parser._actions)
        actions = (action for parser in parsers_in(self._parser) for action in parser._actions)
        names = {fold(action.dest).partition(".")[0] for action in actions}
        return not takes_bare_words or fold(key[1] or key[2]).partition(".")[0] in {*names, "command"}

    # The parse

    def _parse_args(self) -> Any:
        step = new_step("", (), self)
        step.reads_parser, step.expects_files = True, self._expects_files
        with _lending, ExitStack() as lent:
            lent.enter_context(_appended(self._parser._actions, step))
            self._lend_flags(self._parser, self._names, lent)
            try:
                return self._parser.parse_args(list(self._words))
            except argparse.ArgumentError as error:
                if self._exits:
                    raise
                _refuse(str(error))

    def _lend_flags(self, parser: argparse.ArgumentParser, names: list[str], lent: ExitStack) -> None:
        """They are in the help, but not among the parser's actions, so its usage and its Namespace stay the same."""
        dashes = 2 * ("-" if "-" in parser.prefix_chars else parser.prefix_chars[0])
        flags = {name: dashes + name.replace("_", "-") for name in names}
        free = [name for name in names if not _reads(parser, flags[name])]
        group = argparse._ArgumentGroup(parser, "config files and runs")
        for name in free:
            operand, about = _FLAGS[name]
            if name == "cfg" and "config" not in free:
                about = _FLAGS["config"][1]
            action = FileFlag([flags[name]], argparse.SUPPRESS, None if operand else 0, help=about, metavar=operand)
            action.type, action.default = str, argparse.SUPPRESS  # some formatters show these
            self._ours[action] = name
            group._group_actions.append(action)
            for flag in {flags[name], dashes + name}:
                if not _reads(parser, flag):
                    parser._option_string_actions[ExactFlag(flag)] = action
                    lent.callback(parser._option_string_actions.pop, flag, None)
        lent.enter_context(_appended(parser._action_groups, group))
        if not self._exits and "error" not in vars(parser):
            vars(parser)["error"] = _refuse
            lent.callback(vars(parser).pop, "error")
        for inner in subparsers_of(parser):
            self._lend_flags(inner, free, lent)

    def show(self, parse: Parse, parsers: list[argparse.ArgumentParser], args: argparse.Namespace) -> None:
        """A nested parse sees the defaults and the flags alone."""

    def finish(self, parse: Parse, parsers: list[argparse.ArgumentParser]) -> None:
        if self._configured is None:
            self._parse, self.schema = parse, schema_of(parse, completed=self._completed)
        else:
            vars(parse.namespace).update(vars(self._configured))

    # What comes of it

    def request(self, loader: Loader, files: list[str]) -> Request:
        """`files` are those that the program names itself."""
        request = parse_words(self._bind, loader.options, self._overrides, files)
        request.edits += line_edits(self._parse, loader.catalog.root)
        return request

    def _bind(self, binder: Binder) -> None:
        binder.bind_all()
        request = binder.request
        for use in self._parse.uses:
            name, operand = self._ours.get(use.action), use.values
            if name == "print_config":
                request.print_config = True
            elif name and not operand:
                binder.report.error("bad-argument", f"`{use.flag}` needs a {str(_FLAGS[name][0]).lower()}")
            elif name == "explain":
                request.explain.append(operand)
            elif name in ("config", "cfg"):
                request.layers.append(ConfigName(operand))
            elif name:
                binder._name_folder(name, operand, flag_place(use.flag))

    def _completed(self, args: argparse.Namespace) -> Any:
        """What `parse_args` gives for this config.

        A subclass may derive values from the others, so where the config has changed any, it parses again.
        """
        own_class = type(self._parser)
        methods = ("parse_args", "parse_known_args")
        if all(getattr(own_class, name) is getattr(argparse.ArgumentParser, name) for name in methods):
            return args
        line = self.schema.line
        assert line is not None
        if repr(args) == repr(line.namespace):
            return self._returned
        self._configured = args
        try:
            return self._parse_args()
        finally:
            self._configured = None


def _reads(parser: argparse.ArgumentParser, flag: str) -> bool:
    """Whether the parser has this flag, or takes it as the abbreviation of one."""
    known = parser._option_string_actions
    if flag in known:
        return True
    return parser.allow_abbrev and len({action for other, action in known.items() if other.startswith(flag)}) == 1


@contextmanager
def _appended(items: list[Any], item: object) -> Iterator[None]:
    items.append(item)
    try:
        yield
    finally:
        items.remove(item)


def _refuse(message: str) -> NoReturn:
    raise refusal("bad-argument", message) from None
