"""Real libraries, beside the tool that each checks its examples with: nothing that it passes is missed or failed."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow


def python(*words, cwd=None):
    return subprocess.run([*OFFLINE, sys.executable, *words], cwd=cwd, capture_output=True, text=True)


def ours(*words, cwd=None):
    done = python("-m", "setpoint", "examples", *words, "--format=json", cwd=cwd)
    return {row["name"]: row["status"] for row in json.loads(done.stdout)["results"]}


def folder_of(package):
    return Path((importlib.util.find_spec(package) or pytest.skip("run `make peers` first")).origin).parent


def test_pandas_with_pytest(write):
    root = folder_of("pandas")
    flags = "NORMALIZE_WHITESPACE IGNORE_EXCEPTION_DETAIL ELLIPSIS"
    write("pytest.ini", f"[pytest]\ndoctest_optionflags = {flags}")
    options = ["-c", "pytest.ini", f"--confcutdir={root}", "--junitxml=own.xml", "-p", "no:cacheprovider"]
    python("-m", "pytest", "--doctest-modules", root / "__init__.py", "-k", "pandas.Index.", *options)
    own = {case.get("name"): not len(case) for case in ElementTree.parse("own.xml").iter("testcase")}
    found = ours("pandas.Index", "--no-scripts", "--preamble=import numpy as np, pandas as pd")
    assert len(own) > 50
    own["pandas.Index._get_names"] = own.pop("pandas.Index.names")  # the property has its getter's docstring
    assert [name for name, passes in own.items() if passes != (found.get(name) == "passed")] == []


def test_sympy_with_its_own_runner(write):
    folder_of("sympy")
    done = python("-c", "import sympy; sympy.doctest('sympy/sets', verbose=True, subprocess=False)")
    own = re.findall(r"(?m)^(sympy\.\S+) ok", done.stdout)
    write("pyproject.toml", '[tool.setpoint.examples]\npreamble = "import sympy; sympy.init_printing(False)"')
    found = ours("sympy.sets", "--exclude=*.tests", "--flags=NORMALIZE_WHITESPACE,IGNORE_EXCEPTION_DETAIL")
    assert len(own) > 60
    assert [name for name in own if "passed" not in (found.get(name), found.get(f"{name}.__doc__"))] == []


def test_the_docs_of_attrs_with_sphinx(peer_sources, tmp_path):
    [project] = (peer_sources.parent / "suites").glob("attrs-*/")
    extensions = "extensions=myst_parser,sphinx.ext.napoleon,sphinx.ext.autodoc,sphinx.ext.doctest"
    python("-m", "sphinx", "-b", "doctest", "-D", extensions, "docs", tmp_path, cwd=project)
    reports = (tmp_path / "output.txt").read_text().partition("Doctest summary")[0].split("\nDocument: ")[1:]
    own = {report.split()[0]: "failed" if "Failed" in report else "passed" for report in reports}
    found = ours("docs", "--preset=sphinx", cwd=project)
    assert len(own) > 8
    assert {Path(name).stem: status for name, status in found.items()} == own
