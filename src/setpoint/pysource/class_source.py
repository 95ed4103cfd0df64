"""From a live class to the statement that defined it.

`inspect.getsource` will not do: before Python 3.13 it parses the whole file for each class and takes the first class
of that name, and it needs the module to be in `sys.modules`.
"""

import ast
import gc
import inspect
import linecache
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import FunctionType
from typing import Any

from setpoint.diagnostics.spans import Source
from setpoint.pysource.classes import Class
from setpoint.pysource.modules import Module
from setpoint.pysource.reading import module_of
from setpoint.pysource.syntax import parse_source

Namespace = dict[str, Any]

_modules: dict[str, tuple[list[str], Module | None]] = {}


@dataclass(frozen=True)
class ClassSource:
    """A class's definition, and the globals that its file ran in."""

    definition: Class
    namespace: Namespace

    def bases(self) -> Iterator["type | ClassSource"]:
        """The bases that the statement names: live classes, or the source of one that was local to a function."""
        cls = self.definition
        for base in cls.bases:
            name = ast.unparse(base.value if isinstance(base, ast.Subscript) else base)
            local = cls.module.binding(name, cls.scope, before=cls.line)
            if isinstance(local, Class) and local.qualname != name:  # not a global
                yield ClassSource(local, self.namespace)
            elif isinstance(live := _look_up(self.namespace, name), type):
                yield live


def find_source(cls: type) -> ClassSource | None:
    """Where `cls` was defined, or None if that was not in a file that can still be read."""
    annotated = _public(_annotated_names(cls))
    for path, namespace in _files(cls):
        module = _loaded_module(path, namespace) if isinstance(path, str) else None
        if module is None:
            continue
        # Either side may have more names: a TypedDict adds its bases', and the source has branches that did not run.
        candidates = [
            definition
            for definition in module.definitions.get(cls.__qualname__, [])
            if isinstance(definition, Class)
            and (annotated <= (declared := _public(_annotated_defaults(definition))) or declared <= annotated)
        ]
        if candidates:
            # `max` keeps the first of equals, and a class that still has its name was most likely defined last.
            if _look_up(namespace, cls.__qualname__) is cls:
                candidates.reverse()
            return ClassSource(max(candidates, key=lambda candidate: _likeness(cls, candidate)), namespace)
    return None


def _loaded_module(path: str, namespace: Namespace) -> Module | None:
    """The text comes from linecache, which also has notebook cells and, given their globals, zipped modules."""
    linecache.checkcache(path)
    lines = linecache.getlines(path, namespace)
    # linecache returns the same list until the file changes.
    if path not in _modules or _modules[path][0] is not lines:
        source = Source(path, text="".join(lines))
        try:
            _modules[path] = lines, module_of(source, parse_source(source.text))
        except (SyntaxError, ValueError, RecursionError):
            _modules[path] = lines, None
    return _modules[path][1]


def _files(cls: type) -> Iterator[tuple[object, Namespace]]:
    """The files that may hold the definition, the likeliest first."""
    for method in _own_methods(cls):
        yield method.__code__.co_filename, method.__globals__
    for namespace in _namespaces(cls):
        yield namespace.get("__file__"), namespace


def _namespaces(cls: type) -> Iterator[Namespace]:
    def holds_class(namespace: Namespace) -> bool:
        return _look_up(namespace, cls.__qualname__) is cls

    module = cls.__module__
    imported: Namespace = getattr(sys.modules.get(module), "__dict__", {})
    is_local = "<locals>" in cls.__qualname__
    if holds_class(imported) or (is_local and imported):
        yield imported
        return
    # Searching the heap is slow, so it is skipped for classes without annotations and for the standard library's.
    if not _annotated_names(cls) or (imported and module in sys.stdlib_module_names):
        return
    if not any(map(holds_class, _namespaces_named(module))):
        _namespaces_named.cache_clear()
    namespaces = _namespaces_named(module)
    yield from [namespace for namespace in namespaces if holds_class(namespace)] or [imported, *namespaces]


@lru_cache(maxsize=16)
def _namespaces_named(module: str) -> list[Namespace]:
    """A module that was loaded by path need not be in `sys.modules`, and its classes keep no reference to it."""
    return [
        found
        for found in gc.get_objects()
        if type(found) is dict and type(name := found.get("__name__")) is str and name == module
    ]


def _likeness(cls: type, definition: Class) -> tuple[bool, bool, bool, int]:
    # Only Python 3.13 and later record a class's line; before that, a method's line is the best evidence.
    lines = [vars(cls).get("__firstlineno__"), *(method.__code__.co_firstlineno for method in _own_methods(cls))]
    declared = _annotated_defaults(definition)
    constants = {name: value.value for name, value in declared.items() if isinstance(value, ast.Constant)}
    docstring = definition.docstring.text if definition.docstring else ""
    return (
        any(line in definition.lines for line in lines if line),
        declared.keys() == _annotated_names(cls),
        bool(docstring) and docstring.split() == str(vars(cls).get("__doc__")).split(),
        sum(_has_default(cls, name, constant) for name, constant in constants.items()),
    )


def _annotated_defaults(definition: Class) -> dict[str, ast.expr | None]:
    """Each name that the statement annotates, with its default."""
    return {attribute.name: attribute.value for attribute in definition.attributes if attribute.annotation}


def _has_default(cls: type, name: str, constant: object) -> bool:
    members = vars(cls)
    # Slots and pydantic move a default off the class and into its field.
    fields = members.get("__dataclass_fields__") or members.get("__pydantic_fields__") or {}
    fields = fields or {field.name: field for field in members.get("__attrs_attrs__", ())}
    default = fields[name].default if name in fields else members.get(name)
    return type(default) is type(constant) and default == constant


def _own_methods(cls: type) -> Iterator[FunctionType]:
    """The functions written in the class's body, as opposed to generated or assigned ones."""
    for member in vars(cls).values():
        if type(member) is FunctionType and member.__code__.co_qualname.startswith(f"{cls.__qualname__}."):
            yield member


def _annotated_names(cls: type) -> frozenset[str]:
    if sys.version_info >= (3, 14):
        import annotationlib

        return frozenset(annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF))
    annotations = vars(cls).get("__annotations__")
    return frozenset(annotations if isinstance(annotations, dict) else ())


def _public(names: Iterable[str]) -> set[str]:
    # Private names can be mangled, and then differ between the class and its source.
    return {name for name in names if not name.startswith("_")}


def _look_up(namespace: Namespace, dotted_name: str) -> object:
    first, *rest = dotted_name.split(".")
    found = namespace.get(first)
    for name in rest:
        found = inspect.getattr_static(found, name, None)
    return found
