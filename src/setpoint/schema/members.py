"""A registry's member as a section of its own."""

from __future__ import annotations

import copy

from setpoint.schema.catalog import Catalog
from setpoint.schema.readers.para_dicts import read_para_dict
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import NAME, REQUIRED
from setpoint.values.bases import RegistryBase


def member_section(registry: RegistryBase, name: str, catalog: Catalog) -> Section:
    """The key that picks the member, then its parameters; or, if it takes the whole node, its `para_dict`."""
    member = registry._members[name]
    head = Field(registry._key, NAME, name, help=f"Its name in the {registry._name} registry.")
    section: Section
    if registry._whole_node:
        section = read_para_dict(getattr(member, "para_dict", {}), name)
    else:
        call, section = catalog.call(member), Section(name, member)
        section.fields = {key: copy.copy(field) for key, field in call.fields.items()}
        if call.inline:
            section.inline = section.fields[call.inline.name]
        for key in call.required:
            section.fields[key].default = REQUIRED
    section.owner = member
    section.fields = {head.name: head} | {key: field for key, field in section.fields.items() if key != head.name}
    return section
