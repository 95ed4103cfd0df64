"""Collects the mistakes of one load or command."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic, Origin, Severity
from setpoint.diagnostics.spans import Source, Span
from setpoint.secrets.redactor import Excerpt, Redactor

if TYPE_CHECKING:
    from setpoint.diagnostics.codes import Code

MAX_FINDINGS = 1000


class Fatal(Exception):
    """A mistake after which an input cannot be worked on. Whoever catches it adds the finding to a report."""

    def __init__(
        self, code: Code, message: str, at: Span | None = None, help: str | None = None, notes: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.finding = Finding(code, "error", message, at, help, notes, skips_input=True)


class NotAllowed(Exception):
    """A name in a config gives no callable that the program allows."""

    def __init__(self, code: Code, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.help = help


def refusal(code: Code, message: str, help: str | None = None, at: Span | None = None) -> ConfigError:
    """The exception for a single mistake that is found outside a run."""
    report = Report()
    report.error(code, message, at, help)
    return ConfigError(report.diagnostics())


def missing_extra(message: str, extra: str) -> ConfigError:
    return refusal("missing-extra", message, f'in the clone of setpoint, run `pip install ".[{extra}]"`')


class Finding:
    """A diagnostic whose text is not final, since the load's secrets are known only at its end."""

    __slots__ = ("absent", "at", "code", "help", "meant_for", "message", "missing", "notes", "severity", "skips_input")

    def __init__(
        self,
        code: Code,
        severity: Severity,
        message: str,
        at: Span | None = None,
        help: str | None = None,
        notes: Iterable[str] = (),
        *,
        skips_input: bool = False,
        missing: tuple[str, ...] | None = None,
        meant_for: tuple[str, ...] | None = None,
        absent: tuple[str, ...] | None = None,
    ) -> None:
        self.code = code
        self.severity = severity
        self.message = message
        self.at = at
        self.help = help
        self.notes = tuple(notes)
        self.skips_input = skips_input  # some input was left unread
        self.missing = missing  # the key that has no value
        self.meant_for = meant_for  # the key that a misspelt one was probably meant to be
        self.absent = absent  # the key that a reference did not find

    def replace(self, **changes: Any) -> Finding:
        """A changed copy. A file's findings are shared by every load that reads the file."""
        return Finding(**{name: getattr(self, name) for name in self.__slots__} | changes)


class Report:
    """A list of findings that only grows. Work whose findings may not count is given a `trial` report."""

    def __init__(self, tolerate: Collection[str] = ()) -> None:
        self.findings: list[Finding] = []
        self.tolerate = tolerate
        self.errors = 0
        self.incomplete = False  # some input was left unread, so a missing value proves nothing
        self.aborted = False  # a fatal mistake ended the work, so no later stage runs
        self._earlier = 0  # the findings of the report that this is a trial of
        self._routes: dict[tuple[str, str], str] = {}
        self.sources: dict[str, Source] = {}  # the files that were read

    def copy(self) -> Report:
        """For the next stage to go on in."""
        other = Report(self.tolerate)
        vars(other).update(vars(self))
        other.findings, other._routes, other.sources = list(self.findings), dict(self._routes), dict(self.sources)
        return other

    def trial(self) -> Report:
        """An empty report for the same load. To keep its findings, pass them to `extend`."""
        trial = Report(self.tolerate)
        trial.incomplete, trial._earlier = self.incomplete, self._earlier + len(self.findings)
        return trial

    def with_only(self, findings: Iterable[Finding]) -> Report:
        """A report on the same load with other findings."""
        other = Report(self.tolerate)
        other._routes = self._routes
        other.extend(findings)
        return other

    def error(
        self, code: Code, message: str, at: Span | None = None, help: str | None = None, notes: Iterable[str] = ()
    ) -> None:
        self.add(Finding(code, "error", message, at, help, notes))

    def warn(
        self, code: Code, message: str, at: Span | None = None, help: str | None = None, notes: Iterable[str] = ()
    ) -> None:
        self.add(Finding(code, "warning", message, at, help, notes))

    def skip(
        self, code: Code, message: str, at: Span | None = None, help: str | None = None, notes: Iterable[str] = ()
    ) -> None:
        """An error that leaves part of the input unread."""
        self.add(Finding(code, "error", message, at, help, notes, skips_input=True))

    def add(self, finding: Finding) -> None:
        if finding.code in self.tolerate:
            finding = finding.replace(severity="warning", skips_input=False, meant_for=None)
        self.findings.append(finding)
        self.errors += finding.severity == "error"
        self.incomplete |= finding.skips_input

    def abort(self, finding: Finding) -> None:
        self.add(finding)
        self.aborted = True

    def extend(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.add(finding)

    def failed(self) -> bool:
        return self.errors > 0

    def is_full(self) -> bool:
        """Whether further findings will not be shown, so that a costly hint would be wasted."""
        return self._earlier + len(self.findings) > MAX_FINDINGS

    def causes(self) -> list[Finding]:
        """The findings, without each missing value that a misspelt key explains."""
        meant = {finding.meant_for for finding in self.findings if finding.meant_for}
        return [finding for finding in self.findings if finding.missing not in meant]

    def note_route(self, source: Source, via: str) -> None:
        """Say how this load reached a file. The source itself knows only how it was reached the first time."""
        self._routes.setdefault((source.name, source.via), via)
        self.sources[source.name] = source

    def origin(self, at: Span) -> Origin:
        origin = at.origin
        origin._via = self._routes.get((at.source.name, at.source.via), at.source.via)
        if first := (at.source.first_origins or {}).get(at.line):
            origin._via = f"first set by {first}"
        return origin

    def diagnostics(self, redactor: Redactor | None = None) -> list[Diagnostic]:
        """The findings in reading order, each mistake once."""
        if not self.findings:
            return []
        sources: dict[str, int] = {}

        def position(finding: Finding) -> tuple[int, ...]:
            at = finding.at
            if at is None or finding.code == "invalid":
                return (2,)
            return (1, at.source.rank, sources.setdefault(at.source.name, len(sources)), at.line, at.column)

        # An alias or a shared base brings one node to several keys; its mistake is still one.
        unique: dict[object, Finding] = {}
        for finding in self.causes():
            unique.setdefault((finding.code, finding.at or finding), finding)
        ordered = sorted(unique.values(), key=position)
        if len(ordered) > MAX_FINDINGS:
            rest = ordered[MAX_FINDINGS:]
            severity: Severity = "error" if any(finding.severity == "error" for finding in rest) else "warning"
            summary = f"{len(rest):,} more findings are left out; the limit is {MAX_FINDINGS:,}"
            ordered[MAX_FINDINGS:] = [Finding("limit", severity, summary)]
        redactor = redactor or Redactor()
        return list(dict.fromkeys(self._worded(finding, redactor) for finding in ordered))

    def check(self, redactor: Redactor | None = None) -> list[Diagnostic]:
        """Raise `ConfigError` if there are errors, and otherwise return the warnings."""
        if self.failed():
            raise ConfigError(self.diagnostics(redactor)) from None
        return self.diagnostics(redactor)

    def _worded(self, finding: Finding, redactor: Redactor) -> Diagnostic:
        at, scrub = finding.at, redactor.scrub_message
        excerpt = None
        if at and finding.code != "invalid":  # a rejected combination lists its fields in the notes instead
            excerpt = _excerpt(at, redactor, understood=finding.code != "syntax")
        detail = Detail(
            excerpt, map(scrub, finding.notes), finding.help and scrub(finding.help), at.length if at else 0
        )
        origin = self.origin(at) if at else None
        if origin and not origin.line:  # a misplaced word may have been taken for a flag or a file
            origin.source = redactor.credentials.scrub(origin.source)
        return Diagnostic(finding.code, finding.severity, scrub(finding.message), origin, _detail=detail)


def _excerpt(at: Span, redactor: Redactor, *, understood: bool) -> Excerpt | None:
    line = at.source.line(at.line)
    if line is None:
        return None
    start = len(line) - len(line.lstrip())
    if at.column:
        start = min(at.column - 1, len(line))
    width = 1
    if 0 < at.length <= len(line) - start and (at.is_scalar or not redactor.strict):
        width = at.length
    is_safe = understood and type(at) is not Span and at not in redactor.spans
    return redactor.excerpt(line, start, width, is_safe=is_safe, reading=getattr(at, "text", ""))
