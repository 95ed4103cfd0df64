"""The shape of the values that the arguments of an `ArgumentParser` store."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Container, Mapping, Sequence
from enum import Enum
from functools import wraps
from os import PathLike
from typing import Any

from setpoint.diagnostics.hints import did_you_mean, listed
from setpoint.schema.codecs.basic import BASIC, BOOL, BOOL_WORDS, INT, STR, Unfit
from setpoint.schema.codecs.choices import choice_leaf, restrict
from setpoint.schema.codecs.python_data import PYTHON_DATA, TUPLE
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.codecs.type_effects import evaluates, is_data, touches_files
from setpoint.schema.codecs.type_functions import Conversions, TypeFunction, listable, same, spellings_of
from setpoint.schema.parser_parts import (
    APPEND,
    APPEND_CONSTANT,
    CONSTANT,
    COUNT,
    CUSTOM,
    DECLARED,
    EXTEND,
    NEGATABLE,
    STORE,
    kind_of,
)
from setpoint.schema.sections import Field
from setpoint.schema.shapes import UNTYPED, Either, Items, Keyed, Leaf, Sentinel, Shape, nullable

_ONE_WORD = (None, argparse.OPTIONAL)
_LIST: Shape = Items("list", list, PYTHON_DATA)
_DICT: Shape = Keyed("dict", dict, UNTYPED, PYTHON_DATA)


class Argument:
    """One action of a parser.

    Args:
        leaves: The codecs that the program has given in `types=`.
        known: The words that the parse has converted for this action.

    Attributes:
        opens_files: A config has the names of its files, since reading a config must not open or empty one.
    """

    def __init__(
        self, parser: argparse.ArgumentParser, action: argparse.Action, leaves: Mapping[Any, Leaf], known: Conversions
    ) -> None:
        self.parser, self.action, self.kind = parser, action, kind_of(action)
        self._type = parser._registry_get("type", action.type, action.type)
        given = next((leaf for key, leaf in leaves.items() if key is self._type and leaf.is_given), None)
        self._leaf = given or _built_in_leaf(self._type)
        is_plain = action.type is None or (isinstance(self._type, type) and self._leaf is not None)
        self.opens_files = not is_plain and touches_files(self._type)
        self._evaluates = not is_plain and evaluates(self._type)
        if self._evaluates:
            known = [(word, value) for word, value in known if is_data(word)]
        self.function = TypeFunction(_for_data(self._type) if self._evaluates else self._type, known)

    @property
    def name(self) -> str:
        """Its longest flag, or the name of a positional one."""
        return max(self.action.option_strings, key=len, default=self.action.dest)

    @property
    def takes_list(self) -> bool:
        return self.action.nargs not in _ONE_WORD

    def converted(self, default: Any) -> Any:
        """argparse passes a `default` or a `const` that is text through the type. Raises what that does."""
        if not isinstance(default, str) or self.action.type is None or self.opens_files or self.kind == DECLARED:
            return default
        return self._type(default) if self._evaluates else self.function.convert(default)

    def file_name(self, value: Any) -> Any:
        """The word that gave this value, if it is an open file or a path."""
        return self.function.known_word(value) or (str(value) if isinstance(value, PathLike) else value)

    def constants(self) -> list[Any]:
        """What it stores when its flag stands alone."""
        if self.kind == CONSTANT:
            return [self.action.const]
        if self.kind == STORE and self.action.nargs == argparse.OPTIONAL and self.action.option_strings:
            return [] if isinstance(self.action.const, str) and self.action.type else [self.action.const]
        return []

    def shape(self, default: Any) -> Shape | None:
        """None if it has only its constants."""
        if self.kind == DECLARED:
            return self.action.declared_shape or UNTYPED  # type: ignore[attr-defined]
        if self.kind == CUSTOM:
            return self._custom_shape(default)
        if self.kind == APPEND:
            return _list_of(self._words_shape(default))
        if self.kind == EXTEND:
            return _list_of(self._word_shape(default))
        if self.kind == STORE:
            words = self._words_shape(default)
            const = self.action.const
            if words is STR and self.action.nargs == argparse.OPTIONAL and isinstance(const, str) and not default:
                # Where `--cache` alone means `--cache ram`, so does `true`.
                return Either([_switch(const, default, ("true", "false")), words])
            return words
        return {COUNT: INT, NEGATABLE: BOOL}.get(self.kind)

    def _custom_shape(self, default: Any) -> Shape:
        """Only its default and its `type` tell what such an action stores."""
        leaf = None if self.takes_list else _built_in_leaf(self.action.type or str)
        if leaf and leaf.holds(default):
            return self._word_shape(default)
        if leaf and self.action.type and default is None:
            switch = [_switch(True, False, BOOL_WORDS.keys() - {"0", "1"})] if leaf is STR else []
            return Either([*switch, self._word_shape(default), TUPLE, _LIST, _DICT])
        if type(default) is tuple:
            return Items("tuple", tuple)
        if type(default) is list:
            return _LIST
        return _DICT if type(default) is dict else PYTHON_DATA

    def _words_shape(self, default: Any) -> Shape:
        item, count = self._word_shape(default), self.action.nargs
        if not self.takes_list:
            return item
        if isinstance(count, int) and not (self.kind == STORE and _is_list(default) and len(default) != count):
            return Items(f"list[{', '.join([item.name] * count)}]", list, item, [item] * count)
        if count == argparse.ONE_OR_MORE and self.action.required and self.kind == STORE:
            return Items(_list_of(item).name, list, item, [item, item], repeats=1)
        return _list_of(item)

    def _word_shape(self, default: Any) -> Shape:
        choices: Any = self.action.choices
        examples = _items_in(default) if self.takes_list or self.kind != STORE else [default]
        if self.opens_files:
            return STR
        if self.action.type is None:
            if not all(isinstance(choice, str) for choice in listable(choices)):
                return _literal({str(choice): choice for choice in choices})
            is_text = choices is not None or all(isinstance(item, str | Sentinel | None) for item in examples)
            return _narrowed(STR, choices) if is_text else UNTYPED
        if self._leaf:
            return _narrowed(self._leaf, choices)
        leaf = self.function.leaf(next(iter(examples), None), choices)
        may_give_none = not self.action.required and (choices is None or None in listable(choices))
        return nullable(leaf) if may_give_none else leaf


def shape_of(arguments: Sequence[Argument], default: Any) -> Shape:
    """That of one attribute, which all these arguments store. It also holds the default, whatever that is."""
    shapes = {shape.name: shape for argument in arguments if (shape := argument.shape(default))}
    members = list(shapes.values())
    if "Any" in shapes:
        return shapes["Any"]
    if appended := {each.name: each.action.const for each in arguments if each.kind == APPEND_CONSTANT}:
        usual = {str(item): item for item in _items_in(default) if not isinstance(item, Sentinel | None)}
        members.append(_list_of(_literal(appended | usual)))

    fixed = {argument.name: constant for argument in arguments for constant in argument.constants()}
    is_optional = any(constant is None for constant in fixed.values())
    if not members or _is_word(default):
        fixed["default"] = default
    others = {name: value for name, value in fixed.items() if not _is_held(value, members)}
    if others:
        is_switch = not members and all(type(value) is bool for value in others.values())
        members.insert(0, BOOL if is_switch else _literal(others))
    shape = Either(members) if len(members) > 1 else next(iter(members), UNTYPED)
    return nullable(shape) if is_optional else shape


def _switch(on: Any, off: Any, words: Container[str]) -> Leaf:
    """For an argument that takes text too, so that only these words are bools."""

    def parse(text: str) -> Any:
        if text.lower() not in words:
            raise Unfit
        return on if BOOL.parse(text) else off

    return Leaf("bool", bool, parse, bool, BOOL.expects)


def _for_data(function: Callable[[str], Any]) -> Callable[[str], Any]:
    @wraps(function)
    def convert(word: str) -> Any:
        if not is_data(word):
            raise Unfit("its flag evaluates code, so a config can give it only a name, or literals and arithmetic")
        return function(word)

    return convert


def _built_in_leaf(function: object) -> Leaf | None:
    return BASIC.get(function) or standard_leaf(function) if isinstance(function, type) else None


def _narrowed(leaf: Leaf, choices: Any) -> Shape:
    if choices is None:
        return leaf
    if options := listable(choices):
        field = Field("", leaf)
        restrict(field, options)
        return field.shape

    def parse(text: str) -> Any:
        value = leaf.parse(text)
        if value not in choices:
            raise Unfit(f"it must be in `{choices!r}`" if isinstance(choices, range | str) else "it is no choice")
        return value

    return Leaf(leaf.name, leaf.cls, parse, leaf.format, leaf.expects)


def _literal(values: dict[str, Any]) -> Leaf:
    """Each value goes by its usual word, or else by its key, which is the flag that stores it."""
    if all(type(value) in BASIC or isinstance(value, Enum) for value in values.values()):
        return choice_leaf(value for _, value in dict.fromkeys((type(value), value) for value in values.values()))
    named: dict[str, Any] = {}
    for key, value in values.items():
        if not any(same(value, earlier) for earlier in named.values()):
            word = next(spellings_of(value), "")
            named[word if word and word not in named and "<" not in word else key.lstrip("-")] = value
    return _named_leaf(named)


def _named_leaf(named: dict[str, Any]) -> Leaf:
    def parse(text: str) -> Any:
        if text not in named:
            raise Unfit(did_you_mean(text, list(named)) or "")
        return named[text]

    def name_of(value: Any) -> str:
        return next(name for name, known in named.items() if same(known, value))

    return Leaf("{" + ",".join(named) + "}", None, parse, name_of, listed(named, "or", 20), tuple(named.values()))


def _is_held(value: Any, shapes: list[Shape]) -> bool:
    if value is None or isinstance(value, Sentinel):
        return True
    leaves = [option for shape in shapes for option in shape.alternatives() if isinstance(option, Leaf)]
    return any(leaf.reads_like_flag or _reads_back(leaf, value) for leaf in leaves)


def _reads_back(leaf: Leaf, value: Any) -> bool:
    try:
        return leaf.holds(value) or (type(value) in (int, float) and same(leaf.parse(str(value)), value))
    except Exception:
        return False


def _is_word(value: object) -> bool:
    return type(value) in BASIC or isinstance(value, Enum | PathLike)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _items_in(default: Any) -> list[Any]:
    return [item for part in default for item in _items_in(part)] if _is_list(default) else [default]


def _list_of(item: Shape) -> Items:
    return Items(f"list[{item.name.removesuffix(' | None')}]", list, item)


def with_each(value: Any, change: Callable[[Any], Any]) -> Any:
    """A value, or each item of a list of them, changed."""
    return [with_each(item, change) for item in value] if isinstance(value, list) else change(value)
