"""Holds the words of a command to a parser's flags. It reads them as argparse does, but goes on after a mistake."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from setpoint.argv.words import Word
from setpoint.diagnostics.hints import closest, did_you_mean, is_misspelling, listed, shortened, suggest
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.tools.project.declared.code import is_quoted_in, shown_place
from setpoint.tools.project.tracing.flags import ANY, Flag, FlagSet
from setpoint.tools.project.tracing.readings import FlagReading, Program
from setpoint.tools.shell.placeholders import is_placeholder
from setpoint.tools.shell.text import OPEN

_FLAG = re.compile(rf"--?[A-Za-z_{OPEN}][^\s=]*+(?:=|$)")
_REMAINDER = ("...", "A...")
_EXPECTS = {int: "an integer", float: "a number"}
_NO_NUMBER = re.compile(
    r"(?i)[-+]?\.?\d[\w.+-]*|true|false|none|null|auto|epoch"
)  # on a page, other words stand for one


class FlagCheck:
    """`name` is what messages call the program."""

    def __init__(self, name: str, program: Program, reading: FlagReading, *, is_page: bool) -> None:
        self._name, self._program, self._reading, self._is_page = name, program, reading, is_page

    def findings(self, words: list[Word]) -> Iterator[Finding]:
        return self._of_parser(self._reading.flags, deque(words), is_open=self._reading.keeps_unknown)

    def _of_parser(self, flags: FlagSet, words: deque[Word], *, is_open: bool) -> Iterator[Finding]:
        if flags.is_opaque:
            return
        is_open |= flags.is_open
        bare: list[Word] = []
        is_exact = not is_open  # whether each word so far is known to be a flag, a value or a positional argument
        while words and words[0].text != "--":
            word = words.popleft()
            if _FLAG.match(word.text):
                flag, found = self._lookup(flags, word, is_open=is_open)
                if flag and flag.nargs in _REMAINDER:
                    return
                values = _take_values(flag, word, words, flags)
                yield from found
                if values and (flag is None or flag.nargs == ANY) and _takes_the_rest(flags):
                    return
                yield from self._of_values(flag, word, values) if flag else ()
                is_exact &= flag is not None and flag.nargs != ANY and not any(OPEN in each.text for each in values)
                if flag and not (is_open or flags.positionals or flags.subcommands):
                    yield from self._surplus(flag, word, values, words)
            elif _takes_the_rest(flags):
                return
            elif flags.subcommands and len(bare) >= len(flags.positionals):
                if word.text in flags.subcommands:
                    yield from self._of_parser(flags.subcommands[word.text], words, is_open=is_open)
                elif is_exact and flags.has_all_subcommands and not flags.positionals:
                    yield from self._of_value(Flag(("the subcommand",), flags.at, 1, str, (*flags.subcommands,)), word)
                return
            else:
                bare.append(word)
                is_exact &= OPEN not in word.text
        if is_exact and len(bare) == len(flags.positionals) and all(each.nargs == 1 for each in flags.positionals):
            for flag, word in zip(flags.positionals, bare, strict=True):
                yield from self._of_value(flag, word)

    def _lookup(self, flags: FlagSet, word: Word, *, is_open: bool) -> tuple[Flag | None, list[Finding]]:
        written = word.text.partition("=")[0]
        name = flags.spelt(written)
        if name in flags.flags:
            return flags.flags[name], []
        is_joined = not name.startswith("--") and name[:2] in flags.flags  # as `-b64` and `-xvf` are
        if is_open or is_joined or OPEN in name or name.startswith(tuple(map(flags.spelt, flags.open_prefixes))):
            return None, []
        at = word.part(0, len(written)).span
        may_be_short = flags.abbreviates or not name.startswith("--")
        longer = {flag: other for other, flag in flags.flags.items() if may_be_short and other.startswith(name)}
        if len(longer) == 1:
            return next(iter(longer)), []
        if self._may_exist(written):
            return None, []
        if longer:
            message = f"to `{self._name}`, `{written}` may be {listed(longer.values(), 'or', most=4)}"
            return None, [Finding("unknown-flag", "error", message, at, "write the whole flag", _notes(flags.at))]
        message = f"`{self._name}` has no flag `{shortened(written)}`"
        found = Finding("unknown-flag", "error", message, at, _hint(written, flags), _notes(flags.at))
        if flags.installed and not any(is_misspelling(written, other) for other in flags.flags):
            found = _by_this_version(found, flags.installed)
        return None, [found]

    def _may_exist(self, flag: str) -> bool:
        """Whether the program may take it in a way that was not followed."""
        texts, name = self._program.files.values(), flag.lstrip("-")
        if self._is_page and (is_placeholder(name.lower()) or name.isupper()):
            return True
        if self._reading.is_filtered and any(is_quoted_in(texts, part) for part in name.split(".")):
            return True
        if self._reading.library == "setpoint" and "." in name:
            return True
        return flag not in self._program.declared and is_quoted_in(texts, flag)

    def _of_values(self, flag: Flag, word: Word, values: list[Word]) -> Iterator[Finding]:
        written = word.text.partition("=")[0]
        if flag.nargs == 0 and values and not self._is_open(values[0].text):
            yield _needless_value(written, flag, values[0])
        for value in values:
            yield from self._of_value(flag, value, written)

    def _surplus(self, flag: Flag, word: Word, values: list[Word], words: deque[Word]) -> Iterator[Finding]:
        """A word after all that a flag takes, where the program has no positional argument."""
        after, written = words[0].text if words else "-", word.text.partition("=")[0]
        if after.startswith(("-", "@")) or any(OPEN in each.text for each in (*values, word)) or self._is_open(after):
            return
        if flag.nargs == 0 and (not self._is_page or after.lower() in ("true", "false", "0", "1")):
            yield _needless_value(written, flag, words[0])
        elif flag.nargs == 1 and not self._is_page and self._reading.library != "setpoint" and after.strip():
            message, remedy = (
                f"`{written}` takes one value, so this word is left over",
                "put a value with spaces in quotes",
            )
            yield Finding("bad-command", "error", message, words[0].span, remedy, _notes(flag.at))

    def _of_value(self, flag: Flag, word: Word, written: str = "") -> Iterator[Finding]:
        text, name = (
            word.text,
            f"`{written}`" if written else flag.names[0] if " " in flag.names[0] else f"`{flag.names[0]}`",
        )
        if flag.convert is None or self._is_open(text) or text.lower() in flag.free_words:
            return
        try:
            value = flag.convert(text)
        except ValueError:
            if not self._is_page or _NO_NUMBER.fullmatch(text):
                message = f"{name} expects {_EXPECTS[flag.convert]}, but is given `{shortened(text)}`"  # type: ignore[index]
                yield Finding("invalid-value", "error", message, word.span, _as_integer(text), _notes(flag.at))
            return
        if flag.choices and value not in flag.choices and not (self._is_page and _names_its_flag(text, name)):
            remedy = suggest(text, map(str, flag.choices))
            message = f"`{shortened(text)}` is not a choice of {name}"
            found, installed = (
                Finding("invalid-value", "error", message, word.span, remedy, _notes(flag.at)),
                self._reading.flags.installed,
            )
            yield (
                _by_this_version(found, installed)
                if installed and flag.at and f"/{installed}/" in flag.at.source.name
                else found
            )

    def _is_open(self, text: str) -> bool:
        return not text or OPEN in text or (self._is_page and is_placeholder(text))


def _takes_the_rest(flags: FlagSet) -> bool:
    return any(each.nargs in _REMAINDER for each in flags.positionals)


def _take_values(flag: Flag | None, word: Word, words: deque[Word], flags: FlagSet) -> list[Word]:
    name, equals, _ = word.text.partition("=")
    if equals:
        return [word.part(len(name) + 1)]
    nargs = flag.nargs if flag else ANY
    most = nargs if isinstance(nargs, int) else 1 if nargs == "?" else len(words)
    values: list[Word] = []
    while words and len(values) < most and not _FLAG.match(words[0].text) and words[0].text != "--":
        if nargs == ANY and words[0].text in flags.subcommands:
            break
        values.append(words.popleft())
    opened = next((index for index, value in enumerate(values) if value.text == OPEN), len(values))
    return values[: opened + 1]  # an open word may hold further flags


def _by_this_version(finding: Finding, package: str) -> Finding:
    note = f"that holds for the installed `{package}`, but the project may be run with another version"
    return finding.replace(severity="warning", notes=[*finding.notes, note])


def _needless_value(written: str, flag: Flag, value: Word) -> Finding:
    remedy = f"write `{written}` alone, or leave it out"
    return Finding("bad-command", "error", f"`{written}` takes no value", value.span, remedy, _notes(flag.at))


def _hint(written: str, flags: FlagSet) -> str | None:
    """A flag that has moved into a section keeps its last name."""
    names = list(dict.fromkeys(flag.names[0] if name not in flag.names else name for name, flag in flags.flags.items()))
    last = written.lstrip("-").rpartition(".")[2]
    if near := closest(written, names, 0.9):
        return f"did you mean `{near}`?"
    if moved := [name for name in names if name.endswith(f".{last}")]:
        return f"did you mean {listed(moved, 'or', most=3)}?"
    return did_you_mean(written, names) or (f"the flags are {listed(names)}" if len(names) <= 10 else None)


def _as_integer(text: str) -> str | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return f"write `{int(number)}`" if number.is_integer() and abs(number) < 1e18 else None


def _names_its_flag(text: str, name: str) -> bool:
    """As in `--task task_name`."""
    return not set(re.findall(r"[a-z]+", text.lower())).isdisjoint(
        [*re.findall(r"[a-z]+", name.lower()), "name", "type"]
    )


def _notes(at: Span | None) -> list[str]:
    return [f"declared at {shown_place(at)}"] if at else []
