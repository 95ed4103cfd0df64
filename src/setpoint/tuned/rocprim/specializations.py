"""One specialization of a config template: its architecture, its conditions and its values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from setpoint.tuned.datatypes import OneOf
from setpoint.tuned.model import Equals
from setpoint.tuned.rocprim.conditions import ConditionTranslator, When, both
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, max_value, not_understood, type_named
from setpoint.tuned.rocprim.patterns import Pattern
from setpoint.tuned.rocprim.syntax import NotUnderstood, field, parts, quoted, text_of, without_comments
from setpoint.tuned.rocprim.terms import VOID, CallTerm, NameTerm, Parameter, Term, parameters, term

if TYPE_CHECKING:
    from tree_sitter import Node


class Base(NamedTuple):
    """The config that a specialization derives from, as written and by its parameters."""

    config: Term
    params: dict[str, Any]


def struct_of(declaration: Node) -> Node | None:
    inner = parts(declaration)[-1] if declaration.type == "template_declaration" else None
    return inner if inner and inner.type in ("struct_specifier", "class_specifier") else None


def sole_architecture(broken: Node) -> str | None:
    """The architecture of a declaration with a syntax error, unless the error may have swallowed another."""
    text = without_comments(text_of(broken))
    named = re.findall(r"target_arch::(\w+)", text)
    return named[0] if len(named) == 1 == len(re.findall(r"\bstruct\b", text)) else None


class Specializations:
    """Reads the specializations of one primary template. Its methods raise NotUnderstood.

    Results are cached by their source text, since every architecture repeats the same conditions.
    """

    def __init__(self, primary: Sequence[Parameter], evaluator: ConstantEvaluator) -> None:
        self._primary = primary
        self._evaluator = evaluator
        self._architectures: dict[bytes | None, str] = {}
        self._patterns: dict[tuple[bytes | None, ...], Pattern] = {}
        self._bases: dict[bytes | None, Base] = {}

    def architecture(self, arguments: list[Node]) -> str:
        if not arguments:
            raise NotUnderstood("it names no architecture")
        if (key := arguments[0].text) not in self._architectures:
            match term(arguments[0]):
                case CallTerm(
                    NameTerm("static_cast", (kind,)) | (NameTerm() as kind),
                    (NameTerm(word, None, NameTerm("target_arch")),),
                ) if max_value(kind):
                    self._architectures[key] = word
                case NameTerm(word, None, NameTerm("target_arch")):
                    self._architectures[key] = word
                case _:
                    raise NotUnderstood(f"{quoted(arguments[0])} is no member of `target_arch`")
        return self._architectures[key]

    def pattern(self, declaration: Node, arguments: list[Node]) -> Pattern:
        key = (field(declaration, "parameters").text, *(argument.text for argument in arguments[1:]))
        if key not in self._patterns:
            self._patterns[key] = self._pattern(parameters(declaration), [term(one) for one in arguments[1:]])
        return self._patterns[key]

    def base(self, struct: Node) -> Base:
        """The result is shared by all specializations with the same text, so the caller must not change it."""
        bases = [base for clause in parts(struct) if clause.type == "base_class_clause" for base in parts(clause)]
        bases = [base for base in bases if base.type != "access_specifier"]
        if len(bases) != 1 or parts(field(struct, "body")):
            raise NotUnderstood("it is not an empty struct with one base")
        if (key := bases[0].text) not in self._bases:
            config = term(bases[0])
            value = self._evaluator.value(config)
            if not isinstance(value, dict) or not value:
                raise NotUnderstood(f"its base {quoted(bases[0])} is not a config with arguments")
            self._bases[key] = Base(config, value)
        return self._bases[key]

    def _pattern(self, own: Sequence[Parameter], arguments: list[Term]) -> Pattern:
        slots = self._primary[1:]
        if len(arguments) > len(slots):
            raise NotUnderstood("it has more arguments than its template has parameters")
        free = {parameter.name for parameter in own}
        types: dict[str, str] = {}
        numbers: dict[str, str] = {}
        fixed: When = {}
        guards = []
        for index, slot in enumerate(slots):
            argument = arguments[index] if index < len(arguments) else slot.default
            if argument is None:
                raise NotUnderstood(f"it lacks the argument `{slot.name}`")
            if slot.default == VOID:
                guards += [] if argument == VOID else [_guard(argument)]
            elif (word := str(argument)) in types or word in numbers:
                raise NotUnderstood(f"it uses `{word}` for two selectors")
            elif word in free:
                (numbers if slot.type else types)[word] = slot.name
            else:
                fixed[slot.name] = (
                    Equals(self._evaluator.number(argument)) if slot.type else OneOf((type_named(argument),))
                )
        alternatives = [fixed]
        for guard in guards:
            alternatives = both(alternatives, ConditionTranslator(self._evaluator, types, numbers).alternatives(guard))
        ordered = [{slot.name: when[slot.name] for slot in slots if slot.name in when} for when in alternatives]
        return Pattern(ordered, frozenset(fixed), not own, bool(guards))


def _guard(argument: Term) -> Term:
    match argument:
        case NameTerm("enable_if_t", (condition, *rest)) | NameTerm(
            "type", None, NameTerm("enable_if", (condition, *rest))
        ):
            if rest in ([], [VOID]):
                return condition
    raise not_understood(argument)
