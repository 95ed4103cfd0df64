"""Which member of a union a node is meant for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULT
from setpoint.formats.nodes import PLAIN, QUOTED, WORD, KeyPath, MappingNode, Node, ScalarNode, ValueNode
from setpoint.formats.untyped import SWITCHES, is_quoted, read_untyped
from setpoint.schema.codecs.basic import BASIC, BOOL, STR
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.encoder import Fields
from setpoint.schema.queries import descends, is_secret, sections_of
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft, Section, Variants
from setpoint.schema.shapes import FAILED, UNTYPED, Either, Items, Keyed, Leaf, Shape, Targeted

if TYPE_CHECKING:
    from setpoint.engine.decode import Decoder


def decode_union(decoder: Decoder, node: Node, shape: Either, path: KeyPath) -> Any:
    """Try the members, the likeliest first."""
    if is_secret(shape):
        decoder.merger.mark_secret(node, path)
    opened = decoder.merger.try_open(node, shape) if type(node) is ScalarNode else node
    if isinstance(opened, ScalarNode) and opened.style == WORD and is_quoted(opened.text):
        opened = ScalarNode(opened.text[1:-1], QUOTED, opened.source)
    best: list[Finding] | None = None
    tolerated: tuple[Any, list[Finding]] | None = None
    for member in sorted(shape.members, key=lambda member: -_affinity(opened, member)):
        if member is UNTYPED and any(finding.code == "unknown-key" for finding in best or ()):
            break  # as plain data, the misspelt key would pass unseen
        trial = decoder.trial()
        value = trial.decode(_offered(node, opened, member), member, path)
        doubtful = member is STR and BOOL in shape.members and value in SWITCHES
        if doubtful and type(node) is ScalarNode and node.style == PLAIN:
            trial.mistakes.ambiguous(node, path)
        findings = trial.report.causes()
        if not trial.report.failed():
            if all(finding.code != "unknown-key" for finding in findings):
                decoder.report.extend(findings)
                return value
            if tolerated is None or len(findings) < len(tolerated[1]):  # a later member may know more keys
                tolerated = value, findings
        # A member of the node's own kind has the precise complaint; the fewest mistakes tell which.
        own = _affinity(opened, member) and (type(opened) is not ScalarNode or findings[-1].code == "out-of-range")
        if own and (best is None or len(findings) < len(best)):
            best = findings
    value, best = tolerated or (FAILED, best)
    if best is None:
        return decoder.mistakes.unfit(node, shape, path)
    decoder.report.extend(best)
    return value


def _affinity(node: Node, member: Shape) -> int:
    """How naturally the node is a value of this member of a union. 0: only if no other takes it."""
    if isinstance(node, ScalarNode):
        value = read_untyped(node)
    elif isinstance(node, ValueNode):
        value = node.value
        if _has_class_of(value, member):
            return 4 if isinstance(value, Fields) and value.section in sections_of(member) else 3
    else:
        value = {} if isinstance(node, MappingNode) else []
        if isinstance(node, MappingNode) and node.form and descends(node.form, member):
            return 4 if node.form in sections_of(member) else 3
    best = 0
    for option in member.alternatives():
        if isinstance(option, Leaf):
            named = [format_choice(choice) for choice in option.choices]
            if option.holds(value) or any(type(name) is type(value) and name == value for name in named):
                return 2
            quoted_path = option.is_path and isinstance(node, ScalarNode) and node.style == QUOTED
            best = max(best, quoted_path or (option.cls is float and type(value) is int))
        elif isinstance(option, Targeted):
            best = max(
                best, 4 * (isinstance(node, MappingNode) and option.key in node.entries), isinstance(value, dict)
            )
        elif isinstance(option, Items | Keyed | Section | Variants) and type(value) not in BASIC:
            mapping = isinstance(value, dict | Draft) or is_section_class(type(value))
            best = max(best, 2 * (mapping != isinstance(option, Items)))
    return best


def _offered(node: Node, opened: Node, member: Shape) -> Node:
    """What a member is given to read. `opened` is the node as the union as a whole reads it."""
    if isinstance(member, Leaf) and type(opened) is not ScalarNode:
        return node  # a word that looks like a container may yet be text: `[%(asctime)s]`
    if isinstance(opened, MappingNode) and opened.form and not descends(opened.form, member):
        # One member's defaults say nothing about another's fields.
        entries = {key: child for key, child in opened.entries.items() if child.source is not DEFAULT}
        return MappingNode(entries, opened.keys, *opened.position)
    return opened


def _has_class_of(value: object, member: Shape) -> bool:
    if isinstance(value, Fields):
        return descends(value.section, member)
    return any(section.holds(value) for section in sections_of(member))
