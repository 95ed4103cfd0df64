"""Finds a project's Hydra trees: from its programs, and else from the files themselves."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from setpoint.diagnostics.report import Fatal
from setpoint.dialects.hydra.location import search_folders
from setpoint.dialects.hydra.store import NamedStore
from setpoint.formats.dialect_signs import dialect_of, top_keys
from setpoint.formats.files import Files
from setpoint.tools.project.programs import Names, Programs
from setpoint.tools.project.workspace import Workspace, folders_above

_SEARCHED = re.compile(r"(?:pkg|file)://[^\s\"',\]]+")
_ABSOLUTE_ENTRY = re.compile(r"^\s*- +(?:override |optional )*/(?!hydra/)([\w.-]+)", re.MULTILINE)


@dataclass
class ConfigFolder:
    """One folder of Hydra configs.

    Attributes:
        folder: Its top.
        roots: The files that programs name as their roots.
        scripts: Those programs. There are none where only the files show that it is a tree.
        texts: The text of each of its files.
    """

    folder: str
    roots: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    def name_of(self, path: str) -> str:
        return os.path.relpath(path, self.folder).replace(os.sep, "/").removesuffix(".yaml")


class Forest:
    """All the trees of a project. A file belongs to the nearest one above it."""

    def __init__(self, workspace: Workspace, files: Files, kinds: dict[str, str]) -> None:
        """`kinds` has the dialects of the files that were already looked at."""
        self.workspace, self._files = workspace, files
        self.programs = Programs(workspace)
        self.trees: dict[str, ConfigFolder] = {}
        self.tree_of: dict[str, ConfigFolder] = {}
        for entry in self.programs.entries:
            tree = self.trees.setdefault(entry.folder, ConfigFolder(entry.folder))
            tree.scripts.append(entry.script)
            root = os.path.normpath(os.path.join(entry.folder, f"{(entry.root or '').removesuffix('.yaml')}.yaml"))
            if files.is_file(root) and root not in tree.roots:
                tree.roots.append(root)
        wanted = ("native", "hydra")
        paths = [path for path in dict.fromkeys([*workspace.files, *kinds]) if path.endswith(".yaml")]
        paths = sorted((path for path in paths if kinds.get(path, "native") in wanted), key=lambda p: p.count(os.sep))
        texts = {path: self._text(path) for path in paths}
        for path, text in texts.items():
            if (kinds.get(path) == "hydra" or self._has_sign(path, text)) and not self._above(path):
                folder = self._top_for(path, text)
                self.trees[folder] = ConfigFolder(folder)
        for path, text in texts.items():
            if above := self._above(path):
                above.texts[path], self.tree_of[path] = text, above

    def _text(self, path: str) -> str:
        try:
            return self._files.peek(path).text
        except Fatal:
            return ""

    def _has_sign(self, path: str, text: str) -> bool:
        if "defaults" not in text and "hydra" not in text and "@package" not in text:
            return False
        return "hydra" in top_keys(text) or dialect_of(self._files.peek(path), self._files) == "hydra"

    def _above(self, path: str) -> ConfigFolder | None:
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

    def store_for(self, tree: ConfigFolder) -> NamedStore:
        """What tests store counts only for their own trees. A search path that is not found may hold anything."""
        names: Names = {}
        for path, stored in self.programs.stored.items():
            if path in tree.scripts or _is_test(tree.folder) or not _is_test(os.path.relpath(path, self.workspace.top)):
                names |= stored
        written = [entry for text in tree.texts.values() if "searchpath" in text for entry in _SEARCHED.findall(text)]
        found = [self._searched(entry, tree) if entry else [] for entry in [*written, *self.programs.search_path]]
        if not all(found):
            names[None, None] = None
        return NamedStore(names, list(dict.fromkeys(folder for folders in found for folder in folders)))

    def _searched(self, entry: str, tree: ConfigFolder) -> list[str]:
        scheme, _, where = entry.partition("://")
        where = where.replace(".", os.sep) if scheme == "pkg" else where
        top = os.path.abspath(self.workspace.top)
        around = [*(each for each in folders_above(os.path.abspath(tree.folder)) if each.startswith(top)), f"{top}/src"]
        own = [self.workspace.spelt(path) for each in around if os.path.isdir(path := os.path.join(each, where))]
        return own[:1] or list(filter(os.path.isdir, search_folders(entry)))


def _is_test(path: str) -> bool:
    return any(part in ("test", "tests") or part.startswith("test_") for part in path.split(os.sep))
