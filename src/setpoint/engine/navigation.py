"""Walks nodes and shapes side by side, opening Python values and inline words on the way."""

from __future__ import annotations

import os
from collections import abc
from collections.abc import Iterator
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.engine.state import LoadState
from setpoint.formats.nodes import (
    ITEM,
    QUOTED,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
)
from setpoint.formats.untyped import is_computed, is_null, is_spelling_of
from setpoint.schema.annotations import is_secret_class
from setpoint.schema.codecs.basic import spell
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.encoder import COLLECTIONS, Fields, section_for, stored_values
from setpoint.schema.queries import class_name, descends, named_tuple_of, takes_class
from setpoint.schema.sections import Call, Draft, Field, Section, Variants
from setpoint.schema.shapes import (
    CLASS_KEY,
    NAME,
    OMITTED,
    REQUIRED,
    UNTYPED,
    Items,
    Keyed,
    Shape,
    Targeted,
    as_index,
    unmarked,
)
from setpoint.values.bases import ConfigBase, TaggedBase, TargetBase

AT_DEFAULT = Span(DEFAULT)
_MAPPINGS = (Section, Variants, Keyed, Targeted)
_NO_TEXT = (int, float, bool, type(None))


class Navigator:
    """Reads the tree of a load. It holds nothing itself, so a trial can have one with a report of its own."""

    def __init__(self, state: LoadState, report: Report) -> None:
        self.state = state
        self.catalog = state.catalog
        self.report = report

    def section_for(self, cls: object, shape: Shape) -> Section | None:
        if section := section_for(cls, shape, self.catalog):
            self.state.include(section)
        return section

    def call(self, function: Any) -> Call:
        call = self.catalog.call(function)
        self.state.include(call)
        return call

    def default(self, field: Field, path: KeyPath) -> Node | None:
        """A field's default. A factory that is the section's own class is not called: its fields speak for it."""
        if field.factory is not None:
            if section := self.section_for(field.factory, field.shape):
                return MappingNode({}, {}, DEFAULT, form=section)
            results = self.state.factory_results
            try:
                if (field, path) not in results:
                    results[field, path] = ValueNode(field.factory(), AT_DEFAULT, trusted=True)
            except Exception as error:
                reason = self.state.redactor.scrub(f"{type(error).__name__}: {error}")
                raise Fatal("invalid", f"the default of `{dotted(path)}` failed with {reason}") from None
            return self.with_references(results[field, path], field.shape)
        if field.default is REQUIRED:
            shape = unmarked(field.shape)
            return MappingNode({}, {}, DEFAULT, form=shape) if isinstance(shape, Section) else None
        if field.default is OMITTED:
            return None
        return self.with_references(ValueNode(field.default, AT_DEFAULT, trusted=True), field.shape)

    def with_references(self, node: Node, shape: Shape, depth: int = 0) -> Node:
        """A Python value in which `${run:dir}` is a reference. Other text is one only if the dialect says so."""
        if not isinstance(node, ValueNode) or type(node.value) in _NO_TEXT or depth > MAX_NESTING:
            return node
        computes = self.state.loader.dialect.computes_defaults
        if isinstance(node.value, str | os.PathLike):
            scalar = ScalarNode(str(node.value), QUOTED, node.source)
            return scalar if FOLDER_REFERENCE in scalar.text or (computes and is_computed(scalar)) else node
        opened = self.try_open(node, shape) if computes or self.state.loader.run else node
        if not isinstance(opened, MappingNode | SequenceNode):
            return node
        form = self.form(shape, opened)
        parts = (
            opened.entries if isinstance(opened, MappingNode) else {str(n): item for n, item in enumerate(opened.items)}
        )
        made = {k: self.with_references(v, (form.child(k) or (k, UNTYPED))[1], depth + 1) for k, v in parts.items()}
        if all(made[key] is part for key, part in parts.items()):
            return node
        if isinstance(opened, SequenceNode):
            return SequenceNode(list(made.values()), *opened.position)
        return MappingNode(made, opened.keys, *opened.position, form=opened.form)

    def open(self, node: Node, shape: Shape) -> Node:
        """A Python container or a word such as `[1, 2]` as a mapping or a sequence; any other node as it is.

        Raises InlineError, a ValueError, for a word that is not well formed.
        """
        if type(node) is MappingNode:
            return node
        if type(node) is ValueNode:
            node = self._open_value(node, shape)
        elif type(node) is ScalarNode and _spells_container(node, shape):
            from setpoint.formats.inline import parse_inline

            opened = parse_inline(node)
            first = opened.items[0] if isinstance(opened, SequenceNode) and opened.items else None
            # `${names}` may stand for the whole list, which only its value can tell.
            return node if isinstance(first, ScalarNode) and first.text == node.text and is_computed(node) else opened
        if type(node) is not MappingNode and (targeted := targeted_of(shape, inline=True)):
            from setpoint.engine.target_spelling import named_target

            return named_target(self, node, targeted, shape)
        return node

    def try_open(self, node: Node, shape: Shape) -> Node:
        """As `open`, but a malformed word is returned as it is, for the decoder to report."""
        try:
            return self.open(node, shape)
        except ValueError:
            return node

    def _open_value(self, node: ValueNode, shape: Shape) -> Node:
        value, at = node.value, node.position
        if isinstance(value, COLLECTIONS):
            return SequenceNode([ValueNode(item, node, trusted=node.trusted) for item in value], *at)
        if isinstance(value, TaggedBase):
            return TaggedNode(value.tag, ValueNode(value.value, node, trusted=node.trusted))
        form, trusted = self.section_for(type(value), shape), node.trusted
        places = value._places if isinstance(value, ConfigBase) else {}
        if isinstance(value, TargetBase):
            value, trusted = {(targeted_of(shape) or Targeted(None)).key: value._callable} | value._arguments, True
        elif form is not None:
            value, trusted = stored_values(value, form), True
        elif isinstance(value, Draft | Fields):  # another class can still read its values, as it would a mapping's
            form, trusted = value.section if descends(value.section, shape) else None, False
            value = value.section.spliced(value.values) if isinstance(value, Draft) else value
        elif not isinstance(value, abc.Mapping):
            return node
        self.state.may_hide_classes |= form is not None
        mapping = MappingNode({}, {}, *at, form=form)
        keyed = self.declared_form(shape, mapping)
        for key, item in value.items():
            text = spell(format_choice(key))
            if node.trusted and isinstance(keyed, Keyed):  # merging respells only the upper layer's keys
                text = (keyed.child(text) or (text,))[0]
            key_at, item_at = places.get(key, (node, node))
            mapping.entries[text] = (
                ValueNode(item, node, trusted=trusted) if item_at is node else _as_typed(item, item_at, trusted)
            )
            mapping.keys[text] = ValueNode(key, key_at, trusted=trusted)
        return mapping

    def form(self, shape: Shape, node: Node) -> Shape:
        """`declared_form`, and for a target the parameters of its callable, if that can be imported."""
        form = self.declared_form(shape, node)
        head = node.entries.get(form.key) if isinstance(form, Targeted) and isinstance(node, MappingNode) else None
        if head is None or not isinstance(form, Targeted) or (form.registry and form.registry._whole_node):
            return form
        from setpoint.engine.admission import Inadmissible

        named = head.text if isinstance(head, ScalarNode) else getattr(head, "value", None)
        try:
            return self.call(named if callable(named) else self.state.admission.find(str(named), form))
        except Inadmissible:
            return form

    def inlined(self, node: MappingNode, section: Section, path: KeyPath) -> Node | None:
        """The keys that belong to a section's inline field, over that field's default."""
        field = section.inline
        assert field is not None
        entries = {key: child for key, child in node.entries.items() if not section.matches(key)}
        held = entries.pop(field.name) if isinstance(entries.get(field.name), ValueNode) else self.default(field, path)
        if not entries and held is not None:
            return held
        below = self.try_open(held, field.shape) if held else None
        if isinstance(below, MappingNode):
            return MappingNode(below.entries | entries, node.keys, *node.position, form=below.form)
        return MappingNode(entries, node.keys, *node.position)

    def declared_form(self, shape: Shape, node: Node) -> Shape:
        """The one bare shape that a mapping or a sequence stands for, or UNTYPED if that is not yet clear."""
        if isinstance(node, MappingNode) and node.form is not None:
            return node.form  # type: ignore[no-any-return]
        if shape is UNTYPED:
            return shape
        kinds = _MAPPINGS if isinstance(node, MappingNode) else Items
        fitting = [option for option in shape.alternatives() if isinstance(option, kinds)]
        if len(fitting) != 1:
            return UNTYPED
        if isinstance(fitting[0], Variants) and isinstance(node, MappingNode):
            return chosen(fitting[0], node) or fitting[0]
        return fitting[0]

    def child(self, node: Node, shape: Shape, key: str, path: KeyPath) -> tuple[str, Node | None, Shape] | None:
        """The spelling, node and shape of what `key` names in `node`. A field that nothing set gives its default."""
        node = self.try_open(node, shape)
        if isinstance(node, TaggedNode):
            return self.child(node.node, shape, key, path)
        form = self.form(shape, node)
        if isinstance(form, Section) and form.inline and isinstance(node, MappingNode) and not form.matches(key):
            inlined = self.inlined(node, form, path)
            return self.child(inlined, form.inline.shape, key, path) if inlined else None
        found = self.spelling(shape, form, key)
        if found is None and not path and key in self.state.loader.dialect.hidden_keys:
            found = key, UNTYPED  # no schema declares it
        if found is None:
            return None
        key, inner = found
        if isinstance(node, SequenceNode):
            index = as_index(key)
            if index is None or not -len(node.items) <= index < len(node.items):
                return None
            return str(index % len(node.items)), node.items[index], inner
        if not isinstance(node, MappingNode):
            return None
        if key in node.entries:
            return key, node.entries[key], inner
        if isinstance(form, Section) and key in form.fields:
            return key, self.default(form.fields[key], (*path, key)), inner
        if isinstance(form, Section) and inner is NAME and key == CLASS_KEY and takes_class(form):
            return key, ValueNode(class_name(form), node), inner
        return None

    def spelling(self, shape: Shape, form: Shape, key: str) -> tuple[str, Shape] | None:
        """`form.child`, where a callable's parameters leave room for the keys that describe the target."""
        if isinstance(form, Call) and not form.matches(key) and (targeted := targeted_of(shape)):
            return targeted.child(key)
        if key == CLASS_KEY and takes_class(form):
            return key, NAME
        return form.child(key)

    def locate(self, node: Node | None, shape: Shape, path: KeyPath) -> tuple[KeyPath, Node | None, Shape] | None:
        spelt: KeyPath = ()
        for key in path:
            found = self.child(node, shape, key, spelt) if node else None
            if found is None:
                return None
            spelt, node, shape = (*spelt, found[0]), found[1], found[2]
        return spelt, node, shape

    def find(self, path: KeyPath) -> tuple[KeyPath, Node | None, Shape] | None:
        """Locate a key in the merged tree."""
        return self.locate(self.state.root, self.catalog.root, path)

    def default_at(self, path: KeyPath) -> Node | None:
        found = self.locate(self.state.defaults, self.catalog.root, path)
        return found[1] if found else None

    def nodes_within(self, node: Node) -> Iterator[Node]:
        """A node and all that it holds."""
        pending = [node]
        while pending:
            yield (node := pending.pop())
            node = self.try_open(node, UNTYPED) if isinstance(node, ValueNode) else node
            if isinstance(node, TaggedNode):
                pending.append(node.node)
            elif isinstance(node, MappingNode | SequenceNode):
                pending += node.entries.values() if isinstance(node, MappingNode) else node.items

    def mark_secret(self, node: Node, path: KeyPath | None = None) -> None:
        """Keep a node's text out of every report and, given its path, its value out of all output."""
        redactor = self.state.redactor
        if path is not None:
            redactor.paths.add(path)
        for part in self.nodes_within(node):
            redactor.spans.add(part)
            if isinstance(part, ScalarNode):
                redactor.texts.add(part.text)
            elif isinstance(part, ValueNode) and part.value is not None:
                redactor.texts.add(
                    str(part.value.get_secret_value() if is_secret_class(type(part.value)) else part.value)
                )


def chosen(variants: Variants, node: MappingNode) -> Section | None:
    """The member that a mapping's own tag names."""
    tag = next((value for key, value in node.entries.items() if fold(key) == fold(variants.tag)), None)
    return member_named(variants, tag.text if isinstance(tag, ScalarNode) else getattr(tag, "value", None))


def member_named(variants: Variants, tag: Any) -> Section | None:
    try:
        return variants.member(variants.selector.parse(spell(format_choice(tag))))
    except ValueError:
        return None


def takes_mapping(shape: Shape) -> bool:
    return any(isinstance(option, _MAPPINGS) for option in shape.alternatives())


def targeted_of(shape: Shape, *, inline: bool = False) -> Targeted | None:
    """With `inline`, a wrapper stands for the target that shares its mapping."""
    for option in shape.alternatives():
        if inline and isinstance(option, Section) and option.inline:
            return targeted_of(option.inline.shape)
        if isinstance(option, Targeted):
            return option
    return None


def _as_typed(value: object, at: Node, trusted: bool) -> Node:
    """A loaded value with the spelling that it had, since `3.10` may be due as text."""
    if type(value) is list and type(at) is SequenceNode and len(value) == len(at.items):
        items = [_as_typed(item, place, trusted) for item, place in zip(value, at.items, strict=True)]
        return SequenceNode(items, *at.position)
    if is_spelling_of(value, at):
        return at
    return ValueNode(value, at, trusted=trusted)


def _spells_container(node: ScalarNode, shape: Shape) -> bool:
    text = node.text.strip()
    first = text[:1]
    if node.style == ITEM or (node.style != WORD and first not in ("(", "[")):
        return False
    options = list(shape.alternatives())
    if UNTYPED in options and node.style == WORD and first + text[-1:] in ("[]", "{}"):
        return True
    if first == "{":
        return takes_mapping(shape) or named_tuple_of(shape) is not None
    if not any(isinstance(option, Items) for option in options):
        return False
    # Beside other members, only brackets say "list"; the decoder tries the bare form if no other accepts it.
    if len(options) > 1:
        return first in ("(", "[") and node.style != QUOTED
    return not is_null(node)
