"""Holds each loaded config to the project's source."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from setpoint.diagnostics.report import Finding
from setpoint.engine.result import Result
from setpoint.formats.nodes import MappingNode
from setpoint.schema.queries import sections_of
from setpoint.schema.shapes import UNTYPED, Shape
from setpoint.tools.project.declared.callees import Callees
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.links import Link, Links, Unlinked
from setpoint.tools.project.declared.named import NamedSchemas
from setpoint.tools.project.settings import CheckSettings


class Linked(NamedTuple):
    """What is kept of a link."""

    handoff: Handoff
    is_certain: bool


class SourceReview:
    """One for all the configs of a project.

    Args:
        settings: The project's, which may name the declaration of a file.
        checks_calls: Whether the sections that name a class are held to it.

    Attributes:
        linked: The declaration of each config that has one.
        secret_keys: The names of the fields that those declare as secret.
    """

    def __init__(self, code: Code, settings: Sequence[CheckSettings] = (), *, checks_calls: bool = True) -> None:
        self.code, self._checks_calls = code, checks_calls
        handoffs = Handoffs(code)
        self.named = NamedSchemas(settings, code, handoffs)
        self.callees = Callees(code)
        self._links = Links(code, handoffs)
        self.secret_keys: set[str] = set()
        self.linked: WeakKeyDictionary[Result, Linked] = WeakKeyDictionary()

    def check(self, result: Result) -> list[Finding]:
        found = self.check_calls(result)
        if link := self.link(result):
            self.linked[result] = Linked(link.handoff, link.is_certain)
            found += link.findings
            if link.probe.redactor.strict:
                self.secret_keys.update(path[-1] for path in link.probe.redactor.paths if path)
                result.redactor.learn(link.probe.redactor)
        return found

    def check_calls(self, result: Result) -> list[Finding]:
        return list(self.callees.check(result)) if self._checks_calls and not result.report.aborted else []

    def link(self, result: Result, *, only_certain: bool = False) -> Link | None:
        root, layers = result.merged.visible_root, result.merged.request.layers
        if result.report.aborted or () in result.merged.selection.sections or not isinstance(root, MappingNode):
            return None
        files = [layer for layer in layers if isinstance(layer, str)]
        values = cache(lambda nulls: KnownValues(result, root, (), self.callees.is_call, keeps_nulls=nulls))
        config = Unlinked(next(iter(files), ""), result.options.rules.name == "hydra", root.entries, values)
        if handoff := next(filter(None, map(self.named.handoff_for, files)), None):
            return self._links.named(handoff, config)
        return self._links.find(config, only_certain=only_certain)

    def refers_to_default(self, result: Result, finding: Finding) -> bool:
        """Whether a reference that the files leave broken leads to a field of their declaration."""
        linked = self.linked.get(result)
        if linked is None or finding.absent is None or not linked.handoff.library.merges:
            return False
        shape: Shape | None = linked.handoff.section
        for key in finding.absent:
            fields = [each.fields[key] for each in sections_of(shape or UNTYPED) if key in each.fields]
            shape = fields[0].shape if fields else None
        return shape is not None
