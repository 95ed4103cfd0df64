"""Reads SCEPTER's `para_dict`s, `{KEY: {"value": ..., "description": ...}}`, as sections."""

from __future__ import annotations

from collections import abc
from typing import Any

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import REQUIRED, Either, Items, Shape, Untyped


class Described(Section):
    """Keys that are documented, but that no class fills in: a file has only those that it sets."""


def read_para_dicts(para_dict: Any, name: str, class_name: str | None) -> Described | Items:
    """As `read_para_dict`, but a list of several dicts is a list. With a `class_name`, each starts with its `NAME`."""
    if isinstance(para_dict, list) and len(para_dict) > 1:
        return Items("list", list, Either([_headed(item, name, class_name) for item in para_dict]))
    return _headed(para_dict, name, class_name)


def _headed(para_dict: Any, name: str, class_name: str | None) -> Described:
    section = read_para_dict(para_dict, name)
    if class_name is None:
        return section
    head = Field("NAME", _typed_as(class_name), class_name, help="The class to build.")
    written = section.fields.pop("NAME", None)
    if written and written.help:
        head.help = written.help
    section.fields = {"NAME": head} | section.fields
    return section


def read_para_dict(para_dict: Any, name: str) -> Described:
    """Raises TypeError for what is not a `para_dict`."""
    if isinstance(para_dict, list) and len(para_dict) == 1:  # the class is one item of a list, such as a transform
        para_dict = para_dict[0]
    if not isinstance(para_dict, abc.Mapping):
        raise TypeError(f"a `para_dict` is a dict, or a list of dicts, not this `{type(para_dict).__name__}`")
    return _section(para_dict, name, 0)


def _section(entries: abc.Mapping[Any, Any], name: str, depth: int) -> Described:
    section = Described(name)
    for key, entry in entries.items():
        if not isinstance(key, str):
            raise TypeError(f"the keys of a `para_dict` are text, but `{name}` has {key!r}")
        if key != "description" or _is_group(entry):
            section.fields[key] = _field(key, entry, depth + 1)
    return section


def _field(key: str, entry: Any, depth: int) -> Field:
    if depth > MAX_NESTING:
        raise TypeError(f"the `para_dict` has more than {MAX_NESTING} levels, or holds itself")
    if isinstance(entry, list):
        items = [_field(key, _named(item), depth + 1) for item in entry]
        return Field(key, Items("list", list, Either([item.shape for item in items])), list(map(_value, items)))
    if not isinstance(entry, abc.Mapping):
        raise TypeError(f"`{key}` in the `para_dict` must be a dict with a `value`, not a `{type(entry).__name__}`")
    if "value" in entry:
        field = Field(key, _typed_as(entry["value"]), entry["value"])
    else:
        field = Field(key, _section(entry, key, depth))
    description = entry.get("description")
    if isinstance(description, str):
        field.help = description.replace("%", "%%")  # as argparse spells it
    return field


def _named(item: Any) -> Any:
    """In a list, `{"Resize": {"SIZE": ...}}` stands for `NAME: Resize` and its keys."""
    if isinstance(item, abc.Mapping) and len(item) == 1:
        [(name, entries)] = item.items()
        if name != "value" and isinstance(entries, abc.Mapping) and "value" not in entries:
            return {"NAME": {"value": name}, **entries}
    return item


def _is_group(entry: Any) -> bool:
    return isinstance(entry, abc.Mapping | list)


def _typed_as(value: Any) -> Shape:
    shape = Untyped()
    shape.name = "Any" if value is None else type(value).__name__
    return shape


def _value(field: Field) -> Any:
    if field.default is REQUIRED and isinstance(field.shape, Section):
        return {name: _value(inner) for name, inner in field.shape.fields.items()}
    return field.default
