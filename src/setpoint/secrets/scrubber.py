"""Finds known secrets inside other text, and masks them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

MASK = "***"
LEFT_OUT = "<secret-left-out>"  # stands for a credential in a saved config
DISTINCTIVE = 6  # characters; a shorter secret would also match ordinary words

_FEW = 200  # up to this many secrets, searching for each is faster than trying every position

Key = tuple[str, ...]  # the path of a value
Stretch = tuple[int, int]


class Credentials:
    """A text, and the places of the credentials in it."""

    def __init__(self, text: str, places: list[Stretch]) -> None:
        self.text = text
        self.places = places
        self.parts = [text[start:end] for start, end in places]


class Scrubber:
    """A growing set of secret texts. A search takes about as long for many of them as for a few.

    Args:
        below: Another scrubber, whose texts count too. Nothing is added to it.
    """

    def __init__(self, texts: Iterable[str] = (), below: Scrubber | None = None) -> None:
        self._below = below or None
        self._texts = set(texts)
        self._unindexed = list(self._texts)
        self._spellings: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the spellings, by their first characters

    def __bool__(self) -> bool:
        return bool(self._texts) or self._below is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts.union(self._below or ()))

    def add(self, text: str) -> None:
        if text not in self._texts:
            self._texts.add(text)
            self._unindexed.append(text)

    def update(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.add(text)

    def places(self, text: str, shortest: int = 1) -> list[Stretch]:
        """Where the text holds a secret of at least this length."""
        spellings = [spelling for spelling in self._candidates(text) if len(spelling) >= shortest]
        found = list(places_of(spellings, text))
        if self._below:
            found += self._below.places(text, shortest)
        return found

    def scrub(self, text: str, shortest: int = 1) -> str:
        return masked(text, self.places(text, shortest))

    def scrub_words(self, text: str) -> str:
        """Mask a long secret wherever it stands, and a short one only as a whole word."""
        text = self.scrub(text, DISTINCTIVE)
        return masked(text, [place for place in self.places(text) if _is_whole_word(text, place)])

    def _candidates(self, text: str) -> set[str]:
        while self._unindexed:
            for spelling in spellings_of(self._unindexed.pop()):
                self._spellings.add(spelling)
                self._lengths.setdefault(spelling[:DISTINCTIVE], set()).add(len(spelling))
        if len(self._spellings) <= _FEW:
            return self._spellings
        pieces: set[str] = set()
        for start in range(len(text)):
            lengths = self._lengths.get(text[start : start + DISTINCTIVE], ())
            pieces.update(text[start : start + length] for length in (*range(1, DISTINCTIVE), *lengths))
        return pieces & self._spellings


def _is_whole_word(text: str, place: Stretch) -> bool:
    start, end = place
    neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
    return not re.search(r"\w", neighbours)


def spellings_of(secret: str) -> list[str]:
    """As it is, and as `repr` and JSON write it."""
    import json

    if not secret:
        return []
    return [secret, repr(secret)[1:-1], json.dumps(secret)[1:-1]]


def places_of(parts: Iterable[str], text: str) -> Iterator[Stretch]:
    for part in parts:
        start = text.find(part)
        while start >= 0:
            yield start, start + len(part)
            start = text.find(part, start + 1)


def joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    """In order, with those that overlap as one."""
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def masked(text: str, stretches: Iterable[Stretch]) -> str:
    parts, done = [], 0
    for start, end in joined(stretches):
        parts += [text[done:start], MASK]
        done = end
    return "".join(parts) + text[done:]
