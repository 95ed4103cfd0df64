"""Questions about a shape, asked through its wrappers, unions and sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeGuard

from setpoint.formats.nodes import KeyPath
from setpoint.schema.sections import Call, Field, Section, Variants
from setpoint.schema.shapes import (
    CLASS_KEY,
    TARGET_KEYS,
    Either,
    Items,
    Keyed,
    Leaf,
    Marked,
    Shape,
    Targeted,
    Unreadable,
    Wrapper,
    wrappers,
)
from setpoint.values.markers import Env, Fixed, Renamed, TunedBase


def is_bool(shape: Shape) -> bool:
    return isinstance(shape, Leaf) and shape.cls is bool


def is_secret(shape: Shape) -> bool:
    while isinstance(shape, Wrapper):
        if isinstance(shape, Marked) and shape.secret:
            return True
        shape = shape.inner
    return isinstance(shape, Either) and any(map(is_secret, shape.members))


def has_member(shape: Shape, member: Shape) -> bool:
    """Whether it is that very shape, or a wrapper or a union around it."""
    if shape is member:
        return True
    if isinstance(shape, Wrapper):
        return has_member(shape.inner, member)
    return isinstance(shape, Either) and any(has_member(each, member) for each in shape.members)


def markers_of(shape: Shape, kind: type) -> list[Any]:
    markers = (marker for wrapper in wrappers(shape) if isinstance(wrapper, Marked) for marker in wrapper.markers)
    return [marker for marker in markers if isinstance(marker, kind) or (marker is kind and kind is Fixed)]


def sections_of(shape: Shape) -> list[Section]:
    """The sections that a value of this shape may be."""
    found: list[Section] = []
    for alternative in shape.alternatives():
        if isinstance(alternative, Section):
            found.append(alternative)
        elif isinstance(alternative, Variants):
            found += alternative.sections
    return found


def follow(shape: Shape, path: KeyPath) -> tuple[KeyPath, Shape] | None:
    """Follow a path of today's names through the types alone. A union offers the keys of all its members."""
    spelt: list[str] = []
    for key in path:
        child = shape.offered_child(key)
        if child is None:
            return None
        spelling, shape = child
        spelt.append(spelling)
    return tuple(spelt), shape


def all_fields(shape: Shape, path: KeyPath = (), within: tuple[Section, ...] = ()) -> Iterator[tuple[KeyPath, Field]]:
    """Every field that a dotted key can name, through nested sections."""
    for section in sections_of(shape):
        if section in within:
            continue
        for field in section.fields.values():
            inner = path
            if field is not section.inline:
                inner = (*path, field.name)
                yield inner, field
            yield from all_fields(field.shape, inner, (*within, section))


def parsers_way(root: Shape, path: KeyPath) -> str | None:
    """How a command line gives this key, if the program's own parser reads that line."""
    flags = next((field.own_flags for at, field in all_fields(root) if at == path), None)
    if flags is None:
        return None
    return f"pass `{max(flags, key=len)}`" if flags else "give it as a bare word"


def named_tuple_of(shape: Shape) -> Items | None:
    """The named tuple that a mapping would stand for, where nothing else could take one."""
    options = [option for option in shape.alternatives() if not isinstance(option, Leaf)]
    if len(options) == 1 and _is_named_tuple(options[0]):
        return options[0]
    return None


def _is_named_tuple(shape: Shape) -> TypeGuard[Items]:
    return isinstance(shape, Items) and bool(shape.names)


def declared_class(shape: Shape) -> type | None:
    """The class of a section, or of a type that no text can give. A target may build an object of it."""
    if isinstance(shape, Section | Unreadable):
        return shape.cls
    return None


def descends(section: Section, shape: Shape) -> bool:
    """Whether a section is one of the shape's, or a subclass of one."""
    return any(map(section.derives_from, sections_of(shape)))


def takes_class(shape: Shape) -> bool:
    """Whether `_target_` names a subclass or a member here. A target, or a section that takes the key, comes first."""
    sections = sections_of(shape)
    if not sections or any(isinstance(option, Targeted) for option in shape.alternatives()):
        return False
    return all(map(_is_picked_by_class, sections))


def _is_picked_by_class(section: Section) -> bool:
    if type(section) is not Section or section.cls is None:
        return False
    return section.child(CLASS_KEY) is None


def class_name(section: Section) -> str:
    return section.dotted_name


class Traits:
    """The features that some shapes use, at any depth. A load skips the work for the others. It never changes."""

    __slots__ = (
        "has_flags",
        "has_other_spellings",
        "has_renames",
        "has_secret",
        "has_tables",
        "has_variants",
        "sections",
        "subclasses",
        "target_keys",
        "variables",
    )

    def __init__(self, shapes: list[Shape]) -> None:
        found = _within(shapes)
        marked = [shape for shape in found if isinstance(shape, Marked)]
        markers = [marker for shape in marked for marker in shape.markers]
        targets = [shape for shape in found if isinstance(shape, Targeted)]
        self.sections = dict.fromkeys(shape for shape in found if isinstance(shape, Section)).keys()
        owners = (part.owner for section in self.sections for part in section.parts or [section])
        self.subclasses = list(filter(_inherits_fields, owners))
        fields = (field for section in self.sections for field in section.fields.values())
        self.has_flags = any(field.flags or field.is_positional for field in fields)
        self.has_secret = any(shape.secret for shape in marked)
        has_named_tuple = any(map(_is_named_tuple, found))
        self.has_other_spellings = has_named_tuple or any(section.respell for section in self.sections)
        self.has_tables = any(isinstance(marker, TunedBase) for marker in markers)
        self.has_variants = any(isinstance(shape, Variants) for shape in found)
        has_removals = any(hasattr(section.owner, "__setpoint_removed__") for section in self.sections)
        self.has_renames = has_removals or any(isinstance(marker, Renamed) for marker in markers)
        # The names that `Env` markers give.
        self.variables = frozenset(marker.name for marker in markers if isinstance(marker, Env))
        # The keys that pick a callable.
        self.target_keys = frozenset(key for shape in targets for key in (shape.key, *TARGET_KEYS))


def _inherits_fields(owner: object) -> bool:
    """As a dataclass or an attrs class. pydantic itself refuses a default with no annotation."""
    bases = getattr(owner, "__bases__", ())
    inherits = any(hasattr(base, "__dataclass_fields__") or hasattr(base, "__attrs_attrs__") for base in bases)
    return inherits and not hasattr(owner, "__pydantic_validator__")


def _within(shapes: list[Shape]) -> list[Shape]:
    found = list(shapes)
    seen = set(found)
    for shape in found:
        for part in _parts(shape):
            if type(part) is not Leaf and part not in seen:
                seen.add(part)
                found.append(part)
    return found


def _parts(shape: Shape) -> list[Shape]:
    if isinstance(shape, Section):
        parts = [field.shape for field in shape.fields.values()]
        if shape.extra:
            parts.append(shape.extra)
        if isinstance(shape, Call) and shape.variadic:
            parts.append(shape.variadic)
        return parts
    if isinstance(shape, Wrapper):
        return [shape.inner]
    if isinstance(shape, Items):
        return [shape.item, *(shape.fixed or ())]
    if isinstance(shape, Keyed):
        return [shape.key, shape.value]
    if isinstance(shape, Variants):
        return list(shape.sections)
    if isinstance(shape, Either):
        return shape.members
    return []
