"""Remembers the load that gave a Namespace, so that `save(args)` knows its parser. The Namespace stays a plain one."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from setpoint.engine.result import Result
    from setpoint.formats.nodes import KeyPath

_loads: dict[int, Callable[[], Result]] = {}  # by the id of each, as a Namespace has no hash
_secrets: dict[KeyPath, None] = {}


def remember_load(args: object, load: Callable[[], Result], secrets: Iterable[KeyPath] = ()) -> None:
    _secrets.update(dict.fromkeys(secrets))
    with suppress(TypeError):  # a subclass of the parser may give an object that takes no weak reference
        weakref.finalize(args, _loads.pop, id(args), None)
        _loads[id(args)] = load


def load_of(args: object) -> Result | None:
    load = _loads.get(id(args))
    return load() if load else None


def namespace_secrets() -> list[KeyPath]:
    """Those of every load so far. A copy of a Namespace could be from any of them."""
    return list(_secrets)
