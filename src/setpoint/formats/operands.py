"""Expressions with interpolations in them. Each value is one operand, so its spelling cannot change the expression."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from setpoint.formats.evaluator import EvaluationError, EvaluationLimit, Evaluator, Scope
from setpoint.formats.untyped import read_plain

_ONE_OPERAND = 'a reference is one operand, as in `10 ** ${a}`; to join text, put it in quotes: `"run-${a}"`'


class Operand(NamedTuple):
    """Plain data. Text that `is_word` comes from a variable, and may spell another value."""

    value: Any
    is_word: bool = False


class OperandEvaluator(Evaluator):
    """A name stands in the text for each operand. Inside a string literal, it gives the operand's text."""

    def __init__(self) -> None:
        super().__init__()
        self._operands: dict[str, Operand] = {}
        self._stem = ""

    def evaluate_parts(self, parts: Sequence[str | Operand]) -> object:
        """Raises `EvaluationError`."""
        written = "".join(part for part in parts if isinstance(part, str))
        self._operands, self._stem = {}, "_ref"
        while self._stem in written:
            self._stem += "x"
        text = "".join(map(self._spelling, parts))
        try:
            return self.evaluate(text)
        except EvaluationError as error:
            if self._operands and (self._stem in str(error) or str(error).startswith("invalid syntax")):
                raise EvaluationError("invalid syntax in the expression", _ONE_OPERAND) from None
            raise

    def _spelling(self, part: str | Operand) -> str:
        if isinstance(part, str):
            return part
        if type(part.value) is int and part.value >= 0:  # digits mean the same anywhere, and `1e-${a}` needs them
            return str(part.value)
        name = f"{self._stem}{len(self._operands)}_"
        self._operands[name] = part
        return name

    def _names_of(self, tree: ast.expr) -> Scope:
        scope = {name: self._value_of(operand) for name, operand in self._operands.items()}
        doubtful = {name for name, value in scope.items() if _spells_other_value(value)}
        for parent in ast.walk(tree) if doubtful else ():
            names = {child.id for child in ast.iter_child_nodes(parent) if isinstance(child, ast.Name)}
            if names & doubtful and not _shows_text_is_meant(parent, doubtful):
                raise _doubt(scope[min(names & doubtful)])
        return scope

    def _value_of(self, operand: Operand) -> Any:
        word = operand.value
        if not (operand.is_word and isinstance(word, str) and word):
            return word
        if word == "None" or word.startswith(("[", "(")):
            try:
                return Evaluator().evaluate(word)
            except EvaluationLimit:
                raise
            except EvaluationError:
                return word
        return read_plain(word)

    def _compute(self, node: ast.expr, scope: Scope) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and self._operands:
            return re.sub(rf"{self._stem}\d+_", self._text_of, node.value)
        return super()._compute(node, scope)

    def _text_of(self, name: re.Match[str]) -> str:
        text = str(self._operands.get(name[0], Operand(name[0])).value)
        self._spend(len(text))
        return text


def _spells_other_value(value: object) -> bool:
    if not (isinstance(value, str) and value):
        return False
    if not isinstance(read_plain(value), str):
        return True
    try:
        return not isinstance(Evaluator().evaluate(value), str)
    except EvaluationLimit:
        return bool(re.fullmatch(r"[\d\s.e()*/+-]+", value))  # other text may only be long
    except EvaluationError:
        return False


def _doubt(text: str) -> EvaluationError:
    if isinstance(read_plain(text), str):
        message = "a reference gives text that reads like an expression"
        return EvaluationError(message, 'write `${eval:${a}}` for its value, and `"${a}"` for text')
    message = "a reference gives text that reads like a number, a bool or null"
    return EvaluationError(message, 'write `int(${a})` or `float(${a})` for a number, and `"${a}"` for text')


def _shows_text_is_meant(parent: ast.AST, doubtful: set[str]) -> bool:
    """`"3" * 2` and `"3" == 3` have values too, but hardly those that were meant."""
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "id", "") in ("int", "float", "len")
    if isinstance(parent, ast.Subscript):
        return True
    if isinstance(parent, ast.IfExp) and getattr(parent.test, "id", "") in doubtful:
        return False
    operands = [part for child in ast.iter_child_nodes(parent) for part in getattr(child, "elts", [child])]
    return any(isinstance(part, ast.Constant) and isinstance(part.value, str) for part in operands)
