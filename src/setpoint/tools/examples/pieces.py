"""Decides which regions of a passage run, and in which of Sphinx's groups. The rest become omissions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from heapq import merge

from setpoint.tools.examples.model import Omission, Passage, Problem, Skip
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.skips import SkipTracker
from setpoint.tools.hidden_markup import CAPTURE, CLEAR, HIDDEN_CODE, SKIP
from setpoint.tools.markup import (
    LITERAL,
    SPHINX_TESTS,
    Region,
    after_indented,
    indent_of,
    is_prompt,
    regions,
    split_lines,
)

DEFAULT_GROUP = "default"

_IPYTHON_PROMPT = re.compile(r" *In \[\d*\]:")
_NESTED = re.compile(
    r" *(?:(?:(?:[-*+|]|\d+[.)]) +)+(?:>>> |\.\. +(?:testcode|doctest)::)|[`~]{3,}\{(?:testcode|doctest)\})"
)
_UNDERLINE = re.compile(r" *([^\w\s])\1{2,}\s*")


@dataclass(frozen=True)
class Piece:
    """A region that runs.

    Attributes:
        passage: The text that holds it.
        lines: The lines of that text.
        region: Where it is in them.
        groups: The groups that it is a part of. `*` is every group.
        skip: The skip of Sybil that it is under.
        problem: What is wrong with it, if it is such a skip itself.
    """

    passage: Passage
    lines: list[str] = field(repr=False)
    region: Region
    groups: tuple[str, ...] = (DEFAULT_GROUP,)
    skip: Skip | None = None
    problem: Problem | None = None

    def line(self, index: int) -> int:
        """The file's line for a line of the text."""
        return self.passage.lines[index] if index < len(self.passage.lines) else 0

    def omitted(self, reason: str, index: int | None = None) -> Omission:
        first = self.region.body.start if self.region.head is None else self.region.head
        return Omission(self.passage.path, self.line(first if index is None else index), reason)


def pieces(passage: Passage, settings: ExampleSettings) -> Iterator[Piece | Omission]:
    """In the order of the text, with what Sphinx inserts at its place."""
    lines = split_lines(passage.text, passage.markup, all_tabs=settings.compare == "exact")
    candidates = (Piece(passage, lines, region) for region in regions(lines, passage.markup))
    own: Iterator[Piece | Omission]
    if settings.collect == "sphinx":
        own = (each for piece in candidates for each in _as_sphinx(piece))
    else:
        own = _with_skips(candidates, settings)
    inserted = ((index, each) for index, inner in passage.inserts for each in pieces(inner, settings))
    placed = ((each.region.body.start if isinstance(each, Piece) else -1, each) for each in own)
    return (each for _, each in merge(placed, inserted, key=lambda pair: pair[0]))


def _in_its_groups(piece: Piece) -> Piece:
    groups = tuple(filter(None, map(str.strip, piece.region.argument.split(","))))
    return replace(piece, groups=groups or piece.groups)


def _with_skips(candidates: Iterator[Piece], settings: ExampleSettings) -> Iterator[Piece | Omission]:
    skips, follows_skip = SkipTracker(), False
    for piece in candidates:
        region = piece.region
        if region.directive == SKIP:
            follows_skip = True
            if problem := skips.read(region.argument, piece.line(region.head or 0)):
                yield replace(piece, problem=problem)
        elif region.head is not None or any(piece.lines[index].strip() for index in region.body):
            found = list(_all(piece, settings))
            # A project may test other languages too, so a skip is meant for whatever block is directly below it.
            skip = skips.take() if found or (follows_skip and region.head is not None) else None
            follows_skip = False
            for each in found:
                if isinstance(each, Piece):
                    yield replace(each, skip=skip) if skip else each
                elif skip is None:
                    yield each


def _all(piece: Piece, settings: ExampleSettings) -> Iterator[Piece | Omission]:
    region = piece.region
    has_prompt = any(is_prompt(piece.lines[index]) for index in region.body)
    is_script = region.is_python and (settings.scripts or settings.unit == "code-block")
    yield from _nested(piece)
    if region.directive in SPHINX_TESTS and not region.is_quoted:
        yield _in_its_groups(piece)
    elif region.directive in (CLEAR, CAPTURE):
        yield piece
    elif region.directive == HIDDEN_CODE:
        yield from [piece] if region.is_python else _left_out(piece, "its block is not marked as Python")
    elif is_script or (has_prompt and (region.is_python or not region.language)):
        yield piece
    elif region.is_python:
        yield from _left_out(piece, "it has no prompt, and `scripts` is off")
    elif has_prompt:
        yield from _left_out(piece, "its block is not marked as Python")
    elif region.language.startswith("ipython") or any(_IPYTHON_PROMPT.match(piece.lines[at]) for at in region.body):
        yield from _left_out(piece, "it is written for IPython")


def _as_sphinx(piece: Piece) -> Iterator[Piece | Omission]:
    region, reason = piece.region, "Sphinx would not run it"
    yield from _nested(piece)
    if region.directive in SPHINX_TESTS and not region.is_quoted:
        yield _in_its_groups(piece)
    elif region.head is None:
        group = piece.passage.conf.prompt_group
        for body, is_test in _paragraphs_with_prompts(piece.lines, region.body):
            part = replace(piece, region=Region(body), groups=(group,))
            yield from [part] if is_test and region.is_rst and group else _left_out(part, reason)
    elif region.is_python or any(is_prompt(piece.lines[index]) for index in region.body):
        yield from _left_out(piece, reason)


def _nested(piece: Piece) -> Iterator[Omission]:
    if piece.region.head is None or (piece.region.directive and not piece.region.is_python):
        for index in piece.region.body:
            if _NESTED.match(piece.lines[index]):
                yield piece.omitted("it starts a list item or a table's cell, or is in another fence", index)


def _left_out(piece: Piece, reason: str) -> Iterator[Omission]:
    """Nothing is said of an empty block, or of one that asks to be skipped."""
    written = [index for index in piece.region.body if piece.lines[index].strip()]
    if written and not any("+SKIP" in piece.lines[index] for index in written):
        prompts = (at for at in written if is_prompt(piece.lines[at]) or _IPYTHON_PROMPT.match(piece.lines[at]))
        yield piece.omitted(reason, next(prompts, written[0]))


def _paragraphs_with_prompts(lines: list[str], body: range) -> Iterator[tuple[range, bool]]:
    """Each run of lines from a prompt to a blank line, and whether reST reads it as a doctest block."""
    index, literal_end = body.start, 0
    while index < body.stop:
        line = lines[index]
        if not is_prompt(line):
            if index >= literal_end and LITERAL.match(line):
                literal_end = after_indented(lines, index, body.stop)
            index += 1
            continue
        above = lines[index - 1] if index > body.start else ""
        opens = not above.strip() or indent_of(above) < indent_of(line) or bool(_UNDERLINE.fullmatch(above))
        end = next((at for at in range(index, body.stop) if not lines[at].strip()), body.stop)
        yield range(index, end), opens and index >= literal_end
        index = end
