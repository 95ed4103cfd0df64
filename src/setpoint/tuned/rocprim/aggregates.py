"""Evaluates `some_params{{256, 4}, 8}` under the names of the struct's fields."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from setpoint.tuned.rocprim.expressions import ConstantEvaluator, plain
from setpoint.tuned.rocprim.instances import Instance
from setpoint.tuned.rocprim.syntax import NotUnderstood, field, parts, quoted, text_of
from setpoint.tuned.rocprim.terms import NameTerm, Parameter, Term, name, term

if TYPE_CHECKING:
    from tree_sitter import Node

BRACED = ("compound_literal_expression", "initializer_list")

_MAX_VALUES = 300  # for one row; this also stops a struct that holds itself


class RowValue(NamedTuple):
    """One value of a row.

    Attributes:
        place: Its index within each pair of braces around it.
        path: The names of those fields. Empty if the struct's definition is not found.
        value: A number or a name.
        is_written: The row gives it, and not a default.
    """

    place: tuple[int, ...]
    path: tuple[str, ...]
    value: Any
    is_written: bool = True


def field_values(leaves: list[RowValue]) -> list[tuple[str, Any]]:
    """Each value with the name of its own field, which may be empty."""
    return [("".join(leaf.path[-1:]), plain(leaf.value)) for leaf in leaves]


class _Field(NamedTuple):
    name: str
    type: NameTerm
    default: Node | None


class Aggregates:
    """Its methods raise NotUnderstood."""

    def __init__(self, evaluator: ConstantEvaluator) -> None:
        self._evaluator = evaluator
        self._structs: dict[str, list[_Field] | None] = {}
        self._values = 0

    def read(self, struct: str, node: Node) -> list[RowValue]:
        """The values that the braces give the struct."""
        self._values = 0
        return list(self._unnamed(node, ()) if self._fields(struct) is None else self._struct(struct, node, None))

    def constructed(self, config: Term) -> list[RowValue]:
        """The values that a config template's constructor gives its struct."""
        self._values = 0
        try:
            return list(self._struct(*self._initializer(config)))
        except RecursionError:
            raise NotUnderstood("its definitions refer to each other without end") from None

    def _initializer(self, config: Term) -> tuple[str, Node, Instance]:
        return Instance(config, self._evaluator, self._count).initializer()

    def _struct(self, struct: str, node: Node | None, inside: Instance | None) -> Iterator[RowValue]:
        """`inside` is the instance whose constructor holds the node."""
        own = self._fields(struct)
        if own is None:
            raise NotUnderstood(f"the fields of `{struct}` are unknown")
        if node and (kind := node.child_by_field_name("type") or node.child_by_field_name("function")):
            made = name(kind).word
            if inside and made != struct:
                made, node, inside = self._initializer(inside.resolved(name(kind)))
            if made != struct:
                raise NotUnderstood(f"{quoted(node)} is not a `{struct}`")
        items = self._items(node) if node else []
        if len(items) > len(own):
            raise NotUnderstood(f"`{struct}` has {len(own)} fields, but is given {len(items)} values")
        for index, one in enumerate(own):
            is_written = index < len(items)
            for leaf in self._field(one, *((items[index], inside) if is_written else (one.default, None))):
                yield RowValue((index, *leaf.place), (one.name, *leaf.path), leaf.value, is_written and leaf.is_written)

    def _field(self, one: _Field, item: Node | None, inside: Instance | None) -> Iterator[RowValue]:
        self._count()
        if self._fields(one.type.word) is not None:
            yield from self._struct(one.type.word, item, inside)
            return
        values = [] if item is None else self._items(item) if item.type in BRACED else [item]
        if len(values) > 1:
            raise NotUnderstood(f"the fields of `{one.type.word}` are unknown")
        # A field that nothing sets is left out: its zero is not a tuned value.
        for value in map(term, values):
            parameter = Parameter(one.name, one.type, None)
            yield RowValue((), (), self._evaluator.argument(parameter, inside.resolved(value) if inside else value))

    def _unnamed(self, node: Node, place: tuple[int, ...]) -> Iterator[RowValue]:
        self._count()
        if node.type not in BRACED:
            yield RowValue(place, (), self._evaluator.value(term(node)))
            return
        for index, item in enumerate(self._items(node)):
            yield from self._unnamed(item, (*place, index))

    def _items(self, node: Node) -> list[Node]:
        if node.type not in BRACED:
            raise NotUnderstood(f"{quoted(node)} stands where a struct's braces should")
        return parts(node if node.type == "initializer_list" else field(node, "value"))

    def _count(self) -> None:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise NotUnderstood(f"it has more than the limit of {_MAX_VALUES} values")

    def _fields(self, struct: str) -> list[_Field] | None:
        if struct not in self._structs:
            found = self._evaluator.includes.struct(struct)
            self._structs[struct] = _own_fields(found) if found and found.type == "struct_specifier" else None
        return self._structs[struct]


def _own_fields(struct: Node) -> list[_Field]:
    """A base, a constructor or an `#if` would change which value goes where."""
    members = parts(field(struct, "body"))
    plain = all(
        one.type == "field_declaration" and len(one.children_by_field_name("declarator")) == 1 for one in members
    )
    if struct.has_error or not plain or any(part.type == "base_class_clause" for part in parts(struct)):
        raise NotUnderstood(f"`{text_of(field(struct, 'name'))}` is not a plain list of fields")
    found = []
    for member in members:
        if "static" in map(text_of, member.children):
            continue
        if (declarator := field(member, "declarator")).type != "field_identifier":
            raise NotUnderstood(f"the field {quoted(member)} is not understood")
        kind = name(field(member, "type"))
        found.append(_Field(text_of(declarator), kind, member.child_by_field_name("default_value")))
    return found


Leaf = RowValue  # its name in older pickles of a table
