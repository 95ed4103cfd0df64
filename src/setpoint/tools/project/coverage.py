"""Says what a check has covered, and what it has not."""

from __future__ import annotations

from collections import Counter

from setpoint.diagnostics.hints import counted, listed
from setpoint.engine.result import Result
from setpoint.formats.files import UNREAD
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import shown_place
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.project import Project
from setpoint.tools.project.survey import LOOSE_JSON, OUTSIDE_BASE, PYTHON_CODE

_MOST_NAMED = 3
_UNREAD = {
    PYTHON_CODE: ("Python config", "with functions or other code to run"),
    OUTSIDE_BASE: ("Python config", "with a base in another package"),
    LOOSE_JSON: ("JSON file", "in a looser form, as JSON5 is"),
    **{kind: (f"{name} file", "a dialect that setpoint does not read") for kind, name in UNREAD.items()},
}
_HOW_TO_LINK = 'name their class under `[tool.setpoint.check.schemas]`, as in `"configs/*.yaml" = "train.py:Train"`'


class Coverage:
    def __init__(self, project: Project, review: SourceReview | None) -> None:
        self._project, self._review = project, review
        self._open: set[tuple[str, int, int]] = set()
        self._with_stored = 0
        self._closed, self._partly, self._likely, self._stored = (Counter[Section]() for _ in range(4))
        self._unlinked: list[str] = []

    def add(self, path: str, result: Result) -> None:
        self._open.update((at.source.name, at.line, at.column) for at in result.decoded.open_values)
        self._with_stored += bool(result.merged.selection.unread)
        if self._review is None:
            return
        section, is_certain = self._review.linked.get(result, (None, False))
        if stored := result.merged.selection.sections:
            self._stored[stored[min(stored, key=len)]] += 1
        elif section is None:
            self._unlinked.append(path)
        elif is_certain:
            (self._partly if section.is_open else self._closed)[section] += 1
        else:
            self._likely[section] += 1

    def summary(self) -> list[str]:
        lines = [*summary_of_files(self._project), *self._of_keys(), *self._of_targets()]
        if self._open:
            lines.append(f"left open: {counted(len(self._open), 'value')} that only a launch can give")
        if self._with_stored:
            what = f"what the program stores in Hydra's ConfigStore for {counted(self._with_stored, 'file')}"
            lines.append(f"not checked: {what}; pass `--import MODULE` for that")
        return sorted(lines, key=lambda line: line.partition(" ")[0].rstrip(":"))

    def _of_keys(self) -> list[str]:
        lines = []
        if self._closed:
            lines.append(f"checked keys and types: {_against(self._closed)}")
        if self._stored:
            lines.append(f"checked keys and types, as far as the ConfigStore declares them: {_against(self._stored)}")
        if self._partly:
            lines.append(
                f"checked types, and keys for near misses: {_against(self._partly)}, where any key may be valid"
            )
        if self._likely:
            lines.append(f"checked keys for near misses: {_against(self._likely)}, as a guess")
        read = self._project.files_read()
        unlinked = [path for path in self._unlinked if path in read and read[path] not in UNREAD]
        if count := len(unlinked) + self._likely.total():
            example = f", such as {unlinked[0]}" if unlinked else ""
            lines.append(f"not checked against a declaration: {counted(count, 'file')}{example}; {_HOW_TO_LINK}")
        return lines

    def _of_targets(self) -> list[str]:
        if self._review is None:
            return []
        callees, lines = self._review.callees, []
        if callees.checked:
            lines.append(f"checked against their source: {counted(len(callees.checked), 'target')}")
        if unchecked := [name for at, name in callees.unchecked.items() if at not in callees.checked]:
            packages = [name for name, _ in Counter(name.partition(".")[0] for name in unchecked).most_common()]
            what = counted(len(unchecked), "target")
            lines.append(f"not checked: {what} with no source, in {listed(packages, most=5)}")
        if unmet := dict.fromkeys(self._review.code.pins.unmet.values()):
            lines.append(f"not read, since the project asks for other versions: {', '.join(unmet)}")
        return lines


def _against(files: Counter[Section]) -> str:
    named = list(dict.fromkeys(f"`{each.name}` ({shown_place(each.owner.at)})" for each, _ in files.most_common()))
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more"]
    return f"{counted(files.total(), 'file')} against {', '.join(named)}"


def summary_of_files(project: Project) -> list[str]:
    lines = []
    counts = Counter({name: n for name, n in project.dialect_counts().items() if name not in UNREAD})
    if counts.keys() - {"native"}:
        trees = f" in {counted(project.tree_count, 'tree')}" if project.tree_count else ""
        parts = [f"{counted(n, f'{name} file')}{trees * (name == 'hydra')}" for name, n in counts.most_common()]
        lines.append(f"checked: {', '.join(parts)}")
    for kind, paths in project.unread.items():
        noun, why = _UNREAD[kind]
        lines.append(f"not checked: {counted(len(paths), noun)}, {why}, such as {paths[0]}")
    if paths := project.unfollowed:
        lines.append(f"not checked: {counted(len(paths), 'file')} with an include from elsewhere, such as {paths[0]}")
    if project.passed_over:
        lines.append(f"passed over: {counted(project.passed_over, 'file')} of data, of tests or of other tools")
    return lines
