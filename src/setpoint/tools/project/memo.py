"""Keeps the answers of a check's costly questions, and says what each depends on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

# An input is a file's path, or one of these.
LISTING = "\0listing"  # which files there are
SOURCE = "\0source"  # that, and all of the project's code, requirements and settings


class Memo:
    """For a check that runs once, so that no input changes. The editor's subclass forgets what an edit outdates."""

    keeps_steps = False  # the loads among them are most of a check's memory

    def __init__(self) -> None:
        self._answers: dict[Hashable, tuple[object, Any]] = {}

    def get(self, question: Hashable, work: Callable[[], T], *inputs: str, given: object = None) -> T:
        """The answer holds while `given` is equal, and neither the inputs nor the files that `work` reads change."""
        kept = self._answers.get(question)
        if kept is None or kept[0] != given:
            kept = self._answers[question] = given, work()
        return kept[1]

    def step(self, question: Hashable, work: Callable[[], T], *inputs: str, given: object = None) -> T:
        """As `get`, for work that a check does once for each file. It may pause first."""
        self.pause()
        return self.get(question, work, *inputs, given=given) if self.keeps_steps else work()

    def note(self, inputs: Iterable[str]) -> None:
        """The answer that is being worked out depends on these too."""

    def pause(self) -> None:
        """Called where nothing is half done, so that the editor can end the check with an exception."""
