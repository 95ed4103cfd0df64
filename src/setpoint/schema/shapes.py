"""Shapes: a type, reduced to what reading and writing its values needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.values.bases import Holder, RegistryBase


class Sentinel:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


REQUIRED = Sentinel("required")
OMITTED = Sentinel("omitted")  # no default that we can name: the class computes one, or does without
FAILED = Sentinel("failed")  # stands for a value whose mistake is already reported

CLASS_KEY = "_target_"  # in a section, it names a subclass or a member of the union
TARGET_KEYS = ("_target_", "_component_")  # the second is torchtune's


class Shape:
    name = "Any"

    def alternatives(self) -> Iterator[Shape]:
        """The bare shapes that a value may have, without the optional and annotated wrapping."""
        yield self

    def child(self, key: str) -> tuple[str, Shape] | None:
        """The proper spelling and the shape of what `key` names inside this shape."""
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

    @property
    def is_path(self) -> bool:
        return isinstance(self.cls, type) and issubclass(self.cls, PathLike)

    def holds(self, value: object) -> bool:
        """Whether a Python object already is a value of this type."""
        if self.choices:
            return any(type(choice) is type(value) and choice == value for choice in self.choices)
        return (
            isinstance(self.cls, type) and isinstance(value, self.cls) and (type(value) is bool) == (self.cls is bool)
        )


class Named(Leaf):
    """A function or a class, written as its dotted name. With `base`, it is that class or a subclass of it.

    `returns` is the class that a function is declared to give.
    """

    def __init__(self, name: str, base: type | None, returns: type | None = None) -> None:
        kind = (
            "a function or a class" if base is None else "a class" if base is object else f"a `{base.__name__}` class"
        )
        super().__init__(name, None, str, str, f"the dotted name of {kind}")
        self.base = base
        self.returns = returns

    def holds(self, value: object) -> bool:
        if self.base is None:
            return callable(value)
        return isinstance(value, type) and (getattr(self.base, "_is_protocol", False) or issubclass(value, self.base))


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


class Marked(Wrapper):
    """A shape with `Annotated` markers, or `annotated-types` bounds."""

    def __init__(self, inner: Shape, markers: tuple[Any, ...], bounds: tuple[Any, ...], secret: bool) -> None:
        super().__init__(inner, inner.name)
        self.markers = markers
        self.bounds = bounds
        self.secret = secret


class Either(Shape):
    def __init__(self, members: list[Shape], name: str = "") -> None:
        self.members = members
        self.name = name or " | ".join(member.name for member in members)

    def alternatives(self) -> Iterator[Shape]:
        for member in self.members:
            yield from member.alternatives()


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
        index = next((index for index, name in enumerate(self.names) if fold(name) == fold(key)), as_index(key))
        return None if index is None else (str(index), self.at(index))


class Keyed(Shape):
    """A dict."""

    def __init__(self, name: str, build: Callable[[Any], Any], key: Shape, value: Shape) -> None:
        self.name = name
        self.build = build
        self.key = key
        self.value = value

    def child(self, key: str) -> tuple[str, Shape] | None:
        if isinstance(self.key, Leaf) and self.key.cls is not str:
            try:
                plain = self.key.format(self.key.parse(key))
                return str(plain).lower() if isinstance(plain, bool) else str(plain), self.value
            except Exception:  # the decoder reports a key that does not fit
                return key, self.value
        return key, self.value


ANY_LIST = Items("list", list)
ANY_DICT = Keyed("dict", dict, UNTYPED, UNTYPED)


class Field:
    __slots__ = ("aliases", "default", "factory", "help", "name", "shape", "stored")

    def __init__(
        self, name: str, shape: Shape, default: Any = REQUIRED, factory: Callable[[], Any] | None = None
    ) -> None:
        self.name = name
        self.shape = shape
        self.default = default  # OMITTED when there is a factory
        self.factory = factory
        self.help: str | None = None
        self.aliases: tuple[str, ...] = ()
        self.stored: str | None = name  # the attribute of an instance that holds it


class Section(Shape):
    """A class or function with named fields."""

    def __init__(self, name: str, owner: Any) -> None:
        self.name = name
        self.owner = owner
        self.fields: dict[str, Field] = {}
        self.computed: set[str] = set()  # declared, but never set from outside
        self.extra: Shape | None = None  # the shape of any other key, where others are allowed
        self.build: Callable[[dict[str, Any]], Any] = lambda values: owner(**values)
        self.inline: Field | None = None  # the field that takes the keys which no other does
        self.parts: tuple[Section, ...] = ()  # the classes whose fields it joins. Its object is a tuple of theirs.
        self.validates = False  # its class checks every field itself, and fills in the defaults
        # Brings the class's other ways of being written to a mapping of its fields, and leaves such a mapping as it is.
        # Its second argument opens a Python container or a word such as `[1, 2]`.
        self.respell: Callable[[Node, Callable[[Node], Node]], Node] | None = None
        self.rules: list[Any] | None = None  # for its old keys, once `renames` has worked them out
        self._folded: dict[str, list[Field]] | None = None

    def matches(self, key: str) -> list[Field]:
        if (field := self.fields.get(key)) and field is not self.inline:
            return [field]
        if self._folded is None:
            folded: dict[str, list[Field]] = {}
            for field in self.fields.values():
                for spelling in {fold(name) for name in (field.name, *field.aliases)}:
                    folded.setdefault(spelling, []).append(field)
            self._folded = folded
        return [field for field in self._folded.get(fold(key), []) if field is not self.inline]

    def child(self, key: str) -> tuple[str, Shape] | None:
        fields = self.matches(key)
        if len(fields) == 1:
            return fields[0].name, fields[0].shape
        if self.inline and not fields:
            return next(filter(None, (option.child(key) for option in self.inline.shape.alternatives())), None)
        return (key, self.extra) if self.extra and not fields else None

    def spliced(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values as a file has them: those of the inline field stand beside the others."""
        if self.inline is None or self.inline.name not in values:
            return values
        inner = values[self.inline.name]
        inner = inner.section.spliced(inner.values) if isinstance(inner, Draft) else inner
        inner = inner._contents() if isinstance(inner, Holder) else inner
        rest = {name: value for name, value in values.items() if name != self.inline.name}
        return rest | inner if isinstance(inner, dict) else rest if inner is None else values

    def holds(self, value: object) -> bool:
        """Whether a Python object is an instance of the class. A TypedDict has none to tell apart."""
        owner = self.owner
        return isinstance(owner, type) and not issubclass(owner, dict) and isinstance(value, owner)


class Variants(Shape):
    """A union of sections, told apart by the `Literal` field `tag`."""

    def __init__(self, tag: str, selector: Leaf, members: list[tuple[Any, Section]]) -> None:
        self.tag = tag
        self.selector = selector
        self.members = members
        self.sections = list(dict.fromkeys(section for _, section in members))
        self.name = " | ".join(section.name for section in self.sections)

    def member(self, value: object) -> Section | None:
        return next((section for choice, section in self.members if choice == value), None)

    def child(self, key: str) -> tuple[str, Shape] | None:
        if fold(key) == fold(self.tag):
            return self.tag, self.selector
        return next(filter(None, (section.child(key) for section in self.sections)), None)


class Call(Section):
    """The parameters of a target's callable."""

    def __init__(self, name: str, owner: Any) -> None:
        super().__init__(name, owner)
        self.required: list[str] = []
        self.positional: list[str] = []
        self.positional_only: list[str] = []
        self.variadic: Shape | None = None  # of `*args`

    def positional_shape(self, count: int) -> Items:
        """The shape of an `_args_` with this many items."""
        shapes = [self.fields[name].shape for name in self.positional[:count]]
        return Items("list", list, fixed=shapes + [self.variadic or UNTYPED] * (count - len(shapes)))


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
        self.name += "{" + ",".join(registry._members) + "}" if registry and registry._members else ""

    def child(self, key: str) -> tuple[str, Shape] | None:
        is_head = fold(key) == fold(self.key) if self.registry else key in TARGET_KEYS
        return (self.key, NAME) if is_head else (key, UNTYPED)

    def name_of(self, member: object) -> str | None:
        return (
            next((name for name, known in self.registry._members.items() if known is member), None)
            if self.registry
            else None
        )


NAME = Leaf("str", str, str, str, "a name")


class Draft:
    """A section's decoded values, before its class has seen them."""

    __slots__ = ("node", "path", "section", "values")

    def __init__(self, section: Section, values: dict[str, Any], node: MappingNode, path: KeyPath) -> None:
        self.section = section
        self.values = values
        self.node = node
        self.path = path

    def passed(self) -> list[str]:
        """The fields that the class is given. One that fills in its own defaults can tell which were not set."""
        values, given = self.values, self.node.entries
        return [name for name in values if not self.section.validates or name in given or type(values[name]) is Draft]


def as_index(key: str) -> int | None:
    return int(key) if key.removeprefix("-").isdecimal() and len(key) < 19 else None
