"""Every text in a tree of nodes or of values, for the search for credentials."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.engine.options import Cache
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, ValueNode
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import Shape
from setpoint.secrets.credentials import POSSIBLE, SURE, UNLIKELY, rank_of
from setpoint.values.bases import Holder

_NO_TEXT = frozenset({int, float, bool, type(None)})


class GivenText(NamedTuple):
    path: KeyPath
    text: str
    node: Node | None = None

    @property
    def is_written(self) -> bool:
        return self.node is not None

    @property
    def variable(self) -> str | None:
        if self.node is None or not self.node.source.name.startswith("env "):
            return None
        return self.node.source.name.removeprefix("env ")


class TextWalk:
    """With a cache, it passes over the mappings in which an earlier load found no credential.

    Args:
        has_found: Whether its user has found a credential among the texts so far.
    """

    def __init__(self, cache: Cache | None = None, has_found: Callable[[], bool] = bool) -> None:
        self._cache = cache
        self._has_found = has_found

    def texts(self, value: Any, path: KeyPath, around: tuple[int, ...] = ()) -> Iterator[GivenText]:
        if type(value) is ScalarNode:
            yield GivenText(path, value.text, value)
            return
        if isinstance(value, str):
            yield GivenText(path, value)
            return
        if id(value) in around or len(around) >= MAX_NESTING:
            return
        cache = self._cache if type(value) in (MappingNode, Draft, dict) and not self._has_found() else None
        if cache and cache.get(value, ("no credential", path)):
            return

        around = (*around, id(value))
        for inner, part in _parts(value, path):
            if type(part) is ScalarNode:  # most are
                yield GivenText(inner, part.text, part)
            elif type(part) not in _NO_TEXT:
                yield from self.texts(part, inner, around)
        if cache and not self._has_found():
            cache.put(value, ("no credential", path), True)


def texts_in(value: Any, path: KeyPath) -> Iterator[GivenText]:
    return TextWalk().texts(value, path)


def flag_ranks(shape: Shape, path: KeyPath = ()) -> dict[KeyPath, int]:
    """The keys whose flags tell of a credential, as `--token` does with `dest="hub"`."""
    ranks: dict[KeyPath, int] = {}
    for field in (field for section in sections_of(shape) for field in section.fields.values()):
        flags = field.own_flags or field.flags
        rank = max(map(rank_of, flags), default=UNLIKELY)
        if rank < SURE and any(field.name.startswith(flag[2:]) for flag in flags if rank_of(flag)):
            rank = min(rank, POSSIBLE)  # `--token` may be short for `tokenizer`
        if rank and rank > rank_of(field.name):
            ranks[*path, field.name] = rank
        if isinstance(field.shape, Section):
            ranks |= flag_ranks(field.shape, (*path, field.name))
    return ranks


def _parts(value: Any, path: KeyPath) -> Iterable[tuple[KeyPath, Any]]:
    if isinstance(value, MappingNode):
        value = value.entries
    elif isinstance(value, SequenceNode):
        value = value.items
    elif isinstance(value, Draft):
        value = value.values

    if isinstance(value, dict):
        return [((*path, str(key)), item) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [((*path, str(index)), item) for index, item in enumerate(value)]
    if isinstance(value, TaggedNode):
        return [(path, value.node)]
    if isinstance(value, ValueNode):
        return [(path, value.value)]
    if isinstance(value, Holder):
        return [(path, value._contents())]
    if is_section_class(type(value)):
        return _parts(getattr(value, "__dict__", {}), path)
    return []
