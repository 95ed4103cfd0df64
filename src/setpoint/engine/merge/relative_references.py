"""A reference such as `${..a}` counts from its place, so it needs care when a value is moved or copied."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from setpoint.engine.forms import children_of
from setpoint.formats.nodes import Node, ScalarNode, TaggedNode
from setpoint.formats.untyped import is_computed

_START = re.compile(r"(?<!\\)((?:\\\\)*+\$\{\s*+)(\.++)")


def relative_references(value: Node, depth: int = 0) -> Iterator[tuple[ScalarNode, bool]]:
    """Each one in a value, and whether it leaves that value."""
    if isinstance(value, ScalarNode) and is_computed(value):
        for _, dots in _START.findall(value.text):
            yield value, len(dots) > depth
    elif isinstance(value, TaggedNode):
        yield from relative_references(value.node, depth)
    for child in children_of(value).values():
        yield from relative_references(child, depth + 1)


def leaving_references(value: Node) -> list[ScalarNode]:
    return [node for node, leaves in relative_references(value) if leaves]


def with_starts(text: str, start: Callable[[int], str]) -> str:
    """The text with the dots that begin each reference replaced. `start` is given their number."""
    return _START.sub(lambda match: match[1] + start(len(match[2])), text)
