"""What an expression can stand for, beside Python's own constants, lists, tuples and dicts."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.modules import Import, Module
from setpoint.tools.project.tracing.flags import FlagSet

_MAX_OPTIONS = 8
_MAX_DEPTH = 4  # of the containers in which a parser is looked for


class Mark(Enum):
    UNKNOWN = auto()
    NEVER = auto()  # the result of a call that cannot happen, as of None
    ARGV = auto()  # `sys.argv`
    WORDS = auto()  # `sys.argv[1:]`
    WORD = auto()  # one of those


UNKNOWN, NEVER, ARGV, WORDS, WORD = Mark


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
class Imported:
    """A name from another module. Its file is read only if the name is needed."""

    binding: Import
    module: Module = field(compare=False)

    @property
    def name(self) -> str:
        return "".join(self.binding.parts[-1:])

    @property
    def package(self) -> str:
        return "" if self.binding.level else self.binding.parts[0]

    def member(self, name: str) -> Imported:
        return replace(self, binding=Import(self.binding.level, (*self.binding.parts, name)))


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


@dataclass(eq=False)
class Instance:
    """Of one of the project's classes."""

    cls: Class | None
    attributes: dict[str, object] = field(default_factory=dict)


@dataclass(eq=False)
class Parser(Instance):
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
class Either:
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
    return value.options if isinstance(value, Either) else (value,)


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
    return UNKNOWN if all(option is UNKNOWN or is_constant(option) for option in options) else Either(tuple(options))


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) and not isinstance(one, list | tuple | dict) and one == other)


def is_constant(value: object, depth: int = 0) -> bool:
    if isinstance(value, list | tuple | dict):
        parts = value.values() if isinstance(value, dict) else value
        return depth < _MAX_DEPTH and all(is_constant(part, depth + 1) for part in parts)
    return value is None or isinstance(value, str | int | float)


def truth_of(value: object) -> bool | None:
    """None if only a run could tell."""
    if value is None or isinstance(value, str | int | float | list | tuple | dict):
        return bool(value)
    return True if isinstance(value, Function | Class | Parser) else None


def parsers_in(value: object, depth: int = 0) -> Iterator[Parser]:
    """Those that code which is given this value can reach."""
    parts: Iterable[object] = ()
    match value:
        case Parser():
            yield value
        case Subcommands(parser=part) | Method(owner=part):
            parts = [part]
        case Either(options=parts):
            pass
        case list() | tuple():
            parts = value
        case dict():
            parts = value.values()
        case Instance():
            parts = value.attributes.values()
    for each in parts if depth < _MAX_DEPTH else ():
        yield from parsers_in(each, depth + 1)


def let_out(value: object) -> None:
    """Code that is not read has this value, and may add flags to the parsers in it."""
    for parser in parsers_in(value):
        parser.flags.is_open, parser.flags.has_all_subcommands = True, False
