"""Shows the part of an output around a difference."""

from __future__ import annotations

from setpoint.diagnostics.text import cells, printable

BLANKLINE = "<BLANKLINE>"

_CONTEXT_LINES = 10
_CONTEXT_COLUMNS = 100


def excerpt(title: str, text: str, mark: range | None) -> list[str]:
    if not text:
        return [f"{title} nothing"]
    lines = text.removesuffix("\n").split("\n")
    row = text.count("\n", 0, mark.start) if mark is not None else 0
    column = mark.start - text.rfind("\n", 0, mark.start) - 1 if mark is not None else 0
    first, last = max(0, row - _CONTEXT_LINES), min(len(lines), row + _CONTEXT_LINES + 1)
    shown = [f"({first:,} more above)"] if first else []
    for index in range(first, last):
        at = column if index == row else 0
        before, rest = lines[index][:at], lines[index][at:]
        if len(before) > _CONTEXT_COLUMNS:
            before = "[...]" + before[-_CONTEXT_COLUMNS:]
        if len(rest) > 2 * _CONTEXT_COLUMNS:
            rest = rest[: 2 * _CONTEXT_COLUMNS] + "[...]"
        shown.append(printable(before + rest) or BLANKLINE)
        if mark is not None and index == row:
            span = printable(rest[: len(mark)])
            shown.append(" " * cells(printable(before)) + "^" * max(1, cells(span)))
    if last < len(lines):
        shown.append(f"({len(lines) - last:,} more below)")
    return [f"{title}:", *(f"  {line}" for line in shown)]
