"""What a name means where no statement that was followed has bound it."""

from __future__ import annotations

import ast
import builtins
import os
import re
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from pathlib import Path

from setpoint.pysource.classes import Class
from setpoint.pysource.index import Found, Outside, Value, file_of
from setpoint.pysource.modules import Definition, FunctionDefinition, Import, Module
from setpoint.schema.readers.source.constants import is_changed_in
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.words import has_word
from setpoint.tools.project.tracing.values import UNKNOWN, Builtin, Frame, Function, ImportedName

_PARSES = re.compile(r"parse_(?:known_)?args|ArgumentParser|sys\.argv|tyro\.|draccus\.|hydra\.main|setpoint\.cli")


class Names:
    """One for all the programs of a project. Only the project's own code is followed."""

    def __init__(self, code: Code) -> None:
        self.code, self.index = code, code.index
        self._top = os.path.join(os.path.abspath(code.workspace.top), "")
        self._parsed: Callable[[FunctionDefinition], ast.FunctionDef | ast.AsyncFunctionDef]
        self._parsed = lru_cache(maxsize=256)(FunctionDefinition.parsed)
        self.is_own, self.may_parse = cache(self._is_own), cache(self._may_parse)
        self.is_changed, self.file_of = cache(self._is_changed), cache(self._file_of)

    def in_module(self, name: str, frame: Frame) -> object:
        """A `Value` is left for the caller to work out."""
        module = frame.module
        binding = module.binding(name, frame.scope)
        if binding is None and hasattr(builtins, name):
            return Builtin(name)
        if isinstance(binding, Import) and not module.has_rivals(name):
            return ImportedName(binding, module)
        return self._of_found(self.index.find(ast.Name(name), module, frame.scope), module)

    def resolved(self, name: ImportedName) -> object:
        """A name from outside the project stays as it is."""
        if not self.is_from_project(name):
            return name
        found = self.index.follow(name.binding, name.module)
        return name if isinstance(found, Path) else self._of_found(found, name.module)

    def is_from_project(self, name: ImportedName) -> bool:
        if not name.package:
            return True
        if name.package not in self._own_names:
            return False
        return any(self.is_own(str(place)) for place in self._packages(name)[:1])

    def _may_parse(self, path: str | None) -> bool:
        return path is not None and _PARSES.search(self.code.texts.get(self.code.workspace.spelt(path), "")) is not None

    def _is_changed(self, name: str) -> bool:
        """Whether any file changes a container of this name, as a plug-in does with a registry."""
        return any(is_changed_in(text, name) for _, text in self.code.programs_with(name))

    def may_add_flags(self, home: Module) -> bool:
        """Whether another file may add to the parser at the top of this one, once it is imported."""
        stem = Path(home.source.name).stem
        adders = (text for _, text in self.code.programs_with("add_argument") if "parse_args" not in text)
        return any(
            text != home.source.text and "ArgumentParser(" not in text and has_word(text, stem) for text in adders
        )

    def _file_of(self, name: ImportedName) -> str | None:
        """That of the module which the name is in. No file is parsed for this."""
        if name.package:
            starts, parts = self._packages(name) if self.is_from_project(name) else [], name.binding.parts[1:]
        else:
            starts, parts = [Path(_folder(name.module), *[os.pardir] * (name.binding.level - 1))], name.binding.parts
        paths = (start.joinpath(*parts[:end]) for start in starts[:1] for end in range(len(parts), -1, -1))
        return next(filter(None, map(file_of, paths)), None)

    def _packages(self, name: ImportedName) -> list[Path]:
        return self.index.packages(_folder(name.module), name.package)

    @cached_property
    def _own_names(self) -> set[str]:
        return {part for path in self.code.workspace.sources for part in path.removesuffix(".py").split(os.sep)}

    def _is_own(self, path: str) -> bool:
        return os.path.abspath(path).startswith(self._top) and "site-packages" not in path

    def _of_found(self, found: Found, module: Module) -> object:
        if isinstance(found, Outside):
            return ImportedName(Import(0, found.parts), module)
        if isinstance(found, Definition) and not self.is_own(found.module.source.name):
            return ImportedName(Import(0, (*_dotted_name(found.module), found.name)), module)
        if isinstance(found, FunctionDefinition):
            return self.function(found)
        return found if isinstance(found, Class | Value) else UNKNOWN

    def function(self, definition: FunctionDefinition, owner: Class | None = None) -> Function:
        home = Frame(definition.module, definition.scope, owner=owner)
        return Function(self._parsed(definition), home, tuple(definition.decorators))

    def section_of(self, value: object) -> Section | None:
        """Of a class, also an installed one that the project's pins admit."""
        found = self.index.follow(value.binding, value.module) if isinstance(value, ImportedName) else value
        if isinstance(found, Value):
            found = self.index.origin(found.node, found.module)
        return self.code.schemas.classes.section(found) if isinstance(found, Class) else None

    def installed_base(self, section: Section | None) -> str:
        """The package of a class in its lineage that is not the project's, if there is one."""
        modules = (each.module for each in (section.owner.definitions if section else ()))
        return next((_dotted_name(each)[0] for each in modules if not self.is_own(each.source.name)), "")


def _folder(module: Module) -> str:
    return os.path.dirname(os.path.abspath(module.source.name))


def _dotted_name(module: Module) -> tuple[str, ...]:
    path = Path(module.source.name).with_suffix("")
    packages = [folder.name for folder in path.parents if (folder / "__init__.py").is_file()]
    return (*reversed(packages), *([] if path.name == "__init__" else [path.name]))
