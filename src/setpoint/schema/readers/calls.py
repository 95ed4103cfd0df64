"""Reads the parameters of a target's callable, and follows a constructor's `**kwargs` into its parent classes."""

from __future__ import annotations

import ast
import inspect
import textwrap
from typing import Any

from setpoint.pysource.forwarding import Forwarding, forwarding_of
from setpoint.schema.annotations import signature_of, type_name
from setpoint.schema.readers import Shapes
from setpoint.schema.readers.dispatch import is_section_class, read_fields
from setpoint.schema.readers.signatures import read_parameters
from setpoint.schema.sections import Call, Field, Section
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, is_tyro_missing


def read_call(function: Any, shapes: Shapes) -> Call:
    """Arguments that it requires may still come when it is built, so its fields require none."""
    call = Call(type_name(function), function)
    try:
        parameters = signature_of(function).parameters
    except (TypeError, ValueError):  # written in C, with no signature to check against
        call.extra = call.variadic = UNTYPED
        return call
    if is_section_class(function) and not hasattr(function, "__pydantic_fields__"):
        read_fields(call, (), shapes)
    if call.fields.keys() != parameters.keys():  # its `__init__` is its own
        call.fields.clear()
    if not call.fields:
        call.variadic = read_parameters(call, shapes, infer=False)
    for name, parameter in parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY:
            call.positional_only.append(name)
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            call.positional.append(name)
    for name, field in call.fields.items():
        if field.default is REQUIRED or is_tyro_missing(field.default):
            call.required.append(name)
            field.default = OMITTED
    if call.extra is UNTYPED and isinstance(function, type):
        _close_keywords(call, shapes)
    return call


def _close_keywords(call: Call, shapes: Shapes) -> None:
    """Put the parameters that `**kwargs` reach in their place. The call stays open unless all are known."""
    reached = _reached_parameters(call, shapes)
    if reached is None:
        return
    for field in reached.values():
        if is_tyro_missing(field.default):  # unlike for a required one, the parent would not complain
            call.required.append(field.name)
        if field.default is REQUIRED or is_tyro_missing(field.default):
            field.default = OMITTED
    call.fields |= reached
    call.extra = None


def _reached_parameters(call: Call, shapes: Shapes) -> dict[str, Field] | None:
    cls = call.owner
    if inspect.isfunction(type(cls).__call__) or inspect.isfunction(cls.__new__):  # either may take some itself
        return None
    reached: dict[str, Field] = {}
    withheld = set(call.fields)
    owner = _constructor_in(cls.__mro__)
    while step := _forwarding(owner):
        for name in set(step.taken) - withheld:
            reached[name] = Field(name, UNTYPED, OMITTED)
        parent = _parent(cls, owner, step)
        if parent is None:
            return None
        if _takes_nothing(cls, parent):
            return reached
        constructor = Section(call.name, parent.__init__)  # type: ignore[misc]
        if not inspect.isfunction(constructor.owner):
            return None
        read_parameters(constructor, shapes, infer=False)
        by_position = list(constructor.fields)[: step.positions + 1]  # with `self`
        withheld |= {*step.passed, *step.taken, *by_position}
        reached |= {name: field for name, field in constructor.fields.items() if name not in withheld}
        withheld |= constructor.fields.keys()
        if not constructor.is_open:
            return reached
        owner = parent
    return None


def _constructor_in(classes: tuple[type, ...]) -> type:
    return next(cls for cls in classes if "__init__" in vars(cls))


def _forwarding(owner: type) -> Forwarding | None:
    function = vars(owner)["__init__"]
    if hasattr(function, "__wrapped__"):  # the source would be that of another function
        return None
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    if not isinstance(definition, ast.FunctionDef):
        return None
    return forwarding_of(definition, owner.__name__)


def _parent(cls: type, owner: type, step: Forwarding) -> type | None:
    later = cls.__mro__[cls.__mro__.index(owner) + 1 :]
    if step.parent is None:
        return _constructor_in(later)
    first, *rest = ast.unparse(step.parent).split(".")
    named: Any = vars(owner)["__init__"].__globals__.get(first)
    for part in rest:
        named = getattr(named, part, None)
    if named not in later:
        return None
    return _constructor_in(named.__mro__)


def _takes_nothing(cls: type, parent: type) -> bool:
    """torch's `Module` declares `**kwargs` only to refuse them, unless a subclass asks it to pass them on."""
    is_module = (parent.__module__, parent.__name__) == ("torch.nn.modules.module", "Module")
    return parent is object or (is_module and not getattr(cls, "call_super_init", False))
