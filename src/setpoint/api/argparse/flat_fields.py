"""The fields of a schema as one list, and the names that they have on a Namespace."""

from __future__ import annotations

import argparse
import copy
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from setpoint.api.argparse.field_meta import annotation_takes_none, argparse_meta
from setpoint.diagnostics.hints import fold, listed, suggest
from setpoint.diagnostics.report import Report
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output.descriptions import Describer, FieldDescription, Group
from setpoint.schema.catalog import Catalog
from setpoint.schema.comparison import equal
from setpoint.schema.encoder import HIDDEN, Encoder, has_secret
from setpoint.schema.queries import is_bool, is_secret
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Shape, is_optional


class Setting:
    """A field that holds a value, and not further fields.

    Attributes:
        meta: The field's `argparse_meta`: keywords of `add_argument`, and `arg_names`.
        flat_name: Its attribute on a flat Namespace.
        is_on: Whether it is a bool that a declared flag switches off. Megatron-LM counts a default of None as on.
        shown: The entry as its flag's help has it, with the default that `meta` declares.
        is_annotated_optional: As `takes_none`, but a default of None in `meta` does not count.
    """

    def __init__(self, entry: FieldDescription, group: Group, encoder: Encoder) -> None:
        catalog = encoder.catalog
        self.entry = entry
        self.group = group
        self.path = entry.path
        shapes = [catalog.shape_at(self.path[: end + 1]) for end in range(len(self.path))]
        self.shape = shapes[-1]  # unlike the field's own, that of a union's tag knows every member
        self.is_bool = all(map(is_bool, self.shape.alternatives()))
        self.takes_none = self.shape is UNTYPED or is_optional(self.shape)
        has_optional_parent = any(map(is_optional, shapes[:-1]))
        self.may_be_absent = has_optional_parent or bool(group.condition)
        self.is_in_optional_section = has_optional_parent and all(map(_is_one_section, shapes[:-1]))
        self.is_in_union = self.may_be_absent and not self.is_in_optional_section
        self.is_secret = any(map(is_secret, shapes)) or has_secret(entry.default)
        self.catalog = catalog
        self.meta = argparse_meta(entry.field, group.section, self.path)
        self.flat_name: str = self.meta.get("dest", self.path[-1])
        self.is_on = self.is_bool and entry.field.default not in (False, REQUIRED, OMITTED)
        self.shown = self._as_shown(encoder)
        self.is_annotated_optional = self.takes_none
        if self.meta.get("default", OMITTED) is None:
            self.is_annotated_optional = annotation_takes_none(entry.field, group.section, catalog)

    def _as_shown(self, encoder: Encoder) -> FieldDescription:
        if not self.meta:
            return self.entry
        shown, default = copy.copy(self.entry), self.meta.get("default", argparse.SUPPRESS)
        if self.meta.get("required"):
            shown.default = REQUIRED
        elif default is not argparse.SUPPRESS:
            is_hidden = self.is_secret and default is not None
            shown.default = HIDDEN if is_hidden else encoder.encode(default, self.shape, self.path)
        return shown


def settings_of(catalog: Catalog, default: Any = None, secrets: Collection[KeyPath] = ()) -> dict[KeyPath, Setting]:
    """In the order of declaration, each section after its parent."""
    root = catalog.root
    if root is UNTYPED:
        return {}
    if not _has_only_fields(root):
        raise TypeError("flags need a schema with fields, such as a dataclass")
    groups: list[Group] = []
    sections: set[KeyPath] = {()}
    describer = Describer(catalog, None, secrets)
    for group in describer.groups(OMITTED if default is None else default):
        if group.path in sections:  # the sections inside a list or a dict are part of that one value
            groups.append(group)
            sections.update(entry.path for entry in group.entries if _has_only_fields(entry.field.shape))
    opened = {group.path for group in groups}
    settings: dict[KeyPath, Setting] = {}
    for group in groups:
        for entry in group.entries:
            if entry.path not in opened and entry.path not in settings:
                settings[entry.path] = Setting(entry, group, describer.encoder)
    return settings


def excluded(settings: Collection[KeyPath], names: Iterable[str]) -> set[KeyPath]:
    """The settings that `names` cover. Each is a dotted path or a field's own name, of a setting or a section."""
    covered: dict[str, set[KeyPath]] = {}
    for path in settings:
        for end in range(len(path)):
            for name in (path[end], dotted(path[: end + 1])):
                covered.setdefault(fold(name), set()).add(path)
    found: set[KeyPath] = set()
    if isinstance(names, str):
        names = [names]
    for name in names:
        if fold(name) not in covered:
            raise ValueError(f"exclude= names `{name}`, which is not a setting; {suggest(name, covered, 'settings')}")
        found |= covered[fold(name)]
    return found


def share_a_name(settings: list[Setting]) -> bool:
    """Whether one flag can stand for all of these settings."""
    first, *others = settings
    return all(_are_alike(first, other) for other in others)


def _are_alike(one: Setting, other: Setting) -> bool:
    if one.is_in_union or other.is_in_union:
        return False
    if (one.shape.name, one.is_secret, one.meta) != (other.shape.name, other.is_secret, other.meta):
        return False
    return one.entry.default is not OMITTED and equal(other.entry.default, one.entry.default, one.catalog)


def report_shared_names(names: Mapping[Setting, str], report: Report, remedy: str) -> None:
    """Report the settings that would fall together in one attribute, though they are not alike."""
    by_name: dict[str, list[Setting]] = {}
    for setting, name in names.items():
        by_name.setdefault(name, []).append(setting)
    for name, sharing in by_name.items():
        if not share_a_name(sharing):
            message = f"{listed(dotted(setting.path) for setting in sharing)} have one flat name, `{name}`"
            notes = [f"`{dotted(s.path)}` is `{s.shape.name}` {s.entry.facts()}".strip() for s in sharing]
            notes.append("settings share a name only if they have one type and one default, and are in no union")
            report.error("duplicate-key", message, None, remedy, notes)


def _is_one_section(shape: Shape) -> bool:
    first, *others = shape.alternatives()
    return isinstance(first, Section) and not others


def _has_only_fields(shape: Shape) -> bool:
    return all(isinstance(option, Section | Variants) for option in shape.alternatives())
