"""Finds the calls of resolvers in a text, and writes answers in their place. The rest stays as it is written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from setpoint.formats.templates import MISSING, Reference, Resolution, Template, TemplateError, parse_template

_ENV = ("env", "oc.env")
_NO_VARIABLE = "${oc.env:''"  # no variable has the empty name, so this call gives its default


def calls_in(text: str) -> list[Resolution]:
    """At any depth, each before those in its arguments. Text that is not well formed has none."""
    try:
        return list(_calls(parse_template(text))) if "${" in text else []
    except TemplateError:
        return []


def _calls(item: Any) -> Iterator[Resolution]:
    if isinstance(item, Resolution):
        yield item
        yield from _calls(item.arguments)
    elif isinstance(item, Reference):
        yield from _calls(item.key)
    elif isinstance(item, Template):
        yield from _calls(item.parts)
    elif isinstance(item, list | dict):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _calls(part)


def reads_variable(call: Resolution) -> bool:
    return call.name in _ENV and bool(call.arguments)


def variable_of(call: Resolution) -> str | None:
    """The variable that a call reads, unless it reads none or computes the name."""
    name = call.arguments[0] if reads_variable(call) else None
    if isinstance(name, Template) and all(isinstance(part, str) for part in name.parts):
        return "".join(name.parts) or None
    return None


def variables_read(texts: Iterable[str]) -> Iterator[str]:
    """Those whose names the texts spell out."""
    return filter(None, (variable_of(call) for text in texts for call in calls_in(text)))


def is_outside_call(call: Resolution, text: str) -> bool:
    """Whether a call in this text refers to nothing in the config, and yet may give another answer next time."""
    return not is_standard(call.name) and "${" not in text[call.start + 2 : call.end]


def is_standard(resolver: str) -> bool:
    """Whether its answer follows from the config and the variables."""
    return resolver.startswith("oc.") or resolver in ("env", "eval", "run")


def with_answers(text: str, answer: Callable[[Resolution], str | float | None]) -> str:
    """Each call for which `answer` gives a text, a number or a bool is replaced by that."""
    calls = calls_in(text)
    if not calls:
        return text
    outermost = {part.start for part in parse_template(text).parts if not isinstance(part, str)}
    written, done = "", 0
    for call in calls:
        if call.start < done or (value := answer(call)) is None:
            continue
        written += text[done : call.start]
        if not isinstance(value, str):
            written += f"${{oc.decode:'{str(value).lower()}'}}"
        elif call.start in outermost and _joins_safely(written, value, text[call.end :]):
            written += value
        else:
            written += _constant(value)
        done = call.end
    return written + text[done:]


def with_variables(text: str, variables: Mapping[str, str | None]) -> str:
    """The text no longer depends on these variables. None stands for one that is not set."""
    for call in reversed(calls_in(text)):
        if variables.get(variable_of(call) or "", "") is None and len(call.arguments) > 1:
            text = text[: call.start] + _NO_VARIABLE + text[text.index(",", call.start) :]
    return with_answers(text, lambda call: variables.get(variable_of(call) or ""))


def _joins_safely(before: str, value: str, after: str) -> bool:
    """Whether text means itself between these, and gives no character of theirs a new meaning."""
    return not re.search(r"[\\${]", before[-1:] + value) and before + value + after != MISSING


def _constant(value: str) -> str:
    """An interpolation that gives this text, wherever it stands."""
    quoted = re.sub(r"(\\*)('|\$\{|\Z)", lambda match: 2 * match[1] + ("\\" + match[2] if match[2] else ""), value)
    return f"{_NO_VARIABLE},'{quoted}'}}"
