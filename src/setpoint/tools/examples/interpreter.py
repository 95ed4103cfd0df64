"""Runs statements as a prompt would, and lets `inspect` and `pickle` find what they define.

A statement may `await` at its top level.
"""

from __future__ import annotations
import __future__

import ast
import inspect
import linecache
import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

from setpoint.tools.examples.live_objects import namespace, string_attribute
from setpoint.tools.examples.model import Statement

if TYPE_CHECKING:
    import asyncio


class Interpreter:
    """It changes the process for good, so there is one in a process.

    Each statement is a file of its own in `linecache`. `statements` are by the names of those files.
    """

    def __init__(self, title: str, names: dict[str, Any]) -> None:
        self.title = title
        self.names = names
        self.statements: dict[str, Statement] = {}
        self._module = names.get("__name__", "builtins")
        self._inherited = dict(names)
        self._getfile = inspect.getfile
        inspect.getfile = self._file_of  # type: ignore[assignment]
        self._lend_names()

    def parse(self, statement: Statement) -> tuple[str, ast.Module]:
        """The name of its file, and its syntax tree."""
        file = f"<doctest {self.title}[{len(self.statements)}]>"
        self.statements[file] = statement
        linecache.cache[file] = (len(statement.source), None, re.findall(r".*\n|.+", statement.source), file)
        return file, ast.parse(statement.source, file)

    def run(self, file: str, tree: ast.Module) -> None:
        if not tree.body:
            return
        features = map(self.names.get, __future__.all_feature_names)
        flags = sum({getattr(each, "compiler_flag", 0) for each in features}) | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        if self.statements[file].is_script:
            code = compile(tree, file, "exec", flags, dont_inherit=True)
        else:
            code = compile(ast.Interactive(tree.body), file, "single", flags, dont_inherit=True)
        outcome = eval(code, self.names)
        if code.co_flags & inspect.CO_COROUTINE:
            self._loop.run_until_complete(outcome)

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """One for the block, so that what one statement starts the next can await."""
        import asyncio

        return asyncio.new_event_loop()

    def _file_of(self, value: Any) -> str:
        """`inspect` looks for a class in the file of its module, which is the documented one."""
        if isinstance(value, type) and value.__module__ == self._module:
            outer = value.__qualname__.partition(".")[0]
            if self._inherited.get(outer) is not value:
                header = re.compile(rf"^\s*class\s+{re.escape(value.__name__)}\b", re.MULTILINE)
                for file, statement in reversed(self.statements.items()):
                    if header.search(statement.source):
                        return file
        return self._getfile(value)

    def _lend_names(self) -> None:
        """`pickle` looks for a function in its module, and the example has only a copy of that module's globals."""
        members = namespace(sys.modules.get(self._module))
        if members is self.names or not isinstance(members, dict) or self._module == "builtins":
            return
        fallback = members.get("__getattr__")

        def look_up(name: str) -> object:
            if string_attribute(self.names.get(name), "__module__") == self._module:
                return self.names[name]
            if fallback is None:
                raise AttributeError(f"module {self._module!r} has no attribute {name!r}")
            return fallback(name)

        members["__getattr__"] = look_up
