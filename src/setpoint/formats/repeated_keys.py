"""A key that one mapping gives twice."""

from __future__ import annotations

from setpoint.diagnostics.report import Report
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, SequenceNode, TaggedNode
from setpoint.formats.untyped import read_untyped


def report_repeat(report: Report, name: str, first: tuple[Node, Node], second: tuple[Node, Node]) -> None:
    """`first` and `second` are each a key and its value."""
    notes = [f"first set at {first[0].origin}"]
    if _same(first[1], second[1]):
        report.warn("duplicate-key", f"`{name}` is set twice, to the same value", second[0], "remove one", notes)
    else:
        remedy = (
            "merge several with `<<: [*a, *b]`; the first wins" if name == "<<" else "remove the one that is not meant"
        )
        report.error("duplicate-key", f"`{name}` is set twice", second[0], remedy, notes)


def _same(a: Node, b: Node) -> bool:
    """Whether two nodes of one file say the same thing."""
    if a is b:
        return True
    if isinstance(a, ScalarNode) and isinstance(b, ScalarNode):
        x, y = read_untyped(a), read_untyped(b)
        return type(x) is type(y) and x == y
    if isinstance(a, SequenceNode) and isinstance(b, SequenceNode):
        return len(a.items) == len(b.items) and all(map(_same, a.items, b.items))
    if isinstance(a, MappingNode) and isinstance(b, MappingNode):
        return a.entries.keys() == b.entries.keys() and all(_same(v, b.entries[k]) for k, v in a.entries.items())
    return isinstance(a, TaggedNode) and isinstance(b, TaggedNode) and a.tag == b.tag and _same(a.node, b.node)
