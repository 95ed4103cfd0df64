"""Says what a check has covered, and what it has not."""

from __future__ import annotations

import os
from collections import Counter

from setpoint.diagnostics.hints import counted, listed
from setpoint.engine.result import Result
from setpoint.formats.files import UNREAD
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import shown_place
from setpoint.tools.project.declared.libraries import Keys, Types
from setpoint.tools.project.declared.review import Linked, SourceReview
from setpoint.tools.project.project import Project
from setpoint.tools.project.survey import LOOSE_JSON, OUTSIDE_BASE, PYTHON_CODE

_MOST_NAMED = 3
_UNREAD = {
    PYTHON_CODE: ("Python config", "with functions or other code to run"),
    OUTSIDE_BASE: ("Python config", "with a base in another package"),
    LOOSE_JSON: ("JSON file", "in a looser form, as JSON5 is"),
    **{kind: (f"{name} file", "a dialect that setpoint does not read") for kind, name in UNREAD.items()},
}
_IN_STORE = "keys and types, as far as the ConfigStore declares them"
_GUESSED = "only near misses of keys, since the class is a guess"
_HOW_TO_LINK = (
    'to tie files to their class, add `"configs/*.yaml" = "train.py:Train"` to `[tool.setpoint.check.schemas]`'
)


class Coverage:
    def __init__(self, project: Project, review: SourceReview | None) -> None:
        self._project, self._review = project, review
        self._open: set[tuple[str, int, int]] = set()
        self._with_stored = 0
        self._linked: dict[str, Counter[Section]] = {}  # by what is checked
        self._unlinked: list[str] = []

    def add(self, path: str, result: Result) -> None:
        self._open.update((at.source.name, at.line, at.column) for at in result.decoded.open_values)
        self._with_stored += bool(result.merged.selection.unread)
        if self._review is None:
            return
        linked, stored = self._review.linked.get(result), result.merged.selection.sections
        if stored:
            self._linked.setdefault(_IN_STORE, Counter())[stored[min(stored, key=len)]] += 1
        elif linked:
            self._linked.setdefault(_what_is_checked(linked), Counter())[linked.handoff.section] += 1
        else:
            self._unlinked.append(path)

    def summary(self) -> list[str]:
        lines = [*summary_of_files(self._project), *self._of_keys(), *self._of_targets()]
        if self._open:
            lines.append(f"left open: {counted(len(self._open), 'value')} that only a launch can give")
        if self._with_stored:
            what = f"what the program stores in Hydra's ConfigStore for {counted(self._with_stored, 'file')}"
            lines.append(f"not checked: {what}; pass `--import MODULE` for that")
        return lines

    def _of_keys(self) -> list[str]:
        lines = [f"checked {what}: {_against(files)}" for what, files in sorted(self._linked.items())]
        read = self._project.files_read()
        unlinked = [path for path in self._unlinked if path in read and read[path] not in UNREAD]
        if unlinked:
            lines.append(f"not checked against a declaration: {counted(len(unlinked), 'file')}, such as {unlinked[0]}")
        if unlinked or _GUESSED in self._linked:
            lines.append(_HOW_TO_LINK)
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
            where = "in" if all("." in name for name in unchecked) else "such as"
            lines.append(f"not checked: {what} with no source, {where} {listed(packages, most=5)}")
        if unparsed := [os.path.relpath(path) for path in self._review.code.index.unparsed]:
            what = counted(len(unparsed), "Python file")
            lines.append(f"not read: {what} that this Python cannot parse, such as {unparsed[0]}")
        if unmet := dict.fromkeys(self._review.code.pins.unmet.values()):
            lines.append(f"not read, since the project asks for other versions: {', '.join(unmet)}")
        return lines


def _what_is_checked(linked: Linked) -> str:
    handoff = linked.handoff
    if not linked.is_certain:
        return _GUESSED
    if handoff.section.is_open or handoff.keys is Keys.TAKEN:
        return "only near misses of keys" if handoff.types is Types.NONE else "types, and near misses of keys"
    return "only keys" if handoff.types is Types.NONE else "keys and types"


def _against(files: Counter[Section]) -> str:
    named = list(dict.fromkeys(f"`{each.name}` ({shown_place(each.owner.at)})" for each, _ in files.most_common()))
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more"]
    return f"{counted(files.total(), 'file')} against {', '.join(named)}"


def summary_of_files(project: Project) -> list[str]:
    lines = []
    counts = Counter({name: n for name, n in project.dialect_counts().items() if name not in UNREAD})
    if counts.keys() - {"native"}:
        parts = {name: counted(count, f"{name} file") for name, count in counts.most_common()}
        if project.tree_count and "hydra" in parts:
            parts["hydra"] += f" in {counted(project.tree_count, 'tree')}"
        lines.append(f"checked: {', '.join(parts.values())}")
    for kind, paths in project.unread.items():
        noun, why = _UNREAD[kind]
        lines.append(f"not checked: {counted(len(paths), noun)}, {why}, such as {paths[0]}")
    if paths := project.unfollowed:
        lines.append(f"not checked: {counted(len(paths), 'file')} with an include from elsewhere, such as {paths[0]}")
    if count := len(project.excused_references):
        lines.append(f"left open: {counted(count, 'reference')} that a program, a launch or a shell may fill in")
    if project.has_unread_store:
        lines.append("not compared: the classes in Hydra's ConfigStore, and their defaults")
    if project.passed_over:
        lines.append(f"passed over: {counted(project.passed_over, 'file')} of data, of tests or of other tools")
    return lines
