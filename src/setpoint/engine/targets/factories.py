"""A parameter such as `Callable[..., Optimizer]` holds a class. With arguments, that becomes a partial target."""

from __future__ import annotations

from setpoint.engine.forms import given_value
from setpoint.formats.nodes import PLAIN, MappingNode, Node, ScalarNode
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.shapes import CLASS_KEY, Named, Shape


def product_of(shape: Shape) -> type | None:
    """What the parameter's function makes, such as an optimizer from its parameters."""
    products = (option.returns for option in shape.alternatives() if isinstance(option, Named))
    return next(filter(None, products), None)


def partial_switch(head: Node) -> dict[str, Node]:
    return {"_partial_": ScalarNode("true", PLAIN, *head.position)}


def as_partial(node: Node, shape: Shape) -> Node:
    """A factory's name or class as a target that can take arguments. Any other node stays as it is."""
    if product_of(shape) is None or is_null(node) or is_computed(node):
        return node
    named = given_value(node)
    takes_text = any(getattr(option, "cls", None) is str for option in shape.alternatives())
    if isinstance(named, type) or (isinstance(named, str) and not takes_text):
        return MappingNode({CLASS_KEY: node} | partial_switch(node), {}, *node.position)
    return node
