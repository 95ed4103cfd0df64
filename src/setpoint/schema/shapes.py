"""Shapes: a type, reduced to what reading and writing its values needs. Those with fields are in `sections`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.values.bases import RegistryBase


class Sentinel:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


REQUIRED = Sentinel("required")
OMITTED = Sentinel("omitted")  # no default that we can name: the class computes one, or does without
FAILED = Sentinel("failed")  # stands for a value whose mistake is already reported


def is_tyro_missing(value: object) -> bool:
    """Whether it is tyro's `MISSING` or `MISSING_NONPROP`, which only a program that has imported tyro can hold."""
    kind = type(value)
    return kind.__name__.endswith("MissingType") and kind.__module__.startswith("tyro.")


CLASS_KEY = "_target_"  # in a section, it names a subclass or a member of the union
OTHERS_KEY = "_others_"  # in a parser's config, the attributes that a custom action sets, but no argument declares
TARGET_KEYS = ("_target_", "_component_")  # the second is torchtune's


class Shape:
    name = "Any"

    def alternatives(self) -> Iterator[Shape]:
        """The bare shapes that a value may have, without the optional and annotated wrapping."""
        yield self

    def child(self, key: str) -> tuple[str, Shape] | None:
        """The proper spelling and the shape of what `key` names inside this shape."""
        return None

    def offered_child(self, key: str) -> tuple[str, Shape] | None:
        """As `child`, through wrappers and unions. The first alternative that has the key gives it."""
        for alternative in self.alternatives():
            if child := alternative.child(key):
                return child
        return None

    def shape_of(self, key: str) -> Shape:
        """UNTYPED where this shape has no such key."""
        child = self.child(key)
        if child is None:
            return UNTYPED
        return child[1]

    def spelling_of(self, key: str) -> str:
        """The key itself where this shape has no such key."""
        child = self.child(key)
        if child is None:
            return key
        return child[0]


class Untyped(Shape):
    def child(self, key: str) -> tuple[str, Shape] | None:
        return key, self


UNTYPED = Untyped()


class Unreadable(Shape):
    """A type that no text can give. Its field keeps its default, and setting it is the error."""

    def __init__(self, name: str, reason: str = "", cls: type | None = None) -> None:
        self.name = name
        self.cls = cls
        self.reason = reason


class Leaf(Shape):
    """A type that is read from one piece of text, and written back as one."""

    def __init__(
        self,
        name: str,
        cls: Any,
        parse: Callable[[str], Any],
        format: Callable[[Any], Any],
        expects: str = "",
        choices: tuple[Any, ...] = (),
        *,
        parse_data: Callable[[Any], Any] | None = None,
    ) -> None:
        self.name = name
        self.cls = cls
        self.parse = parse
        self.format = format
        self.expects = expects or f"a `{name}`"
        self.choices = choices
        self.parse_data = parse_data  # reads a list, a dict or a `Tagged`, where the type may be written as one
        self.is_given = False  # by the program, in `types=`
        # Only an argument's `type` has it. It tells whether two values differ only in their types.
        self.is_alike: Callable[[Any, Any], bool] | None = None

    @property
    def reads_like_flag(self) -> bool:
        """By an argument's `type`, so a mapping does not merge with the default."""
        return self.is_alike is not None

    @property
    def is_path(self) -> bool:
        return isinstance(self.cls, type) and issubclass(self.cls, PathLike)

    def holds(self, value: object) -> bool:
        """Whether a Python object already is a value of this type."""
        if self.choices:
            return any(type(choice) is type(value) and choice == value for choice in self.choices)
        if not (isinstance(self.cls, type) and isinstance(value, self.cls)):
            return False
        return (type(value) is bool) == (self.cls is bool)  # `True` is an int to Python, but not here


class Named(Leaf):
    """A function or a class, written as its dotted name. With `base`, it is that class or a subclass of it.

    `returns` is the class that a function is declared to give.
    """

    def __init__(self, name: str, base: type | None, returns: type | None = None) -> None:
        if base is None:
            kind = "a function or a class"
        elif base is object:
            kind = "a class"
        else:
            kind = f"a `{base.__name__}` class"
        super().__init__(name, None, str, str, f"the dotted name of {kind}")
        self.base = base
        self.returns = returns

    def holds(self, value: object) -> bool:
        if self.base is None:
            return callable(value)
        if not isinstance(value, type):
            return False
        return getattr(self.base, "_is_protocol", False) or issubclass(value, self.base)


class Wrapper(Shape):
    def __init__(self, inner: Shape, name: str) -> None:
        self.inner = inner
        self.name = name

    def alternatives(self) -> Iterator[Shape]:
        return self.inner.alternatives()


REMOVED = Wrapper(UNTYPED, "removed")  # of a key that is ignored


class Nullable(Wrapper):
    def __init__(self, inner: Shape) -> None:
        super().__init__(inner, f"{inner.name} | None")

    def around(self, inner: Shape) -> Nullable:
        return Nullable(inner)


class Marked(Wrapper):
    """A shape with `Annotated` markers, or `annotated-types` bounds."""

    def __init__(self, inner: Shape, markers: tuple[Any, ...], bounds: tuple[Any, ...], secret: bool) -> None:
        super().__init__(inner, inner.name)
        self.markers = markers
        self.bounds = bounds
        self.secret = secret

    def around(self, inner: Shape) -> Marked:
        """The same markers on another shape."""
        return Marked(inner, self.markers, self.bounds, self.secret)


class Either(Shape):
    def __init__(self, members: list[Shape], name: str = "") -> None:
        self.members = members
        self.name = name or " | ".join(member.name for member in members)

    def alternatives(self) -> Iterator[Shape]:
        for member in self.members:
            yield from member.alternatives()


class Unknown(Either):
    """A type of which only the name is known. Any value passes as plain data, unchecked.

    `UNTYPED` is a declaration that any value will do. This is the lack of one that can be read.
    """

    def __init__(self, name: str) -> None:
        super().__init__([UNTYPED], name)

    def child(self, key: str) -> tuple[str, Shape] | None:
        return key, UNTYPED


class Items(Shape):
    """A list, set or tuple.

    `fixed` gives each position of a tuple its own shape. If one of those positions may repeat any number of times,
    `repeats` is its index. A named tuple also has `names`, and `defaults` by name.
    """

    def __init__(
        self,
        name: str,
        build: Callable[[Any], Any],
        item: Shape = UNTYPED,
        fixed: list[Shape] | None = None,
        *,
        repeats: int | None = None,
        names: tuple[str, ...] = (),
        defaults: dict[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.build = build
        self.item = item
        self.fixed = fixed
        self.repeats = repeats
        self.names = names
        self.defaults = defaults or {}

    def at(self, index: int) -> Shape:
        """The shape at a position, as far as that is known without the length."""
        fixed = self.fixed or []
        if self.repeats is not None:
            return fixed[index] if 0 <= index < self.repeats else self.item
        return fixed[index] if -len(fixed) <= index < len(fixed) else self.item

    def shapes_for(self, length: int) -> list[Shape] | None:
        """The shape of each item, or None if there cannot be that many."""
        if self.fixed is None:
            return [self.item] * length
        shapes = list(self.fixed)
        if self.repeats is not None:
            shapes[self.repeats : self.repeats + 1] *= length - len(shapes) + 1
        return shapes if len(shapes) == length else None

    def child(self, key: str) -> tuple[str, Shape] | None:
        for position, name in enumerate(self.names):
            if fold(name) == fold(key):
                return str(position), self.at(position)
        index = as_index(key)
        if index is None:
            return None
        return str(index), self.at(index)


class Keyed(Shape):
    """A dict."""

    def __init__(self, name: str, build: Callable[[Any], Any], key: Shape, value: Shape) -> None:
        self.name = name
        self.build = build
        self.key = key
        self.value = value

    def child(self, key: str) -> tuple[str, Shape] | None:
        if not isinstance(self.key, Leaf) or self.key.cls is str:
            return key, self.value
        try:
            plain = self.key.format(self.key.parse(key))
        except Exception:  # the decoder reports a key that does not fit
            return key, self.value
        if isinstance(plain, bool):
            return str(plain).lower(), self.value
        return str(plain), self.value


ANY_LIST = Items("list", list)
ANY_DICT = Keyed("dict", dict, UNTYPED, UNTYPED)


class Targeted(Shape):
    """A `Target`. Its keys are known only once its callable is.

    Subclasses of `base` may be named without `allow_targets`. With `enforces_base`, any other class is a mistake.
    """

    def __init__(self, base: type | None, registry: RegistryBase | None = None, *, enforces_base: bool = True) -> None:
        self.base = base
        self.registry = registry
        self.enforces_base = enforces_base
        self.key = registry._key if registry else "_target_"
        self.name = f"Target[{base.__name__}]" if base else "Target"
        if registry and registry._members:
            self.name += "{" + ",".join(registry._members) + "}"

    def child(self, key: str) -> tuple[str, Shape] | None:
        if self._is_head(key):
            return self.key, NAME
        return key, UNTYPED

    def _is_head(self, key: str) -> bool:
        if self.registry:
            return fold(key) == fold(self.key)
        return key in TARGET_KEYS

    def name_of(self, member: object) -> str | None:
        """Its name in the registry, if there is one and it has this member."""
        if not self.registry:
            return None
        return next((name for name, known in self.registry._members.items() if known is member), None)


NAME = Leaf("str", str, str, str, "a name")


def wrappers(shape: Shape) -> Iterator[Wrapper]:
    while isinstance(shape, Wrapper):
        yield shape
        shape = shape.inner


def unmarked(shape: Shape) -> Shape:
    while isinstance(shape, Marked):
        shape = shape.inner
    return shape


def is_optional(shape: Shape) -> bool:
    return isinstance(unmarked(shape), Nullable)


def nullable(shape: Shape) -> Shape:
    if shape is UNTYPED or is_optional(shape):
        return shape
    return Nullable(shape)


def as_index(key: str) -> int | None:
    if key.removeprefix("-").isdecimal() and len(key) < 19:
        return int(key)
    return None
