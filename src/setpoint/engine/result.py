"""What decoding gives, and what a whole load gives. These are plain data, and start no stage."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import Span
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Navigator
from setpoint.engine.options import Frozen
from setpoint.formats.nodes import KeyPath, ScalarNode, is_within
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED
from setpoint.secrets.redactor import Redactor


class Computation:
    """One computed value: how it was written, what went into it, and what came out."""

    def __init__(self, node: ScalarNode, path: KeyPath, report: Report) -> None:
        self.node = node
        self.path = path
        self.value: Any = FAILED
        self.inputs: list[KeyPath] = []
        self.report = report  # its own, because a trial may be the first to ask for the value
        self.height = 1  # of the longest chain of computed values that ends in this one
        self.is_word = False  # the text of a variable, to be read as if it stood on the command line
        self.uses_run_folder = False
        self.is_open = False  # it depends on what only the program can tell

    @property
    def template(self) -> str:
        return self.node.text


class Computations(dict[KeyPath, Computation]):
    def sources_of(self, path: KeyPath) -> set[KeyPath]:
        """The computed values at a key or below it, and all that went into them, at any remove."""
        found: set[KeyPath] = set()
        wanted = {path}
        while wanted:
            new = {at for at in self.keys() - found if is_within(at, wanted)}
            found |= new
            wanted = {used for at in new for used in self[at].inputs}
        return found

    def computed_from(self, paths: set[KeyPath]) -> dict[KeyPath, str]:
        """Each value that these went into, at any remove, with the template that gives it."""
        found: dict[KeyPath, str] = {}
        while paths:
            around = {path[:end] for path in paths for end in range(len(path))}
            new = {
                path: work.template
                for path, work in self.items()
                if path not in found and any(used in around or is_within(used, paths) for used in work.inputs)
            }
            found |= new
            paths = set(new)
        return found

    def with_run_folder(self) -> set[KeyPath]:
        """The values that the run's folder went into."""
        direct = {path for path, work in self.items() if work.uses_run_folder}
        return direct | self.computed_from(direct).keys()


class Decoded(Frozen):
    """Nothing changes one.

    Attributes:
        merged: With the findings and the notes of decoding too.
        draft: The values, before any class of the program's saw them. None if the load ended early.
        is_raw: Computed values and targets are as they were written.
        open_values: The places of the values that were left as written, for the program to fill.
    """

    merged: Merged
    draft: Any
    is_raw: bool = False
    computations: Computations = Computations()
    open_values: frozenset[Span] = frozenset()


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
        return Navigator(self.merged.replace(root=self.merged.visible_root))

    @cached_property
    def redactor(self) -> Redactor:
        """It also knows each credential that was given, the overridden ones too.

        They are looked for only once something is shown or stored, which a plain launch does not do.
        """
        from setpoint.engine.given_texts import TextWalk, flag_ranks

        redactor = self.merged.notes.redactor.fork()
        finder = redactor.credentials
        walk = TextWalk(self.options.cache, lambda: bool(finder.at))
        ranks = flag_ranks(self.options.catalog.root)
        for start, tree in [((), self.merged.visible_root), *self.merged.overridden, ((), self.draft)]:
            finder.note(walk.texts(tree, start), ranks)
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
