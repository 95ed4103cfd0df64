"""The words of a command line, with their places, split by their spelling alone. The binder says what they mean."""

from __future__ import annotations

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import has_config_suffix, split_key
from setpoint.formats.nodes import KeyPath, ScalarNode
from setpoint.secrets.scrubber import MASK

_SHELL_QUOTING = "\"'\\"

_KEY = r"[-+~]*+[\w.@/-]++\+?="
# Inside a sentence both kinds of character are ordinary text, so only the places where a shell would act count.
_CURLY_QUOTES = r"(?s)\A[“„‘].*[”“’]\Z|\A“[^”]*\Z|\A(?=[\[({]).*?(?<=[\[({,:]) ?[“„‘]"
_NO_BREAK_SPACE = r"\A\xa0|\xa0\Z|\xa0(?:--\w|[+~]*+[\w.]++=)|\A--[\w.-]++\xa0"
_UNDECODED = r"[\udc80-\udcff]"
_TO_KEEP = "or put the value in a config file to keep"


class Word:
    """One word of a command line, or a part of one.

    Args:
        text: What the program gets, once the shell has removed quotes and put in variables.
        span: Where a script or a page has the word, quotes included. A word of `sys.argv` has none.
    """

    def __init__(self, text: str, span: Span | None = None) -> None:
        self.text = text
        self.span = span

    def part(self, start: int, end: int | None = None) -> Word:
        """A slice. If it is not written out, as with `$LR`, its span is the least that is known to hold it."""
        if end is None:
            end = len(self.text)
        text, span = self.text[start:end], self.span
        if span is None:
            return Word(text)
        offsets = self._offsets
        if start > len(offsets):
            return Word(text, span)
        if start < end <= len(offsets):
            first, last = offsets[start], offsets[end - 1] + 1
        else:
            first = offsets[start - 1] + 1 if start else 0
            last = max(span.length, first)
        return Word(text, Span(span.source, span.line, span.column + first, last - first))

    @cached_property
    def _offsets(self) -> list[int]:
        """How far into the span each character stands, up to the first that is not written out."""
        span = self.span
        if span is None or not span.column:
            return []
        line = span.source.line(span.line)
        if line is None:  # without the source's text, only a word of the span's own length is known to be unquoted
            return list(range(span.length)) if span.length == len(self.text) else []
        written = line[span.column - 1 :]
        offsets: list[int] = []
        for offset, char in enumerate(written[: span.length or None]):
            if self.text.startswith(char, len(offsets)):
                offsets.append(offset)
            elif char not in _SHELL_QUOTING:
                break
        return offsets

    def place(self, otherwise: Span) -> Span:
        """Where the word is written, or else `otherwise`. In both cases it has the rank and the rules of the latter."""
        span = self.span
        if span is None:
            return otherwise
        source = otherwise.source
        if (source.name, source.text) != (span.source.name, span.source.text):
            source = span.source.read_like(source)
        return Span(source, span.line, span.column, span.length)

    def scalar(self, style: int, otherwise: Span) -> ScalarNode:
        return ScalarNode(self.text, style, *self.place(otherwise).position)


def flag_place(flag: str) -> Span:
    """The place of a flag that is written in no file."""
    return Span(Source(f"flag {flag}", FLAGS))


def command_line_place() -> Span:
    """The place of any other word that is written in no file."""
    return Span(Source("command line", FLAGS))


class Token:
    """A word, split at its first `=`. `name` is the text before it, and `value` is None if there is no `=`."""

    __slots__ = ("is_flag", "name", "text", "value", "word")

    def __init__(self, word: Word) -> None:
        self.word = word
        self.text = word.text
        self.is_flag = word.text.startswith("--")
        self.name, equals, _ = word.text.partition("=")
        self.value = word.part(len(self.name) + 1) if equals else None

    @property
    def written_value(self) -> Word | None:
        """The value, unless nothing follows the `=`."""
        return self.value if self.value and self.value.text else None

    @property
    def key(self) -> KeyPath | None:
        """That of a word which is spelt as `key=value` or `~key`."""
        if "/" in self.name or (self.value is None and not self.text.startswith("~")):
            return None
        return split_key(self.name.strip("+~"))

    def name_place(self, otherwise: Span | None = None) -> Span:
        """Where the name is written. If it is in no file, the place is the flag itself unless another is given."""
        return self.word.part(0, len(self.name)).place(otherwise or flag_place(self.name))


class Tokens:
    """The words that are still to be read. Iterating takes them one by one, and a flag may take more in between.

    Attributes:
        is_short_flag: Tells a flag that has one dash from a value, such as a negative number.
    """

    def __init__(self, words: Iterable[Word]) -> None:
        self._rest = deque(map(Token, words))
        self.is_short_flag: Callable[[Token], bool] = lambda token: token.text == "-h"

    def __len__(self) -> int:
        return len(self._rest)

    def __iter__(self) -> Iterator[Token]:
        while self._rest:
            yield self._rest.popleft()

    def peek(self) -> Token:
        """The next token, or an empty one at the end."""
        return self._rest[0] if self._rest else Token(Word(""))

    def take(self) -> Word:
        return self._rest.popleft().word

    def has_value(self) -> bool:
        """Whether the next word can be the value of a flag."""
        if not self._rest:
            return False
        token = self._rest[0]
        return not (token.is_flag or self.is_short_flag(token))

    def take_value(self) -> Word | None:
        return self.take() if self.has_value() else None


def report_damaged(words: Iterable[Word], report: Report, *, strict: bool) -> None:
    """Report each word that a page it was copied from, or the locale, made into other than what its writer saw."""
    for word in words:
        text = word.text
        if text.isascii():
            continue
        key = re.match(_KEY, text)
        value = text[key.end() :] if key else text
        if os.path.exists(value):
            continue
        if sys.getfilesystemencoding() == "ascii" and re.search(_UNDECODED, text):
            problem, remedy = "characters that the ASCII locale cannot decode", "set PYTHONUTF8=1"
        elif re.search(_CURLY_QUOTES, value):
            problem, remedy = "curly quotes, which do not quote", f'use straight quotes ("), {_TO_KEEP} them'
        elif re.search(_NO_BREAK_SPACE, value) or ("\xa0" in value and has_config_suffix(value)):
            problem, remedy = "a no-break space, which does not separate words", f"type it again, {_TO_KEEP} it"
        else:
            continue
        shown = MASK if strict else shortened(text)
        report.skip("bad-argument", f"`{shown}` has {problem}", word.place(command_line_place()), remedy)
