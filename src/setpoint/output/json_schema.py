"""A JSON Schema for config files. Any file may be partial, so no key is required."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple
from urllib.parse import quote

from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output.descriptions import Describer, FieldDescription
from setpoint.output.json_scalars import Schema, any_spelling, escaped, is_json, leaf_schema, length_limits, typed
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.queries import follow, sections_of
from setpoint.schema.renames import is_live, rules_of, starts_with
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import TARGET_KEYS, UNTYPED, Either, Items, Keyed, Leaf, Marked, Nullable, Shape, Targeted
from setpoint.values.trees import spell

_DIRECTIVES: dict[str, Schema] = {
    "_base_": {
        "description": "The files that this mapping inherits from, in order, relative to this file.",
        "type": ["string", "array", "null"],
        "items": {"type": "string"},
    },
    "_delete_": {"description": "If true, this mapping replaces the earlier one.", "type": "boolean"},
    "_inherited_": {"description": "If false, this mapping replaces the earlier one.", "type": "boolean"},
}
_OTHER_BASES = "^(?!_base_$)(_[bB][aA][sS][eE]_|_BASE|_BASE_MODEL|_BASE_RUN)$"
_CALL_KEYS: dict[str, Schema] = {
    "_args_": {"description": "Positional arguments."} | typed(["array"], "a list"),
    "_partial_": {"description": "If true, `build` returns a partial."} | typed(["boolean"], "a bool"),
}
_NULL: Schema = {"anyOf": [{"type": "null"}, {"const": "None", "doNotSuggest": True}]}


class _Key(NamedTuple):
    schema: Schema
    aliases: tuple[str, ...] = ()


class _Old(NamedTuple):
    """A key that was renamed or removed. `below` holds the old keys inside it."""

    path: KeyPath
    note: str
    shape: Shape
    below: tuple[_Old, ...] = ()


class _Use(NamedTuple):
    """What the field around a shape adds to it."""

    secret: bool = False
    bounds: tuple[Any, ...] = ()
    default: Any = None  # plain data; it overrides the defaults that a section's class declares
    beside: dict[str, _Key] | None = None  # the siblings of an `Inline` field, which share its mapping
    old: tuple[_Old, ...] = ()  # old keys of this mapping that an enclosing section knows of

    def within(self) -> _Use:
        return _Use(self.secret)


def json_schema(catalog: Catalog) -> Schema:
    writer = _Writer(catalog)
    root = writer.schema(catalog.root, _Use())
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": catalog.root.name}
    return head | root | {"$defs": writer.definitions}


class _Writer:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.describer = Describer(catalog)
        self.definitions: dict[str, Schema] = dict(_DIRECTIVES)
        self._names: dict[Hashable, str] = {}
        self._open: set[Shape] = set()

    def schema(self, shape: Shape, use: _Use) -> Schema:
        if isinstance(shape, Marked):
            return self._marked(shape, use)
        if isinstance(shape, Nullable):
            inner = self.schema(shape.inner, use)
            return inner if use.beside else _any_of([inner, _NULL])
        if isinstance(shape, Either | Variants):
            members = shape.members if isinstance(shape, Either) else shape.sections
            return _any_of([self.schema(member, use) for member in members])
        if isinstance(shape, Section):
            if getattr(shape.owner, "__pydantic_root_model__", False) and not use.beside:
                return self._root_model(shape, use)
            return self._section(shape, use)
        if isinstance(shape, Targeted):
            return self._target(shape, use)
        if isinstance(shape, Keyed):
            return self._keyed(shape, use)
        if use.beside:
            return self._mapping(shape.name, use.beside, True)
        if isinstance(shape, Items):
            return self._items(shape, use)
        # What is left has no type, or one that only the program's `types=` or pydantic can judge.
        return leaf_schema(shape, use.bounds) if isinstance(shape, Leaf) else {}

    def _define(self, title: str, identity: Hashable, write: Callable[[str], Schema]) -> Schema:
        """A reference to a definition. It is named before it is written, since it may hold itself."""
        if identity not in self._names:
            name = stem = re.sub(r"\W+", "_", title, flags=re.ASCII).strip("_") or "value"
            count = 1
            while name in self.definitions:
                name = f"{stem}_{(count := count + 1)}"
            self._names[identity], self.definitions[name] = name, {}
            self.definitions[name] = write(name)
        return _reference(self._names[identity])

    def _marked(self, shape: Marked, use: _Use) -> Schema:
        use = use._replace(secret=use.secret or shape.secret, bounds=use.bounds + shape.bounds)
        is_named = all(isinstance(option, Section | Variants) for option in shape.alternatives())
        if shape in self._open and not is_named:  # a type alias that holds itself
            own = _Use(use.secret, shape.bounds)
            return self._define(shape.name, (shape, use.secret), lambda _: self.schema(shape.inner, own))
        outer, self._open = self._open, self._open | {shape}
        schema = self.schema(shape.inner, use)
        self._open = outer
        return schema

    def _items(self, shape: Items, use: _Use) -> Schema:
        schema = typed(["array"], "a list", r"\(.*\)|\[.*\]") | length_limits(use.bounds, "Items")
        if shape.fixed is None:
            return schema | {"items": self.schema(shape.item, use.within())}
        positions = [self.schema(item, use.within()) for item in shape.fixed]
        if shape.repeats is None:
            schema |= {"minItems": len(positions), "maxItems": len(positions)}
        else:  # JSON Schema counts positions only from the start
            schema |= {"minItems": len(positions) - 1, "items": self.schema(shape.item, use.within())}
            positions = positions[: shape.repeats]
        schema |= {"prefixItems": positions} if positions else {}
        if not shape.names:
            return schema
        keys = {name: _Key(position) for name, position in zip(shape.names, positions, strict=True)}
        return _any_of([schema, self._mapping(shape.name, keys, False)])

    def _root_model(self, section: Section, use: _Use) -> Schema:
        root = section.fields["root"].shape
        bare = self._define(
            f"{section.name}_root", (root, use.secret, "root"), lambda _: self.schema(root, use.within())
        )
        return _any_of([bare, self._section(section, use)])

    def _keyed(self, shape: Keyed, use: _Use) -> Schema:
        value = self.schema(shape.value, use.within())
        leaves = [option for option in shape.key.alternatives() if isinstance(option, Leaf)]
        closed = bool(leaves) and all(leaf.choices for leaf in leaves)
        keys = {
            spell(leaf.format(choice)): _Key(value, (choice.name,) if hasattr(choice, "name") else ())
            for leaf in leaves
            for choice in leaf.choices
        }
        return self._mapping("dict", keys | (use.beside or {}), False if closed else value)

    def _target(self, shape: Targeted, use: _Use) -> Schema:
        beside = {key: _Key(schema) for key, schema in _CALL_KEYS.items()} | (use.beside or {})
        members = shape.registry._members if shape.registry else {}
        name = leaf_schema(choice_leaf(members), ()) if members else {"type": "string"}
        if members and shape.registry and not shape.registry._whole_node:
            forms = []
            for member, function in members.items():
                head = {shape.key: _Key(leaf_schema(choice_leaf([member]), ()))}
                forms.append(self._section(self.catalog.call(function), _Use(use.secret, beside=head | beside)))
        else:
            about = {"description": "The name of the callable to build with."}
            heads = [shape.key] if shape.registry else TARGET_KEYS
            forms = [self._mapping("Target", dict.fromkeys(heads, _Key(about | name)) | beside, True)]
        return _any_of([*forms, name])

    def _section(self, section: Section, use: _Use) -> Schema:
        given = use.default if isinstance(use.default, dict) else {}

        def write(name: str) -> Schema:
            group = self.describer.group(section)
            old = _old_keys(section, use.old)
            gone = [key for key in old if not is_live(section, key.path[:1])]
            keys = (
                self._deprecated(gone)
                | _path_heads(section)
                | {
                    entry.field.name: self._field(entry, given.get(entry.field.name, entry.default), use.secret, old)
                    for entry in group.entries
                    if not entry.inline
                }
                | (use.beside or {})
            )
            if inline := next((entry for entry in group.entries if entry.inline), None):
                theirs = tuple(key for key in old if is_live(inline.field.shape, key.path[:1]))
                body = self.schema(inline.field.shape, _Use(use.secret, (), given or inline.default, keys, theirs))
            else:
                body = _object(name, keys, self.schema(section.extra, use.within()) if section.extra else False)
            return ({"description": group.description} if group.description else {}) | body

        return self._define(section.name, (section, use.secret, repr(given), repr(use.beside), use.old), write)

    def _deprecated(self, old: Collection[_Old]) -> dict[str, _Key]:
        keys = {}
        for name in dict.fromkeys(key.path[0] for key in old):
            if whole := next((key for key in old if key.path == (name,)), None):
                # As for a secret, no default is shown: the old key may have moved into a secret section.
                note, schema = whole.note, self.schema(whole.shape, _Use(secret=True, old=whole.below))
            else:
                note, schema = (
                    "This section is gone.",
                    self._mapping(name, self._deprecated(_below(old, (name,))), False),
                )
            keys[name] = _Key(schema | {"deprecated": True, "deprecationMessage": note, "doNotSuggest": True})
        return keys

    def _field(self, entry: FieldDescription, default: Any, secret: bool, old: Collection[_Old]) -> _Key:
        shape = entry.field.shape
        notes: Schema = {"description": entry.description} if entry.description else {}
        # A section's defaults stand at its fields, and only the class of a default can claim them.
        sections = sections_of(shape)
        if is_json(default) and not secret and not (sections and isinstance(default, dict)):
            notes["default"] = default
        inner = _Use(secret, default=default if len(sections) == 1 else None, old=_below(old, entry.path))
        return _Key(notes | self.schema(shape, inner), entry.field.aliases)

    def _mapping(self, title: str, keys: dict[str, _Key], others: Schema | bool) -> Schema:
        return self._define(title, repr((keys, others)), lambda name: _object(name, keys, others))


def _path_heads(section: Section) -> dict[str, _Key]:
    """The keys at which pydantic's alias paths start."""
    paths = [alias for field in section.fields.values() for alias in field.aliases if "." in alias and section.respell]
    heads = [head for path in paths if not section.matches(head := path.partition(".")[0])]
    return dict.fromkeys(heads, _Key(typed(["array", "object", "null"], "a list or a mapping")))


def _old_keys(section: Section, handed: tuple[_Old, ...]) -> list[_Old]:
    """The section's own, and those handed down to it. A renamed section's old key takes the old keys inside it."""
    rules = rules_of(section)
    own = [
        _Old(rule.old, f"Renamed to `{dotted(rule.new)}`.", (follow(section, rule.new) or ((), UNTYPED))[1])
        if rule.new
        else _Old(rule.old, f"Removed: {rule.reason}", UNTYPED)
        for rule in rules
    ]
    return [
        key._replace(below=_below([*own, *handed], rule.new)) if rule.new else key
        for key, rule in zip(own, rules, strict=True)
    ] + list(handed)


def _below(old: Collection[_Old], path: KeyPath) -> tuple[_Old, ...]:
    inside = (key for key in old if len(key.path) > len(path) and starts_with(key.path, path))
    return tuple(key._replace(path=key.path[len(path) :]) for key in inside)


def _object(name: str, keys: dict[str, _Key], others: Schema | bool) -> Schema:
    """The definition `name`. Editors offer the `properties`, and the patterns admit their other spellings."""
    spellings = {key: dict.fromkeys(map(fold, (key, *known.aliases))) for key, known in keys.items()}
    claims = Counter(spelling for folded in spellings.values() for spelling in folded)
    patterns = {_OTHER_BASES: _reference("_base_")}
    for key, folded in spellings.items():
        if own := "|".join(any_spelling(spelling) for spelling in folded if claims[spelling] == 1):
            # Without the lookahead, the proper spelling would be checked, and its mistakes reported, twice.
            patterns[f"^(?!{escaped(key)}$)({own})$"] = _reference(name, "properties", key)
    return typed(["object", "null"], "keys with values") | {
        "properties": {key: known.schema for key, known in keys.items()} | {k: _reference(k) for k in _DIRECTIVES},
        "patternProperties": patterns,
        "additionalProperties": others,
    }


def _reference(*path: str) -> Schema:
    return {"$ref": "#/$defs/" + "/".join(quote(part.replace("~", "~0").replace("/", "~1")) for part in path)}


def _any_of(options: list[Schema]) -> Schema:
    return {
        "anyOf": [inner for option in options for inner in (option["anyOf"] if [*option] == ["anyOf"] else [option])]
    }
