"""The expressions of a Python config: the bounded evaluator, with names, dicts and text formatting."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.evaluator import MAX_DEPTH, EvaluationError, Evaluator, Scope, apply
from setpoint.formats.python.values import (
    Imported,
    PlacedDict,
    PlacedList,
    PlacedTuple,
    copied,
    placed_sequence,
    places_of,
)

_INHERITED = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Slice, ast.ListComp)
_CHARACTERS_PER_STEP = 32
_LITERALS = (str, int, float)
_CONTAINERS = (dict, list, tuple)
_WIDE_FIELD = r"%[-+ #0]*+(?:\*|\d*+\.\*|\d*\.?\d{4})|\{[^{}:]*+:[^{}]*(?:\d{4}|\{)|\{[^{}:]*[.\[]"

# Is told of each use of a variable, with its name, its value and the place, and returns the value that the use gets.
OnUse = Callable[[str, Any, Span], Any]


class UndefinedName(EvaluationError):
    """A variable that the file has not set yet."""


class Unsupported(EvaluationError):
    """It may be good Python, but only running it would tell its value."""


class Expressions(Evaluator):
    """`at` is the node that was last begun, which is where a mistake is. `used` names the variables that were read."""

    def __init__(self, source: Source, base: Callable[[], PlacedDict] | None, on_use: OnUse | None) -> None:
        super().__init__()
        self.source = source
        self.names = PlacedDict()
        self.at: ast.expr | ast.stmt | None = None
        self._base = base  # None in a file whose imports stay names
        self.used: set[str] = set()
        self._on_use = on_use
        self._spans: dict[ast.AST, Span] = {}  # a loop asks for the same ones again
        self._changed: set[ast.expr] = set()  # these name what is changed in place, which is no use of it

    def span(self, node: ast.expr | ast.stmt) -> Span:
        if known := self._spans.get(node):
            return known
        line, column = node.lineno, node.col_offset
        length = (node.end_col_offset or column) - column if node.end_lineno == line else 0
        if not self.source.text.isascii():  # the columns count bytes
            column, length = len((self.source.line(line) or "").encode()[:column].decode(errors="ignore")), 0
        span = self._spans[node] = Span(self.source, line, column + 1, length)
        return span

    def _visit(self, node: ast.expr, scope: Scope) -> Any:
        """Most nodes are text or make a dict, and so need none of the checks on numbers."""
        if type(node) is ast.Constant and type(node.value) is str:
            self._steps -= 1
            return node.value
        if type(node) is ast.Dict:
            self._spend(1)
            self.at = node
            return self._dict(node, scope)
        if type(node) is ast.Call and getattr(node.func, "id", "") == "dict" and not (node.args or "dict" in scope):
            self._spend(1)
            self.at = node
            return self._keywords(node, scope)
        return super()._visit(node, scope)

    def _compute(self, node: ast.expr, scope: Scope) -> Any:
        if type(node) is ast.Constant and (node.value is None or isinstance(node.value, _LITERALS)):
            return node.value
        self.at = node
        match node:
            case ast.Name():
                return self._name(node, scope)
            case ast.Call():
                return self._any_call(node, scope)
            case ast.List() | ast.Tuple():
                return placed_sequence(
                    PlacedList if type(node) is ast.List else PlacedTuple, self._items(node.elts, scope)
                )
            case ast.Set(elts=[ast.Set(elts=[ast.Attribute() as inner])]):  # `{{_base_.x}}`
                return self._visit(inner, scope)
            case ast.Attribute():
                return self._usable(self._member(self._owner(node.value, scope), node))
            case ast.Subscript():
                return self._item(node, scope)
            case ast.JoinedStr():
                return "".join(self._part(part, scope) for part in node.values)
            case ast.GeneratorExp():
                return self._comprehend(node, scope)
            case ast.DictComp():
                self._spend(len(scope))
                inner_scope, made = dict(scope), PlacedDict()
                for _ in self._loop(node.generators, inner_scope):
                    self.put(made, self._visit(node.key, inner_scope), self._visit(node.value, inner_scope), node.value)
                return made
        if not isinstance(node, _INHERITED) or isinstance(getattr(node, "op", None), ast.MatMult):
            raise Unsupported("defines a function" if isinstance(node, ast.Lambda) else "has this kind of expression")
        return super()._compute(node, scope)

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        name = node.id
        if name in scope:
            return self._usable(scope[name] if loop_mark(name) in scope else self._use(name, scope[name], node))
        if name == "_base_" and self._base:
            return self._base()
        if name in vars(builtins):
            raise Unsupported(f"needs the value of `{name}`")
        hint = suggest(name, filter(str.isidentifier, map(str, scope)), "names")
        raise UndefinedName(f"the name `{name:.60}` is not defined", hint)

    def _weigh(self, value: object, depth: int = 0) -> None:
        """Text weighs little here: prompts are long, and are shared or copied in one go."""
        if type(value) is str:
            self._spend(len(value) // _CHARACTERS_PER_STEP)
        elif isinstance(value, _CONTAINERS) and depth <= MAX_DEPTH:
            items = [*value, *value.values()] if isinstance(value, dict) else value
            characters = 0
            for item in items:
                if type(item) is str:
                    characters += len(item)
                elif item is not None and type(item) is not Imported:
                    self._weigh(item, depth + 1)
            self._spend(len(items) + characters // _CHARACTERS_PER_STEP)
        else:
            super()._weigh(value, depth)

    def _bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        super()._bind(target, value, scope)
        if isinstance(target, ast.Name):
            scope[loop_mark(target.id)] = None

    def _use(self, name: str, value: Any, node: ast.expr) -> Any:
        if node in self._changed:
            return value
        self.used.add(name)
        return self._on_use(name, value, self.span(node)) if self._on_use else value

    def _note_change(self, node: ast.expr) -> None:
        self._changed.add(node)
        if isinstance(node, ast.Attribute | ast.Subscript):
            self._note_change(node.value)

    def _from(self, owner: ast.expr, key: Any, value: Any, node: ast.expr) -> Any:
        """The value of one of the owner's keys. Those of `_base_` are variables."""
        if isinstance(owner, ast.Name) and owner.id == "_base_" and isinstance(key, str):
            return self._use(key, value, node)
        return value

    def _usable(self, value: Any) -> Any:
        """Beside `_base_`, and from the standard library, an import gives the object itself, and not its name."""
        if isinstance(value, Imported) and (self._base or value.name.partition(".")[0] in sys.stdlib_module_names):
            raise Unsupported(f"needs the value of `{value.name}`")
        return value

    def _owner(self, node: ast.expr, scope: Scope) -> Any:
        """What stands before a dot or a call, where a name from a module may be."""
        if isinstance(node, ast.Name) and isinstance(scope.get(node.id), Imported):
            return scope[node.id]
        if isinstance(node, ast.Attribute):
            return self._member(self._owner(node.value, scope), node)
        return self._visit(node, scope)

    def _member(self, owner: Any, node: ast.Attribute) -> Any:
        self.at = node
        if isinstance(owner, Imported):
            return Imported(f"{owner.name}.{node.attr}")
        if not isinstance(owner, dict):
            raise Unsupported(f"reads the attribute `{node.attr}`")
        return self._from(node.value, node.attr, self._key(owner, node.attr), node)

    def _key(self, owner: dict[Any, Any], key: Any) -> Any:
        if not apply(owner.__contains__, key):
            raise EvaluationError(f"there is no key `{key!s:.60}`", suggest(str(key), map(str, owner), "keys"))
        return owner[key]

    def _item(self, node: ast.Subscript, scope: Scope) -> Any:
        owner, key = self._visit(node.value, scope), self._visit(node.slice, scope)
        self.at = node
        if isinstance(owner, Imported):
            raise Unsupported(f"needs the value of `{owner.name}`")
        if isinstance(owner, dict):
            self._weigh(key)
            return self._from(node.value, key, self._key(owner, key), node)
        value = apply(lambda: owner[key])
        self._spend(len(value) if isinstance(key, slice) and not isinstance(value, range) else 0)
        return value

    def _items(self, nodes: list[ast.expr], scope: Scope) -> list[tuple[Any, Span]]:
        items = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                self._weigh(spread := self._visit(node.value, scope))
                items += apply(places_of, spread, self.span(node))
            else:
                items.append((self._visit(node, scope), self.span(node)))
        return items

    def _dict(self, node: ast.Dict, scope: Scope) -> PlacedDict:
        made = PlacedDict()
        keys = [key and self._visit(key, scope) for key in node.keys]
        for written, key, item in zip(node.keys, keys, node.values, strict=True):
            if written is None:
                self._update(made, self._visit(item, scope), self.span(item))
            elif type(key) is str:
                made[key], made.places[key] = self._visit(item, scope), self.span(item)
            else:
                self.put(made, key, self._visit(item, scope), item)
        return made

    def _keywords(self, node: ast.Call, scope: Scope) -> PlacedDict:
        made = PlacedDict()
        for keyword in node.keywords:
            key, item = keyword.arg, keyword.value
            if key is None:
                self._update(made, self._visit(item, scope), self.span(item))
            else:
                made[key], made.places[key] = self._visit(item, scope), self.span(item)
        return made

    def put(self, owner: Any, key: Any, value: Any, at: ast.expr | Span) -> None:
        at = at if isinstance(at, Span) else self.span(at)
        self._weigh(key)
        if getattr(owner, "is_inherited", False) or isinstance(key, slice):
            self._weigh(value)
            value = copied(value, at, as_inherited=isinstance(owner, dict))
        if not isinstance(owner, dict | list):
            raise EvaluationError(f"a `{_kind(owner)}` cannot be changed")
        apply(owner.__setitem__, key, value)
        if isinstance(owner, PlacedDict):
            owner.places[key] = at

    def _update(self, owner: PlacedDict, given: Any, at: Span, *, deletes: bool = False) -> None:
        if not isinstance(given, dict):
            self._weigh(given)
            given = apply(dict, given)
        self._spend(len(given))
        if deletes and given.get("_delete_"):
            owner.clear()
        for key, value in list(given.items()):
            below = owner.get(key)
            if owner.is_inherited and isinstance(below, PlacedDict) and isinstance(value, dict):
                self._update(below, value, at, deletes=deletes)
            elif not (deletes and key == "_delete_"):
                self.put(owner, key, value, getattr(given, "places", {}).get(key, at))

    def _binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(left, Imported) or isinstance(right, Imported):
            raise Unsupported("computes with an imported name")
        if isinstance(op, ast.Mod) and isinstance(left, str):
            return self._formatted(left, right, lambda: left % right)
        if isinstance(left, dict) and isinstance(right, dict):
            self._spend(len(left) + len(right))
        return super()._binary(op, left, right)

    def _part(self, node: ast.expr, scope: Scope) -> str:
        if not isinstance(node, ast.FormattedValue):
            self._weigh(text := str(self._visit(node, scope)))
            return text
        if node.conversion < 0 and node.format_spec is None:
            value = self._visit(node.value, scope)
            if type(value) in (str, int):
                self._weigh(text := str(value))
                return text
            return self._formatted("{}", value, lambda: f"{value}")
        value, form = self._visit(node.value, scope), self._visit(node.format_spec, scope) if node.format_spec else ""
        template = "{" + ("" if node.conversion < 0 else f"!{chr(node.conversion)}") + f":{form}}}"
        return self._formatted(template, value, lambda: template.format(value))

    def _formatted(self, template: str, values: Any, make: Callable[[], str]) -> str:
        if re.search(_WIDE_FIELD, template) or isinstance(values, Imported):
            raise Unsupported("formats text in this way")
        for _ in range(max(1, template.count("{") + template.count("%"))):
            self._weigh(values)
        self._spend(len(text := str(apply(make))))
        return text

    def _any_call(self, node: ast.Call, scope: Scope) -> Any:
        raise NotImplementedError


def loop_mark(name: str) -> str:
    """A scope has this key where the name is a comprehension's own, and so hides the file's variable."""
    return f"for {name}"


def _kind(value: Any) -> str:
    return "tuple" if isinstance(value, tuple) else type(value).__name__
