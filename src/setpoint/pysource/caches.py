"""Caches whose keys are read from source. They would keep each older version of a file alive while it is edited."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_CLEARS: list[Callable[[], None]] = []


def source_cache(size: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """As `lru_cache`."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        cached = lru_cache(size)(function)
        _CLEARS.append(cached.cache_clear)
        return cast("Callable[P, T]", cached)

    return decorate


def clear_source_caches() -> None:
    for clear in _CLEARS:
        clear()
