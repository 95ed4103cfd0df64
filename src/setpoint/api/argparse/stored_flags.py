"""The keywords of `add_argument` for a field whose `argparse_meta` says how words are read. argparse stores these.

`type` and `nargs` follow from the field unless they are given. `from_namespace` checks the value against the field.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from enum import Enum
from typing import Any

from setpoint.api.argparse.flat_fields import Setting
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.encoder import as_scalar
from setpoint.schema.shapes import Items, Leaf, Shape
from setpoint.values.trees import spell

_ONLY_DESCRIBING = frozenset({"arg_names", "dest", "default", "help", "metavar"})
_ACTIONS_WITH_WORDS = ("store", "append", "extend")


def is_stored_by_argparse(setting: Setting) -> bool:
    return not setting.meta.keys() <= _ONLY_DESCRIBING


def reading_keywords(setting: Setting) -> dict[str, Any]:
    """The declared ones, over those that follow from the field's type."""
    declared = {key: value for key, value in setting.meta.items() if key not in _ONLY_DESCRIBING}
    if setting.is_bool and declared.keys().isdisjoint({"action", "type", "nargs", "const"}):
        return {"action": "store_false" if setting.is_on else "store_true"} | declared

    action = declared.get("action", "store")
    is_own_action = not isinstance(action, str) and not setting.is_bool
    if action not in _ACTIONS_WITH_WORDS and not is_own_action:
        return declared
    inferred: dict[str, Any] = {}
    shape = _only_option(setting.shape)
    if action == "append" and isinstance(shape, Items):
        shape = _only_option(shape.item)
    if isinstance(shape, Items):
        inferred["nargs"] = "+"
        shape = _only_option(shape.item)
    if type(shape) is Leaf:
        if shape.choices and declared.get("choices"):  # the flag may take more, such as an old name
            shape = choice_leaf(declared["choices"])
        inferred["type"] = _converter(shape)
    return inferred | declared


def choice_words(setting: Setting) -> list[str]:
    """Its declared `choices`, as a file spells them."""
    return [spell(as_scalar(choice, setting.catalog)) for choice in setting.meta["choices"]]


def is_among_choices(value: Any, setting: Setting) -> bool:
    """For a decoded value. As in argparse, a default need not be one of them."""
    defaults = setting.entry.field.default, setting.meta.get("default")
    if value is None or value in defaults or value in list(setting.meta["choices"]):
        return True
    if isinstance(value, list | tuple | set | frozenset):
        return all(is_among_choices(item, setting) for item in value)
    words = choice_words(setting)
    return spell(as_scalar(value, setting.catalog)) in words or (isinstance(value, Enum) and value.name in words)


def _only_option(shape: Shape) -> Shape | None:
    first, *others = shape.alternatives()
    return None if others else first


def _converter(leaf: Leaf) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return leaf.parse(text)
        except Exception:  # argparse's own message would quote the word, which may be a secret
            raise argparse.ArgumentTypeError(f"expects {leaf.expects}") from None

    convert.__name__ = leaf.name  # `MetavarTypeHelpFormatter` shows it
    return convert
