"""The flags of a tuple of dataclasses, read as `HfArgumentParser` reads them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.argv.tokens import Token, Tokens
from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import QUOTED, WORD, Node, ScalarNode, SequenceNode
from setpoint.schema.codecs.basic import BOOL_WORDS
from setpoint.schema.readers.joined_sections import flag_type
from setpoint.schema.sections import Section

if TYPE_CHECKING:
    from setpoint.diagnostics.spans import Source

_INITIALS = {"t": "true", "y": "true", "f": "false", "n": "false"}


def field_meant(section: Section, token: Token) -> str | None:
    """By its name, one of its `aliases`, or a start of its name that no other has."""
    if token.is_flag and len(fields := section.matches(token.name[2:])) == 1:
        return fields[0].name
    for part in section.parts:
        for name, spec in getattr(part.owner, "__dataclass_fields__", {}).items():
            aliases = spec.metadata.get("aliases", ())
            if token.name in ([aliases] if isinstance(aliases, str) else aliases):
                return str(name)
    start = fold(token.name[2:])
    fitting = [name for name in section.fields if token.is_flag and start and fold(name).startswith(start)]
    return fitting[0] if len(fitting) == 1 and not section.matches(start.removeprefix("no_")) else None


def flag_value(section: Section, name: str, token: Token, tokens: Tokens, source: Source) -> Node | None:
    """Take the flag's words. None leaves it to the usual rules."""
    kind = flag_type(next(part for part in section.parts if name in part.fields), name)
    if kind is bool:
        word = (tokens.peek().word if token.value is None else token.value).lower()
        if word not in _INITIALS or word in BOOL_WORDS:
            return None
        if token.value is None:
            tokens.take()
        return ScalarNode(_INITIALS[word], WORD, source)
    if kind not in (str, list) or (token.value is None and not tokens.has_value()):
        return None
    words = [tokens.take() if token.value is None else token.value]
    if kind is str:
        return ScalarNode(words[0], QUOTED, source)
    if token.value is not None and token.value.startswith("["):  # as a sweep writes a list
        return ScalarNode(token.value, WORD, source)
    while token.value is None and tokens.has_value():
        words.append(tokens.take())
    return SequenceNode([ScalarNode(word, QUOTED, source) for word in words], source)
