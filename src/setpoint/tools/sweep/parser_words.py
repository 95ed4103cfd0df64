"""Writes one value as the words from which an argument of an `ArgumentParser` reads it."""

from __future__ import annotations

import argparse
import copy
import io
import re
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from decimal import Decimal
from typing import Any

from setpoint.output.yaml_text import inline
from setpoint.schema.codecs.type_functions import same, spellings_of
from setpoint.schema.parser_parts import APPEND, APPEND_CONSTANT, CONSTANT, COUNT, CUSTOM, DECLARED, EXTEND, NEGATABLE
from setpoint.schema.readers.parser_arguments import Argument

Uses = list[list[str]]  # the words of each use of a flag, with the flag first


class Unwritable(Exception):
    """The argument cannot give this value."""


def uses_for(arguments: list[Argument], value: Any, default: Any, plain: Any) -> Uses | None:
    """None if no argument gives the value. `plain` is the value as a file has it."""
    constants = {argument.name: argument.action.const for argument in arguments if argument.kind == APPEND_CONSTANT}
    if constants:
        with suppress(Unwritable):
            return [[_flag_of(item, constants)] for item in _added(value, default)]
    for argument in arguments:
        with suppress(Unwritable):
            return _uses(argument, value, default, plain)
    return None


def _uses(argument: Argument, value: Any, default: Any, plain: Any) -> Uses:
    action, kind = argument.action, argument.kind
    if any(same(constant, value) for constant in argument.constants()):
        return [[argument.name]]
    if kind == NEGATABLE and type(value) is bool:
        return [[max((flag for flag in action.option_strings if flag.startswith("--no-") != value), key=len)]]
    if kind == COUNT and type(value) is int and value >= (default or 0):
        return [[argument.name]] * (value - (default or 0))
    if kind in (CONSTANT, APPEND_CONSTANT, NEGATABLE, COUNT) or (kind == DECLARED and action.nargs == 0):
        raise Unwritable
    if kind == DECLARED:
        return [[f"{argument.name}={plain if isinstance(plain, str) else inline(plain)}"]]
    if kind == CUSTOM:
        return _custom_uses(argument, value, default)
    if kind == APPEND:
        return [_use(argument, item) for item in _added(value, default)]
    if kind == EXTEND:
        items = _added(value, default)
        return [_use(argument, items)] if items else []
    return [_use(argument, value)]


def _flag_of(item: Any, constants: dict[str, Any]) -> str:
    for flag, constant in constants.items():
        if same(constant, item):
            return flag
    raise Unwritable


def _added(value: Any, default: Any) -> list[Any]:
    """argparse adds a flag's items to those of the default."""
    start = list(default) if isinstance(default, list | tuple) else []
    if not isinstance(value, list) or value[: len(start)] != start or (not value and default is None):
        raise Unwritable
    return value[len(start) :]


def _use(argument: Argument, value: Any) -> list[str]:
    if not argument.takes_list:
        return _with_flag(argument, [_word(argument, value)])
    if not isinstance(value, list | tuple) or not (value or argument.action.nargs == argparse.ZERO_OR_MORE):
        raise Unwritable
    return _with_flag(argument, [_word(argument, item) for item in value])


def _word(argument: Argument, value: Any) -> str:
    is_text = argument.action.type is None or argument.action.type is str
    if is_text and (not isinstance(value, str | int | float) or isinstance(value, bool)):  # `false` would be true
        raise Unwritable
    if argument.opens_files or argument.action.type is None:
        word = next(spellings_of(value), None)
    else:
        word = argument.function.word_for(value)
    if word is None:
        raise Unwritable
    return word


def _with_flag(argument: Argument, words: list[str]) -> list[str]:
    if not argument.action.option_strings:
        return [_apart(argument.parser, word) for word in words]
    if len(words) == 1:
        return [f"{argument.name}={words[0]}"]
    return [argument.name, *(_apart(argument.parser, word) for word in words)]


def _apart(parser: argparse.ArgumentParser, word: str) -> str:
    """A word that stands by itself. argparse takes `-1e-3` for a flag there, but not `-0.001`."""
    if not word or word[0] not in parser.prefix_chars + (parser.fromfile_prefix_chars or ""):
        return word
    with suppress(ArithmeticError):
        number = word if re.fullmatch(r"-[\d.]+", word) else format(Decimal(word), "f")
        if parser._negative_number_matcher.match(number) and not parser._has_negative_number_optionals:
            return number
    raise Unwritable


def _custom_uses(argument: Argument, value: Any, default: Any) -> Uses:
    """Only the action knows what it reads, so the usual spellings are tried on it."""
    for tried in _usual_operands(argument, value):
        if _gives(argument, tried, value, default):
            return [_with_flag(argument, words) for words in tried]
    raise Unwritable


def _usual_operands(argument: Argument, value: Any) -> Iterator[list[list[str]]]:
    if argument.action.nargs == 0:
        if type(value) is bool:  # any other action without words may print something and exit
            yield [[]]
        return
    spelt: list[list[str]] = []
    if isinstance(value, dict):
        spelt += [[f"{key}={written(item)}" for key, item in value.items()] for written in (str, repr)]
        spelt.append([str(part) for pair in value.items() for part in pair])
    elif isinstance(value, list | tuple):
        spelt.append([next(spellings_of(item), "") for item in value])
    spelt += [[word] for word in spellings_of(value)]
    for words in spelt:
        if argument.takes_list or len(words) == 1:
            yield [words]
        if len(words) > 1:
            yield [[word] for word in words]


def _gives(argument: Argument, operands: list[list[str]], value: Any, default: Any) -> bool:
    action, parser = argument.action, argument.parser
    if any(not _fits(action.nargs, len(words)) for words in operands):
        return False
    defaults = {other.dest: other.default for other in parser._actions} | {action.dest: default}
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            args = argparse.Namespace(**{name: copy.copy(item) for name, item in defaults.items()})
            for words in operands:
                flag = argument.name if action.option_strings else None
                action(parser, args, parser._get_values(action, list(words)), flag)
    except (Exception, SystemExit):
        return False
    return alike(getattr(args, action.dest), value)


def _fits(nargs: Any, count: int) -> bool:
    if isinstance(nargs, int):
        return count == nargs
    return count > 0 or nargs == argparse.ZERO_OR_MORE


def alike(parsed: Any, value: Any) -> bool:
    """An axis has lists for tuples, and numbers for what an action may keep as text."""
    if isinstance(parsed, dict) and isinstance(value, dict):
        return parsed.keys() == value.keys() and all(alike(parsed[key], item) for key, item in value.items())
    if isinstance(parsed, list | tuple) and isinstance(value, list | tuple):
        return len(parsed) == len(value) and all(map(alike, parsed, value))
    return same(parsed, value) or (type(value) in (int, float) and parsed == str(value))
