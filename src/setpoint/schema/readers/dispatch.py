"""The list of readers. A new kind of schema is a file beside this one, and a line in `READERS`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from setpoint.schema.readers import Shapes, classes, joined_sections, signatures
from setpoint.schema.sections import Section
from setpoint.schema.shapes import Shape

_PLAIN_DATA = frozenset({int, float, bool, str, type(None), list, tuple, dict})  # most values, and no reader's


class Reader:
    """One kind of declaration that has fields.

    Args:
        accepts: Whether an object is such a declaration.
        read: Adds the fields to a section whose `owner` is the declaration, given a generic class's arguments.
        nests: Whether a field's type may be one. If not, it can only be a whole schema.
    """

    def __init__(
        self,
        accepts: Callable[[Any], bool],
        read: Callable[[Section, tuple[Shape, ...], Shapes], None],
        *,
        nests: bool = True,
    ) -> None:
        self.accepts = accepts
        self.read = read
        self.nests = nests


def _is_pydantic(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__pydantic_fields__") and hasattr(cls, "__pydantic_validator__")


def _read_pydantic(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    from setpoint.schema.readers.pydantic_models import read_model  # it imports pydantic

    read_model(section, arguments, shapes)


# The first that accepts a declaration reads it. A pydantic dataclass is a dataclass too, and any class is callable.
READERS = [
    Reader(_is_pydantic, _read_pydantic),
    Reader(classes.is_dataclass, classes.read_dataclass),
    Reader(classes.is_attrs, classes.read_attrs),
    Reader(classes.is_typed_dict, classes.read_typed_dict),
    Reader(joined_sections.is_joined, joined_sections.read_joined, nests=False),
    Reader(callable, signatures.read_function, nests=False),
]


def reader_of(declaration: object) -> Reader | None:
    for reader in READERS:
        if reader.accepts(declaration):
            return reader
    return None


def read_fields(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    """Add the fields that the section's owner declares. Raises TypeError if no reader accepts it."""
    reader = reader_of(section.owner)
    if reader is None:
        raise TypeError(f"{section.owner!r} declares no fields")
    reader.read(section, arguments, shapes)
    if "tyro" in sys.modules:
        from setpoint.schema.readers.tyro_defaults import require_marked_fields

        require_marked_fields(section)


def is_parser(schema: object) -> bool:
    """Whether it is for the reader in `parsers`. With subcommands that gives a union, so it is not in `READERS`."""
    if isinstance(schema, type) or "argparse" not in sys.modules:
        return False
    read_so_far = getattr(sys.modules.get("setpoint.schema.readers.parsers"), "ParserSchema", ())
    return isinstance(schema, (sys.modules["argparse"].ArgumentParser, read_so_far))


def is_section_type(annotation: object) -> bool:
    """Whether a field of this type is a section."""
    reader = reader_of(annotation)
    return reader is not None and reader.nests


def is_section_class(cls: object) -> bool:
    """Whether it is a class that declares fields, such as a dataclass."""
    return isinstance(cls, type) and cls not in _PLAIN_DATA and is_section_type(cls)
