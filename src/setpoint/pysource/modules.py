"""One Python file, read without running it: its definitions, and the names that it binds.

The bodies of functions and classes are not kept: they are most of a tree's memory.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from setpoint.diagnostics.spans import Source
from setpoint.pysource.literals import StringLiteral, all_strings, leading_string
from setpoint.pysource.syntax import comments_in, last_name, line_range, parse_source


class Definition:
    """The part that functions and classes share."""

    def __init__(self, node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, module: Module, scope: str) -> None:
        self.name = node.name
        self.qualname = scope + node.name
        self.module = module
        self.scope = scope
        self.line = node.lineno  # of the keyword, while `lines` starts at the first decorator
        self.lines = line_range(node)
        self.decorators = node.decorator_list
        self.docstring = leading_string(node.body, module.source)


class FunctionDefinition(Definition):
    """A function or a method."""

    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef, module: Module, scope: str) -> None:
        super().__init__(node, module, scope)
        # Keeping every signature would add half to a project's memory, and few but constructors' are asked for.
        self._arguments = node.args if node.name == "__init__" else None

    @cached_property
    def arguments(self) -> ast.arguments:
        """Its parameters, with their annotations and defaults."""
        return self._arguments or self.parsed().args

    def parsed(self) -> ast.FunctionDef | ast.AsyncFunctionDef:
        """The whole statement, without its decorators."""
        text = "".join(f"{self.module.source.line(line)}\n" for line in range(self.line, self.lines.stop))
        # The statement keeps its indentation and its line numbers.
        opening = "" if text.lstrip("\f").startswith(("def", "async")) else "if True:"
        tree = parse_source(opening + "\n" * (self.line - 1) + text)
        return next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))

    @property
    def is_overload(self) -> bool:
        return "overload" in map(last_name, self.decorators)

    @property
    def variadics(self) -> set[str]:
        """The names of its `*args` and `**kwargs`."""
        return {argument.arg for argument in (self.arguments.vararg, self.arguments.kwarg) if argument}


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


def _as_from_typing(binding: Binding) -> Binding:
    if isinstance(binding, Import) and binding.parts[:1] == ("typing_extensions",):
        return Import(0, ("typing", *binding.parts[1:]))
    return binding


class Module:
    """A file's definitions by qualified name, and its bindings by scope. `reading.module_of` fills one.

    A scope is the prefix of the qualified names in it: "" for the module, `Train.` or `main.<locals>.`.
    The whole syntax tree is kept only with `keep_tree`, which spares `strings` a second parse.
    """

    def __init__(self, source: Source, tree: ast.Module, *, keep_tree: bool = False) -> None:
        self.source = source
        self.lines = range(1, source.text.count("\n") + 2)
        self.docstring = leading_string(tree.body, source)
        self.definitions: dict[str, list[Definition]] = {}  # a name may be defined twice, as in an `if` and its `else`
        self.star_imports: list[Import] = []
        self._bindings: dict[str, list[tuple[int, Binding]]] = {}
        self._tree = tree if keep_tree else None

    def define(self, definition: Definition) -> None:
        self.definitions.setdefault(definition.qualname, []).append(definition)
        self.bind(definition.qualname, definition.line, definition)

    def bind(self, qualname: str, line: int, binding: Binding) -> None:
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
        bound = {_as_from_typing(binding) for _, binding in self._bindings.get(name, [])}
        return len({each for each in bound if not (isinstance(each, FunctionDefinition) and each.is_overload)}) > 1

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
