"""For `cli(parser)` and `load(parser)`: the parser reads the command line, with setpoint's flags lent to it."""

from __future__ import annotations

import argparse
import copy
from _thread import RLock
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from setpoint.api.argparse.parses import ExactFlag, FileFlag, Parse, new_step
from setpoint.schema.parser_parts import detached, parsers_in, subparsers_of

# Each of our flags, with its operand and its help.
_FLAGS = {
    "config": ("FILE", "a YAML, JSON or TOML file, or a run's folder; flags override it"),
    "cfg": ("FILE", argparse.SUPPRESS),
    "setpoint_config": ("FILE", argparse.SUPPRESS),
    "print_config": (None, "print the settings, each with its origin, and exit"),
    "explain": ("KEY", "print every value that a setting was given, and exit"),
    "resume_run": ("FOLDER", "go on with the run in this folder"),
    "run_folder": ("FOLDER", "start a run in this folder, or go on with the one that is there"),
}
FILE_FLAGS = ("config", "cfg", "setpoint_config")  # the help has the first that the parser leaves free
_lending = RLock()  # the parser is changed while it parses


class OwnParser:
    """One command line, read by the program's parser. Afterwards the parser is as it was.

    Args:
        actions: Our flags that the program has beside `--config`, by their keys in `_FLAGS`.
        expects_files: Whether something beside the line may give the required arguments.
        exits: Whether a mistake is the parser's to report, as in `parse_args`. If not, it raises ArgumentError.

    Attributes:
        parsed: The Namespace as the parse left it.
        lent: Our flags, each with its name in `_FLAGS`.
        abbreviations: The words of the line that spell one of ours, each with the parser's flag that it was read as.
    """

    parse: Parse
    parsed: argparse.Namespace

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
        self._names = [name for name in _FLAGS if name in (*FILE_FLAGS, *actions)]
        self.lent: dict[argparse.Action, str] = {}
        self.abbreviations: dict[str, str] = {}
        self._words = words
        self._configured: argparse.Namespace | None = None
        self._returned: Any = None
        if any(isinstance(action, FileFlag) for inner in parsers_in(parser) for action in inner._actions):
            raise TypeError("`cli` and `load` give a parser its `--config`: leave `config=True` out of `add_arguments`")
        try:
            self._returned = self._parse_args()
        except Exception as error:
            # A `parse_args` of the program's own has worked on values that files have yet to give. It will run again.
            awaits_files = hasattr(self, "parse") and self.parse.expects_files and self._has_own_parse
            if not awaits_files or isinstance(error, argparse.ArgumentError):
                raise
        if not hasattr(self, "parse"):
            raise TypeError(f"`{type(parser).__name__}.parse_args` does not read the line with its own arguments")

    def _parse_args(self) -> Any:
        step = new_step("", (), self)
        step.reads_parser, step.expects_files = True, self._expects_files
        with _lending, ExitStack() as lent:
            lent.enter_context(_appended(self._parser._actions, step))
            self._lend_flags(self._parser, self._names, lent)
            return self._parser.parse_args(list(self._words))

    def _lend_flags(self, parser: argparse.ArgumentParser, names: list[str], lent: ExitStack) -> None:
        """They are in the help, but not among the parser's actions, so its usage and its Namespace stay the same."""
        dashes = dashes_of(parser)
        flags = {name: dashes + name.replace("_", "-") for name in names}
        free = [name for name in names if not own_flag(parser, flags[name])]
        typed = {word.partition("=")[0] for word in self._words}
        for flag in typed.intersection(flags.values()).difference(parser._option_string_actions):
            if theirs := own_flag(parser, flag):
                self.abbreviations[flag] = theirs
        group = argparse._ArgumentGroup(parser, "config files and runs")
        for name in free:
            operand, about = _FLAGS[name]
            if name == free[0] and name in FILE_FLAGS:
                about = _FLAGS["config"][1]
            action = FileFlag([flags[name]], argparse.SUPPRESS, None if operand else 0, help=about, metavar=operand)
            action.type, action.default = str, argparse.SUPPRESS  # some formatters show these
            self.lent[action] = name
            group._group_actions.append(action)
            for flag in {flags[name], dashes + name}:
                if flag == flags[name] or not own_flag(parser, flag):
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
            self.parse, self.parsed = parse, copy.copy(parse.namespace)
            if self._has_own_parse:
                vars(self.parsed).update(detached(vars(self.parsed)))
        else:
            vars(parse.namespace).update(detached(vars(self._configured)))

    @property
    def _has_own_parse(self) -> bool:
        """Whether a subclass or a wrapper works on the result."""
        methods = (self._parser.parse_args, self._parser.parse_known_args)
        return any(getattr(method, "__globals__", None) is not vars(argparse) for method in methods)

    @property
    def is_whole(self) -> bool:
        """Whether the line asks nothing of setpoint, so that `parsed` is all there is to it."""
        texts = [*self._words, *(value for value in vars(self.parsed).values() if isinstance(value, str))]
        has_ours = any(use.action in self.lent for use in self.parse.uses) or any("${run:" in text for text in texts)
        return not (has_ours or self.abbreviations or self._has_own_parse)

    def completed(self, args: argparse.Namespace) -> Any:
        """What `parse_args` gives for this config.

        Its own `parse_args` may derive values from the others, so where the config has changed any, it parses again.
        """
        if not self._has_own_parse:
            return args
        if self._returned is not None and repr(args) == repr(self.parsed):
            return self._returned
        self._configured = args
        try:
            return self._parse_args()
        finally:
            self._configured = None


def dashes_of(parser: argparse.ArgumentParser) -> str:
    """What setpoint's flags start with on this parser."""
    return 2 * ("-" if "-" in parser.prefix_chars else parser.prefix_chars[0])


def own_flag(parser: argparse.ArgumentParser, flag: str) -> str | None:
    """The parser's own flag that this word is, or abbreviates."""
    known = parser._option_string_actions
    if flag in known:
        return flag
    longer = {action: other for other, action in known.items() if other.startswith(flag)}
    return next(iter(longer.values())) if parser.allow_abbrev and len(longer) == 1 else None


@contextmanager
def _appended(items: list[Any], item: object) -> Iterator[None]:
    items.append(item)
    try:
        yield
    finally:
        items.remove(item)


def _refuse(message: str) -> NoReturn:
    raise argparse.ArgumentError(None, message)
