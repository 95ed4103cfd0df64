"""Refuses to change an instance whose fields may no longer be the arguments that it was built from.

Its class has already worked on them. The only way to learn what it did is to run it on the side.
"""

from __future__ import annotations

import dis
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from types import CodeType
from typing import Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.instances.arguments import set_values
from setpoint.engine.merged import Rebuilt
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, Node, ValueNode, dotted, is_within
from setpoint.schema.comparison import equal, mismatches
from setpoint.schema.encoder import section_for, stored_values
from setpoint.schema.sections import Draft, Field, Section
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED, UNTYPED

Values = dict[str, Any]
Resets = dict[KeyPath, Field]  # fields to put back to their defaults, by their keys within the section

_EMPTY = (list, dict, set, tuple)
_GENERATED = ("__init__", "__setattr__", "__delattr__", "__repr__", "__getstate__", "__setstate__")


class Rebuild:
    """For one section that started as an instance.

    Args:
        values: What its class is about to get.
        copy: Gives a value that a class may change at will.
    """

    def __init__(
        self, navigator: Navigator, start: Rebuilt, draft: Draft, values: Values, copy: Callable[[Any], Any]
    ) -> None:
        self._navigator = navigator
        self._catalog = navigator.catalog
        self._start = start
        self._draft = draft
        self._values = values
        self._copy = copy
        self._earlier = set_values(start.instance, start.section, self._catalog)

    def check(self) -> bool:
        """False once the doubt is reported."""
        name = self._start.section.name
        if keys := self._lost_arguments():
            return self._refuse(keys, "is an `InitVar`, which an instance does not keep", "give it too")
        if keys := self._changed_by_lost_arguments():
            return self._refuse(keys, f"may have been changed by an `InitVar` of `{name}`", "give it too")
        if keys := self._changed_twice():
            return self._refuse(keys, f"was already changed by `{name}`, and would be changed again", "give it too")
        if resets := self._stale():
            keys = list(resets)
            remedy = "give it too"
            if resets[keys[0]].default is None:
                remedy = f"to derive it anew, pass `{dotted((*self._draft.path, *keys[0]))}=null`; to keep it, {remedy}"
            return self._refuse(keys, f"may have been derived by `{name}` from a value that has now changed", remedy)
        return True

    # The doubts

    def _lost_arguments(self) -> list[KeyPath]:
        lost = [name for name in self._start.section.fields if self._is_lost(name) and name in self._values]
        return [(name,) for name in lost if not self._is_unchanged]

    def _is_lost(self, name: str) -> bool:
        return self._start.section.fields[name].stored is None and name not in self._draft.node.entries

    def _changed_by_lost_arguments(self) -> list[KeyPath]:
        unstored = [name for name, field in self._start.section.fields.items() if field.stored is None]
        if all(map(self._is_lost, unstored)):  # there is none, or nothing has changed
            return []
        assigned = [keys for keys, field in self._fields(self._start.instance) if field.stored in self._assigned]
        return [keys for keys in assigned if self._inherits(keys) and not self._is_overwritten(keys)]

    def _changed_twice(self) -> list[KeyPath]:
        """The inherited values that a second pass through the class changes."""
        again = self._again
        if again is FAILED:  # then only the real values can tell
            again = self._built(self._draft.section, self._values)
        if again is FAILED:
            return []
        changed = self._differences(self._start.instance, again)
        return [keys for keys in changed if self._inherits_part_of(keys) and not self._is_overwritten(keys)]

    def _is_overwritten(self, keys: KeyPath) -> bool:
        """Whether the class sets the field whatever it is given, as to a time stamp or a random id."""
        section, field = self._start.section, dict(self._fields(self._start.instance)).get(keys)
        if field is None or self._again is FAILED:
            return False
        given, first = (self._value(built, keys) for built in (self._start.instance, self._again))
        if keys in self._differences(self._again, self._built(section, self._earlier)):
            return str(given) not in str(first)
        if not _has_default(field) or self._is_default(given, field):
            return False
        other = self._built(section, self._earlier, {keys: field})
        return other is not FAILED and keys not in self._differences(self._again, other)

    def _stale(self) -> Resets:
        """The inherited values that the class gives by itself too, and would now give otherwise."""
        derived = {keys: field for keys, field in self._fields(self._start.instance) if self._is_derived(keys, field)}
        if not derived:
            return {}
        kept, anew = (self._built(self._draft.section, self._values, resets) for resets in ({}, derived))
        if anew is FAILED:
            return {}
        changed = list(derived) if kept is FAILED else self._differences(kept, anew)
        return {keys: field for keys, field in derived.items() if any(is_within(at, [keys]) for at in changed)}

    def _is_derived(self, keys: KeyPath, field: Field) -> bool:
        """Only a likely field is tried: a class may act on its values, as by making a folder."""
        if not _has_default(field) or not (_is_placeholder(field) or field.stored in self._assigned):
            return False
        value = self._value(self._start.instance, keys)
        if keys[0] not in self._earlier or self._is_default(value, field) or not self._inherits(keys):
            return False
        other = self._built(self._start.section, self._earlier, {keys: field})
        return other is not FAILED and equal(self._value(other, keys), value, self._catalog)

    # Running the class

    @cached_property
    def _is_unchanged(self) -> bool:
        return equal(self._built(self._draft.section, self._values), self._start.instance, self._catalog)

    @cached_property
    def _again(self) -> Any:
        return self._built(self._start.section, self._earlier)

    def _built(self, section: Section, values: Values, resets: Resets | None = None) -> Any:
        """FAILED if the class rejects the values. An `InitVar` is as the config has it."""
        unstored = {name for name, field in section.fields.items() if field.stored is None}
        values = self._copy({name: self._values[name] for name in unstored & self._values.keys()} | values)
        try:
            for keys, field in (resets or {}).items():
                self._reset(values, keys, field)
            return section.build(values)
        except (Exception, SystemExit):
            return FAILED

    def _reset(self, values: Values, keys: KeyPath, field: Field) -> None:
        if len(keys) == 1:
            values.pop(keys[0], None)
        elif keys[0] in values and field.stored:
            default = field.factory() if field.factory else field.default
            object.__setattr__(self._value(values[keys[0]], keys[1:-1]), field.stored, default)

    @cached_property
    def _assigned(self) -> set[str]:
        """The attributes that the class's methods assign or name in a string."""
        own = [base for base in type(self._start.instance).__mro__ if not base.__module__.startswith("pydantic.")]
        functions = [inspect.unwrap(member) for base in own for member in vars(base).values() if _is_method(member)]
        codes = [function.__code__ for function in functions if inspect.isfunction(function)]
        return {name for code in codes for name in _assigned_in(code)}

    # Reading instances

    def _stored(self, value: Any) -> tuple[Section | None, Values]:
        section = section_for(type(value), UNTYPED, self._catalog)
        return section, stored_values(value, section) if section else {}

    def _fields(self, instance: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Field]]:
        """Those of the instances inside too, since a class may fill in its sections."""
        section, values = self._stored(instance)
        for name, value in values.items():
            if section and name in section.fields:
                yield (*path, name), section.fields[name]
                yield from self._fields(value, (*path, name))

    def _value(self, instance: Any, keys: KeyPath) -> Any:
        for key in keys:
            instance = self._stored(instance)[1].get(key, OMITTED)
        return instance

    def _is_default(self, value: Any, field: Field) -> bool:
        return equal(value, field.factory() if field.factory else field.default, self._catalog)

    def _differences(self, one: Any, other: Any) -> list[KeyPath]:
        if one is FAILED or other is FAILED:
            return []
        return [found.path for found in mismatches(self._stored(one)[1], self._stored(other)[1], self._catalog)]

    # What the config still takes from the instance

    def _node(self, keys: KeyPath) -> Node | None:
        """For a key that only the class adds, the container around it."""
        place = Cursor(self._draft.path, self._draft.node, self._draft.section)
        for depth, key in enumerate(keys):
            child = self._navigator.child(place, key)
            if child is None:
                return place.node if depth else None
            place = child
        return place.node if keys[0] in self._draft.node.entries else None

    def _inherits(self, keys: KeyPath) -> bool:
        node = self._node(keys)
        if not (isinstance(node, ValueNode) and node.trusted):
            return False
        return equal(node.value, self._value(self._start.instance, keys), self._catalog)

    def _inherits_part_of(self, keys: KeyPath) -> bool:
        node = self._node(keys)
        parts = self._navigator.nodes_within(node) if node else ()
        return any(isinstance(part, ValueNode) and part.trusted for part in parts)

    def _refuse(self, keys: list[KeyPath], problem: str, remedy: str) -> bool:
        path, source = self._draft.path, self._start.at.source
        first, *others = (dotted((*path, *inner)) for inner in keys)
        section = f"`{dotted(path)}`" if path else "the config"
        notes = [f"{section} starts from an instance in {source.name}, whose arguments are not known"]
        if others:
            notes.append(f"the same holds for {listed(others)}")
        if source is DEFAULT:
            remedy += f"; or have a `default_factory` call `{self._start.section.name}` and change nothing afterwards"
        else:
            remedy += "; or give the arguments as a mapping, in place of the instance"
        self._navigator.report.error("changed-instance", f"`{first}` {problem}", self._draft.node, remedy, notes)
        return False


def _has_default(field: Field) -> bool:
    return field.default is not REQUIRED


def _is_placeholder(field: Field) -> bool:
    """Whether its default is empty, or left for the class to work out."""
    if field.factory:
        return field.factory in _EMPTY
    return field.default is None or field.default is OMITTED


def _is_method(member: object) -> bool:
    return inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)


def _assigned_in(code: CodeType) -> Iterator[str]:
    if code.co_name in _GENERATED and code.co_filename.startswith("<"):
        return  # generated, so it names every field
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _assigned_in(constant)
        elif isinstance(constant, tuple | frozenset):
            yield from (item for item in constant if isinstance(item, str))
        elif isinstance(constant, str):
            yield constant
