"""A row's parameters under the names that a caller chooses. No name is placed by its position in a list."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import did_you_mean, fold, listed
from setpoint.diagnostics.report import refusal

# Kernel Tuner's name for a block's size, and that of rocPRIM's tuner for the items of a thread.
_SYNONYMS = {"blocksizex": "blocksize", "ipt": "itemsperthread"}


class TunerView(NamedTuple):
    """What a header adds to a row for a tuner.

    Attributes:
        spellings: The values that C++ writes otherwise than `params` does, by their dotted names.
        commented: The parameter that each name in the row's `// CONFIG:` comment stands for.
        unplaced: The comment's other names.
        is_stale: The comment contradicts the code, so none of its names is placed.
        is_renamed: The caller gave `names`, which then come before the comment's.
    """

    spellings: Mapping[str, Any] = {}
    commented: Mapping[str, str] = {}
    unplaced: Collection[str] = ()
    is_stale: bool = False
    is_renamed: bool = False


def check_names(names: Sequence[str]) -> None:
    is_list = isinstance(names, Collection) and not isinstance(names, str | set | frozenset)
    if not is_list or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise refusal("bad-argument", "`names` must be a list of different names")


def default_picks(values: Mapping[str, Any], view: TunerView) -> Mapping[str, str]:
    """The names of the row's comment, unless it has none or the caller has named its parameters."""
    if view.is_renamed:
        return {name: name for name in values}
    if view.is_stale:
        raise refusal("bad-argument", "the row's `// CONFIG:` comment contradicts its code", _use_a_dict(values))
    return {name: name for name in view.commented or values}


def listed_picks(names: Sequence[str]) -> dict[str, str]:
    check_names(names)
    return {name: name for name in names}


def picked(values: Mapping[str, Any], picks: Mapping[str, str], view: TunerView) -> dict[str, Any]:
    """For each new name, the one of the dotted `values` that it picks."""
    return {name: values[_parameter(str(wanted), values, view)] for name, wanted in picks.items()}


def fitting(wanted: str, parameters: Iterable[str]) -> list[str]:
    """The dotted names that end in this one, or else in another spelling of it, as `BlockSize` is of `block_size_x`."""
    parameters = list(parameters)
    if wanted in parameters:
        return [wanted]
    if ending := [name for name in parameters if name.endswith(f".{wanted}")]:
        return ending
    words = _meaning(wanted)
    return [name for name in parameters if _meaning(name)[-len(words) :] == words]


def could_name(name: str, parameter: str) -> bool:
    """As `fitting`, but a tuner's usual name also suits a longer one: `ipt` could be `OddEvenItemsPerThread`."""
    usual = _SYNONYMS.get(squashed(name))
    return bool(fitting(name, [parameter]) or (usual and usual in _meaning(parameter)[-1]))


def squashed(name: str) -> str:
    """`BlockSize`, `BLOCK_SIZE` and `block_size` are one name."""
    return fold(name).replace("_", "")


def _meaning(dotted: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in squashed(dotted).split(".")]


def _parameter(wanted: str, values: Mapping[str, Any], view: TunerView) -> str:
    if wanted in view.commented:
        return view.commented[wanted]
    if wanted in view.unplaced and wanted not in values:
        problem = "contradicts the row's code" if view.is_stale else "gives it none of the row's values"
        message = f"`{wanted}` cannot be placed: the `// CONFIG:` comment {problem}"
        raise refusal("bad-argument", message, _use_a_dict(values))
    fits = fitting(wanted, values)
    if len(fits) > 1:
        raise refusal("bad-argument", f"`{wanted}` fits several parameters", f"pick {listed(fits, 'or')}")
    if not fits:
        known = list(dict.fromkeys([*view.commented, *values]))
        remedy = _use_a_dict(known)
        if near := did_you_mean(wanted, known):
            remedy = f"{near} If not, {remedy}"
        raise refusal("bad-argument", f"the row has no parameter `{wanted}`", remedy)
    return fits[0]


def _use_a_dict(known: Collection[str]) -> str:
    example = f'{{"mine": "{next(iter(known))}"}}'
    return f"pair each name of yours with one of the row's, as in `{example}`; it has {listed(known)}"
