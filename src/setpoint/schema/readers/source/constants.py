"""The values that source spells out: literals, the constants that names stand for, and enums."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from setpoint.pysource.classes import Class
from setpoint.pysource.index import Outside, SourceIndex, Value
from setpoint.pysource.modules import Module
from setpoint.schema.shapes import OMITTED

_ENUMS = ("Enum", "StrEnum", "IntEnum")
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    kind.__name__: kind for kind in (int, float, str, bool, list, tuple, set, frozenset, dict, Path)
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_CHANGE = r"\.(?:append|extend|insert|update|add|pop|remove)\(| *[-+*/|]=|\[.*\] *=(?!=)"
_MAX_STEPS = 5000  # in one value: a few names that each repeat the one before would otherwise fill the memory
_MAX_DEPTH = 30


class _Computed(Exception):
    """Only a run could tell the value."""


class Constants:
    def __init__(self, index: SourceIndex) -> None:
        self._index = index
        self._enums: dict[Class, type[Enum] | None] = {}
        self._steps = 0

    def value(self, node: ast.expr | None, module: Module, scope: str = "") -> Any:
        """OMITTED if the source does not spell it out."""
        self._steps = 0
        with suppress(_Computed, ArithmeticError, TypeError, ValueError):
            return self._value(node, module, scope, 0)
        return OMITTED

    def _value(self, node: ast.expr | None, module: Module, scope: str, depth: int) -> Any:
        def inner(part: ast.expr | None) -> Any:
            return self._value(part, module, scope, depth + 1)

        self._steps += 1
        if self._steps > _MAX_STEPS or depth > _MAX_DEPTH:
            raise _Computed
        match node:
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items):
                return list(map(inner, items))
            case ast.Tuple(elts=items):
                return tuple(map(inner, items))
            case ast.Set(elts=items):
                return set(map(inner, items))
            case ast.Dict(keys=keys, values=values):
                return dict(zip(map(inner, keys), map(inner, values), strict=True))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -inner(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                operands = inner(left), inner(right)
                if isinstance(op, ast.Add) or all(type(each) in (int, float) for each in operands):
                    return _OPERATORS[type(op)](*operands)
            case ast.Call(func=function, args=arguments, keywords=keywords):
                name = self._index.find(function, module, scope)
                if isinstance(name, str) and name in _CONVERSIONS and all(each.arg for each in keywords):
                    named = {str(each.arg): inner(each.value) for each in keywords}
                    return _CONVERSIONS[name](*map(inner, arguments), **named)
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(node, self._index.find(owner, module, scope), name, module, depth)
            case ast.Name(id=name) if not _is_of_class(name, module, scope):
                return self._named(name, self._index.find(node, module, scope), depth)
        raise _Computed

    def _attribute(self, node: ast.expr, owner: object, name: str, module: Module, depth: int) -> Any:
        if isinstance(owner, Class) and (enum := self.enum(owner)) and name in enum.__members__:
            return enum[name]
        return self._named(name, self._index.find(node, module), depth)

    def _named(self, name: str, found: object, depth: int) -> Any:
        if isinstance(found, Outside) and found.parts == ("omegaconf", "MISSING"):
            return "???"
        if not isinstance(found, Value) or _may_change(name, found):
            raise _Computed
        return self._value(found.node, found.module, "", depth + 1)

    def enum(self, cls: Class) -> type[Enum] | None:
        """An enum with the same members. None for any other class, and for one that may take further values."""
        if cls not in self._enums:
            self._enums[cls] = None  # a member's value may name the class
            self._enums[cls] = self._read_enum(cls)
        return self._enums[cls]

    def _read_enum(self, cls: Class) -> type[Enum] | None:
        classes = self._index.lineage(cls).classes
        bases = [self._index.origin(base, each.module, each.scope) for each in classes for base in each.bases]
        if not any(isinstance(base, Outside) and base in _ENUMS for base in bases):
            return None
        is_spelt_out = cls.members <= {*cls.constants, *(method.name for method in cls.methods)}
        if any(map(_makes_members, classes)) or not is_spelt_out:
            return None
        members = {}
        for number, (name, node) in enumerate(cls.constants.items(), 1):
            value = self.value(node, cls.module)
            if value is OMITTED and not isinstance(node, ast.Call):
                return None
            if not name.startswith("_"):
                members[name] = (name.lower() if "StrEnum" in bases else number) if value is OMITTED else value
        with suppress(TypeError, ValueError):
            return Enum(cls.name, members) if members and not cls.fields else None  # type: ignore[return-value]
        return None


def _makes_members(cls: Class) -> bool:
    """A `_missing_` that returns nothing only words the error."""
    hooks = [method for method in cls.methods if method.name in ("_missing_", "__new__", "_generate_next_value_")]
    return bool(cls.metaclass) or any(
        isinstance(node, ast.Return) for hook in hooks for node in ast.walk(hook.parsed())
    )


def _is_of_class(name: str, module: Module, scope: str) -> bool:
    """In a class's body, its own attributes hide the module's."""
    return any(name in getattr(each, "members", ()) for each in module.definitions.get(scope.removesuffix("."), []))


def _may_change(name: str, found: Value) -> bool:
    """An empty container at the top of a module is there to be filled."""
    node = found.node
    if isinstance(node, ast.Call) and not (node.args or node.keywords):
        return True
    if isinstance(node, ast.List | ast.Dict) and not (node.elts if isinstance(node, ast.List) else node.keys):
        return True
    return is_changed_in(found.module.source.text, name)


def is_changed_in(text: str, name: str) -> bool:
    """Whether some line changes the container of this name."""
    return re.search(rf"{name}(?:{_CHANGE})", text) is not None
