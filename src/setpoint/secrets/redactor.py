"""The one store of what is secret in a load."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from setpoint.secrets.scrubber import DISTINCTIVE, MASK, Key, Scrubber

if TYPE_CHECKING:
    from setpoint.secrets.finder import CredentialFinder

_LEADING_KEY = r"""[\s-]*(["']?[\w.-]+["']?\s*(:\s|=(?=\s*[^\s=]))\s*)?"""  # not the padding of base64

Excerpt = tuple[str, int, int]  # a quoted line, and the start and the width of its underline


_PUBLIC = "!"  # starts an entry which says that its key is no secret
_MARKED: WeakKeyDictionary[type, set[Key]] = WeakKeyDictionary()


def is_public_entry(entry: Key) -> bool:
    return entry[0].startswith(_PUBLIC)


def listed_secret(entries: Iterable[Key]) -> list[Key]:
    return [entry for entry in entries if not is_public_entry(entry)]


def listed_public(entries: Iterable[Key]) -> list[Key]:
    return [(entry[0].removeprefix(_PUBLIC), *entry[1:]) for entry in entries if is_public_entry(entry)]


def public_entry(key: Key) -> Key:
    return (_PUBLIC + key[0], *key[1:])


def mark_class(cls: type, entry: Key) -> None:
    """The entry holds for every instance of the class, from now on."""
    _MARKED.setdefault(cls, set()).add(entry)


def has_marked_classes() -> bool:
    return bool(_MARKED)


def marks_of(cls: type, within: Key) -> list[Key]:
    """The entries for an instance of the class that stands at this key of a config."""
    entries = [entry for base in cls.__mro__ for entry in _MARKED.get(base, ())]
    secret = [(*within, *key) for key in listed_secret(entries)]
    return secret + [public_entry((*within, *key)) for key in listed_public(entries)]


class GrowingSet(Set[Any]):
    """A set that starts with the items of another, without a copy of them."""

    def __init__(self, below: GrowingSet | None = None) -> None:
        self._own: set[Any] = set()
        self._layers: list[set[Any]] = [self._own]
        if below is not None:
            self._layers += filter(None, below._layers)

    def __contains__(self, item: object) -> bool:
        return any(item in layer for layer in self._layers)

    def __bool__(self) -> bool:
        return any(self._layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(set().union(*self._layers))

    def __len__(self) -> int:
        return len(set().union(*self._layers))

    def add(self, item: Hashable) -> None:
        self._own.add(item)

    def update(self, items: Iterable[Hashable]) -> None:
        self._own.update(items)


class Redactor:
    """Data is masked by its keys, quoted lines by their spans, and messages by the secrets' texts.

    Args:
        strict: The config can hold a secret, so any text that is not understood is masked too.
        public: The keys that hold no credential, whatever they look like.
    """

    def __init__(self, *, strict: bool = False, texts: Iterable[str] = (), public: Collection[Key] = ()) -> None:
        self.strict = strict
        self.public = public
        self._below: Redactor | None = None
        if texts:
            self.texts.update(texts)

    def fork(self) -> Redactor:
        """A redactor that knows all that this one does. What it learns stays out of this one.

        Nothing is copied, so a fork is made only when this one has learnt all that the fork needs.
        """
        other = Redactor(strict=self.strict, public=self.public)
        other._below = self
        return other

    def _inherited(self, store: str) -> Any:
        """That of the nearest redactor below which has it. Each store is made when it is first used: most never are."""
        below = self._below
        while below is not None and store not in vars(below):
            below = below._below
        return below and getattr(below, store)

    @cached_property
    def paths(self) -> GrowingSet:
        """The keys whose values are secret. `cover` adds one."""
        return GrowingSet(self._inherited("paths"))

    @cached_property
    def _holders(self) -> GrowingSet:
        """The keys that have a secret in them."""
        return GrowingSet(self._inherited("_holders"))

    @cached_property
    def nodes(self) -> GrowingSet:
        """The nodes that are secret wherever they turn up: under an alias, and once they are overridden."""
        return GrowingSet(self._inherited("nodes"))

    @cached_property
    def spans(self) -> GrowingSet:
        """The places that no report quotes."""
        return GrowingSet(self._inherited("spans"))

    @cached_property
    def texts(self) -> Scrubber:
        return Scrubber(below=self._inherited("texts"))

    @cached_property
    def credentials(self) -> CredentialFinder:
        """Finds the secrets that nobody declared. They never make the redactor strict."""
        from setpoint.secrets.finder import CredentialFinder

        inherited: CredentialFinder | None = self._inherited("credentials")
        return inherited.copy() if inherited else CredentialFinder(self.public)

    def learn(self, other: Redactor) -> None:
        """Take in the declared secrets of another reading of the same config."""
        self.strict |= other.strict
        self.spans.update(other.spans)
        self.texts.update(other.texts)
        for path in other.paths:
            self.cover(path)

    def cover(self, path: Key) -> None:
        """The value of this key is secret, with all that is in it."""
        self.paths.add(path)
        self._holders.update(path[:end] for end in range(len(path) + 1))

    def covers(self, path: Key) -> bool:
        return bool(self.paths) and any(path[:end] in self.paths for end in range(len(path) + 1))

    def cover_whole(self, path: Key) -> None:
        """Mask a whole container if it holds a secret. This is for one whose items change their keys in output."""
        if path in self._holders:
            self.cover(path)

    def scrub(self, text: str) -> str:
        """Mask the secrets in text that other code wrote, such as an exception's message."""
        return self.credentials.scrub(self.texts.scrub_words(text))

    def scrub_message(self, text: str) -> str:
        """The same for a message of our own, in which a short secret is only an ordinary word."""
        return self.credentials.scrub(self.texts.scrub(text, DISTINCTIVE))

    def excerpt(self, line: str, start: int, width: int, *, is_safe: bool, reading: str = "") -> Excerpt:
        """What may be quoted of a line.

        Args:
            is_safe: Whether the underlined text is known to be one key or value, and no declared secret.
            reading: That text with its escapes worked out.
        """
        if not self.strict:
            return self._without_credentials(line, start, start + width)

        # Only the leading key and the underlined text are known to be safe: the rest may hold a secret.
        leading = re.match(_LEADING_KEY, line)
        assert leading
        head = line[: min(start, leading.end())]
        if not is_safe or self._touches_secret(line, start, start + width, reading):
            return head + MASK, len(head), len(MASK)
        if len(head) < start:
            head += f"{MASK} "
        quoted = head + line[start : start + width]
        rest = line[start + width :].strip()
        if rest.startswith(":"):
            quoted += ":"
        if rest:
            quoted += f" {MASK}"
        return quoted, len(head), width

    def _touches_secret(self, line: str, start: int, end: int, reading: str) -> bool:
        if any(self.scrub_message(text) != text for text in (line[start:end], reading)):
            return True
        return any(first < end and start < last for first, last in self.credentials.in_line(line))

    def _without_credentials(self, line: str, start: int, end: int) -> Excerpt:
        """An underline that touches a credential takes in its whole mask."""
        for first, last in reversed(self.credentials.in_line(line)):
            line = line[:first] + MASK + line[last:]
            shift = len(MASK) - (last - first)
            if start >= last:
                start += shift
            else:
                start = min(start, first)
            if end > first:
                end = max(end, last) + shift
        return line, start, end - start
