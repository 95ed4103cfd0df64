"""Hidden spellings, such as `--disable-x`, which give way to a flag of that name that the program adds later."""

from __future__ import annotations

import argparse
from functools import cache, wraps
from typing import Any

from setpoint.api.argparse.parses import DeferredFlag


class SpareFlag(DeferredFlag):
    """It has one flag, and no help."""


@cache
def let_spare_flags_give_way() -> None:
    """A parser and each of its groups has a conflict handler of its own, so only the check that calls it sees all."""
    check_conflict = argparse._ActionsContainer._check_conflict

    @wraps(check_conflict)
    def drop_spare_flags(container: Any, /, action: argparse.Action) -> None:
        for flag in action.option_strings:
            if isinstance(container._option_string_actions.get(flag), SpareFlag):
                container._actions.remove(container._option_string_actions.pop(flag))
        check_conflict(container, action)

    argparse._ActionsContainer._check_conflict = drop_spare_flags  # type: ignore[method-assign, assignment]
