"""Writes what examples printed into their files, as their expected output."""

from __future__ import annotations

import ast
import io
import os
import re
import tokenize
import warnings
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.spans import LINE_END
from setpoint.storage import replace_text
from setpoint.tools.examples.comparison import expected_exception
from setpoint.tools.examples.excerpts import BLANKLINE
from setpoint.tools.examples.model import BlockResult, Passage, Problem, Statement

_OPENING = re.compile(r"""[rRuU]?(\"\"\"|''')""")
_NOT_OUTPUT = re.compile(r"\A\s*\.\.\.(\s|\Z)|^\s*(>>>(?!>)|```|~~~)", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029]")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}\b")
_TEXT_DIFFERS = "the text in the file is not the text that ran"


class _RefusalError(Exception):
    """The reason why an output cannot be written."""


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class _Container(NamedTuple):
    """The span of a file that holds a passage: the inside of a string literal, or a whole page."""

    start: int
    end: int
    opening: str = ""

    @property
    def escapes(self) -> bool:
        return bool(self.opening) and self.opening[0] not in "rR"

    def unescape(self, written: str) -> str | None:
        """The value of a part of the span, or None if that part is not a valid string on its own."""
        if not self.opening:
            return written
        try:
            value = ast.literal_eval(f"{self.opening}{written} {self.opening[-3:]}")
        except (SyntaxError, ValueError):
            return None
        return value[:-1] if isinstance(value, str) else None

    def escape(self, text: str, encoding: str, *, closes: bool) -> str:
        """The text as it must be written in this span. `closes` means that the closing quotes follow directly."""
        written, quotes = text, self.opening[-3:]
        after = quotes[:2] if closes else ""
        if self.escapes:
            written = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\\", "\\\\"))
            written = re.sub(f"(?={quotes})", r"\\", written + after).removesuffix(after)
        written = written.encode(encoding, "backslashreplace").decode(encoding)
        ends_early = bool(quotes) and not self.escapes and (quotes in text + after or (closes and text.endswith("\\")))
        if ends_early or _CONTROL.search(written) or self.unescape(written) != text:
            raise _RefusalError(f"the output has characters that this {'raw string' if quotes else 'page'} cannot hold")
        return written


class _File:
    """A file's text, exactly as it is stored."""

    def __init__(self, path: str, *, is_python: bool) -> None:
        self.path = path
        self.is_python = is_python
        self.encoding = "utf-8-sig"
        if is_python:
            with tokenize.open(path) as declared:
                self.encoding = declared.encoding
        with open(path, encoding=self.encoding, newline="") as stream:
            self.text = stream.read()
        whole_lines = io.StringIO(self.text, newline="").readlines()
        self.lines = [line.rstrip("\r\n") for line in whole_lines]
        self.starts = [0, *accumulate(map(len, whole_lines))]
        self.containers = self._literals() if is_python else [_Container(0, len(self.text))]

    def edit(self, passage: Passage, statement: Statement, output: str | None) -> _Edit:
        """The replacement of everything from the end of the source to the end of its expected output."""
        if statement.is_script:
            raise _RefusalError("only the output under a prompt is rewritten")
        if statement.path:
            raise _RefusalError(f"the example is in {statement.path}, which must be a target itself")
        if output is None:
            raise _RefusalError("the statement printed nothing, but earlier ones did")
        if expected_exception(statement.want or "") is not None:
            raise _RefusalError("it is a traceback, and the statement no longer raises")
        numbers = (*statement.lines, *statement.want_lines)
        if not numbers or not all(numbers):
            raise _RefusalError("the example is not written out in a file")
        if max(numbers) > len(self.lines):
            raise _RefusalError(_TEXT_DIFFERS)
        first = statement.lines[0]
        container = next(
            (each for each in self.containers if each.start < self._end(first) and self._reaches(each, first)), None
        )
        if container is None:
            raise _RefusalError("the example is not in a plain triple-quoted string")
        last = self._continued(container, max(numbers))
        if not statement.want_lines:
            while last < len(self.lines) and self.lines[last].strip() == "...":  # the source's empty last line
                last += 1
        above = statement.want_lines[0] - 1 if statement.want_lines else last
        start, end = min(self._end(above), container.end), min(self._end(last), container.end)

        # The line below counts too: output that has been added there must not be added again.
        below = self._continued(container, min(last + 1, len(self.lines)))
        ran = zip(passage.text.split("\n"), passage.lines, strict=False)
        around = self.text[max(self.starts[first - 1], container.start) : min(self._end(below), container.end)]
        around_as_run = "\n".join(line for line, number in ran if first <= number <= below)
        if not _same_words(container.unescape(around), around_as_run):
            raise _RefusalError(_TEXT_DIFFERS)
        shares_line = not statement.want_lines and passage.lines.count(last) > 1
        if shares_line or not _same_words(container.unescape(self.text[start:end]), statement.want or ""):
            raise _RefusalError("the example's lines are not lines of their own in the file")

        reference_line = self.lines[first - 1]
        if reference_line.lstrip().startswith("> "):
            raise _RefusalError("the example is in a block quote")
        if reference_line.lstrip().startswith("%"):
            raise _RefusalError("the example is in a `%` comment")
        # A prompt that follows the opening quotes does not show the indentation, but the old output does.
        if statement.want_lines and not reference_line.lstrip().startswith(">>>"):
            reference_line = self.lines[above]
        indent = reference_line[: len(reference_line) - len(reference_line.lstrip())]
        text = "".join(f"\n{indent}{line}" for line in _written(output, statement))
        ending = re.search(LINE_END, self.text[start:]) or re.search(LINE_END, self.text)
        written = container.escape(text, self.encoding, closes=end == container.end)
        return _Edit(start, end, written.replace("\n", ending[0] if ending else "\n"))

    def write(self, edits: set[_Edit]) -> None:
        pieces, position = [], 0
        for edit in sorted(edits):
            pieces += [self.text[position : edit.start], edit.text]
            position = edit.end
        text = "".join([*pieces, self.text[position:]])
        if self.is_python and _code(text) != _code(self.text):
            raise _RefusalError("the new text would change the file's code")
        replace_text(self.path, self.text, text, self.encoding)

    def renumber(self, results: list[BlockResult], edits: set[_Edit]) -> None:
        """Make the results point at their lines in the edited file."""
        growth = [(e.end, _line_breaks(e.text) - _line_breaks(self.text[e.start : e.end])) for e in edits]

        def moved(line: int) -> int:
            start = self.starts[min(line, len(self.lines)) - 1] if line else -1
            return line + sum(lines for end, lines in growth if end < start)

        for result in results:
            result.block = replace(result.block, line=moved(result.block.line))
            result.problems = [replace(problem, line=moved(problem.line)) for problem in result.problems]

    def _end(self, number: int) -> int:
        return self.starts[number - 1] + len(self.lines[number - 1])

    def _reaches(self, container: _Container, number: int) -> bool:
        return container.end > self.starts[number - 1]

    def _continued(self, container: _Container, number: int) -> int:
        """The last of the file's lines that backslashes join to this one."""
        while container.escapes and self._end(number) < container.end:
            line = self.lines[number - 1]
            if (len(line) - len(line.rstrip("\\"))) % 2 == 0:
                break
            number += 1
        return number

    def _literals(self) -> list[_Container]:
        containers = []
        for token in tokenize.generate_tokens((f"{line}\n" for line in self.lines).__next__):
            if token.type == tokenize.STRING and (opening := _OPENING.match(token.string)):
                start, end = (self.starts[row - 1] + column for row, column in (token.start, token.end))
                containers.append(_Container(start + opening.end(), end - 3, opening[0]))
        return containers


def update(results: list[BlockResult]) -> tuple[list[BlockResult], list[BlockResult]]:
    """Write the results' outputs. Returns those written, and those refused, which each gain a problem.

    A result is written whole or not at all, and one without outputs is in neither list.
    """
    pending = [result for result in results if result.outputs]
    by_file: dict[str, list[BlockResult]] = {}
    for result in results:
        by_file.setdefault(os.path.realpath(result.block.passage.path), []).append(result)
    refused: set[int] = set()
    with warnings.catch_warnings(action="ignore"):  # the file's own invalid escapes are not our concern
        for path, group in by_file.items():
            if any(result.outputs for result in group):
                refused |= _update_file(path, group)
    return [each for each in pending if id(each) not in refused], [each for each in pending if id(each) in refused]


def _update_file(path: str, results: list[BlockResult]) -> set[int]:
    """The `id` of each result that is refused."""
    refused: set[int] = set()

    def refuse(result: BlockResult, reason: str, line: int) -> None:
        if result.outputs and id(result) not in refused:
            refused.add(id(result))
            message = f"the expected output cannot be updated: {reason}"
            result.problems.append(Problem("cannot-update", message, line, help="edit it by hand"))

    try:
        file = _File(path, is_python=any(r.outputs and r.block.passage.markup == "docstring" for r in results))
        edits: dict[int, _Edit] = {}
        for result in results:
            block, own = result.block, {}
            line = block.line
            try:
                for index, output in result.outputs.items():
                    statement = block.statements[index]
                    line = statement.lines[0] if statement.lines else block.line
                    edit = file.edit(block.passage, statement, output)
                    if edits.get(edit.start, edit) != edit:  # one docstring may run under two names
                        raise _RefusalError("the same example printed something else in another block")
                    own[edit.start] = edit
                edits |= own
            except _RefusalError as refusal:
                refuse(result, str(refusal), line)
        if edits:
            file.write(set(edits.values()))
            file.renumber(results, set(edits.values()))
    except (_RefusalError, ConfigError, OSError, SyntaxError, ValueError, tokenize.TokenError) as error:
        reason = error.diagnostics[0].message if isinstance(error, ConfigError) else str(error)
        for result in results:
            refuse(result, reason, result.block.line)
    return refused


def _written(output: str, statement: Statement) -> list[str]:
    """The lines that stand for this output under a prompt."""
    if _ADDRESS.search(output) and "ELLIPSIS" not in statement.flags:
        raise _RefusalError("the output has an object's address, which differs from run to run")
    output = _ADDRESS.sub(" at ...", output)
    lines = output.removesuffix("\n").split("\n") if output else []
    written = [line if line.strip() else BLANKLINE for line in lines]
    if _NOT_OUTPUT.search("\n".join(written)):
        raise _RefusalError("a line of the output would be read as a prompt or a fence")
    if written != lines and "DONT_ACCEPT_BLANKLINE" in statement.flags:
        raise _RefusalError("the output has a blank line, and DONT_ACCEPT_BLANKLINE is on")
    return written


def _same_words(found: str | None, expected: str) -> bool:
    """Python 3.13 dedents docstrings and expands their tabs, so whitespace is not compared."""
    return found is not None and found.split() == expected.split()


def _code(text: str) -> str:
    """A module's syntax tree, without the contents of its strings."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


def _line_breaks(text: str) -> int:
    return len(re.findall(LINE_END, text))
