"""The shapes that have named fields, and the draft of such a shape's values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Items, Leaf, Marked, Shape, Wrapper, nullable, wrappers
from setpoint.values.bases import Holder
from setpoint.values.markers import Inline


class Field:
    __slots__ = (
        "aliases",
        "default",
        "factory",
        "flags",
        "help",
        "is_positional",
        "name",
        "own_flags",
        "shape",
        "stored",
    )

    def __init__(
        self,
        name: str,
        shape: Shape,
        default: Any = REQUIRED,
        factory: Callable[[], Any] | None = None,
        *,
        help: str | None = None,
    ) -> None:
        self.name = name
        self.shape = shape
        self.default = OMITTED if factory else default
        self.factory = factory
        self.help = help
        self.aliases: tuple[str, ...] = ()  # further keys
        self.flags: tuple[str, ...] = ()  # further flags, whole and with their dashes: `-b`, `--bs`
        self.is_positional = False
        self.own_flags: tuple[str, ...] | None = None  # a parser's, where the field's key is no flag of the program
        self.stored: str | None = name  # the attribute of an instance that holds it

    def fresh_default(self) -> Any:
        """A factory is called again."""
        return self.factory() if self.factory else self.default


# Keys of which at most one may be chosen, and whether one must be.
Exclusion = tuple[list[KeyPath], bool]


class Section(Shape):
    """Named fields. A name and the fields are enough: with no class or function behind it, its object is a dict.

    Args:
        owner: What declares the fields, if anything does. One that can be called builds the object.
        extra: The shape of any other key. With one, the section is open.
    """

    def __init__(
        self, name: str, owner: Any = None, *, fields: Iterable[Field] = (), extra: Shape | None = None
    ) -> None:
        self.name = name
        self.owner = owner
        self.fields: dict[str, Field] = {}
        self.extra = extra
        self.computed: set[str] = set()  # declared, but never set from outside
        self.build: Callable[[dict[str, Any]], Any] = dict
        if callable(owner):
            self.build = lambda values: owner(**values)
        # Takes what `build` gave to the program's object. A check does not call it, so it may have effects.
        self.deliver: Callable[[Any], Any] | None = None
        self.exclusions: tuple[Exclusion, ...] = ()
        self.keeps_capitals = False  # `DATA` is a key of its own, and no spelling of the field `data`
        self.is_function = False  # the fields are its owner's parameters, so building it runs the program
        self.inline: Field | None = None  # the field that takes the keys which no other does
        self.parts: tuple[Section, ...] = ()  # the classes whose fields it joins. Its object is a tuple of theirs.
        self.validates = False  # its class checks every field itself, and fills in the defaults
        self.as_data: Callable[[dict[str, Any]], Any] | None = None  # the values, as a model around it takes them
        # Brings the class's other ways of being written to a mapping of its fields, and leaves such a mapping as it is.
        # Its second argument opens a Python container or a word such as `[1, 2]`.
        self.respell: Callable[[Node, Callable[[Node], Node]], Node] | None = None
        self.rules: list[Any] | None = None  # for its old keys, once `renames` has worked them out
        self._folded: dict[str, list[Field]] | None = None
        for field in fields:
            self.add(field)

    def add(self, field: Field) -> Field:
        """A default of None makes the field optional. Raises TypeError for a second `Inline` field."""
        if isinstance(field.shape, Wrapper) and _is_inline(field.shape):
            if self.inline is not None:
                raise TypeError(f"`{self.name}` has two Inline fields; a key could belong to either")
            self.inline = field
        if field.default is None:
            field.shape = nullable(field.shape)
        self.fields[field.name] = field
        self._folded = None
        return field

    @property
    def is_open(self) -> bool:
        return self.extra is not None

    def matches(self, key: str) -> list[Field]:
        """The field with exactly this name, or else all those of which it is another spelling."""
        field = self.fields.get(key)
        if field and field is not self.inline:
            return [field]
        if self.keeps_capitals and not key.islower():
            return []
        if self._folded is None:
            self._folded = self._fields_by_spelling()
        return [field for field in self._folded.get(fold(key), []) if field is not self.inline]

    def _fields_by_spelling(self) -> dict[str, list[Field]]:
        folded: dict[str, list[Field]] = {}
        for field in self.fields.values():
            for spelling in {fold(name) for name in (field.name, *field.aliases)}:
                folded.setdefault(spelling, []).append(field)
        return folded

    def child(self, key: str) -> tuple[str, Shape] | None:
        fields = self.matches(key)
        if len(fields) == 1:
            return fields[0].name, fields[0].shape
        if fields:  # it could mean any of them
            return None
        if self.inline:
            return self.inline.shape.offered_child(key)
        if self.extra:
            return key, self.extra
        return None

    def shape_of(self, key: str) -> Shape:
        field = self.fields.get(key)
        if field is None or field is self.inline:
            return super().shape_of(key)
        return field.shape

    def spliced(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values as a file has them: those of the inline field stand beside the others."""
        if self.inline is None or self.inline.name not in values:
            return values
        rest = dict(values)
        inner = rest.pop(self.inline.name)
        if isinstance(inner, Draft):
            inner = inner.section.spliced(inner.values)
        elif isinstance(inner, Holder):
            inner = inner._contents()
        if inner is None:
            return rest
        if isinstance(inner, dict):
            return rest | inner
        return values

    # What follows is all that a stage needs to know of the owner. Each has an answer where there is no class.

    @property
    def cls(self) -> type | None:
        """Its owner, if that is a class."""
        if isinstance(self.owner, type):
            return self.owner
        return None

    @property
    def dotted_name(self) -> str:
        """The name by which `_target_` picks it."""
        if self.cls is None:
            return self.name
        return qualified_name(self.cls)

    def is_named(self, named: object) -> bool:
        """Whether `_target_` means this section: by its class, its dotted name or its bare name."""
        if isinstance(named, str):
            return named in (self.name, self.dotted_name)
        return self.cls is not None and named is self.cls

    def is_base_of(self, cls: object) -> bool:
        """Whether that is its class or a subclass. `issubclass` would refuse a TypedDict."""
        return self.cls is not None and self.cls in getattr(cls, "__mro__", ())

    def derives_from(self, base: Section) -> bool:
        """Whether it can stand where `base` is declared: it has the same owner, or a subclass."""
        if self is base:
            return True
        if self.owner is None:
            return False
        return self.owner == base.owner or base.is_base_of(self.owner)

    def subclass_names(self) -> dict[str, str]:
        """The dotted name of each direct subclass, by its bare name."""
        if self.cls is None:
            return {}
        subclasses: list[type] = self.cls.__subclasses__()
        return {subclass.__name__: qualified_name(subclass) for subclass in subclasses}

    def holds(self, value: object) -> bool:
        """Whether a Python object is an instance of the class. A TypedDict has none to tell apart."""
        owner = self.owner
        return isinstance(owner, type) and not issubclass(owner, dict) and isinstance(value, owner)

    def could_build(self, value: object) -> bool:
        """As `holds`, but any dict counts for a section whose object is one."""
        if self.cls is None or issubclass(self.cls, dict):
            return isinstance(value, dict)
        return isinstance(value, self.cls)


def qualified_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _is_inline(shape: Shape) -> bool:
    return any(isinstance(wrapper, Marked) and Inline in wrapper.markers for wrapper in wrappers(shape))


class Variants(Shape):
    """A union of sections, told apart by the `Literal` field `tag`."""

    def __init__(self, tag: str, selector: Leaf, members: list[tuple[Any, Section]]) -> None:
        self.tag = tag
        self.selector = selector
        self.members = members
        self.sections = list(dict.fromkeys(section for _, section in members))
        self.name = " | ".join(section.name for section in self.sections)
        self.default: Section | None = None  # the member of a mapping that has no tag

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


class Draft:
    """A section's decoded values, before its class has seen them."""

    __slots__ = ("node", "path", "section", "values")

    def __init__(self, section: Section, values: dict[str, Any], node: MappingNode, path: KeyPath) -> None:
        self.section = section
        self.values = values
        self.node = node
        self.path = path

    def value_at(self, path: KeyPath) -> Any:
        """OMITTED where it has none."""
        value: Any = self
        for key in path:
            values = value.values if isinstance(value, Draft) else value
            value = values.get(key, OMITTED) if isinstance(values, dict) else OMITTED
        return value

    def passed(self) -> list[str]:
        """The fields that the class is given. One that fills in its own defaults can tell which were not set."""
        if not self.section.validates:
            return list(self.values)
        given, fields = self.node.entries, self.section.fields
        return [name for name in self.values if name in given or name not in fields or fields[name].default is REQUIRED]
