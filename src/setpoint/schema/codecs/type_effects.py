"""Tells from its code whether an argument's `type=` touches files or evaluates its word. Reading a config must not."""

from __future__ import annotations

import re
from argparse import FileType
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType

_FILES = {"open", "FileType", "mkdir", "makedirs", "touch", "write_text", "write_bytes", "unlink", "rmtree"}


def touches_files(function: object) -> bool:
    return not _FILES.isdisjoint(_names_in(function, []))


def evaluates(function: object) -> bool:
    return not {"eval", "exec"}.isdisjoint(_names_in(function, []))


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


def _names_in(function: object, seen: list[object]) -> Iterator[str]:
    """Its own name, and those that it uses, also through the functions of its module."""
    if isinstance(function, FileType):
        yield "FileType"
    elif isinstance(function, partial):
        yield from _names_in(function.func, seen)
    elif not isinstance(function, FunctionType):
        yield getattr(function, "__name__", "")
    elif function not in seen:
        seen.append(function)
        for name in _names_of(function.__code__):
            yield name
            called = function.__globals__.get(name)
            if getattr(called, "__globals__", None) is function.__globals__:
                yield from _names_in(called, seen)


def _names_of(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_of(constant)
