"""Finds and traces the program of a launch, and tells which configs are passed to which programs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from setpoint.formats.edits import CONFIG_SUFFIXES
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.links import Passing
from setpoint.tools.project.launches.config_words import ConfigWord, config_words
from setpoint.tools.project.launches.places import Lookup, Places
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.tracing.names import Names
from setpoint.tools.project.tracing.readings import FIRST_WORD, FlagReading, Reading, SetpointReading, TracedProgram
from setpoint.tools.project.tracing.tracer import traced
from setpoint.tools.project.workspace import Workspace
from setpoint.tools.shell.launchers import ProgramKind
from setpoint.tools.shell.scripts import LaunchCommand

_MOST_NAMESAKES = 3
_LONGEST_ENDING = 100
_SUFFIX = re.compile(r"\.(?:ya?ml|json|toml|py)\b")
_ENDING = re.compile(r"(?:\$\w++|(?<![\w.$-]))([\w.-]++)\Z")


class Started(NamedTuple):
    """A program that a launch may start. `function` is that of a console script."""

    path: str
    function: str | None = None


class LaunchedPrograms:
    def __init__(self, code: Code, workspace: Workspace) -> None:
        self._workspace, self._memo = workspace, workspace.memo
        self.places = self._memo.get("places", lambda: Places(code), SOURCE)
        self._names = self._memo.get("names", lambda: Names(code), SOURCE)
        self.passings = cache(self._passings)

    def lookup(self, launch: LaunchCommand) -> Lookup:
        if launch.kind is ProgramKind.CONSOLE:
            script = self._workspace.scripts.console_scripts[launch.program.text]
            return Lookup(self.places.module(launch, script.module, script.folder or os.curdir).found)
        find = self.places.module if launch.kind is ProgramKind.MODULE else self.places.file
        return find(launch, launch.program.text)

    def started(self, launch: LaunchCommand, lookup: Lookup) -> list[Started]:
        """The likeliest first. A page may leave out the folder of a program."""
        paths = lookup.found or (lookup.elsewhere if len(lookup.elsewhere) <= _MOST_NAMESAKES else ())
        script = (
            self._workspace.scripts.console_scripts[launch.program.text] if launch.kind is ProgramKind.CONSOLE else None
        )
        return [Started(path, script.function if script else None) for path in paths if path.endswith(".py")]

    def program(self, started: Started) -> TracedProgram:
        path = self._workspace.spelt(started.path)
        return self._memo.get(started, lambda: traced(self._names, path, started.function), SOURCE)

    def _passings(self, config: str) -> list[Passing]:
        """One for each program that a command gives this file to."""
        passings: dict[Started, Passing] = {}
        for launch, given in self._launches_given(os.path.abspath(config)):
            lookup = self.lookup(launch)
            for started in self.started(launch, lookup) if len(lookup.found) == 1 else ():
                program = self.program(started)
                library = next(filter(None, (_reader(each, given) for each in program.readings)), "")
                if library or started not in passings:
                    passings[started] = Passing(tuple(program.files), library, launch.program.span)
        return list(passings.values())

    def read_configs(self) -> Iterator[str]:
        """Those that a command passes, and that a library is seen to read."""
        scripts = (script for script in self._workspace.scripts.all if self._endings_in(script))
        for path in dict.fromkeys(path for script in scripts for path in self._configs_of(script)):
            self._memo.pause()
            if not path.endswith(".py") and any(each.library for each in self.passings(path)):
                yield self._workspace.spelt(path)

    def _launches_given(self, config: str) -> Iterator[tuple[LaunchCommand, ConfigWord]]:
        """Only the scripts that write out the end of its name are parsed."""
        name = os.path.basename(config)
        scripts = {script for start in range(len(name)) for script in self._by_ending.get(name[start:], ())}
        return (each for script in sorted(scripts) for each in self._configs_of(script).get(config, ()))

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        scripts: dict[str, list[str]] = {}
        for script in self._workspace.scripts.all:
            for ending in self._endings_in(script):
                scripts.setdefault(ending, []).append(script)
        return scripts

    def _endings_in(self, script: str) -> set[str]:
        return self._memo.get(("endings", script), lambda: _endings(self._workspace.text(script)))

    def _configs_of(self, script: str) -> dict[str, list[tuple[LaunchCommand, ConfigWord]]]:
        def find() -> dict[str, list[tuple[LaunchCommand, ConfigWord]]]:
            launches: dict[str, list[tuple[LaunchCommand, ConfigWord]]] = {}
            for launch in self._workspace.scripts.script(script).launches:
                for given in config_words(launch.arguments):
                    for path in self.places.file(launch, given.word.text).found[:1]:
                        launches.setdefault(path, []).append((launch, given))
            return launches

        self._memo.pause()
        return self._memo.get(("configs", script), find, SOURCE)


def _endings(text: str) -> set[str]:
    """Of the names of files in a text that names a config, as far as no variable stands for them."""
    if not any(suffix in text for suffix in CONFIG_SUFFIXES):
        return set()
    endings = set()
    for suffix in _SUFFIX.finditer(text):
        name = _ENDING.search(text, max(suffix.start() - _LONGEST_ENDING, 0), suffix.end())
        endings.add(name[1].lstrip("-") if name else suffix[0])  # as in `${1:-run.yaml}`
    return endings


def _reader(reading: Reading, given: ConfigWord) -> str:
    """The library that reads this word's file into the program's classes, if one does."""
    if isinstance(reading, SetpointReading):
        return "setpoint" if given.flag in (FIRST_WORD, "--config", "--cfg") else ""
    return reading.library if isinstance(reading, FlagReading) and given.flag in reading.config_flags else ""
