"""From the targets of a run to their passages: walks folders and packages, imports modules and reads pages."""

from __future__ import annotations

import gc
import os
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce
from types import ModuleType

from setpoint.api.object_names import search_first
from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.report import refusal
from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.imports import (
    failure,
    import_failure,
    is_from,
    is_module,
    load,
    module_exists,
    module_name,
    submodules,
)
from setpoint.tools.examples.listed_names import ListedNames
from setpoint.tools.examples.live_objects import defining_name, has_type, member, namespace, string_attribute
from setpoint.tools.examples.model import BlockResult, Omission, Passage, Problem, SphinxConf
from setpoint.tools.examples.pages import NAMED_PAGES, PAGES, Pages, suffix_of, unnamed_page
from setpoint.tools.examples.passages import DocstringCollector, shown_path
from setpoint.tools.examples.public_names import missing_examples, public_objects
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.markup import may_hold_code

_NOT_SOURCES = {"__pycache__", "node_modules", "site-packages"}
_TOOL_SCRIPTS = {"setup.py", "conftest.py", "conf.py", "noxfile.py", "manage.py"}
_FORMS = "a target is a module, a package, an object in one, a folder, or a `.py`, `.md` or `.rst` file"


Found = Passage | BlockResult | Omission


def collect(
    targets: list[str], settings: ExampleSettings, may_import: Callable[[str], bool], only: list[str] | None = None
) -> Iterator[Found]:
    """The targets' passages, a failure for each module or page that cannot be read, and what is passed over.

    `may_import` is asked before each import, and a module that it refuses is left out. Raises ConfigError.
    """
    collection = Collection(settings, may_import, only)
    search_first(os.getcwd())
    for target in targets:
        collection.add(target)
    return collection.found()


class Collection:
    """Gathers modules, objects and pages. `only` are the names to keep of them."""

    def __init__(self, settings: ExampleSettings, may_import: Callable[[str], bool], only: list[str] | None) -> None:
        self._settings = settings
        self._exclude = settings.exclude
        self._may_import = may_import
        self._only = only
        self._imported: dict[str, object | None] = {}
        self._modules: dict[str, object] = {}
        self._objects: list[tuple[str, str, object]] = []
        self._claimed_names: dict[str, str] = {}
        self._walked: set[str] = set()
        self._pages: dict[str, str] = {}
        self._failures: list[BlockResult] = []
        self._omissions: list[Omission] = []

    def excludes(self, path: str) -> bool:
        """Whether a module's file is left out, by its path or by its name."""
        return bool(self._exclude) and (self._is_excluded_path(path) or self._is_excluded(module_name(path, {})))

    def add_imported(self, name: str, module: object) -> None:
        self._modules[name] = module

    def found(self) -> Iterator[Found]:
        docstrings = DocstringCollector(self._modules, self._is_excluded)
        pages = Pages(self._settings.collect == "sphinx", docstrings, self._find)
        names = ListedNames(self._only)
        paths = [path for path in self._pages.values() if names.has(path, None)]
        found = [each for path in paths for each in pages.read(path)]
        projects = [each for each in pages.projects.values() if each and each.folder]
        # Docstrings that are tested beside one Sphinx project are a part of it.
        conf = projects[0].conf if self._settings.collect == "sphinx" and len(projects) == 1 else SphinxConf()
        for each in self._docstrings(docstrings, names):
            found.append(replace(each, conf=conf) if isinstance(each, Passage) else each)
        omissions = [each for each in self._omissions if each.path not in paths]
        return iter([*self._failures, *found, *omissions, *names.unknown()])

    def _docstrings(self, docstrings: DocstringCollector, names: ListedNames) -> list[Found]:
        # Building syntax trees would trigger many collections, each a pass over all that the imports have loaded.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            for name in self._modules:
                docstrings.add_module(name)
            for name, module, value in self._objects:
                docstrings.add_named(name, module, value)
            passages = docstrings.passages(names.has)
            unreached = docstrings.unreached(passages) if self._only is None else ()
            return [*passages, *unreached, *self._missing_examples(docstrings, passages, names)]
        finally:
            if was_enabled:
                gc.enable()

    def _missing_examples(
        self, docstrings: DocstringCollector, passages: list[Passage], names: ListedNames
    ) -> list[BlockResult]:
        if not self._settings.require_examples:
            return []
        # A decorator may have dropped the docstring, so the one that was collected for the definition counts.
        collected = {passage.definition: passage for passage in passages if passage.definition}

        def has_example(passage: Passage) -> bool:
            own = passage if passage.text or not passage.definition else collected.get(passage.definition, passage)
            return any(block.statements for block in parse(own, self._settings))

        objects = [*self._objects, *public_objects(self._modules)]
        return [
            result
            for (name, _, value), result in missing_examples(objects, docstrings.passage_of, has_example)
            if names.has(name, value)
            and not any(self._is_excluded(each) for each in (name, ".".join(defining_name(value) or ())))
        ]

    def _find(self, dotted_name: str) -> tuple[str, object] | None:
        """The module and the object that a name in a page means."""
        name, *rest = dotted_name.split(".")
        if not name.isidentifier() or not module_exists(name) or self._is_excluded(dotted_name):
            return None
        name, rest = self._deepest_module(name, rest)
        try:
            return None if self._imported[name] is None else (name, reduce(getattr, rest, self._imported[name]))
        except Exception:
            return None

    def _deepest_module(self, name: str, rest: list[str]) -> tuple[str, list[str]]:
        """Import as much of a dotted name as is modules. Returns the last of them, and the parts that are left."""
        while (module := self._import(name)) is not None and rest and module_exists(f"{name}.{rest[0]}", module):
            name, rest = f"{name}.{rest[0]}", rest[1:]
        return name, rest

    def _is_excluded(self, name: str, separator: str = ".") -> bool:
        """A glob that matches a package, class or folder also leaves out what is in it."""
        while name and self._exclude:
            if any(fnmatchcase(name, glob.removeprefix("./").rstrip("/")) for glob in self._exclude):
                return True
            name = name.rpartition(separator)[0]
        return False

    def _is_excluded_path(self, path: str) -> bool:
        return self._is_excluded(shown_path(path).replace(os.sep, "/"), "/")

    def add(self, target: str) -> None:
        where, colon, inner = target.rpartition(":")
        if os.path.isdir(target):
            self._folder(target)
        elif os.path.isfile(target) and suffix_of(target) in (".py", *PAGES, *NAMED_PAGES):
            self._file(target)
        elif colon and where.endswith(".py") and os.path.isfile(where):
            name = module_name(where, self._claimed_names)
            if self._import(name, where) is not None:
                self._object(target, name, inner.split("."))
        elif suffix_of(target) not in (".py", *PAGES) and re.fullmatch(r"[\w.-]+(:[\w.]+)?", target):
            self._dotted(target)
        elif os.path.exists(target):
            raise refusal("missing-target", f"`{target}` is neither Python nor a page", _FORMS)
        else:
            folder, name = os.path.split(target)
            names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            hint = suggest(name, sorted(names), "files") if names else None
            raise refusal("missing-target", f"there is no file or folder `{target}`", hint or _FORMS)

    def _dotted(self, target: str) -> None:
        path, _, inner = target.partition(":")
        name, *rest = path.split(".")
        if not module_exists(name):
            known = sorted({module.name for module in pkgutil.iter_modules()} | set(os.listdir()))
            hint = suggest(name, known, "names")
            hint = hint if hint and hint.startswith("did you") else _FORMS
            raise refusal("missing-target", f"there is no module, file or folder `{name}`", hint)
        if self._is_excluded(target.replace(":", ".")):
            return
        name, rest = self._deepest_module(name, rest)
        if self._imported[name] is not None:
            self._object(target, name, rest + (inner.split(".") if inner else []))

    def _object(self, target: str, module: str, parts: list[str]) -> None:
        name, value = module, self._imported[module]
        for part in parts:
            owner, value = value, member(value, part)
            if value is None:
                try:
                    value = getattr(owner, part)  # a lazy attribute, which the user has asked for by name
                except Exception:
                    names = {*namespace(owner), *(each for each, _ in submodules(owner))}
                    hint = suggest(part, sorted(each for each in names if not each.startswith("_")), "names")
                    raise refusal("missing-target", f"`{name}` has no `{part}`", hint or _FORMS) from None
            name = f"{name}.{part}"
        if not parts:
            self._walk(name)
        elif has_type(value, ModuleType):
            self._walk(string_attribute(value, "__name__"))
        else:
            self._objects.append((name, module, value))

    def _folder(self, folder: str) -> None:
        if self._is_excluded_path(folder) or not self._is_new(folder):
            return
        is_package = os.path.isfile(start := os.path.join(folder, "__init__.py"))
        has_modules = not is_package or self._file(start)
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _NOT_SOURCES:
                continue
            if entry.is_dir():
                if not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                    self._folder(entry.path)
            elif suffix_of(entry.name) in NAMED_PAGES and not self._is_excluded_path(entry.path):
                self._omissions += unnamed_page(shown_path(entry.path))
            elif suffix_of(entry.name) in PAGES or (
                has_modules and entry.path != start and is_worth_importing(entry.path, self._settings)
            ):
                self._file(entry.path)

    def _is_new(self, folder: str) -> bool:
        """Record a folder as walked. False if it already was, as symbolic links can form a cycle."""
        count = len(self._walked)
        self._walked.add(os.path.realpath(folder))
        return len(self._walked) > count

    def _file(self, path: str) -> bool:
        if self._is_excluded_path(path):
            return False
        if suffix_of(path) != ".py":
            self._pages.setdefault(os.path.realpath(path), shown_path(path))
            return True
        name = module_name(path, self._claimed_names)
        module = self._add_module(name, path)
        if string_attribute(module, "__file__") and not is_from(module, path):
            message = f"the name `{name}` already belongs to {shown_path(string_attribute(module, '__file__'))}"
            problem = Problem("import-failed", message, 1, help="run the two apart, or rename one")
            self._failures.append(failure(name, shown_path(path), problem))
            return False
        return module is not None

    def _add_module(self, name: str, path: str | None = None) -> object | None:
        module = None if self._is_excluded(name) else self._import(name, path)
        if module is not None:
            self._modules[name] = module
        return module

    def _walk(self, name: str, path: str = "") -> None:
        if name not in self._walked and not (path and self._is_excluded_path(path)):
            self._walked.add(name)
            for child, file in submodules(self._add_module(name)):
                self._walk(f"{name}.{child}", file)

    def _import(self, name: str, path: str | None = None) -> object | None:
        if name not in self._imported:
            self._imported[name] = None
            parent = name.rpartition(".")[0]
            # Parents are imported first, so that a broken package is reported once and not for each module.
            if (not parent or self._import(parent) is not None) and self._may_import(name):
                try:
                    self._imported[name] = load(name, path)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    self._failures.append(import_failure(name, path, error))
        return self._imported[name]


def is_worth_importing(path: str, settings: ExampleSettings) -> bool:
    """A file outside a package may be a script, so it is imported only if it seems to hold examples."""
    folder, name = os.path.split(path)
    if not is_module(name) or os.path.isfile(os.path.join(folder, "__init__.py")):
        return is_module(name)
    if name in _TOOL_SCRIPTS or settings.collect == "sphinx":
        return False
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    except OSError:
        return True  # importing it reports the reason
    return "\0" in text or may_hold_code(text)  # Python runs no file with a null byte, and says so
