"""Picks the reader for a header: older versions of rocPRIM specialize a template, and newer ones have pickers."""

from __future__ import annotations

from collections.abc import Sequence

from setpoint.tuned.model import Table
from setpoint.tuned.rocprim.picker_tables import read_pickers
from setpoint.tuned.rocprim.pickers import SUFFIX
from setpoint.tuned.rocprim.specialization_tables import read_specializations
from setpoint.tuned.rocprim.syntax import TEXT, read_text, without_comments


def read_header(path: str | None, names: Sequence[str] = (), text: str | None = None) -> Table:
    """Raises ConfigError if the header holds no table."""
    source = read_text(path or TEXT, text)
    if SUFFIX in source.text and SUFFIX in without_comments(source.text):
        return read_pickers(source, names)
    return read_specializations(source, names)
