"""Markers that go in `Annotated[...]`."""

from __future__ import annotations

from setpoint.diagnostics.model import Record


class Secret:
    """Marks a value that no report, help text or printed config may show: `Annotated[str, Secret]`."""


class Inline:
    """Marks the one field that takes all the keys which its siblings do not: `Annotated[Target[T], Inline]`."""


class Env(Record):
    """Names a variable that sets the field, above files and below flags: `Annotated[int, Env("LOCAL_RANK")]`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name
