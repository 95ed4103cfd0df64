"""The configs among some files and folders, each loaded as its own program would load it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from setpoint.api.program import dialect_named
from setpoint.argv.request import Request
from setpoint.diagnostics.report import Fatal, Finding, refusal
from setpoint.dialects.omegaconf_based import UNMARKED
from setpoint.engine.dialect import ASSUMED, NATIVE
from setpoint.engine.loader import Loader
from setpoint.engine.options import Cache
from setpoint.formats.dialect_signs import detected_dialect, has_links, is_link, top_keys
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import UNREAD, Files, unread_file
from setpoint.formats.links import linked_file
from setpoint.formats.nodes import ScalarNode
from setpoint.formats.python.reader import IN_OTHER_PACKAGE, PythonReader
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project import placeholders, survey
from setpoint.tools.project.compositions import Compositions
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.trees import ConfigFolder, Forest
from setpoint.tools.project.trials import ConfigLoad, Review
from setpoint.tools.project.workspace import Workspace, is_config_name

_SHARED_SETTINGS = re.compile(r"(?i)base|default|common|^config\.|^main\.")
_OMEGACONF_SIGN = re.compile(r"\b_(?:target|component)_ *:|\$\{oc\.")
_MAX_HELD = 300_000  # values of Python configs; past that they are let go, and a base is evaluated again if needed


class Project:
    """`paths` are files and folders. Without `detects`, every file is in the loader's dialect. Raises ConfigError.

    A file in a folder is loaded only if it `is_wanted`. The others can still be bases and options.
    `source` has further folders that hold Python packages.

    Attributes:
        kinds: The dialect of each file that is to be loaded.
        unread: The files in folders that are in a dialect which setpoint does not read, by its name.
        passed_over: How many files in folders are no configs. A template may show itself only when it is loaded.
        unfollowed: Of the files in folders that were loaded, those that name a file which may be outside the project.
    """

    def __init__(
        self,
        loader: Loader,
        paths: list[str],
        *,
        detects: bool = True,
        has_store: bool = False,
        is_wanted: Callable[[str], bool] = lambda path: True,
        source: Sequence[str] = (),
    ) -> None:
        self._source = source
        self.files = loader.options.files or Files()
        dialect = NATIVE if loader.dialect is ASSUMED else loader.dialect  # each file's own is detected here
        self.loader = loader.replace(dialect, files=self.files, cache=Cache())
        self.workspace = Workspace(paths[0])
        self.kinds: dict[str, str] = {}
        self.unread: dict[str, list[str]] = {}
        self.passed_over = 0
        self.unfollowed: list[str] = []
        self._templates: set[str] = set()
        self._named = {path for path in paths if not os.path.isdir(path)}
        self._folders = [path for path in paths if path not in self._named]
        self._detects, self._has_store, self._is_wanted = detects, has_store, is_wanted
        self._is_typed = loader.catalog.root is not UNTYPED
        self._loader_of = cache(self._loader_for)
        self._trees: dict[str, ConfigFolder] = {}
        for path in paths:
            if path in self._named:
                self.kinds[path] = self._named_kind(path)
            else:
                self._add_folder(path)
        if self._may_have_trees():
            for path, kind in self.kinds.items():
                if kind in ("native", "hydra") and (tree := self._forest.tree_of.get(self.workspace.spelt(path))):
                    self.kinds[path], self._trees[path] = "hydra", tree

    def _may_have_trees(self) -> bool:
        kinds = {kind for path, kind in self.kinds.items() if path.endswith(".yaml")}
        if not self._detects:
            return "hydra" in kinds
        return "hydra" in kinds or ("native" in kinds and not self._is_typed)

    @cached_property
    def _forest(self) -> Forest:
        kinds = {self.workspace.spelt(path): kind for path, kind in self.kinds.items()}
        return Forest(self.workspace, self.files, kinds, lambda: self.code.schemas)

    @cached_property
    def code(self) -> Code:
        """Python puts a script's folder on its path."""
        scripts = (script for tree in self._trees.values() for script in tree.scripts)
        roots = [*self._source, *(os.path.dirname(script) or os.curdir for script in scripts)]
        roots += sorted(self._forest.programs.import_roots) if self._trees else []
        return Code(self.workspace, dict.fromkeys(roots), self.kinds)

    def _named_kind(self, path: str) -> str:
        if not self._detects:
            return self.loader.options.rules.name
        return detected_dialect(path, getattr(self.loader.catalog.root, "fields", ()), self.files)

    def _add_folder(self, folder: str) -> None:
        paths = self.workspace.files_below(folder)
        if self._is_typed or not self._detects:
            is_python = self.loader.options.rules.name == "mmengine"
            wanted = [path for path in paths if (path.endswith(".py") if is_python else has_config_suffix(path))]
            kinds = {path: self._named_kind(path) for path in wanted}
        else:
            kinds = survey.sorted_out(paths, folder, self.files)
        if set(kinds.values()) <= {survey.NOT_A_CONFIG}:
            raise refusal("missing-file", f"the folder `{folder}` holds no config file")
        for path, kind in kinds.items():
            if not self._is_wanted(path):
                continue
            if kind == survey.NOT_A_CONFIG:
                self.passed_over += 1
            elif kind in UNREAD or kind == survey.PYTHON_CODE:
                self.unread.setdefault(kind, []).append(path)
            else:
                self.kinds[path] = kind

    def _loader_for(self, kind: str) -> Loader:
        if not self._detects:
            return self.loader
        dialect = UNMARKED if kind == "native" else dialect_named(kind)
        return self.loader.replace(dialect=dialect, leaves_open=self.loader.options.leaves_open or not self._is_typed)

    def _loader_for_file(self, path: str, kind: str) -> Loader:
        """A file that is named or has a schema, and has no sign of another tool, is loaded as `load` would."""
        if kind == "native" and (path in self._named or self._is_typed) and not has_links(path, self.files):
            return self.loader
        return self._loader_of(kind)

    def trials(
        self, overrides: list[str], review: Review | None, *, values: bool = True
    ) -> Iterator[tuple[str, ConfigLoad]]:
        """Each file with its load. Raises ConfigError.

        Without `values`, files that have no types and no references are only read, which finds all their mistakes.
        """
        by_tree: dict[str, dict[str, str]] = {}
        for path, tree in self._trees.items():
            by_tree.setdefault(tree.folder, {})[self.workspace.spelt(path)] = path
        for folder, wanted in by_tree.items():
            tree, loader = self._forest.trees[folder], self._loader_of("hydra")
            store_for = None if self._has_store else self._forest.store_for
            compositions = Compositions(tree, store_for, loader, _parsed(loader, tuple(overrides)), review)
            yield from ((wanted[path], trial) for path, trial in compositions.trials(wanted))
        parsed = cache(_parsed)
        for path, kind in self.kinds.items():
            if kind in UNREAD:
                yield path, ConfigLoad(self.loader, Request(findings=[unread_file(path, kind).finding]), None)
            elif path not in self._trees:
                loader = self._loader_for_file(path, kind)
                request = Request([path]).then(parsed(loader, tuple(overrides)))
                decodes = values or self._is_typed or bool(overrides) or loader.options.rules.interpolates
                if kind == "mmengine":
                    self._renew_python_reader(is_compact=not decodes)
                trial = ConfigLoad(loader, request, review, decodes=decodes)
                yield path, trial if path in self._named else self._excused(path, trial)

    def _renew_python_reader(self, *, is_compact: bool) -> None:
        reader = self.files.readers.get(PythonReader)
        if reader is None or reader.values > _MAX_HELD or reader.is_compact != is_compact:
            self.files.readers[PythonReader] = PythonReader(self.files, is_compact=is_compact)

    def _excused(self, path: str, trial: ConfigLoad) -> ConfigLoad:
        """A file that was only found may be meant for something that setpoint cannot know of."""
        if not trial.findings or self._is_typed:
            return trial
        if path.endswith(".py"):
            return self._excused_python(path, trial)
        if self.kinds[path] != "native":
            return trial
        if path.endswith(".json") and trial.findings[0].code == "syntax" and self.workspace.uses_loose_json:
            self.unread.setdefault(survey.LOOSE_JSON, []).append(path)
            return trial.with_only([])
        if any(map(placeholders.is_unfilled, trial.findings)) or self._is_named_template(path, trial):
            self.passed_over += path not in self._templates
            self._templates.add(path)
            return trial.with_only([])
        findings = [finding for finding in placeholders.findings_as_job_file(trial) if not self._is_outside(finding)]
        if path not in self.unfollowed and any(map(self._is_outside, trial.findings)):
            self.unfollowed.append(path)
        findings = [finding for finding in findings if not self._is_given_elsewhere(finding, path, trial)]
        findings = placeholders.findings_as_section(findings, trial)
        if any(map(placeholders.is_reference_mistake, findings)) and not self._may_interpolate(trial):
            findings = placeholders.findings_without_interpolation(findings, trial)
        return trial.with_only(findings)

    def _excused_python(self, path: str, trial: ConfigLoad) -> ConfigLoad:
        """Only the load's own findings can show that a file needs more than setpoint evaluates."""
        findings = trial.result.report.findings
        codes = {finding.code for finding in findings}
        # Without a base, it may be run among a script's own variables.
        is_fragment = "invalid-value" in codes and not survey.has_python_sign(self.files.read(path).text)
        if any(finding.message.endswith(IN_OTHER_PACKAGE) for finding in findings):
            self.unread.setdefault(survey.OUTSIDE_BASE, []).append(path)
        elif is_fragment or codes & {"unknown-dialect", "limit"}:
            self.unread.setdefault(survey.PYTHON_CODE, []).append(path)
        else:
            return trial
        return trial.with_only([])

    def _is_named_template(self, path: str, trial: ConfigLoad) -> bool:
        """Many such files are whole configs, or have slips of their own among references that work."""
        if not placeholders.has_template_name(os.path.relpath(path, self.workspace.top)):
            return False
        return any(map(placeholders.is_reference_mistake, trial.findings)) and not placeholders.has_working_reference(
            trial
        )

    def _is_outside(self, finding: Finding) -> bool:
        """Whether it is about an included file that the program may find elsewhere, or that each user writes."""
        at = finding.at
        if finding.code == "missing-file" and isinstance(at, ScalarNode) and is_link(at):
            place = linked_file(at.source.name, at.text, self.files)
            if place is None or self.workspace.has_file_named(at.text):
                return True
            return finding.help is None and self.workspace.is_ignored(place)  # some ignore `*.yaml`, and add theirs
        return finding.code == "unfollowed-key"

    def _may_interpolate(self, trial: ConfigLoad) -> bool:
        """Configs with no source beside them are for a program elsewhere, of which nothing is known."""
        if any(_OMEGACONF_SIGN.search(source.text) for source in trial.files_read.values()):
            return True
        return self.workspace.uses_interpolation or not self._has_source

    @cached_property
    def _has_source(self) -> bool:
        configs = set(map(self.workspace.spelt, self.kinds))
        return not configs.issuperset(self.workspace.sources)

    def _is_given_elsewhere(self, finding: Finding, path: str, trial: ConfigLoad) -> bool:
        """A placeholder, a shell's variable, or a key of shared settings that the program may merge this file over."""
        if finding.code != "bad-reference":
            return placeholders.is_about_placeholder(finding)
        if placeholders.is_shell_variable(finding, trial):
            return True
        absent = finding.absent
        return absent is not None and any(absent[0] in self._top_keys(other) for other in self._shared_files(path))

    def _shared_files(self, path: str) -> Iterator[str]:
        folder = os.path.dirname(path)
        for other in self.kinds:
            place, name = os.path.split(other)
            is_around = f"{folder}{os.sep}".startswith(f"{place}{os.sep}") or not place
            if other != path and is_around and _SHARED_SETTINGS.search(name):
                yield other

    def _top_keys(self, path: str) -> set[str]:
        try:
            return top_keys(self.files.peek(path).text)
        except Fatal:
            return set()

    def was_found(self, path: str) -> bool:
        """Whether it was in a folder, and not named itself."""
        return path not in self._named

    def would_hold(self, path: str) -> bool:
        """Whether a file that is not there would be a config in one of its folders."""
        name = os.path.relpath(path, self.workspace.top)
        is_config = any(map(is_config_name, name.split(os.sep))) or any(
            os.path.dirname(other) == os.path.dirname(path) for other in self.kinds
        )
        return is_config and any(not os.path.relpath(path, folder).startswith(".") for folder in self._folders)

    @property
    def is_whole(self) -> bool:
        """Whether one of its folders is the top of the workspace."""
        return self.workspace.top in map(self.workspace.spelt, self._folders)

    def files_read(self) -> dict[str, str]:
        """The dialect of each, without those that turned out to be templates or code."""
        unread = self._templates.union(*self.unread.values())
        return {path: kind for path, kind in self.kinds.items() if path not in unread}

    def dialect_counts(self) -> Counter[str]:
        return Counter(self.files_read().values())

    @property
    def tree_count(self) -> int:
        return len({tree.folder for tree in self._trees.values()})


def _parsed(loader: Loader, words: tuple[str, ...]) -> Request:
    request = loader.parse(words)
    request.check()
    return request
