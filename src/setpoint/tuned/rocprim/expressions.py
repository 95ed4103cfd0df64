"""Evaluates constant expressions, and config templates with their named and defaulted parameters."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.tuned.datatypes import DataType, datatype
from setpoint.tuned.rocprim.includes import AliasDefinition, Enum, IncludedHeaders, Struct
from setpoint.tuned.rocprim.syntax import NotUnderstood
from setpoint.tuned.rocprim.terms import CallTerm, NameTerm, Operation, Parameter, Term

Value = int | str | dict[str, Any]  # a number, the name of an enumerator or of a plain struct, or a config
Scope = Mapping[str, Value]

_MAX_STEPS = 300  # for one row; this also stops definitions that refer to each other
_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}


class Enumerator(str):
    """An enumerator's own name, which is all that a row's `params` show. C++ needs its `scope` too."""

    scope: NameTerm | None = None

    @classmethod
    def within(cls, scope: NameTerm | None, word: str) -> Enumerator:
        enumerator = cls(word)
        enumerator.scope = scope
        return enumerator


def plain(value: Any) -> Any:
    """A copy of a value or a config, with each enumerator as text."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return str(value) if isinstance(value, Enumerator) else value


def cpp_spellings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Kernel Tuner pastes a value into C++, where neither `True` nor an enumerator without its scope compiles."""
    spellings: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Enumerator):
            spellings[name] = str(NameTerm(value, None, value.scope))
        elif isinstance(value, bool):
            spellings[name] = int(value)
    return spellings


def not_understood(what: Term) -> NotUnderstood:
    return NotUnderstood(f"`{shortened(str(what))}` is not understood")


def type_named(what: Term) -> DataType:
    try:
        return datatype(str(what))
    except ValueError:
        raise NotUnderstood(f"the type `{shortened(str(what))}` is unknown") from None


@lru_cache(maxsize=256)
def max_value(what: Term) -> int | None:
    """The largest value of an integer type, or None for any other term."""
    try:
        kind = datatype(str(what))
    except ValueError:
        return None
    if kind.name == "bool":
        return 1
    if kind.floating or not kind.name.endswith(("char", "short", "int", "long", "8_t", "64_t")):
        return None
    return (1 << 8 * kind.size - (not kind.name.startswith("u"))) - 1


class ConstantEvaluator:
    """Its methods raise NotUnderstood.

    Attributes:
        unknown_templates: Templates without a definition. Their arguments are named by position: `arg1`, `arg2`.
        unknown_names: Names without a definition, which stand in the values as text.
    """

    def __init__(self, includes: IncludedHeaders) -> None:
        self.includes = includes
        self.unknown_templates: set[str] = set()
        self.unknown_names: set[str] = set()
        self._steps = 0

    def value(self, what: Term, scope: Scope | None = None) -> Value:
        return self.argument(Parameter("", None, None), what, scope)

    def argument(self, parameter: Parameter, what: Term, scope: Scope | None = None) -> Value:
        """The value as the type of a parameter or a field takes it."""
        self._steps = 0
        try:
            return self._argument(parameter, what, scope or {})
        except RecursionError:
            raise NotUnderstood("its definitions refer to each other without end") from None

    def number(self, what: Term, scope: Scope | None = None) -> int:
        return _as_number(self.value(what, scope), what)

    def _number(self, what: Term, scope: Scope) -> int:
        return _as_number(self._value(what, scope), what)

    def _value(self, what: Term, scope: Scope) -> Value:
        if isinstance(what, int):
            return what
        self._count_steps(1)
        if isinstance(what, Operation):
            return self._operation(what, scope)
        return self._call(what, scope) if isinstance(what, CallTerm) else self._name(what, scope)

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise NotUnderstood(f"it takes more than the limit of {_MAX_STEPS} steps to evaluate")

    def _operation(self, what: Operation, scope: Scope) -> Value:
        sign, operands = what
        first = self._number(operands[0], scope)
        if sign == "?" and len(operands) == 3:
            return self._value(operands[1 if first else 2], scope)
        if sign == "!":
            return not first
        if len(operands) != 2 or sign not in _BINARY:
            raise not_understood(what)
        second = self._number(operands[1], scope)
        undefined = (sign in ("/", "%") and not second) or (sign in ("<<", ">>") and second > 31)
        # In this range every integer type gives the same result, so terms need no types.
        if undefined or not 0 <= (result := _BINARY[sign](first, second)) < 1 << 32:
            raise NotUnderstood(f"`{shortened(str(what))}` has no value that fits 32 unsigned bits")
        return result

    def _call(self, what: CallTerm, scope: Scope) -> Value:
        function, arguments = what
        owner = function.scope
        if function.word == "sizeof" and len(arguments) == 1:
            return type_named(arguments[0]).size
        limits = owner.arguments if owner and owner.word == "numeric_limits" else None
        if limits and function.word == "max" and (most := max_value(limits[0])):
            return most
        if function.word in ("min", "max") and len(arguments) == 2:
            return (min if function.word == "min" else max)(self._number(one, scope) for one in arguments)
        target = function.arguments[0] if function.word == "static_cast" and function.arguments else function
        if len(arguments) == 1 and (most := max_value(target)):
            number = self._number(arguments[0], scope)
            return bool(number) if most == 1 else _in_range(number, most, str(target))
        raise not_understood(what)

    def _name(self, what: NameTerm, scope: Scope) -> Value:
        word, arguments, owner = what
        if owner is None and arguments is None and word in scope:
            self._count_steps(_size(scope[word]))
            return scope[word]
        chooser = owner if owner and word == "type" and owner.word == "conditional" else what
        if chooser.word == ("conditional_t" if chooser is what else "conditional") and chooser.arguments:
            return self._operation(Operation("?", chooser.arguments), scope)
        if owner and owner.arguments is not None:
            raise not_understood(what)
        if owner and arguments is None and not _is_plain(what):
            return Enumerator.within(owner, self._member(owner, word))
        found = self.includes.find(word)
        if isinstance(found, Enum) or (found and (found.parameters is None) != (arguments is None)):
            raise not_understood(what)
        if isinstance(found, AliasDefinition):
            return self._value(found.value, self._bind(word, found.parameters or (), arguments or (), scope))
        if arguments is None:
            if found is None:
                self.unknown_names.add(word)
            return Enumerator.within(owner, word)
        if isinstance(found, Struct):
            return self._bind(word, found.parameters or (), arguments, scope)
        self.unknown_templates.add(word)
        return {f"arg{index}": self._value(one, scope) for index, one in enumerate(arguments, 1)}

    def _member(self, owner: NameTerm, word: str) -> str:
        """An enumerator, with its aliases followed: `default_algorithm` says nothing to a tuner."""
        found = self.includes.find(owner.word)
        if found is None and _is_plain(owner):
            return word
        if not isinstance(found, Enum) or word not in found.members:
            raise NotUnderstood(f"`{word}` is no enumerator of `{owner.word}`")
        while found.members[word] in found.members:
            self._count_steps(1)
            word = found.members[word]
        return word

    def _bind(self, template: str, own: Sequence[Parameter], given: Sequence[Term], scope: Scope) -> dict[str, Any]:
        if len(given) > len(own):
            raise NotUnderstood(f"`{template}` takes {len(own)} arguments, but has {len(given)}")
        bound: dict[str, Any] = {}
        for index, parameter in enumerate(own):
            argument, visible = (given[index], scope) if index < len(given) else (parameter.default, bound)
            if argument is None:
                raise NotUnderstood(f"`{template}` lacks its argument `{parameter.name}`")
            bound[parameter.name or f"arg{index + 1}"] = self._argument(parameter, argument, visible)
        return bound

    def _argument(self, parameter: Parameter, argument: Term, scope: Scope) -> Value:
        kind = parameter.type
        if kind and (most := max_value(kind)):
            value = self._value(argument, scope)
            if isinstance(value, str) and value in self.unknown_names:
                return value
            number = _in_range(_as_number(value, argument), most, str(kind))
            return bool(number) if most == 1 else number
        if kind and isinstance(argument, NameTerm) and _is_plain(argument) and argument.word not in scope:
            found = self.includes.find(kind.word)
            is_member = isinstance(found, Enum) and argument.word in found.members
            if is_member or (found is None and self.includes.find(argument.word) is None):
                return Enumerator.within(argument.scope, self._member(kind, argument.word))
        return self._value(argument, scope)


def _is_plain(name: NameTerm) -> bool:
    """Whether it is one word, in the library's own namespaces at most."""
    return name.arguments is None and (name.scope is None or name.scope.word in ("rocprim", "detail"))


def _as_number(value: Value, what: Term) -> int:
    if not isinstance(value, int):
        raise NotUnderstood(f"`{shortened(str(what))}` is not a known number")
    return value


def _in_range(number: int, most: int, kind: str) -> int:
    if number > most:
        raise NotUnderstood(f"{number} does not fit `{kind}`")
    return int(number)


def _size(value: Value) -> int:
    return 1 + sum(map(_size, value.values())) if isinstance(value, dict) else 0
