"""`diff`: what differs between two configs."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from setpoint.api.resolved import Resolved
from setpoint.api.saving.given_configs import snapshot_of
from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import Origin, Record
from setpoint.diagnostics.text import printable
from setpoint.engine.history import Step
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output import explanation
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.comparison import Mismatch, mismatches
from setpoint.schema.encoder import HIDDEN
from setpoint.schema.queries import descends
from setpoint.schema.sections import Section
from setpoint.schema.shapes import OMITTED
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged
from setpoint.values.trees import spell


class Difference(Record):
    """One key whose value differs.

    Attributes:
        key: The dotted key.
        left: The first config's `.value` and `.origin`, or None if it lacks the key.
        right: The second config's.
    """

    __slots__ = ("key", "left", "right")

    def __init__(self, key: str, left: Step | None, right: Step | None) -> None:
        self.key = key
        self.left = left
        self.right = right


def diff(
    left: object, right: object, /, *, types: Codecs | None = None, secrets: Collection[str] = ()
) -> list[Difference]:
    """The keys whose values differ, in the order of the first config. Secrets are compared, and shown as `***`.

    Args:
        left: An instance of a schema, a mapping, or a `Resolved`, which also gives the origins.
        right: The same.
        types: As for `load`. A `Resolved` knows them already.
        secrets: As for `load`, with an instance or a mapping.
    """
    sides = [snapshot_of(side, types, () if isinstance(side, Resolved) else secrets) for side in (left, right)]
    return differences(*sides, has_origins=(isinstance(left, Resolved), isinstance(right, Resolved)))


def differences(left: Snapshot, right: Snapshot, *, has_origins: tuple[bool, bool] = (True, True)) -> list[Difference]:
    ours, theirs = left.sections, right.sections
    named = {path for path in ours.keys() & theirs.keys() if _differ(ours[path], theirs[path], path)}
    masked_sides = [left.encoded(named), right.encoded(named)]
    found: dict[str, Difference] = {}  # by the keys' repr, since `1` and `"1"` have one path
    for mismatch in mismatches(left.encoded(named, masks=False), right.encoded(named, masks=False), left.catalog):
        path, (old, new) = _shown(mismatch, masked_sides)
        if old == new and LEFT_OUT in (str(mismatch.left) + str(mismatch.right)):
            continue  # a saved config does not tell which credential the run had
        before = _step(old, left.history.origin(path) if has_origins[0] else None, "left")
        after = _step(new, right.history.origin(path) if has_origins[1] else None, "right")
        found.setdefault(repr(mismatch.keys[: len(path)]), Difference(dotted(path), before, after))
    return list(found.values())


def _step(value: Any, origin: Origin | None, side: str) -> Step | None:
    if value is OMITTED:
        return None
    return Step(value, origin or Origin(side))


def difference_text(row: Difference) -> str:
    values = [shortened(explanation.shown(step.value), 200) if step else "(not set)" for step in (row.left, row.right)]
    width = min(60, max(map(len, values)))
    lines = [
        f"  {sign} {value:{width}}   {step.origin if step else ''}".rstrip()
        for sign, value, step in zip("-+", values, (row.left, row.right), strict=True)
    ]
    return "\n".join(map(printable, [row.key, *lines])) + "\n"


def _differ(ours: Section, theirs: Section, path: KeyPath) -> bool:
    """Whether two sections' classes are a difference. Two configs of unrelated schemas compare by their keys alone."""
    return ours.owner is not theirs.owner and (bool(path) or descends(ours, theirs) or descends(theirs, ours))


def _shown(mismatch: Mismatch, sides: list[Any]) -> tuple[KeyPath, list[Any]]:
    """The key to show for a mismatch, and its two masked values. A secret or a list of scalars is shown whole."""
    path: KeyPath = ()
    for key in mismatch.keys:
        inner = [side.value if isinstance(side, Tagged) else side for side in sides]
        if any(side is HIDDEN for side in inner) or all(map(_is_simple_list, inner)):
            sides = inner
            break
        path = (*path, spell(key))
        sides = [side.get(key, OMITTED) if isinstance(side, dict) else side[key] for side in inner]
    if any(side is HIDDEN for side in sides):  # what one side calls a secret is one on the other too
        sides = [side if side is OMITTED else HIDDEN for side in sides]
    return path, sides


def _is_simple_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | Tagged) or item is HIDDEN for item in value)
