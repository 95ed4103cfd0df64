"""Merges layers. Keys take their fields' spelling on the way, and each overridden value is kept."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, ENVIRONMENT
from setpoint.engine.navigation import Navigator, chosen, takes_mapping, targeted_of
from setpoint.engine.state import LoadState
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
from setpoint.formats.untyped import is_blank
from setpoint.schema.queries import descends, is_secret, named_tuple_of, sections_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import CLASS_KEY, UNTYPED, Items, Keyed, Leaf, Nullable, Shape, Targeted, is_optional
from setpoint.values.bases import TargetBase

if TYPE_CHECKING:
    from setpoint.engine.old_keys import Renamer


# A dialect's hook, called before two nodes merge: (merger, lower, upper, path) -> (lower, upper).
# Returning (lower, lower) keeps the lower node.
Reconcile = Callable[["Merger", Node, Node, KeyPath], tuple[Node | None, Node]]


class Merger(Navigator):
    """No node is changed in place, so a layer can serve many loads."""

    def __init__(self, state: LoadState, report: Report, reconcile: Reconcile | None = None) -> None:
        super().__init__(state, report)
        self.reconcile = reconcile or state.loader.dialect.reconcile
        self.unfinished: dict[KeyPath, MappingNode] = {}  # the mappings that are being merged, as far as they have come
        self._values = 0

    @cached_property
    def renamer(self) -> Renamer:
        from setpoint.engine.old_keys import Renamer

        return Renamer(self)

    def add(self, layer: Node) -> None:
        self._values = 0
        state = self.state
        state.root = self.merge(state.root, layer, self.catalog.root, ())
        if layer.source.rank == DEFAULTS:
            state.defaults = state.root

    def merge(self, old: Node | None, new: Node, shape: Shape, path: KeyPath) -> Node:
        if len(path) > MAX_NESTING:
            raise too_deep(new)
        if old is not None and self.reconcile:
            old, new = self.reconcile(self, old, new, path)
            if new is old:
                return new
        if self.state.traits.has_secret:
            self._note_secrets(new, shape)
        if self.state.traits.has_other_spellings:
            new = self.usual_spelling(old, new, shape, path)
        if (self.state.traits.target_keys and shape is not UNTYPED) or type(shape) is Targeted:
            from setpoint.engine.foreign_targets import with_usual_keys

            new = with_usual_keys(self, old, new, shape)
        if (
            old is None
            and shape is UNTYPED
            and type(new) is MappingNode
            and new.source.is_self_contained
            and not new.bases
        ):
            return new  # nothing inside it has a spelling to change, a base to add or a value to merge with
        if type(new) is not MappingNode and type(new) is not SequenceNode and not _is_complete(new):
            new = self.try_open(new, shape)
        if type(new) is MappingNode:
            return self._merge_mapping(old, new, shape, path)
        if old is not None:
            self.state.overridden.append((path, old))
        if type(new) is TaggedNode and not new.source.is_self_contained:
            return TaggedNode(new.tag, self.merge(None, new.node, UNTYPED, path))
        if type(new) is not SequenceNode or (shape is UNTYPED and new.source.is_self_contained):
            return new
        self._count(len(new.items), new)
        form = self.form(shape, new)
        items = list(new.items)
        for index, item in enumerate(items):
            inner = form.at(index) if isinstance(form, Items) else UNTYPED
            if type(item) is not ScalarNode or not _is_single(item, inner):
                items[index] = self.merge(None, item, inner, (*path, str(index)))
        return SequenceNode(items, *new.position)

    def usual_spelling(self, old: Node | None, new: Node, shape: Shape, path: KeyPath) -> Node:
        from setpoint.engine.other_spellings import usual_spelling

        return usual_spelling(self, old, new, shape, path)

    def _note_secrets(self, node: Node, shape: Shape) -> None:
        if is_secret(shape):
            self.state.secret_nodes.update(self.nodes_within(node))

    def _count(self, values: int, at: Node) -> None:
        # The readers limit aliases and bases one at a time. Used together they multiply, which shows only here.
        self._values += values
        if self._values > MAX_VALUES:
            check_size(self._values, 0, at)

    def _merge_mapping(self, old: Node | None, new: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
        if self.state.traits.has_renames:  # first, since an old key may be the one that picks a union's member
            new = self.renamer.mapping(new, shape, path)
        if new.replaces and old is not None:
            self.state.overridden.append((path, old))
            old = self.default_at(path) if sections_of(shape) else None
        for base in new.bases:
            old = self.merge(old, base, shape, path)
        merged = self._start(old, new, shape, path)
        form: Shape = merged.form or self.declared_form(shape, merged)
        if self.state.traits.has_renames and form is not shape:
            known, new = len(new.bases), self.renamer.mapping(new, form, path)
            for base in new.bases[known:]:
                merged = self._merge_mapping(merged, base, shape, path)
        earlier = arguments = None
        if isinstance(form, Targeted) or (isinstance(form, Section) and form.inline):
            from setpoint.engine.target_spelling import arguments_of

            earlier, arguments = arguments_of(self, form, path, merged), arguments_of(self, form, path, merged, new)
            merged.entries = self._respelt(merged, arguments or form, merged.keys)
        before = dict(merged.entries) if self.state.traits.target_keys else None
        self._count(len(new.entries) + len(new.bases), new)
        self.unfinished[path] = merged
        self._merge_entries(merged, new, form, arguments, path)
        self.unfinished.pop(path, None)
        if before and (
            earlier.call is not arguments.call if earlier and arguments else self._renamed(before, merged.entries)
        ):
            # All flags are one layer, so their order is free. So are all variables.
            rank = new.source.rank if new.source.rank >= ENVIRONMENT else None
            self.state.outdated |= {(path, node) for node in before.values() if node.source.rank != rank}
        return merged

    def _merge_entries(
        self, merged: MappingNode, new: MappingNode, form: Shape, arguments: Shape | None, path: KeyPath
    ) -> None:
        fields = form.fields if isinstance(form, Section) else {}
        entries, has_secret = merged.entries, self.state.traits.has_secret
        for key, node in self._respelt(new, arguments or form, merged.keys).items():
            field = fields.get(key)
            inner = field.shape if field else form if form is UNTYPED else (form.child(key) or (key, UNTYPED))[1]
            typed = (arguments.child(key) or (key, inner))[1] if arguments else inner
            if has_secret:
                self._note_secrets(node, typed)
            previous = entries.get(key)
            if type(node) is ScalarNode:
                # The parameter's type tells whether `[INST]` is a list.
                if arguments and all(type(option) is Leaf for option in typed.alternatives()):
                    inner = typed
                # There is nothing to open, and nothing to merge with.
                if previous is None and _is_single(node, inner) and node.text != "???":
                    entries[key] = node
                    continue
            if not _sets_nothing(node, inner):
                if previous is None and field and self._meets_default(node, inner):
                    previous = self.default(field, (*path, key))
                entries[key] = self.merge(previous, node, inner, (*path, key))
            elif previous is None and isinstance(form, Keyed):  # in a dict, the key itself is a setting
                entries[key] = self.merge(None, MappingNode({}, {}, *node.position), inner, (*path, key))

    def _meets_default(self, node: Node, shape: Shape) -> bool:
        """Whether the field's default can show through this node. A dialect may read `???` as "keep what is below"."""
        if self.reconcile and type(node) is ScalarNode and node.text == "???":
            return True
        return type(node) is MappingNode or takes_mapping(shape) or bool(named_tuple_of(shape))

    def _renamed(self, before: dict[str, Node], after: dict[str, Node]) -> bool:
        """Whether the target changed, as far as its name tells."""
        pairs = ((before[key], after.get(key)) for key in self.state.traits.target_keys & before.keys())
        return any(getattr(old, "text", old) != getattr(new, "text", new) for old, new in pairs)

    def _start(self, old: Node | None, new: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
        """A copy of the mapping that `new` merges into, placed at `new`."""
        if old is None and shape is UNTYPED and new.form is None:
            return MappingNode({}, {}, *new.position)
        below = self.try_open(old, shape) if old else None
        if not isinstance(below, MappingNode):
            if old is not None:
                self.state.overridden.append((path, old))
            if isinstance(old, ScalarNode) and old.text.startswith("${") and old.source.interpolates and new.entries:
                message = f"this mapping replaces the reference that `{dotted(path)}` was, instead of merging with it"
                remedy = "share settings with `_base_` or an anchor; if replacing is meant, add `_delete_: true`"
                self.report.warn("dropped-settings", message, new, remedy, [f"the reference is at {old.origin}"])
            below = MappingNode({}, {}, DEFAULT)
        form = self.declared_form(shape, below)
        variants = next((option for option in shape.alternatives() if isinstance(option, Variants)), None)
        member = chosen(variants, new) if variants else None
        if variants and member and not _is_member(form, member, variants):
            below, form = self._switched(below, new, variants, member, path), member
        if CLASS_KEY in new.entries and takes_class(shape):
            from setpoint.engine.class_choice import switched

            below = MappingNode(
                below.entries, below.keys, *below.position, form=form if type(form) is Section else None
            )
            below = switched(self, below, new, shape, path)
            form = below.form or form
        form = new.form or form
        section = form if isinstance(form, Section) else None
        return MappingNode(dict(below.entries), dict(below.keys), *new.position, form=section)

    def _switched(
        self, old: MappingNode, new: MappingNode, variants: Variants, member: Section, path: KeyPath
    ) -> MappingNode:
        """What stays of a union's settings when `new` picks another member."""
        kept: Node | None = old
        if isinstance(previous := self.form(variants, old), Section):
            # All flags are one layer, so their order is free. So are all variables.
            rank = new.source.rank
            kept = _from_rank(old, rank) if rank >= ENVIRONMENT else None
            self.state.overridden.append((path, old))
            set_earlier = [key for key, node in old.entries.items() if node.source.rank > DEFAULTS]
            if dropped := [k for k in set_earlier if k != variants.tag and k not in getattr(kept, "entries", ())]:
                message = f"`{dotted(path) or 'the config'}` changes from `{previous.name}` to `{member.name}`"
                notes = [f"`{key}` was set at {old.entries[key].origin}" for key in dropped[:5]]
                at = next(
                    node for key, node in new.entries.items() if variants.child(key) == variants.child(variants.tag)
                )
                self.report.warn("dropped-settings", f"{message}, which drops {listed(dropped)}", at, None, notes)
        default = self.default_at(path)
        start = self.try_open(default, variants) if default else None
        if not isinstance(start, MappingNode) or self.form(variants, start) is not member:
            start = MappingNode({}, {}, DEFAULT, form=member)
        if not isinstance(kept, MappingNode):
            return start
        entries = {key: node for key, node in kept.entries.items() if key != variants.tag}
        return self._merge_mapping(start, MappingNode(entries, kept.keys, kept.source), member, path)

    def _respelt(self, new: MappingNode, form: Shape, keys: dict[str, Node]) -> dict[str, Node]:
        """The entries under their fields' spelling. Their key nodes go into `keys`."""
        if form is UNTYPED or (isinstance(form, Section) and new.entries.keys() <= form.fields.keys()):
            keys.update(new.keys)
            return new.entries
        entries: dict[str, Node] = {}
        for key, node in new.entries.items():
            name = (form.child(key) or (key,))[0]
            at = new.keys.get(key, node)
            if name in entries:
                from setpoint.formats.repeated_keys import report_repeat

                report_repeat(self.report, name, (keys.get(name, at), entries[name]), (at, node))
            entries[name] = node
            if key in new.keys:
                keys[name] = at
        return entries


def _is_complete(node: Node) -> bool:
    """A `Target`, an instance of the schema, or a part of one, has every value, so it replaces instead of merging."""
    return isinstance(node, ValueNode) and (
        node.trusted or is_section_class(type(node.value)) or isinstance(node.value, TargetBase)
    )


def _is_member(form: Shape, member: Section, variants: Variants) -> bool:
    """Whether a section is this member of the union, or a subclass that shares its tag."""
    return form is member or (isinstance(form, Section) and form not in variants.sections and descends(form, member))


def _is_single(node: ScalarNode, shape: Shape) -> bool:
    """Whether a scalar is sure to be one value, and not the short spelling of a container or a target."""
    bare = shape.inner if type(shape) is Nullable else shape
    return type(bare) is Leaf or (bare is UNTYPED and node.style != WORD)


def _sets_nothing(node: Node, shape: Shape) -> bool:
    if not is_blank(node):
        return False
    return (
        bool(sections_of(shape))
        or targeted_of(shape) is not None
        or (not is_optional(shape) and any(isinstance(option, Keyed) for option in shape.alternatives()))
    )


def _from_rank(node: Node, rank: int) -> Node | None:
    """The part of a merged node that sources of at least this rank set."""
    if node.source.rank < rank:
        return None
    if not isinstance(node, MappingNode):
        return node
    entries = {key: kept for key, child in node.entries.items() if (kept := _from_rank(child, rank))}
    return MappingNode(entries, node.keys, *node.position)
