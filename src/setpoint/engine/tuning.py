"""Puts the rows of tuned tables into the merged tree, just above the defaults."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, cast

from setpoint.diagnostics.codes import Code
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError, Diagnostic, Origin, Severity
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULTS, FLAGS, TUNED, Source, Span
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.overrides import apply_edit
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, ValueNode, dotted, is_within
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.encoder import Encoder, Opaque
from setpoint.schema.queries import markers_of, sections_of
from setpoint.schema.sections import Section
from setpoint.schema.shapes import FAILED, UNTYPED, Leaf
from setpoint.tuned.devices import device_names
from setpoint.tuned.marker import Tuned
from setpoint.tuned.model import Answer, Table
from setpoint.tuned.parameters import squashed
from setpoint.tuned.readers import read
from setpoint.values.trees import parts


class _Unanswerable(Exception):
    """The cause is reported, here or where the selector's own value is."""


def with_tuned_rows(merged: Merged) -> Merged:
    return step(merged, lambda merger: _Tuner(merger).apply())


class _Tuner:
    def __init__(self, merger: Merger) -> None:
        self.merger = merger
        self.report = merger.report
        self.device = merger.options.device

    def apply(self) -> None:
        for place in self.merger.marked_places(Tuned):
            node = place.node
            if node is not None and (is_null(node) or is_computed(node)) and node.source.rank > DEFAULTS:
                continue
            for marker in markers_of(place.shape, Tuned):
                try:
                    self._fill(marker, place)
                except _Unanswerable:
                    self.report.incomplete = True  # the row might have had the values that are missing

    def _fill(self, marker: Tuned, place: Cursor) -> None:
        merger, (path, _, shape) = self.merger, place
        if not sections_of(shape) and any(isinstance(option, Leaf) for option in shape.alternatives()):
            raise TypeError(f"`Tuned` fills a section, but `{dotted(path)}` is a `{shape.name}`")
        answer, asked = self._ask(marker, path)
        if answer.origin is None:
            return
        how = "tuned" if answer.kind == "exact" else "a fallback"
        at = _span_of(answer.origin, f"{how} for {asked}")
        row = self._row(answer.params, place, at)
        if not row.entries:
            remedy = f"the row has {listed(keys[-1] for keys, _ in _parameters(answer.params))}"
            self.report.warn("untuned", f"no field of `{dotted(path)}` is named like a tuned parameter", at, remedy)
            return
        # The row also joins the defaults, so that `dump` can tell what was changed.
        defaults = merger.of_defaults()
        apply_edit(defaults, Edit(SET, path, row, at))
        merger.defaults = defaults.root
        winning = self._unbeaten(row, place)
        if winning.entries:
            apply_edit(merger, Edit(SET, path, winning, at))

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
            self.report.warn("tuned-fallback", message, _span_of(answer.origin), remedy)
        return answer, asked

    def _pass_on(self, found: Diagnostic, severity: Severity, otherwise: Span) -> None:
        at = _span_of(found.origin) if found.origin else otherwise
        detail = found._detail
        self.report.add(Finding(cast(Code, found.code), severity, found.message, at, detail.help, detail.notes))

    def _selector(self, given: Any, path: KeyPath, here: Span) -> tuple[Any, Span]:
        """A selector's value, and the place to blame for it."""
        if not isinstance(given, str) or "${" not in given:
            return given, here
        decoded = try_decoding(self.merger.merged(), Cursor(path, ScalarNode(given, QUOTED, here.source), UNTYPED))
        self.report.extend(decoded.merged.report.findings)
        if decoded.draft is FAILED:
            if not decoded.merged.report.failed():
                self._report_causes()
            raise _Unanswerable
        if decoded.merged.notes.redactor.covers(path):
            raise TypeError(f"a selector of `{dotted(path)}` refers to a secret, which its reports would show")
        inputs = decoded.computations[path].inputs
        at = self.merger.node_at(inputs[0]) if inputs else None
        plain = Encoder(self.merger.catalog).encode(decoded.draft, UNTYPED)
        if isinstance(plain, Opaque):
            return decoded.draft, at or here
        return plain, at or here

    def _report_causes(self) -> None:
        """A key that a selector refers to is at fault. Once the load is incomplete, decoding would not say so."""
        tuned = [place.path for place in self.merger.marked_places(Tuned)]
        merged = self.merger.merged()
        untuned = try_decoding(merged, Cursor((), merged.visible_root, self.merger.catalog.root))
        errors = [finding for finding in untuned.merged.report.findings if finding.severity == "error"]
        # The row might have given a key that is lacking, unless the selector itself needs that key.
        certain = [error for error in errors if not is_within(error.missing or error.absent or (), tuned)]
        self.report.extend(certain or errors)

    def _row(self, params: dict[str, Any], place: Cursor, at: Span) -> MappingNode:
        """The parameters under their fields' names. A field finds its parameter at any depth, the shallowest first."""
        row = MappingNode({}, {}, *at.position)
        current = self.merger.mapping(place.node, place.shape) or row
        section = self.merger.form(place.shape, current)
        if not isinstance(section, Section):
            row.entries = {name: ValueNode(value, at) for name, value in params.items()}
            return row
        for name, field in section.fields.items():
            path, values = (*place.path, name), _shallowest(params, name)
            if any(value != values[0] for value in values):
                message = f"the tuned row has several values that fit `{dotted(path)}`"
                self.report.error("invalid-value", message, at, "nest the fields as the row nests its parameters")
            elif values and isinstance(values[0], dict):
                row.entries[name] = self._row(values[0], Cursor(path, current.entries.get(name), field.shape), at)
            elif values:
                row.entries[name] = ValueNode(values[0], at)
        return row

    def _unbeaten(self, row: MappingNode, place: Cursor) -> MappingNode:
        """The part of the row that no file, variable or flag overrides. The rest goes into the history."""
        kept = MappingNode({}, {}, *row.position)
        for key, value in row.entries.items():
            child = self.merger.child(place, key) or Cursor((*place.path, key), None, UNTYPED)
            if isinstance(value, MappingNode) and self.merger.mapping(child.node, child.shape):
                kept.entries[key] = self._unbeaten(value, child)
            elif _is_default(child.node):
                kept.entries[key] = value
            else:
                self.merger.overridden.append((child.path, value))
        return kept


def _is_default(node: Node | None) -> bool:
    """`~key` brings a default back."""
    if node is None or node.source.rank == DEFAULTS:
        return True
    return isinstance(node, ValueNode) and node.trusted and node.source.rank == FLAGS


def _span_of(origin: Origin, via: str = "") -> Span:
    return Span(Source(origin.source, TUNED, via=via), origin.line or 0, origin.column or 0)


def _table_of(marker: Tuned) -> Table:
    if isinstance(marker._table, Table):
        return marker._table
    stamp = None
    with suppress(OSError):
        status = os.stat(marker._table)
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
    if stamp is None or marker._last_read is None or marker._last_read[0] != stamp:
        marker._last_read = stamp, read(marker._table, names=marker._names)
    return marker._last_read[1]


def _shallowest(params: dict[str, Any], name: str) -> list[Any]:
    """The values of the parameters of this name that are nested least deeply."""
    fitting = [(len(path), value) for path, value in _parameters(params) if squashed(path[-1]) == squashed(name)]
    least = min((depth for depth, _ in fitting), default=0)
    return [value for depth, value in fitting if depth == least]


def _parameters(params: dict[str, Any]) -> list[tuple[KeyPath, Any]]:
    return [(path, value) for path, value in parts(params, into=(dict,)) if path]
