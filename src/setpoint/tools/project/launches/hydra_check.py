"""Holds a command's overrides to the Hydra tree, with the root and the options that the command picks."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from setpoint.argv.words import Token, Word
from setpoint.diagnostics.report import Finding
from setpoint.dialects.hydra.dialect import Hydra
from setpoint.dialects.hydra.grammar import DIR, NAME, PATH
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.store import SourceStore
from setpoint.engine.loader import Loader
from setpoint.tools.project.launches.engine_findings import Checked, at_words
from setpoint.tools.project.launches.flag_check import FlagCheck
from setpoint.tools.project.launches.hydra_words import OWN_FLAGS, sorted_words
from setpoint.tools.project.launches.missing import Absent
from setpoint.tools.project.launches.places import Lookup, Places
from setpoint.tools.project.programs import Entry
from setpoint.tools.project.tracing.flags import Flag, FlagSet
from setpoint.tools.project.tracing.readings import FlagReading, HydraReading, Program
from setpoint.tools.project.trees import ConfigFolder, Forest
from setpoint.tools.project.written_keys import WrittenKeys
from setpoint.tools.shell.placeholders import is_placeholder
from setpoint.tools.shell.scripts import Launch
from setpoint.tools.shell.text import OPEN

NO_TREE = "of a Hydra program whose tree or root is not known"

_FLAGS = FlagSet(flags={name: Flag((name,)) for name in OWN_FLAGS})
_SWEEP = re.compile(r"""[^\[{"'$]*,|\w+\(|.*[\]}"'],[\[{"']""")
_TAKEN_BY_HYDRA = re.compile(r"is a whole section|is not the group|` was an? ")  # only setpoint refuses these
_REFUSED_BY_HYDRA = re.compile(r"exists already|^the value of|has another value|cannot change between")


class _Tree(NamedTuple):
    loader: Loader
    store: SourceStore
    written: WrittenKeys


class HydraCheck:
    """`loader` has the project's files and options."""

    def __init__(self, forest: Forest, places: Places, loader: Loader) -> None:
        self._forest, self._places, self._loader = forest, places, loader
        self._tree = cache(self._read_tree)

    def check(self, launch: Launch, name: str, program: Program, reading: HydraReading) -> Checked:
        words = sorted_words(launch.arguments)
        flag_check = FlagCheck(name, program, FlagReading(_FLAGS, reading.takes_flags), is_page=launch.script.is_page)
        checked = Checked(list(flag_check.findings(words.flags)))
        entry = self._entry(reading)
        folder = entry and self._folder(launch, entry, words.locating.get(PATH))
        root = words.locating[NAME].text if NAME in words.locating else entry and entry.root
        further = self._places.file(launch, words.locating[DIR].text).found[:1] if DIR in words.locating else None
        if not (entry and folder and root) or OPEN in root or further == ():
            return checked._replace(unchecked=NO_TREE)
        root = root.removesuffix(".yaml")
        tree = self._tree(entry.script, folder, root)
        files = [
            os.path.abspath(os.path.join(each, f"{root}.yaml"))
            for each in (folder, *(further or ()), *tree.store.folders)
        ]
        if not any(map(os.path.isfile, files)) and not tree.store.is_schema(root):
            lookup = Lookup(tried=(os.path.normpath(files[0]),))
            absent = [Absent(launch, words.locating[NAME], lookup, is_program=False)] if NAME in words.locating else []
            return checked._replace(absent=absent, unchecked=NO_TREE)
        given = words.overrides + (words.flags if reading.takes_flags else [])
        return self._of_overrides(
            launch, tree, folder, [*([Word(f"{DIR}={further[0]}")] if further else []), *given], checked
        )

    def _entry(self, reading: HydraReading) -> Entry | None:
        script = self._forest.workspace.spelt(reading.script)
        entries = (each for each in self._forest.programs.entries if each.script == script)
        return next((each for each in entries if each.line == reading.line), None)

    def _folder(self, launch: Launch, entry: Entry, given: Word | None) -> str | None:
        """To Hydra, a relative `--config-path` starts at the program."""
        if given is None:
            return entry.folder
        if os.path.isabs(given.text):
            return next(map(self._forest.workspace.spelt, self._places.file(launch, given.text).found), None)
        return None if OPEN in given.text else self._forest.programs.folder_for(entry.script, given.text)

    def _read_tree(self, script: str, folder: str, root: str) -> _Tree:
        tree = self._tree_for(script, folder)
        store = self._forest.store_for(tree)
        location = Location("" if folder == os.curdir else folder, root, job_name="main")
        return _Tree(self._loader.replace(dialect=Hydra(location, store)), store, WrittenKeys(tree))

    def _tree_for(self, script: str, folder: str) -> ConfigFolder:
        """With what this program alone stores."""
        around = self._forest.trees.get(folder) or self._forest.above(os.path.join(folder, "")) or ConfigFolder(folder)
        return replace(around, folder=folder, scripts={script: self._forest.programs.texts[script]})

    def _of_overrides(self, launch: Launch, tree: _Tree, folder: str, given: list[Word], checked: Checked) -> Checked:
        words, open_values, is_whole = [], [], True
        for word in given:
            token = Token(word)
            value = token.value.text if token.value else ""
            is_open = (
                OPEN in value
                or bool(_SWEEP.match(value))
                or (launch.script.is_page and is_placeholder(value, of_hydra=True))
            )
            if OPEN in token.name or (is_open and self._is_group(token.name, folder, tree)):
                is_whole &= launch.is_passed_on(word)
            elif is_open:
                words.append(Word(f"{token.name}=???", word.span))
                open_values.append(word)
            elif (
                token.value
                or word.text.startswith(("~", "--"))
                or token.is_flag
                or (words[-1:] and words[-1].text.startswith("--"))
            ):
                words.append(word)
        request = tree.loader.parse(words)
        request.layers.clear()
        merged = tree.loader.merge(request)
        found = [
            each
            for each in at_words(merged.report.findings, words, open_values)
            if self._counts(each, launch, tree, is_whole)
        ]
        if unread := [
            ".".join((*path, "")) for path in merged.selection.unread
        ]:  # what is stored there may have any key
            found = [each for each in found if not launch.written_at(each.at).lstrip("+~").startswith(tuple(unread))]
        is_composed = not (merged.report.incomplete or merged.report.aborted) or bool(found)
        unchecked = None if is_composed else "of a Hydra program whose tree does not compose with what is known"
        return Checked(checked.findings + found, redactor=merged.notes.redactor, unchecked=unchecked)

    def _is_group(self, key: str, folder: str, tree: _Tree) -> bool:
        name = key.lstrip("+~").partition("@")[0]
        folders = (os.path.join(each, name) for each in (folder, *tree.store.folders))
        return "@" in key or "/" in key or tree.store.is_group(name) or any(map(os.path.isdir, folders))

    def _counts(self, finding: Finding, launch: Launch, tree: _Tree, is_whole: bool) -> bool:
        """Unless the command `is_whole`, an open word may pick an option or add a key."""
        if finding.code == "unknown-key":
            key = re.findall(r"[\w-]+", launch.written_at(finding.at))
            if launch.script.is_page and any(is_placeholder(part.lower()) for part in key):
                return False
            return is_whole or not any(map(tree.written.has, key[-1:]))
        if finding.code == "missing-option":
            return not launch.script.is_page or "did you mean" in (finding.help or "")
        if finding.code == "bad-command":
            return (
                is_whole
                and bool(_REFUSED_BY_HYDRA.search(finding.message))
                and not (launch.script.is_page and "value of" in finding.message)
            )
        if finding.code == "invalid-value":
            return not _TAKEN_BY_HYDRA.search(finding.message)
        return is_whole and finding.code in ("unknown-group", "bad-defaults")
