"""C++ expressions and types in one small form.

Without a symbol table the grammar cannot tell `a<b>(c)` the call from `a<b>(c)` the type, so both become one term.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple, cast

from setpoint.tuned.rocprim.syntax import NotUnderstood, field, parts, quoted, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_DEPTH = 60
_WORDS = {"identifier", "type_identifier", "namespace_identifier", "primitive_type", "sized_type_specifier"}
_WRAPPERS = {"parenthesized_expression", "dependent_type", "type_descriptor", "parameter_declaration"}
_LOOSEST_FIRST = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}
_INTEGER = re.compile(r"(0x[0-9a-f]{1,16}|0b[01]{1,64}|0[0-7]{0,22}|[1-9][0-9]{0,19})(u?l{0,2}|l{1,2}u)")


class NameTerm(NamedTuple):
    """`scope::word<arguments>`."""

    word: str
    arguments: tuple[Term, ...] | None = None
    scope: NameTerm | None = None

    def __str__(self) -> str:
        arguments = "" if self.arguments is None else f"<{', '.join(map(str, self.arguments))}>"
        return f"{f'{self.scope}::' if self.scope else ''}{self.word}{arguments}"


class CallTerm(NamedTuple):
    """A call, a cast, or `sizeof`."""

    function: NameTerm
    arguments: tuple[Term, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


class Operation(NamedTuple):
    """An operator with one operand or two, or `?` with three."""

    operator: str
    operands: tuple[Term, ...]

    def __str__(self) -> str:
        if len(self.operands) == 1:
            return f"{self.operator}{self.operands[0]}"
        return f"({self.operands[0]} {self.operator} {' : '.join(map(str, self.operands[1:]))})"


Term = int | NameTerm | CallTerm | Operation

VOID = NameTerm("void")
PACK = "..."  # ends the name of a parameter pack, and of its expansion


class Parameter(NamedTuple):
    """A template parameter. `type` is None for a `class` or `typename` parameter."""

    name: str
    type: NameTerm | None
    default: Term | None


def term(node: Node, depth: int = 0) -> Term:
    """Raises NotUnderstood."""
    kind, depth = node.type, _deeper(depth)
    if kind == "number_literal":
        return _integer(node)
    if kind in _WORDS:
        word = " ".join(text_of(node).split())
        return {"true": True, "false": False}.get(word, NameTerm(word))
    if kind in ("true", "false"):
        return kind == "true"
    if kind in ("template_type", "template_function"):
        return NameTerm(text_of(field(node, "name")), _terms(field(node, "arguments"), depth))
    if kind == "qualified_identifier":
        scope, inner = node.child_by_field_name("scope"), name(field(node, "name"), depth)
        return _within(name(scope, depth), inner) if scope else inner
    if kind == "call_expression":
        return CallTerm(name(field(node, "function"), depth), _terms(field(node, "arguments"), depth))
    if kind == "sizeof_expression":
        return CallTerm(NameTerm("sizeof"), _terms(node, depth))
    if kind in ("binary_expression", "unary_expression") or _after_and(node):
        return _grouped(_sequence(node, depth - 1), depth - 1)
    if kind == "cast_expression":
        return CallTerm(name(field(node, "type"), depth), (term(field(node, "value"), depth),))
    if kind == "conditional_expression":
        return Operation("?", _terms(node, depth))
    if kind == "parameter_pack_expansion":
        return NameTerm(f"{name(field(node, 'pattern'), depth)}{PACK}")
    if kind in _WRAPPERS:
        first, *rest = parts(node) or [node]
        if not rest:
            return term(first, depth)
        if len(rest) == 1 and rest[0].type == "abstract_function_declarator" and len(parts(rest[0])) == 1:
            return CallTerm(name(first, depth), _terms(field(rest[0], "parameters"), depth))
    raise NotUnderstood(f"{quoted(node)} is not understood")


def name(node: Node, depth: int = 0) -> NameTerm:
    if not isinstance(found := term(node, depth), NameTerm):
        raise NotUnderstood(f"{quoted(node)} is not a name")
    return found


def parameters(template: Node, *, packs: bool = False) -> tuple[Parameter, ...]:
    """The parameters of a `template_declaration`. With `packs`, they may hold a `class... Args`."""
    return tuple(
        Parameter("".join(map(text_of, parts(node))) + PACK, None, None)
        if packs and node.type == "variadic_type_parameter_declaration"
        else _parameter(node)
        for node in parts(field(template, "parameters"))
    )


def _parameter(node: Node) -> Parameter:
    default = node.child_by_field_name("default_type") or node.child_by_field_name("default_value")
    value = term(default) if default else None
    if node.type in ("type_parameter_declaration", "optional_type_parameter_declaration"):
        return Parameter("".join(text_of(part) for part in parts(node) if part != default), None, value)
    if node.type in ("parameter_declaration", "optional_parameter_declaration"):
        return Parameter(name(field(node, "declarator")).word, name(field(node, "type")), value)
    raise NotUnderstood(f"the template parameter {quoted(node)} is not understood")


def _deeper(depth: int) -> int:
    if depth >= _MAX_DEPTH:
        raise NotUnderstood(f"an expression is nested deeper than the limit of {_MAX_DEPTH} levels")
    return depth + 1


def _after_and(node: Node) -> Node | None:
    """The grammar takes `(a::value) && b` for a cast of `&(&b)`. For such a node, this is `b`."""
    if node.type == "cast_expression" and text_of(value := field(node, "value")).startswith("&&"):
        return field(field(value, "argument"), "argument")
    return None


def _sequence(node: Node, depth: int) -> list[Term | str]:
    """Operands and binary operators in turn. They must be grouped anew, since a false cast binds too tightly."""
    inner = _deeper(depth)
    if node.type == "binary_expression":
        if (sign := field(node, "operator").type) not in _PRECEDENCE:
            raise NotUnderstood(f"{quoted(node)} is not understood")
        return [*_sequence(field(node, "left"), inner), sign, *_sequence(field(node, "right"), inner)]
    if node.type == "unary_expression":
        first, *rest = _sequence(field(node, "argument"), inner)
        return [Operation(field(node, "operator").type, (cast(Term, first),)), *rest]
    if right := _after_and(node):
        return [term(field(node, "type"), inner), "&&", *_sequence(right, inner)]
    return [term(node, depth)]


def _grouped(sequence: list[Term | str], depth: int) -> Term:
    signs = {index: sign for index, sign in enumerate(sequence) if isinstance(sign, str)}
    if not signs:
        return cast(Term, sequence[0])
    at = min(reversed(signs), key=lambda index: _PRECEDENCE[signs[index]])
    return Operation(signs[at], tuple(_grouped(side, _deeper(depth)) for side in (sequence[:at], sequence[at + 1 :])))


def _terms(node: Node, depth: int) -> tuple[Term, ...]:
    return tuple(term(part, depth) for part in parts(node))


def _within(scope: NameTerm, inner: NameTerm) -> NameTerm:
    return NameTerm(inner.word, inner.arguments, _within(scope, inner.scope) if inner.scope else scope)


def _integer(node: Node) -> int:
    if not (match := _INTEGER.fullmatch(text_of(node).lower().replace("'", ""))):
        raise NotUnderstood(f"{quoted(node)} is not an unsigned integer")
    digits = match[1]
    return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)


Name = NameTerm  # its name in older pickles of a table
