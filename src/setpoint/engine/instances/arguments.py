"""The values from which an instance is built again, once one of its fields is changed."""

from __future__ import annotations

from typing import Any

from setpoint.engine.instances.factory_calls import InitCall
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import Encoder, stored_values
from setpoint.schema.sections import Field, Section


def called_with(call: InitCall, section: Section, catalog: Catalog) -> dict[str, Any] | None:
    """None if the instance was changed after the call, so that its arguments no longer give it."""
    stored = stored_values(call.instance, section)
    if not equal(stored, call.stored, catalog):
        return None
    arguments = dict(call.arguments)
    encoder = Encoder(catalog, masks=False)
    for name in arguments.keys() & stored.keys():
        before, after = (encoder.encode(values[name], section.shape_of(name)) for values in (arguments, stored))
        if type(arguments[name]) is not type(stored[name]) and equal(before, after, catalog):
            arguments[name] = stored[name]  # the class only gave it its declared type, as from text to a path
    return arguments


def set_values(instance: Any, section: Section, catalog: Catalog) -> dict[str, Any]:
    """Its fields, without those that a pydantic model knows were not set."""
    values = stored_values(instance, section)
    known = getattr(instance, "__pydantic_fields_set__", None)
    if known is None:
        return values
    unset = {name for name in section.fields.keys() - known if name in values}
    return {
        name: value
        for name, value in values.items()
        if name not in unset or _is_changed_in_place(value, section.fields[name], catalog)
    }


def _is_changed_in_place(value: Any, field: Field, catalog: Catalog) -> bool:
    """As by `config.optim.lr = 1`, which does not set `optim`."""
    if field.factory:
        return not equal(value, field.factory(), catalog)
    return value is not None and type(value) not in BASIC and not equal(value, field.default, catalog)
