"""Compares defaults that are names in another module, such as `torch.float16`."""

from __future__ import annotations

import ast
import os
import re

from setpoint.pysource.index import SourceIndex, Value
from setpoint.pysource.modules import Import, Module
from setpoint.pysource.syntax import parse_expression

# No source that is read shows these to be the same: it is compiled, or in the standard library.
_SYNONYMS = {
    "half": "float16",
    "single": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
    "short": "int16",
    "long": "int64",
    "infty": "inf",
    "warn": "warning",
    "fatal": "critical",
}
_BY_PACKAGE = {"torch": {"float": "float32", "int": "int32"}, "numpy": {"float": "float64", "int": "int64"}}


def other_name(stated: str, default: ast.expr, module: Module, index: SourceIndex) -> str | None:
    """The default's full name, if the stated one is surely another member of the same module or class."""
    written = parse_expression(stated.removesuffix(".")) if re.fullmatch(r"\w+(?:\.\w+)+\.?", stated) else None
    actual = _full_name(default, module)
    said = _full_name(written, module) or stated.removesuffix(".").split(".")
    if written is None or not actual or len(actual) < 2 or said[:-1] != actual[:-1] or _usual(said) == _usual(actual):
        return None
    folder = os.path.dirname(module.source.name)
    # Where the source shows that one is assigned, it may be assigned the other.
    if any(isinstance(index.find_dotted(".".join(name), folder), Value) for name in (said, actual)):
        return None
    return ".".join(actual)


def _full_name(node: ast.expr | None, module: Module, depth: int = 0) -> list[str] | None:
    if isinstance(node, ast.Attribute):
        owner = _full_name(node.value, module, depth)
        return owner and [*owner, node.attr]
    binding = module.binding(node.id) if isinstance(node, ast.Name) and depth < 8 else None
    if isinstance(binding, Import):
        return None if binding.level else list(binding.parts)
    return _full_name(binding, module, depth + 1) if isinstance(binding, ast.expr) else None


def _usual(name: list[str]) -> str:
    last = name[-1].lower().rstrip("_")
    return _BY_PACKAGE.get(name[0], {}).get(last) or _SYNONYMS.get(last, last)
