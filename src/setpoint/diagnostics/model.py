"""The public face of a mistake: its origin, its description, its text, and the exceptions that carry them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from setpoint.diagnostics.text import cells, printable

Severity = Literal["error", "warning"]


_COLOURS = {"error": "1;31", "warning": "1;33", "frame": "34", "help": "1;36"}
_WINDOW = 120


class Record:
    """A value class over `__slots__`. Defining a dataclass costs half a millisecond of every launch."""

    __slots__: tuple[str, ...] = ()

    def _public(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__ if not name.startswith("_")}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._public() == other._public()

    def __hash__(self) -> int:
        return hash(tuple(self._public().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._public().items())})"


class Origin(Record):
    """The place that set a value.

    Attributes:
        source: A file's path, or a description such as `flag --steps`, `env TRAIN_SEED` or `default`.
        line: The line in the file, from 1. None where the source is not a file.
        column: The column in that line, from 1, or None.
    """

    __slots__ = ("source", "line", "column", "_via")  # noqa: RUF023 (the order of the repr)

    def __init__(self, source: str, line: int | None = None, column: int | None = None, *, _via: str = "") -> None:
        self.source = source
        self.line = line
        self.column = column
        self._via = _via

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.source, self.line, self.column) if part is not None)


class Detail:
    """What the text report adds to a diagnostic's headline."""

    __slots__ = ("excerpt", "help", "length", "notes")

    def __init__(
        self,
        excerpt: tuple[str, int, int] | None = None,
        notes: Iterable[str] = (),
        help: str | None = None,
        length: int = 0,
    ) -> None:
        self.length = length  # of its span. The quoted line may differ from the file's, where a secret is masked
        self.excerpt = excerpt  # the quoted line, and the start and width of its underline
        self.notes = tuple(notes)
        self.help = help


class Diagnostic(Record):
    """One mistake or warning. `str()` gives its full report.

    Attributes:
        code: A stable name for the kind of mistake, such as `unknown-key`.
        severity: `error` or `warning`.
        message: A headline that makes sense alone.
        origin: Where it is, or None if it has no one place.
    """

    __slots__ = ("code", "severity", "message", "origin", "_detail")  # noqa: RUF023 (the order of the repr)

    def __init__(
        self,
        code: str,
        severity: Severity,
        message: str,
        origin: Origin | None = None,
        *,
        _detail: Detail | None = None,
    ) -> None:
        self.code = code
        self.severity = severity
        self.message = message
        self.origin = origin
        self._detail = _detail or Detail()

    def __str__(self) -> str:
        return render([self])


class ConfigError(Exception):
    """The configuration has mistakes.

    Attributes:
        diagnostics: Every error and warning of the run, in the order of their sources.
    """

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return render(self.diagnostics)

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of setpoint's own frames."""
        return str(self).splitlines()


class Invalid(ValueError):
    """Raise this in `__post_init__` or a validator to reject a combination of values.

    Args:
        message: What is wrong.
        *fields: The fields at fault, dotted for a nested one. The report shows where each was set.
    """

    def __init__(self, message: str, *fields: str) -> None:
        super().__init__(message)
        self.fields = fields


def render(diagnostics: Iterable[Diagnostic], *, colour: bool = False) -> str:
    return "\n\n".join(_render(diagnostic, colour) for diagnostic in diagnostics)


def located(origin: Origin) -> str:
    return f"{origin} ({origin._via})" if origin._via else str(origin)


def _render(diagnostic: Diagnostic, colour: bool) -> str:
    def paint(text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if colour else text

    origin, detail = diagnostic.origin, diagnostic._detail
    headline = paint(f"{diagnostic.severity}[{diagnostic.code}]", diagnostic.severity)
    lines = [f"{headline}: {printable(diagnostic.message)}"]
    gutter = " " * (len(str(origin.line)) if origin and detail.excerpt else 1)
    if origin and not (diagnostic.code == "invalid" and detail.notes):
        lines.append(f"{gutter}{paint('-->', 'frame')} {printable(located(origin))}")
    if origin and detail.excerpt:
        before, span, after = map(printable, _clipped(*detail.excerpt))
        underline = " " * cells(before) + paint("^" * max(1, cells(span)), diagnostic.severity)
        lines.append(f"{paint(f'{origin.line} |', 'frame')} {before}{span}{after}".rstrip())
        lines.append(f"{gutter} {paint('|', 'frame')} {underline}")
    lines += [f"  {printable(note)}".rstrip() for note in detail.notes]
    if detail.help:
        lines.append(f"{paint('help', 'help')}: {printable(detail.help)}")
    return "\n".join(lines)


def _clipped(line: str, start: int, width: int) -> tuple[str, str, str]:
    before, span, after = line[:start], line[start : start + width], line[start + width :]
    if len(line) <= _WINDOW:
        return before, span, after
    side = _WINDOW // 3
    if len(span) > side:
        span, after = span[:side], "..."
    return (
        before if len(before) <= side else "..." + before[-side:],
        span,
        after if len(after) <= side else after[:side] + "...",
    )
