"""Finds the declarations that a project's programs hand to a library, also through functions of their own."""

from __future__ import annotations

import ast
import copy
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.index import Outside, Value
from setpoint.pysource.modules import Definition, FunctionDefinition, Module
from setpoint.pysource.syntax import call_at, last_name, parse_expression, unquoted
from setpoint.schema.readers.source import yacs
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.libraries import LIBRARIES, SETPOINT, YACS, Library, Types

_MAX_WRAPPERS = 3  # functions between a program and the library
_MAX_HOPS = 8  # from a variable to its value


class Handoff(NamedTuple):
    """A declaration, and who reads configs by it.

    Attributes:
        texts: The files between the program and the library, which may take keys of their own.
        callers: Those of them that call the library itself, and so may change a value before it is read.
        scripts: The files that name the declaration to hand it over.
    """

    section: Section
    library: Library
    texts: tuple[str, ...] = ()
    callers: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()

    @property
    def frees_keys(self) -> bool:
        return self._matches(self.library.frees_keys)

    @property
    def types(self) -> Types:
        return Types.NONE if self._matches(self.library.frees_types) else self.library.types

    def _matches(self, pattern: str) -> bool:
        return bool(pattern) and any(re.search(pattern, text) for text in self.texts)


class _Receiver(NamedTuple):
    """A callable that is handed a declaration.

    Attributes:
        package: Where it is from: a package, `*` for any, or a function of the project's own.
        position: That of the argument, or None for a method, which is handed its class.
    """

    name: str
    package: str | Definition
    library: Library
    position: int | None = 0
    keyword: str = ""
    texts: tuple[str, ...] = ()


class _Line(NamedTuple):
    """A line of source, with the functions around it, the innermost first."""

    module: Module
    line: int
    functions: tuple[FunctionDefinition, ...] = ()

    @property
    def scope(self) -> str:
        return f"{self.functions[0].qualname}.<locals>." if self.functions else ""


class Handoffs:
    def __init__(self, code: Code) -> None:
        self._code, self._index, self._schemas = code, code.index, code.schemas
        self._receivers: list[_Receiver] = []

    def find(self) -> list[Handoff]:
        for library in LIBRARIES:
            named = (call.rpartition(".") for call in library.calls)
            self._receivers += [_Receiver(name, package, library) for package, _, name in named]
            if library.methods and any(self._code.programs_with(library.name)):
                self._receivers += [_Receiver(name, "*", library, None) for name in library.methods]
        self._receivers += self._subclasses_of_parsers()
        found: dict[tuple[object, ...], Handoff] = {}
        for receiver in self._receivers:  # it grows
            for site, handed in self._calls_of(receiver):
                texts = (*receiver.texts, site.module.source.text)
                for section in self._sections(handed, site, receiver._replace(texts=texts)):
                    same = section.name, section.owner.at.position, receiver.library
                    earlier = found.get(same, Handoff(section, receiver.library))
                    found[same] = earlier._replace(
                        texts=(*{*earlier.texts, *texts},),
                        callers=(*{*earlier.callers, texts[0]},),
                        scripts=(*earlier.scripts, site.module.source.name),
                    )
        return [*found.values(), *self._yacs_defaults()]

    def section_named(self, name: str, module: Module) -> Section | None:
        """What a file's class, function or variable declares."""
        node = parse_expression(name)
        sections = self._sections(node, _Line(module, 1), _Receiver("", "", SETPOINT)) if node else []
        of_yacs = (each.section for each in self._yacs_defaults() if each.section.owner.at.source is module.source)
        return next(iter(sections), None) or next((each for each in of_yacs if each.name == name), None)

    def _subclasses_of_parsers(self) -> Iterator[_Receiver]:
        for base in [each for each in self._receivers if each.package == "*" and each.position == 0]:
            for _, text in self._code.programs_with(f"{base.name})"):
                names = re.findall(rf"class (\w+)\([\w.]*\b{base.name}\)", text)
                yield from (base._replace(name=name, texts=(text,)) for name in names if name != base.name)

    # Where a receiver is called

    def _calls_of(self, receiver: _Receiver) -> Iterator[tuple[_Line, ast.expr | Definition]]:
        pattern = re.compile(r"\(\s*\*\*" if receiver.name == "**" else rf"{receiver.name}\b(?<!\w{receiver.name})")
        for path, text in self._code.programs_with(*_marks_of(receiver)):
            for match in pattern.finditer(text):
                line_start = text.rfind("\n", 0, match.start()) + 1
                start = _start_of_name(text, line_start, match.start())
                is_decorator = text[line_start:start].strip() == "@"
                if not (is_decorator or self._may_hand(receiver, text[start : match.end() + 2])):
                    continue
                callee = parse_expression(text[start : match.start() if receiver.name == "**" else match.end()])
                if callee and (module := self._index.module(path)):
                    site = _site(module, text.count("\n", 0, start) + 1)
                    if handed := self._handed(receiver, callee, None if is_decorator else (text, start), site):
                        yield site, handed

    def _may_hand(self, receiver: _Receiver, written: str) -> bool:
        """A look at a call's first characters spares the parse of most files that have a `load` or a `main`."""
        owner, _, rest = written.partition("(" if receiver.name == "**" else f"{receiver.name}(")
        if receiver.position is not None:
            return bool(rest) and rest[0] != ")"
        name = owner.removesuffix(".").rpartition(".")[2]
        return name in self._code.class_files or (receiver.name != "**" and receiver.package == "*" and bool(name))

    def _handed(
        self, receiver: _Receiver, callee: ast.expr, place: tuple[str, int] | None, site: _Line
    ) -> ast.expr | Definition | None:
        """`place` is the call's offset in its text. Without it, the receiver decorates a function."""
        if receiver.position is None:
            return callee if receiver.name == "**" else getattr(callee, "value", None)
        if not self._is_receiver(receiver, callee, site):
            return None
        if place is None:
            below = (each for found in site.module.definitions.values() for each in found if each.line > site.line)
            return min(below, key=lambda each: each.line, default=None)
        call = call_at(*place)
        if call is None:
            return None
        if len(call.args) > receiver.position:
            return call.args[receiver.position]
        names = (receiver.keyword,) if receiver.keyword else ("config_class", "data_class", "dataclass_types", "f")
        return next((each.value for each in call.keywords if each.arg in names), None)

    def _is_receiver(self, receiver: _Receiver, callee: ast.expr, site: _Line) -> bool:
        if receiver.package == "*":
            return True
        found = self._index.origin(callee, site.module, site.scope)
        return found is receiver.package or (isinstance(found, Outside) and found.parts[0] == receiver.package)

    # What it is given

    def _sections(self, node: ast.expr | Definition, site: _Line, receiver: _Receiver, hops: int = 0) -> list[Section]:
        def of(parts: list[ast.expr], at: _Line = site) -> list[Section]:
            return [section for part in parts for section in self._sections(part, at, receiver, hops + 1)]

        match node if hops < _MAX_HOPS else None:
            case Definition() as definition:
                return self._of_definition(definition, receiver)
            case ast.Tuple(elts=parts) | ast.List(elts=parts) if parts:
                sections = [next(iter(of([part])), None) for part in parts]
                return [self._schemas.joined(sections, Span(site.module.source, site.line))] if any(sections) else []
            case ast.Dict(values=parts):  # subcommands, each of which may have a section in the file
                return list(map(_opened, of(parts)))
            case ast.BinOp(left=left, op=ast.BitOr(), right=right) | ast.IfExp(body=left, orelse=right):
                return of([left, right])
            case ast.Subscript(value=form, slice=ast.Tuple(elts=parts)) if last_name(form) in ("Union", "Annotated"):
                return of(parts)
            case ast.Subscript(slice=inner):
                return of([inner])
            case ast.Call(func=function) if last_name(function) == "ArgumentParser":
                parser = self._schemas.parser(site.functions[0] if site.functions else site.module)
                return [parser] if parser and receiver.library.is_engine else []
            case ast.Call(func=function, args=arguments):
                return of(arguments[:1] if last_name(function) in ("tuple", "list") else [function])
            case ast.Name(id=name) if (local := self._local(name, site, receiver)) is not None:
                return of(local)
            case ast.Name() | ast.Attribute() as name:
                found = self._index.find(name, site.module, site.scope)
                if isinstance(found, Value):
                    return of([found.node], _Line(found.module, found.node.lineno))
                return self._of_definition(found, receiver) if isinstance(found, Definition) else []
        return []

    def _local(self, name: str, site: _Line, receiver: _Receiver) -> list[ast.expr] | None:
        """The values of a function's variable. A function that hands on a parameter becomes a receiver itself."""
        for function in site.functions:
            tree = function.parsed()
            parameters = [each.arg for each in (*tree.args.posonlyargs, *tree.args.args)]
            if name in parameters:
                self._add_wrapper(function, parameters, name, receiver)
                return []
            assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
            values = [node.value for node in assignments if getattr(node.targets[0], "id", "") == name]
            if any(re.search(r"annotation|type_hints", ast.unparse(value)) for value in values):
                outer = site.functions[-1]  # it decorates a function, and reads the class off that
                parameters = [each.arg for each in outer.arguments.args]
                self._add_wrapper(outer, parameters, next(iter(parameters), ""), receiver)
                return []
            if values:
                return values
        return None

    def _add_wrapper(self, function: FunctionDefinition, parameters: list[str], name: str, inner: _Receiver) -> None:
        is_class = name == "cls" and bool(function.scope)
        if name not in parameters or len(inner.texts) > _MAX_WRAPPERS or (function.scope and not is_class):
            return
        position = None if is_class else parameters.index(name)
        if not any(each.package is function and each.position == position for each in self._receivers):
            self._receivers.append(_Receiver(function.name, function, inner.library, position, name, inner.texts))

    def _of_definition(self, definition: Definition, receiver: _Receiver) -> list[Section]:
        if isinstance(definition, Class):
            if not self._is_read_by(definition, receiver):
                return []
        elif cls := self._config_class(definition):
            definition = cls
        elif not receiver.library.takes_functions:
            return []
        section = self._schemas.schema(definition)
        return [section] if section else []

    def _is_read_by(self, cls: Class, receiver: _Receiver) -> bool:
        """Any class may have a method of the receiver's name."""
        if receiver.position is not None:
            return True
        if isinstance(receiver.package, FunctionDefinition):
            return any(receiver.package in each.methods for each in self._index.lineage(cls).classes)
        return self._schemas.classes.kind_of(cls) == receiver.library.name

    def _config_class(self, function: Definition) -> Class | None:
        """That of the one parameter which a function needs, as in `main(cfg: Train)`."""
        assert isinstance(function, FunctionDefinition)
        given = function.arguments
        annotation = unquoted(given.args[0].annotation) if 1 <= len(given.args) <= len(given.defaults) + 1 else None
        if isinstance(annotation, ast.Subscript) and last_name(annotation) == "Resolved":
            annotation = annotation.slice
        found = annotation and self._index.origin(annotation, function.module, function.scope)
        return found if isinstance(found, Class) and self._schemas.schema(found) else None

    def _yacs_defaults(self) -> Iterator[Handoff]:
        """Any file may add to the defaults, as in `def add_config(cfg): cfg.MODEL.HEAD = CN()`."""
        files = [
            (module, yacs.assignments_in(module))
            for path, _ in self._code.programs_with("CfgNode", "def add_")
            if re.search(r"CfgNode|def add_\w*config\(", self._code.programs[path])
            and (module := self._index.module(path))
        ]
        roots = [(root, assignments) for _, assignments in files for root in yacs.roots_among(assignments)]
        for root, assignments in roots:
            if not re.search(r"\b(?:yacs|fvcore|detectron2)\b", root.module.source.text + self._node_source(root)):
                continue
            own = [each for each in assignments if each.variable == root.variable]
            others = [each for _, found in files for each in found if _may_add(each, [root for root, _ in roots])]
            section = yacs.read_defaults(root, [*own, *others], self._schemas.constants)
            if section.fields:
                yield Handoff(section, YACS, (root.module.source.text,), scripts=(root.module.source.name,))

    def _node_source(self, root: yacs.Assignment) -> str:
        """That of a subclass of `CfgNode`."""
        found = self._index.origin(getattr(root.value, "func", root.value), root.module)
        return found.module.source.text if isinstance(found, Class) else ""


def _opened(section: Section) -> Section:
    other = copy.copy(section)
    other.extra = UNTYPED
    return other


def _may_add(assignment: yacs.Assignment, roots: list[yacs.Assignment]) -> bool:
    is_of_root = any(root.module is assignment.module and root.variable == assignment.variable for root in roots)
    return bool(assignment.path) and assignment.variable != "self" and not is_of_root


def _marks_of(receiver: _Receiver) -> list[str]:
    """A file without any of these does not call it."""
    if isinstance(receiver.package, Definition) and receiver.position is not None:
        path = receiver.package.module.source.name
        home = os.path.basename(os.path.dirname(path) if path.endswith("__init__.py") else path).removesuffix(".py")
        is_rare = "_" in receiver.name
        return [receiver.name] if is_rare else [f"{home}.{receiver.name}", f"{home} import", f"def {receiver.name}("]
    if isinstance(receiver.package, str) and receiver.package != "*":
        return [receiver.package]
    return [receiver.name]


def _start_of_name(text: str, line_start: int, end: int) -> int:
    """That of the dotted name which reaches up to `end`."""
    start = end
    while start > line_start and (text[start - 1].isalnum() or text[start - 1] in "_."):
        start -= 1
    return start


def _site(module: Module, line: int) -> _Line:
    definitions = (each for found in module.definitions.values() for each in found)
    around = [
        each for each in definitions if isinstance(each, FunctionDefinition) and each.line < line < each.lines.stop
    ]
    return _Line(module, line, tuple(sorted(around, key=lambda function: -function.line)))
