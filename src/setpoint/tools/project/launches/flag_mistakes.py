"""Whether a flag or a value that does not fit is a certain mistake, and how that is said.

No message repeats a value: it may be a secret, and the quoted line shows any other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from setpoint.argv.words import Word
from setpoint.diagnostics.hints import closest, fold, is_misspelling, listed, shortened, suggest
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.pysource.caches import source_cache
from setpoint.tools.project.declared.code import is_quoted_in, shown_place
from setpoint.tools.project.tracing.flags import Flag, FlagSet
from setpoint.tools.project.tracing.readings import FlagReading, TracedProgram
from setpoint.tools.shell.scripts import Script

_FEW = 10  # flags, which a hint lists in full
_MEANT_AS_WRITTEN = re.compile(r"(?i)[-+]?\.?\d[\w.+-]*|true|false|none|null|auto|epoch")


class FlagMistakes:
    """For the commands of one script and one program. `name` is what messages call the program."""

    def __init__(self, script: Script, name: str, program: TracedProgram, reading: FlagReading) -> None:
        self._script, self._name, self._program, self._reading = script, name, program, reading

    def of_flag(self, word: Word, flags: FlagSet, longer: list[str], *, is_open: bool) -> Iterator[Finding]:
        """For a flag that the parser lacks, or that is the start of several `longer` ones."""
        written = word.text
        has_unread_class = bool(self._reading.library) and not self._reading.keeps_unknown
        if (is_open and not has_unread_class) or self._may_be_taken(written):
            return
        if longer:
            message = f"to `{self._name}`, `{written}` may be {listed(longer, 'or', most=4)}"
            yield Finding("unknown-flag", "error", message, word.span, "write the whole flag", _notes(flags.at))
            return
        is_slip = (is_open or flags.installed) and any(is_misspelling(written, other) for other in flags.flags)
        if is_open and not is_slip:
            return
        message = f"`{self._name}` has no flag `{shortened(written)}`"
        found = Finding("unknown-flag", "error", message, word.span, _hint(written, flags), _notes(flags.at))
        if is_open:
            yield _doubted(found, "a class whose source is not here may have it")
        elif flags.installed and not is_slip:
            yield _by_version(found, flags.installed)
        else:
            yield found

    def _may_be_taken(self, flag: str) -> bool:
        """In a way that was not followed. On a page, it may stand for any flag."""
        texts, name = self._program.files.values(), flag.lstrip("-")
        if len(name) > 1 and any(map(self._script.leaves_open, (name, name.lower()))):
            return True
        if self._reading.is_filtered and any(is_quoted_in(texts, part) for part in name.split(".")):
            return True
        if self._reading.library == "setpoint" and "." in name:
            return True
        return flag not in self._program.declared and is_quoted_in(texts, flag)

    def of_value(self, flag: Flag, word: Word, name: str) -> Iterator[Finding]:
        """`name` is what messages call the flag."""
        text = word.text
        is_slip = any(is_misspelling(text.lower(), str(choice).lower()) for choice in flag.choices)
        if self._is_open(text) and not (is_slip and text.isalpha()):
            return
        if flag.nargs == 0:
            yield _needless_value(flag, word, name)
        if flag.convert is None or text.lower() in flag.free_words:
            return
        try:
            value = flag.convert(text)
        except ValueError:
            if not self._script.is_page or _MEANT_AS_WRITTEN.fullmatch(text):
                message = f"{name} expects {'an integer' if flag.convert is int else 'a number'}"
                yield Finding("invalid-value", "error", message, word.span, _as_integer(text), _notes(flag.at))
            return
        if flag.choices and value not in flag.choices and (is_slip or not self._names_its_flag(text, name)):
            remedy = suggest(text, map(str, flag.choices))
            found = Finding("invalid-value", "error", f"{name} has no such choice", word.span, remedy, _notes(flag.at))
            installed = self._reading.flags.installed
            is_installed = installed and flag.at and f"/{installed}/" in flag.at.source.name
            yield _by_version(found, installed) if is_installed and not is_slip else found

    def of_surplus(self, flag: Flag, word: Word, name: str) -> Iterator[Finding]:
        """For a word after all that a flag takes. On a page, it may be prose."""
        if self._is_open(word.text.strip()) or self._reading.library == "setpoint":
            return
        if flag.nargs == 0 and (not self._script.is_page or word.text.lower() in ("true", "false", "0", "1")):
            yield _needless_value(flag, word, name)
        elif flag.nargs == 1 and not self._script.is_page:
            message = f"{name} takes one value, so this word is left over"
            remedy = "put a value with spaces in quotes"
            yield Finding("bad-command", "error", message, word.span, remedy, _notes(flag.at))

    def _is_open(self, text: str) -> bool:
        """A parser may read the words of `@file` from that file."""
        return not text or text.startswith("@") or self._script.leaves_open(text)

    def _names_its_flag(self, text: str, name: str) -> bool:
        """As a page does with `--task task_name`."""
        words = {*re.findall(r"[a-z]+", name.lower()), "name", "type"}
        return self._script.is_page and not words.isdisjoint(re.findall(r"[a-z]+", text.lower()))


def _by_version(finding: Finding, package: str) -> Finding:
    return _doubted(finding, f"that holds for the installed `{package}`, but the project may be run with another")


def _doubted(finding: Finding, why: str) -> Finding:
    return finding.replace(severity="warning", notes=[*finding.notes, why])


def _needless_value(flag: Flag, value: Word, name: str) -> Finding:
    remedy = f"write {name} alone, or leave it out"
    return Finding("bad-command", "error", f"{name} takes no value", value.span, remedy, _notes(flag.at))


@source_cache(256)
def _hint(written: str, flags: FlagSet) -> str | None:
    """A flag that has moved into a section keeps its last name."""
    names: dict[str, str] = {}  # the first spelling of each, by its bare name
    for name in flags.flags:
        names.setdefault(fold(name.lstrip("-")), name)
    bare = fold(written.lstrip("-"))
    moved = [name for key, name in names.items() if key.endswith(f".{bare.rpartition('.')[2]}")]
    if near := closest(bare, names, 0.9 if moved else 0.75):
        return f"did you mean `{names[near]}`?"
    if moved:
        return f"did you mean {listed(moved, 'or', most=3)}?"
    return f"the flags are {listed(names.values())}" if len(names) <= _FEW else "run the program with `--help`"


def _as_integer(text: str) -> str | None:
    """For a number such as `1e4`."""
    if re.fullmatch(r"\d{1,6}(?:\.\d{0,6})?(?:[eE]\+?\d{1,2})?", text) and float(text).is_integer():
        return f"write `{int(float(text))}`"
    return None


def _notes(at: Span | None) -> list[str]:
    return [f"declared at {shown_place(at)}"] if at else []
