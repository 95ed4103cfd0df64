"""Collects the mistakes of a project's commands, and says how many were checked."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property

from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.git.history import CopiedCommit, FileHistory
from setpoint.secrets.credential_lines import credentials_in
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.declared.handoffs import Handoffs
from setpoint.tools.project.launches.config_words import config_words
from setpoint.tools.project.launches.engine_findings import Checked
from setpoint.tools.project.launches.flag_check import flag_findings
from setpoint.tools.project.launches.flag_mistakes import FlagMistakes
from setpoint.tools.project.launches.hydra_check import HydraCheck
from setpoint.tools.project.launches.missing import AbsentFile, MissingFiles, is_made
from setpoint.tools.project.launches.places import Lookup
from setpoint.tools.project.launches.programs import LaunchedPrograms, Started
from setpoint.tools.project.launches.setpoint_check import SetpointCheck
from setpoint.tools.project.memo import LISTING, SOURCE
from setpoint.tools.project.project import Project
from setpoint.tools.project.tracing.readings import (
    BY_HAND,
    FIRST_WORD,
    FlagReading,
    HydraReading,
    NoReading,
    Reading,
    TracedProgram,
)
from setpoint.tools.shell.launchers import ProgramKind
from setpoint.tools.shell.scripts import LaunchCommand, Script
from setpoint.tools.shell.text import OPEN

_ELSEWHERE = "of a program that is not found in the project"
_IN_PART = "of a program that may take further flags"
_NO_WORDS = "with no known argument"
_LEADS = {_IN_PART: "checked only the known flags", _NO_WORDS: "checked only that the program is there"}


class CommandReview:
    """`origin` is for a check of a commit's copy."""

    def __init__(
        self, project: Project, programs: LaunchedPrograms, handoffs: Handoffs, origin: CopiedCommit | None = None
    ) -> None:
        self._project, self.programs, self._places = project, programs, programs.places
        self._memo = project.workspace.memo
        self.setpoint = SetpointCheck(handoffs, self._places, project.loader)
        self._origin = origin
        self._unparsed: list[str] = []
        self._checked: dict[LaunchCommand, Checked] = {}

    @cached_property
    def hydra(self) -> HydraCheck:
        return HydraCheck(self._project.forest, self._places, self._project.loader.replace(leaves_open=True))

    def check(self, advance: Callable[[], object]) -> list[Diagnostic]:
        scripts = []
        for path in self._project.scripts:
            scripts.append(self._check_script(path))
            self._unparsed += [path] * scripts[-1].unparsed
            advance()
        return self._diagnostics(scripts)

    def check_one(self, path: str) -> list[Diagnostic]:
        """Nothing of it is kept: the list of each tree's files may be an older one."""
        script = self._project.workspace.scripts.script(self._project.workspace.spelt(path))
        vars(self).pop("hydra", None)  # it has the merges of older texts
        self._checked = {launch: self._check(launch) for launch in script.launches}
        return self._diagnostics([script])

    def _check_script(self, path: str) -> Script:
        workspace = self._project.workspace
        script = workspace.scripts.script(workspace.spelt(path))
        self._checked |= self._memo.step(
            ("commands", path),
            lambda: {launch: self._check(launch) for launch in script.launches},
            SOURCE,
            given=(script, self._project.tree_outline),
        )
        return script

    def _diagnostics(self, scripts: list[Script]) -> list[Diagnostic]:
        """A word that several commands share is one mistake."""
        self._add_missing_files()
        unique = {(each.code, each.origin): each for script in scripts for each in self._worded(script)}
        return sorted(unique.values(), key=_place)

    def _add_missing_files(self) -> None:
        """Where the program is missing, its words were held to a namesake at best."""
        absent = [each for checked in self._checked.values() for each in checked.absent]
        if not absent:
            return
        history = self._memo.get("history", lambda: FileHistory(self._places.top, self._origin), LISTING)
        for each, finding in MissingFiles(self._places, history).findings(absent):
            checked = Checked([]) if each.is_program else self._checked[each.launch]
            self._checked[each.launch] = checked._replace(findings=[*checked.findings, finding])

    def _worded(self, script: Script) -> list[Diagnostic]:
        """A line of one command may hold the secret of another."""
        checked = [self._checked[launch] for launch in script.launches]
        report, redactor = Report(), Redactor()
        report.extend([*script.cuts, *(finding for each in checked for finding in each.findings)])
        if not report.findings:
            return []
        for other in filter(None, (each.redactor for each in checked)):
            redactor.learn(other)
        for name, secret in credentials_in(script.text.split()):
            redactor.credentials.add((name,), secret)
        return report.diagnostics(redactor)

    def _check(self, launch: LaunchCommand) -> Checked:
        """Where it may run in several folders, it is right if one of their programs takes it."""
        lookup = self.programs.lookup(launch)
        absent = list(self._absent_configs(launch)) if lookup.found else []
        if lookup.tried and not launch.is_guess:
            module = launch.program.text if launch.kind is ProgramKind.MODULE else ""
            absent.append(AbsentFile(launch, launch.program, lookup, is_program=True, module=module))
        started = self.programs.started(launch, lookup)
        if not started:
            return Checked([], absent, unchecked=_ELSEWHERE)
        if all(word.text == OPEN for word in launch.arguments):
            return Checked([], absent, unchecked=_NO_WORDS)
        tried = []
        for each in started:
            tried.append(self._held_to(launch, each))
            if not tried[-1].findings:
                break
        checked = tried[0] if tried[-1].findings else tried[-1]
        if _is_of_another_program(launch, lookup, checked, absent):
            return Checked([], absent, unchecked=_ELSEWHERE)
        return checked._replace(absent=[*absent, *checked.absent])

    def _absent_configs(self, launch: LaunchCommand) -> Iterator[AbsentFile]:
        for given in (*config_words(launch.arguments), *config_words(launch.launcher_words)):
            lookup = self._places.file(launch, given.word.text)
            if lookup.tried and (given.flag or not given.word.text.endswith(".json")):
                yield AbsentFile(launch, given.word, lookup, is_program=False)

    def _held_to(self, launch: LaunchCommand, started: Started) -> Checked:
        program = self.programs.program(started)
        name = launch.program.text if started.function else os.path.relpath(started.path, self._places.top)
        tried = [self._read_by(reading, launch, name, program) for reading in _readings_for(launch, program)]
        return min(tried, key=lambda each: (len(each.findings), each.unchecked is None))

    def _read_by(self, reading: Reading, launch: LaunchCommand, name: str, program: TracedProgram) -> Checked:
        if isinstance(reading, NoReading):
            return Checked([], unchecked=reading.reason)
        if isinstance(reading, HydraReading):
            return self.hydra.check(launch, name, program, reading)
        if not isinstance(reading, FlagReading):
            return self.setpoint.check(launch, reading)
        if reading.flags.is_opaque:
            return Checked([], unchecked=None if FIRST_WORD in reading.config_flags else BY_HAND.reason)
        mistakes = FlagMistakes(launch.script, name, program, reading)
        findings = flag_findings(launch.arguments, reading.flags, mistakes, keeps_unknown=reading.keeps_unknown)
        is_open = reading.keeps_unknown or reading.flags.is_open or "--" in reading.flags.open_prefixes
        return Checked(findings, unchecked=_IN_PART if is_open else None)

    def summary(self) -> list[str]:
        outcomes: dict[str | None, list[LaunchCommand]] = {}
        for launch, checked in self._checked.items():
            if launch.kind is not ProgramKind.SHELL or checked.findings:
                outcomes.setdefault(checked.unchecked, []).append(launch)
        lines = [f"checked: {counted(len(outcomes.pop(None)), 'command')}"] if None in outcomes else []
        for why, launches in sorted(outcomes.items(), key=lambda item: -len(item[1])):
            lead, first = _LEADS.get(str(why), "not checked"), launches[0]
            place = f"{first.script.source.name}:{first.line}"
            lines.append(f"{lead}: {counted(len(launches), 'command')} {why}, such as {place}")
        if self._unparsed:
            what = f"{counted(len(self._unparsed), 'script')} or {'block' if len(self._unparsed) == 1 else 'blocks'}"
            lines.append(f"not checked: {what} that cannot be read as shell, such as in {self._unparsed[0]}")
        return lines


def _is_of_another_program(launch: LaunchCommand, lookup: Lookup, checked: Checked, absent: list[AbsentFile]) -> bool:
    """A name such as `train.py` may stand for the reader's own, or another project's. Then few of the words suit."""
    name = os.path.basename(launch.program.text)
    is_plain_name = launch.program.text == name and name.removesuffix(".py").isalpha()
    is_doubtful = launch.is_guess or OPEN in launch.program.text or is_made(launch, name)
    is_doubtful |= is_plain_name and not lookup.found
    is_doubtful |= launch.script.is_page and any(not each.is_program for each in absent)
    named = sum(word.text.startswith("-") or "=" in word.text for word in launch.arguments)
    return is_doubtful and 3 * len(checked.findings) > named


def _readings_for(launch: LaunchCommand, program: TracedProgram) -> list[Reading]:
    """A program that reads a file in the place of its flags does so only if it is given one first."""
    of_files = [each for each in program.readings if isinstance(each, FlagReading) and FIRST_WORD in each.config_flags]
    if not of_files or not launch.arguments[0].text.startswith("-"):
        return program.readings
    return [each for each in program.readings if each not in of_files] or [BY_HAND]


def _place(found: Diagnostic) -> tuple[str, int, int]:
    origin = found.origin
    return (origin.source, origin.line or 0, origin.column or 0) if origin else ("", 0, 0)
