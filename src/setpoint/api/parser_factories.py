"""Gets a parser out of a program, for `--schema train.py:get_parser`. The program never runs past its parse."""

from __future__ import annotations

import argparse
import ast
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial, partialmethod
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, TypeGuard

from setpoint.diagnostics.report import refusal

_PARSES = ("parse_args", "parse_known_args", "parse_intermixed_args", "parse_known_intermixed_args")
_BUILDING = re.compile(r"\w*ArgumentParser|add_argument(_group)?|add_subparsers")
_MAKERS_NAME = re.compile(r"_*(get|build|make|create|setup|init)_\w*parser")


class _Parsing(BaseException):
    """Ends the program where it starts to parse. It is no `Exception`, which the program might catch."""

    def __init__(self, found: Any) -> None:
        self.found = found


@contextmanager
def _before_each_parse(look: Callable[[argparse.ArgumentParser, bool], None]) -> Iterator[None]:
    """`look` is also told whether the parse takes the whole command line for its own."""

    def parse(parser: argparse.ArgumentParser, name: str, /, *words: object, **keywords: object) -> Any:
        look(parser, "known" not in name and next(iter(words), keywords.get("args")) is None)
        return originals[name](parser, *words, **keywords)

    originals = {name: vars(argparse.ArgumentParser)[name] for name in _PARSES}
    try:
        for name in originals:
            setattr(argparse.ArgumentParser, name, partialmethod(parse, name))
        yield
    finally:
        for name, original in originals.items():
            setattr(argparse.ArgumentParser, name, original)


def imported_up_to_parse(
    load: Callable[[], ModuleType], is_wanted: Callable[[dict[str, Any]], bool], name: str
) -> ModuleType:
    """A script may parse when it is imported. That ends it, if its object of this name is whole by then.

    Args:
        is_wanted: Tells the module from others by its globals.
    """

    def look(parser: argparse.ArgumentParser, takes_whole_line: bool) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if frame is None or not is_wanted(frame.f_globals) or name not in frame.f_globals:
            return
        wanted = frame.f_globals[name]
        if isinstance(wanted, argparse.ArgumentParser):
            is_whole = takes_whole_line or not _parses_again(frame, name)
        else:  # after a lenient parse, a module may go on to define what a schema refers to
            is_whole = takes_whole_line or makes_parser(wanted)
        if is_whole:
            raise _Parsing(frame.f_globals)

    try:
        with _before_each_parse(look):
            return load()
    except _Parsing as parsing:
        module = ModuleType(parsing.found["__name__"])
        vars(module).update(parsing.found)
        return module


def _parses_again(frame: FrameType, name: str) -> bool:
    """Whether later code of the module parses with this parser, and not with another one of its name."""
    body = ast.parse("".join(linecache.getlines(frame.f_code.co_filename))).body
    later = (node for node in body if node.lineno > frame.f_lineno)
    return any(_parses_with(name, ast.unparse(node)) and not _binds(node, name) for node in later)


def _binds(statement: ast.stmt, name: str) -> bool:
    stored = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    return name in stored


def _is_main_block(node: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test)


def _parses_with(name: str, code: str) -> bool:
    return bool(re.search(rf"\b{re.escape(name)}\.parse_\w*args\(|\bcli\({re.escape(name)}\b", code))


def parser_in_main_block(module: ModuleType, name: str, reference: str) -> argparse.ArgumentParser | None:
    """Runs the statements under `if __name__ == "__main__":` that come before the parse. Raises ConfigError."""
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, TypeError):
        return None
    for body in (node.body for node in tree.body if _is_main_block(node)):
        for index, statement in enumerate(body):
            if _parses_with(name, ast.unparse(statement)):
                code = compile(ast.Module(body[:index], []), str(module.__file__), "exec", dont_inherit=True)
                return _parser_of(partial(_value_after, code, vars(module), name), reference)
    return None


def _value_after(code: CodeType, names: dict[str, Any], name: str) -> list[Any]:
    exec(code, names)
    return [names.get(name)]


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
    has_hint = any("parser" in name.lower() for name in (function.__name__, *code.co_names, *code.co_varnames))
    declares_nothing = not inspect.signature(function).parameters
    return has_hint and (declares_nothing or any(name in _PARSES for name in code.co_names))


def parser_from(function: Any, reference: str) -> argparse.ArgumentParser:
    """The one that it returns, or first parses with. A parameter `parser` gets a new one. Raises ConfigError."""
    arguments: list[Any] = [argparse.ArgumentParser() if name == "parser" else [] for name in _required(function)]
    return _parser_of(lambda: [function(*arguments), *arguments], reference)


def _parser_of(run: Callable[[], list[Any]], reference: str) -> argparse.ArgumentParser:
    """`run` returns the objects that may be the parser."""

    def stop(parser: argparse.ArgumentParser, takes_whole_line: bool) -> None:
        raise _Parsing(parser)

    words, sys.argv = sys.argv, [reference]
    try:
        with redirect_stdout(sys.stderr), _before_each_parse(stop):
            found = run()
    except _Parsing as parsing:
        found = [parsing.found]
    except (Exception, SystemExit) as error:
        raise refusal("bad-schema", f"calling `{reference}` failed with {type(error).__name__}: {error}") from None
    finally:
        sys.argv = words
    parser = next((each for each in found if isinstance(each, argparse.ArgumentParser)), None)
    if parser is None:
        raise refusal("bad-schema", f"`{reference}` gives no parser", "name the parser, or a function that returns it")
    return parser


def _required(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [each.name for each in parameters if each.default is each.empty and each.kind not in variadic]
