"""Decodes the merged tree by its shapes. Sections come out as drafts: no class of the program's runs here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import recording
from setpoint.engine.decode.context import Decoding
from setpoint.engine.decode.sections import decode_instance, decode_section, decode_variants
from setpoint.engine.decode.unions import decode_union
from setpoint.engine.decode.values import (
    decode_items,
    decode_keyed,
    decode_leaf,
    decode_marked,
    decode_named,
    decode_nullable,
    decode_unreadable,
    decode_untyped,
)
from setpoint.engine.forms import given_value
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor
from setpoint.engine.options import Cache
from setpoint.engine.result import Computations, Decoded
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.encoder import Unfilled
from setpoint.schema.queries import is_secret
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import (
    FAILED,
    UNTYPED,
    Either,
    Items,
    Keyed,
    Leaf,
    Marked,
    Named,
    Nullable,
    Shape,
    Targeted,
    Unknown,
    Unreadable,
    Untyped,
)

if TYPE_CHECKING:
    from setpoint.engine.interpolation.interpolator import Interpolator


def _decode_target(context: Decoding, node: Node, shape: Targeted, path: KeyPath) -> Any:
    from setpoint.engine.targets.decoding import decode_target

    return decode_target(context, node, shape, path)


_CACHED_DEPTH = 2  # further down, a container is too small to be worth it

# Each kind of shape has one part, which is handed the decoder for what is inside its node.
_PARTS: dict[type, Callable[[Decoding, Node, Any, KeyPath], Any]] = {
    Leaf: decode_leaf,
    Named: decode_named,
    Untyped: decode_untyped,
    Unreadable: decode_unreadable,
    Nullable: decode_nullable,
    Marked: decode_marked,
    Either: decode_union,
    Unknown: decode_union,
    Items: decode_items,
    Keyed: decode_keyed,
    Section: decode_section,
    Call: decode_section,
    Variants: decode_variants,
    Targeted: _decode_target,
}


def decode(merged: Merged, *, raw: bool = False, part: Cursor | None = None) -> Decoded:
    """The whole config, or one part. A schema that works out its references itself always gets them raw."""
    raw = raw or merged.options.catalog.is_lazy
    if merged.report.aborted:
        return Decoded(merged, None, raw)
    path, node, shape = part or Cursor((), merged.visible_root, merged.options.catalog.root)
    assert node is not None
    decoder, draft = Decoder(Merger(merged), raw=raw), None
    with recording(decoder.report):
        draft = decoder.decode(node, shape, path)
    if decoder.report.aborted:  # the reason may quote a secret that the decoder did not reach
        for secret in decoder.redactor.nodes:
            decoder.merger.mark_secret(secret)
    return decoder.decoded(draft)


def try_decoding(merged: Merged, part: Cursor, *, raw: bool = False, known: Computations | None = None) -> Decoded:
    """One part on the side: the report has only its own findings. `known` are not computed again. Raises Fatal."""
    assert part.node is not None
    decoder = Decoder(Merger(merged, merged.report.trial()), raw=raw)
    if known:
        decoder.interpolator.computations.update(known)
    return decoder.decoded(decoder.decode(part.node, part.shape, part.path))


class Decoder(Decoding):
    def __init__(self, merger: Merger, *, raw: bool) -> None:
        super().__init__(merger, raw=raw)
        self._cache = merger.options.cache

    def decoded(self, draft: Any) -> Decoded:
        decoded = Decoded(self.merger.merged(), draft, self.raw)
        if "interpolator" not in vars(self):
            return decoded
        interpolator = self.interpolator
        return decoded.replace(computations=interpolator.computations, open_values=frozenset(interpolator.open_values))

    @cached_property
    def interpolator(self) -> Interpolator:
        """All the copies of a decoder share the computed values."""
        from setpoint.engine.interpolation.interpolator import Interpolator

        if self._original:
            return self._original.interpolator
        return Interpolator(self)

    def decode(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        if self.redactor.strict and node in self.redactor.nodes:
            self.merger.mark_secret(node, path)
        if type(node) is ScalarNode:
            if ("${" in node.text or "???" in node.text) and is_computed(node):
                return self._computed(node, shape, path)
        elif type(node) is ValueNode and type(node.value) is Unfilled:
            return node.value
        elif type(node) is ValueNode and node.trusted and type(shape) not in (Marked, Nullable, Targeted):
            return decode_instance(self, node, shape, path)
        elif type(node) is TaggedNode and is_computed(node):
            return self._computed(node, shape, path)
        elif self.in_target:
            shape = self.merger.targets.nested_shape(node, shape, self.in_target)
        elif self._cache and type(node) in (MappingNode, SequenceNode) and 0 < len(path) <= _CACHED_DEPTH:
            return self._cached(self._cache, node, shape, path)
        return _PARTS[type(shape)](self, node, shape, path)

    def _cached(self, cache: Cache, node: Node, shape: Shape, path: KeyPath) -> Any:
        """A value is kept for other loads only if nothing but its node went into it, and nothing else came of it."""
        if self.redactor.strict:
            return _PARTS[type(shape)](self, node, shape, path)
        question = "value", shape, path, self.raw, self.report.incomplete
        value = cache.get(node, question)
        if value is None:
            merger = self.merger
            before = merger.side_effects, len(merger.overridden)
            value = _PARTS[type(shape)](self, node, shape, path)
            if (merger.side_effects, len(merger.overridden)) == before:
                cache.put(node, question, value)
        return value

    def _computed(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        self.merger.notes.uncacheable += 1
        if is_secret(shape):
            self.merger.mark_secret(node, path)
        if self.raw:
            return node.text if isinstance(node, ScalarNode) else decode_untyped(self, node, UNTYPED, path)
        if isinstance(node, ScalarNode) and self.merger.try_open(node, shape) is not node:
            return _PARTS[type(shape)](self, node, shape, path)  # its items are computed one by one
        expanded = self.interpolator.expand(self, node, shape, path)
        if expanded is None:
            return FAILED
        if type(given_value(expanded)) is Unfilled:
            return given_value(expanded)
        return self.decode(expanded, shape, path)
