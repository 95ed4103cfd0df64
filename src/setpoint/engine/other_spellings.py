"""Values that may be written in a second way: a named tuple by its names, and classes with a `respell` of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, ValueNode
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.queries import named_tuple_of
from setpoint.schema.sections import Section
from setpoint.schema.shapes import REQUIRED, UNTYPED, Items, Shape

if TYPE_CHECKING:
    from setpoint.engine.merge import Merger


def usual_spelling(merger: Merger, old: Node | None, new: Node, shape: Shape, path: KeyPath) -> Node:
    options = list(shape.alternatives())
    if len(options) == 1 and isinstance(section := options[0], Section) and section.respell:
        is_instance = isinstance(new, ValueNode) and (new.trusted or section.holds(new.value))
        if not (is_instance or is_null(new) or is_computed(new)):
            return section.respell(new, lambda node: merger.try_open(node, UNTYPED))
    if (items := named_tuple_of(shape)) and isinstance(opened := merger.try_open(new, shape), MappingNode):
        return _by_position(merger, old, opened, items, path)
    return new


def _by_position(merger: Merger, old: Node | None, new: MappingNode, shape: Items, path: KeyPath) -> SequenceNode:
    """A name that is not given keeps its earlier value, or else its default."""
    below = merger.try_open(old, shape) if old and not new.replaces else None
    items: list[Node]
    if isinstance(below, SequenceNode) and len(below.items) == len(shape.names):
        items = list(below.items)
    else:
        items = [ValueNode(shape.defaults.get(name, REQUIRED), Span(DEFAULT), trusted=True) for name in shape.names]
    for key, node in new.entries.items():
        found = shape.child(key)
        if found and 0 <= (index := int(found[0])) < len(items):
            is_set = getattr(items[index], "value", None) is not REQUIRED
            items[index] = merger.merge(items[index] if is_set else None, node, found[1], (*path, found[0]))
        else:
            message = f"`{shape.name}` has no field `{key}`"
            merger.report.error("unknown-key", message, new.keys.get(key, node), suggest(key, shape.names, "fields"))
    return SequenceNode(items, *new.position)
