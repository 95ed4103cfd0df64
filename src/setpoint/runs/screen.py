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
        self._is_redrawn = False  # the current line
        self._height = 0  # of the display that is being redrawn, without its last line

    def feed(self, text: str) -> str:
        """Returns the text that has become final."""
        has_moved_up = False
        for index, part in enumerate(_CONTROL.split(text)):
            if index % 2 == 0:
                self._put(part)
            elif part == "\n":
                self._move_down(is_in_display=has_moved_up or self._is_redrawn)
            elif part in ("\r", "\x1b[G", "\x1b[0G", "\x1b[1G"):
                self._is_at_start = self._is_redrawn = True
            elif part == "\x1b[2K" or (part in ("\x1b[K", "\x1b[0K") and self._is_at_start):
                self._lines[self._row] = ""
            elif up := _UP.fullmatch(part):
                self._move_up(int(up[1] or 1))
                has_moved_up = True
        return self._final()

    def end(self) -> str:
        """The rest."""
        rest, self._lines, self._row = "\n".join(self._lines).rstrip(), [""], 0
        return rest and rest + "\n"

    def _put(self, text: str) -> None:
        if text:
            self._lines[self._row] = text if self._is_at_start else self._lines[self._row] + text
            self._is_at_start = False

    def _move_down(self, *, is_in_display: bool) -> None:
        self._row += 1
        self._is_at_start, self._is_redrawn = True, False
        if self._row == len(self._lines):
            self._lines.append("")
            if not is_in_display:
                self._height = 0

    def _move_up(self, rows: int) -> None:
        self._lines[:0] = [""] * max(0, rows - self._row)  # those have been given out already
        self._row = max(0, self._row - rows)
        self._height = max(self._height, len(self._lines) - 1 - self._row)

    def _final(self) -> str:
        count = max(0, min(self._row, len(self._lines) - 1 - self._height))
        final = "".join(f"{line}\n" for line in self._lines[:count])
        del self._lines[:count]
        self._row -= count
        if len(self._lines[0]) > _LONGEST_LINE:
            final, self._lines[0] = final + self._lines[0], ""
        return final
