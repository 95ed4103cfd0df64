"""Puts our places, findings and offers in the protocol's terms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lsprotocol import types

from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.spans import Span
from setpoint.diagnostics.text import printable
from setpoint.tools.server.answers import Question
from setpoint.tools.server.fixes import fixes_for
from setpoint.tools.server.offers import Offer, OfferKind
from setpoint.tools.server.session import ProjectSession
from setpoint.tools.server.texts import FileText, Point, Stretch

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}  # with the bytes of a column
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_KINDS = {
    OfferKind.KEY: types.CompletionItemKind.Property,
    OfferKind.CHOICE: types.CompletionItemKind.EnumMember,
    OfferKind.FILE: types.CompletionItemKind.File,
    OfferKind.FOLDER: types.CompletionItemKind.Folder,
    OfferKind.CLASS: types.CompletionItemKind.Class,
}


class ProtocolFile:
    """One file as it is now. `encoding` is the one in whose units the editor counts columns."""

    def __init__(self, session: ProjectSession, path: str, encoding: str) -> None:
        self.session, self.path = session, path
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def text(self) -> FileText:
        return FileText(self.session.text(self.path))

    def _hidden(self, line: int) -> int:
        """The width of a byte order mark that the editor has left in its text."""
        return self._width("\ufeff") if line == 0 and self.session.has_mark(self.path) else 0

    def _width(self, chars: str) -> int:
        return len(chars.encode(self._codec, "replace")) // self._unit

    def point(self, position: types.Position) -> Point:
        units = max(position.character - self._hidden(position.line), 0)
        before = self.text.line(position.line).encode(self._codec, "replace")[: units * self._unit]
        return Point(position.line, len(before.decode(self._codec, "ignore")))

    def question(self, position: types.Position) -> Question:
        return Question(self.session, self.path, self.text, self.point(position))

    def _position(self, point: Point) -> types.Position:
        before = self.text.line(point.line)[: point.column]
        return types.Position(point.line, self._hidden(point.line) + self._width(before))

    def range(self, stretch: Stretch) -> types.Range:
        return types.Range(self._position(stretch.start), self._position(stretch.end))

    def diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        detail = found._detail
        lines = [found.message, *detail.notes, *([f"help: {detail.help}"] if detail.help else [])]
        return types.Diagnostic(
            self.range(self.text.stretch_of(found)),
            "\n".join(map(printable, filter(None, lines))),
            _SEVERITIES[found.severity],
            found.code,
            source="setpoint",
        )

    def quick_fixes(self, uri: str, asked: types.Range) -> Iterator[types.CodeAction]:
        """For the findings on the lines that are asked about."""
        for found in self.session.first_look(self.path):
            if not asked.start.line <= self.text.stretch_of(found).start.line <= asked.end.line:
                continue
            package = self.question(asked.start).package()
            for index, fix in enumerate(fixes_for(found, self.path, self.text, package)):
                edit = types.WorkspaceEdit({uri: [types.TextEdit(self.range(fix.stretch), fix.new)]})
                kind, diagnostics = types.CodeActionKind.QuickFix, [self.diagnostic(found)]
                yield types.CodeAction(fix.title, kind, diagnostics, is_preferred=index == 0, edit=edit)

    def completions(self, point: Point, typed: str, offers: list[Offer]) -> Iterator[types.CompletionItem]:
        """In their own order, which is that of the declaration."""
        replaced = self.range(Stretch.on_line(point.line, point.column - len(typed), point.column))
        for index, offer in enumerate({offer.label: offer for offer in offers}.values()):
            yield types.CompletionItem(
                offer.label,
                kind=_KINDS[offer.kind],
                detail=offer.detail or None,
                documentation=offer.description or None,
                sort_text=f"{index:05}",
                text_edit=types.TextEdit(replaced, offer.text or offer.label),
            )

    def location(self, at: Span, uri: str) -> types.Location:
        """Of a place in any file, by the text that the place has."""
        text = FileText(at.source.line(at.line) or "")
        stretch = text.stretch(1, at.column, at.length)
        start, end = (self._width(text.chars[: each.column]) for each in stretch)
        line = max(at.line - 1, 0)
        return types.Location(uri, types.Range(types.Position(line, start), types.Position(line, end)))
