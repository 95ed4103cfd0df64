"""What other runners let examples do, and what is said of an example that does not run."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from setpoint import ConfigError, check_examples

ARROWS = {
    "printed": "print(1)\n#> {0}",
    "value": "2 - 1  #> {0}",
    "loop": "for n in (0, 1):\n    print(n)\n    #> 0\n    #> {0}",
    "after_loop": "for n in (0, 1):\n    print(n)\n#> 0\n#> {0}",
    "called_later": "def f():\n    print(1)\n    #> {0}\nprint('unwritten')\nf()",
    "callee_prints": "def f():\n    print(1)\nf()\n#> {0}",
    "beside_a_directive": "print(1)\n#> {0}\n# doctest: +SKIP\n1 / 0",
    "formatted": "print(1)\n# > {0}\nn = 5  # > 0",
    "gathered": "print(0)\nprint(1)\n#> 0\n#>{0}",
    "written": "import sys\nsys.stdout.write('1')\n#> {0}",
    "after_a_gap": "x = 1  # doctest: +ELLIPSIS\nprint(1)\n\n#> {0}",
    "at_a_prompt": ">>> print(1)  #> {0}",
    "long": "0  #> 0\nx = 1  # doctest: +ELLIPSIS\nprint([0, 1])\n'''\n[\n    0,\n    {0},\n]\n'''".replace(
        "'''", '"""'
    ),
}


@pytest.mark.parametrize(("shown", "status"), [(1, "passed"), (7, "failed")])
def test_arrow_comments(write, shown, status):
    pages = [write(f"{name}.md", f"```python\n{code.format(shown)}\n```\n") for name, code in ARROWS.items()]
    assert {each.name: each.status for each in check_examples(*pages)} == dict.fromkeys(pages, status)


def test_an_arrow_that_cannot_be_checked_is_said_and_prose_is_no_output(write, capsys):
    write("a.md", "```python\ndef f():\n    print(1)\n    #> 2\nx = 1\n#> x is now 1\n```\n")
    write("b.md", '```python\nprint(1)\n"""\nNow the model.\n"""\n```\n')
    write("c.md", "```python\n{}.get(1)\n#> 2\n```\n")
    assert [each.status for each in check_examples("a.md", "b.md", "c.md")] == ["passed", "passed", "failed"]
    said = capsys.readouterr().err
    assert "--> a.md:3\n" in said and "the same at a.md:5\n" in said


def test_what_is_not_run_is_said(write, run):
    write("docs/a.md", "```pycon\n>>> 1\n1\n```\n```text\n>>> 1\n```\n```text\n>>> 1  # doctest: +SKIP\n```\n")
    write("docs/b.rst", ".. ipython:: python\n\n   x = 1\n\n.. testoutput::\n\n   1\n\n- >>> 1\n")
    write("docs/c.txt", "Text\n>>> 1\n1\n")
    write("docs/d.py", 'def f():\n    def g():\n        """\n        >>> 1\n        """\n')
    done = run("examples", "docs")
    places = [line.split()[-1] for line in done.stderr.splitlines() if "-->" in line]
    assert (done.returncode, sorted(places)) == (
        0,
        ["docs/a.md:6", "docs/b.rst:3", "docs/b.rst:5", "docs/b.rst:9", "docs/c.txt:2", "docs/d.py:4"],
    )
    assert [each.status for each in check_examples("docs/c.txt")] == ["passed"]


def test_docstrings_that_hide(write, verdicts):
    write("frames/__init__.py", "from frames._core import Frame, stack\n__all__ = ['Frame', 'stack']")
    source = """
        class Text:
            def __get__(self, instance, owner): return ">>> 1\\n1"
        class Meta(type):
            __doc__ = property(lambda cls: ">>> 2\\n2")
        class Grid: __doc__ = Text()
        class Mesh(metaclass=Meta): pass
        class Frame:
            def head(self): ">>> 3"
            @property
            def shape(self): ">>> 4"
        def stack(): ">>> 5"
        Frame.__module__ = stack.__module__ = "frames"
    """
    write("frames/_core.py", source)
    for target in ("frames", "frames._core"):
        assert set(verdicts(target)) == {"Grid", "Mesh", "head", "shape", "stack"}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.ini", "[pytest]\ndoctest_optionflags =\n    ALLOW_UNICODE\n    NUMBER  # to the digits written\n"),
        ("tox.ini", "\ufeff[pytest]\r\ndoctest_optionflags = ELLIPSIS NUMBER\r\n"),
        ("pytest.ini", "[pytest]\rdoctest_optionflags = NUMBER\r"),
        ("setup.cfg", "[tool:pytest]\ndoctest_optionflags = NUMBER\nlog_format = %(x)s\n"),
        ("pytest.toml", '[pytest]\ndoctest_optionflags = ["NUMBER"]\n'),
        ("pyproject.toml", '[tool.pytest]\ndoctest_optionflags = ["NUMBER"]\n'),
        ("pyproject.toml", '[tool.pytest.ini_options]\ndoctest_optionflags = "NUMBER"\n'),
    ],
)
def test_pytests_flags(write, documented, verdicts, file, text):
    write(file, text.encode())
    assert verdicts(documented(f=">>> 2 / 3\n0.67")) == {"f": "passed"}


@pytest.mark.parametrize("text", ["[tool]\npytest = 3", "[tool.pytest]\ndoctest_optionflags = 3"])
def test_pytests_settings_of_the_wrong_type(write, documented, verdicts, text):
    write("pyproject.toml", text)
    with pytest.raises(ConfigError, match="have a value of the wrong type"):
        verdicts(documented(f=">>> 1"))


def test_a_modules_own_rules(documented, verdicts):
    head = """
        __doctest_skip__ = ["old_*"]
        __doctest_requires__ = {("a", "b"): ["os", "gone"], "c": ["pytest<1"], "d": ["pytest>=1", "os.path"]}
    """
    assert verdicts(documented(head=head, **dict.fromkeys(["old_x", "a", "c", "d", "e"], ">>> 1 / 0"))) == {
        "old_x": "it is listed in `__doctest_skip__`",
        "a": "it requires module:gone",
        "c": "it requires module:pytest<1",
        "d": "failed",
        "e": "failed",
    }


def test_directives_of_others_and_of_the_project(documented, verdicts):
    file = documented(
        ignored=">>> 1  # doctest: +IGNORE_RESULT\n2\n>>> 1  # doctest: +IGNORE_OUTPUT\n2",
        still_runs=">>> 1 / 0  # doctest: +IGNORE_OUTPUT",
        remote=">>> 1 / 0  # doctest: +REMOTE_DATA",
        block=">>> 1 / 0  # doctest: +SKIPBLOCK\n>>> 1 / 0\n\nText.\n\n>>> 1\n1",
        warned=">>> import warnings; warnings.warn('old')  # doctest: +SHOW_WARNINGS\nUserWarning: old",
        slow=">>> 1 / 0  # doctest: +SLOW('an hour')",
        off=">>> # doctest: +SLOW\n>>> 1 / 0  # doctest: -SLOW",
        rough=">>> 2 / 3  # doctest: +ROUGH\n0.67",
        unknown=">>> 1  # doctest: +QUICK",
    )
    assert verdicts(file, directives={"SLOW": "+SKIP", "rough": "+NUMBER"}) == {
        **dict.fromkeys(["ignored", "block", "warned", "rough"], "passed"),
        **dict.fromkeys(["still_runs", "off"], "failed"),
        "remote": "it requires env:REMOTE_DATA",
        "slow": "an hour",
        "unknown": "bad",
    }
    assert verdicts(f"{file}:remote", capacities=["remote_data"]) == {"remote": "failed"}
    with pytest.raises(ConfigError, match="`directives` cannot define `A`: unknown directive `A`"):
        verdicts(file, directives={"A": "+B", "B": "+A"})


def test_what_an_example_defines_is_real_code(documented, write, verdicts):
    examples = {
        "awaits": ">>> import asyncio\n>>> queue = asyncio.Queue()\n>>> await queue.put(7)\n>>> await queue.get()\n7",
        "pickles": ">>> import pickle\n>>> class C: pass\n>>> type(pickle.loads(pickle.dumps(C()))) is C\nTrue",
        "shadowed": ">>> import inspect\n>>> def awaits(): return 1\n>>> inspect.getsource(awaits)\n"
        "'def awaits(): return 1\\n'",
        "classes": ">>> import inspect\n>>> class C: x = 1\n>>> class C: x = 2\n>>> inspect.getsource(C)\n"
        "'class C: x = 2\\n'",
    }
    pages = [write(f"{name}.rst", text) for name, text in examples.items()]
    assert [each.status for each in check_examples(documented(**examples), *pages)] == ["passed"] * 8


def test_a_preambles_displayhook_stays(documented, verdicts):
    preamble = "import sys; sys.displayhook = lambda value: print(value)"
    assert verdicts(documented(f=">>> 'a'\na", g=">>> 'a'\n'a'"), preamble=preamble) == {"f": "passed", "g": "failed"}


def test_one_hint_for_the_names_that_many_blocks_lack(documented, write, run):
    write("pkg/__init__.py", "class Grid: pass")
    uses = {f"{name}{number}": f">>> {name}" for name in ("np", "Grid") for number in range(3)}
    done = run("examples", documented("pkg/m.py", **uses, once=">>> os"), "--jobs=1")
    assert "preamble" not in done.stdout
    assert done.stderr.startswith(
        "warning[missing-name]: 6 blocks fail because nothing defines `Grid` or `np`\n"
        'help: set `preamble = "from pkg import Grid; import numpy as np"`\n'
    )


API = '''
from os.path import join
def bare(): "Prose."
def _private(): pass
def text_only():
    """
    ```sh
    ls
    ```
    """
class Whole:
    ">>> 1"
    def covered(self): pass
class ByMethod:
    def shown(self): ">>> 1"
    def bare(self): pass
class Silent:
    def bare(self): pass
class Trouble(Exception): pass
'''


def test_required_examples(write, run):
    def missing(**options):
        results = check_examples("pkg", require_examples=True, **options)
        return sorted(each.name for each in results if each.status == "nocode")

    write("pkg/__init__.py", "from pkg._core import exported")
    write("pkg/_core.py", "def exported(): pass\ndef inner(): pass")
    write("pkg/ops.py", API)
    write("pkg/test_ops.py", "def test_bare(): pass")
    assert missing() == ["pkg.exported", *(f"pkg.ops.{n}" for n in ("ByMethod.bare", "Silent", "bare", "text_only"))]
    assert missing(only=["pkg._core.exported"]) == ["pkg.exported"]
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run(["git", *words.split()], check=True)
    write("pkg/_core.py", "def exported(x): pass\ndef inner(): pass")
    done = run("examples", "pkg", "--require-examples", "--changed=HEAD")
    assert (done.returncode, done.stdout) == (
        1,
        "error[missing-example]: pkg.exported: it is public, and has no example\n"
        " --> pkg/_core.py:1\n"
        "1 | def exported(x): pass\n"
        "  | ^^^^^^^^^^^^^^^^^^^^^\n"
        "help: add one to its docstring, or leave it out with `exclude`\n\n",
    )


def test_only_takes_any_name_of_an_object_and_says_which_it_lacks(documented, write, run):
    write("pkg/__init__.py", "from pkg.m import add as plus")
    documented("pkg/m.py", add=">>> 1\n1", skip=">>> 1  # doctest: +SKIP('slow')", other=">>> 1 / 0")
    names = write(
        "API.spec", "\ufeff# Names\r\npkg.plus (ArgSpec(args=['x']))\r\n\r\n pkg.m.skip\r\npkg.ad\r\n".encode()
    )
    done = run("examples", "pkg", "--only", names, "-v", "--jobs=1", "--junit=report.xml")
    assert [line.split()[::3] for line in done.stdout.splitlines()] == [
        ["passed", "pkg.m.add"],
        ["skipped", "pkg.m.skip:"],
    ]
    assert done.returncode == 0 and "`--only` lists a name that the targets do not have\n --> pkg.ad\n" in done.stderr
    assert ElementTree.parse("report.xml").find(".//skipped").get("message") == "slow"


def test_paddles_banned_import_counts_only_in_code(write, documented, verdicts):
    write("paddle.py", "from unittest.mock import Mock\ndevice = set_default_dtype = disable_static = Mock()")
    file = documented(remark=">>> 1  # from fluid", text=">>> 'import fluid'", code=">>> '#'; import a.fluid")
    assert verdicts(file, preset="paddle") == {"remark": "passed", "text": "passed", "code": "bad"}


def test_paddles_old_requirement_is_bad_in_each_spelling(write, documented, verdicts):
    write("paddle.py", "from unittest.mock import Mock\ndevice = set_default_dtype = disable_static = Mock()")
    lines = {"a": ">>> # requires: gpu", "b": ">>> 1  #require : xpu", "c": "# required: gpu", "d": ">>> # requires it"}
    blocks = {name: f".. code-block:: python\n\n    >>> x = 1\n\n    {line}" for name, line in lines.items()}
    assert verdicts(documented(**blocks), preset="paddle") == {"a": "bad", "b": "bad", "c": "bad", "d": "passed"}


def test_check_examples_checks_its_settings(documented):
    file = Path(documented(f=">>> 1\n2"))
    [result] = check_examples(file, timeout=5)
    assert (result.name, result.block, str(result.origin), result.diagnostics[0].code) == (
        "m.f",
        1,
        "m.py:4",
        "wrong-output",
    )
    with pytest.raises(ConfigError, match="did you mean `preamble`"):
        check_examples(file, preambel="x = 1")


@pytest.mark.parametrize("compare", ["exact", "tokens"])
def test_string_prefixes_on_request(documented, verdicts, compare):
    file = documented(
        unicode=">>> ['a', 'u']  # doctest: +ALLOW_UNICODE\n[u'a', u'u']",
        as_bytes=">>> b'a'  # doctest: +ALLOW_BYTES\n'a'",
        unasked=">>> 'a'\nu'a'",
        other_prefix=">>> b'a'  # doctest: +ALLOW_UNICODE\n'a'",
        other_text=">>> 'u'  # doctest: +ALLOW_UNICODE\nu''",
    )
    assert {name for name, status in verdicts(file, compare=compare).items() if status == "passed"} == {
        "unicode",
        "as_bytes",
    }


def test_a_sketch_that_fails_says_how_to_leave_it_out(write, run):
    assert "`--no-scripts`" in run("examples", write("a.md", "```python\ntrain(model)\n```\n")).stdout
    assert run("examples", "a.md", write("b.md", ">>> 1\n1\n"), "--no-scripts").returncode == 0
