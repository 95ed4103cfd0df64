"""The parts of Python that a config may call. None changes anything outside it, or reads the environment."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from typing import Any

CONVERSIONS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (str, bool, any, all, ord, chr)}
LISTINGS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (list, tuple, zip, enumerate, sorted, reversed)}
TYPES: dict[str, type] = {kind.__name__: kind for kind in (str, int, float, bool, list, tuple, dict)}
METHODS = {
    list: {"append", "extend", "insert", "pop", "remove", "copy", "index", "count", "reverse", "sort", "clear"},
    tuple: {"index", "count"},
    str: {
        "format", "join", "split", "rsplit", "splitlines", "replace", "lower", "upper", "title", "capitalize",
        "strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "startswith", "endswith", "isdigit",
    },
    dict: {"update", "merge", "copy", "get", "pop", "keys", "values", "items", "setdefault", "clear"},
}  # fmt: skip
CHANGING_METHODS = {"append", "extend", "insert", "pop", "remove", "reverse", "sort", "clear"}
CHANGING_METHODS |= {"update", "merge", "setdefault"}
MODULE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "os.path.join": posixpath.join,
    "os.path.abspath": os.path.abspath,
    "os.path.basename": os.path.basename,
    "os.path.dirname": os.path.dirname,
    "os.path.splitext": os.path.splitext,
}
