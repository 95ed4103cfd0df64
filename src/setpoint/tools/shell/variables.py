"""A script's variables, and what is known of them where two branches meet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from setpoint.tools.shell.text import OPEN, Text

FOLDER = "PWD"
ARGUMENTS = "@"

_STARTS_WITH_FLAG = re.compile(r"[\s\\]*+(?:--?[A-Za-z]|[+~]*+[\w./@-]++=)")


class Value(NamedTuple):
    """A plain variable has one item."""

    items: tuple[Text, ...]
    is_array: bool = False


Variables = dict[str, Value]


def plain(text: Text) -> Value:
    return Value((text,))


def met(branches: Sequence[Variables], offset: int, conditional: set[int]) -> Variables:
    """A variable that the branches disagree on keeps what they share, and is open from there on.

    The flags that a branch adds to it are kept too, so that they are checked. Their offsets go into `conditional`.
    """
    unknown = Text.made(OPEN, offset)
    variables: Variables = {}
    for name in {name: None for branch in branches for name in branch}:
        values = [branch.get(name, plain(unknown)) for branch in branches]
        if all(value is values[0] or _chars(value) == _chars(values[0]) for value in values):
            variables[name] = values[0]
        elif any(value.is_array for value in values):
            variables[name] = _met_arrays(values, unknown, conditional)
        else:
            variables[name] = plain(_met_texts([value.items[0] for value in values], unknown, conditional))
    return variables


def _chars(value: Value) -> list[str]:
    return [item.chars for item in value.items]


def _met_arrays(values: list[Value], unknown: Text, conditional: set[int]) -> Value:
    shared = _shared_length([value.items for value in values])
    items = [*values[0].items[:shared], unknown]
    for added in (value.items[shared:] for value in values):
        if added and _STARTS_WITH_FLAG.match(added[0].chars):
            conditional.update(offset for item in added for offset in item.offsets)
            items += [*added, unknown]
    return Value(tuple(items), is_array=True)


def _met_texts(texts: list[Text], unknown: Text, conditional: set[int]) -> Text:
    space = unknown.with_chars(" ")
    shared = _shared_length([text.offsets for text in texts])
    added = [text.part(shared) for text in texts if text.chars[shared:]]
    parts = [texts[0].part(0, shared), unknown]
    if shared and all(text.chars[0].isspace() for text in added):
        parts.insert(1, space)
    for text in added:
        if _STARTS_WITH_FLAG.match(text.chars):
            conditional.update(text.offsets)
            parts += [space, text, space, unknown]
    return Text.joined(parts)


def _shared_length(sequences: Sequence[Sequence[object]]) -> int:
    columns = zip(*sequences, strict=False)
    return sum(1 for _ in takewhile(lambda column: all(each == column[0] for each in column), columns))
