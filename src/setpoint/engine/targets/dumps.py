"""Reads what Megatron-LM's writer puts in a file for Python objects. Nothing that it names is called.

| Written | Is |
|---|---|
| `{_target_: torch.bfloat16, _call_: false}` | that dtype, function or class |
| `{_target_: pkg.Backend, _call_: true, _args_: [1], _name_: flash}` | a member of an enum |
| `{_target_: pkg.init, _partial_: true, _args_: [], std: 0.02}` | a `functools.partial` |
| `_builder_`, and fields with `init=False`, beside a section's `_target_` | what the class supplies itself |
"""

from __future__ import annotations

from enum import Enum
from typing import Any

from setpoint.engine.decode.context import Decoding
from setpoint.engine.forms import CALL_KEY, enum_of, given_value, untyped_value
from setpoint.engine.merge.merger import Merger
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode
from setpoint.schema.codecs.basic import BASIC, STR
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import ANY_LIST, CLASS_KEY, FAILED, Leaf, Named, Sentinel, Targeted
from setpoint.values.bases import TargetBase
from setpoint.values.trees import contains

_MEMBER_KEYS = frozenset({CLASS_KEY, CALL_KEY, "_args_", "_name_"})


def decode_dumped(context: Decoding, node: MappingNode, leaf: Leaf, path: KeyPath) -> Any:
    """For a mapping that passes `is_dumped_value`, and a leaf that takes one."""
    if enum := enum_of(leaf):
        return _member(context, node, leaf, enum, path)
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
    if "_args_" in node.entries and all(type(member.value) in BASIC for member in enum):
        spellings += getattr(context.merger.try_open(node.entries["_args_"], ANY_LIST), "items", [])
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


def _partial(context: Decoding, node: MappingNode, leaf: Leaf, path: KeyPath) -> Any:
    target = context.decode(node, Targeted(None), path)
    if not isinstance(target, TargetBase):  # it has failed, or is to stay as it was written
        return target
    if contains(target._arguments, Sentinel):
        return FAILED
    if contains(target._arguments, TargetBase | Draft):
        remedy = "one of its arguments would have to be built; declare the field as a `Target`"
        return context.mistakes.unfit(node, leaf, path, remedy)
    return target.build()


def is_supplied_by_class(context: Decoding, node: MappingNode, section: Section, path: KeyPath, key: str) -> bool:
    """Whether a key that is no field only records what the class has itself. One set on purpose is a mistake."""
    value = node.entries[key]
    if key in section.computed:
        heads = [node.entries[CLASS_KEY], *_overridden(context.merger, (*path, CLASS_KEY))]
        return any(head.source is value.source for head in heads)
    builder = getattr(section.cls, "builder", None)
    if key != "_builder_" or not isinstance(builder, str):
        return False
    if given_value(value) != builder:
        message = f"`{section.name}` has the builder `{builder}`, which a config cannot change"
        context.report.error("invalid-value", message, value, f"name a subclass with another builder in `{CLASS_KEY}`")
    return True


def _overridden(merger: Merger, path: KeyPath) -> list[Node]:
    return [node for at, node in merger.merged().overridden if at == path]
