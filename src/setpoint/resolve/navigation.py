"""Walks nodes and shapes side by side, opening Python values and inline words on the way."""

from __future__ import annotations

from collections import abc
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.source import DEFAULT, Place
from setpoint.schema.catalog import Catalog
from setpoint.schema.encoding import COLLECTIONS, section_for, stored_values
from setpoint.schema.leaves import format_choice, spell
from setpoint.schema.shapes import (
    OMITTED,
    REQUIRED,
    UNTYPED,
    Draft,
    Field,
    Items,
    Keyed,
    Marked,
    Section,
    Shape,
    Variants,
    as_index,
    sections_of,
)
from setpoint.tree.nodes import ITEM, QUOTED, WORD, Mapping, Node, Path, Scalar, Sequence, Value, dotted
from setpoint.tree.untyped import is_null

AT_DEFAULT = Place(DEFAULT)


class Navigator:
    def __init__(self, catalog: Catalog, report: Report) -> None:
        self.catalog = catalog
        self.report = report

    def default(self, field: Field, path: Path) -> Node | None:
        """A field's default. A factory that is the section's own class is not called: its fields speak for it."""
        if field.factory is not None:
            if section := section_for(field.factory, field.shape, self.catalog):
                return Mapping({}, {}, DEFAULT, form=section)
            try:
                return Value(field.factory(), AT_DEFAULT, trusted=True)
            except Exception as error:
                reason = self.report.scrub(f"{type(error).__name__}: {error}")
                raise self.report.abandon("invalid", f"the default of `{dotted(path)}` failed with {reason}") from None
        if field.default is REQUIRED:
            shape = field.shape
            while isinstance(shape, Marked):
                shape = shape.inner
            return Mapping({}, {}, DEFAULT, form=shape) if isinstance(shape, Section) else None
        return None if field.default is OMITTED else Value(field.default, AT_DEFAULT, trusted=True)

    def opened(self, node: Node, shape: Shape) -> Node:
        """A Python container or a word such as `[1, 2]` as a mapping or a sequence; any other node as it is.

        Raises InlineError, a ValueError, for a word that is not well formed.
        """
        if type(node) is Value:
            return self._opened_value(node, shape)
        if type(node) is Scalar and _spells_container(node, shape):
            from setpoint.tree.inline import parse_inline

            return parse_inline(node)
        return node

    def peeked(self, node: Node, shape: Shape) -> Node:
        """`opened`, leaving a malformed word for the decoder to report."""
        try:
            return self.opened(node, shape)
        except ValueError:
            return node

    def _opened_value(self, node: Value, shape: Shape) -> Node:
        value, at = node.value, (node.source, node.line, node.column)
        if isinstance(value, COLLECTIONS):
            return Sequence([Value(item, node, trusted=node.trusted) for item in value], *at)
        form, trusted = section_for(type(value), shape, self.catalog), node.trusted
        if form is not None:
            value, trusted = stored_values(value, form), True
        elif isinstance(value, Draft):
            value = value.values
        elif not isinstance(value, abc.Mapping):
            return node
        mapping = Mapping({}, {}, *at, form)
        keyed = self.form(shape, mapping)
        for key, item in value.items():
            text = spell(format_choice(key))
            if node.trusted and isinstance(keyed, Keyed):  # merging respells only the upper layer's keys
                text = (keyed.child(text) or (text,))[0]
            mapping.entries[text] = Value(item, node, trusted=trusted)
            mapping.keys[text] = Value(key, node, trusted=trusted)
        return mapping

    def form(self, shape: Shape, node: Node) -> Shape:
        """The one bare shape that a mapping or a sequence stands for, or UNTYPED if that is not yet clear."""
        if isinstance(node, Mapping) and node.form is not None:
            return node.form  # type: ignore[no-any-return]
        kinds = (Section, Variants, Keyed) if isinstance(node, Mapping) else Items
        fitting = [option for option in shape.alternatives() if isinstance(option, kinds)]
        if len(fitting) != 1:
            return UNTYPED
        if isinstance(fitting[0], Variants) and isinstance(node, Mapping):
            return chosen(fitting[0], node) or fitting[0]
        return fitting[0]

    def child(self, node: Node, shape: Shape, key: str, path: Path) -> tuple[str, Node | None, Shape] | None:
        """The spelling, node and shape of what `key` names in `node`. A field that nothing set gives its default."""
        node = self.peeked(node, shape)
        form = self.form(shape, node)
        found = form.child(key)
        if found is None:
            return None
        key, inner = found
        if isinstance(node, Sequence):
            index = as_index(key)
            if index is None or not -len(node.items) <= index < len(node.items):
                return None
            return str(index % len(node.items)), node.items[index], inner
        if not isinstance(node, Mapping):
            return None
        if key in node.entries:
            return key, node.entries[key], inner
        if isinstance(form, Section) and key in form.fields:
            return key, self.default(form.fields[key], (*path, key)), inner
        return None

    def locate(self, node: Node | None, shape: Shape, path: Path) -> tuple[Path, Node | None, Shape] | None:
        spelt: Path = ()
        for key in path:
            found = self.child(node, shape, key, spelt) if node else None
            if found is None:
                return None
            spelt, node, shape = (*spelt, found[0]), found[1], found[2]
        return spelt, node, shape


def chosen(variants: Variants, node: Mapping) -> Section | None:
    """The member that a mapping's own tag names."""
    tag = next((value for key, value in node.entries.items() if fold(key) == fold(variants.tag)), None)
    return member_named(variants, tag.text if isinstance(tag, Scalar) else getattr(tag, "value", None))


def member_named(variants: Variants, tag: Any) -> Section | None:
    try:
        return variants.member(variants.selector.parse(spell(format_choice(tag))))
    except ValueError:
        return None


def takes_mapping(shape: Shape) -> bool:
    return any(isinstance(option, Section | Variants | Keyed) for option in shape.alternatives())


def is_section(shape: Shape) -> bool:
    return bool(sections_of(shape))


def _spells_container(node: Scalar, shape: Shape) -> bool:
    text = node.text.strip()
    first = text[:1]
    if node.style == ITEM or (node.style != WORD and first not in ("(", "[")):
        return False
    options = list(shape.alternatives())
    if UNTYPED in options and node.style == WORD and first + text[-1:] in ("[]", "{}"):
        return True
    if first == "{":
        return takes_mapping(shape)
    if not any(isinstance(option, Items) for option in options):
        return False
    # Beside other members, only brackets say "list"; the decoder tries the bare form if no other accepts it.
    if len(options) > 1:
        return first in ("(", "[") and node.style != QUOTED
    return not is_null(node)
