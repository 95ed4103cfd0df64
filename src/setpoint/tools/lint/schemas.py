"""Which classes are config classes, and which fields each has once its bases are counted."""

from __future__ import annotations

import ast
import sys
from dataclasses import replace

from setpoint.pysource.classes import Class
from setpoint.pysource.fields import OPAQUE, FieldDeclaration
from setpoint.pysource.index import Lineage, SourceIndex
from setpoint.pysource.modules import Import
from setpoint.pysource.syntax import last_name, unquoted

# A base from one of these packages has no fields of its own, so their source is not read.
FRAMEWORKS = sys.stdlib_module_names | {"attr", "attrs", "pydantic", "pydantic_settings", "typing_extensions"}

FIELD_DECORATORS = {"dataclass", "define", "frozen", "mutable", "s", "attrs"}
_BASES = {"BaseModel", "BaseSettings", "TypedDict", "NamedTuple"}
_SUFFIXES = ("Config", "Configuration", "Settings", "Arguments", "Args", "Options")


def is_config_class(cls: Class, index: SourceIndex) -> bool:
    if not (cls.fields or cls.has_docstring or cls.parameters):
        return False
    return any(_declares_config(each) for each in index.lineage(cls).classes)


def _declares_config(cls: Class) -> bool:
    return (
        cls.name.endswith(_SUFFIXES)
        or any(original_name(decorator, cls) in FIELD_DECORATORS for decorator in cls.decorators)
        or any(original_name(base, cls) in _BASES for base in cls.bases)
        # A project's own decorator on annotated names wraps `dataclass`, or does its job.
        or bool(cls.decorators and cls.fields and cls.parameters is None and not cls.bases)
    )


def original_name(node: ast.expr, cls: Class) -> str:
    """The last part of a name in a class's header, as it was before any `import ... as`."""
    name = last_name(node)
    binding = cls.module.binding(name, cls.scope)
    return binding.parts[-1] if isinstance(binding, Import) else name


def fields_of(lineage: Lineage) -> dict[str, tuple[FieldDeclaration, Class]]:
    """Each field, with the nearest class that declares it."""
    fields: dict[str, tuple[FieldDeclaration, Class]] = {}
    is_typed_dict = any(last_name(base) == "TypedDict" for cls in lineage.classes for base in cls.bases)
    for cls in reversed(lineage.classes):
        if cls.constructor and not cls.constructor.arguments.kwarg:
            fields.clear()  # without `**kwargs` it cannot take its bases' fields
        for name in cls.constants.keys() & fields.keys():
            # Whether a bare assignment changes an inherited default depends on the framework.
            fields[name] = replace(fields[name][0], default=OPAQUE), fields[name][1]
        own = cls.fields if cls.parameters is None else cls.parameters
        for name, field in own.items():
            # A TypedDict's defaults are applied by its reader, and a dataclass inherits one that it does not restate.
            if field.default is None and (is_typed_dict or (name in fields and cls.parameters is None)):
                field = replace(field, default=OPAQUE)
            fields[name] = field, cls
    return fields


def section_classes(field: FieldDeclaration, owner: Class, index: SourceIndex) -> list[Class]:
    """The config classes that a field's type names, alone or in a union."""
    found = []
    pending = [field.annotation]
    while pending:
        node = unquoted(pending.pop())
        if isinstance(node, ast.BinOp):
            pending += [node.left, node.right]
        elif isinstance(node, ast.Subscript) and last_name(node) in ("Optional", "Union", "Annotated"):
            pending += getattr(node.slice, "elts", [node.slice])
        elif node:
            cls = index.origin(node, owner.module, owner.inner_scope)
            if isinstance(cls, Class) and is_config_class(cls, index):
                found.append(cls)
    return found
