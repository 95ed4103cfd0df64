"""tyro's `MISSING` and `MISSING_NONPROP` as defaults: each stands for none."""

from __future__ import annotations

from copy import copy

from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import REQUIRED, Marked, Shape, is_tyro_missing


def require_marked_fields(section: Section) -> None:
    for field in section.fields.values():
        if is_tyro_missing(field.default):
            if type(field.default).__name__ == "PropagatingMissingType":
                field.shape = _without_defaults(field.shape, (section,))
            field.default = REQUIRED


def _without_defaults(shape: Shape, within: tuple[Section, ...]) -> Shape:
    """Below `MISSING`, every field is required. Shapes are shared, so this is a copy."""
    if isinstance(shape, Marked):
        return shape.around(_without_defaults(shape.inner, within))
    if type(shape) is not Section or shape in within or not shape.fields:
        return shape
    required = copy(shape)
    required.fields, required.inline = {}, None
    for field in shape.fields.values():
        bare = required.add(Field(field.name, _without_defaults(field.shape, (*within, shape)), help=field.help))
        bare.aliases, bare.stored = field.aliases, field.stored
        bare.flags, bare.is_positional = field.flags, field.is_positional
    return required
