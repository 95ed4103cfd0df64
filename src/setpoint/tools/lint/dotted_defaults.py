"""Compares defaults that are names in another module, such as `torch.float16`."""

from __future__ import annotations

import ast
import importlib
import os
import re

from setpoint.pysource.classes import Class
from setpoint.pysource.index import SourceIndex
from setpoint.pysource.modules import Import, Module
from setpoint.pysource.syntax import parse_expression

_HAVE_CONSTANTS = ("csv", "logging", "math", "pickle", "re", "signal", "string")  # and are harmless to import
_DTYPE = re.compile(r"(?:b?float|u?int|complex)\d+\w*")
_TORCH_DTYPES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}


def other_name(stated: str, default: ast.expr, module: Module, index: SourceIndex) -> str | None:
    """The default's full name, if the stated one is surely another member of the same module or class."""
    written = parse_expression(stated.removesuffix(".")) if re.fullmatch(r"\w+(?:\.\w+)+\.?", stated) else None
    actual = _full_name(default, module)
    said = _full_name(written, module) or stated.removesuffix(".").split(".")
    if written is None or not actual or len(actual) < 2 or said[:-1] != actual[:-1] or said == actual:
        return None
    first, second = (_identity(name, module, index) for name in (said, actual))
    return ".".join(actual) if first is not None and second is not None and first != second else None


def _full_name(node: ast.expr | None, module: Module, depth: int = 0) -> list[str] | None:
    if isinstance(node, ast.Attribute):
        owner = _full_name(node.value, module, depth)
        return owner and [*owner, node.attr]
    binding = module.binding(node.id) if isinstance(node, ast.Name) and depth < 8 else None
    if isinstance(binding, Import):
        return None if binding.level else list(binding.parts)
    return _full_name(binding, module, depth + 1) if isinstance(binding, ast.expr) else None


def _identity(name: list[str], module: Module, index: SourceIndex) -> object:
    """What the name stands for, or None where it may be an alias that no source shows, as `torch.concat` is."""
    owner, last = ".".join(name[:-1]), name[-1]
    if owner in _HAVE_CONSTANTS:
        return getattr(importlib.import_module(owner), last, None)
    last = _TORCH_DTYPES.get(last, last) if owner == "torch" else last
    if _DTYPE.fullmatch(last):
        return last
    found = index.find_dotted(".".join(name), os.path.dirname(module.source.name))
    return found if isinstance(found, Class) else None
