"""Sybil's directives, which stand in comments so that readers do not see them."""

from __future__ import annotations

import re
from dataclasses import dataclass

SYBILS = HIDDEN_CODE, SKIP, CLEAR, CAPTURE = "invisible-code-block", "skip", "clear-namespace", "->"

_REST = re.compile(r" *\.\. *(.*)")
_HTML = re.compile(r" *<!--+(.*)")
_MYST = re.compile(r"( *%) *(.*)")
_HTML_END = re.compile(r"(?<!-)--+>")
_DIRECTIVES = {
    HIDDEN_CODE: re.compile(r"(?:invisible-code(?:-block)?:{0,2}|code(?:-block)?:) *([\w+#-]+)"),
    # Without its colon, the word may just start a remark.
    SKIP: re.compile(r"""skip(?::(?!:) *| +(?=(?:next|start|end)(?:$| +(?:if *\(|["']))))(\w.*)"""),
    CLEAR: re.compile(r"clear-namespace:?()"),
}
_CAPTURE = re.compile(r" *\.\. *-+> *([^\W\d]\w*)\s*")


@dataclass(frozen=True)
class HiddenDirective:
    """One directive.

    Attributes:
        name: One of `SYBILS`.
        argument: The language of code, what follows `skip:`, or the name that a capture sets.
        end: The index of the line below it. None if it holds what is indented under it.
    """

    name: str
    argument: str
    end: int | None


def hidden_directive(lines: list[str], head: int, stop: int, markup: str) -> HiddenDirective | None:
    """The directive that starts at a line. The comment's marks are blanked in the lines of its code."""
    line = lines[head]
    if markup != "markdown" and (capture := _CAPTURE.fullmatch(line)):
        return HiddenDirective(CAPTURE, capture[1], head + 1)
    if markup != "markdown" and (comment := _REST.match(line)) and (found := _named(comment[1])):
        return HiddenDirective(*found, None if found[0] == HIDDEN_CODE else head + 1)
    if markup != "rst" and (text := _html_opening(lines, head)) and (found := _named(text)):
        return HiddenDirective(*found, _close_html(lines, head, stop))
    if markup == "markdown" and (comment := _MYST.match(line)) and (found := _named(comment[2])):
        end = head + 1
        while found[0] == HIDDEN_CODE and end < stop and lines[end].startswith(comment[1]):
            lines[end] = lines[end].replace("%", " ", 1)
            end += 1
        return HiddenDirective(*found, end)
    return None


def _named(comment: str) -> tuple[str, str] | None:
    for name, pattern in _DIRECTIVES.items():
        if found := pattern.fullmatch(comment.strip()):
            return name, found[1]
    return None


def _html_opening(lines: list[str], head: int) -> str:
    """The text of a line, if an HTML comment starts with it. `<!--` may have the line above to itself."""
    if comment := _HTML.match(lines[head]):
        text = comment[1]
    elif head and (above := _HTML.match(lines[head - 1])) and not above[1].strip():
        text = lines[head]
    else:
        return ""
    return _HTML_END.split(text)[0].strip().removeprefix(";")


def _close_html(lines: list[str], head: int, stop: int) -> int:
    for index in range(head, stop):
        if mark := _HTML_END.search(lines[index]):
            lines[index] = lines[index][: mark.start()]
            return index + 1
    return stop
