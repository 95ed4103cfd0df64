"""Walks nodes and shapes side by side, opening Python values and inline words on the way."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, FLAGS, Span
from setpoint.engine.forms import (
    as_it_was_typed,
    children_of,
    declared_form,
    given_value,
    index_in,
    keys_of,
    opened_word,
    revealed,
    spells_container,
    targeted_of,
)
from setpoint.engine.merged import Merged, Rebuilt
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.nodes import (
    QUOTED,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
)
from setpoint.formats.untyped import is_computed, is_switch, items_in
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.encoder import COLLECTIONS, Fields, section_for, stored_values
from setpoint.schema.own_code import classes_with_code, runs_code
from setpoint.schema.queries import class_name, descends, is_secret, markers_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Call, Draft, Field, Section
from setpoint.schema.shapes import (
    CLASS_KEY,
    NAME,
    OMITTED,
    REQUIRED,
    UNTYPED,
    Keyed,
    Leaf,
    Shape,
    Targeted,
    is_tyro_missing,
    unmarked,
)
from setpoint.values.bases import Tagged, TargetBase
from setpoint.values.config import Config
from setpoint.values.trees import spell

if TYPE_CHECKING:
    from setpoint.engine.targets.spellings import TargetSpellings

AT_DEFAULT = Span(DEFAULT)
_EMPTY_CONTAINERS = (list, dict, set, tuple)
_NO_TEXT = (int, float, bool, type(None))


class Cursor(NamedTuple):
    """A place in a tree: its key, the node that gives it a value if any does, and its declared shape."""

    path: KeyPath
    node: Node | None
    shape: Shape


class Navigator:
    """Reads a merged tree. What it learns goes into its own notes and its own report, and not into the `Merged`."""

    def __init__(self, merged: Merged, report: Report | None = None) -> None:
        self.options = merged.options
        self.catalog = merged.options.catalog
        self.root = merged.root
        self.defaults = merged.defaults
        self.unread = merged.selection.unread
        self.notes = merged.notes.fork()
        self.redactor = self.notes.redactor
        self.report = report or merged.report.trial()

    @property
    def targets(self) -> TargetSpellings:
        from setpoint.engine.targets.spellings import TargetSpellings

        return TargetSpellings(self)

    # Finding a key

    @property
    def top(self) -> Cursor:
        return Cursor((), self.root, self.catalog.root)

    def find(self, path: KeyPath) -> Cursor | None:
        return self.locate(self.top, path)

    def usual_path(self, keys: KeyPath) -> KeyPath:
        """A key as the tree has it, where a reference spells it as another tool's file does: `model.init_args.lr`."""
        if not self.notes.traits.target_keys:
            return keys
        place: Cursor | None = self.top
        passed: KeyPath = ()
        while keys and place:
            if mapping := self.mapping(place.node, place.shape):
                place = place._replace(shape=self.targets.shape_of_argument(mapping, place.shape))
                keys = self.targets.flag_path(mapping, place.shape, keys)
            place = self.child(place, keys[0])
            passed, keys = (*passed, keys[0]), keys[1:]
        return passed + keys

    def node_at(self, path: KeyPath) -> Node | None:
        """What gives a key its value, which may be a default."""
        return self.node_below(self.top, path)

    def default_at(self, path: KeyPath) -> Node | None:
        return self.node_below(Cursor((), self.defaults, self.catalog.root), path)

    def is_overridden(self, path: KeyPath) -> bool:
        """Whether anything but a default sets this key."""
        node = self.node_at(path)
        return node is not None and node.source.rank > DEFAULTS

    def node_below(self, start: Cursor, keys: KeyPath) -> Node | None:
        found = self.locate(start, keys)
        return found.node if found else None

    def locate(self, start: Cursor, keys: KeyPath) -> Cursor | None:
        cursor = start
        for key in keys:
            found = self.child(cursor, key)
            if found is None:
                return None
            cursor = found
        return cursor

    def child(self, parent: Cursor, key: str) -> Cursor | None:
        """What a key names, in its field's spelling. A field that nothing sets gives its default."""
        path, node, shape = parent
        if node is None:
            return None
        node = self.try_open(node, shape)
        if isinstance(node, TaggedNode):
            return self.child(Cursor(path, node.node, shape), key)
        form = self.form(shape, node)
        if isinstance(form, Section) and form.inline and isinstance(node, MappingNode) and not form.matches(key):
            return self.child(Cursor(path, self.inlined(node, form, path), form.inline.shape), key)

        spelt = self.spelling(shape, form, key)
        if spelt is None and not path and key in self.options.rules.hidden_keys:
            spelt = key, UNTYPED  # no schema declares it
        if spelt is None:
            return None
        key, inner = spelt
        if isinstance(node, SequenceNode):
            index = index_in(node, key)
            if index is None:
                return None
            item = node.items[index]
            if is_switch(item):
                item = items_in(node)[index]
            return Cursor((*path, str(index)), item, inner)
        if not isinstance(node, MappingNode):
            return None
        path = (*path, key)
        if key in node.entries:
            return Cursor(path, node.entries[key], inner)
        if isinstance(form, Section) and key in form.fields:
            return Cursor(path, self.default(form.fields[key], path), inner)
        if isinstance(form, Section) and inner is NAME and key == CLASS_KEY and takes_class(form):
            return Cursor(path, ValueNode(class_name(form), node), inner)
        return None

    def spelling(self, shape: Shape, form: Shape, key: str) -> tuple[str, Shape] | None:
        """`form.child`, where a callable's parameters leave room for the keys that describe the target."""
        if isinstance(form, Call) and not form.matches(key) and (targeted := targeted_of(shape)):
            return targeted.child(key)
        if key == CLASS_KEY and takes_class(form):
            return key, NAME
        return form.child(key)

    def markable_places(self, parent: Cursor | None = None) -> Iterator[Cursor]:
        """Each typed place in the tree that could carry a marker."""
        path, node, shape = parent or self.top
        if node is None:
            return
        node = self.try_open(node, shape)
        form = self.form(shape, node)
        if form is UNTYPED:
            return
        for key in keys_of(node, form):
            inner = form.shape_of(key)
            if not isinstance(inner, Leaf):
                place = Cursor((*path, key), self.node_below(Cursor(path, node, shape), (key,)), inner)
                yield place
                yield from self.markable_places(place)

    def marked_places(self, kind: type) -> list[Cursor]:
        """Those that have a marker of this class."""
        return [place for place in self.markable_places() if markers_of(place.shape, kind)]

    def callable_at(self, path: KeyPath) -> Call | None:
        """The callable that was chosen for the target at this key."""
        found = self.find(path)
        if found is None or found.node is None:
            return None
        return self.callable_of(self.try_open(found.node, found.shape), found.shape, path)

    def callable_of(self, node: Node, shape: Shape, path: KeyPath) -> Call | None:
        form = self.form(shape, node)
        if isinstance(form, Section) and form.inline and isinstance(node, MappingNode):
            form = self.form_at(Cursor(path, self.inlined(node, form, path), form.inline.shape))
        return form if isinstance(form, Call) else None

    # What a mapping or a sequence stands for

    def form_at(self, cursor: Cursor) -> Shape:
        if cursor.node is None:
            return UNTYPED
        return self.form(cursor.shape, self.try_open(cursor.node, cursor.shape))

    def form(self, shape: Shape, node: Node) -> Shape:
        """`declared_form`, and for a target the parameters of its callable, if that can be imported."""
        form = declared_form(shape, node)
        if not (isinstance(form, Targeted) and isinstance(node, MappingNode) and form.key in node.entries):
            return form
        if form.registry and form.registry._whole_node:
            return form
        named = given_value(node.entries[form.key])
        function = named if callable(named) else self.notes.allow_list.get(str(named), form)
        return form if function is None else self.call(function)

    def section_for(self, cls: object, shape: Shape) -> Section | None:
        section = section_for(cls, shape, self.catalog)
        if section:
            self.notes.include(section)
        return section

    def call(self, function: Any) -> Call:
        call = self.catalog.call(function)
        self.notes.include(call)
        return call

    def inlined(self, node: MappingNode, section: Section, path: KeyPath) -> Node | None:
        """The keys that belong to a section's inline field, over that field's default."""
        field = section.inline
        assert field is not None
        entries = {key: child for key, child in node.entries.items() if not section.matches(key)}
        held: Node | None
        if isinstance(entries.get(field.name), ValueNode):
            held = entries.pop(field.name)
        else:
            held = self.default(field, path)
        if held is not None and not entries:
            return held
        below = self.mapping(self.for_change(held, field.shape, path), field.shape)
        if below is None:
            return MappingNode(entries, node.keys, *node.position)
        return MappingNode(below.entries | entries, node.keys, *node.position, form=below.form)

    # Defaults

    def default(self, field: Field, path: KeyPath) -> Node | None:
        """A field's default. A factory that is the section's own class is not called: its fields speak for it."""
        if field.factory is not None:
            if section := self.section_for(field.factory, field.shape):
                return MappingNode({}, {}, DEFAULT, form=section)
            return self.with_references(self._factory_result(field, path), field.shape, path)
        if field.default is REQUIRED:
            shape = unmarked(field.shape)
            return MappingNode({}, {}, DEFAULT, form=shape) if isinstance(shape, Section) else None
        if field.default is OMITTED:
            return None
        return self.with_references(ValueNode(field.default, AT_DEFAULT, trusted=True), field.shape, path)

    def _factory_result(self, field: Field, path: KeyPath) -> Node:
        """A factory runs once, so that every stage sees the same value."""
        assert field.factory
        if field.factory in _EMPTY_CONTAINERS:
            return ValueNode(field.factory(), AT_DEFAULT, trusted=True)
        self.notes.uncacheable += 1  # another load may get another value
        results = self.notes.factory_results
        if (field, path) not in results:
            try:
                results[field, path] = ValueNode(self._call_factory(field), AT_DEFAULT, trusted=True)
            except Exception as error:
                reason = self.redactor.scrub(f"{type(error).__name__}: {error}")
                raise Fatal("invalid", f"the default of `{dotted(path)}` failed with {reason}") from None
        result: Node = results[field, path]
        return result

    def _call_factory(self, field: Field) -> Any:
        assert field.factory
        classes = classes_with_code(field.shape)
        if not classes:
            return field.factory()
        from setpoint.engine.instances.factory_calls import call_watching

        value, calls = call_watching(field.factory, classes, self.catalog)
        self.notes.factory_results.update(calls.items())
        return value

    def with_references(self, node: Node, shape: Shape, path: KeyPath = ()) -> Node:
        """A Python value in which `${run:dir}` is a reference. Other text is one only if the dialect says so."""
        if not isinstance(node, ValueNode) or type(node.value) in _NO_TEXT or len(path) > MAX_NESTING:
            return node
        computes = self.options.rules.computes_defaults
        if isinstance(node.value, str | os.PathLike):
            scalar = ScalarNode(str(node.value), QUOTED, node.source)
            is_reference = FOLDER_REFERENCE in scalar.text or (computes and is_computed(scalar))
            return scalar if is_reference else node
        if is_tyro_missing(node.value):
            return ScalarNode("???", QUOTED, node.source)
        if not (computes or self.options.run or "tyro" in sys.modules):
            return node

        opened = self.try_open(node, shape)
        if not isinstance(opened, MappingNode | SequenceNode):
            return node
        made = self._parts_with_references(opened, shape, path)
        if all(made[key] is part for key, part in children_of(opened).items()):
            return node
        if isinstance(opened, SequenceNode):
            return SequenceNode(list(made.values()), *opened.position)
        if isinstance(arguments := self.for_change(node, shape, path), MappingNode):
            opened, made = arguments, self._parts_with_references(arguments, shape, path)
        return MappingNode(made, opened.keys, *opened.position, form=opened.form)

    def _parts_with_references(self, opened: Node, shape: Shape, path: KeyPath) -> dict[str, Node]:
        form, parts = self.form(shape, opened), children_of(opened)
        return {key: self.with_references(part, form.shape_of(key), (*path, key)) for key, part in parts.items()}

    # Opening

    def open(self, node: Node, shape: Shape) -> Node:
        """A Python container or a word such as `[1, 2]` as a mapping or a sequence; any other node as it is.

        Raises InlineError, a ValueError, for a word that is not well formed.
        """
        if type(node) is MappingNode or type(node) is SequenceNode:
            return node
        if type(node) is ValueNode:
            node = self._open_value(node, shape)
        elif type(node) is ScalarNode and spells_container(node, shape):
            return opened_word(node)
        if type(node) is not MappingNode and (targeted := targeted_of(shape, inline=True)):
            return self.targets.from_name(node, targeted, shape)
        return node

    def try_open(self, node: Node, shape: Shape) -> Node:
        """As `open`, but a malformed word is returned as it is, for the decoder to report."""
        try:
            return self.open(node, shape)
        except ValueError:
            return node

    def mapping(self, node: Node | None, shape: Shape) -> MappingNode | None:
        """The node as a mapping, if it is one."""
        opened = node and self.try_open(node, shape)
        return opened if isinstance(opened, MappingNode) else None

    def for_change(self, node: Node | None, shape: Shape, path: KeyPath) -> Node | None:
        """A factory among a target's arguments, or an instance whose class runs code, as a mapping to change.

        `with_arguments` and the last stage finish the instance.
        """
        may_be_factory = self.notes.traits.target_keys and isinstance(node, ScalarNode | ValueNode)
        if node and may_be_factory and self.catalog.shape_at(path) is UNTYPED:
            node = self.targets.as_partial(node, shape)
        if type(node) is not ValueNode or not (is_section_class(type(node.value)) and runs_code(type(node.value))):
            return node
        from setpoint.engine.instances.arguments import opened_instance

        section = self.section_for(type(node.value), shape)
        assert section is not None
        values, start = opened_instance(node, section, self.notes.factory_results.get(id(node.value)), self.catalog)
        for name, argument in start.arguments.items():
            start.arguments[name] = argument and self.with_references(argument, section.shape_of(name), (*path, name))
        self.notes.note_rebuilt(path, start)
        return self._mapping_of(values, node, shape, section, trusted=True)

    def with_arguments(self, mapping: MappingNode, path: KeyPath) -> MappingNode:
        """Each field that nothing has changed as the argument that it was made from. References see the field."""
        entries = dict(mapping.entries)
        for start in self.notes.rebuilt[path].values():
            for name, argument in start.arguments.items():
                if name in entries and _is_untouched(entries[name], start):
                    del entries[name]
                    entries |= {name: argument} if argument else {}
        return MappingNode(entries, mapping.keys, *mapping.position, form=mapping.form)

    def _open_value(self, node: ValueNode, shape: Shape) -> Node:
        value = node.value
        if isinstance(value, COLLECTIONS):
            return SequenceNode([ValueNode(item, node, trusted=node.trusted) for item in value], *node.position)
        if isinstance(value, Tagged):
            return TaggedNode(value.tag, ValueNode(value.value, node, trusted=node.trusted))
        section = self.section_for(type(value), shape)
        if isinstance(value, TargetBase):
            head = {(targeted_of(shape) or Targeted(None)).key: value._callable}
            return self._mapping_of(head | value._arguments, node, shape, section, trusted=True)
        if section is not None:
            return self._mapping_of(stored_values(value, section), node, shape, section, trusted=True)
        if isinstance(value, Draft | Fields):  # another class can still read its values, as it would a mapping's
            section = value.section if descends(value.section, shape) else None
            values = value.section.spliced(value.values) if isinstance(value, Draft) else value
            return self._mapping_of(values, node, shape, section, trusted=False)
        if isinstance(value, Mapping):
            return self._mapping_of(value, node, shape, None, trusted=node.trusted)
        return node

    def _mapping_of(
        self, values: Mapping[Any, Any], node: ValueNode, shape: Shape, section: Section | None, *, trusted: bool
    ) -> MappingNode:
        if section is not None:
            self.notes.note_chosen_class()
        mapping = MappingNode({}, {}, *node.position, form=section)
        form = declared_form(shape, mapping)
        places = node.value._places if isinstance(node.value, Config) else {}
        for key, item in values.items():
            text = spell(format_choice(key))
            if node.trusted and isinstance(form, Keyed):  # merging respells only the upper layer's keys
                text = form.spelling_of(text)
            key_at, item_at = places.get(key, (node, node))
            mapping.keys[text] = ValueNode(key, key_at, trusted=trusted)
            mapping.entries[text] = as_it_was_typed(item, item_at, trusted=trusted)
        return mapping

    # Secrets

    def nodes_within(self, node: Node) -> Iterator[Node]:
        """A node and all that it holds."""
        pending = [node]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, ValueNode):
                node = self.try_open(node, UNTYPED)
            if isinstance(node, TaggedNode):
                pending.append(node.node)
            pending += children_of(node).values()

    def is_declared_secret(self, cursor: Cursor) -> bool:
        return is_secret(cursor.shape) or cursor.node in self.redactor.nodes

    def mark_secret(self, node: Node, path: KeyPath | None = None) -> None:
        """Keep a node's text out of every report and, given its path, its value out of all output."""
        if path is not None:
            self.redactor.cover(path)
        for part in self.nodes_within(node):
            self.redactor.spans.add(part)
            if isinstance(part, ScalarNode):
                self.redactor.texts.add(part.text)
            elif isinstance(part, ValueNode) and part.value is not None:
                self.redactor.texts.add(str(revealed(part.value)))


def _is_untouched(node: Node, start: Rebuilt) -> bool:
    """`~key` brings a default back."""
    is_restored = type(node) is ValueNode and node.trusted and node.source.rank == FLAGS
    return node.source is start.at.source or (is_restored and start.at.source.rank == DEFAULTS)
