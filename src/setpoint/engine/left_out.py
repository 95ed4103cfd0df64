"""The marks that a saved config has in the place of what it cannot hold. A program must never get one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import Source
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.written_trees import with_node, written_node
from setpoint.formats.edits import split_key
from setpoint.formats.files import DEFAULTS_NOTE
from setpoint.formats.nodes import (
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
    is_within,
)
from setpoint.formats.untyped import read_untyped
from setpoint.schema.encoder import Unfilled
from setpoint.schema.queries import parsers_way
from setpoint.schema.shapes import CLASS_KEY, UNTYPED
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged

MARK_KEY = "_left_out_"  # holds the mark of a whole mapping, whose values can then stay in the file

_MARK = re.compile(r"<left-out: (.*?)((?: #[0-9a-f]{8})*)>", re.DOTALL)


def mark_text(cause: str, digests: Iterable[str]) -> str:
    return f"<left-out: {cause}{''.join(f' #{digest}' for digest in digests)}>"


def is_mark(value: object) -> bool:
    return isinstance(value, str) and (LEFT_OUT in value or _MARK.fullmatch(value) is not None)


def defaults_note(paths: Iterable[KeyPath]) -> str:
    keys = list(map(dotted, paths))
    return f"{DEFAULTS_NOTE}{json.dumps(keys)}\n" if keys else ""


class LeftOut(NamedTuple):
    """A mark in a tree. That of a secret has no cause, and may be a part of a text."""

    path: KeyPath
    node: ScalarNode
    cause: str = ""
    digests: frozenset[str] = frozenset()

    @property
    def key(self) -> KeyPath:
        """Of the value that it stands for."""
        return self.path[:-1] if self.path[-1] == MARK_KEY else self.path


def marks_in(node: Node, path: KeyPath = ()) -> Iterator[LeftOut]:
    if isinstance(node, TaggedNode):
        yield from marks_in(node.node, path)
    elif isinstance(node, ScalarNode) and path:
        if match := _MARK.fullmatch(node.text):
            yield LeftOut(path, node, match[1], frozenset(match[2].split(" #")[1:]))
        elif LEFT_OUT in node.text:
            yield LeftOut(path, node)
    for key, child in children_of(node).items():
        yield from marks_in(child, (*path, key))


def with_marks_refused(merged: Merged) -> Merged:
    def refuse_all(merger: Merger) -> None:
        marks = list(marks_in(merger.root))
        keys = {mark.key for mark in marks}
        for mark in marks:
            if not (mark.key and is_within(mark.key[:-1], keys)):
                message, remedy = _refusal(mark, parsers_way(merger.catalog.root, mark.key))
                merger.report.error("missing-value", message, mark.node, remedy)

    return step(merged, refuse_all)


def with_marks_as_text(merged: Merged) -> tuple[Merged, bool]:
    """For a load that only looks: a mark passes as a value of any type. Also tells whether there is one."""
    marks = list(marks_in(merged.root))
    if merged.options.catalog.root is UNTYPED:
        return merged, bool(marks)
    root = merged.root
    for mark in marks:
        around = written_node(root, mark.path[:-1])
        if mark.path[-1] in (CLASS_KEY, MARK_KEY) and around:  # no type is known for the keys beside it
            root = with_node(root, mark.path[:-1], ValueNode(_as_written(around), mark.node, trusted=True))
        elif written_node(root, mark.path):
            root = with_node(root, mark.path, ValueNode(Unfilled(mark.node.text), mark.node, trusted=True))
    return merged.replace(root=root), bool(marks)


def _refusal(mark: LeftOut, own_way: str | None) -> tuple[str, str]:
    key = dotted(mark.key)
    way = own_way or f"as `{key}=...`"
    if not mark.cause:
        message = f"`{key}` needs a credential that was left out when the config was saved"
        return message, f"give the whole value again, in another file or {way}"
    message = f"{f'`{key}`' if key else 'the config'} could not be saved: {mark.cause}"
    remedy = "give it again by the same preset or `default=`"
    if mark.path[-1] == MARK_KEY:
        return message, f"{remedy}, or write `~{dotted(mark.path)}` to take its values as the file has them"
    return message, f"{remedy}, from Python, or {way}"


def noted_keys(source: Source) -> list[KeyPath]:
    note = source.text.partition(DEFAULTS_NOTE)[2].partition("\n")[0]
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return list(filter(None, map(split_key, json.loads(note))))
    return []


def _as_written(node: Node) -> Any:
    if isinstance(node, MappingNode):
        return {key: _as_written(child) for key, child in node.entries.items()}
    if isinstance(node, SequenceNode):
        return list(map(_as_written, node.items))
    if isinstance(node, TaggedNode):
        return Tagged(node.tag, _as_written(node.node))
    return read_untyped(node) if isinstance(node, ScalarNode) else given_value(node)
