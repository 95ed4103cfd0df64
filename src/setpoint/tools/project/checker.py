"""Collects the mistakes of a project's configs, and says what was checked and what was not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from setpoint.diagnostics.hints import counted, listed
from setpoint.diagnostics.model import Diagnostic
from setpoint.formats.files import UNREAD
from setpoint.tools.project.project import Project
from setpoint.tools.project.targets import TargetChecker
from setpoint.tools.project.trials import ConfigLoad

_MAX_KEPT = 2000  # files; among more, only those that are known to be bases stay parsed


class Checker:
    def __init__(self, project: Project, targets: TargetChecker | None) -> None:
        self._project, self._targets = project, targets
        self._open: set[tuple[str, int, int]] = set()
        self._with_stored = 0

    def check(self, overrides: list[str], advance: Callable[[], object]) -> list[Diagnostic]:
        """A mistake in a file that many others use is one mistake. Raises ConfigError."""
        found: dict[str, list[Diagnostic]] = {}
        bases: set[str] = set()
        review = self._targets.check if self._targets else None
        for path, trial in self._project.trials(overrides, review, values=False):
            result = trial.result
            self._open.update((at.source.name, at.line, at.column) for at in result.decoded.open_values)
            self._with_stored += bool(result.merged.selection.unread)
            if self._project.kinds[path] != "hydra":
                bases.update(file for file in trial.files_read if file != path)
                if path not in bases and len(self._project.kinds) > _MAX_KEPT:
                    self._project.files.forget(path)
            if trial.findings:
                found[path] = _diagnostics(path, trial)
            advance()
        unique: dict[object, Diagnostic] = {}
        for path, diagnostics in found.items():
            for each in diagnostics:
                # The files that build on a base may give what it refers to.
                if not (path in bases and each.code == "bad-reference" and self._project.was_found(path)):
                    unique.setdefault((each.code, each.origin) if each.origin and each.origin.line else each, each)
        return list(unique.values())

    def summary(self) -> list[str]:
        """Nothing, where all the files are in the native dialect and all was checked."""
        targets, lines = self._targets, summary_of_files(self._project)
        if targets and targets.checked:
            lines.append(f"checked against their source: {counted(len(targets.checked), 'target')}")
        if self._open:
            lines.append(f"left open: {counted(len(self._open), 'value')} that only a launch can give")
        if self._with_stored:
            what = f"what the program stores in Hydra's ConfigStore for {counted(self._with_stored, 'file')}"
            lines.append(f"not checked: {what}; pass `--import MODULE` for that")
        if targets and (unchecked := [name for at, name in targets.unchecked.items() if at not in targets.checked]):
            packages = [name for name, _ in Counter(name.partition(".")[0] for name in unchecked).most_common()]
            lines.append(
                f"not checked: {counted(len(unchecked), 'target')} with no source, in {listed(packages, most=5)}"
            )
        return sorted(lines, key=lambda line: line.partition(" ")[0].rstrip(":"))


def summary_of_files(project: Project) -> list[str]:
    lines = []
    counts = Counter({name: n for name, n in project.dialect_counts().items() if name not in UNREAD})
    if counts.keys() - {"native"}:
        trees = f" in {counted(project.tree_count, 'tree')}" if project.tree_count else ""
        parts = [f"{counted(n, f'{name} file')}{trees * (name == 'hydra')}" for name, n in counts.most_common()]
        lines.append(f"checked: {', '.join(parts)}")
    for kind, paths in project.unread.items():
        what = counted(len(paths), f"{UNREAD[kind]} file" if kind in UNREAD else "Python config")
        why = "a dialect that setpoint does not read" if kind in UNREAD else "with functions or other code to run"
        lines.append(f"not checked: {what}, {why}, such as {paths[0]}")
    if project.passed_over:
        lines.append(f"passed over: {counted(project.passed_over, 'file')} of data, of tests or of other tools")
    return lines


def _diagnostics(path: str, trial: ConfigLoad) -> list[Diagnostic]:
    diagnostics = trial.diagnostics(path)
    root, is_composed = str([*trial.request.layers, path][0]), trial.loader.options.rules.name == "hydra"
    for diagnostic in diagnostics:
        if trial.words or (is_composed and diagnostic.origin and diagnostic.origin.source != root):
            diagnostic._detail.notes += (f"with `{' '.join([root, *trial.words])}`",)
    return diagnostics
