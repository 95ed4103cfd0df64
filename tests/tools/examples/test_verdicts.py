"""The verdicts of other runners on real libraries, and on cases from their bug reports."""

import json
import subprocess
import sys

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

WORST_FIRST = ["crashed", "timeout", "failed", "bad", "nocode", "passed", "skipped"]


def verdicts(folder, *words):
    command = [*OFFLINE, sys.executable, "-m", "setpoint", "examples", *words, "--format=json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    results = sorted(json.loads(done.stdout)["results"], key=lambda row: -WORST_FIRST.index(row["status"]))
    return {row["name"]: row["status"] for row in results}


def expected(corpus, name):
    return json.loads((corpus / "examples" / name).read_text())


def test_cases(corpus, write, tmp_path):
    cases = expected(corpus, "cases.json")
    files = [write(f"{case['name']}.py", case["source"].encode()) for case in cases]
    wanted = {f"{case['name']}.{name}": status for case in cases for name, status in case["expected"].items()}
    assert verdicts(tmp_path, *files) == wanted


def test_doctest(corpus, tmp_path):
    pytest.importorskip("more_itertools")
    wanted = expected(corpus, "doctest.expected.json")
    if sys.version_info[:2] != (3, 11):  # its docstrings change with Python
        wanted = {name: status for name, status in wanted.items() if not name.startswith("statistics")}
    found = verdicts(tmp_path, "--preset=doctest", "more_itertools", "statistics")
    assert {name: found.get(name) for name in wanted} == wanted


def test_paddle(corpus, tmp_path):
    pytest.importorskip("paddle")
    wanted = expected(corpus, "paddle.expected.json")
    found = verdicts(tmp_path, "--preset=paddle", "paddle.tensor")
    allowed = {name: ("passed", "failed") if status == "either" else (status,) for name, status in wanted.items()}
    assert {name: found.get(name) for name in wanted if found.get(name) not in allowed[name]} == {}
