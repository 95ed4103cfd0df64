"""Reads the statements of one block, with the directives that hold for each."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import pairwise, takewhile

from setpoint.pysource.syntax import line_range, parse_source
from setpoint.tools.examples.arrows import ARROW
from setpoint.tools.examples.banned import banned_lines
from setpoint.tools.examples.directives import ActiveDirectives, DirectiveReader, says_output_varies
from setpoint.tools.examples.lexer import Lexer
from setpoint.tools.examples.model import Passage, Role, Skip, Statement
from setpoint.tools.examples.pieces import Piece
from setpoint.tools.examples.prompts import CodeLine, Interaction, interactions
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.hidden_markup import CAPTURE, CLEAR, HIDDEN_CODE
from setpoint.tools.markup import Region, indent_of, is_prompt, unquoted

_SPHINX_FLAGS = frozenset({"DONT_ACCEPT_TRUE_FOR_1", "ELLIPSIS", "IGNORE_EXCEPTION_DETAIL"})
_ROLES: dict[str, Role] = {"testsetup": "setup", "testcleanup": "cleanup"}
_SKIP_ALL = re.compile(r"^\s*\.\. +doctest-skip-all\b", re.MULTILINE)


class StatementReader:
    """Gathers statements from the pieces that are added. `first` is the file's line at which they start."""

    def __init__(self, passage: Passage, settings: ExampleSettings) -> None:
        self.passage, self.settings = passage, settings
        self.exact = settings.compare == "exact"
        self.first: int | None = None
        self.statements: list[Statement] = []
        self.directives = DirectiveReader(settings.directives)
        flags = passage.conf.flags
        if flags is None:
            flags = _SPHINX_FLAGS if settings.collect == "sphinx" else frozenset()
        self.persistent = ActiveDirectives(flags.union(settings.flags, [] if self.exact else ["ELLIPSIS"]))
        self.skip = passage.skip or ("the page has `doctest-skip-all`" if _SKIP_ALL.search(passage.text) else "")

    def add(self, piece: Piece, outputs: Sequence[Piece] = ()) -> None:
        """`outputs` are the `testoutput` blocks that follow a `testcode`."""
        self.piece, self.lines = piece, piece.lines
        region, problems = piece.region, self.directives.problems
        role = _ROLES.get(region.directive, "test")
        known_statements, known_problems = len(self.statements), len(problems)
        self._comments: dict[int, str] = {}  # for each line that counts as the block's
        if self.settings.unit == "code-block" and region.head is not None:
            self._add_lines(range(region.head, region.head))
            self._add_lines(region.body)
        with self._options_of(piece):
            if piece.problem:
                problems.append(piece.problem)
            elif region.directive in (CLEAR, CAPTURE):
                self.statements.append(_implied_statement(piece))
            # pytest-doctestplus writes set-up with prompts.
            elif region.directive == "testcode" or (role != "test" and not is_prompt(_content(piece)[1])):
                self._add_test_code(outputs)
            else:
                self._add_prompts(region)
        problems += banned_lines(piece, self._comments, self.settings.banned)
        if piece.skip:
            self.statements[known_statements:] = _under(piece.skip, self.statements[known_statements:])
        path = "" if piece.passage is self.passage else piece.passage.path
        problems[known_problems:] = [replace(each, path=path) for each in problems[known_problems:]]
        for index in range(known_statements, len(self.statements)):
            each = self.statements[index]
            if self.skip:
                each = replace(each, flags=each.flags | {"SKIP"}, reason=self.skip)
            if role != "test" or path or self.passage.requires or "skipif" in region.options:
                condition, requires = _any_of(_condition(piece), each.skip_if), self.passage.requires + each.requires
                each = replace(each, role=role, path=path, requires=requires, skip_if=condition)
            self.statements[index] = each

    @contextmanager
    def _options_of(self, piece: Piece) -> Iterator[None]:
        """Puts in force what a directive of Sphinx or pytest-doctestplus says about its own content."""
        region, before = piece.region, self.persistent
        words = {"doctest-skip": "+SKIP", "doctest-remote-data": "+REMOTE_DATA"}.get(region.directive, "")
        words += unquoted(region.options.get("options", ""))
        needs = [f"python:{unquoted(region.options['pyversion'])}"] if "pyversion" in region.options else []
        if region.directive == "doctest-requires":
            needs += [f"module:{name}" for name in re.findall(r"[\w.-]+(?:\s*[<>=!~]=?\s*[\w.*]+)?", region.argument)]
        elif region.directive == "doctest-skip" and region.argument:
            words = words if sys.platform.startswith(region.argument) else ""
        if not words and not needs:
            yield
            return
        (state,) = self.directives.read(f"# doctest: {words}", piece.line(region.head or 0), before)
        self.persistent = replace(state, requires=(*state.requires, *needs))
        yield
        self.persistent = before

    def _add_test_code(self, outputs: Sequence[Piece]) -> None:
        """Of several outputs, the last that is not skipped counts, so each gives a statement with a condition."""
        piece = self.piece
        indexes, text = _content(piece)
        if not indexes:
            return
        lexer = Lexer()
        code = [CodeLine(at, "", line, lexer.feed(line)) for at, line in zip(indexes, text.split("\n"), strict=False)]
        self._add_lines(indexes, code)
        taken: list[str] = []
        for output in [*reversed(outputs), None]:
            with self._options_of(output) if output else nullcontext():
                statement = replace(self._statement(code, self._read_directives(code)), is_script=True)
            condition = _condition(output) if output else ""
            statement = replace(statement, skip_if=_any_of(condition, *taken))
            if output:
                indexes, want = _content(output)
                flags = statement.flags | ({"DONT_ACCEPT_BLANKLINE"} if self.exact else set())
                statement = replace(statement, want=want, want_lines=tuple(map(output.line, indexes)), flags=flags)
            elif self.settings.unwritten_output == "fail":
                statement = replace(statement, want="")
            self.statements.append(statement)
            if not condition:
                break
            taken.append(f"not ({condition})")

    def _add_prompts(self, region: Region) -> None:
        if region.head is not None:
            region = replace(region, body=range(self._add_script(region), region.body.stop))
        output_line = -1  # the line at which the last statement could still get its output
        skipped_to = -1  # `SKIPBLOCK` lasts while one statement follows another
        for interaction in interactions(self.lines, region, leading_ellipsis=not self.exact):
            start, end = interaction.code[0].index, interaction.code[-1].index + 1
            self._add_lines(range(start, end + len(interaction.output)), interaction.code)
            state = self._read_directives(interaction.code)
            if "SKIPBLOCK" in state.flags or start == skipped_to:
                self.persistent = replace(self.persistent, flags=self.persistent.flags - {"SKIPBLOCK"})
                state, skipped_to = replace(state, flags=state.flags | {"SKIP"}), end + len(interaction.output)
            if not all(line.is_empty for line in interaction.code):
                self.statements.append(self._with_output(self._statement(interaction.code, state), interaction))
            elif start != output_line:
                # Output under no code becomes an empty statement, which fails. In doctest's dialect it is prose.
                if interaction.output and not self.exact and not state.flags & {"SKIP", "IGNORE_WANT"}:
                    self.statements.append(self._with_output(self._statement(interaction.code, state), interaction))
                continue
            elif interaction.output:
                last = self.statements[-1]
                # A `SKIP` between a statement and its output lets the statement run, and leaves the output unchecked.
                if state.flags & {"SKIP", "IGNORE_WANT"} or set(state.requires) - set(last.requires):
                    self.statements[-1] = self._with_output(_unchecked(last), interaction)
                elif not self.exact:
                    last = _unchecked(last) if any(self._varies(line.comment) for line in interaction.code) else last
                    self.statements[-1] = self._with_output(last, interaction)
            output_line = -1 if interaction.output else end

    def _add_script(self, region: Region) -> int:
        """Take the code above a code block's first prompt, and return where that ends."""
        lexer = Lexer()
        code: list[CodeLine] = []
        end = region.body.start
        # A prompt inside a string belongs to a docstring that the script shows.
        while end < region.body.stop and (lexer.quote or not is_prompt(self.lines[end])):
            code.append(CodeLine(end, "", self.lines[end], lexer.feed(self.lines[end])))
            end += 1
        takes_scripts = self.settings.scripts or region.directive == HIDDEN_CODE
        if lexer.quote or not takes_scripts:
            end = next((line.index for line in code if is_prompt(line.code)), end)
        written = [at for at, line in enumerate(code) if line.code.strip() and line.index < end]
        if not written:
            return end
        code = code[written[0] : written[-1] + 1]
        runs = takes_scripts and bool(region.language)
        if runs or self.settings.unit == "code-block":
            self._add_lines(range(code[0].index, code[-1].index + 1), code)
        if runs:
            margin = next((indent_of(line.code) for line in code if not line.is_empty), None)
            if margin is None:
                self._read_directives([replace(line, prompt=">>>") for line in code])
            else:
                code = [replace(line, code=line.code[min(margin, indent_of(line.code)) :]) for line in code]
                self._add_script_parts(code)
        return end

    def _add_script_parts(self, code: list[CodeLine]) -> None:
        """A directive on a line of its own lasts to the end of the script."""
        before = self.persistent
        parts = _top_level(code) if any("doctest" in line.comment for line in code) else [code]
        for part in parts:
            if all(line.is_empty for line in part):
                self._read_directives([replace(line, prompt=">>>") for line in part])
            else:
                self.statements.append(replace(self._statement(part, self._read_directives(part)), is_script=True))
        self.persistent = before

    def _read_directives(self, code: list[CodeLine]) -> ActiveDirectives:
        """The directives for this code. One that is alone after `>>>` also holds for the statements below."""
        state = self.persistent
        for line in code:
            if line.comment and line.is_empty and line.prompt == ">>>":
                state, self.persistent = self.directives.read(
                    line.comment, self.piece.line(line.index), state, self.persistent
                )
            elif line.comment:
                (state,) = self.directives.read(line.comment, self.piece.line(line.index), state)
        return state

    def _statement(self, code: list[CodeLine], state: ActiveDirectives) -> Statement:
        source = "".join(f"{line.code}\n" for line in code)
        lines = tuple(self.piece.line(line.index) for line in code)
        statement = Statement(source, lines, flags=state.flags, requires=state.requires, reason=state.reason)
        varies = any(self._varies(line.comment) for line in code) or self._is_unchecked(source)
        return _unchecked(statement) if varies else statement

    def _varies(self, text: str) -> bool:
        return self.settings.collect != "sphinx" and says_output_varies(text)

    def _is_unchecked(self, text: str) -> bool:
        return any(re.search(pattern, text) for pattern in self.settings.unchecked)

    def _with_output(self, statement: Statement, interaction: Interaction) -> Statement:
        if not interaction.output:
            return statement
        want = "".join(f"{text}\n" for text in interaction.output.values())
        if any(map(self._varies, interaction.output.values())) or self._is_unchecked(want):
            statement = _unchecked(statement)
        return replace(statement, want=want, want_lines=tuple(map(self.piece.line, interaction.output)))

    def _add_lines(self, indexes: range, code: Sequence[CodeLine] = ()) -> None:
        """Count these lines as the block's. `code` are those of them that are Python."""
        if self.first is None and self.piece.passage is self.passage:
            self.first = self.piece.line(indexes.start)
        self._comments |= dict.fromkeys(indexes, "") | {line.index: line.comment for line in code}


def _implied_statement(piece: Piece) -> Statement:
    """What Sybil's `clear-namespace` or `.. -> name` does."""
    head = piece.region.head or 0
    if piece.region.directive == CLEAR:
        return Statement("", (piece.line(head),), clears=True)
    margin = indent_of(piece.lines[head])
    above = takewhile(lambda line: not line.strip() or indent_of(line) > margin, reversed(piece.lines[:head]))
    text = textwrap.dedent("\n".join(reversed(list(above)))).strip() + "\n"
    return Statement(f"{piece.region.argument} = {text!r}\n", (piece.line(head),), is_script=True)


def _under(skip: Skip, statements: list[Statement]) -> list[Statement]:
    """To Sybil a whole script is one example, and so is each prompt."""
    count = len(statements)
    if skip.only_next and statements and not statements[0].is_script:
        count = 1
    return [replace(each, skip=skip) for each in statements[:count]] + statements[count:]


def _content(piece: Piece) -> tuple[range, str]:
    """A directive's lines without the blank ones around them, and their dedented text."""
    written = [index for index in piece.region.body if piece.lines[index].strip()]
    indexes = range(written[0], written[-1] + 1) if written else range(0)
    return indexes, textwrap.dedent("".join(f"{piece.lines[index]}\n" for index in indexes))


def _condition(piece: Piece) -> str:
    return piece.region.options.get("skipif", "")


def _any_of(*conditions: str) -> str:
    given = [each for each in conditions if each]
    return given[0] if len(given) == 1 else " or ".join(f"({each})" for each in given)


def _top_level(code: list[CodeLine]) -> list[list[CodeLine]]:
    """A script's statements, and the lines between them. One that does not parse stays whole."""
    try:
        # Python would count a lone CR as a further line.
        body = parse_source("\n".join(line.code.replace("\r", " ") for line in code)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [code]
    spans = [(lines.start - 1, lines.stop - 1) for lines in map(line_range, body)]
    texts = [line.code.strip() for line in code]
    for number, (start, end) in enumerate(spans):
        # A statement keeps the output that is shown under it.
        below = list(takewhile(lambda text: not text or ARROW.match(text), texts[end:]))
        end += max((at + 1 for at, text in enumerate(below) if text), default=0)
        spans[number] = (start - 1 if start and texts[start] == '"""' else start), end
    inside = {index for start, end in spans for index in range(start + 1, end)}
    cuts = sorted({0, len(code), *(edge for span in spans for edge in span)} - inside)
    return [code[start:end] for start, end in pairwise(cuts)]


def _unchecked(statement: Statement) -> Statement:
    return replace(statement, flags=statement.flags | {"IGNORE_WANT"})
