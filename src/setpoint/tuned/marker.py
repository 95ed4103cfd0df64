"""The marker that fills a section from a table."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from setpoint.diagnostics.report import refusal
from setpoint.storage import home_expanded
from setpoint.tuned.model import Table
from setpoint.values.markers import TunedBase


class Tuned(TunedBase):
    """Fills a section from a table, above its defaults and below all files: `Annotated[Kernel, Tuned(path, ...)]`.

    Args:
        table: A path for `setpoint.tuned.read`, or the table that it gave. A path is read when it is first needed.
        fallback: Where no row applies, take that of the `unknown` architecture.
        names: For the path of a header, as for `read`.
        **selectors: The table's selectors. Text may refer to the config, as in `key_type="${dtype}"`.
    """

    _names: Sequence[str] = ()  # an older pickle has none

    def __init__(
        self,
        table: str | os.PathLike[str] | Table,
        /,
        *,
        fallback: bool = False,
        names: Sequence[str] = (),
        **selectors: Any,
    ) -> None:
        if not isinstance(table, Table):
            table = home_expanded(os.fspath(table))
        elif names:
            raise refusal("bad-argument", "`names` cannot apply to a table that is already read", "give them to `read`")
        self._table = table
        self._fallback = fallback
        self._names = names
        self._selectors = selectors
        self._last_read: tuple[object, Table] | None = None  # a sweep resolves thousands of configs

    def __repr__(self) -> str:
        return f"Tuned({self._table!r})"
