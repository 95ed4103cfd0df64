"""Which member of a union a node is meant for."""

from __future__ import annotations

from setpoint.diagnostics.source import DEFAULT
from setpoint.schema.leaves import BASIC, format_choice
from setpoint.schema.sections import is_section_class
from setpoint.schema.shapes import Draft, Items, Keyed, Leaf, Section, Shape, Targeted, Variants, sections_of
from setpoint.tree.nodes import QUOTED, Mapping, Node, Scalar, Value
from setpoint.tree.untyped import read_untyped


def affinity(node: Node, member: Shape) -> int:
    """How naturally the node is a value of this member of a union. 0: only if no other takes it."""
    if isinstance(node, Scalar):
        value = read_untyped(node)
    elif isinstance(node, Value):
        value = node.value
    else:
        value = {} if isinstance(node, Mapping) else []
        if isinstance(node, Mapping) and node.form in sections_of(member):
            return 3
    best = 0
    for option in member.alternatives():
        if isinstance(option, Leaf):
            named = [format_choice(choice) for choice in option.choices]
            if option.holds(value) or any(type(name) is type(value) and name == value for name in named):
                return 2
            quoted_path = option.name == "Path" and isinstance(node, Scalar) and node.style == QUOTED
            best = max(best, quoted_path or (option.cls is float and type(value) is int))
        elif isinstance(option, Targeted):
            best = max(best, 3 * (isinstance(node, Mapping) and option.key in node.entries), isinstance(value, dict))
        elif isinstance(option, Items | Keyed | Section | Variants) and type(value) not in BASIC:
            mapping = isinstance(value, dict | Draft) or is_section_class(type(value))
            best = max(best, 2 * (mapping != isinstance(option, Items)))
    return best


def offered(node: Node, opened: Node, member: Shape) -> Node:
    """What a member is given to read. `opened` is the node as the union as a whole reads it."""
    if isinstance(member, Leaf) and type(opened) is not Scalar:
        return node  # a word that looks like a container may yet be text: `[%(asctime)s]`
    if isinstance(opened, Mapping) and opened.form and not _descends(opened.form, member):
        # One member's defaults say nothing about another's fields.
        entries = {key: child for key, child in opened.entries.items() if child.source is not DEFAULT}
        return Mapping(entries, opened.keys, opened.source, opened.line, opened.column)
    return opened


def _descends(form: Section, member: Shape) -> bool:
    return any(section.owner in form.owner.__mro__ for section in sections_of(member))
