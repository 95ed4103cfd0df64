"""One Python file, read without running it: its definitions, and the names that it binds."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source

from setpoint.diagnostics.hints import NOT_UTF_16
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.pysource.classes import Class
from setpoint.pysource.definitions import Definition, Function
from setpoint.pysource.literals import StringLiteral, all_strings, leading_string
from setpoint.pysource.newer_syntax import newer_syntax
from setpoint.pysource.syntax import comments_in, parse_source


@dataclass(frozen=True)
class Import:
    """A name from another module.

    Attributes:
        level: How many dots lead the module's name.
        parts: The module's dotted name, and then the imported name if there is one.
    """

    level: int
    parts: tuple[str, ...]


Binding = Definition | Import | ast.expr


class Module:
    """A file's definitions by qualified name, and its bindings by scope.

    A scope is the prefix of the qualified names in it: "" for the module, `Train.` or `main.<locals>.`.
    The whole syntax tree is kept only with `keep_tree`, which spares `strings` a second parse.
    """

    def __init__(self, source: Source, tree: ast.Module, *, keep_tree: bool = False) -> None:
        self.source = source
        self.lines = range(1, source.text.count("\n") + 2)
        self.docstring = leading_string(tree.body, source)
        self.definitions: dict[str, list[Definition]] = {}  # a name may be defined twice, as in an `if` and its `else`
        self.classes: list[Class] = []
        self.star_imports: list[Import] = []
        self._bindings: dict[str, list[tuple[int, Binding]]] = {}
        self._tree = tree if keep_tree else None
        self._collect(tree.body, "")

    def _collect(self, statements: list[ast.stmt], scope: str) -> None:
        for node in statements:
            inner_scope = scope
            match node:
                case ast.ClassDef():
                    cls = Class(node, self, scope)
                    self.classes.append(cls)
                    self._define(cls)
                    inner_scope = cls.inner_scope
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._define(Function(node, self, scope))
                    inner_scope = f"{scope}{node.name}.<locals>."
                case ast.Import():
                    for alias in node.names:
                        parts = tuple(alias.name.split("."))
                        imported = Import(0, parts if alias.asname else parts[:1])
                        self._bind(scope + (alias.asname or parts[0]), node.lineno, imported)
                case ast.ImportFrom():
                    parts = tuple(node.module.split(".")) if node.module else ()
                    for alias in node.names:
                        if alias.name == "*":
                            self.star_imports.append(Import(node.level, parts))
                        else:
                            imported = Import(node.level, (*parts, alias.name))
                            self._bind(scope + (alias.asname or alias.name), node.lineno, imported)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    if not scope:
                        self._bind(name, node.lineno, value)
            for part in ("body", "handlers", "cases", "orelse", "finalbody"):
                if suite := getattr(node, part, None):
                    self._collect(suite, inner_scope)

    def _define(self, definition: Definition) -> None:
        self.definitions.setdefault(definition.qualname, []).append(definition)
        self._bind(definition.qualname, definition.line, definition)

    def _bind(self, qualname: str, line: int, binding: Binding) -> None:
        self._bindings.setdefault(qualname, []).append((line, binding))

    def binding(self, name: str, scope: str = "", before: int | None = None) -> Binding | None:
        """What a name means in a scope, on a given line or once the module has run."""
        while True:
            for line, binding in reversed(self._bindings.get(scope + name, [])):
                if before is None or line < before:
                    return binding
            if not scope:
                return None
            scope = scope[: scope.rfind(".", 0, -1) + 1]

    def has_rivals(self, name: str) -> bool:
        """Whether its top level binds a name to two different things."""
        bound = {binding for _, binding in self._bindings.get(name, [])}
        return len({each for each in bound if not (isinstance(each, Function) and each.is_overload)}) > 1

    def names(self) -> list[str]:
        """Those that its top level binds."""
        return [name for name in self._bindings if "." not in name]

    def strings(self) -> Iterator[StringLiteral]:
        """Every string literal in the file, those inside functions included."""
        return all_strings(self._tree or parse_source(self.source.text), self.source)

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comment on each line that has one."""
        return comments_in(self.source.text)


def read_module(path: str, *, keep_tree: bool = False) -> Module:
    """Raises ConfigError."""
    source = Source(path)
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise refusal("unreadable-file", f"`{path}` cannot be read: {error.strerror}", at=Span(source)) from None
    try:
        source.text = decode_source(content)
        return Module(source, parse_source(source.text), keep_tree=keep_tree)
    except SyntaxError as error:
        reason, place = error.msg, Span(source, error.lineno or 1, max(error.offset or 0, 0))
        if newer := newer_syntax(source.text, error):
            raise refusal(
                "syntax", f"`{path}` cannot be read: {newer}", "run setpoint with that Python", place
            ) from None
    except UnicodeDecodeError as error:
        reason, place = f"it is not {error.encoding} text", Span(source, content.count(b"\n", 0, error.start) + 1)
    except (ValueError, LookupError) as error:
        reason, place = str(error), Span(source, 1)
    except (RecursionError, MemoryError):
        reason, place = "it is nested too deeply", Span(source, 1)
    remedy = NOT_UTF_16 if b"\0" in content else None
    raise refusal("syntax", f"`{path}` is not valid Python: {reason}", remedy, at=place)
