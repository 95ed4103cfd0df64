"""A script's variables, and what is known of them where two branches meet."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from setpoint.tools.shell.text import OPEN, ShellText

FOLDER = "PWD"
ARGUMENTS = "@"

_PLAIN_WORD = re.compile(r"(?!python|torchrun)(?:-?\d+|\w+)")
_STARTS_WITH_FLAG = re.compile(r"[\s\\]*+(?:--?[A-Za-z]|[+~]*+[\w./@-]++=)")


class VariableValue(NamedTuple):
    """A plain variable has one item."""

    items: tuple[ShellText, ...]
    is_array: bool = False


Variables = dict[str, VariableValue]


def plain(text: ShellText) -> VariableValue:
    return VariableValue((text,))


def appended(old: VariableValue, new: VariableValue) -> VariableValue:
    if new.is_array:
        return VariableValue(old.items + new.items, is_array=True)
    return old._replace(items=(ShellText.joined([*old.items[:1], *new.items]), *old.items[1:]))


def met(branches: Sequence[Variables], offset: int, conditional: set[int]) -> Variables:
    """A variable that the branches disagree on keeps what they share, and is open from there on.

    The flags that a branch adds to it are kept too, so that they are checked. Their offsets go into `conditional`.
    """
    unknown = ShellText.made(OPEN, offset)
    variables = dict(first := branches[0])
    changed = {name for branch in branches[1:] for name, value in branch.items() if first.get(name) is not value}
    for name in changed.union(*(first.keys() - branch.keys() for branch in branches[1:])):
        values = [branch.get(name, plain(unknown)) for branch in branches]
        if all(value is values[0] or _chars(value) == _chars(values[0]) for value in values):
            variables[name] = values[0]
        elif any(value.is_array for value in values):
            variables[name] = _met_arrays(values, unknown, conditional)
        else:
            variables[name] = plain(_met_texts([value.items[0] for value in values], unknown, conditional))
    return variables


def doubted(variables: Variables, names: Iterable[str]) -> Variables:
    """Those of the names that hold one plain word, now open. It may be a default such as `none`, for "not given"."""
    texts = {name: variables[name].items[0] for name in names if name in variables and not variables[name].is_array}
    words = {name: text for name, text in texts.items() if _PLAIN_WORD.fullmatch(text.chars)}
    return {name: plain(text.with_chars(OPEN * len(text.chars))) for name, text in words.items()}


def _chars(value: VariableValue) -> list[str]:
    return [item.chars for item in value.items]


def _met_arrays(values: list[VariableValue], unknown: ShellText, conditional: set[int]) -> VariableValue:
    shared = _shared_length([value.items for value in values])
    items = [*values[0].items[:shared], unknown]
    for added in (value.items[shared:] for value in values):
        if added and _STARTS_WITH_FLAG.match(added[0].chars):
            conditional.update(offset for item in added for offset in item.offsets)
            items += [*added, unknown]
    return VariableValue(tuple(items), is_array=True)


def _met_texts(texts: list[ShellText], unknown: ShellText, conditional: set[int]) -> ShellText:
    space = unknown.with_chars(" ")
    shared = _shared_length([text.offsets for text in texts])
    added = [text.part(shared) for text in texts if text.chars[shared:]]
    parts = [texts[0].part(0, shared), unknown]
    if shared and all(text.chars[0].isspace() for text in added):
        parts.insert(1, space)
    for text in added:
        starts_a_word = not shared or text.chars[0].isspace() or texts[0].chars[shared - 1].isspace()
        if starts_a_word and _STARTS_WITH_FLAG.match(text.chars):
            conditional.update(text.offsets)
            parts += [space, text, space, unknown]
    return ShellText.joined(parts)


def _shared_length(sequences: Sequence[Sequence[object]]) -> int:
    columns = zip(*sequences, strict=False)
    return sum(1 for _ in takewhile(lambda column: all(each == column[0] for each in column), columns))
