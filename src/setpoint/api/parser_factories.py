"""Gets the parser out of a function that makes one, for `--schema train.py:get_parser`."""

from __future__ import annotations

import argparse
import inspect
import re
import sys
from contextlib import redirect_stdout
from types import FunctionType
from typing import Any
from unittest import mock

from setpoint.diagnostics.report import refusal

_BUILDING = re.compile(r"\w*ArgumentParser|add_argument(_group)?|add_subparsers")
_MAKERS_NAME = re.compile(r"_*(get|build|make|create|setup|init)_\w*parser")


class _Parsing(BaseException):
    """Ends the function where it starts to parse. It is no `Exception`, which the function might catch."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parser = parser


def makes_parser(function: object) -> bool:
    """It is told from its code, since to call any other function would be to run the program."""
    if not callable(function) or not isinstance(function := inspect.unwrap(function), FunctionType):
        return False
    if _required(function) not in ([], ["parser"], ["args"], ["argv"]):
        return False
    if "ArgumentParser" in str(inspect.signature(function).return_annotation):
        return True
    code = function.__code__
    if _MAKERS_NAME.fullmatch(function.__name__) or any(map(_BUILDING.fullmatch, code.co_names)):
        return True
    # With no parameters it would declare no settings, so a hint is enough.
    names = (function.__name__, *code.co_names, *code.co_varnames)
    return not inspect.signature(function).parameters and any("parser" in name.lower() for name in names)


def parser_from(function: Any, reference: str) -> argparse.ArgumentParser:
    """The one that it returns, or calls `parse_args` of. A parameter `parser` gets a new one. Raises ConfigError."""
    arguments: list[Any] = [argparse.ArgumentParser() if name == "parser" else [] for name in _required(function)]

    def stop(parser: argparse.ArgumentParser, *words: object, **keywords: object) -> None:
        raise _Parsing(parser)

    try:
        with (
            redirect_stdout(sys.stderr),
            mock.patch.object(sys, "argv", [reference]),
            mock.patch.object(argparse.ArgumentParser, "parse_args", stop),
        ):
            found = [function(*arguments), *arguments]
    except _Parsing as parsing:
        return parsing.parser
    except (Exception, SystemExit) as error:
        raise refusal("bad-schema", f"calling `{reference}` failed with {type(error).__name__}: {error}") from None
    parser = next((each for each in found if isinstance(each, argparse.ArgumentParser)), None)
    if parser is None:
        raise refusal("bad-schema", f"`{reference}` gives no parser", "name the parser, or a function that returns it")
    return parser


def _required(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [each.name for each in parameters if each.default is each.empty and each.kind not in variadic]
