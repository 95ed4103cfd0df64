"""Warns of each default that a subclass in the schema writes and Python ignores, unless the config sets its key."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.result import Decoded
from setpoint.schema.ignored_defaults import ignored_defaults
from setpoint.schema.sections import Draft


def with_ignored_defaults(decoded: Decoded) -> Decoded:
    merged = decoded.merged
    found = [(cls, default) for cls in merged.notes.traits.subclasses for default in ignored_defaults(cls)]
    if not found:
        return decoded
    report, drafts, said = merged.report.copy(), list(_drafts(decoded.draft)), set()
    for cls, default in found:
        uses = [draft for draft in drafts if cls in (part.owner for part in draft.section.parts or [draft.section])]
        if (uses and all(_sets(draft, default.name) for draft in uses)) or (default.writer, default.name) in said:
            continue
        said.add((default.writer, default.name))
        message = (
            f"Python ignores the default that `{default.writer.__name__}` gives `{default.name}`,"
            f" and takes the field from `{default.declarer.__name__}`"
        )
        report.warn("ignored-default", message, default.place(), default.remedy)
    return decoded.replace(merged=merged.replace(report=report))


def _drafts(value: Any) -> Iterator[Draft]:
    if isinstance(value, Draft):
        yield value
        value = value.values
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _drafts(item)


def _sets(draft: Draft, name: str) -> bool:
    node = draft.node.entries.get(name)
    return node is not None and node.source is not DEFAULT
