"""Which defaults would not survive being written into a file."""

from __future__ import annotations

import builtins
import inspect
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.encoder import COLLECTIONS
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Field, Section
from setpoint.values.bases import TargetBase, is_subclass

_DATA = (*BASIC, *COLLECTIONS, dict, type(None))


def is_constant(factory: Any, catalog: Catalog, seen: tuple[Any, ...] = ()) -> bool:
    """Whether the factory uses nothing but plain data and the constructors of such data. In doubt, it is not.

    Calling it twice cannot tell: a date, a variable or the working folder is the same both times.
    """
    if any(factory is known for known in (*_DATA, Path, PurePath, *seen)) or is_subclass(factory, TargetBase):
        return True
    seen = (*seen, factory)
    if is_section_class(factory):
        fields = catalog.section(factory).fields.values()
        return all(is_constant(field.factory, catalog, seen) for field in fields if field.factory)
    if not inspect.isfunction(factory) or any(map(inspect.iscode, factory.__code__.co_consts)):
        return False
    scope = vars(builtins) | factory.__globals__
    try:
        used = [scope[name] for name in factory.__code__.co_names]
        used += [cell.cell_contents for cell in factory.__closure__ or ()]
    except (KeyError, ValueError):  # an attribute, as in `Path.cwd()`, or a variable that is not yet bound
        return False
    used += [*(factory.__defaults__ or ()), *(factory.__kwdefaults__ or {}).values()]
    return all(type(item) in _DATA or isinstance(item, Enum) or is_constant(item, catalog, seen) for item in used)


def is_rewritten(section: Section, field: Field) -> bool:
    """pydantic passes a value from a file through the field's validators, but not its default."""
    if not section.validates:
        return False
    model = section.owner
    decorators = model.__pydantic_decorators__
    validators = [*decorators.field_validators.values(), *decorators.validators.values()]
    names = {field.name, field.stored, "*"}
    markers = getattr(model.__pydantic_fields__.get(field.stored), "metadata", ())
    config = getattr(model, "model_config", {})
    return (
        any(names.intersection(validator.info.fields) for validator in validators)
        or any(validator.info.mode != "after" for validator in decorators.model_validators.values())
        or any(hasattr(marker, "func") or hasattr(marker, "to_lower") for marker in markers)
        or any(map(config.get, ("use_enum_values", "str_to_lower", "str_to_upper", "str_strip_whitespace")))
    )
