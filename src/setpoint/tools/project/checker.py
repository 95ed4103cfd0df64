"""Collects the mistakes of a project's configs and commands."""

from __future__ import annotations

import os
from collections.abc import Callable

from setpoint.argv.request import Request
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.coverage import Coverage
from setpoint.tools.project.declared.neighbours import Neighbours
from setpoint.tools.project.declared.review import SourceReview, refers_to_default
from setpoint.tools.project.launches.review import CommandReview
from setpoint.tools.project.project import Project
from setpoint.tools.project.trials import ConfigLoad, file_of

_MAX_KEPT = 2000  # files; among more, only those that are known to be bases stay parsed
_NEARBY = 100  # files that a few named ones are compared with
_MAX_NEARBY = 1 << 17  # bytes; a larger file holds data


class Checker:
    """Without `review`, a schema that the command names judges the keys."""

    def __init__(self, project: Project, review: SourceReview | None, commands: CommandReview | None) -> None:
        self._project, self._review, self._commands = project, review, commands
        self._coverage = Coverage(project, review)
        self._neighbours = Neighbours(review.code) if review else None

    def check(self, overrides: list[str], advance: Callable[[], object]) -> list[Diagnostic]:
        """A mistake in a file that many others use is one mistake. Raises ConfigError."""
        found: dict[str, list[Diagnostic]] = {}
        bases: set[str] = set()
        read: set[str] = set()
        review = self._review.check if self._review else None
        for path, trial in self._project.trials(overrides, review, values=False):
            self._coverage.add(path, trial.result)
            read.update(trial.files_read)
            if self._neighbours:
                self._neighbours.add(trial.result.merged.visible_root)
            if self._project.kinds[path] != "hydra":
                bases.update(file for file in trial.files_read if file != path)
                if path not in bases and len(self._project.kinds) > _MAX_KEPT:
                    self._project.files.forget(path)
            if trial.findings:
                found[path] = _diagnostics(path, self._over_defaults(trial))
            advance()
        places = {each.origin for diagnostics in found.values() for each in diagnostics}
        found[""] = [each for each in self._slips(read) if each.origin not in places]
        if self._review:
            self._review.named.read_all()
            found[""] += self._review.named.mistakes()
        unique: dict[object, Diagnostic] = {}
        for path, diagnostics in found.items():
            for each in diagnostics:
                # The files that build on a base may give what it refers to.
                if not (path in bases and each.code == "bad-reference" and self._project.was_found(path)):
                    unique.setdefault((each.code, each.origin) if each.origin and each.origin.line else each, each)
        return [*unique.values(), *(self._commands.check(advance) if self._commands else ())]

    def summary(self) -> list[str]:
        lines = [*self._coverage.summary(), *(self._commands.summary() if self._commands else ())]
        return sorted(lines, key=lambda line: line.partition(" ")[0].rstrip(":"))

    def _over_defaults(self, trial: ConfigLoad) -> ConfigLoad:
        linked = self._review.linked.get(trial.result) if self._review else None
        if linked is None:
            return trial
        return trial.with_only([each for each in trial.findings if not refers_to_default(linked.handoff, each)])

    def _slips(self, checked: set[str]) -> list[Diagnostic]:
        """Those that only a comparison of all the files shows."""
        if self._neighbours is None or self._review is None:
            return []
        loader = self._project.loader
        for path in self._nearby(checked):
            self._neighbours.add(loader.merge(Request([path])).visible_root)
        report, secret_keys = Report(), self._review.secret_keys
        report.extend(each for each in self._neighbours.findings(secret_keys) if file_of(each) in checked)
        return report.diagnostics(Redactor(strict=bool(secret_keys)))

    def _nearby(self, checked: set[str]) -> list[str]:
        """Where only a part of the project is checked: other files of its formats, the nearest first."""
        workspace = self._project.workspace
        own = sorted(map(workspace.spelt, self._project.kinds))
        if not own or self._project.is_whole:
            return []
        suffixes = tuple({os.path.splitext(path)[1] for path in own} - {".py"})
        known = {*own, *map(workspace.spelt, checked)}
        others = [path for path in workspace.files if path.endswith(suffixes) and path not in known]
        nearest = sorted(others, key=lambda path: -len(os.path.commonpath([path, own[0]])))[:_NEARBY]
        return [path for path in nearest if os.path.getsize(path) < _MAX_NEARBY]


def _diagnostics(path: str, trial: ConfigLoad) -> list[Diagnostic]:
    diagnostics = trial.diagnostics(path)
    root, is_composed = str([*trial.request.layers, path][0]), trial.loader.options.rules.name == "hydra"
    for diagnostic in diagnostics:
        if trial.words or (is_composed and diagnostic.origin and diagnostic.origin.source != root):
            diagnostic._detail.notes += (f"with `{' '.join([root, *trial.words])}`",)
    return diagnostics
