"""The codecs that a program gives in `types=`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from setpoint.schema.annotations import type_name
from setpoint.schema.codecs.basic import BASIC, Unfit
from setpoint.schema.shapes import Leaf

Codecs = Mapping[Any, tuple[Callable[[str], Any], Callable[[Any], Any]]]
GivenCodec = tuple[Any, Callable[[str], Any], Callable[[Any], Any]]  # the arguments of `given_leaf`


def checked_codecs(codecs: Codecs | None) -> tuple[GivenCodec, ...]:
    """In a form that can be hashed. Raises TypeError for an entry that is not a pair of functions."""
    checked = []
    for cls, pair in (codecs or {}).items():
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))):
            raise TypeError(f"types= maps each type to a (parse, format) pair, but has {pair!r} for {cls!r}")
        checked.append((cls, *pair))
    return tuple(checked)


def given_leaf(cls: Any, parse: Callable[[str], Any], format: Callable[[Any], Any]) -> Leaf:
    leaf = Leaf(type_name(cls), cls, parse, format)
    leaf.is_given = True
    if cls not in BASIC:
        leaf.parse_data = partial(_parse_container, parse)
    return leaf


def _parse_container(parse: Callable[[Any], Any], data: Any) -> Any:
    """Offer a file's list or mapping as it is, and to a parser that wants text, as the JSON that a flag would give.

    Text comes second because a parser such as `np.array` takes any text without complaint.
    """
    if not isinstance(data, list | dict):
        raise Unfit
    try:
        return parse(data)
    except Exception as error:
        if not _wants_text(error):
            raise
    import json

    return parse(json.dumps(data, ensure_ascii=False))


def _wants_text(error: Exception) -> bool:
    # `ast.literal_eval` raises a ValueError, which from any other parser is a verdict on the value.
    return isinstance(error, TypeError | AttributeError) or str(error).startswith("malformed node or string")
