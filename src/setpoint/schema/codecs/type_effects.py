"""Tells from its code whether an argument's `type=` writes files or evaluates its word. Reading a config must not."""

from __future__ import annotations

import re
from argparse import FileType
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType

_WRITERS = {"FileType", "mkdir", "makedirs", "touch", "write_text", "write_bytes", "unlink", "rmtree"}


def touches_files(function: object) -> bool:
    """Whether it writes any, or is argparse's usual way to open one."""
    if function is open:
        return True
    texts = set(_texts_in(function, []))
    has_writing_mode = any(re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", text) for text in texts)
    return not _WRITERS.isdisjoint(texts) or ("open" in texts and has_writing_mode)


def evaluates(function: object) -> bool:
    return not {"eval", "exec"}.isdisjoint(_texts_in(function, [], constants=False))


def is_data(word: str) -> bool:
    """Whether it is safe to evaluate, as `auto` and `[0]+[1]*23` are."""
    import ast

    if re.fullmatch(r"[\w.-]*", word):
        return True
    literals = ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Load
    arithmetic = ast.BinOp, ast.UnaryOp, ast.unaryop, ast.Add, ast.Sub, ast.Mult, ast.Div
    try:
        return all(isinstance(node, literals + arithmetic) for node in ast.walk(ast.parse(word, mode="eval")))
    except (SyntaxError, ValueError):
        return False


def _texts_in(function: object, seen: list[object], *, constants: bool = True) -> Iterator[str]:
    """The names and the constants that it uses, also through the functions of its module."""
    bound: list[object] = []
    if isinstance(function, FileType):
        yield "FileType"
    elif isinstance(function, partial):
        bound = [*function.args, *function.keywords.values()]
        yield from _texts_in(function.func, seen, constants=constants)
    elif not isinstance(function, FunctionType):
        yield getattr(function, "__name__", "")
    elif function not in seen:
        seen.append(function)
        bound = list(function.__defaults__ or ())
        with suppress(ValueError):  # a variable of the outer function has no value yet
            bound += (cell.cell_contents for cell in function.__closure__ or ())
        for code in _codes_in(function.__code__):
            bound += code.co_consts
            yield from code.co_names
            for called in map(function.__globals__.get, code.co_names):
                if getattr(called, "__globals__", None) is function.__globals__:
                    yield from _texts_in(called, seen, constants=constants)
    yield from (value for value in bound if constants and isinstance(value, str))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
