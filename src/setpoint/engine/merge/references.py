"""Applies the changes that were made over references, once all the layers have merged.

Such a reference gives way to a copy of what it names. Each part of the copy is a reference to the original's part, so
it has that part's type, its tuned value and its secrecy.
"""

from __future__ import annotations

import copy
import re
from enum import Enum

from setpoint.diagnostics.limits import MAX_CHAIN, MAX_NESTING, PastLimit, check_size, too_deep
from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import children_of, given_value, is_from_instance, keys_of, plain_section, untyped_value
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.relative_references import relative_references, with_starts
from setpoint.engine.mistakes.hints import ReferenceHints
from setpoint.engine.navigation import Cursor
from setpoint.engine.written_trees import untagged, with_node, written_node
from setpoint.formats.edits import split_key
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
from setpoint.formats.templates import Reference, Template, TemplateError, parse_template
from setpoint.formats.untyped import is_computed
from setpoint.schema.codecs.basic import STR
from setpoint.schema.own_code import runs_code
from setpoint.schema.queries import descends
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import UNTYPED, Shape

_KEY_OF_A_REFERENCE = re.compile(r"[^\s${}()\\:'\"\[\]=]+")


class _Computed(Exception):
    """Only decoding could tell what the reference gives."""


class _Broken(Exception):
    """The reference leads nowhere. The report has the reason."""


def apply_deferred(merger: Merger) -> None:
    _Copier(merger).apply_all()


class _Copier:
    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self._chain: list[KeyPath] = []  # the references that are being followed
        self._applied: set[Node] = set()
        self._values = 0

    def apply_all(self) -> None:
        merger = self._merger
        self._apply_within(())
        for reference, changes in list(merger.deferred.items()):
            if reference not in self._applied:  # it was overridden, with its changes
                trial = merger.reporting_to(merger.report.trial())
                for change in changes:
                    if change.value is not None:  # merging finds the secrets in it
                        value = trial.merge(None, change.value, merger.catalog.shape_at(change.path), change.path)
                        merger.overridden.append((change.path, value))
        merger.deferred.clear()

    def _apply_within(self, path: KeyPath) -> None:
        node = written_node(self._merger.root, path)
        if len(path) > MAX_NESTING:
            raise too_deep(node)
        while node is not None and node in self._merger.deferred:
            node = self._apply(node, path)
        for key, child in children_of(untagged(node)).items() if node else ():
            if type(child) is not ScalarNode or child in self._merger.deferred:
                self._apply_within((*path, key))

    def _apply(self, reference: Node, path: KeyPath) -> Node:
        merger = self._merger
        changes = merger.deferred[reference]
        if path in self._chain and changes[0].takes_any:  # as in `tags+=${tags.0}`, which adds one item
            raise _Computed
        place = merger.find(path)
        shape = place.shape if place else UNTYPED
        node: Node = copy.copy(reference)
        try:
            original = self._follow(reference, path)
            node = self._copy(original, shape, reference)
            merger.notes.note_copy(original.path, path)
            if changes[0].takes_any and not isinstance(node, SequenceNode):
                node = self._reference_to(original, reference) or node
        except _Computed:
            if not changes[0].takes_any:
                self._refuse(reference, path)
                changes = ()
        except _Broken:
            if path in self._chain:  # the place where the cycle began is still at work
                raise
            node, changes = ValueNode(None, reference, trusted=True), ()
        if changes:
            self._applied.add(reference)
            merger.overridden.append((path, copy.copy(reference)))
        for change in changes:
            node = change.apply(merger, node, path) or node
        merger.root = with_node(merger.root, path, node)
        return node

    def _refuse(self, reference: Node, path: KeyPath) -> None:
        change, name = self._merger.deferred[reference][0], dotted(path)
        remedy = f"set `{name}` as a whole"
        if isinstance(change.at, MappingNode) and change.at.line:
            remedy = "to replace the computed value, add `_delete_: true`"
        elif not isinstance(change.value, SequenceNode):
            remedy = f"to replace the computed value, put `~{name}` first"
        message = f"`{name}` is computed, so its parts cannot be set"
        self._merger.report.error("bad-reference", message, change.at, remedy, [f"it is set at {reference.origin}"])

    # Finding the original

    def _follow(self, reference: Node, path: KeyPath) -> Cursor:
        """The place at the end of a chain of references, with all its own changes made."""
        if path in self._chain:
            notes = [" -> ".join(map(dotted, [*self._chain[self._chain.index(path) :], path]))]
            message = f"`{dotted(path)}` refers back to itself"
            self._merger.report.skip("cycle", message, reference, "give one of them a plain value", notes)
            raise _Broken
        if len(self._chain) >= MAX_CHAIN:
            raise PastLimit(f"the interpolation is deeper than the limit of {MAX_CHAIN} levels", reference)
        assert isinstance(reference, ScalarNode)
        try:
            [part] = parse_template(reference.text).parts
        except TemplateError:
            raise _Computed from None
        self._chain.append(path)
        try:
            place = self._locate(part, reference, path)
            self._apply_within(place.path)
            return self._merger.find(place.path) or place
        finally:
            self._chain.pop()

    def _locate(self, part: object, reference: ScalarNode, path: KeyPath) -> Cursor:
        if not isinstance(part, Reference):
            raise _Computed
        merger, key = self._merger, self._key(part.key, reference, path)
        dots = len(key) - len(key.lstrip("."))
        keys = split_key(key[dots:].replace(".[", "["))
        if keys is None or dots > len(path):
            raise _Computed
        if dots:
            keys = path[: len(path) - dots] + keys
        keys = merger.usual_path(keys)
        if merger.notes.traits.has_renames:
            keys = merger.renamer.reference(keys, reference)
        place = merger.top
        for name in keys:
            child = merger.child(place, name)
            if child is None or child.node is None:
                self._report_absent(reference, path, place, name)
                raise _Broken
            place = self._past_reference(child)
        return place

    def _past_reference(self, place: Cursor) -> Cursor:
        node = place.node
        while node is not None and node in self._merger.deferred:
            node = self._apply(node, place.path)
        if node is not None and self._merger.waits(node):
            return self._follow(node, place.path)
        return place._replace(node=node)

    def _key(self, template: Template, reference: ScalarNode, path: KeyPath) -> str:
        """As in `${sizes.${model}}`, a key may have the value of another in it."""
        key = ""
        for part in template.parts:
            if isinstance(part, str):
                key += part
                continue
            _, node, shape = self._locate(part, reference, path)
            assert node is not None
            value = given_value(node) if STR in shape.alternatives() else untyped_value(node)
            if is_computed(node) or isinstance(value, Enum) or not isinstance(value, str | int):
                raise _Computed
            key += str(value)
        return key

    def _report_absent(self, reference: ScalarNode, path: KeyPath, parent: Cursor, key: str) -> None:
        merger, absent = self._merger, (*parent.path, key)
        if merger.report.incomplete:  # the key may be in what could not be read
            return
        message = f"`{dotted(path)}` refers to `{dotted(absent)}`, which does not exist"
        hint = ReferenceHints(merger).hint(parent, key)
        merger.report.add(Finding("bad-reference", "error", message, reference, hint, skips_input=True, absent=absent))

    # Copying it

    def _copy(self, original: Cursor, shape: Shape, at: Node, depth: int = 0) -> Node:
        """`shape` is that of the copy's place, and `depth` is how far this part lies inside the whole copy."""
        merger, (path, node, own_shape) = self._merger, original
        assert node is not None
        if isinstance(node, TaggedNode):
            return TaggedNode(node.tag, self._copy(original._replace(node=node.node), shape, at, depth))
        opened = merger.try_open(node, own_shape)
        if isinstance(opened, ScalarNode) and is_computed(opened):
            return self._moved(opened, path, depth)
        if not isinstance(opened, MappingNode | SequenceNode):
            return node

        form = merger.form(own_shape, opened)
        section = plain_section(form)
        keeps_class = section is not None and descends(section, shape)
        # What an instance of the schema holds has been through its class, and must not pass for an argument.
        shares_instance = keeps_class and not (merger.options.secrets or merger.notes.traits.has_tables)
        if shares_instance and is_from_instance(node):
            return node
        if keeps_class and not shares_instance and self._has_lost_arguments(node, path):
            raise _Computed
        parts: dict[str, Node] = {}
        given = children_of(opened)
        for key in self._keys(opened, form, path):
            child = merger.child(original._replace(node=opened), key)
            is_shared = shares_instance and is_from_instance(given.get(key))
            if key in given and (child is None or is_shared or self._picks_class(key, own_shape)):
                parts[key] = given[key]
            elif child and child.node:
                inner = shape.offered_child(key)
                parts[key] = self._part(child, inner[1] if inner else UNTYPED, at, depth + 1)
        self._values += len(parts)
        check_size(self._values, 0, at)
        if isinstance(opened, SequenceNode):
            return SequenceNode(list(parts.values()), *at.position)

        mapping = copy.copy(opened)
        mapping.source, mapping.line, mapping.column, mapping.length = at.position
        mapping.entries, mapping.form = parts, None
        if keeps_class:
            merger.notes.note_chosen_class()
            mapping.form = section
        return mapping

    def _has_lost_arguments(self, node: Node, path: KeyPath) -> bool:
        if isinstance(node, ValueNode):
            return is_section_class(type(node.value)) and runs_code(type(node.value))
        return path in self._merger.notes.rebuilt

    def _keys(self, container: Node, form: Shape, path: KeyPath) -> list[str]:
        """A section also gives its defaults. Those of a callable are no part of the config."""
        if isinstance(form, Call) or not isinstance(form, Section) or not isinstance(container, MappingNode):
            return list(children_of(container))
        keys = [*keys_of(container, form), *container.entries]
        if form.inline:
            inlined = self._merger.mapping(self._merger.inlined(container, form, path), form.inline.shape)
            keys = [key for key in keys if key != form.inline.name] + list(inlined.entries if inlined else ())
        return list(dict.fromkeys(keys))

    def _picks_class(self, key: str, shape: Shape) -> bool:
        """The merge must see such a value itself."""
        if key in self._merger.notes.traits.target_keys or key == "_target_":
            return True
        return any(isinstance(union, Variants) and union.tag == key for union in shape.alternatives())

    def _part(self, original: Cursor, shape: Shape, at: Node, depth: int) -> Node:
        merger, node = self._merger, original.node
        assert node is not None
        looks_inside = any(not leaves for _, leaves in relative_references(node, depth))
        reference = None if looks_inside else self._reference_to(original, at)
        if reference is not None:
            merger.originals[reference] = node
            return reference
        part = self._copy(original, shape, at, depth)
        if merger.is_declared_secret(original):
            merger.redactor.nodes.update(merger.nodes_within(part))
        return part

    def _reference_to(self, original: Cursor, at: Node) -> Node | None:
        """It stands where the original does, which is the origin of its value. None if no text can name that."""
        assert original.node is not None
        key = _spelt(original.path)
        if key is None:
            return None
        place = original.node if original.node.source.interpolates else at
        return ScalarNode(f"${{{key}}}", QUOTED, *place.position)

    def _moved(self, text: ScalarNode, path: KeyPath, depth: int) -> ScalarNode:
        """A relative reference that stays inside the copy sees the changes. One that leaves it keeps its target."""

        def start(dots: int) -> str:
            if dots <= depth or dots > len(path):
                return "." * dots
            above = path[: len(path) - dots]
            key = _spelt(above)
            if key is None:
                raise _Computed
            return f"{key}." if above else ""

        moved = with_starts(text.text, start)
        return text if moved == text.text else ScalarNode(moved, text.style, *text.position)


def _spelt(path: KeyPath) -> str | None:
    if not all(map(_KEY_OF_A_REFERENCE.fullmatch, path)):
        return None
    return ".".join(f"[{key}]" if "." in key else key for key in path)
