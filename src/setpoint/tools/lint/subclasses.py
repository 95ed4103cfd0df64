"""The defaults that a subclass writes and Python ignores, as far as the source leaves no doubt."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.pysource.classes import Class
from setpoint.pysource.fields import Attribute, FieldDeclaration, attribute_field, is_specifier
from setpoint.pysource.index import Lineage
from setpoint.pysource.syntax import last_name
from setpoint.tools.lint.schemas import FIELD_DECORATORS, original_name


class IgnoredAssignment(NamedTuple):
    attribute: Attribute
    declarer: Class  # the base whose default counts
    remedy: str


def ignored_assignments(lineage: Lineage) -> Iterator[IgnoredAssignment]:
    cls, *bases = lineage.classes
    if not (bases and lineage.complete) or any(map(_may_make_fields, lineage.classes)):
        return
    for attribute in cls.attributes:
        if attribute.value is None or _declared_field(cls, attribute):
            continue
        if attribute.annotation and not attribute_field(attribute):  # a `ClassVar`
            continue
        found = _inherited_field(lineage, attribute.name)
        if found is None:
            continue
        field, declarer = found
        if field.settable and not (field.default and ast.dump(field.default) == ast.dump(attribute.value)):
            yield IgnoredAssignment(attribute, declarer, _remedy(cls, declarer, attribute))


def _may_make_fields(cls: Class) -> bool:
    """Whether code that is not read could turn a bare assignment into a field."""
    if not cls.module.source.text:  # it was made up from a live class
        return True
    has_own_decorator = any(original_name(each, cls) not in (*FIELD_DECORATORS, "final") for each in cls.decorators)
    has_metaclass = cls.metaclass is not None and last_name(cls.metaclass) != "ABCMeta"
    is_model = any(last_name(base) in ("BaseModel", "BaseSettings") for base in cls.bases)
    return has_own_decorator or has_metaclass or is_model or "__init_subclass__" in cls.members


def _decorator(cls: Class) -> ast.expr | None:
    return next((each for each in cls.decorators if original_name(each, cls) in FIELD_DECORATORS), None)


def _declared_field(cls: Class, attribute: Attribute) -> FieldDeclaration | None:
    decorator = _decorator(cls)
    if decorator is None:
        return None
    has_auto_attribs = any(keyword.arg == "auto_attribs" for keyword in getattr(decorator, "keywords", ()))
    needs_specifier = original_name(decorator, cls) in ("s", "attrs") and not has_auto_attribs
    if needs_specifier and not is_specifier(attribute.value):
        return None
    return attribute_field(attribute)


def _inherited_field(lineage: Lineage, name: str) -> tuple[FieldDeclaration, Class] | None:
    for cls in lineage.classes:
        if cls.constructor:  # it may well pass the class's attribute on
            return None
        for attribute in cls.attributes:
            if attribute.name != name or cls is lineage.classes[0]:
                continue
            if attribute.annotation and not attribute_field(attribute):
                return None
            if field := _declared_field(cls, attribute):
                return field, cls
    return None


def _remedy(cls: Class, declarer: Class, attribute: Attribute) -> str:
    annotation = f"annotate it, as in `{attribute.name}: TYPE = ...`"
    if _decorator(cls):
        return "give it as `attrs.field(default=...)`" if attribute.annotation else annotation
    decorator = _decorator(declarer)
    assert decorator is not None
    decoration = f"decorate `{cls.name}` with `@{ast.unparse(getattr(decorator, 'func', decorator))}`"
    return decoration if attribute.annotation else f"{decoration}, and {annotation}"
