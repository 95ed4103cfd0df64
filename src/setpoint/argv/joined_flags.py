"""The flags of a tuple of dataclasses, read as `HfArgumentParser` reads them."""

from __future__ import annotations

from setpoint.argv.words import Token, Tokens
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import QUOTED, WORD, Node, ScalarNode, SequenceNode
from setpoint.schema.readers.joined_sections import flag_type
from setpoint.schema.sections import Section

_BOOL_INITIALS = {"t": "true", "y": "true", "f": "false", "n": "false"}


def field_meant(section: Section, token: Token) -> str | None:
    """By its name, or a start of its name that no other has."""
    named = section.matches(token.name[2:])
    if len(named) == 1:
        return named[0].name
    return _field_starting_with(section, fold(token.name[2:]))


def _field_starting_with(section: Section, start: str) -> str | None:
    if not start or section.matches(start.removeprefix("no_")):
        return None
    fitting = [name for name in section.fields if fold(name).startswith(start)]
    return fitting[0] if len(fitting) == 1 else None


def take_value(section: Section, name: str, token: Token, tokens: Tokens, at: Span) -> Node | None:
    """Take the words of the flag that is written `at`. None leaves it to the usual rules."""
    kind = flag_type(next(part for part in section.parts if name in part.fields), name)
    if kind is bool:
        return _take_initial(token, tokens, at)
    if kind not in (str, list):
        return None
    first = token.value or tokens.take_value()
    if first is None:
        return None
    if kind is str:
        return first.scalar(QUOTED, at)
    if token.value is not None and first.text.startswith("["):  # as a sweep writes a list
        return first.scalar(WORD, at)
    items: list[Node] = [first.scalar(QUOTED, at)]
    while token.value is None and tokens.has_value():
        items.append(tokens.take().scalar(QUOTED, at))
    return SequenceNode(items, *items[0].position)


def _take_initial(token: Token, tokens: Tokens, at: Span) -> Node | None:
    word = token.value or tokens.peek().word
    spelt_out = _BOOL_INITIALS.get(word.text.lower())
    if spelt_out is None:
        return None
    if token.value is None:
        tokens.take()
    return ScalarNode(spelt_out, WORD, *word.place(at).position)
