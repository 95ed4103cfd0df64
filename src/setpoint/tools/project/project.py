"""The configs among some files and folders, each loaded as its own program would load it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial

from setpoint.api.program import dialect_named
from setpoint.argv.request import Request
from setpoint.diagnostics.report import Finding, refusal
from setpoint.dialects.omegaconf_based import UNMARKED, UNMARKED_WITH_LINKS
from setpoint.engine.dialect import ASSUMED, NATIVE
from setpoint.engine.loader import Loader
from setpoint.engine.options import Cache
from setpoint.formats.dialect_signs import detected_dialect, has_links
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import UNREAD, Files, unread_file
from setpoint.formats.python.reader import PythonReader
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project import survey
from setpoint.tools.project.class_fit import Judged, best_of_each
from setpoint.tools.project.compositions import Compositions
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.excuses import FoundFile, Surroundings, verdict_on
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.trees import ConfigFolder, Forest
from setpoint.tools.project.trials import ConfigLoad, Review, place_of
from setpoint.tools.project.workspace import Workspace, is_config_name
from setpoint.tools.shell.snippets import DOCSTRING, kind_of

_MAX_HELD = 300_000  # values of Python configs; past that they are let go, and a base is evaluated again if needed


class Project:
    """`paths` are files and folders. Without `detects`, every file is in the loader's dialect. Raises ConfigError.

    A file in a folder is loaded only if it `is_wanted`. The others can still be bases and options.
    `source` has further folders that hold Python packages. Without `reads_stored`, the source gives only the names
    in Hydra's ConfigStore. `wants_commands` tells the files in folders whose commands are read. Without it, none are.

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
        workspace: Workspace | None = None,
        detects: bool = True,
        has_store: bool = False,
        is_wanted: Callable[[str], bool] = lambda path: True,
        source: Sequence[str] = (),
        reads_stored: bool = True,
        wants_commands: Callable[[str], bool] | None = None,
    ) -> None:
        self._source, self._reads_stored, self._wants_commands = source, reads_stored, wants_commands
        self.files = loader.options.files or Files()
        dialect = NATIVE if loader.dialect is ASSUMED else loader.dialect  # each file's own is detected here
        self.workspace = workspace or Workspace(paths[0])
        self._memo = self.workspace.memo
        # The engine's cache would outlive an edit, and would hide from the memo which files a load reads.
        self.loader = loader.replace(dialect, files=self.files, cache=None if self._memo.keeps_steps else Cache())
        self.kinds: dict[str, str] = {}
        self._scripts: dict[str, bool] = {}  # each with whether it is named
        self._judged_again: dict[str, Callable[[], Judged]] = {}
        self.unread: dict[str, list[str]] = {}
        self.passed_over = 0
        self.unfollowed: list[str] = []
        self._no_configs: set[str] = set()
        self._excused_places: set[object] = set()
        self._reported_places: set[object] = set()
        self._surroundings = Surroundings(self.workspace, self.files, self.kinds)
        self._named = {path for path in paths if not os.path.isdir(path)}
        self._folders = [path for path in paths if path not in self._named]
        self._detects, self._has_store, self._is_wanted = detects, has_store, is_wanted
        self._is_typed = loader.catalog.root is not UNTYPED
        self._loader_of = cache(self._loader_for)
        self._trees: dict[str, ConfigFolder] = {}
        for path in paths:
            if path not in self._named:
                self._add_folder(path)
            elif wants_commands and self._is_script(path):
                self._scripts[path] = True
            else:
                self.kinds[path] = self._named_kind(path)
        if self._may_have_trees():
            for path, kind in self.kinds.items():
                if kind in ("native", "hydra") and (tree := self.forest.tree_of.get(self.workspace.spelt(path))):
                    self.kinds[path], self._trees[path] = "hydra", tree

    @cached_property
    def scripts(self) -> list[str]:
        """The files that have commands, and those that are named."""
        return list(filter(self.has_commands, self._scripts))

    def has_commands(self, path: str) -> bool:
        if path not in self._scripts:
            return False
        self._memo.pause()
        return self._scripts[path] or not self.workspace.scripts.script(self.workspace.spelt(path)).is_empty

    def _is_script(self, path: str) -> bool:
        """A Python file that is named is a config, unless it is code with a command in a docstring."""
        if kind_of(path) is None or not os.path.isfile(path):
            return False
        if kind_of(path) != DOCSTRING:
            return True
        is_code = survey.kind_of(path, self.files, is_near=True) is None
        return is_code and not self.workspace.scripts.script(self.workspace.spelt(path)).is_empty

    def _may_have_trees(self) -> bool:
        kinds = {kind for path, kind in self.kinds.items() if path.endswith(".yaml")}
        if not self._detects:
            return "hydra" in kinds
        return "hydra" in kinds or ("native" in kinds and not self._is_typed)

    @cached_property
    def forest(self) -> Forest:
        kinds = {self.workspace.spelt(path): kind for path, kind in self.kinds.items()}
        return Forest(self.workspace, self.files, kinds, (lambda: self.code.schemas) if self._reads_stored else None)

    @cached_property
    def code(self) -> Code:
        """Python puts a script's folder on its path."""
        scripts = (script for tree in self._trees.values() for script in tree.scripts)
        roots = [*self._source, *(os.path.dirname(script) or os.curdir for script in scripts)]
        roots += sorted(self.forest.programs.import_roots) if self._trees else []
        configs = [path for path in self.kinds if path.endswith(".py")]
        make = partial(Code, self.workspace, dict.fromkeys(roots), configs)
        return self._memo.get("code", make, SOURCE, given=(roots, configs))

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
            kinds = survey.sorted_out(paths, folder, self.files, self._memo)
        scripts = self.workspace.scripts.among(paths, folder) if self._wants_commands else []
        wanted = list(filter(self._wants_commands, scripts))
        self._scripts |= dict.fromkeys(wanted, False)
        has_configs = not set(kinds.values()) <= {survey.NOT_A_CONFIG}
        if not (has_configs or len(wanted) < len(scripts) or any(map(self.has_commands, wanted))):
            what = "no config file and no command" if self._wants_commands else "no config file"
            raise refusal("missing-file", f"the folder `{folder}` holds {what}")
        for path, kind in kinds.items():
            if not self._is_wanted(path):
                continue
            if kind == survey.NOT_A_CONFIG:
                self.passed_over += 1
            elif kind in UNREAD or kind == survey.PYTHON_CODE:
                self.unread.setdefault(kind, []).append(path)
            else:
                self.kinds[path] = kind

    def add_config(self, path: str) -> None:
        """A file in one of its folders that a program is seen to read is a config, whatever its name."""
        if path not in self.kinds and self._is_in_folders(path) and self._is_wanted(path):
            self.kinds[path] = "native"
            self.passed_over = max(self.passed_over - 1, 0)

    def _is_in_folders(self, path: str) -> bool:
        return any(not os.path.relpath(path, folder).startswith(".") for folder in self._folders)

    def _loader_for(self, kind: str) -> Loader:
        if not self._detects:
            return self.loader
        if kind == "native":
            dialect = UNMARKED_WITH_LINKS if self.workspace.may_follow_links else UNMARKED
        else:
            dialect = dialect_named(kind)
        return self.loader.replace(dialect=dialect, leaves_open=self.loader.options.leaves_open or not self._is_typed)

    def _loader_for_file(self, path: str, kind: str) -> Loader:
        """A native file that has a schema is loaded as `load` would. So is a named one, unless it includes others."""
        if kind == "native" and self._is_typed:
            return self.loader
        if kind == "native" and path in self._named:
            follows_links = has_links(path, self.files) and self.workspace.may_follow_links
            return self._loader_of(kind) if follows_links else self.loader
        return self._loader_of(kind)

    def trials(
        self,
        overrides: list[str],
        review: Review | None,
        *,
        values: bool = True,
        only: str | None = None,
        context: Callable[[str], object] | None = None,
    ) -> Iterator[tuple[str, ConfigLoad]]:
        """Each file with its load, or `only` one. Raises ConfigError.

        Without `values`, files that have no types and no references are only read, which finds all their mistakes.
        `context` gives what the review knows of a file, beside the source and the files that it reads.
        """
        paths = list(self.kinds) if only is None else [only]
        yield from self._trials_in_trees([path for path in paths if path in self._trees], overrides, review)
        parsed = cache(_parsed)
        for path in paths:
            kind = self.kinds[path]
            if kind in UNREAD:
                yield path, ConfigLoad(self.loader, Request(findings=[unread_file(path, kind).finding]), None)
            elif path not in self._trees:
                loader = self._loader_for_file(path, kind)
                request = Request([path]).then(parsed(loader, tuple(overrides)))
                decodes = values or self._is_typed or bool(overrides) or loader.options.rules.interpolates
                if kind == "mmengine":
                    self._renew_python_reader(is_compact=not decodes)
                work = partial(ConfigLoad, loader, request, review, decodes=decodes)
                trial = self._memo.step(("load", path), work, SOURCE, given=(loader.dialect, context and context(path)))
                yield path, trial if path in self._named else self._excused(path, trial)

    def _trials_in_trees(
        self, paths: list[str], overrides: list[str], review: Review | None
    ) -> Iterator[tuple[str, ConfigLoad]]:
        """A single file that has been judged before is only composed in the same way again."""
        if len(paths) == 1 and paths[0] in self._judged_again:
            yield paths[0], self._judged_again[paths[0]]().trial
            return
        by_tree: dict[str, dict[str, str]] = {}
        for path in paths:
            by_tree.setdefault(self._trees[path].folder, {})[self.workspace.spelt(path)] = path
        for folder, wanted in by_tree.items():
            for judged in self._judged(self.forest.trees[folder], wanted, overrides, review):
                self._count_references(judged.trial.findings, judged.excused)
                if self._memo.keeps_steps:
                    self._judged_again[wanted[judged.path]] = judged.again
                yield wanted[judged.path], judged.trial

    def _judged(
        self, tree: ConfigFolder, wanted: Collection[str], overrides: list[str], review: Review | None
    ) -> Iterable[Judged]:
        loader = self._loader_of("hydra")
        request = _parsed(loader, tuple(overrides))
        store_for = None if self._has_store else self.forest.store_for
        programs = [tree] if self._has_store else self.forest.by_program(tree)
        compositions = (Compositions(seen, store_for, loader, request, review, self._memo) for seen in programs)
        judged = (each for of_program in compositions for each in of_program.trials(wanted))
        return best_of_each(tree, judged) if len(programs) > 1 else judged

    def _renew_python_reader(self, *, is_compact: bool) -> None:
        reader = self.files.readers.get(PythonReader)
        if reader is None or reader.values > _MAX_HELD or reader.is_compact != is_compact:
            self.files.readers[PythonReader] = PythonReader(self.files, is_compact=is_compact)

    def _excused(self, path: str, trial: ConfigLoad) -> ConfigLoad:
        if not trial.findings or self._is_typed or not (self.kinds[path] == "native" or path.endswith(".py")):
            return trial
        verdict = verdict_on(FoundFile(path, trial, self._surroundings))
        if verdict.unread_as == survey.NOT_A_CONFIG:
            self.passed_over += path not in self._no_configs
            self._no_configs.add(path)
        elif verdict.unread_as:
            self.unread.setdefault(verdict.unread_as, []).append(path)
        if verdict.is_unfollowed and path not in self.unfollowed:
            self.unfollowed.append(path)
        self._count_references(verdict.findings, verdict.references)
        return trial.with_only(verdict.findings)

    def _count_references(self, reported: Iterable[Finding], excused: Iterable[Finding]) -> None:
        self._reported_places.update(map(place_of, reported))
        self._excused_places.update(map(place_of, excused))

    @property
    def excused_references(self) -> Collection[object]:
        """The places of the broken references so far that count against no file."""
        return self._excused_places - self._reported_places

    @property
    def has_unread_store(self) -> bool:
        """Whether the programs of its trees store configs of which only the names are read."""
        return bool(self._trees and not self._reads_stored and not self._has_store and self.forest.programs.stored)

    def was_found(self, path: str) -> bool:
        """Whether it was in a folder, and not named itself."""
        return path not in self._named

    def would_hold(self, path: str) -> bool:
        """Whether a file that is not there would be a config in one of its folders."""
        name = os.path.relpath(path, self.workspace.top)
        is_config = any(map(is_config_name, name.split(os.sep))) or any(
            os.path.dirname(other) == os.path.dirname(path) for other in self.kinds
        )
        return is_config and self._is_in_folders(path)

    @property
    def is_whole(self) -> bool:
        """Whether one of its folders is the top of the workspace."""
        return self.workspace.top in map(self.workspace.spelt, self._folders)

    def files_read(self) -> dict[str, str]:
        """The dialect of each, without those that turned out to be templates or code."""
        unread = self._no_configs.union(*self.unread.values())
        return {path: kind for path, kind in self.kinds.items() if path not in unread}

    def dialect_counts(self) -> Counter[str]:
        return Counter(self.files_read().values())

    @cached_property
    def tree_outline(self) -> list[tuple[str, list[str]]]:
        """The files of each Hydra tree."""
        return [(folder, list(tree.texts)) for folder, tree in self.forest.trees.items()] if self._trees else []

    @property
    def tree_count(self) -> int:
        return len({tree.folder for tree in self._trees.values()})


def _parsed(loader: Loader, words: tuple[str, ...]) -> Request:
    request = loader.parse(words)
    request.check()
    return request
