"""Remembers the load that gave a Namespace, so that `save(args)` knows its parser. The Namespace stays a plain one."""

from __future__ import annotations

import weakref
from contextlib import suppress

from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath

_loads: dict[int, Result] = {}  # by the id of each, as a Namespace has no hash
_secrets: dict[KeyPath, None] = {}


def remember_load(args: object, result: Result) -> None:
    _secrets.update(dict.fromkeys(result.options.secrets))
    with suppress(TypeError):  # a subclass of the parser may give an object that takes no weak reference
        weakref.finalize(args, _loads.pop, id(args), None)
        _loads[id(args)] = result


def load_of(args: object) -> Result | None:
    return _loads.get(id(args))


def namespace_secrets() -> list[KeyPath]:
    """Those of every load so far. A copy of a Namespace could be from any of them."""
    return list(_secrets)
