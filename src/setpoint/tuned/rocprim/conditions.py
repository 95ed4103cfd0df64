"""Turns a C++ condition into the conditions on selectors that a plain table can spell."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from setpoint.tuned.datatypes import OneOf, TypeTraits, datatype
from setpoint.tuned.model import Condition, Equals
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, not_understood, type_named
from setpoint.tuned.rocprim.syntax import NotUnderstood
from setpoint.tuned.rocprim.terms import CallTerm, NameTerm, Operation, Term

When = dict[str, Condition]

_MAX_ALTERNATIVES = 64
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_STANDARD_FLOATS = (datatype("float"), datatype("double"))  # `std::is_floating_point` knows no half types


class ConditionTranslator:
    """`types` and `numbers` map the template parameters that the condition may use to their selectors."""

    def __init__(self, evaluator: ConstantEvaluator, types: Mapping[str, str], numbers: Mapping[str, str]) -> None:
        self._evaluator = evaluator
        self._types = types
        self._numbers = numbers

    def alternatives(self, what: Term, wanted: bool = True) -> list[When]:
        """The condition equals `wanted` exactly when one of these holds. Raises NotUnderstood."""
        match what:
            case Operation("!", (inner,)):
                return self.alternatives(inner, not wanted)
            case CallTerm(NameTerm("bool") | NameTerm("static_cast", (NameTerm("bool"),)), (inner,)):
                return self.alternatives(inner, wanted)
            case Operation("&&" | "||" as sign, (left, right)):
                first, second = self.alternatives(left, wanted), self.alternatives(right, wanted)
                return both(first, second) if (sign == "&&") == wanted else _limited(first + second)
            case Operation(sign, (left, right)) if sign in _NEGATED:
                sign = sign if wanted else _NEGATED[sign]
                for subject, how, bound in ((left, sign, right), (right, _MIRRORED[sign], left)):
                    if (found := self._comparison(subject, how, bound)) is not None:
                        return found
            case NameTerm("value", None, NameTerm(word, tuple() as arguments, owner)):
                return self._trait(NameTerm(word, arguments, owner), wanted)
            case NameTerm(word, tuple() as arguments, owner) if word.endswith("_v"):
                return self._trait(NameTerm(word.removesuffix("_v"), arguments, owner), wanted)
        return [{}] if bool(self._evaluator.number(what)) == wanted else []

    def _comparison(self, subject: Term, sign: str, bound: Term) -> list[When] | None:
        if selector := self._numbers.get(str(subject)):
            if sign != "==":
                raise NotUnderstood(f"`{subject}` is compared in another way than `==`")
            return [{selector: Equals(self._evaluator.number(bound))}]
        match subject:
            case CallTerm(NameTerm("sizeof"), (inner,)) if selector := self._types.get(str(inner)):
                size = self._evaluator.number(bound)
                below, above = (1, size - 1), (size + 1, None)
                spans: dict[str, list[tuple[int, int | None]]] = {"<": [below], ">": [above], "!=": [below, above]}
                spans |= {"<=": [(1, size)], ">=": [(size, None)], "==": [(size, size)]}
                every = (_sized(TypeTraits(), least, most) for least, most in spans[sign])
                return [{selector: traits} for traits in every if traits]
        return None

    def _trait(self, trait: NameTerm, wanted: bool) -> list[When]:
        arguments = trait.arguments or ()
        selectors = [self._types[str(one)] for one in arguments if str(one) in self._types]
        others = tuple(type_named(one) for one in arguments if str(one) not in self._types)
        shape = (trait.word, len(selectors), len(others))
        if shape == ("is_floating_point", 1, 0):
            if str(trait.scope) != "std":
                return [{selectors[0]: TypeTraits(floating=wanted)}]
            others = _STANDARD_FLOATS
        elif shape != ("is_same", 1, 1):
            raise not_understood(trait)
        return [{selectors[0]: OneOf(others) if wanted else TypeTraits(excepted=others)}]


def both(first: list[When], second: list[When]) -> list[When]:
    """The alternatives under which one of each list holds."""
    return _limited([when for one in first for other in second if (when := _joined(one, other)) is not None])


def _limited(alternatives: list[When]) -> list[When]:
    if len(alternatives) > _MAX_ALTERNATIVES:
        raise NotUnderstood(f"its condition has more than the limit of {_MAX_ALTERNATIVES} alternatives")
    return alternatives


def _joined(one: When, other: When) -> When | None:
    joined = dict(one)
    for selector, condition in other.items():
        common = _common(one[selector], condition) if selector in one else condition
        if common is None:
            return None
        joined[selector] = common
    return joined


def _common(one: Condition, other: Condition) -> Condition | None:
    if isinstance(other, OneOf):
        one, other = other, one
    if isinstance(one, OneOf):
        types = tuple(filter(other.holds, one.types))
        return OneOf(types) if types else None
    if not (isinstance(one, TypeTraits) and isinstance(other, TypeTraits)):
        return one if one == other else None
    if {one.floating, other.floating} == {True, False}:
        return None
    floating = other.floating if one.floating is None else one.floating
    excepted = tuple(dict.fromkeys(one.excepted + other.excepted))
    most = min(filter(None, (one.max_size, other.max_size)), default=None)
    return _sized(TypeTraits(floating, excepted=excepted), max(one.min_size or 1, other.min_size or 1), most)


def _sized(traits: TypeTraits, least: int, most: int | None) -> TypeTraits | None:
    if most is not None and most < max(least, 1):
        return None
    return replace(traits, min_size=least if least > 1 else None, max_size=most)
