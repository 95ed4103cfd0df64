"""Lets a run import its modules as they were when it began, however late it imports them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType


class HeldSources:
    """Reads the files at once. After `install`, it stands just before Python's own finder of files."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._texts: dict[str, bytes] = {}
        for path in paths:
            with suppress(OSError), open(path, "rb") as file:
                self._texts[os.path.realpath(path)] = file.read()

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            text = self._texts.get(os.path.realpath(spec.origin))
            spec.loader = spec.loader if text is None else _Loader(name, spec.origin, text)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, text: bytes) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._text, self.path)
