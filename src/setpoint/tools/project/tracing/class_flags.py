"""The flags that each library makes of a class's section.

Where the library's versions differ, a flag has the spellings of all of them.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum

from setpoint.pysource.classes import Class
from setpoint.schema.codecs.basic import BOOL, FLOAT, INT
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, Items, Leaf, Shape
from setpoint.tools.project.tracing.flags import ANY, Flag, FlagSet

_MAX_FLAGS = 5000
_MAX_DEPTH = 8
_NULLS = ("none", "null", "~")
_BOOLS = ("true", "false", "yes", "no")
_UNREAD = "**"
_CHANGE_THE_VALUES = ("type", "action", "nargs", _UNREAD)
_ONLY_IN_YAML = re.compile(r"(?i)[-+]?(?:0[xob]\w+|\.inf|\.nan|[\d_:.]+)")
_TYRO_MARKERS = re.compile(r"tyro\.conf|from tyro import [^\n]*\bconf\b|tyro\.constructors")


def hugging_face_flags(section: Section | None, flags: FlagSet) -> None:
    """None stands for a class whose source is not known. A field's metadata goes to `add_argument`."""
    flags.is_open |= section is None or section.is_open
    for field in section.fields.values() if section else ():
        assert section
        flag = _flag((*_in_both_spellings(field.name), *field.flags), section, field)
        if not _metadata(section, field).keys().isdisjoint(_CHANGE_THE_VALUES):
            flag = Flag(flag.names, flag.at)
        elif _is_bool(field.shape):
            flag = replace(flag, nargs="?", convert=str.lower, choices=(*_BOOLS, "t", "f", "y", "n", "1", "0"))
        flags.add(flag)
        if _may_be_bool(field.shape):
            flags.add(Flag(_in_both_spellings(f"no_{field.name}"), flag.at))


def factory_flags(section: Section | None, excluded: object, flags: FlagSet, constants: Constants) -> None:
    """As Megatron-LM's `ArgumentGroupFactory` makes them. A field's `argparse_meta` goes to `add_argument`."""
    flags.is_open |= section is None or section.is_open
    for field in section.fields.values() if section else ():
        assert section
        if isinstance(excluded, list | tuple) and field.name in excluded:
            continue
        flag, metadata = _factory_flag(section, field), _metadata(section, field)
        given = _entries(metadata.get("argparse_meta"))
        if not given.keys().isdisjoint(("choices", *_CHANGE_THE_VALUES)):
            flag = Flag(flag.names, flag.at)
        names = flag.names
        if "arg_names" in given:
            names = constants.value(given["arg_names"], _home(section, field).module)
        if _UNREAD in (*metadata, *given) or not (isinstance(names, list | tuple) and names):
            flags.is_open = True
        else:
            flags.add(replace(flag, names=tuple(map(str, names))))


def _factory_flag(section: Section, field: Field) -> Flag:
    name = field.name.replace("_", "-")
    flag, negated = _flag((f"--{name}",), section, field), (f"--no-{name}", f"--disable-{name}")
    if _is_bool(field.shape) and field.default is not OMITTED:
        return Flag(flag.names if field.default is False else negated, flag.at, 0)
    return Flag((*flag.names, *negated), flag.at) if _may_be_bool(field.shape) else flag


def _home(section: Section, field: Field) -> Class:
    classes: list[Class] = list(section.owner.definitions)
    return next((each for each in classes if field.name in each.fields), classes[0])


def _metadata(section: Section, field: Field) -> dict[object, ast.expr]:
    declared = _home(section, field).fields.get(field.name)
    return _entries(declared.options.get("metadata")) if declared else {}


def _entries(node: ast.expr | None) -> dict[object, ast.expr]:
    """Those of a dict. The key _UNREAD stands for any that the source does not spell out."""
    match node:
        case ast.Dict(keys=keys, values=values):
            return {getattr(key, "value", _UNREAD): value for key, value in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return {each.arg or _UNREAD: each.value for each in keywords}
    return {_UNREAD: node} if node else {}


def tyro_flags(section: Section, *, has_default: bool) -> FlagSet:
    """A default instance may have a subclass in the place of a section, and markers may rename any flag."""
    flags = FlagSet(section.owner.at, folds=True)
    flags.add(Flag(("-h", "--help"), nargs=0))
    flags.add(Flag(("subcommand",)))  # of a union
    sections = {section}
    for prefix, owner, field in _leaves(section, "", flags):
        flag = _flag((f"--{prefix}{field.name}",), owner, field)
        flags.add(replace(flag, nargs=ANY, free_words=_NULLS))
        if _may_be_bool(field.shape):
            flags.add(Flag((f"--{prefix}no-{field.name}",), flag.at))
        if has_default and prefix:
            flags.open_prefixes.append(f"--{prefix}")
        sections.update([owner, *sections_of(field.shape)])
    modules = {each.module for inner in sections for each in inner.owner.definitions}
    flags.is_opaque = any(_TYRO_MARKERS.search(module.source.text) for module in modules)
    return flags


def draccus_flags(section: Section) -> FlagSet:
    """It reads a value as YAML."""
    flags = FlagSet(section.owner.at, abbreviates=False)
    flags.add(Flag(("-h", "--help"), nargs=0))
    flags.add(Flag(("--config_path",), nargs=1))
    for prefix, owner, field in _leaves(section, "", flags, with_sections=True):
        flag = _flag((f"--{prefix}{field.name}",), owner, field)
        if _is_bool(field.shape):
            flag = replace(flag, convert=str.lower, choices=(*_BOOLS, "on", "off", "1", "0"))
        elif flag.convert in (int, float) and not flag.choices:
            flag = replace(flag, convert=_yaml_number)
        flags.add(replace(flag, nargs=ANY, free_words=_NULLS))
    return flags


def _yaml_number(text: str) -> object:
    """Some versions cut `1.5` to an int."""
    return text if _ONLY_IN_YAML.fullmatch(text) else float(text)


def _leaves(
    section: Section, prefix: str, flags: FlagSet, *, with_sections: bool = False
) -> Iterator[tuple[str, Section, Field]]:
    """Each field with its prefix and its section. The prefixes below which any flag may exist go into `flags`."""
    if section.is_open or prefix.count(".") > _MAX_DEPTH or len(flags.flags) > _MAX_FLAGS:
        flags.open_prefixes.append(f"--{prefix}")
    if prefix.count(".") > _MAX_DEPTH or len(flags.flags) > _MAX_FLAGS:
        return
    for field in section.fields.values():
        options = list(field.shape.alternatives())
        inner = options[0] if len(options) == 1 and isinstance(options[0], Section) else None
        if inner is None or with_sections:
            yield prefix, section, field
        if inner:
            yield from _leaves(inner, f"{prefix}{field.name}.", flags, with_sections=with_sections)
        is_plain = all(isinstance(option, Leaf) for option in options)
        if not is_plain and (inner is None or (field.default is OMITTED and field.factory is None)):
            flags.open_prefixes.append(f"--{prefix}{field.name}.")


def _flag(names: tuple[str, ...], section: Section, field: Field) -> Flag:
    """Only a plain number and a plain choice are judged."""
    flag = Flag(names, section.owner.places.get(field.name, section.owner.at))
    options = list(field.shape.alternatives())
    if len(options) != 1 or not isinstance(options[0], Leaf | Items) or options[0] is BOOL:
        return flag
    if isinstance(options[0], Items):
        return replace(flag, nargs="*")
    leaf = options[0]
    if leaf.choices:
        choices = tuple(dict.fromkeys(word for choice in leaf.choices for word in _spellings(choice)))
        kinds = {type(choice) for choice in choices}
        return replace(flag, nargs=1, convert=kinds.pop(), choices=choices) if kinds in ({str}, {int}) else flag
    converters: dict[Shape, Callable[[str], object]] = {INT: int, FLOAT: float}
    return replace(flag, nargs=1, convert=converters.get(leaf))


def _spellings(choice: object) -> tuple[object, ...]:
    """Libraries differ in whether an enum's member goes by its name or by its value."""
    return (choice.name, str(choice.value)) if isinstance(choice, Enum) else (choice,)


def _is_bool(shape: Shape) -> bool:
    return list(shape.alternatives()) == [BOOL]


def _may_be_bool(shape: Shape) -> bool:
    return any(option is BOOL or not isinstance(option, Leaf | Items | Section) for option in shape.alternatives())


def _in_both_spellings(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((f"--{name}", f"--{name.replace('_', '-')}")))
