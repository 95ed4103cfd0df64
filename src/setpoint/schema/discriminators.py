"""pydantic's callable `Discriminator`: a function that picks a union's member by its `Tag`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from setpoint.schema.queries import markers_of
from setpoint.schema.shapes import Marked, Shape


class Tags(dict[str, Shape]):
    """A marker on a union: its members, by their tags."""


def tags_of(members: list[Shape]) -> Tags:
    return Tags({marker.tag: member for member in members for marker in markers_of(member, object) if _is_tag(marker)})


def _is_tag(marker: object) -> bool:
    return type(marker).__name__ == "Tag" and type(marker).__module__.startswith("pydantic.")


def discriminator_of(shape: Marked) -> tuple[Callable[[Any], Any], Tags] | None:
    """The function, which may stand in a `Field(discriminator=...)`, and the members that it picks from."""
    for marker in shape.markers:
        given = getattr(marker, "discriminator", None)
        function = getattr(given, "discriminator", given)
        if callable(function) and (tags := next(iter(markers_of(shape, Tags)), None)):
            return function, tags
    return None
