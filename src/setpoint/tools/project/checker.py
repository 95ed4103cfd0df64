"""Collects the mistakes of a project's configs and commands."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from setpoint.argv.request import Request
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Finding, Report
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.coverage import Coverage
from setpoint.tools.project.declared.neighbours import Neighbours
from setpoint.tools.project.declared.review import SourceReview, refers_to_default
from setpoint.tools.project.declared.sightings import Sightings
from setpoint.tools.project.launches.review import CommandReview
from setpoint.tools.project.project import Project
from setpoint.tools.project.trials import ConfigLoad, file_of

_MAX_KEPT = 2000  # files; among more, only those that are known to be bases stay parsed
_NEARBY = 100  # files that a few named ones are compared with
_MAX_NEARBY = 1 << 17  # bytes; a larger file holds data


class Checker:
    """Without `review`, a schema that the command names judges the keys.

    Attributes:
        loads: Each config's, where the workspace's memo keeps them.
    """

    def __init__(self, project: Project, review: SourceReview | None, commands: CommandReview | None) -> None:
        self.project, self.review, self.commands = project, review, commands
        self.loads: dict[str, ConfigLoad] = {}
        self._memo = project.workspace.memo
        self._coverage = Coverage(project, review)
        self._bases: set[str] = set()
        self._seen = Sightings()  # in all the configs, once they are checked

    def count_files(self) -> int:
        """With the configs that only a command shows to be some."""
        for path in self.commands.programs.read_configs() if self.commands and self.project.scripts else ():
            self.project.add_config(path)
        return len(self.project.kinds) + len(self.project.scripts)

    def check(self, overrides: list[str], advance: Callable[[], object]) -> list[Diagnostic]:
        """A mistake in a file that many others use is one mistake. Raises ConfigError."""
        self.count_files()
        found: dict[str, list[Diagnostic]] = {}
        read: set[str] = set()
        secret_keys: set[str] = set()
        neighbours = self._neighbours()
        for path, trial in self._trials(overrides):
            self._coverage.add(path, trial.result)
            read.update(trial.files_read)
            secret_keys |= self._secret_keys(trial)
            if neighbours:
                neighbours.add(self._sightings(trial))
            if self.project.kinds[path] != "hydra":
                self._bases.update(file for file in trial.files_read if file != path)
                if path not in self._bases and len(self.project.kinds) > _MAX_KEPT:
                    self.project.files.forget(path)
            if trial.findings:
                found[path] = _diagnostics(path, self._over_defaults(trial))
            advance()
        slips = self._slips(neighbours, read, secret_keys) if neighbours else []
        mistakes = []
        if self.review:
            self.review.named.read_all()
            mistakes = self.review.named.mistakes()
        return [*self._unique(found, slips, mistakes), *(self.commands.check(advance) if self.commands else ())]

    def check_one(self, path: str) -> list[Diagnostic]:
        """A first look at a file that has changed: its own load and commands, beside the others as they were.

        Only `check` is exact, since the change may also bear on the other files, and on how this one is read.
        """
        found = self.commands.check_one(path) if self.commands and self.project.has_commands(path) else []
        if path not in self.project.kinds:
            return found
        trial = self.load_of(path)
        of_load = {path: _diagnostics(path, self._over_defaults(trial))}
        return [*self._unique(of_load, self._slips_in(path, trial), []), *found]

    def load_of(self, path: str) -> ConfigLoad:
        """That of one of the project's configs, as its files are now."""
        [(_, trial)] = self._trials([], path)
        return trial

    def _trials(self, overrides: list[str], only: str | None = None) -> Iterator[tuple[str, ConfigLoad]]:
        review = self.review
        check, context = (review.check, review.passings) if review else (None, None)
        for path, trial in self.project.trials(overrides, check, values=False, only=only, context=context):
            if self._memo.keeps_steps:
                self.loads[path] = trial
            yield path, trial

    def _unique(
        self, found: dict[str, list[Diagnostic]], slips: list[Diagnostic], others: list[Diagnostic]
    ) -> list[Diagnostic]:
        """`found` has those of each file's load. A slip counts only where no load has found anything."""
        places = {each.origin for diagnostics in found.values() for each in diagnostics}
        found = found | {"": [*(each for each in slips if each.origin not in places), *others]}
        unique: dict[object, Diagnostic] = {}
        for path, diagnostics in found.items():
            for each in diagnostics:
                # The files that build on a base may give what it refers to.
                if not (path in self._bases and each.code == "bad-reference" and self.project.was_found(path)):
                    unique.setdefault((each.code, each.origin) if each.origin and each.origin.line else each, each)
        return list(unique.values())

    def summary(self) -> list[str]:
        lines = [*self._coverage.summary(), *(self.commands.summary() if self.commands else ())]
        return sorted(lines, key=lambda line: line.partition(" ")[0].rstrip(":"))

    def _over_defaults(self, trial: ConfigLoad) -> ConfigLoad:
        linked = self.review.linked.get(trial.result) if self.review else None
        if linked is None:
            return trial
        return trial.with_only([each for each in trial.findings if not refers_to_default(linked.handoff, each)])

    def _secret_keys(self, trial: ConfigLoad) -> frozenset[str]:
        linked = self.review.linked.get(trial.result) if self.review else None
        return linked.secret_keys if linked else frozenset()

    def _neighbours(self) -> Neighbours | None:
        return Neighbours(self.review.code, self.project.workspace) if self.review else None

    def _sightings(self, trial: ConfigLoad) -> list[Sightings]:
        assert self.review
        return self.review.sightings.of_load(trial.result)

    def _slips(self, neighbours: Neighbours, checked: set[str], secret_keys: set[str]) -> list[Diagnostic]:
        """Those that only a comparison of all the files shows."""
        assert self.review
        for path in self._nearby(checked):
            neighbours.add(self.review.sightings.of_config(self.project.loader.merge(Request([path])).visible_root))
        self._memo.pause()
        self._seen = neighbours.seen
        return _worded((each for each in neighbours.findings(secret_keys) if file_of(each) in checked), secret_keys)

    def _slips_in(self, path: str, trial: ConfigLoad) -> list[Diagnostic]:
        neighbours = self._neighbours()
        if neighbours is None:
            return []
        own = Sightings()
        for part in self._sightings(trial):
            own.add(part)
        rare = own.rare_in(path)
        if not (rare.uses or rare.values):
            return []
        neighbours.add([own, self._seen.beside(rare, path)])
        secret_keys = set[str]().union(*map(self._secret_keys, self.loads.values()))
        return _worded(neighbours.findings(secret_keys, path), secret_keys)

    def _nearby(self, checked: set[str]) -> list[str]:
        """Where only a part of the project is checked: other files of its formats, the nearest first."""
        workspace = self.project.workspace
        own = sorted(map(workspace.spelt, self.project.kinds))
        if not own or self.project.is_whole:
            return []
        suffixes = tuple({os.path.splitext(path)[1] for path in own} - {".py"})
        known = {*own, *map(workspace.spelt, checked)}
        others = [path for path in workspace.files if path.endswith(suffixes) and path not in known]
        nearest = sorted(others, key=lambda path: -len(os.path.commonpath([path, own[0]])))[:_NEARBY]
        return [path for path in nearest if os.path.getsize(path) < _MAX_NEARBY]


def _worded(findings: Iterable[Finding], secret_keys: set[str]) -> list[Diagnostic]:
    report = Report()
    report.extend(findings)
    return report.diagnostics(Redactor(strict=bool(secret_keys)))


def _diagnostics(path: str, trial: ConfigLoad) -> list[Diagnostic]:
    diagnostics = trial.diagnostics(path)
    root, is_composed = str([*trial.request.layers, path][0]), trial.loader.options.rules.name == "hydra"
    for diagnostic in diagnostics:
        if trial.words or (is_composed and diagnostic.origin and diagnostic.origin.source != root):
            diagnostic._detail.notes += (f"with `{' '.join([root, *trial.words])}`",)
    return diagnostics
