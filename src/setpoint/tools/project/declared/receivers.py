"""Finds the calls by which source hands a declaration over."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.pysource.index import Outside
from setpoint.pysource.modules import Definition, FunctionDefinition, Module
from setpoint.pysource.syntax import call_at, parse_expression
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.libraries import ANY_PACKAGE, LIBRARIES, SPREAD, Library


class Receiver(NamedTuple):
    """A callable that is handed a declaration.

    Attributes:
        name: Its last name.
        library: The one that it leads to.
        package: Where it is from: a package, ANY_PACKAGE, or for a function of the project's own, that function.
        position: That of the argument, or None for a method, which is handed its class.
        keyword: The argument's name, in a function of the project's own.
        texts: The files on the way from it to the library, the library's caller first.
        options: The keywords of the library's own call, once that is found.
    """

    name: str
    package: str | Definition
    library: Library
    position: int | None = 0
    keyword: str = ""
    texts: tuple[str, ...] = ()
    options: tuple[ast.keyword, ...] | None = None


class SourceLine(NamedTuple):
    """With the functions around it, the innermost first."""

    module: Module
    number: int
    functions: tuple[FunctionDefinition, ...] = ()

    @property
    def scope(self) -> str:
        return f"{self.functions[0].qualname}.<locals>." if self.functions else ""


class Handing(NamedTuple):
    """One call of a receiver. `given` is its argument, or the function that it decorates."""

    line: SourceLine
    given: ast.expr | Definition
    keywords: tuple[ast.keyword, ...] = ()


def library_receivers(code: Code) -> list[Receiver]:
    """Those of the table, and the project's subclasses of its parsers."""
    receivers = []
    for library in LIBRARIES:
        named = (call.rpartition(".") for call in library.calls)
        receivers += [Receiver(name, package, library) for package, _, name in named]
        if library.methods and any(code.programs_with(library.name)):
            receivers += [Receiver(name, ANY_PACKAGE, library, None) for name in library.methods]
    for base in [each for each in receivers if each.package == ANY_PACKAGE and each.position == 0]:
        for _, text in code.programs_with(f"{base.name})"):
            names = re.findall(rf"class (\w+)\([\w.]*\b{base.name}\)", text)
            receivers += [base._replace(name=name, texts=(text,)) for name in names if name != base.name]
    return receivers


def handings(code: Code, receiver: Receiver) -> Iterator[Handing]:
    for path, text in code.programs_with(*_marks_of(receiver)):
        for start, end in _callees_in(text, receiver):
            is_decorator = text[text.rfind("\n", 0, start) + 1 : start].strip() == "@"
            if not (is_decorator or _may_hand(code, receiver, text, start, end)):
                continue
            callee, module = parse_expression(text[start:end]), code.index.module(path)
            if callee is None or module is None:
                continue
            line = _line_at(module, text.count("\n", 0, start) + 1)
            if receiver.position is None:
                yield Handing(line, callee if receiver.name == SPREAD else getattr(callee, "value", callee))
            elif _is_receiver(code, receiver, callee, line):
                call = call_at(text, start) if text[end : end + 1] == "(" else None
                given = _decorated(line) if is_decorator else call and _argument(call, receiver)
                if given:
                    yield Handing(line, given, tuple(call.keywords if call else ()))


def _marks_of(receiver: Receiver) -> list[str]:
    """A file without any of these does not call it."""
    name, package = receiver.name, receiver.package
    if isinstance(package, str):
        return [name if package == ANY_PACKAGE else package]
    if receiver.position is None or "_" in name:  # a name of several words is rare enough
        return [name]
    folder, file = os.path.split(package.module.source.name)
    home = os.path.basename(folder) if file == "__init__.py" else file.removesuffix(".py")
    return [f"{home}.{name}", f"{home} import", f"def {name}("]


def _callees_in(text: str, receiver: Receiver) -> Iterator[tuple[int, int]]:
    """The stretch of each dotted name that ends in the receiver's, or in a name that it is imported as."""
    if receiver.name == SPREAD:
        ends = [match.start() for match in re.finditer(r"\(\s*\*\*", text)]
    else:
        names = [receiver.name, *re.findall(rf"{receiver.name} as (\w+)", text)]
        ends = [match.end() for name in names for match in re.finditer(rf"{name}\b(?<!\w{name})", text)]
    for end in ends:
        start = end
        while start and (text[start - 1].isalnum() or text[start - 1] in "_."):
            start -= 1
        yield start, end


def _may_hand(code: Code, receiver: Receiver, text: str, start: int, end: int) -> bool:
    """A look at a call's first characters spares the parse of most files that have a `load` or a `main`."""
    callee, rest = text[start:end], text[end : end + 2]
    if not rest.startswith("(") or rest == "()":
        return False
    if receiver.position is not None:
        return True
    parts = callee.split(".")
    owner = "".join(parts[-1:] if receiver.name == SPREAD else parts[-2:-1])
    if receiver.name == SPREAD:
        owners = re.findall(r"class (\w++)", text) if owner == "cls" else [owner]
        return not code.possible_models.isdisjoint(owners)
    return owner in code.class_files or owner == "cls" or (receiver.package == ANY_PACKAGE and bool(owner))


def _is_receiver(code: Code, receiver: Receiver, callee: ast.expr, line: SourceLine) -> bool:
    if receiver.package == ANY_PACKAGE:
        return True
    found = code.index.origin(callee, line.module, line.scope)
    return found is receiver.package or (isinstance(found, Outside) and found.parts[0] == receiver.package)


def _argument(call: ast.Call, receiver: Receiver) -> ast.expr | None:
    if receiver.position is not None and len(call.args) > receiver.position:
        return call.args[receiver.position]
    name = receiver.keyword or receiver.library.keyword
    return next((each.value for each in call.keywords if each.arg == name), None)


def _definitions(module: Module) -> Iterator[Definition]:
    return (each for named in module.definitions.values() for each in named)


def _decorated(line: SourceLine) -> Definition | None:
    below = (each for each in _definitions(line.module) if each.line > line.number)
    return min(below, key=lambda each: each.line, default=None)


def _line_at(module: Module, number: int) -> SourceLine:
    functions = (each for each in _definitions(module) if isinstance(each, FunctionDefinition))
    around = [each for each in functions if each.line <= number < each.lines.stop]
    return SourceLine(module, number, tuple(sorted(around, key=lambda function: -function.line)))
