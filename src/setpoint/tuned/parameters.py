"""A row's parameters under the names that a caller chooses."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from setpoint.diagnostics.hints import listed, suggest
from setpoint.diagnostics.report import refusal
from setpoint.values.trees import flat


def check_names(names: Sequence[str]) -> None:
    is_list = isinstance(names, Collection) and not isinstance(names, str | set | frozenset)
    if not is_list or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise refusal("bad-argument", "`names` must be a list of different names")


def picked(params: Mapping[str, Any], picks: Mapping[str, str]) -> dict[str, Any]:
    """For each new name, the parameter that it picks."""
    values = flat(params)
    found = {}
    for name, wanted in picks.items():
        fits = _fitting(values, wanted)
        if not fits:
            remedy = suggest(str(wanted), values, "parameters")
            raise refusal("bad-argument", f"the row has no parameter `{wanted}`", remedy)
        if len(fits) > 1:
            raise refusal("bad-argument", f"`{wanted}` fits several parameters", f"write {listed(fits, 'or')}")
        found[name] = values[fits[0]]
    return found


def picks_in_order(params: Mapping[str, Any], names: Sequence[str], implied: Collection[str]) -> dict[str, str]:
    """The parameter that each name of a list stands for: itself if all are parameters, else the one in its place.

    `implied` parameters are defaults that the table does not write. Between written ones they take no place.
    """
    check_names(names)
    values = flat(params)
    if all(_fitting(values, name) for name in names):
        return {name: name for name in names}
    last = max((index for index, name in enumerate(values) if name not in implied), default=0)
    places = [name for index, name in enumerate(values) if index > last or name not in implied]
    if len(names) > len(places):
        message = f"{len(names)} names are given, but the row has {len(places)} values"
        raise refusal("bad-argument", message, f"they are {listed(places)}")
    picks = dict(zip(names, places, strict=False))
    for name, place in picks.items():
        if (fits := _fitting(values, name)) and place not in fits:
            message = f"`{name}` is a parameter, but stands in the place of `{place}`"
            raise refusal("bad-argument", message, "give a dict from each new name to its parameter")
    return picks


def _fitting(values: Mapping[str, Any], wanted: str) -> list[str]:
    """The end of a dotted name fits too."""
    return [wanted] if wanted in list(values) else [name for name in values if name.endswith(f".{wanted}")]
