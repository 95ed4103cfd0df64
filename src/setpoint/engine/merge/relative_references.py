"""A reference such as `${..a}` counts from its place, so it needs care when a value is moved or copied."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from copy import copy

from setpoint.engine.forms import children_of
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, SequenceNode, TaggedNode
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


def one_level_down(value: Node, depth: int = 0) -> Node:
    """A value that is written at a list's key, as an item of that list. Its references keep their targets."""
    if not any(leaves for _, leaves in relative_references(value, depth)):
        return value
    moved = copy(value)
    if isinstance(moved, ScalarNode):
        moved.text = with_starts(moved.text, lambda dots: "." * (dots + (dots > depth)))
    elif isinstance(moved, TaggedNode):
        moved.node = one_level_down(moved.node, depth)
    elif isinstance(moved, SequenceNode):
        moved.items = [one_level_down(item, depth + 1) for item in moved.items]
    elif isinstance(moved, MappingNode):
        moved.entries = {key: one_level_down(node, depth + 1) for key, node in moved.entries.items()}
    return moved
