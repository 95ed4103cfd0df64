"""Follows Sybil's `skip: next`, `skip: start` and `skip: end` through a text, and evaluates their conditions."""

from __future__ import annotations

import re
from typing import Any

from setpoint.diagnostics.hints import closest, shortened
from setpoint.pysource.syntax import parse_expression
from setpoint.tools.examples.model import Problem, Skip

_ACTIONS = ("next", "start", "end")
_IF = "_if"  # `if` itself can name no function


class SkipTracker:
    """Is told of a text's skips and examples, in their order."""

    def __init__(self) -> None:
        self._open: Skip | None = None

    def read(self, argument: str, line: int) -> Problem | None:
        """Take what follows `skip:`, and return what is wrong with it."""
        action, condition = re.findall(r"(\w*)\s*(.*)", argument)[0]
        if action not in _ACTIONS:
            if near := closest(action, _ACTIONS, 0.75):
                return _mistake(f"unknown directive `skip: {shortened(action)}`", line, f"did you mean `{near}`?")
            return None  # a remark
        before, self._open = self._open, None
        if action == "end":
            if before is None:
                return _mistake("`skip: end` follows no `skip: start`", line, "remove it")
            return _mistake("`skip: end` takes no condition", line, "move it to `skip: start`") if condition else None
        expression = re.sub(r"^if\b", _IF, condition) or repr("it is marked `skip`")
        self._open = Skip(line, expression, only_next=action == "next")
        if before is not None:
            message = f"`skip: {action}` comes while the skip on line {before.line} holds"
            return _mistake(message, line, "remove one of them" if before.only_next else "put `skip: end` above it")
        if parse_expression(expression) is None:
            remedy = f'write `skip: {action} "why"`, or `skip: {action} if(CONDITION, reason="why")`'
            return _mistake(f"cannot read `{shortened(condition)}` as a reason or a condition", line, remedy)
        return None

    def take(self) -> Skip | None:
        """The skip for the example that comes now."""
        skip = self._open
        if skip and skip.only_next:
            self._open = None
        return skip


def reason_of(skip: Skip, names: dict[str, Any]) -> str:
    """Empty if its condition is false. Raises whatever that does."""

    def only_if(condition: object, reason: object = None) -> object:
        return bool(condition) and (reason or f"`{skip.expression.removeprefix(_IF).strip()}` is true")

    return str(eval(skip.expression, {**names, _IF: only_if}) or "")


def _mistake(message: str, line: int, remedy: str) -> Problem:
    return Problem("bad-directive", message, line, help=remedy)
