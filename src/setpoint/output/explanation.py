"""A key's value, and the values that it overrode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import Origin, located
from setpoint.diagnostics.text import printable
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output.yaml_text import inline, one_line
from setpoint.schema.encoder import Opaque
from setpoint.secrets.scrubber import MASK


def explanation(path: KeyPath, steps: Sequence[tuple[Any, Origin]]) -> str:
    """`steps` run from the oldest value to the one in effect."""
    if not steps:
        return _text([f"{dotted(path)} is not set"])
    values = [shortened(shown(value)) for value, _ in reversed(steps)]
    width = max(map(len, values))
    lines = [f"{dotted(path)} = {shown(steps[-1][0])}"]
    for index, (value, (_, origin)) in enumerate(zip(values, reversed(steps), strict=True)):
        lines.append(f"  {'overrides' if index else 'set to   '} {value:{width}}   {located(origin)}")
    return _text(lines)


def derivation(written: str, inputs: Sequence[tuple[KeyPath, Any, Origin]]) -> str:
    """How a computed value was written, and the values that went into it."""
    rows = [(f"{dotted(path)} = {shortened(shown(value))}", origin) for path, value, origin in inputs]
    width = max((len(row) for row, _ in rows), default=0)
    lines = [f"  computed from {one_line(shortened(written, 100))}"]
    return _text([*lines, *(f"    {row:{width}}   {located(origin)}" for row, origin in rows)])


def _text(lines: list[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)


def shown(value: Any) -> str:
    return str(value) if isinstance(value, Opaque) or value == MASK else inline(value)
