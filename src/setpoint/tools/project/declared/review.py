"""Holds each loaded config to the project's source."""

from __future__ import annotations

from collections.abc import Callable
from weakref import WeakKeyDictionary

from setpoint.diagnostics.report import Finding
from setpoint.engine.result import Result
from setpoint.formats.nodes import MappingNode
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.callees import Callees
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.links import Link, Links, Unlinked


class SourceReview:
    """One for all the configs of a project.

    Args:
        named: Gives the declaration that the project's settings name for a file.
        checks_calls: Whether the sections that name a class are held to it.

    Attributes:
        linked: The declaration of each config that has one, and whether that is certain.
        secret_keys: The names of the fields that those declare as secret.
    """

    def __init__(
        self, code: Code, named: Callable[[str], Section | None] = lambda path: None, *, checks_calls: bool = True
    ) -> None:
        self.code, self._named, self._checks_calls = code, named, checks_calls
        self.callees = Callees(code)
        self._links = Links(code)
        self.secret_keys: set[str] = set()
        self.linked: WeakKeyDictionary[Result, tuple[Section, bool]] = WeakKeyDictionary()

    def check(self, result: Result) -> list[Finding]:
        found = self.check_calls(result)
        if link := self.link(result):
            self.linked[result] = link.section, link.is_certain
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

        def values() -> KnownValues:
            return KnownValues(result, root, (), self.callees.is_call)

        files = [layer for layer in layers if isinstance(layer, str)]
        if section := next(filter(None, map(self._named, files)), None):
            return self._links.named(section, values())
        config = Unlinked(next(iter(files), ""), result.options.rules.name == "hydra", root.entries, values)
        return self._links.find(config, only_certain=only_certain)
