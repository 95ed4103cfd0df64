"""Reads what Megatron-LM's writer puts in a file for Python objects. Nothing that it names is called.

| Written | Is |
|---|---|
| `{_target_: torch.bfloat16, _call_: false}` | that dtype, function or class |
| `{_target_: pkg.Backend, _call_: true, _args_: [1], _name_: flash}` | a member of an enum |
| `{_target_: pkg.init, _partial_: true, _args_: [], std: 0.02}` | a `functools.partial` |
| `_builder_`, and fields with `init=False`, beside a section's `_target_` | what the class supplies itself |
| `null` against a field's type, in a file whose own `_target_` is the schema | None, as the instance had it |
"""

from __future__ import annotations

from enum import Enum
from typing import Any

from setpoint.engine.decode.context import Decoding
from setpoint.engine.forms import CALL_KEY, enum_of, given_value, takes_dumped_value, untyped_value
from setpoint.engine.merge.merger import Merger
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import is_null
from setpoint.schema.codecs.basic import BASIC, STR
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import ANY_LIST, CLASS_KEY, FAILED, Items, Keyed, Leaf, Named, Sentinel, Shape, Targeted
from setpoint.schema.target import Target
from setpoint.values.trees import contains

_MEMBER_KEYS = frozenset({CLASS_KEY, CALL_KEY, "_args_", "_name_"})


def decode_dumped(context: Decoding, node: MappingNode, leaf: Leaf, path: KeyPath) -> Any:
    """For a mapping that passes `is_dumped_value`."""
    if enum := enum_of(leaf):
        return _member(context, node, leaf, enum, path)
    if not takes_dumped_value(leaf):
        return _members_value(context, node, leaf, path)
    if node.entries.keys() == {CLASS_KEY, CALL_KEY} and untyped_value(node.entries[CALL_KEY]) is False:
        return context.decode(node.entries[CLASS_KEY], leaf, path)
    is_function = isinstance(leaf, Named) and leaf.base is None
    if is_function and "_partial_" in node.entries and untyped_value(node.entries["_partial_"]) is True:
        return _partial(context, node, leaf, path)
    return context.mistakes.unfit(node, leaf, path, "write the name alone, or only `_call_: false` beside `_target_`")


def _member(context: Decoding, node: MappingNode, leaf: Leaf, enum: type[Enum], path: KeyPath) -> Any:
    """The field's type has the members, so the class is not imported."""
    named = context.decode(node.entries[CLASS_KEY], STR, path)
    if named is FAILED:
        return FAILED
    if named.rpartition(".")[2] != enum.__name__:
        return context.mistakes.wrong_class(node.entries[CLASS_KEY], Targeted(enum), path, named)

    spellings: list[Node] = []
    if all(type(member.value) in BASIC for member in enum):
        spellings += _positional(context, node)
    if "_name_" in node.entries:
        name = node.entries["_name_"]
        by_name = enum.__members__.get(str(given_value(name)))  # as text, another member's value would come first
        spellings.append(name if by_name is None else ValueNode(by_name, name))
    if not spellings or not node.entries.keys() <= _MEMBER_KEYS:
        return context.mistakes.unfit(node, leaf, path, "write the member's name alone")
    first, *others = members = [context.decode(spelling, leaf, path) for spelling in spellings]
    if FAILED in members:
        return FAILED
    if any(other != first for other in others):
        remedy = "its `_args_` and its `_name_` are different members; write the name alone"
        return context.mistakes.unfit(node, leaf, path, remedy)
    return first


def _members_value(context: Decoding, node: MappingNode, leaf: Leaf, path: KeyPath) -> Any:
    """A class may turn the text of its field into a member, which is then saved."""
    values = _positional(context, node)
    if node.entries.keys() == _MEMBER_KEYS and len(values) == 1 and leaf.holds(untyped_value(values[0])):
        return context.decode(values[0], leaf, path)
    return context.mistakes.unfit(node, leaf, path)


def _positional(context: Decoding, node: MappingNode) -> list[Node]:
    written = node.entries.get("_args_")
    opened = written and context.merger.try_open(written, ANY_LIST)
    return opened.items if isinstance(opened, SequenceNode) else []


def _partial(context: Decoding, node: MappingNode, leaf: Leaf, path: KeyPath) -> Any:
    target = context.decode(node, Targeted(None), path)
    if not isinstance(target, Target):  # it has failed, or is to stay as it was written
        return target
    if contains(target._arguments, Sentinel):
        return FAILED
    if contains(target._arguments, Target | Draft):
        remedy = "one of its arguments would have to be built; declare the field as a `Target`"
        return context.mistakes.unfit(node, leaf, path, remedy)
    return target.build()


def as_given(context: Decoding, node: MappingNode, section: Section, path: KeyPath) -> MappingNode:
    """A section that has a `_target_`, as its class would be given it."""
    entries: dict[str, Node] = {}
    for key, value in node.entries.items():
        field = section.fields.get(key)
        if field is None:
            if not _is_supplied_by_class(context, node, section, path, key):
                entries[key] = value
        elif _is_saved_none(context.merger, value, field.shape):
            entries[key] = ValueNode(None, value, trusted=True)
            context.mistakes.wrong_type(ValueNode(None, value), field.shape, (*path, key))
        else:
            entries[key] = value
    if entries == node.entries:
        return node
    return MappingNode(entries, node.keys, *node.position, form=node.form)


def _is_supplied_by_class(context: Decoding, node: MappingNode, section: Section, path: KeyPath, key: str) -> bool:
    """A computed field that another file or a flag sets is still a mistake: that would have no effect."""
    value = node.entries[key]
    if key in section.computed:
        return any(head.source is value.source for head in _heads(context.merger, node, path))
    builder = getattr(section.cls, "builder", None)
    if key != "_builder_" or not isinstance(builder, str):
        return False
    if given_value(value) != builder:
        message = f"`{section.name}` has the builder `{builder}`, which a config cannot change"
        context.report.error("invalid-value", message, value, f"name a subclass with another builder in `{CLASS_KEY}`")
    return True


def _is_saved_none(merger: Merger, value: Node, shape: Shape) -> bool:
    """Whether an instance held None against its type. Only a writer has cause to name the schema's own class."""
    if type(value) is not ScalarNode or value.text != "null" or not is_null(value):
        return False
    root = merger.catalog.root
    if not isinstance(shape, Leaf | Items | Keyed):
        return False
    if not (isinstance(root, Section) and isinstance(merger.root, MappingNode)):
        return False
    heads = _heads(merger, merger.root, ())
    return any(head.source is value.source and root.is_named(given_value(head)) for head in heads)


def _heads(merger: Merger, node: MappingNode, path: KeyPath) -> list[Node]:
    """Each `_target_` that a layer has given this section."""
    if CLASS_KEY not in node.entries:
        return []
    earlier = [head for at, head in merger.merged().overridden if at == (*path, CLASS_KEY)]
    return [node.entries[CLASS_KEY], *earlier]
