"""Decodes a section: its keys become a draft, and an instance that the program gives is checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.report import NotAllowed
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.decode.context import Decoding
from setpoint.engine.forms import declared_form, given_value, member_named
from setpoint.engine.merge.class_changes import for_class, section_named
from setpoint.engine.navigation import AT_DEFAULT, Cursor
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.codecs.basic import FLOAT, STR
from setpoint.schema.encoder import COLLECTIONS, as_scalar, stored_values
from setpoint.schema.queries import descends, is_secret, sections_of, takes_class
from setpoint.schema.sections import Draft, Section, Variants
from setpoint.schema.shapes import (
    CLASS_KEY,
    FAILED,
    REQUIRED,
    UNTYPED,
    Either,
    Items,
    Keyed,
    Leaf,
    Marked,
    Shape,
    is_optional,
    wrappers,
)
from setpoint.values.trees import spell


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
    if not isinstance(member, Section) and shape.default:
        return decode_section(context, mapping, shape.default, path)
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

    if path in context.merger.notes.rebuilt:
        mapping = context.merger.with_arguments(mapping, path)
    if names_class:
        from setpoint.engine.targets.dumps import as_given

        mapping = as_given(context, mapping, section, path)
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
    fields = section.fields
    if context.merger.options.is_probe:
        fields = {name: fields[name] for name in entries if name in fields}
    for name, field in fields.items():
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


def decode_instance(context: Decoding, node: ValueNode, shape: Shape, path: KeyPath) -> Any:
    """An instance of the schema, or a part of one, is used as it is. It is still checked."""
    is_from_reference = bool(node.line)
    if node.source is not DEFAULT and shape is not UNTYPED and not is_from_reference:
        _InstanceCheck(context, node).check(node.value, shape, path)
    return node.value


def broken_bounds(shape: Marked, value: object) -> list[object]:
    if not shape.bounds:
        return []
    from setpoint.schema.bounds import holds

    return [bound for bound in shape.bounds if not holds(bound, value)]


class _InstanceCheck:
    """A wrong type is only a warning, since `__post_init__` may have changed it on purpose."""

    def __init__(self, context: Decoding, instance: ValueNode) -> None:
        self._context = context
        self._navigator = context.merger
        self._instance = instance

    def check(self, value: Any, shape: Shape, path: KeyPath) -> None:
        node = self._instance
        if value is not node.value:
            node = ValueNode(value, node, trusted=True)
        if len(path) > MAX_NESTING:
            raise too_deep(node)
        if is_secret(shape):
            self._navigator.mark_secret(node, path)
        if value is None and is_optional(shape):
            return

        bare = shape
        for wrapper in wrappers(shape):
            bare = wrapper.inner
            if isinstance(wrapper, Marked):
                for bound in broken_bounds(wrapper, value):
                    self._context.mistakes.out_of_range(node, bound, path)
        if not self._fits(value, bare):
            self._context.mistakes.wrong_type(node, shape, path)
        elif isinstance(bare, Either):
            self.check(value, next(member for member in bare.members if self._fits(value, member)), path)
        else:
            for part, inner, inner_path in self._parts(value, bare, path):
                self.check(part, inner, inner_path)

    def _fits(self, value: Any, shape: Shape) -> bool:
        """Whether the value is of the right kind, whatever it holds."""
        return any(self._fits_bare(value, option) for option in shape.alternatives())

    def _fits_bare(self, value: Any, shape: Shape) -> bool:
        if isinstance(shape, Leaf):
            return self._fits_leaf(value, shape)
        if isinstance(shape, Items):
            return isinstance(value, COLLECTIONS) and shape.shapes_for(len(value)) is not None
        if isinstance(shape, Keyed):
            return isinstance(value, Mapping)
        if isinstance(shape, Section | Variants):
            return any(section.could_build(value) for section in sections_of(shape))
        return True

    def _fits_leaf(self, value: Any, leaf: Leaf) -> bool:
        can_tell = leaf.choices or isinstance(leaf.cls, type) or leaf.cls is None
        if not can_tell or leaf.holds(value):
            return True
        if hasattr(value, "dtype"):  # one of numpy's scalars
            value = as_scalar(value, self._navigator.catalog)
        return leaf.holds(value) or (leaf is FLOAT and type(value) is int)

    def _parts(self, value: Any, shape: Shape, path: KeyPath) -> Iterator[tuple[Any, Shape, KeyPath]]:
        """The arguments of `check` for each part. A field at its own default is the class's business."""
        if isinstance(shape, Items):
            for index, (item, inner) in enumerate(zip(value, shape.shapes_for(len(value)) or [], strict=True)):
                yield item, inner, (*path, str(index))
        elif isinstance(shape, Keyed):
            for key, item in value.items():
                yield item, shape.value, (*path, spell(key))
        elif isinstance(shape, Section | Variants):
            section = self._navigator.section_for(type(value), shape) or sections_of(shape)[0]
            if section.validates:
                return
            values = value if isinstance(value, dict) else stored_values(value, section)
            for name, item in values.items():
                field = section.fields.get(name)
                if field and item is not field.default:
                    yield item, field.shape, path if field is section.inline else (*path, name)
