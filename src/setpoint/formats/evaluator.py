"""A small part of Python's expressions, evaluated within fixed bounds on time and memory."""

import ast
import operator
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

MAX_LENGTH = 10_000
MAX_DEPTH = 100
MAX_STEPS = 500_000
MAX_BITS = 2048  # 617 digits: printable under the lowest `sys.set_int_max_str_digits`, which is 640

_TOO_LONG = f"expression is longer than the limit of {MAX_LENGTH:,} characters"
_TOO_DEEP = f"expression nests deeper than the limit of {MAX_DEPTH} levels"
_TOO_MUCH = f"the config's expressions need more work than the limit of {MAX_STEPS:,} steps"
_TOO_BIG = f"integer is larger than the limit of {MAX_BITS:,} bits"

FUNCTIONS: dict[str, Any] = {f.__name__: f for f in (min, max, int, float, abs, sum, round, len, range)}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Pow: operator.pow,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.UAdd: operator.pos, ast.USub: operator.neg, ast.Invert: operator.invert, ast.Not: operator.not_,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items, ast.NotIn: lambda item, items: item not in items,
}  # fmt: skip
_ALLOWED = {
    *_OPERATORS, ast.Constant, ast.Name, ast.Load, ast.Store, ast.List, ast.Tuple, ast.BinOp, ast.UnaryOp,
    ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice, ast.Call, ast.keyword,
    ast.ListComp, ast.GeneratorExp, ast.comprehension,
}  # fmt: skip
_CONSTRUCTS: dict[type[ast.AST], str] = {
    ast.Attribute: "attribute access", ast.JoinedStr: "an f-string", ast.NamedExpr: "`:=`", ast.MatMult: "`@`",
    ast.Dict: "a dict", ast.DictComp: "a dict", ast.Set: "a set", ast.SetComp: "a set",
    ast.Starred: "unpacking with `*`", ast.YieldFrom: "`yield`",
}  # fmt: skip
_SEQUENCES = (str, list, tuple)
Scope = dict[str, Any]


class EvaluationError(ValueError):
    """An expression has no value. The message never repeats a literal, which may be a secret."""

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.help = help


class EvaluationLimit(EvaluationError):
    """An expression goes past one of the bounds."""


class Evaluator:
    """Evaluates the expressions of one config, which share one budget of steps.

    A step is about one character parsed, one node visited, or one item built, compared or returned.
    """

    def __init__(self) -> None:
        self._steps = MAX_STEPS

    def evaluate(self, text: str) -> object:
        """The value of `text` as plain data, with tuples and ranges as lists. Raises `EvaluationError`."""
        if len(text) > MAX_LENGTH:
            raise EvaluationLimit(_TOO_LONG)
        self._spend(len(text) + 10)
        try:
            tree = _parse(text)
            _check(tree, 0)
            value = self._visit(tree, self._names_of(tree))
            self._weigh(value)
            return _plain(value)
        except (RecursionError, MemoryError):  # the parser reports a full stack as either
            raise EvaluationLimit(_TOO_DEEP) from None

    def _names_of(self, tree: ast.expr) -> Scope:
        """The names that an expression can use. A subclass may have some."""
        return {}

    def _spend(self, steps: int) -> None:
        # Work that is refused costs nothing, so that one huge operation does not fail the other expressions.
        if steps > self._steps:
            raise EvaluationLimit(_TOO_MUCH)
        self._steps -= max(steps, 0)

    def _weigh(self, value: object, depth: int = 0) -> None:
        """Pay for a walk over all of `value`: repetition shares items, so it can far exceed the cost of building."""
        if depth > MAX_DEPTH:
            raise EvaluationLimit(_TOO_DEEP)
        if isinstance(value, int):
            self._spend(value.bit_length() // 64)
        elif isinstance(value, range):
            count = (value.stop - value.start) // value.step  # `len` overflows
            self._spend(count * (1 + (abs(value.start) | abs(value.stop)).bit_length() // 64))
        elif isinstance(value, dict):
            self._weigh([*value, *value.values()], depth)
        elif isinstance(value, _SEQUENCES):
            self._spend(len(value))
            if not isinstance(value, str):
                for item in value:
                    self._weigh(item, depth + 1)

    def _visit(self, node: ast.expr, scope: Scope) -> Any:
        self._spend(1)
        value = self._compute(node, scope)
        if isinstance(value, complex):
            raise EvaluationError("the result is a complex number")
        # Slicing a range multiplies its bounds, so they grow like any other integer.
        for number in (value.start, value.stop, value.step) if isinstance(value, range) else (value,):
            if isinstance(number, int) and (bits := number.bit_length()) > 64:
                if bits > MAX_BITS:
                    raise EvaluationLimit(_TOO_BIG)
                self._spend(bits // 64)
        return value

    def _compute(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                if node.id not in scope:
                    hint = "text needs quotes, and the constants are spelled `True`, `False` and `None`"
                    raise EvaluationError(f"unknown name `{node.id:.60}`", hint)
                return scope[node.id]
            case ast.BinOp():
                return self._binary(node.op, self._visit(node.left, scope), self._visit(node.right, scope))
            case ast.UnaryOp():
                return apply(_OPERATORS[type(node.op)], self._visit(node.operand, scope))
            case ast.List() | ast.Tuple():
                items = [self._visit(item, scope) for item in node.elts]
                return items if isinstance(node, ast.List) else tuple(items)
            case ast.BoolOp():
                for operand in node.values:
                    if bool(value := self._visit(operand, scope)) is isinstance(node.op, ast.Or):
                        break
                return value
            case ast.Compare():
                return self._compare(node, scope)
            case ast.IfExp():
                return self._visit(node.body if self._visit(node.test, scope) else node.orelse, scope)
            case ast.Subscript():
                value = apply(operator.getitem, self._visit(node.value, scope), self._visit(node.slice, scope))
                if isinstance(node.slice, ast.Slice) and isinstance(value, _SEQUENCES):
                    self._spend(len(value))
                return value
            case ast.Slice():
                return slice(*[part and self._visit(part, scope) for part in (node.lower, node.upper, node.step)])
            case ast.Call(func=ast.Name(id=name)) if name not in scope:
                return self._call(name, node, scope)
            case ast.ListComp():
                return self._comprehend(node, scope)
            case ast.GeneratorExp():
                raise EvaluationError("a generator only works as what `min`, `max` or `sum` reads", "put it in `[...]`")
        raise EvaluationError("a loop variable cannot be called")

    def _binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            # Only these two can grow past twice the limit, so the others are checked afterwards.
            if isinstance(op, ast.Pow) and right > 0:
                if (left.bit_length() - 1) * right > MAX_BITS:
                    raise EvaluationLimit(_TOO_BIG)
                self._spend(right.bit_length() // 16)
            elif isinstance(op, ast.LShift) and left and right > MAX_BITS:
                raise EvaluationLimit(_TOO_BIG)
        elif isinstance(op, ast.Mod) and isinstance(left, str):
            raise EvaluationError("string formatting with `%` is not allowed", "join text with `+`")
        elif isinstance(op, ast.Add) and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
            self._spend(len(left) + len(right))
        elif isinstance(op, ast.Mult):
            items, times = (right, left) if isinstance(left, int) else (left, right)
            if isinstance(items, _SEQUENCES) and isinstance(times, int):
                self._spend(len(items) * times)
        return apply(_OPERATORS[type(op)], left, right)

    def _compare(self, node: ast.Compare, scope: Scope) -> bool:
        left = self._visit(node.left, scope)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self._visit(operand, scope)
            if not isinstance(op, ast.Is | ast.IsNot):
                self._weigh(left)
                self._weigh(right)
            elif not any(side is None or isinstance(side, bool) for side in (left, right)):
                # The identity of other values depends on what the interpreter happens to cache.
                raise EvaluationError("`is` needs `None`, `True` or `False` on one side", "compare values with `==`")
            if not apply(_OPERATORS[type(op)], left, right):
                return False
            left = right
        return True

    def _call(self, name: str, node: ast.Call, scope: Scope) -> Any:
        self._spend(5)
        first = node.args[0] if node.args else None
        reads_first = name == "sum" or (name in ("min", "max") and len(node.args) == 1)
        args = [
            self._comprehend(arg, scope)
            if reads_first and arg is first and isinstance(arg, ast.GeneratorExp)
            else self._visit(arg, scope)
            for arg in node.args
        ]
        keywords = {str(keyword.arg): self._visit(keyword.value, scope) for keyword in node.keywords}
        if name != "len":
            self._weigh(args)
        second = args[1] if len(args) > 1 else keywords.get("ndigits", keywords.get("start"))
        if name == "int" and args and isinstance(args[0], str) and len(args[0]) > MAX_BITS:
            raise EvaluationLimit(_TOO_BIG)
        if name == "round" and isinstance(second, int):
            if second < -MAX_BITS:  # rounding an integer computes 10 ** -ndigits
                raise EvaluationLimit(_TOO_BIG)
            self._spend(min(abs(second), MAX_BITS) // 16)
        if name == "sum" and args and isinstance(second, list | tuple) and isinstance(args[0], list | tuple):
            size = len(second)
            for item in args[0]:  # every addition copies the total so far
                size += len(item) if isinstance(item, _SEQUENCES) else 0
                self._spend(size)
        return apply(FUNCTIONS[name], *args, **keywords)

    def _comprehend(self, node: ast.ListComp | ast.GeneratorExp, outer: Scope) -> list[Any]:
        self._spend(len(outer) + 2)
        scope = dict(outer)
        return [self._visit(node.elt, scope) for _ in self._loop(node.generators, scope)]

    def _loop(self, clauses: list[ast.comprehension], scope: Scope) -> Iterator[None]:
        """Yield once for each combination of items that passes the conditions, with `scope` bound to it."""
        clause, *rest = clauses
        for item in apply(iter, self._visit(clause.iter, scope)):
            self._bind(clause.target, item, scope)
            if all(self._visit(condition, scope) for condition in clause.ifs):
                yield from self._loop(rest, scope) if rest else (None,)

    def _bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        self._spend(1)
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif not isinstance(target, ast.Tuple | ast.List):
            raise EvaluationError("a loop variable must be a name")
        elif apply(len, value) != len(target.elts):
            raise EvaluationError("the loop variables do not match the length of an item")
        else:
            for part, item in zip(target.elts, value, strict=True):
                self._bind(part, item, scope)


@lru_cache(256)
def _parse(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:  # Python's own message can quote the text
        if "too many nested" in str(error):
            raise EvaluationLimit(_TOO_DEEP) from None
        if "integer string conversion" in str(error):
            raise EvaluationLimit(_TOO_BIG) from None
        raise EvaluationError("invalid syntax in the expression") from None


def _check(node: ast.AST, depth: int) -> None:
    """Refuse what the language lacks, even in a branch that today's values do not take."""
    if depth > MAX_DEPTH:
        raise EvaluationLimit(_TOO_DEEP)
    if type(node) not in _ALLOWED:
        construct = _CONSTRUCTS.get(type(node), f"`{type(node).__name__.lower()}`")
        raise EvaluationError(f"{construct} is not allowed", "compute the value in Python, or in a resolver")
    for child in ast.iter_child_nodes(node):
        _check(child, depth + 1)
    match node:
        case ast.Constant() if not isinstance(node.value, int | float | str | None):
            raise EvaluationError(f"a literal of type {type(node.value).__name__} is not allowed")
        case ast.Call() if (name := getattr(node.func, "id", "")) not in FUNCTIONS:
            message = f"unknown function `{name:.60}`" if name else "only a function's name can be called"
            raise EvaluationError(message, f"the functions are {', '.join(FUNCTIONS)}")
        case ast.Call() if len({keyword.arg for keyword in node.keywords} - {None}) < len(node.keywords):
            raise EvaluationError("a repeated keyword or `**` is not allowed in a call")
        case ast.comprehension(is_async=1):
            raise EvaluationError("`async` is not allowed")
        case ast.ListComp() | ast.GeneratorExp() if depth + len(node.generators) > MAX_DEPTH:
            raise EvaluationLimit(_TOO_DEEP)


def apply(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    try:
        return function(*args, **keywords)
    except ZeroDivisionError:
        message = "division by zero"
    except OverflowError:
        message = "number is too large"
    except IndexError:
        message = "index is out of range"
    except RecursionError:
        raise
    except RuntimeError:
        message = "a dict changes while it is gone through"
    except KeyError:
        message = "there is no such key"
    except TypeError as error:  # these name operators and types, never values
        message = str(error)
    except ValueError:  # these quote the value
        name = function.__name__
        is_operator = getattr(function, "__module__", None) == "_operator"
        message = "a slice step is zero or a shift is negative" if is_operator else f"invalid value for `{name}`"
    raise EvaluationError(message)


def _plain(value: object) -> object:
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value
