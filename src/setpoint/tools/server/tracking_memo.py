"""Answers that hold until one of the files behind them changes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from setpoint.tools.project.memo import LISTING, SOURCE, Memo

T = TypeVar("T")


class Interrupted(BaseException):
    """Ends a check that newer input has overtaken. What it has worked out so far is kept."""


class _Answer(NamedTuple):
    value: Any
    given: object
    inputs: set[str]


class TrackingMemo(Memo):
    """`real_path` gives the one name of a file. While `is_overtaken` is true, a check is interrupted."""

    keeps_steps = True

    def __init__(self, real_path: Callable[[str], str]) -> None:
        self._real_path = real_path
        self._kept: dict[Hashable, _Answer] = {}
        self._working: list[set[str]] = []  # the inputs so far of each answer that is being worked out
        self.is_overtaken: Callable[[], bool] = lambda: False

    def get(self, question: Hashable, work: Callable[[], T], *inputs: str, given: object = None) -> T:
        answer = self._kept.get(question)
        if answer is None or answer.given != given:
            self._working.append(set())
            try:
                self.note(inputs)
                value = work()
            finally:
                read = self._working.pop()
            answer = self._kept[question] = _Answer(value, given, read)
        if self._working:
            self._working[-1] |= answer.inputs
        return answer.value  # type: ignore[no-any-return]

    def note(self, inputs: Iterable[str]) -> None:
        if self._working:
            self._working[-1].update(each if each in (LISTING, SOURCE) else self._real_path(each) for each in inputs)

    def pause(self) -> None:
        if not self._working and self.is_overtaken():
            raise Interrupted

    def forget(self, changed: str) -> None:
        """`changed` is a real path, LISTING or SOURCE."""
        for question in [question for question, answer in self._kept.items() if changed in answer.inputs]:
            del self._kept[question]
