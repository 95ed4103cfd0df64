"""The docstring check on a live class. Its source is read as `setpoint lint` reads it, and the class fills the gaps."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from types import UnionType
from typing import Any

from setpoint.api.project import project_settings
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.spans import Source
from setpoint.pysource.class_source import find_source
from setpoint.pysource.classes import Class, classes_in
from setpoint.pysource.descriptions import Docs, describe
from setpoint.pysource.fields import OPAQUE
from setpoint.pysource.index import Lineage, SourceIndex
from setpoint.pysource.reading import module_of
from setpoint.pysource.syntax import parse_expression
from setpoint.schema.annotations import annotations_of, signature_of
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.tools.lint.rules import ClassCheck, in_reading_order
from setpoint.tools.lint.schemas import FRAMEWORKS
from setpoint.tools.lint.settings import LintSettings


def check_docs(cls: type, /, *, strict: bool | None = None) -> None:
    """Check a config class, its bases and its sections against their docstrings.

    The rules are those of `setpoint lint`, with the settings in `[tool.setpoint.lint]`.

    Args:
        cls: The class.
        strict: Demand that the documented names equal the fields. Without it, the project's setting holds.

    Raises:
        ConfigError: With every finding.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the user's call
    cls = typing.get_origin(cls) or cls
    if not isinstance(cls, type):
        raise TypeError(f"check_docs takes a class, not an instance of `{type(cls).__name__}`")
    settings = project_settings(LintSettings, "lint").value
    if strict is not None:
        settings = dataclasses.replace(settings, strict=strict)
    index = SourceIndex(opaque=FRAMEWORKS)
    found: list[Diagnostic] = []
    schemas = [cls]
    for schema in schemas:
        lineage = _lineage(schema, index)
        check = ClassCheck(lineage, index, settings, _plain_defaults(schema))
        sections = dict.fromkeys(_sections(schema))
        described = {name for name, section in sections if name and describe(section) != Docs("", {})}
        found += [
            *check.undocumented(inherited=True, sections=described),
            *check.incorrect(),
            *check.ignored_defaults(),
        ]
        for base in _written_classes(schema)[1:]:
            if _package(base) == _package(schema):
                inherited = ClassCheck(_lineage(base, index), index, settings, _plain_defaults(base))
                found += [*inherited.incorrect(), *inherited.ignored_defaults()]
        if hasattr(schema, "__required_keys__"):
            for declared in lineage.classes[1:]:
                found += ClassCheck(index.lineage(declared), index, settings).incorrect()
        schemas += dict.fromkeys(section for _, section in sections if section not in schemas)
    if found:
        raise ConfigError(in_reading_order(found))


def _package(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def _written_classes(cls: type) -> list[type]:
    def is_from_framework(base: type) -> bool:
        return _package(base) in FRAMEWORKS and getattr(sys.modules.get(base.__module__), base.__name__, None) is base

    return [cls, *(base for base in cls.__mro__[1:] if not is_from_framework(base))]


def _lineage(cls: type, index: SourceIndex) -> Lineage:
    classes = tuple(_declared(each, index) or _reconstructed(each) for each in _written_classes(cls))
    # A TypedDict's MRO leaves out its bases.
    return index.lineage(classes[0]) if hasattr(cls, "__required_keys__") else Lineage(classes, True)


def _declared(cls: type, index: SourceIndex) -> Class | None:
    source = find_source(cls)
    if source is None:
        return None
    index.add(source.definition.module)
    return source.definition


def _reconstructed(cls: type) -> Class:
    """The statement that would define a class which has no source, with one line for each of its parts."""
    members = vars(cls)
    docstring = members.get("__doc__")
    statements = [repr(docstring if isinstance(docstring, str) else "")]
    specs = getattr(cls, "__dataclass_fields__", {})
    for name, annotation in annotations_of(cls).items():
        text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
        help = specs[name].metadata.get("help", getattr(specs[name], "doc", None)) if name in specs else None
        value = f"field(help={str(help)!r})" if help else "..."
        if name.isidentifier() and parse_expression(name):
            statements.append(f"{name}: {text if parse_expression(text) else 'object'} = {value}")
    if "__init__" in members and not is_section_class(cls):
        with suppress(TypeError, ValueError):
            parameters = signature_of(cls.__init__).parameters.values()  # type: ignore[misc]
            bare = inspect.Signature([each.replace(default=each.empty, annotation=each.empty) for each in parameters])
            statements.append(f"def __init__{bare}: {members['__init__'].__doc__!r}")
    tree = ast.parse("class _:\n    " + "\n    ".join(statements))
    made = classes_in(module_of(Source(f"{cls.__module__}.{cls.__qualname__}"), tree))[0]
    made.name = cls.__name__
    made.members |= members.keys() - {"__doc__"}
    for fields in (made.fields, made.parameters or {}):
        fields |= {name: dataclasses.replace(field, default=OPAQUE) for name, field in fields.items()}
    return made


def _plain_defaults(cls: Any) -> dict[str, object]:
    """The live defaults that are numbers, booleans or strings. No factory is called."""
    specs = getattr(cls, "__dataclass_fields__", None) or getattr(cls, "__pydantic_fields__", None)
    specs = specs or {spec.name: spec for spec in getattr(cls, "__attrs_attrs__", ())}
    return {name: spec.default for name, spec in specs.items() if type(spec.default) in (bool, int, float, str)}


def _sections(cls: type) -> Iterator[tuple[str, type]]:
    """Each config class in a field's type, with the field's name, or with "" if it is the item of a collection."""
    pending: list[tuple[str, Any]] = []
    for owner in _written_classes(cls):
        source = find_source(owner)
        namespace = source.namespace if source else getattr(sys.modules.get(owner.__module__), "__dict__", {})
        for name, annotation in annotations_of(owner).items():
            holder = type("Holder", (), {"__annotations__": {name: annotation}})
            # One by one, as a name that is imported for type checkers alone must not hide the other sections.
            with suppress(Exception):
                pending += typing.get_type_hints(holder, namespace, dict(vars(owner))).items()
    for name, annotation in pending:
        origin: Any = typing.get_origin(annotation) or annotation
        if is_section_class(origin):
            yield name, origin
        if origin is not typing.ClassVar:
            is_union = origin in (typing.Union, UnionType)
            pending += [(name if is_union else "", argument) for argument in typing.get_args(annotation)]
