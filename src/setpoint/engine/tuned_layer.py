"""Puts the rows of tuned tables into the merged tree, just above the defaults."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from setpoint.diagnostics.codes import Code
from setpoint.diagnostics.hints import fold, listed
from setpoint.diagnostics.model import ConfigError, Diagnostic, Severity
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULTS, FLAGS, TUNED, Source, Span
from setpoint.engine import overrides
from setpoint.engine.decode import Decoder
from setpoint.engine.merge import Merger
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, ValueNode, dotted
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.encoder import Encoder, Opaque
from setpoint.schema.queries import markers_of, sections_of
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Leaf, Shape
from setpoint.tuned.devices import device_names
from setpoint.tuned.marker import Tuned
from setpoint.tuned.model import Answer, Table
from setpoint.tuned.readers import read


class _Unanswerable(Exception):
    """The cause is reported, here or where the selector's own value is."""


class Tuner:
    def __init__(self, merger: Merger) -> None:
        self.merger = merger
        self.report = merger.report
        self.device = merger.state.loader.device
        # The load's own decoder must not read the selectors: it would remember the untuned values.
        self.decoder = Decoder(merger.state, merger.report)
        self.redactor = merger.state.redactor

    def apply(self) -> None:
        for path, node, shape in list(overrides.fields_below(self.merger)):
            if node is not None and (is_null(node) or is_computed(node)) and node.source.rank > DEFAULTS:
                continue
            for marker in markers_of(shape, Tuned):
                try:
                    self._fill(marker, path, node, shape)
                except _Unanswerable:
                    self.report.incomplete = True  # the row might have had the values that are missing

    def _fill(self, marker: Tuned, path: KeyPath, node: Node | None, shape: Shape) -> None:
        merger = self.merger
        if not sections_of(shape) and any(isinstance(option, Leaf) for option in shape.alternatives()):
            raise TypeError(f"`Tuned` fills a section, but `{dotted(path)}` is a `{shape.name}`")
        answer, asked = self._ask(marker, path)
        if answer.origin is None:
            return
        source = Source(
            answer.origin.source, TUNED, via=f"{'tuned' if answer.kind == 'exact' else 'a fallback'} for {asked}"
        )
        at = Span(source, answer.origin.line or 0, answer.origin.column or 0)
        row = self._row(answer.params, node, shape, path, at)
        if not row.entries:
            remedy = f"the row has {listed(name for name, _, _ in _flattened(answer.params))}"
            self.report.warn("untuned", f"no field of `{dotted(path)}` is named like a tuned parameter", at, remedy)
            return
        # The row also joins the defaults, so that `dump` can tell what was changed.
        defaults = merger.state.fork(merger.state.defaults)
        overrides.apply(Merger(defaults, self.report.trial()), Edit(SET, path, row, at))
        merger.state.defaults = defaults.root
        if (winning := self._unbeaten(row, node, shape, path)).entries:
            overrides.apply(merger, Edit(SET, path, winning, at))

    def _ask(self, marker: Tuned, path: KeyPath) -> tuple[Answer, str]:
        here = Span(Source(f"Tuned(...) of `{dotted(path)}`", TUNED))
        selectors, places = {}, {}
        for name, given in marker._selectors.items():
            selectors[name], places[name] = self._selector(given, path, here)
        try:
            table = _table_of(marker)
            device = table._best_name(device_names(self.device))
            answer = table.lookup(device, fallback=marker._fallback, **selectors)
        except ConfigError as error:
            for found in error.diagnostics:
                at = next((at for name, at in places.items() if found.message.startswith(f"`{name}`")), here)
                self._pass_on(found, found.severity, at)
            raise _Unanswerable from None
        for found in table.diagnostics:  # the look-up did not rest on these, or it would have refused
            self._pass_on(found, "warning", here)
        asked = ", ".join([device, *(f"{name}={value}" for name, value in selectors.items())])
        near = table._near_architecture(device)
        remedy = f"did you mean `{near}`?" if near else None
        if answer.kind == "untuned":
            message = f"`{dotted(path)}` is not tuned for {asked}, so it keeps its defaults"
            if not table._rows_for(device) and (archs := table._tuned_architectures()):
                remedy = remedy or f"the table has rows for {listed(archs)}"
            self.report.warn("untuned", message, Span(Source(table.path, TUNED)), remedy)
        elif answer.kind == "fallback" and answer.origin:
            message = f"`{dotted(path)}` is not tuned for {asked}, so it takes the row of `{answer.arch}`"
            at = Span(Source(answer.origin.source, TUNED), answer.origin.line or 0, answer.origin.column or 0)
            self.report.warn("tuned-fallback", message, at, remedy)
        return answer, asked

    def _pass_on(self, found: Diagnostic, severity: Severity, otherwise: Span) -> None:
        origin = found.origin
        at = Span(Source(origin.source, TUNED), origin.line or 0, origin.column or 0) if origin else otherwise
        detail = found._detail
        self.report.add(Finding(cast(Code, found.code), severity, found.message, at, detail.help, detail.notes))

    def _selector(self, given: Any, path: KeyPath, here: Span) -> tuple[Any, Span]:
        """A selector's value, and the place to blame for it."""
        if not isinstance(given, str) or "${" not in given:
            return given, here
        interpolator = self.decoder.interpolator
        node = interpolator.expand(ScalarNode(given, QUOTED, here.source), UNTYPED, path, self.decoder)
        inputs = interpolator.computations.pop(path).inputs
        if not isinstance(node, ValueNode):
            raise _Unanswerable
        if self.redactor.covers(path):
            raise TypeError(f"a selector of `{dotted(path)}` refers to a secret, which its reports would show")
        found = self.merger.find(inputs[0]) if inputs else None
        plain = Encoder(self.merger.catalog).encode(node.value, UNTYPED)
        return node.value if isinstance(plain, Opaque) else plain, (found and found[1]) or here

    def _row(self, params: dict[str, Any], node: Node | None, shape: Shape, path: KeyPath, at: Span) -> MappingNode:
        """The parameters under their fields' names. A field finds its parameter at any depth, the shallowest first."""
        row = MappingNode({}, {}, *at.position)
        opened = self.merger.try_open(node, shape) if node else None
        section = self.merger.form(shape, opened if isinstance(opened, MappingNode) else row)
        if not isinstance(section, Section):
            row.entries = {name: ValueNode(value, at) for name, value in params.items()}
            return row
        offered = list(_flattened(params))
        for name, field in section.fields.items():
            fits = [(depth, value) for key, depth, value in offered if _squashed(key) == _squashed(name)]
            best = [value for depth, value in fits if depth == min(depth for depth, _ in fits)]
            if any(value != best[0] for value in best):
                message = f"the tuned row has several values that fit `{dotted((*path, name))}`"
                self.report.error("invalid-value", message, at, "nest the fields as the row nests its parameters")
            elif best and isinstance(best[0], dict):
                child = opened.entries.get(name) if isinstance(opened, MappingNode) else None
                row.entries[name] = self._row(best[0], child, field.shape, (*path, name), at)
            elif best:
                row.entries[name] = ValueNode(best[0], at)
        return row

    def _unbeaten(self, row: MappingNode, node: Node | None, shape: Shape, path: KeyPath) -> MappingNode:
        """The part of the row that no file, variable or flag overrides. The rest goes into the history."""
        kept = MappingNode({}, {}, *row.position)
        for key, value in row.entries.items():
            _, current, inner = (node and self.merger.child(node, shape, key, path)) or (key, None, UNTYPED)
            is_reset = isinstance(current, ValueNode) and current.trusted and current.source.rank == FLAGS  # by `~key`
            if (
                isinstance(value, MappingNode)
                and current
                and isinstance(self.merger.try_open(current, inner), MappingNode)
            ):
                kept.entries[key] = self._unbeaten(value, current, inner, (*path, key))
            elif current is None or current.source.rank == DEFAULTS or is_reset:
                kept.entries[key] = value
            else:
                self.merger.state.overridden.append(((*path, key), value))
        return kept


def _table_of(marker: Tuned) -> Table:
    if isinstance(marker._table, Table):
        return marker._table
    stamp = None
    with suppress(OSError):
        status = os.stat(marker._table)
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
    if stamp is None or marker._last_read is None or marker._last_read[0] != stamp:
        marker._last_read = stamp, read(marker._table)
    return marker._last_read[1]


def _flattened(params: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, int, Any]]:
    for key, value in params.items():
        yield str(key), depth, value
        if isinstance(value, dict):
            yield from _flattened(value, depth + 1)


def _squashed(name: str) -> str:
    """`BlockSize`, `BLOCK_SIZE` and `block_size` are one name."""
    return fold(name).replace("_", "")
