"""YAML, from libyaml's events: they keep the raw text, the quoting and the position."""

from __future__ import annotations

import yaml
from yaml import events
from yaml.reader import ReaderError

from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES, check_size
from setpoint.diagnostics.report import Abandon, Report
from setpoint.diagnostics.source import Place, Source, place_at
from setpoint.sources.composer import Composer
from setpoint.tree.nodes import Node
from setpoint.tree.untyped import is_blank

_REMEDIES = {
    "mapping values are not allowed": "check the indentation here and above; text that holds `: ` needs quotes",
    "could not find expected ':'": "a key needs a colon, and a space after it",
    "did not find expected key": "check that this line is indented like its siblings, and its quotes",
    "did not find expected '-'": "check that this line is indented like its siblings",
    "did not find expected ',' or": "close the bracket; inside brackets, text that holds `{`, `[` or `: ` needs quotes",
    "found unexpected end of stream": "close the quote",
    "found unknown escape": "in double quotes a backslash starts an escape; use single quotes for a path",
    "hexdecimal": "in double quotes a backslash starts an escape; use single quotes for a path",
    "cannot start any token": "text that starts with this character needs quotes",
    "alphabetic or numeric": "text that starts with `*` or `&` needs quotes",
}
_LOOK_ALIKES = {
    "\u00a0": "this line has a no-break space; type it again as a plain space",
    "\u3000": "this line has a full-width space; type it again as a plain space",
    "：": "this line has a full-width colon; type it again as `: `",
}


def read_yaml(source: Source, report: Report) -> tuple[Node | None, Composer]:
    parser = yaml.CSafeLoader(source.text)
    composer = Composer(parser.get_event, source, report)
    root = None
    try:
        if len(source.text) > 2 * MAX_VALUES:
            _count_values(source, report)
        while event := parser.get_event():
            if isinstance(event, events.NodeEvent) and not is_blank(node := composer.node(event)):
                if root is not None:
                    raise report.abandon("syntax", "a config file holds one document", node, "remove the `---` above")
                root = node
    except ReaderError as error:
        at = place_at(source, len(source.text.encode()[: error.position].decode(errors="ignore")))
        raise report.abandon("syntax", f"the file has a control character, U+{error.character:04X}", at) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, source, report) from None
    return root, composer


def _count_values(source: Source, report: Report) -> None:
    """Refuse an oversized file without building its nodes, which takes several times as long."""
    if sum(map(source.text.count, ",\n\r[{")) <= MAX_VALUES:
        return
    weights: list[float] = []  # in a mapping, two nodes make one value
    weight, values = 0.0, 0.0
    for kind in map(type, iter(yaml.CSafeLoader(source.text).get_event, None)):
        if kind is events.ScalarEvent or kind is events.AliasEvent:
            values += weight
        elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
            values += weight
            weights.append(weight)
            weight = 0.5 if kind is events.MappingStartEvent else 1.0
            if len(weights) > MAX_NESTING:
                return  # the composer reports it, with its line
        elif weights:
            weight = weights.pop()
        if values > MAX_VALUES:
            check_size(int(values) + 1, 0, report, Place(source))


def _syntax_error(error: yaml.MarkedYAMLError, source: Source, report: Report) -> Abandon:
    problem = error.problem or "it cannot be parsed"
    at, start = (
        Place(source, mark.line + 1, mark.column + 1) if mark else Place(source)
        for mark in (error.problem_mark, error.context_mark or error.problem_mark)
    )
    if "expected ':'" in problem or not source.line(at.line):  # noticed only at the next line, or at the end
        at = start
    line = source.line(at.line) or ""
    if "tab" in problem or line[at.column - 1 : at.column] == "\t":
        return report.abandon("syntax", "a tab is used for indentation", at, "YAML indents with spaces only")
    remedies = [remedy for char, remedy in _LOOK_ALIKES.items() if char in line + (source.line(start.line) or "")]
    remedies += [remedy for symptom, remedy in _REMEDIES.items() if symptom in problem]
    notes = [f"{error.context} that starts on line {start.line}"] if error.context and start.line != at.line else []
    return report.abandon("syntax", f"not valid YAML: {problem}", at, next(iter(remedies), None), notes)
