"""Writes values back as plain data, with the codecs that read them."""

from __future__ import annotations

import sys
from collections import abc, deque
from collections.abc import Iterator
from enum import Enum
from types import UnionType
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.model import MASK
from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BASIC, spell
from setpoint.schema.codecs.choices import format_choice
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.queries import class_name, is_secret, sections_of, takes_class
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Call, Draft, Section
from setpoint.schema.shapes import CLASS_KEY, FAILED, TARGET_KEYS, UNTYPED, Items, Keyed, Leaf, Named, Shape, Targeted
from setpoint.values.bases import Holder, TargetBase

if TYPE_CHECKING:
    from setpoint.diagnostics.credential_finder import CredentialFinder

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


def section_for(cls: object, shape: Shape, catalog: Catalog) -> Section | None:
    """The section that a class stands for, where a value of `shape` is due. It may be a subclass's."""
    if not is_section_class(cls):
        return None
    return next((section for section in sections_of(shape) if section.owner is cls), None) or catalog.section(cls)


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
        self.credentials: dict[KeyPath, tuple[str, list[tuple[int, int]]]] = {}
        self.catalog = catalog
        self.secret_paths = secret_paths
        self.named = named
        self.sections: dict[KeyPath, Section] = {}
        self.hidden: dict[KeyPath, tuple[Any, Shape]] = {}
        self.is_plain = True

    def encode(self, value: Any, shape: Shape, path: KeyPath = ()) -> Any:
        if value is None:
            return None
        if self.masks and (is_secret(shape) or self._covers(path)):
            self.hidden[path] = value, shape
            return HIDDEN
        options = [] if type(value) is Unfilled else list(shape.alternatives())
        for option in options:
            if isinstance(option, Named) and option.holds(value):
                return name_of(value)
            if isinstance(option, Leaf) and (option.holds(value) or _is_custom(option, options)):
                if option.cls in BASIC and isinstance(value, Enum):  # `str()` would give its name
                    value = format_choice(value)
                plain = value if type(value) in BASIC and option.cls in BASIC else option.format(value)
                if self.finder and not option.choices:
                    return self._screened(plain, path, by_name=not option.is_path)
                return plain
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
            form = next((option for option in options if isinstance(option, Items)), None)
            items = [self.encode(v, form.at(i) if form else UNTYPED, (*path, str(i))) for i, v in enumerate(value)]
            if not isinstance(value, set | frozenset):
                return items
            if self.credentials and has_secret(items):  # the items of a set have no lasting keys
                self.hidden[path] = value, shape
                return HIDDEN
            return sorted(items, key=_sort_key)
        return self._screened(self._scalar(value), path) if self.finder else self._scalar(value)

    def _screened(self, plain: Any, path: KeyPath, *, by_name: bool = True) -> Any:
        is_pin = type(plain) is int and 1000 <= plain < 10**40 and "passw" in "".join(path[-1:]).lower()
        if not (type(plain) in (str, Unfilled) or is_pin):
            return plain
        assert self.finder
        text = str(plain)
        if not (stretches := self.finder.within(path, text, by_name=by_name)):
            return plain
        from setpoint.diagnostics.credentials import masked

        self.credentials[path] = text, stretches
        return HIDDEN if (shown := masked(text, stretches)) == MASK else Hidden(shown)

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
                encoded[name] = self.encode(value, (section.child(name) or (name, UNTYPED))[1], (*path, name))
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


def parts_of(plain: Any) -> Iterator[Any]:
    """Encoded data itself, and every key and value at any depth in it."""
    yield plain
    if isinstance(plain, dict | list):
        for part in [*plain, *plain.values()] if isinstance(plain, dict) else plain:
            yield from parts_of(part)
    elif isinstance(plain, Holder):
        yield from parts_of(plain._contents())


def texts_of(plain: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each text in encoded data with its key, but for those that only describe a value."""
    plain = plain._contents() if isinstance(plain, Holder) else plain
    if isinstance(plain, dict | list):
        for key, item in plain.items() if isinstance(plain, dict) else enumerate(plain):
            yield from texts_of(item, (*path, spell(key)))
    elif isinstance(plain, str) and not isinstance(plain, Opaque):
        yield path, plain


def part_at(plain: Any, path: KeyPath) -> Any:
    for key in path:
        plain = plain._contents() if isinstance(plain, Holder) else plain
        if isinstance(plain, list):
            plain = plain[int(key)]
        elif isinstance(plain, dict):
            plain = plain[key] if key in plain else next((v for k, v in plain.items() if spell(k) == key), None)
    return plain


def contains(plain: Any, kind: type | UnionType) -> bool:
    return any(isinstance(part, kind) for part in parts_of(plain))


def has_secret(plain: Any) -> bool:
    return contains(plain, Hidden)


def target_names(plain: Any) -> list[str]:
    """The functions and classes that encoded data names."""
    names: list[object] = []
    for part in parts_of(plain):
        if isinstance(part, dict):
            names += map(part.get, TARGET_KEYS)
        elif isinstance(part, Name):
            names.append(part)
    return [name for name in names if isinstance(name, str)]


def as_scalar(value: object, catalog: Catalog) -> Any:
    """A Python object as one plain scalar, or None if it is none."""
    plain = Encoder(catalog).encode(value, UNTYPED)
    return plain if type(plain) in BASIC else None
