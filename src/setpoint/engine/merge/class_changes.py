"""What stays of a section's settings when a later layer picks another class, and the warning for what does not."""

from __future__ import annotations

from collections.abc import Mapping

from setpoint.diagnostics.hints import closest, fold, listed
from setpoint.diagnostics.report import NotAllowed, Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, ENVIRONMENT
from setpoint.engine.forms import declared_form, given_value, tagged_member
from setpoint.engine.merged import Notes
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, dotted
from setpoint.formats.untyped import is_computed
from setpoint.schema.queries import descends, sections_of
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import CLASS_KEY, Shape, Targeted


class Restart:
    """A section whose class changes.

    Args:
        start: The defaults of the new class.
        kept: The earlier settings that merge over those.
        replaced: The earlier section, for the history.
    """

    def __init__(self, start: MappingNode, kept: MappingNode | None, replaced: MappingNode | None) -> None:
        self.start = start
        self.kept = kept
        self.replaced = replaced


def warn_of_dropped(report: Report, path: KeyPath, change: str, dropped: Mapping[str, Node], at: Node) -> None:
    """`change` is such as "to `Adam`"."""
    if dropped:
        message = f"`{dotted(path) or 'the config'}` changes {change}, which drops {listed(dropped)}"
        notes = [f"`{key}` was set at {node.origin}" for key, node in list(dropped.items())[:5]]
        report.warn("dropped-settings", message, at, None, notes)


def for_member(navigator: Navigator, section: Cursor, new: MappingNode) -> Restart | None:
    """None unless the tag in `new` picks another member of a union."""
    path, old, shape = section
    assert isinstance(old, MappingNode)
    union = next((option for option in shape.alternatives() if isinstance(option, Variants)), None)
    if union is None:
        return None
    member = tagged_member(union, new)
    if member is None or _is_member(declared_form(shape, old), member, union):
        return None

    previous = declared_form(union, old)
    start = _defaults_of(member, navigator, path, union)
    if not isinstance(previous, Section):
        return Restart(start, _without(old, union.tag), None)
    # All flags are one layer, so their order is free. So are all variables.
    kept = None
    if new.source.rank >= ENVIRONMENT and old.source.rank >= new.source.rank:
        kept = _without(_from_rank(old, new.source.rank), union.tag)
    staying = {union.tag, *(kept.entries if kept else ())}
    dropped = {key: node for key, node in old.entries.items() if node.source.rank > DEFAULTS and key not in staying}
    tag = next(node for key, node in new.entries.items() if fold(key) == fold(union.tag))
    warn_of_dropped(navigator.report, path, f"from `{previous.name}` to `{member.name}`", dropped, tag)
    return Restart(start, kept, old)


def for_class(navigator: Navigator, section: Cursor, head: Node) -> Restart | None:
    """None unless a `_target_` names another class. A name that is computed or wrong is left to the decoder."""
    path, old, shape = section
    assert isinstance(old, MappingNode)
    named = given_value(head)
    if named is None or is_computed(head):
        return None
    try:
        chosen = section_named(navigator, named, shape, old.form)
    except NotAllowed:
        return None
    if chosen is old.form:
        return None

    # The earlier class's own defaults say nothing about this one. Other settings stay if it has their fields.
    kept: dict[str, Node] = {}
    dropped: dict[str, Node] = {}
    for key, node in old.entries.items():
        if node.source is DEFAULT or key == CLASS_KEY:
            continue
        was_known = old.form is not None and old.form.child(key)
        if chosen.child(key) or not was_known:
            kept[key] = node
        elif node.source.rank > DEFAULTS:
            dropped[key] = node
    warn_of_dropped(navigator.report, path, f"to `{chosen.name}`", dropped, head)
    return Restart(_defaults_of(chosen, navigator, path, shape), MappingNode(kept, old.keys, *old.position), old)


def section_named(navigator: Navigator, named: object, shape: Shape, current: Section | None) -> Section:
    """The classes that the schema itself has here need no permission. Raises NotAllowed."""
    navigator.notes.note_chosen_class()
    declared = sections_of(shape)
    known = list(declared)
    if current and descends(current, shape):
        known.append(current)
    for section in known:
        if section.is_named(named):
            return section

    cls = named if isinstance(named, type) else _allowed_class(navigator.notes, str(named), declared)
    if not is_section_class(cls) or not any(base.is_base_of(cls) for base in declared):
        bases = listed((section.name for section in declared), "or")
        raise NotAllowed("invalid-value", f"`{getattr(cls, '__name__', named)}` is not a subclass of {bases}")
    return navigator.section_for(cls, shape) or declared[0]


def _allowed_class(notes: Notes, name: str, declared: list[Section]) -> object:
    refusals = []
    for section in declared:
        try:
            return notes.allow_list.find(name, Targeted(section.cls))
        except NotAllowed as refusal:
            refusals.append(refusal)
    subclasses = {bare: full for section in declared for bare, full in section.subclass_names().items()}
    if "." not in name and (near := closest(name, subclasses)):
        hint = f"did you mean `{subclasses[near]}`?"
        raise NotAllowed(refusals[0].code, str(refusals[0]), hint)
    raise refusals[0]


def _defaults_of(section: Section, navigator: Navigator, path: KeyPath, shape: Shape) -> MappingNode:
    """The field's own default counts only if it is of this class."""
    default = navigator.mapping(navigator.for_change(navigator.default_at(path), shape, path), shape)
    if default is None or declared_form(shape, default) is not section:
        return MappingNode({}, {}, DEFAULT, form=section)
    return MappingNode(default.entries, default.keys, *default.position, form=section)


def _is_member(form: Shape, member: Section, union: Variants) -> bool:
    """Whether a section is this member of the union, or a subclass that shares its tag."""
    if form is member:
        return True
    return isinstance(form, Section) and form not in union.sections and descends(form, member)


def _without(mapping: MappingNode, key: str) -> MappingNode:
    entries = {other: node for other, node in mapping.entries.items() if other != key}
    return MappingNode(entries, mapping.keys, mapping.source)


def _from_rank(mapping: MappingNode, rank: int) -> MappingNode:
    """The part of a merged mapping that sources of at least this rank set."""
    entries = {}
    for key, node in mapping.entries.items():
        if node.source.rank >= rank:
            entries[key] = _from_rank(node, rank) if isinstance(node, MappingNode) else node
    return MappingNode(entries, mapping.keys, *mapping.position)
