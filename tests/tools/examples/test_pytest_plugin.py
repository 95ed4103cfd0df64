import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from long_forms import slow_after


def python(*words):
    return subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)


def outcomes(*words):
    done = python("pytest", "--setpoint-examples", "--junitxml=report.xml", *words)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    cases = list(ElementTree.parse("report.xml").iter("testcase"))
    found = {case.get("name"): next((part.tag for part in case), "passed") for case in cases}
    assert len(found) == len(cases)
    return found


@pytest.fixture
def project(write, documented):
    write("pytest.ini", "[pytest]\ndoctest_optionflags = NUMBER\nfilterwarnings = error")
    conftest = """
        import pytest
        @pytest.fixture(autouse=True)
        def prepare(doctest_namespace, monkeypatch):
            doctest_namespace["seen"] = []
            monkeypatch.setenv("STAGE", "docs")
    """
    write("conftest.py", conftest)
    write("pkg/__init__.py", "from pkg.m import first\n__all__ = ['first']")
    documented(
        "pkg/m.py",
        head="import os",
        first=">>> seen.append(1); os.environ['LEAK'] = '1'\n>>> os.environ['STAGE'], 2 / 3\n('docs', 0.67)",
        second=">>> seen, 'LEAK' in os.environ, getfixture('tmp_path').is_dir()\n([], False, True)",
        dies=">>> os._exit(0)",
        wrong=">>> 1\n2",
        skipped=">>> 1  # doctest: +SKIP",
    )
    write("guide.rst", ">>> seen\n[]\n\n.. code-block:: text\n\n   >>> 1\n")
    write("test_plain.py", "def test_plain(): pass")


@pytest.mark.parametrize(
    "words", slow_after(1, [[], ["-n2"], ["guide.rst", "pkg", "test_plain.py", "--import-mode=importlib"]])
)
def test_each_block_is_an_isolated_item_with_fixtures(project, words):
    assert outcomes(*words) == {
        **dict.fromkeys(["pkg.m.first", "pkg.m.second", "guide.rst", "test_plain"], "passed"),
        **dict.fromkeys(["pkg.m.dies", "pkg.m.wrong"], "failure"),
        **dict.fromkeys(["pkg.m.skipped", "guide.rst:6"], "skipped"),
    }


@pytest.mark.slow
def test_it_is_off_unless_asked_for_and_selects_by_name(project):
    assert "1 passed in" in python("pytest").stdout
    assert outcomes("-k", "second or wrong") == {"pkg.m.second": "passed", "pkg.m.wrong": "failure"}
    assert "--> pkg/m.py:" in Path("report.xml").read_text().replace("&gt;", ">")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [["pytest", "--setpoint-examples", "--cov=ops"], ["coverage", "run", "-m", "setpoint", "examples", "ops.py"]],
)
def test_coverage(write, command):
    write("ops.py", 'def sign(x):\n    """>>> sign(1)"""\n    if x > 0:\n        return 1\n    return -1\n')
    if command[0] == "coverage":
        write("pyproject.toml", '[tool.coverage.run]\npatch = ["subprocess"]\n')
    assert python(*command).returncode == 0
    python("coverage", "combine")
    assert json.loads(python("coverage", "json", "-qo-", "--include=ops.py").stdout)["files"]["ops.py"][
        "missing_lines"
    ] == [5]


@pytest.mark.slow
def test_exclusions_skips_and_docstrings_that_a_factory_attaches(write, documented):
    write("pyproject.toml", '[tool.setpoint.examples]\nexclude = ["pkg.broken"]')
    write("pkg/__init__.py")
    write("pkg/broken.py", "raise ImportError")
    write("pkg/_make.py", "def make(text):\n    def inner(): pass\n    inner.__doc__ = text\n    return inner")
    head = 'from pkg._make import make\nmade = make(">>> 1\\n2")'
    documented("pkg/m.py", head, asks=">>> import pytest\n>>> x = 1\n>>> pytest.importorskip('gone')\n>>> 1 / 0")
    assert outcomes() == {"pkg.m.asks": "skipped", "pkg.m.made": "failure"}
    assert outcomes(write("docs/page.rst", ">>> import pkg.m")) == {"docs/page.rst": "passed"}
