"""One specialization of a config template: for whom it is, and what it sets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from setpoint.tuned.datatypes import OneOf
from setpoint.tuned.model import Equals
from setpoint.tuned.rocprim.conditions import Conditions, When, both
from setpoint.tuned.rocprim.expressions import Evaluator, largest, not_understood, type_named
from setpoint.tuned.rocprim.syntax import Unreadable, field, parts, quoted, text_of, without_comments
from setpoint.tuned.rocprim.terms import Call, Name, Parameter, Term, parameters, term

if TYPE_CHECKING:
    from tree_sitter import Node

VOID = Name("void")


class Pattern(NamedTuple):
    """What a specialization applies to, apart from the architecture.

    Attributes:
        alternatives: The sets of conditions, of which one must hold.
        fixed: The selectors for which it names one type or number.
        is_full: It has no template parameters.
        is_guarded: It has an `enable_if`.
    """

    alternatives: list[When]
    fixed: frozenset[str] = frozenset()
    is_full: bool = False
    is_guarded: bool = False

    def holds(self, values: dict[str, Any]) -> bool:
        return any(all(one.holds(values[name]) for name, one in when.items()) for when in self.alternatives)

    def beats(self, other: Pattern) -> bool:
        """Whether C++ prefers it where both apply. It cannot compare two `enable_if`s."""
        if self.is_full:
            return not other.is_full
        return self.fixed > other.fixed and not (self.is_guarded or other.is_guarded)


def struct_of(declaration: Node) -> Node | None:
    inner = parts(declaration)[-1] if declaration.type == "template_declaration" else None
    return inner if inner and inner.type in ("struct_specifier", "class_specifier") else None


def sole_architecture(broken: Node) -> str | None:
    """The architecture of a declaration with a syntax error, unless the error may have swallowed another."""
    text = without_comments(text_of(broken))
    named = re.findall(r"target_arch::(\w+)", text)
    return named[0] if len(named) == 1 == len(re.findall(r"\bstruct\b", text)) else None


class Specializations:
    """Reads those of one primary template. Its methods raise Unreadable.

    Results are kept by their source text, since every architecture repeats the same conditions.
    """

    def __init__(self, primary: Sequence[Parameter], evaluator: Evaluator) -> None:
        self._primary = primary
        self._evaluator = evaluator
        self._architectures: dict[bytes | None, str] = {}
        self._patterns: dict[tuple[bytes | None, ...], Pattern] = {}
        self._params: dict[bytes | None, dict[str, Any]] = {}

    def architecture(self, arguments: list[Node]) -> str:
        if not arguments:
            raise Unreadable("it names no architecture")
        if (key := arguments[0].text) not in self._architectures:
            match term(arguments[0]):
                case Call(
                    Name("static_cast", (kind,)) | (Name() as kind), (Name(word, None, Name("target_arch")),)
                ) if largest(kind):
                    self._architectures[key] = word
                case Name(word, None, Name("target_arch")):
                    self._architectures[key] = word
                case _:
                    raise Unreadable(f"{quoted(arguments[0])} is no member of `target_arch`")
        return self._architectures[key]

    def pattern(self, declaration: Node, arguments: list[Node]) -> Pattern:
        key = (field(declaration, "parameters").text, *(argument.text for argument in arguments[1:]))
        if key not in self._patterns:
            self._patterns[key] = self._pattern(parameters(declaration), [term(one) for one in arguments[1:]])
        return self._patterns[key]

    def params(self, struct: Node) -> dict[str, Any]:
        """The caller must not change them: entries with equal text share them."""
        bases = [base for clause in parts(struct) if clause.type == "base_class_clause" for base in parts(clause)]
        bases = [base for base in bases if base.type != "access_specifier"]
        if len(bases) != 1 or parts(field(struct, "body")):
            raise Unreadable("it is not an empty struct with one base")
        if (key := bases[0].text) not in self._params:
            value = self._evaluator.value(term(bases[0]))
            if not isinstance(value, dict) or not value:
                raise Unreadable(f"its base {quoted(bases[0])} is not a config with arguments")
            self._params[key] = value
        return self._params[key]

    def _pattern(self, own: Sequence[Parameter], arguments: list[Term]) -> Pattern:
        slots = self._primary[1:]
        if len(arguments) > len(slots):
            raise Unreadable("it has more arguments than its template has parameters")
        free = {parameter.name for parameter in own}
        types: dict[str, str] = {}
        numbers: dict[str, str] = {}
        fixed: When = {}
        guards = []
        for index, slot in enumerate(slots):
            argument = arguments[index] if index < len(arguments) else slot.default
            if argument is None:
                raise Unreadable(f"it lacks the argument `{slot.name}`")
            if slot.default == VOID:
                guards += [] if argument == VOID else [_guard(argument)]
            elif (word := str(argument)) in types or word in numbers:
                raise Unreadable(f"it uses `{word}` for two selectors")
            elif word in free:
                (numbers if slot.type else types)[word] = slot.name
            else:
                fixed[slot.name] = (
                    Equals(self._evaluator.number(argument)) if slot.type else OneOf((type_named(argument),))
                )
        alternatives = [fixed]
        for guard in guards:
            alternatives = both(alternatives, Conditions(self._evaluator, types, numbers).alternatives(guard))
        ordered = [{slot.name: when[slot.name] for slot in slots if slot.name in when} for when in alternatives]
        return Pattern(ordered, frozenset(fixed), not own, bool(guards))


def _guard(argument: Term) -> Term:
    match argument:
        case Name("enable_if_t", (condition, *rest)) | Name("type", None, Name("enable_if", (condition, *rest))):
            if rest in ([], [VOID]):
                return condition
    raise not_understood(argument)
