"""Reads the parameters of a function, or of a class that declares no fields."""

from __future__ import annotations

from typing import Any

from setpoint.schema.annotations import Scope, signature_of
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.readers import Shapes
from setpoint.schema.readers.classes import read_markers
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import REQUIRED, UNTYPED, Shape


def read_function(section: Section, arguments: tuple[Shape, ...], shapes: Shapes) -> None:
    section.is_function = True
    read_parameters(section, shapes, infer=True)
    read_markers(section)


def read_parameters(section: Section, shapes: Shapes, *, infer: bool) -> Shape | None:
    """Returns the shape of `*args`, if any. With `infer`, a default gives the type where no annotation does."""
    owner = section.owner
    scope = _scope_of(owner)
    variadic = None
    positional = []
    for name, parameter in signature_of(owner).parameters.items():
        default = REQUIRED if parameter.default is parameter.empty else parameter.default
        scope.fallback = default
        shape: Shape = UNTYPED
        if parameter.annotation is not parameter.empty:
            shape = shapes.shape(parameter.annotation, scope)
        elif infer:
            shape = BASIC.get(type(default), UNTYPED)
        if parameter.kind is parameter.VAR_KEYWORD:
            section.extra = shape
        elif parameter.kind is parameter.VAR_POSITIONAL:
            variadic = shape
        else:
            section.add(Field(name, shape, default))
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(name)
    section.build = lambda values: owner(*[values.pop(name) for name in positional], **values)
    return variadic


def _scope_of(owner: Any) -> Scope:
    """That of the function whose annotations these are, behind any partial, decorator or class."""
    import inspect

    function = inspect.unwrap(getattr(owner, "func", owner))
    if isinstance(function, type):
        return Scope(function.__init__)  # type: ignore[misc]
    return Scope(function)
