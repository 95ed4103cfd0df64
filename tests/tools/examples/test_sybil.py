"""Sybil's hidden blocks, skips and captures."""

import textwrap

import pytest

from setpoint import check_examples
from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.model import Passage
from setpoint.tools.examples.settings import ExampleSettings


def read(text, markup="rst", **settings):
    omissions = []
    page = Passage("page", text, "page", tuple(range(1, text.count("\n") + 2)), markup)
    return parse(page, ExampleSettings(**settings), omissions), omissions


@pytest.fixture
def outcome(write):
    """A page's status or its reason to be skipped, and the lines that are wrong."""

    def outcome(text, name="page.rst", **settings):
        [result] = check_examples(write(name, textwrap.dedent(text).encode()), **settings)
        return result.reason or result.status, [each.origin.line for each in result.diagnostics]

    return outcome


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("rst", ".. invisible-code-block: python\n\n  if a:\n    b\n\nProse"),
        ("rst", ".. invisible-code-block:: python\n   :name: x\n   if a:\n     b"),
        ("markdown", "<!-- invisible-code-block: python\n\nif a:\n  b\n-->\nProse"),
        ("markdown", "<!--- code-block: python\n\n  if a:\n    b--->"),
        ("markdown", "<!--\n; invisible-code-block: python\nif a:\n  b\n-->"),
        ("markdown", "% invisible-code-block: python\n%\n%  if a:\n%    b\nProse"),
        ("markdown", "> % invisible-code-block: python\n> %\n> % if a:\n> %   b"),
    ],
)
def test_each_way_to_hide_a_block(markup, text):
    [block], omissions = read(text, markup, scripts=False)
    assert ([(each.source, each.lines) for each in block.statements], omissions) == ([("if a:\n  b\n", (3, 4))], [])


def test_a_hidden_block_shares_the_pages_names(outcome):
    text = ">>> width = 3\n\n.. invisible-code-block: python\n\n    assert width == 3\n    assert width == 4\n"
    assert outcome(text) == ("failed", [6])


@pytest.mark.parametrize(
    ("language", "settings", "reason"),
    [("bash", {}, "its block is not marked as Python"), ("python", {"collect": "sphinx"}, "Sphinx would not run it")],
)
def test_a_hidden_block_that_is_not_run_is_named(language, settings, reason):
    blocks, [omission] = read(f".. invisible-code-block: {language}\n\n    ls\n", **settings)
    assert (blocks, omission.line, omission.reason) == ([], 3, reason)


@pytest.mark.parametrize(
    ("markup", "text", "skipped"),
    [
        ("rst", ".. skip: next\n\nProse\n\n>>> a\n>>> b", "a"),
        ("rst", ".. skip: next\n.. code-block:: python\n\n  a\n  b  # doctest: +ELLIPSIS\n\n>>> c", "ab"),
        ("rst", ">>> a\n\n.. skip: start\n\n>>> b\n>>> c\n\n.. skip: end\n\n>>> d", "bc"),
        ("rst", ".. skip: next\n\n.. code-block:: bash\n\n  ls\n\n>>> a", ""),
        ("rst", ".. skip: next\n\nRun\n\n.. code-block:: bash\n\n  ls\n\n>>> a", "a"),
        ("rst", ".. skip next time\n\n.. skip: too slow\n\n>>> a", ""),
        ("markdown", "<!-- skip: next -->\n```python\n>>> a\n>>> b\n```", "a"),
        ("markdown", "<!--\n; skip: start\n-->\n```python\na\n```\n```python\nb\n```", "ab"),
        ("markdown", "% skip: next\n\n```python\na\n```\n```python\nb\n```", "a"),
        ("markdown", "```text\n% skip: next\n```\n```python\na\n```", ""),
    ],
)
def test_what_a_skip_covers(markup, text, skipped):
    [block], _ = read(text, markup)
    assert ("".join(each.source[0] for each in block.statements if each.skip), block.problems) == (skipped, ())


def test_a_skipped_block_is_not_named_as_left_out():
    assert read(".. skip: next\n\n.. code-block:: python\n\n  a\n", scripts=False) == ([], [])


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("", ("it is marked `skip`", [])),
        ('"not yet"', ("not yet", [])),
        ('if(sys.version_info > (3,), reason="too new")', ("too new", [])),
        ("if (sys)", ("`(sys)` is true", [])),
        ('if(not sys, reason="never")', ("failed", [5])),
        ("if(missing)", ("failed", [3])),
    ],
)
def test_reasons_and_conditions(outcome, condition, expected):
    assert outcome(f">>> import sys\n\n.. skip: next {condition}\n\n>>> 1\n2\n") == expected


def test_each_condition_is_evaluated_once_where_it_stands(outcome):
    text = """\
        >>> done = False

        .. skip: start if(done)

        >>> done = True
        >>> 1
        2

        .. skip: end
        .. skip: next if(done)

        >>> 1
        2
    """
    assert outcome(text) == ("failed", [6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".. skip: nxt", "unknown directive `skip: nxt`"),
        (".. skip: end", "`skip: end` follows no `skip: start`"),
        (".. skip: start\n.. skip: end 'why'", "`skip: end` takes no condition"),
        (".. skip: start\n.. skip: next", "`skip: next` comes while the skip on line 1 holds"),
        (".. skip: next too slow", "cannot read `too slow` as a reason or a condition"),
    ],
)
def test_a_mistaken_skip_is_bad(text, message):
    [block], _ = read(f"{text}\n\n>>> 1\n1")
    assert [(each.code, each.message) for each in block.problems] == [("bad-directive", message)]


def test_clearing_the_namespace_keeps_the_preamble(outcome):
    text = "```python\nown = given = 1\n```\n% clear-namespace\n```python\nassert given == 0\nown\n```\n"
    assert outcome(text, "page.md", preamble="given = 0") == ("failed", [7])
    assert read("<!-- clear-namespace -->", "markdown") == ([], [])


def test_a_capture_names_the_block_above_it(outcome):
    assert outcome("A file::\n\n  a:\n    b\n\n.. -> text\n\n>>> text\n'a:\\n  b\\n'\n") == ("passed", [])
