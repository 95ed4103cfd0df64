"""The calls of `ConfigStore.store` in a Python file."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from setpoint.pysource.syntax import last_name, parse_source

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class StoreCall(NamedTuple):
    """A group, a name or a package is "" where it is left out, and None where it is computed.

    Attributes:
        file: The file that makes the call.
        group: The config's group.
        name: Its name, without a suffix.
        package: Where its settings go.
        node: What is stored, unless that depends on a local variable.
        scope: Where the names in `node` have their meaning.
        parameter: The function and its parameter, where the node is what a caller passes.
    """

    file: str
    group: str | None = None
    name: str | None = None
    package: str | None = ""
    node: ast.expr | None = None
    scope: str = ""
    parameter: tuple[str, str] | None = None


def store_calls(path: str, text: str) -> list[StoreCall]:
    if "hydra_zen" in text and "store" in text:
        return [StoreCall(path)]
    if "store(" not in text or not ("ConfigStore" in text or "node=" in text):
        return []
    try:
        tree = parse_source(text)
    except (SyntaxError, ValueError, RecursionError):
        return [StoreCall(path)]
    constants, local_names, found = _constants(tree), cache(_local_names), []
    for call, scope, functions in _calls(tree):
        given = dict(zip(("name", "node", "group", "package"), call.args, strict=False))
        given |= {keyword.arg or "group": keyword.value for keyword in call.keywords}
        if "node" not in given and "name" not in given:
            continue
        local = {name for function in functions for name in local_names(function)}
        known = {name: value for name, value in constants.items() if name not in local}
        group, name, package = (_text(given.get(key), known) for key in ("group", "name", "package"))
        node = given.get("node")
        parameter = _parameter(node, functions)
        if node and any(isinstance(part, ast.Name) and part.id in local for part in ast.walk(node)):
            node = None
        found.append(StoreCall(path, group, name and name.removesuffix(".yaml"), package, node, scope, parameter))
    return found


def _calls(tree: ast.Module) -> Iterator[tuple[ast.Call, str, tuple[_Function, ...]]]:
    """Each with its scope and the functions around it."""
    waiting: list[tuple[ast.AST, str, tuple[_Function, ...]]] = [(tree, "", ())]
    for node, scope, functions in waiting:
        if isinstance(node, ast.Call) and last_name(node.func) == "store":
            yield node, scope, functions
        elif isinstance(node, _Function):
            scope, functions = f"{scope}{node.name}.<locals>.", (*functions, node)
        elif isinstance(node, ast.ClassDef):
            scope = f"{scope}{node.name}."
        waiting += [(child, scope, functions) for child in ast.iter_child_nodes(node)]


def _assigned(tree: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _local_names(function: _Function) -> set[str]:
    return {*_parameters(function), *_assigned(function)}


def _parameters(function: _Function) -> list[str]:
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def _parameter(node: ast.expr | None, functions: tuple[_Function, ...]) -> tuple[str, str] | None:
    if not isinstance(node, ast.Name):
        return None
    return next(((each.name, node.id) for each in reversed(functions) if node.id in _parameters(each)), None)


def _constants(tree: ast.Module) -> dict[str, ast.expr]:
    """The variables at the top that are assigned once."""
    assigned = _assigned(tree)
    statements = (each for each in tree.body if isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant))
    values = {getattr(each.targets[0], "id", ""): each.value for each in statements}
    return {name: value for name, value in values.items() if assigned.count(name) == 1}


def _text(node: ast.expr | None, constants: dict[str, ast.expr]) -> str | None:
    if node is None:
        return ""
    if isinstance(node, ast.Name):
        node = constants.get(node.id)
    return str(node.value or "") if isinstance(node, ast.Constant) else None
