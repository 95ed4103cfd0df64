import json
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

from setpoint.output.github import annotation
from setpoint.tools.examples.model import Block, BlockResult, Passage, Problem, Status
from setpoint.tools.examples.reports import diagnostics, json_report, junit, summary


def block(name: str = "pkg.f", label: str | int = 1, path: str = "missing.py", line: int = 2) -> Block:
    return Block(Passage(name, "", path, ()), label, line, ())


def test_a_diagnostic_names_the_block_and_quotes_the_line(tmp_path: Path) -> None:
    path = tmp_path / "m.py"
    path.write_bytes(b"# coding: latin-1\n    >>> '\xe9'\n")
    problem = Problem("wrong-output", "the output differs", 2, ("one\ntwo",), "fix it")
    (diagnostic,) = diagnostics(BlockResult(block(label="intro", path=str(path)), "failed", problems=[problem]))
    assert str(diagnostic).splitlines() == [
        "error[wrong-output]: pkg.f:intro: the output differs",
        f" --> {path}:2",
        "2 |     >>> 'é'",
        "  |     ^^^^^^^",
        "  one",
        "  two",
        "help: fix it",
    ]
    assert "line=2,title=wrong-output::" in annotation(diagnostic)
    assert "m.py:2: pkg.f:intro: the output differs%0Aone" in annotation(diagnostic)


def test_a_diagnostic_needs_no_file() -> None:
    (diagnostic,) = diagnostics(BlockResult(block(), "crashed", problems=[Problem("crashed", "it died", 0)]))
    assert str(diagnostic) == "error[crashed]: pkg.f: it died\n --> missing.py"


def test_summary() -> None:
    results = [
        BlockResult(block(), "failed", 0.5),
        BlockResult(block(label=2), "passed", 2),
        BlockResult(block(), "skipped"),
    ]
    assert summary(results).splitlines() == [
        "slowest:",
        "    2.00 s  pkg.f:2",
        "    0.50 s  pkg.f",
        "3 blocks: 1 passed, 1 failed, 1 skipped",
    ]
    assert summary(results[:1]) == "1 block: 1 failed"


def test_json() -> None:
    origin = {"source": "missing.py", "line": 2, "column": None}
    assert json.loads(json_report([BlockResult(block(), "passed", 0.25)])) == {
        "results": [{"name": "pkg.f", "block": 1, "status": "passed", "seconds": 0.25, "origin": origin}]
    }


def test_junit_counts_every_status() -> None:
    suite = ElementTree.fromstring(junit([BlockResult(block(), status, 1) for status in get_args(Status)]))[0]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped", "time")] == [*"7141", "7.000"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["skipped"], *[["error"]] * 4]


def test_junit_holds_any_text() -> None:
    text = '<&"]]>é\x00\x1b\ud800\uffff'
    document = junit([BlockResult(block(text), "failed", problems=[Problem("code", text, 1, (text,))])])
    case = ElementTree.fromstring(document.encode("ascii"))[0][0]
    escaped = '<&"]]>é\\x00\\x1b\\ud800\\uffff'
    assert case.get("name") == case[0].get("message") == escaped
    assert escaped in (case[0].text or "")
