"""The names under which a project registers its classes and functions."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import NamedTuple

from setpoint.pysource.modules import Definition
from setpoint.tools.project.declared.code import Code

_ARGUMENTS = r"\((?:[^()]|\([^()]*+\))*+\)"
_BETWEEN = rf"(?:\s*+@[\w.]++(?:{_ARGUMENTS})?+|\s*+#.*+)*+"  # further decorators, and comments
_DECORATED = re.compile(rf"@[\w.]*?(?i:regist)[\w.]*+({_ARGUMENTS})?+(?={_BETWEEN}\s*+(?:class|def) (\w++))")
_CALLED = re.compile(
    r"""\.register(?:_module|_subclass)?\(\s*+(?:name *= *)?["']([\w./-]++)["'],\s*+(?:\w+ *= *)?(\w++)\s*[,)]"""
)
_QUOTED = re.compile(r"""["']([\w./-]++)["']""")


class _Registered(NamedTuple):
    path: str
    variable: str


class Registries:
    """All of a project's registries as one: which of them a section is built by, its source does not say."""

    def __init__(self, code: Code) -> None:
        self._code = code

    @cached_property
    def names(self) -> dict[str, list[_Registered]]:
        names: dict[str, list[_Registered]] = {}
        for path, text in self._code.programs_with("regist", "REGIST"):
            decorated = [
                (name, variable)
                for arguments, variable in _DECORATED.findall(text)
                for name in _QUOTED.findall(arguments) or [variable]
            ]
            for name, variable in dict.fromkeys([*decorated, *_CALLED.findall(text)]):
                names.setdefault(name, []).append(_Registered(path, variable))
        return names

    def members(self, name: str) -> list[Definition | None]:
        """All that are registered under a name. None stands for one whose source is not found."""
        found = []
        for path, variable in self.names.get(name, []):
            module = self._code.index.module(path)
            member = module and self._code.index.origin(ast.Name(variable), module)
            found.append(member if isinstance(member, Definition) else None)
        return found
