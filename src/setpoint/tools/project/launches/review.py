"""Collects the mistakes of a project's commands, and says how many were checked."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Finding, Report
from setpoint.git.history import CopiedCommit, History
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.declared.handoffs import Handoffs
from setpoint.tools.project.launches.config_words import config_words
from setpoint.tools.project.launches.engine_findings import Checked
from setpoint.tools.project.launches.flag_check import FlagCheck
from setpoint.tools.project.launches.hydra_check import HydraCheck
from setpoint.tools.project.launches.missing import Absent, MissingFiles, is_made
from setpoint.tools.project.launches.places import Lookup
from setpoint.tools.project.launches.programs import LaunchedPrograms, Started
from setpoint.tools.project.launches.setpoint_check import SetpointCheck
from setpoint.tools.project.project import Project
from setpoint.tools.project.tracing.readings import (
    BY_HAND,
    FIRST_WORD,
    FlagReading,
    HydraReading,
    NoReading,
    Program,
    Reading,
)
from setpoint.tools.shell.launchers import Kind
from setpoint.tools.shell.scripts import Launch
from setpoint.tools.shell.text import OPEN

_ELSEWHERE = "of a program that is not found in the project"
_IN_PART = "of a program that may take further flags"


class CommandReview:
    """`origin` is for a check of a commit's copy."""

    def __init__(
        self, project: Project, programs: LaunchedPrograms, handoffs: Handoffs, origin: CopiedCommit | None = None
    ) -> None:
        self._project, self._programs, self._places = project, programs, programs.places
        self._setpoint = SetpointCheck(handoffs, self._places, project.loader)
        self._origin = origin
        self._unparsed: list[str] = []
        self._outcomes: dict[Launch, str | None] = {}

    @cached_property
    def _hydra(self) -> HydraCheck:
        return HydraCheck(self._project.forest, self._places, self._project.loader.replace(leaves_open=True))

    def check(self, advance: Callable[[], object]) -> list[Diagnostic]:
        """A word that several commands share is one mistake."""
        found: dict[Launch | str, list[Diagnostic]] = {}
        absent: list[Absent] = []
        for path in self._project.scripts:
            script = self._project.workspace.scripts.script(self._project.workspace.spelt(path))
            self._unparsed += [path] * script.unparsed
            found[path] = _worded(script.cuts)
            for launch in script.launches:
                checked = self._check(launch)
                found[launch] = _worded(checked.findings, checked.redactor)
                absent += checked.absent
                if launch.kind is not Kind.SHELL:
                    self._outcomes[launch] = checked.unchecked
            advance()
        if absent:
            history = History(self._places.top, self._origin)
            for each, finding in MissingFiles(self._places, history).findings(absent):
                found[each.launch] = [*(() if each.is_program else found[each.launch]), *_worded([finding])]
        unique = {(each.code, each.origin): each for diagnostics in found.values() for each in diagnostics}
        return sorted(unique.values(), key=_place)

    def _check(self, launch: Launch) -> Checked:
        """Where it may run in several folders, it is right if one of their programs takes it."""
        lookup = self._programs.lookup(launch)
        absent = list(self._absent_configs(launch)) if lookup.found else []
        if lookup.tried and not launch.is_guess:
            module = launch.program.text if launch.kind is Kind.MODULE else ""
            absent.append(Absent(launch, launch.program, lookup, is_program=True, module=module))
        started = self._programs.started(launch, lookup)
        if not started:
            return Checked([], absent, unchecked=_ELSEWHERE)
        if all(map(launch.is_passed_on, launch.arguments)):
            return Checked([], absent)
        tried = []
        for each in started:
            tried.append(self._held_to(launch, each))
            if not tried[-1].findings:
                break
        checked = tried[0] if tried[-1].findings else tried[-1]
        if _is_of_another_program(launch, lookup, checked, absent):
            return Checked([], absent, unchecked=_ELSEWHERE)
        return checked._replace(absent=[*absent, *checked.absent])

    def _absent_configs(self, launch: Launch) -> Iterator[Absent]:
        for given in (*config_words(launch.arguments), *config_words(launch.launcher_words)):
            lookup = self._places.file(launch, given.word.text)
            if lookup.tried and (given.flag or not given.word.text.endswith(".json")):
                yield Absent(launch, given.word, lookup, is_program=False)

    def _held_to(self, launch: Launch, started: Started) -> Checked:
        program = self._programs.program(started)
        name = launch.program.text if started.function else os.path.relpath(started.path, self._places.top)
        tried = [self._read_by(reading, launch, name, program) for reading in _readings_for(launch, program)]
        return min(tried, key=lambda each: (len(each.findings), each.unchecked is None))

    def _read_by(self, reading: Reading, launch: Launch, name: str, program: Program) -> Checked:
        if isinstance(reading, NoReading):
            return Checked([], unchecked=reading.reason)
        if isinstance(reading, HydraReading):
            return self._hydra.check(launch, name, program, reading)
        if not isinstance(reading, FlagReading):
            return self._setpoint.check(launch, reading)
        if reading.flags.is_opaque:
            return Checked([], unchecked=None if FIRST_WORD in reading.config_flags else BY_HAND.reason)
        findings = list(FlagCheck(name, program, reading, is_page=launch.script.is_page).findings(launch.arguments))
        is_open = reading.keeps_unknown or reading.flags.is_open or "--" in reading.flags.open_prefixes
        return Checked(findings, unchecked=_IN_PART if is_open else None)

    def summary(self) -> list[str]:
        counts = Counter(self._outcomes.values())
        examples = {why: launch.program.span for launch, why in reversed(self._outcomes.items())}
        lines = [f"checked: {counted(counts.pop(None), 'command')}"] if None in counts else []
        for why, count in counts.most_common():
            lead = "checked only the known flags" if why == _IN_PART else "not checked"
            at = examples[why]
            lines.append(
                f"{lead}: {counted(count, 'command')} {why}" + (f", such as {at.source.name}:{at.line}" if at else "")
            )
        if self._unparsed:
            what = f"{counted(len(self._unparsed), 'script')} or {'block' if len(self._unparsed) == 1 else 'blocks'}"
            lines.append(f"not checked: {what} whose shell syntax is not understood, such as in {self._unparsed[0]}")
        return lines


def _is_of_another_program(launch: Launch, lookup: Lookup, checked: Checked, absent: list[Absent]) -> bool:
    """A name such as `train.py` may stand for the reader's own, or another project's. Then few of the words suit."""
    name = os.path.basename(launch.program.text)
    is_plain_name = launch.program.text == name and name.removesuffix(".py").isalpha()
    is_doubtful = OPEN in launch.program.text or (is_plain_name and not lookup.found) or is_made(launch, name)
    is_doubtful |= launch.script.is_page and any(not each.is_program for each in absent)
    named = sum(word.text.startswith("-") or "=" in word.text for word in launch.arguments)
    return is_doubtful and 3 * len(checked.findings) > named


def _readings_for(launch: Launch, program: Program) -> list[Reading]:
    """A program that reads a file in the place of its flags does so only if it is given one first."""
    of_files = [each for each in program.readings if isinstance(each, FlagReading) and FIRST_WORD in each.config_flags]
    if not of_files or not launch.arguments[0].text.startswith("-"):
        return program.readings
    return [each for each in program.readings if each not in of_files] or [BY_HAND]


def _worded(findings: list[Finding], redactor: Redactor | None = None) -> list[Diagnostic]:
    report = Report()
    report.extend(findings)
    return report.diagnostics(redactor)


def _place(found: Diagnostic) -> tuple[str, int, int]:
    origin = found.origin
    return (origin.source, origin.line or 0, origin.column or 0) if origin else ("", 0, 0)
