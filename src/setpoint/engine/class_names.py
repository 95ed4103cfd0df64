"""Which sections of a config must name their class, for its plain data to give that class back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.encoder import Encoder, Opaque, target_names

if TYPE_CHECKING:
    from setpoint.engine.result import Result


def sections_to_name(result: Result) -> set[KeyPath]:
    """Found by reading the data back. The outermost come first, since a class decides the defaults inside it."""
    named: set[KeyPath] = set()
    hopeless: set[KeyPath] = set()  # no name finds these, as for a class that is local to a function
    while True:
        wanted, found = Encoder(result.catalog, masks=False, named=named), Encoder(result.catalog, masks=False)
        data = _readable(wanted.encode(result.draft, result.catalog.root))
        found.encode(result.read_back(data=data, allow_targets=target_names(data)).draft, result.catalog.root)
        lost = [
            path
            for path, section in wanted.sections.items()
            if getattr(found.sections.get(path), "owner", None) is not section.owner and path not in hopeless
        ]
        if not lost:
            return named
        depth = min(map(len, lost))
        outermost = {path for path in lost if len(path) == depth}
        hopeless |= outermost & named
        named = (named | outermost) - hopeless


def _readable(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _readable(item) for key, item in data.items() if not isinstance(item, Opaque)}
    return [_readable(item) for item in data] if isinstance(data, list) else data
