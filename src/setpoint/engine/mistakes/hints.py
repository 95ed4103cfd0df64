"""Hints for a key that is misspelt, or right but under the wrong section."""

from __future__ import annotations

from typing import NamedTuple

from setpoint.diagnostics.hints import closest, fold, listed, suggest
from setpoint.engine.forms import keys_named
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, SequenceNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import all_fields
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import Shape

_HINT_BUDGET = 20_000  # keys searched
_FEWEST_HINTS = 20
_VERY_CLOSE = 0.85


class Hint(NamedTuple):
    """The help for an unknown key, and the field that was probably meant."""

    text: str | None = None
    meant: KeyPath | None = None


class ReferenceHints:
    """The help for a load's broken references. Each hint searches the config, so only so many are worked out."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._hints: dict[tuple[KeyPath, str], str | None] = {}
        nodes = sum(1 for _ in navigator.nodes_within(navigator.root))
        fields = sum(1 for _ in all_fields(navigator.catalog.root))
        self._most = max(_FEWEST_HINTS, _HINT_BUDGET // (nodes + fields))

    def hint(self, parent: Cursor, key: str) -> str | None:
        if (parent.path, key) not in self._hints and len(self._hints) < self._most:
            self._hints[parent.path, key] = missing_key_hint(self._navigator, parent, key)
        return self._hints.get((parent.path, key))


def missing_key_hint(navigator: Navigator, parent: Cursor, key: str) -> str | None:
    """The help for a key that was asked of a node which lacks it."""
    if parent.node is None:
        return None
    opened = navigator.try_open(parent.node, parent.shape)
    form = navigator.form(parent.shape, opened)
    if isinstance(form, Section):
        return unknown_field(navigator.catalog, form, parent.path, key).text
    if isinstance(opened, SequenceNode):
        return f"`{dotted(parent.path)}` has {len(opened.items)} items"
    if not isinstance(opened, MappingNode):
        return None
    if not closest(key, opened.entries, _VERY_CLOSE) and (elsewhere := next(keys_named(navigator.root, key), None)):
        return f"did you mean `{elsewhere}`?"
    return suggest(key, opened.entries, "keys")


def unknown_field(catalog: Catalog, section: Section, path: KeyPath, key: str) -> Hint:
    """For a key that the section at this path lacks. The surest explanation comes first."""
    if fitting := section.matches(key):
        return Hint(f"it could be {listed((field.name for field in fitting), 'or')}; write it exactly")
    if key in section.computed:
        return Hint(f"`{section.name}` computes `{key}` itself (`init=False`)")
    if "." in key and (declared := catalog.declared(tuple(key.split(".")), section)):
        keys, _ = declared
        nested = ": {".join(keys) + ": ..." + "}" * (len(keys) - 1)
        return Hint(f"a key in a file is not split on dots; nest it: `{nested}`", (*path, *keys))
    if near := closest(key, section.fields, _VERY_CLOSE):
        return Hint(f"did you mean `{near}`?", (*path, near))
    if catalog.flags and not path and (alias := catalog.flags.alias_like(key)):
        meant = catalog.flags.keys_of(alias)[0]
        return Hint(f"did you mean `{dotted(meant)}`, whose flag is `{alias}`?", meant)
    if of_another_member := _other_member(catalog.shape_at(path), key):
        return Hint(of_another_member)

    fields = list(all_fields(catalog.root))
    if homes := list(dict.fromkeys(home for home, field in fields if fold(field.name) == fold(key))):
        return Hint(f"it belongs in another section: {listed(map(dotted, homes), 'or', 5)}", homes[0])
    if near := closest(key, section.fields):
        return Hint(f"did you mean `{near}`?", (*path, near))
    everywhere = {"_".join(home): home for home, _ in fields} | {field.name: home for home, field in fields}
    if near := closest(key, everywhere, _VERY_CLOSE):
        return Hint(f"did you mean `{dotted(everywhere[near])}`?", everywhere[near])
    return Hint(suggest(key, section.fields, "arguments" if isinstance(section, Call) else "fields"))


def _other_member(shape: Shape, key: str) -> str | None:
    unions = [option for option in shape.alternatives() if isinstance(option, Variants)]
    for union in unions:
        for value, member in union.members:
            if member.matches(key):
                return (
                    f"it is a field of `{member.name}`; choose that with `{union.tag}: {union.selector.format(value)}`"
                )
    return None
