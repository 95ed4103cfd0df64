"""Tells from its code whether an argument's `type=` writes files or evaluates its word. Reading a config must not."""

from __future__ import annotations

import re
from argparse import FileType
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ast

_WRITERS = {"FileType", "mkdir", "makedirs", "touch", "write_text", "write_bytes", "unlink", "rmtree"}
_OPENERS = {"bz2", "codecs", "fsspec", "gzip", "Image", "io", "lzma", "tarfile"}  # as the built-in `open` does


def touches_files(function: object) -> bool:
    """Whether it may write any. An `open` does, unless its source shows that it reads."""
    for part in _parts_of(function, []):
        names = _names_of(part)
        if not _WRITERS.isdisjoint(names) or ("open" in names and not _are_all(part, "open", _reads)):
            return True
    return False


def evaluates(function: object) -> bool:
    """A model's `eval()` takes no argument, and does not count."""
    uses = ((part, name) for part in _parts_of(function, []) for name in _names_of(part) if name in ("eval", "exec"))
    return not all(_are_all(part, name, lambda call: not call.args + call.keywords) for part, name in uses)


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


def _parts_of(function: object, seen: list[object], owner: type | None = None) -> Iterator[CodeType | str]:
    """Its code, and that of what it calls in its module and its class. A built-in function has only its name."""
    if isinstance(function, FileType):
        yield "FileType"
    elif isinstance(function, partial):
        yield from _parts_of(function.func, seen)
    elif isinstance(function, MethodType):
        bound = function.__self__
        yield from _parts_of(function.__func__, seen, bound if isinstance(bound, type) else type(bound))
    elif not isinstance(function, FunctionType):
        yield getattr(function, "__name__", "")
        cls, names = (
            (function, ["__new__", "__init__"]) if isinstance(function, type) else (type(function), ["__call__"])
        )
        for method in (getattr(cls, name, None) for name in names):
            if isinstance(method, FunctionType):
                yield from _parts_of(method, seen, cls)
    elif function not in seen:
        seen.append(function)
        if hasattr(function, "__wrapped__"):
            yield from _parts_of(function.__wrapped__, seen, owner)
        for code in _codes_in(function.__code__):
            yield code
            for name in code.co_names:
                for called in (function.__globals__.get(name), getattr(owner, name, None)):
                    if getattr(called, "__globals__", None) is function.__globals__:
                        yield from _parts_of(called, seen, owner)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _names_of(part: CodeType | str) -> tuple[str, ...]:
    return (part,) if isinstance(part, str) else part.co_names


def _are_all(part: CodeType | str, name: str, is_harmless: Callable[[ast.Call], bool]) -> bool:
    """Whether each use of the name on its lines is a harmless call. Without its source, none is."""
    import ast
    import linecache

    def is_use(node: ast.AST) -> bool:
        return name in (getattr(node, "id", None), getattr(node, "attr", None))

    if isinstance(part, str):
        return False
    try:
        tree = ast.parse("".join(linecache.getlines(part.co_filename)))
    except (SyntaxError, ValueError):
        return False
    lines = {line for _, _, line in part.co_lines()}
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr) and node.lineno in lines]
    harmless = {node.func for node in nodes if isinstance(node, ast.Call) and is_use(node.func) and is_harmless(node)}
    return bool(harmless) and all(node in harmless for node in nodes if is_use(node))


def _reads(call: ast.Call) -> bool:
    """Whether an `open` has no mode, or a reading one that is written out."""
    import ast

    may_be_of_path = isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", None) not in _OPENERS
    modes = [each.value for each in call.keywords if each.arg in ("mode", None)]
    modes += [each for each in call.args if isinstance(each, ast.Starred)]
    modes = modes or call.args[1:2] or (call.args if may_be_of_path else [])
    return all(isinstance(mode, ast.Constant) and mode.value in ("r", "rb", "rt") for mode in modes)
