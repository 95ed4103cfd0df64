"""Finds, names and imports modules, and describes an import that fails."""

from __future__ import annotations

import importlib
import importlib.util
import os
import pkgutil
import sys
import traceback
from importlib.machinery import PathFinder

from setpoint.api.object_names import load_file, search_first
from setpoint.diagnostics.hints import NOT_UTF_16
from setpoint.tools.examples.live_objects import namespace, string_attribute
from setpoint.tools.examples.model import Block, BlockResult, Passage, Problem
from setpoint.tools.examples.passages import shown_path


def is_module(file_name: str) -> bool:
    return file_name.endswith(".py") and file_name != "__main__.py"


def submodules(package: object) -> list[tuple[str, str]]:
    """The name and the path of each module in a package, folders without an `__init__.py` included."""
    folders = list(namespace(package).get("__path__") or ())
    found: dict[str, str] = {}
    for folder in folders:
        for module in pkgutil.iter_modules([folder]):
            found.setdefault(module.name, os.path.join(folder, module.name + ("" if module.ispkg else ".py")))
        if not os.path.isdir(folder):
            continue
        for entry in os.scandir(folder):
            if entry.name.isidentifier() and entry.name not in found and entry.is_dir(follow_symlinks=False):
                files = (name for _, _, names in os.walk(entry.path) for name in names)
                if any(map(is_module, files)):
                    found[entry.name] = entry.path
    # A shared library counts as a module only if its package has imported it: most are not extensions.
    prefix = string_attribute(package, "__name__")
    return [
        (name, path)
        for name, path in sorted(found.items())
        if name != "__main__" and not (_is_library(path) and f"{prefix}.{name}" not in sys.modules)
    ]


def _is_library(path: str) -> bool:
    return not os.path.exists(path) and os.path.exists(path.removesuffix(".py") + ".so")


def module_exists(name: str, parent: object = None) -> bool:
    if name in sys.modules:
        return True
    if not name.rpartition(".")[2] or (parent is not None and "__path__" not in namespace(parent)):
        return False
    return importlib.util.find_spec(name) is not None


def module_name(path: str, claimed: dict[str, str]) -> str:
    """The file's dotted name. The folder that makes it importable is put on `sys.path`.

    A file outside a package gets `_` appended if a loaded module, or another file in `claimed`, has its name.
    """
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
            return ".".join([module_name(start, claimed), *between, *parts])
    search_first(folder)
    name = ".".join(parts)
    real = os.path.realpath(path)
    while is_lone and (claimed.setdefault(name, real) != real or not is_from(sys.modules.get(name), path)):
        name += "_"
    return name


def is_from(module: object, path: str) -> bool:
    """Whether `module` was loaded from this file. True for None, as no other file has the name then."""
    return module is None or os.path.realpath(string_attribute(module, "__file__")) == os.path.realpath(path)


def load(name: str, path: str | None) -> object:
    if path is None or name in sys.modules or "." in name:
        return importlib.import_module(name)
    return load_file(name, path)


def import_failure(name: str, path: str | None, error: BaseException) -> BlockResult:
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
    elif "null bytes" in notes[-1]:
        remedy = NOT_UTF_16
    message = f"importing `{name}` failed with {type(error).__name__}"
    return failure(name, shown_path(path), Problem("import-failed", message, line or 1, tuple(notes), remedy))


def failure(name: str, path: str, problem: Problem) -> BlockResult:
    return BlockResult(Block(Passage(name, "", path, ()), 1, problem.line, ()), "failed", problems=[problem])
