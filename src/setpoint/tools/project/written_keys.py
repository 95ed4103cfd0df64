"""The keys that the files of a Hydra tree could give, judged by their text alone."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import cached_property

from setpoint.tools.project.trees import ConfigFolder

_KEY = re.compile(r"(?<![\w-])([\w-]++)[\"']? *+:(?=\s)")
_PACKAGE = re.compile(r"@(?:package +)?([\w.-]++)")


class WrittenKeys:
    """With those of the folders that the tree searches, and of the trees that search it."""

    def __init__(self, tree: ConfigFolder) -> None:
        self._trees = list(dict.fromkeys([tree, *tree.borrowed.values()]))

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: text for tree in self._trees for path, text in (tree.texts | tree.searched).items()}

    @property
    def files(self) -> Collection[str]:
        return self._texts.keys()

    @cached_property
    def _writers(self) -> dict[str, list[str]]:
        writers: dict[str, list[str]] = {}
        for path, text in self._texts.items():
            lines = "".join(line for line in text.splitlines(keepends=True) if ":" in line or "@" in line)
            packages = (part for package in _PACKAGE.findall(lines) for part in package.split("."))
            folders = os.path.dirname(os.path.relpath(path, self._trees[0].folder)).split(os.sep)
            for key in {*_KEY.findall(lines + "\n"), *packages, *folders}:
                writers.setdefault(key, []).append(path)
        return writers

    def has(self, key: str, besides: Collection[str] = ()) -> bool:
        """Whether some file has a key of this name, at any depth, or puts its settings under one."""
        return any(path not in besides for path in self._writers.get(key, ()))

    def has_all_of(self, tree: ConfigFolder, groups: list[str], searched: list[str]) -> bool:
        """Whether these groups have options, and all of them are among the files whose text is known."""
        for group in groups:
            places = (os.path.normpath(os.path.join(folder, group)) for folder in [tree.folder, *searched])
            folders = set(filter(os.path.isdir, places))
            if not folders or not folders <= self._folders:
                return False
        return True

    @cached_property
    def _folders(self) -> set[str]:
        return set(map(os.path.dirname, self._texts))
