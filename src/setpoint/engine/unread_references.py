"""Finds the broken references among values that a load does not work out."""

from __future__ import annotations

from collections.abc import Iterable

from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.report import Finding, Report
from setpoint.engine.decode import Decoder
from setpoint.engine.dialect import NATIVE
from setpoint.engine.merge import Merger
from setpoint.formats.nodes import KeyPath
from setpoint.schema.shapes import UNTYPED


def broken_references(merger: Merger, paths: Iterable[KeyPath]) -> list[Finding]:
    """Those that lead to no key, or back to themselves. None of the program's resolvers is called."""
    loader, state = merger.state.loader, merger.state.fork()
    state.loader = loader.replace(dialect=NATIVE, resolvers={}, leaves_open=True)
    state.open_values = set()
    decoder = Decoder(state, Report())
    with recording(decoder.report):
        for path in paths:
            if (found := merger.find(path)) and found[1]:
                decoder.decode(found[1], UNTYPED, path)
    hidden = loader.dialect.hidden_keys  # only the dialect's own tool knows all the keys below these
    return [f for f in decoder.report.findings if f.code == "cycle" or (f.absent and f.absent[0] not in hidden)]
