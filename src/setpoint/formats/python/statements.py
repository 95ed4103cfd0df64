"""The statements of a Python config: assignments, `for`, `if`, `del` and imports."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.spans import Source
from setpoint.formats.evaluator import EvaluationError, apply
from setpoint.formats.python.calls import Calls
from setpoint.formats.python.expressions import OnUse, Unsupported
from setpoint.formats.python.library import CHANGING_METHODS
from setpoint.formats.python.values import Imported, PlacedDict

BaseReader = Callable[[ast.ImportFrom], tuple[PlacedDict, frozenset[str]]]  # gives its names, and those it imported


def changes_in_place(statements: list[ast.stmt]) -> bool:
    """Whether any of them may change a dict or a list."""
    return any(_is_change(node) for statement in statements for node in ast.walk(statement))


def _is_change(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute) and node.attr in CHANGING_METHODS:
        return True
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.AugAssign)


class Statements(Calls):
    """Runs one file. Those of its `names` that are in `imported` are no settings."""

    def __init__(
        self, source: Source, base: Callable[[], PlacedDict] | None, read_base: BaseReader, on_use: OnUse | None
    ) -> None:
        super().__init__(source, base, on_use)
        self.names["__name__"] = "config"  # not `__main__`
        self.names["__file__"] = os.path.abspath(source.name)
        self.imported: set[str] = set()
        self._read_base = read_base

    def value(self, node: ast.expr) -> Any:
        return self._visit(node, self.names)

    def run(self, statements: list[ast.stmt]) -> type[ast.stmt] | None:
        """Returns the `break` or `continue` that ended them. Raises EvaluationError."""
        for statement in statements:
            self._spend(1)
            self.at = statement
            if jump := self._run_one(statement):
                return jump
        return None

    def _run_one(self, node: ast.stmt) -> type[ast.stmt] | None:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name(id="locals" | "globals"))):
                raise Unsupported("keeps its own namespace in a variable")
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self._assign(target, value, node.value)
            case ast.AnnAssign(value=given):
                if given:
                    self._assign(node.target, self.value(given), given)
            case ast.AugAssign():
                self._augment(node)
            case ast.Expr():
                self.value(node.value)
            case ast.If():
                return self.run(node.body if self.value(node.test) else node.orelse)
            case ast.For():
                return self._for(node)
            case ast.Break() | ast.Continue():
                return type(node)
            case ast.Delete():
                for target in node.targets:
                    owner, key = self._place(target)
                    apply(lambda owner=owner, key=key: owner.__delitem__(key))
            case ast.Assert():
                if not self.value(node.test):
                    self.at = node
                    raise EvaluationError("this assertion fails")
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.With(items=[ast.withitem(context_expr=ast.Call(func=ast.Name(id="read_base")))]):
                for statement in node.body:
                    self._inherit(statement)
            case ast.Pass():
                pass
            case _:
                raise Unsupported("has this kind of statement")
        return None

    def _for(self, node: ast.For) -> type[ast.stmt] | None:
        items = apply(iter, self.value(node.iter))
        while (item := apply(next, items, items)) is not items:
            self._assign(node.target, item, node.target)
            if self.run(node.body) is ast.Break:
                return None
        return self.run(node.orelse)

    def _augment(self, node: ast.AugAssign) -> None:
        if isinstance(node.op, ast.MatMult):
            raise Unsupported("has this kind of statement")
        self._note_change(node.target)
        left, right = self.value(node.target), self.value(node.value)
        if isinstance(left, list) and isinstance(node.op, ast.Add):
            self._weigh(right)
            apply(left.extend, right)
        elif isinstance(left, list):
            left[:] = self._binary(node.op, left, right)
        else:
            self._assign(node.target, self._binary(node.op, left, right), node.value)

    def _assign(self, target: ast.expr, value: Any, at: ast.expr) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            if apply(len, value) != len(target.elts):
                raise EvaluationError("the names do not match the number of values")
            for part, item in zip(target.elts, list(value), strict=True):
                self._assign(part, item, at)
            return
        self.put(*self._place(target), value, at)
        self.imported.discard(getattr(target, "id", ""))

    def _place(self, target: ast.expr) -> tuple[Any, Any]:
        """The container and the key that a target stands for."""
        self._spend(1)
        if isinstance(target, ast.Name):
            return self.names, target.id
        if not isinstance(target, ast.Attribute | ast.Subscript):
            raise Unsupported("has this kind of assignment")
        self._note_change(target.value)
        owner = self.value(target.value)
        key = target.attr if isinstance(target, ast.Attribute) else self.value(target.slice)
        self.at = target
        if not isinstance(owner, dict | list):
            raise EvaluationError("only a dict or a list can be changed")
        self._spend(len(owner) if isinstance(owner, list) else 0)
        return owner, key

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
            elif node.level or alias.name == "*":
                raise Unsupported("imports in this way outside `with read_base():`")
            else:
                name = f"{node.module}.{alias.name}"
            bound = alias.asname or alias.name.partition(".")[0]
            self.names[bound] = Imported(name)
            self.imported.add(bound)

    def _inherit(self, node: ast.stmt) -> None:
        self.at = node
        if not isinstance(node, ast.ImportFrom):
            raise EvaluationError("only `from ... import ...` can stand in `with read_base():`")
        base, imported = self._read_base(node)
        for alias in node.names:
            for name in base if alias.name == "*" else [alias.name]:
                bound = alias.asname or name
                self.names[bound], self.names.places[bound] = self._key(base, name), base.places[name]
                (self.imported.add if name in imported else self.imported.discard)(bound)
