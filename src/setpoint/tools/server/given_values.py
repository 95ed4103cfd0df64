"""The values that the words of a command give, where no engine reads them."""

from __future__ import annotations

import re
from itertools import takewhile

from setpoint.argv.words import Token, Word
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.history import Step
from setpoint.formats.nodes import PLAIN, ScalarNode
from setpoint.formats.untyped import read_untyped
from setpoint.secrets.credential_lines import masked_words
from setpoint.secrets.scrubber import MASK
from setpoint.tools.project.tracing.flags import REMAINDER, Flag
from setpoint.tools.server.settings import SettingFacts, masked_value
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import OPEN

_FLAG = re.compile(r"--?[A-Za-z]")
_REST_OF_WORD = re.compile(r"""(?:\$\([^)]*\)|[^\s"'`;)])*""")
_GIVE_THE_WORDS = ("store", "store_true", "store_false", "BooleanOptionalAction")


def whole_span(word: Word) -> Span | None:
    """With the variables that are written in it."""
    at = word.span
    if at is None or OPEN not in word.text:
        return at
    rest = _REST_OF_WORD.match(at.source.line(at.line) or "", at.column - 1)
    return Span(at.source, at.line, at.column, max(at.length, len(rest[0]) if rest else 0))


def values_of(launch: LaunchCommand, word: Word, flag: Flag | None) -> list[Word]:
    """What follows its `=`, or else the words that it takes."""
    if value := Token(word).value:
        return [value]
    after = list(
        takewhile(lambda each: not _FLAG.match(each.text), launch.arguments[launch.arguments.index(word) + 1 :])
    )
    if flag and isinstance(flag.nargs, int):
        return after[: flag.nargs]
    return after if flag and flag.nargs in ("*", "+", REMAINDER) else after[:1]


def given_steps(launch: LaunchCommand, words: list[Word], flag: Flag | None, setting: SettingFacts) -> list[Step]:
    """For the words that set one key or flag. There are none where only the program knows what a flag does."""
    action = setting.declared.action if setting.declared else "store"
    placed = [(word.span.origin, _value(launch, word, flag, setting)) for word in words if word.span]
    if placed and action == "count":
        placed = [(placed[-1][0], len(placed))]
    elif placed and action in ("append", "extend"):
        placed = [(placed[-1][0], [value for _, value in placed])]
    elif action not in _GIVE_THE_WORDS:
        return []
    return [
        Step(MASK if setting.is_secret else masked_value(setting.path, value, setting.declared), origin)
        for origin, value in placed
    ]


def _value(launch: LaunchCommand, word: Word, flag: Flag | None, setting: SettingFacts) -> object:
    """What only a run could tell stays as it is written."""
    words = values_of(launch, word, flag)
    if not words:
        return not _turns_off(word, setting)
    texts = [launch.written_at(whole_span(each)) if OPEN in each.text else each.text for each in words]
    values = [read_untyped(ScalarNode(text, PLAIN, Source(""))) for text in masked_words(texts)]
    if len(values) == 1:
        return values[0]
    keys = (tuple(text.split(".")) for text in ("", *texts))  # they may be pairs, as in `--opts KEY VALUE`
    return [masked_value(key, value, None) for key, value in zip(keys, values, strict=False)]


def _turns_off(switch: Word, setting: SettingFacts) -> bool:
    declared, name = setting.declared, fold(switch.text.lstrip("-")).rpartition(".")[2]
    if declared is None or declared.action in ("store_true", "store_false"):
        return declared is not None and declared.action == "store_false"
    return name.startswith(("no_", "disable_")) and name not in declared.names
