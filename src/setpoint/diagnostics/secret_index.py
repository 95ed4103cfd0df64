"""Look-ups for the redactor, whose cost does not depend on how many secrets there are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from setpoint.diagnostics.credentials import masked
from setpoint.diagnostics.model import DISTINCTIVE

_Path = tuple[str, ...]


class Overlay(MutableSet[_Path]):
    """Another set's paths and some of its own, without a copy."""

    def __init__(self, below: set[_Path], own: set[_Path]) -> None:
        self.below = below
        self.own = own

    @classmethod
    def _from_iterable(cls, paths: Iterable[Any]) -> set[Any]:
        return set(paths)

    def __contains__(self, path: object) -> bool:
        return path in self.below or path in self.own

    def __bool__(self) -> bool:
        return bool(self.below or self.own)

    def __iter__(self) -> Iterator[_Path]:
        return iter({*self.below, *self.own})

    def __len__(self) -> int:
        return len({*self.below, *self.own})

    def add(self, path: _Path) -> None:
        self.own.add(path)

    def update(self, paths: Iterable[_Path]) -> None:
        self.own.update(paths)

    def discard(self, path: _Path) -> None:
        raise TypeError("a secret stays secret")


class _Reader:
    """Follows one set as it grows."""

    def __init__(self) -> None:
        self._seen: set[Any] = set()
        self._position = 0

    def unseen(self, items: set[Any]) -> set[Any]:
        added = getattr(items, "added", ())
        fresh, self._position = set(added[self._position :]) - self._seen, len(added)
        if len(self._seen) + len(fresh) != len(items):  # some came in by another way than `add`
            fresh = items - self._seen
        self._seen |= fresh
        return fresh


class SecretIndex:
    def __init__(self) -> None:
        self._paths, self._texts = _Reader(), _Reader()
        self._prefixes: set[_Path] = set()
        self._spellings: set[str] = set()  # each long secret, and the way that `repr` writes it
        self._lengths: dict[str, set[int]] = {}  # of the spellings, by their first characters

    def has_path_within(self, paths: set[_Path], container: _Path) -> bool:
        for path in self._paths.unseen(paths):
            self._prefixes.update(path[:end] for end in range(len(path) + 1))
        return container in self._prefixes

    def scrub(self, secrets: set[str], text: str, shortest: int) -> str:
        """A long secret is masked wherever it stands, and a short one only as a whole word."""
        for secret in self._texts.unseen(secrets):
            for spelling in (secret, repr(secret)[1:-1]) if len(secret) >= DISTINCTIVE else ():
                self._spellings.add(spelling)
                self._lengths.setdefault(spelling[:DISTINCTIVE], set()).add(len(spelling))
        text = masked(text, self._long_secrets(text))
        return masked(text, _short_secrets(secrets, text, shortest)) if shortest < DISTINCTIVE else text

    def _long_secrets(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(len(text) - DISTINCTIVE + 1):
            for length in self._lengths.get(text[start : start + DISTINCTIVE], ()):
                if start + length <= len(text) and text[start : start + length] in self._spellings:
                    yield start, start + length


def _short_secrets(secrets: set[str], text: str, shortest: int) -> Iterator[tuple[int, int]]:
    ends = {match.start() for match in re.finditer(r"(?!\w)", text)}
    for start in (match.start() for match in re.finditer(r"(?<!\w)", text)):
        for end in range(start + max(shortest, 1), start + DISTINCTIVE):
            if end in ends and text[start:end] in secrets:
                yield start, end
