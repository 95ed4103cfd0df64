"""Reads one script, page or source file into its launches and its cut commands."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from os.path import abspath, basename

from tree_sitter import Node

from setpoint.argv.words import Word
from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import LINE_END, Source, Span
from setpoint.tools.shell.cuts import Cause, Cut, cuts_in, mended
from setpoint.tools.shell.folders import from_folder
from setpoint.tools.shell.launchers import Invocation, ProgramKind, calls_in, flag_values
from setpoint.tools.shell.placeholders import is_placeholder
from setpoint.tools.shell.snippets import DOCSTRING, MAKEFILE, SCRIPT, Snippet, SnippetFinder
from setpoint.tools.shell.syntax import parse
from setpoint.tools.shell.text import OPEN, START, ShellText
from setpoint.tools.shell.walker import SimpleCommand, TooLong, Walker

_NO_PROSE = re.compile(r"\s*+(?:$|```|~~~|\.\. code|\w++=)")
_SHOWN_AS_WRONG = re.compile(
    r"(?i)[^\w❌]*+"
    r"(?:❌|(?:before|old(?: \w+)?|previously|wrong|incorrect|bad|deprecated|instead of)\W*+(?:$|(?<=[:(])))"
)
_CONTINUES = re.compile(r"\\(?:\s|$)")
_BETWEEN_LINES = (Cause.COMMENT_BETWEEN, Cause.EMPTY_LINE)
_WRITES = re.compile(r"out|save|dump|export|dest|^-o$")
_CHANGE_FOLDER = ("--directory", "--chdir", "--working-dir", "--pwd", "--cwd", "-wdir", "--wdir")
_OWN_ARGUMENTS = re.compile(r"\s*\$\{?[@*]")


@dataclass(frozen=True, eq=False)
class LaunchCommand:
    """A command that starts a program. What cannot be known of a word is OPEN in its text.

    Attributes:
        script: The file that has it.
        kind: How `program` names the program.
        program: The word that does.
        arguments: The program's.
        launcher_words: Its launcher's.
        is_guess: An open word stands where Python or a launcher should.
        folder: Where it runs, as an absolute path that may begin with START.
        earlier_folder: On a page, where the blocks before it in the same section have led.
    """

    script: Script
    kind: ProgramKind
    program: Word
    arguments: list[Word]
    launcher_words: list[Word]
    is_guess: bool
    folder: str
    earlier_folder: str

    @property
    def line(self) -> int:
        return self.program.span.line if self.program.span else 1

    def written_at(self, at: Span | None) -> str:
        """The text of a place in its file."""
        line = at and self.script.source.line(at.line)
        return line[at.column - 1 : at.column - 1 + at.length] if at and line else ""

    def is_passed_on(self, word: Word) -> bool:
        """Whether it stands for the script's own arguments, of which there are mostly none."""
        line = word.span and self.script.source.line(word.span.line)
        return bool(word.text == OPEN and word.span and line and _OWN_ARGUMENTS.match(line, word.span.column - 1))


class Script:
    """`kind` is one of those in `snippets`.

    Attributes:
        launches: In the order of the text.
        cuts: A finding for each place where a command is cut, or for a file that is too large.
        written: The names of the files that its commands may make.
        unparsed: How many of its scripts or blocks do not parse.
    """

    def __init__(self, source: Source, kind: str, finder: SnippetFinder, console_scripts: Collection[str]) -> None:
        self.source, self.kind = source, kind
        self.text = re.sub(LINE_END, "\n", source.text) if "\r" in source.text else source.text
        self.launches: list[LaunchCommand] = []
        self.cuts: list[Finding] = []
        self.written: set[str] = set()
        self.unparsed = 0
        self._parsed: list[ShellText] = []
        self._console_scripts = console_scripts
        self._earlier = START
        if OPEN in self.text:  # it is binary, or UTF-16
            self.unparsed += kind == SCRIPT
            return
        for snippet in finder.in_file(self.text, kind):
            try:
                self._read(snippet)
            except (TooLong, RecursionError):
                self.unparsed += 1

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to check in it, or to count."""
        return not (self.launches or self.cuts or self.unparsed)

    @property
    def is_page(self) -> bool:
        """Whether its commands are for people to read, and so may have placeholders."""
        return self.kind not in (SCRIPT, MAKEFILE)

    def leaves_open(self, value: str, *, has_lists: bool = False) -> bool:
        """Whether a value is not known. Where a program `has_lists`, brackets and commas are its own grammar."""
        return OPEN in value or (self.is_page and is_placeholder(value, has_lists=has_lists))

    def _read(self, snippet: Snippet) -> None:
        walker = Walker(abspath(self.source.name) if self.kind == SCRIPT else None)
        cuts: list[Finding] = []
        if snippet.whole is None or not self._walk(snippet.whole, walker, cuts):
            parsed = [self._walk(text, walker, cuts) for text in snippet.commands]
            self.unparsed += self.kind == SCRIPT or not all(parsed)
        left_in = walker.folder
        walker.finish()
        if snippet.starts_section or self.kind in (MAKEFILE, DOCSTRING):
            self._earlier = START
        self.cuts += cuts
        self.written.update(map(basename, walker.written))
        for command in filter(self._is_meant_to_run, walker.commands):
            self.launches += (self._launch(call, command) for call in calls_in(command.words, self._console_scripts))
        if left_in != START:
            self._earlier = left_in

    def _is_meant_to_run(self, command: SimpleCommand) -> bool:
        """A page may show one under a line such as `# Before:`."""
        if not self.is_page or not command.words[0].chars:
            return True
        start = self.text.rfind("\n", 0, command.words[0].offsets[0]) + 1
        above = [line for line in self.text[max(start - 300, 0) : start].split("\n") if not _NO_PROSE.match(line)]
        return not (above and _SHOWN_AS_WRONG.match(above[-1]))

    def _walk(self, text: ShellText, walker: Walker, found: list[Finding]) -> bool:
        """Whether it parses."""
        root = parse(text.chars)
        cuts = list(cuts_in(text.chars, root, is_page=self.is_page))
        findings = list(self._findings(cuts, text))
        if cuts:
            text = text.with_chars(mended(text.chars, cuts))
            root = parse(text.chars)
        if root.has_error:
            return False
        if text.chars:
            walker.walk(text, root)
            self._parsed.append(text)
        found += findings
        return True

    def _findings(self, cuts: list[Cut], text: ShellText) -> Iterator[Finding]:
        """A page may lay out a whole command for the eye, with no backslashes or with remarks. That is one finding."""
        for start, group in groupby(cuts, lambda cut: cut.command):
            own = list(group)
            written = text.chars[start : f"{text.chars}\n".index("\n", own[-1].gap.stop)]
            if self.is_page and not _CONTINUES.search(written):
                remedy = "end each line but the last with ` \\`"
                yield self._finding(own[0], text).replace(severity="warning", help=remedy)
                continue
            between = [cut for cut in own if self.is_page and cut.cause in _BETWEEN_LINES]
            yield from (self._finding(cut, text) for cut in own if cut not in between)
            if between:
                yield self._finding(between[0], text, further=len(between) - 1)

    def _finding(self, cut: Cut, text: ShellText, further: int = 0) -> Finding:
        message, remedy = cut.cause.value
        notes = []
        if cut.cause is not Cause.LAST_LINE:
            notes.append(f"line {self.span(text.offsets[cut.gap.stop]).line} is not a part of it")
        if further:
            notes.append(f"comments or empty lines cut it in {counted(further, 'more place')}")
        return Finding("cut-command", "error", message, self.span(text.offsets[cut.at]), remedy, notes)

    def _launch(self, call: Invocation, command: SimpleCommand) -> LaunchCommand:
        arguments, launcher_words = list(map(self.word, call.arguments)), list(map(self.word, call.launcher_words))
        self.written.update(basename(value) for flag, value in flag_values(call.arguments) if _WRITES.search(flag))
        folder = command.folder
        for flag, value in flag_values(list(takewhile(lambda word: word is not call.program, command.words))):
            if flag in _CHANGE_FOLDER:
                folder = from_folder(folder, value)
        program = self.word(call.program)
        return LaunchCommand(self, call.kind, program, arguments, launcher_words, call.is_guess, folder, self._earlier)

    def word(self, text: ShellText) -> Word:
        """Its span goes as far as it is written out in one place."""
        if not text.chars:
            return Word("")
        first = last = text.offsets[0]
        for offset in text.offsets[1:]:
            if not 0 <= offset - last <= 2 or self.text[offset - 1 : offset] == "\n":
                break
            last = offset
        chars = re.sub(f"{OPEN}+", OPEN, text.chars) if text.is_open else text.chars
        return Word(chars, self.span(first, last - first + 1))

    def span(self, offset: int, length: int = 1) -> Span:
        line = bisect_right(self._line_starts, offset)
        return Span(self.source, line, offset - self._line_starts[line - 1] + 1, length)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def statements(self) -> Iterator[range]:
        """The lines of each command or assignment, with those that a cut has lost."""
        for text in self._parsed:
            waiting: list[Node] = [parse(text.chars)]
            for node in waiting:
                if node.type in ("command", "variable_assignment", "redirected_statement", "declaration_command"):
                    first, last = text.offsets[node.start_byte], text.offsets[min(node.end_byte, len(text.chars)) - 1]
                    yield range(self.span(first).line, self.span(last).line + 1)
                waiting += node.named_children
