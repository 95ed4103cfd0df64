"""Holds a Hydra program's command to Hydra's own flags, and finds the tree and the root that it picks."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache

from setpoint.argv.words import Word
from setpoint.dialects.hydra.dialect import Hydra
from setpoint.dialects.hydra.grammar import DIR, NAME, PATH
from setpoint.dialects.hydra.location import Location
from setpoint.engine.loader import Loader
from setpoint.tools.project.launches.engine_findings import Checked
from setpoint.tools.project.launches.flag_check import flag_findings
from setpoint.tools.project.launches.flag_mistakes import FlagMistakes
from setpoint.tools.project.launches.hydra_overrides import OverrideCheck, ProgramTree
from setpoint.tools.project.launches.hydra_words import OWN_FLAGS, HydraWords, sorted_words
from setpoint.tools.project.launches.missing import AbsentFile
from setpoint.tools.project.launches.places import Lookup, Places
from setpoint.tools.project.programs import Entry
from setpoint.tools.project.tracing.flags import Flag, FlagSet
from setpoint.tools.project.tracing.readings import FlagReading, HydraReading, TracedProgram
from setpoint.tools.project.trees import ConfigFolder, Forest
from setpoint.tools.project.written_keys import WrittenKeys
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import OPEN

_NO_DASHES = "Hydra takes a setting as `key=value`, without dashes"
_NO_TREE = "of a Hydra program whose tree or root is not known"

_FLAGS = FlagSet(flags={name: Flag((name,)) for name in OWN_FLAGS})


class HydraCheck:
    """`loader` has the project's files and options."""

    def __init__(self, forest: Forest, places: Places, loader: Loader) -> None:
        self._forest, self._places, self._loader = forest, places, loader
        self._tree = cache(self._read_tree)

    def check(self, launch: LaunchCommand, name: str, program: TracedProgram, reading: HydraReading) -> Checked:
        words = sorted_words(launch.arguments)
        mistakes = FlagMistakes(launch.script, name, program, FlagReading(_FLAGS, reading.takes_flags))
        of_flags = flag_findings(words.flags, _FLAGS, mistakes, keeps_unknown=reading.takes_flags)
        of_flags = [each if "did you mean" in (each.help or "") else each.replace(help=_NO_DASHES) for each in of_flags]
        checked = self._of_tree(launch, words, reading)
        return checked._replace(findings=of_flags + checked.findings)

    def _of_tree(self, launch: LaunchCommand, words: HydraWords, reading: HydraReading) -> Checked:
        tree, named = self.tree_of(launch, reading), words.locating.get(NAME)
        further = self._places.file(launch, words.locating[DIR].text).found[:1] if DIR in words.locating else ()
        if tree is None or (DIR in words.locating and not further):
            return Checked([], unchecked=_NO_TREE)
        self._forest.workspace.memo.note(tree.written.files)  # commands share their merges
        if not tree.file_of(tree.root, further) and not tree.store.is_schema(tree.root):
            lookup = Lookup(tried=(os.path.abspath(os.path.join(tree.folder, f"{tree.root}.yaml")),))
            return Checked([], [AbsentFile(launch, named, lookup, is_program=False)] if named else [], None, _NO_TREE)
        flags = [*(Word(f"{DIR}={each}") for each in further), *(words.flags if reading.takes_flags else ())]
        return OverrideCheck(launch, tree, words.overrides, flags).checked()

    def tree_of(self, launch: LaunchCommand, reading: HydraReading) -> ProgramTree | None:
        """With the root that the command picks, if both are known."""
        entry, locating = self._entry(reading), sorted_words(launch.arguments).locating
        folder = entry and self._folder(launch, entry, locating.get(PATH))
        root = locating[NAME].text if NAME in locating else entry and entry.root
        if not (entry and folder and root) or OPEN in root:
            return None
        return self._tree(entry.script, folder, root.removesuffix(".yaml"))

    def _entry(self, reading: HydraReading) -> Entry | None:
        script = self._forest.workspace.spelt(reading.script)
        entries = (each for each in self._forest.programs.entries if each.script == script)
        return next((each for each in entries if each.line == reading.line), None)

    def _folder(self, launch: LaunchCommand, entry: Entry, given: Word | None) -> str | None:
        """To Hydra, a relative `--config-path` starts at the program."""
        if given is None:
            return entry.folder
        if os.path.isabs(given.text):
            return next(map(self._forest.workspace.spelt, self._places.file(launch, given.text).found), None)
        return None if OPEN in given.text else self._forest.programs.folder_for(entry.script, given.text)

    def _read_tree(self, script: str, folder: str, root: str) -> ProgramTree:
        """With what this program alone stores."""
        around = self._forest.above(os.path.join(folder, "")) or ConfigFolder(folder)
        tree = replace(around, folder=folder, scripts={script: self._forest.programs.texts[script]})
        store = self._forest.store_for(tree)
        location = Location("" if folder == os.curdir else folder, root, job_name="main")
        return ProgramTree(folder, root, self._loader.replace(dialect=Hydra(location, store)), store, WrittenKeys(tree))
