"""Makes a `Module` from a file or from a syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Callable
from importlib.util import decode_source
from typing import Any

from setpoint.diagnostics.hints import NOT_UTF_16
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.pysource.classes import Class
from setpoint.pysource.modules import FunctionDefinition, Import, Module
from setpoint.pysource.newer_syntax import newer_syntax
from setpoint.pysource.syntax import parse_source

_TOO_DEEP = "it is nested too deeply"


def bytes_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def read_module(path: str, read: Callable[[str], bytes] = bytes_of, *, keep_tree: bool = False) -> Module:
    """Raises ConfigError."""
    source, tree = read_tree(path, read)
    try:
        return module_of(source, tree, keep_tree=keep_tree)
    except RecursionError:
        raise refusal("syntax", f"`{path}` is not valid Python: {_TOO_DEEP}", at=Span(source, 1)) from None


def read_tree(path: str, read: Callable[[str], bytes] = bytes_of) -> tuple[Source, ast.Module]:
    """Raises ConfigError."""
    source = Source(path)
    try:
        content = read(path)
    except OSError as error:
        raise refusal("unreadable-file", f"`{path}` cannot be read: {error.strerror}", at=Span(source)) from None
    try:
        source.text = decode_source(content)
        return source, parse_source(source.text)
    except SyntaxError as error:
        reason, place = error.msg, Span(source, error.lineno or 1, max(error.offset or 0, 0))
        if newer := newer_syntax(source.text, error):
            raise refusal(
                "syntax", f"`{path}` cannot be read: {newer}", "run setpoint with that Python", place
            ) from None
    except UnicodeDecodeError as error:
        reason, place = f"it is not {error.encoding} text", Span(source, content.count(b"\n", 0, error.start) + 1)
    except (ValueError, LookupError) as error:
        reason, place = str(error), Span(source, 1)
    except (RecursionError, MemoryError):
        reason, place = _TOO_DEEP, Span(source, 1)
    remedy = NOT_UTF_16 if b"\0" in content else None
    raise refusal("syntax", f"`{path}` is not valid Python: {reason}", remedy, at=place)


def module_of(source: Source, tree: ast.Module, *, keep_tree: bool = False) -> Module:
    module = Module(source, tree, keep_tree=keep_tree)
    _collect(module, tree.body, "")
    return module


def _collect(module: Module, statements: list[ast.stmt], scope: str) -> None:
    for node in statements:
        inner_scope = scope
        match node:
            case ast.ClassDef():
                cls = Class(node, module, scope)
                module.define(cls)
                inner_scope = cls.inner_scope
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                module.define(FunctionDefinition(node, module, scope))
                inner_scope = f"{scope}{node.name}.<locals>."
            case ast.Import():
                _bind_import(module, node, scope)
            case ast.ImportFrom():
                _bind_import_from(module, node, scope)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if not scope:
                    module.bind(name, node.lineno, value)
            case _ if type(node).__name__ == "TypeAlias" and not scope:  # since Python 3.12
                _bind_type_alias(module, node)
        for part in ("body", "handlers", "cases", "orelse", "finalbody"):
            if suite := getattr(node, part, None):
                _collect(module, suite, inner_scope)


def _bind_type_alias(module: Module, node: Any) -> None:
    if not node.type_params:
        module.bind(node.name.id, node.lineno, node.value)


def _bind_import(module: Module, node: ast.Import, scope: str) -> None:
    for alias in node.names:
        parts = tuple(alias.name.split("."))
        if alias.asname:
            module.bind(scope + alias.asname, node.lineno, Import(0, parts))
        else:
            module.bind(scope + parts[0], node.lineno, Import(0, parts[:1]))


def _bind_import_from(module: Module, node: ast.ImportFrom, scope: str) -> None:
    parts = tuple(node.module.split(".")) if node.module else ()
    for alias in node.names:
        if alias.name == "*":
            module.star_imports.append(Import(node.level, parts))
        else:
            module.bind(scope + (alias.asname or alias.name), node.lineno, Import(node.level, (*parts, alias.name)))
