"""Finds the declarations that a project's programs hand to a library, also through functions of their own."""

from __future__ import annotations

import ast
import copy
import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.pysource.caches import source_cache
from setpoint.pysource.classes import Class
from setpoint.pysource.index import Value
from setpoint.pysource.modules import Definition, FunctionDefinition, Module
from setpoint.pysource.syntax import last_name, parse_expression, unquoted
from setpoint.schema.composites import marked
from setpoint.schema.readers.source.annotations import Place
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.libraries import NAMED, SETPOINT, SPREAD, YACS, Keys, Library, Sign, Types
from setpoint.tools.project.declared.receivers import Receiver, SourceLine, handings, library_receivers
from setpoint.tools.project.declared.yacs_defaults import yacs_defaults
from setpoint.values.markers import Secret

_MAX_WRAPPERS = 3  # functions between a program and the library
_MAX_HOPS = 8  # from a variable to its value


class Handoff(NamedTuple):
    """A declaration, and who reads configs by it.

    Attributes:
        section: The declaration.
        library: What reads the configs.
        texts: The files between the program and the library, which may take keys of their own.
        callers: Those of them that call the library itself, and so may change a value before it is read.
        scripts: The files that name the declaration to hand it over.
        options: The keywords of the library's calls. `**` stands for a spread.
    """

    section: Section
    library: Library
    texts: tuple[str, ...] = ()
    callers: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    options: frozenset[str] = frozenset()

    @property
    def keys(self) -> Keys:
        if self._has(self.library.frees_keys):
            return Keys.TAKEN
        return Keys.REFUSED if self._has(self.library.refuses_keys) else self.library.keys

    @property
    def types(self) -> Types:
        return Types.NONE if self._has(self.library.frees_types) else self.library.types

    @property
    def shows_defaults(self) -> bool:
        """Whether those in the source are the program's, and no secrets."""
        return not self._has(self.library.hides_defaults)

    def _has(self, sign: Sign) -> bool:
        has_pattern = bool(sign.pattern) and any(_matches(sign.pattern, text) for text in self.texts)
        return has_pattern or not self.options.isdisjoint(sign.keywords)


class Handoffs:
    def __init__(self, code: Code) -> None:
        self._code, self._index, self._schemas = code, code.index, code.schemas
        self._receivers: list[Receiver] = []

    @cached_property
    def all(self) -> list[Handoff]:
        self._receivers = library_receivers(self._code)
        found: dict[tuple[object, ...], Handoff] = {}
        for receiver in self._receivers:  # it grows
            for line, given, keywords in handings(self._code, receiver):
                options = keywords if receiver.options is None else receiver.options
                called = receiver._replace(texts=(*receiver.texts, line.module.source.text), options=options)
                for section in self._sections(given, line, called):
                    same = section.name, section.owner.at.position, receiver.library
                    found[same] = self._with_call(found.get(same, Handoff(section, receiver.library)), called, line)
        handoffs = list(found.values())
        for section in yacs_defaults(self._code):
            source = section.owner.at.source
            handoffs.append(Handoff(section, YACS, (source.text,), scripts=(source.name,)))
        return handoffs

    def _with_call(self, handoff: Handoff, called: Receiver, line: SourceLine) -> Handoff:
        """The keys that a call lists as secret are marked so. A list that is computed stays among the options."""
        section, options = handoff.section, {each.arg or SPREAD: each.value for each in called.options or ()}
        listed = self._schemas.constants.value(options.get("secrets"), line.module)
        if isinstance(listed, list | tuple | set):
            del options["secrets"]
            for key in listed:
                section = _with_secret(section, str(key).split("."))
        return handoff._replace(
            section=section,
            texts=tuple(dict.fromkeys(handoff.texts + called.texts)),
            callers=tuple(dict.fromkeys(handoff.callers + called.texts[:1])),
            scripts=(*handoff.scripts, line.module.source.name),
            options=handoff.options.union(options),
        )

    def made_in(self, files: Iterable[str], library: str = "") -> list[Handoff]:
        """Those that these files hand over, to the library of this name or to any."""
        paths = set(map(os.path.abspath, files))
        handed = (each for each in self.all if library in ("", each.library.name))
        return [each for each in handed if not paths.isdisjoint(map(os.path.abspath, each.scripts))]

    def named(self, name: str, module: Module) -> Handoff | None:
        """What a file's class, function or variable declares, with the library that a program hands it to."""
        node = parse_expression(name)
        sections = self._sections(node, SourceLine(module, 1), Receiver("", "", SETPOINT)) if node else []
        for handoff in self.all:
            at = handoff.section.owner.at
            is_of_yacs = at.source is module.source and handoff.section.name == name
            if is_of_yacs or any(at.position == section.owner.at.position for section in sections[:1]):
                return handoff
        return Handoff(sections[0], NAMED) if sections else None

    def _sections(
        self, node: ast.expr | Definition, line: SourceLine, receiver: Receiver, hops: int = 0
    ) -> list[Section]:
        def of(parts: list[ast.expr], at: SourceLine = line) -> list[Section]:
            return [section for part in parts for section in self._sections(part, at, receiver, hops + 1)]

        if hops > _MAX_HOPS:
            return []
        match node:
            case Definition() as definition:
                return self._of_definition(definition, receiver)
            case ast.Tuple(elts=parts) | ast.List(elts=parts) if parts:
                sections = [next(iter(of([part])), None) for part in parts]
                return [self._schemas.joined(sections, Span(line.module.source, line.number))] if any(sections) else []
            case ast.Dict(values=parts) if receiver.library.takes_functions:  # each may have a section in the file
                return list(map(_opened, of(parts)))
            case ast.BinOp(left=left, op=ast.BitOr(), right=right) | ast.IfExp(body=left, orelse=right):
                return of([left, right])
            case ast.Subscript(value=form, slice=ast.Tuple(elts=parts)) if last_name(form) in ("Union", "Annotated"):
                return of(parts)
            case ast.Subscript(slice=inner):
                return of([inner])
            case ast.Call(func=function) if last_name(function) == "ArgumentParser":
                parser = self._schemas.parser(line.functions[0] if line.functions else line.module)
                return [parser] if parser and receiver.library.is_engine else []
            case ast.Call(func=function, args=[inner]) if last_name(function) in ("tuple", "list"):
                return of([inner])
            case ast.Call(func=function) as call:
                place = Place(line.module, line.scope)
                return [self._schemas.classes.with_defaults(section, call, place) for section in of([function])]
            case ast.Name(id=name) if (local := self._local(name, line, receiver)) is not None:
                return of(local)
            case ast.Name() | ast.Attribute() as name:
                found = self._index.find(name, line.module, line.scope)
                if isinstance(found, Value):
                    return of([found.node], SourceLine(found.module, found.node.lineno))
                return self._of_definition(found, receiver) if isinstance(found, Definition) else []
        return []

    def _local(self, name: str, line: SourceLine, receiver: Receiver) -> list[ast.expr] | None:
        """The values of a function's variable. A function that hands on a parameter becomes a receiver itself."""
        for function in line.functions:
            parameters = [each.arg for each in (*function.arguments.posonlyargs, *function.arguments.args)]
            if name in parameters:
                self._add_wrapper(function, parameters, name, receiver)
                return self._own_class(function, receiver) if name == "cls" else []
            is_assigned = f"{name} =" in line.module.source.text or f"{name}=" in line.module.source.text
            values = _assignments_in(function).get(name, []) if is_assigned else []
            used = (last_name(part) for value in values for part in ast.walk(value) if isinstance(part, ast.expr))
            if any("annotation" in each or "type_hints" in each for each in used):
                outer = line.functions[-1]  # it decorates a function, and reads the class off that
                parameters = [each.arg for each in outer.arguments.args]
                self._add_wrapper(outer, parameters, next(iter(parameters), ""), receiver)
                return []
            if values:
                return values
        return None

    def _own_class(self, method: FunctionDefinition, receiver: Receiver) -> list[ast.expr]:
        """`cls` is the method's class, if that has no subclass."""
        classes = method.module.definitions.get(method.scope.removesuffix("."), [])
        read = (cls for cls in classes if isinstance(cls, Class) and self._is_read_by(cls, receiver))
        return [ast.Name(cls.name) for cls in read if self._schemas.schema(cls) and not self._code.subclasses(cls)]

    def _add_wrapper(self, function: FunctionDefinition, parameters: list[str], name: str, inner: Receiver) -> None:
        is_class = name == "cls" and bool(function.scope)
        if name not in parameters or len(inner.texts) > _MAX_WRAPPERS or (function.scope and not is_class):
            return
        position = None if is_class else parameters.index(name)
        if not any(each.package is function and each.position == position for each in self._receivers):
            self._receivers.append(
                Receiver(function.name, function, inner.library, position, name, inner.texts, inner.options)
            )

    def _of_definition(self, definition: Definition, receiver: Receiver) -> list[Section]:
        if isinstance(definition, Class):
            if not self._is_read_by(definition, receiver):
                return []
        elif receiver.library.takes_main and (cls := self._config_class(definition)):
            definition = cls
        elif not receiver.library.takes_functions:
            return []
        section = self._schemas.schema(definition)
        return [section] if section else []

    def _is_read_by(self, cls: Class, receiver: Receiver) -> bool:
        """Any class may have a method of the receiver's name."""
        if receiver.position is not None:
            return True
        if isinstance(receiver.package, FunctionDefinition):
            return any(receiver.package in each.methods for each in self._index.lineage(cls).classes)
        return self._schemas.classes.is_pydantic(cls)

    def _config_class(self, function: Definition) -> Class | None:
        """That of the one parameter which a function needs, as in `main(cfg: Train)`."""
        assert isinstance(function, FunctionDefinition)
        given = function.arguments
        annotation = unquoted(given.args[0].annotation) if 1 <= len(given.args) <= len(given.defaults) + 1 else None
        if isinstance(annotation, ast.Subscript) and last_name(annotation) == "Resolved":
            annotation = annotation.slice
        found = annotation and self._index.origin(annotation, function.module, function.scope)
        return found if isinstance(found, Class) and self._schemas.schema(found) else None


@source_cache(64)
def _assignments_in(function: FunctionDefinition) -> dict[str, list[ast.expr]]:
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function.parsed()):
        if isinstance(node, ast.Assign):
            values.setdefault(getattr(node.targets[0], "id", ""), []).append(node.value)
    return values


@source_cache(1024)
def _matches(pattern: str, text: str) -> bool:
    return re.search(pattern, text) is not None


def _with_secret(section: Section, path: list[str]) -> Section:
    """Where the path leads into anything but a section, the whole field is secret."""
    fields = {name: copy.copy(field) for name, field in section.fields.items()}
    for field in (fields[each.name] for each in section.matches(path[0])):
        if path[1:] and isinstance(field.shape, Section):
            field.shape = _with_secret(field.shape, path[1:])
        else:
            field.shape = marked(field.shape, [Secret])
    return Section(section.name, section.owner, fields=fields.values(), extra=section.extra)


def _opened(section: Section) -> Section:
    return Section(section.name, section.owner, fields=section.fields.values(), extra=UNTYPED)
