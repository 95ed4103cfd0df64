"""Hints for a key that is misspelt, or right but under the wrong section."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.diagnostics.hints import closest, fold, listed, suggest
from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import all_fields
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import Shape

_HINT_BUDGET = 20_000  # keys searched
_FEWEST_HINTS = 20


def keys_named(node: Node, name: str, path: KeyPath = ()) -> Iterator[str]:
    """The keys of a tree that have this name, wherever they are."""
    if isinstance(node, MappingNode):
        for key, child in node.entries.items():
            if fold(key) == fold(name):
                yield dotted((*path, key))
            yield from keys_named(child, name, (*path, key))


class ReferenceHints:
    """The help for a load's broken references. Each hint searches the config, so only so many are worked out."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._hints: dict[tuple[KeyPath, str], str | None] = {}
        nodes = sum(1 for _ in navigator.nodes_within(navigator.state.root))
        size = nodes + sum(1 for _ in all_fields(navigator.catalog.root))
        self._most = max(_FEWEST_HINTS, _HINT_BUDGET // size)

    def hint(self, node: Node | None, shape: Shape, path: KeyPath, key: str) -> str | None:
        if (path, key) not in self._hints and len(self._hints) < self._most:
            self._hints[path, key] = missing_key_hint(self._navigator, node, shape, path, key)
        return self._hints.get((path, key))


def missing_key_hint(navigator: Navigator, node: Node | None, shape: Shape, path: KeyPath, key: str) -> str | None:
    """The help for a key that was asked of a node which lacks it."""
    opened = navigator.try_open(node, shape) if node else None
    if opened and isinstance(form := navigator.form(shape, opened), Section):
        return unknown_field(navigator.catalog, form, path, key)[0]
    if isinstance(opened, MappingNode):
        elsewhere = None if closest(key, opened.entries, 0.85) else next(keys_named(navigator.state.root, key), None)
        return f"did you mean `{elsewhere}`?" if elsewhere else suggest(key, opened.entries, "keys")
    return f"`{dotted(path)}` has {len(opened.items)} items" if isinstance(opened, SequenceNode) else None


def unknown_field(catalog: Catalog, section: Section, path: KeyPath, key: str) -> tuple[str | None, KeyPath | None]:
    """The help for a key that the section lacks, and the field that was probably meant."""
    root = catalog.root
    if fitting := section.matches(key):
        return f"it could be {listed((field.name for field in fitting), 'or')}; write it exactly", None
    if key in section.computed:
        return f"`{section.name}` computes `{key}` itself (`init=False`)", None
    if "." in key and (found := catalog.declared(tuple(key.split(".")), section)):
        nested = ": {".join(found[0]) + ": ..." + "}" * (len(found[0]) - 1)
        return f"a key in a file is not split on dots; nest it: `{nested}`", (*path, *found[0])
    if near := closest(key, section.fields, 0.85):
        return f"did you mean `{near}`?", (*path, near)
    for variants in catalog.shape_at(path).alternatives():
        if isinstance(variants, Variants):
            for value, member in variants.members:
                if member.matches(key):
                    choice = variants.selector.format(value)
                    return f"it is a field of `{member.name}`; choose that with `{variants.tag}: {choice}`", None
    if homes := list(dict.fromkeys(home for home, field in all_fields(root) if fold(field.name) == fold(key))):
        return f"it belongs in another section: {listed(map(dotted, homes), 'or', 5)}", homes[0]
    if near := closest(key, section.fields):
        return f"did you mean `{near}`?", (*path, near)
    everywhere = {"_".join(home): home for home, _ in all_fields(root)} | {f.name: h for h, f in all_fields(root)}
    if near := closest(key, everywhere, 0.85):
        return f"did you mean `{dotted(everywhere[near])}`?", everywhere[near]
    return suggest(key, section.fields, "arguments" if isinstance(section, Call) else "fields"), None
