"""Decodes leaves, containers, and the wrappers around other shapes."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from enum import Enum
from typing import Any

from setpoint.diagnostics.report import NotAllowed
from setpoint.diagnostics.spans import ENVIRONMENT
from setpoint.engine.decode.context import Decoding
from setpoint.engine.decode.sections import broken_bounds, decode_section
from setpoint.engine.decode.unions import decode_inside
from setpoint.engine.forms import CALL_KEY, given_value, is_dumped_value
from setpoint.formats.nodes import (
    PLAIN,
    QUOTED,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
)
from setpoint.formats.untyped import NULLS, is_blank, is_computed, is_null, is_quoted, items_in, read_key, read_untyped
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.encoder import as_scalar
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import (
    ANY_DICT,
    ANY_LIST,
    FAILED,
    REQUIRED,
    UNTYPED,
    Items,
    Keyed,
    Leaf,
    Marked,
    Named,
    Nullable,
    Sentinel,
    Shape,
    Targeted,
    Unreadable,
)
from setpoint.values.bases import Tagged, is_subclass
from setpoint.values.config import Config, placed
from setpoint.values.trees import contains, spell


def decode_leaf(context: Decoding, node: Node, leaf: Leaf, path: KeyPath) -> Any:
    if type(node) is ScalarNode:
        text = node.text
        if node.style == PLAIN and text in NULLS and not (text and leaf.choices):
            return context.mistakes.unfit(node, leaf, path)
        if node.style == WORD and leaf.cls in (int, float, bool) and is_quoted(text):
            text = text[1:-1]
        if leaf.is_alike and node.style == WORD and text.startswith(("[", "{")):  # an override's own spelling
            value = _decode_leaf_data(context.trial(), node, leaf, path)
            if value is not FAILED:
                with suppress(Exception):  # a type that reads brackets itself tells `(1, None)` from `[1, "None"]`
                    own = leaf.parse(text)
                    value = own if leaf.is_alike(own, value) else value
                return value
    elif type(node) is ValueNode and _takes_as_it_is(leaf, node.value):
        return node.value
    elif type(node) is ValueNode and (plain := as_scalar(node.value, context.merger.catalog)) is not None:
        text = spell(plain)
    else:
        return _decode_leaf_data(context, node, leaf, path)

    if not text and leaf.is_path and not _is_written_as_empty(node):
        return context.mistakes.empty_path(node, path)
    try:
        value = leaf.parse(text)
    except Exception as error:
        return context.mistakes.unparsed(node, leaf, path, error)
    if type(value) not in BASIC and not isinstance(value, Enum | os.PathLike):
        context.merger.notes.uncacheable += 1  # the program may change the object in place
    return value


def _is_written_as_empty(node: Node) -> bool:
    """Whether a file or the program says `""`. In a flag or from a reference, it is a variable that was not set."""
    if isinstance(node, ValueNode):
        return not node.line
    return isinstance(node, ScalarNode) and node.style == QUOTED and node.source.rank < ENVIRONMENT


def _decode_leaf_data(context: Decoding, node: Node, leaf: Leaf, path: KeyPath) -> Any:
    """Some types may also be written as a list, a mapping or a tagged value."""
    mapping = None if leaf.is_given else context.merger.mapping(node, UNTYPED)
    if mapping and is_dumped_value(mapping):
        from setpoint.engine.targets.dumps import decode_dumped

        return decode_dumped(context, mapping, leaf, path)
    if not leaf.parse_data or is_null(node):
        return context.mistakes.unfit(node, leaf, path)
    context.merger.notes.uncacheable += 1
    data = decode_untyped(context, node, UNTYPED, path)
    if contains(data, Sentinel):
        return FAILED
    try:
        return leaf.parse_data(data)
    except Exception as error:
        return context.mistakes.unparsed(node, leaf, path, error)


def _takes_as_it_is(leaf: Leaf, value: object) -> bool:
    """A `NewType` or an alias that has a codec cannot recognise its values, so it reads only text."""
    if leaf.holds(value):
        return True
    return not (leaf.choices or isinstance(leaf.cls, type) or isinstance(value, str))


def decode_named(context: Decoding, node: Node, shape: Named, path: KeyPath) -> Any:
    found = None if is_null(node) else given_value(node)
    if isinstance(found, str):
        base = shape.base or shape.returns
        try:
            found = context.merger.notes.allow_list.find(found, Targeted(None if base is object else base))
        except NotAllowed as refusal:
            return context.mistakes.not_allowed(node, refusal)
    if not shape.holds(found):
        return _decode_leaf_data(context, node, shape, path)
    return found


def decode_untyped(context: Decoding, node: Node, shape: Shape, path: KeyPath) -> Any:
    if type(node) is ScalarNode and node.style != WORD:
        if node.style == PLAIN and node.text == "None" and not node.source.scalars:
            context.mistakes.none_as_text(node, path)
        return read_untyped(node)
    if type(node) is ValueNode and not isinstance(node.value, dict | list | Draft):
        return node.value

    opened = node if type(node) is MappingNode else context.opened(node, shape, path)
    if isinstance(opened, MappingNode):
        if opened.form:
            return decode_section(context, opened, opened.form, path)
        if CALL_KEY in opened.entries and is_dumped_value(opened) and context.merger.catalog.root is not UNTYPED:
            context.mistakes.untyped_dump(opened, path)
        return decode_keyed(context, opened, ANY_DICT, path)
    if isinstance(opened, SequenceNode):
        return decode_items(context, opened, ANY_LIST, path)
    if isinstance(opened, TaggedNode):
        return Tagged(opened.tag, context.decode(opened.node, shape, path))
    if isinstance(opened, ScalarNode):
        return read_untyped(opened)
    return FAILED


def decode_unreadable(context: Decoding, node: Node, shape: Unreadable, path: KeyPath) -> Any:
    if context.in_target and shape.cls is None:  # the callable is the only judge of a type that we cannot see
        return decode_untyped(context, node, UNTYPED, path)
    if isinstance(node, ValueNode) and (type(node.value) not in BASIC or (shape.cls is None and not node.line)):
        return node.value
    return context.mistakes.unreadable(node, shape, path, in_target=bool(context.in_target))


def decode_nullable(context: Decoding, node: Node, shape: Nullable, path: KeyPath) -> Any:
    if is_null(node):
        if is_blank(node):
            context.mistakes.commented_out(node, path)
        return None
    if type(node) is ScalarNode and node.style == WORD and is_quoted(node.text):
        inner = node.text[1:-1]
        if is_null(ScalarNode(inner, WORD, node.source)):  # the quotes are there to keep it a word
            node = ScalarNode(inner, QUOTED, *node.position)
    return context.decode(node, shape.inner, path)


def decode_marked(context: Decoding, node: Node, shape: Marked, path: KeyPath) -> Any:
    if shape.secret:
        context.merger.mark_secret(node, path)
    errors = context.report.errors
    if "pydantic" in sys.modules:
        value = decode_inside(context, node, shape, path)
    else:
        value = context.decode(node, shape.inner, path)
    if value is FAILED or value is None or context.report.errors > errors or node.source.name == "default":
        return value
    if broken := broken_bounds(shape, value):
        return context.mistakes.out_of_range(node, broken[0], path)
    return value


def decode_items(context: Decoding, node: Node, shape: Items, path: KeyPath) -> Any:
    if shape.names:  # a reference or a target's argument has not been merged with this shape
        node = context.merger.usual_spelling(None, node, shape, path)
    opened = context.opened(node, shape, path)
    if opened is None:
        return FAILED
    if isinstance(opened, TaggedNode) and opened.tag == "!!python/tuple":
        opened = opened.node
    if not isinstance(opened, SequenceNode):
        return context.mistakes.unfit(node, shape, path)
    shapes = shape.shapes_for(len(opened.items))
    if shapes is None:
        return context.mistakes.wrong_length(opened, shape, path)

    items = []
    written = opened.items if type(shape.item) is Leaf or shape.fixed else items_in(opened)
    for index, item in enumerate(written):
        if shape.names and given_value(item) is REQUIRED:
            at = MappingNode({}, {}, *opened.position)
            items.append(context.mistakes.missing(at, (*path, shape.names[index]), shapes[index]))
        else:
            items.append(context.decode(item, shapes[index], (*path, str(index))))
    try:
        built = shape.build(items)
    except TypeError:
        return context.mistakes.unfit(node, shape, path, "the items of a set cannot be lists or mappings")
    if context.redactor.strict and isinstance(built, set | frozenset):
        context.redactor.cover_whole(path)
    return built


def decode_keyed(context: Decoding, node: Node, shape: Keyed, path: KeyPath) -> Any:
    mapping = context.mapping(node, shape, path)
    if mapping is None:
        return FAILED
    values: dict[Any, Any] = {}
    spellings: dict[Any, str] = {}
    for text, item in mapping.entries.items():
        name = mapping.keys.get(text) or ScalarNode(text, WORD, item.source)
        if shape.key is UNTYPED and type(name) is ScalarNode:
            key = read_key(name)
        else:
            key = _decode_key(context, name, shape.key, path)
        if spellings.setdefault(key, text) != text and key is not FAILED:
            context.mistakes.same_key(mapping, spellings[key], text)
        values[key] = context.decode(item, shape.value, (*path, text))
        if context.redactor.strict and str(as_scalar(key, context.merger.catalog)) != text:
            context.redactor.cover_whole(path)
    if FAILED in values:
        return FAILED
    if is_subclass(shape.build, Config):
        return placed(values, mapping, path, context.merger.options.allow_targets)
    return shape.build(values)


def _decode_key(context: Decoding, node: Node, shape: Shape, path: KeyPath) -> Any:
    if shape is UNTYPED:
        return getattr(node, "value", FAILED)
    if isinstance(node, ScalarNode) and node.style == PLAIN and isinstance(shape, Leaf):
        node = ScalarNode(node.text, QUOTED, *node.position)  # `null:` is a fine key
    if isinstance(node, ScalarNode) and is_computed(node):
        node = ScalarNode(node.text, node.style, node.source.verbatim(), node.line, node.column, node.length)
    trial = context.trial()
    key = trial.decode(node, shape, path)
    context.report.extend(found.replace(message=f"a key of {found.message}") for found in trial.report.findings)
    return _hashable(key)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
