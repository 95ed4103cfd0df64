"""Finds a project's Hydra trees: from its programs, and else from the files themselves."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from setpoint.diagnostics.report import Fatal
from setpoint.dialects.hydra.location import search_folders
from setpoint.dialects.hydra.store import SourceStore, StoredName
from setpoint.formats.dialect_signs import dialect_of, top_keys
from setpoint.formats.files import Files
from setpoint.formats.nodes import MappingNode
from setpoint.schema.readers.source.schemas import SourceSchemas
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.programs import Entry, Programs
from setpoint.tools.project.store_calls import StoreCall
from setpoint.tools.project.stored_nodes import StoredNodes
from setpoint.tools.project.workspace import Workspace, folders_above

_NAMES_A_BASE = re.compile(r"^_(?:BASE|base)_:", re.MULTILINE)  # then it is another reader's file
_SEARCHED = re.compile(r"(?:pkg|file)://[^\s\"',\]]+")
_ABSOLUTE_ENTRY = re.compile(r"^\s*- +(?:override |optional )*/(?!hydra/)([\w.-]+)", re.MULTILINE)


@dataclass(eq=False)
class ConfigFolder:
    """One folder of Hydra configs.

    Attributes:
        folder: Its top.
        roots: The files that programs name as their roots. One that is only in the ConfigStore has a file's name too.
        scripts: Those programs, with their texts. There are none where only the files show that it is a tree.
        texts: The text of each of its files.
        needs_name: A program of it has no root of its own, so any file at the top may be one.
        launches: For each root, the entries that name it.
        searched: The text of each file in the other folders on its search path.
        borrowed: The roots of the trees that have this folder on their search path, each with its tree.
    """

    folder: str
    roots: list[str] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    needs_name: bool = False
    launches: dict[str, list[Entry]] = field(default_factory=dict)
    searched: dict[str, str] = field(default_factory=dict)
    borrowed: dict[str, ConfigFolder] = field(default_factory=dict)

    def add_root(self, root: str, entry: Entry) -> None:
        self.launches.setdefault(root, []).append(entry)
        if root not in self.roots:
            self.roots.append(root)

    def for_scripts(self, scripts: dict[str, str]) -> ConfigFolder:
        """With only their roots. `launches` still has those of the others."""
        roots = [root for root in self.roots if any(entry.script in scripts for entry in self.launches[root])]
        return replace(self, scripts=scripts, roots=roots)

    def name_of(self, path: str) -> str:
        return os.path.relpath(path, self.folder).replace(os.sep, "/").removesuffix(".yaml")


class Forest:
    """All the trees of a project. A file belongs to the nearest one above it."""

    def __init__(
        self, workspace: Workspace, files: Files, kinds: dict[str, str], schemas: Callable[[], SourceSchemas] | None
    ) -> None:
        """`kinds` has the dialects of the files that were already looked at.

        Without `schemas`, only the names in the ConfigStore are read.
        """
        self.workspace, self._files, self._schemas = workspace, files, schemas
        self.programs = Programs(workspace)
        self.trees: dict[str, ConfigFolder] = {}
        self.tree_of: dict[str, ConfigFolder] = {}
        self.store_for, self.by_program = cache(self._store_for), cache(self._by_program)
        self._calls_of = cache(self._calls_made_by)
        for entry in self.programs.entries:
            self._add_entry(entry)
        wanted = ("native", "hydra")
        paths = [path for path in dict.fromkeys([*workspace.files, *kinds]) if path.endswith(".yaml")]
        paths = sorted((path for path in paths if kinds.get(path, "native") in wanted), key=lambda p: p.count(os.sep))
        paths = [path for path in paths if kinds.get(path) == "hydra" or not _NAMES_A_BASE.search(self._text(path))]
        texts = {path: self._text(path) for path in paths}
        for folder in self._searched_folders(texts):
            self.trees.setdefault(folder, ConfigFolder(folder))
        for path, text in texts.items():
            if (kinds.get(path) == "hydra" or self._has_sign(path, text)) and not self.above(path):
                folder = self._top_for(path, text)
                self.trees[folder] = ConfigFolder(folder)
        for path, text in texts.items():
            if above := self.above(path):
                above.texts[path], self.tree_of[path] = text, above
        for tree in self.trees.values():
            self._add_stored_roots(tree)
            self._lend_roots(tree)

    def _add_entry(self, entry: Entry) -> None:
        tree = self.trees.setdefault(entry.folder, ConfigFolder(entry.folder))
        tree.scripts[entry.script] = self.programs.texts[entry.script]
        tree.needs_name |= entry.needs_name
        root = _root_path(entry)
        # A test may compose a mere part, and never read its references.
        if not self._files.is_file(root) or (not entry.arguments and self._is_foreign_test(entry.script, tree)):
            return
        tree.add_root(root, entry)

    def _add_stored_roots(self, tree: ConfigFolder) -> None:
        for entry in self.programs.entries if tree.texts and self._schemas else ():
            if entry.folder == tree.folder and entry.root and not self._files.is_file(root := _root_path(entry)):
                calls = [call for call in self._calls_of(entry.script) if (call.group, call.name) == ("", entry.root)]
                if len(calls) == 1 and calls[0].node:
                    tree.add_root(root, entry)

    def _calls_made_by(self, script: str) -> list[StoreCall]:
        return [call for call in self.programs.stored if self.programs.makes(script, call)]

    def _by_program(self, tree: ConfigFolder) -> list[ConfigFolder]:
        """The tree as each of its programs sees it. Those that agree on what each name holds count as one."""
        disputed = {
            call
            for (group, name), calls in self._calls_for(tree).items()
            if group is not None and name is not None and self._schemas
            if len(calls) > 1 or self._files.is_file(os.path.join(tree.folder, group, f"{name}.yaml"))
            for call in calls
        }
        programs: dict[frozenset[StoreCall], dict[str, str]] = {}
        for script, text in tree.scripts.items():
            programs.setdefault(frozenset(disputed.intersection(self._calls_of(script))), {})[script] = text
        return [tree.for_scripts(scripts) for scripts in programs.values()] if len(programs) > 1 else [tree]

    def _searched_folders(self, texts: dict[str, str]) -> list[str]:
        """Those within the project."""
        top = os.path.abspath(self.workspace.top)
        written = [(entry, os.path.dirname(path)) for path, text in texts.items() for entry in _search_path(text)]
        written += [(entry, top) for entry in self.programs.search_path if entry]
        folders = (folder for entry, near in dict.fromkeys(written) for folder in self._searched(entry, near))
        return [folder for folder in folders if os.path.abspath(folder).startswith(top + os.sep)]

    def _lend_roots(self, tree: ConfigFolder) -> None:
        own = [path for path, text in tree.texts.items() if "/" not in tree.name_of(path) and _search_path(text)]
        for folder in self.store_for(tree).folders:
            if (other := self.trees.get(folder, tree)) is not tree:
                tree.searched |= other.texts
                other.borrowed |= dict.fromkeys([*tree.roots, *own], tree)
                other.borrowed |= {root: seen for seen in self.by_program(tree) for root in seen.roots}

    def _text(self, path: str) -> str:
        try:
            return self._files.peek(path).text
        except Fatal:
            return ""

    def _has_sign(self, path: str, text: str) -> bool:
        if "defaults" not in text and "hydra" not in text and "@package" not in text:
            return False
        return "hydra" in top_keys(text) or dialect_of(self._files.peek(path), self._files) == "hydra"

    def above(self, path: str) -> ConfigFolder | None:
        """The nearest tree above a file."""
        folder = os.path.dirname(path)
        while (folder or os.curdir) not in self.trees:
            if folder == os.path.dirname(folder) or os.path.basename(folder) == os.pardir:
                return None
            folder = os.path.dirname(folder)
        return self.trees[folder or os.curdir]

    def _top_for(self, path: str, text: str) -> str:
        """The nearest folder that has the groups which the file names from the top."""
        groups = _ABSOLUTE_ENTRY.findall(text)
        above = folders_above(os.path.abspath(os.path.dirname(path)))
        for folder in above[:4] if groups else []:
            places = [os.path.join(folder, group) for group in groups]
            if any(self._files.is_folder(place) or self._files.is_file(f"{place}.yaml") for place in places):
                return self.workspace.spelt(folder)
        return self.workspace.spelt(above[0])

    def _store_for(self, tree: ConfigFolder) -> SourceStore:
        """A search path that is not found may hold anything."""
        written = dict.fromkeys(entry for text in tree.texts.values() for entry in _search_path(text))
        found = [
            self._searched(entry, tree.folder) if entry else [] for entry in [*written, *self.programs.search_path]
        ]
        question = "store", tree.folder, *tree.scripts
        return self.workspace.memo.get(question, partial(self._read_store, tree, found), SOURCE, given=found)

    def _read_store(self, tree: ConfigFolder, found: list[list[str]]) -> SourceStore:
        names = {key: self._stored_name(calls, tree) for key, calls in self._calls_for(tree).items()}
        if not all(found):
            names[None, None] = StoredName()
        folders = list(dict.fromkeys(folder for folders in found for folder in folders))
        return SourceStore(names, folders, lambda section: self._nodes.defaults_of(section))

    def _calls_for(self, tree: ConfigFolder) -> dict[tuple[str | None, str | None], list[StoreCall]]:
        """By group and name. What the tree's own programs store hides what other code stores under that name."""
        own: dict[tuple[str | None, str | None], list[StoreCall]] = {}
        others: dict[tuple[str | None, str | None], list[StoreCall]] = {}
        for call in self.programs.stored:
            if self._is_own(call, tree):
                own.setdefault((call.group, call.name), []).append(call)
            elif not self._is_foreign_test(call.file, tree) and not self._is_for_another_tree(call, tree):
                others.setdefault((call.group, call.name), []).append(call)
        return others | own

    def _is_own(self, call: StoreCall, tree: ConfigFolder) -> bool:
        return any(call in self._calls_of(script) for script in tree.scripts)

    def _is_for_another_tree(self, call: StoreCall, tree: ConfigFolder) -> bool:
        """Whether another tree's program stores what can only be meant as the schema of a file of its own."""
        if call.group is None or call.file not in self.programs.texts or (call.group and not tree.scripts):
            return False
        if call.name is None:
            return not call.group
        return self._files.is_file(os.path.join(tree.folder, call.group, f"{call.name}.yaml"))

    def _is_foreign_test(self, path: str, tree: ConfigFolder) -> bool:
        top = self.workspace.top
        return _is_test(os.path.relpath(path, top)) and not _is_test(os.path.relpath(tree.folder, top))

    def _stored_name(self, calls: list[StoreCall], tree: ConfigFolder) -> StoredName:
        """A name that is computed, or stored in several ways, may hold anything."""
        call = calls[0]
        if len({each.package for each in calls}) > 1 or call.package is None:
            return StoredName("_global_")
        if len(calls) > 1 or None in (call.group, call.name) or self._schemas is None:
            return StoredName(call.package or None)
        return StoredName(call.package or None, cache(partial(self._read, call)), self._is_own(call, tree))

    def _read(self, call: StoreCall) -> MappingNode | None:
        return self._nodes.read(call.file, call.node, call.scope) if call.node else None

    @cached_property
    def _nodes(self) -> StoredNodes:
        schemas, workspace = self._schemas, self.workspace
        assert schemas is not None
        return workspace.memo.get("stored nodes", lambda: StoredNodes(schemas(), workspace.spelt), SOURCE)

    def _searched(self, entry: str, near: str) -> list[str]:
        scheme, _, where = entry.partition("://")
        if scheme == "pkg":
            own = self.programs.package_folder(where, near)
        else:
            own = self.programs.folder_around(where, near)
        return [own] if own else list(filter(os.path.isdir, search_folders(entry)))


def _search_path(text: str) -> list[str]:
    return _SEARCHED.findall(text) if "searchpath" in text else []


def _root_path(entry: Entry) -> str:
    return os.path.normpath(os.path.join(entry.folder, f"{(entry.root or '').removesuffix('.yaml')}.yaml"))


def _is_test(path: str) -> bool:
    return any(part in ("test", "tests") or part.startswith("test_") for part in path.split(os.sep))
