"""The one equality and the one tree diff. Both take the program's objects as well as encoded data."""

from __future__ import annotations

import re
from collections import abc, deque
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, ValueNode
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.defaults import is_rewritten
from setpoint.schema.encoder import Fields, Name, Opaque, plain_class, section_for, stored_values
from setpoint.schema.queries import Traits
from setpoint.schema.readers.joined_sections import passed_value
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import FAILED, OMITTED, UNTYPED
from setpoint.values.bases import Tagged, TargetBase
from setpoint.values.trees import spell

_INLINE_FLAGS = re.compile(r"\A(?:\(\?[a-zA-Z]+\))+")

Keys = tuple[Any, ...]


class Mismatch(NamedTuple):
    """A place where two trees differ. A side that lacks the key has OMITTED."""

    keys: Keys
    left: Any
    right: Any
    rebuilt: KeyPath | None = None  # the instance around it, if that was compared with one built from its values

    @property
    def path(self) -> KeyPath:
        return _path(self.keys)


def equal(left: Any, right: Any, catalog: Catalog) -> bool:
    """Types count, except that `1` equals `1.0`. NaN equals itself, and a section's class needs no `__eq__`."""
    return next(mismatches(left, right, catalog), None) is None


def mismatches(
    left: Any, right: Any, catalog: Catalog, construct: Callable[[Draft], Any] | None = None
) -> Iterator[Mismatch]:
    """Each innermost difference, in the order of the left tree.

    With `construct`, these are two drafts of a config, and what counts is the settings that the program would get.
    A class runs only where its input alone cannot tell.
    """
    return _Comparison(catalog, construct).compare(left, right, ())


class _Comparison:
    def __init__(self, catalog: Catalog, construct: Callable[[Draft], Any] | None) -> None:
        self.catalog = catalog
        self.construct = construct

    def compare(self, left: Any, right: Any, keys: Keys) -> Iterator[Mismatch]:
        if left is right:
            return
        if self.construct and type(left) is tuple and isinstance(right, Draft) and right.section.parts:
            built = self.construct(right)
            for one, other in zip(left, built, strict=True) if type(built) is tuple else [(left, built)]:
                yield from (found._replace(rebuilt=_path(keys)) for found in self.compare(one, other, keys))
        elif self._kind(left) is not self._kind(right):
            if not _same_number(left, right):
                yield Mismatch(keys, left, right)
        elif self.construct and isinstance(left, Draft) != isinstance(right, Draft):
            built = [self.construct(side) if isinstance(side, Draft) else side for side in (left, right)]
            for found in self.compare(built[0], built[1], keys):
                yield found if isinstance(built[0], dict) else found._replace(rebuilt=_path(keys))
        elif isinstance(left, Tagged) and left.tag == right.tag:
            yield from self.compare(left.value, right.value, keys)
        elif (ours := self._members(left)) is not None:
            inside = self._compare_members(ours, self._members(right) or {}, self._section(left), keys)
            if isinstance(left, Draft):
                yield from self._lasting(inside, left, right, keys)
                yield from self._unset_fields(left, right, keys)
            else:
                yield from inside
        elif isinstance(left, list | tuple | deque) and len(left) == len(right):
            for index, (one, other) in enumerate(zip(left, right, strict=True)):
                yield from self.compare(one, other, (*keys, index))
        elif not _same_value(left, right):
            yield Mismatch(keys, left, right)

    def _compare_members(
        self, ours: dict[Any, Any], theirs: dict[Any, Any], section: Section | None, keys: Keys
    ) -> Iterator[Mismatch]:
        if self.construct and section and section.parts:
            ours, theirs = (_as_passed(values, section) for values in (ours, theirs))
        inline = section.inline.name if section and section.inline else None
        for key in ours | theirs:
            inner = keys if inline and key == inline else (*keys, key)
            yield from self.compare(ours.get(key, OMITTED), theirs.get(key, OMITTED), inner)

    def _lasting(self, inside: Iterator[Mismatch], left: Draft, right: Draft, keys: Keys) -> Iterable[Mismatch]:
        """A changed instance has values that its class has made, as a set of a list. The class may make them again."""
        if self.construct is None or left.section.is_function:
            return inside
        found = list(inside)
        inherited = [each for each in found if _is_inherited(left.node, each.path[len(keys) :])]
        if not inherited:
            return found
        built = self.construct(left), self.construct(right)
        if any(side is FAILED for side in built):
            return found
        pairs = zip(*built, strict=True) if left.section.parts else [built]
        differing = {each.keys[: len(keys) + 1] for one, other in pairs for each in self.compare(one, other, keys)}
        mended = {each.keys for each in inherited if each.keys[: len(keys) + 1] not in differing}
        lasting = [each for each in found if each.keys not in mended]
        return found if differing and not lasting else lasting  # the class may have put the difference elsewhere

    def _kind(self, value: Any) -> object:
        kind = plain_class(type(value))
        if isinstance(value, Draft):
            kind = value.section.owner if callable(value.section.owner) else dict
        if kind is Fields or (self.construct and isinstance(kind, type) and issubclass(kind, abc.Mapping)):
            return dict
        if kind is Name:
            return str
        return kind

    def _section(self, value: Any) -> Section | None:
        return value.section if isinstance(value, Draft) else section_for(type(value), UNTYPED, self.catalog)

    def _members(self, value: Any) -> dict[Any, Any] | None:
        """The named parts of a mapping, a section or a target."""
        if isinstance(value, abc.Mapping):
            return dict(value)
        if isinstance(value, Draft):
            return value.values
        if isinstance(value, TargetBase):
            return {"_target_": value._callable} | value._arguments
        if section := self._section(value):
            computed = () if self.construct else section.computed
            stored = stored_values(value, section)
            if self.construct and unstored_fields(section):  # only what came of them tells their values
                stored = getattr(value, "__dict__", {}) | stored
                computed = section.computed
            return stored | {name: getattr(value, name, None) for name in computed}
        return None

    def _unset_fields(self, left: Draft, right: Draft, keys: Keys) -> Iterator[Mismatch]:
        """A pydantic model can tell a field that was not set from one that was set to its default."""
        names = set(left.passed()) ^ set(right.passed())
        if not (names and self.construct and left.section.validates):
            return
        # A value that is passed also meets the validators of the models inside.
        if not any(section.validates and _runs_own_code(section) for section in Traits([left.section]).sections):
            return
        if next(self.compare(self.construct(left), self.construct(right), keys), None):
            yield from (
                Mismatch((*keys, name), left.values.get(name), right.values.get(name)) for name in sorted(names)
            )


def unstored_fields(section: Section) -> list[str]:
    """Those that an instance does not keep, such as an `InitVar`."""
    return [name for name, field in section.fields.items() if not field.stored]


def _is_inherited(section: MappingNode, path: KeyPath) -> bool:
    """Whether the section has this value from an instance. A section inside it answers for its own values."""
    node: Node | None = section
    for key in path:
        if isinstance(node, MappingNode) and (node is section or node.form is None):
            node = node.entries.get(key)
        elif isinstance(node, SequenceNode):
            node = {str(index): item for index, item in enumerate(node.items)}.get(key)
    return isinstance(node, ValueNode) and node.trusted


def _as_passed(values: dict[str, Any], joined: Section) -> dict[str, Any]:
    fields = joined.fields
    return {name: passed_value(fields[name], value) if name in fields else value for name, value in values.items()}


def _runs_own_code(section: Section) -> bool:
    model = section.owner
    if getattr(model, "__pydantic_post_init__", None) or hasattr(model, "__post_init__"):
        return True
    if getattr(model, "__pydantic_custom_init__", False) or model.__pydantic_decorators__.model_validators:
        return True
    return any(is_rewritten(section, field) for field in section.fields.values())


def _path(keys: Keys) -> KeyPath:
    return tuple(spell(format_choice(key)) for key in keys)


def _same_number(left: Any, right: Any) -> bool:
    """The two have different types. One of numpy's scalars stands for Python's."""
    left, right = (
        side.item() if type(side).__module__ == "numpy" and getattr(side, "shape", None) == () else side
        for side in (left, right)
    )
    kinds = {type(left), type(right)}
    return (kinds <= {int, float} or kinds in ({bool}, {str})) and (left == right or (left != left and right != right))


def _same_value(left: Any, right: Any) -> bool:
    """Both have one type. A default factory makes a new object at each call, and many objects have no `==`."""
    import pickle

    if isinstance(left, Opaque):
        return left == right and type(left.value) is type(right.value) and _same_value(left.value, right.value)
    if isinstance(left, re.Pattern):  # a flag is the same whether it is inside the text or beside it
        return (left.flags, _INLINE_FLAGS.sub("", str(left.pattern))) == (
            right.flags,
            _INLINE_FLAGS.sub("", str(right.pattern)),
        )
    try:
        if isinstance(left, FunctionType):
            parts = ("__code__", "__closure__", "__defaults__")
            return all(getattr(left, part) == getattr(right, part) for part in parts)
        if hasattr(left, "tolist"):  # arrays compare item by item
            return bool(left.tolist() == right.tolist())
        return bool(left == right or (left != left and right != right) or pickle.dumps(left) == pickle.dumps(right))
    except Exception:
        return left is right
