"""Finds the lines of an example that a project has banned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from re import Pattern

from setpoint.diagnostics.hints import shortened
from setpoint.tools.examples.directives import is_directive
from setpoint.tools.examples.model import Problem
from setpoint.tools.examples.pieces import Piece


def banned_lines(piece: Piece, comments: Mapping[int, str], banned: Mapping[Pattern[str], str]) -> Iterator[Problem]:
    """`comments` has the index of each line to check, and its comment. Only a pattern with a `#` sees a remark."""
    for pattern, reason in banned.items():
        for index, comment in comments.items():
            line = searched = piece.lines[index]
            if comment and "#" not in pattern.pattern and not is_directive(comment):
                searched = line.removesuffix(comment).rstrip()
            if pattern.search(searched):
                message = f"`{shortened(line.strip())}` is not allowed in an example"
                yield Problem("banned-example", message, piece.line(index), help=reason)
