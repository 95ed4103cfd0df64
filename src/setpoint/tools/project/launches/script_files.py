"""A project's scripts, pages and docstrings. Each is read when it is first needed."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from setpoint.diagnostics.limits import MAX_SCRIPT_BYTES
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.files import Files
from setpoint.tools.project.launches.console_scripts import DECLARING, ConsoleScript, console_scripts_in
from setpoint.tools.project.memo import LISTING, Memo
from setpoint.tools.shell.launchers import ProgramKind
from setpoint.tools.shell.scripts import LaunchCommand, Script
from setpoint.tools.shell.snippets import SCRIPT, SnippetFinder, kind_of
from setpoint.tools.shell.text import OPEN

# These tell of older versions, or are wrong on purpose.
_NOT_CURRENT = re.compile(
    r"(?i)(?:^|/)(?:(?:change_?logs?|changes|history|news|release[_-]?notes?|releases?|whats_?new|migrat\w*|upgrad\w*)(?:/|[^/]*\.(?:mdx?|rst)$)"
    r"|(?:testdata|test_data|fixtures|test_fixtures)/|tests?/.*\.py$|test_[^/]*\.py$|[^/]*\{\{)"
)
_CONTINUED = re.compile(r"\\+\r?\n#?")
_QUOTES = re.compile(r"[\"'`]")
_VARIABLE = re.compile(r"\$\{?\w+\}?")


class ScriptFiles:
    """`files` gives all the paths below `top`, and `text_of` the text of one."""

    def __init__(
        self, top: str, files: Callable[[], list[str]], text_of: Callable[[str], str], memo: Memo, reader: Files
    ) -> None:
        self._top, self._files, self._text_of, self._memo, self._reader = top, files, text_of, memo, reader

    def script(self, path: str) -> Script:
        return self._memo.get(("script", path), lambda: self._read(path), path, given=self.console_scripts)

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

    def parsed(self, path: str, text: str) -> Script:
        return Script(Source(path, text=text), kind_of(path) or "", self._finder, self.console_scripts)

    def _read(self, path: str) -> Script:
        script = self.parsed(path, self._text_of(path))
        if script.kind == SCRIPT and not script.text and (size := self._size(path)) > len(BOM_UTF8):
            script.unparsed += 1  # it is too large, or unreadable
            if size > MAX_SCRIPT_BYTES:
                message = f"`{path}` is larger than the limit of {MAX_SCRIPT_BYTES >> 20} MiB"
                script.cuts.append(Finding("limit", "warning", message, Span(script.source, 1)))
        return script

    def _size(self, path: str) -> int:
        with suppress(OSError):
            return self._reader.size(path)
        return 0

    @cached_property
    def all(self) -> list[str]:
        return self._memo.get("scripts", lambda: self.among(self._files(), self._top), LISTING)

    def mentions(self, *marks: str) -> Iterator[list[str]]:
        """The words of whatever may be a command with one of these in it, even in prose or of an unknown program.

        They may excuse a finding, but are too unsure to cause one.
        """
        for path in filter(kind_of, self._files()):
            text = self._text_of(path)
            if any(mark in text for mark in marks):
                lines = (line for line in _CONTINUED.sub(" ", text).splitlines() if any(mark in line for mark in marks))
                yield from (_VARIABLE.sub(OPEN, _QUOTES.sub("", line)).split() for line in lines)
        for launch in self.launches_with(*marks):
            flag = ["-m"] if launch.kind is ProgramKind.MODULE else []
            yield [*flag, *(word.text for word in (launch.program, *launch.arguments))]

    def launches_with(self, *marks: str) -> Iterator[LaunchCommand]:
        """Those of the files that have one of these in their text."""
        for path in self.all:
            if any(mark in self._text_of(path) for mark in marks):
                yield from self.script(path).launches
