"""A program or a config that is not there is a mistake only with evidence: many are made, fetched or made up."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.argv.words import Word
from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.report import Finding
from setpoint.git.history import FileHistory
from setpoint.tools.project.launches.places import Lookup, Places
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import START

_TOLD_TO_MAKE = re.compile(
    r"(?i)\b(?:save|creat|writ|copy|download|renam|called|named)\w*+(?:(?!\. ).){,80}$|^\s*#\s*$|title="
)


class AbsentFile(NamedTuple):
    """A word that names no file.

    Attributes:
        launch: The command.
        word: The word.
        lookup: Where the file was looked for.
        is_program: Otherwise it is a config.
        module: Its dotted name, if it is a module.
    """

    launch: LaunchCommand
    word: Word
    lookup: Lookup
    is_program: bool
    module: str = ""

    @property
    def name(self) -> str:
        return os.path.basename(self.lookup.tried[0])


class MissingFiles:
    def __init__(self, places: Places, history: FileHistory) -> None:
        self._places, self._history = places, history

    def findings(self, absent: list[AbsentFile]) -> Iterator[tuple[AbsentFile, Finding]]:
        """git is asked once, for all of them."""
        absent = [each for each in absent if each.lookup.tried and not is_made(each.launch, each.name)]
        paths = {path for each in absent for path in each.lookup.tried}
        elsewhere = self._history.not_in_the_tree(paths)
        absent = [each for each in absent if elsewhere.isdisjoint(each.lookup.tried)]
        gone = self._history.removals({path for each in absent for path in each.lookup.tried})
        for each in absent:
            if evidence := self._evidence(each, gone):
                yield each, self._finding(each, evidence)

    def _evidence(self, absent: AbsentFile, gone: dict[str, str]) -> str | None:
        lookup, written = absent.lookup, absent.word.text
        if lookup.elsewhere and (not absent.is_program or self._is_visited(absent)):
            return None  # a program may look for its configs in a folder of its own
        for path in lookup.tried:
            if path in gone:
                return f"commit {gone[path]} has deleted or moved it" if gone[path] else "the last commit still has it"
        if lookup.elsewhere:
            return None
        if absent.module:
            package = absent.module.partition(".")[0]
            return f"`{package}` is this project's own package" if self._is_in_own_package(absent) else None
        if "/" in os.path.normpath(written) and len(self._places.named(absent.name)) == 1 and self._is_near(absent):
            return "the project has one file of that name, in another folder"
        return None

    def _is_visited(self, absent: AbsentFile) -> bool:
        """Whether the page names the folder in which the path is right, or several programs have that path."""
        if len(absent.lookup.elsewhere) > 1:
            return True
        folder = re.escape(os.path.basename(os.path.dirname(absent.lookup.elsewhere[0])))
        naming = rf"cd \S*{folder}\b"
        if absent.launch.script.is_page and absent.word.text == absent.name:
            naming += rf"|\b{folder}[/\\`]"
        return re.search(naming, absent.launch.script.text) is not None

    def _is_near(self, absent: AbsentFile) -> bool:
        """Whether the path starts in a folder that holds the other file too, so that it is no path of the reader's."""
        [other] = self._places.named(absent.name)
        parts = [part for part in os.path.normpath(absent.word.text).split(os.sep) if part != os.pardir]
        depth = 2 if os.path.isabs(absent.word.text) else len(parts)
        firsts = (os.sep.join(path.split(os.sep)[: 1 - depth]) for path in absent.lookup.tried if depth > 1)
        return any(other.startswith(first + os.sep) or (absent.is_program and os.path.isdir(first)) for first in firsts)

    def _is_in_own_package(self, absent: AbsentFile) -> bool:
        """A compiled module has no source file, and protobuf's are generated."""
        if "_pb2" in absent.module:
            return False
        depth = absent.module.count(".")
        if any(glob.glob(f"{glob.escape(path.removesuffix('.py'))}.*") for path in absent.lookup.tried):
            return False
        packages = (os.sep.join(path.split(os.sep)[:-depth]) for path in absent.lookup.tried if depth)
        return any(os.path.isfile(os.path.join(package, "__init__.py")) for package in packages)

    def _finding(self, absent: AbsentFile, evidence: str) -> Finding:
        written = absent.word.text.replace(START, os.curdir)
        written = self._shown(written) if os.path.isabs(written) else written
        noun = "module" if absent.module else "program" if absent.is_program else "config"
        meant = self._meant(absent)
        if meant and absent.module:
            meant = ".".join(meant.removesuffix(".py").removeprefix("src/").split(os.sep))
        remedy = f"did you mean `{meant}`?" if meant else "name a file that the project has, or remove the command"
        message = f"there is no {noun} `{written}`"
        code = "missing-program" if absent.is_program else "missing-config"
        return Finding(code, "error", message, absent.word.span, remedy, [evidence])  # type: ignore[arg-type]

    def _meant(self, absent: AbsentFile) -> str | None:
        if same_name := self._places.named(absent.name):
            parts = {part for path in absent.lookup.tried for part in self._shown(path).split(os.sep)}
            return max(map(self._shown, same_name), key=lambda path: (len(parts & {*path.split(os.sep)}), -len(path)))
        for folder in filter(os.path.isdir, map(os.path.dirname, absent.lookup.tried)):
            if near := closest(absent.name, sorted(os.listdir(folder)), 0.75):
                return self._shown(os.path.join(folder, near))
        return None

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self._places.top)


def is_made(launch: LaunchCommand, name: str) -> bool:
    """Whether the script makes a file of this name, or the page tells its reader to."""
    script = launch.script
    if name in script.written:
        return True
    if not script.is_page or (
        name.endswith(".py") and "/" in launch.program.text and launch.program.text.endswith(name)
    ):
        return False
    befores = (line.partition(name)[0] for line in script.text.split("\n") if name in line and " --" not in line)
    return any(map(_TOLD_TO_MAKE.search, befores))
