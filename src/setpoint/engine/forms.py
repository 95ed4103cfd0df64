"""What a node is beside a shape, as far as the two tell it without the rest of the load."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import (
    ITEM,
    QUOTED,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    ValueNode,
    dotted,
)
from setpoint.formats.untyped import is_computed, is_null, is_spelling_of, read_untyped
from setpoint.schema.annotations import is_secret_class
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.queries import named_tuple_of
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import CLASS_KEY, UNTYPED, Items, Keyed, Leaf, Named, Shape, Targeted, as_index
from setpoint.values.bases import is_subclass
from setpoint.values.trees import spell

CALL_KEY = "_call_"  # Megatron-LM writes it beside the `_target_` of a value that is no section

_MAPPINGS = (Section, Variants, Keyed, Targeted)


def declared_form(shape: Shape, node: Node) -> Shape:
    """The one bare shape that a mapping or a sequence stands for, or UNTYPED if that is not yet clear."""
    if isinstance(node, MappingNode) and node.form is not None:
        return node.form  # type: ignore[no-any-return]
    if shape is UNTYPED:
        return shape
    if type(shape) is Section and isinstance(node, MappingNode):  # most are
        return shape
    kinds = _MAPPINGS if isinstance(node, MappingNode) else Items
    fitting = [option for option in shape.alternatives() if isinstance(option, kinds)]
    if len(fitting) != 1:
        return UNTYPED
    [form] = fitting
    if isinstance(form, Variants) and isinstance(node, MappingNode):
        return tagged_member(form, node) or form
    return form


def takes_mapping(shape: Shape) -> bool:
    return any(isinstance(option, _MAPPINGS) for option in shape.alternatives())


def targeted_of(shape: Shape, *, inline: bool = False) -> Targeted | None:
    """The `Target` that a shape declares. With `inline`, a wrapper stands for the one that shares its mapping."""
    for option in shape.alternatives():
        if inline and isinstance(option, Section) and option.inline:
            return targeted_of(option.inline.shape)
        if isinstance(option, Targeted):
            return option
    return None


def items_of(shape: Shape) -> Items | None:
    """The first list, set or tuple that a value of this shape may be."""
    return next((option for option in shape.alternatives() if isinstance(option, Items)), None)


def tagged_member(variants: Variants, node: MappingNode) -> Section | None:
    """The member that a mapping's own tag names."""
    tag = next((value for key, value in node.entries.items() if fold(key) == fold(variants.tag)), None)
    return None if tag is None else member_named(variants, given_value(tag))


def member_named(variants: Variants, tag: Any) -> Section | None:
    try:
        return variants.member(variants.selector.parse(spell(format_choice(tag))))
    except ValueError:
        return None


def given_value(node: Node | None) -> Any:
    """A scalar's text or a Python object. Any other node gives None."""
    if isinstance(node, ScalarNode):
        return node.text
    return node.value if isinstance(node, ValueNode) else None


def untyped_value(node: Node) -> Any:
    """The same, with a scalar read as it would be without a type."""
    return read_untyped(node) if isinstance(node, ScalarNode) else given_value(node)


def is_dumped_value(node: Node | None) -> bool:
    """Whether a mapping stands for an enum's member, a dtype or a function, as Megatron-LM writes those."""
    if not isinstance(node, MappingNode) or CLASS_KEY not in node.entries:
        return False
    return CALL_KEY in node.entries or "_partial_" in node.entries


def takes_dumped_value(shape: Shape) -> bool:
    if not isinstance(shape, Leaf):
        return False
    return isinstance(shape, Named) or shape.name in ("torch.dtype", "numpy.dtype") or enum_of(shape) is not None


def enum_of(leaf: Leaf) -> type[Enum] | None:
    """The enum whose members it reads. A `Literal` may list only some."""
    classes = [leaf.cls, *map(type, leaf.choices)]
    return next((cls for cls in classes if is_subclass(cls, Enum)), None)


def is_from_instance(node: Node | None) -> bool:
    return isinstance(node, ValueNode) and node.trusted


def revealed(value: Any) -> Any:
    """What one of pydantic's secret classes holds, and any other value as it is."""
    return value.get_secret_value() if is_secret_class(type(value)) else value


def children_of(node: Node) -> dict[str, Node]:
    if isinstance(node, MappingNode):
        return node.entries
    if isinstance(node, SequenceNode):
        return {str(index): item for index, item in enumerate(node.items)}
    return {}


def descend(node: Node | None, path: KeyPath) -> Node | None:
    """Through mappings and lists, as they are written."""
    for key in path:
        node = children_of(node).get(key) if node else None
    return node


def keys_of(node: Node, form: Shape) -> list[str]:
    """A section has all its fields, whichever of them are set."""
    if isinstance(node, MappingNode) and isinstance(form, Section):
        return list(form.fields)
    return list(children_of(node))


def keys_named(node: Node, name: str, path: KeyPath = ()) -> Iterator[str]:
    """The keys of a tree that have this name, wherever they are."""
    if isinstance(node, MappingNode):
        for key, child in node.entries.items():
            if fold(key) == fold(name):
                yield dotted((*path, key))
            yield from keys_named(child, name, (*path, key))


def index_in(node: SequenceNode, key: str) -> int | None:
    """The item that a key names. A negative one counts from the end."""
    index = as_index(key)
    if index is None or not -len(node.items) <= index < len(node.items):
        return None
    return index % len(node.items)


def as_it_was_typed(value: object, at: Node, *, trusted: bool) -> Node:
    """A loaded value with the spelling that it had, since `3.10` may be due as text."""
    if type(value) is list and type(at) is SequenceNode and len(value) == len(at.items):
        items = [as_it_was_typed(item, place, trusted=trusted) for item, place in zip(value, at.items, strict=True)]
        return SequenceNode(items, *at.position)
    if is_spelling_of(value, at):
        return at
    return ValueNode(value, at, trusted=trusted)


def spells_container(node: ScalarNode, shape: Shape) -> bool:
    text = node.text.strip()
    first = text[:1]
    if node.style == ITEM or (node.style != WORD and first not in ("(", "[")):
        return False
    options = list(shape.alternatives())
    if UNTYPED in options and node.style == WORD and first + text[-1:] in ("[]", "{}"):
        return True
    if first == "{":
        return takes_mapping(shape) or named_tuple_of(shape) is not None
    if items_of(shape) is None:
        return False
    # Beside other members, only brackets say "list"; the decoder tries the bare form if no other accepts it.
    if len(options) > 1:
        return first in ("(", "[") and node.style != QUOTED
    return not is_null(node)


def opened_word(node: ScalarNode) -> Node:
    """Raises InlineError."""
    from setpoint.formats.inline import parse_inline

    opened = parse_inline(node)
    if isinstance(opened, SequenceNode) and opened.items and is_computed(node):
        first = opened.items[0]
        if isinstance(first, ScalarNode) and first.text == node.text:
            return node  # `${names}` may stand for the whole list, which only its value can tell
    return opened


def plain_section(form: Shape) -> Section | None:
    """The form, if it is the fields of a class. A mapping remembers only such a one."""
    return form if type(form) is Section else None
