"""One load of a config, and its mistakes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

from setpoint.argv.request import Request
from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.diagnostics.report import Finding
from setpoint.engine.loader import Loader
from setpoint.engine.parts import broken_references, read_only
from setpoint.engine.result import Result
from setpoint.schema.shapes import UNTYPED

Review = Callable[[Result], list[Finding]]


class ConfigLoad:
    """`words` are the overrides that choose options. Unless it `decodes`, a review gets the merged tree alone.

    Attributes:
        findings: Those of the load and of the review, as far as they count against the file that is tried.
    """

    def __init__(
        self,
        loader: Loader,
        request: Request,
        review: Review | None,
        words: Sequence[str] = (),
        *,
        decodes: bool = True,
    ) -> None:
        self.loader, self.words = loader, list(words)
        self.request = loader.parse(words).then(request) if words else request
        is_typed = loader.catalog.root is not UNTYPED
        if decodes:
            self.result = loader.attempt(loader.merge(self.request), construct=is_typed)
        else:
            self.result = read_only(loader.options, str(request.layers[0]), merges=review is not None)
        self.files_read = self.result.report.sources
        self.findings = [
            *self.result.report.findings,
            *_under_hidden_keys(self.result),
            *(review(self.result) if review else ()),
        ]

    def diagnostics(self, file: str) -> list[Diagnostic]:
        """Among many files, a mistake with no place of its own must at least name the one that is tried."""
        diagnostics = self.result.diagnostics(self.findings)
        for diagnostic in diagnostics:
            if diagnostic.origin is None or diagnostic.origin.source == "default":
                diagnostic.origin = Origin(file)
        return diagnostics

    def with_only(self, findings: list[Finding]) -> ConfigLoad:
        other = copy.copy(self)
        other.findings = findings
        return other

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)


def _under_hidden_keys(result: Result) -> list[Finding]:
    """Every launch reads the run's folder. Only some read the other keys, so a mistake there is a warning."""
    rules = result.options.rules
    if not rules.hidden_keys or result.report.incomplete:
        return []
    known = {place_of(finding) for finding in result.report.findings}
    broken = broken_references(result.merged, [(key,) for key in rules.hidden_keys])
    found = [finding for finding in broken if place_of(finding) not in known]
    if not found:
        return []
    certain = {place_of(finding) for finding in broken_references(result.merged, filter(None, [rules.run_folder_key]))}
    return [finding if place_of(finding) in certain else finding.replace(severity="warning") for finding in found]


def place_of(finding: Finding) -> object:
    return finding.at and (finding.at.source.name, finding.at.line, finding.at.column)


def file_of(finding: Finding) -> str:
    return finding.at.source.name if finding.at else ""
