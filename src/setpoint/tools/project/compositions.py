"""Tries each file of a Hydra tree in a composition, and judges whose fault a failure is."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from itertools import islice

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Finding
from setpoint.dialects.hydra.dialect import Hydra
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.store import Store
from setpoint.engine.loader import Loader
from setpoint.engine.parts import broken_references
from setpoint.formats.dialect_signs import top_keys
from setpoint.formats.nodes import KeyPath, Node
from setpoint.tools.project.class_fit import Judged, Reach, has_mostly_its_keys
from setpoint.tools.project.memo import SOURCE, Memo
from setpoint.tools.project.mended_references import choices_of, is_added, may_be_mended
from setpoint.tools.project.root_choice import RootChoice, Way, node_at, top_entries
from setpoint.tools.project.trees import ConfigFolder
from setpoint.tools.project.trials import ConfigLoad, Review, file_of, place_of
from setpoint.tools.project.written_keys import WrittenKeys

_MAX_GUESSES = 8  # roots that an option is added to, where none has its group
_OF_A_CLASS = ("invalid-value", "unknown-key")
_OF_ONE_FILE = ("syntax", "duplicate-key", "bad-encoding", "unknown-target", "limit", "unreadable-file")


class Compositions:
    """`request` has the user's own overrides. Without `store_for`, Hydra's own ConfigStore is used."""

    def __init__(
        self,
        tree: ConfigFolder,
        store_for: Callable[[ConfigFolder], Store] | None,
        loader: Loader,
        request: Request,
        review: Review | None,
        memo: Memo,
    ) -> None:
        self.tree, self._store_for, self._request, self._review = tree, store_for, request, review
        self._loader, self._memo = loader, memo
        self._best: dict[str, tuple[Way, bool]] = {}  # for each file that was judged, with whether that is a guess
        self._loaders: dict[str, tuple[Loader, Store | None]] = {}
        self._trials: dict[Way, ConfigLoad] = {}
        self._groups: dict[str, dict[str, tuple[Way, str]]] = {}  # for each folder and root, how to reach its key
        self._included: set[str] = set()  # the files that another one brings in
        self._users: dict[str, list[Way]] = {}  # for each file, the roots that read it by default
        self._written = WrittenKeys(tree)
        self._givers: dict[tuple[str, str], list[tuple[Way, Node]]] = {}  # by root and top key, what options give
        self.roots: dict[str, None] = {}

    def trials(self, wanted: Collection[str]) -> Iterator[Judged]:
        """Each wanted file with the composition that it does best in, and only the findings that count against it."""
        tops = [path for path in self.tree.texts if "/" not in self.tree.name_of(path)]
        self._find_roots(tops)
        ways = {path: [Way(path)] for path in [*self.roots, *tops] if path not in self.tree.borrowed}
        is_settled = all(path in ways and not self._trials[Way(path)].errors for path in wanted)
        waiting = [] if is_settled else [path for path in self.tree.texts if path not in ways]
        while reached := {path: found for path in waiting if (found := self._ways_to(path))}:
            ways |= {path: self._tried_option(path, found) for path, found in reached.items()}
            waiting = [path for path in waiting if path not in reached]
        guessed = {path: self._guessed(path) for path in waiting}
        for path, tried in (ways | guessed).items():
            if path in wanted:
                yield self._judged(path, tried, is_guess=path in guessed)

    def again(self, path: str) -> Judged:
        """For a file that has changed since it was judged: quickly, in the same composition, and in no other."""
        way, is_guess = self._best[path]
        self._trials[way] = self._load(way)
        return self._judged(path, [way], is_guess=is_guess)

    def _find_roots(self, tops: list[str]) -> None:
        tree = self.tree
        for path in dict.fromkeys([*tree.roots, *tops, *tree.borrowed]):
            self._try(Way(path), path)
        for root in tree.borrowed:
            self._included |= self._trials[Way(root)].files_read.keys() & tops
        own = [*tree.roots, *(path for path in tops if path not in self._included and path not in tree.launches)]
        own.sort(key=lambda path: _stem(path) not in ("config", "train"))
        self.roots = dict.fromkeys([*own, *tree.borrowed] if tree.scripts else [*tree.borrowed, *own])
        for root in self.roots:
            self._note_groups(Way(root))
            for file in self._trials[Way(root)].files_read:
                self._users.setdefault(file, []).append(Way(root))

    @cached_property
    def _choice(self) -> RootChoice:
        return RootChoice({root: self._trials[Way(root)] for root in self.roots})

    def _tree_of(self, way: Way) -> ConfigFolder:
        return self.tree.borrowed.get(way.root, self.tree)

    def _try(self, way: Way, path: str) -> ConfigLoad:
        if way not in self._trials:
            trial = self._trials[way] = self._load(way)
            self._note_groups(way)
            for key, node in top_entries(trial).items() if way.words else ():
                self._givers.setdefault((way.root, key), []).append((way, node))
        trial = self._trials[way]
        self._included.update(self._brought_by(path, trial))
        return trial

    def _load(self, way: Way) -> ConfigLoad:
        tree = self._tree_of(way)
        folder = tree.folder if way.words or way.root in tree.roots else os.path.dirname(way.root)
        loader, store = self._loader_for(os.path.normpath(folder), tree)
        work = partial(ConfigLoad, loader, Request([way.root]).then(self._request), self._review, way.words)
        trial = self._memo.step((way, folder, self.tree.folder, *self.tree.scripts), work, SOURCE, given=store)
        return trial.with_only([*trial.findings, *self._beyond_open_groups(trial, tree)])

    def _loader_for(self, folder: str, tree: ConfigFolder) -> tuple[Loader, Store | None]:
        if folder not in self._loaders:
            job = os.path.splitext(os.path.basename(next(iter(tree.scripts), "main")))[0]
            location = Location("" if folder == os.curdir else folder, job_name=job)
            store = self._store_for(tree) if self._store_for else None
            self._loaders[folder] = self._loader.replace(dialect=Hydra(location, store)), store
        return self._loaders[folder]

    def _beyond_open_groups(self, trial: ConfigLoad, tree: ConfigFolder) -> list[Finding]:
        """A load leaves references open while a group is `???`. These are the ones that no option can mend."""
        merged = trial.result.merged
        groups = [key.partition("@")[0] for key, option in merged.selection.options.items() if option == "???"]
        has_other_gaps = any(each.skips_input and each.code != "missing-value" for each in merged.report.findings)
        if not groups or has_other_gaps or not self._store_for:
            return []
        store = self._store_for(tree)
        if any(store.options(group) or store.has(f"{group}/*") for group in groups):
            return []
        if not self._written.has_all_of(tree, groups, store.folders):
            return []
        broken = broken_references(merged, [(key,) for key in top_entries(trial)])
        return [each for each in broken if each.absent and not self._written.has(each.absent[-1], trial.files_read)]

    def _brought_by(self, path: str, trial: ConfigLoad) -> list[str]:
        """The files beside this one that its own defaults list names."""
        beside = [file for file in trial.files_read if file != path and _folder(file) == _folder(path)]
        text = self.tree.texts.get(path, "")
        return [file for file in beside if re.search(rf"[\s/\[,'\"]{re.escape(_stem(file))}\b", text)]

    def _note_groups(self, way: Way) -> None:
        for key in self._trials[way].result.merged.selection.options if way.root in self.roots else ():
            self._groups.setdefault(key.partition("@")[0], {}).setdefault(way.root, (way, key))

    def _ways_to(self, path: str) -> list[Way]:
        """With each root that can choose it, first those that do so by default."""
        name = self.tree.name_of(path)
        by_default = self._users.get(path, [])
        group = max((group for group in self._groups if name.startswith(f"{group}/")), key=len, default="")
        option = _quoted(name[len(group) + 1 :])
        ways = [Way(way.root, (*way.words, f"{key}={option}")) for way, key in self._groups.get(group, {}).values()]
        return (ways or by_default) if path in self._included else by_default + ways

    def _tried_option(self, path: str, ways: list[Way]) -> list[Way]:
        """In a folder below its group, it may name the files beside it, and so be meant for a group of that folder."""
        tried = self._until_passed(path, ways)
        if any(
            finding.code in ("missing-option", "cycle") for finding in self._own(path, tried[0], self._trials[tried[0]])
        ):
            [added, *_] = self._until_passed(path, self._guesses(path)[:1])
            trial = self._trials[added]
            if path in trial.files_read and not trial.result.report.incomplete:
                return [added]
        return tried

    def _guesses(self, path: str) -> list[Way]:
        """A file in no group may be added to a root, or be the root of its own folder."""
        group, _, option = self.tree.name_of(path).rpartition("/")
        added = [Way(root, (f"+{group}={_quoted(option)}",)) for root in islice(self.roots, _MAX_GUESSES)]
        return [*added, Way(path)]

    def _guessed(self, path: str) -> list[Way]:
        *added, alone = self._guesses(path)
        for way in [*added[:1], alone]:
            self._try(way, path)
            if self._passes(path, way):
                return [way]
            if way is not alone and self._is_refused_by_its_class(path, way):
                return self._until_passed(path, added)
        tried = self._until_passed(path, added) if added else []
        is_whole = not self._trials[alone].result.report.incomplete
        tried = [way for way in tried if path in self._trials[way].files_read]
        count = len(self._errors(path, alone))
        if is_whole and all(count < len(self._errors(path, way)) for way in tried):
            return [alone]
        return tried or [alone]

    def _is_refused_by_its_class(self, path: str, way: Way) -> bool:
        """Alone it would pass only because nothing holds it to that class."""
        is_refused = any(each.code in _OF_A_CLASS for each in self._errors(path, way))
        return is_refused and has_mostly_its_keys(self.tree, path, self._trials[way])

    def _errors(self, path: str, way: Way) -> list[Finding]:
        """Those that another root might mend."""
        own = self._own(path, way, self._trials[way])
        errors = [each for each in own if each.severity == "error" and not _is_of_stored_class(each)]
        return [each for each in errors if each.code not in _OF_ONE_FILE]

    def _passes(self, path: str, way: Way) -> bool:
        return path in self._trials[way].files_read and not self._errors(path, way)

    def _until_passed(self, path: str, ways: list[Way]) -> list[Way]:
        tried: list[Way] = []
        failures: list[tuple[Way, Finding]] = []
        way: Way | None = ways[0]
        while way:
            self._try(way, path)
            if self._passes(path, way):
                return [way]
            tried.append(way)
            failures += [(way, error) for error in self._errors(path, way)]
            way = self._choice.next_way(ways, tried, failures)
        return [way for way in tried if path in self._trials[way].files_read] or tried[-1:]

    def _own(self, path: str, way: Way, trial: ConfigLoad) -> list[Finding]:
        """The findings that choosing this file brings about."""
        if path == way.root:
            return trial.findings
        usual = self._trials[Way(way.root, way.words[:-1])]
        files = {path, *trial.files_read} - ({*usual.files_read} - {path})
        broken = {place_of(finding) for finding in usual.findings}
        return [
            finding
            for finding in trial.findings
            if file_of(finding) in files
            or (finding.absent and file_of(finding) == way.root and place_of(finding) not in broken)
        ]

    def _judged(self, path: str, ways: list[Way], *, is_guess: bool) -> Judged:
        judged, is_part = {}, self._is_included(path)
        for way in ways:
            trial = self._trials[way]
            own = self._own(path, way, trial)
            findings = [each for each in own if self._counts(each, path, way, is_guess=is_guess)]
            excused = [each for each in own if each.absent and each not in findings and not is_part]
            reach = Reach.ADDED if is_guess else Reach.CHOSEN
            if path == way.root:
                reach = Reach.ROOT if path in self.tree.roots else Reach.ALONE
            judged[way] = Judged(path, trial.with_only(findings), reach, excused, partial(self.again, path))
        best = min(judged, key=lambda way: judged[way].trial.errors)
        self._best[path] = best, is_guess
        return judged[best]

    def _is_included(self, path: str) -> bool:
        return path in self._included and path not in self.tree.roots

    def _counts(self, finding: Finding, path: str, way: Way, *, is_guess: bool) -> bool:
        if _is_of_stored_class(finding):
            return False
        if finding.code in _OF_ONE_FILE:
            return True
        if finding.code == "unknown-key" and self._may_be_data(path, way):
            refused = [each for each in self._trials[way].result.report.findings if each.code == "unknown-key"]
            return finding not in refused or all(each.meant_for for each in refused)
        is_header = finding.at and "@package _global_" in (finding.at.source.line(finding.at.line) or "")
        if is_header and finding.severity == "warning" and "/" not in self.tree.name_of(file_of(finding)):
            return False  # it has no effect, but its file is in that package anyway
        if finding.code == "missing-value" or not (finding.at and finding.at.line):
            return path == way.root and finding.code != "missing-value"  # a group that the launch must choose
        if self._is_included(path):
            # The rest is judged as a part of the files that include it.
            return finding.code in _OF_A_CLASS and file_of(finding) == path
        if finding.absent:
            return self._is_broken(finding, finding.absent, path, way, is_guess=is_guess)
        if finding.code in ("missing-option", "unknown-group", "bad-defaults") and (
            is_guess or not self._tree_of(way).scripts
        ):
            # The rest of its search path is not known.
            hint = finding.help or ""
            return finding.code == "bad-defaults" or ("did you mean" in hint and f"`{_stem(path)}`" not in hint)
        return True

    def _is_broken(self, finding: Finding, key: KeyPath, path: str, way: Way, *, is_guess: bool) -> bool:
        """Whether no launch gives the key that a reference lacks."""
        tree = self._tree_of(way)
        if is_added(key, tree.launches.get(way.root, ())) or (
            path == way.root and self._is_given_at_launch(finding, way)
        ):
            return False
        config = self._trials[way].result.merged.visible_root
        if file_of(finding) == way.root and may_be_mended(finding, config, tree.scripts.values()):
            return False
        if is_guess or (path == way.root and not self._is_root(path)):
            return self._is_whole and not self._written.has(key[-1])
        return not self._can_be_given(key, path, way)

    def _is_given_at_launch(self, finding: Finding, way: Way) -> bool:
        """Whether a root is only ever named together with options, and some of those mend a reference."""
        tree, groups = self._tree_of(way), self._trials[way].result.merged.selection.options
        launches = [choices_of(entry, groups) for entry in tree.launches.get(way.root, ())]
        ways = (Way(way.root, tuple(f"{key}={_quoted(option)}" for key, option in each)) for each in launches)
        trials = (self._try(each, way.root) for each in ways)
        return all(launches) and any(place_of(finding) not in map(place_of, trial.findings) for trial in trials)

    def _may_be_data(self, path: str, way: Way) -> bool:
        """Whether a file that is directly in no group has nothing of Hydra's in it either."""
        word, text = way.words[-1] if way.words else "", self.tree.texts.get(path, "")
        is_in_no_group = word.startswith("+") or "/" in word.partition("=")[2]
        return is_in_no_group and "@package" not in text and "defaults" not in top_keys(text)

    def _is_root(self, path: str) -> bool:
        """Whether a file that nothing includes is whole, and no part that goes over settings from elsewhere."""
        tree = self.tree
        if path in tree.roots or path in tree.borrowed or tree.needs_name:
            return True
        is_only_searched = bool(tree.borrowed) and not tree.scripts
        return "defaults" in top_keys(tree.texts.get(path, "")) and not is_only_searched

    @cached_property
    def _is_whole(self) -> bool:
        return any(map(self._is_root, self.roots))

    def _can_be_given(self, key: KeyPath, path: str, way: Way) -> bool:
        """Whether a key comes with an option that a launch would choose as well.

        For a root, that is one of a group which it leaves open. For an option, it is one of any other group.
        """
        chosen = self._trials[Way(way.root)].result.merged.selection.options
        for other, top in self._givers.get((way.root, key[0]), ()):
            node = node_at(top, key[1:])
            if node is None:
                continue
            group = other.words[-1].partition("=")[0]
            if chosen.get(group) in (None, "???") if path == way.root else _folder(node.source.name) != _folder(path):
                return True
        return False


def _is_of_stored_class(finding: Finding) -> bool:
    """Such a class is held to its target only in what a file gives it."""
    return file_of(finding).endswith(".py") and not finding.absent and not finding.skips_input


def _quoted(option: str) -> str:
    return option if re.fullmatch(r"[A-Za-z_][\w./-]*", option) and option != "null" else f"'{option}'"


def _folder(path: str) -> str:
    return os.path.dirname(path)


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".yaml")
