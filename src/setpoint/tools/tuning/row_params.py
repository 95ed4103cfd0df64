"""Matches a run's settings with the parameters of a row."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.report import refusal
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.tools.results.settings import identity
from setpoint.tools.tuning.winners import Settings, Winner
from setpoint.tuned.model import Row
from setpoint.tuned.parameters import squashed
from setpoint.values.trees import leaves


def params_of(winner: Winner, served: dict[str, Any]) -> dict[str, Any]:
    """Those of the row that has served this case stay, under their names, with the values that the run had.

    Raises ConfigError.
    """
    found: Settings = {}
    left = dict(winner.params)
    for path, value in leaves(served) if served else ():
        own = _setting_for(path, winner.params) or _setting_for(path, winner.settings)
        found[path] = winner.settings[own] if own else value
        left.pop(own, None)
    nested: dict[str, Any] = {}
    found |= left
    for path, value in found.items():
        if outer := next((path[:end] for end in range(1, len(path)) if path[:end] in found), None):
            message = f"`{dotted(outer)}` is one value in the table's row, and a section in `{winner.measured.run}`"
            raise refusal("cannot-update", message, "remove that row, or name the section with `--section`")
        inner = nested
        for key in path[:-1]:
            inner = inner.setdefault(key, {})
        inner[path[-1]] = value
    return nested


def has_values_of(settings: Settings, row: Row) -> bool:
    """Whether a run had the row's values, as far as it has such settings."""
    pairs = [(settings[own], value) for path, value in leaves(row.params) if (own := _setting_for(path, settings))]
    return bool(pairs) and all(identity(ours) == identity(theirs) for ours, theirs in pairs)


def _setting_for(param: KeyPath, settings: Settings) -> KeyPath:
    """The one that a parameter fills, as `Tuned` matches them: either may be nested more deeply. Empty if unclear."""

    def likeness(path: KeyPath) -> int:
        pairs = list(zip(reversed(path), reversed(param), strict=False))
        return len(pairs) if all(squashed(ours) == squashed(theirs) for ours, theirs in pairs) else 0

    most = max(map(likeness, settings), default=0)
    fitting = [path for path in settings if likeness(path) == most]
    return fitting[0] if most and len(fitting) == 1 else ()
