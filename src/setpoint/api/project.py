"""Reads setpoint's own settings from `pyproject.toml`, with setpoint."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from setpoint.api.program import Options, Program
from setpoint.api.resolved import Resolved
from setpoint.argv.request import Request
from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.report import Report
from setpoint.formats.edits import Edit
from setpoint.formats.files import Files
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import MappingNode, Node
from setpoint.git.checkout import is_top

T = TypeVar("T")

TABLES = ("check", "lint", "examples")

_NAME = "pyproject.toml"
_HEADER_OR_KEY = re.compile(r"""^[ \t\[]*+["']?tool["']?\s*+\.\s*+["']?setpoint(?![\w-])""", re.MULTILINE)


def project_settings(
    schema: Callable[..., T], table: str, flags: Sequence[Edit] = (), default: object = None
) -> Resolved[T]:
    """`[tool.setpoint.<table>]` of the nearest `pyproject.toml`, in the working folder or above. Raises ConfigError."""
    here = Path.cwd()
    nearest = next((folder / _NAME for folder in [here, *here.parents] if (folder / _NAME).is_file()), None)
    file = os.path.relpath(nearest) if nearest and _has_settings(nearest) else None
    return settings_in(file, schema, table, flags, default)


def settings_file(start: str) -> str | None:
    """The nearest `pyproject.toml` that has `[tool.setpoint]`, from a file or a folder up to its checkout's top."""
    path = Path(os.path.abspath(start))
    for folder in [path, *path.parents]:
        if os.path.isfile(folder / _NAME) and _has_settings(folder / _NAME):
            return str(folder / _NAME) if os.path.isabs(start) else os.path.relpath(folder / _NAME)
        if is_top(str(folder)):
            break
    return None


def settings_in(
    file: str | None, schema: Callable[..., T], table: str, flags: Sequence[Edit] = (), default: object = None
) -> Resolved[T]:
    """`[tool.setpoint.<table>]` of this file. Raises ConfigError."""
    report = Report()
    layer = _table(file, table, report) if file else None
    program = Program(schema, Options(default=default))
    result = program.loader.load(Request([layer] if layer else [], flags, report.findings))
    return Resolved(result.value, result.diagnostics(), result)


def _has_settings(file: Path) -> bool:
    """A file that is broken is other tools' business, unless its text shows our table."""
    import tomllib

    try:
        text = file.read_bytes().replace(b"\0", b"").decode("utf-8-sig", "replace")
    except OSError:
        return True  # reading it says why
    if "setpoint" not in text:
        return False
    try:
        tools = tomllib.loads(text).get("tool")
    except (ValueError, RecursionError):
        return _HEADER_OR_KEY.search(text.lstrip("\ufffd")) is not None
    return isinstance(tools, dict) and "setpoint" in tools


def _table(file: str, name: str, report: Report) -> Node | None:
    node: Node | None = FileReader(Files(), report).read(file)
    for key in ("tool", "setpoint"):
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    if not isinstance(node, MappingNode):
        return node
    for key in node.entries.keys() - TABLES:
        message = f"`[tool.setpoint]` has no table `{key}`"
        report.error("unknown-key", message, node.keys[key], suggest(key, TABLES, "tables"))
    return node.entries.get(name)
