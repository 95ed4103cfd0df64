"""What a program passes to the ConfigStore as `node=`, read from its source into the nodes of a layer."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Callable
from pathlib import PurePath

from setpoint.diagnostics.spans import FILES, Source, Span
from setpoint.dialects.hydra.store import UNREAD, nodes_of, unknown_value
from setpoint.formats.nodes import MappingNode, Node, SequenceNode, ValueNode
from setpoint.pysource.classes import Class
from setpoint.pysource.fields import FieldDeclaration
from setpoint.pysource.index import Outside, Value
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name
from setpoint.schema.readers.source.annotations import Place
from setpoint.schema.readers.source.classes import ATTRS, DATACLASS
from setpoint.schema.readers.source.schemas import SourceSchemas
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, UNTYPED
from setpoint.values.trees import spell

_MAX_DEPTH = 30  # of classes, containers and names; a default may lead back to itself
_AFTER_INIT = ("__post_init__", "__attrs_post_init__")


class StoredNodes:
    """A class's mapping has its section as its `form`. `spelt` gives the name by which a file is reported."""

    def __init__(self, schemas: SourceSchemas, spelt: Callable[[str], str]) -> None:
        self._schemas, self._index, self._spelt = schemas, schemas.index, spelt
        self._sources: dict[Module, Source] = {}
        self._classes: dict[Class, MappingNode | None] = {}
        self._named: dict[ast.expr, Node | None] = {}

    def read(self, path: str, node: ast.expr, scope: str) -> MappingNode | None:
        """None if the source does not show it."""
        module = self._index.module(path)
        found = self._node(node, Place(module, scope)) if module else None
        return found if isinstance(found, MappingNode) else None

    def defaults_of(self, section: Section) -> Node:
        cls = section.owner.definitions[0]
        return self._class(cls, 0) or MappingNode({}, {}, *self._at(cls.module, cls.line).position, form=UNREAD)

    def _at(self, module: Module, line: int) -> Span:
        if module not in self._sources:
            self._sources[module] = Source(self._spelt(module.source.name), FILES, module.source.text)
        return Span(self._sources[module], line)

    def _value(self, node: ast.expr, place: Place, at: Span | None = None) -> Node:
        at = at or self._at(place.module, node.lineno)
        return self._node(node, place, at) or unknown_value(at)

    def _node(self, node: ast.expr, place: Place, at: Span | None = None) -> Node | None:
        if place.depth > _MAX_DEPTH:
            return None
        at, place = at or self._at(place.module, node.lineno), place.deeper()
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                is_whole = not any(isinstance(item, ast.Starred) for item in items)
                return SequenceNode([self._value(item, place) for item in items], *at.position) if is_whole else None
            case ast.Dict(keys=keys, values=values):
                return self._mapping([self._constant(key, place) for key in keys], values, place, at)
            case ast.Call() if found := self._call(node, place, at):
                return found
            case ast.Name() | ast.Attribute():
                named = self._index.find(node, place.module, place.scope)
                if isinstance(named, Outside) and named == "MISSING":  # OmegaConf's, or that of `dataclasses`
                    return nodes_of("???", at)
                if isinstance(named, Class):
                    return self._class(named, place.depth)
                if isinstance(named, Value) and isinstance(named.node, ast.List | ast.Dict | ast.Call):
                    return self._shared(named, last_name(node), place)
        value = self._constant(node, place)
        return nodes_of(value, at) if value is None or isinstance(value, str | int | float | list | dict) else None

    def _constant(self, node: ast.expr | None, place: Place) -> object:
        value = self._schemas.constants.value(node, place.module, place.scope)
        if isinstance(value, enum.Enum):
            return value.name
        if isinstance(value, tuple):
            return list(value)
        return str(value) if isinstance(value, PurePath) else value

    def _shared(self, named: Value, name: str, place: Place) -> Node | None:
        """The object of a variable, unless some statement may change it."""
        if named.node not in self._named:
            self._named[named.node] = None
            change = re.compile(rf"\b{re.escape(name)}(?:[.\[]| *[+|]=)")
            if not any(change.search(module.source.text) for module in (named.module, place.module)):
                self._named[named.node] = self._node(named.node, Place(named.module, "", place.depth))
        return self._named[named.node]

    def _mapping(self, keys: list[object], values: list[ast.expr], place: Place, at: Span) -> Node | None:
        if not all(isinstance(key, str | int) for key in keys):
            return None
        mapping = MappingNode({}, {}, *at.position)
        for key, value in zip(keys, values, strict=True):
            mapping.entries[spell(key)] = self._value(value, place)
            mapping.keys[spell(key)] = ValueNode(key, self._at(place.module, value.lineno))
        return mapping

    def _call(self, call: ast.Call, place: Place, at: Span) -> Node | None:
        called = self._index.find(call.func, place.module, place.scope)
        if isinstance(called, Outside) and called.parts[0] == "omegaconf" and len(call.args) == 1:
            if called in ("structured", "create", "SI"):
                return self._node(call.args[0], place, at)
            key = self._constant(call.args[0], place)
            return nodes_of(f"${{{key}}}", at) if called == "II" and isinstance(key, str) else None
        if call.args:
            return None
        values = [keyword.value for keyword in call.keywords]
        given = self._mapping([keyword.arg or OMITTED for keyword in call.keywords], values, place, at)
        if called == "dict":
            return given
        if isinstance(called, Class) and isinstance(given, MappingNode):
            return self._instance(called, given, place)
        return None

    def _instance(self, cls: Class, given: MappingNode, place: Place) -> Node | None:
        defaults = self._class(cls, place.depth)
        classes = self._index.lineage(cls).classes
        if defaults is None or any(each.constructor for each in classes):
            return None
        entries = {key: given.entries.get(key, value) for key, value in defaults.entries.items()}
        for name in _changed_after_init(classes, entries):
            entries[name] = unknown_value(entries[name])
        return MappingNode(entries, defaults.keys, *defaults.position, form=defaults.form)

    def _class(self, cls: Class, depth: int) -> MappingNode | None:
        if cls not in self._classes:
            self._classes[cls] = None
            declared = self._schemas.schema(cls)
            if declared and self._schemas.classes.kind_of(cls) in (DATACLASS, ATTRS):
                self._classes[cls] = self._read_class(cls, declared, depth)
        return self._classes[cls]

    def _read_class(self, cls: Class, declared: Section, depth: int) -> MappingNode:
        """To OmegaConf a field has no aliases and no bounds, and one with `init=False` is like any other."""
        section = Section(declared.name, declared.owner, extra=declared.extra)
        mapping = MappingNode({}, {}, *self._at(cls.module, cls.line).position, form=section)
        for name, (field, home) in self._fields(cls).items():
            if getattr(field.options.get("omegaconf_ignore"), "value", None) is True:
                continue
            place, at = Place(home.module, home.inner_scope, depth), self._at(home.module, field.lines.start)
            shape = self._schemas.classes.annotations.shape(field.annotation, place._replace(depth=0))
            is_null = isinstance(field.default, ast.Constant) and field.default.value is None
            section.add(Field(name, shape if field.annotation else UNTYPED, None if is_null else OMITTED))
            mapping.entries[name] = self._value(field.default, place, at) if field.default else nodes_of("???", at)
            mapping.keys[name] = ValueNode(name, at)
        return mapping

    def _fields(self, cls: Class) -> dict[str, tuple[FieldDeclaration, Class]]:
        """Each with the class that declares it last. A metaclass may stand in for the decorator."""
        classes = self._index.lineage(cls).classes
        has_metaclass = any(each.metaclass for each in classes)
        homes = [each for each in reversed(classes) if each.decorators or has_metaclass]
        return {name: (field, home) for home in homes for name, field in home.fields.items()}


def _changed_after_init(classes: tuple[Class, ...], names: dict[str, Node]) -> set[str]:
    """The fields that a `__post_init__` may change: all of them, if it hands `self` on."""
    changed: set[str] = set()
    for hook in (method for cls in classes for method in cls.methods if method.name in _AFTER_INIT):
        nodes = list(ast.walk(hook.parsed()))
        uses = [node.attr for node in nodes if isinstance(node, ast.Attribute) and _is_self(node.value)]
        if len(uses) < sum(map(_is_self, nodes)) or not set(uses) <= names.keys():
            return set(names)
        changed.update(uses)
    return changed


def _is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "self"
