"""What differs between two tables, or between two architectures' rows."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from setpoint.diagnostics.model import Origin
from setpoint.tuned.datatypes import OneOf, TypeTraits
from setpoint.tuned.model import Condition, Equals, Required, Row, Table, arch_key


@dataclass(frozen=True)
class Side:
    value: Any
    origin: Origin


@dataclass(frozen=True)
class TableDifference:
    """One thing that two tables do not agree on. A side is None if that table lacks it.

    Attributes:
        subject: `entry`, `order` for two rows that swapped places, or a top-level key of the plain format.
        arch: The architecture of the rows, if it concerns rows.
        when: Their conditions.
        left: What the first table has.
        right: What the second has.
    """

    subject: str
    arch: str | None
    when: dict[str, Any] | None
    left: Side | None
    right: Side | None


def declarations(table: Table) -> dict[str, Any]:
    """What decides a look-up besides the rows, as the plain format spells it."""
    selectors = {
        name: selector.kind
        if selector.default is Required
        else {"kind": selector.kind, "default": _plain_value(selector.read(selector.default))}
        for name, selector in table._selectors.items()
    }
    rowless = sorted(arch for arch in table._known if not table._by_arch[arch_key(arch)])
    return {"selectors": selectors, "architectures": rowless, "stand_ins": table._stand_ins}


def _plain_value(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(value)
    return value if value is None or isinstance(value, int | float) else str(value)


def differences(left: Table, right: Table, archs: tuple[str, str] | None) -> Iterator[TableDifference]:
    """With `archs`, compares the first architecture's rows in `left` with the second's in `right`."""
    across = _are_across_formats(left, right)
    same = (lambda a, b: _same_fields(left._fields(a), right._fields(b))) if across else _same_params
    # Only pickers name GPUs and generations, so those names are no difference in themselves.
    arch_of = {**left._arch_of, **right._arch_of} if across else {}
    ours, theirs = (_without(declarations(table), arch_of) for table in (left, right))
    compared = ["selectors"] if archs else list(ours)
    for key in compared:
        if ours[key] != theirs[key]:
            one, other = (
                Side(declared[key], Origin(table.path)) if declared[key] else None
                for declared, table in ((ours, left), (theirs, right))
            )
            yield TableDifference(key, None, None, one, other)
    nearest = {name for table in (left, right) for name, one in table._selectors.items() if one.kind == "nearest"}
    if archs:
        label = " / ".join(dict.fromkeys(archs))
        yield from _row_differences(label, left._rows_for(archs[0]), right._rows_for(archs[1]), nearest, same)
        return
    for key, arch in {arch_key(arch): arch for arch in [*left._known, *right._known]}.items():
        if key in arch_of and _has_rows_of(left if left._arch_of else right, key, arch_of[key]):
            continue
        one_side, other_side = (table._by_arch.get(_name_in(table, key, arch_of), []) for table in (left, right))
        yield from _row_differences(arch, one_side, other_side, nearest, same)


def _are_across_formats(left: Table, right: Table) -> bool:
    """Whether one is a header of specializations, and the other one of pickers."""
    return type(left) is not type(right) and all(any(map(table._fields, table)) for table in (left, right))


def _without(declared: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return declared | {
        "architectures": [name for name in declared["architectures"] if name not in names],
        "stand_ins": {name: other for name, other in declared["stand_ins"].items() if name not in names},
    }


def _name_in(table: Table, name: str, arch_of: Mapping[str, str]) -> str:
    """A table that names no GPUs serves each by its architecture."""
    return name if table._arch_of else arch_of.get(name) or name


def _has_rows_of(table: Table, gpu: str, arch: str) -> bool:
    ours, theirs = ([row.origin for row in table._by_arch.get(name, [])] for name in (gpu, arch))
    return ours == theirs


def _row_differences(
    arch: str, left: list[Row], right: list[Row], nearest: set[str], same: Callable[[Row, Row], bool]
) -> Iterator[TableDifference]:
    ours, theirs = _by_conditions(left), _by_conditions(right)
    for key, row in (ours | theirs).items():
        one, other = (Side(rows[key].params, rows[key].origin) if key in rows else None for rows in (ours, theirs))
        if not (one and other and same(ours[key], theirs[key])):
            yield TableDifference("entry", arch, row.selectors, one, other)
    shared = [key for key in ours if key in theirs]
    places = {key: place for place, key in enumerate(theirs)}
    if shared == sorted(shared, key=places.__getitem__):
        return
    for first, second in combinations(shared, 2):
        a, b = ours[first], ours[second]
        if places[first] > places[second] and a.params != b.params and _compete(a, b, nearest):
            one = Side([a.selectors, b.selectors], a.origin)
            yield TableDifference("order", arch, None, one, Side([b.selectors, a.selectors], theirs[second].origin))
            return


def _same_params(a: Row, b: Row) -> bool:
    return _key(a.params) == _key(b.params)


def _same_fields(a: list[tuple[str, Any]], b: list[tuple[str, Any]]) -> bool:
    """By name where both have the same names, and else by place, since versions rename fields."""
    sides = [[(name.replace("_", "").lower(), value) for name, value in side] for side in (a, b)]
    if sorted(name for name, _ in sides[0]) == sorted(name for name, _ in sides[1]):
        sides = [sorted(side, key=lambda pair: pair[0]) for side in sides]
    return [value for _, value in sides[0]] == [value for _, value in sides[1]]


def _by_conditions(rows: list[Row]) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        found.setdefault(_key(row.selectors), row)  # a later row with the same conditions is never taken
    return found


def _key(data: Any) -> str:
    """A key for comparing data. Unlike `==`, it tells `true` from `1`, and finds NaN equal to itself."""
    return json.dumps(data, sort_keys=True)


def _compete(a: Row, b: Row, nearest: set[str]) -> bool:
    """Whether some look-up may fit both equally well, so that their order decides."""
    if nearest & a._when.keys() != nearest & b._when.keys():
        return False
    return all(_overlap(a._when[name], b._when[name]) for name in (a._when.keys() & b._when.keys()) - nearest)


def _overlap(a: Condition, b: Condition) -> bool:
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Equals):
            return other.holds(one.value)
        if isinstance(one, OneOf):
            return any(map(other.holds, one.types))
    if isinstance(a, TypeTraits) and isinstance(b, TypeTraits):
        least = max(a.min_size or 1, b.min_size or 1)
        return {a.floating, b.floating} != {True, False} and least <= min(a.max_size or least, b.max_size or least)
    return True
