"""Sphinx's and MyST's directives, and what `conf.py` adds to them."""

from pathlib import Path

import pytest

from setpoint import check_examples

GROUPS = """
.. testcleanup:: *

   open(LOG, "a").write(unit)

.. testcode:: metric, imperial

   print(unit)
   print()
   print(len(unit))

.. testoutput:: metric

   km

   2

.. testoutput:: imperial
   :options: +ELLIPSIS

   yd...

.. testsetup:: metric

   unit = "km"

.. testsetup:: imperial

   >>> unit = "mi"

.. doctest:: broken

   >>> unit = "ly"
   >>> 1 / 0

.. testcode:: expected

   unit = "pc"
   int("x")

.. testoutput:: expected

   Traceback (most recent call last):
   ValueError: invalid literal for int() with base 10: 'x'
"""


@pytest.mark.parametrize("preset", [None, "sphinx"])
def test_each_group_has_its_own_setup_output_and_cleanup(write, verdicts, tmp_path, preset):
    found = verdicts(write("page.rst", GROUPS), preset=preset, preamble=f"LOG = {str(tmp_path / 'log')!r}", jobs=1)
    assert found == {"metric": "passed", "imperial": "failed", "broken": "failed", "expected": "passed"}
    assert Path("log").read_text() == "kmmilypc"


MYST = """
````{note}
```{testcode} a
print(1)
```
````

:::{testoutput} a
:skipif: True
0
:::

```{testoutput} a
---
skipif: False
---
1
```

```{doctest} b
:options: +SKIP
>>> 1 / 0
```

```{doctest} c
:pyversion: < 3
>>> 1 / 0
```

```{eval-rst}
.. doctest:: d
   :skipif: unknown

   >>> 1
   1

.. doctest:: e
   :skipif: 1 < 2

   >>> 1 / 0
```
"""


def test_myst_and_the_options(write, verdicts):
    skips = {"b": "it is marked SKIP", "c": "it requires python:< 3", "e": "`1 < 2` is true"}
    assert verdicts(write("page.md", MYST)) == {"a": "passed", "d": "failed", **skips}
    assert verdicts(write("page.md", MYST.replace("print(1)", "print(0)")))["a"] == "failed"


CONF = """
import os, sys, doctest
import a_theme_that_is_not_installed
sys.path.append(a_theme_that_is_not_installed.folder)
sys.path.insert(0, os.path.abspath("../lib"))
open("written", "w")
name = "shapes"
exclude_patterns = ["_build", "**/draft*"]
doctest_default_flags = doctest.NORMALIZE_WHITESPACE
doctest_global_setup = f"import {name}"
"""
SHAPES = '''
class Square:
    """
    >>> side
    3
    """
    def area(self):
        """
        >>> side * side
        %d
        """
'''
INDEX = """
.. include:: part.inc
   :start-after: begin

>>> print(shapes.Square, " ", type("C", (), {}).__name__)
<class 'shapes.Square'> C

.. currentmodule:: shapes
.. autoclass:: Square
   :members:

Not a test::

    >>> 1 / 0

.. code-block:: pycon

   >>> 1 / 0

.. a comment

   >>> 1 / 0
"""


def test_the_preset_runs_what_sphinx_would(write, capsys):
    write("docs/conf.py", CONF)
    write("docs/index.rst", INDEX)
    write("docs/part.inc", ">>> 1 / 0\n\nbegin\n\n>>> side = 3\n")
    for name in ("_build/old.rst", "guide/draft.rst", "extension.py"):
        write(f"docs/{name}", ">>> 1 / 0\n")
    write("lib/shapes.py", SHAPES % 9)
    assert [each.status for each in check_examples("docs", preset="sphinx")] == ["passed"]
    assert capsys.readouterr().err == (
        "warning[example-not-run]: an example is not run, as Sphinx would not run it\n"
        "  --> docs/index.rst:14\n"
        "14 |     >>> 1 / 0\n"
        "   |     ^^^^^^^^^\n"
        "  the same at docs/index.rst:18\n"
        "  the same at docs/index.rst:22\n"
    )
    assert not Path("docs/written").exists()
    write("lib/shapes.py", SHAPES % 10)
    [result] = check_examples("docs", preset="sphinx")
    assert [str(each.origin) for each in result.diagnostics] == ["lib/shapes.py:9"]


@pytest.mark.parametrize(
    ("conf", "place"),
    [('doctest_global_setup = """\nx = 1\n1 / 0\n"""', "conf.py:3"), ("\ndoctest_global_setup = gone", "conf.py:2")],
)
def test_a_mistake_in_the_global_setup_is_reported_at_its_line(write, conf, place):
    write("conf.py", conf)
    [result] = check_examples(write("page.rst", ".. doctest::\n\n   >>> 1\n   1\n"))
    assert (result.status, str(result.diagnostics[0].origin)) == ("failed", place)


def test_an_include_that_is_missing_or_circular_is_said(write, verdicts, capsys):
    page = write("page.rst", ">>> 1\n1\n\n.. include:: page.rst\n\n.. include:: gone.rst\n\n.. autofunction:: gone.f\n")
    assert verdicts(page, preset="sphinx") == {"rst": "passed"}
    said = capsys.readouterr().err
    assert all(f"page.rst:{line}\n" in said for line in (4, 6, 8))


@pytest.mark.parametrize("preset", [None, "sphinx"])
@pytest.mark.parametrize("above", ["..", "Write this::"])
def test_a_directive_in_a_comment_or_a_literal_block_does_not_run(write, verdicts, preset, above):
    page = write("page.rst", f">>> 1\n1\n\n{above}\n\n   .. testcode::\n\n      1 / 0\n")
    assert verdicts(page, preset=preset) == {"rst": "passed"}


def test_the_preset_has_none_of_the_other_runners_habits(write, verdicts):
    page = ".. doctest:: a\n\n   >>> 1  # random\n   2\n\n.. testcode:: b\n\n   1\n   #> 2\n"
    assert verdicts(write("page.rst", page), preset="sphinx") == {"a": "failed", "b": "passed"}
