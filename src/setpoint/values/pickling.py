"""The place of a value, as a pickle holds it: plain data, with none of the file's other text."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.nodes import PLAIN, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_spelling_of

# The source's name, the line and the column. Then how a number was spelt, or the places of a list's items, or None.
PlainPlace = tuple[str, int, int, Any]


def plain_place(at: Span, value: object = None) -> PlainPlace:
    written: Any = None
    if isinstance(at, ScalarNode) and is_spelling_of(value, at):
        written = at.text
    elif isinstance(at, SequenceNode) and type(value) is list and len(value) == len(at.items):
        written = [plain_place(*pair) for pair in zip(at.items, value, strict=True)]
    return at.source.name, at.line, at.column, written


def restored_place(plain: PlainPlace) -> Node:
    name, line, column, written = plain
    if isinstance(written, list):
        return SequenceNode([restored_place(item) for item in written], Source(name), line, column)
    return (
        Node(Source(name), line, column) if written is None else ScalarNode(written, PLAIN, Source(name), line, column)
    )


def current_state(state: Any) -> dict[str, Any]:
    if isinstance(state, dict):
        return state
    from setpoint.old_pickles import upgraded

    return upgraded(state[1])
