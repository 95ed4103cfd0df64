"""Readers: each turns one kind of declaration into shapes. `dispatch` lists them."""

from __future__ import annotations

from typing import Any, Protocol

from setpoint.schema.annotations import Scope
from setpoint.schema.shapes import Shape


class Shapes(Protocol):
    """All that a reader is handed. Through it, a field's type may be of any other reader's kind."""

    def shape(self, annotation: Any, scope: Scope) -> Shape:
        """A section that is still being read comes back unfinished, so a declaration may hold itself."""
