"""The last stage: builds the program's objects from drafts, and reports what its own checks reject."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import recording
from setpoint.engine.navigation import AT_DEFAULT, Navigator
from setpoint.engine.result import Decoded, Result
from setpoint.formats.nodes import ValueNode
from setpoint.schema.encoder import COLLECTIONS, Fields
from setpoint.schema.queries import is_secret
from setpoint.schema.readers.joined_sections import passed_value
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED, UNTYPED
from setpoint.values.bases import Holder, is_subclass
from setpoint.values.config import Config, placed

if TYPE_CHECKING:
    from setpoint.engine.instances.rebuilds import Rebuild

_ATOMS = frozenset({int, float, str, bool, type(None)})


def constructed(decoded: Decoded) -> Result:
    """A function is not called here: its value is its arguments."""
    constructor, value = Constructor(decoded), None
    with recording(constructor.report):
        value = constructor.make_root()
    return constructor.result(value)


class Constructor:
    """Every container is built anew, so that `__post_init__` can change neither the draft nor a default."""

    def __init__(self, decoded: Decoded) -> None:
        self._decoded = decoded
        self.report = decoded.merged.report.copy()
        self._navigator = Navigator(decoded.merged, self.report)

    def result(self, value: Any = None) -> Result:
        """With the mistakes of all that it has made."""
        merged = self._decoded.merged.replace(report=self.report, notes=self._navigator.notes)
        return Result(self._decoded.replace(merged=merged), value)

    def make_root(self) -> Any:
        draft, options = self._decoded.draft, self._navigator.options
        if isinstance(draft, Draft) and draft.section.is_function:
            return self._make_values(draft.values)
        value = self._make(draft)
        if is_subclass(options.catalog.schema, Config):
            return placed(value, self._decoded.merged.visible_root, (), options.allow_targets)
        return value

    def make(self, part: Any) -> Any:
        """Any part of the draft. A mistake gives FAILED."""
        with recording(self.report):
            return self._make(part)
        return FAILED

    def _make(self, value: Any) -> Any:
        kind = type(value)
        if kind is list and _ATOMS.issuperset(map(type, value)):
            return list(value)
        if kind is Draft:
            return self._make_joined(value) if value.section.parts else self._make_section(value)
        if kind in (dict, OrderedDict, Fields):
            made = self._make_values(value)
            if _has_failed(made.values()):
                return FAILED
            return OrderedDict(made) if kind is OrderedDict else made
        if kind in COLLECTIONS or (isinstance(value, tuple) and hasattr(kind, "_make")):
            items = [self._make(item) for item in value]
            if _has_failed(items):
                return FAILED
            return getattr(kind, "_make", kind)(items)
        if isinstance(value, Holder):
            contents = self._make(value._contents())
            return FAILED if contents is FAILED else value._constructed(contents)
        if kind not in _ATOMS and (section := self._navigator.section_for(kind, UNTYPED)):
            return self._copy_instance(value, section)
        if isinstance(value, dict | list | set | bytearray) or kind.__name__ == "ndarray":
            return copy.copy(value)
        return value

    def _make_values(self, values: dict[Any, Any]) -> dict[Any, Any]:
        return {key: item if type(item) in _ATOMS else self._make(item) for key, item in values.items()}

    def _copy_instance(self, instance: Any, section: Section) -> Any:
        instance = copy.copy(instance)
        for field in section.fields.values():
            if not field.stored:
                continue
            item = getattr(instance, field.stored, None)
            if is_secret(field.shape):  # the decoder never looks inside an instance
                self._navigator.mark_secret(ValueNode(item, AT_DEFAULT))
            if type(item) not in _ATOMS:
                object.__setattr__(instance, field.stored, self._make(item))
        return instance

    def _make_section(self, draft: Draft) -> Any:
        section, values, failed = draft.section, dict(draft.values), set()
        for name, value in draft.values.items():
            if type(value) not in _ATOMS:
                values[name] = self._make(value)
                if values[name] is FAILED:
                    failed.add(name)
        if section.exclusions:
            from setpoint.engine.mistakes.exclusions import check_exclusions

            check_exclusions(self._navigator, draft)
        if failed:  # with a bad field left at its default, the class can still judge the others
            values = {name: value for name, value in values.items() if name not in failed}
        if self.report.incomplete or (failed and not section.validates and _lacks_default(section, failed)):
            return FAILED
        if not section.validates:
            return self._build(draft, values, failed)
        from setpoint.engine.instances.nested_models import ModelInput

        given = ModelInput(self._navigator, self._make)
        built = self._build(draft, given.of(draft, values), failed)
        return built if built is FAILED or given.has_its_classes(built) else FAILED

    def _build(self, draft: Draft, values: dict[str, Any], failed: set[str]) -> Any:
        rebuilds = [] if failed else self._rebuilds(draft, values)
        try:
            built = draft.section.build(values)
        except Exception as error:
            from setpoint.engine.mistakes.rejections import Rejections

            if all(rebuild.check(FAILED) for rebuild in rebuilds):
                Rejections(self._decoded, self._navigator, draft, failed).explain(error)
            return FAILED
        if failed or not all(rebuild.check(built) for rebuild in rebuilds):
            return FAILED
        return built

    def _rebuilds(self, draft: Draft, values: dict[str, Any]) -> list[Rebuild]:
        starts = self._navigator.notes.rebuilt.get(draft.path)
        if not starts:
            return []
        from setpoint.engine.instances.rebuilds import Rebuild

        referred = {key for work in self._decoded.computations.values() for key in work.inputs}
        return [Rebuild(self._navigator, start, draft, values, self._make, referred) for start in starts.values()]

    def _make_joined(self, draft: Draft) -> Any:
        made = []
        for part in draft.section.parts:
            own = {name: value for name, value in draft.values.items() if name in part.fields}
            values = {name: passed_value(part.fields[name], value) for name, value in own.items()}
            made.append(self._make_section(Draft(part, values, draft.node, draft.path)))
        return FAILED if _has_failed(made) else tuple(made)


def _has_failed(items: Iterable[Any]) -> bool:
    return any(item is FAILED for item in items)


def _lacks_default(section: Section, names: set[str]) -> bool:
    for name in names:
        field = section.fields.get(name)
        if field is None or field.default is REQUIRED or (field.default is OMITTED and not field.factory):
            return True
    return False
