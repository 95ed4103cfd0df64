"""How large an input may be. Each limit is checked before the work that it bounds, and ends that work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Span
from setpoint.secrets.redactor import Redactor

MAX_FILE_BYTES = 16 << 20
MAX_SCRIPT_BYTES = 1 << 20  # of a script, a page or source in a project; a larger one is generated, or holds data
MAX_NESTING = 100
MAX_CHAIN = 50
MAX_VALUES = 1_000_000
MAX_TEXT = 64 << 20


class PastLimit(Fatal):
    """Ends the whole load: reading on would cost the time that the limit is there to save."""

    def __init__(self, message: str, at: Span | None) -> None:
        super().__init__("limit", message, at)


def too_deep(at: Span | None) -> PastLimit:
    return PastLimit(f"the nesting is deeper than the limit of {MAX_NESTING} levels", at)


def check_size(values: int, text: int, at: Span | None) -> None:
    if values > MAX_VALUES:
        raise PastLimit(f"the config expands to more than the limit of {MAX_VALUES:,} values", at)
    if text > MAX_TEXT:
        raise PastLimit(f"the config expands to more than the limit of {MAX_TEXT >> 20} MiB of text", at)


@contextmanager
def recording(report: Report) -> Iterator[None]:
    """If a fatal mistake ends the block, add it to the report and go on after the block."""
    try:
        yield
    except Fatal as fatal:
        report.abort(fatal.finding)
    except RecursionError:  # a Python default that holds itself, or several limits nearly reached at once
        report.abort(too_deep(None).finding)


@contextmanager
def refusing(report: Report, redactor: Redactor | None = None) -> Iterator[None]:
    """If a fatal mistake ends the block, raise ConfigError with it and the report's other findings."""
    try:
        yield
    except Fatal as fatal:
        report.add(fatal.finding)
        raise ConfigError(report.diagnostics(redactor)) from None
