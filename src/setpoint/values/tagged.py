"""A YAML value with a tag of the file's own."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.model import Record
from setpoint.values.bases import Holder


class Tagged(Record, Holder):
    """A value written after a YAML tag, as in `!CosineDecay {epochs: 300}`. It is data: nothing is imported or called.

    Attributes:
        tag: The tag as written, with its `!`.
        value: What follows it.
    """

    __module__ = "setpoint"  # the name that pickles hold
    __slots__ = ("tag", "value")

    def __init__(self, tag: str, value: Any) -> None:
        self.tag = tag
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tag, self.value)

    def _contents(self) -> Any:
        return self.value

    def _with(self, contents: Any) -> Tagged:
        return Tagged(self.tag, contents)
