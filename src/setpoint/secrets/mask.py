"""Keeps a run's secrets out of what is written about it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from setpoint.secrets import credentials
from setpoint.secrets.credential_lines import in_lines, masked_words
from setpoint.secrets.scrubber import MASK, Scrubber, Stretch, masked, spellings_of

SECRETS_VARIABLE = "SETPOINT_RUN_SECRETS"  # a command line can be read by other users, and an environment cannot

Withheld = list[Any]  # for each value that a saved config leaves out: its key, itself, and its secret parts

_PIECE = 10  # characters of a secret that are masked in an output even without the rest
_MOST_HELD = 16_000  # bytes; a private key is shorter


class Mask:
    """Masks the given secrets, the credentials in the environment, and those that their form gives away.

    Args:
        secrets: The secret values, at any depth in lists and dicts.
        names: The last parts of their keys.
        named: Such a name with the whole value there. One that is a plain word would take other text with it, so an
            output has it masked only after that name, on the same line.
    """

    def __init__(
        self, secrets: Iterable[Any] = (), names: Iterable[str] = (), named: Iterable[tuple[str, Any]] = ()
    ) -> None:
        given = list(_texts_in(list(secrets)))
        spellings = (spelling for text in given for spelling in spellings_of(text))
        self.texts = sorted(dict.fromkeys(spellings), key=len, reverse=True)  # the same on every machine
        self.names = sorted(set(names))
        texts = ((name, text) for name, value in named for text in _texts_in(value))
        self._words = [(name, text) for name, text in texts if not credentials.is_distinctive(text)]
        self._known = Scrubber([*given, *filter(credentials.is_distinctive, credentials.in_environment())])
        self._key = lru_cache(1024)(lambda key: self.text(key, credentials.UNMISTAKABLE))  # each row repeats them
        self._held, self._line = b"", ""

    def text(self, text: str, shortest: int = 1) -> str:
        text = self._known.scrub(text, shortest)
        return masked(text, credentials.forms_in(text))

    def data(self, value: Any) -> Any:
        """Numbers stay as they are, and so do keys, unless they hold a long secret. A list may be a command."""
        if isinstance(value, dict):
            return {self._key(key): self._entry(key, item) for key, item in value.items()}
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return masked_words([self._known.scrub(word) for word in value])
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
        stretches = [*in_lines(text, secret=self.names), *self._known.places(text)]
        return masked(text, _by_line(text, stretches))

    def stream(self, data: bytes) -> bytes:
        """The next part of an output. Empty data ends it; until then, a secret's possible start is held back."""
        text = self._known.scrub((self._held + data).decode(errors="surrogateescape")).encode(errors="surrogateescape")
        secrets = [spelling.encode(errors="replace") for secret in self._known for spelling in spellings_of(secret)]
        starts = (n for secret in secrets for n in range(1, len(secret)) if data and text.endswith(secret[:n]))
        cut = len(text) - max(starts, default=0)
        lines = text.decode("latin-1")  # a character for each byte
        if data:
            cut = min(cut, credentials.unfinished(lines, _MOST_HELD))
        self._held, lines = text[cut:], lines[:cut]
        places = [*credentials.forms_in(lines), *self._pieces_in(lines), *self._words_in(lines)]
        return masked(lines, places).encode("latin-1")

    def _words_in(self, lines: str) -> Iterator[Stretch]:
        """The first line may have begun in an earlier part of the output."""
        begun, text = len(self._line), self._line + lines
        self._line = text.rpartition("\n")[2][-_MOST_HELD:] if self._words else ""
        for name, word in self._words:
            alone = re.compile(rf"(?<!\w){re.escape(word.encode(errors='replace').decode('latin-1'))}(?!\w)")
            for line in re.finditer(rf"(?i){re.escape(name).replace('_', '.')}(.*)", text):
                for found in alone.finditer(text, max(begun, line.start(1)), line.end()):
                    yield found.start() - begun, found.end() - begun

    def _pieces_in(self, text: str) -> Iterator[Stretch]:
        """A table or a logger may break a long secret across lines."""
        for word in re.finditer(rf"\S{{{_PIECE},}}", text) if self._pieces else ():
            starts = range(word.start(), word.end() - _PIECE + 1)
            yield from ((start, start + _PIECE) for start in starts if text[start : start + _PIECE] in self._pieces)

    @cached_property
    def _pieces(self) -> set[str]:
        long = (secret for secret in self._known if len(secret) >= 2 * _PIECE)
        return {secret[start : start + _PIECE] for secret in long for start in range(len(secret) - _PIECE + 1)}


def _by_line(text: str, stretches: list[Stretch]) -> Iterator[Stretch]:
    """The indentation of further lines stays, and so does the sign that a diff puts before them."""
    for start, end in stretches:
        for line in re.compile(r"(?:(?<=[\r\n])[-+]?[ \t]*)?+([^\r\n]+)").finditer(text, start, end):
            yield line.span(1)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif value:
        yield str(value)


def mask_for(withheld: Withheld, *texts: str) -> Mask:
    named = [(path[-1], value) for path, value, _ in withheld if path]
    return Mask([*(parts for *_, parts in withheld), *texts], dict(named), named)


def inherited_secrets() -> Withheld:
    """Those of the run that started this process."""
    found: Withheld = json.loads(os.environ.get(SECRETS_VARIABLE) or "[]")
    return found


def inherited_mask() -> Mask:
    return _mask_of(os.environ.get(SECRETS_VARIABLE) or "[]")


@lru_cache(1)
def _mask_of(text: str) -> Mask:
    return mask_for(json.loads(text))
