"""The JSON that commands print."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.formats.files import NATIVE_JSON
from setpoint.formats.json_files import LITERAL_JSON
from setpoint.schema.encoder import TemplateText, Unfilled
from setpoint.values.trees import parts

_STRING = r'"__tag__": "(?:[^"\\]++|\\.)*+"(?=,\s*"__value__")()|"(?:[^"\\]++|\\.)*+"(:)?'


def json_text(data: Any) -> str:
    return json.dumps(data, indent=2, default=_tagged_data) + "\n"


def config_json(data: Any, *, is_raw: bool = False, for_any_dialect: bool = False) -> str:
    """A config whose text loads back as it is, in every dialect. Raw text and a `TemplateText` have references."""
    texts = iter([part for _, part in parts(data) if isinstance(part, str)])

    def respelt(match: re.Match[str]) -> str:
        written = match[0]
        if match.lastindex:  # a tag or a key
            return written
        if isinstance(next(texts), TemplateText | Unfilled) or is_raw:
            return written.replace("${", NATIVE_JSON) if for_any_dialect else written
        for plain, literal in LITERAL_JSON.items():
            written = written.replace(plain, literal)
        return written

    return re.sub(_STRING, respelt, json_text(data))


def strict_json_text(name: str, items: Iterable[Any]) -> str:
    """An object that holds one list, with an item on each line. JSON has no NaN and no infinity, so those are null."""
    lines = (json.dumps(item, default=_tagged_data) for item in items)
    strict = (
        json.dumps(json.loads(line, parse_constant=lambda word: None)) if "NaN" in line or "Infinity" in line else line
        for line in lines
    )
    return f"{{{json.dumps(name)}: [" + ",".join(f"\n  {line}" for line in strict) + "\n]}\n"


def _tagged_data(tagged: Any) -> dict[str, Any]:
    return {"__tag__": tagged.tag, "__value__": tagged.value}


def origin_data(origin: Origin | None) -> dict[str, Any] | None:
    return {"source": origin.source, "line": origin.line, "column": origin.column} if origin else None


def diagnostic_data(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "origin": origin_data(diagnostic.origin),
    }
