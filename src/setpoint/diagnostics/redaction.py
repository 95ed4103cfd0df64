"""The one place that knows what is secret in a load."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from setpoint.diagnostics.model import DISTINCTIVE as DISTINCTIVE
from setpoint.diagnostics.model import MASK as MASK
from setpoint.diagnostics.spans import Span

if TYPE_CHECKING:
    from setpoint.diagnostics.credential_finder import CredentialFinder
    from setpoint.diagnostics.secret_index import SecretIndex

_LEADING_KEY = r"""[\s-]*(["']?[\w.-]+["']?\s*(:\s|=(?=\s*[^\s=]))\s*)?"""  # not the padding of base64
_PUBLIC = "!"  # starts an entry of `secrets=` that says that its key is no secret

_Path = tuple[str, ...]


def listed_secret(entries: Iterable[_Path]) -> list[_Path]:
    return [entry for entry in entries if not entry[0].startswith(_PUBLIC)]


def listed_public(entries: Iterable[_Path]) -> list[_Path]:
    return [(entry[0].removeprefix(_PUBLIC), *entry[1:]) for entry in entries if entry[0].startswith(_PUBLIC)]


def public_entry(key: _Path) -> _Path:
    return (_PUBLIC + key[0], *key[1:])


class GrowingSet(set[Any]):
    """A set that lists its additions, so that an index of it can catch up without reading all of it again."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self.added: list[Any] = []

    def add(self, item: Any) -> None:
        if item not in self:
            super().add(item)
            self.added.append(item)


class Redactor:
    """Data is masked by its paths, quoted lines by their spans, and messages by the secrets' texts.

    All three sets only grow.

    Args:
        strict: The config can hold a secret, so any text that is not understood is masked too.
        public: The keys that hold no credential, whatever they look like.
    """

    def __init__(self, *, strict: bool = False, texts: Iterable[str] = (), public: Collection[_Path] = ()) -> None:
        self.strict = strict
        self.public = public
        self.paths: set[tuple[str, ...]] = GrowingSet()
        self.spans: set[Span] = set()
        self.texts: set[str] = GrowingSet(texts)
        self._parent: Redactor | None = None

    @cached_property
    def credentials(self) -> CredentialFinder:
        """The secrets that nobody declared. They never make the redactor strict."""
        from setpoint.diagnostics.credential_finder import CredentialFinder

        return CredentialFinder(self.public)

    def fork(self) -> Redactor:
        """A redactor for another value of the same config. What that value adds stays out of this one."""
        other = Redactor(strict=self.strict, public=self.public)
        if self.paths:
            from setpoint.diagnostics.secret_index import Overlay

            other.paths = cast("set[tuple[str, ...]]", Overlay(self.paths, other.paths))
            other._parent = self
        return other

    def covers(self, path: tuple[str, ...]) -> bool:
        return bool(self.paths) and any(path[:end] in self.paths for end in range(len(path) + 1))

    def cover_whole(self, path: tuple[str, ...]) -> None:
        """Mask a whole container if it holds a secret. This is for one whose items change their keys in output."""
        if self._has_secret_within(path):
            self.paths.add(path)

    def _has_secret_within(self, path: tuple[str, ...]) -> bool:
        if self._parent and self._parent._has_secret_within(path):
            return True
        return self._index.has_path_within(getattr(self.paths, "own", self.paths), path)

    @cached_property
    def _index(self) -> SecretIndex:
        from setpoint.diagnostics.secret_index import SecretIndex

        return SecretIndex()

    def scrub(self, text: str, shortest: int = 1) -> str:
        """Mask the secrets in text that other code wrote, such as an exception's message."""
        if self.texts:
            text = self._index.scrub(self.texts, text, shortest)
        return self.credentials.scrub(text)

    def scrub_message(self, text: str) -> str:
        return self.scrub(text, DISTINCTIVE)

    def excerpt(self, at: Span, *, understood: bool) -> tuple[str, int, int] | None:
        """The line to quote for a span, and the start and width of its underline."""
        line = at.source.line(at.line)
        if line is None:
            return None
        start = min(at.column - 1, len(line)) if at.column else len(line) - len(line.lstrip())
        whole = 0 < at.length <= len(line) - start and (at.is_scalar or not self.strict)
        width = at.length if whole else 1
        if not self.strict:
            return self._without_credentials(line, start, start + width)
        # Only the leading key and the span itself are known to be safe: the rest may hold a secret.
        leading = re.match(_LEADING_KEY, line)
        head = line[: min(start, leading.end() if leading else 0)]
        span = line[start : start + width]
        texts = (span, getattr(at, "text", ""))  # escapes make them differ
        has_secret = any(self.scrub_message(text) != text for text in texts)
        has_secret |= any(first < start + width and start < last for first, last in self.credentials.in_line(line))
        if not understood or type(at) is Span or at in self.spans or has_secret:
            return head + MASK, len(head), len(MASK)
        if len(head) < start:
            head += f"{MASK} "
        rest = line[start + width :].strip()
        return head + span + (f": {MASK}" if rest.startswith(":") else f" {MASK}" if rest else ""), len(head), width

    def _without_credentials(self, line: str, start: int, end: int) -> tuple[str, int, int]:
        """An underline that touches a credential takes in its whole mask."""
        for first, last in reversed(self.credentials.in_line(line)):
            line = line[:first] + MASK + line[last:]
            shift = len(MASK) - (last - first)
            start = start + shift if start >= last else min(start, first)
            end = max(end, last) + shift if end > first else end
        return line, start, end - start
