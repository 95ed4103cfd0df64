"""Holds an instance that the program gives, as `default=` or a preset, to its bounds and its types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.decode.context import Decoding
from setpoint.formats.nodes import KeyPath, ValueNode
from setpoint.schema.codecs.basic import FLOAT
from setpoint.schema.encoder import COLLECTIONS, as_scalar, stored_values
from setpoint.schema.queries import is_secret, sections_of
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import UNTYPED, Either, Items, Keyed, Leaf, Marked, Shape, is_optional, wrappers
from setpoint.values.trees import spell


def decode_instance(context: Decoding, node: ValueNode, shape: Shape, path: KeyPath) -> Any:
    """An instance of the schema, or a part of one, is used as it is. It is still checked."""
    is_from_reference = bool(node.line)
    if node.source is not DEFAULT and shape is not UNTYPED and not is_from_reference:
        _InstanceCheck(context, node).check(node.value, shape, path)
    return node.value


def broken_bounds(shape: Marked, value: object) -> list[object]:
    if not shape.bounds:
        return []
    from setpoint.schema.bounds import holds

    return [bound for bound in shape.bounds if not holds(bound, value)]


class _InstanceCheck:
    """A wrong type is only a warning, since `__post_init__` may have changed it on purpose."""

    def __init__(self, context: Decoding, instance: ValueNode) -> None:
        self._context = context
        self._navigator = context.merger
        self._instance = instance

    def check(self, value: Any, shape: Shape, path: KeyPath) -> None:
        node = self._instance
        if value is not node.value:
            node = ValueNode(value, node, trusted=True)
        if len(path) > MAX_NESTING:
            raise too_deep(node)
        if is_secret(shape):
            self._navigator.mark_secret(node, path)
        if value is None and is_optional(shape):
            return

        bare = shape
        for wrapper in wrappers(shape):
            bare = wrapper.inner
            if isinstance(wrapper, Marked):
                for bound in broken_bounds(wrapper, value):
                    self._context.mistakes.out_of_range(node, bound, path)
        if not self._fits(value, bare):
            self._context.mistakes.wrong_type(node, shape, path)
        elif isinstance(bare, Either):
            self.check(value, next(member for member in bare.members if self._fits(value, member)), path)
        else:
            for part, inner, inner_path in self._parts(value, bare, path):
                self.check(part, inner, inner_path)

    def _fits(self, value: Any, shape: Shape) -> bool:
        """Whether the value is of the right kind, whatever it holds."""
        return any(self._fits_bare(value, option) for option in shape.alternatives())

    def _fits_bare(self, value: Any, shape: Shape) -> bool:
        if isinstance(shape, Leaf):
            return self._fits_leaf(value, shape)
        if isinstance(shape, Items):
            return isinstance(value, COLLECTIONS) and shape.shapes_for(len(value)) is not None
        if isinstance(shape, Keyed):
            return isinstance(value, Mapping)
        if isinstance(shape, Section | Variants):
            return any(section.could_build(value) for section in sections_of(shape))
        return True

    def _fits_leaf(self, value: Any, leaf: Leaf) -> bool:
        can_tell = leaf.choices or isinstance(leaf.cls, type) or leaf.cls is None
        if not can_tell or leaf.holds(value):
            return True
        if hasattr(value, "dtype"):  # one of numpy's scalars
            value = as_scalar(value, self._navigator.catalog)
        return leaf.holds(value) or (leaf is FLOAT and type(value) is int)

    def _parts(self, value: Any, shape: Shape, path: KeyPath) -> Iterator[tuple[Any, Shape, KeyPath]]:
        """The arguments of `check` for each part. A field at its own default is the class's business."""
        if isinstance(shape, Items):
            for index, (item, inner) in enumerate(zip(value, shape.shapes_for(len(value)) or [], strict=True)):
                yield item, inner, (*path, str(index))
        elif isinstance(shape, Keyed):
            for key, item in value.items():
                yield item, shape.value, (*path, spell(key))
        elif isinstance(shape, Section | Variants):
            section = self._navigator.section_for(type(value), shape) or sections_of(shape)[0]
            if section.validates:
                return
            values = value if isinstance(value, dict) else stored_values(value, section)
            for name, item in values.items():
                field = section.fields.get(name)
                if field and item is not field.default:
                    yield item, field.shape, path if field is section.inline else (*path, name)
