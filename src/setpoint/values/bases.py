"""Bases by which lower layers know `Target` and `Registry`, which are built on those layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Holder:
    """A public object that holds config values: a `Config`, a `Tagged` or a `Target`."""

    __slots__ = ()

    def _contents(self) -> Any:
        raise NotImplementedError

    def _with(self, contents: Any) -> Any:
        """A copy that holds other contents."""
        raise NotImplementedError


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
