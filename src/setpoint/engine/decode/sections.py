"""Decodes a section into a draft, once it is known which class the section is."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.allow_list import NotAllowed
from setpoint.engine.decode.context import Decoding
from setpoint.engine.decode.instances import decode_instance
from setpoint.engine.forms import declared_form, given_value, member_named
from setpoint.engine.merge.class_changes import for_class, section_named
from setpoint.engine.navigation import AT_DEFAULT, Cursor
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.codecs.basic import STR
from setpoint.schema.queries import descends, takes_class
from setpoint.schema.sections import Draft, Section, Variants
from setpoint.schema.shapes import CLASS_KEY, FAILED, REQUIRED


def decode_variants(context: Decoding, node: Node, shape: Variants, path: KeyPath) -> Any:
    if isinstance(node, ValueNode) and any(section.holds(node.value) for section in shape.sections):
        return decode_instance(context, node, shape, path)
    mapping = context.mapping(node, shape, path)
    if mapping is None:
        return FAILED
    member = declared_form(shape, mapping)
    if shape.tag in mapping.entries:
        tag = context.decode(mapping.entries[shape.tag], shape.selector, (*path, shape.tag))
        if tag is FAILED:
            return FAILED
        named = member_named(shape, tag)
        if named and not (isinstance(member, Section) and member.derives_from(named)):
            member, mapping = named, MappingNode(mapping.entries, mapping.keys, *node.position)
    if not isinstance(member, Section):
        return context.mistakes.missing(mapping, (*path, shape.tag), shape.selector)
    return decode_section(context, mapping, member, path)


def decode_section(context: Decoding, node: Node, section: Section, path: KeyPath) -> Any:
    if isinstance(node, ValueNode) and section.holds(node.value):
        return decode_instance(context, node, section, path)
    if section.respell:
        node = context.merger.usual_spelling(None, node, section, path)
    mapping = context.mapping(node, section, path)
    if mapping is None:
        return FAILED
    if mapping.form is None:  # which section it is was not known when it was merged
        merged = context.merger.merge(None, mapping, section, path)
        assert isinstance(merged, MappingNode)
        mapping = merged

    names_class = CLASS_KEY in mapping.entries and takes_class(section)
    if names_class:
        mapping = _as_named_class(context, mapping, section, path)
        if mapping is None:
            return FAILED
    if mapping.form is not section and descends(mapping.form, section):
        section = mapping.form

    values = _field_values(context, mapping, section, path)
    for key in mapping.entries:
        if key in section.fields or section.inline or (names_class and key == CLASS_KEY):
            continue
        if section.extra is None:
            context.mistakes.unknown(mapping, section, path, key)
        else:
            values[key] = context.decode(mapping.entries[key], section.extra, (*path, key))
    return Draft(section, values, mapping, path)


def _field_values(context: Decoding, mapping: MappingNode, section: Section, path: KeyPath) -> dict[str, Any]:
    values: dict[str, Any] = {}
    entries, inline = mapping.entries, section.inline
    for name, field in section.fields.items():
        if field is inline:
            continue
        inner = (*path, name)
        node = entries.get(name) or context.merger.default(field, inner)
        if node is None:
            if field.default is REQUIRED:
                values[name] = context.mistakes.missing(mapping, inner, field.shape)
            continue
        if type(node) is ValueNode and node.value is field.default and node.source is not DEFAULT:
            node = ValueNode(node.value, AT_DEFAULT, trusted=node.trusted)  # the class's own defaults pass
        values[name] = context.decode(node, field.shape, inner)
    if inline and (inlined := context.merger.inlined(mapping, section, path)):
        values[inline.name] = context.decode(inlined, inline.shape, path)
    return values


def _as_named_class(context: Decoding, node: MappingNode, declared: Section, path: KeyPath) -> MappingNode | None:
    """The mapping as the class that its `_target_` names, or None once the mistake is reported."""
    merger, head = context.merger, node.entries[CLASS_KEY]
    if context.raw and is_computed(head):
        return node
    named = given_value(head)
    if not isinstance(named, type):
        named = context.decode(head, STR, (*path, CLASS_KEY))
    if named is FAILED:
        return None
    try:
        section_named(merger, named, declared, node.form)
    except NotAllowed as refusal:
        if "unknown-key" in context.report.tolerate:  # the key may be there for another tool
            context.mistakes.unknown(node, declared, path, CLASS_KEY)
            return node
        context.mistakes.not_allowed(head, refusal)
        return None
    restart = for_class(merger, Cursor(path, node, declared), ValueNode(named, head))
    return merger.restarted(restart, path) if restart else node
