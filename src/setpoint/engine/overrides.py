"""Applies flags and variables to the merged tree, one key at a time."""

from __future__ import annotations

from collections import abc
from collections.abc import Iterator
from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import closest, fold, suggest
from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.spans import DEFAULT, ENVIRONMENT
from setpoint.engine.merge import Merger
from setpoint.engine.navigation import takes_mapping
from setpoint.formats.edits import ADD, APPEND, OFFER, REMOVE, REPLACE, SET, SWITCH, Edit, has_config_suffix
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import (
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
from setpoint.formats.untyped import SWITCHES, is_computed, is_null, read_untyped
from setpoint.schema.codecs.basic import BOOL_WORDS
from setpoint.schema.queries import is_bool, markers_of, named_tuple_of
from setpoint.schema.sections import Section
from setpoint.schema.shapes import ANY_LIST, CLASS_KEY, UNTYPED, Items, Keyed, Leaf, Named, Shape, Unreadable, as_index
from setpoint.values.markers import Env

if TYPE_CHECKING:
    from setpoint.diagnostics.codes import Code


class _Refused(Exception):
    """The edit does not apply. If that is a mistake, the report has it."""


def apply_section_files(merger: Merger, edits: list[Edit], reader: FileReader) -> list[Edit]:
    """Merge the files that flags such as `--model=llama.yaml` name, and return the other edits.

    They count as files, so variables and flags for the section's fields apply wherever they stand.
    """
    files: list[tuple[Edit, ScalarNode]] = []
    others: list[Edit] = []
    for edit in edits:
        value = edit.value
        if isinstance(value, ScalarNode) and has_config_suffix(value.text) and _takes_file(merger, edit):
            files.append((edit, value))
            others = [other for other in others if other.path != edit.path]
        else:
            others.append(edit)
    for edit, name in sorted(files, key=lambda file: len(file[0].path)):
        if layer := reader.read(name.text, name, f"named by {name.source.name}"):
            section = MappingNode({}, {}, *layer.position)
            section.bases, section.replaces = (layer,), True
            apply(merger, Edit(edit.action, edit.path, section, edit.at))
    return others


def _takes_file(merger: Merger, edit: Edit) -> bool:
    found = merger.catalog.declared(edit.path)
    if found is None or edit.action not in (SET, ADD):
        return False
    if found[1] is UNTYPED:
        current = merger.find(edit.path)
        return current is not None and isinstance(current[1], MappingNode)
    return takes_mapping(found[1]) and not any(isinstance(option, Leaf) for option in found[1].alternatives())


def apply_env_markers(merger: Merger, environment: abc.Mapping[str, str]) -> None:
    """Set the `Env` fields of the sections that exist. A launcher's variable does not create an optional one."""
    traits = merger.state.traits
    if not (traits.target_keys or any(name in environment for name in traits.variables)):
        return
    from setpoint.argv.environment import variable

    for path, node, shape in fields_below(merger):
        value = next(filter(None, (variable(environment, marker.name) for marker in markers_of(shape, Env))), None)
        if value is not None and (node is None or node.source.rank < ENVIRONMENT):
            apply(merger, Edit(SET, path, value, value))


def fields_below(merger: Merger) -> Iterator[tuple[KeyPath, Node | None, Shape]]:
    """Each typed place in the tree that could carry a marker, with the node that is there, if any."""

    def visit(node: Node, shape: Shape, path: KeyPath) -> Iterator[tuple[KeyPath, Node | None, Shape]]:
        node = merger.try_open(node, shape)
        form = merger.form(shape, node)
        if form is UNTYPED:
            return
        if isinstance(node, MappingNode):
            keys = list(form.fields if isinstance(form, Section) else node.entries)
        else:
            keys = [str(index) for index in range(len(node.items))] if isinstance(node, SequenceNode) else []
        for key in keys:
            inner = (form.child(key) or (key, UNTYPED))[1]
            if not isinstance(inner, Leaf):
                child = (merger.child(node, shape, key, path) or (key, None))[1]
                yield (*path, key), child, inner
                if child:
                    yield from visit(child, inner, (*path, key))

    return visit(merger.state.root, merger.catalog.root, ())


def ordered(merger: Merger, edits: list[Edit]) -> list[Edit]:
    traits = merger.state.traits
    if len(edits) < 2 or not (traits.target_keys or traits.has_variants or any(CLASS_KEY in e.path for e in edits)):
        return edits
    from setpoint.engine.edit_order import choices_first

    return choices_first(merger.catalog, edits)


def apply(merger: Merger, edit: Edit) -> None:
    if len(edit.path) > MAX_NESTING:
        raise too_deep(edit.at)
    if edit.action == REPLACE:
        edit = Edit(SET, edit.path, _replacing(merger, edit), edit.at)
    try:
        merger.state.root = _Editor(merger, edit).descend(merger.state.root, merger.catalog.root, (), edit.path)
    except _Refused:
        return


def _replacing(merger: Merger, edit: Edit) -> Node | None:
    if not (isinstance(edit.value, ValueNode) and isinstance(edit.value.value, abc.Mapping)):
        return edit.value
    opened = merger.try_open(edit.value, merger.catalog.shape_at(edit.path))
    if isinstance(opened, MappingNode):
        opened.replaces = True
    return opened


def _may_be_slip(current: Node | None, value: Node, shape: Shape) -> bool:
    """A quick test that spares the usual override the import of `slips`."""
    if not isinstance(value, ScalarNode):
        return isinstance(value, MappingNode | SequenceNode)
    text = value.text.strip()
    if text.startswith("{") or text.count("[") != text.count("]") or text.count("(") != text.count(")"):
        return True
    if current is None or UNTYPED not in shape.alternatives() or not isinstance(read_untyped(value), str):
        return False
    return not isinstance(
        read_untyped(current) if isinstance(current, ScalarNode) else getattr(current, "value", 0), str
    )


class _Editor:
    """Rebuilds the nodes along one edit's path."""

    def __init__(self, merger: Merger, edit: Edit) -> None:
        self.merger = merger
        self.edit = edit

    def refuse(self, code: Code, message: str, help: str | None = None) -> _Refused:
        self.merger.report.error(code, message, self.edit.at, help)
        return _Refused()

    def descend(self, node: Node | None, shape: Shape, path: KeyPath, rest: KeyPath) -> Node:
        if not rest:
            return self._arrive(node, shape, path)
        if isinstance(node, TaggedNode):
            return TaggedNode(node.tag, self.descend(node.node, shape, path, rest))
        container = self.merger.try_open(node, shape) if node and not is_null(node) else None
        if container is None and named_tuple_of(shape):
            container = self.merger.merge(node, MappingNode({}, {}, DEFAULT), shape, path)
        if isinstance(container, SequenceNode):
            return self._in_sequence(container, shape, path, rest)
        if isinstance(container, MappingNode):
            return self._in_mapping(container, shape, path, rest, new=False)
        if isinstance(container, ScalarNode) and container.text == "???" and is_computed(container):
            container = None  # it only keeps the place, as null does
        if container is not None and is_computed(container):
            message = f"`{dotted(path)}` is computed, so its parts cannot be set"
            raise self.refuse("bad-argument", message, f"set the key that it refers to, or `{dotted(path)}` as a whole")
        if not takes_mapping(shape) and (container is not None or UNTYPED not in shape.alternatives()):
            holds = "no list yet" if any(isinstance(o, Items) for o in shape.alternatives()) else "a single value"
            message = f"`{dotted(path)}` holds {holds}, so it has no `{rest[0]}`"
            raise self.refuse("unknown-key", message, f"set `{dotted(path)}` as a whole")
        created = self._in_mapping(MappingNode({}, {}, DEFAULT), shape, path, rest, new=node is None)
        if self.edit.action == REMOVE:
            raise _Refused  # what is not there is already at its default
        if node is not None:
            self.merger.state.overridden.append((path, node))
        return created

    def _arrive(self, node: Node | None, shape: Shape, path: KeyPath) -> Node:
        merger, value = self.merger, self.edit.value
        assert value is not None
        listing = ANY_LIST if shape is UNTYPED else shape
        current = merger.try_open(node, shape) if node and not is_null(node) else None
        if shape is UNTYPED and current is not None:
            value = self._in_place_of(current, value, path)
        self._check_slips(current, value, shape, path)
        if self.edit.action != APPEND:
            value = self._as_target(value, shape)
            replaces_list = isinstance(current, SequenceNode) and not is_null(value)
            return merger.merge(node, merger.try_open(value, listing) if replaces_list else value, shape, path)
        form = next((option for option in listing.alternatives() if isinstance(option, Items)), None)
        if form is None or not isinstance(current, SequenceNode | None):
            raise self.refuse("bad-argument", f"`{dotted(path)}` is not a list, so `+=` cannot add to it", "use `=`")
        items = list(current.items) if current else []
        # `tags+=[a, b]` adds both, unless the items are themselves lists.
        nested = any(isinstance(option, Items) for option in form.item.alternatives())
        spread = merger.try_open(value, UNTYPED) if not nested else value
        for item in spread.items if isinstance(spread, SequenceNode) else [value]:
            items.append(merger.merge(None, self._as_target(item, form.item), form.item, (*path, str(len(items)))))
        return self._changed(node, items, path)

    def _as_target(self, node: Node, shape: Shape) -> Node:
        if not self.merger.state.traits.target_keys:
            return node
        from setpoint.engine.foreign_targets import with_usual_keys
        from setpoint.engine.target_words import nested_target

        if any(isinstance(option, Unreadable | Named | Items) for option in shape.alternatives()):
            node = with_usual_keys(self.merger, None, node, shape, nested=True)
        return nested_target(self.merger, node, shape)

    def _check_slips(self, current: Node | None, value: Node, shape: Shape, path: KeyPath) -> None:
        if self.edit.at.source.rank >= ENVIRONMENT and _may_be_slip(current, value, shape):
            from setpoint.engine.slips import Slips

            Slips(self.merger, self.edit).check(current, value, shape, path)

    def _in_place_of(self, current: Node, value: Node, path: KeyPath) -> Node:
        """Without a type, only the value in place tells what a flag means."""
        held = read_untyped(current) if isinstance(current, ScalarNode) else getattr(current, "value", None)
        only_bool = isinstance(held, bool)
        self._check_switch(value, path, only_bool or (isinstance(held, str) and held.lower() in BOOL_WORDS), only_bool)
        if only_bool and isinstance(value, ScalarNode) and value.style == WORD and value.text in SWITCHES:
            return ScalarNode(str(BOOL_WORDS[value.text.lower()]), WORD, value.source)
        if self.edit.action == SET and isinstance(value, ScalarNode):
            self._check_keys(current, self.merger.try_open(value, UNTYPED), path)
        return value

    def _check_keys(self, current: Node, given: Node, path: KeyPath) -> None:
        """A flag such as `a={b: 1}` may add no more keys than `a.b=1` may."""
        if not (isinstance(current, MappingNode) and current.entries and isinstance(given, MappingNode)):
            return
        if self.merger.state.traits.target_keys & (current.entries.keys() | given.entries.keys()):
            return
        for key, child in given.entries.items():
            if key not in current.entries:
                raise self._unknown(current, UNTYPED, path, key)
            self._check_keys(self.merger.try_open(current.entries[key], UNTYPED), child, (*path, key))

    def _check_switch(self, value: Node, path: KeyPath, may_be_bool: bool, only_bool: bool) -> None:
        """The command line was split before the type was known, so the flag may have taken a word too few or many."""
        key = dotted(path)
        if self.edit.action == SWITCH and not may_be_bool:
            raise self.refuse("bad-argument", f"`{key}` is not a bool, so it needs a value", f"write `--{key}=VALUE`")
        if only_bool and isinstance(value, ScalarNode) and has_config_suffix(value.text):
            message = f"`{key}` is a bool, but is given the file `{value.text}`"
            raise self.refuse("bad-argument", message, f"write `--{key}=true {value.text}`")

    def _changed(self, old: Node | None, items: list[Node], path: KeyPath) -> SequenceNode:
        if old is not None:
            self.merger.state.overridden.append((path, old))
        return SequenceNode(items, self.edit.at.source)

    def _in_sequence(self, node: SequenceNode, shape: Shape, path: KeyPath, rest: KeyPath) -> Node:
        form = self.merger.form(shape, node)
        index, items = as_index((form.child(rest[0]) or rest)[0]), list(node.items)
        if isinstance(form, Items) and form.names and index is None:
            message = f"`{form.name}` has no field `{rest[0]}`"
            raise self.refuse("unknown-key", message, suggest(rest[0], form.names, "fields"))
        if index is None or not -len(items) <= index < len(items):
            remedy = f"its items are numbered from 0 to {len(items) - 1}" if items else "it is empty"
            message = f"the list `{dotted(path)}` has no item `{rest[0]}`"
            raise self.refuse("unknown-key", message, f"{remedy}; `{dotted(path)}+=VALUE` adds one")
        index %= len(items)
        if self.edit.action == REMOVE and len(rest) == 1:
            del items[index]
        else:
            inner = form.at(index) if isinstance(form, Items) else UNTYPED
            items[index] = self.descend(items[index], inner, (*path, str(index)), rest[1:])
        return self._changed(node, items, path)

    def _in_mapping(self, node: MappingNode, shape: Shape, path: KeyPath, rest: KeyPath, *, new: bool) -> Node:
        merger, edit = self.merger, self.edit
        form = merger.form(shape, node)
        key, rest = self._spelt(node, form, self._within_target(node, shape, rest))
        found = merger.child(node, shape, key, path)
        if found is None and edit.action == OFFER:
            raise _Refused
        is_open = new or shape is not UNTYPED or merger.state.traits.target_keys & node.entries.keys()
        if found is None and (edit.action == REMOVE or (edit.action != ADD and not is_open)):
            # Without a type, only the files can say which keys exist.
            raise self._unknown(node, form, path, key)
        child, inner = found[1:] if found else (None, (merger.spelling(shape, form, key) or (key, UNTYPED))[1])
        key = found[0] if found else key
        if found is None and isinstance(form, Keyed) and node.entries and edit.at.source.rank >= ENVIRONMENT:
            from setpoint.engine.slips import Slips

            Slips(merger, edit).check_key(node, form, None, (*path, key))
        changed = MappingNode(
            dict(node.entries), dict(node.keys), edit.at.source, form=form if type(form) is Section else None
        )
        if edit.action == REMOVE and not rest:
            self._remove(changed, form, (*path, key))
        elif rest or edit.action == APPEND or (inner is UNTYPED and not self._needs_merge(key, form)):
            changed.entries[key] = self.descend(child, inner, (*path, key), rest)
            if found is None:
                changed.keys[key] = ScalarNode(key, WORD, edit.at.source)
        else:  # a merge, since the key may be the one that picks a union's member
            assert edit.value is not None
            if merger.state.traits.target_keys and (merger.catalog.declared(edit.path) or ((), None))[1] is UNTYPED:
                options = list(inner.alternatives())  # of a callable's parameter
                may_be_bool = any(is_bool(o) or not isinstance(o, Leaf | Items | Keyed) for o in options)
                self._check_switch(edit.value, (*path, key), may_be_bool, all(map(is_bool, options)))
            self._check_slips(child, edit.value, inner, (*path, key))
            keys: dict[str, Node] = {} if found else {key: ScalarNode(key, WORD, edit.at.source)}
            return merger.merge(node, MappingNode({key: edit.value}, keys, edit.at.source), shape, path)
        return changed

    def _within_target(self, node: MappingNode, shape: Shape, rest: KeyPath) -> KeyPath:
        if not self.merger.state.traits.target_keys:
            return rest
        from setpoint.engine.foreign_targets import expected_target, is_group_key

        if rest == ("class_path",) and "class_path" not in node.entries and expected_target(shape):
            return rest if getattr(self.merger.form(shape, node), "fields", {}).get("class_path") else (CLASS_KEY,)
        return rest[1:] if rest[1:] and is_group_key(self.merger, node, rest[0], shape) else rest

    def _needs_merge(self, key: str, form: Shape) -> bool:
        """Whether a key that has no type may choose a callable or a class, or stand for other keys."""
        if key in self.merger.state.traits.target_keys:
            return True
        return isinstance(form, Section) and (key == CLASS_KEY or form.respell is not None)

    def _spelt(self, node: MappingNode, form: Shape, rest: KeyPath) -> tuple[str, KeyPath]:
        """The key that the path names next, and what is left of the path."""
        key = rest[0]
        if isinstance(form, Section) or key in node.entries:
            return (form.child(key) or (key,))[0], rest[1:]
        for end in range(len(rest), 1, -1):  # a key that has dots in it
            if (joined := ".".join(rest[:end])) in node.entries:
                return joined, rest[end:]
        if isinstance(form, Keyed) and all(isinstance(option, Leaf) for option in form.value.alternatives()):
            key, rest = ".".join(rest), rest[:1]
        if self.edit.at.source.rank == ENVIRONMENT or self.edit.action == OFFER:  # their case says nothing
            fitting = [other for other in node.entries if fold(other) == fold(key)]
            key = fitting[0] if len(fitting) == 1 else key
        return (form.child(key) or (key,))[0], rest[1:]

    def _remove(self, node: MappingNode, form: Shape, path: KeyPath) -> None:
        merger, key = self.merger, path[-1]
        if (old := node.entries.pop(key, None)) is not None:
            merger.state.overridden.append((path, old))
        if not isinstance(form, Section) or key not in form.fields:
            return
        below = merger.default_at(path[:-1])
        below = merger.try_open(below, form) if below else None
        fits = isinstance(below, MappingNode) and merger.form(form, below) is form
        default = below.entries.get(key) if isinstance(below, MappingNode) and fits else None
        default = default or merger.default(form.fields[key], path)
        if isinstance(default, ValueNode):
            default = ValueNode(default.value, self.edit.at, trusted=default.trusted)
        if default is not None:
            node.entries[key] = default

    def _unknown(self, node: MappingNode, form: Shape, path: KeyPath, key: str) -> _Refused:
        names = list(form.fields if isinstance(form, Section) else node.entries)
        if self.edit.action == REMOVE:
            message = f"there is no `{dotted((*path, key))}` to remove"
            return self.refuse("unknown-key", message, suggest(key, names, "keys"))
        from setpoint.engine.misplaced import keys_named

        adding = f"to add the key, write `+{dotted(self.edit.path)}=...`"
        last = self.edit.path[-1] if len(path) < len(self.edit.path) else key
        near = closest(key, names)
        match = dotted((*path, near)) if near else next(keys_named(self.merger.state.root, last), None)
        remedy = f"did you mean `{match}`? If not, {adding}" if match else adding
        return self.refuse("unknown-key", f"no file sets `{dotted((*path, key))}`", remedy)
