"""Holds an instance that the program gives, as `default=` or a preset, to its bounds and its types."""

from __future__ import annotations

from collections import abc
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.formats.nodes import KeyPath, ValueNode
from setpoint.schema.codecs.basic import FLOAT, spell
from setpoint.schema.encoder import COLLECTIONS, as_scalar, stored_values
from setpoint.schema.queries import is_secret, sections_of
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import Either, Items, Keyed, Leaf, Marked, Shape, is_optional, wrappers

if TYPE_CHECKING:
    from setpoint.engine.decode import Decoder


def check_instance(decoder: Decoder, node: ValueNode, shape: Shape, path: KeyPath) -> None:
    """A wrong type is only a warning, since `__post_init__` may have changed it on purpose."""
    if len(path) > MAX_NESTING:
        raise too_deep(node)
    if is_secret(shape):
        decoder.merger.mark_secret(node, path)
    if node.value is None and is_optional(shape):
        return
    _check_bounds(decoder, node, shape, path)
    bare = next((wrapper.inner for wrapper in reversed(list(wrappers(shape)))), shape)
    members = bare.members if isinstance(bare, Either) else []
    if member := next((member for member in members if _fits(decoder, node.value, member)), None):
        check_instance(decoder, node, member, path)
        return
    if not _fits(decoder, node.value, bare):
        decoder.mistakes.wrong_type(node, shape, path)
        return
    for key, part, inner in _parts(decoder, node.value, bare):
        inner_path = path if key is None else (*path, key)
        check_instance(decoder, ValueNode(part, node, trusted=True), inner, inner_path)


def _check_bounds(decoder: Decoder, node: ValueNode, shape: Shape, path: KeyPath) -> None:
    bounds = [bound for wrapper in wrappers(shape) if isinstance(wrapper, Marked) for bound in wrapper.bounds]
    if bounds:
        from setpoint.schema.bounds import holds

        for bound in bounds:
            if not holds(bound, node.value):
                decoder.mistakes.out_of_range(node, bound, path)


def _fits(decoder: Decoder, value: Any, shape: Shape) -> bool:
    """Whether the value is of the right kind, whatever it holds."""
    for option in shape.alternatives():
        if isinstance(option, Leaf):
            scalar = as_scalar(value, decoder.state.catalog) if hasattr(value, "dtype") else value  # numpy's
            has_class = option.choices or isinstance(option.cls, type) or option.cls is None
            fits = (
                not has_class
                or option.holds(value)
                or option.holds(scalar)
                or (option is FLOAT and type(scalar) is int)
            )
        elif isinstance(option, Items):
            fits = isinstance(value, COLLECTIONS) and option.shapes_for(len(value)) is not None
        elif isinstance(option, Keyed):
            fits = isinstance(value, abc.Mapping)
        elif isinstance(option, Section | Variants):
            fits = any(_is_instance(value, section) for section in sections_of(option))
        else:
            fits = True
        if fits:
            return True
    return False


def _is_instance(value: object, section: Section) -> bool:
    return isinstance(value, dict) if issubclass(section.owner, dict) else section.holds(value)


def _parts(decoder: Decoder, value: Any, shape: Shape) -> abc.Iterator[tuple[str | None, Any, Shape]]:
    """The key, value and shape of each part. A field at its own default is the class's business."""
    if isinstance(shape, Items):
        shapes = shape.shapes_for(len(value)) or []
        yield from zip(map(str, range(len(value))), value, shapes, strict=True)
    elif isinstance(shape, Keyed):
        yield from ((spell(key), item, shape.value) for key, item in value.items())
    elif isinstance(shape, Section | Variants):
        section = decoder.merger.section_for(type(value), shape) or sections_of(shape)[0]
        for name, item in (value if isinstance(value, dict) else stored_values(value, section)).items():
            field = section.fields.get(name)
            if field and item is not field.default and not section.validates:
                yield None if field is section.inline else name, item, field.shape
