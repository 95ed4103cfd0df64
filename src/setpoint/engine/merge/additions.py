"""Adds to a list: `key+:` in a file, and `key+=` in a flag."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.engine.forms import given_value, items_of
from setpoint.engine.merge.context import Merging
from setpoint.engine.merge.following import may_give_container
from setpoint.engine.merge.relative_references import leaving_references, one_level_down
from setpoint.engine.merge.section_files import content_of, names_file, takes_value
from setpoint.engine.merged import Deferred
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, dotted
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Field
from setpoint.schema.shapes import ANY_LIST, TARGET_KEYS, UNTYPED, Items, Leaf, Shape

_CLASS_KEYS = (*TARGET_KEYS, "class_path")
_ONE_REFERENCE = re.compile(r"\$\{[^${}:]++\}")


class Addition:
    """What is added to the list at one key.

    Args:
        at: The key in a file, or the place of a flag.
        shape: The type of the key.
        merge_item: Takes the merger, one new item and its path, and gives the merged item.
    """

    def __init__(self, value: Node, at: Span, shape: Shape, merge_item: Callable[[Any, Node, KeyPath], Node]) -> None:
        self.value = value
        self.at = at
        self.shape = shape
        self.merge_item = merge_item
        self.form = ANY_LIST if shape is UNTYPED else items_of(shape)

    def apply(self, merger: Merging, old: Node | None, path: KeyPath) -> Node | None:
        """The longer list, or None once a mistake is reported."""
        value = self.value
        if self.form is None:
            self._refuse(merger, path, "leave out the `+`" if isinstance(self.at, ScalarNode) else "use `=`")
            return None
        is_reference = isinstance(value, ScalarNode) and _ONE_REFERENCE.fullmatch(value.text)
        if is_reference and merger.waits(value) and not items_of(self.form.item):
            # Only the final config tells whether it is one item or several.
            def add_copy(merger: Merging, copy: Node, path: KeyPath) -> Node | None:
                if self.form and self.form.item is UNTYPED and may_give_container(merger.referred(copy, path)):
                    self._refuse_computed(merger, path)
                return self._add(merger, old, copy, path)

            return merger.defer(value, Deferred(add_copy, self.at, path, old, takes_any=True))
        return self._add(merger, old, value, path)

    def _add(self, merger: Merging, old: Node | None, value: Node, path: KeyPath) -> Node | None:
        if old is not None and merger.waits(old):

            def add_to_copy(merger: Merging, copy: Node, path: KeyPath) -> Node | None:
                return self._add(merger, copy, value, path)

            return merger.defer(old, Deferred(add_to_copy, self.at, path, SequenceNode([value], *value.position)))

        added = self._added(merger, value)
        items = self._earlier(merger, old, path, is_list_added=isinstance(added, SequenceNode))
        if items is None or added is None:
            return None
        for item in added.items if isinstance(added, SequenceNode) else [one_level_down(added)]:
            items.append(self.merge_item(merger, item, (*path, str(len(items)))))
        if old is not None:
            merger.overridden.append((path, old))
        return SequenceNode(items, *self.at.position)

    def _added(self, merger: Merging, value: Node) -> Node | None:
        """A list adds each of its items, unless the items are themselves lists."""
        assert self.form is not None
        if isinstance(value, ScalarNode) and has_config_suffix(value.text) and names_file(merger, value, self.form):
            content = content_of(merger, value)
            if not isinstance(content, SequenceNode):
                return content and value  # as one item, it is read where a cycle shows
            value = content
        if not items_of(self.form.item):
            return merger.try_open(value, UNTYPED)
        holds_lists = isinstance(value, SequenceNode) and all(isinstance(item, SequenceNode) for item in value.items)
        return value if holds_lists else SequenceNode([one_level_down(value)], *value.position)

    def _earlier(self, merger: Merging, old: Node | None, path: KeyPath, *, is_list_added: bool) -> list[Node] | None:
        """Without a type, a single item becomes a list only if it names a class, or if a list is added to it."""
        assert self.form is not None
        if old is None or is_null(old):
            return []
        if isinstance(old, TaggedNode) and old.tag == "!!python/tuple":
            old = old.node
        opened = merger.try_open(old, self.shape)
        if isinstance(opened, SequenceNode):
            return list(opened.items)
        if given_value(old) == "???" or (isinstance(old, TaggedNode) and is_computed(old)):
            self._refuse(merger, path, "set the whole list")
            return None
        if self.shape is UNTYPED and not (is_list_added or _names_class(opened)):
            self._refuse(merger, path, _without_a_type(self.at, path))
            return None
        if _is_alternative(old, self.shape, self.form):
            return []
        for reference in leaving_references(old):
            message = f"this relative reference would move when `{dotted(path)}` becomes a list"
            merger.report.error("bad-reference", message, reference, "write the key's full path")
        merger.note_move(path, (*path, "0"))
        return [old]

    def _refuse_computed(self, merger: Merging, path: KeyPath) -> None:
        message = f"what is added to `{dotted(path)}` is computed, so it may be one item or several"
        remedy = "put one item in brackets, as in `[${a}]`, or name each, as in `[${a.0}, ${a.1}]`"
        merger.report.error("bad-reference", message, self.value, remedy)

    def _refuse(self, merger: Merging, path: KeyPath, remedy: str) -> None:
        if isinstance(self.at, ScalarNode):
            message = f"`{dotted(path)}` is not a list, so `{path[-1]}+` cannot add to it"
            merger.report.error("invalid-value", message, self.at, remedy)
        else:
            message = f"`{dotted(path)}` is not a list, so `+=` cannot add to it"
            merger.report.error("bad-argument", message, self.at, remedy)


def _without_a_type(at: Span, path: KeyPath) -> str:
    if isinstance(at, ScalarNode):
        return "to make a list of both, put the new value in brackets; if the `+` is part of the key, put it in quotes"
    return f"use `=`, or make a list of both with `{dotted(path)}+=[VALUE]`"


def _names_class(node: Node) -> bool:
    return isinstance(node, MappingNode) and not node.entries.keys().isdisjoint(_CLASS_KEYS)


def _is_alternative(old: Node, shape: Shape, form: Items) -> bool:
    """Whether a value stands instead of a list, and could be no item of one, as in `logger: false`."""
    if is_computed(old):
        return False
    if isinstance(old, ScalarNode):
        return takes_value(shape, old.text) and not takes_value(form.item, old.text)
    return _holds(shape, given_value(old)) and not _holds(form.item, given_value(old))


def _holds(shape: Shape, value: object) -> bool:
    for option in shape.alternatives():
        if option is UNTYPED:
            return True
        if isinstance(option, Leaf) and (option.holds(value) or (option.cls is float and type(value) is int)):
            return True
    return False


class PlusKeys:
    """The keys of one mapping that end in `+`. Such a key may also be a name, as `C++` and `H+` are.

    Args:
        below: The entries that earlier layers gave.
        form: What the mapping merges as.
        declared: Knows the types of its keys, also where it merges as plain data.
    """

    def __init__(
        self, merger: Merging, new: MappingNode, below: dict[str, Node], form: Shape, declared: Shape, path: KeyPath
    ) -> None:
        self._merger = merger
        self._new = new
        self._form = form
        self._declared = declared
        self._path = path
        self._adding = {key: name for key in new.entries if key.endswith("+") and (name := self._list_of(key, below))}

    def others(self) -> MappingNode:
        """The mapping without the keys that add."""
        entries = {key: node for key, node in self._new.entries.items() if key not in self._adding}
        keys = {key: node for key, node in self._new.keys.items() if key in entries}
        return MappingNode(entries, keys, *self._new.position)

    def add_to(self, merged: MappingNode) -> None:
        merger = self._merger
        for key, name in self._adding.items():
            at, value, path = self._new.keys[key], self._new.entries[key], (*self._path, name)
            old = merged.entries.get(name) or self._default(name, at)
            if is_null(value) or (old is not None and merger.is_saved_with(old)):
                continue
            if longer := self._addition(name, value, at).apply(merger, old, path):
                merged.entries[name] = longer
                merged.keys.setdefault(name, ScalarNode(name, QUOTED, *at.position))

    def _addition(self, name: str, value: Node, at: Node) -> Addition:
        shape = self._shape_of(name)
        item = (items_of(shape) or ANY_LIST).item
        is_plain_data = self._form.shape_of(name) is UNTYPED and item is not UNTYPED

        def merge_item(merger: Merging, node: Node, path: KeyPath) -> Node:
            merger.note_secrets(node, shape)
            if is_plain_data:
                return merger.merge(None, node, UNTYPED, path, item)
            return merger.merge(None, node, item, path)

        return Addition(value, at, shape, merge_item)

    def _list_of(self, key: str, below: dict[str, Node]) -> str | None:
        """The key that this one adds to, or None if it is a key of its own."""
        at, name = self._new.keys.get(key), key[:-1]
        if not isinstance(at, ScalarNode) or self._fields(key) or key in below:
            return None
        if fields := self._fields(name):
            return fields[0].name
        found = self._declared.offered_child(name)
        if found is None or _is_quoted(at):
            return None
        name, shape = found
        if shape is not UNTYPED and items_of(shape) is None:
            return None
        # A saved config has all the keys of a dict, so there `H` stands beside `H+`, or in no layer.
        if name in below and name not in self._new.entries:
            return name
        if isinstance(self._new.entries[key], SequenceNode | MappingNode):
            path = (*self._path, name)
            message = f"`{key}` is kept as a key of its own, since no earlier layer sets `{dotted(path)}`"
            remedy = f"for that list, write all its items under `{name}`; if the `+` is part of the key, quote it"
            self._merger.report.add(Finding("doubtful-value", "warning", message, at, remedy, missing=path))
        return None

    def _fields(self, key: str) -> list[Field]:
        """There are several where the member of a union is not yet known."""
        return [field for section in sections_of(self._declared) for field in section.matches(key)]

    def _shape_of(self, name: str) -> Shape:
        if fields := self._fields(name):
            return fields[0].shape
        found = self._declared.offered_child(name)
        return found[1] if found else UNTYPED

    def _default(self, name: str, at: Node) -> Node | None:
        defaults = [self._merger.default(field, (*self._path, name)) for field in self._fields(name)]
        if any(given_value(other) != given_value(defaults[0]) for other in defaults[1:]):
            message = f"the default of `{dotted((*self._path, name))}` depends on the section's class"
            self._merger.report.error("invalid-value", message, at, "choose the class first, or set the whole list")
        return defaults[0] if defaults else None


def _is_quoted(key: ScalarNode) -> bool:
    """JSON and TOML have no other way to write a key with a `+`."""
    return key.style == QUOTED and not key.source.name.lower().endswith((".json", ".toml"))
