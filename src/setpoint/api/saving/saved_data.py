"""The data of a saved config: each value as it is written, or what stands in its place."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from setpoint.api.saving.snapshots import Snapshot, template_from
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS
from setpoint.engine.left_out import MARK_KEY, mark_text
from setpoint.engine.options import LoadOptions
from setpoint.engine.parts import decode_part
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.nodes import KeyPath, MappingNode, is_within
from setpoint.output import yaml_text
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import Encoder, Fields, Hidden, Name, Opaque, TemplateText, has_secret
from setpoint.schema.fingerprints import digests_of, digests_within, source_digest
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import CLASS_KEY, Sentinel, Shape, Targeted
from setpoint.secrets.saved import StandIns
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged, TargetBase
from setpoint.values.trees import contains, part_at, spell

_ABSENT = Sentinel("absent")
_LONE_VARIABLE = re.compile(r"\$\{(oc\.)?env:\w+\}")
_DEFAULT_KEYWORD = "default="  # as an origin names it; a pickle keeps no more of a source
_GIVE_A_CODEC = "give its type a codec with `types=`"


class Gap(NamedTuple):
    """Why the file has a mark. `home` is the key of the value that fills it: its own, or an instance's around it."""

    home: KeyPath
    cause: str
    remedy: str = _GIVE_A_CODEC


class SavingEncoder(Encoder):
    """Its sections are `Fields`, and it keeps in `values` what it has encoded at each key."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.values: dict[KeyPath, Any] = {}

    def encode(self, value: Any, shape: Shape, path: KeyPath = ()) -> Any:
        self.values.setdefault(path, value)
        encoded = super().encode(value, shape, path)
        if isinstance(encoded, Hidden):  # two masks are equal only if what they hide is
            encoded = Hidden(encoded)
            encoded.value = Encoder(self.catalog, masks=False).encode(value, shape, path)
        return encoded

    def _classed(self, values: Mapping[str, Any], section: Section, shape: Shape, path: KeyPath) -> dict[str, Any]:
        self.values[*path, CLASS_KEY] = section.cls
        return super()._classed(values, section, shape, path)

    def _section(self, values: Mapping[str, Any], section: Section, path: KeyPath) -> dict[str, Any]:
        encoded = super()._section(values, section, path)
        return encoded if isinstance(section, Call) else Fields(encoded, section)

    def _held(self, value: Any, options: list[Shape], path: KeyPath) -> Any:
        encoded = super()._held(value, options, path)
        is_registered = any(isinstance(option, Targeted) and option.registry for option in options)
        if isinstance(value, TargetBase) and CLASS_KEY in encoded and not is_registered:
            name, self.values[*path, CLASS_KEY] = encoded[CLASS_KEY], value._callable
            encoded[CLASS_KEY] = Opaque.of(value._callable) if "<" in name else Name(name)
        return encoded


class SavedData:
    """A `Saver` fills the sets of keys until a rerun is equal or refuses.

    Args:
        defaults: The draft that each kind of rerun has without a file. The first is the program's own.

    Attributes:
        omitted: A rerun gets these right only if the file does not set them.
        needed: Written although they look unchanged, as an argument does that equals what its class made of another.
        nulled: Their class derives them from None.
        noted: Written, but a rerun needs the default itself, which has another type than the text gives.
        unwritable: Their text does not read back.
        gaps: The keys that have a mark.
        templates: The values that are written as the references that gave them.
    """

    def __init__(
        self, snapshot: Snapshot, named: set[KeyPath], defaults: list[Any], *, as_json: bool, changed_only: bool
    ) -> None:
        self.snapshot = snapshot
        self._catalog = snapshot.catalog
        self._named = named
        self._as_json = as_json
        self._changed_only = changed_only
        encoder = self.encoder()
        self.full = encoder.encode(snapshot.result.draft, self._catalog.root)
        self.values = encoder.values
        self._defaults = [self.encoder(named=False).encode(draft, self._catalog.root) for draft in defaults]
        has_references = snapshot.result.options.rules.interpolates
        self._stand_ins = StandIns(snapshot.credentials, snapshot.finder, has_references=has_references)
        self._can_replace = "_inherited_" in snapshot.result.options.rules.directives
        self._with_run_folder = snapshot.computations.with_run_folder() if snapshot.result.options.run else set()
        self.omitted: set[KeyPath] = set()
        self.needed: set[KeyPath] = set()
        self.nulled: set[KeyPath] = set()
        self.noted: set[KeyPath] = set()
        self.unwritable: set[KeyPath] = set()
        self.gaps: dict[KeyPath, Gap] = {}
        self.templates: dict[KeyPath, str] = {}
        self._start()

    def _start(self) -> None:
        """What follows describes the data that was made last."""
        self.marked: dict[KeyPath, Gap] = {}
        self.left_to_default: list[KeyPath] = []
        self.as_default: list[KeyPath] = []
        self.secrets: list[KeyPath] = []
        self.has_escapes = False

    def encoder(self, *, named: bool = True) -> SavingEncoder:
        snapshot, sections = self.snapshot, self._named if named else ()
        return SavingEncoder(self._catalog, snapshot.redactor.paths, named=sections, finder=snapshot.finder)

    def data(self) -> Any:
        self._start()
        data = self._kept(self.full, self._defaults, (), self._changed_only)
        return {} if data is _ABSENT else data

    def _kept(self, value: Any, defaults: list[Any], path: KeyPath, prune: bool) -> Any:
        """What to write for a value, or _ABSENT. `defaults` are what the reruns have there if nothing is written."""
        if path in self.omitted:
            return _ABSENT
        if path in self.nulled:
            return None
        if isinstance(value, Hidden):
            return self._secret(value, defaults, path, prune=prune)
        if path in self.templates:
            return TemplateText(self.templates[path])
        if prune and not self._holds_needed(path) and self._is_every_default(value, defaults, path):
            return _ABSENT
        if path in self.gaps:
            return self._with_mark(value, defaults, path, self.gaps[path])

        is_unwritable = path in self.unwritable or _is_unwritable(value)
        if isinstance(value, Name) and self._is_default(value, defaults[0], path) and not self._is_allowed(value):
            is_unwritable |= self._as_json
            self.noted.add(path)
        if is_unwritable or (isinstance(value, list) and contains(value, Opaque)):
            if self._is_every_default(value, defaults, path):
                self.left_to_default.append(path)
                return _ABSENT
            if is_unwritable:
                return self._with_mark(value, defaults, path, Gap(path, _without_text(value)))
        if path in self.noted and not self._as_json:
            self.as_default.append(path)
        return self._written(value, defaults, path, prune)

    def _written(self, value: Any, defaults: list[Any], path: KeyPath, prune: bool) -> Any:
        nothing = [_ABSENT] * len(defaults)
        if isinstance(value, Tagged):
            inner = self._written(value.value, nothing, path, False)
            return _ABSENT if inner is _ABSENT else Tagged(value.tag, inner)
        if isinstance(value, list):
            items = [self._kept(item, nothing, (*path, str(index)), False) for index, item in enumerate(value)]
            return _ABSENT if any(item is _ABSENT for item in items) else items
        if isinstance(value, dict):
            return self._mapping(value, defaults, path, prune)
        if _is_unwritable(value) or isinstance(value, Hidden):  # behind a tag
            return self._kept(value, nothing, path, False)
        return self._scalar(value, path)

    def _scalar(self, value: Any, path: KeyPath) -> Any:
        """The run's folder is written as a reference, so that a rerun does not write into it."""
        if not isinstance(value, str):
            return value
        text = value if self.snapshot.is_raw else yaml_text.literal(value)
        run = self.snapshot.result.options.run
        if run and is_within(path, self._with_run_folder):
            return TemplateText(text.replace(yaml_text.literal(run.folder), FOLDER_REFERENCE))
        self.has_escapes |= text != value
        return value if self._as_json else text

    def _mapping(self, value: dict[Any, Any], defaults: list[Any], path: KeyPath, prune: bool) -> dict[Any, Any]:
        kept: dict[Any, Any] = {}
        if isinstance(value, Fields):
            is_own = [getattr(default, "section", None) is value.section for default in defaults]
            if not all(is_own):
                own, prune = self._class_defaults(value.section, path), False
                defaults = [default if fits else own for default, fits in zip(defaults, is_own, strict=True)]
        elif self._can_replace and any(isinstance(old, dict) and list(old | value) != list(value) for old in defaults):
            kept["_inherited_"] = False  # a key that was removed or moved stays so
            defaults = [_ABSENT] * len(defaults)
        for at, gap in self.gaps.items():
            if at and at[:-1] == path and at[-1] not in map(spell, value):
                kept[at[-1]] = self._mark(at, gap)
        for key, item in value.items():
            below = [default.get(key, _ABSENT) if isinstance(default, dict) else _ABSENT for default in defaults]
            if not _is_unwritable(key) and (item := self._kept(item, below, (*path, spell(key)), prune)) is not _ABSENT:
                kept[yaml_text.literal_key(key)] = item
        return kept

    def _class_defaults(self, section: Section, path: KeyPath) -> Any:
        empty = MappingNode({}, {}, DEFAULT, form=section)
        draft = decode_part(LoadOptions(self._catalog), empty, section, path).draft
        return self.encoder(named=False).encode(draft, section, path)

    def _holds_needed(self, path: KeyPath) -> bool:
        return any(inner[: len(path)] == path for inner in (*self.needed, *self.gaps))

    def _is_every_default(self, value: Any, defaults: list[Any], path: KeyPath) -> bool:
        return all(self._is_default(value, each, path) and not _is_reordered(value, each) for each in defaults)

    def _is_default(self, value: Any, default: Any, path: KeyPath) -> bool:
        """A factory may give another object at each call, so the origin counts too."""
        remade = contains(value, Opaque) and not (isinstance(value, dict) or has_secret(value)) and value == default
        return equal(value, default, self._catalog) or (remade and self._source_name(path) in self._default_sources)

    @property
    def _default_sources(self) -> tuple[str, ...]:
        """With a second kind of rerun, only the class's own defaults are common to both."""
        return (DEFAULT.name, _DEFAULT_KEYWORD) if self._changed_only else (DEFAULT.name,)

    def _is_allowed(self, name: Name) -> bool:
        return self.snapshot.result.merged.notes.allow_list.get(name, Targeted(None)) is not None

    def _source_name(self, path: KeyPath) -> str:
        origin = self.snapshot.history.origin(path) if path else None
        return origin.source if origin else self.snapshot.result.merged.root.source.name

    # Marks

    def _with_mark(self, value: Any, defaults: list[Any], path: KeyPath, gap: Gap) -> Any:
        """A mapping keeps its values beside its mark."""
        if not isinstance(value, dict) or gap.home != path:
            return self._mark(path, gap)
        mark = self._mark(path, gap)
        return {MARK_KEY: mark} | self._mapping(value, defaults, path, False)

    def _mark(self, path: KeyPath, gap: Gap) -> str:
        self.marked[path] = gap
        source, secrets = self._source_name(gap.home), frozenset(self.snapshot.secret_texts)
        digests = [source_digest(source)]
        if not has_secret(part_at(self.full, gap.home)):
            digests = digests_of(self.values.get(gap.home), source, secrets)
        elif gap.home != path and not has_secret(part_at(self.full, path)):
            digests = digests_within(self.values.get(path), source, secrets)
        text = mark_text(self.snapshot.finder.scrub(gap.cause), digests)
        return text if self._as_json else str(yaml_text.literal(text))

    def _secret(self, value: Hidden, defaults: list[Any], path: KeyPath, *, prune: bool) -> Any:
        """A value that only uses a secret is written as the interpolation that gave it."""
        snapshot = self.snapshot
        if path in snapshot.secret_templates:
            return TemplateText(snapshot.secret_templates[path])
        text = LEFT_OUT
        if path in snapshot.credentials:
            text = template_from(self._stand_ins.pieces(path), is_raw=snapshot.is_raw)
        elif snapshot.interpolates and _LONE_VARIABLE.fullmatch(snapshot.templates.get(path, "")):
            text = snapshot.templates[path]
        if LEFT_OUT in text:
            self.secrets.append(path)
        if (prune or LEFT_OUT in text) and self._is_every_default(value, defaults, path):
            return _ABSENT
        node, source = snapshot.result.navigator.node_at(path), self._source_name(path)
        is_below_files = source == _DEFAULT_KEYWORD or (node is not None and node.source.rank == DEFAULTS)
        if LEFT_OUT in text and is_below_files and source != DEFAULT.name:
            return mark_text(f"it is a secret from `{source}`", [source_digest(source)])
        return TemplateText(text)


def _without_text(value: Any) -> str:
    if isinstance(value, Opaque):
        return f"no text gives the object `{value[1:-1]}`"
    if isinstance(value, dict) and _is_unwritable(value):
        return "no text gives one of its keys"
    return f"`{yaml_text.inline(value)}` would not load back as the same value"


def _is_reordered(value: Any, default: Any) -> bool:
    """Whether a dict in it has its keys in another order than its default has."""
    if isinstance(value, list) and isinstance(default, list):
        return any(map(_is_reordered, value, default))
    if not (isinstance(value, dict) and isinstance(default, dict)):
        return False
    moved = not isinstance(value, Fields) and list(value) != list(default)
    return moved or any(_is_reordered(item, default.get(key)) for key, item in value.items())


def _is_unwritable(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_unwritable, value))
    if isinstance(value, Hidden):
        return False
    return isinstance(value, str) and (isinstance(value, Opaque) or value.encode(errors="ignore").decode() != value)
