"""Learns what a class did to an instance's arguments, by running it on the side with the instance's own values."""

from __future__ import annotations

import dis
import inspect
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from types import CodeType
from typing import Any

from setpoint.engine.instances.arguments import set_values
from setpoint.engine.merged import Rebuilt
from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import Catalog
from setpoint.schema.comparison import equal, mismatches
from setpoint.schema.encoder import section_for, stored_values
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED, UNTYPED, is_optional

Values = dict[str, Any]
Resets = dict[KeyPath, Any]  # by the keys within the section: None, or OMITTED for the default

_EMPTY = (list, dict, set, tuple)
_GENERATED = ("__init__", "__setattr__", "__delattr__", "__repr__", "__getstate__", "__setstate__")
_STAMP = r"\d[\d_:.T-]{5,}\d|[0-9a-f]{4,}"  # a time or a random id


class Probes:
    """For one instance.

    Args:
        unstored: The values of its `InitVar`s.
        copy: Gives a value that a class may change at will.
    """

    def __init__(self, start: Rebuilt, catalog: Catalog, unstored: Values, copy: Callable[[Any], Any]) -> None:
        self._instance = start.instance
        self._section = start.section
        self._catalog = catalog
        self._copy = copy
        self._earlier = unstored | set_values(start.instance, start.section, catalog)
        self.fields = dict(self._fields_in(start.instance, ()))

    @cached_property
    def again(self) -> Any:
        """The instance after a second pass through its class, which may reject a value that it has derived itself."""
        again = self.built(self._section, self._earlier)
        for keys in self.fields if again is FAILED else ():
            if len(keys) == 1 and None in self._placeholders(keys):
                again = self.built(self._section, self._earlier, {keys: None})
                if again is not FAILED:
                    self._earlier[keys[0]] = None
                    break
        return again

    def is_overwritten(self, keys: KeyPath) -> bool:
        """Whether the class sets the field whatever it is given, as to a time stamp or a random id."""
        field = self.fields.get(keys)
        if field is None or self.again is FAILED:
            return False
        if keys in self.differences(self.again, self.built(self._section, self._earlier)):
            return str(self.value(self._instance, keys)) not in str(self.value(self.again, keys))
        if not self._can_reset(keys, field):
            return False
        other = self.built(self._section, self._earlier, {keys: OMITTED})
        return other is not FAILED and keys not in self.differences(self.again, other)

    def derivations(self, fields: list[KeyPath]) -> Resets:
        """Those that the class gives their value by itself too, each with the argument from which it does."""
        found: Resets = {}
        for keys in fields:
            for argument in self._placeholders(keys):
                if self._derives(keys, argument):
                    found[keys] = argument
                    break
        return found

    def _placeholders(self, keys: KeyPath) -> Iterator[Any]:
        """Only a likely field is tried."""
        field = self.fields[keys]
        is_assigned = field.stored in self.assigned
        if is_assigned and is_optional(field.shape) and self.value(self._instance, keys) is not None:
            yield None
        if is_assigned and field.default is None:
            return
        if (is_assigned or _is_placeholder(field)) and self._can_reset(keys, field):
            yield None if field.default is None else OMITTED

    def _derives(self, keys: KeyPath, argument: Any) -> bool:
        if keys[0] not in self._earlier:
            return False
        if self.again is FAILED:  # the class cannot be asked
            return self.fields[keys].stored in self.assigned and _is_placeholder(self.fields[keys])
        other = self.built(self._section, self._earlier, {keys: argument})
        return other is not FAILED and self.is_alike(self.value(other, keys), self.value(self._instance, keys))

    @cached_property
    def is_reproduced(self) -> bool:
        """Whether its fields alone give the same instance, with all its other attributes."""
        attributes = [getattr(one, "__dict__", {}) for one in (self._instance, self.again)]
        return equal(self._instance, self.again, self._catalog) and equal(attributes[0], attributes[1], self._catalog)

    def is_alike(self, one: Any, other: Any) -> bool:
        """Equal, but for the time stamps and random ids in a name."""
        if isinstance(one, str | os.PathLike) and type(one) is type(other):
            return re.sub(_STAMP, "", str(one)) == re.sub(_STAMP, "", str(other))
        return equal(one, other, self._catalog)

    def _can_reset(self, keys: KeyPath, field: Field) -> bool:
        """A class is never given a default path that nobody asked for, since it may make that folder."""
        default = field.fresh_default()
        is_path = isinstance(default, os.PathLike) or (isinstance(default, str) and os.sep in default)
        if default is REQUIRED or is_path or keys[0] not in self._earlier:
            return False
        return not equal(self.value(self._instance, keys), default, self._catalog)

    def built(self, section: Section, values: Values, resets: Resets | None = None) -> Any:
        """With other arguments for these fields. FAILED if the class rejects the values."""
        values = self._copy(values)
        try:
            for keys, argument in (resets or {}).items():
                self._reset(values, keys, argument)
            return section.build(values)
        except (Exception, SystemExit):
            return FAILED

    def _reset(self, values: Values, keys: KeyPath, argument: Any) -> None:
        if len(keys) > 1:
            field = self.fields[keys]
            value = field.fresh_default() if argument is OMITTED else argument
            object.__setattr__(self.value(values[keys[0]], keys[1:-1]), field.stored or "", value)
        elif argument is OMITTED:
            values.pop(keys[0], None)
        else:
            values[keys[0]] = argument

    @cached_property
    def assigned(self) -> set[str]:
        """The attributes that the class's methods assign or name in a string."""
        own = [base for base in type(self._instance).__mro__ if not base.__module__.startswith("pydantic.")]
        functions = [inspect.unwrap(member) for base in own for member in vars(base).values() if _is_method(member)]
        codes = [function.__code__ for function in functions if inspect.isfunction(function)]
        return {name for code in codes for name in _assigned_in(code)}

    # Reading instances

    def value(self, instance: Any, keys: KeyPath) -> Any:
        for key in keys:
            instance = self._stored(instance).get(key, OMITTED)
        return instance

    def differences(self, one: Any, other: Any) -> list[KeyPath]:
        if one is FAILED or other is FAILED:
            return []
        return [found.path for found in mismatches(self._stored(one), self._stored(other), self._catalog)]

    def _stored(self, value: Any) -> Values:
        section = section_for(type(value), UNTYPED, self._catalog)
        return stored_values(value, section) if section else {}

    def _fields_in(self, instance: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Field]]:
        """Those of the instances inside too, since a class may fill in its sections."""
        section = section_for(type(instance), UNTYPED, self._catalog)
        for name, value in self._stored(instance).items():
            if section and name in section.fields:
                yield (*path, name), section.fields[name]
                yield from self._fields_in(value, (*path, name))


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
