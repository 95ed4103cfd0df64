"""Reads an annotation in source as a shape."""

from __future__ import annotations

import ast
import collections
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import annotated_types

from setpoint.pysource.classes import Class
from setpoint.pysource.fields import FieldDeclaration
from setpoint.pysource.index import Found, Outside, SourceIndex, Value
from setpoint.pysource.modules import Import, Module
from setpoint.pysource.syntax import last_name, unquoted
from setpoint.schema.codecs.basic import BASIC, BOOL, FLOAT, INT, STR
from setpoint.schema.codecs.choices import choice_leaf, enum_leaf
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.composites import marked, union
from setpoint.schema.readers.source.constants import Constants
from setpoint.schema.readers.type_hints import container_shape
from setpoint.schema.sections import Section
from setpoint.schema.shapes import OMITTED, UNTYPED, Shape, Unknown, nullable
from setpoint.values.markers import Alias, Env, Fixed, Inline, Positional, Renamed, Secret

# Names are not followed into these packages: they mean what the tables here say.
KNOWN_PACKAGES = frozenset(
    """abc typing typing_extensions collections dataclasses enum pathlib argparse annotated_types attr attrs pydantic
    pydantic_settings omegaconf setpoint tyro draccus pyrallis dacite yacs fvcore""".split()  # noqa: SIM905
)
_FRAMEWORKS = ("torch", "numpy", "jax", "tensorflow", "paddle")  # they declare no settings, and are slow to parse

_CONTAINERS: dict[str, type] = {
    **dict.fromkeys(("list", "List", "Sequence", "MutableSequence", "ListConfig"), list),
    **dict.fromkeys(("set", "Set", "AbstractSet", "MutableSet"), set),
    **dict.fromkeys(("frozenset", "FrozenSet"), frozenset),
    **dict.fromkeys(("tuple", "Tuple"), tuple),
    **dict.fromkeys(("dict", "Dict", "Mapping", "MutableMapping", "DictConfig"), dict),
    **dict.fromkeys(("deque", "Deque"), collections.deque),
    "OrderedDict": collections.OrderedDict,
}
_PLAIN: dict[str, Shape] = {
    **{cls.__name__: leaf for cls, leaf in BASIC.items()},
    "StrictInt": INT,
    "StrictFloat": FLOAT,
    "StrictBool": BOOL,
    "StrictStr": STR,
    "LiteralString": STR,
    **dict.fromkeys(("Any", "object"), UNTYPED),
    **dict.fromkeys(("SecretStr", "SecretBytes"), marked(STR, [Secret])),
    **{
        f"{sign}{leaf.name.title()}": marked(leaf, [bound(0)])
        for leaf in (INT, FLOAT)
        for sign, bound in (("Positive", annotated_types.Gt), ("NonNegative", annotated_types.Ge))
    },
    "Path": standard_leaf(Path) or STR,
}
_QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly", "InitVar")
_BOUNDS: dict[str, Callable[[Any], Any]] = {
    "gt": annotated_types.Gt,
    "ge": annotated_types.Ge,
    "lt": annotated_types.Lt,
    "le": annotated_types.Le,
    "min_length": annotated_types.MinLen,
    "max_length": annotated_types.MaxLen,
}
_MARKERS: dict[str, Any] = {
    each.__name__: each  # type: ignore[attr-defined]
    for each in (Alias, Env, Fixed, Inline, Positional, Renamed, Secret, *_BOUNDS.values())
}
# Any other marker may read the value in a way of its own, as pydantic's `BeforeValidator` does.
_INERT_MARKERS = ("Field", "Doc", "AfterValidator", "PlainSerializer", "Strict", "Tuned", "arg", "Suppress")
_MAX_DEPTH = 12  # of aliases and arguments; an alias may hold itself


class Place(NamedTuple):
    """Where the names of an annotation have their meaning."""

    module: Module
    scope: str = ""
    depth: int = 0

    def deeper(self) -> Place:
        return self._replace(depth=self.depth + 1)


class AnnotationReader:
    """`section` gives that of a class, if the class declares fields."""

    def __init__(self, index: SourceIndex, constants: Constants, section: Callable[[Class], Section | None]) -> None:
        self._index, self._constants, self._section = index, constants, section
        self._aliases: dict[ast.expr, Shape] = {}

    def shape(self, annotation: ast.expr | None, place: Place) -> Shape:
        if annotation is None:
            return UNTYPED
        node = unquoted(annotation)
        if node is None or place.depth > _MAX_DEPTH:
            return _unknown(annotation)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            return self._union(_operands(node), place)
        head = node.value if isinstance(node, ast.Subscript) else node
        found = self._find(head, place)
        if isinstance(found, str):
            return self._named(found, _arguments(node), place.deeper()) or _unknown(node)
        if isinstance(found, Class):
            enum = self._constants.enum(found)
            return enum_leaf(enum) if enum else self._section(found) or _unknown(node)
        if isinstance(found, Value) and head is node:
            return self._alias(found, node, place)
        return _unknown(node)

    def _find(self, name: ast.expr, place: Place) -> Found:
        first = name
        while isinstance(first, ast.Attribute):
            first = first.value
        binding = place.module.binding(last_name(first), place.scope)
        if isinstance(binding, Import) and not binding.level and binding.parts[0] in _FRAMEWORKS:
            return None
        return self._index.find(name, place.module, place.scope)

    def _alias(self, alias: Value, name: ast.expr, place: Place) -> Shape:
        node = alias.node
        if node not in self._aliases:
            self._aliases[node] = _unknown(name)
            is_new_type = isinstance(node, ast.Call) and last_name(node) == "NewType" and len(node.args) == 2
            meant = node.args[1] if isinstance(node, ast.Call) and is_new_type else node
            if not isinstance(meant, ast.Call):
                self._aliases[node] = self.shape(meant, Place(alias.module, "", place.depth + 1))
        return self._aliases[node]

    def _named(self, name: str, arguments: list[ast.expr], place: Place) -> Shape | None:
        if name in _PLAIN:
            return _PLAIN[name]
        if name in _CONTAINERS:
            return self._container(_CONTAINERS[name], arguments, place)
        if not arguments:
            return None
        if name == "Union":
            return self._union(arguments, place)
        if name == "Optional":
            return nullable(self.shape(arguments[0], place))
        if name == "Literal":
            return self._literal(arguments, place)
        if name == "Annotated":
            return self._annotated(arguments[0], arguments[1:], place)
        return self.shape(arguments[0], place) if name in _QUALIFIERS else None

    def _container(self, cls: type, arguments: list[ast.expr], place: Place) -> Shape | None:
        if any(isinstance(each, ast.Starred) or last_name(each) == "Unpack" for each in arguments):
            return None
        written = tuple(... if _is_constant(each, ...) else each for each in arguments)
        return container_shape(cls, written, tuple(self.shape(each, place) for each in written if each is not ...))

    def _union(self, members: list[ast.expr], place: Place) -> Shape:
        shapes = [self.shape(each, place.deeper()) for each in members if not _is_constant(each, None)]
        if not shapes:
            return UNTYPED
        shape = union(list(dict.fromkeys(shapes)))
        return nullable(shape) if len(shapes) < len(members) else shape

    def _literal(self, arguments: list[ast.expr], place: Place) -> Shape | None:
        values = [self._constants.value(each, place.module, place.scope) for each in arguments]
        if any(value is OMITTED or isinstance(value, list | tuple | dict | set) for value in values):
            return None
        choices = {(type(value), value): value for value in values if value is not None}
        if not choices:
            return None
        leaf = choice_leaf(choices.values())
        return nullable(leaf) if None in values else leaf

    def _annotated(self, inner: ast.expr, nodes: list[ast.expr], place: Place) -> Shape:
        markers, is_understood = [], True
        for node in nodes:
            name = self._index.origin(node.func if isinstance(node, ast.Call) else node, place.module, place.scope)
            if isinstance(name, Outside) and name in _MARKERS:
                marker = self._marker(_MARKERS[name], node, place)
                markers += [marker] if marker else []
            elif isinstance(node, ast.Call) and name == "Field":
                markers += self.bounds({each.arg: each.value for each in node.keywords}, place)
            else:
                is_understood &= isinstance(node, ast.Constant) or name in _INERT_MARKERS
        if is_understood:
            return marked(self.shape(inner, place), markers)
        return marked(_unknown(inner), [each for each in markers if type(each).__module__ != "annotated_types"])

    def _marker(self, cls: Any, node: ast.expr, place: Place) -> Any:
        if not isinstance(node, ast.Call):
            return cls
        given = [*node.args, *(each.value for each in node.keywords)]
        values = [self._constants.value(each, place.module, place.scope) for each in given]
        with suppress(TypeError):
            return None if any(value is OMITTED for value in values) else cls(*values)
        return None

    def bounds(self, options: dict[Any, ast.expr], place: Place) -> list[Any]:
        """Those among the keywords of pydantic's `Field`."""
        limits = {name: self._constants.value(options[name], place.module) for name in _BOUNDS if name in options}
        return [_BOUNDS[name](limit) for name, limit in limits.items() if type(limit) in (int, float)]


def help_of(declared: FieldDeclaration) -> str | None:
    return str(declared.help.value) if isinstance(declared.help, ast.Constant) else None


def _unknown(node: ast.expr) -> Unknown:
    return Unknown(last_name(node) or "Any")


def _is_constant(node: ast.expr, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def _arguments(node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _operands(node: ast.expr) -> list[ast.expr]:
    """The members of `a | b | c`."""
    members: list[ast.expr] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        members.insert(0, node.right)
        node = node.left
    return [node, *members]
