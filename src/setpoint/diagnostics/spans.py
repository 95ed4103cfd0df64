"""Sources of settings, and places in them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.model import Origin

# The order in which sources override each other.
DEFAULTS, TUNED, FILES, ENVIRONMENT, FLAGS = range(5)

LINE_END = r"\r\n|[\r\n]"  # as Python and editors count lines


def lines_with_ends(text: str) -> list[str]:
    return re.findall(rf"[^\r\n]*(?:{LINE_END})|[^\r\n]+", text)


class Source:
    """A file, a flag, a variable or a Python object that sets values."""

    __slots__ = (
        "_lines",
        "first_origins",
        "interpolates",
        "is_self_contained",
        "name",
        "rank",
        "scalars",
        "text",
        "via",
    )

    def __init__(self, name: str, rank: int = FILES, text: str = "", via: str = "") -> None:
        self.name = name
        self.rank = rank
        self.text = text
        self.via = via  # how a file came to be read: "a base of big.yaml:1"
        self.first_origins: dict[int, str] | None = None  # by line, in the config that a run is resumed from
        self.interpolates = True
        self.is_self_contained = False  # it is a file, and no mapping below its top has a base
        # The dialect's own reader of scalars that have no declared type.
        self.scalars: Callable[[Any], object] | None = None
        self._lines: list[str] | None = None

    def verbatim(self) -> Source:
        """The same source, for text in which `${` and `???` mean nothing more."""
        twin = Source(self.name, self.rank, self.text, self.via)
        twin.interpolates, twin.scalars, twin._lines = False, self.scalars, self._lines
        return twin

    def read_like(self, other: Source) -> Source:
        """The same text, with another source's rank and rules. The words in a script rank and read as flags."""
        twin = Source(self.name, other.rank, self.text, self.via)
        twin.interpolates, twin.scalars, twin._lines = other.interpolates, other.scalars, self._lines
        return twin

    def line(self, number: int) -> str | None:
        if self._lines is None:
            self._lines = re.split(LINE_END, self.text) if self.text else []
        return self._lines[number - 1] if 0 < number <= len(self._lines) else None


class Span:
    """A stretch of a source.

    Line and column count from 1, and are 0 where the source has none. The length is in characters, and is 0 where
    only the start is known.
    """

    __slots__ = ("column", "length", "line", "source")

    def __init__(self, source: Source, line: int = 0, column: int = 0, length: int = 0) -> None:
        self.source = source
        self.line = line
        self.column = column
        self.length = length

    @property
    def position(self) -> tuple[Source, int, int, int]:
        """The arguments that put another span or node in the same place."""
        return self.source, self.line, self.column, self.length

    @property
    def origin(self) -> Origin:
        return Origin(self.source.name, self.line or None, self.column or None, _via=self.source.via)

    @property
    def is_scalar(self) -> bool:
        """Whether its text is one key or value. Any other text may have a secret inside it."""
        return False


def span_at(source: Source, offset: int) -> Span:
    """The place of a character, given its index in the source's text."""
    before = source.text[:offset]
    breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
    return Span(source, breaks + 1, offset - max(before.rfind("\n"), before.rfind("\r")))


DEFAULT = Source("default", DEFAULTS)
