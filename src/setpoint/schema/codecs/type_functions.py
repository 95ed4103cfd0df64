"""The codec of an argument's `type=`: a function of the program's own, which reads a word and has no inverse."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from typing import Any

from setpoint.diagnostics.hints import did_you_mean, listed
from setpoint.schema.codecs.basic import BASIC, BOOL_WORDS, Unfit
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.parser_parts import detached
from setpoint.schema.shapes import Leaf
from setpoint.values.trees import spell

Conversions = list[tuple[str, Any]]  # words, each with the value that it gave

MOST_CHOICES = 200  # more are checked, but not listed


class TypeFunction:
    """The function may have effects, so it is called once for each word. A value is written as a word that gives it.

    Args:
        known: What the parse has converted already.
    """

    def __init__(self, function: Callable[[str], Any], known: Conversions) -> None:
        self._function = function
        self._known = list(known)

    def convert(self, word: str) -> Any:
        """As the flag would. Raises Unfit, or whatever the function does."""
        for known, value in self._known:
            if known == word:
                return detached(value)
        try:
            value = self._function(word)
        except ArgumentTypeError as error:
            raise Unfit(str(error)) from None
        except SystemExit:
            raise Unfit from None
        self._known.append((word, detached(value)))
        return value

    def known_word(self, value: object) -> str | None:
        """One that has given this value. The function is not called."""
        identical = (word for word, known in self._known if known is value)
        return next(identical, next((word for word, known in self._known if same(known, value)), None))

    def word_for(self, value: object) -> str | None:
        if (known := self.known_word(value)) is not None:
            return known
        for word in spellings_of(value):
            with suppress(Exception):
                if same(self.convert(word), value):
                    return word
        return None

    def leaf(self, default: object, choices: Container[Any] | None) -> Leaf:
        return _FileForm(self, default, choices).leaf(getattr(self._function, "__name__", ""))

    @property
    def is_container_class(self) -> bool:
        """`type=list` is no parser of lists, but programs declare a list that way."""
        return self._function in (list, tuple, dict)


class _FileForm:
    """A file may have the flag's word, or else the bool, the list or the mapping that such a word gives."""

    def __init__(self, function: TypeFunction, default: object, choices: Container[Any] | None) -> None:
        self._function, self._default, self._choices = function, default, choices
        self._words: list[str] = []

    def leaf(self, name: str) -> Leaf:
        options = listable(self._choices)
        words = list(map(self._function.word_for, options))
        if options and None not in words:
            self._words = list(map(str, words))
            name, expects = "{" + ",".join(self._words) + "}", listed(self._words, "or", 20)
        elif name.isidentifier():
            options, expects = (), f"what `{name}` accepts"
        else:
            options, name, expects = (), "text", "what its flag accepts"
        leaf = Leaf(name, self._function, self._parse, self._format, expects, options, parse_data=self._parse_data)
        leaf.is_alike = lambda one, other: _as_texts(one) == _as_texts(other)
        return leaf

    def _parse(self, text: str) -> Any:
        # With `lambda word: word == "True"`, a file's `true` would otherwise be false.
        switch = BOOL_WORDS.get(text.lower())
        if switch is not None and type(self._default) is bool and not text.isdigit():
            return switch
        try:
            value = self._function.convert(text)
        except Exception:
            if not self._words:
                raise
            raise Unfit(did_you_mean(text, self._words) or "") from None
        return self._chosen(switch if switch is not None and type(value) is bool else value, text)

    def _parse_data(self, data: Any) -> Any:
        if _as_texts(data) == _as_texts(self._default):
            return self._default
        if self._function.is_container_class:
            return tuple(data) if isinstance(self._default, tuple) else data
        for word in spellings_of(data):
            with suppress(Exception):
                value = self._function.convert(word)
                if _as_texts(value) == _as_texts(data):
                    break
        else:
            raise Unfit("write it as one text, as on the command line")
        return self._chosen(value, word)

    def _chosen(self, value: Any, text: str) -> Any:
        if self._choices is None or value in self._choices or same(value, self._default):
            return value
        raise Unfit(did_you_mean(text, self._words) or "it is none of the flag's choices")

    def _format(self, value: Any) -> Any:
        known = self._function.known_word(value)
        if known and os.path.isfile(known):  # the value may be what the file holds
            return known
        if type(value) is not str and _is_plain(value):
            with suppress(Exception):
                plain = _with_lists(value)
                if same(self._parse(spell(plain)) if type(plain) in BASIC else self._parse_data(plain), value):
                    return plain
        word = self._function.word_for(value)
        if word is None:
            raise Unfit
        return word


def listable(choices: Any) -> tuple[Any, ...]:
    """An argument's `choices`, if they are few enough to list. Those of a text are its substrings."""
    if isinstance(choices, str) or not isinstance(choices, Iterable) or not hasattr(choices, "__len__"):
        return ()
    with suppress(OverflowError):
        return tuple(choices) if len(choices) <= MOST_CHOICES else ()  # type: ignore[arg-type]
    return ()


def same(one: object, other: object) -> bool:
    """Equal and of one type, where ints and floats count as one."""
    if one is other:
        return True
    if type(one) is not type(other) and {type(one), type(other)} != {int, float}:
        return False
    try:
        return bool(one == other)
    except Exception:  # as arrays do
        return False


def spellings_of(value: Any) -> Iterator[str]:
    """The words that people write for such a value. An object of an unknown class has none."""
    if isinstance(value, Enum):
        yield from (value.name, str(value.value))
    elif isinstance(value, bool):
        yield from (spell(value), str(value), str(int(value)), "yes" if value else "no", "")
    elif value is None:
        yield from ("None", "none", "null")
    elif type(value) in BASIC:
        yield from dict.fromkeys((str(value), repr(value)))
    elif isinstance(value, list | tuple | dict):
        yield from _container_spellings(value)
    elif leaf := standard_leaf(type(value)):
        yield spell(leaf.format(value))
    elif callable(value) and hasattr(value, "__name__"):
        yield value.__name__


def _container_spellings(value: Any) -> Iterator[str]:
    import json

    if isinstance(value, dict):
        items = [f"{key}={item}" for key, item in value.items()]
    else:
        items = [next(spellings_of(item), "") for item in value]
    yield ",".join(items)
    if _is_plain(value):
        yield from (json.dumps(value, ensure_ascii=False, separators=(",", ":")), str(value))
    yield from (separator.join(items) for separator in " x:;")


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) in BASIC and _is_plain(item) for key, item in value.items())
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in BASIC


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return list(map(_with_lists, value)) if isinstance(value, list | tuple) else value


def _as_texts(value: Any) -> Any:
    """For a comparison in which `[1, "a"]` equals `(1.0, Path("a"))`."""
    if isinstance(value, dict):
        return {str(key): _as_texts(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_texts, value))
    text = next(spellings_of(value), None)
    return text and text.removesuffix(".0")
