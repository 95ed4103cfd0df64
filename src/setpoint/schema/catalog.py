"""The shapes of one schema, worked out once and shared by all its loads."""

from __future__ import annotations

import sys
import typing
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.annotations import Scope, type_name
from setpoint.schema.codecs.given import Codecs, GivenCodec, checked_codecs, given_leaf
from setpoint.schema.queries import Traits, follow
from setpoint.schema.readers.dispatch import is_parser, read_fields, reader_of
from setpoint.schema.readers.type_hints import HintReader
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import UNTYPED, Keyed, Shape, Targeted, Unreadable
from setpoint.values.bases import is_subclass
from setpoint.values.config import Config

if TYPE_CHECKING:
    from setpoint.schema.flag_table import FlagTable


def catalog_of(schema: Any, codecs: Codecs | None = None) -> Catalog:
    """Raises TypeError for what is no schema. A shape, such as a `Section` that has no class, is one."""
    if is_parser(schema):  # it may have changed since it was last read
        return Catalog(schema, checked_codecs(codecs))
    return _cached_catalog(schema, checked_codecs(codecs))


class Catalog:
    """The shapes of one schema. It is shared between loads, so what it says of the schema never changes.

    The shapes of other classes and callables are worked out on demand and cached, but say nothing about the schema.
    """

    def __init__(self, schema: Any, codecs: tuple[GivenCodec, ...] = ()) -> None:
        self.schema = schema
        self.codecs = codecs
        self._sections: dict[Any, Section] = {}
        self._calls: dict[Any, Call] = {}
        self._shapes = HintReader([given_leaf(*codec) for codec in codecs], self.section)
        self.leaves = self._shapes.leaves
        self.is_lazy = is_dict_config(schema)  # its object works out references when they are read
        self.root = self._root(schema)
        self.module = self._module()
        self.traits = Traits([self.root])
        self.flags = self._flag_table()
        self._wider_traits: dict[frozenset[Section], Traits] = {}
        if self.traits.has_renames:
            from setpoint.schema.renames import check_renames

            check_renames(self.traits.sections)

    def _root(self, schema: Any) -> Shape:
        if isinstance(schema, Shape):
            return schema
        if schema is dict or self.is_lazy or is_subclass(schema, Config):
            return UNTYPED
        if is_parser(schema):
            from setpoint.schema.readers.parsers import read_parser

            return read_parser(schema, self.leaves)
        if typing.get_origin(schema) is tuple:
            return self.section(typing.get_args(schema))
        shape = self._shapes.shape(schema, Scope(schema))
        if all(isinstance(alternative, Section | Variants | Keyed | Targeted) for alternative in shape.alternatives()):
            return shape
        if isinstance(shape, Unreadable) and reader_of(schema):
            return self.section(schema)
        raise TypeError(
            f"expected a dataclass, an attrs class, a pydantic model, a TypedDict, dict, a function or a parser, "
            f"not {schema!r}"
        )

    def _flag_table(self) -> FlagTable | None:
        if not self.traits.has_flags:
            return None
        from setpoint.schema.flag_table import FlagTable

        return FlagTable(self.root)

    def _module(self) -> str | None:
        """The name of the module that defines the schema."""
        declaration = self.schema
        if isinstance(declaration, Shape) or is_parser(declaration):
            return None
        if isinstance(self.root, Section) and self.root.parts:
            declaration = self.root.parts[0].owner
        return getattr(getattr(declaration, "func", declaration), "__module__", None)

    def section(self, owner: Any, arguments: tuple[Shape, ...] = ()) -> Section:
        """The fields of anything that has a reader. `arguments` are those of a generic class."""
        key = (owner, arguments)
        if key in self._sections:
            return self._sections[key]
        known = len(self._sections)
        section = self._sections[key] = Section(type_name(owner), owner)  # known before it is read: it may hold itself
        try:
            read_fields(section, arguments, self._shapes)
        except BaseException:
            # The next load must fail in the same way, and not find half a section.
            for unfinished in list(self._sections)[known:]:
                del self._sections[unfinished]
            raise
        return section

    def call(self, function: Any) -> Call:
        """The parameters of a target's callable."""
        if function not in self._calls:
            from setpoint.schema.readers.calls import read_call

            self._calls[function] = read_call(function, self._shapes)
        return self._calls[function]

    def with_root(self, root: Shape) -> Catalog:
        """A catalog with the same codecs, for a shape that no annotation spells."""
        other = object.__new__(Catalog)
        vars(other).update(vars(self), root=root, traits=Traits([root]), _wider_traits={})
        other.flags = other._flag_table()
        return other

    def traits_with(self, sections: frozenset[Section]) -> Traits:
        """The traits of a config that also uses these callables and subclasses."""
        if sections not in self._wider_traits:
            self._wider_traits[sections] = Traits([self.root, *sections])
        return self._wider_traits[sections]

    def spelt(self, keys: Iterable[KeyPath]) -> list[KeyPath]:
        """The keys in their fields' spelling, as far as the schema declares them."""
        return [self._spelling_of(key) for key in keys]

    def _spelling_of(self, path: KeyPath) -> KeyPath:
        found = self.declared(path)
        return found[0] if found else path

    def declared(self, path: KeyPath, within: Shape | None = None) -> tuple[KeyPath, Shape] | None:
        """Today's spelling and the shape of a key, by the types alone. Old names count too."""
        shape = within or self.root
        if not self.traits.has_renames:
            return follow(shape, path)
        from setpoint.schema.renames import route

        way = route(shape, path)
        if not way.rules:
            return follow(shape, path)
        if way.shape is None:
            return None
        return way.path, way.shape

    def shape_at(self, path: KeyPath) -> Shape:
        """The declared shape of a key, or UNTYPED if there is no such key."""
        found = self.declared(path)
        return found[1] if found else UNTYPED


_cached_catalog = lru_cache(maxsize=64)(Catalog)


def is_dict_config(schema: object) -> bool:
    dict_config = getattr(sys.modules.get("omegaconf"), "DictConfig", None)
    return dict_config is not None and schema is dict_config
