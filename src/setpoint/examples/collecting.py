"""From the targets of a run to their passages: walks folders and packages, imports modules and reads pages."""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Literal

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.report import Abandon, Report, refusal
from setpoint.examples.inspecting import home_of, is_a, member, namespace, text_of
from setpoint.examples.literals import may_hold_code
from setpoint.examples.model import Block, Passage, Problem, Result
from setpoint.examples.passages import Docstrings, shown_path
from setpoint.sources.files import read_source

_PAGES: dict[str, Literal["markdown", "rst"]] = {".md": "markdown", ".markdown": "markdown", ".rst": "rst"}
_NOT_SOURCES = {"__pycache__", "node_modules", "site-packages"}
_TOOL_SCRIPTS = {"setup.py", "conftest.py", "conf.py", "noxfile.py", "manage.py"}
_FORMS = "a target is a module, a package, an object in one, a folder, or a `.py`, `.md` or `.rst` file"


def collect(targets: list[str], exclude: list[str], importing: Callable[[str], bool]) -> Iterator[Passage | Result]:
    """The targets' passages, and a failure for each module or page that cannot be read.

    `importing` is asked before each import, and a module that it refuses is left out. Raises ConfigError.
    """
    return _Collection(exclude, importing).run(targets)


class _Collection:
    def __init__(self, exclude: list[str], importing: Callable[[str], bool]) -> None:
        self._exclude = exclude
        self._importing = importing
        self._imported: dict[str, object | None] = {}
        self._modules: dict[str, object] = {}
        self._objects: list[tuple[str, str, object]] = []
        self._walked: set[str] = set()
        self._pages: dict[str, str] = {}
        self._failures: list[Result] = []

    def run(self, targets: list[str]) -> Iterator[Passage | Result]:
        _search_first(os.getcwd())
        for target in targets:
            self._target(target)
        yield from self._failures
        for path in self._pages.values():
            yield from _page(path)
        yield from self._docstrings()

    def _docstrings(self) -> list[Passage]:
        # Syntax trees have no cycles, and building them sets off passes over all that the imports have loaded.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            docstrings = Docstrings(self._modules, self._is_excluded)
            for name in self._modules:
                docstrings.add_module(name)
            for name, module, value in self._objects:
                docstrings.add_object(name, module, value)
            return docstrings.passages()
        finally:
            if was_enabled:
                gc.enable()

    def _is_excluded(self, name: str, separator: str = ".") -> bool:
        """A glob that matches a package, class or folder also leaves out what is in it."""
        while name and self._exclude:
            if any(fnmatchcase(name, glob.removeprefix("./").rstrip("/")) for glob in self._exclude):
                return True
            name = name.rpartition(separator)[0]
        return False

    def _is_excluded_path(self, path: str) -> bool:
        return self._is_excluded(shown_path(path).replace(os.sep, "/"), "/")

    def _target(self, target: str) -> None:
        where, colon, inner = target.rpartition(":")
        if os.path.isdir(target):
            self._folder(target)
        elif os.path.isfile(target) and _suffix(target) in (".py", *_PAGES):
            self._file(target)
        elif colon and where.endswith(".py") and os.path.isfile(where):
            name = _module_name(where)
            if self._import(name, where) is not None:
                self._object(target, name, inner.split("."))
        elif _suffix(target) not in (".py", *_PAGES) and re.fullmatch(r"[\w.-]+(:[\w.]+)?", target):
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
        if not _exists(name):
            known = sorted({module.name for module in pkgutil.iter_modules()} | set(os.listdir()))
            hint = suggest(name, known, "names")
            hint = hint if hint and hint.startswith("did you") else _FORMS
            raise refusal("missing-target", f"there is no module, file or folder `{name}`", hint)
        if self._is_excluded(target.replace(":", ".")):
            return
        while (module := self._import(name)) is not None and rest and _exists(f"{name}.{rest[0]}", module):
            name = f"{name}.{rest.pop(0)}"
        if module is not None:
            self._object(target, name, rest + (inner.split(".") if inner else []))

    def _object(self, target: str, module: str, parts: list[str]) -> None:
        name, value = module, self._imported[module]
        for part in parts:
            owner, value = value, member(value, part)
            if value is None:
                try:
                    value = getattr(owner, part)  # a lazy attribute, which the user has asked for by name
                except Exception:
                    names = {*namespace(owner), *(each for each, _ in _children(owner))}
                    hint = suggest(part, sorted(each for each in names if not each.startswith("_")), "names")
                    raise refusal("missing-target", f"`{name}` has no `{part}`", hint or _FORMS) from None
            name = f"{name}.{part}"
        if not parts:
            self._walk(name)
        elif is_a(value, ModuleType):
            self._walk(text_of(value, "__name__"))
        elif home := home_of(value):
            self._objects.append((".".join(home), home[0], value))
        else:
            self._objects.append((name, module, value))

    def _folder(self, folder: str) -> None:
        if self._is_excluded_path(folder) or not self._is_new(folder):
            return
        is_package = os.path.isfile(start := os.path.join(folder, "__init__.py"))
        if is_package and not self._file(start):
            return
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _NOT_SOURCES:
                continue
            if entry.is_dir():
                if not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                    self._folder(entry.path)
            elif _suffix(entry.name) in _PAGES or (_is_module(entry.name) and (is_package or _has_examples(entry))):
                self._file(entry.path)

    def _is_new(self, folder: str) -> bool:
        """Links can lead in a circle."""
        count = len(self._walked)
        self._walked.add(os.path.realpath(folder))
        return len(self._walked) > count

    def _file(self, path: str) -> bool:
        if self._is_excluded_path(path):
            return False
        if _suffix(path) in _PAGES:
            self._pages.setdefault(os.path.realpath(path), shown_path(path))
            return True
        return self._take(_module_name(path), path) is not None

    def _take(self, name: str, path: str | None = None) -> object | None:
        module = None if self._is_excluded(name) else self._import(name, path)
        if module is not None:
            self._modules[name] = module
        return module

    def _walk(self, name: str, path: str = "") -> None:
        if name not in self._walked and not (path and self._is_excluded_path(path)):
            self._walked.add(name)
            for child, file in _children(self._take(name)):
                self._walk(f"{name}.{child}", file)

    def _import(self, name: str, path: str | None = None) -> object | None:
        if name not in self._imported:
            self._imported[name] = None
            parent = name.rpartition(".")[0]
            # Importing the parents first charges a failure to the module that has it, once.
            if (not parent or self._import(parent) is not None) and self._importing(name):
                try:
                    self._imported[name] = _load(name, path)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    self._failures.append(_import_failure(name, path, error))
        return self._imported[name]


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _is_module(file_name: str) -> bool:
    return file_name.endswith(".py") and file_name != "__main__.py"


def _has_examples(entry: os.DirEntry[str]) -> bool:
    """A file outside a package may be a script, so it is not run unless there is something to gain."""
    if entry.name in _TOOL_SCRIPTS:
        return False
    try:
        with open(entry.path, encoding="latin-1") as file:
            return may_hold_code(file.read())
    except OSError:
        return True  # importing it reports the reason


def _children(package: object) -> list[tuple[str, str]]:
    """The name and the path of each module in a package, folders without an `__init__.py` included."""
    folders = list(namespace(package).get("__path__") or ())
    found: dict[str, str] = {}
    for folder in folders:
        for module in pkgutil.iter_modules([folder]):
            found.setdefault(module.name, os.path.join(folder, module.name + ("" if module.ispkg else ".py")))
        for entry in os.scandir(folder) if os.path.isdir(folder) else ():
            if entry.name.isidentifier() and entry.name not in found and entry.is_dir(follow_symlinks=False):
                files = (name for _, _, names in os.walk(entry.path) for name in names)
                if any(map(_is_module, files)):
                    found[entry.name] = entry.path
    # A shared library beside the modules is seldom one itself, and a real extension is imported by its package.
    prefix = text_of(package, "__name__")
    return [
        (name, path)
        for name, path in sorted(found.items())
        if name != "__main__" and not (_is_library(path) and f"{prefix}.{name}" not in sys.modules)
    ]


def _is_library(path: str) -> bool:
    return not os.path.exists(path) and os.path.exists(path.removesuffix(".py") + ".so")


def _exists(name: str, parent: object = None) -> bool:
    if name in sys.modules:
        return True
    if not name.rpartition(".")[2] or (parent is not None and "__path__" not in namespace(parent)):
        return False
    return importlib.util.find_spec(name) is not None


def _search_first(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)


def _module_name(path: str) -> str:
    """The file's dotted name, which can be imported from now on. A lone file gives way to a module of its name."""
    path = os.path.abspath(path)
    folder, stem = os.path.split(path.removesuffix(".py"))
    parts = [] if stem == "__init__" else [stem.replace(".", "_")]
    is_lone = True
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
        is_lone = False
    # A package can hold folders without an `__init__.py`.
    above, between = folder, list[str]()
    while (step := os.path.basename(above)).isidentifier() and above not in sys.path:
        above, between = os.path.dirname(above), [step, *between]
        if os.path.isfile(start := os.path.join(above, "__init__.py")):
            return ".".join([_module_name(start), *between, *parts])
    _search_first(folder)
    name = ".".join(parts)
    while is_lone and name in sys.modules and not _is_from(sys.modules[name], path):
        name += "_"
    return name


def _is_from(module: object, path: str) -> bool:
    return os.path.realpath(text_of(module, "__file__")) == os.path.realpath(path)


def _load(name: str, path: str | None) -> object:
    if path is None or name in sys.modules or "." in name:
        module = importlib.import_module(name)
        if path and text_of(module, "__file__") and not _is_from(module, path):
            raise ImportError(f"the name `{name}` already belongs to {text_of(module, '__file__')}")
        return module
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return sys.modules[name]


def _import_failure(name: str, path: str | None, error: BaseException) -> Result:
    if path is None:
        parent = name.rpartition(".")[0]
        spec = PathFinder.find_spec(name, namespace(sys.modules.get(parent)).get("__path__"))
        path = (spec.origin if spec else None) or ""
    frames = traceback.extract_tb(error.__traceback__)
    own = [index for index, frame in enumerate(frames) if frame.filename == os.path.abspath(path)]
    line = frames[own[-1]].lineno if own else error.lineno if isinstance(error, SyntaxError) else 1
    shown = [frame for frame in frames[own[0] :] if not frame.filename.startswith("<frozen")] if own else []
    notes = "".join([*traceback.format_list(shown), *traceback.format_exception_only(error)]).splitlines()
    remedy = "fix the module, or leave it out with `exclude`"
    if isinstance(error, SystemExit):
        remedy = 'put the code that runs it under `if __name__ == "__main__":`'
    message = f"importing `{name}` failed with {type(error).__name__}"
    return _failure(name, shown_path(path), Problem("import-failed", message, line or 1, tuple(notes), remedy))


def _failure(name: str, path: str, problem: Problem) -> Result:
    return Result(Block(Passage(name, "", path, ()), 1, problem.line, ()), "failed", problems=[problem])


def _page(path: str) -> Iterator[Passage | Result]:
    report = Report()
    try:
        text = re.sub(r"\r\n?", "\n", read_source(path, report).text)
    except Abandon:
        for each in report.diagnostics():
            yield _failure(path, path, Problem(each.code, each.message, 1, help=each.help))
        return
    if may_hold_code(text):
        yield Passage(path, text, path, tuple(range(1, text.count("\n") + 2)), _PAGES[_suffix(path)])
