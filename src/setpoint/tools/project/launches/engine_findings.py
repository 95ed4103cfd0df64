"""What the check of one command gives, and which of the engine's findings are about the command."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from setpoint.argv.words import Word
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.launches.missing import AbsentFile


class Checked(NamedTuple):
    """What came of one command.

    Attributes:
        findings: Its mistakes.
        absent: The files that it names and that are not there.
        redactor: It knows the secrets among its words.
        unchecked: Why its words were not all held to the program, as in `NoReading`.
    """

    findings: list[Finding]
    absent: Sequence[AbsentFile] = ()
    redactor: Redactor | None = None
    unchecked: str | None = None


def at_words(findings: Iterable[Finding], words: list[Word], open_values: list[Word]) -> list[Finding]:
    """The errors that are placed in these words. Of one whose value is open, only an unknown key counts.

    A mistake in a command does not keep the check itself from working, so it is no `bad-argument`.
    """
    kept = []
    for finding in findings:
        at = finding.at
        if at is None or finding.severity != "error" or not any(_holds(word, at) for word in words):
            continue
        if finding.code == "unknown-key" or not any(_holds(word, at) for word in open_values):
            kept.append(finding.replace(code="bad-command") if finding.code == "bad-argument" else finding)
    return kept


def _holds(word: Word, at: Span) -> bool:
    span = word.span
    if span is None or (span.line, span.source.name) != (at.line, at.source.name):
        return False
    return span.column <= at.column <= span.column + span.length
