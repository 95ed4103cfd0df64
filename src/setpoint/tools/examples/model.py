"""The data of a run: a passage of documentation holds blocks, which hold statements and give results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from setpoint.diagnostics.codes import Code

Status = Literal["passed", "failed", "skipped", "timeout", "crashed", "nocode", "bad"]
Role = Literal["setup", "test", "cleanup"]


@dataclass(frozen=True)
class SphinxConf:
    """What a Sphinx project's `conf.py` says about its examples.

    Attributes:
        setup: `doctest_global_setup`, as a statement, if there is one.
        cleanup: `doctest_global_cleanup`, likewise.
        flags: `doctest_default_flags`, or None if they are not set.
        prompt_group: The group of the prompts outside any directive. Empty if Sphinx does not run those.
    """

    setup: Statement | None = None
    cleanup: Statement | None = None
    flags: frozenset[str] | None = None
    prompt_group: str = "default"


@dataclass(frozen=True)
class Passage:
    """A docstring or a page.

    Attributes:
        name: The dotted name of the documented object, or the page's path.
        text: The text as Python or the file gives it, not dedented, with line feeds only.
        path: The file that holds the text.
        lines: For each line of the text, its line in that file. All 0 where the text cannot be found in a file.
        markup: What the text is written in. A docstring may hold both fences and directives.
        module: The module whose globals the examples may start from.
        definition: The file of the documented object, and its first and last line there, decorators included.
        skip: Why its module wants it skipped, if it does.
        requires: What its module says that it needs, in the form of `Statement.requires`.
        conf: The Sphinx project that it is a part of.
        inserts: The files and docstrings that Sphinx puts into it, each with the index of the line that asks.
    """

    name: str
    text: str
    path: str
    lines: tuple[int, ...]
    markup: Literal["docstring", "markdown", "rst"] = "docstring"
    module: str | None = None
    definition: tuple[str, int, int] | None = None
    skip: str = ""
    requires: tuple[str, ...] = ()
    conf: SphinxConf = SphinxConf()
    inserts: tuple[tuple[int, Passage], ...] = ()


@dataclass(frozen=True)
class Skip:
    """One `skip: next` or `skip: start` of Sybil.

    Attributes:
        line: Its line in the file.
        expression: Python that gives the reason for skipping, or nothing. It is evaluated once.
        only_next: It holds for one prompt, or for one code block without prompts.
    """

    line: int
    expression: str
    only_next: bool


@dataclass(frozen=True)
class Statement:
    """One prompt's code, or a whole script.

    Attributes:
        source: The code, without prompts, dedented.
        lines: The file's line for each line of the source.
        want: The expected output, dedented and ending in a line feed, or None if none is written.
        want_lines: The file's line for each line of the expected output.
        flags: The directives in force that have no argument, such as `SKIP`, `IGNORE_WANT` and `ELLIPSIS`.
        requires: What must hold for it to run: `env:GPU`, `module:torch`, `platform:linux`.
        is_script: It had no prompt, so the values of its expressions are not printed.
        reason: The reason that its `SKIP` gives.
        skip_if: A Python expression. If it is true, the statement is skipped.
        skip: The skip of Sybil that it is under.
        clears: It has no code, and takes the namespace back to where the block began.
        role: Set-up and clean-up are no tests. Clean-up runs even after a test has raised.
        path: Its file, where that is not the file of its block.
    """

    source: str
    lines: tuple[int, ...]
    want: str | None = None
    want_lines: tuple[int, ...] = ()
    flags: frozenset[str] = frozenset()
    requires: tuple[str, ...] = ()
    is_script: bool = False
    reason: str = ""
    skip_if: str = ""
    skip: Skip | None = None
    clears: bool = False
    role: Role = "test"
    path: str = ""

    def file_line(self, number: int) -> int:
        """The file's line for a line of the source, counted from 1."""
        return self.lines[min(number, len(self.lines)) - 1]


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a block.

    Attributes:
        code: The diagnostic's code.
        message: A headline that makes sense alone.
        line: Its line in the block's file.
        notes: Further lines: a traceback, or the expected and the actual output.
        help: The remedy.
        path: The file of that line, where it is not the block's.
    """

    code: Code
    message: str
    line: int
    notes: tuple[str, ...] = ()
    help: str | None = None
    path: str = ""


@dataclass(frozen=True)
class Omission:
    """Something that looks like an example, and is not run.

    Attributes:
        path: Its file.
        line: Its first line there.
        reason: Why, as in "it is not run, as ...".
    """

    path: str
    line: int
    reason: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True)
class Block:
    """The unit that runs in one process.

    Attributes:
        passage: The passage that holds it.
        label: Its `:name:` or its Sphinx group, or else its number in the passage, from 1.
        line: Its first line in the file.
        statements: Empty for a code block that has nothing to run.
        timeout: Its own limit in seconds, from a `TIMEOUT` directive.
        solo: It runs alone, in a fresh interpreter.
        problems: Mistyped directives and banned patterns. With any, the block is `bad` and does not run.
    """

    passage: Passage
    label: str | int
    line: int
    statements: tuple[Statement, ...]
    timeout: float | None = None
    solo: bool = False
    problems: tuple[Problem, ...] = ()


@dataclass
class BlockResult:
    """The outcome of a block. A module that cannot be imported gives one, with an empty block.

    Attributes:
        block: The block.
        status: The verdict.
        seconds: The time from its start to its end.
        problems: Why, for any status but `passed` and `skipped`.
        outputs: By a statement's index, what it printed where that differs from what is written. None if it
            printed nothing, so that what is written may be meant for an earlier statement.
        reason: Why it, or a part of it, was skipped.
        omissions: The output that it shows, and that could not be checked.
        missing: A name that it uses and nothing defines, and the line of a preamble that would define it.
        may_be_the_fork: It failed in a way that running in a fork can cause.
        why_fresh: Why it ran in a fresh process, where nothing asked for that.
    """

    block: Block
    status: Status
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    outputs: dict[int, str | None] = field(default_factory=dict)
    reason: str = ""
    omissions: list[Omission] = field(default_factory=list)
    missing: tuple[str, str] | None = None
    may_be_the_fork: bool = False
    why_fresh: str = ""

    def verdict(self) -> dict[str, Any]:
        """All but the block, for a process that has that already."""
        return {name: value for name, value in vars(self).items() if name != "block"}
