"""Runs one block in the current process, which has no other job, and judges its statements."""

from __future__ import annotations

import ast
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from setpoint.diagnostics.codes import Code
from setpoint.pysource.newer_syntax import newer_syntax
from setpoint.tools.examples.arrows import ARROW, Arrow, arrows
from setpoint.tools.examples.capture import MAX_OUTPUT, Capture, OutputLimitExceeded, joined
from setpoint.tools.examples.comparison import difference, exception_matches, expected_exception, matches
from setpoint.tools.examples.fork_hazards import may_explain_error
from setpoint.tools.examples.interpreter import Interpreter
from setpoint.tools.examples.missing_names import definition_of
from setpoint.tools.examples.model import Block, BlockResult, Omission, Problem, Role, Skip, Statement
from setpoint.tools.examples.requirements import is_met
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.skips import reason_of

_MAX_UNWRITTEN = 20  # earlier statements whose output a later expectation may include
_TRAILING_COMMA = re.compile(r",(?=\n\s*[)\]}])")  # a formatter adds one where it breaks a line
_ONLY_A_SKETCH = "if it is not meant to run, add `# doctest: +SKIP`; `--no-scripts` leaves out all code without prompts"
_DIFFERS = "the output differs from what is written"


class BlockExecution:
    """One run of a block. `on_statement` gets each statement's index first, to locate a crash or a timeout."""

    def __init__(
        self, block: Block, settings: ExampleSettings, names: dict[str, Any], on_statement: Callable[[int], None]
    ) -> None:
        self.result = BlockResult(block, "passed")
        self.settings = settings
        self.on_statement = on_statement
        self.interpreter = Interpreter(block.passage.name, names)
        self.capture = Capture(sys.__displayhook__)
        self.unwritten: list[str] = []
        self.conditions: dict[str, bool] = {"": False}
        self.skips: dict[Skip, str] = {}
        self.first_names: dict[str, Any] = {}
        self.ran_more_than_imports = False
        # Only where there are such comments is a string under a `print` taken for its output.
        self.has_arrows = settings.collect == "all" and any(ARROW.search(each.source) for each in block.statements)

    def run(self) -> BlockResult:
        block = self.result.block
        sys.displayhook = sys.__displayhook__
        try:
            exec(compile(self.settings.preamble, "<preamble>", "exec", dont_inherit=True), self.interpreter.names)
        except BaseException as error:
            self.result.may_be_the_fork = may_explain_error(error)
            return self._fail("example-failed", f"the preamble raised {_headline(error)}", block.line)
        if any(statement.clears for statement in block.statements):
            self.first_names = dict(self.interpreter.names)
        self.capture.display = sys.displayhook
        sys.stdout, sys.displayhook = self.capture, self.capture.echo
        if self._run_all("setup"):
            if self._run_all("test"):
                self._judge_arrows()
            self._run_all("cleanup")
        if self.result.reason and not self.ran_more_than_imports and not self.result.problems:
            self.result.status = "skipped"
        return self.result

    def _run_all(self, role: Role) -> bool:
        """Returns whether it came to the end. Wrong output does not stop it, but an exception does."""
        for index, statement in enumerate(self.result.block.statements):
            if statement.role != role:
                continue
            self.on_statement(index)
            try:
                reason = self._reason_to_skip(statement)
            except Exception as error:
                self.result.may_be_the_fork |= may_explain_error(error)
                message = f"its condition for skipping raised {_headline(error)}"
                line = skip.line if (skip := statement.skip) and skip not in self.skips else statement.lines[0]
                self._fail("example-failed", message, line, path=statement.path)
                return False
            if reason:
                self.result.reason = self.result.reason or reason
            elif statement.clears:
                self.interpreter.names.clear()
                self.interpreter.names.update(self.first_names)
            elif not self._judge(index, statement, self._execute(statement)):
                return False
        return True

    def _reason_to_skip(self, statement: Statement) -> str:
        if "SKIP" in statement.flags:
            return statement.reason or "it is marked SKIP"
        if unmet := [each for each in statement.requires if not is_met(each)]:
            return f"it requires {', '.join(unmet)}"
        if skip := statement.skip:
            if skip not in self.skips:
                self.skips[skip] = reason_of(skip, self.interpreter.names)
            if self.skips[skip]:
                return self.skips[skip]
        if (condition := statement.skip_if) not in self.conditions:  # it holds for all that its directive has
            self.conditions[condition] = bool(eval(condition, dict(self.interpreter.names)))
        return f"`{condition}` is true" if self.conditions[condition] else ""

    def _execute(self, statement: Statement) -> BaseException | None:
        try:
            file, tree = self.interpreter.parse(statement)
            if statement.role == "test":
                self.ran_more_than_imports |= not all(isinstance(n, ast.Import | ast.ImportFrom) for n in tree.body)
            if self.has_arrows and statement.want is None and (shown := arrows(statement.source, tree)):
                self.capture.arrows[file] = shown
            with _warnings_as_asked(statement.flags):
                self.interpreter.run(file, tree)
        except BaseException as error:
            self.ran_more_than_imports |= isinstance(error, SyntaxError)
            return error
        return None

    def _judge(self, index: int, statement: Statement, error: BaseException | None) -> bool:
        """Returns whether the block can go on."""
        whole, printed = self.capture.take()
        want, flags, line = statement.want, statement.flags, statement.lines[0]
        if isinstance(error, OutputLimitExceeded):
            message = f"it printed more than the limit of {MAX_OUTPUT:,} characters"
            self._fail("example-failed", message, line, path=statement.path)
            return False
        if error is not None and _asks_to_skip(error):
            self.result.reason, self.ran_more_than_imports = str(error) or "it asked to be skipped", False
            return False
        if error is not None:
            expected = expected_exception(want) if want else None
            if expected is not None and (
                "IGNORE_WANT" in flags or exception_matches(expected, error, flags, self.settings)
            ):
                return True
            self._raised(statement, error, expected)
            return expected is not None
        lenient = self.settings.unwritten_output == "allow"
        if statement.role != "test":
            return True
        if want is None and (lenient or statement.is_script):
            self.unwritten = [*self.unwritten, printed][-_MAX_UNWRITTEN:] if printed else self.unwritten
            return True
        # In xdoctest's dialect, one expectation may cover what the statements before it printed.
        earlier = _tails(self.unwritten)
        readings = dict.fromkeys(before + own for before in earlier for own in (whole, printed)) if lenient else [whole]
        self.unwritten = []
        if "IGNORE_WANT" in flags or any(
            matches(want or "", got, flags, self.settings) for got in readings if got or not whole
        ):
            return True
        got = whole or earlier[-1]
        self.result.outputs[index] = whole if got == whole else None
        notes = difference(want or "", got, flags, self.settings)
        self._fail("wrong-output", _DIFFERS, line, tuple(notes), statement.path)
        return True

    def _judge_arrows(self) -> None:
        for file, shown in self.capture.arrows.items():
            if "IGNORE_WANT" not in (statement := self.interpreter.statements[file]).flags:
                for arrow in shown:
                    self._judge_arrow(statement, arrow)

    def _judge_arrow(self, statement: Statement, arrow: Arrow) -> None:
        whole, printed = joined(arrow.pieces)
        line, flags = statement.file_line(arrow.lines.start), statement.flags
        if not whole and not arrow.has_run:
            reason = "its `#>` comment is under code that printed nothing, or was never reached"
            self.result.omissions.append(Omission(statement.path or self.result.block.passage.path, line, reason))
            return
        earlier = _tails(arrow.earlier.splitlines(keepends=True)[-_MAX_UNWRITTEN:])
        readings = (before + own for before in earlier for own in (whole, printed) if own)
        wants = {arrow.want, _TRAILING_COMMA.sub("", arrow.want)}
        if not any(matches(want, got, flags, self.settings) for got in (whole, *readings) for want in wants):
            notes = tuple(difference(arrow.want, whole, flags, self.settings))
            self._fail("wrong-output", _DIFFERS, line, notes, statement.path)

    def _raised(self, statement: Statement, error: BaseException, expected: str | None) -> None:
        self.result.may_be_the_fork |= may_explain_error(error)
        frames = traceback.extract_tb(error.__traceback__)
        first = next((at for at, frame in enumerate(frames) if frame.filename in self.interpreter.statements), None)
        may_be_sketch = statement.is_script and statement.role == "test" and isinstance(error, SyntaxError | NameError)
        remedy = _ONLY_A_SKETCH if may_be_sketch and self.settings.scripts else None
        if isinstance(error, SyntaxError) and first is None:
            line = statement.file_line(error.lineno or 1)
            reason = newer_syntax(statement.source, error) or error.msg
            self._fail("example-failed", f"it does not compile: {reason}", line, (), statement.path, remedy)
            return
        own = [frame for frame in frames[first:] if os.path.dirname(frame.filename) != os.path.dirname(__file__)]
        notes = [] if expected is None else [f"expected {expected.strip()}"]
        if len(own) > 1:
            notes += map(self._frame_text, own if len(own) <= 8 else own[:3] + own[-5:])
        notes += [text[:300] for text in "".join(traceback.format_exception_only(error)).splitlines()[1:20]]
        if isinstance(error, NameError) and error.name and own and own[-1].filename in self.interpreter.statements:
            self.result.missing = error.name, definition_of(error.name, self.result.block.passage.module)
        line = statement.file_line((first is not None and frames[first].lineno) or 1)
        self._fail("example-failed", f"it raised {_headline(error)}", line, tuple(notes), statement.path, remedy)

    def _frame_text(self, frame: traceback.FrameSummary) -> str:
        path, line = frame.filename, frame.lineno
        if statement := self.interpreter.statements.get(path):
            path, line = statement.path or self.result.block.passage.path, statement.file_line(line or 1)
        return f"{path}:{line} in {frame.name}: {frame.line}"

    def _fail(
        self, code: Code, message: str, line: int, notes: tuple[str, ...] = (), path: str = "", help: str | None = None
    ) -> BlockResult:
        self.result.status = "failed"
        self.result.problems.append(Problem(code, message, line, notes, help, path))
        return self.result


def _tails(parts: list[str]) -> list[str]:
    """Nothing, the last part, the last two, and so on up to all of them."""
    return ["".join(parts[start:]) for start in range(len(parts), -1, -1)]


@contextmanager
def _warnings_as_asked(flags: frozenset[str]) -> Iterator[None]:
    if not flags & {"IGNORE_WARNINGS", "SHOW_WARNINGS"}:
        yield
        return
    with warnings.catch_warnings(record=True, action="always" if "SHOW_WARNINGS" in flags else "ignore") as caught:
        yield
    for warning in caught:
        print(f"{warning.category.__name__}: {warning.message}")


def _asks_to_skip(error: BaseException) -> bool:
    """Whether it comes from `pytest.skip` or `pytest.importorskip`."""
    return "pytest" in sys.modules and isinstance(error, sys.modules["pytest"].skip.Exception)


def _headline(error: BaseException) -> str:
    lines = "".join(traceback.format_exception_only(error)).splitlines()
    return next(line for line in lines if not line.startswith(" "))[:300]
