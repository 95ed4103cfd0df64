"""A word of the command line that describes a target, where the declared type is the class that it builds."""

from __future__ import annotations

from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import MappingNode, Node, ScalarNode
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.shapes import TARGET_KEYS, UNTYPED, Leaf, Shape, Targeted, Unreadable


def nested_target(navigator: Navigator, node: Node, shape: Shape) -> Node:
    """`{_target_: pkg.Stop}` or `pkg.Stop` as the mapping that a file would hold; any other node as it is."""
    options = list(shape.alternatives())
    if (
        not isinstance(node, ScalarNode)
        or is_null(node)
        or all(isinstance(option, Leaf | Targeted) for option in options)
    ):
        return node
    opened = navigator.try_open(node, UNTYPED)
    if isinstance(opened, MappingNode) and not opened.entries.keys().isdisjoint(TARGET_KEYS):
        return opened
    if not all(isinstance(option, Unreadable) and option.cls for option in options):
        return node
    if isinstance(opened, MappingNode):  # arguments for the target that is in its place
        return opened
    parts = node.text.split(".")
    is_name = (
        (len(parts) > 1 or node.text[:1].isupper()) and all(map(str.isidentifier, parts)) and not is_computed(node)
    )
    return MappingNode({"_target_": node}, {}, *node.position) if is_name else node
