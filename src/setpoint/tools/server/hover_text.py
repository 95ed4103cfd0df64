"""How a setting or a callee is shown, in Markdown."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import Origin
from setpoint.diagnostics.spans import Span
from setpoint.diagnostics.text import printable
from setpoint.formats.nodes import dotted
from setpoint.output.explanation import shown
from setpoint.output.yaml_text import one_line
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.descriptions import describe
from setpoint.pysource.modules import Definition
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED
from setpoint.tools.project.declared.code import shown_path
from setpoint.tools.server.declarations import Declared, scrubbed
from setpoint.tools.server.settings import SettingFacts, masked_value

_LONGEST = 200  # characters of a value
_MOST_STEPS = 12
_MARKUP = re.compile(r"[\\`*\[\]<>&~]|(?<![^\W_])_|_(?![^\W_])|^[-+#]")


def as_markdown(setting: SettingFacts) -> str:
    declared = setting.declared
    head = _code(setting.name) + (f": {_code(declared.type)}" if declared and declared.type else "")
    rows = [*_value_rows(setting), *([_declaration_row(setting, declared)] if declared else [])]
    description = _prose((declared and declared.description) or setting.comment)
    parts = [head, description, "\n".join(f"- {row}" for row in rows), *map(_prose, setting.remarks)]
    return "\n\n".join(filter(None, parts))


def callee_markdown(callee: Definition) -> str:
    place = _link(Origin(shown_path(Span(callee.module.source)), callee.line))
    summary = scrubbed(describe(Declaration(Span(callee.module.source), [callee])).summary)
    return "\n\n".join(filter(None, [f"{_code(callee.name)}, at {place}", _prose(summary)]))


def _prose(text: str) -> str:
    """It stays text, but for names in backticks. Editors show no HTML, so this escapes as CommonMark does."""
    parts = re.split(r"(`[^`]+`)", " ".join(printable(one_line(text)).split()))
    return "".join(part if index % 2 else _MARKUP.sub(r"\\\g<0>", part) for index, part in enumerate(parts))


def _code(text: str) -> str:
    text = printable(one_line(shortened(text, _LONGEST)))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def _value_rows(setting: SettingFacts) -> list[str]:
    """The default has a row of its own."""
    at = setting.declared.at if setting.declared else None
    steps = [step for step in setting.steps if not (at and _is_default(step.origin, at))]
    rows = [f"value {_value(step.value)}, from {_link(step.origin)}" for step in steps[-1:]]
    for path, step in setting.inputs[:_MOST_STEPS]:
        rows.append(f"uses {_code(dotted(path))} = {_value(step.value)}, from {_link(step.origin)}")
    older = reversed(steps[:-1][-_MOST_STEPS:])
    return rows + [f"overrides {_value(step.value)}, from {_link(step.origin)}" for step in older]


def _is_default(origin: Origin, at: Span) -> bool:
    is_same_line = origin.line == at.line and os.path.abspath(origin.source) == os.path.abspath(at.source.name)
    return is_same_line or origin.source == "default"


def _declaration_row(setting: SettingFacts, declared: Declared) -> str:
    owner = f" in {_code(declared.owner)}" if declared.owner else ""
    place = f"declared{owner} at {_link(Origin(shown_path(declared.at), declared.at.line))}"
    if declared.default is OMITTED:
        return place
    if declared.default is REQUIRED:
        return f"no default, {place}"
    return f"default {_value(masked_value(setting.path, declared.default, declared))}, {place}"


def _value(value: Any) -> str:
    return "not known" if value is FAILED else _code(shown(value))


def _link(origin: Origin) -> str:
    if not origin.line:
        return _prose(origin.source)
    address = f"{Path(os.path.abspath(origin.source)).as_uri()}#L{origin.line}"
    return f"[{_prose(f'{origin.source}:{origin.line}')}]({address})"
