"""Has the engine decode a part of a config by a section from source, and keeps the findings that count."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import closest, shortened
from setpoint.diagnostics.model import Severity
from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import CALL_KEY, given_value, untyped_value
from setpoint.engine.mistakes.hints import Hint, unknown_field
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.parts import decode_part
from setpoint.engine.targets.spellings import DESCRIBING_KEYS
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BOOL, FLOAT, INT, STR
from setpoint.schema.readers.source.classes import model_settings
from setpoint.schema.sections import Call, Draft, Field, Section
from setpoint.schema.shapes import UNTYPED, Items, Keyed, Leaf, Shape
from setpoint.secrets.redactor import Redactor
from setpoint.tools.project.declared.code import Code, is_quoted_in, is_set_in, shown_place
from setpoint.tools.project.declared.handoffs import Handoff
from setpoint.tools.project.declared.known_values import KnownValues, key_place
from setpoint.tools.project.declared.libraries import OMEGACONF, PYDANTIC, REGISTRY, SETPOINT, TARGET, YACS, Types
from setpoint.tools.project.declared.words import has_word, nearest

_PICK_A_SUBCLASS = ("type", "_target_", "class_path", "_name")
_USUAL_WORDS = {"auto", "same", "valid", "all", "none", "max", "min", "inf"}  # often passed on to a library
_OF_TYPES = ("invalid-value", "out-of-range")
_OF_OLD_KEYS = ("renamed-key", "removed-key")
_FOREIGN = Rules("foreign")  # a key with a `+`, or a file's name in the place of a section, means nothing there


class Setting(NamedTuple):
    """One key of a mapping that a section has read."""

    section: Section
    mapping: MappingNode
    key: str
    path: KeyPath
    value: Any

    @property
    def node(self) -> Node:
        return self.mapping.entries[self.key]

    @property
    def at(self) -> Node:
        return self.mapping.keys.get(self.key, self.node)

    @property
    def field(self) -> Field | None:
        return self.section.fields.get(self.key)


class Probe:
    """What the engine made of a mapping.

    Attributes:
        known: The keys that are fields, at any depth.
        strays: The others.
    """

    def __init__(self, handoff: Handoff, values: KnownValues, options: LoadOptions) -> None:
        self.handoff, self.values, self.catalog = handoff, values, options.catalog
        decoded = decode_part(options, values.root, handoff.section, values.path)
        self.draft = decoded.draft
        self.findings = decoded.merged.report.findings
        self.redactor: Redactor = decoded.merged.notes.redactor
        settings = list(_settings_in(decoded.draft))
        self.known = [setting for setting in settings if setting.field]
        self.strays = [setting for setting in settings if not setting.field and not _is_directive(setting.key)]


class SourceJudge:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._catalogs: dict[Section, Catalog | None] = {}

    def catalog(self, section: Section) -> Catalog | None:
        """None if the declaration's markers are at odds, so that its own program would not start."""
        if section not in self._catalogs:
            try:
                self._catalogs[section] = Catalog(section)
            except TypeError:
                self._catalogs[section] = None
        return self._catalogs[section]

    def read(self, handoff: Handoff, values: KnownValues) -> Probe | None:
        catalog = self.catalog(handoff.section)
        if catalog is None:
            return None
        rules = Rules() if handoff.library is SETPOINT else _FOREIGN
        options = LoadOptions(catalog, rules, environment={}, leaves_open=True, is_probe=True)
        return Probe(handoff, values, options)

    def findings(self, probe: Probe, *, is_certain: bool) -> list[Finding]:
        """Where it is only likely that the mapping is for this section, a near miss of a key is all that is said."""
        handoff = probe.handoff
        refused = {finding.at: finding for finding in probe.findings if finding.code == "unknown-key"}
        found = []
        for setting in probe.strays:
            error = refused.get(setting.at) if is_certain and not handoff.frees_keys else None
            if error and not self._may_be_used(setting, probe):
                help, meant = _hint(setting, probe.catalog)
                at = key_place(setting.at, meant[-1] if meant else "")
                is_slip = near_field(setting.section, setting.key) and not self._code.mentions(setting.key)
                notes = _declared(setting.section)
                found.append(error.replace(at=at, notes=notes, help=help, meant_for=meant if is_slip else None))
            elif near_miss := self._near_miss(setting, is_certain=is_certain):
                found.append(near_miss)
        if handoff.library is not SETPOINT:
            found += filter(None, map(self._other_spelling, probe.known))
        if is_certain:
            found += [finding for finding in probe.findings if finding.code in _OF_OLD_KEYS]
            found += self._misfits(probe) if handoff.types is not Types.NONE else []
        return found

    # Keys

    def _may_be_used(self, setting: Setting, probe: Probe) -> bool:
        """Whether something other than the section may take this key."""
        key, handoff = setting.key, probe.handoff
        if handoff.library is SETPOINT:
            return False
        if key in handoff.library.own_keys or probe.values.is_referred_to(setting.path, setting.at):
            return True
        if key in setting.section.computed and f"{CALL_KEY}:" in setting.at.source.text:
            return True  # Megatron-LM saves the fields with `init=False` too, and passes over them when it reads
        others = setting.mapping.entries.keys() - setting.section.fields.keys()
        if not others.isdisjoint(_PICK_A_SUBCLASS) and not isinstance(setting.section, Call):
            return True
        if self._code.removes(key) or is_quoted_in(handoff.texts, key) or self._is_of_subclass(setting):
            return True
        if handoff.library is REGISTRY:  # the builder may pick out the keys that it passes on
            return self._code.quotes(key)
        return _ignores_keys(handoff, setting.section) and self._code.mentions(key)

    def _is_of_subclass(self, setting: Setting) -> bool:
        """A library may be set up to pick a subclass by the keys."""
        declared = setting.section.owner.definitions[:1]
        if isinstance(setting.section, Call) or not declared or len(setting.path) < 2:
            return False
        for cls in self._code.subclasses(declared[0]):
            if any(setting.key in each.fields for each in self._code.index.lineage(cls).classes):
                return True
        return False

    def _near_miss(self, setting: Setting, *, is_certain: bool) -> Finding | None:
        meant = near_field(setting.section, setting.key)
        if meant is None or _is_set_beside(setting, meant) or self._is_spoken_of(setting):
            return None
        noun = "argument" if isinstance(setting.section, Call) else "field"
        message = f"`{setting.section.name}` declares no {noun} `{shortened(setting.key)}`, and no source has that name"
        notes = _declared(setting.section, meant)
        is_needed = isinstance(setting.section, Call) and meant in setting.section.required
        severity: Severity = "error" if is_certain and is_needed else "warning"
        return Finding(
            "unknown-key", severity, message, key_place(setting.at, meant), f"did you mean `{meant}`?", notes
        )

    def _is_spoken_of(self, setting: Setting) -> bool:
        homes = (each.module.source.text for each in setting.section.owner.definitions)
        return any(has_word(text, setting.key) for text in homes) or self._code.mentions(setting.key)

    def _other_spelling(self, setting: Setting) -> Finding | None:
        """Only to setpoint is `Batch_Size` a way to write `batch_size`. Many programs do take dashes."""
        written = str(given_value(setting.at))
        names = (setting.key, *getattr(setting.field, "aliases", ()))
        if (
            setting.at is setting.node
            or {written, written.replace("-", "_")} & {*names}
            or self._code.mentions(written)
        ):
            return None
        message = f"`{setting.section.name}` declares `{setting.key}`, and no source has `{shortened(written)}`"
        notes = _declared(setting.section, setting.key)
        return Finding("unknown-key", "warning", message, setting.at, f"did you mean `{setting.key}`?", notes)

    # Values

    def _misfits(self, probe: Probe) -> Iterator[Finding]:
        by_path = {setting.path: setting for setting in probe.known}
        for finding in probe.findings:
            path = probe.values.path_of(finding.at) if finding.code in _OF_TYPES else None
            setting = _setting_around(path or (), by_path)
            if path and setting and isinstance(finding.at, Node) and self._counts(probe, setting, path, finding.at):
                yield finding.replace(notes=_declared(setting.section, setting.key))
        if probe.handoff.library in (TARGET, REGISTRY):
            for setting in probe.known:
                found = _text_for_number(setting) if _is_text(setting.node) else None
                if probe.handoff.library is TARGET:
                    found = found or _number_for_text(setting)
                if found and not self._is_handled(setting, setting.node):
                    yield found

    def _counts(self, probe: Probe, setting: Setting, path: KeyPath, node: Node) -> bool:
        handoff, field = probe.handoff, setting.field
        assert field
        if handoff.library is SETPOINT:
            return True
        if is_set_in(handoff.callers, setting.key) or not _is_plain(field.shape):
            return False
        if _is_as_in_python(untyped_value(node), field.shape) and handoff.library is not OMEGACONF:
            return False
        if handoff.types is Types.ALL:
            return not _names_member(node, field.shape) and not (
                handoff.library is YACS and given_value(node) == "None"
            )
        if self._is_handled(setting, node):
            return False
        if handoff.types is Types.WORDS:
            return _is_text(node) and all(isinstance(option, Leaf) for option in field.shape.alternatives())
        if path != setting.path:
            return _is_text(node) and len(path) == len(setting.path) + 1 and path[-1].isdecimal()
        takes_list = any(isinstance(option, Items) for option in field.shape.alternatives())
        return not (takes_list and isinstance(node, SequenceNode))

    def _is_handled(self, setting: Setting, node: Node) -> bool:
        """Whether the code shows a use for this value, though its annotation does not."""
        assert setting.field
        value, name = untyped_value(node), setting.key
        if (
            value is not None
            and type(value) is type(setting.field.default)
            and not _takes(setting.field.shape, setting.field.default)
        ):
            return True
        homes = [each.module.source.text for each in setting.section.owner.definitions]
        if isinstance(value, str):
            looks_at_type = re.compile(rf"(?:isinstance|type|float|int|eval)\((?:self\.)?{name}\b")
            if is_quoted_in(homes, value) or any(map(looks_at_type.search, homes)):
                return True
        programs = self._code.programs.values()
        if isinstance(value, str) and self._code.compares(name, value):
            return True
        if value == "None" and is_set_in(programs, name):
            return True
        return len(setting.path) > 1 and is_set_in(programs, name, setting.path[-2])


@lru_cache(maxsize=10_000)
def near_field(section: Section, key: str) -> str | None:
    return nearest(key, section.fields)


def _settings_in(value: Any) -> Iterator[Setting]:
    if isinstance(value, Draft):
        for key in value.node.entries:
            if value.section.inline is None or key in value.section.fields:
                yield Setting(value.section, value.node, key, (*value.path, key), value.values.get(key))
        value = {key: part for key, part in value.values.items() if key in value.node.entries}
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            if isinstance(part, Draft | dict | list | tuple):
                yield from _settings_in(part)


def _setting_around(path: KeyPath, settings: dict[KeyPath, Setting]) -> Setting | None:
    return next((settings[path[:end]] for end in range(len(path), 0, -1) if path[:end] in settings), None)


def _is_directive(key: str) -> bool:
    """Such as `_scope_`, or `x-common` for an anchor. One that is nearly a target's own key is a slip."""
    is_marked = key.startswith(("__", "x-")) or key[:1] == key[-1:] == "_"
    return key in DESCRIBING_KEYS or (is_marked and not closest(key, DESCRIBING_KEYS, 0.85))


def _is_set_beside(setting: Setting, name: str) -> bool:
    """In the same file. A base may well set the key that a slip was meant to override."""
    other = setting.mapping.keys.get(name)
    return other is not None and other.source.name == setting.at.source.name


def _ignores_keys(handoff: Handoff, section: Section) -> bool:
    if handoff.library is PYDANTIC:
        return model_settings(section.owner.definitions).get("extra") != "forbid"
    return handoff.library.ignores_keys


def _hint(setting: Setting, catalog: Catalog) -> Hint:
    near = near_field(setting.section, setting.key) or (
        setting.key[:1] == "_" and closest(setting.key, DESCRIBING_KEYS, 0.85)
    )
    if near:
        return Hint(f"did you mean `{near}`?", (near,))
    return unknown_field(catalog, setting.section, setting.path[:-1], setting.key)


def _declared(section: Section, name: str = "") -> list[str]:
    owner = section.owner
    return [f"declared at {shown_place(owner.places.get(name, owner.at))}"] if hasattr(owner, "places") else []


def _is_text(node: Node) -> bool:
    value = untyped_value(node)
    return type(value) is str and value not in ("??", "")


def _is_plain(shape: Shape) -> bool:
    """A library may have other ways to give a section than its fields, such as a name."""
    return all(isinstance(option, Leaf | Items | Keyed) for option in shape.alternatives())


def _is_as_in_python(value: object, shape: Shape) -> bool:
    """There `True` is 1."""
    takes_number = not {INT, FLOAT, BOOL}.isdisjoint(shape.alternatives())
    return takes_number and type(value) in (bool, int, float) and value in (0, 1)


def _takes(shape: Shape, value: object) -> bool:
    leaves = [option for option in shape.alternatives() if isinstance(option, Leaf)]
    return any(leaf.holds(value) or (leaf.choices and isinstance(value, str)) for leaf in leaves)


def _names_member(node: Node, shape: Shape) -> bool:
    """As OmegaConf takes `Color.RED`."""
    classes = [getattr(option, "cls", None) for option in shape.alternatives()]
    owner, _, member = str(given_value(node)).partition(".")
    return any(cls and cls.__name__ == owner and member in getattr(cls, "__members__", ()) for cls in classes)


def _text_for_number(setting: Setting) -> Finding | None:
    """A call gets text as it is. Where a parameter has no annotation, only its default tells that it is a number."""
    field, node = setting.field, setting.node
    assert field
    if str(given_value(node)).lower() in _USUAL_WORDS or "init_args" in setting.path[-2:]:
        return None
    is_for_bool = type(field.default) is bool and closest(str(given_value(node)), ("true", "false"), 0.8)
    if field.shape is UNTYPED and (type(field.default) in (int, float) or is_for_bool):
        message = f"`{dotted(setting.path)}` is text here, but its default is `{field.default}`"
        return Finding("invalid-value", "warning", message, node, None, _declared(setting.section, setting.key))
    if type(setting.value) in (int, float, bool) and isinstance(node, ScalarNode) and node.style == QUOTED:
        message = f"`{dotted(setting.path)}` is declared as `{field.shape.name}`, but is text"
        return Finding(
            "invalid-value", "error", message, node, "write it without quotes", _declared(setting.section, setting.key)
        )
    return None


def _number_for_text(setting: Setting) -> Finding | None:
    """It is often harmless, as with a password of digits."""
    assert setting.field
    if type(untyped_value(setting.node)) not in (int, float) or [*setting.field.shape.alternatives()] != [STR]:
        return None
    message = f"`{dotted(setting.path)}` is declared as `{setting.field.shape.name}`, but is a number"
    notes = _declared(setting.section, setting.key)
    return Finding("invalid-value", "warning", message, setting.node, "put it in quotes", notes)
