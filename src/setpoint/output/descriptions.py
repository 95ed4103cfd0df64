"""What the docs and the declaration say about each field, for help texts and the like."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Flag
from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.formats.nodes import KeyPath
from setpoint.output.explanation import shown
from setpoint.pysource.descriptions import describe
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.frameworks import usual_words
from setpoint.schema.encoder import Encoder, section_for, stored_values
from setpoint.schema.flag_table import FlagTable, Slot
from setpoint.schema.queries import descends, is_secret, markers_of, sections_of
from setpoint.schema.sections import Call, Field, Section, Variants
from setpoint.schema.shapes import (
    OMITTED,
    REQUIRED,
    Items,
    Keyed,
    Leaf,
    Marked,
    Named,
    Sentinel,
    Shape,
    Targeted,
    is_tyro_missing,
    wrappers,
)
from setpoint.secrets.finder import CredentialFinder
from setpoint.secrets.redactor import listed_public, listed_secret
from setpoint.values.markers import Env
from setpoint.values.trees import spell


class FieldDescription:
    """One field, at one place in the config."""

    def __init__(self, path: KeyPath, field: Field, description: str, default: Any) -> None:
        self.path = path
        self.field = field
        self.description = description
        self.default = default  # plain data, REQUIRED or OMITTED
        self.inline = path[-1:] != (field.name,)  # its keys stand beside those of its siblings
        self.flags: list[str] = []  # its aliases
        self.slot: Slot | None = None  # if it is positional

    def other_names(self) -> list[str]:
        """What a command line may call it beside its key: its name as a positional argument, and its aliases."""
        return [self.slot.name, *self.flags] if self.slot else self.flags

    def facts(self, longest: int = 60) -> str:
        """The default and the demands in brackets, or "". `longest` is for the default."""
        if self.default is REQUIRED:
            facts = ["required"]
        else:
            facts = [] if self.default is OMITTED else [f"default: {shortened(shown(self.default), longest)}"]
        facts += self.demands()
        return f"({'; '.join(facts)})" if facts else ""

    def demands(self) -> list[str]:
        """The bounds and the variables that the field declares, and what its type's name does not tell."""
        shape = self.field.shape
        notes = [f"env: {marker.name}" for marker in markers_of(shape, Env)]
        for option in shape.alternatives():
            if isinstance(option, Named):
                notes.append("a dotted name")
            elif isinstance(option, Items) and option.names:
                members = zip(option.names, option.fixed or (), strict=True)
                notes.append(f"fields: {', '.join(f'{name} {member.name}' for name, member in members)}")
        if bounds := [b for wrapper in wrappers(shape) if isinstance(wrapper, Marked) for b in wrapper.bounds]:
            from setpoint.schema.bounds import wording

            notes.insert(0, "must " + " and ".join(filter(None, map(wording, bounds))))
        return list(dict.fromkeys(notes))


class Group:
    """One section, at one place in the config. `N` and `NAME` in the path stand for an index and a key."""

    def __init__(self, path: KeyPath, section: Section, description: str, condition: str) -> None:
        self.path = path
        self.section = section
        self.description = description
        self.condition = condition  # "kind = adam", for a member of a union
        self.entries: list[FieldDescription] = []
        self.flags: FlagTable | None = None  # of the whole schema


class Describer:
    """`chosen` gives the callable of the target at a path, whose arguments then count as a section.

    `form_at` gives the section that the files have at a path, which may be a subclass of the declared one.
    `comments` are those of the config files, for the fields that have no description of their own.
    """

    def __init__(
        self,
        catalog: Catalog,
        chosen: Callable[[KeyPath], Call | None] | None = None,
        secrets: Collection[KeyPath] = (),
        comments: Mapping[KeyPath, str] | None = None,
        form_at: Callable[[KeyPath], Shape | None] = lambda path: None,
    ) -> None:
        self._form_at = form_at
        self.comments = comments or {}
        self.chosen = chosen
        self.catalog = catalog
        finder = CredentialFinder(catalog.spelt(listed_public(secrets)))
        self.encoder = Encoder(catalog, set(catalog.spelt(listed_secret(secrets))), finder=finder)

    def groups(self, default: Any = OMITTED) -> Iterator[Group]:
        """Every section, parents first. `default` is the program's own, an instance or a mapping."""
        return self._groups(self.catalog.root, (), "", (default,), (), secret=False)

    def group(self, section: Section) -> Group:
        """One section as its class declares it, apart from any place in the config."""
        return next(self._groups(section, (), "", (), (), secret=False))

    def _groups(
        self,
        shape: Shape,
        path: KeyPath,
        about: str,
        defaults: tuple[Any, ...],
        within: tuple[Shape, ...],
        secret: bool,
    ) -> Iterator[Group]:
        secret = secret or is_secret(shape)
        for option in shape.alternatives():
            if option in within:  # an alias may hold itself
                continue
            if isinstance(option, Items) and option.fixed is None:
                yield from self._groups(option.item, (*path, "N"), about, (), (*within, option), secret)
            elif isinstance(option, Keyed):
                yield from self._groups(option.value, (*path, "NAME"), about, (), (*within, option), secret)
            call = self.chosen(path) if self.chosen and isinstance(option, Targeted) else None
            for section in [call] if call else self._sections(option, path):
                if section in within:
                    continue
                docs = describe(section.owner)
                group = Group(
                    path, section, about or docs.summary or self.comments.get(path, ""), _condition(option, section)
                )
                group.flags = self.catalog.flags
                texts = dict(docs.fields)
                for part in section.parts:
                    texts |= describe(part.owner).fields
                given = [self._values(default, section) for default in defaults]
                nested = []
                for name, field in section.fields.items():
                    stack = (*(values[name] for values in given if name in values), own_default(field, self.catalog))
                    text = (field.help or "").replace("%%", "%") or texts.get(field.stored or name, "")
                    at = path if field is section.inline else (*path, name)
                    described = text or texts.get(name) or self.comments.get(at, "")
                    entry = FieldDescription(at, field, described, self._plain(stack, field, at, secret))
                    if group.flags and not entry.inline:
                        entry.flags = group.flags.flags_of(at)
                        entry.slot = group.flags.slot_of(at)
                    if field.own_flags is not None:
                        entry.flags = list(field.own_flags)
                    group.entries.append(entry)
                    nested.append(self._groups(field.shape, at, text, stack, (*within, section), secret))
                yield group
                for inner in nested:
                    yield from inner

    def _sections(self, shape: Shape, path: KeyPath) -> list[Section]:
        form = self._form_at(path) if type(shape) is Section else None
        return [form] if isinstance(form, Section) and descends(form, shape) else list(sections_of(shape))

    def _values(self, default: Any, section: Section) -> dict[str, Any]:
        if isinstance(section, Call):
            return dict(default._arguments) if getattr(default, "_callable", None) is section.owner else {}
        if section.holds(default):
            return stored_values(default, section)
        items = default.items() if hasattr(default, "items") else ()
        return {(section.child(str(key)) or (key,))[0]: value for key, value in items}

    def _plain(self, stack: tuple[Any, ...], field: Field, path: KeyPath, secret: bool) -> Any:
        default = REQUIRED if is_tyro_missing(stack[0]) else stack[0]
        if isinstance(default, Sentinel):
            return default
        return (Encoder(self.catalog, [()]) if secret else self.encoder).encode(default, field.shape, path)


def offered_words(leaf: Leaf) -> list[str]:
    """The values that a shell or an editor should offer. Only a leaf with choices takes no others."""
    if leaf.choices:
        return [spell(leaf.format(choice)) for choice in leaf.choices]
    if isinstance(leaf.cls, type) and issubclass(leaf.cls, Flag):
        return list(leaf.cls.__members__)
    return list(usual_words(leaf))


def first_paragraph(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split())


def own_default(field: Field, catalog: Catalog) -> Any:
    """A field's declared default. A section that builds itself from its class has none to show."""
    if field.factory is None:
        return OMITTED if field.default is REQUIRED and isinstance(field.shape, Section) else field.default
    if section_for(field.factory, field.shape, catalog):
        return OMITTED
    try:
        return field.factory()
    except Exception:  # help must work where the default does not, as when it reads a variable that is not set
        return OMITTED


def _condition(option: Shape, section: Section) -> str:
    if isinstance(section, Call):
        return f"arguments of {section.name}"
    if not isinstance(option, Variants):
        return ""
    choices = (spell(option.selector.format(value)) for value, member in option.members if member is section)
    return f"{option.tag} = {' or '.join(choices)}"
