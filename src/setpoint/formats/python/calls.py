"""The calls in a Python config: `dict`, some builtins, and the methods of text, lists and dicts."""

from __future__ import annotations

import ast
from typing import Any

from setpoint.diagnostics.spans import Span
from setpoint.formats.evaluator import FUNCTIONS, Scope, apply
from setpoint.formats.python.expressions import Expressions, Unsupported, loop_mark
from setpoint.formats.python.library import (
    CHANGING_METHODS,
    CONVERSIONS,
    LISTINGS,
    METHODS,
    MODULE_FUNCTIONS,
    TYPES,
)
from setpoint.formats.python.values import (
    Imported,
    PlacedDict,
    copied,
)


class Calls(Expressions):
    def _any_call(self, node: ast.Call, scope: Scope) -> Any:
        function = node.func
        name = function.id if isinstance(function, ast.Name) and function.id not in scope else None
        if name == "sum" and len(node.args) == 2 and isinstance(node.args[1], ast.List) and not node.keywords:
            return self._joined(self._visit(node.args[0], scope), self._visit(node.args[1], scope))
        if name in FUNCTIONS:
            return self._call(name, node, scope)
        if name in ("locals", "globals"):
            return self._namespace(name, node, scope)
        if name == "isinstance" and len(node.args) == 2:
            return self._is_instance(node.args[0], node.args[1], scope)
        if isinstance(function, ast.Attribute) and function.attr in CHANGING_METHODS:
            self._note_change(function.value)
        owner = (
            None if name else self._owner(function.value if isinstance(function, ast.Attribute) else function, scope)
        )
        args = [item for item, _ in self._items(node.args, scope)] if node.args else []
        keywords = self._keywords(node, scope)
        if name == "dict" and not args:
            return keywords
        self.at, at = node, self.span(node)
        if name == "dict":
            self._update(made := PlacedDict(), args[0], at)
            self._update(made, keywords, at)
            return made
        if name == "print":
            return None
        method = function.attr if isinstance(function, ast.Attribute) else ""
        if method != "append":  # it only shares its argument
            self._weigh([args, keywords])
        if any(isinstance(argument, Imported) for argument in args) and not isinstance(owner, list | dict):
            raise Unsupported("computes with an imported name")
        if name in CONVERSIONS:
            return apply(CONVERSIONS[name], *args, **keywords)
        if name in LISTINGS:
            return apply(tuple if name == "tuple" else list, apply(LISTINGS[name], *args, **keywords))
        if isinstance(owner, Imported):
            return self._imported_call(f"{owner.name}.{method}".rstrip("."), args, keywords, at)
        if method == "deepcopy" and getattr(owner, "is_inherited", False):  # a method of mmengine's `ConfigDict`
            self._weigh(owner)
            return copied(owner, at)
        if not any(isinstance(owner, kind) and method in names for kind, names in METHODS.items()):
            raise Unsupported(f"calls `{name or method or 'a value'}`")
        value = self._method(owner, method, args, keywords, at)
        if isinstance(function, ast.Attribute) and method == "get":
            return self._from(function.value, args[0], value, node)
        return value

    def _joined(self, lists: Any, total: list[Any]) -> list[Any]:
        """`sum(lists, [])` only shares the items, so their size does not count."""
        for part in apply(iter, lists):
            total = self._binary(ast.Add(), total, part)
            self._spend(1)
        return total

    def _namespace(self, name: str, node: ast.Call, scope: Scope) -> PlacedDict:
        """To read `locals()` or `globals()` is to use every variable."""
        if name == "locals" and any(loop_mark(key) in scope for key in scope):
            raise Unsupported("calls `locals` inside a comprehension")
        if node in self._changed:
            return self.names
        self._spend(len(self.names))
        names = PlacedDict()
        names.update({key: self._use(key, value, node) for key, value in self.names.items()})
        names.places = dict(self.names.places)
        return names

    def _is_instance(self, subject: ast.expr, kinds: ast.expr, scope: Scope) -> bool:
        value = self._visit(subject, scope)
        names = [getattr(kind, "id", "") for kind in (kinds.elts if isinstance(kinds, ast.Tuple) else [kinds])]
        if isinstance(value, Imported) or any(name in scope or name not in TYPES for name in names):
            raise Unsupported("calls `isinstance` with a class")
        return isinstance(value, tuple(TYPES[name] for name in names))

    def _imported_call(self, name: str, args: list[Any], keywords: PlacedDict, at: Span) -> Any:
        if name == "copy.deepcopy" and len(args) == 1:
            return copied(args[0], at)
        if name in MODULE_FUNCTIONS:
            return apply(MODULE_FUNCTIONS[name], *args, **keywords)
        raise Unsupported(f"calls `{name}`")

    def _method(self, owner: Any, name: str, args: list[Any], keywords: PlacedDict, at: Span) -> Any:
        self._spend(len(owner) if name != "append" else 1)
        if isinstance(owner, dict) and name in ("update", "merge", "copy"):
            made = owner if name != "copy" and isinstance(owner, PlacedDict) else PlacedDict()
            for given in [*([owner] if made is not owner else []), *args, keywords]:
                self._update(made, given, at, deletes=name == "merge")
            made.is_inherited = getattr(owner, "is_inherited", False)
            if name != "copy" and made is not owner:
                owner.update(made)
            return made if name == "copy" else None
        if name == "format":
            return self._formatted(owner, [args, keywords], lambda: owner.format(*args, **keywords))
        if name in ("join", "replace") and args:
            self._spend(apply(len, owner) * apply(len, args[0] if name == "join" else args[:2][-1]))
        if name in ("index", "count", "remove", "sort"):
            self._weigh(owner)
        value = apply(getattr(owner, name), *args, **keywords)
        return list(value) if name in ("keys", "values", "items") else value
