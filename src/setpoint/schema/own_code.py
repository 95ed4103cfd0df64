"""Whether building a class may do more than store its arguments."""

from __future__ import annotations

from types import MemberDescriptorType

from setpoint.schema.queries import Traits
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.shapes import Shape

_HOOKS = ("__post_init__", "__attrs_post_init__", "__pydantic_validator__")


def runs_code(cls: type) -> bool:
    """In doubt, it does."""
    if issubclass(cls, dict):
        return False
    if any(hasattr(cls, hook) for hook in _HOOKS):
        return True
    attributes = getattr(cls, "__attrs_attrs__", ())
    if any(spec.converter or getattr(spec.default, "takes_self", False) for spec in attributes):
        return True
    methods = [getattr(getattr(cls, name), "__code__", None) for name in ("__init__", "__setattr__")]
    is_written_by_hand = any(code and not code.co_filename.startswith("<") for code in methods)
    return is_written_by_hand or any(_has_setter(cls, name) for name in getattr(cls, "__dataclass_fields__", ()))


def _has_setter(cls: type, name: str) -> bool:
    declared = (vars(base).get(name) for base in cls.__mro__)
    return any(hasattr(item, "__set__") and type(item) is not MemberDescriptorType for item in declared)


def classes_with_code(shape: Shape) -> list[type]:
    """Those whose instances a value of this shape may hold, at any depth. Subclasses count."""
    found = dict.fromkeys(section.cls for section in Traits([shape]).sections if section.cls)
    pending = list(found)
    while pending:
        subclasses: list[type] = type.__subclasses__(pending.pop())
        pending += [cls for cls in subclasses if cls not in found]
        found |= dict.fromkeys(subclasses)
    return [cls for cls in found if is_section_class(cls) and runs_code(cls)]
