"""Measures what an interpolation copies, as it would be if written out, without writing it out."""

from typing import Any, NamedTuple

from setpoint.schema.encoder import Fields
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED
from setpoint.values.bases import Holder, Tagged


class Expanded(NamedTuple):
    data: Any  # sections and targets are dicts in it, so that a field of another type can read them
    values: int = 0
    text: int = 0
    depth: int = 0
    failed: bool = False


class Referenced(NamedTuple):
    """The value of a key that templates refer to, and the longest chain of computed values behind it."""

    value: Expanded
    height: int
    holds_secret: bool


class SizeMeter:
    def __init__(self) -> None:
        self._known: dict[int, tuple[object, Expanded]] = {}  # the object is held so that its id stays its own

    def measure(self, value: Any) -> Expanded:
        if not isinstance(value, Draft | Holder | dict) and type(value) not in (list, tuple):
            size = len(value) if isinstance(value, str | set | frozenset) else 0
            return Expanded(value, 0, size, 0, value is FAILED)
        if id(value) not in self._known:
            result = self._container(value)
            self._known[id(value)] = (value, result)
            self._known[id(result.data)] = (result.data, result)
        return self._known[id(value)][1]

    def _container(self, value: Any) -> Expanded:
        if isinstance(value, Draft):
            inner = self.measure(value.section.spliced(value.values))
            return inner._replace(data=Fields(inner.data, value.section))
        if isinstance(value, Holder) and not isinstance(value, dict):
            inner = self.measure(value._contents())
            return inner._replace(data=value._with(inner.data)) if isinstance(value, Tagged) else inner
        parts = [self.measure(item) for item in (value.values() if isinstance(value, dict) else value)]
        items = [part.data for part in parts]
        keys = sum(len(key) for key in value if isinstance(key, str)) if isinstance(value, dict) else 0
        return Expanded(
            dict(zip(value, items, strict=True)) if isinstance(value, dict) else type(value)(items),
            len(parts) + sum(part.values for part in parts),
            keys + sum(part.text for part in parts),
            1 + max((part.depth for part in parts), default=0),
            any(part.failed for part in parts),
        )
