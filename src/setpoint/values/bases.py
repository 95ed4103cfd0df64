"""`Tagged`, and the bases by which lower layers know the other public objects that hold config values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.model import Record


class Holder:
    """A public object that holds config values: a `Config`, a `Tagged` or a `Target`."""

    __slots__ = ()

    def _contents(self) -> Any:
        raise NotImplementedError

    def _with(self, contents: Any) -> Any:
        """A copy that holds other contents."""
        raise NotImplementedError

    def _constructed(self, contents: Any) -> Any:
        """As `_with`, where the contents are its own, with an instance in the place of each draft."""
        return self._with(contents)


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


class TargetBase(Holder):
    __slots__ = ()
    _callable: Callable[..., Any]
    _arguments: dict[str, Any]
    _head: tuple[str, str]


class RegistryBase:
    _name: str
    _key: str
    _whole_node: bool
    _members: dict[str, Callable[..., Any]]


def is_subclass(cls: object, base: type) -> bool:
    """`issubclass` for any annotation, of which many are not classes."""
    return isinstance(cls, type) and issubclass(cls, base)
