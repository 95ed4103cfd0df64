"""Reads setpoint's own settings from `pyproject.toml`, with setpoint."""

from __future__ import annotations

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

T = TypeVar("T")

TABLES = ("lint", "examples")


def project_settings(
    schema: Callable[..., T], table: str, flags: Sequence[Edit] = (), default: object = None
) -> Resolved[T]:
    """`[tool.setpoint.<table>]` of the nearest `pyproject.toml`, in the working folder or above. Raises ConfigError."""
    report = Report()
    layer = _table(table, report)
    program = Program(schema, Options(default=default))
    result = program.loader.load(Request([layer] if layer else [], flags, report.findings))
    return Resolved(result.value, result.diagnostics(), result)


def _table(name: str, report: Report) -> Node | None:
    here = Path.cwd()
    levels = next((n for n, folder in enumerate([here, *here.parents]) if (folder / "pyproject.toml").is_file()), None)
    if levels is None:
        return None
    node: Node | None = FileReader(Files(), report).read(str(Path(*[".."] * levels, "pyproject.toml")))
    for key in ("tool", "setpoint"):
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    if not isinstance(node, MappingNode):
        return node
    for key in node.entries.keys() - TABLES:
        message = f"`[tool.setpoint]` has no table `{key}`"
        report.error("unknown-key", message, node.keys[key], suggest(key, TABLES, "tables"))
    return node.entries.get(name)
