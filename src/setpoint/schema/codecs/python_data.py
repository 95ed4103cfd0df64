"""Plain data that keeps its tuples, for what a parser's custom action makes of `--aug scale=(0.4,1.0)`."""

from __future__ import annotations

from typing import Any

from setpoint.schema.codecs.basic import Unfit
from setpoint.schema.shapes import UNTYPED, Either, Leaf, nullable
from setpoint.values.bases import Tagged

_TAG = "!!python/tuple"


def _refuse(text: str) -> Any:
    raise Unfit


def _parse(data: Any) -> Any:
    if not (isinstance(data, Tagged) and data.tag == _TAG and isinstance(data.value, list)):
        raise Unfit
    return _with_tuples(data)


def _with_tuples(data: Any) -> Any:
    if isinstance(data, Tagged) and data.tag == _TAG:
        return tuple(map(_with_tuples, data.value))
    return list(map(_with_tuples, data)) if type(data) is list else data


def _with_tags(value: Any) -> Any:
    if type(value) is tuple:
        return Tagged(_TAG, list(map(_with_tags, value)))
    return list(map(_with_tags, value)) if type(value) is list else value


TUPLE = Leaf("tuple", tuple, _refuse, _with_tags, "a tuple", parse_data=_parse)
PYTHON_DATA = nullable(Either([TUPLE, UNTYPED], "Any"))
PYTHON_DATA.name = "Any"
