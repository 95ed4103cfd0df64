"""Answers the editor's questions about a point in a file."""

from __future__ import annotations

import re

from setpoint.argv.words import Word
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.nodes import KeyPath
from setpoint.tools.server.command_completion import command_offers
from setpoint.tools.server.command_view import CommandView, key_of, word_at
from setpoint.tools.server.config_completion import ConfigCompletion
from setpoint.tools.server.config_view import ConfigView, Spot, writers_of
from setpoint.tools.server.declarations import bare_names, declaration_around
from setpoint.tools.server.hover_text import as_markdown, callee_markdown
from setpoint.tools.server.offers import Offer
from setpoint.tools.server.outline import cursor_at
from setpoint.tools.server.references import Wanted, places_that_set
from setpoint.tools.server.session import ProjectSession
from setpoint.tools.server.texts import FileText, Point
from setpoint.tools.shell.snippets import kind_of

_NAME = re.compile(r"\w+")


class Question:
    """Each method raises ConfigError where the project cannot be checked at all."""

    def __init__(self, session: ProjectSession, path: str, text: FileText, point: Point) -> None:
        self._session, self._path, self._text, self._point = session, path, text, point

    def _config(self) -> ConfigView | None:
        checker = self._session.checker(self._path)
        return (
            ConfigView(checker, self._path, checker.load_of(self._path))
            if self._path in checker.project.kinds
            else None
        )

    def _command(self) -> tuple[CommandView, Word] | None:
        if not kind_of(self._path):
            return None
        scripts = self._session.checker(self._path).project.workspace.scripts
        found = word_at(scripts.script(self._path), self._point)
        return (CommandView(self._session.checker(), found[0]), found[1]) if found else None

    def _key(self, view: ConfigView, spot: Spot | None) -> KeyPath | None:
        """That of the reference under the cursor, or else the spot's own."""
        return view.referred(self._text, self._point) or (spot.path if spot else None)

    def package(self) -> KeyPath | None:
        """None for a file that is no config."""
        view = self._config()
        return view.package if view else None

    def hover(self) -> str | None:
        """In Markdown."""
        if view := self._config():
            spot = view.spot(self._point)
            if spot and (callees := view.callees(spot)):
                return callee_markdown(callees[0])
            key = self._key(view, spot)
            setting = view.setting(key) if key else None
        else:
            command = self._command()
            setting = command[0].setting(command[0].setting_word(command[1])) if command else None
        return as_markdown(setting) if setting and (setting.steps or setting.declared) else None

    def definition(self) -> list[Span]:
        if view := self._config():
            return self._definition_in_config(view)
        if command := self._command():
            return self._definition_in_command(*command)
        return []

    def _definition_in_config(self, view: ConfigView) -> list[Span]:
        """A key that nothing declares leads to the first file that sets it."""
        if key := view.referred(self._text, self._point):
            return writers_of(view.result, key)[-1:] or _as_list(view.shapes.place_at(key))
        spot = view.spot(self._point)
        if spot and spot.is_key:
            return _as_list(view.shapes.place_at(spot.path)) or writers_of(view.result, spot.path)[:1]
        if spot and (callees := view.callees(spot)):
            return [Span(callee.module.source, callee.line) for callee in callees]
        return _as_list(view.file_at(self._text, self._point))

    def _definition_in_command(self, view: CommandView, word: Word) -> list[Span]:
        assert word.span
        is_on_name = "=" in word.text and self._point.column < word.span.column + word.text.index("=")
        file = view.file_of(word)
        if file and not is_on_name:
            return [file]
        word = view.setting_word(word)
        if declared := view.declared(word):
            return [declared.at]
        result = view.result
        return _as_list(file) or (writers_of(result, view.path_of(word))[:1] if result and key_of(word) else [])

    def references(self, *, with_declaration: bool) -> list[Span]:
        wanted = self._wanted()
        if wanted is None:
            return []
        found = places_that_set(self._session.whole_checker(), wanted, self._session.edited)
        return [*(_as_list(wanted.declared_at) if with_declaration else ()), *found]

    def _wanted(self) -> Wanted | None:
        if view := self._config():
            key = self._key(view, view.spot(self._point))
            return Wanted.of(key, view.declared(key)) if key else None
        if command := self._command():
            launch, word = command[0], command[0].setting_word(command[1])
            if flag := launch.flag_of(word):
                return Wanted(bare_names(flag.names), (), flag.at, flag.names) if flag.at else None
            key = launch.path_of(word)
            return Wanted.of(key, launch.declared(word)) if key else None
        if not self._path.endswith(".py"):
            return None
        line, name = self._point.line + 1, self._text.match_around(_NAME, self._point)
        if declared := declaration_around(self._session.checker().project.code, self._path, line):
            return Wanted.of((), declared)
        return Wanted([name[0]], (), Span(Source(self._path), line)) if name else None  # a parameter, or yacs's key

    def completion(self) -> tuple[str, list[Offer]]:
        """The text before the cursor that an offer replaces, and the offers."""
        path, text, point = self._path, self._text, self._point
        view = self._config()
        if view is None:
            return command_offers(self._session.checker(path), path, text, point) if kind_of(path) else ("", [])
        cursor = cursor_at(path, text, point)
        if cursor is None:
            return "", []
        completion = ConfigCompletion(view, cursor, text, point)
        for mended in () if completion.is_informed else completion.mended_texts():
            with self._session.pretending(path, mended):
                other = self._config()
                if other and other.parses:
                    return cursor.typed, ConfigCompletion(other, cursor, text, point).offers()
        return cursor.typed, completion.offers()


def _as_list(span: Span | None) -> list[Span]:
    return [span] if span else []
