"""The way out of the engine: what one load found. It is plain data, and starts no stage."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Finding, Report
from setpoint.engine.decoded import Decoded
from setpoint.engine.navigation import Navigator
from setpoint.schema.sections import Draft
from setpoint.secrets.redactor import Redactor


class Result:
    """`api.saving.snapshots` makes it into data that can be shown or stored.

    Attributes:
        merged: The tree and its history, with the notes of all the stages.
        draft: The decoded values, before any class of the program's saw them. None if the load ended early.
        value: The program's object, if it was constructed.
        report: The findings as they are shown. A partial load only warns of some of those in `merged.report`.
    """

    def __init__(self, decoded: Decoded, value: Any = None, report: Report | None = None) -> None:
        self.decoded = decoded
        self.merged = decoded.merged
        self.options = decoded.merged.options
        self.draft = decoded.draft
        self.value = value
        self.report = report or decoded.merged.report

    @cached_property
    def navigator(self) -> Navigator:
        """For the config's own keys, without the dialect's hidden ones."""
        return Navigator(self.merged._replace(root=self.merged.visible_root))

    @cached_property
    def redactor(self) -> Redactor:
        """It also knows each credential that was given, the overridden ones too.

        They are looked for only once something is shown or stored, which a plain launch does not do.
        """
        from setpoint.engine.given_texts import TextWalk

        redactor = self.merged.notes.redactor.fork()
        finder = redactor.credentials
        walk = TextWalk(self.options.cache, finder.at)
        for start, tree in [((), self.merged.visible_root), *self.merged.overridden, ((), self.draft)]:
            finder.note(walk.texts(tree, start))
        if finder.at:
            finder.follow(self.decoded.computations.values())
        return redactor

    def diagnostics(self, findings: Iterable[Finding] | None = None) -> list[Diagnostic]:
        """Its own, or these findings, with its secrets masked."""
        report = self.report if findings is None else self.report.with_only(findings)
        if not report.findings:
            return []
        return report.diagnostics(self.redactor)

    def check(self) -> None:
        """Raise ConfigError if there are errors."""
        if self.report.failed():
            raise ConfigError(self.diagnostics()) from None

    @property
    def is_call(self) -> bool:
        """Whether the schema is a function, so that the value holds its arguments."""
        return isinstance(self.draft, Draft) and self.draft.section.is_function
