"""The part of a merged config that a declaration can judge."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.forms import given_value
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.encoder import Unfilled
from setpoint.secrets.credentials import rank_of

_OPEN = Unfilled("")  # the engine takes it for a value of any type


class KnownValues:
    """A copy of a mapping in which references have their values, and in which every type takes what is not known.

    That is a null, which a program may fill in, a value that only a launch can give, and a call.

    Args:
        is_call: Whether a mapping names a class of its own.
        without: The keys of the mapping itself to leave out.
        is_shallow: The mappings inside it are left empty, as a call passes those on unread.
    """

    def __init__(
        self,
        result: Result,
        mapping: MappingNode,
        path: KeyPath,
        is_call: Callable[[MappingNode], bool],
        without: Collection[str] = (),
        *,
        is_shallow: bool = False,
    ) -> None:
        self._is_shallow = is_shallow
        self.path = path
        self._computations, self._is_call = result.decoded.computations, is_call
        self._paths: dict[tuple[object, ...], KeyPath] = {}
        self.root = self._mapping(mapping, path, without)

    def path_of(self, at: Span | None) -> KeyPath | None:
        """The key of the value that a finding is at."""
        return self._paths.get((*at.position, type(at))) if at else None

    def is_referred_to(self, path: KeyPath, key: Node) -> bool:
        """Whether a key is there to be used by others, through a reference or an anchor."""
        used = (each for work in self._computations.values() for each in work.inputs)
        is_anchored = re.match(r"[^:]*: +&\w", (key.source.line(key.line) or "")[key.column :]) is not None
        return is_anchored or any(each[: len(path)] == path for each in used)

    def _mapping(self, node: MappingNode, path: KeyPath, without: Collection[str] = ()) -> MappingNode:
        entries = {key: self._copy(part, (*path, key)) for key, part in node.entries.items() if key not in without}
        return MappingNode(entries, node.keys, *node.position)

    def _copy(self, node: Node, path: KeyPath) -> Node:
        copy = node
        if isinstance(node, MappingNode):
            without = node.entries if self._is_shallow else ()
            copy = ValueNode(_OPEN, node) if self._is_call(node) else self._mapping(node, path, without)
        elif isinstance(node, SequenceNode):
            items = [self._copy(item, (*path, str(index))) for index, item in enumerate(node.items)]
            copy = SequenceNode(items, *node.position)
        elif _is_nothing(node):
            copy = ValueNode(_OPEN, node)
        elif is_computed(node) or (isinstance(node, ScalarNode) and "${" in node.text):
            work = self._computations.get(path)
            is_known = work and not work.is_open and type(work.value) in (str, int, float, bool)
            copy = ValueNode(work.value if work and is_known else _OPEN, node)
        self._paths[(*copy.position, type(copy))] = path
        return copy


def key_place(key: Node, meant: str) -> Span:
    """Where a misspelt key is reported. Its line is not quoted if the key that was meant holds a credential."""
    key = key_as_written(key)
    if rank_of(meant) or rank_of(str(given_value(key))):
        return Span(Source(key.source.name, via=key.source.via), key.line, key.column)
    return key


def key_as_written(key: Node) -> Node:
    """In a Python config, a key has the place of its value. This has its own, if that is on the same line."""
    if not (isinstance(key, ScalarNode) and key.column and key.source.name.endswith(".py")):
        return key
    before = (key.source.line(key.line) or "")[: key.column - 1]
    found = re.search(rf"""(?<!\w)({re.escape(key.text)})["']?\]?\s*[=:][\s(]*$""", before)
    return ScalarNode(key.text, key.style, key.source, key.line, found.start(1) + 1, len(key.text)) if found else key


def is_set_beside(key: Node, name: str, keys: Mapping[str, Node]) -> bool:
    """Whether a key's mapping has `name` from the same file. A base may well set what a slip was meant to override."""
    return name in keys and keys[name].source.name == key.source.name


def _is_nothing(node: Node) -> bool:
    """The word `None` is text to YAML."""
    return is_null(node) and getattr(node, "text", "") != "None"
