"""Finds the object that `package.module:Name` or `path.py:Name` names."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

from setpoint.diagnostics.hints import NOT_UTF_16, suggest
from setpoint.diagnostics.report import refusal
from setpoint.storage import home_expanded


def find_object(reference: str) -> Any:
    """Raises ConfigError."""
    where, name = _parts(reference)
    return _attribute(import_module(where), where, name)


def find_schema(reference: str) -> Any:
    """As `find_object`, but a parser may also be in a function that makes it, or in a script's main block."""
    from setpoint.api.parser_factories import imported_up_to_parse, makes_parser, parser_from, parser_in_main_block

    where, name = _parts(reference)
    outermost = name.partition(".")[0]

    def is_wanted(names: dict[str, Any]) -> bool:
        return where == names.get("__name__") or os.path.abspath(home_expanded(where)) == names.get("__file__")

    module = imported_up_to_parse(lambda: import_module(where), is_wanted, outermost)
    if not hasattr(module, outermost) and (parser := parser_in_main_block(module, name, reference)):
        return parser
    found = _attribute(module, where, name)
    return parser_from(found, reference) if makes_parser(found) else found


def _parts(reference: str) -> tuple[str, str]:
    where, colon, name = reference.rpartition(":")
    if not (where and colon and name):
        remedy = "write `package.module:Name` or `path.py:Name`"
        raise refusal("bad-schema", f"`{reference}` does not name an object", remedy)
    return where, name


def _attribute(found: Any, where: str, name: str) -> Any:
    for part in name.split("."):
        if not hasattr(found, part):
            names = [known for known in dir(found) if not known.startswith("_")]
            raise refusal("bad-schema", f"`{where}` has no `{name}`", suggest(part, names, "names"))
        found = getattr(found, part)
    return found


def import_module(where: str) -> ModuleType:
    where = home_expanded(where)
    if where.endswith(".py") and not os.path.isfile(where):
        raise refusal("missing-file", f"there is no file `{where}`")
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            if where.endswith(".py"):
                return _from_path(os.path.abspath(where))
            search_first(os.getcwd())
            return importlib.import_module(where)
    except SystemExit:
        remedy = 'put the code that runs it under `if __name__ == "__main__":`'
        raise refusal("bad-schema", f"`{where}` exits when it is imported", remedy) from None
    except Exception as error:
        hint = "name it as `package.module:Name`" if "relative import" in str(error) else None
        hint = NOT_UTF_16 if "null bytes" in str(error) else hint
        raise refusal("bad-schema", f"importing `{where}` failed with {type(error).__name__}: {error}", hint) from None


def _from_path(path: str) -> ModuleType:
    name = os.path.splitext(os.path.basename(path))[0]
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == path:
            return sys.modules[name]
        name += "_"
    search_first(os.path.dirname(path))  # as when Python runs the file
    return load_file(name, path)


def load_file(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return sys.modules[name]  # a module may put another object in its place


def search_first(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)
