"""The lines that each `# setpoint: ignore` in a script or a page covers."""

from __future__ import annotations

import re

from setpoint.tools.ignore_comments import IGNORE_COMMENT
from setpoint.tools.markup import regions, split_lines
from setpoint.tools.shell.scripts import Script

_ABOVE_A_BLOCK = re.compile(r"\s*(?:<!--|\.\.|\{/\*)\s*(setpoint:.*)")


def ignore_comments(script: Script) -> dict[int, str]:
    """A continued line has no room for a comment, so one at the end of a command, or above it, covers all its lines.

    A comment of the page's own markup covers the block below it.
    """
    comments: dict[int, str] = {}
    lines = script.text.split("\n")
    statements = sorted(script.statements(), key=lambda each: (each.start, -each.stop))
    blocks = [
        each.body for each in regions(split_lines(script.text, script.kind), script.kind) if each.head is not None
    ]
    for number, line in enumerate(lines, 1):
        if hidden := _ABOVE_A_BLOCK.match(line) if script.is_page else None:
            below = next((block for block in blocks if block.start >= number), range(0))
            comment, covered = f"# {hidden[1]}", range(below.start + 1, below.stop + 1)
        elif found := IGNORE_COMMENT.search(line):
            first = next(
                (n for n in range(number, len(lines)) if not lines[n - 1].lstrip().startswith("#")), len(lines)
            )
            around = (each for each in statements if number in each or first == each.start)
            comment, covered = line[found.start() :], next(around, range(number, number + 1))
        else:
            continue
        comments |= {each: f"{comments.get(each, '')} {comment}" for each in covered}
    for launch in script.launches:  # a variable may bring words from other lines
        if comment := comments.get(launch.line, ""):
            comments |= {
                word.span.line: comment for word in launch.arguments if word.span and word.span.line not in comments
            }
    return comments
