"""The docstrings of imported modules and objects, each once and under the name that fits it best."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import CodeType, ModuleType

from setpoint.pysource.modules import Definition, Module
from setpoint.tools.examples.live_objects import (
    defining_name,
    docstring_of,
    has_type,
    member,
    namespace,
    overloads,
    stored_attribute,
    string_attribute,
    unwrap,
)
from setpoint.tools.examples.model import Omission, Passage
from setpoint.tools.examples.module_rules import with_module_rules
from setpoint.tools.examples.source_files import SourceFile, SourceFiles, align_lines
from setpoint.tools.markup import may_hold_code

_DATA_TYPES = (str, bytes, int, float, list, tuple, dict, set, frozenset, type(None))
_DATA_TYPE_IDS = {id(kind) for kind in _DATA_TYPES}


def shown_path(path: str) -> str:
    """Relative to the working folder, if it is below it."""
    return os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), "")) if path else ""


@dataclass(frozen=True)
class _Docstring:
    """A live object's docstring. `is_alias` means that `name` is not the name it was defined under."""

    name: str
    module: str
    value: object
    text: str
    is_alias: bool

    @property
    def qualname(self) -> str:
        return self.name.removeprefix(f"{self.module}.")


class DocstringCollector:
    """Collects docstrings from the modules and objects that are added, and turns them into passages.

    Those in a module's `__test__` count too. A module's own docstring is named `module.__doc__`.
    """

    def __init__(self, modules: dict[str, object], is_excluded: Callable[[str], bool]) -> None:
        self._modules = modules
        self._is_excluded = is_excluded
        self._sources = SourceFiles()
        self._found: list[_Docstring] = []
        self._classes: dict[int, bool] = {}  # by `id`: whether the class was entered under an alias
        self._aliases_without_code: list[_Docstring] = []

    def add_module(self, name: str) -> None:
        module = self._modules[name]
        members = dict(namespace(module))
        # A package may replace a module with another object, such as a callable, and then set names on that.
        parent, _, last = name.rpartition(".")
        replacement = namespace(sys.modules.get(parent)).get(last)
        patched = {} if replacement is module or has_type(replacement, type) else dict(namespace(replacement))
        self._record(_Docstring(f"{name}.__doc__", name, module, docstring_of(module), False))
        listed = members.get("__all__")
        exported = {each for each in listed if type(each) is str} if has_type(listed, (list, tuple)) else set()  # type: ignore[union-attr]
        if not exported and "__path__" in members:
            exported = {each for each in members | patched if type(each) is str and not each.startswith("_")}
        # What it defines may name another module as its home, to hide where it is written.
        written = self._sources.top_level_names(self._file_of(name))
        for key, value in members.items():
            if type(key) is str and not has_type(value, ModuleType):
                self._visit(f"{name}.{key}", name, value, key in exported or key in written)
        for key, value in patched.items():
            if key in exported and value is not members.get(key):
                self._visit(f"{name}.{key}", name, value, True)
        if has_type(tests := members.get("__test__", ()), dict):
            for key, value in tests.items():
                if has_type(value, str):
                    # It counts as an alias, since Cython copies its docstrings here.
                    self._record(_Docstring(f"{name}.__test__.{key}", name, None, value, True))
                else:
                    self.add_object(f"{name}.__test__.{key}", name, value)

    def add_object(self, name: str, module: str, value: object, is_alias: bool = False) -> None:
        """The object's docstring, and those of a class's members."""
        if self._is_excluded(name):
            return
        wrapped = unwrap(value)
        self._record(_Docstring(name, module, value, _text(value), is_alias))
        for kind, overload in overloads(wrapped):  # they often share the name `_`
            self._record(_Docstring(f"{name}[{kind}]", module, overload, docstring_of(unwrap(overload)[-1]), True))
        cls = wrapped[-1]
        # A class that was first entered under an alias is entered again under its own name.
        if has_type(cls, type) and (id(cls) not in self._classes or (self._classes[id(cls)] and not is_alias)):
            self._classes[id(cls)] = is_alias
            for key, inner in list(namespace(cls).items()):
                if type(key) is str and not has_type(inner, ModuleType):
                    self._visit(f"{name}.{key}", module, inner, False, cls)

    def _visit(self, name: str, module: str, value: object, is_exported: bool, cls: object = None) -> None:
        if id(type(value)) in _DATA_TYPE_IDS:
            return
        defined_as = defining_name(value)
        if defined_as is None:
            self.add_object(
                name, module, value, string_attribute(unwrap(value)[-1], "__name__") != name.rpartition(".")[2]
            )
        elif ".".join(defined_as) == name or (cls is not None and _is_member(defined_as, name, cls)):
            self.add_object(name, module, value)
        elif docstring_of(value) not in ("", docstring_of(_look_up(defined_as))):
            self.add_object(name, module, value, True)  # a wrapper with a docstring of its own
        elif is_exported and defined_as[0] not in self._modules and _package(defined_as[0]) == _package(module):
            self.add_named(name, module, value)

    def add_named(self, name: str, module: str, value: object) -> None:
        """An object that may be defined elsewhere. It gets its defining name, unless it has been renamed."""
        defined_as = defining_name(value)
        if self._is_excluded(name) or (defined_as and self._is_excluded(".".join(defined_as))):
            return
        if defined_as and defined_as[1].rpartition(".")[2] == name.rpartition(".")[2]:
            name, module = ".".join(defined_as), defined_as[0]
        self.add_object(name, defined_as[0] if defined_as else module, value)

    def _record(self, found: _Docstring) -> None:
        if self._is_excluded(found.name):
            return
        if may_hold_code(found.text):
            self._found.append(found)
        elif found.is_alias:
            self._aliases_without_code.append(found)

    def passages(self, is_wanted: Callable[[str, object], bool] = lambda name, value: True) -> list[Passage]:
        """Of objects that share a docstring, the one that it is written in is kept, and under its own name."""
        best: dict[object, tuple[tuple[bool, bool], Passage]] = {}
        for found in [*self._found, *self._dropped_by_decorators()]:
            if not is_wanted(found.name, found.value):
                continue
            passage = self._passage(found)
            path, first, last = passage.definition or ("", 0, 0)
            is_copy = not (path == passage.path and first <= passage.lines[0] <= last)
            key = (passage.text, passage.path, passage.lines[0]) if passage.lines[0] else passage.text
            if key not in best or (is_copy, found.is_alias) < best[key][0]:
                best[key] = (is_copy, found.is_alias), passage
        return sorted((with_module_rules(passage) for _, passage in best.values()), key=lambda passage: passage.name)

    def passage_of(self, name: str, module: str, value: object) -> Passage:
        """One object's docstring, even an empty one."""
        module, qualname = defining_name(value) or (module, name.removeprefix(f"{module}."))
        return replace(self._passage(_Docstring(f"{module}.{qualname}", module, value, _text(value), False)), name=name)

    def of_object(self, name: str, module: str, value: object) -> list[Passage]:
        """The same, if it may hold an example."""
        is_data = id(type(value)) in _DATA_TYPE_IDS
        return [] if is_data or self._is_excluded(name) or not _text(value) else [self.passage_of(name, module, value)]

    def unreached(self, passages: list[Passage]) -> Iterator[Omission]:
        """The docstrings with prompts that the modules' source has and no object leads to, as in a nested function."""
        taken = {(os.path.realpath(each.path), line) for each in passages for line in each.lines}
        texts = {tuple(each.text.split()) for each in self._found}
        for name in self._modules:
            path = self._file_of(name)
            for definition, line in self._sources.documented_with_prompts(path):
                is_copy = definition.docstring and tuple(definition.docstring.text.split()) in texts
                is_known = is_copy or (os.path.realpath(path), line) in taken
                if not is_known and not self._is_excluded(f"{name}.{definition.qualname}"):
                    yield Omission(shown_path(path), line, "the imported module has no object with this docstring")

    def _dropped_by_decorators(self) -> Iterator[_Docstring]:
        """The docstrings that a decorator has dropped, which only the source still has."""
        for found in self._aliases_without_code:
            if callable(found.value) or member(type(found.value), "__get__"):
                file = self._sources.file(self._file_of(found.module))
                for definition in file.definitions(found.qualname)[-1:]:
                    text = definition.docstring.text if definition.docstring else ""
                    if definition.decorators and may_hold_code(text):
                        yield _Docstring(found.name, found.module, None, text, False)

    def _file_of(self, module: str) -> str:
        return string_attribute(self._modules.get(module, sys.modules.get(module)), "__file__")

    def _passage(self, found: _Docstring) -> Passage:
        text = found.text
        file, definition = self._definition(found)
        extent = (shown_path(file.path), definition.lines[0], definition.lines[-1]) if definition else None
        literal = definition.docstring if definition else None
        # From Python 3.13 the compiler dedents docstrings.
        if text and (not literal or (literal.text != text and literal.text.split() != text.split())):
            paths = list(dict.fromkeys([file.path, self._file_of(found.module)]))
            near = self._sources.search(text, found.name.rpartition(".")[2], paths, _package(found.module))
            file, literal = near or (file, literal if literal and may_hold_code(literal.text) else None)
        lines = align_lines(text, literal) if literal else (0,) * (text.count("\n") + 1)
        text = text.replace("\r\n", "\n")
        return Passage(found.name, text, shown_path(file.path), lines, "docstring", found.module, extent)

    def _definition(self, found: _Docstring) -> tuple[SourceFile, Definition | Module | None]:
        """The statement that made the object. Its code and its name give candidates, and its docstring picks one."""
        file = self._sources.file(self._file_of(found.module))
        if has_type(found.value, ModuleType):
            return file, file.module
        candidates: list[tuple[SourceFile, Definition]] = []
        inner = unwrap(found.value)[-1]
        functions = namespace(inner).values() if has_type(inner, type) else [inner]
        for function in functions:
            if type(code := stored_attribute(function, "__code__")) is CodeType:
                name = string_attribute(inner, "__qualname__") if has_type(inner, type) else code.co_qualname
                if code.co_qualname.startswith(name):
                    other = self._sources.file(code.co_filename)
                    candidates += [
                        (other, each) for each in other.definitions(name) if code.co_firstlineno in each.lines
                    ]
        candidates += [(file, each) for each in reversed(file.definitions(found.qualname))]
        for candidate_file, definition in candidates:
            if definition.docstring and definition.docstring.text == found.text:
                return candidate_file, definition
        return candidates[0] if candidates else (file, None)


def _text(value: object) -> str:
    """The outermost docstring that may hold an example."""
    return next(filter(may_hold_code, map(docstring_of, unwrap(value))), "")


def _is_member(defined_as: tuple[str, str], name: str, cls: object) -> bool:
    """Whether it is written in this class. A method keeps its `__module__` when that of its class is changed."""
    owner, _, last = defined_as[1].rpartition(".")
    return bool(owner) and last == name.rpartition(".")[2] and _look_up((defined_as[0], owner)) is cls


def _package(module: str) -> str:
    return module.partition(".")[0]


def _look_up(defined_as: tuple[str, str]) -> object:
    found: object = sys.modules[defined_as[0]]
    for part in defined_as[1].split("."):
        found = namespace(found)[part]
    return found
