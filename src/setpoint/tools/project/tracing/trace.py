"""The state of one trace, which its parts share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from setpoint.pysource.modules import Module
from setpoint.tools.project.tracing.flags import FlagSet
from setpoint.tools.project.tracing.readings import BY_HAND, NO_PARSER, FlagReading, Reading, TracedProgram
from setpoint.tools.project.tracing.values import Frame, Function

_MAX_STEPS = 200_000  # expressions and statements


class Finished(Exception):
    """The command line has been read, so what follows cannot matter."""


class _Event(NamedTuple):
    reading: Reading
    branches: tuple[int, ...]


class Trace:
    """What has been seen so far.

    Attributes:
        modules: The frame of each module whose top level has been followed.
        calling: The functions that are being followed, the outermost first.
        decorated: The last one that was called through a decorator of the project's.
        parsers: The flags of every parser that was made.
        reads_by_hand: The program has changed `sys.argv`, or has looked at what a word of it is.
    """

    def __init__(self) -> None:
        self.modules: dict[Module, Frame] = {}
        self.calling: list[Function] = []
        self.decorated: Function | None = None
        self.parsers: list[FlagSet] = []
        self.reads_by_hand = False
        self._files: dict[str, str] = {}
        self._events: list[_Event] = []
        self._branches: tuple[int, ...] = ()
        self._numbers = count()
        self._steps = 0

    def step(self) -> None:
        """Raises Finished."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            self._events = [_Event(NO_PARSER, ())]
            raise Finished

    def enter(self, module: Module) -> None:
        self._files.setdefault(module.source.name, module.source.text)

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Around code that may not run."""
        before = self._branches
        self._branches = (*before, next(self._numbers))
        try:
            yield
        finally:
            self._branches = before

    def read(self, reading: Reading) -> None:
        """Raises Finished. A parse that refuses unknown flags outdoes those before it that keep them."""
        if self.reads_by_hand and not (isinstance(reading, FlagReading) and reading.is_filtered):
            reading = BY_HAND
        is_final = not (isinstance(reading, FlagReading) and reading.keeps_unknown)
        if is_final:
            self._events = [each for each in self._events if not self._is_first_look(each)]
        self._events.append(_Event(reading, self._branches))
        if is_final and not self._branches:
            raise Finished

    def _is_first_look(self, event: _Event) -> bool:
        leads_here = self._branches[: len(event.branches)] == event.branches
        return leads_here and isinstance(event.reading, FlagReading) and event.reading.keeps_unknown

    def program(self) -> TracedProgram:
        readings = [event.reading for event in self._events] or [BY_HAND if self.reads_by_hand else NO_PARSER]
        return TracedProgram(readings, self._files, frozenset(name for each in self.parsers for name in each.flags))
