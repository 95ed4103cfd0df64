"""What the parts of the merger that load on first use may ask of it."""

from __future__ import annotations

from typing import Protocol

from setpoint.diagnostics.report import Report
from setpoint.engine.merged import Deferred, Notes
from setpoint.engine.options import LoadOptions
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import KeyPath, Node
from setpoint.schema.sections import Field
from setpoint.schema.shapes import Shape


class Merging(Protocol):
    options: LoadOptions
    notes: Notes
    report: Report
    overridden: list[tuple[KeyPath, Node]]

    @property
    def reader(self) -> FileReader: ...

    def merge(
        self, old: Node | None, new: Node, shape: Shape, path: KeyPath, declared: Shape | None = None
    ) -> Node: ...

    def try_open(self, node: Node, shape: Shape) -> Node: ...

    def default(self, field: Field, path: KeyPath) -> Node | None: ...

    def waits(self, node: Node | None) -> bool: ...

    def defer(self, reference: Node, change: Deferred) -> Node: ...

    def note_secrets(self, node: Node, shape: Shape) -> None: ...

    def note_move(self, before: KeyPath, after: KeyPath) -> None: ...

    def is_saved_with(self, saved: Node) -> bool: ...
