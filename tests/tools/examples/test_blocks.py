import random
import re
from typing import Any

import pytest

from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.model import Block, Passage
from setpoint.tools.examples.settings import ExampleSettings


def blocks(text: str, markup: Any = "docstring", **settings: Any) -> list[Block]:
    lines = tuple(range(1, text.count("\n") + 2))
    return parse(Passage("f", text, "f.py", lines, markup), ExampleSettings(**settings))


def read(text: str, markup: Any = "docstring", **settings: Any) -> list[tuple[str, str | None]]:
    return [(each.source, each.want) for block in blocks(text, markup, **settings) for each in block.statements]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prose:: only", []),
        (">>> # a comment\n>>>", []),
        (">>> a\n1\n<BLANKLINE>\n  2\n\nProse", [("a\n", "1\n<BLANKLINE>\n  2\n")]),
        (">>> a\n    1\n    ", [("a\n", "1\n")]),
        ("Text\n    >>> a\n    1\nText", [("a\n", "1\n")]),
        (">>> f(1,\n>>>   2)\n3", [("f(1,\n  2)\n", "3\n")]),
        (">>> f(1,\n      2)\n3", [("f(1,\n  2)\n", "3\n")]),
        (">>> s = '''a\n\n# b (\n'''\n>>> s", [("s = '''a\n\n# b (\n'''\n", None), ("s\n", None)]),
        (">>> a = 1 + \\\n>>> 2", [("a = 1 + \\\n2\n", None)]),
        (
            ">>> if a:\n>>> #\n>>>   b\n>>> else:\n>>>   c\n>>> d",
            [("if a:\n#\n  b\nelse:\n  c\n", None), ("d\n", None)],
        ),
        (">>> @a\n>>> def f(): pass\n>>> f", [("@a\ndef f(): pass\n", None), ("f\n", None)]),
        (">>> def f():\n...   a\n\n...   b", [("def f():\n  a\n\n  b\n", None)]),
        (">>> for a in b:\n...   a\n...\n1", [("for a in b:\n  a\n\n", "1\n")]),
        (">>> a\n...\n9", [("a\n", "...\n9\n")]),
        (">>> f(1\n2\n>>> g()\n3", [("f(1\n", "2\n"), ("g()\n", "3\n")]),
        (">>> f(\nTraceback (a):\n>>> )", [("f(\n", "Traceback (a):\n"), (")\n", None)]),
        (">>> x = = 1", [("x = = 1\n", None)]),
        (">>>a\n>>>   b", [("a\n", None), ("b\n", None)]),
        (">>> a\n>>> # gives\n1", [("a\n", "1\n")]),
        (">>> a\n1\n>>> # and\n2", [("a\n", "1\n"), ("# and\n", "2\n")]),
        (">>> a\n```text\n>>> b", [("a\n", "```text\n"), ("b\n", None)]),
        ("```python\n>>> a\n1\n```\nProse", [("a\n", "1\n")]),
        ("```\n>>> a\n1\n```\n```\nplain\n```", [("a\n", "1\n")]),
        ("```text\n>>> a\n```\n.. code-block:: text\n\n  >>> b", []),
        ("```text\n\n>>> a", [("a\n", None)]),
        ("Use\n~~~\n>>> a\n\nMore\n~~~~\n>>> b", [("a\n", None), ("b\n", None)]),
        ("```py\nimport a\n>>> a\n1\n```", [("import a\n", None), ("a\n", "1\n")]),
        ("```py\n'''\n>>> a\n'''\n```", [("'''\n>>> a\n'''\n", None)]),
        ("\n.. doctest::\n  :hide:\n\n  >>> a\n  1\nProse", [("a\n", "1\n")]),
    ],
)
def test_code_and_output(text: str, expected: list[tuple[str, str | None]]) -> None:
    assert read(text) == expected


def test_markdown_fences() -> None:
    text = "````md\n```python\nshown\n```\n````\n- ~~~Python title='a'\n  if a:\n      b\n  ~~~\n"
    [block] = blocks(text, "markdown")
    assert [(each.source, each.lines, each.is_script) for each in block.statements] == [
        ("if a:\n    b\n", (7, 8), True)
    ]


def test_units() -> None:
    text = "\n.. code-block:: pycon\n  :name: one\n\n  >>> a\n\n>>> b\n\n.. code:: python\n\n  c\n\n>>> d\n"
    found = blocks(text, unit="code-block", scripts=False)
    assert [(block.label, block.line, len(block.statements)) for block in found] == [
        ("one", 2, 1),
        (2, 7, 2),
        (3, 9, 0),
    ]
    assert [len(block.statements) for block in blocks(text)] == [4]
    assert [len(block.statements) for block in blocks(text, scripts=False)] == [3]
    assert blocks("```python\na\n```", scripts=False) == []


def test_how_long_directives_last() -> None:
    text = (
        ">>> a  # doctest: +SKIP\n>>> b\n>>> # xdoctest: +SKIP('it's (odd), -ELLIPSIS')\n>>> c\n\n>>> d\n"
        ">>> # doctest: -SKIP -ELLIPSIS\n>>> e\n... # doctest: +SKIP\n>>> '# doctest: +SKIP'"
    )
    [block] = blocks(text)
    skipped = {"SKIP", "ELLIPSIS"}
    assert [each.flags for each in block.statements] == [skipped, {"ELLIPSIS"}, skipped, skipped, {"SKIP"}, set()]
    assert not block.problems


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (">>> a\n>>> # doctest: +SKIP('random')\n1", {"IGNORE_WANT"}),
        (">>> a  # may vary\n1", {"IGNORE_WANT"}),
        (">>> a\n1  # random", {"IGNORE_WANT"}),
        (">>> a  # random weights\n1", set()),
    ],
)
def test_unchecked_output(text: str, flags: set[str]) -> None:
    [statement] = blocks(text, compare="exact")[0].statements
    assert (set(statement.flags), statement.want_lines) == (flags, (text.count("\n") + 1,))


def test_requirements() -> None:
    text = ">>> # doctest: +REQUIRES(env:A, env: B == 1, module:c.d, Linux, --slow)\n>>> a\n"
    first, second = blocks(text + ">>> b  # doctest: -REQUIRES(env:A, --slow)")[0].statements
    assert first.requires == ("env:A", "env:B==1", "module:c.d", "platform:linux", "flag:slow")
    assert second.requires == ("env:B==1", "module:c.d", "platform:linux")


@pytest.mark.parametrize(("sign", "expected"), [("+", (2.5, True)), ("-", (None, False))])
def test_timeout_and_solo(sign: str, expected: tuple[float | None, bool]) -> None:
    [block] = blocks(f">>> # doctest: {sign}TIMEOUT(2.5), {sign}SOLO\n>>> a")
    assert (block.timeout, block.solo) == expected


@pytest.mark.parametrize(
    ("comment", "message", "help"),
    [
        ("# doctest: +SKPI", "unknown directive `SKPI`", "did you mean `SKIP`?"),
        ("# doctest +SKIP", "`# doctest +SKIP` is not read as a directive", "start it with `# doctest:`"),
        ("# doctest: +TIMEOUT(0)", "`TIMEOUT` needs a positive number of seconds", "write it like `+TIMEOUT(60)`"),
        ("# doctest: +REQUIRES(modul:a)", "unknown requirement `modul:a`", "did you mean `module:a`?"),
        ("# doctest: +ELLIPSIS(1)", "the directive `ELLIPSIS` takes no argument", "write `+ELLIPSIS`"),
        ("# doctest: +SKIP(a", "the directive `# doctest: +SKIP(a` has an unclosed parenthesis", "add `)`"),
    ],
)
def test_mistyped_directive(comment: str, message: str, help: str) -> None:
    [problem] = blocks(f"\n>>> a  {comment}")[0].problems
    assert (problem.code, problem.line, problem.message, problem.help) == ("bad-directive", 2, message, help)


@pytest.mark.parametrize(
    ("text", "pattern", "is_bad"),
    [
        (">>> x.to(device)  # not x.cuda()", r"\.cuda", False),
        (">>> # x.cuda()\n>>> x", r"\.cuda", False),
        ("```python\nimport os  # not old\n```", "import.*old", False),
        ("\n.. testcode::\n\n   x  # x.cuda()", r"\.cuda", False),
        (">>> '#', x.cuda()  # why", r"\.cuda\(\)$", True),
        (">>> x  # TODO", "# *TODO", True),
        (">>> x  # doctest: +SKIP", "SKIP", True),
    ],
)
def test_a_banned_pattern_sees_a_remark_only_if_it_asks(text: str, pattern: str, is_bad: bool) -> None:
    assert bool(blocks(text, banned={re.compile(pattern): "no"})[0].problems) == is_bad


def test_banned_lines_are_those_of_the_block() -> None:
    [problem] = blocks("old prose\n\n>>> import old", banned={re.compile("old"): "it is gone"})[0].problems
    assert (problem.code, problem.line, problem.help) == ("banned-example", 3, "it is gone")
    assert problem.message == "`>>> import old` is not allowed in an example"


def test_any_text_parses_and_no_line_is_misplaced() -> None:
    pieces = [
        *("\n", "\n", "\n  ", "\n>>> ", "\n>>> ", "\n... ", "\n    >>> ", "\n```", "\n```py\n", "\n~~~", " ", "\t"),
        *("\n.. code:: python\n  ", ":name:", "# doctest: ", "+SKIP", "-TIMEOUT", "+REQUIRES", "env:", "if a:", "else"),
        *("'''", "\r", "\f", "\0", "é", *"()[]'\"\\#@,a1"),
    ]
    rng = random.Random(0)
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(30)))
        written = ["".join(line.split()) for line in text.split("\n")]
        markup = rng.choice(["docstring", "markdown", "rst"])
        unit, compare = rng.choice(["passage", "code-block"]), rng.choice(["tokens", "exact"])
        used: list[int] = []
        for block in blocks(text, markup, unit=unit, compare=compare, scripts=rng.random() < 0.5):
            for each in block.statements:
                numbers = each.lines + each.want_lines
                for line, number in zip((each.source + (each.want or "")).split("\n")[:-1], numbers, strict=True):
                    assert written[number - 1].endswith("".join(line.split())), text
                used += numbers
        assert len(used) == len(set(used)), text
