"""What argparse has no option for: exact flags, the list of flags that a parse used, and a step at its end.

A group cannot reach its parser, `parents=` copies only actions, and no action runs if the command line is empty. So a
step travels as a hidden action, and a wrapper around the parse of `ArgumentParser` looks for it. A parser that holds
no step parses as it always did.
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Collection
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, NamedTuple, Protocol

from setpoint.api.argparse.assignments import Assignments
from setpoint.api.argparse.assignments import FlagUse as FlagUse
from setpoint.schema.parser_parts import detached, parsers_in


class _Shown(NamedTuple):
    """An attribute that a nested parse gave its decoded value, before the whole line was read."""

    before: object
    text: str  # the value's repr, which also tells of a change in place
    uses: int  # how many there were by then


class Parse:
    """One command line, through a parser and the subcommands that it chose.

    Attributes:
        initial: The Namespace's attributes before the first word.
        parsers: Outermost first.
        uses: In the order of the line.
        changed: The attributes that the program's own code set after their flags. They override the flags.
        memory: What the steps keep from a nested parse to the end of the line, by their names.
        assignments: What set each attribute. It stays empty unless a step takes the whole parser as its schema.
        expects_files: Whether files may still give what the line lacks. The parser then requires nothing.
    """

    def __init__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace) -> None:
        self.namespace = namespace
        self.assignments = Assignments()
        self.expects_files = False
        self._root = parser
        self._excused: list[Any] = []  # the required arguments and groups
        steps = [step for inner in parsers_in(parser) for step in steps_of(inner)]
        self._notes_assignments = any(step.reads_parser for step in steps)
        if any(step.expects_files for step in steps):
            self.expect_files()
        self.initial = _attributes(namespace)
        self.parsers: list[argparse.ArgumentParser] = []
        self.uses: list[FlagUse] = []
        self.changed: dict[str, object] = {}
        self.memory: dict[str, Any] = {}
        self._places: dict[str, int] = {}  # of each word of the line, without its `=value`
        self._namespaces: dict[argparse.ArgumentParser, argparse.Namespace] = {}  # a subcommand fills its own
        self._converted: set[str] = set()  # the attributes whose default is text that a `type` will replace
        self._shown: dict[str, _Shown] = {}
        self._at_deferred_flag: dict[str, object] = {}  # what each attribute held at its last flag
        self._before_subcommand: dict[str, object] = {}  # what the program's own flags had stored

    def enter(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, words: list[str]) -> None:
        """Call it when the Namespace has the parser's defaults, and before any word is read."""
        self.assignments.end()
        if namespace is not self.namespace:
            self._keep_stored_values()
        self.parsers.append(parser)
        self._namespaces[parser] = namespace
        self._places = {word.partition("=")[0]: place for place, word in enumerate(map(str, words))}
        for action in parser._actions:
            is_unconverted = isinstance(action.default, str) and getattr(namespace, action.dest, None) is action.default
            if is_unconverted and action.type is not None and not isinstance(action, DeferredFlag):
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

    def expect_files(self) -> None:
        self.expects_files = True
        for parser in parsers_in(self._root):
            parts: list[Any] = [*parser._actions, *parser._mutually_exclusive_groups]
            for part in parts:
                if part.required:
                    part.required = False
                    self._excused.append(part)

    def close(self) -> None:
        """However the parse has ended, leave the parsers and the Namespace as the program knows them."""
        self.assignments.end()
        for part in self._excused:
            part.required = True

    def convert(self, action: argparse.Action, word: Any, convert: Callable[[], Any]) -> Any:
        """Pass a word through the action's type. A default waits for the files, as it may name one to overwrite."""
        if not self._notes_assignments:
            return convert()
        self.assignments.end()
        is_default = word is action.default and not any(use.action is action for use in self.uses)
        if is_default and self.expects_files and (action.option_strings or action.choices is None):
            return word
        value = convert()
        self.assignments.conversions.setdefault(action, []).append((word, detached(value)))
        return value

    def begin_action(self) -> None:
        """The action of the last use has its values, and is about to run."""
        if self._notes_assignments:
            use = self.uses[-1]
            self.assignments.begin(use, self._namespaces.get(use.parser, self.namespace))

    def note_deferred(self, use: FlagUse, namespace: argparse.Namespace) -> None:
        self._note(use)
        self.begin_action()
        self._at_deferred_flag[use.action.dest] = getattr(namespace, use.action.dest, None)

    def note_own(self, parser: argparse.ArgumentParser, action: argparse.Action, words: list[str]) -> None:
        """The line has one of the program's own arguments."""
        flags = sorted(action.option_strings, key=len, reverse=True) or [action.dest]
        typed = max(flags, key=lambda flag: self._places.get(flag, -1))  # an abbreviation stands for the longest
        self._note(FlagUse(parser, action, typed, [word for word in words if word != "--"]))

    def _note(self, use: FlagUse) -> None:
        self.uses.append(use)
        for earlier in (self.changed, self._at_deferred_flag, self._before_subcommand):
            earlier.pop(use.action.dest, None)

    def uses_for(self, parsers: list[argparse.ArgumentParser]) -> list[FlagUse]:
        """The deferred flags of these parsers, and the program's own flags on any."""
        return [use for use in self.uses if use.parser in parsers or not isinstance(use.action, DeferredFlag)]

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

    def leave(self, nested: list[argparse.ArgumentParser], namespace: argparse.Namespace) -> None:
        """A nested parse ends. Its caller may read the Namespace, so that gets the values so far."""
        self.assignments.end()
        self._settle(namespace)
        before = _attributes(namespace)
        for step, parsers in _steps_in_order(nested):
            step.reader.show(self, parsers, namespace)
        for name, value in _attributes(namespace).items():
            if name in before and value is not before[name]:
                self._shown[name] = _Shown(before[name], repr(value), len(self.uses))

    def finish(self) -> None:
        self._settle(self.namespace)
        steps = _steps_in_order(self.parsers)
        for name, stored in self._before_subcommand.items():  # argparse copies a subcommand's defaults over these
            is_setting = any(name in step.attributes for step, _ in steps)
            if is_setting and self.is_default(name, getattr(self.namespace, name, None)):
                setattr(self.namespace, name, stored)
        for step, parsers in steps:
            step.reader.finish(self, parsers)

    def _keep_stored_values(self) -> None:
        last_uses = {use.action.dest: use for use in self.uses}
        for name, use in last_uses.items():
            if not isinstance(use.action, DeferredFlag):
                with suppress(AttributeError):
                    self._before_subcommand[name] = getattr(self._namespaces.get(use.parser), name)

    def _settle(self, namespace: argparse.Namespace) -> None:
        """Take back what a nested parse has shown, and find what the program has changed.

        The steps read the line from its start, so they must not take their own values for the program's.
        """
        for name in [name for name in self._shown if hasattr(namespace, name)]:
            shown, value = self._shown.pop(name), getattr(namespace, name)
            later = [use.action for use in self.uses[shown.uses :] if use.action.dest == name]
            if not later and repr(value) != shown.text:
                self.changed[name] = value
            elif all(isinstance(action, DeferredFlag) for action in later):
                setattr(namespace, name, shown.before)
                self._at_deferred_flag.pop(name, None)
        for name, held in self._at_deferred_flag.items():
            value = getattr(namespace, name, held)
            if value is not held and not self.is_default(name, value):
                self.changed[name] = value


def _attributes(namespace: object) -> dict[str, object]:
    return dict(getattr(namespace, "__dict__", {}))


def _steps_in_order(parsers: list[argparse.ArgumentParser]) -> list[tuple[ParseStep, list[argparse.ArgumentParser]]]:
    """Each with the parsers that hold it, innermost first. One that several have from a parent comes once.

    A subcommand's steps come first. Steps of one name add to one record, so those are in the order of the line.
    """
    by_name: dict[str, dict[StepReader, tuple[ParseStep, list[argparse.ArgumentParser]]]] = {}
    for parser in reversed(parsers):
        for step in steps_of(parser):
            _, holders = by_name.setdefault(step.name, {}).setdefault(step.reader, (step, []))
            holders.append(parser)
    return [entry for namesakes in by_name.values() for entry in reversed(namesakes.values())]


class StepReader(Protocol):
    """Decodes the deferred flags of one schema. `parsers` are those of the parse that hold its step."""

    def show(self, parse: Parse, parsers: list[argparse.ArgumentParser], args: argparse.Namespace) -> None:
        """Put the values so far on a nested parse's Namespace. Mistakes wait for the end of the line."""

    def finish(self, parse: Parse, parsers: list[argparse.ArgumentParser]) -> None: ...


_current: ContextVar[Parse | None] = ContextVar("parse", default=None)
_identities = itertools.count()


class ExactFlag(str):
    """A flag that no abbreviation matches, so that `--lr` can never set `--lr-decay`."""

    def startswith(self, prefix: Any, *span: Any) -> bool:
        is_long_flag = isinstance(prefix, str) and prefix.startswith(self[:2])
        if is_long_flag and prefix not in (self[:2], self):
            return False
        return super().startswith(prefix, *span)


class DeferredFlag(argparse.Action):
    """Stores nothing. Its words wait in the parse for a step to decode them."""

    declared_shape: object = None  # its field's, for a program that hands this parser to `cli`

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        parse = _current.get()
        if parse is None:
            raise TypeError(f"`{option_string}` can be used only while argparse parses a command line")
        parse.note_deferred(FlagUse(parser, self, str(option_string), values), namespace)


class FileFlag(DeferredFlag):
    """A flag such as `--config`, after which a file may give the required arguments."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        super().__call__(parser, namespace, values, option_string)
        parse = _current.get()
        assert parse is not None
        parse.expect_files()


def identity_of(action: argparse.Action) -> int:
    """The same for the copies of an action that are made from now on. Programs copy actions between parsers."""
    identity: int = vars(action).setdefault("_setpoint_identity", next(_identities))
    return identity


class ParseStep(argparse.Action):
    """A hidden action that has its reader called when all the words are read.

    Args:
        attributes: Those that hold the settings.

    Attributes:
        reads_parser: Whether the parser's own arguments are its schema.
        expects_files: Whether it has values from elsewhere, whatever the line says.
    """

    reads_parser = False
    expects_files = False

    def __init__(
        self,
        option_strings: list[str],
        dest: str,
        name: str,
        attributes: Collection[str],
        reader: StepReader,
    ) -> None:
        super().__init__(option_strings, dest, nargs=0, help=argparse.SUPPRESS)
        self.name = name
        self.attributes = attributes
        self.reader = reader


def steps_of(container: argparse._ActionsContainer) -> list[ParseStep]:
    return [action for action in container._actions if isinstance(action, ParseStep)]


def add_step(
    container: argparse._ActionsContainer,
    name: str,
    attributes: Collection[str],
    reader: StepReader,
) -> ParseStep:
    step = new_step(name, attributes, reader)
    container._add_action(step)
    return step


def new_step(name: str, attributes: Collection[str], reader: StepReader) -> ParseStep:
    _wrap_argparse()
    flag = ExactFlag(f"--\0{name}")  # no command line can hold a NUL
    return ParseStep([flag], argparse.SUPPRESS, name, attributes, reader)


@cache
def _wrap_argparse() -> None:
    """Wrap three methods, once: those that every parse, the words of every action, and each word go through."""
    parse_known_args = argparse.ArgumentParser._parse_known_args
    get_values = argparse.ArgumentParser._get_values
    get_value = argparse.ArgumentParser._get_value

    @wraps(parse_known_args)
    def parse_words(parser: Any, /, arg_strings: list[str], namespace: Any, *rest: Any, **named: Any) -> Any:
        parse = _current.get()
        if parse is not None and parse.goes_on_in(parser, namespace):
            start = len(parse.parsers)
            parse.enter(parser, namespace, arg_strings)
            parsed = parse_known_args(parser, arg_strings, namespace, *rest, **named)
            parse.leave(parse.parsers[start:], namespace)
            return parsed
        parse = Parse(parser, namespace)
        parse.enter(parser, namespace, arg_strings)
        token = _current.set(parse)
        try:
            parsed = parse_known_args(parser, arg_strings, namespace, *rest, **named)
        finally:
            _current.reset(token)
            parse.close()
        parse.finish()
        return parsed

    @wraps(get_values)
    def note_use(parser: Any, /, action: argparse.Action, arg_strings: list[str]) -> Any:
        parse = _current.get()
        is_given = bool(action.option_strings or arg_strings)  # a positional argument runs even if it is left out
        if parse is not None:
            parse.assignments.end()
        if parse is None or not is_given or isinstance(action, DeferredFlag):
            return get_values(parser, action, arg_strings)
        parse.note_own(parser, action, arg_strings)
        values = get_values(parser, action, arg_strings)
        parse.begin_action()
        return values

    @wraps(get_value)
    def convert(parser: Any, /, action: argparse.Action, arg_string: str) -> Any:
        parse = _current.get()
        if parse is None:
            return get_value(parser, action, arg_string)
        return parse.convert(action, arg_string, lambda: get_value(parser, action, arg_string))

    argparse.ArgumentParser._parse_known_args = parse_words  # type: ignore[method-assign, assignment]
    argparse.ArgumentParser._get_values = note_use  # type: ignore[method-assign, assignment]
    argparse.ArgumentParser._get_value = convert  # type: ignore[method-assign, assignment]
