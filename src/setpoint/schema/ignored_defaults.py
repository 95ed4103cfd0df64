"""Finds the defaults that a subclass writes and Python ignores, as it does `layers = 48` with no annotation."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import DEFAULTS, Source, Span
from setpoint.schema.annotations import annotations_of


class IgnoredDefault(NamedTuple):
    name: str
    writer: type  # the class whose body has it
    declarer: type  # the class whose default counts
    remedy: str

    def place(self) -> Span | None:
        attribute, source = _assignments(self.writer).get(self.name, (None, None))
        if attribute is None or source is None:
            return None
        column = (source.line(attribute.lines.start) or "").find(self.name) + 1
        return Span(Source(source.name, DEFAULTS, source.text), attribute.lines.start, column, len(self.name))


@lru_cache(maxsize=256)
def ignored_defaults(cls: type) -> list[IgnoredDefault]:
    """Those that an instance of this dataclass or attrs class would not get."""
    records = _records(cls)
    found: dict[str, IgnoredDefault] = {}
    for writer in cls.__mro__[:-1]:
        if _has_written_constructor(writer):  # it may well pass the class's attribute on
            break
        inherited = {name: spec for name, spec in records.items() if _precedes(cls, writer, spec)}
        for name, value in _written_values(writer, inherited):
            spec = records.pop(name)  # a nearer class's value hides those of the others
            if not _is_same(value, spec.default):
                found[name] = IgnoredDefault(name, writer, _declarer(cls, spec), _remedy(cls, writer, name))
    return list(found.values())


def _records(cls: type) -> dict[str, Any]:
    """What dataclasses or attrs noted of each field that the constructor takes."""
    specs = getattr(cls, "__dataclass_fields__", {}).values() or getattr(cls, "__attrs_attrs__", ())
    return {spec.name: spec for spec in specs if spec.init and not _is_class_variable(spec)}


def _is_class_variable(spec: Any) -> bool:
    return hasattr(spec, "_field_type") and spec._field_type.name == "_FIELD_CLASSVAR"


def _declares(cls: type, spec: Any) -> bool:
    if hasattr(spec, "inherited"):
        return any(own.name == spec.name and not own.inherited for own in vars(cls).get("__attrs_attrs__", ()))
    return vars(cls).get("__dataclass_fields__", {}).get(spec.name) is spec and spec.name in annotations_of(cls)


def _declarer(cls: type, spec: Any) -> type:
    return next((base for base in cls.__mro__ if _declares(base, spec)), cls)


def _precedes(cls: type, writer: type, spec: Any) -> bool:
    return cls.__mro__.index(writer) < cls.__mro__.index(_declarer(cls, spec))


def _is_decorated(cls: type) -> bool:
    return "__dataclass_fields__" in vars(cls) or "__attrs_attrs__" in vars(cls)


def _has_written_constructor(cls: type) -> bool:
    code = getattr(vars(cls).get("__init__"), "__code__", None)
    return code is not None and not code.co_filename.startswith(("<string>", "<attrs"))


def _written_values(writer: type, inherited: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    members = vars(writer)
    if "__slots__" in members and _is_decorated(writer):  # its decorator made a new class, without those values
        yield from _values_in_source(writer, inherited)
        return
    for name in inherited:
        is_method = hasattr(type(members.get(name)), "__get__") and not callable(inherited[name].default)
        if name in members and not is_method:
            yield name, members[name]


def _values_in_source(writer: type, inherited: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if not _may_assign(writer, inherited):
        return
    import ast

    for name, (attribute, _) in _assignments(writer).items():
        if name in inherited:
            try:
                yield name, ast.literal_eval(attribute.value)
            except (ValueError, TypeError):
                yield name, attribute.value


def _may_assign(cls: type, names: dict[str, Any]) -> bool:
    """A look at the file's text spares most launches from parsing it."""
    try:
        with open(sys.modules[cls.__module__].__file__ or "", errors="replace") as file:
            starts = (line.partition("=") for line in file if line[:1].isspace())
            return any(equals and start.strip() in names for start, equals, _ in starts)
    except (KeyError, AttributeError, OSError):
        return False


def _assignments(cls: type) -> dict[str, tuple[Any, Source]]:
    from setpoint.pysource.class_source import find_source

    found = find_source(cls)
    if found is None:
        return {}
    source = found.definition.module.source
    return {each.name: (each, source) for each in found.definition.attributes if each.value}


def _is_same(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and type(value) in (int, float, str) and value == default)


def _remedy(cls: type, writer: type, name: str) -> str:
    is_dataclass = hasattr(cls, "__dataclass_fields__")
    annotation = f"annotate it, as in `{name}: TYPE = ...`"
    if not _is_decorated(writer):
        decoration = f"decorate `{writer.__name__}` with `{'@dataclass' if is_dataclass else '@attrs.define'}`"
        return decoration if name in annotations_of(writer) else f"{decoration}, and {annotation}"
    if name not in annotations_of(writer):
        return annotation
    if writer is cls and not is_dataclass:
        return "give it as `attrs.field(default=...)`"
    return f"declare it again in `{cls.__name__}`, where another base's field hides it"
