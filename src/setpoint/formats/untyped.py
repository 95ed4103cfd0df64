"""What a scalar is when no type is declared: YAML 1.2's core schema, `1_000`, and PyYAML's four words for a bool."""

from __future__ import annotations

import re
from functools import lru_cache

from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import PLAIN, QUOTED, WORD, Node, ScalarNode, SequenceNode, TaggedNode, ValueNode

NULLS = frozenset({"", "~", "null", "Null", "NULL"})
SWITCHES = frozenset(spelling for word in ("yes", "no", "on", "off") for spelling in (word, word.title(), word.upper()))

_WORDS: dict[str, object] = {
    **dict.fromkeys(NULLS),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_NUMBER = (
    r"(?P<decimal>[-+]?(?:[0-9]{1,4000}|[0-9]{1,3}(?:_[0-9]{3}){1,1000}))"
    r"|(?P<based>0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000})"
    r"|[-+]?(?:\.[0-9]++|(?:[0-9]{1,3}(?:_[0-9]{3})++|[0-9]++)(?:\.[0-9]*+|(?=[eE])))(?:[eE][-+]?[0-9]++)?"
)


def read_plain(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    return _read_number(text) if text[0] in "0123456789+-." else text


@lru_cache(maxsize=4096)  # configs repeat the same few numbers
def _read_number(text: str) -> object:
    if not (match := re.fullmatch(_NUMBER, text)):
        return text
    if match.lastgroup is None:
        return float(text)
    return int(text, 10 if match.lastgroup == "decimal" else 0)


def read_untyped(node: ScalarNode) -> object:
    if node.text in SWITCHES and is_switch(node):
        return node.text.lower() in ("yes", "on")
    return read_key(node)


def read_key(node: ScalarNode) -> object:
    """As `read_untyped`, for a name: `no` and `on` are words."""
    text = node.text
    if node.style == QUOTED:
        return text
    if node.source.scalars:
        return node.source.scalars(node)
    if node.style != PLAIN:
        if not text or text == "None":
            return None if text else text
        if node.style == WORD and is_quoted(text):
            return text[1:-1]
    return read_plain(text)


def is_switch(node: Node) -> bool:
    """Whether it is an unquoted `yes`, `no`, `on` or `off`. A dialect with its own scalars decides for itself."""
    return type(node) is ScalarNode and node.text in SWITCHES and node.style != QUOTED and not node.source.scalars


def as_text(node: Node) -> Node:
    """A switch as the word that it also is. Any other node is itself."""
    if isinstance(node, ScalarNode) and is_switch(node):
        return ScalarNode(node.text, QUOTED, *node.position)
    return node


def items_in(sequence: SequenceNode) -> list[Node]:
    """Its items. Among other words, as in `[en, no, de]`, a switch is a word too."""
    items = sequence.items
    if any(map(is_switch, items)) and any(map(is_word, items)):
        return list(map(as_text, items))
    return items


def is_word(node: Node) -> bool:
    if isinstance(node, ScalarNode):
        return isinstance(read_untyped(node), str) and not is_computed(node)
    return isinstance(node, ValueNode) and isinstance(node.value, str)


def is_quoted(word: str) -> bool:
    return len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" and word[0] not in word[1:-1]


def is_null(node: Node) -> bool:
    """Whether an optional field reads this as None."""
    if isinstance(node, ScalarNode):
        return node.style != QUOTED and (node.text in NULLS or node.text == "None") if node.text else is_blank(node)
    return isinstance(node, ValueNode) and node.value is None


def is_blank(node: Node) -> bool:
    """Whether this is a file's key with nothing after it."""
    return isinstance(node, ScalarNode) and node.style == PLAIN and not node.text


def is_computed(node: Node) -> bool:
    """Whether a node may be an interpolation, `???`, an escape of one of these, or an expression."""
    if isinstance(node, ScalarNode):
        return ("${" in node.text or node.text.lstrip("\\") == "???") and node.source.interpolates
    return isinstance(node, TaggedNode) and node.tag == "!!python/object/apply:eval"


def is_spelling_of(value: object, at: Span) -> bool:
    """Whether this is the text that a number or a bool was read from, such as `3.10`."""
    return type(value) in (int, float, bool) and type(at) is ScalarNode and repr(read_untyped(at)) == repr(value)
