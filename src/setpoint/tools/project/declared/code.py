"""A project's Python source: its text for quick questions, and its shapes. Each is read when it is first needed."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.index import SourceIndex
from setpoint.pysource.modules import Definition
from setpoint.schema.readers.source.annotations import KNOWN_PACKAGES
from setpoint.schema.readers.source.schemas import SourceSchemas
from setpoint.tools.project.declared.pins import Pins
from setpoint.tools.project.declared.registries import registered_in
from setpoint.tools.project.declared.words import has_word, words_of
from setpoint.tools.project.workspace import Workspace

_TESTS = re.compile(r"(?:^|/)(?:(?:\w+_)?tests/|test_[^/]*$|conftest\.py$)|_test\.py$|^test/")
_CLASS_HEADER = re.compile(r"class (\w++)\(([^)]*+)")
_POPPED = re.compile(r"""\.pop\(\s*+(?:["'](\w++)|(?:\w++\.)*+(\w++)\s*+[,)])""")
_DELETED = re.compile(r"""del [^\n]*?(?:\[["'](\w++)["']\]|\.(\w++))\s*?\n""")


class Code:
    """`roots` are further folders that hold packages. The Python files among `configs` are no source."""

    def __init__(self, workspace: Workspace, roots: Iterable[str] = (), configs: Collection[str] = ()) -> None:
        self.workspace = workspace
        self.pins = Pins(workspace)
        self._given_roots, self._configs = list(roots), configs
        self.quotes, self.mentions = cache(self._quotes), cache(self._mentions)
        self.removes, self.subclasses = cache(self._removes), cache(self._subclasses)
        self.members, self._paths_with = cache(self._members), cache(self._find_paths_with)

    @cached_property
    def roots(self) -> list[str]:
        """With the folder of each `setup.py` or `pyproject.toml`, and its `src`."""
        marks = [path for path in self.workspace.files if path.endswith(("setup.py", "pyproject.toml"))]
        homes = dict.fromkeys([self.workspace.top, *(os.path.dirname(path) or os.curdir for path in marks)])
        return [*self._given_roots, *(folder for home in homes for folder in (home, os.path.join(home, "src")))]

    @cached_property
    def schemas(self) -> SourceSchemas:
        index = SourceIndex(
            KNOWN_PACKAGES,
            roots=self.roots,
            is_strict=True,
            trusts=self.pins.admit,
            read=self.workspace.reader.data,
            parsed=self.workspace.modules,
        )
        return SourceSchemas(index)

    @property
    def index(self) -> SourceIndex:
        return self.schemas.index

    @cached_property
    def texts(self) -> dict[str, str]:
        """That of each file, tests too."""
        configs = {self.workspace.spelt(path) for path in self._configs if path.endswith(".py")}
        return {path: text for path, text in self.workspace.sources.items() if path not in configs}

    @cached_property
    def programs(self) -> dict[str, str]:
        """The same without tests, whose classes declare none of the project's settings."""
        start = len(os.path.join(self.workspace.top, "")) * (self.workspace.top != os.curdir)
        return {path: text for path, text in self.texts.items() if not _TESTS.search(path[start:])}

    def programs_with(self, *marks: str) -> Iterator[tuple[str, str]]:
        paths = set[str]().union(*map(self._paths_with, marks))
        return ((path, text) for path, text in self.programs.items() if path in paths)

    def _find_paths_with(self, mark: str) -> list[str]:
        return [path for path, text in self.programs.items() if mark in text]

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.texts.values())

    def _mentions(self, name: str) -> bool:
        """As a word, or as a flag: `--batch-size` counts for `batch_size`."""
        parts = re.findall(r"\w+", name)
        if name in self.words or name.replace("-", "_") in self.words:
            return True
        if not all(part in self.words for word in parts for part in word.split("_") if part):
            return False
        spellings = {name, name.replace("_", "-")} - {*parts}
        return any(has_word(text, spelling) for spelling in spellings for text in self.texts.values())

    def _quotes(self, word: str) -> bool:
        """Whether a program has this very text as a string."""
        return is_quoted_in(self.programs.values(), word)

    def compares(self, name: str, word: str) -> bool:
        """Whether a program asks if something of this name is this word, as in `self.channel == "loudest"`."""
        pattern = re.compile(rf"""{re.escape(name)}\W* (?:==|!=|in|not in) .*["']{re.escape(word)}["']""")
        return self.quotes(word) and any(pattern.search(text) for _, text in self.programs_with(word))

    def _removes(self, key: str) -> bool:
        """Whether some code takes a key of this name out of a mapping, also by a constant that holds the name."""
        keys, constants = self._removed
        if key in keys or not self.quotes(key):
            return key in keys
        pattern = re.compile(rf"""(\w++)(?: *: *\w+)? *= *["']{re.escape(key)}["']""")
        lines = (line for text in self.programs.values() if key in text for line in text.split("\n") if key in line)
        return any(not constants.isdisjoint(pattern.findall(line)) for line in lines)

    @cached_property
    def _removed(self) -> tuple[set[str], set[str]]:
        popped = [found for text in self.programs.values() for found in _POPPED.findall(text)]
        deleted = {name for text in self.programs.values() for names in _DELETED.findall(text) for name in names}
        return {key for key, _ in popped} | deleted, {constant for _, constant in popped}

    @cached_property
    def class_files(self) -> dict[str, list[str]]:
        """The programs that define a class of each name."""
        files: dict[str, list[str]] = {}
        for path, text in self.programs.items():
            for name in dict.fromkeys(re.findall(r"class (\w++)[:(\[]", text)):
                files.setdefault(name, []).append(path)
        return files

    @cached_property
    def possible_models(self) -> set[str]:
        """The names of the classes in the files that name pydantic, and of their subclasses."""
        headers = [found for text in self.programs.values() for found in _CLASS_HEADER.findall(text)]
        names = {name for _, text in self.programs_with("pydantic") for name in re.findall(r"class (\w++)", text)}
        bases = [(name, set(re.findall(r"\w+", listed))) for name, listed in headers]
        while heirs := {name for name, own in bases if name not in names and not own.isdisjoint(names)}:
            names |= heirs
        return names

    @cached_property
    def registered(self) -> dict[str, list[tuple[str, str]]]:
        """The file and the variable of each name, in any of the registries: a config does not say which it is for."""
        names: dict[str, list[tuple[str, str]]] = {}
        for path, text in self.programs_with("regist", "REGIST"):
            for name, variable in registered_in(text):
                names.setdefault(name, []).append((path, variable))
        return names

    def _members(self, name: str) -> list[Definition | None]:
        """All that are registered under a name. None stands for one whose source is not found."""
        modules = ((self.index.module(path), variable) for path, variable in self.registered.get(name, []))
        found = (module and self.index.origin(ast.Name(variable), module) for module, variable in modules)
        return [each if isinstance(each, Definition) else None for each in found]

    def definitions(self, path: str, name: str) -> list[Definition]:
        module = self.index.module(path)
        return module.definitions.get(name, []) if module else []

    def _subclasses(self, base: Definition) -> list[Class]:
        """At any remove."""
        found = [base]
        for cls in found:
            pattern = re.compile(rf"class (\w++)\([^)]*\b{cls.name}\b")
            named = ((path, name) for path, text in self.programs_with(cls.name) for name in pattern.findall(text))
            heirs = (each for path, name in named for each in self.definitions(path, name) if isinstance(each, Class))
            found += [each for each in heirs if each not in found and cls in self.index.lineage(each).classes]
        return [cls for cls in found[1:] if isinstance(cls, Class)]

    def classes_named(self, name: str) -> list[Class]:
        found = (each for path in self.class_files.get(name, []) for each in self.definitions(path, name))
        return [each for each in found if isinstance(each, Class)]


def is_quoted_in(texts: Iterable[str], word: str) -> bool:
    return any(word in text and (f'"{word}"' in text or f"'{word}'" in text) for text in texts)


def is_set_in(texts: Iterable[str], key: str, section: str = "") -> bool:
    """Whether some code gives this key another value or takes it out, as in `cfg.section.key = ...`."""
    name = re.escape(key)
    before = rf"""{re.escape(section)}(?:["']\])?""" if section else "(?<!self)"
    pattern = re.compile(rf"""{before}(?:(?:\.{name}|\[["']{name}["']\]) *=(?!=)|\.pop\(\s*["']{name}["'])""")
    return any(key in text and pattern.search(text) for text in texts)


def shown_path(at: Span) -> str:
    path = os.path.relpath(at.source.name)
    return os.path.normpath(at.source.name) if path.startswith(os.pardir) else path


def shown_place(at: Span) -> str:
    return f"{shown_path(at)}:{at.line}"
