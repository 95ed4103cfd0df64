"""What a saved config has in the place of a secret, so that a rerun gets the secret again or refuses."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from setpoint.secrets.credentials import rank_at
from setpoint.secrets.finder import CredentialFinder
from setpoint.secrets.scrubber import DISTINCTIVE, LEFT_OUT, Credentials, Key


class Variable(NamedTuple):
    name: str


class OtherKey(NamedTuple):
    path: Key


Piece = str | Variable | OtherKey  # text, or a reference


def copies_of(secrets: Iterable[tuple[Key, str]], texts: Iterable[tuple[Key, str]]) -> dict[Key, list[Piece]]:
    """Each text that holds a declared secret where no reference put it, with that secret's key in its place."""
    homes = {text: path for path, text in secrets if len(text) >= DISTINCTIVE}
    if not homes:
        return {}
    longest_first = sorted(homes, key=len, reverse=True)
    pattern = re.compile("({})".format("|".join(map(re.escape, longest_first))))
    found: dict[Key, list[Piece]] = {}
    for path, text in texts:
        pieces: list[Piece] = list(pattern.split(text))
        if len(pieces) > 1:
            pieces[1::2] = [OtherKey(homes[str(secret)]) for secret in pieces[1::2]]
            found[path] = pieces
    return found


class StandIns:
    """For the credentials of one config. Without `has_references`, its files can refer to nothing."""

    def __init__(self, found: Mapping[Key, Credentials], finder: CredentialFinder, *, has_references: bool) -> None:
        self._found = found
        self._finder = finder
        self._has_references = has_references

    def pieces(self, path: Key) -> list[Piece]:
        """Each credential becomes a reference that gives it again, or else the mark that a rerun refuses."""
        text = self._found[path].text
        pieces: list[Piece] = []
        done = 0
        for start, end in self._found[path].places:
            pieces += [text[done:start], self._stand_in(text[start:end], path)]
            done = end
        return [*pieces, text[done:]]

    def _stand_in(self, credential: str, path: Key) -> Piece:
        if not self._has_references:
            return LEFT_OUT
        if credential in self._finder.variables:
            return Variable(self._finder.variables[credential])
        home = self._homes.get(credential, path)
        if home == path:
            return LEFT_OUT
        is_whole = self._found[path].text == credential
        if is_whole and rank_at(path) >= rank_at(home):
            return LEFT_OUT
        return OtherKey(home)

    @cached_property
    def _homes(self) -> dict[str, Key]:
        """The key under which a rerun is given each credential, so that its copies follow."""
        homes = {}
        for path in sorted(self._found, key=rank_at):
            found = self._found[path]
            if found.parts == [found.text] and found.text != LEFT_OUT:
                homes[found.text] = path
        return homes
