"""Reads the defaults of yacs: a `CfgNode`, and the assignments that fill it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.fields import OPAQUE
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name, parse_source
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, UNTYPED, Shape, Unknown


class Assignment(NamedTuple):
    """`_C.SOLVER.LR = 0.1` has the variable `_C` and the path `SOLVER`, `LR`."""

    variable: str
    path: tuple[str, ...]
    value: ast.expr
    module: Module


def assignments_in(module: Module) -> list[Assignment]:
    """In the order of the source. A call of `set_new_allowed` counts as the assignment of an open node."""
    found = []
    for node in ast.walk(parse_source(module.source.text)):
        match node:
            case ast.Assign(targets=targets, value=value):
                found += [Assignment(*chain, value, module) for chain in filter(None, map(_chain, targets))]
                unpacked = (_chain(part) for target in targets for part in getattr(target, "elts", []))
                found += [Assignment(*chain, _computed(value), module) for chain in filter(None, unpacked)]
            case ast.AugAssign(target=target, value=value) if chain := _chain(target):
                found.append(Assignment(*chain, _computed(value), module))
            case ast.AnnAssign(target=target, value=ast.expr() as value) if chain := _chain(target):
                found.append(Assignment(*chain, value, module))
            case ast.Call(func=ast.Attribute(value=owner, attr="set_new_allowed")) if chain := _chain(owner):
                found.append(Assignment(*chain, node, module))
    return sorted(found, key=lambda each: each.value.lineno)


def _computed(at: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Name(OPAQUE.id), at)


def _chain(node: ast.expr) -> tuple[str, tuple[str, ...]] | None:
    path: tuple[str, ...] = ()
    while isinstance(node, ast.Attribute):
        path = (node.attr, *path)
        node = node.value
    return (node.id, path) if isinstance(node, ast.Name) else None


def is_node(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and last_name(value) in ("CN", "CfgNode", "CFN", "ConfigNode", "set_new_allowed")


def read_defaults(root: Assignment, own: list[Assignment], added: list[Assignment], constants: Constants) -> Section:
    """`root` makes the node, and `own` fill it. What is `added` elsewhere may not be run, so it gives no default."""
    top = _section(root.variable, root)
    for number, assignment in enumerate([*own, *added]):
        is_own = number < len(own)
        if not assignment.path:
            top.extra = top.extra or (_section("", assignment).extra if is_own else None)
            continue
        *outer, key = assignment.path
        section = top
        for name in outer:
            section = _inner(section, name, assignment, is_made=False)
        default = constants.value(assignment.value, assignment.module)
        if is_node(assignment.value):
            _inner(section, key, assignment, is_made=True)
        elif key not in section.fields:
            _add(section, Field(key, _shape_of(default), default if is_own else OMITTED), assignment)
        elif is_own:  # which of the two is run last, the source may not show
            _add(section, Field(key, UNTYPED, OMITTED), assignment)
        elif type(default) in BASIC and _shape_of(default) is not section.fields[key].shape:
            section.fields[key].shape = UNTYPED
    return top


def _section(name: str, made_by: Assignment) -> Section:
    """A node that is given anything, be it `new_allowed` or a dict to start from, may have any key."""
    call = made_by.value
    is_given = isinstance(call, ast.Call) and bool(call.args or call.keywords)
    return Section(name, Declaration(_place(made_by)), extra=UNTYPED if is_given else None)


def _inner(outer: Section, key: str, assignment: Assignment, *, is_made: bool) -> Section:
    """Of a node that these assignments do not make, they may not show every key."""
    new = _section(key, assignment)
    field = outer.fields.get(key)
    if field and isinstance(field.shape, Section):
        if is_made:
            field.shape.extra = field.shape.extra or new.extra
        return field.shape
    if not is_made:
        new.extra = UNTYPED
    _add(outer, Field(key, new, factory=new.owner), assignment)
    return new


def _add(section: Section, field: Field, assignment: Assignment) -> None:
    section.add(field)
    section.owner.places[field.name] = _place(assignment)


def _place(assignment: Assignment) -> Span:
    return Span(assignment.module.source, assignment.value.lineno)


def _shape_of(default: Any) -> Shape:
    """yacs evaluates text, so `"(1, 2)"` is a tuple. It checks nothing that is inside a container."""
    if default is OMITTED or default is None:
        return UNTYPED
    return BASIC.get(type(default)) or Unknown(type(default).__name__)


def roots_among(assignments: list[Assignment]) -> Iterator[Assignment]:
    """The variables that are made a node, and are then filled."""
    filled = {each.variable for each in assignments if each.path}
    roots = {each.variable: each for each in reversed(assignments) if not each.path and is_node(each.value)}
    return (root for variable, root in roots.items() if variable in filled)
