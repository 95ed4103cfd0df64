"""The secrets of one config that nobody declared."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

from setpoint.diagnostics import credentials
from setpoint.diagnostics.credentials import SHORTEST_FORM, UNMISTAKABLE, Stretch
from setpoint.diagnostics.model import LEFT_OUT

_Path = tuple[str, ...]


class CredentialFinder:
    """Judges a value by its key and its form, and by the credentials that it has been told of.

    Args:
        public: The keys that are said to be no secret.

    Attributes:
        texts: The credentials that can be masked in any message.
        at: The credentials that a key was given, in any layer.
    """

    def __init__(self, public: Collection[_Path] = ()) -> None:
        self.public = public
        self.texts: set[str] = set()
        self.at: dict[_Path, set[str]] = {}
        self._long: dict[str, set[str]] = {}  # those that count in any value, by their first characters

    @cached_property
    def variables(self) -> dict[str, str]:
        """A variable that holds each credential, by its value."""
        found = credentials.in_environment()
        for text in found:
            self._spread(text)
        return found

    def add(self, path: _Path, text: str) -> None:
        if text and text != LEFT_OUT:
            self.at.setdefault(path, set()).add(text)
            if credentials.is_distinctive(text):
                self.texts.add(text)
            self._spread(text)

    def _spread(self, text: str) -> None:
        if len(text) >= UNMISTAKABLE and credentials.is_distinctive(text):
            self._long.setdefault(text[:UNMISTAKABLE], set()).add(text)

    def is_public(self, path: _Path) -> bool:
        return any(path[: len(key)] == key for key in self.public)

    def within(self, path: _Path, text: str, *, by_name: bool = True) -> list[Stretch]:
        """Where the value of a key holds credentials, in order."""
        if self.public and self.is_public(path):
            return []
        if len(text) < SHORTEST_FORM and not credentials.rank_at(path) and path not in self.at:  # most values
            return []
        if by_name and credentials.is_credential(credentials.rank_at(path), text):
            return [(0, len(text))]
        found = list(credentials.forms_in(text))
        known = [LEFT_OUT, *self._copies(text)] if len(text) >= UNMISTAKABLE else []
        found += credentials.places_of(known, text)
        if not found and path in self.at:  # a short password may also be the name of the user
            found += credentials.places_of(self.at[path], text)
        return credentials.joined(found) if found else found

    def _copies(self, text: str) -> list[str]:
        if not self.variables and not self._long:
            return []
        starts: Collection[str] = self._long
        if len(starts) > len(text):
            starts = {text[start : start + UNMISTAKABLE] for start in range(len(text))}
        return [copy for start in starts for copy in self._long.get(start, ()) if copy in text]

    def shown(self, path: _Path, text: str) -> str:
        return credentials.masked(text, self.within(path, text))

    def scrub(self, text: str) -> str:
        """For a message."""
        return credentials.masked(text, [*credentials.forms_in(text, self._names()), *self._known(text)])

    def in_line(self, line: str) -> list[Stretch]:
        """For a line of a file."""
        from setpoint.diagnostics.credential_lines import in_lines

        return credentials.joined([*in_lines(line, public=self._names()), *self._known(line)])

    def _names(self) -> list[str]:
        return [key[-1] for key in self.public]

    def _known(self, text: str) -> list[Stretch]:
        short = (each for each in self.texts if len(each) < UNMISTAKABLE)
        return list(credentials.places_of([*self._copies(text), *short], text))
