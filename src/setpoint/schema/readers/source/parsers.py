"""Reads `add_argument` calls. Their literal parts make a real parser, which the live reader then reads."""

from __future__ import annotations

import argparse
import ast
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from setpoint.diagnostics.spans import Span
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.readers.parsers import ParserSchema
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, UNTYPED, Unknown

_NAMED: dict[str, Any] = {
    **{cls.__name__: cls for cls in (*BASIC, Path, argparse.BooleanOptionalAction)},
    **{name: getattr(argparse, name) for name in ("SUPPRESS", "REMAINDER", "OPTIONAL", "ZERO_OR_MORE", "ONE_OR_MORE")},
}
_DECIDE_THE_SHAPE = ("type", "action", "nargs", "const")
_KEPT = (*_DECIDE_THE_SHAPE, "default", "choices", "dest", "help", "required")


def argument_calls(node: ast.AST) -> list[ast.Call]:
    """Those of `add_argument` and `set_defaults`, in the order of the source."""
    names = ("add_argument", "set_defaults")
    calls = [each for each in ast.walk(node) if isinstance(each, ast.Call) and last_name(each.func) in names]
    return sorted(calls, key=lambda call: (call.lineno, call.col_offset))


def read_arguments(
    name: str, at: Span, calls: Iterable[tuple[ast.Call, Module]], constants: Constants, *, is_whole: bool
) -> Section:
    """One section for all the calls. Without `is_whole`, other code may add further arguments."""
    parser = argparse.ArgumentParser(add_help=False, conflict_handler="resolve")
    owner = Declaration(at)
    unknown_types, unknown_defaults = set(), set()
    later: dict[str, Span] = {}
    for call, module in calls:
        if last_name(call.func) == "set_defaults":
            later |= {each.arg: Span(module.source, call.lineno) for each in call.keywords if each.arg}
            continue
        flags = [constants.value(each, module) for each in call.args]
        given = {each.arg: _option(each.value, module, constants) for each in call.keywords}
        computed = {key for key, value in given.items() if value is OMITTED}
        if not all(isinstance(flag, str) for flag in flags) or computed & {None, "dest"}:
            is_whole = False
            continue
        options = {key: given[key] for key in _KEPT if key in given and key not in computed}
        action = _added(parser, flags, options) or _added(parser, flags, _only(options, "dest", "help"))
        if action is None:
            is_whole = False
            continue
        # A flag that is declared twice, as by two subcommands, may have either type.
        if computed.intersection(_DECIDE_THE_SHAPE) or action.dest in owner.places:
            unknown_types.add(action.dest)
        if computed - {"help", "metavar", "choices"}:
            unknown_defaults.add(action.dest)
        owner.places.setdefault(action.dest, Span(module.source, call.lineno))

    unknown_defaults.update(later)
    owner.places = later | owner.places
    read = ParserSchema(parser, requires=False).read(BASIC)
    assert isinstance(read, Section)
    section = Section(name, owner, extra=None if is_whole else UNTYPED)
    for key, field in read.fields.items():
        if key in unknown_types:
            field.shape = Unknown("Any")
        if key in unknown_defaults:
            field.default = OMITTED
        section.add(field)
    for key in owner.places.keys() - section.fields.keys():
        if "." not in key:  # only `set_defaults` has it, or its flags went to a later argument
            section.add(Field(key, Unknown("Any"), OMITTED))
    return section


def _option(node: ast.expr, module: Module, constants: Constants) -> Any:
    if isinstance(node, ast.Name | ast.Attribute) and last_name(node) in _NAMED:
        return _NAMED[last_name(node)]
    return constants.value(node, module)


def _only(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def _added(parser: argparse.ArgumentParser, flags: list[str], options: dict[str, Any]) -> argparse.Action | None:
    with suppress(TypeError, ValueError, AttributeError, LookupError, argparse.ArgumentError):
        return parser.add_argument(*flags, **options)
    return None
