"""What an expression can stand for, beside Python's own constants, lists, tuples and dicts."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.modules import Import, Module
from setpoint.tools.project.tracing.flags import FlagSet

_MAX_OPTIONS = 8
_MAX_DEPTH = 4  # of a constant
_MAX_PARTS = 2000  # of a value in which a parser is looked for


class Symbol(Enum):
    UNKNOWN = auto()
    NEVER = auto()  # the result of a call that cannot happen, as of None
    ARGV = auto()  # `sys.argv`
    WORDS = auto()  # `sys.argv[1:]`
    WORD = auto()  # one of those


UNKNOWN, NEVER, ARGV, WORDS, WORD = Symbol


@dataclass(eq=False)
class Frame:
    """The names of a module or of one call. `scope` is as in `Module`, and `owner` is a method's class."""

    module: Module
    scope: str = ""
    outer: Frame | None = None
    owner: Class | None = None
    names: dict[str, object] = field(default_factory=dict)
    returned: list[object] = field(default_factory=list)

    def span(self, node: ast.expr | ast.stmt) -> Span:
        return Span(self.module.source, node.lineno)


@dataclass(frozen=True)
class ImportedName:
    """A name from another module. Its file is read only if the name is needed."""

    binding: Import
    module: Module

    @property
    def name(self) -> str:
        return "".join(self.binding.parts[-1:])

    @property
    def package(self) -> str:
        return "" if self.binding.level else self.binding.parts[0]

    def member(self, name: str) -> ImportedName:
        return ImportedName(Import(self.binding.level, (*self.binding.parts, name)), self.module)


@dataclass(frozen=True)
class Builtin:
    name: str


@dataclass(frozen=True)
class Function:
    """`home` is the frame that defines it, and `bound` holds a method's `self` or `cls`."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    home: Frame
    decorators: tuple[ast.expr, ...] = ()
    bound: tuple[object, ...] = ()

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "<lambda>")

    def captured(self) -> list[object]:
        """The parsers around it that its body names."""
        around: dict[str, object] = {}
        frame: Frame | None = self.home
        while frame:
            around = {
                name: each for name, each in frame.names.items() if isinstance(each, Parser | Subcommands)
            } | around
            frame = frame.outer
        names = (node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)) if around else ()
        return [*self.bound, *(around[name] for name in names if name in around)]


@dataclass(eq=False)
class OwnObject:
    """Of one of the project's classes."""

    cls: Class | None
    attributes: dict[str, object] = field(default_factory=dict)


@dataclass(eq=False)
class Parser(OwnObject):
    """An `ArgumentParser` or one of its groups. `library` names the one that has made its flags from classes."""

    flags: FlagSet = field(default_factory=FlagSet)
    library: str = ""


@dataclass(frozen=True)
class Subcommands:
    """What `add_subparsers` gives."""

    parser: Parser


@dataclass(frozen=True, eq=False)
class Factory:
    """Megatron-LM's `ArgumentGroupFactory`."""

    cls: object
    excluded: object


@dataclass(frozen=True)
class Method:
    """One that is not the project's own."""

    owner: object
    name: str


@dataclass(frozen=True)
class Parent:
    """What `super()` gives in a method of `cls`."""

    instance: object
    cls: Class


@dataclass(frozen=True)
class Leftover:
    """The words that `parse_known_args` has not taken."""

    taken: FlagSet


@dataclass(frozen=True, eq=False)
class Alternatives:
    options: tuple[object, ...]


class Arguments(NamedTuple):
    """Those of a call. With `is_partial`, a `*` or a `**` brings further ones that are not known."""

    positional: list[object]
    keywords: dict[str, object]
    at: Span
    is_partial: bool = False

    def get(self, position: int | None, keyword: str, default: object = None) -> object:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(keyword, UNKNOWN if self.is_partial else default)

    @property
    def values(self) -> list[object]:
        return [*self.positional, *self.keywords.values()]


def options_of(value: object) -> tuple[object, ...]:
    return value.options if isinstance(value, Alternatives) else (value,)


def either(values: Iterable[object]) -> object:
    """One value for several branches. Constants that differ are just unknown."""
    options: list[object] = []
    for option in (option for value in values for option in options_of(value) if option is not NEVER):
        if not any(_is_same(option, known) for known in options):
            options.append(option)
    if len(options) <= 1:
        return options[0] if options else NEVER
    if len(options) > _MAX_OPTIONS:
        let_out(options)
        return UNKNOWN
    if all(isinstance(option, tuple) for option in options) and len({len(each) for each in options}) == 1:  # type: ignore[arg-type]
        return tuple(map(either, zip(*options, strict=True)))
    return (
        UNKNOWN if all(option is UNKNOWN or is_constant(option) for option in options) else Alternatives(tuple(options))
    )


def _is_same(one: object, other: object) -> bool:
    if isinstance(one, ImportedName) and isinstance(other, ImportedName):
        return one.binding == other.binding
    return one is other or (type(one) is type(other) and not isinstance(one, list | tuple | dict) and one == other)


def is_constant(value: object, depth: int = 0) -> bool:
    if isinstance(value, list | tuple | dict):
        parts = value.values() if isinstance(value, dict) else value
        return depth < _MAX_DEPTH and all(is_constant(part, depth + 1) for part in parts)
    return value is None or isinstance(value, str | int | float)


def truth_of(value: object) -> bool | None:
    """None if only a run could tell."""
    if value is None or isinstance(value, str | int | float | list | tuple | dict):
        return None if isinstance(value, list | dict) and UNKNOWN in value else bool(value)
    return True if isinstance(value, Function | Class | Parser) else None


def parsers_in(value: object) -> Iterator[Parser]:
    """Those that code which is given this value can reach."""
    return (part for part in _parts_of(value) if isinstance(part, Parser))


def _parts_of(value: object) -> Iterator[object]:
    """With itself."""
    waiting, seen = [value], set[int]()
    for part in waiting:
        if id(part) in seen or len(seen) > _MAX_PARTS:
            continue
        seen.add(id(part))
        yield part
        match part:
            case Subcommands(parser=inner) | Method(owner=inner):
                waiting.append(inner)
            case Alternatives(options=options):
                waiting += options
            case list() | tuple():
                waiting += part
            case dict():
                waiting += part.values()
            case OwnObject():
                waiting += part.attributes.values()


def let_out(value: object) -> None:
    """Code that is not read has this value. It may add flags to the parsers in it, or call a function that does."""
    functions = (part for part in _parts_of(value) if isinstance(part, Function))
    for parser in parsers_in([value, *(named for function in functions for named in function.captured())]):
        parser.flags.is_open, parser.flags.has_all_subcommands = True, False


def changed(value: object) -> None:
    """A list or a dict is changed, so every name for it now has unknown contents."""
    if isinstance(value, list | dict):
        let_out(value)
        value.clear()
    if isinstance(value, list):
        value.append(UNKNOWN)
    elif isinstance(value, dict):
        value[UNKNOWN] = UNKNOWN
