"""The parsers of doctest and xdoctest, as oracles on real docstrings."""

import ast
import doctest
import importlib.util
import re
from functools import cache
from pathlib import Path

import pytest

from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.model import Passage, Statement
from setpoint.tools.examples.settings import ExampleSettings

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")]


@cache
def docstrings(name: str) -> list[Passage]:
    """Read from the source, since importing Paddle is slow. Blocks of plain text are the oracles' blind spot."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        pytest.skip(f"{name} is not installed")
    origin = Path(spec.origin)
    found = []
    for path in sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]:
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                text = node.value.value
                if isinstance(text, str) and ">>>" in text and "code-block:: text" not in text:
                    found.append(Passage(f"{path}:{node.lineno}", text, str(path), tuple(range(text.count("\n") + 1))))
    return found


def statements(passage: Passage, settings: ExampleSettings) -> list[Statement]:
    return [statement for block in parse(passage, settings) for statement in block.statements]


def is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def xdoctest_drops_lines(text: str) -> bool:
    """It takes for prose both code that goes on after a blank line and output that stands left of its prompt."""
    outdented = any(len(found[2]) < len(found[1]) for found in re.finditer(r"(?m)^( *)>>>.*\n( *)[^\s>]", text))
    return outdented or re.search(r"\n *\n *\.\.\. ", text) is not None


def is_within(some: list[str], every: list[str]) -> bool:
    rest = iter(every)
    return all(line in rest for line in some)


@pytest.mark.parametrize("name", ["statistics", "more_itertools"])
def test_same_as_doctest(name: str) -> None:
    assert len(docstrings(name)) > 10
    for passage in docstrings(name):
        theirs = doctest.DocTestParser().get_examples(passage.text)
        ours = statements(passage, ExampleSettings(compare="exact", scripts=False))
        assert [(each.source.rstrip(), each.want or "", each.lines[0]) for each in ours] == [
            (each.source.rstrip(), each.want, each.lineno) for each in theirs
        ], passage.name


@pytest.mark.parametrize("name", ["statistics", "more_itertools", "paddle"])
def test_same_as_xdoctest(name: str) -> None:
    """It groups statements in its own way, so code and output are compared line by line."""
    parser = pytest.importorskip("xdoctest.parser").DoctestParser()
    rejection = pytest.importorskip("xdoctest.exceptions").DoctestParseError
    compared = 0
    for passage in docstrings(name):
        try:
            parts = [part for part in parser.parse(passage.text) if not isinstance(part, str)]
        except rejection:
            continue
        ours = statements(passage, ExampleSettings(scripts=False))
        code = [line.strip() for each in ours for line in each.source.split("\n") if is_code(line)]
        output = [line for each in ours for line in (each.want or "").splitlines() if line != "..."]
        their_code = [line.strip() for part in parts for line in part.exec_lines if is_code(line)]
        their_output = [line for part in parts for line in part.want_lines or () if line != "..."]
        if xdoctest_drops_lines(passage.text):
            assert is_within(their_code, code) and is_within(their_output, output), passage.name
        else:
            assert (code, output) == (their_code, their_output), passage.name
            compared += 1
    assert compared > 0.9 * len(docstrings(name))


def test_no_prompt_of_paddle_is_lost() -> None:
    count = 0
    for passage in docstrings("paddle"):
        blocks = parse(passage, ExampleSettings(unit="code-block", scripts=False))
        count += len(blocks)
        taken = {line for block in blocks for statement in block.statements for line in statement.lines}
        prompts = {at for at, line in enumerate(passage.text.split("\n")) if re.match(r"\s*(>>>|\.\.\.) +[^#\s]", line)}
        assert prompts <= taken, passage.name
        assert not [problem for block in blocks for problem in block.problems], passage.name
    assert count > 2300
