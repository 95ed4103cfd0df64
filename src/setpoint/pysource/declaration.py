"""What stands for a class or a function that is known only from its source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from setpoint.diagnostics.spans import Span
from setpoint.pysource.modules import Definition


class Declaration:
    """The owner of a section that was read from source. Like a class it builds the section's object, which is a dict.

    Attributes:
        at: Where it starts.
        definitions: The class and its bases, the nearest first, or the function.
        places: Where each field is declared.
        forbids_extras: It is a pydantic model that refuses an unknown key, where others ignore one.
        is_instance: The defaults are those of one instance, which stands as another field's default.
    """

    def __init__(self, at: Span, definitions: Sequence[Definition] = ()) -> None:
        self.at = at
        self.definitions = definitions
        self.places: dict[str, Span] = {}
        self.forbids_extras = self.is_instance = False

    def __call__(self, /, **values: Any) -> dict[str, Any]:
        return values
