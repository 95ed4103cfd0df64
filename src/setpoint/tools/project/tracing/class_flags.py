"""The flags that each library makes of a class's section.

Where the library's versions differ, a flag has the spellings of all of them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any

from setpoint.schema.codecs.basic import BOOL, FLOAT, INT
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, Items, Leaf, Shape
from setpoint.tools.project.tracing.flags import ANY, Flag, FlagSet

_MAX_FLAGS = 5000
_MAX_DEPTH = 8
_NULLS = ("none", "null", "~")
_TYRO_MARKERS = re.compile(r"tyro\.conf|from tyro import [^\n]*\bconf\b|tyro\.constructors")


def hugging_face_flags(section: Section | None, flags: FlagSet) -> None:
    """None stands for a class whose source is not known."""
    flags.is_open |= section is None or section.is_open
    for field in section.fields.values() if section else ():
        assert section
        names = _in_both_spellings(field.name)
        flag = _flag((*names, *field.flags), section, field)
        flags.add(flag)
        if _may_be_bool(field.shape):
            flags.add(Flag(_in_both_spellings(f"no_{field.name}"), flag.at))


def factory_flags(section: Section | None, excluded: object, flags: FlagSet, constants: Constants) -> None:
    """As Megatron-LM's `ArgumentGroupFactory` makes them."""
    flags.is_open |= section is None or section.is_open
    for field in section.fields.values() if section else ():
        assert section
        if isinstance(excluded, list | tuple) and field.name in excluded:
            continue
        name = field.name.replace("_", "-")
        flag = _flag((f"--{name}",), section, field)
        if list(field.shape.alternatives()) == [BOOL]:
            negated = (f"--no-{name}", f"--disable-{name}")
            names = (
                (*flag.names, *negated)
                if field.default is OMITTED
                else flag.names
                if field.default is False
                else negated
            )
            flag = Flag(names, flag.at, 0)
        elif _may_be_bool(field.shape):
            flag = Flag((*flag.names, f"--no-{name}", f"--disable-{name}"), flag.at)
        given = _argparse_meta(section, field, constants)
        if given.keys() & {"type", "action", "nargs", "choices"}:
            flag = Flag(flag.names, flag.at)
        names = given.get("arg_names", flag.names)
        if isinstance(names, list | tuple) and names:
            flags.add(replace(flag, names=tuple(map(str, names))))
        else:
            flags.is_open = True


def _argparse_meta(section: Section, field: Field, constants: Constants) -> dict[Any, Any]:
    """What the field's metadata gives `add_argument`. A value that is not spelt out is OMITTED."""
    cls = next((each for each in section.owner.definitions if field.name in each.fields), None)
    node = cls.fields[field.name].options.get("argparse_meta") if cls else None
    if cls is None or node is None:
        return {}
    if not all(getattr(node, "keys", [None])):
        return {"arg_names": OMITTED}
    pairs = zip(node.keys, node.values, strict=True)
    return {getattr(key, "value", None): constants.value(value, cls.module) for key, value in pairs}


def tyro_flags(section: Section, *, has_default: bool) -> FlagSet:
    """A default instance may be of a subclass. Markers may rename any flag, and unions make subcommands."""
    flags = FlagSet(section.owner.at, folds=True, is_open=has_default)
    flags.add(Flag(("-h", "--help"), nargs=0))
    for prefix, owner, field in _leaves(section, "", flags):
        flag = _flag((f"--{prefix}{field.name}",), owner, field)
        flags.add(replace(flag, nargs=ANY, free_words=_NULLS))
        if _may_be_bool(field.shape):
            flags.add(Flag((f"--{prefix}no-{field.name}",), flag.at))
        sources = [each.module.source.text for each in owner.owner.definitions]
        flags.is_opaque |= len(sections_of(field.shape)) > 1 or any(map(_TYRO_MARKERS.search, sources))
    flags.positionals.append(Flag(("subcommand",)))
    return flags


def draccus_flags(section: Section) -> FlagSet:
    flags = FlagSet(section.owner.at, abbreviates=False)
    flags.add(Flag(("-h", "--help"), nargs=0))
    flags.add(Flag(("--config_path",), nargs=1))
    for prefix, owner, field in _leaves(section, "", flags, with_sections=True):
        flag = _flag((f"--{prefix}{field.name}",), owner, field)
        convert = float if flag.convert is int and not flag.choices else flag.convert  # it cuts `1.5` to an int
        flags.add(replace(flag, nargs=ANY, convert=convert, free_words=_NULLS))
    return flags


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


def _may_be_bool(shape: Shape) -> bool:
    return any(option is BOOL or not isinstance(option, Leaf | Items | Section) for option in shape.alternatives())


def _in_both_spellings(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((f"--{name}", f"--{name.replace('_', '-')}")))
