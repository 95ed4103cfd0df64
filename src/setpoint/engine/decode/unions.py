"""Which member of a union a node is meant for."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.hints import closest, listed
from setpoint.diagnostics.report import Finding, NotAllowed
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.decode.context import Decoding
from setpoint.engine.forms import (
    CALL_KEY,
    given_value,
    is_dumped_value,
    keys_of,
    takes_dumped_value,
    targeted_of,
    untyped_value,
)
from setpoint.engine.merge.class_changes import section_named
from setpoint.engine.navigation import Cursor
from setpoint.formats.nodes import (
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
from setpoint.formats.untyped import is_computed, is_null, is_quoted, is_switch
from setpoint.schema.codecs.basic import BASIC, BOOL, BOOL_WORDS, STR
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.encoder import Encoder, Fields
from setpoint.schema.queries import descends, is_secret, sections_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft, Section, Variants
from setpoint.schema.shapes import CLASS_KEY, FAILED, UNTYPED, Either, Items, Keyed, Leaf, Marked, Shape, Targeted

# How naturally a node is a value of a member. Members are tried from the highest down.
_ONLY_IF_NO_OTHER, _CONVERTIBLE, _OWN_KIND, _SUBCLASS, _OWN_CLASS = range(5)


class _Attempt:
    def __init__(self, value: Any, findings: list[Finding]) -> None:
        self.value = value
        self.findings = findings


def decode_union(context: Decoding, node: Node, shape: Either, path: KeyPath) -> Any:
    """Try the members, the likeliest first."""
    if is_secret(shape):
        context.merger.mark_secret(node, path)
    opened = _opened(context, node, shape)
    if isinstance(opened, MappingNode) and CLASS_KEY in opened.entries:
        members = _members_named(context, opened, shape, path)
        if members is None:
            return FAILED
        if len(members) == 1:
            return context.decode(_offered(node, opened, members[0]), members[0], path)
    looks_like = _looks_like(opened, shape)
    affinities = {member: _affinity(opened, looks_like, member) for member in shape.members}

    tolerated: list[_Attempt] = []  # with unknown keys that are only warned of; a later member may know more keys
    complaints: list[_Attempt] = []  # a member of the node's own kind has the precise one
    for member in sorted(shape.members, key=lambda member: -affinities[member]):
        if member is UNTYPED and complaints and _has_unknown_key(_best(complaints)):
            break  # as plain data, the misspelt key would pass unseen
        if member is STR and BOOL in shape.members and (meant := _misspelt_bool(opened)):
            return context.mistakes.unfit(node, BOOL, path, f"did you mean `{meant}`? For text, put it in quotes")
        trial = context.trial()
        value = trial.decode(_offered(node, opened, member), member, path)
        attempt = _Attempt(value, trial.report.causes())
        if not trial.report.failed():
            if not _has_unknown_key(attempt):
                context.report.extend(attempt.findings)
                return value
            tolerated.append(attempt)
        is_precise = type(opened) is not ScalarNode or attempt.findings[-1].code == "out-of-range"
        if affinities[member] and is_precise:
            complaints.append(_Attempt(FAILED, attempt.findings))

    if not (tolerated or complaints):
        return context.mistakes.unfit(node, shape, path)
    best = _best(tolerated or complaints)
    context.report.extend(best.findings)
    return best.value


def _members_named(context: Decoding, node: MappingNode, shape: Either, path: KeyPath) -> list[Shape] | None:
    """The members that a `_target_` leaves to choose from, or None once it is reported that it names none."""
    takes_data = any(map(_takes_any_mapping, shape.alternatives()))
    is_data = takes_data and CALL_KEY not in node.entries  # a dict may describe a partial for the program to build
    if is_dumped_value(node) and not (is_data or targeted_of(shape)):
        leaves = [member for member in shape.members if any(map(takes_dumped_value, member.alternatives()))]
        if leaves:
            return leaves
    head = node.entries[CLASS_KEY]
    if not takes_class(shape) or (context.raw and is_computed(head)):
        return shape.members
    named = given_value(head)
    if not isinstance(named, type):
        named = context.trial().decode(head, STR, (*path, CLASS_KEY))
    if named is FAILED:
        return shape.members
    try:
        section = section_named(context.merger, named, shape, node.form)
    except NotAllowed as refusal:
        if takes_data or "unknown-key" in context.report.tolerate:
            return shape.members
        context.mistakes.not_allowed(head, refusal)
        return None
    own = [member for member in shape.members if section in sections_of(member)]
    return own or [member for member in shape.members if descends(section, member)]


def _takes_any_mapping(option: Shape) -> bool:
    return option is UNTYPED or isinstance(option, Keyed) or (isinstance(option, Leaf) and bool(option.parse_data))


def decode_inside(context: Decoding, node: Node, shape: Marked, path: KeyPath) -> Any:
    """The value of a marked node, as the member that its discriminator picks, if it has one."""
    from setpoint.schema.discriminators import discriminator_of

    discriminator = discriminator_of(shape)
    opened = context.merger.try_open(node, shape) if discriminator else node
    is_named = isinstance(opened, MappingNode) and CLASS_KEY in opened.entries
    is_instance = isinstance(node, ValueNode) and (node.trusted or is_section_class(type(node.value)))
    if discriminator is None or is_named or is_instance or is_null(node):
        return context.decode(node, shape.inner, path)
    trial = context.trial()
    data = trial.decode(_with_defaults(context, Cursor(path, opened, shape)), UNTYPED, path)
    if trial.report.failed():
        return context.decode(node, shape.inner, path)

    function, members = discriminator
    remedy = f"its discriminator must give {listed(members, 'or')}"
    try:
        member = members.get(function(Encoder(context.merger.catalog, masks=False).encode(data, UNTYPED)))
    except Exception as error:
        member, remedy = None, context.redactor.scrub(f"its discriminator raised {type(error).__name__}: {error}")
    if member is None:
        context.report.error("invalid-value", f"`{dotted(path)}` is none of `{shape.name}`", node, remedy)
        return FAILED
    return context.decode(_offered(node, opened, member), member, path)


def _with_defaults(context: Decoding, place: Cursor) -> Node:
    """A mapping over a default as plain data, with all the fields of that default."""
    node = place.node
    assert node is not None
    if not isinstance(node, MappingNode) or node.form is None:
        return node
    fields = {key: context.merger.node_below(place, (key,)) for key in keys_of(node, node.form)}
    return MappingNode({key: part for key, part in fields.items() if part} | node.entries, node.keys, *node.position)


def _misspelt_bool(node: Node) -> str | None:
    """As text, `Flase` would turn a feature on."""
    if type(node) is not ScalarNode or node.style == QUOTED or not 3 <= len(node.text) <= 6:
        return None
    return None if node.text.lower() in BOOL_WORDS else closest(node.text, ("true", "false"), 0.8)


def _best(attempts: list[_Attempt]) -> _Attempt:
    return min(attempts, key=lambda attempt: len(attempt.findings))


def _has_unknown_key(attempt: _Attempt) -> bool:
    return any(finding.code == "unknown-key" for finding in attempt.findings)


def _opened(context: Decoding, node: Node, shape: Either) -> Node:
    """The node as the union as a whole reads it."""
    if type(node) is not ScalarNode:
        return node
    opened = context.merger.try_open(node, shape)
    if isinstance(opened, ScalarNode) and opened.style == WORD and is_quoted(opened.text):
        return ScalarNode(opened.text[1:-1], QUOTED, *opened.position)
    return opened


def _offered(node: Node, opened: Node, member: Shape) -> Node:
    """What a member is given to read."""
    if isinstance(member, Leaf) and type(opened) is not ScalarNode:
        return node  # a word that looks like a container may yet be text: `[%(asctime)s]`
    if isinstance(opened, MappingNode) and opened.form and not descends(opened.form, member):
        # One member's defaults say nothing about another's fields.
        entries = {key: child for key, child in opened.entries.items() if child.source is not DEFAULT}
        return MappingNode(entries, opened.keys, *opened.position)
    return opened


def _looks_like(node: Node, shape: Either) -> object:
    """`no` is a bool where the union has one, unless the word is itself one of the choices."""
    if not is_switch(node):
        return untyped_value(node)
    word = given_value(node)
    leaves = [option for option in shape.alternatives() if isinstance(option, Leaf)]
    is_choice = any(leaf.choices and _is_value_of(leaf, word) for leaf in leaves)
    if is_choice or not any(_is_value_of(leaf, untyped_value(node)) for leaf in leaves):
        return word
    return untyped_value(node)


def _affinity(node: Node, value: object, member: Shape) -> int:
    section = None
    if isinstance(node, MappingNode):
        value, section = {}, node.form
    elif isinstance(node, SequenceNode | TaggedNode):
        value = []
    elif isinstance(value, Fields):
        section = value.section

    if section and descends(section, member):
        return _OWN_CLASS if section in sections_of(member) else _SUBCLASS
    if isinstance(node, ValueNode) and any(section.holds(value) for section in sections_of(member)):
        return _SUBCLASS
    best = _ONLY_IF_NO_OTHER
    for option in member.alternatives():
        if isinstance(option, Leaf) and _is_value_of(option, value):
            return _OWN_KIND
        best = max(best, _likeness(node, value, option))
    return best


def _is_value_of(leaf: Leaf, value: object) -> bool:
    names = map(format_choice, leaf.choices)
    return leaf.holds(value) or any(type(name) is type(value) and name == value for name in names)


def _likeness(node: Node, value: object, option: Shape) -> int:
    if isinstance(option, Leaf):
        is_quoted_path = option.is_path and isinstance(node, ScalarNode) and node.style == QUOTED
        if is_quoted_path or (option.cls is float and type(value) is int):
            return _CONVERTIBLE
    elif isinstance(option, Targeted):
        if isinstance(node, MappingNode) and option.key in node.entries:
            return _OWN_CLASS
        if isinstance(value, dict):
            return _CONVERTIBLE
    elif isinstance(option, Items | Keyed | Section | Variants) and type(value) not in BASIC:
        is_mapping = isinstance(value, dict | Draft) or is_section_class(type(value))
        if is_mapping != isinstance(option, Items):
            return _OWN_KIND
    return _ONLY_IF_NO_OTHER
