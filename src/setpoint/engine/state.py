"""What the stages of one load share."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from setpoint.diagnostics.redaction import Redactor, listed_public
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.formats.files import Files
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.schema.sections import Section

if TYPE_CHECKING:
    from setpoint.engine.admission import Admission
    from setpoint.engine.dialect import Stack
    from setpoint.engine.loader import Loader
    from setpoint.engine.old_keys import Move


class LoadState:
    """The merged tree, and the facts that the stages have collected about it. Each load has its own."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.catalog = loader.catalog
        self.files = loader.files or Files()
        self.traits = self.catalog.traits
        self.redactor = Redactor(strict=loader.has_secrets, public=self.catalog.spelt(listed_public(loader.secrets)))
        self.root: Node = MappingNode({}, {}, DEFAULT)
        self.defaults: Node = self.root  # the tree without files, variables and flags
        self.stack: Stack | None = None  # what the dialect made of the request
        self.hidden: dict[str, Node] = {}  # the top-level keys that are no part of the config, once it is decoded
        self.overridden: list[tuple[KeyPath, Node]] = []  # oldest first
        self.outdated: set[tuple[KeyPath, Node]] = set()  # arguments that were set for a target since replaced
        self.secret_nodes: set[Node] = set()  # they stay secret under an alias, and once they are overridden
        self.open_values: set[Span] = set()  # left as written, for the program to fill
        self.computed_count = 0  # how often a reference or a `???` was met
        self.moves: list[Move] = []  # the old keys that were given their new names
        self.may_hide_classes = False  # a section's class may differ from what its keys alone would give
        # A default factory runs once, so that every stage sees the same value.
        self.factory_results = {} if loader.factory_results is None else loader.factory_results
        self._further_sections: frozenset[Section] = frozenset()

    @cached_property
    def admission(self) -> Admission:
        from setpoint.engine.admission import Admission

        return Admission(self.loader.allow_targets, self.catalog.module)

    def include(self, section: Section) -> None:
        """Take in a callable or a subclass that this config uses. It may have markers that the schema lacks."""
        if section not in self.traits.sections:
            self._further_sections |= {section}
            self.traits = self.catalog.traits_with(self._further_sections)
            self.redactor.strict |= self.traits.has_secret

    def fork(self, root: Node | None = None) -> LoadState:
        """A state in which to work on another tree or another value, without a trace in this one."""
        other = object.__new__(LoadState)
        vars(other).update(vars(self), root=root or self.root, redactor=self.redactor.fork(), overridden=[], moves=[])
        return other
