"""Follows one program. It looks up names and attributes, and decides which calls are worth following."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import replace

from setpoint.pysource.classes import Class
from setpoint.pysource.index import Value
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name, parse_source
from setpoint.schema.shapes import OMITTED
from setpoint.tools.project.tracing.builtin_calls import builtin_call, data_method
from setpoint.tools.project.tracing.expressions import ExpressionTracer
from setpoint.tools.project.tracing.library_calls import LibraryCalls
from setpoint.tools.project.tracing.names import Names
from setpoint.tools.project.tracing.parser_calls import ParserCalls
from setpoint.tools.project.tracing.readings import NO_PARSER, NoReading, TracedProgram
from setpoint.tools.project.tracing.statements import StatementTracer
from setpoint.tools.project.tracing.trace import Finished, Trace
from setpoint.tools.project.tracing.values import (
    ARGV,
    NEVER,
    UNKNOWN,
    WORDS,
    Alternatives,
    Arguments,
    Builtin,
    Frame,
    Function,
    ImportedName,
    Method,
    OwnObject,
    Parent,
    Parser,
    either,
    let_out,
    parsers_in,
)

_MAX_GUESSES = 60  # calls that are followed though they are given no parser
_MAX_DEPTH = 16
_MAY_PARSE = re.compile(
    r"(?i)pars|arg|opt(?!im)|cfg|conf|flag|cli|cmd|command|main|init|setup|param|train$|run|launch|wrap"
)
_PARSES_AT_IMPORT = re.compile(r"(?m)^\w[^\n(]*= *[\w.]*(?:\(\)\.)?(?:parse|get_args|get_config)\w*\(")
_UNPARSED = NoReading("of a program that this Python cannot parse")


def traced(names: Names, path: str, function: str | None = None) -> TracedProgram:
    """The program that a file is, or that one of its functions is for a console script."""
    found = names.index.module_with_tree(path)
    if found is None:
        return TracedProgram([_UNPARSED], {})
    tracer = _Tracer(names)
    try:
        with suppress(Finished):
            tracer.start(*found, function)
    except RecursionError:
        return TracedProgram([NO_PARSER], {})
    finally:
        for frame in tracer.trace.modules.values():  # its functions refer back to it, which would keep the whole tree
            frame.names.clear()
    return tracer.trace.program()


class _Tracer:
    def __init__(self, names: Names) -> None:
        self.trace, self._names = Trace(), names
        expressions = ExpressionTracer(self)
        self.evaluate, self.run = expressions.evaluate, StatementTracer(self, expressions).run
        self._parsers = ParserCalls(self, names)
        self._libraries = LibraryCalls(self, names, self._parsers)
        self._guesses = 0

    def start(self, module: Module, tree: ast.Module, function: str | None) -> None:
        frame = self._import(module, tree, "imported" if function else "__main__")
        if function:
            first, *rest = function.split(".")
            callee = self.name(first, frame)
            for name in rest:
                callee = self.attribute(callee, name)
            self.call(self.resolved(callee), Arguments([], {}, frame.span(ast.Pass(lineno=1))))
        if self.trace.program().readings == [NO_PARSER]:
            self._import_parsing_modules(frame)

    def _import(self, module: Module, tree: ast.Module | None = None, name: str = "imported") -> Frame:
        if module not in self.trace.modules:
            frame = self.trace.modules[module] = Frame(module, names={"__name__": name})
            self.trace.enter(module)
            self.run((tree or parse_source(module.source.text)).body, frame)
        return self.trace.modules[module]

    def _import_parsing_modules(self, frame: Frame) -> None:
        """As for `from options import args`."""
        imported = [value for value in frame.names.values() if isinstance(value, ImportedName)]
        for path in dict.fromkeys(filter(None, map(self._names.file_of, imported))):
            text = self._names.code.workspace.text(path)
            if _PARSES_AT_IMPORT.search(text) and (module := self._names.index.module(path)):
                self._import(module)

    def name(self, name: str, frame: Frame) -> object:
        around: Frame | None = frame
        while around:
            if name in around.names:
                return around.names[name]
            around = around.outer
        top = self.trace.modules.get(frame.module)
        if top and name in top.names:
            return top.names[name]
        if name == "super" and frame.owner and frame.names:
            return Method(Parent(next(iter(frame.names.values())), frame.owner), "")
        return self._of_value(self._names.in_module(name, frame), name)

    def resolved(self, value: object) -> object:
        return self._of_value(self._names.resolved(value), value.name) if isinstance(value, ImportedName) else value

    def _of_value(self, found: object, name: str) -> object:
        """For a variable at the top of a module that has not been followed."""
        if not isinstance(found, Value):
            return found
        node, module = found.node, found.module
        if isinstance(node, ast.Call) and "pars" in last_name(node).lower():
            made = self._import(module).names.get(name, UNKNOWN)
            if isinstance(made, Parser) and self._names.may_add_flags(module):
                let_out(made)
            return made
        if isinstance(node, ast.Name | ast.Attribute | ast.Tuple):
            return self.evaluate(node, Frame(module))
        value = self._names.code.schemas.constants.value(ast.Name(name), module)
        if value is OMITTED or (isinstance(value, list | dict | set) and self._names.is_changed(name)):
            return UNKNOWN
        return list(value) if isinstance(value, set) else value

    def attribute(self, owner: object, name: str) -> object:
        match owner:
            case ImportedName() if owner.binding.parts == ("sys",) and name == "argv":
                return ARGV
            case ImportedName():
                return owner.member(name)
            case Alternatives(options=options):
                return either([self.attribute(option, name) for option in options])
            case Class():
                return self._member(owner, name, owner) or UNKNOWN
            case Parent(instance=instance, cls=cls):
                own = getattr(instance, "cls", instance)
                return (isinstance(own, Class) and self._member(own, name, instance, after=cls)) or Method(
                    instance, name
                )
            case OwnObject() if name in owner.attributes:
                return owner.attributes[name]
            case OwnObject(cls=Class() as cls) if member := self._member(cls, name, owner):
                return member
            case Parser():
                return self._parsers.attribute(owner, name)
        return NEVER if owner is None else Method(owner, name)

    def _member(self, cls: Class, name: str, owner: object, after: Class | None = None) -> object:
        """None if the project's classes have no such member."""
        classes = self._names.index.lineage(cls).classes
        for each in classes[classes.index(after) + 1 :] if after in classes else classes:
            if name not in each.members or not self._parsers.is_followed(each):
                continue
            definition = next((method for method in reversed(each.methods) if method.name == name), None)
            if definition is None:
                return UNKNOWN
            function = self._names.function(definition, each)
            kinds = [last_name(decorator) for decorator in function.decorators]
            if "classmethod" in kinds:
                return replace(function, bound=(cls,))
            if "staticmethod" in kinds or isinstance(owner, Class):
                return function
            return UNKNOWN if any("property" in kind for kind in kinds) else replace(function, bound=(owner,))
        return None

    def call(self, callee: object, arguments: Arguments) -> object:
        match callee:
            case Alternatives(options=options):
                return either([self._maybe_call(option, arguments) for option in options])
            case ImportedName():
                return self._call_imported(callee, arguments)
            case Function():
                return self._call_function(callee, arguments)
            case Class():
                return self._construct(callee, arguments)
            case Builtin(name=name):
                return builtin_call(name, arguments, self.resolved)
            case Method(owner=Parent() as parent, name=""):
                return parent
            case Method(owner=owner, name=name):
                return self._call_method(owner, name, arguments)
        if callee is None or callee is NEVER:
            return NEVER
        let_out(arguments.values)
        return UNKNOWN

    def _maybe_call(self, callee: object, arguments: Arguments) -> object:
        with self.trace.branch():
            return self.call(callee, arguments)

    def _call_method(self, owner: object, name: str, arguments: Arguments) -> object:
        if owner is ARGV or owner is WORDS:
            self.trace.reads_by_hand |= name not in ("copy", "index", "count")
            return owner if name == "copy" else UNKNOWN
        if isinstance(owner, str | list | tuple | dict):
            return data_method(owner, name, arguments)
        return self._parsers.call_method(owner, name, arguments)

    def _call_imported(self, callee: ImportedName, arguments: Arguments) -> object:
        if (result := self._libraries.call(callee, arguments)) is not None:
            return result
        if self._names.is_from_project(callee) and self._is_worth(
            callee.name, arguments, path=self._names.file_of(callee)
        ):
            found = self.resolved(callee)
            if found is UNKNOWN and len(callee.binding.parts) > 1:  # a member of a class or of a variable
                holder = replace(callee, binding=replace(callee.binding, parts=callee.binding.parts[:-1]))
                found = self.attribute(self.resolved(holder), callee.name)
            if not isinstance(found, ImportedName):
                return self.call(found, arguments)
            if (result := self._libraries.call(found, arguments)) is not None:
                return result
        return self._parsers.call_method(UNKNOWN, callee.name, arguments)

    def _is_worth(self, name: str, arguments: Arguments, module: Module | None = None, path: str | None = None) -> bool:
        """Following every call would parse the whole project for each program."""
        if any(parsers_in(arguments.values)) or any(value is WORDS or value is ARGV for value in arguments.values):
            return True
        if any(isinstance(value, Function) for value in arguments.values):  # it may add flags, or be the program
            return self._guesses < _MAX_GUESSES
        is_near = module in self.trace.modules or (self.trace.calling and self.trace.calling[-1].home.module is module)
        if self.trace.parsers and is_near:  # it may add to a parser at the top of its module
            return True
        return self._guesses < _MAX_GUESSES and bool(
            is_near or _MAY_PARSE.search(name) or self._names.may_parse(module.source.name if module else path)
        )

    def _construct(self, cls: Class, arguments: Arguments) -> object:
        if (made := self._libraries.construct(cls.name, arguments)) is not None:
            return made
        instance = self._parsers.instance_of(cls, arguments.at) or OwnObject(cls)
        if isinstance(instance, Parser) or self._is_worth(cls.name, arguments, cls.module):
            self.call(self.attribute(instance, "__init__"), arguments)
        return instance

    def _call_function(self, function: Function, arguments: Arguments) -> object:
        is_repeated = any(each.node is function.node for each in self.trace.calling)
        given = arguments._replace(positional=[*function.bound, *arguments.positional])
        is_worth = function.name == "__init__" or self._is_worth(function.name, given, function.home.module)
        if is_repeated or len(self.trace.calling) > _MAX_DEPTH or not is_worth:
            let_out(given.values)
            return UNKNOWN
        self._guesses += not any(parsers_in(given.values))
        if function.decorators:
            return self.call(self._decorated(function, given), given)
        self.trace.enter(function.home.module)
        frame = self._frame_for(function, given)
        self.trace.calling.append(function)
        try:
            if isinstance(function.node, ast.Lambda):
                return self.evaluate(function.node.body, frame)
            falls_off = self.run(function.node.body, frame)
        finally:
            self.trace.calling.pop()
        return either([*frame.returned, *([None] if falls_off else [])])

    def _decorated(self, function: Function, arguments: Arguments) -> object:
        """A decorator that is not followed is taken to call the function with the arguments as they are."""
        outermost, *inner = function.decorators
        plain = replace(function, decorators=tuple(inner), bound=())
        if not arguments.values and self._libraries.decorates(outermost, plain):
            return UNKNOWN
        decorator = self.evaluate(getattr(outermost, "func", outermost), function.home)
        if isinstance(self.resolved(decorator), Function) and not any(parsers_in(arguments.values)):
            self.trace.decorated = plain
            given = Arguments([plain], {}, function.home.span(outermost))
            wrapper = self.call(self.resolved(self.evaluate(outermost, function.home)), given)
            return wrapper if isinstance(wrapper, Function) else plain
        return plain

    def _frame_for(self, function: Function, given: Arguments) -> Frame:
        home, declared = function.home, function.node.args
        frame = Frame(home.module, f"{home.scope}{function.name}.<locals>.", home if home.scope else None, home.owner)
        positional = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        defaults: dict[str, ast.expr | None] = dict(
            zip(reversed(positional), reversed(declared.defaults), strict=False)
        )
        defaults |= zip((each.arg for each in declared.kwonlyargs), declared.kw_defaults, strict=True)
        frame.names = dict(zip(positional, given.positional, strict=False))
        keywords = dict(given.keywords)
        for name in [*positional[len(given.positional) :], *(each.arg for each in declared.kwonlyargs)]:
            default = defaults.get(name)
            if name in keywords:
                frame.names[name] = keywords.pop(name)
            else:
                frame.names[name] = self.evaluate(default, home) if default and not given.is_partial else UNKNOWN
        further = tuple(given.positional[len(positional) :])
        for parameter, value in ((declared.vararg, further), (declared.kwarg, keywords)):
            if parameter and given.is_partial:
                let_out(value)
            if parameter:
                frame.names[parameter.arg] = UNKNOWN if given.is_partial else value
        return frame
