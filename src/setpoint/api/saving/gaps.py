"""Where a saved config needs a mark, and the cause that the mark gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from setpoint.api.saving.saved_data import Gap, SavedData
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output.yaml_text import inline
from setpoint.schema.comparison import Mismatch, unstored_fields
from setpoint.schema.encoder import Fields
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import CLASS_KEY, FAILED, OMITTED
from setpoint.values.trees import part_at

_TOP_LEVEL = "define the class at the top level of a module"


class GapFinder:
    def __init__(self, data: SavedData) -> None:
        self._data = data
        is_loaded = data.snapshot.is_loaded
        self._avoid_instance = "give the preset as a mapping" if is_loaded else "save the `Resolved` that it came from"

    def for_classes(self, nameless: Iterable[KeyPath]) -> dict[KeyPath, Gap]:
        heads = [(*path, CLASS_KEY) for path in sorted(nameless)]
        names = {head: getattr(self._data.values.get(head), "__name__", "") for head in heads}
        return {head: Gap(head, f"no name finds the class `{name}`", _TOP_LEVEL) for head, name in names.items()}

    def for_changes(self, changes: Iterable[Mismatch]) -> dict[KeyPath, Gap]:
        return dict(gap for change in changes for gap in self._gaps(change))

    def fields_of(self, path: KeyPath) -> list[KeyPath]:
        """Those of a section that are not at the default which it declares."""
        fields = part_at(self._data.full, path)
        if not isinstance(fields, Fields):
            return []
        declared = fields.section.fields
        return [(*path, name) for name in fields if name in declared and fields[name] != declared[name].default]

    def instance_field_around(self, path: KeyPath) -> KeyPath | None:
        """The innermost field of an instance that holds this key."""
        for end in range(len(path), 0, -1):
            holder = self._data.values.get(path[: end - 1])
            if path[end - 1] != CLASS_KEY and (is_section_class(type(holder)) or (end == 1 and type(holder) is tuple)):
                return path[:end]
        return None

    def _gaps(self, change: Mismatch) -> Iterator[tuple[KeyPath, Gap]]:
        path = self._written_at(change.path)
        if is_change_of_key(change):
            around = self._written_at(change.path[:-1])
            yield around, Gap(around, "one of its keys would load back as another", "declare the type of its keys")
        elif change.left is OMITTED and change.path in self._data.values:
            return  # the key that such a one turns into
        elif change.rebuilt is not None:
            yield from self._in_instance(change, path, self._written_at(change.rebuilt))
        elif change.right is FAILED:
            yield path, Gap(path, "its class would reject the values that it has now", self._avoid_instance)
        else:
            yield path, self._for_value(change, path)

    def _in_instance(self, change: Mismatch, path: KeyPath, home: KeyPath) -> Iterator[tuple[KeyPath, Gap]]:
        """The rerun builds the class from the values that the instance ended up with."""
        fields = part_at(self._data.full, path)
        if change.right is FAILED:
            yield path, Gap(home, "its class would reject the values that it has now", self._avoid_instance)
        elif path != change.path and isinstance(fields, Fields) and unstored_fields(fields.section):
            for name in unstored_fields(fields.section):
                yield (*path, name), Gap(home, "an instance does not keep its `InitVar`", self._avoid_instance)
        elif path in self._data.gaps and self._data.gaps[path].home == path:  # giving the value again is not enough
            yield path, self._data.gaps[path]._replace(home=home)
        elif _differ_in_type(change) or path != change.path:
            yield path, self._for_value(change, path)
        else:
            cause = f"{self._shown(path)} comes from an instance, and `__post_init__` would change it again"
            yield path, Gap(home, cause, self._avoid_instance)

    def _for_value(self, change: Mismatch, path: KeyPath) -> Gap:
        if change.left is OMITTED:
            return Gap(path, f"it would get `{change.path[-1]}` from its default", "take the key out of the default")
        shown = self._shown(path) if path == change.path else f"`{dotted(change.path)}`"
        ours, theirs = _type_name(change.left), _type_name(change.right)
        if not _differ_in_type(change) or change.right is OMITTED:
            return Gap(path, f"{shown} would load back as another value")
        remedy = "declare its own type for the field"
        return Gap(path, f"{shown} is of type `{ours}`, but would load back as `{theirs}`", remedy)

    def _written_at(self, path: KeyPath) -> KeyPath:
        """The innermost key that the file has for it. The items of a set have none."""
        values = self._data.values
        for end in range(len(path)):
            if path[: end + 1] not in values or isinstance(values[path[:end]], set | frozenset):
                return path[:end]
        return path

    def _shown(self, path: KeyPath) -> str:
        """The mark takes the place of all but a mapping, so it is where the value is on record."""
        plain = part_at(self._data.full, path)
        return "it" if isinstance(plain, dict) else f"`{inline(plain)}`"


def is_change_of_key(change: Mismatch) -> bool:
    """Such as a number, which JSON has as text."""
    return change.right is OMITTED and bool(change.keys) and not isinstance(change.keys[-1], str)


def _differ_in_type(change: Mismatch) -> bool:
    names = {_type_name(change.left), _type_name(change.right)}
    return len(names) == 2 and names != {"int", "float"}


def _type_name(value: Any) -> str:
    return value.section.name if isinstance(value, Draft) else type(value).__name__
