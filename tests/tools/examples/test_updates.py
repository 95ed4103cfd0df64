import ast
import doctest
import random
from pathlib import Path

import pytest

from setpoint.tools.examples.model import Block, BlockResult, Passage, Statement
from setpoint.tools.examples.updates import update


def result_for(path: Path, content: bytes, *outputs: str) -> BlockResult:
    """The file's first passage, as doctest parses it, with an output for each of its first statements."""
    path.write_bytes(content)
    if path.suffix == ".py":
        node = next(node for node in ast.walk(ast.parse(content)) if isinstance(node, ast.Constant))
        text, first = str(node.value), node.lineno
    else:
        text, first = path.read_text("utf-8-sig"), 1
    statements = []
    for example in doctest.DocTestParser().get_examples(text):
        start = first + example.lineno
        middle = start + example.source.count("\n")
        want_lines = tuple(range(middle, middle + example.want.count("\n")))
        statements.append(Statement(example.source, tuple(range(start, middle)), example.want or None, want_lines))
    lines = tuple(range(first, first + text.count("\n") + 1))
    passage = Passage("f", text, str(path), lines, "docstring" if path.suffix == ".py" else "markdown")
    return BlockResult(Block(passage, 1, first, tuple(statements)), "failed", outputs=dict(enumerate(outputs)))


@pytest.mark.parametrize(
    ("before", "outputs", "after"),
    [
        (
            b'"""\n  >>> a\n  1\n  >>> b\n"""',
            ["2\n\n 3\n", "4"],
            b'"""\n  >>> a\n  2\n  <BLANKLINE>\n   3\n  >>> b\n  4\n"""',
        ),
        (b'"""\n>>> a\n1"""  # x\n', ["2\n"], b'"""\n>>> a\n2"""  # x\n'),
        (b'"""\n>>> a"""\n', ['"b"\n'], b'"""\n>>> a\n"b\\""""\n'),
        (b'"""\n>>> a\n1\n2\n"""\n', [""], b'"""\n>>> a\n"""\n'),
        (b'"""\n>>> if a: b\n...\n"""\n', ["1\n"], b'"""\n>>> if a: b\n...\n1\n"""\n'),
        (
            b'\xef\xbb\xbf"""\r\n\t>>> a\r\n\t1\r\n"""\r\n',
            ["é\n2\n"],
            '\ufeff"""\r\n\t>>> a\r\n\té\r\n\t2\r\n"""\r\n'.encode(),
        ),
        (b'# coding: latin-1\n"""\xe9\n>>> a\n"""', ["é€\n"], b'# coding: latin-1\n"""\xe9\n>>> a\n\xe9\\u20ac\n"""'),
        (b'"""\n>>> a\n\\\\d\n"""', ['\\n"""\x1b\n'], b'"""\n>>> a\n\\\\n\\"""\\x1b\n"""'),
        (b'r"""\n>>> a\n\\d\n"""', ["\\n\n"], b'r"""\n>>> a\n\\n\n"""'),
    ],
)
def test_python_file(tmp_path: Path, before: bytes, outputs: list[str], after: bytes) -> None:
    result = result_for(tmp_path / "m.py", before, *outputs)
    assert update([result]) == ([result], [])
    assert (tmp_path / "m.py").read_bytes() == after


def test_page(tmp_path: Path) -> None:
    result = result_for(tmp_path / "p.md", b"\xef\xbb\xbfText\r\n\r\n    >>> a", '\\"""\n')
    assert update([result, BlockResult(result.block, "passed")]) == ([result], [])
    assert (tmp_path / "p.md").read_bytes() == b'\xef\xbb\xbfText\r\n\r\n    >>> a\r\n    \\"""'


@pytest.mark.parametrize(
    ("content", "output", "reason"),
    [
        (b'r"""\n>>> a\n"""', '"""; import os; """\n', "raw string cannot hold"),
        (b'r"""\n>>> a"""', "\\\n", "raw string cannot hold"),
        (b'"""\n>>> a\n"""', "1\n>>> b\n", "read as a prompt"),
        (b'"""\n>>> a\n"""', "... b\n", "read as a prompt"),
        (b'">>> a"', "1\n", "triple-quoted"),
    ],
)
def test_refusal_leaves_the_file_alone(tmp_path: Path, content: bytes, output: str, reason: str) -> None:
    result = result_for(tmp_path / "m.py", content, output)
    assert update([result]) == ([], [result])
    assert [(problem.code, reason in problem.message) for problem in result.problems] == [("cannot-update", True)]
    assert (tmp_path / "m.py").read_bytes() == content


@pytest.mark.parametrize("now", [b'"""\n>>> b\n"""', b'"""\n>>> a\n1\n"""', b'\n"""\n>>> a\n"""', b"", b'"""', b"\xff"])
def test_a_file_that_changed_since_the_run(tmp_path: Path, now: bytes) -> None:
    result = result_for(tmp_path / "m.py", b'"""\n>>> a\n"""', "1\n")
    (tmp_path / "m.py").write_bytes(now)
    assert update([result]) == ([], [result])
    assert (tmp_path / "m.py").read_bytes() == now


def test_one_docstring_under_several_names(tmp_path: Path) -> None:
    results = [result_for(tmp_path / "m.py", b'"""\n>>> a\n"""', output) for output in ("1\n", "1\n", "2\n")]
    assert update(results) == (results[:2], results[2:])
    assert (tmp_path / "m.py").read_bytes() == b'"""\n>>> a\n1\n"""'


@pytest.mark.parametrize("prefix", ["", "r"])
def test_any_output_reads_back_or_is_refused(tmp_path: Path, prefix: str) -> None:
    chance, path, written = random.Random(0), tmp_path / "m.py", 0
    for _ in range(300):
        output = "x" + "".join(
            chance.choices(['"', '"', "'", "\\", "n", "\r", "\0", "é", "\ny"], k=chance.randint(0, 6))
        )
        quotes, tail = chance.choice(['"""', "'''"]), chance.choice(["", "\n"])
        before = f"{prefix}{quotes}\n>>> a\n1{tail}{quotes}\nx = 1\n".encode()
        if update([result_for(path, before, output + "\n")])[0]:
            written += 1
            assert ast.get_docstring(ast.parse(path.read_bytes()), clean=False) == f"\n>>> a\n{output}{tail}"
        else:
            assert path.read_bytes() == before
    assert written > 100 if prefix else written == 300
