"""Holds the command of a program that calls `setpoint.cli` to its schema, by the engine that the program uses."""

from __future__ import annotations

import os

from setpoint.argv.binder import ACTIONS, RUN_FLAGS
from setpoint.argv.words import Token, Word
from setpoint.diagnostics.report import Finding
from setpoint.engine.dialect import NATIVE
from setpoint.engine.loader import Loader
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.declared.libraries import SETPOINT, Keys, Types
from setpoint.tools.project.declared.probes import catalog_of
from setpoint.tools.project.launches.engine_findings import Checked, at_words
from setpoint.tools.project.launches.places import Places
from setpoint.tools.project.tracing.readings import SetpointReading
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import OPEN

_NO_SCHEMA = "of a program whose schema is not in its source"
_OWN_GRAMMAR = {"dialect", "hydra"}
_OF_VALUES = ("invalid-value", "out-of-range")


class SetpointCheck:
    """`loader` has the project's files and options."""

    def __init__(self, handoffs: Handoffs, places: Places, loader: Loader) -> None:
        self._handoffs, self._places, self._loader = handoffs, places, loader

    def check(self, launch: LaunchCommand, reading: SetpointReading) -> Checked:
        handoff = self.handoff(reading)
        loader = handoff and self.loader_for(handoff.section)
        if handoff is None or loader is None or reading.options & _OWN_GRAMMAR:
            return Checked([], unchecked=_NO_SCHEMA)
        words = [word for word in launch.arguments if OPEN not in Token(word).name or word.text == OPEN]
        open_values = [word for word in words if _is_open(word, launch)]
        request = loader.parse(words, actions=(*ACTIONS, *(RUN_FLAGS if "run_dir" in reading.options else ())))
        files = [self._places.file(launch, str(layer)).found[:1] for layer in request.layers]
        request.layers = [os.path.relpath(path) for found in files for path in found if os.path.isfile(path)]
        # A file or a preset that is not known may choose another class for a section.
        is_whole = len(request.layers) == len(files) and reading.options.isdisjoint(("presets", "default", "files"))
        request.findings = [each.replace(skips_input=False) for each in request.findings]
        result = loader.decode(loader.merge(request))
        if any(each.code == "unknown-key" for each in result.report.findings):  # a probe gives it no hint
            loader = loader.replace(is_probe=False)
            result = loader.decode(loader.merge(request))
        found = at_words(result.report.findings, words, open_values)
        return Checked([each for each in found if _counts(each, launch, handoff, is_whole)], redactor=result.redactor)

    def loader_for(self, schema: Section) -> Loader | None:
        catalog = catalog_of(schema)
        if catalog is None:
            return None
        return self._loader.replace(NATIVE, catalog=catalog, environment={}, leaves_open=True, is_probe=True)

    def handoff(self, reading: SetpointReading) -> Handoff | None:
        own = self._handoffs.made_in([reading.script], SETPOINT.name)
        named = [each for each in own if each.section.name == reading.schema] or own
        return named[0] if len(named) == 1 else None


def _is_open(word: Word, launch: LaunchCommand) -> bool:
    value = word.text.partition("=")[2] or word.text
    return launch.script.leaves_open(value, has_lists=True) and not value.startswith("--")


def _counts(finding: Finding, launch: LaunchCommand, handoff: Handoff, is_whole: bool) -> bool:
    written = launch.written_at(finding.at)
    if finding.code == "unknown-key":
        is_certain = is_whole or "." not in written or finding.meant_for is not None
        return is_certain and handoff.keys is Keys.REFUSED
    if finding.code in _OF_VALUES:
        return handoff.types is Types.ALL
    if finding.code == "bad-command":
        return written.startswith("-") or not (launch.script.is_page or "presets" in handoff.options)
    return finding.code in ("removed-key", "fixed-setting", "conflicting-keys")
