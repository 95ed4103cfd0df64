"""Turns a passage into the blocks that run."""

from __future__ import annotations

from dataclasses import dataclass, field

from setpoint.tools.examples.model import Block, Omission, Passage
from setpoint.tools.examples.pieces import DEFAULT_GROUP, Piece, pieces
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.statements import StatementReader
from setpoint.tools.markup import SPHINX_TESTS


@dataclass
class _Group:
    """The pieces that share a namespace. Each test has the `testoutput` blocks that follow it."""

    setup: list[Piece] = field(default_factory=list)
    tests: list[tuple[Piece, list[Piece]]] = field(default_factory=list)
    cleanup: list[Piece] = field(default_factory=list)

    def add(self, piece: Piece, omissions: list[Omission]) -> None:
        if piece.region.directive == "testsetup":
            self.setup.append(piece)
        elif piece.region.directive == "testcleanup":
            self.cleanup.append(piece)
        elif piece.region.directive != "testoutput":
            self.tests.append((piece, []))
        else:
            # Sphinx does not see a plain code block between a `testcode` and its output.
            last = next((test for test in reversed(self.tests) if test[0].region.directive in SPHINX_TESTS), None)
            if last and last[0].region.directive == "testcode":
                last[1].append(piece)
            else:
                omissions.append(piece.omitted("it is a `testoutput` that follows no `testcode`"))


def parse(passage: Passage, settings: ExampleSettings, omissions: list[Omission] | None = None) -> list[Block]:
    """The blocks of a passage, in order. What looks like an example and is in none of them goes to `omissions`.

    Any text is accepted: what is wrong with a block is in its `problems`.
    """
    blocks: list[Block] = []
    for name, group in _groups(passage, settings, [] if omissions is None else omissions).items():
        units: dict[int | None, list[tuple[Piece, list[Piece]]]] = {}
        for test in group.tests:
            is_alone = settings.unit == "code-block" and test[0].region.is_code_block
            units.setdefault(id(test) if is_alone else None, []).append(test)
        group_label = None if name == DEFAULT_GROUP else name
        for key, tests in units.items():
            label = tests[0][0].region.options.get("name") if key else group_label
            block = _block(passage, settings, _Group(group.setup, tests, group.cleanup), label or len(blocks) + 1)
            if key or block.statements or block.problems:
                blocks.append(block)
    return blocks


def _groups(passage: Passage, settings: ExampleSettings, omissions: list[Omission]) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    everywhere: list[Piece] = []
    for piece in pieces(passage, settings):
        if isinstance(piece, Omission):
            omissions.append(piece)
        elif "*" in piece.groups:
            everywhere.append(piece)
        else:
            for name in piece.groups:
                groups.setdefault(name, _Group()).add(piece, omissions)
    groups = groups or {DEFAULT_GROUP: _Group()}
    for group in groups.values():
        for piece in everywhere:
            group.add(piece, omissions)
    return groups


def _block(passage: Passage, settings: ExampleSettings, group: _Group, label: str | int) -> Block:
    reader = StatementReader(passage, settings)
    for piece in group.setup:
        reader.add(piece)
    for piece, outputs in group.tests:
        reader.add(piece, outputs)
    for piece in group.cleanup:
        reader.add(piece)
    statements, conf, found = reader.statements, passage.conf, reader.directives
    if any(statement.role == "test" and not statement.clears for statement in statements):
        statements = [each for each in (conf.setup, *statements, conf.cleanup) if each]
    else:
        statements = []
    problems = tuple(sorted(found.problems, key=lambda problem: problem.line))
    line = min(passage.lines, default=0) if reader.first is None else reader.first
    return Block(passage, label, line, tuple(statements), found.timeout, found.solo, problems)
