"""Turns annotations into shapes, once for each schema."""

from __future__ import annotations

import collections
import sys
import types
import typing
from collections import abc
from enum import Enum, Flag
from functools import lru_cache
from typing import Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.annotations import Scope, Unresolved, annotations_of, is_secret_class, lazy_part
from setpoint.schema.leaves import BASIC, STR, choice_leaf
from setpoint.schema.queries import follow, is_optional, sections_of
from setpoint.schema.sections import fill, is_section_class
from setpoint.schema.shapes import (
    UNTYPED,
    Call,
    Either,
    Items,
    Keyed,
    Leaf,
    Marked,
    Named,
    Nullable,
    Section,
    Shape,
    Targeted,
    Unreadable,
    Variants,
)
from setpoint.schema.traits import Traits
from setpoint.values.bases import RegistryBase, TargetBase, is_subclass
from setpoint.values.config import Config
from setpoint.values.markers import Secret

Codecs = abc.Mapping[Any, tuple[abc.Callable[[str], Any], abc.Callable[[Any], Any]]]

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
_QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly")


def catalog_of(schema: Any, codecs: Codecs | None = None) -> Catalog:
    pairs = []
    for cls, pair in (codecs or {}).items():
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))):
            raise TypeError(f"types= maps each type to a (parse, format) pair, but has {pair!r} for {cls!r}")
        pairs.append((cls, *pair))
    return _cached_catalog(schema, tuple(pairs))


class Catalog:
    """The shapes of one schema. It is shared between loads, so what it says of the schema never changes.

    The shapes of other classes and callables are worked out on demand and cached, but say nothing about the schema.
    """

    def __init__(self, schema: Any, codecs: tuple[tuple[Any, ...], ...] = ()) -> None:
        self.schema = schema
        self.codecs = codecs
        given = {cls: _given_leaf(cls, parse, format) for cls, parse, format in codecs}
        # These serve values in untyped places too, where nothing would mask a secret.
        self.leaves = BASIC | {cls: leaf for cls, leaf in given.items() if not is_secret_class(cls)}
        self._secret_leaves = {cls: leaf for cls, leaf in given.items() if cls not in self.leaves}
        self._sections: dict[Any, Section] = {}
        self._common: dict[Any, Shape] = {}
        self._calls: dict[Any, Call] = {}
        self._aliases: dict[Any, Marked] = {}
        self.is_lazy = is_dict_config(schema)  # its object works out references when they are read
        self.root = self._root(schema)
        named = self.root.parts[0].owner if isinstance(self.root, Section) and self.root.parts else schema
        self.module: str | None = getattr(getattr(named, "func", named), "__module__", None)
        self.traits = Traits([self.root])
        self._wider_traits: dict[frozenset[Section], Traits] = {}
        if self.traits.has_renames:
            from setpoint.schema.renames import check_renames

            check_renames(self.traits.sections)

    def with_root(self, root: Shape) -> Catalog:
        """A catalog with the same codecs, for a shape that no annotation spells."""
        other = object.__new__(Catalog)
        vars(other).update(vars(self), root=root, traits=Traits([root]), _wider_traits={})
        return other

    def traits_with(self, sections: frozenset[Section]) -> Traits:
        """The traits of a config that also uses these callables and subclasses."""
        if sections not in self._wider_traits:
            self._wider_traits[sections] = Traits([self.root, *sections])
        return self._wider_traits[sections]

    def spelt(self, keys: abc.Iterable[KeyPath]) -> list[KeyPath]:
        """The keys in their fields' spelling, as far as the schema declares them."""
        return [(self.declared(key) or (key,))[0] for key in keys]

    def declared(self, path: KeyPath, within: Shape | None = None) -> tuple[KeyPath, Shape] | None:
        """Today's spelling and the shape of a key, by the types alone. Old names count too."""
        shape = within or self.root
        if self.traits.has_renames:
            from setpoint.schema.renames import route

            now, reached, taken = route(shape, path)
            if taken:
                return (now, reached) if reached else None
        return follow(shape, path)

    def shape_at(self, path: KeyPath) -> Shape:
        """The declared shape of a key, or UNTYPED if there is no such key."""
        found = self.declared(path)
        return found[1] if found else UNTYPED

    def _root(self, schema: Any) -> Shape:
        if schema is dict or self.is_lazy or is_subclass(schema, Config):
            return UNTYPED
        if isinstance(schema, tuple) or typing.get_origin(schema) is tuple:
            from setpoint.schema.joined_sections import joined

            return joined(schema if isinstance(schema, tuple) else typing.get_args(schema), self)
        shape = self.shape(schema, Scope(schema))
        if all(isinstance(alternative, Section | Variants | Keyed | Targeted) for alternative in shape.alternatives()):
            return shape
        if isinstance(shape, Unreadable) and callable(schema):
            return self.section(schema)
        raise TypeError(
            f"expected a dataclass, an attrs class, a pydantic model, a TypedDict, dict or a function, not {schema!r}"
        )

    def section(self, owner: Any, arguments: tuple[Shape, ...] = ()) -> Section:
        key = (owner, arguments)
        if key not in self._sections:
            known = len(self._sections)
            self._sections[key] = Section(type_name(owner), owner)  # known before it is filled: it may hold itself
            try:
                fill(self._sections[key], arguments, self)
            except BaseException:
                # The next load must fail in the same way, and not find half a section.
                for unfinished in list(self._sections)[known:]:
                    del self._sections[unfinished]
                raise
        return self._sections[key]

    def call(self, function: Any) -> Call:
        if function not in self._calls:
            from setpoint.schema.signatures import fill_call

            call = Call(type_name(function), function)
            fill_call(call, self)
            self._calls[function] = call
        return self._calls[function]

    def shape(self, annotation: Any, scope: Scope) -> Shape:
        if type(annotation) is type and annotation in self.leaves:
            return self.leaves[annotation]
        # `list[int]` and `str | None` mean the same in every scope, and a large schema repeats them many times.
        parts = getattr(annotation, "__args__", None) if type(annotation) in _PLAIN_GENERICS else None
        if parts and all(type(part) is type and (part in BASIC or part is types.NoneType) for part in parts):
            key = (getattr(annotation, "__origin__", None), parts)
            if key not in self._common:
                self._common[key] = self._composite(annotation, scope)
            return self._common[key]
        return self._composite(annotation, scope)

    def _composite(self, annotation: Any, scope: Scope) -> Shape:
        if isinstance(annotation, str | typing.ForwardRef):
            return self._quoted(annotation, scope)
        if isinstance(annotation, Unresolved):
            leaf: Leaf | None = getattr(annotation, "_leaf", None)  # a dtype's needs no import until it is read
            return leaf or Unreadable(annotation.__name__, "its name is not defined when the program runs")
        if isinstance(annotation, typing.TypeVar):
            return scope.variables.get(annotation) or self.shape(_when_not_given(annotation), scope)
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin is typing.Annotated:
            return self.marked(self.shape(arguments[0], scope), scope.settled(arguments[1:]))
        if origin is typing.Union or origin is types.UnionType:
            members = [member for member in arguments if scope.evaluate(member) not in (None, types.NoneType)]
            shape = union(_without_dtype_spellings([self.shape(member, scope) for member in members]))
            return nullable(shape) if len(members) < len(arguments) else shape
        if getattr(origin, "_name", None) == "Literal":
            leaf = choice_leaf(argument for argument in scope.settled(arguments) if argument is not None)
            return nullable(leaf) if None in arguments else leaf
        if getattr(origin, "_name", None) in _QUALIFIERS:
            return self.shape(arguments[0] if arguments else Any, scope)
        return self._named(annotation, origin, arguments, scope)

    def _quoted(self, annotation: str | typing.ForwardRef, scope: Scope) -> Shape:
        """A name in quotes may lead back to itself: `Json = int | list["Json"]`."""
        text = getattr(annotation, "__forward_arg__", annotation)
        key = (text, id(scope))
        if key in self._aliases:
            return self._aliases[key]
        loop = self._aliases[key] = Marked(Unreadable(str(text)), (), (), False)
        try:
            loop.inner = self.shape(scope.evaluate(annotation), scope)
        finally:
            del self._aliases[key]
        return loop.inner

    def _named(self, annotation: Any, origin: Any, arguments: tuple[Any, ...], scope: Scope) -> Shape:
        def given() -> tuple[Shape, ...]:
            return tuple(self.shape(argument, scope) for argument in arguments if argument is not ...)

        for known, leaf in self.leaves.items():
            if known is origin or known == annotation:
                return leaf
        if origin is Any or origin is object:
            return UNTYPED
        if getattr(origin, "_name", None) == "LiteralString":
            return STR
        if isinstance(origin, typing.NewType):
            return self.shape(origin.__supertype__, scope)
        if type(origin).__name__ == "TypeAliasType":
            return self._alias(origin, given())
        if not isinstance(origin, type):
            return Unreadable(type_name(annotation))
        if is_subclass(origin, Config):
            return Keyed("Config", origin, UNTYPED, UNTYPED)
        if is_subclass(origin, TargetBase):
            return Targeted(_class_of(scope.evaluate(arguments[0])) if arguments else None)
        if origin is abc.Callable:
            return Named("Callable", None, _class_of(scope.evaluate(arguments[-1])) if arguments else None)
        if origin is type:
            base = _class_of(scope.evaluate(arguments[0])) if arguments else None
            return Named(f"type[{base.__name__}]" if base else "type", base or object)
        if origin is tuple and any(map(_unpacked, arguments)):
            return self._variadic(arguments, scope)
        if issubclass(origin, Flag):
            from setpoint.schema.flags import flag_leaf

            return flag_leaf(origin)
        if issubclass(origin, Enum):
            return choice_leaf(origin, origin)
        if is_section_class(origin):
            return self.section(origin, given()[: _written_count(origin, arguments)])
        if origin in _ITEMS or origin in _KEYED:
            return _container(origin, arguments, given())
        if issubclass(origin, tuple) and hasattr(origin, "_fields"):
            cls: Any = origin
            annotations = next(filter(None, map(annotations_of, cls.__mro__)), {})
            fixed = [self.shape(annotations.get(name, Any), Scope(cls)) for name in cls._fields]
            return Items(cls.__name__, cls._make, fixed=fixed, names=cls._fields, defaults=cls._field_defaults)
        if is_secret_class(origin):
            from setpoint.schema.secret_types import secret_shape

            codec = self._secret_leaves.get(annotation) or self._secret_leaves.get(origin)
            return self.marked(codec or secret_shape(origin, arguments, scope, self), [Secret])
        from setpoint.schema.standard import standard_leaf

        # A target takes plain data for a class that only type checkers see, whether or not it happens to be imported.
        is_guarded = any(origin is found for found in scope.guarded)
        return standard_leaf(origin) or Unreadable(type_name(annotation), cls=None if is_guarded else origin)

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
                repeats = repeats if shape.repeats is None else len(fixed) + shape.repeats
                fixed += shape.fixed
            else:
                repeats = len(fixed)
                fixed.append(shape.item if isinstance(shape, Items) else UNTYPED)
        names = [f"*{shape.name}" if index == repeats else shape.name for index, shape in enumerate(fixed)]
        item = UNTYPED if repeats is None else union(list(dict.fromkeys(fixed[repeats:])))
        return Items(f"tuple[{', '.join(names)}]", tuple, item, fixed, repeats=repeats)

    def _alias(self, alias: Any, arguments: tuple[Shape, ...]) -> Shape:
        key = (alias, arguments)
        if key not in self._aliases:
            shape = self._aliases[key] = Marked(Unreadable(alias.__name__), (), (), False)  # it may hold itself
            scope = Scope(alias, dict(zip(alias.__type_params__, arguments, strict=False)))
            scope[alias.__name__] = alias
            shape.inner = self.shape(lazy_part(alias, "value"), scope)
            shape.name = shape.inner.name
        return self._aliases[key]

    def marked(self, inner: Shape, markers: abc.Sequence[Any]) -> Shape:
        secret = any(marker is Secret or isinstance(marker, Secret) for marker in markers)
        for registry in (marker for marker in markers if isinstance(marker, RegistryBase)):
            inner = _from_registry(inner, registry)
        bounds: tuple[Any, ...] = ()
        if "annotated_types" in sys.modules:
            from setpoint.schema.bounds import bounds_among

            bounds = tuple(bounds_among(markers))
        return Marked(inner, tuple(markers), bounds, secret) if markers else inner


_cached_catalog = lru_cache(maxsize=64)(Catalog)


def is_dict_config(schema: object) -> bool:
    return "omegaconf" in sys.modules and schema is getattr(sys.modules["omegaconf"], "DictConfig", Catalog)


def _given_leaf(cls: Any, parse: abc.Callable[[Any], Any], format: abc.Callable[[Any], Any]) -> Leaf:
    def parse_data(data: Any) -> Any:
        from setpoint.schema.given_codecs import parse_container

        return parse_container(parse, data)

    return Leaf(type_name(cls), cls, parse, format, parse_data=None if cls in BASIC else parse_data)


def _without_dtype_spellings(members: list[Shape]) -> list[Shape]:
    """In the `DTypeLike` of NumPy and of JAX, text and classes are only other ways to give a dtype."""
    if len(members) < 3 or not {"numpy.dtype", "str", "type"} <= {member.name for member in members}:
        return members
    return [member for member in members if type(member) is Leaf and member is not STR]


def _class_of(annotation: Any) -> type | None:
    """The one class that an annotation names, if it does."""
    cls = typing.get_origin(annotation) or annotation
    is_class = isinstance(cls, type) and cls not in (Any, object, types.UnionType)
    return cls if is_class and not isinstance(cls, Unresolved) else None


def _unpacked(argument: Any) -> Any:
    """What `*X` or `Unpack[X]` unpacks, or None for any other argument."""
    if getattr(typing.get_origin(argument), "_name", None) == "Unpack":
        return typing.get_args(argument)[0]
    return types.GenericAlias(tuple, argument.__args__) if getattr(argument, "__unpacked__", False) is True else None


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


def _from_registry(shape: Shape, registry: RegistryBase) -> Shape:
    if isinstance(shape, Nullable):
        return Nullable(_from_registry(shape.inner, registry))
    if not isinstance(shape, Targeted):
        raise TypeError(
            f"a Registry goes with a Target, as in `Annotated[Target[Model], registry]`, not `{shape.name}`"
        )
    return Targeted(shape.base, registry)


def type_name(annotation: Any) -> str:
    if typing.get_args(annotation):
        return repr(annotation).replace("typing.", "").replace("collections.abc.", "")
    named = getattr(annotation, "func", annotation)  # a partial has no name of its own
    return str(getattr(named, "__name__", None) or type(named).__name__)


def nullable(shape: Shape) -> Shape:
    return shape if shape is UNTYPED or is_optional(shape) else Nullable(shape)


def union(members: list[Shape]) -> Shape:
    optional = any(isinstance(member, Nullable) for member in members)
    members = [member.inner if isinstance(member, Nullable) else member for member in members]
    grouped = [member for member in members if _only_sections(member)]
    sections = list(dict.fromkeys(section for member in grouped for section in sections_of(member)))
    if len(sections) > 1 and (variants := _variants(sections)):
        members = [variants, *(member for member in members if member not in grouped)]
    shape = members[0] if len(members) == 1 else Either(members)
    return nullable(shape) if optional else shape


def _only_sections(shape: Shape) -> bool:
    """Whether this is a section or a union of them, perhaps behind an alias."""
    if isinstance(shape, Marked):
        return not (shape.secret or shape.bounds) and _only_sections(shape.inner)
    return isinstance(shape, Section | Variants)


def _variants(sections: list[Section]) -> Variants | None:
    """Find the `Literal` field whose value tells the sections apart."""
    for tag in sections[0].fields:
        members = [(choice, section) for section in sections for choice in _choices(section, tag)]
        choices = [choice for choice, _ in members]
        if len(set(choices)) == len(choices) and len({section for _, section in members}) == len(sections):
            return Variants(tag, choice_leaf(choices), members)
    return None


def _choices(section: Section, name: str) -> list[Any]:
    shapes = section.fields[name].shape.alternatives() if name in section.fields else ()
    # A `str` or an `int` that metadata limits to choices is no tag.
    return [
        choice for shape in shapes if isinstance(shape, Leaf) and shape.cls not in BASIC for choice in shape.choices
    ]


def _container(origin: type, arguments: tuple[Any, ...], shapes: tuple[Shape, ...]) -> Shape:
    build = _ITEMS.get(origin) or _KEYED[origin]
    names = [shape.name for shape in shapes] + ["..."] * (... in arguments)
    name = f"{build.__name__}[{', '.join(names)}]" if names else build.__name__
    if origin in _KEYED:
        key, value = shapes if len(shapes) == 2 else (UNTYPED, UNTYPED)
        return Keyed(name, build, key, value)
    if origin is tuple and arguments and ... not in arguments:
        return Items(name, tuple, fixed=list(shapes))
    return Items(name, build, shapes[0] if shapes else UNTYPED)
