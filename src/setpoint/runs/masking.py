"""Keeps a run's secrets out of what is written about it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from setpoint.diagnostics import credentials
from setpoint.diagnostics.credential_lines import in_lines, masked_words
from setpoint.diagnostics.model import MASK

_MOST_HELD = 16_000  # bytes; a private key is shorter


class Mask:
    """Masks the given secrets, the credentials in the environment, and those that their form gives away.

    Args:
        secrets: The secret values, at any depth in lists and dicts.
        names: The last parts of their keys.
    """

    def __init__(self, secrets: Iterable[Any] = (), names: Iterable[str] = ()) -> None:
        self.texts = sorted(dict.fromkeys(_spellings(list(secrets))), key=len, reverse=True)
        self.names = sorted(set(names))
        ambient = _spellings([text for text in credentials.in_environment() if credentials.is_distinctive(text)])
        self._known = sorted({*self.texts, *ambient}, key=len, reverse=True)  # `texts` is the same on every machine
        self._key = lru_cache(1024)(lambda key: self.text(key, credentials.UNMISTAKABLE))  # each row repeats them
        self._held = b""

    def text(self, text: str, shortest: int = 1) -> str:
        text = self._without_known(text, shortest)
        return credentials.masked(text, credentials.forms_in(text))

    def _without_known(self, text: str, shortest: int = 1) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK) if len(secret) >= shortest else text
        return text

    def data(self, value: Any) -> Any:
        """Numbers stay as they are, and so do keys, unless they hold a long secret. A list may be a command."""
        if isinstance(value, dict):
            return {self._key(key): self._entry(key, item) for key, item in value.items()}
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return masked_words([self._without_known(word) for word in value])
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _entry(self, key: str, value: Any) -> Any:
        if type(value) is float or type(value) is int:
            return value
        if isinstance(value, str) and credentials.is_credential(credentials.rank_of(key), value):
            return MASK
        return self.data(value)

    def source(self, text: str) -> str:
        """Lines of files, which keep their number and their endings. A private key is found only as a whole.

        Any text that a secret's key is given is masked, as that may be another valid secret.
        """
        stretches = [*in_lines(text, secret=self.names), *credentials.places_of(self._known, text)]
        return credentials.masked(text, _by_line(text, stretches))

    def stream(self, data: bytes) -> bytes:
        """The next part of an output. Empty data ends it; until then, a secret's possible start is held back."""
        text = self._held + data
        secrets = [secret.encode(errors="replace") for secret in self._known]
        for secret in secrets:
            text = text.replace(secret, MASK.encode())
        starts = (n for secret in secrets for n in range(1, len(secret)) if data and text.endswith(secret[:n]))
        cut = len(text) - max(starts, default=0)
        lines = text.decode("latin-1")  # a character for each byte
        if data:
            cut = min(cut, credentials.unfinished(lines, _MOST_HELD))
        self._held, lines = text[cut:], lines[:cut]
        return credentials.masked(lines, credentials.forms_in(lines)).encode("latin-1")


def _by_line(text: str, stretches: list[credentials.Stretch]) -> Iterator[credentials.Stretch]:
    """The indentation of further lines stays, and so does the sign that a diff puts before them."""
    for start, end in stretches:
        for line in re.compile(r"(?:(?<=[\r\n])[-+]?[ \t]*)?+([^\r\n]+)").finditer(text, start, end):
            yield line.span(1)


def _spellings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _spellings(item)
    elif value:
        yield from (str(value), repr(str(value))[1:-1], json.dumps(str(value))[1:-1])
