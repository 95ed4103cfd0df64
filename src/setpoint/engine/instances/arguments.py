"""The values from which an instance is built again, once one of its fields is changed."""

from __future__ import annotations

from typing import Any

from setpoint.engine.instances.factory_calls import InitCall
from setpoint.engine.merged import Rebuilt
from setpoint.formats.nodes import ValueNode
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC, FLOAT
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import Encoder, stored_values
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, Leaf


def opened_instance(
    node: ValueNode, section: Section, call: InitCall | None, catalog: Catalog
) -> tuple[dict[str, Any], Rebuilt]:
    """The values that a change starts from, and which of them are not what the class was given."""
    instance = node.value
    values, start = stored_values(instance, section), Rebuilt(instance, section, node)
    start.arguments = dict.fromkeys(values.keys() - set_values(instance, section, catalog))
    if call and equal(values, call.stored, catalog):  # or else it was changed afterwards
        start.changed = set()
        for name, field in section.fields.items():
            argument = call.arguments.get(name, OMITTED)
            if field.stored is None and argument is not OMITTED:
                values[name] = argument
            elif name in values and not _is_kept(argument, values[name], field, catalog):
                start.changed.add(name)
                if argument is OMITTED:
                    start.arguments[name] = None
                elif _has_declared_type(argument, values[name], field):
                    start.arguments[name] = ValueNode(argument, node, trusted=True)
    return values, start


def _is_kept(argument: Any, stored: Any, field: Field, catalog: Catalog) -> bool:
    """Whether the class has at most given it its declared type, as from text to a path."""
    if argument is OMITTED and field.factory:
        argument = field.factory()
        if not equal(argument, field.factory(), catalog):  # a random id stays as it was drawn
            return True
    elif argument is OMITTED:
        argument = field.default
    if equal(argument, stored, catalog):
        return True
    encoder = Encoder(catalog, masks=False)
    before, after = (encoder.encode(value, field.shape) for value in (argument, stored))
    return type(argument) is not type(stored) and equal(before, after, catalog)


def _has_declared_type(argument: Any, stored: Any, field: Field) -> bool:
    """Any other could not be saved, and an iterator is used up."""
    if argument is None or type(argument) is type(stored):
        return True
    leaves = [option for option in field.shape.alternatives() if isinstance(option, Leaf)]
    return any(leaf.holds(argument) or (leaf is FLOAT and type(argument) is int) for leaf in leaves)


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
