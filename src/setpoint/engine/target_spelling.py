"""Brings the ways of writing a target to one form: a mapping whose keys are spelt as its callable spells them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, TaggedNode, ValueNode
from setpoint.formats.repeated_keys import report_repeat
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import UNTYPED, Shape, Targeted

if TYPE_CHECKING:
    from setpoint.engine.navigation import Navigator


def named_target(navigator: Navigator, node: Node, targeted: Targeted, shape: Shape) -> Node:
    """The short ways to pick a callable: its name alone, and a registry member's tag."""
    at = node.position
    if isinstance(node, TaggedNode) and targeted.registry and not is_computed(node):
        inner = MappingNode({}, {}, *at) if is_null(node.node) else navigator.try_open(node.node, UNTYPED)
        if isinstance(inner, MappingNode):
            head = ScalarNode(node.tag[1:], QUOTED, *at)
            mapping = MappingNode({targeted.key: head} | inner.entries, inner.keys, *at)
            if targeted.key in inner.entries:
                rival = inner.entries[targeted.key]
                report_repeat(navigator.report, targeted.key, (head, head), (rival, rival))
            mapping.bases, mapping.replaces = inner.bases, True  # like any tagged value
            return mapping
    is_name = isinstance(node, ScalarNode) or (isinstance(node, ValueNode) and isinstance(node.value, str))
    if is_name and not is_null(node) and not is_computed(node) and len(list(shape.alternatives())) == 1:
        return MappingNode({targeted.key: node}, {}, *at)
    return node


class Arguments(Shape):
    """Spells the keys of a mapping that holds a target's arguments, perhaps beside the fields of a wrapper."""

    def __init__(self, form: Shape, call: Call) -> None:
        self.form = form
        self.call = call

    def child(self, key: str) -> tuple[str, Shape] | None:
        found = self.form.child(key)
        if found and found[1] is UNTYPED and not (isinstance(self.form, Section) and self.form.matches(key)):
            return self.call.child(key)
        return found


def arguments_of(navigator: Navigator, form: Shape, path: KeyPath, *layers: MappingNode) -> Arguments | None:
    """Those of the callable that the mappings pick once they are merged, if it can be found."""
    entries = {(form.child(key) or (key,))[0]: node for layer in layers for key, node in layer.entries.items()}
    node: Node | None = MappingNode(entries, {}, layers[-1].source)
    shape = form
    if isinstance(form, Section) and form.inline and isinstance(node, MappingNode):
        node, shape = navigator.inlined(node, form, path), form.inline.shape
    call = navigator.form(shape, navigator.try_open(node, shape)) if node else None
    return Arguments(form, call) if isinstance(call, Call) else None
