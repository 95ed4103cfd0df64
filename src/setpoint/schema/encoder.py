"""Writes values back as plain data, with the codecs that read them."""

from __future__ import annotations

import sys
from collections import abc, deque
from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, Any

from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC, Unfit
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.queries import class_name, is_secret, sections_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Call, Draft, Section
from setpoint.schema.shapes import (
    ANY_LIST,
    CLASS_KEY,
    FAILED,
    TARGET_KEYS,
    UNTYPED,
    Items,
    Keyed,
    Leaf,
    Named,
    Shape,
    Targeted,
)
from setpoint.secrets.scrubber import MASK, Credentials, masked
from setpoint.values.bases import Holder, TargetBase
from setpoint.values.trees import contains, contents, parts

if TYPE_CHECKING:
    from setpoint.secrets.finder import CredentialFinder

COLLECTIONS = (list, tuple, set, frozenset, deque)


class Opaque(str):
    """The description of a value that cannot be written so that it reads back."""

    value: object = None

    @classmethod
    def of(cls, value: object) -> Opaque:
        opaque = cls(f"<{getattr(value, '__name__', type(value).__name__)}>")
        opaque.value = value
        return opaque


class Unfilled(str):
    """A value that only the program can work out, as it was written."""


class TemplateText(str):
    """Text for a file in which `${...}` is meant as a reference."""


class Name(str):
    """The dotted name of a function or a class. It reads back only where the program allows its package."""


def name_of(value: Any) -> Name | Opaque:
    """A lambda, a local class or a callable object has no name that finds it again."""
    owner = getattr(value, "__self__", None)
    home = owner if isinstance(owner, type) else value  # a classmethod may be inherited
    module = getattr(home, "__module__", None) or ""
    for attribute in ("__qualname__", "__name__"):
        name = str(getattr(home, attribute, "")) + ("" if home is value else f".{value.__name__}")
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is value or (home is not value and found == value):
            return Name(f"{module}.{name}")
    return Opaque.of(value)


class Hidden(Opaque):
    """A secret's mask, or a text with a mask for each credential in it."""


HIDDEN = Hidden(MASK)
UNRESOLVED = Opaque("<unresolved>")


class Fields(dict[str, Any]):
    """A section's values as a dict that remembers the section."""

    def __init__(self, values: abc.Mapping[str, Any], section: Section) -> None:
        super().__init__(values)
        self.section = section


def stored_values(instance: Any, section: Section) -> dict[str, Any]:
    """The fields of an instance of a section's class."""
    fields = section.fields.values()
    values = {f.name: getattr(instance, f.stored) for f in fields if f.stored and hasattr(instance, f.stored)}
    return values | (getattr(instance, "__pydantic_extra__", None) or {})


def plain_class(cls: object) -> object:
    """The program's own class, in place of the subclass that `flatten` makes for the values that it keeps."""
    return vars(cls).get("_setpoint_plain_class", cls)


def section_for(cls: object, shape: Shape, catalog: Catalog) -> Section | None:
    """The section that a class stands for, where a value of `shape` is due. It may be a subclass's."""
    if callable(cls) and not isinstance(cls, type):  # a class that is known only from its source
        return next((section for section in sections_of(shape) if section.owner is cls), None)
    if not is_section_class(cls):
        return None
    cls = plain_class(cls)
    for section in sections_of(shape):
        if section.owner is cls:
            return section
    return catalog.section(cls)


class Encoder:
    """Turns decoded values into dicts, lists and scalars, with secrets masked.

    Args:
        named: The sections whose class is to be written under `_target_`.
        finder: Finds the secrets that nobody declared. Whatever is shown or stored needs one.

    Attributes:
        sections: Each section that it has encoded.
        hidden: Each declared secret that it has masked, with its shape.
        credentials: Each other text that it has masked, with the places of the credentials in it.
        is_plain: Whether every section so far was decoded from keys, and is the only class that its field declares.
    """

    def __init__(
        self,
        catalog: Catalog,
        secret_paths: abc.Collection[KeyPath] = (),
        *,
        masks: bool = True,
        named: abc.Collection[KeyPath] = (),
        finder: CredentialFinder | None = None,
    ) -> None:
        self.masks = masks
        self.finder = finder if masks else None
        self.credentials: dict[KeyPath, Credentials] = {}
        self.catalog = catalog
        self.secret_paths = secret_paths
        self.named = named
        self.sections: dict[KeyPath, Section] = {}
        self.hidden: dict[KeyPath, tuple[Any, Shape]] = {}
        self.is_plain = True

    def encode(self, value: Any, shape: Shape, path: KeyPath = ()) -> Any:
        if value is None:
            return None
        if self.masks and (self._covers(path) or is_secret(shape)):
            self.hidden[path] = value, shape
            return HIDDEN
        if type(value) is Unfilled:
            return self._screened(value, path)
        if type(shape) is Leaf and type(value) is shape.cls and shape.cls in BASIC and not shape.choices:  # most are
            return self._screened(value, path)
        options = list(shape.alternatives())
        for option in options:
            if isinstance(option, Leaf) and (option.holds(value) or _is_custom(option, options)):
                return self._leaf(value, option, path)
        return self.encode_container(value, shape, path)

    def encode_container(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        """Any value that none of the shape's leaves holds."""
        options = list(shape.alternatives())
        if isinstance(value, Holder) and not isinstance(value, dict):
            return self._held(value, options, path)
        if isinstance(value, Draft):
            self.is_plain &= len(options) == 1
            return self._classed(value.values, value.section, shape, path)
        if section := section_for(type(value), shape, self.catalog):
            self.is_plain = False
            return self._classed(stored_values(value, section), section, shape, path)
        if isinstance(value, abc.Mapping):
            return self._mapping(value, options, path)
        if type(value) is tuple and isinstance(shape, Section) and shape.parts:
            values = map(stored_values, value, shape.parts)
            return self._section({name: item for part in values for name, item in part.items()}, shape, path)
        if isinstance(value, COLLECTIONS):
            return self._items(value, shape, path)
        return self._screened(self._scalar(value), path)

    def _leaf(self, value: Any, leaf: Leaf, path: KeyPath) -> Any:
        if isinstance(leaf, Named):
            return name_of(value)
        if leaf.cls in BASIC and isinstance(value, Enum):  # `str()` would give its name
            value = format_choice(value)
        if type(value) not in BASIC or leaf.cls not in BASIC:
            try:
                value = leaf.format(value)
            except Unfit:  # no word is known to give it
                return Opaque.of(value)
        if isinstance(value, list | dict | Holder):  # it may hold a credential
            return self.encode_container(value, UNTYPED, path)
        if leaf.choices:
            return value
        return self._screened(value, path, by_name=not leaf.is_path)

    def _items(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        form = next((option for option in shape.alternatives() if isinstance(option, Items)), ANY_LIST)
        items = [self.encode(item, form.at(index), (*path, str(index))) for index, item in enumerate(value)]
        if not isinstance(value, set | frozenset):
            return items
        if self.credentials and has_secret(items):  # the items of a set have no lasting keys
            self.hidden[path] = value, shape
            return HIDDEN
        return sorted(items, key=_sort_key)

    def _screened(self, plain: Any, path: KeyPath, *, by_name: bool = True) -> Any:
        """With a mask for each credential in it."""
        if self.finder is None:
            return plain
        if type(plain) is int:
            places = self.finder.within_number(path, plain)
        elif type(plain) in (str, Unfilled):
            places = self.finder.within(path, plain, by_name=by_name)
        else:
            return plain
        if not places:
            return plain
        self.credentials[path] = Credentials(str(plain), places)
        shown = masked(str(plain), places)
        return HIDDEN if shown == MASK else Hidden(shown)

    def _covers(self, path: KeyPath) -> bool:
        return bool(self.secret_paths) and any(path[:end] in self.secret_paths for end in range(len(path) + 1))

    def _classed(self, values: abc.Mapping[str, Any], section: Section, shape: Shape, path: KeyPath) -> dict[str, Any]:
        if not takes_class(shape):
            return self._section(values, section, path)
        self.sections[path] = section
        head = {CLASS_KEY: class_name(section)} if path in self.named else {}
        return self._section({**head, **values}, section, path)

    def _section(self, values: abc.Mapping[str, Any], section: Section, path: KeyPath) -> dict[str, Any]:
        encoded = {}
        for name, value in values.items():
            if name == "_args_" and isinstance(section, Call) and isinstance(value, list):
                encoded[name] = self.encode(value, section.positional_shape(len(value)), (*path, name))
            elif section.inline and name == section.inline.name:
                encoded[name] = self.encode(value, section.inline.shape, path)
            else:
                encoded[name] = self.encode(value, section.shape_of(name), (*path, name))
        return section.spliced(encoded)

    def _held(self, value: Any, options: list[Shape], path: KeyPath) -> Any:
        if not isinstance(value, TargetBase):
            return value._with(self.encode(value._contents(), UNTYPED, path))
        targeted = next((option for option in options if isinstance(option, Targeted) and option.registry), None)
        name = targeted.name_of(value._callable) if targeted else None
        head = {targeted.key: name} if targeted and name else dict([value._head])
        return head | self._section(value._arguments, self.catalog.call(value._callable), path)

    def _mapping(self, value: abc.Mapping[Any, Any], options: list[Shape], path: KeyPath) -> dict[Any, Any]:
        form = next((option for option in options if isinstance(option, Keyed | Section)), None)
        if isinstance(form, Section):
            return self._section(value, form, path)
        key_shape, item_shape = (form.key, form.value) if form else (UNTYPED, UNTYPED)
        keys = [self._key(key, key_shape) for key in value]
        keys = [str(key) if isinstance(key, list | dict) else key for key in keys]
        return {k: self.encode(v, item_shape, (*path, str(k))) for k, v in zip(keys, value.values(), strict=True)}

    def _key(self, key: Any, shape: Shape) -> Any:
        """It is not screened, since two masked keys would be one."""
        finder, self.finder = self.finder, None
        encoded = self.encode(key, shape)
        self.finder = finder
        return encoded

    def _scalar(self, value: Any) -> Any:
        if type(value) in BASIC or type(value) is Unfilled:
            return value
        if value is FAILED:
            return UNRESOLVED
        if isinstance(value, Enum):
            return format_choice(value)
        known = (leaf for leaf in self.catalog.leaves.values() if leaf.holds(value))
        leaf = next(known, None) or standard_leaf(type(value))
        return leaf.format(value) if leaf else Opaque.of(value)


def _is_custom(leaf: Leaf, options: list[Shape]) -> bool:
    """A `NewType` or an alias that has a codec cannot recognise its values; alone, it need not."""
    return len(options) == 1 and not (leaf.choices or isinstance(leaf.cls, type) or isinstance(leaf, Named))


def _sort_key(item: Any) -> tuple[bool, Any]:
    return (False, item) if isinstance(item, int | float) else (True, str(item))


def texts_of(plain: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each text in encoded data with its key, but for those that only describe a value."""
    for inner, part in parts(plain, path):
        if isinstance(part, str) and not isinstance(part, Opaque):
            yield inner, part


def has_secret(plain: Any) -> bool:
    return contains(plain, Hidden)


def target_names(plain: Any) -> list[str]:
    """The functions and classes that encoded data names."""
    names: list[object] = []
    for part in contents(plain):
        if type(part) is Name:
            names.append(part)
        elif isinstance(part, dict):
            names += map(part.get, TARGET_KEYS)
    return [name for name in names if isinstance(name, str)]


def as_scalar(value: object, catalog: Catalog) -> Any:
    """A Python object as one plain scalar, or None if it is none."""
    plain = Encoder(catalog).encode(value, UNTYPED)
    return plain if type(plain) in BASIC else None
