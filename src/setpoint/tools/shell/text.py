"""Text in which each character knows its place in a file, also after it has passed through variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

OPEN = "\0"  # stands for anything that only a run could tell
START = "/\1"  # the folder in which a script is started, as a path


@dataclass(frozen=True, slots=True)
class ShellText:
    """`offsets` has an index into the file's text for each of `chars`."""

    chars: str = ""
    offsets: Sequence[int] = ()

    @classmethod
    def made(cls, chars: str, offset: int) -> ShellText:
        """Text that is not written out, such as the output of `pwd`."""
        return cls(chars, [offset] * len(chars))

    @classmethod
    def joined(cls, parts: Iterable[ShellText]) -> ShellText:
        given = list(parts)
        if len(given) == 1:
            return given[0]
        return cls("".join(part.chars for part in given), [offset for part in given for offset in part.offsets])

    def part(self, start: int, end: int | None = None) -> ShellText:
        return ShellText(self.chars[start:end], self.offsets[start:end])

    def with_chars(self, chars: str) -> ShellText:
        """As many characters, in the same places."""
        assert len(chars) == len(self.chars)
        return ShellText(chars, self.offsets)

    @property
    def is_open(self) -> bool:
        return OPEN in self.chars
