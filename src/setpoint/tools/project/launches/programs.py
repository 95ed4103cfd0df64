"""Finds and traces the program of a launch, and tells which configs are passed to which programs."""

from __future__ import annotations

import os
from functools import cache, cached_property
from typing import NamedTuple

from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.links import Passing
from setpoint.tools.project.launches.config_words import ConfigWord, config_words
from setpoint.tools.project.launches.places import Lookup, Places
from setpoint.tools.project.tracing.names import Names
from setpoint.tools.project.tracing.readings import FIRST_WORD, FlagReading, Reading, SetpointReading, TracedProgram
from setpoint.tools.project.tracing.tracer import traced
from setpoint.tools.shell.launchers import ProgramKind
from setpoint.tools.shell.scripts import LaunchCommand

_MOST_NAMESAKES = 3


class Started(NamedTuple):
    """A program that a launch may start. `function` is that of a console script."""

    path: str
    function: str | None = None


class LaunchedPrograms:
    def __init__(self, code: Code) -> None:
        self.places, self._workspace = Places(code), code.workspace
        self._names = Names(code)
        self.program = cache(self._trace)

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

    def _trace(self, started: Started) -> TracedProgram:
        return traced(self._names, self._workspace.spelt(started.path), started.function)

    def passings(self, config: str) -> list[Passing]:
        """One for each program that a command gives this file to."""
        passings: dict[Started, Passing] = {}
        for launch, given in self._by_config.get(os.path.abspath(config), []):
            lookup = self.lookup(launch)
            for started in self.started(launch, lookup) if len(lookup.found) == 1 else ():
                program = self.program(started)
                library = next(filter(None, (_reader(each, given) for each in program.readings)), "")
                if library or started not in passings:
                    passings[started] = Passing(tuple(program.files), library, launch.program.span)
        return list(passings.values())

    def read_configs(self) -> list[str]:
        """Those that a command passes, and that a library is seen to read."""
        paths = (path for path in self._by_config if not path.endswith(".py"))
        return [self._workspace.spelt(path) for path in paths if any(each.library for each in self.passings(path))]

    @cached_property
    def _by_config(self) -> dict[str, list[tuple[LaunchCommand, ConfigWord]]]:
        launches: dict[str, list[tuple[LaunchCommand, ConfigWord]]] = {}
        for launch in self._workspace.scripts.launches_with(".yaml", ".yml", ".json", ".toml"):
            for given in config_words(launch.arguments):
                for path in self.places.file(launch, given.word.text).found[:1]:
                    launches.setdefault(path, []).append((launch, given))
        return launches


def _reader(reading: Reading, given: ConfigWord) -> str:
    """The library that reads this word's file into the program's classes, if one does."""
    if isinstance(reading, SetpointReading):
        return "setpoint" if given.flag in (FIRST_WORD, "--config", "--cfg") else ""
    return reading.library if isinstance(reading, FlagReading) and given.flag in reading.config_flags else ""
