"""The conditions of `--where`, and the settings that a flag names."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from setpoint.diagnostics.hints import did_you_mean, fold, listed, suggest
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Source
from setpoint.formats.edits import split_key
from setpoint.formats.inline import InlineError, parse_inline
from setpoint.formats.nodes import WORD, ScalarNode, dotted
from setpoint.formats.untyped import is_quoted, read_untyped
from setpoint.schema.codecs.basic import BOOL_WORDS, parse_float
from setpoint.tools.results import rows
from setpoint.tools.results.settings import identity, plain_value

_CONDITION = r"(?s)\s*(.+?)(\s*)(<=|>=|!=|==|<|>|=)(.*)"
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LACKING = object()


class RunFilter:
    """Words such as `seed=1` or `loss<0.5`. A run must meet all, but of several `=` on one key only one.

    A key names a setting, or else the status or a part of the result. `result.KEY` is always the result's.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._tests: dict[str, _Test] = {}
        for word in words:
            key, sign, text = _parts(word)
            self._tests.setdefault(key, _Test()).add(sign, text, word)
        self._outcomes: dict[str, None] = {}  # the names besides the settings that a key may have
        self._of_outcome: set[str] = set()  # the keys that were looked up among those

    def hold_for(self, settings: dict[str, Any], read: Callable[[], tuple[str, Any]]) -> bool:
        """`read` gives the run's status and result. That may take long, so it is asked only where they matter."""
        outcome = cache(lambda: self._outcome(*read()))
        values = {key: _value_of(key, settings) for key in self._tests}
        holds = True
        for key in sorted(values, key=lambda key: values[key] is _LACKING):
            test, value = self._tests[key], values[key]
            if value is _LACKING and (holds or not test.met):
                value = _value_of(key, outcome())
                self._of_outcome.add(key)
            holds &= value is not _LACKING and test.holds_for(value)
        return holds

    def check_keys(self, known: Collection[str]) -> None:
        """Raises ConfigError for a key that none of the runs has had. `known` are their settings."""
        for key in (key for key, test in self._tests.items() if not test.met):
            inner = keys_within(key, [*known, *self._outcomes], "setting or result")
            raise refusal("bad-argument", f"`{key}` is a section", f"name one of its keys: {listed(inner, 'or')}")

    @property
    def result_keys(self) -> list[str]:
        """Those of its keys that have named a part of the result."""
        return [key for key in self._outcomes if key != "status" and {key, f"result.{key}"} & self._of_outcome]

    def note_on_no_match(self) -> str:
        """With the values that the runs have, for each key at which none has a wanted one."""
        unmet = {key: list(test.met.values()) for key, test in self._tests.items() if not test.has_held}
        had = [f"; `{key}` is {listed(map(rows.shown, values), 'or')}" for key, values in unmet.items() if values]
        return "no run meets the conditions" + "".join(had)

    def _outcome(self, status: str, result: Any) -> dict[str, Any]:
        metrics = rows.metrics_of(result)
        self._outcomes |= dict.fromkeys(["status", *metrics])
        return metrics | {f"result.{name}": value for name, value in metrics.items()} | {"status": status}


class _Test:
    """All the conditions on one key."""

    def __init__(self) -> None:
        self.met: dict[Hashable, Any] = {}  # the values that it was asked about
        self.has_held = False
        self._wanted: set[Hashable] = set()
        self._unwanted: set[Hashable] = set()
        self._bounds: list[tuple[Callable[[Any, Any], bool], float]] = []

    def add(self, sign: str, text: str, word: str) -> None:
        readings = _readings(text)
        if sign not in _ORDERS:
            (self._unwanted if sign == "!=" else self._wanted).update(map(identity, readings))
        elif numbers := list(filter(rows.is_score, readings)):
            self._bounds.append((_ORDERS[sign], numbers[0]))
        else:
            raise refusal("bad-argument", f"`{word}` needs a number after `{sign}`")

    def holds_for(self, value: Any) -> bool:
        same = identity(value)
        self.met.setdefault(same, value)
        is_wanted = same not in self._unwanted and (same in self._wanted or not self._wanted)
        holds = is_wanted and all(rows.is_number(value) and compare(value, bound) for compare, bound in self._bounds)
        self.has_held |= holds
        return holds


def keys_within(word: str, known: Collection[str], what: str = "setting") -> list[str]:
    """As `keys_at`. Raises ConfigError if there are none."""
    key = _normal(word)
    if found := keys_at(key, known):
        return found
    raise refusal(
        "unknown-key", f"no run has the {what} `{key}`", near_keys(key, known) or suggest(key, known, "names")
    )


def keys_at(key: str, known: Collection[str]) -> list[str]:
    """The key itself, or those of a section. Another spelling counts only if there is none of this one."""
    for spelt in (str, fold):
        if found := [name for name in known if f"{spelt(name)}.".startswith(f"{spelt(key)}.")]:
            return found
    return []


def near_keys(key: str, known: Collection[str]) -> str | None:
    """A question with the keys that end in this one, or else with those that resemble it."""
    nested = [name for name in known if fold(name).endswith(f".{fold(key)}")]
    return f"did you mean {listed(nested, 'or')}?" if nested else did_you_mean(key, list(known))


def _parts(word: str) -> tuple[str, str, str]:
    """The key, the sign and the value's text. A space before the sign allows one after it."""
    match = re.fullmatch(_CONDITION, word)
    if match is None or word.lstrip()[0] in "=<>":
        remedy = "write `--where key=value`, or a comparison in quotes, as in `--where 'lr<1e-3'`"
        raise refusal("bad-argument", f"`{word}` is no condition", remedy)
    key, space, sign, text = match.groups()
    if sign == "=" and text[:1] in ("<", ">") and any(map(rows.is_score, _readings(text[1:].strip()))):
        raise refusal("bad-argument", f"`{word}` is no condition", f"write `{key}{text[0]}={text[1:]}`")
    return _normal(key), sign, text.strip() if space or sign in _ORDERS else text


def _value_of(key: str, values: dict[str, Any]) -> Any:
    if key in values:
        return values[key]
    return next((value for name, value in values.items() if fold(name) == fold(key)), _LACKING)


def _normal(word: str) -> str:
    path = split_key(word.strip())
    return dotted(path) if path else word


def _readings(text: str) -> list[Any]:
    """All that the text could mean, as no type says which. Quotes keep it text."""
    if is_quoted(text):
        return [text[1:-1]]
    word = ScalarNode(text, WORD, Source("--where"))
    readings = [text, read_untyped(word)]
    if text.isalpha() and text.lower() in BOOL_WORDS:
        readings.append(BOOL_WORDS[text.lower()])
    if isinstance(readings[1], str) and text:
        with suppress(ValueError):
            readings.append(parse_float(text))
    if text:
        with suppress(InlineError):
            readings.append(plain_value(parse_inline(word)))
    return readings
