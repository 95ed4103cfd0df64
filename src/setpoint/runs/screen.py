"""Turns what a program writes to a terminal into the lines that stay on it, without colours or a bar's frames."""

from __future__ import annotations

import re

_CONTROL = re.compile(r"(\r|\n|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x08+)")
_UP = re.compile(r"\x1b\[(\d{0,4})[AF]")
_LONGEST_LINE = 1 << 16  # beyond it, a line is given out in parts


class Screen:
    """It knows what progress bars use: a return to the line's start, a move up, and the erasing of a line."""

    def __init__(self) -> None:
        self._lines = [""]  # those that may yet change
        self._row = 0
        self._is_at_start = False
        self._height = 0  # of the display that is being redrawn, above its last line

    def feed(self, text: str) -> str:
        """Returns the text that has become final."""
        has_moved_up = False
        for index, part in enumerate(_CONTROL.split(text)):
            if index % 2 == 0:
                self._put(part)
            elif part == "\n":
                self._row += 1
                if self._row == len(self._lines):
                    self._lines.append("")
                    self._height *= has_moved_up  # the display has ended, unless this is its next frame
                self._is_at_start = True
            elif part in ("\r", "\x1b[G", "\x1b[0G", "\x1b[1G"):
                self._is_at_start = True
            elif part == "\x1b[2K" or (part in ("\x1b[K", "\x1b[0K") and self._is_at_start):
                self._lines[self._row] = ""
            elif up := _UP.fullmatch(part):
                rows = int(up[1] or 1)
                self._lines[:0] = [""] * max(0, rows - self._row)  # those have been given out already
                self._row = max(0, self._row - rows)
                self._height, has_moved_up = max(self._height, len(self._lines) - 1 - self._row), True
        return self._final()

    def end(self) -> str:
        """The rest."""
        rest, self._lines, self._row = "\n".join(self._lines).rstrip(), [""], 0
        return rest and rest + "\n"

    def _put(self, text: str) -> None:
        if text:
            self._lines[self._row] = text if self._is_at_start else self._lines[self._row] + text
            self._is_at_start = False

    def _final(self) -> str:
        count = max(0, min(self._row, len(self._lines) - 1 - self._height))
        final = "".join(f"{line}\n" for line in self._lines[:count])
        del self._lines[:count]
        self._row -= count
        if len(self._lines[0]) > _LONGEST_LINE:
            final, self._lines[0] = final + self._lines[0], ""
        return final
