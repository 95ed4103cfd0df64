"""Applies one override to the merged tree: a flag or a variable that sets, adds to or removes a key."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import closest, fold, suggest
from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.spans import DEFAULT, ENVIRONMENT, FLAGS, Span
from setpoint.engine.forms import (
    children_of,
    declared_form,
    given_value,
    index_in,
    items_of,
    keys_named,
    keys_of,
    plain_section,
    takes_mapping,
    untyped_value,
)
from setpoint.engine.merge.arguments import has_open_dicts, is_parameter, is_unchecked_key, new_argument_key
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Deferred, shallow_copy
from setpoint.engine.navigation import Cursor
from setpoint.formats.edits import (
    ADD,
    APPEND,
    OFFER,
    REMOVE,
    REPLACE,
    SET,
    SWITCH,
    Edit,
    FlagWithoutPlus,
    has_config_suffix,
)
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
from setpoint.formats.untyped import as_text, is_computed, is_null, is_word, items_in
from setpoint.schema.codecs.basic import BOOL_WORDS
from setpoint.schema.queries import is_bool, named_tuple_of
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import ANY_LIST, CLASS_KEY, UNTYPED, Items, Keyed, Leaf, Shape, as_index

if TYPE_CHECKING:
    from setpoint.diagnostics.codes import Code
    from setpoint.engine.mistakes.typos import Typos


def _can_have_plus(edit: Edit) -> bool:
    return edit.at.source.rank == FLAGS and not isinstance(edit.at.source, FlagWithoutPlus)


class _Refused(Exception):
    """The edit does not apply. If that is a mistake, the report has it."""


def apply_edit(merger: Merger, edit: Edit) -> None:
    if len(edit.path) > MAX_NESTING:
        raise too_deep(edit.at)
    if edit.action == REPLACE:
        edit = Edit(SET, edit.path, _replacing(merger, edit), edit.at)
    with suppress(_Refused):
        merger.root = _Editor(merger, edit).descend(merger.top, edit.path)


def _replacing(merger: Merger, edit: Edit) -> Node | None:
    if not (isinstance(edit.value, ValueNode) and isinstance(edit.value.value, Mapping)):
        return edit.value
    opened = merger.try_open(edit.value, merger.catalog.shape_at(edit.path))
    if isinstance(opened, MappingNode):
        opened.replaces = True
    return opened


def _entry_named(section: Node, key: str) -> str | None:
    """How a section's own entries spell a key, whether or not the schema has it."""
    return next((written for written in children_of(section) if fold(written) == fold(key)), None)


class _Editor:
    """Rebuilds the nodes along one edit's path. `rest` is the part of that path which lies below a place."""

    def __init__(self, merger: Merger, edit: Edit) -> None:
        self.merger = merger
        self.edit = edit
        self._is_argument = False  # the path has led into a target
        # That target's dicts take any key: no `+` can be written, or it is spelt as in a tool where they are open.
        self._has_open_dicts = not _can_have_plus(edit)

    @property
    def typos(self) -> Typos:
        from setpoint.engine.mistakes.typos import Typos

        return Typos(self.merger, self.edit)

    def _check_typos(self, place: Cursor, value: Node) -> None:
        if not isinstance(value, ValueNode | TaggedNode):  # nobody has typed those
            self.typos.check(place, value)

    def descend(self, place: Cursor, rest: KeyPath) -> Node:
        path, node, shape = place
        if node is not None and self.merger.waits(node) and self._goes_inside(shape, rest):
            return self._deferred(node, shape, rest)
        if not rest:
            return self._arrive(place)
        if isinstance(node, TaggedNode):
            return TaggedNode(node.tag, self.descend(Cursor(path, node.node, shape), rest))
        container = self._content(place._replace(node=self.merger.for_change(node, shape, path)))
        if container is None and named_tuple_of(shape):
            container = self.merger.merge(node, MappingNode({}, {}, DEFAULT), shape, path)
        if isinstance(container, SequenceNode):
            return self._in_sequence(container, shape, path, rest)
        if isinstance(container, MappingNode):
            if self.merger.notes.traits.target_keys:
                shape = self.merger.targets.shape_of_argument(container, shape)
            return self._in_mapping(container, shape, path, rest, is_new=False)

        self._check_room_for_keys(container, shape, path, rest[0])
        created = self._in_mapping(MappingNode({}, {}, DEFAULT), shape, path, rest, is_new=node is None)
        if self.edit.action == REMOVE:
            raise _Refused  # what is not there is already at its default
        if node is not None:
            self.merger.overridden.append((path, node))
        return created

    def _with(self, merger: Merger) -> _Editor:
        """For work that was deferred to a later step."""
        editor = shallow_copy(self)
        editor.merger = merger
        return editor

    def _goes_inside(self, shape: Shape, rest: KeyPath) -> bool:
        value = self.edit.value
        if rest or value is None:
            return True
        return self.edit.action != APPEND and self.merger.merges_into(value, shape)

    def _deferred(self, reference: Node, shape: Shape, rest: KeyPath) -> Node:
        edit = self.edit

        def apply(merger: Merger, copied: Node, path: KeyPath) -> Node | None:
            with suppress(_Refused):
                return self._with(merger).descend(Cursor(path, copied, shape), rest)
            return None

        return self.merger.defer(reference, Deferred(apply, edit.at, edit.path, edit.value))

    def _content(self, place: Cursor) -> Node | None:
        if place.node is None or is_null(place.node):
            return None
        return self.merger.try_open(place.node, place.shape)

    def _check_room_for_keys(self, content: Node | None, shape: Shape, path: KeyPath, key: str) -> None:
        name = dotted(path)
        if content is not None and is_computed(content):
            if given_value(content) != "???":
                remedy = f"set the key that it refers to, or `{name}` as a whole"
                raise self._refuse("bad-argument", f"`{name}` is computed, so its parts cannot be set", remedy)
            content = None  # it only keeps the place, as null does
        if takes_mapping(shape) or (content is None and UNTYPED in shape.alternatives()):
            return
        holds = "no list yet" if items_of(shape) else "a single value"
        raise self._refuse("unknown-key", f"`{name}` holds {holds}, so it has no `{key}`", f"set `{name}` as a whole")

    # On the way

    def _in_sequence(self, node: SequenceNode, shape: Shape, path: KeyPath, rest: KeyPath) -> Node:
        form, key = declared_form(shape, node), rest[0]
        if isinstance(form, Items) and form.names and form.child(key) is None:
            raise self._refuse("unknown-key", f"`{form.name}` has no field `{key}`", suggest(key, form.names, "fields"))
        is_typed = isinstance(form, Items) and (type(form.item) is Leaf or form.fixed)
        index, items = index_in(node, form.spelling_of(key)), list(node.items if is_typed else items_in(node))
        last = (*path, str(len(items) - 1))
        if as_index(form.spelling_of(key)) is None and items and self._is_object(items[-1], last):
            index, rest = len(items) - 1, ("-1", *rest)  # as in jsonargparse
        if index is None:
            remedy = f"its items are numbered from 0 to {len(items) - 1}" if items else "it is empty"
            message = f"the list `{dotted(path)}` has no item `{key}`"
            raise self._refuse("unknown-key", message, f"{remedy}; `{dotted(path)}+=VALUE` adds one")
        if self.edit.action == REMOVE and len(rest) == 1:
            del items[index]
        else:
            item = Cursor((*path, str(index)), items[index], form.shape_of(str(index)))
            items[index] = self.descend(item, rest[1:])
        return self._changed_list(node, items, path)

    def _in_mapping(self, node: MappingNode, shape: Shape, path: KeyPath, rest: KeyPath, *, is_new: bool) -> Node:
        merger, edit = self.merger, self.edit
        form, is_in_argument = merger.form(shape, node), self._is_argument
        if merger.notes.traits.target_keys:
            if edit.action == SET and isinstance(edit.value, ScalarNode):
                if len(rest) == 1 and merger.targets.is_group_key(node, rest[0], shape):
                    return merger.merge(node, MappingNode({rest[0]: edit.value}, {}, *edit.position), shape, path)
                value = merger.targets.flag_value(node, shape, rest, edit.value)
                self.edit = edit = Edit(SET, edit.path, value, edit.at)
            written, rest = rest, merger.targets.flag_path(node, shape, rest)
            self._has_open_dicts |= has_open_dicts(node) or written != rest
            self._is_argument |= is_parameter(form, rest[0])
        key, rest = self._next_key(node, form, rest)

        new_keys: dict[str, Node] = {}
        child = merger.child(Cursor(path, node, shape), key)
        may_be_lost = child is None and edit.action == REMOVE and isinstance(form, Section | Variants)
        if may_be_lost and (lost := _entry_named(node, key)):
            child = Cursor((*path, lost), node.entries[lost], UNTYPED)
        if child is None:
            # Without a type, and in a callable's dict, only the files can say which keys exist.
            is_guarded = is_in_argument and not self._has_open_dicts
            is_unchecked = shape is UNTYPED or (is_guarded and is_unchecked_key(shape, key))
            is_open = is_new or not is_unchecked or self._is_target(node)
            self._check_new_key(node, form, (*path, key), is_open=is_open)
            _, inner = merger.spelling(shape, form, key) or (key, UNTYPED)
            child = Cursor((*path, key), None, inner)
            new_keys[key] = ScalarNode(key, WORD, *edit.position)
        key = child.path[-1]

        if not rest and edit.action != APPEND and self._names_file(child.shape):
            return self._with_file(node, form, child, new_keys)
        is_at_key = not rest and edit.action not in (REMOVE, APPEND)
        if is_at_key and self._is_plain_field(shape, child):
            return self._with_field(node, form, child)
        if is_at_key and self._may_choose(key, child.shape, form):
            assert edit.value is not None
            self._check_parameter_switch(edit.value, child)
            self._check_argument_keys(child, edit.value)
            self._check_typos(child, edit.value)
            return merger.merge(node, MappingNode({key: edit.value}, new_keys, *edit.position), shape, path)

        changed = MappingNode(dict(node.entries), node.keys | new_keys, *edit.position, form=plain_section(form))
        if edit.action == REMOVE and not rest:
            self._remove(changed, form, child.path)
        else:
            changed.entries[key] = self._descend_once(child, rest)
        return changed

    def _names_file(self, shape: Shape) -> bool:
        value = self.edit.value
        return type(value) is ScalarNode and has_config_suffix(value.text) and self.merger.names_file(value, shape)

    def _with_file(self, node: MappingNode, form: Shape, child: Cursor, new_keys: dict[str, Node]) -> MappingNode:
        assert self.edit.value is not None
        path, old, shape = child
        if isinstance(form, Call):
            value = self.merger.merge(node.entries.get(path[-1]), self.edit.value, UNTYPED, path, shape)
        else:
            value = self.merger.merge(old, self.edit.value, shape, path)
        entries, keys = node.entries | {path[-1]: value}, node.keys | new_keys
        return MappingNode(entries, keys, *self.edit.position, form=plain_section(form))

    def _is_plain_field(self, section: Shape, field: Cursor) -> bool:
        """Whether the override is one word for one leaf, which only takes the place of another. Most are."""
        if type(section) is not Section or type(field.shape) is not Leaf or type(self.edit.value) is not ScalarNode:
            return False
        traits = self.merger.notes.traits
        is_unusual = traits.has_renames or traits.has_other_spellings or section.inline
        return field.path[-1] in section.fields and self.merger.is_local and not is_unusual

    def _with_field(self, node: MappingNode, form: Shape, field: Cursor) -> MappingNode:
        key = field.path[-1]
        assert self.edit.value is not None
        if key in node.entries:
            self.merger.overridden.append((field.path, node.entries[key]))
        return MappingNode(node.entries | {key: self.edit.value}, node.keys, *self.edit.position, form=form)

    def _descend_once(self, place: Cursor, rest: KeyPath) -> Node:
        """Loads that give a section the same override get the same node, so that what comes of it is shared too."""
        merger = self.merger
        cache = merger.options.cache
        if cache is None or not isinstance(place.node, MappingNode) or not merger.is_local:
            return self.descend(place, rest)
        question = self.edit, place.path, place.shape
        known: tuple[Node, list[tuple[KeyPath, Node]]] | None = cache.get(place.node, question)
        if known is not None:
            edited, overridden = known
            merger.overridden += overridden
            return edited
        side_effects, earlier = merger.side_effects, len(merger.overridden)
        edited = self.descend(place, rest)
        if merger.side_effects == side_effects:
            cache.put(place.node, question, (edited, merger.overridden[earlier:]))
        return edited

    def _next_key(self, node: MappingNode, form: Shape, rest: KeyPath) -> tuple[str, KeyPath]:
        """The key that the path names next, and what is left of the path."""
        key = rest[0]
        if isinstance(form, Section) or key in node.entries:
            return form.spelling_of(key), rest[1:]
        for end in range(len(rest), 1, -1):
            with_dots = ".".join(rest[:end])
            if with_dots in node.entries:
                return with_dots, rest[end:]
        if isinstance(form, Keyed) and all(isinstance(option, Leaf) for option in form.value.alternatives()):
            key, rest = ".".join(rest), rest[:1]
        if self.edit.at.source.rank == ENVIRONMENT or self.edit.action == OFFER:  # their case says nothing
            fitting = [other for other in node.entries if fold(other) == fold(key)]
            if len(fitting) == 1:
                [key] = fitting
        return form.spelling_of(key), rest[1:]

    def _check_new_key(self, node: MappingNode, form: Shape, path: KeyPath, *, is_open: bool) -> None:
        action = self.edit.action
        if action == OFFER:
            raise _Refused
        if action == REMOVE:
            message = f"there is no `{dotted(path)}` to remove"
            raise self._refuse("unknown-key", message, suggest(path[-1], keys_of(node, form), "keys"))
        if action != ADD and not is_open:
            raise self._not_in_any_file(keys_of(node, form), path)
        if isinstance(form, Keyed):
            self.typos.check_key(node, form, None, path)

    def _is_target(self, node: MappingNode) -> bool:
        return not self.merger.notes.traits.target_keys.isdisjoint(node.entries)

    def _is_object(self, item: Node, path: KeyPath) -> bool:
        item = self.merger.referred(item, path)
        return isinstance(item, MappingNode) and self._is_target(item)

    def _may_choose(self, key: str, shape: Shape, form: Shape) -> bool:
        """Whether a key may pick a union's member, a callable or a class, or stand for other keys.

        Its value then merges into the section, and does not just take its place there.
        """
        if shape is not UNTYPED or key in self.merger.notes.traits.target_keys:
            return True
        return isinstance(form, Section) and (key == CLASS_KEY or form.respell is not None)

    # At the key

    def _arrive(self, place: Cursor) -> Node:
        path, node, shape = place
        value, current = self.edit.value, self._content(place._replace(node=node and self.merger.referred(node, path)))
        assert value is not None
        if shape is UNTYPED and current is not None:
            self._check_in_place_of(current, value, path)
        self._check_argument_keys(Cursor(path, current, shape), value)
        self._check_typos(Cursor(path, current, shape), value)
        if self.edit.action == APPEND:
            return self._appended(place, value)
        value = self._as_target(value, shape)
        if isinstance(current, SequenceNode) and not is_null(value):
            value = self.merger.try_open(value, ANY_LIST if shape is UNTYPED else shape)
        if shape is UNTYPED and current is not None:
            value = self._keeping_text(current, value, path)
        return self.merger.merge(node, value, shape, path)

    def _appended(self, place: Cursor, value: Node) -> Node:
        from setpoint.engine.merge.additions import Addition

        item = (items_of(place.shape) or ANY_LIST).item
        declared = item if self._is_argument and item is not UNTYPED else None

        def merge_item(merger: Merger, node: Node, path: KeyPath) -> Node:
            return merger.merge(None, self._with(merger)._as_target(node, item), item, path, declared)

        longer = Addition(value, Span(*self.edit.position), place.shape, merge_item).apply(
            self.merger, place.node, place.path
        )
        if longer is None:
            raise _Refused
        return longer

    def _changed_list(self, old: Node | None, items: list[Node], path: KeyPath) -> SequenceNode:
        if old is not None:
            self.merger.overridden.append((path, old))
        return SequenceNode(items, *self.edit.position)

    def _remove(self, node: MappingNode, form: Shape, path: KeyPath) -> None:
        """A field goes back to its default."""
        merger, key = self.merger, path[-1]
        if key in node.entries:
            merger.overridden.append((path, node.entries.pop(key)))
        if not isinstance(form, Section) or key not in form.fields:
            return
        default = None
        defaults = merger.mapping(merger.for_change(merger.default_at(path[:-1]), form, path[:-1]), form)
        if defaults and merger.form(form, defaults) is form:
            default = defaults.entries.get(key)
        default = default or merger.default(form.fields[key], path)
        if isinstance(default, ValueNode):
            default = ValueNode(default.value, self.edit.at, trusted=default.trusted)
        if default is not None:
            node.entries[key] = default

    def _as_target(self, node: Node, shape: Shape) -> Node:
        if not self.merger.notes.traits.target_keys:
            return node
        return self.merger.targets.from_flag(node, shape)

    def _check_in_place_of(self, current: Node, value: Node, path: KeyPath) -> None:
        """Without a type, only the value in place tells what a flag means."""
        held = untyped_value(current)
        only_bool = isinstance(held, bool)
        may_be_bool = only_bool or (isinstance(held, str) and held.lower() in BOOL_WORDS)
        self._check_switch(value, path, may_be_bool=may_be_bool, only_bool=only_bool)
        if self.edit.action == SET and isinstance(value, ScalarNode):
            self._check_keys(current, self.merger.try_open(value, UNTYPED), path)

    def _keeping_text(self, old: Node, value: Node, path: KeyPath) -> Node:
        """Without a type, a switch such as `no` is text where it replaces text, also in a list or a mapping."""
        merger = self.merger
        old = merger.try_open(merger.referred(old, path), UNTYPED)
        if is_word(old):
            return as_text(value)
        new = merger.try_open(value, UNTYPED) if isinstance(value, ScalarNode) else value
        if isinstance(old, SequenceNode) and isinstance(new, SequenceNode) and any(map(is_word, old.items)):
            items = list(map(as_text, new.items))
            return value if items == new.items else SequenceNode(items, *new.position)
        if not (isinstance(old, MappingNode) and isinstance(new, MappingNode)):
            return value
        changed = copy(new)
        changed.entries = {
            key: self._keeping_text(old.entries[key], node, (*path, key)) if key in old.entries else node
            for key, node in new.entries.items()
        }
        return value if changed.entries == new.entries else changed

    def _check_keys(self, current: Node, given: Node, path: KeyPath) -> None:
        """A flag such as `a={b: 1}` may add no more keys than `a.b=1` may."""
        if not (isinstance(current, MappingNode) and current.entries and isinstance(given, MappingNode)):
            return
        if self._is_target(current) or self._is_target(given):
            return
        for key, child in given.entries.items():
            if key not in current.entries:
                raise self._not_in_any_file(list(current.entries), (*path, key))
            self._check_keys(self.merger.try_open(current.entries[key], UNTYPED), child, (*path, key))

    def _check_argument_keys(self, place: Cursor, value: Node) -> None:
        """As `_check_keys`, for the dicts that a target is given, whatever their types."""
        if not (self.merger.notes.traits.target_keys and self.edit.action == SET and isinstance(value, ScalarNode)):
            return
        if self._has_open_dicts:
            return
        new = new_argument_key(self.merger, place, value, is_argument=self._is_argument)
        if new and new.node:
            raise self._not_in_any_file(list(children_of(new.node)), new.path)

    def _check_parameter_switch(self, value: Node, place: Cursor) -> None:
        """For a callable's parameter, whose type the schema does not declare."""
        if not self.merger.notes.traits.target_keys:
            return
        _, declared = self.merger.catalog.declared(self.edit.path) or ((), None)
        if declared is UNTYPED:
            options = list(place.shape.alternatives())
            may_be_bool = any(is_bool(option) or not isinstance(option, Leaf | Items | Keyed) for option in options)
            self._check_switch(value, place.path, may_be_bool=may_be_bool, only_bool=all(map(is_bool, options)))

    def _check_switch(self, value: Node, path: KeyPath, *, may_be_bool: bool, only_bool: bool) -> None:
        """The command line was split before the type was known, so the flag may have taken a word too few or many."""
        key = dotted(path)
        if self.edit.action == SWITCH and not may_be_bool:
            raise self._refuse("bad-argument", f"`{key}` is not a bool, so it needs a value", f"write `--{key}=VALUE`")
        if only_bool and isinstance(value, ScalarNode) and has_config_suffix(value.text):
            message = f"`{key}` is a bool, but is given the file `{value.text}`"
            raise self._refuse("bad-argument", message, f"write `--{key}=true {value.text}`")

    def _not_in_any_file(self, siblings: list[str], path: KeyPath) -> _Refused:
        longer = (key for key in siblings if key.endswith(f"_{path[-1]}"))  # as `adamw_lr` is for `lr`
        if near := closest(path[-1], siblings) or next(longer, None):
            match = dotted((*path[:-1], near))
        else:
            name = self.edit.path[-1] if len(path) <= len(self.edit.path) else path[-1]
            match = next(keys_named(self.merger.root, name), "")
        remedy = f"to add the key, write `+{dotted(self.edit.path)}=...`"
        if not _can_have_plus(self.edit):
            remedy = "to add the key, set it in a file"
        if match and not self.typos.is_secret(path[:-1]):
            remedy = f"did you mean `{match}`? If not, {remedy}"
        return self._refuse("unknown-key", f"no file sets `{dotted(path)}`", remedy)

    def _refuse(self, code: Code, message: str, help: str | None = None) -> _Refused:
        self.merger.report.error(code, message, self.edit.at, help)
        return _Refused()
