"""The codecs of a fixed set of values: an `Enum`, a `Flag`, a `Literal`, or the `choices` in a field's metadata."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from enum import Enum, Flag
from typing import Any

from setpoint.diagnostics.hints import did_you_mean, fold, listed
from setpoint.schema.codecs.basic import BASIC, STR, Unfit, parse_int
from setpoint.schema.sections import Field
from setpoint.schema.shapes import UNTYPED, Either, Items, Leaf, Marked, Nullable, Sentinel, Shape
from setpoint.values.trees import spell

_MOST_IN_NAME = 40
_LISTS = (list, tuple, set, frozenset)


def enum_leaf(cls: type[Enum]) -> Leaf:
    if issubclass(cls, Flag):
        return _flag_leaf(cls)
    return choice_leaf(cls, cls)


def choice_leaf(choices: Iterable[Any], cls: type[Enum] | None = None) -> Leaf:
    """The codec of an `Enum`, or of a `Literal`'s values."""
    options = tuple(choices)
    shown = [spell(format_choice(choice)) for choice in options]
    names = list(zip(shown, options, strict=True))
    if cls is None:
        names += {choice.name: choice for choice in options if isinstance(choice, Enum)}.items()
    else:
        names += cls.__members__.items()  # with the aliases

    def parse(text: str) -> Any:
        # From the strictest reading to the loosest; the first that fits just one choice decides.
        for name, choice in names:
            if name == text:
                return choice
        fits = [choice for name, choice in names if fold(name) == fold(text)]
        if not fits:
            fits = [choice for choice in options if _reads_as(text, format_choice(choice))]
        if not fits:
            raise _no_such_choice(text, shown)
        if any(choice is not fits[0] for choice in fits):
            raise Unfit("more than one choice fits; write it in the exact case")
        return fits[0]

    expects = listed(shown, "or", 20)
    return Leaf("{" + ",".join(shown) + "}", cls, parse, format_choice, expects, options)


def format_choice(choice: Any) -> Any:
    if not isinstance(choice, Enum):
        return choice
    if type(choice.value) in BASIC:
        return choice.value
    return choice.name


def _reads_as(text: str, value: object) -> bool:
    try:
        return type(value) in BASIC and bool(BASIC[type(value)].parse(text) == value)
    except Unfit:
        return False


def _no_such_choice(text: str, names: Iterable[str]) -> Unfit:
    if question := did_you_mean(text, list(names)):
        return Unfit(question)
    return Unfit()


def _flag_leaf(cls: type[Flag]) -> Leaf:
    """Members joined by `|`, or a list of them."""

    def parse(text: str) -> Flag:
        listing = text.strip()
        if listing[:1] + listing[-1:] in ("[]", "()"):
            listing = listing[1:-1]
        words = [word.strip(" '\"") for word in re.split("[|,]", listing)]
        value = cls(0)
        for word in filter(None, words):
            value |= _flag_member(cls, word.removeprefix(f"{cls.__name__}."))
        return value

    def parse_list(data: Any) -> Flag:
        if not isinstance(data, list) or any(isinstance(item, list | dict) for item in data):
            raise Unfit
        value = cls(0)
        for item in data:
            value |= item if isinstance(item, cls) else parse(spell(item))
        return value

    names = list(cls.__members__)
    expects = f"any of {listed(names, most=20)}, joined by `|`"
    return Leaf("{" + "|".join(names) + "}", cls, parse, _format_flag, expects, parse_data=parse_list)


def _flag_member(cls: type[Flag], word: str) -> Flag:
    members = cls.__members__
    if word in members:
        return members[word]
    fits = {member for name, member in members.items() if fold(name) == fold(word)}
    if len(fits) > 1:
        raise Unfit("more than one member fits; write it in the exact case")
    if fits:
        return fits.pop()
    try:
        return cls(parse_int(word))
    except ValueError:
        raise _no_such_choice(word, members) from None


def _format_flag(value: Flag) -> str | int:
    """Bits that no member has, and the empty flag if it has no name, are written as a number."""
    if value.name in type(value).__members__:
        return str(value.name)
    members = [member for member in type(value) if member in value]
    rest: int = value.value & ~sum(member.value for member in members)
    if not members:
        return rest
    words = [str(member.name) for member in members]
    if rest:
        words.append(str(rest))
    return "|".join(words)


def restrict(field: Field, choices: object) -> None:
    """Narrow a field's shape to the `choices` in its metadata, where argparse and `HfArgumentParser` look for them.

    Its default stays allowed, or a saved config would not load.
    """
    if isinstance(choices, str) or not isinstance(choices, Collection) or not len(choices):
        return
    allowed = list(choices)
    default = _default_of(field)
    if isinstance(default, _LISTS):
        allowed += default
        if field.shape is UNTYPED:
            field.shape = Items(type(default).__name__, type(default))
    elif not isinstance(default, Sentinel):
        allowed.append(default)
    values = [value for value in allowed if value is not None]
    narrowed = _narrowed(field.shape, values, ())
    if narrowed is None:
        return
    if field.shape is UNTYPED and len(values) < len(allowed):
        narrowed = Nullable(narrowed)
    field.shape = narrowed


def _default_of(field: Field) -> Any:
    if field.factory:
        with suppress(Exception):  # a load that needs the default reports this
            return field.factory()
    return field.default


def _narrowed(shape: Shape, values: list[Any], within: tuple[Shape, ...]) -> Shape | None:
    """None if no choice is of this shape. Shapes are shared, so none is changed."""
    if shape in within:  # an alias that holds itself
        return None
    within = (*within, shape)
    if type(shape) is Leaf:
        return _narrowed_leaf(shape, values)
    if shape is UNTYPED and values and all(type(value) in BASIC for value in values):
        return choice_leaf(dict.fromkeys(values))
    if isinstance(shape, Either):
        return _narrowed_union(shape, values, within)
    if isinstance(shape, Nullable | Marked):
        inner = _narrowed(shape.inner, values, within)
        return shape.around(inner) if inner else None
    if isinstance(shape, Items) and not shape.names:
        return _narrowed_items(shape, values, within)
    return None


def _narrowed_union(shape: Either, values: list[Any], within: tuple[Shape, ...]) -> Shape | None:
    texts = [value for value in values if isinstance(value, str)]
    members = [_narrowed(member, texts if member is STR else values, within) for member in shape.members]
    kept = [member for member in members if member]
    if len(kept) > 1:
        return Either(kept)
    return next(iter(kept), None)


def _narrowed_items(shape: Items, values: list[Any], within: tuple[Shape, ...]) -> Items | None:
    if any(isinstance(value, _LISTS) for value in values):  # the choices are not those of its items
        return None
    narrowed = copy.copy(shape)
    narrowed.item = _narrowed(shape.item, values, within) or shape.item
    if shape.fixed is not None:
        narrowed.fixed = [_narrowed(item, values, within) or item for item in shape.fixed]
    elif narrowed.item is shape.item:
        return None
    parts = [item.name for item in narrowed.fixed or [narrowed.item]]
    if shape.name.endswith("...]"):
        parts.append("...")
    narrowed.name = f"{shape.name.partition('[')[0]}[{', '.join(parts)}]"
    return narrowed


def _narrowed_leaf(leaf: Leaf, values: list[Any]) -> Leaf | None:
    by_text: dict[str, Any] = {}
    for value in values:
        with suppress(Exception):  # it is a choice for another member of the union
            typed = value if _is_own(leaf, value) else leaf.parse(spell(format_choice(value)))
            by_text.setdefault(spell(leaf.format(typed)), typed)
    if not by_text:
        return None
    words = choice_leaf(by_text)
    name = words.name if len(by_text) <= _MOST_IN_NAME else leaf.name
    return Leaf(name, leaf.cls, _parser(leaf, words, by_text), leaf.format, words.expects, tuple(by_text.values()))


def _is_own(leaf: Leaf, value: Any) -> bool:
    """A member of a `str` enum counts as its value in a `str` field."""
    if leaf.cls in BASIC:
        return type(value) is leaf.cls
    return leaf.holds(value)


def _parser(leaf: Leaf, words: Leaf, by_text: dict[str, Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        with suppress(Unfit):
            text = spell(leaf.format(leaf.parse(text)))
        if text not in by_text:
            text = words.parse(text)
        return by_text[text]

    return parse
