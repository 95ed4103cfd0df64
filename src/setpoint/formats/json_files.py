"""JSON. The standard library checks the syntax, and a cursor then finds the positions."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice

from yaml import events

from setpoint.diagnostics.limits import MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.composer import Composer, Mark
from setpoint.formats.directives import NATIVE_DIRECTIVES, Directives
from setpoint.formats.json_cursor import JsonCursor, syntax_error
from setpoint.formats.nodes import MappingNode, Node, SequenceNode

# Every reader of JSON takes these for the text on the left. To setpoint they say that the string is only text.
LITERAL_JSON = {"${": "\\u0024{", "???": "\\u003f??"}
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_VALUE = rf'[\s,\]}}]*+(?:{_STRING}\s*+:\s*+)?(?:{_STRING}|[^\s,\[\]{{}}"]++|.|\Z)'
_YAML_SPELLING = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}


def read_json(
    source: Source, report: Report, directives: Directives = NATIVE_DIRECTIVES
) -> tuple[Node | None, Composer]:
    stream = json_events(JsonCursor(source))
    composer = Composer(stream.__next__, source, report, directives)
    if not source.text.strip():
        return None, composer
    if len(source.text) > 2 * MAX_VALUES:
        values = sum(1 for _ in islice(re.finditer(_VALUE, source.text), MAX_VALUES + 4))
        check_size(values - 3, 0, Span(source))  # the root does not count, nor do the matches at the end
    try:
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        raise syntax_error(source, error.msg, error.pos) from None
    except RecursionError:
        raise too_deep(Span(source)) from None
    root = composer.node(next(stream))
    if any(spelling in source.text for spelling in LITERAL_JSON.values()):
        _keep_literal(root, source.verbatim())
    return root, composer


def _keep_literal(node: Node, verbatim: Source) -> None:
    if isinstance(node, MappingNode | SequenceNode):
        for child in node.entries.values() if isinstance(node, MappingNode) else node.items:
            _keep_literal(child, verbatim)
        return
    written = (verbatim.line(node.line) or "")[node.column - 1 : node.column - 1 + node.length]
    if any(spelling in re.sub(r"\\\\", "", written) for spelling in LITERAL_JSON.values()):
        node.source = verbatim


def json_events(cursor: JsonCursor) -> Iterator[events.Event]:
    """The value at the cursor, as the events that a YAML parser would give."""
    char = cursor.peek()
    line, column = cursor.line_and_column()
    start = Mark(cursor.offset, line - 1, column - 1)
    if char == "{":
        yield events.MappingStartEvent(None, None, True, start, start, flow_style=True)
        for key, at in cursor.members():
            key_start = Mark(cursor.key_start, at.line - 1, at.column - 1)
            yield events.ScalarEvent(None, None, (True, True), key, key_start, Mark(cursor.key_start + at.length), '"')
            yield from json_events(cursor)
        yield events.MappingEndEvent(start, Mark(cursor.offset))
    elif char == "[":
        yield events.SequenceStartEvent(None, None, True, start, start, flow_style=True)
        for _ in cursor.items():
            yield from json_events(cursor)
        yield events.SequenceEndEvent(start, Mark(cursor.offset))
    elif char == '"':
        text = cursor.scalar_text()
        yield events.ScalarEvent(None, None, (True, True), text, start, Mark(cursor.offset), '"')
    else:
        text = cursor.scalar_text()
        yield events.ScalarEvent(None, None, (True, True), _YAML_SPELLING.get(text, text), start, Mark(cursor.offset))
