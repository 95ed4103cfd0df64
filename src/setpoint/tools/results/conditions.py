"""The settings that `--where` and `--mean-over` name."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from typing import Any

from setpoint.diagnostics.hints import fold, listed, suggest
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Source
from setpoint.formats.edits import split_key
from setpoint.formats.inline import InlineError, parse_inline
from setpoint.formats.nodes import WORD, ScalarNode, dotted
from setpoint.formats.untyped import is_quoted, read_untyped
from setpoint.schema.codecs.basic import BOOL_WORDS, parse_float
from setpoint.tools.results.settings import identity, plain_value


class RunFilter:
    """Words of the form `key=value`. A run must meet one of those on each key."""

    def __init__(self, words: Iterable[str]) -> None:
        self._wanted: dict[str, set[Hashable]] = {}
        for word in words:
            key, equals, text = word.partition("=")
            if not key.strip() or not equals:
                raise refusal("bad-argument", f"`{word}` is no condition", "write `--where key=value`")
            self._wanted.setdefault(_normal(key), set()).update(map(identity, _readings(text)))
        self._met: dict[str, dict[Hashable, Any]] = {key: {} for key in self._wanted}

    def hold_for(self, settings: dict[str, Any]) -> bool:
        holds = True
        for key, wanted in self._wanted.items():
            name = key if key in settings else next((name for name in settings if fold(name) == fold(key)), None)
            if name is not None:
                self._met[key].setdefault(identity(settings[name]), settings[name])
            holds &= name is not None and identity(settings[name]) in wanted
        return holds

    def check_keys(self, known: Collection[str]) -> None:
        """Raises ConfigError for a key that none of the runs has had."""
        for key in (key for key, values in self._met.items() if not values):
            inner = keys_within(key, known)
            raise refusal("bad-argument", f"`{key}` is a section", f"name one of its keys: {listed(inner, 'or')}")

    def unmet(self) -> dict[str, list[Any]]:
        """The values that the runs have, for each key at which none has a wanted one."""
        return {key: list(met.values()) for key, met in self._met.items() if self._wanted[key].isdisjoint(met)}


def keys_within(word: str, known: Collection[str]) -> list[str]:
    """The key itself, or those of a section. Raises ConfigError if there are none."""
    key = _normal(word)
    for spelt in (str, fold):
        if found := [name for name in known if f"{spelt(name)}.".startswith(f"{spelt(key)}.")]:
            return found
    nested = [name for name in known if fold(name).endswith(f".{fold(key)}")]
    remedy = f"did you mean {listed(nested, 'or')}?" if nested else suggest(key, known, "settings")
    raise refusal("unknown-key", f"no run has the setting `{key}`", remedy)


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
