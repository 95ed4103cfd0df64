"""`_target_` in a section: it picks a subclass, or a member of a union."""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.diagnostics.hints import closest, listed
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS
from setpoint.engine.admission import Inadmissible
from setpoint.formats.nodes import KeyPath, MappingNode, ScalarNode, ValueNode, dotted
from setpoint.formats.untyped import is_computed
from setpoint.schema.codecs.basic import STR
from setpoint.schema.queries import class_name, descends, sections_of
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Section
from setpoint.schema.shapes import CLASS_KEY, FAILED, Shape, Targeted

if TYPE_CHECKING:
    from setpoint.engine.decode import Decoder
    from setpoint.engine.merge import Merger


def switched(merger: Merger, below: MappingNode, new: MappingNode, shape: Shape, path: KeyPath) -> MappingNode:
    """The earlier settings, for the class that `new` names. A name that is computed or wrong is left to the decoder."""
    head = new.entries[CLASS_KEY]
    named = head.text if isinstance(head, ScalarNode) else getattr(head, "value", None)
    if named is None or is_computed(head):
        return below
    try:
        section = _section_named(merger, named, shape, below.form)
    except Inadmissible:
        return below
    if section is below.form:
        return below
    # The earlier class's own defaults say nothing about this one. Other settings stay if it has their fields.
    given = {key: node for key, node in below.entries.items() if node.source is not DEFAULT and key != CLASS_KEY}
    stale = [key for key in given if isinstance(below.form, Section) and below.form.child(key)]
    dropped = {key: given.pop(key) for key in stale if not section.child(key)}
    if lost := {key: node for key, node in dropped.items() if node.source.rank > DEFAULTS}:
        message = f"`{dotted(path) or 'the config'}` changes to `{section.name}`, which drops {listed(lost)}"
        notes = [f"`{key}` was set at {node.origin}" for key, node in list(lost.items())[:5]]
        merger.report.warn("dropped-settings", message, head, None, notes)
    merger.state.overridden.append((path, below))
    default = merger.default_at(path)
    start = merger.try_open(default, shape) if default else None
    if not isinstance(start, MappingNode) or start.form is not section:
        start = MappingNode({}, {}, DEFAULT, form=section)
    merged = merger.merge(start, MappingNode(given, below.keys, *below.position), section, path)
    assert isinstance(merged, MappingNode)
    return merged


def checked(decoder: Decoder, node: MappingNode, declared: Section, path: KeyPath) -> MappingNode | None:
    """The mapping as the class that it names, or None once the mistake is reported."""
    head = node.entries[CLASS_KEY]
    if decoder.raw and is_computed(head):
        return node
    is_class = isinstance(head, ValueNode) and isinstance(head.value, type)
    named = getattr(head, "value", None) if is_class else decoder.decode(head, STR, (*path, CLASS_KEY))
    if named is FAILED:
        return None
    try:
        section = _section_named(decoder.merger, named, declared, node.form)
    except Inadmissible as refusal:
        if "unknown-key" in decoder.report.tolerate:  # the key may be there for another tool
            decoder.mistakes.unknown(node, declared, path, CLASS_KEY)
            return node
        decoder.report.error(refusal.code, str(refusal), head, refusal.help)
        return None
    if section is node.form:
        return node
    return switched(
        decoder.merger, node, MappingNode({CLASS_KEY: ValueNode(named, head)}, {}, head.source), declared, path
    )


def _section_named(merger: Merger, named: object, shape: Shape, current: Section | None) -> Section:
    """The classes that the schema itself has here need no permission. Raises Inadmissible."""
    declared = sections_of(shape)
    known = [*declared, current] if current and descends(current, shape) else declared
    merger.state.may_hide_classes = True
    for section in known:
        if named in (section.owner, class_name(section), section.owner.__name__):
            return section
    cls = named if isinstance(named, type) else _admitted(merger, str(named), declared)
    if not is_section_class(cls) or not any(base.owner in getattr(cls, "__mro__", ()) for base in declared):
        bases = listed((section.name for section in declared), "or")
        raise Inadmissible("invalid-value", f"`{getattr(cls, '__name__', named)}` is not a subclass of {bases}")
    return merger.section_for(cls, shape) or declared[0]


def _admitted(merger: Merger, name: str, declared: list[Section]) -> object:
    refusals = []
    for section in declared:
        try:
            return merger.state.admission.find(name, Targeted(section.owner))
        except Inadmissible as refusal:
            refusals.append(refusal)
    subclasses = {cls.__name__: cls for section in declared for cls in section.owner.__subclasses__()}
    if "." not in name and (near := closest(name, subclasses)):
        hint = f"did you mean `{subclasses[near].__module__}.{subclasses[near].__qualname__}`?"
        raise Inadmissible(refusals[0].code, str(refusals[0]), hint)
    raise refusals[0]
