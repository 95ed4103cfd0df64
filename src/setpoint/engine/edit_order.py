"""Makes the order of flags free, where one flag decides what the others mean."""

from __future__ import annotations

from setpoint.diagnostics.hints import fold
from setpoint.engine.navigation import targeted_of
from setpoint.formats.edits import REMOVE, Edit
from setpoint.formats.nodes import ScalarNode
from setpoint.formats.untyped import is_null
from setpoint.schema.catalog import Catalog
from setpoint.schema.sections import Variants
from setpoint.schema.shapes import CLASS_KEY


def choices_first(catalog: Catalog, edits: list[Edit]) -> list[Edit]:
    """Move each edit that picks a callable or a union's member ahead of those whose types depend on it."""
    result: list[Edit] = []
    floor = 0
    for edit in edits:
        if not _picks(catalog, edit):
            result.append(edit)
            continue
        index = len(result)
        while index > floor and _commute(result[index - 1], edit):
            index -= 1
        result.insert(index, edit)
        floor = index + 1
    return result


def _picks(catalog: Catalog, edit: Edit) -> bool:
    if not isinstance(edit.value, ScalarNode) or is_null(edit.value) or not edit.path:
        return False
    found = catalog.declared(edit.path)
    is_short = found and targeted_of(found[1], inline=True) and edit.value.text.lstrip()[:1] != "{"
    above = catalog.declared(edit.path[:-1])
    unions = [option for option in above[1].alternatives() if isinstance(option, Variants)] if above else []
    is_tag = any(fold(union.tag) == fold(edit.path[-1]) for union in unions)
    return bool(is_short) or is_tag or edit.path[-1] in (CLASS_KEY, "class_path", *catalog.traits.target_keys)


def _commute(earlier: Edit, choice: Edit) -> bool:
    holds = all(fold(a) == fold(b) for a, b in zip(earlier.path, choice.path, strict=False))
    replaces = holds and len(earlier.path) <= len(choice.path)
    return earlier.at.source.rank == choice.at.source.rank and earlier.action != REMOVE and not replaces
