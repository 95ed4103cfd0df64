"""Digests of what a file says. Its comments and layout change no result, and so change no digest."""

from __future__ import annotations

import ast
import copy
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import yaml

from setpoint.diagnostics.hints import listed
from setpoint.runs import files
from setpoint.tools.sweep.sources import parsed

GONE = "gone"
UNSURE = "?"  # in a run's record, for a file that changed while the run could read it

Settings = Mapping[str, Collection[str]]  # by the name of a class, its fields whose values a run's config holds


class Stamp(NamedTuple):
    """A file as it was when a sweep began. Comparing its bytes is quick, and mostly enough."""

    of_bytes: str
    of_meaning: str


def stamp(path: str, tree: ast.Module | None = None) -> Stamp:
    """`tree` is the file's own, if it is parsed already."""
    data = _bytes(path)
    return Stamp(digest(data), _meaning(path, data, tree))


def changed_since(version: str, cwd: str) -> list[str]:
    """`version` is a file of stamps, by their paths from `cwd`."""
    stamps = files.read_json(version, {})
    return [name for name, then in stamps.items() if not _is_as_it_was(os.path.join(cwd, name), Stamp(*then))]


def reason(changed: Iterable[str]) -> str:
    return f"{listed(changed)} changed after the sweep began"


def _is_as_it_was(path: str, then: Stamp) -> bool:
    data = _bytes(path)
    return digest(data) == then.of_bytes or _meaning(path, data, None) == then.of_meaning


def without_settings(tree: ast.Module, settings: Settings) -> str:
    """The digest of a module without the declarations of settings, and their descriptions."""
    tree = copy.deepcopy(tree) if settings else tree
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and node.name in settings:
            node.body = [part for part in node.body if not _declares(part, settings[node.name])]
    return digest(ast.unparse(tree).encode(errors="replace"))


def _declares(statement: ast.stmt, fields: Collection[str]) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if not isinstance(statement, ast.AnnAssign) or ast.unparse(statement.target) not in fields:
        return False
    return not isinstance(statement.value, ast.Lambda)  # no config holds what that does


def digest(data: bytes | None) -> str:
    return GONE if data is None else hashlib.sha256(data).hexdigest()[:12]


def _meaning(path: str, data: bytes | None, tree: ast.Module | None) -> str:
    if data is not None and path.lower().endswith((".yaml", ".yml", ".json")):
        with suppress(yaml.YAMLError):
            events = yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            packages = [line for line in data.splitlines() if b"@package" in line]  # Hydra reads this comment
            return digest(repr([*packages, *events]).encode(errors="replace"))
    elif data is not None and not path.lower().endswith(".toml") and (tree := tree or parsed(path)):
        with suppress(RecursionError):
            return digest(ast.unparse(tree).encode(errors="replace"))
    return digest(data)


def _bytes(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None
