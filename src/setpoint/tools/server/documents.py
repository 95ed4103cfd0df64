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
from setpoint.tools.server.offers import Kind, Offer
from setpoint.tools.server.session import Session
from setpoint.tools.server.texts import Point, Stretch, Text

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}  # with the bytes of a column
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_KINDS = {
    Kind.KEY: types.CompletionItemKind.Property,
    Kind.CHOICE: types.CompletionItemKind.EnumMember,
    Kind.FILE: types.CompletionItemKind.File,
    Kind.FOLDER: types.CompletionItemKind.Folder,
    Kind.CLASS: types.CompletionItemKind.Class,
}


class Document:
    """One file as it is now. `encoding` is the one in whose units the editor counts columns."""

    def __init__(self, session: Session, path: str, encoding: str) -> None:
        self.session, self.path, self._encoding = session, path, encoding
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def text(self) -> Text:
        return Text(self.session.text(self.path))

    def point(self, position: types.Position) -> Point:
        before = self.text.line(position.line).encode(self._codec, "replace")[: position.character * self._unit]
        return Point(position.line, len(before.decode(self._codec, "ignore")))

    def question(self, position: types.Position) -> Question:
        return Question(self.session, self.path, self.text, self.point(position))

    def _position(self, point: Point) -> types.Position:
        before = self.text.line(point.line)[: point.column]
        return types.Position(point.line, len(before.encode(self._codec, "replace")) // self._unit)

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
        text = Text(at.source.line(at.line) or "")
        stretch = text.stretch(1, at.column, at.length)
        start, end = (len(text.chars[: each.column].encode(self._codec, "replace")) // self._unit for each in stretch)
        line = max(at.line - 1, 0)
        return types.Location(uri, types.Range(types.Position(line, start), types.Position(line, end)))
