"""The JSON Schema of values that are read from one piece of text.

A validator sees a file after its own YAML reader has guessed the types, so `1e-4` may arrive as text and `no` as a
bool. Each schema therefore admits every guess for the spellings that setpoint reads.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from enum import Enum, EnumType, Flag
from typing import Any

from setpoint.formats.untyped import read_plain
from setpoint.output.descriptions import offered_words
from setpoint.schema.codecs.basic import BOOL_WORDS
from setpoint.schema.encoder import Name
from setpoint.schema.shapes import Leaf, Named
from setpoint.values.trees import spell

Schema = dict[str, Any]

_COMPUTED = r"\$\{|^\?\?\?$"
_BASED = "0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+"
_DIGITS = "[0-9][0-9_]*"
_INT = rf"[-+]?({_DIGITS}(\.0*)?|{_DIGITS}(\.[0-9]*)?[eE]\+?[0-9]+|{_BASED})"
_FLOAT = rf"[-+]?(({_DIGITS}\.?[0-9_]*|\.{_DIGITS})([eE][-+]?[0-9]+)?|{_BASED}|\.?(%s))"

NUMBER_BOUNDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}


def any_spelling(word: str) -> str:
    """A pattern for the word in any letter case, and with `-` or `_`. JSON Schema's patterns have no flags."""
    return "".join(map(_any_character, word))


def _any_character(character: str) -> str:
    if character in "-_":
        return "[-_]"
    if character.lower() != character.upper() and len(cases := character.lower() + character.upper()) == 2:
        return f"[{cases}]"
    return escaped(character)


def escaped(text: str) -> str:
    """Unlike `re.escape`, this escapes only what JavaScript's Unicode patterns allow."""
    return "".join("\\" + character if character in r"\^$.|?*+()[]{}" else character for character in text)


def typed(types: list[str], expects: str, spellings: str = "") -> Schema:
    """A value of these JSON types, or text that is one of the spellings, an interpolation or `???`."""
    return {
        "type": [*types, "string"],
        "pattern": f"^({spellings})$|{_COMPUTED}" if spellings else _COMPUTED,
        "patternErrorMessage": f"Expected {expects}.",  # the YAML language server would quote the pattern
    }


def limits(bounds: Iterable[Any], keywords: dict[str, str]) -> Schema:
    """`keywords` names the JSON keyword for each attribute of an `annotated-types` bound."""
    found = {}
    for bound in bounds:
        for attribute, keyword in keywords.items():
            limit = getattr(bound, attribute, None)
            # Validators divide exactly, so to them 0.3 is no multiple of 0.1.
            if type(limit) is int or (type(limit) is float and math.isfinite(limit) and keyword != "multipleOf"):
                found[keyword] = limit
    return found


def length_limits(bounds: Iterable[Any], noun: str) -> Schema:
    return limits(bounds, {"min_length": f"min{noun}", "max_length": f"max{noun}"})


def leaf_schema(leaf: Leaf, bounds: tuple[Any, ...]) -> Schema:
    if leaf.choices:
        return _choices(leaf)
    if leaf.cls is bool:
        return {"anyOf": [typed(["boolean"], leaf.expects, _words(BOOL_WORDS)), _unsuggested({"enum": [0, 1]})]}
    if leaf.cls is int:
        return typed(["integer"], leaf.expects, _INT) | limits(bounds, NUMBER_BOUNDS)
    if leaf.cls is float:
        spellings = _FLOAT % _words(["inf", "infinity", "nan"])
        return typed(["number"], leaf.expects, spellings) | limits(bounds, NUMBER_BOUNDS)
    if isinstance(leaf, Named):
        return typed([], leaf.expects, r"[^\s.:]+([.:][^\s.:]+)*")
    if isinstance(leaf.cls, EnumType) and issubclass(leaf.cls, Flag) and leaf.name.startswith("{"):
        return _flag(leaf)
    if words := offered_words(leaf):
        return {"anyOf": [{"enum": words}, {"type": "string"}]}
    if leaf.parse_data:  # a tag's contents, or what a codec of the program's own may take
        return {"anyOf": [{"type": "string"}, _unsuggested(typed(_other_types(leaf), leaf.expects))]}
    lengths = length_limits(bounds, "Length") if leaf.cls is str else {}
    return {"anyOf": [{"type": "string"} | lengths, _unsuggested(typed(["number", "boolean"], leaf.expects))]}


def _other_types(leaf: Leaf) -> list[str]:
    """A path is a list only after a tag, and a validator knows no tags."""
    return ["number", "boolean", *([] if leaf.is_path or leaf.cls in (bytes, bytearray) else ["array", "object"])]


def _flag(leaf: Leaf) -> Schema:
    names = offered_words(leaf)
    member = rf"({escaped(leaf.cls.__name__)}\.)?({_words(names)})|{_INT}"
    joined = typed(["integer"], leaf.expects, rf"[\[(]? *(({member})( *[|,] *({member}))*)? *[\])]?")
    words = [{"enum": names}, joined]
    return {"anyOf": [*words, {"type": "array", "items": {"anyOf": words}}]}


def _choices(leaf: Leaf) -> Schema:
    values = [leaf.format(choice) for choice in leaf.choices]
    values = [value if is_json(value) else spell(value) for value in values]
    names = [spell(value) for value in values]
    if isinstance(leaf.cls, EnumType):
        members: dict[str, Any] = dict(leaf.cls.__members__)
        names += [name for name, member in members.items() if member in leaf.choices]
    names += [choice.name for choice in leaf.choices if isinstance(choice, Enum)]
    names += [str(choice) for choice in leaf.choices if type(choice).__module__ == "torch"]
    if any(isinstance(value, bool) for value in values):
        names += [word for word, truth in BOOL_WORDS.items() if truth in values]
    guesses = [read_plain(name) for name in names if name]
    guesses += [BOOL_WORDS[name.lower()] for name in names if name.isalpha() and name.lower() in BOOL_WORDS]
    others = {repr(guess): guess for guess in guesses if not isinstance(guess, str) and is_json(guess)}
    options = [{"enum": values}, typed([], leaf.expects, _words(names))]
    if leaf.cls is float:  # `1e-4` may arrive as text
        options.append(_unsuggested(typed([], leaf.expects, _FLOAT % "inf")))
    if unlisted := [guess for text, guess in others.items() if text not in map(repr, values)]:
        options.append(_unsuggested({"enum": unlisted}))
    return {"anyOf": options}


def _words(words: Iterable[str]) -> str:
    return "|".join(dict.fromkeys(map(any_spelling, words)))


def _unsuggested(schema: Schema) -> Schema:
    return schema | {"doNotSuggest": True}


def is_json(value: Any) -> bool:
    """Types must match exactly: a masked secret is a subclass of `str`."""
    if type(value) is dict:
        return all(map(is_json, [*value, *value.values()]))
    if type(value) is list:
        return all(map(is_json, value))
    return value is None or type(value) in (str, Name, int, bool) or (type(value) is float and math.isfinite(value))
