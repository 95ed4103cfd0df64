"""What argparse has no option for: exact flags, the list of flags that a parse used, and a step at its end.

A group cannot reach its parser, `parents=` copies only actions, and no action runs if the command line is empty. So a
step travels as a hidden action, and one wrapper around the parse of `ArgumentParser` looks for it. A parser that holds
no step parses as it always did.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, NamedTuple


class FlagUse(NamedTuple):
    """One argument of a command line. `flag` is the name of a positional one."""

    parser: argparse.ArgumentParser
    action: argparse.Action
    flag: str
    values: Any


class Parse:
    """One command line, through a parser and the subcommands that it chose."""

    def __init__(self, namespace: argparse.Namespace) -> None:
        self.namespace = namespace
        self.parsers: list[argparse.ArgumentParser] = []  # outermost first
        self.uses: list[FlagUse] = []  # of deferred and watched flags, in the order of the line
        self._converted: set[str] = set()  # the attributes whose default is text that a `type` will replace

    def enter(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace) -> None:
        """Call it when the Namespace has the parser's defaults, and before any word is read."""
        self.parsers.append(parser)
        attributes = {name for step in steps_of(parser) for name in step.attributes}
        for action in parser._actions:
            if action.dest not in attributes or isinstance(action, DeferredFlag):
                continue
            watch(action)
            has_text_default = (
                isinstance(action.default, str) and getattr(namespace, action.dest, None) is action.default
            )
            if has_text_default and action.type is not None:
                self._converted.add(action.dest)

    def goes_on_in(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace) -> bool:
        """Whether a parse that starts inside this one reads more of the same line."""
        if parser in self.parsers and namespace is self.namespace:  # as an action that reads words from a file does
            return True
        for outer in self.parsers:
            for action in outer._actions:
                if isinstance(action, argparse._SubParsersAction) and parser in action.choices.values():
                    return True
        return False

    def is_default(self, name: str, value: object) -> bool:
        """Whether one of the parsers gives an attribute this default."""
        if name in self._converted:
            return True
        for parser in self.parsers:
            if name in parser._defaults and parser._defaults[name] is value:
                return True
            if any(action.dest == name and action.default is value for action in parser._actions):
                return True
        return False

    def finish(self) -> None:
        """Run the steps, a subcommand's first. One that several parsers have from a parent runs once."""
        holders: dict[ParseStep, list[argparse.ArgumentParser]] = {}
        for parser in reversed(self.parsers):
            for step in steps_of(parser):
                holders.setdefault(step, []).append(parser)
        for step, parsers in holders.items():
            step.finish(self, parsers)


_current: ContextVar[Parse | None] = ContextVar("parse", default=None)


class ExactFlag(str):
    """A flag that no abbreviation matches, so that `--lr` can never set `--lr-decay`."""

    def startswith(self, prefix: Any, *span: Any) -> bool:
        is_long_flag = isinstance(prefix, str) and prefix.startswith("--")
        if is_long_flag and prefix not in ("--", self):
            return False
        return super().startswith(prefix, *span)


class DeferredFlag(argparse.Action):
    """Stores nothing. Its words wait in the parse for a step to decode them."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        parse = _current.get()
        if parse is None:
            raise TypeError(f"a `{type(parser).__name__}` does not parse as argparse does, so it cannot take this flag")
        parse.uses.append(FlagUse(parser, self, str(option_string), values))


class _Watched(argparse.Action):
    """Goes before the class of one of the program's own actions."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        super().__call__(parser, namespace, values, option_string)
        parse = _current.get()
        is_left_out = option_string is None and values is self.default  # a positional argument runs even then
        if parse is not None and not is_left_out:
            parse.uses.append(FlagUse(parser, self, option_string or self.dest, values))


@cache
def _watched_class(original: type) -> type[argparse.Action]:
    return type(f"Watched{original.__name__}", (_Watched, original), {})


def watch(action: argparse.Action) -> None:
    """List the uses of one of the program's own flags. A Namespace cannot tell `--seed 7` from a default of 7."""
    if not isinstance(action, _Watched | DeferredFlag):
        original: type = type(action)
        action.__class__ = _watched_class(original)


class ParseStep(argparse.Action):
    """A hidden action that has `finish` called when all the words are read.

    Args:
        attributes: The flags that store one of these are watched, even those that are added later.
        finish: It gets the parse, and those of its parsers that hold this step.
    """

    def __init__(
        self,
        option_strings: list[str],
        dest: str,
        name: str,
        attributes: Collection[str],
        finish: Callable[[Parse, list[argparse.ArgumentParser]], None],
        **unused: Any,  # argparse adds the parser's `argument_default`
    ) -> None:
        super().__init__(option_strings, dest, nargs=0, help=argparse.SUPPRESS)
        self.name = name
        self.attributes = attributes
        self.finish = finish


def steps_of(container: argparse._ActionsContainer) -> list[ParseStep]:
    return [action for action in container._actions if isinstance(action, ParseStep)]


def add_step(
    container: argparse._ActionsContainer,
    name: str,
    attributes: Collection[str],
    finish: Callable[[Parse, list[argparse.ArgumentParser]], None],
) -> None:
    _wrap_argparse()
    flag = ExactFlag(f"--\0{name}")  # no command line can hold a NUL
    container.add_argument(
        flag, action=ParseStep, dest=argparse.SUPPRESS, name=name, attributes=attributes, finish=finish
    )


@cache
def _wrap_argparse() -> None:
    """Wrap, once, the one method that `parse_args`, its intermixed form and every subcommand all go through."""
    original = argparse.ArgumentParser._parse_known_args

    @wraps(original)
    def parse_words(parser: Any, /, arg_strings: list[str], namespace: Any, *rest: Any, **named: Any) -> Any:
        parse = _current.get()
        if parse is not None and parse.goes_on_in(parser, namespace):
            parse.enter(parser, namespace)
            return original(parser, arg_strings, namespace, *rest, **named)
        parse = Parse(namespace)
        parse.enter(parser, namespace)
        token = _current.set(parse)
        try:
            parsed = original(parser, arg_strings, namespace, *rest, **named)
        finally:
            _current.reset(token)
        parse.finish()
        return parsed

    argparse.ArgumentParser._parse_known_args = parse_words  # type: ignore[method-assign, assignment]
