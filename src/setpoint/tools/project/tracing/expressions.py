"""Works out expressions, as far as they bear on a parser."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from setpoint.pysource.index import Value
from setpoint.tools.project.tracing.trace import Trace
from setpoint.tools.project.tracing.values import (
    ARGV,
    UNKNOWN,
    WORD,
    WORDS,
    Arguments,
    Frame,
    Function,
    ImportedName,
    either,
    is_constant,
    let_out,
    truth_of,
)

_MAX_SIZE = 2000  # of a text or a list that is put together
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}


class Tracing(Protocol):
    """What the parts of a tracer ask of each other."""

    trace: Trace

    def evaluate(self, node: ast.expr, frame: Frame) -> object: ...
    def run(self, statements: list[ast.stmt], frame: Frame) -> bool: ...
    def call(self, callee: object, arguments: Arguments) -> object: ...
    def name(self, name: str, frame: Frame) -> object: ...
    def attribute(self, owner: object, name: str) -> object: ...
    def resolved(self, value: object) -> object: ...


class ExpressionTracer:
    def __init__(self, tracing: Tracing) -> None:
        self._tracing, self._trace = tracing, tracing.trace

    def evaluate(self, node: ast.expr, frame: Frame) -> object:
        self._trace.step()
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._tracing.name(name, frame)
            case ast.Attribute(value=owner, attr=name):
                return self._tracing.attribute(self.evaluate(owner, frame), name)
            case ast.Call():
                return self._call(node, frame)
            case ast.List(elts=parts) | ast.Set(elts=parts) | ast.Tuple(elts=parts):
                items, is_partial = self._items(parts, frame)
                return self._unknown(items) if is_partial else tuple(items) if type(node) is ast.Tuple else items
            case ast.Dict():
                return self._dict(node, frame)
            case ast.Lambda():
                return Function(node, frame)
            case ast.JoinedStr(values=parts):
                texts = [self.data(part, frame) for part in parts]
                is_known = all(type(each) is str or (type(each) is int and each.bit_length() < 64) for each in texts)
                return "".join(map(str, texts))[:_MAX_SIZE] if is_known else UNKNOWN
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return self.evaluate(inner, frame)
            case ast.BinOp(op=ast.Add() | ast.Mod()):
                return self._joined(node, frame)
            case ast.Subscript():
                return self._subscript(node, frame)
            case ast.IfExp():
                return self._chosen(node, frame)
            case ast.BoolOp():
                return self._first_deciding(node, frame)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                truth = truth_of(self.evaluate(operand, frame))
                return UNKNOWN if truth is None else not truth
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
                return -number
            case ast.Compare(ops=[_]):
                return self._compared(node, frame)
            case ast.NamedExpr(target=ast.Name(id=name), value=inner):
                frame.names[name] = self.evaluate(inner, frame)
                return frame.names[name]
        return self._of_parts(node, frame)

    def data(self, node: ast.expr, frame: Frame) -> object:
        """Where a constant is of use, an imported name is looked up."""
        return self._tracing.resolved(self.evaluate(node, frame))

    def _of_parts(self, node: ast.AST, frame: Frame) -> object:
        """Any other expression may still have a call in it."""
        loops = getattr(node, "generators", [])
        inner = Frame(frame.module, frame.scope, frame, frame.owner) if loops else frame
        for loop in loops:
            let_out(self.evaluate(loop.iter, inner))
            inner.names |= {each.id: UNKNOWN for each in ast.walk(loop.target) if isinstance(each, ast.Name)}
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.evaluate(part, inner)
        return UNKNOWN

    def _unknown(self, parts: object) -> object:
        let_out(parts)
        return UNKNOWN

    def _items(self, nodes: list[ast.expr], frame: Frame) -> tuple[list[object], bool]:
        """And whether a `*` brings some that are not known."""
        items: list[object] = []
        is_partial = False
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.evaluate(node, frame))
            elif isinstance(inner := self.data(node.value, frame), list | tuple) and len(items) < _MAX_SIZE:
                items += inner
            else:
                items.append(UNKNOWN)
                is_partial = True
        return items, is_partial

    def _dict(self, node: ast.Dict, frame: Frame) -> object:
        keys = [key and self.evaluate(key, frame) for key in node.keys]
        values = [self.evaluate(value, frame) for value in node.values]
        if all(isinstance(key, str | int) for key in keys):
            return dict(zip(keys, values, strict=True))
        return self._unknown(values)

    def _call(self, node: ast.Call, frame: Frame) -> object:
        callee = self.evaluate(node.func, frame)
        positional, is_partial = self._items(node.args, frame)
        keywords: dict[str, object] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, frame)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, dict) and UNKNOWN not in value:
                keywords |= value
            else:
                is_partial = True
        return self._tracing.call(callee, Arguments(positional, keywords, frame.span(node), is_partial))

    def _joined(self, node: ast.BinOp, frame: Frame) -> object:
        left: Any = self.evaluate(node.left, frame)
        right: Any = self.evaluate(node.right, frame)
        if isinstance(left, str | list | tuple) or isinstance(right, str | list | tuple):
            left, right = self._tracing.resolved(left), self._tracing.resolved(right)
        if isinstance(node.op, ast.Add) and type(left) is type(right) and isinstance(left, str | list | tuple):
            return left + right if len(left) + len(right) < _MAX_SIZE else self._unknown([left, right])
        if isinstance(left, str) and isinstance(right, str) and left.count("%") == left.count("%s") == 1:
            return left.replace("%s", right)[:_MAX_SIZE]
        return self._unknown([left, right])

    def _subscript(self, node: ast.Subscript, frame: Frame) -> object:
        whole: Any = self.evaluate(node.value, frame)
        if isinstance(node.slice, ast.Slice):
            is_tail = getattr(node.slice.lower, "value", 0) == 1 and node.slice.upper is None
            return WORDS if whole is ARGV and is_tail else UNKNOWN
        key = self.evaluate(node.slice, frame)
        if whole is WORDS or (whole is ARGV and key != 0):
            return WORD
        if isinstance(whole, ImportedName | Value):
            return key if getattr(whole, "name", "") == "Resolved" else UNKNOWN
        if isinstance(whole, list | tuple | dict) and isinstance(key, str | int):
            with suppress(LookupError, TypeError):
                return whole[key]  # type: ignore[index]
        return self._unknown(whole)

    def _chosen(self, node: ast.IfExp, frame: Frame) -> object:
        truth = truth_of(self.evaluate(node.test, frame))
        if truth is not None:
            return self.evaluate(node.body if truth else node.orelse, frame)
        return either([self._maybe(node.body, frame), self._maybe(node.orelse, frame)])

    def _maybe(self, node: ast.expr, frame: Frame) -> object:
        with self._trace.branch():
            return self.evaluate(node, frame)

    def _first_deciding(self, node: ast.BoolOp, frame: Frame) -> object:
        decides, undecided = isinstance(node.op, ast.Or), list[object]()
        for part in node.values:
            value = self._maybe(part, frame) if undecided else self.evaluate(part, frame)
            if truth_of(value) is decides or part is node.values[-1]:
                break
            if truth_of(value) is None:
                undecided.append(value)
        return either([*undecided, value])

    def _compared(self, node: ast.Compare, frame: Frame) -> object:
        left, right = self.evaluate(node.left, frame), self.evaluate(node.comparators[0], frame)
        kind = type(node.ops[0])
        looks_for_a_word = right in (ARGV, WORDS) and isinstance(left, str) and not left.startswith("-")
        if left is WORD or right is WORD or looks_for_a_word:
            self._trace.reads_by_hand = True
        if kind in (ast.Is, ast.IsNot) and right is None:
            is_known = truth_of(left) is not None or left is WORDS or left is ARGV
            return (left is None) == (kind is ast.Is) if is_known else UNKNOWN
        if kind in _COMPARISONS and is_constant(left) and is_constant(right):
            with suppress(TypeError):
                return _COMPARISONS[kind](left, right)
        return UNKNOWN
