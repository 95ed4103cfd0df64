"""What a pydantic model's validators of raw input may change before the types read it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from setpoint.pysource.classes import Class
from setpoint.pysource.modules import FunctionDefinition
from setpoint.pysource.syntax import last_name

EVERY_FIELD = "*"  # as pydantic writes it

_ONLY_LOOKS = ("isinstance", "hasattr", "getattr", "len", "type", "bool", "any", "all", "sum")


class RawInput(NamedTuple):
    """What the validators of one model leave unknown.

    Attributes:
        fields: Those whose value may be anything, or EVERY_FIELD.
        takes_keys: Whether a key that is no field may be used.
    """

    fields: set[str]
    takes_keys: bool


def raw_input(classes: tuple[Class, ...]) -> RawInput:
    fields, takes_keys = set[str](), False
    for method in (method for cls in classes for method in cls.methods):
        if method.name in ("__init__", "__get_pydantic_core_schema__"):
            return RawInput({EVERY_FIELD}, True)
        for decorator in filter(_is_raw, method.decorators):
            if names := getattr(decorator, "args", []):
                fields.update(map(_key, names))
            else:
                fields |= _changed_keys(method)
                takes_keys = True
    for cls in classes:  # as in `_parse = field_validator("lr", mode="before")(parse)`
        for made in cls.constants.values():
            if isinstance(made, ast.Call) and _is_raw(made.func):
                names = getattr(made.func, "args", [])
                fields.update(map(_key, names) if names else [EVERY_FIELD])
                takes_keys |= not names
    return RawInput(fields, takes_keys)


def _is_raw(decorator: ast.expr) -> bool:
    """A validator of fields names them, and one of the whole model does not."""
    if not isinstance(decorator, ast.Call) or "serializer" in last_name(decorator):
        return False
    given = {keyword.arg: getattr(keyword.value, "value", "computed") for keyword in decorator.keywords}
    return given.get("mode", "after") != "after" or bool(given.get("pre"))


def _changed_keys(method: FunctionDefinition) -> set[str]:
    """The keys that it may set or take out. One that it reads counts too, if the value may be changed in place."""
    function = method.parsed()
    if len(function.args.args) != 2:
        return {EVERY_FIELD}
    data = function.args.args[1].arg
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    changed = set()
    for node, parent in parents.items():
        if isinstance(node, ast.Return) and getattr(node.value, "id", None) != data:
            return {EVERY_FIELD}
        if isinstance(node, ast.Name) and node.id == data:
            changed |= _changed_by(parent, parents, data)
    return changed


def _changed_by(use: ast.AST, parents: dict[ast.AST, ast.AST], data: str) -> set[str]:
    """`use` is the node around one mention of the input, whose name is `data`."""
    around = parents.get(use)
    match use, around:
        case ast.Subscript(ctx=ast.Load()), ast.Compare() | ast.BinOp() | ast.FormattedValue():
            return set()
        case ast.Subscript(slice=key), _:
            return {_key(key)}
        case ast.Attribute(attr="get"), ast.Call(args=[key, *_]):
            is_kept = isinstance(parents.get(around), ast.Assign | ast.For | ast.Attribute | ast.Subscript)
            return {str(key.value)} if is_kept and isinstance(key, ast.Constant) else set()
        case ast.Attribute(attr="pop"), ast.Call(args=[key, *_]):
            return {_key(key)} - {EVERY_FIELD}
        case ast.Attribute(attr="setdefault"), ast.Call(args=[key, *_]):
            return {_key(key)}
        case ast.Call(), ast.Assign(targets=[ast.Name(id=name)]) if (
            name != data
        ):  # it works something out from the input
            return set()
        case ast.Call(func=function), _ if last_name(function) in _ONLY_LOOKS:
            return set()
        case ast.Return() | ast.Compare() | ast.If() | ast.UnaryOp() | ast.BoolOp(), _:
            return set()
    return {EVERY_FIELD}


def _key(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else EVERY_FIELD
