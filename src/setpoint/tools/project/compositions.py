"""Tries each file of a Hydra tree in a composition, and judges whose fault a failure is."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Finding
from setpoint.dialects.hydra.dialect import Hydra
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.store import Store
from setpoint.engine.loader import Loader
from setpoint.formats.dialect_signs import top_keys
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.tools.project.trees import ConfigFolder
from setpoint.tools.project.trials import ConfigLoad, Review, file_of, place_of

_MAX_GUESSES = 8  # roots that an option is added to, where none has its group
_OF_ONE_FILE = ("syntax", "duplicate-key", "bad-encoding", "unknown-target", "limit", "unreadable-file")


class _Way(NamedTuple):
    """A root, and the overrides that go with it."""

    root: str
    words: tuple[str, ...] = ()


class Compositions:
    """`request` has the user's own overrides."""

    def __init__(
        self, tree: ConfigFolder, store: Store | None, loader: Loader, request: Request, review: Review | None
    ) -> None:
        self.tree, self._store, self._request, self._review = tree, store, request, review
        self._loader = loader
        self._loaders: dict[str, Loader] = {}
        self._trials: dict[_Way, ConfigLoad] = {}
        self._groups: dict[str, dict[str, tuple[_Way, str]]] = {}  # for each folder and root, how to reach its key
        self._included: set[str] = set()  # the files that another one brings in
        self.roots: list[str] = []

    def trials(self, wanted: Collection[str]) -> Iterator[tuple[str, ConfigLoad]]:
        """Each wanted file with the composition that it does best in, and only the findings that count against it."""
        tops = [path for path in self.tree.texts if "/" not in self.tree.name_of(path)]
        for path in dict.fromkeys([*self.tree.roots, *tops]):
            self._try(_Way(path), path)
        self.roots = [*self.tree.roots, *(path for path in tops if path not in {*self._included, *self.tree.roots})]
        self.roots.sort(key=lambda path: _stem(path) not in ("config", "train"))
        self._groups.clear()
        for root in self.roots:
            self._note_groups(_Way(root))
        ways = {path: [_Way(path)] for path in dict.fromkeys([*self.roots, *tops])}
        is_settled = all(path in ways and not self._trials[_Way(path)].errors for path in wanted)
        waiting = [] if is_settled else [path for path in self.tree.texts if path not in ways]
        while reached := {path: found for path in waiting if (found := self._ways_to(path))}:
            ways |= {path: self._tried_option(path, found) for path, found in reached.items()}
            waiting = [path for path in waiting if path not in reached]
        guessed = {path: self._until_passed(path, self._guesses(path)) for path in waiting}
        guessed = {path: [way for way in tried if way.words] or tried for path, tried in guessed.items()}
        for path, tried in (ways | guessed).items():
            if path in wanted:
                yield path, self._judged(path, tried, is_guess=path in guessed)

    def _try(self, way: _Way, path: str) -> ConfigLoad:
        if way not in self._trials:
            folder = self.tree.folder if way.words or way.root in self.tree.roots else os.path.dirname(way.root)
            request = Request([way.root]).then(self._request)
            self._trials[way] = ConfigLoad(self._loader_for(folder), request, self._review, way.words)
            self._note_groups(way)
        trial = self._trials[way]
        self._included.update(self._brought_by(path, trial))
        return trial

    def _loader_for(self, folder: str) -> Loader:
        folder = os.path.normpath(folder)
        if folder not in self._loaders:
            job = os.path.splitext(os.path.basename(self.tree.scripts[0]))[0] if self.tree.scripts else "main"
            location = Location("" if folder == os.curdir else folder, job_name=job)
            self._loaders[folder] = self._loader.replace(dialect=Hydra(location, self._store))
        return self._loaders[folder]

    def _brought_by(self, path: str, trial: ConfigLoad) -> list[str]:
        """The files beside this one that its own defaults list names."""
        beside = [file for file in trial.files_read if file != path and _folder(file) == _folder(path)]
        text = self.tree.texts.get(path, "")
        return [file for file in beside if re.search(rf"[\s/\[,'\"]{re.escape(_stem(file))}\b", text)]

    def _note_groups(self, way: _Way) -> None:
        for key in self._trials[way].result.merged.selection.options if way.root in self.roots else ():
            self._groups.setdefault(key.partition("@")[0], {}).setdefault(way.root, (way, key))

    def _ways_to(self, path: str) -> list[_Way]:
        """With each root that can choose it, first those that do so by default."""
        name = self.tree.name_of(path)
        by_default = [_Way(root) for root in self.roots if path in self._trials[_Way(root)].files_read]
        group = max((group for group in self._groups if name.startswith(f"{group}/")), key=len, default="")
        option = _quoted(name[len(group) + 1 :])
        ways = [_Way(way.root, (*way.words, f"{key}={option}")) for way, key in self._groups.get(group, {}).values()]
        return (ways or by_default) if path in self._included else by_default + ways

    def _tried_option(self, path: str, ways: list[_Way]) -> list[_Way]:
        """In a folder below its group, it may name the files beside it, and so be meant for a group of that folder."""
        tried = self._until_passed(path, ways)
        if any(finding.code == "missing-option" for finding in self._own(path, tried[0], self._trials[tried[0]])):
            [added, *_] = self._until_passed(path, self._guesses(path)[:1])
            trial = self._trials[added]
            if path in trial.files_read and not trial.result.report.incomplete:
                return [added]
        return tried

    def _guesses(self, path: str) -> list[_Way]:
        """A file in no group may be added to a root, or be the root of its own folder."""
        group, _, option = self.tree.name_of(path).rpartition("/")
        added = [_Way(root, (f"+{group}={_quoted(option)}",)) for root in self.roots[:_MAX_GUESSES]]
        return [*added, _Way(path)]

    def _until_passed(self, path: str, ways: list[_Way]) -> list[_Way]:
        for count, way in enumerate(ways, 1):
            trial = self._try(way, path)
            if path in trial.files_read and not any(f.severity == "error" for f in self._own(path, way, trial)):
                return ways[count - 1 : count]
        return [way for way in ways if path in self._trials[way].files_read] or ways[-1:]

    def _own(self, path: str, way: _Way, trial: ConfigLoad) -> list[Finding]:
        """The findings that choosing this file brings about."""
        if path == way.root:
            return trial.findings
        usual = self._trials[_Way(way.root)]
        files = {path, *trial.files_read} - ({*usual.files_read} - {path})
        broken = {place_of(finding) for finding in usual.findings}
        return [
            finding
            for finding in trial.findings
            if file_of(finding) in files
            or (finding.absent and file_of(finding) == way.root and place_of(finding) not in broken)
        ]

    def _judged(self, path: str, ways: list[_Way], *, is_guess: bool) -> ConfigLoad:
        counted = []
        for way in ways:
            trial = self._trials[way]
            findings = [f for f in self._own(path, way, trial) if self._counts(f, path, way, is_guess=is_guess)]
            counted.append(trial.with_only(findings))
        return min(counted, key=lambda trial: trial.errors)

    def _counts(self, finding: Finding, path: str, way: _Way, *, is_guess: bool) -> bool:
        if finding.code in _OF_ONE_FILE:
            return True
        is_header = finding.at and "@package _global_" in (finding.at.source.line(finding.at.line) or "")
        if is_header and finding.severity == "warning" and "/" not in self.tree.name_of(file_of(finding)):
            return False  # it has no effect, but its file is in that package anyway
        if finding.code == "missing-value" or not (finding.at and finding.at.line):
            return path == way.root and finding.code != "missing-value"  # a group that the launch must choose
        if path in self._included and path not in self.tree.roots:
            # The rest is judged as a part of the files that include it.
            return finding.code in ("invalid-value", "unknown-key") and file_of(finding) == path
        is_fragment = path == way.root and path not in self.tree.roots and "defaults" not in self._top_keys(path)
        if finding.absent:
            if is_guess or is_fragment:
                return self._is_whole and finding.absent[-1] not in self._written_keys
            return not self._can_be_given(finding.absent, path, way)
        if finding.code in ("missing-option", "unknown-group", "bad-defaults") and (is_guess or not self.tree.scripts):
            # The rest of its search path is not known.
            return finding.code == "bad-defaults" or "did you mean" in (finding.help or "")
        return True

    def _top_keys(self, path: str) -> set[str]:
        return top_keys(self.tree.texts.get(path, ""))

    @cached_property
    def _is_whole(self) -> bool:
        """Whether the tree has a real root, and is not only parts that go over settings from elsewhere."""
        return any(root in self.tree.roots or "defaults" in self._top_keys(root) for root in self.roots)

    @cached_property
    def _written_keys(self) -> set[str]:
        texts = self.tree.texts
        names = {part for path in texts for part in self.tree.name_of(path).split("/")[:-1]}
        return names | {key for text in texts.values() for key in re.findall(r"([\w-]++)[\"']? *+:(?=\s)", text)}

    def _can_be_given(self, key: KeyPath, path: str, way: _Way) -> bool:
        """Whether a key comes with an option that a launch would choose as well.

        For a root, that is one of a group which it leaves open. For an option, it is one of any other group.
        """
        chosen = self._trials[_Way(way.root)].result.merged.selection.options
        for other, trial in self._trials.items():
            node = _node_at(trial.result.merged.visible_root, key) if other.root == way.root and other.words else None
            if node is None:
                continue
            group = other.words[-1].partition("=")[0]
            if chosen.get(group) in (None, "???") if path == way.root else _folder(node.source.name) != _folder(path):
                return True
        return False


def _node_at(node: Node | None, path: KeyPath) -> Node | None:
    for key in path:
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    return node


def _quoted(option: str) -> str:
    return option if re.fullmatch(r"[A-Za-z_][\w./-]*", option) and option != "null" else f"'{option}'"


def _folder(path: str) -> str:
    return os.path.dirname(path)


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".yaml")
