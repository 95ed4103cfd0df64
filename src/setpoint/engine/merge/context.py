"""What the parts of the merger that load on first use may ask of it."""

from __future__ import annotations

from typing import Protocol

from setpoint.diagnostics.report import Report
from setpoint.engine.merged import Deferred, Notes
from setpoint.engine.options import LoadOptions
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import KeyPath, Node
from setpoint.schema.catalog import Catalog
from setpoint.schema.sections import Field
from setpoint.schema.shapes import Shape


class Merging(Protocol):
    options: LoadOptions
    catalog: Catalog
    notes: Notes
    deferred: dict[Node, tuple[Deferred, ...]]
    report: Report
    overridden: list[tuple[KeyPath, Node]]

    @property
    def reader(self) -> FileReader: ...

    def merge(
        self, old: Node | None, new: Node, shape: Shape, path: KeyPath, declared: Shape | None = None
    ) -> Node: ...

    def node_at(self, path: KeyPath) -> Node | None: ...

    def try_open(self, node: Node, shape: Shape) -> Node: ...

    def default(self, field: Field, path: KeyPath) -> Node | None: ...

    def waits(self, node: Node | None) -> bool: ...

    def referred(self, node: Node, path: KeyPath) -> Node: ...

    def defer(self, reference: Node, change: Deferred) -> Node: ...

    def note_secrets(self, node: Node, shape: Shape) -> None: ...

    def note_move(self, before: KeyPath, after: KeyPath) -> None: ...

    def is_saved_with(self, saved: Node) -> bool: ...
