"""Reads a live annotation as a shape. It hands the classes that have fields to their readers."""

from __future__ import annotations

import collections
import types
import typing
from collections import abc
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

from setpoint.schema.annotations import (
    Scope,
    Unresolved,
    annotations_of,
    is_alias,
    is_secret_class,
    lazy_part,
    literal_values,
    type_name,
)
from setpoint.schema.codecs.basic import BASIC, STR
from setpoint.schema.codecs.choices import choice_leaf, enum_leaf
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.composites import marked, union
from setpoint.schema.queries import has_member
from setpoint.schema.readers.dispatch import is_section_type
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Items, Keyed, Leaf, Marked, Named, Shape, Targeted, Unreadable, nullable
from setpoint.values.bases import TargetBase
from setpoint.values.config import Config
from setpoint.values.markers import Secret

_ITEMS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    **{cls: cls for cls in (frozenset, tuple, collections.deque)},
}
_KEYED: dict[Any, type] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dict),
    collections.OrderedDict: collections.OrderedDict,
}
_PLAIN_GENERICS = {types.GenericAlias, types.UnionType, type(typing.List[int]), type(typing.Optional[int])}  # noqa: UP006, UP045
_PLAIN_PARTS = {*BASIC, types.NoneType}
_QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly")
_MAX_EXPANSIONS = 6  # of one generic alias inside itself


class HintReader:
    """The `Shapes` that every other reader is handed.

    Args:
        given: The program's own codecs.
        section: Gives the section of a class, with the shapes of its type arguments.
    """

    def __init__(self, given: Iterable[Leaf], section: Callable[[Any, tuple[Shape, ...]], Section]) -> None:
        # These serve values in untyped places too, where nothing would mask a secret.
        self.leaves: dict[Any, Leaf] = dict(BASIC)
        self._secret_leaves: dict[Any, Leaf] = {}
        for leaf in given:
            if is_secret_class(leaf.cls):
                self._secret_leaves[leaf.cls] = leaf
            else:
                self.leaves[leaf.cls] = leaf
        self._section = section
        self._common: dict[Any, Shape] = {}
        self._aliases: dict[Any, Marked] = {}
        self._open_aliases: dict[Any, dict[tuple[str, ...], Marked]] = {}

    def shape(self, annotation: Any, scope: Scope) -> Shape:
        if type(annotation) is type and annotation in self.leaves:
            return self.leaves[annotation]
        if not _is_common(annotation):
            return self._special_form(annotation, scope)
        key = (getattr(annotation, "__origin__", None), annotation.__args__)
        if key not in self._common:
            self._common[key] = self._special_form(annotation, scope)
        return self._common[key]

    def _special_form(self, annotation: Any, scope: Scope) -> Shape:
        """The forms of `typing`, for which a program cannot give a codec."""
        if isinstance(annotation, str | typing.ForwardRef):
            return self._quoted(annotation, scope)
        if isinstance(annotation, Unresolved):
            leaf: Leaf | None = getattr(annotation, "_leaf", None)  # a dtype's needs no import until it is read
            return leaf or Unreadable(annotation.__name__, "its name is not defined when the program runs")
        if isinstance(annotation, typing.TypeVar):
            return scope.variables.get(annotation) or self.shape(_when_not_given(annotation), scope)
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin is typing.Annotated:
            return marked(self.shape(arguments[0], scope), scope.settled(arguments[1:]))
        if origin is typing.Union or origin is types.UnionType:
            return self._union(arguments, scope)
        if _form_name(origin) == "Literal":
            return _literal(arguments, scope)
        if _form_name(origin) in _QUALIFIERS:
            return self.shape(arguments[0] if arguments else Any, scope)
        return self._named(annotation, origin, arguments, scope)

    def _named(self, annotation: Any, origin: Any, arguments: tuple[Any, ...], scope: Scope) -> Shape:
        for known, leaf in self.leaves.items():
            if known is origin or known == annotation:
                return leaf
        if origin is Any or origin is object:
            return UNTYPED
        if _form_name(origin) == "LiteralString":
            return STR
        if isinstance(origin, typing.NewType):
            return self.shape(origin.__supertype__, scope)
        if is_alias(origin):
            return self._alias(origin, self._shapes(arguments, scope))
        if isinstance(origin, type):
            return self._class(annotation, origin, arguments, scope)
        if is_section_type(origin):
            return self._section(origin, ())
        return Unreadable(type_name(annotation))

    def _class(self, annotation: Any, cls: type, arguments: tuple[Any, ...], scope: Scope) -> Shape:
        if issubclass(cls, Config):
            return Keyed("Config", cls, UNTYPED, UNTYPED)
        if issubclass(cls, TargetBase):
            return Targeted(_class_at(0, arguments, scope))
        if cls is abc.Callable:  # type: ignore[comparison-overlap]
            return Named("Callable", None, _class_at(-1, arguments, scope))
        if cls is type:
            return _class_name_leaf(_class_at(0, arguments, scope))
        if cls is tuple and any(map(_unpacked, arguments)):
            return self._variadic(arguments, scope)
        if issubclass(cls, Enum):
            return enum_leaf(cls)
        if is_section_type(cls):
            return self._section(cls, self._shapes(arguments, scope)[: _written_count(cls, arguments)])
        if cls in _ITEMS or cls in _KEYED:
            return container_shape(cls, arguments, self._shapes(arguments, scope))
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return self._named_tuple(cls)
        if is_secret_class(cls):
            return marked(self._secret(annotation, cls, arguments, scope), [Secret])
        if leaf := standard_leaf(cls):
            return leaf
        if any(cls is found for found in scope.guarded):
            # A target takes plain data for a class that only type checkers see, whether or not it has been imported.
            return Unreadable(type_name(annotation))
        return Unreadable(type_name(annotation), cls=cls)

    def _shapes(self, arguments: tuple[Any, ...], scope: Scope) -> tuple[Shape, ...]:
        return tuple(self.shape(argument, scope) for argument in arguments if argument is not ...)

    def _union(self, arguments: tuple[Any, ...], scope: Scope) -> Shape:
        members = [member for member in arguments if scope.evaluate(member) not in (None, types.NoneType)]
        shape = union(_without_dtype_spellings([self.shape(member, scope) for member in members]))
        if len(members) < len(arguments):
            return nullable(shape)
        return shape

    def _quoted(self, annotation: str | typing.ForwardRef, scope: Scope) -> Shape:
        """A name in quotes may lead back to itself: `Json = int | list["Json"]`."""
        text = getattr(annotation, "__forward_arg__", annotation)
        key = (text, id(scope))
        if key in self._aliases:
            return self._aliases[key]
        loop = self._aliases[key] = Marked(Unreadable(str(text)), (), (), False)
        try:
            _close_loop(loop, self.shape(scope.evaluate(annotation), scope))
        finally:
            del self._aliases[key]
        return loop.inner

    def _alias(self, alias: Any, arguments: tuple[Shape, ...]) -> Shape:
        key = (alias, arguments)
        if key in self._aliases:
            return self._aliases[key]
        # Where a generic alias holds itself, its arguments are read afresh, so only their names can be equal.
        around, names = self._open_aliases.setdefault(alias, {}), tuple(argument.name for argument in arguments)
        if names in around:
            return around[names]
        if len(around) >= _MAX_EXPANSIONS:
            return Unreadable(alias.__name__, "its arguments grow without end")
        shape = self._aliases[key] = around[names] = Marked(Unreadable(alias.__name__), (), (), False)
        scope = Scope(alias, dict(zip(alias.__type_params__, arguments, strict=False)))
        scope[alias.__name__] = alias
        try:
            _close_loop(shape, self.shape(lazy_part(alias, "value"), scope))
        finally:
            del around[names]
        shape.name = shape.inner.name
        return shape

    def _named_tuple(self, cls: Any) -> Shape:
        if cls in self._aliases:
            return self._aliases[cls]
        annotations = next(filter(None, map(annotations_of, cls.__mro__)), {})
        loop = self._aliases[cls] = Marked(Unreadable(cls.__name__), (), (), False)  # it may hold itself
        try:
            fixed = [self.shape(annotations.get(name, Any), Scope(cls)) for name in cls._fields]
        finally:
            del self._aliases[cls]
        loop.inner = Items(cls.__name__, cls._make, fixed=fixed, names=cls._fields, defaults=cls._field_defaults)
        return loop.inner

    def _variadic(self, arguments: tuple[Any, ...], scope: Scope) -> Items:
        """A tuple with another unpacked in it: `tuple[int, *tuple[str, ...]]`."""
        fixed: list[Shape] = []
        repeats = None
        for argument in arguments:
            inner = _unpacked(argument)
            shape = self.shape(inner or argument, scope)
            if inner is None:
                fixed.append(shape)
            elif isinstance(shape, Items) and shape.fixed is not None:
                if shape.repeats is not None:
                    repeats = len(fixed) + shape.repeats
                fixed += shape.fixed
            else:
                repeats = len(fixed)
                fixed.append(shape.item if isinstance(shape, Items) else UNTYPED)
        names = [shape.name for shape in fixed]
        item: Shape = UNTYPED
        if repeats is not None:
            names[repeats] = f"*{names[repeats]}"
            item = union(list(dict.fromkeys(fixed[repeats:])))
        return Items(f"tuple[{', '.join(names)}]", tuple, item, fixed, repeats=repeats)

    def _secret(self, annotation: Any, cls: type, arguments: tuple[Any, ...], scope: Scope) -> Shape:
        from setpoint.schema.readers.pydantic_secrets import secret_shape  # it imports pydantic

        given = self._secret_leaves.get(annotation) or self._secret_leaves.get(cls)
        return given or secret_shape(cls, arguments, scope, self)


def _is_common(annotation: Any) -> bool:
    """`list[int]` and `str | None` mean the same in every scope, and a large schema repeats them many times."""
    if type(annotation) not in _PLAIN_GENERICS:
        return False
    return bool(annotation.__args__) and all(
        type(part) is type and part in _PLAIN_PARTS for part in annotation.__args__
    )


def _form_name(origin: Any) -> str | None:
    """Forms are told by name, since `typing_extensions` has its own of many."""
    return getattr(origin, "_name", None)


def _literal(arguments: tuple[Any, ...], scope: Scope) -> Shape:
    values = literal_values(arguments, scope)
    for value in values:
        if isinstance(value, Unresolved):
            return Unreadable(f"Literal[{value.__name__}]", "its name is not defined when the program runs")
    choices = {(type(value), value): value for value in values if value is not None}  # `1` is not `True`
    leaf = choice_leaf(choices.values())
    if any(value is None for value in values):
        return nullable(leaf)
    return leaf


def _close_loop(alias: Marked, value: Shape) -> None:
    """An alias may hold itself in a container or a section, but not as a mere member."""
    alias.inner = Unreadable(alias.name, "it is a member of itself") if has_member(value, alias) else value


def _class_name_leaf(base: type | None) -> Named:
    if base is None:
        return Named("type", object)
    return Named(f"type[{base.__name__}]", base)


def container_shape(origin: type, arguments: tuple[Any, ...], shapes: tuple[Shape, ...]) -> Shape:
    build = _ITEMS.get(origin) or _KEYED[origin]
    names = [shape.name for shape in shapes]
    if ... in arguments:
        names.append("...")
    name = f"{build.__name__}[{', '.join(names)}]" if names else build.__name__
    if origin in _KEYED:
        key, value = shapes if len(shapes) == 2 else (UNTYPED, UNTYPED)
        return Keyed(name, build, key, value)
    if origin is tuple and arguments and ... not in arguments:
        return Items(name, tuple, fixed=list(shapes))
    return Items(name, build, shapes[0] if shapes else UNTYPED)


def _without_dtype_spellings(members: list[Shape]) -> list[Shape]:
    """In the `DTypeLike` of NumPy and of JAX, text and classes are only other ways to give a dtype."""
    if len(members) < 3 or not {"numpy.dtype", "str", "type"} <= {member.name for member in members}:
        return members
    return [member for member in members if type(member) is Leaf and member is not STR]


def _class_at(index: int, arguments: tuple[Any, ...], scope: Scope) -> type | None:
    """The one class that a type argument names, if it does."""
    if not arguments:
        return None
    annotation = scope.evaluate(arguments[index])
    cls = typing.get_origin(annotation) or annotation
    if not isinstance(cls, type) or isinstance(cls, Unresolved) or cls in (Any, object, types.UnionType):
        return None
    return cls


def _unpacked(argument: Any) -> Any:
    """What `*X` or `Unpack[X]` unpacks, or None for any other argument."""
    if _form_name(typing.get_origin(argument)) == "Unpack":
        return typing.get_args(argument)[0]
    if getattr(argument, "__unpacked__", False) is True:
        return types.GenericAlias(tuple, argument.__args__)
    return None


def _written_count(cls: type, arguments: tuple[Any, ...]) -> int:
    """`Box[int]` gains the defaults of its other parameters, whose type variables are those of `Box`."""
    for index, (parameter, argument) in enumerate(zip(getattr(cls, "__parameters__", ()), arguments, strict=False)):
        if getattr(argument, "__parameters__", None) and argument is getattr(parameter, "__default__", None):
            return index
    return len(arguments)


def _when_not_given(variable: Any) -> Any:
    if hasattr(variable, "has_default") and variable.has_default():
        return lazy_part(variable, "default")
    return lazy_part(variable, "bound") or Any
