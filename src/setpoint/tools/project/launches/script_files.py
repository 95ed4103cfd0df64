"""A project's scripts, pages and docstrings. Each is read when it is first needed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property

from setpoint.diagnostics.spans import Source
from setpoint.tools.project.launches.console_scripts import DECLARING, ConsoleScript, console_scripts_in
from setpoint.tools.shell.scripts import Launch, Script
from setpoint.tools.shell.snippets import SnippetFinder, kind_of

# These tell of older versions, or are wrong on purpose.
_NOT_CURRENT = re.compile(
    r"(?i)(?:^|/)(?:(?:change_?logs?|changes|history|news|release[_-]?notes?|releases?|whats_?new|migrat\w*|upgrad\w*)(?:/|[^/]*\.(?:mdx?|rst)$)"
    r"|(?:testdata|test_data|fixtures|test_fixtures)/|tests?/.*\.py$|test_[^/]*\.py$|[^/]*\{\{)"
)


class ScriptFiles:
    """`files` gives all the paths below `top`, and `text_of` the text of one."""

    def __init__(self, top: str, files: Callable[[], list[str]], text_of: Callable[[str], str]) -> None:
        self._top, self._files, self._text_of = top, files, text_of
        self.script = cache(self._read)

    @cached_property
    def console_scripts(self) -> dict[str, ConsoleScript]:
        paths = (path for path in self._files() if os.path.basename(path) in DECLARING)
        return {name: script for path in paths for name, script in console_scripts_in(path, self._text_of(path))}

    @cached_property
    def _finder(self) -> SnippetFinder:
        return SnippetFinder(list(self.console_scripts))

    def among(self, paths: list[str], folder: str) -> list[str]:
        """Those of the files below a folder that may have commands. A link to one of them is left out."""
        start = len(os.path.join(os.path.normpath(folder), "").removeprefix(f".{os.sep}"))
        kept = [path for path in paths if kind_of(path) and not _NOT_CURRENT.search(path[start:])]
        links = {path: os.path.realpath(path) for path in kept if os.path.islink(path)}
        real = {os.path.realpath(path) for path in kept if path not in links} if links else set()
        return [path for path in kept if links.get(path) not in real]

    def _read(self, path: str) -> Script:
        return Script(Source(path, text=self._text_of(path)), kind_of(path) or "", self._finder, self.console_scripts)

    @cached_property
    def _all(self) -> list[str]:
        return self.among(self._files(), self._top)

    def launches_with(self, *marks: str) -> Iterator[Launch]:
        """Those of the files that have one of these in their text."""
        for path in self._all:
            if any(mark in self._text_of(path) for mark in marks):
                yield from self.script(path).launches
