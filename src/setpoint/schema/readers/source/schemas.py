"""The way into the readers of source: it gives the section of a class, a function or a parser, and reads each once."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Sequence

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.fields import OPAQUE
from setpoint.pysource.index import SourceIndex
from setpoint.pysource.modules import Definition, FunctionDefinition, Module
from setpoint.pysource.signatures import signature_of
from setpoint.pysource.syntax import last_name, parse_source
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.readers.classes import read_markers
from setpoint.schema.readers.joined_sections import enum_only
from setpoint.schema.readers.source.annotations import AnnotationReader, Place, help_of
from setpoint.schema.readers.source.classes import ClassReader, place_of
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.readers.source.parsers import argument_calls, read_arguments
from setpoint.schema.sections import Call, Field, Section
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Unknown

_MAKES_PARTS = ("add_argument_group", "add_mutually_exclusive_group", "add_subparsers", "add_parser")
_MAX_HELPERS = 200  # functions that one parser is passed to


class SourceSchemas:
    """`index` must have `annotations.KNOWN_PACKAGES` as its opaque ones. Each section's owner is a `Declaration`."""

    def __init__(self, index: SourceIndex) -> None:
        self.index = index
        self.constants = Constants(index)
        self.classes = ClassReader(index, self.constants)
        # Python passes an argument on as it is, so a mapping is not held to the class that is declared for it.
        self._parameters = AnnotationReader(index, self.constants, lambda cls: None)
        self._calls: dict[Definition, Call | None] = {}
        self._parsers: dict[Module | FunctionDefinition, Section | None] = {}

    def schema(self, definition: Definition) -> Section | None:
        """The settings of a class, or of a function: those of the parser that it makes, or else its parameters."""
        if isinstance(definition, Class):
            return self.classes.section(definition)
        assert isinstance(definition, FunctionDefinition)
        return self.parser(definition) or self._function(definition)

    def call(self, callee: Definition) -> Call | None:
        """The parameters of a target. None if something that the source does not show may stand before them."""
        if callee not in self._calls:
            call = Call(callee.name, None)
            self._calls[callee] = call if self._read_parameters(call, callee, self._parameters) else None
            for field in call.fields.values():
                if field.default is REQUIRED:  # it may still arrive at the call
                    call.required.append(field.name)
                    field.default = OMITTED
        return self._calls[callee]

    def _function(self, function: FunctionDefinition) -> Section | None:
        section = Section(function.name)
        if not self._read_parameters(section, function, self.classes.annotations):
            return None
        for field in section.fields.values():
            if field.shape is UNTYPED:
                field.shape = BASIC.get(type(field.default), UNTYPED)
        read_markers(section)
        return section

    def _read_parameters(self, section: Section, callee: Definition, annotations: AnnotationReader) -> bool:
        signature = signature_of(self.index, callee)
        if signature is None:
            return False
        definitions = self.index.lineage(callee).classes if isinstance(callee, Class) else [callee]
        section.owner = Declaration(place_of(callee, callee.line), definitions)
        section.extra = None if signature.is_closed else UNTYPED
        section.computed = signature.computed
        for name, (declared, home) in signature.parameters.items():
            shape = annotations.shape(declared.annotation, Place(home.module, home.scope))
            default = REQUIRED if declared.default is None else OMITTED
            if declared.default not in (None, OPAQUE):
                default = self.constants.value(declared.default, home.module, home.scope)
            field = Field(name, shape, default, help=help_of(declared))
            section.fields[name] = field  # not by `add`: what a marker asks of a section means nothing in a call
            section.owner.places[name] = place_of(home, declared.lines.start)
        return True

    def joined(self, parts: Sequence[Section | None], at: Span) -> Section:
        """Several classes as one flat section. None stands for one that cannot be read."""
        known = [part for part in parts if part]
        owner = Declaration(at, [each for part in known for each in part.owner.definitions])
        section = Section(f"({', '.join(part.name if part else '...' for part in parts)})", owner)
        if len(parts) == 1 and known:
            section.name, owner.at = known[0].name, known[0].owner.at
        if len(known) < len(parts) or any(part.is_open for part in known):
            section.extra = UNTYPED
        for part in known:
            owner.places |= part.owner.places
            section.computed |= part.computed
            for own in part.fields.values():
                field = copy.copy(own)
                field.shape = Unknown(own.shape.name) if own.name in section.fields else enum_only(own.shape)
                section.fields[field.name] = field
        return section

    def parser(self, home: Module | FunctionDefinition) -> Section | None:
        """The arguments that a file or a function adds, with those of the functions that it passes a parser to."""
        if home not in self._parsers:
            self._parsers[home] = self._read_parser(home)
        return self._parsers[home]

    def _read_parser(self, home: Module | FunctionDefinition) -> Section | None:
        module = home if isinstance(home, Module) else home.module
        calls: dict[tuple[Module, int, int], tuple[ast.Call, Module]] = {}
        waiting, is_whole = [home], True
        for each in waiting:
            inside = each if isinstance(each, Module) else each.module
            tree = parse_source(inside.source.text) if isinstance(each, Module) else each.parsed()
            own = argument_calls(tree)
            calls |= {(inside, call.lineno, call.col_offset): (call, inside) for call in own}
            for helper in self._helpers(tree, own, inside):
                if not isinstance(helper, FunctionDefinition) or len(waiting) > _MAX_HELPERS:
                    is_whole = False
                elif helper not in waiting:
                    waiting.append(helper)
        if not calls:
            return None
        first = next(iter(calls.values()))[0].lineno if isinstance(home, Module) else home.line
        name = "parser" if isinstance(home, Module) else home.name
        return read_arguments(name, Span(module.source, first), calls.values(), self.constants, is_whole=is_whole)

    def _helpers(self, tree: ast.AST, calls: list[ast.Call], module: Module) -> Iterator[object]:
        """What each call names that a parser is passed to, or that gives one. Any of them may add arguments."""
        names = {ast.unparse(call.func.value) for call in calls if isinstance(call.func, ast.Attribute)}
        made = [node for node in ast.walk(tree) if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)]
        names |= {ast.unparse(node.targets[0]) for node in made if last_name(node.value).endswith("ArgumentParser")}
        for node in made:
            function = node.value.func  # type: ignore[attr-defined]
            if ast.unparse(node.targets[0]) in names and last_name(function) not in ("ArgumentParser", *_MAKES_PARTS):
                yield self.index.find(function, module)
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            if any(keyword.arg == "parents" for keyword in call.keywords):
                yield None
            elif any(isinstance(each, ast.Name) and each.id in names for each in given):
                found = self.index.find(call.func, module)
                if getattr(found, "parts", ())[-1:] not in (("cli",), ("load",)):  # setpoint's own add none
                    yield found
