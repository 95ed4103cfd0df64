"""Stands in for standard output while a block runs."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from types import FrameType

from setpoint.tools.examples.arrows import Arrow

MAX_OUTPUT = 1 << 20  # characters that one statement may print
_MAX_UNSHOWN = 4000  # characters of earlier output that a `#>` comment may include


class OutputLimitExceeded(BaseException):
    """Not an Exception, so that the example's own handlers let it pass."""


class Capture(io.TextIOWrapper):
    """Keeps the values that the prompt echoes, through `display`, apart from what the code prints.

    `arrows` are by the file name of their code. Each also gets what is printed while its statement runs.
    """

    def __init__(self, display: Callable[[object], object]) -> None:
        super().__init__(io.BytesIO(), encoding="utf-8", write_through=True)
        self.display = display
        self.arrows: dict[str, list[Arrow]] = {}
        self.pieces: list[tuple[str, bool]] = []
        self.size = 0
        self.is_echoing = False
        self._unshown = ""

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self.size += len(text) + 1
        if self.size > MAX_OUTPUT:
            raise OutputLimitExceeded
        self.pieces.append((text, self.is_echoing))
        if arrow := self._innermost_arrow():
            arrow.earlier += self._unshown if not arrow.pieces else ""
            arrow.pieces.append((text, self.is_echoing))
            self._unshown = ""
        elif self.arrows:
            self._unshown = (self._unshown + text)[-_MAX_UNSHOWN:]
        return len(text)

    def _innermost_arrow(self) -> Arrow | None:
        frame: FrameType | None = sys._getframe() if self.arrows else None
        while frame:
            for arrow in self.arrows.get(frame.f_code.co_filename, ()):
                if frame.f_lineno in arrow.lines:
                    return arrow
            frame = frame.f_back
        return None

    def fileno(self) -> int:
        return 1

    def echo(self, value: object) -> None:
        if arrow := self._innermost_arrow():
            arrow.has_run = True
        self.is_echoing = True
        try:
            self.display(value)
        finally:
            self.is_echoing = False

    def take(self) -> tuple[str, str]:
        """All the output since the last call, and the part of it that was printed."""
        pieces, self.pieces, self.size = self.pieces, [], 0
        return joined(pieces)


def joined(pieces: list[tuple[str, bool]]) -> tuple[str, str]:
    """The whole text, and the part that is no echoed value. Each ends in a line feed, unless it is empty."""
    texts = ("".join(text for text, _ in pieces), "".join(text for text, echoed in pieces if not echoed))
    whole, printed = (text if text.endswith("\n") or not text else text + "\n" for text in texts)
    return whole, printed
