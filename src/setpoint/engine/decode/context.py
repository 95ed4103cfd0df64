"""What each part of the decoder is handed: the means to decode what is inside its node, and to report a mistake."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import shallow_copy
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.schema.shapes import Shape, Targeted

if TYPE_CHECKING:
    from setpoint.engine.mistakes.messages import Mistakes


class Decoding(ABC):
    """It never changes. Where a part of the tree needs other settings, it gets a copy.

    Attributes:
        merger: Reads the tree, and merges a section whose class only decoding can tell.
        raw: Leave computed values and targets as they were written.
        in_target: The target whose arguments these are.
    """

    def __init__(self, merger: Merger, *, raw: bool) -> None:
        self.merger = merger
        self.report = merger.report
        self.redactor = merger.redactor
        self.raw = raw
        self.in_target: Targeted | None = None
        self._original: Self | None = None

    @abstractmethod
    def decode(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        """The node's value, or FAILED once its mistake is reported. A container may hold FAILED items."""

    @property
    def mistakes(self) -> Mistakes:
        from setpoint.engine.mistakes.messages import Mistakes

        return Mistakes(self.merger)

    def inside(self, target: Targeted | None) -> Self:
        other = shallow_copy(self)
        other.in_target = target
        other._original = self._original or self
        return other

    def trial(self) -> Self:
        """A copy whose findings count only if the caller adds them to its own."""
        other = self.inside(self.in_target)
        other.report = self.report.trial()
        other.merger = self.merger.reporting_to(other.report)
        return other

    def opened(self, node: Node, shape: Shape, path: KeyPath) -> Node | None:
        """None once a malformed word is reported."""
        if len(path) > MAX_NESTING:
            raise too_deep(node)
        try:
            return self.merger.open(node, shape)
        except ValueError as error:
            self.mistakes.unfit(node, shape, path, str(error))
            return None

    def mapping(self, node: Node, shape: Shape, path: KeyPath) -> MappingNode | None:
        """None once it is reported that the node is no mapping."""
        if type(node) is MappingNode and len(path) <= MAX_NESTING:
            return node
        opened = self.opened(node, shape, path)
        if isinstance(opened, MappingNode):
            return opened
        if opened is not None:
            self.mistakes.unfit(node, shape, path)
        return None
