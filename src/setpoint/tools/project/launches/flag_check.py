"""Holds the words of a command to a parser's flags. It reads them as argparse does, but goes on after a mistake."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from setpoint.argv.words import Word
from setpoint.diagnostics.report import Finding
from setpoint.tools.project.launches.flag_mistakes import FlagMistakes
from setpoint.tools.project.tracing.flags import ANY, REMAINDER, Flag, FlagSet
from setpoint.tools.shell.text import OPEN

_LIKE_A_FLAG = re.compile(rf"--?[A-Za-z_{OPEN}]")


def flag_findings(words: list[Word], flags: FlagSet, mistakes: FlagMistakes, *, keeps_unknown: bool) -> list[Finding]:
    return list(_Line(deque(words), flags, mistakes, keeps_unknown).findings())


class _Line:
    """The words that one parser reads. A subcommand's parser gets the rest."""

    def __init__(self, words: deque[Word], flags: FlagSet, mistakes: FlagMistakes, is_open: bool) -> None:
        self._words, self._flags, self._mistakes = words, flags, mistakes
        self._is_open = is_open or flags.is_open
        self._takes_the_rest = any(each.nargs == REMAINDER for each in flags.positionals)
        self._is_exact = not self._is_open  # each word so far is known to be a flag, a value or a positional argument

    def findings(self) -> Iterator[Finding]:
        flags, bare = self._flags, list[Word]()
        while self._words and self._words[0].text != "--" and not flags.is_opaque:
            word = self._words.popleft()
            if self._is_flag(word.text):
                yield from self._of_flag(word)
            elif self._takes_the_rest:
                return
            elif flags.subcommands and len(bare) >= len(flags.positionals):
                yield from self._of_subcommand(word)
                return
            else:
                bare.append(word)
                self._is_exact &= OPEN not in word.text
        if self._is_exact and [each.nargs for each in flags.positionals] == [1] * len(bare):
            for flag, word in zip(flags.positionals, bare, strict=True):
                yield from self._mistakes.of_value(flag, word, f"`{flag.names[0]}`")

    def _is_flag(self, text: str) -> bool:
        """A word with a space in it is a value, unless it starts as one of the flags does."""
        if not _LIKE_A_FLAG.match(text):
            return False
        return " " not in text or bool(self._meant_by(text.partition("=")[0]))

    def _meant_by(self, written: str) -> dict[Flag, str]:
        """The flags that it may stand for, each with a name."""
        flags, name = self._flags, self._flags.spelt(written)
        if name in flags.flags:
            return {flags.flags[name]: name}
        if self._is_open or (name.startswith("--") and not flags.abbreviates):
            return {}
        return {flag: other for other, flag in flags.flags.items() if other.startswith(name)}

    def _of_flag(self, word: Word) -> Iterator[Finding]:
        written = word.text.partition("=")[0]
        meant = self._meant_by(written)
        flag = next(iter(meant)) if len(meant) == 1 else Flag((written,))
        if len(meant) != 1 and not self._may_exist(written):
            name = word.part(0, len(written))
            yield from self._mistakes.of_flag(name, self._flags, list(meant.values()), is_open=self._is_open)
        values = self._take_values(flag, word)
        is_known = flag.nargs != ANY and not any(OPEN in value.text for value in values)
        self._is_exact &= is_known
        if flag.nargs == REMAINDER or (self._takes_the_rest and values and not is_known):
            self._words.clear()
            return
        for value in values:
            yield from self._mistakes.of_value(flag, value, f"`{written}`")
        takes_no_word = not (self._is_open or self._flags.positionals or self._flags.subcommands)
        if is_known and takes_no_word and self._words and not self._words[0].text.startswith("-"):
            yield from self._mistakes.of_surplus(flag, self._words[0], f"`{written}`")

    def _may_exist(self, written: str) -> bool:
        flags, name = self._flags, self._flags.spelt(written)
        is_joined = not name.startswith("--") and name[:2] in flags.flags  # as `-b64` and `-xvf` are
        return is_joined or OPEN in name or name.startswith(tuple(map(flags.spelt, flags.open_prefixes)))

    def _take_values(self, flag: Flag, word: Word) -> list[Word]:
        """Up to the first that is open, since that may hold further flags."""
        name, equals, _ = word.text.partition("=")
        if equals:
            return [word.part(len(name) + 1)]
        most = flag.nargs if isinstance(flag.nargs, int) else len(self._words)
        values: list[Word] = []
        while len(values) < (1 if flag.nargs == "?" else most) and self._has_value(flag):
            values.append(self._words.popleft())
        first_open = next((index for index, value in enumerate(values) if value.text == OPEN), len(values))
        return values[: first_open + 1]

    def _has_value(self, flag: Flag) -> bool:
        text = self._words[0].text if self._words else "--"
        return text != "--" and not self._is_flag(text) and not (flag.nargs == ANY and text in self._flags.subcommands)

    def _of_subcommand(self, word: Word) -> Iterator[Finding]:
        flags = self._flags
        if inner := flags.subcommands.get(word.text):
            yield from _Line(self._words, inner, self._mistakes, self._is_open).findings()
        elif self._is_exact and flags.has_all_subcommands and not flags.positionals:
            choice = Flag(("",), flags.at, 1, str, tuple(flags.subcommands))
            yield from self._mistakes.of_value(choice, word, "the subcommand")
