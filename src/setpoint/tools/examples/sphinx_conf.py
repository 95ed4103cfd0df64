"""Reads what a Sphinx project's `conf.py` says about examples.

Only the statements that those settings depend on are run, so its themes and extensions need not be installed.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from setpoint.pysource.reading import read_module
from setpoint.pysource.syntax import parse_source
from setpoint.tools.examples.model import Role, SphinxConf, Statement
from setpoint.tools.examples.passages import shown_path

_SETTINGS = {
    *("doctest_global_setup", "doctest_global_cleanup", "doctest_default_flags", "doctest_test_doctest_blocks"),
    *("doctest_path", "exclude_patterns", "autoclass_content", "autodoc_default_options", "autodoc_member_order"),
}


@dataclass(frozen=True)
class SphinxProject:
    """A folder of pages with a `conf.py`.

    Attributes:
        folder: The folder, as an absolute path.
        conf: What its examples need to run.
        values: The variables of its `conf.py` that were read.
    """

    folder: str = ""
    conf: SphinxConf = field(default_factory=SphinxConf)
    values: dict[str, Any] = field(default_factory=dict)

    def excludes(self, path: str) -> bool:
        relative = Path(os.path.relpath(path, self.folder or os.curdir))
        patterns = [_glob(pattern) for pattern in self.values.get("exclude_patterns", ())]
        return any(re.fullmatch(each, part.as_posix()) for each in patterns for part in (relative, *relative.parents))


def _glob(pattern: str) -> str:
    wildcards = {r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
    return re.sub(r"\\\*\\\*|\\\*|\\\?", lambda found: wildcards[found[0]], re.escape(pattern))


def find_conf(page: str) -> str | None:
    """The nearest `conf.py` that speaks of Sphinx or its doctests, up to the top of the repository."""
    for folder in Path(page).absolute().parents:
        if (file := folder / "conf.py").is_file() and re.search(rb"doctest|sphinx|extensions", file.read_bytes()):
            return str(file)
        if (folder / ".git").exists():
            break
    return None


def read_conf(path: str) -> SphinxProject:
    """It adds to `sys.path` what the file does. Raises whatever the file's statements raise."""
    folder = os.path.dirname(path)
    needed = _needed(parse_source(read_module(path).source.text).body)
    values: dict[str, Any] = {"__file__": path, "__name__": "conf", "tags": _Tags()}
    before = list(sys.path)
    with chdir(folder):
        for statement in needed:
            # If a setting needs what another statement fails to give, it fails too.
            with nullcontext() if _SETTINGS & _changed(statement) else suppress(Exception):
                exec(compile(ast.Module([statement], []), path, "exec", dont_inherit=True), values)
        added = [*values.get("doctest_path", ()), *sys.path]
        sys.path[:] = [entry if entry in before else os.path.abspath(entry) for entry in added]

    def code(name: Role) -> Statement | None:
        if not (source := values.get(f"doctest_global_{name}")):
            return None
        lines = _lines_of(f"doctest_global_{name}", source, needed)
        return Statement(source, lines, is_script=True, role=name, path=shown_path(path))

    flags = None
    if (bits := values.get("doctest_default_flags")) is not None:
        import doctest

        flags = frozenset(name for name, bit in doctest.OPTIONFLAGS_BY_NAME.items() if bits & bit)
    group = values.get("doctest_test_doctest_blocks", "default") or ""
    return SphinxProject(folder, SphinxConf(code("setup"), code("cleanup"), flags, group), values)


class _Tags(set[str]):
    """Sphinx gives each `conf.py` the tags of its build."""

    has = set.__contains__


def _needed(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that set one of the settings or `sys.path`, and those that set what they read."""
    wanted, kept = {*_SETTINGS, "sys.path", "os.environ"}, []
    for statement in reversed(body):
        if wanted & _changed(statement):
            kept.append(statement)
            wanted |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return kept[::-1]


def _changed(node: ast.AST) -> set[str]:
    """The names that a statement binds, and the objects whose items it sets or whose methods it calls."""
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]} if name != "*" else set(_SETTINGS)
        case ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.Attribute(ctx=ast.Store()):
            return {ast.unparse(node)}
        case ast.Subscript(value=owner, ctx=ast.Store()) | ast.Expr(ast.Call(func=ast.Attribute(value=owner))):
            return {ast.unparse(owner)}
    return {name for child in ast.iter_child_nodes(node) for name in _changed(child)}


def _lines_of(name: str, source: str, body: list[ast.stmt]) -> tuple[int, ...]:
    """The file's lines of a setting's text: its own where it is one literal, or else that of the assignment."""
    count = source.count("\n") + 1
    statement = next(each for each in reversed(body) if name in _changed(each))
    is_literal = (statement.end_lineno or 0) - statement.lineno + 1 == count
    return tuple(statement.lineno + offset * is_literal for offset in range(count))
