"""Names that a module binds only under `if TYPE_CHECKING:`. This loads only for an annotation that needs one.

The guard is often there to spare a slow import, so a module is imported only for a type that a config can spell.
"""

from __future__ import annotations

import ast
import importlib.util
import linecache
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from setpoint.schema.codecs.frameworks import leaf_named
from setpoint.schema.shapes import Leaf

_LIGHT = sys.stdlib_module_names | {"annotated_types", "pydantic", "setpoint", "typing_extensions"}
_READABLE_BASES = frozenset(
    ("BaseModel", "RootModel", "TypedDict", "NamedTuple", "Enum", "IntEnum", "StrEnum", "Flag", "IntFlag", "Path")
)


class GuardedBindings(NamedTuple):
    imports: dict[str, str]  # the absolute dotted name of each
    aliases: dict[str, str]  # the source of each


@cache
def guarded_bindings(module: ModuleType) -> GuardedBindings:
    try:
        tree = ast.parse("".join(linecache.getlines(getattr(module, "__file__", None) or "", vars(module))))
    except (SyntaxError, ValueError):
        return GuardedBindings({}, {})
    imports: dict[str, str] = {}
    aliases: dict[str, str] = {}
    for node in _guarded_statements(tree):
        match node:
            case ast.Import(names):
                for alias in names:
                    package = alias.name.partition(".")[0]
                    imports.setdefault(alias.asname or package, alias.name if alias.asname else package)
            case ast.ImportFrom(source, names, level):
                with suppress(ImportError):  # a relative import in a script
                    source = importlib.util.resolve_name("." * level + (source or ""), module.__package__)
                    for alias in names:
                        imports.setdefault(alias.asname or alias.name, f"{source}.{alias.name}")
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                aliases.setdefault(name, ast.unparse(value))
    return GuardedBindings(imports, aliases)


def _guarded_statements(node: ast.AST, guarded: bool = False) -> Iterator[ast.AST]:
    is_guard = isinstance(node, ast.If) and ast.unparse(node.test).rpartition(".")[2] == "TYPE_CHECKING"
    for part in ("body", "handlers", "orelse"):
        for child in getattr(node, part, ()):
            inside = guarded or (is_guard and part == "body")
            if isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
                yield from _guarded_statements(child, inside)
            elif inside:
                yield child


def find_guarded(origin: str) -> Any:
    """The object with this dotted name. None for a module, and for what is not imported or cannot be."""
    module, _, name = origin.rpartition(".")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if found is None and module and not leaf_named(origin) and _is_worth_importing(origin):
        with suppress(Exception, SystemExit):  # the field then stays unreadable
            found = getattr(importlib.import_module(module), name)
    return None if isinstance(found, ModuleType) else found


def deferred_leaf(origin: str) -> Leaf | None:
    """The codec of a dtype or a device, which imports its framework only when it reads a value."""
    leaf = leaf_named(origin)
    if leaf and _is_installed(origin.partition(".")[0]):
        return leaf
    return None


def _is_installed(package: str) -> bool:
    return sys.modules.get(package) is not None or importlib.util.find_spec(package) is not None


def _is_worth_importing(origin: str) -> bool:
    """Whether its source shows an alias, an enum or a class with fields."""
    package = origin.partition(".")[0]
    if package in _LIGHT:
        return True
    foreign = _site_packages()
    if package in sys.modules:
        foreign -= {package}
    if package in foreign:
        return False
    from setpoint.pysource.classes import Class
    from setpoint.pysource.index import SourceIndex, Value

    index = SourceIndex(foreign | _LIGHT)
    found = index.find_dotted(origin)
    if not isinstance(found, Class):
        return isinstance(found, Value | str)
    classes = index.lineage(found).classes
    bases = [index.origin(base, cls.module, cls.scope, cls.line) for cls in classes for base in cls.bases]
    return any(cls.decorators for cls in classes) or any(isinstance(b, str) and b in _READABLE_BASES for b in bases)


@cache
def _site_packages() -> frozenset[str]:
    folders = filter(os.path.isdir, [*site.getsitepackages(), site.getusersitepackages()])
    return frozenset(name.partition(".")[0] for folder in folders for name in os.listdir(folder))
