"""Merges one node over another. Keys take their fields' spelling on the way, and each overridden value is kept."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Self

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, ENVIRONMENT
from setpoint.engine.forms import (
    children_of,
    declared_form,
    given_value,
    items_of,
    plain_section,
    takes_mapping,
    targeted_of,
)
from setpoint.engine.merge.arguments import (
    changes_target,
    chosen_call,
    default_factory,
    further_type,
    known_form,
    offered_type,
    with_arguments,
)
from setpoint.engine.merge.class_changes import (
    Restart,
    for_class,
    for_member,
    warn_of_dropped,
)
from setpoint.engine.merged import Deferred, Merged, Move, shallow_copy
from setpoint.engine.navigation import AT_DEFAULT, Cursor, Navigator
from setpoint.formats.composer import report_repeat
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import WORD, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, ValueNode
from setpoint.formats.untyped import is_blank, is_computed, is_null
from setpoint.schema.queries import is_secret, named_tuple_of, sections_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import (
    CLASS_KEY,
    REQUIRED,
    UNTYPED,
    Items,
    Keyed,
    Leaf,
    Nullable,
    Shape,
    Targeted,
    as_index,
    is_optional,
)
from setpoint.values.bases import TargetBase

if TYPE_CHECKING:
    from setpoint.engine.merge.renames import Renamer

_SHORT_LIST = 100  # a longer one counts towards the limit on values


class Merger(Navigator):
    """Goes on from a `Merged`, and gives the next. No node is changed in place, so a layer can serve many loads."""

    def __init__(self, merged: Merged, report: Report | None = None) -> None:
        super().__init__(merged, report or merged.report.copy())
        self.reconcile = merged.options.rules.reconcile
        self.overridden: list[tuple[KeyPath, Node]] = []
        self.moves: list[Move] = []
        self.deferred = dict(merged.deferred)
        self.originals: dict[Node, Node] = {}  # for each reference in the copy of a section, the node that it names
        self._outdated: set[tuple[KeyPath, Node]] = set()
        self._before = merged
        self.layer: str | None = None  # the name of the file that is being added
        # The mappings that are being merged, as far as they have come.
        self._unfinished: dict[KeyPath, MappingNode] = {}
        self._values = 0

    def merged(self) -> Merged:
        before = self._before
        return before.replace(
            root=self.root,
            defaults=self.defaults,
            report=self.report,
            notes=self.notes,
            overridden=before.overridden + tuple(self.overridden),
            outdated=before.outdated | self._outdated if self._outdated else before.outdated,
            moves=before.moves + tuple(self.moves),
            deferred=self.deferred,
        )

    def reporting_to(self, report: Report) -> Self:
        """The same merger for work whose findings may not count. A new `root` of its own stays its own."""
        other = shallow_copy(self)
        other.report = report
        other._values = 0
        vars(other).pop("reader", None)
        return other

    def of_defaults(self) -> Merger:
        """A merger whose tree is the defaults alone. Its findings do not count."""
        return Merger(self.merged().replace(root=self.defaults), self.report.trial())

    @property
    def renamer(self) -> Renamer:
        from setpoint.engine.merge.renames import Renamer

        return Renamer(self, self.moves)

    @cached_property
    def reader(self) -> FileReader:
        rules, files = self.options.rules, self.notes.files
        return FileReader(files, self.report, rules.directives, scalars=rules.scalars, interpolates=rules.interpolates)

    @property
    def is_local(self) -> bool:
        """Whether a merge depends on nothing but the nodes that meet, and notes nothing but what they override."""
        return not (self.reconcile or self.redactor.strict or self.notes.traits.target_keys)

    @property
    def side_effects(self) -> int:
        """A count of the findings and the notes. Work that raises it cannot be cached."""
        return self.notes.uncacheable + len(self.report.findings)

    def is_outdated(self, path: KeyPath, argument: Node) -> bool:
        return (path, argument) in self._before.outdated or (path, argument) in self._outdated

    def note_move(self, before: KeyPath, after: KeyPath) -> None:
        """What is known of the value at one key now holds for another."""
        for path, argument in self._before.outdated | self._outdated:
            if path[: len(before)] == before:
                self._outdated.add((after + path[len(before) :], argument))

    def is_saved_with(self, saved: Node) -> bool:
        """Whether a value is a resumed run's, and the file that is being merged was one of that run's own."""
        request = self._before.request
        if request.saved is None or self.layer is None or not request.was_saved_with(self.layer):
            return False
        return any(node.source is request.saved.source for node in (saved, *children_of(saved).values()))

    def waits(self, node: Node | None) -> bool:
        """Whether this is a lone `${...}`, which may stand for a container, and no `reconcile` deals with it."""
        if type(node) is not ScalarNode or not node.text.startswith("${") or self.reconcile or not is_computed(node):
            return False
        from setpoint.engine.merge.following import only_part

        return only_part(node) is not None

    def referred(self, node: Node, path: KeyPath) -> Node:
        """What a lone reference stands for so far. Any other node is itself."""
        if not is_computed(node):
            return node
        original = self.originals.get(node)
        if original is not None and not is_computed(original):
            return original
        from setpoint.engine.merge.following import referred

        return referred(self, node, path)

    def defer(self, reference: Node, change: Deferred) -> Node:
        """The reference with one more change. It is a new node, since an alias may have the old one elsewhere."""
        self.notes.uncacheable += 1
        marked = copy.copy(reference)
        self.deferred[marked] = (*self.deferred.pop(reference, ()), change)
        if reference in self.redactor.nodes:
            self.redactor.nodes.add(marked)
        return marked

    def node_at(self, path: KeyPath) -> Node | None:
        """Keys merge in the order of their file, so this sees what has been merged up to the present key."""
        deepest = max(map(len, self._unfinished), default=0)
        for end in range(min(len(path), deepest), -1, -1):
            if live := self._unfinished.get(path[:end]):
                so_far = MappingNode(dict(live.entries), dict(live.keys), *live.position, form=live.form)
                return self.node_below(Cursor(path[:end], so_far, self.catalog.shape_at(path[:end])), path[end:])
        return super().node_at(path)

    def add(self, layer: Node) -> None:
        """Merge a layer over the whole tree. One of rank DEFAULTS also joins `defaults`."""
        has_only_defaults = self.root is self.defaults
        self._values = 0
        self.root = self.merge(self.root, layer, self.catalog.root, ())
        if layer.source.rank != DEFAULTS:
            return
        if has_only_defaults:
            self.defaults = self.root
        else:
            self.defaults = self.of_defaults().merge(self.defaults, layer, self.catalog.root, ())

    def merge(self, old: Node | None, new: Node, shape: Shape, path: KeyPath, declared: Shape | None = None) -> Node:
        """`declared` is the type of a value that merges as plain data, as the arguments of a target do."""
        if len(path) > MAX_NESTING:
            raise too_deep(new)
        if type(new) is ScalarNode and has_config_suffix(new.text) and self.names_file(new, declared or shape):
            from setpoint.engine.merge.section_files import merge_file

            return merge_file(self, old, new, shape, path, declared) or old or ValueNode(None, new, trusted=True)
        if old is not None and self.waits(old) and self.merges_into(new, declared or shape):
            change = Deferred(lambda merger, copy, at: merger.merge(copy, new, shape, at, declared), new, path, new)
            return self.defer(old, change)
        if old is not None and self.reconcile:
            below, new = self.reconcile(old, new, path, self)
            if new is below:
                return new
            if below is None:
                self.overridden.append((path, old))
            old = below

        traits = self.notes.traits
        if traits.has_secret:
            self.note_secrets(new, shape)
        if traits.has_other_spellings:
            new = self.usual_spelling(old, new, shape, path)
        if type(shape) is Targeted or (traits.target_keys and targeted_of(shape)):
            new = self.targets.from_other_tools(old, new, shape)
        elif declared and traits.target_keys:
            old = old and self.targets.for_arguments(old, new, declared)
            new = self.targets.from_other_tools(old, new, declared)

        if old is None and type(new) is MappingNode and not declared and _is_final(new, shape):
            return new
        if not _is_complete(new):
            new = self.try_open(new, shape)
        if type(new) is MappingNode:
            return self._merge_mapping(old, new, shape, path, declared)
        if old is not None:
            self.overridden.append((path, old))
        if type(new) is TaggedNode and not new.source.is_self_contained:
            return TaggedNode(new.tag, self.merge(None, new.node, UNTYPED, path))
        if type(new) is SequenceNode and (declared or not _is_finished(new, shape)):
            return self._with_merged_items(new, shape, path, declared)
        return new

    def names_file(self, name: ScalarNode, shape: Shape) -> bool:
        if shape is UNTYPED or type(shape) is Leaf:
            return False
        from setpoint.engine.merge.section_files import names_file

        return names_file(self, name, shape)

    def merges_into(self, new: Node, shape: Shape) -> bool:
        """Whether a value merges with the one below it. A callable's name alone takes the place of a reference."""
        if type(new) is ScalarNode and not new.text.lstrip().startswith("{"):
            return False
        mapping = None if _is_complete(new) else self.mapping(new, shape)
        return mapping is not None and not mapping.replaces

    def restarted(self, restart: Restart, path: KeyPath) -> MappingNode:
        """A section after its class has changed."""
        if restart.replaced:
            self.overridden.append((path, restart.replaced))
        if restart.kept is None:
            return restart.start
        merged = self.merge(restart.start, restart.kept, restart.start.form, path)
        assert isinstance(merged, MappingNode)
        return merged

    def usual_spelling(self, old: Node | None, new: Node, shape: Shape, path: KeyPath) -> Node:
        """For a class with a `respell` of its own, and for a named tuple that is written by its names."""
        section, *others = shape.alternatives()
        if isinstance(section, Section) and section.respell and not others:
            is_instance = isinstance(new, ValueNode) and (new.trusted or section.holds(new.value))
            if not (is_instance or is_null(new) or is_computed(new)):
                return section.respell(new, lambda node: self.try_open(node, UNTYPED))
        if (named_tuple := named_tuple_of(shape)) and (by_name := self.mapping(new, shape)):
            return self._by_position(old, by_name, named_tuple, path)
        return new

    def _by_position(self, old: Node | None, new: MappingNode, shape: Items, path: KeyPath) -> SequenceNode:
        """A name that is not given keeps its earlier value, or else its default."""
        items: list[Node] = [
            ValueNode(shape.defaults.get(name, REQUIRED), AT_DEFAULT, trusted=True) for name in shape.names
        ]
        if old is not None and not new.replaces:
            below = self.try_open(old, shape)
            if isinstance(below, SequenceNode) and len(below.items) == len(items):
                items = list(below.items)
        for key, node in new.entries.items():
            index = as_index(shape.spelling_of(key))
            if index is None or not 0 <= index < len(items):
                message = f"`{shape.name}` has no field `{key}`"
                self.report.error("unknown-key", message, new.keys.get(key, node), suggest(key, shape.names, "fields"))
                continue
            earlier = None if given_value(items[index]) is REQUIRED else items[index]
            items[index] = self.merge(earlier, node, shape.at(index), (*path, str(index)))
        return SequenceNode(items, *new.position)

    def _with_merged_items(
        self, node: SequenceNode, shape: Shape, path: KeyPath, declared: Shape | None
    ) -> SequenceNode:
        self._count(len(node.items), node)
        form = declared_form(shape, node)
        items = list(node.items)
        typed_form = form if isinstance(form, Items) else items_of(declared or shape)
        for index, item in enumerate(items):
            inner = form.at(index) if isinstance(form, Items) else UNTYPED
            typed = further_type(inner, typed_form.at(index), item) if typed_form else None
            if typed or not _is_single(item, inner):
                items[index] = self.merge(None, item, inner, (*path, str(index)), typed)
        return SequenceNode(items, *node.position)

    def _merge_mapping(
        self, old: Node | None, new: MappingNode, shape: Shape, path: KeyPath, declared: Shape | None = None
    ) -> MappingNode:
        if self.notes.traits.has_renames:  # first, since an old key may be the one that picks a union's member
            new = self.renamer.mapping(new, shape, path)
            if new.replaces:
                self.renamer.check_reset(new, path)
        if new.replaces and old is not None:
            self.overridden.append((path, old))
            old = self.default_at(path) if sections_of(shape) else None
        for base in new.bases:
            old = self.merge(old, base, shape, path, declared)

        merged = self._start(old, new, shape, path)
        form = declared_form(shape, merged)
        if self.notes.traits.has_renames and form is not shape:
            known_bases = len(new.bases)
            new = self.renamer.mapping(new, form, path)
            for base in new.bases[known_bases:]:
                merged = self._merge_mapping(merged, base, shape, path)

        earlier_call = call = None
        if isinstance(form, Targeted) or (isinstance(form, Section) and form.inline):
            earlier_call = chosen_call(self, form, path, merged)
            call = chosen_call(self, form, path, merged, new)
            merged.entries = self._respelt(merged, with_arguments(form, call), merged.keys)
        before: dict[str, Node] = {}
        if self.notes.traits.target_keys:
            if not self.notes.traits.target_keys.isdisjoint(new.entries):
                self._drop_outdated(merged, form, earlier_call, declared or shape, path)
            before = dict(merged.entries)

        self._count(len(new.entries) + len(new.bases), new)
        typed_form, known = with_arguments(form, call), known_form(self, form, call, declared or shape, merged, new)
        self._unfinished[path] = merged
        if not new.source.is_self_contained and self._has_plus_keys(new):
            from setpoint.engine.merge.additions import PlusKeys

            plus_keys = PlusKeys(self, new, merged.entries, form, known, path)
            self._merge_entries(merged, plus_keys.others(), form, typed_form, known, path)
            plus_keys.add_to(merged)
        else:
            self._merge_entries(merged, new, form, typed_form, known, path)
        self._unfinished.pop(path, None)

        if before and changes_target(self, before, merged.entries, earlier_call, call):
            self._outdated |= {(path, node) for node in before.values() if not _in_one_layer(node, new)}
        return merged

    def _has_plus_keys(self, mapping: MappingNode) -> bool:
        return self.options.rules.is_native and any(key.endswith("+") for key in mapping.entries)

    def _merge_entries(
        self, merged: MappingNode, new: MappingNode, form: Shape, typed_form: Shape, known: Shape, path: KeyPath
    ) -> None:
        """`typed_form` also spells the parameters of a target's callable. `known` is from `known_form`."""
        fields = form.fields if isinstance(form, Section) else {}
        entries, has_secret = merged.entries, self.notes.traits.has_secret
        for key, node in self._respelt(new, typed_form, merged.keys).items():
            field = fields.get(key)
            inner = typed = field.shape if field else form.shape_of(key)
            if typed_form is not form:
                typed = typed_form.shape_of(key)
                if type(node) is ScalarNode and all(type(option) is Leaf for option in typed.alternatives()):
                    inner = typed  # the parameter's type tells whether `[INST]` is a list
            if has_secret:
                self.note_secrets(node, typed)
            declared = None if known is form else further_type(inner, offered_type(known, key), node)

            previous = entries.get(key)
            may_have_default_keys = field is not None and inner is UNTYPED and type(node) is not ScalarNode
            if previous is None and not (may_have_default_keys or declared) and _is_final(node, inner):
                entries[key] = node
            elif not _sets_nothing(node, inner):
                if previous is None and field and self._meets_default(node, inner):
                    previous = self.default(field, (*path, key))
                elif previous is None and declared:
                    previous = default_factory(self, known, key, path)
                entries[key] = self.merge(previous, node, inner, (*path, key), declared)
            elif previous is None and isinstance(form, Keyed):  # in a dict, the key itself is a setting
                entries[key] = self.merge(None, MappingNode({}, {}, *node.position), inner, (*path, key))

    def _start(self, old: Node | None, new: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
        """A copy of the mapping that `new` merges into, placed at `new`."""
        if old is None and shape is UNTYPED and new.form is None:
            return MappingNode({}, {}, *new.position)
        below = self.mapping(self.for_change(old, shape, path), shape)
        if below is None:
            below = MappingNode({}, {}, DEFAULT)
            if old is not None:
                self.overridden.append((path, old))

        form = declared_form(shape, below)
        if restart := for_member(self, Cursor(path, below, shape), new):
            below = self.restarted(restart, path)
            form = restart.start.form
        if CLASS_KEY in new.entries and takes_class(shape):
            below = MappingNode(below.entries, below.keys, *below.position, form=plain_section(form))
            if restart := for_class(self, Cursor(path, below, shape), new.entries[CLASS_KEY]):
                below = self.restarted(restart, path)
            form = below.form or form
        form = new.form or form
        section = form if isinstance(form, Section) else None
        return MappingNode(dict(below.entries), dict(below.keys), *new.position, form=section)

    def _respelt(self, new: MappingNode, form: Shape, keys: dict[str, Node]) -> dict[str, Node]:
        """The entries under their fields' spelling. Their key nodes go into `keys`."""
        if form is UNTYPED or (isinstance(form, Section) and new.entries.keys() <= form.fields.keys()):
            keys.update(new.keys)
            return new.entries
        entries: dict[str, Node] = {}
        for key, node in new.entries.items():
            name = form.spelling_of(key)
            at = new.keys.get(key, node)
            if name in entries:
                report_repeat(self.report, name, (keys.get(name, at), entries[name]), (at, node))
            entries[name] = node
            if key in new.keys:
                keys[name] = at
        return entries

    def _drop_outdated(
        self, target: MappingNode, form: Shape, call: Call | None, declared: Shape, path: KeyPath
    ) -> None:
        """What one change of the callable has left behind must not come back with the next."""
        outdated = {
            key: node
            for key, node in target.entries.items()
            if node.source.rank > DEFAULTS and self.is_outdated(path, node)
        }
        call = call or (self.targets.callable_among([target], declared) if outdated else None)
        if call is None:
            return
        dropped = {  # a key such as `_partial_` is no argument
            key: node
            for key, node in outdated.items()
            if not key.startswith("_") and not call.child(key) and not (isinstance(form, Section) and form.matches(key))
        }
        for key in dropped:
            self.overridden.append(((*path, key), target.entries.pop(key)))
        warn_of_dropped(self.report, path, f"to `{call.name}`", dropped, target)

    def _meets_default(self, node: Node, shape: Shape) -> bool:
        """Whether the field's default can show through this node. A dialect may read `???` as "keep what is below"."""
        if self.reconcile and type(node) is ScalarNode and node.text == "???":
            return True
        if not (type(node) is MappingNode or takes_mapping(shape) or named_tuple_of(shape)):
            return False
        return not any(isinstance(option, Leaf) and option.reads_like_flag for option in shape.alternatives())

    def note_secrets(self, node: Node, shape: Shape) -> None:
        if is_secret(shape):
            self.redactor.nodes.update(self.nodes_within(node))

    def _count(self, values: int, at: Node) -> None:
        # The readers limit aliases and bases one at a time. Used together they multiply, which shows only here.
        self._values += values
        if self._values > MAX_VALUES:
            check_size(self._values, 0, at)


def _is_finished(container: Node, shape: Shape) -> bool:
    """Whether nothing inside it has a spelling to change or a base to add."""
    return shape is UNTYPED and container.source.is_self_contained


def _is_complete(node: Node) -> bool:
    """A `Target`, an instance of the schema, or a part of one, has every value, so it replaces instead of merging."""
    if not isinstance(node, ValueNode):
        return False
    return node.trusted or is_section_class(type(node.value)) or isinstance(node.value, TargetBase)


def _is_single(node: Node, shape: Shape) -> bool:
    """Whether a node is sure to be one value, and not the short spelling of a container or a target."""
    if type(node) is not ScalarNode:
        return False
    if type(shape) is Nullable:
        shape = shape.inner
    return type(shape) is Leaf or (shape is UNTYPED and node.style != WORD)


def _is_final(node: Node, shape: Shape) -> bool:
    """Whether a node that meets no other stays as it is, as most do: there is nothing in it to open or to respell."""
    if type(node) is ScalarNode:
        return node.text != "???" and (type(shape) is Leaf or _is_single(node, shape))
    if shape is UNTYPED and type(node) is not ValueNode:
        return _is_finished(node, shape) and not (type(node) is MappingNode and node.bases)
    if type(node) is SequenceNode and type(shape) is Items and type(shape.item) is Leaf and shape.fixed is None:
        return len(node.items) <= _SHORT_LIST and all(type(item) is ScalarNode for item in node.items)
    return False


def _sets_nothing(node: Node, shape: Shape) -> bool:
    """A key with nothing after it leaves a section, a target or a dict as it is."""
    if not is_blank(node):
        return False
    if sections_of(shape) or targeted_of(shape):
        return True
    return not is_optional(shape) and any(isinstance(option, Keyed) for option in shape.alternatives())


def _in_one_layer(earlier: Node, later: Node) -> bool:
    """All flags are one layer, so their order is free. So are all variables."""
    return earlier.source.rank == later.source.rank >= ENVIRONMENT
