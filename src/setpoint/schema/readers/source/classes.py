"""Reads dataclasses, attrs classes, pydantic models and TypedDicts from their source, through their bases."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from typing import Any

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.fields import OPAQUE, FieldDeclaration, is_specifier
from setpoint.pysource.index import Outside, SourceIndex
from setpoint.pysource.modules import Definition
from setpoint.pysource.signatures import EMPTY_BASES, keeps_arguments
from setpoint.pysource.syntax import last_name, unquoted
from setpoint.schema.codecs.choices import restrict
from setpoint.schema.composites import marked
from setpoint.schema.queries import is_secret, sections_of
from setpoint.schema.readers.classes import read_markers
from setpoint.schema.readers.joined_sections import enum_only
from setpoint.schema.readers.source.annotations import AnnotationReader, Place, help_of
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.readers.source.validators import EVERY_FIELD, raw_input
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Nullable, Shape, Unknown
from setpoint.values.markers import Secret, is_flag

DATACLASS, ATTRS, PYDANTIC, TYPED_DICT = "dataclass", "attrs", "pydantic", "TypedDict"
_FOREIGN = "foreign"  # it has fields, and a base that cannot be read

_KIND_BY_BASE = {"BaseModel": PYDANTIC, "BaseSettings": PYDANTIC, "TypedDict": TYPED_DICT}
_COMPUTED_ALIAS = ("",)
_SECRETS = ("Secret", "SecretStr", "SecretBytes")
_MAX_NESTING = 40  # of classes that are being read, which Python's stack must hold


class ClassReader:
    def __init__(self, index: SourceIndex, constants: Constants) -> None:
        self._index, self._constants = index, constants
        self.annotations = AnnotationReader(index, constants, self.section)
        self._sections: dict[Class, Section | None] = {}
        self._nesting = 0

    def section(self, cls: Class) -> Section | None:
        """None for a class that declares no fields."""
        if cls in self._sections or self._nesting > _MAX_NESTING:
            return self._sections.get(cls)
        kind = self.kind_of(cls)
        if kind is None:
            return self._sections.setdefault(cls, None)
        owner = Declaration(place_of(cls, cls.line), self._index.lineage(cls).classes)
        section = self._sections[cls] = Section(cls.name, owner)  # known before it is read: it may hold itself
        self._nesting += 1
        try:
            self._read(section, cls, kind)
        except TypeError:  # its markers are at odds, so the program cannot run
            section.extra = UNTYPED
        finally:
            self._nesting -= 1
        return section

    def kind_of(self, cls: Class) -> str | None:
        lineage, bases = self._index.lineage(cls), self._outside_bases(cls)
        kinds = [*map(_KIND_BY_BASE.get, bases), *map(self._decorated_kind, lineage.classes)]
        if "RootModel" in bases:
            return None
        if kind := next(filter(None, kinds), None):
            return kind
        has_fields = any(each.fields for each in lineage.classes)
        return _FOREIGN if has_fields and not lineage.complete and not cls.constructor else None

    def is_pydantic(self, cls: Class) -> bool:
        """A model, or one of pydantic's dataclasses."""
        decorators = (self._index.origin(getattr(each, "func", each), cls.module, cls.scope) for each in cls.decorators)
        return self.kind_of(cls) == PYDANTIC or any(
            getattr(each, "parts", ())[:1] == (PYDANTIC,) for each in decorators
        )

    def _outside_bases(self, cls: Class) -> list[str]:
        classes = self._index.lineage(cls).classes
        found = (
            self._index.origin(base, each.module, each.scope, each.line) for each in classes for base in each.bases
        )
        return [base for base in found if isinstance(base, str)]

    def _decorated_kind(self, cls: Class) -> str | None:
        return next(filter(None, (self._kind_made_by(decorator, cls) for decorator in cls.decorators)), None)

    def _kind_made_by(self, decorator: ast.expr, cls: Class) -> str | None:
        if last_name(decorator) == DATACLASS:
            return DATACLASS
        found = self._index.origin(getattr(decorator, "func", decorator), cls.module, cls.scope)
        if isinstance(found, Outside) and found.parts[0] in ("attr", "attrs"):
            return ATTRS
        return DATACLASS if found == DATACLASS else None

    def _read(self, section: Section, cls: Class, kind: str) -> None:
        classes = self._index.lineage(cls).classes
        raw = raw_input(classes) if kind in (PYDANTIC, _FOREIGN) or _has_validators(classes) else None
        for declared, home in self._fields(classes, kind):
            if not declared.settable:
                section.computed.add(declared.name)
                continue
            field = self._field(declared, home, kind)
            is_declared_secret = is_secret(field.shape)
            if raw and not raw.fields.isdisjoint((EVERY_FIELD, field.name, *field.aliases)):
                field.shape = Unknown(field.shape.name)
            if not is_secret(field.shape) and (is_declared_secret or _names_secret(declared)):
                field.shape = marked(field.shape, [Secret])
            if field.aliases == _COMPUTED_ALIAS:
                field.aliases, section.extra = (), UNTYPED
            section.add(field)
            section.owner.places[field.name] = place_of(home, declared.lines.start)
        read_markers(section)
        if any(map(_is_training_arguments, classes)):
            for field in section.fields.values():
                field.shape = enum_only(field.shape)
        if removed := self._removed_keys(classes):
            section.owner.__setpoint_removed__ = removed
        section.owner.forbids_extras = model_settings(classes).get("extra") == "forbid"
        if (raw and raw.takes_keys) or not self._is_closed(cls, kind):
            section.extra = UNTYPED

    def _fields(self, classes: tuple[Class, ...], kind: str) -> Iterator[tuple[FieldDeclaration, Class]]:
        """Each with the class that declares it last."""
        fields: dict[str, tuple[FieldDeclaration, Class]] = {}
        may_generate = not self._index.lineage(classes[0]).complete or any(map(_generates_fields, classes))
        for cls in reversed(classes):
            if kind in (DATACLASS, ATTRS) and not (cls.decorators or may_generate):
                continue
            own = cls.fields
            if kind == PYDANTIC:
                own = {name: each for name, each in own.items() if name[0] != "_" and name != "model_config"}
            fields |= {name: (each, cls) for name, each in own.items()}
        return iter(fields.values())

    def _field(self, declared: FieldDeclaration, home: Class, kind: str) -> Field:
        place, options = Place(home.module, home.inner_scope), dict(declared.options)
        shape = self.annotations.shape(declared.annotation or options.get("type"), place)
        if "converter" in options:
            shape = Unknown(shape.name)
        elif kind != DATACLASS and _has_specifier(declared, home):
            shape = marked(shape, self.annotations.bounds(options, place))
        field = Field(declared.name, shape, help=help_of(declared))
        if kind == TYPED_DICT:
            field.default = REQUIRED if _is_required(declared, home) else OMITTED
        elif declared.default is not None:
            self._set_default(field, declared.default, place)
        if kind == ATTRS:
            alias = self._constants.value(options.get("alias"), home.module)
            field.name = alias if isinstance(alias, str) else field.name.lstrip("_")
        else:
            field.aliases = self._aliases(options.get("validation_alias") or options.get("alias"), home)
        restrict(field, self._constants.value(options.get("choices"), home.module))
        flags = self._constants.value(options.get("aliases"), home.module)
        field.flags = tuple(filter(is_flag, flags if isinstance(flags, list | tuple) else [flags]))
        return field

    def _aliases(self, node: ast.expr | None, home: Class) -> tuple[str, ...]:
        """Those of a string or of pydantic's `AliasChoices`. An `AliasPath` gives the key that it starts with."""
        if isinstance(node, ast.Call) and last_name(node) in ("AliasChoices", "AliasPath"):
            parts = node.args[:1] if last_name(node) == "AliasPath" else node.args
            found = [self._aliases(part, home) for part in parts]
            return _COMPUTED_ALIAS if _COMPUTED_ALIAS in found else sum(found, ())
        alias = self._constants.value(node, home.module) if node else None
        if alias is None:
            return ()
        return (alias,) if isinstance(alias, str) else _COMPUTED_ALIAS

    def _set_default(self, field: Field, default: ast.expr, place: Place) -> None:
        field.default = self._constants.value(default, place.module, place.scope)
        if field.default == "???":
            field.default = REQUIRED
        if field.default is not OMITTED or not isinstance(default, ast.Call):
            return
        cls = self._index.find(default.func, place.module, place.scope)
        section = self.section(cls) if isinstance(cls, Class) else None
        if section is None or default.args:
            return
        if default.keywords or section not in sections_of(field.shape):
            declared = getattr(_bare(field.shape), "owner", None)
            is_of_its_class = declared and declared.definitions[0] in section.owner.definitions
            if not is_of_its_class or not all(each.arg for each in default.keywords):
                return
            section = self._of_instance(section, default, place)
            field.shape = Nullable(section) if isinstance(field.shape, Nullable) else section
        field.factory = section.owner

    def with_defaults(self, section: Section, call: ast.Call, place: Place) -> Section:
        """The section as a call of its class has it, which may give other defaults."""
        return self._of_instance(section, call, place) if any(each.arg for each in call.keywords) else section

    def _of_instance(self, section: Section, call: ast.Call, place: Place) -> Section:
        """The section of a field whose default is `Optim(lr=0.1)`, or an instance of a subclass."""
        owner = copy.copy(section.owner)
        owner.places, owner.is_instance = dict(owner.places), True
        other = Section(section.name, owner, fields=map(copy.copy, section.fields.values()), extra=section.extra)
        other.computed = section.computed
        for keyword in call.keywords:
            if field := other.fields.get(str(keyword.arg)):
                field.factory = None
                self._set_default(field, keyword.value, place)
                other.add(field)
                owner.places[field.name] = Span(place.module.source, keyword.lineno)
        return other

    def _removed_keys(self, classes: tuple[Class, ...]) -> dict[str, str]:
        calls = (each for cls in reversed(classes) for each in cls.decorators if last_name(each) == "removed")
        given = (keyword for call in calls for keyword in getattr(call, "keywords", []))
        return {each.arg: str(getattr(each.value, "value", "it was removed")) for each in given if each.arg}

    def _is_closed(self, cls: Class, kind: str) -> bool:
        lineage = self._index.lineage(cls)
        if not lineage.complete or not {*self._outside_bases(cls)} <= {*EMPTY_BASES, *_KIND_BY_BASE}:
            return False
        for each in lineage.classes:
            others = [decorator for decorator in each.decorators if not self._kind_made_by(decorator, each)]
            if each.constructor or _generates_fields(each) or not all(map(keeps_arguments, others)):
                return False
        if kind == TYPED_DICT:
            return not any("extra_items" in each.options for each in lineage.classes)
        settings = model_settings(lineage.classes)
        return settings.get("extra", "forbid") in ("forbid", "ignore") and "alias_generator" not in settings


def model_settings(classes: tuple[Class, ...]) -> dict[str, Any]:
    """Those of a pydantic model. A value that is no literal is given by its last name, as `allow` for `Extra.allow`."""
    given: dict[Any, ast.expr] = {}
    for cls in reversed(classes):
        for inner in cls.module.definitions.get(f"{cls.inner_scope}Config", []):
            given |= getattr(inner, "constants", {})
        of_decorators = (
            each for call in cls.decorators for each in getattr(call, "keywords", []) if each.arg == "config"
        )
        of_body = (each for each in cls.attributes if each.name == "model_config")
        match next((each.value for each in (*of_body, *of_decorators)), None):
            case ast.Call(keywords=keywords, args=[]) if all(each.arg for each in keywords):
                given |= {each.arg: each.value for each in keywords}
            case ast.Dict(keys=keys, values=values) if all(keys):
                given |= {getattr(key, "value", None): value for key, value in zip(keys, values, strict=True)}
            case ast.expr() as computed:
                given["extra"] = computed
        given |= cls.options
    return {name: node.value if isinstance(node, ast.Constant) else last_name(node) for name, node in given.items()}


def place_of(definition: Definition, line: int) -> Span:
    return Span(definition.module.source, line)


def _bare(shape: Shape) -> Shape:
    return shape.inner if isinstance(shape, Nullable) else shape


def _has_specifier(declared: FieldDeclaration, home: Class) -> bool:
    """As its value. The bounds of one inside `Annotated` are read with the annotation."""
    return any(each.name == declared.name and is_specifier(each.value) for each in home.attributes)


def _has_validators(classes: tuple[Class, ...]) -> bool:
    """As a pydantic dataclass may."""
    decorators = (decorator for cls in classes for method in cls.methods for decorator in method.decorators)
    return any(last_name(decorator).endswith("_validator") for decorator in decorators)


def _generates_fields(cls: Class) -> bool:
    has_own_metaclass = cls.metaclass is not None and last_name(cls.metaclass) != "ABCMeta"
    return has_own_metaclass or "__init_subclass__" in cls.members


def _is_training_arguments(cls: Class) -> bool:
    return cls.name == "TrainingArguments" and "transformers" in cls.module.source.name


def _is_required(declared: FieldDeclaration, home: Class) -> bool:
    qualifier = last_name(unquoted(declared.annotation))
    if qualifier in ("Required", "NotRequired"):
        return qualifier == "Required"
    return getattr(home.options.get("total"), "value", True) is not False


def _names_secret(declared: FieldDeclaration) -> bool:
    """Then it is secret even where the rest of its annotation cannot be read."""
    parts = ast.walk(unquoted(declared.annotation) or OPAQUE)
    return any(last_name(part) in _SECRETS for part in parts if isinstance(part, ast.Name | ast.Attribute))
