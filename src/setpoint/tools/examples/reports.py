"""Results as diagnostics, as a summary, as JSON and as JUnit XML."""

from __future__ import annotations

import re
import tokenize
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args
from xml.etree import ElementTree

from setpoint.diagnostics.model import Diagnostic, render
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.diagnostics.text import printable
from setpoint.formats.files import read_source
from setpoint.output.json_text import json_text
from setpoint.tools.examples.missing_names import hint
from setpoint.tools.examples.model import Block, BlockResult, Omission, Status

_SLOWEST = 5
_MOST_PLACES = 9
# JUnit tells a test that gave a wrong answer from one that could not give any.
_JUNIT_ELEMENTS: dict[Status, str] = {
    "failed": "failure",
    "skipped": "skipped",
    "timeout": "error",
    "crashed": "error",
    "nocode": "error",
    "bad": "error",
}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _whole_line(source: Source, number: int) -> Span:
    """With no column, an underline starts after the indentation."""
    return Span(source, number, length=len((source.line(number) or "").strip()))


def title(block: Block) -> str:
    """The passage's name, and the block's label unless it is simply the first."""
    return block.passage.name if block.label == 1 else f"{block.passage.name}:{block.label}"


def diagnostics(result: BlockResult) -> list[Diagnostic]:
    """One for each of the result's problems, in the order of their lines."""
    if not result.problems:
        return []
    paths = {problem.path or result.block.passage.path for problem in result.problems}
    sources, report = {path: Source(path, text=_text_of(path)) for path in sorted(paths)}, Report()
    for problem in result.problems:
        source = sources[problem.path or result.block.passage.path]
        message = f"{title(result.block)}: {problem.message}"
        notes = [line for note in problem.notes for line in note.removesuffix("\n").split("\n")]
        report.error(problem.code, message, _whole_line(source, problem.line), problem.help, notes)
    return report.diagnostics()


def not_run(omissions: Sequence[Omission], *, in_full: bool) -> list[Diagnostic]:
    """One warning for each reason, at its first place and with the others in a note."""
    by_reason: dict[str, list[Omission]] = {}
    for omission in dict.fromkeys(omissions):
        by_reason.setdefault(omission.reason, []).append(omission)
    report = Report()
    for reason, (first, *others) in by_reason.items():
        shown = others if in_full else others[:_MOST_PLACES]
        notes = [f"the same at {each.place}" for each in shown]
        if len(others) > len(shown):
            notes.append(f"and at {len(others) - len(shown):,} more places, which `-v` lists")
        at = _whole_line(Source(first.path, text=_text_of(first.path) if first.line else ""), first.line)
        report.warn("example-not-run", f"an example is not run, as {reason}", at, None, notes)
    return report.diagnostics()


def late_warnings(results: Sequence[BlockResult], *, in_full: bool) -> list[Diagnostic]:
    """The warnings that only running the blocks gives."""
    omissions = [each for result in results for each in result.omissions]
    return [*not_run(omissions, in_full=in_full), *hint(result.missing for result in results if result.missing)]


def status_line(result: BlockResult) -> str:
    """For `-v`."""
    reason = f": {result.reason}" if result.status == "skipped" else ""
    return printable(f"{result.status:8}{result.seconds:6.2f} s  {title(result.block)}{reason}")


def summary(results: Sequence[BlockResult]) -> str:
    """The slowest blocks, then the counts by status, with no final line feed."""
    timed = sorted((result for result in results if result.seconds), key=lambda result: -result.seconds)
    lines = [f"{result.seconds:8.2f} s  {printable(title(result.block))}" for result in timed[:_SLOWEST]]
    counts = Counter(result.status for result in results)
    total = f"{len(results):,} block{'' if len(results) == 1 else 's'}"
    listing = ", ".join(f"{counts[status]:,} {status}" for status in get_args(Status) if counts[status])
    slowest = ["slowest:", *lines] if len(lines) > 1 else []
    fresh = fresh_starts(result.why_fresh for result in results)
    return "\n".join([*slowest, *fresh, f"{total}: {listing}" if listing else total])


def fresh_starts(reasons: Iterable[str]) -> list[str]:
    """A line for each reason why blocks did not run in a fork."""
    counts = Counter(filter(None, reasons))
    return [printable(f"{count:,} ran in a fresh process, as {reason}") for reason, count in counts.items()]


def json_report(results: Sequence[BlockResult]) -> str:
    """Every block's name, label, status, time and origin."""
    entries = [
        {
            "name": result.block.passage.name,
            "block": result.block.label,
            "status": result.status,
            "seconds": round(result.seconds, 4),
            "origin": {"source": result.block.passage.path, "line": result.block.line or None, "column": None},
        }
        | ({"reason": result.reason} if result.status == "skipped" else {})
        for result in results
    ]
    return json_text({"results": entries})


def junit(results: Sequence[BlockResult]) -> str:
    """One suite with a test case for each block, with only what Jenkins' `junit-10.xsd` allows."""
    counts = Counter(_JUNIT_ELEMENTS.get(result.status) for result in results)
    totals = {
        "name": "setpoint examples",
        "tests": len(results),
        "failures": counts["failure"],
        "errors": counts["error"],
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", {name: str(value) for name, value in totals.items()})
    suite = _element(root, "testsuite", **totals, skipped=counts["skipped"])
    for result in results:
        block = result.block
        case = _element(
            suite, "testcase", classname=block.passage.name, name=title(block), time=f"{result.seconds:.3f}"
        )
        tag = _JUNIT_ELEMENTS.get(result.status)
        if tag == "skipped":
            _element(case, tag, message=result.reason)
        elif tag:
            message = result.problems[0].message if result.problems else result.status
            _element(case, tag, type=result.status, message=message).text = _xml_safe(render(diagnostics(result)))
    ElementTree.indent(root)
    # In ASCII, the document is right whatever encoding it is then written in.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "us-ascii").decode()}\n'


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: _xml_safe(str(value)) for name, value in attributes.items()})


def _xml_safe(text: str) -> str:
    """XML 1.0 cannot hold these characters even as references."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def _text_of(path: str) -> str:
    try:
        if not path.endswith(".py"):
            return read_source(path).text
        with tokenize.open(path) as file:
            return file.read()
    except (Fatal, OSError, SyntaxError, ValueError):  # the diagnostic stands without its quoted line
        return ""
