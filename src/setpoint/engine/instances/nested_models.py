"""What a pydantic model is given, so that it ends up with the values that were resolved.

It fills in its defaults itself, and it runs the validators of each model that it is given a second time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import dotted
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import section_for, stored_values
from setpoint.schema.sections import Draft, Field
from setpoint.schema.shapes import UNTYPED, Leaf


class ModelInput:
    """For one model.

    Args:
        make: Builds a part of a draft, or copies an object.
    """

    def __init__(self, navigator: Navigator, make: Callable[[Any], Any]) -> None:
        self._navigator = navigator
        self._catalog = navigator.catalog
        self._make = make
        self._as_data: list[tuple[tuple[Any, ...], Draft]] = []

    def of(self, draft: Draft, values: dict[str, Any], keys: tuple[Any, ...] = ()) -> dict[str, Any]:
        """`values` are made from those of the draft."""
        passed, fields = draft.passed(), draft.section.fields
        return {
            name: self._once(draft.values[name], value, (*keys, name))
            for name, value in values.items()
            if name in passed or not self._is_own_default(value, fields[name])
        }

    def _is_own_default(self, value: Any, field: Field) -> bool:
        """It is not if it has a reference, or if its factory gives another value each time."""
        if value is field.default:
            return True
        try:
            return equal(value, field.fresh_default(), self._catalog)
        except Exception:  # a section's class needs the values that the draft has
            return False

    def _once(self, part: Any, made: Any, keys: tuple[Any, ...]) -> Any:
        """A model that a second pass would change is given as data."""
        if type(part) is dict and type(made) is dict:
            return {key: self._once(part[key], item, (*keys, key)) for key, item in made.items()}
        if type(part) in (list, tuple):
            return type(made)(self._once(part[at], item, (*keys, at)) for at, item in enumerate(made))
        if type(part) is not Draft or part.section.as_data is None or self._is_settled(made):
            return made
        self._as_data.append((keys, part))
        values = {name: self._make(value) for name, value in part.values.items()}
        tags = {name: value for name, value in values.items() if _is_tag(part, name)}
        return part.section.as_data(tags | self.of(part, values, keys))

    def _is_settled(self, model: Any) -> bool:
        if not type(model).__pydantic_decorators__.model_validators:
            return True
        try:
            again = type(model).__pydantic_validator__.validate_python(self._make(model))
        except Exception:
            return False
        return equal(model, again, self._catalog)

    def has_its_classes(self, built: Any) -> bool:
        """Data does not say which member of a union, or which subclass, it is. False once that is reported."""
        for keys, draft in self._as_data:
            found = self._part(built, keys)
            if section_for(type(found), UNTYPED, self._catalog) and type(found) is not draft.section.cls:
                name = draft.section.name
                message = f"pydantic would run the validators of `{name}` on `{dotted(draft.path)}` twice"
                remedy = "give the members of the union a `Literal` field, or let a second pass change nothing"
                notes = [f"as plain data, it becomes a `{type(found).__name__}`"]
                self._navigator.report.error("changed-instance", message, draft.node, remedy, notes)
                return False
        return True

    def _part(self, value: Any, keys: tuple[Any, ...]) -> Any:
        """None where a validator has taken it away."""
        for key in keys:
            if section := section_for(type(value), UNTYPED, self._catalog):
                value = stored_values(value, section)
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value


def _is_tag(draft: Draft, name: str) -> bool:
    shape = draft.section.shape_of(name)
    return isinstance(shape, Leaf) and len(shape.choices) == 1
