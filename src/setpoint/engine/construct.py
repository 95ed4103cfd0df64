"""Builds the program's objects from drafts."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from setpoint.engine.decode import Decoder
from setpoint.engine.navigation import AT_DEFAULT
from setpoint.formats.nodes import ValueNode
from setpoint.schema.encoder import COLLECTIONS, Fields
from setpoint.schema.queries import is_secret
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED, UNTYPED
from setpoint.values.bases import ConfigBase, Holder, is_subclass

_ATOMS = frozenset({int, float, str, bool, type(None)})


class Constructor:
    """Every container is built anew, so that `__post_init__` can change neither the draft nor a default."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.merger = decoder.merger
        self.report = decoder.report

    def make_root(self, draft: Any) -> Any:
        """A function is not called here: its value is its arguments."""
        if is_call(draft):
            return self.make_values(draft.values)
        state, value = self.decoder.state, self.make(draft)
        if not is_subclass(state.catalog.schema, ConfigBase):
            return value
        from setpoint.values.config import placed

        return placed(value, state.root, (), state.loader.allow_targets)

    def make(self, value: Any) -> Any:
        kind = type(value)
        if kind is list and _ATOMS.issuperset(map(type, value)):
            return list(value)
        if kind is Draft:
            return self._section(value)
        if kind is dict or kind is OrderedDict or kind is Fields:
            kind = dict if kind is Fields else kind
            made = self.make_values(value)
            return FAILED if any(item is FAILED for item in made.values()) else kind(made)
        if kind in COLLECTIONS or (isinstance(value, tuple) and hasattr(kind, "_make")):
            items = [item if type(item) in _ATOMS else self.make(item) for item in value]
            return FAILED if any(item is FAILED for item in items) else getattr(kind, "_make", kind)(items)
        if isinstance(value, Holder):
            contents = self.make(value._contents())
            return FAILED if contents is FAILED else value._with(contents)
        if section := self.merger.section_for(kind, UNTYPED):
            import copy

            value = copy.copy(value)
            for field in section.fields.values():
                item = getattr(value, field.stored, None) if field.stored else None
                if is_secret(field.shape):  # the decoder never looks inside an instance
                    self.merger.mark_secret(ValueNode(item, AT_DEFAULT))
                if field.stored and type(item) not in _ATOMS:
                    object.__setattr__(value, field.stored, self.make(item))
        return value

    def make_values(self, values: dict[Any, Any]) -> dict[Any, Any]:
        return {key: item if type(item) in _ATOMS else self.make(item) for key, item in values.items()}

    def _section(self, draft: Draft) -> Any:
        if draft.section.parts:
            return self._parts(draft)
        section, values = draft.section, self.make_values(draft.values)
        failed = {name for name, value in values.items() if value is FAILED}
        if section.validates:
            values = {name: values[name] for name in draft.passed()}
        # With a bad field left at its default, the class can still judge the others.
        values = {name: value for name, value in values.items() if name not in failed} if failed else values
        if self.report.incomplete or (failed and not section.validates and _lacks_default(draft, failed)):
            return FAILED
        try:
            built = section.build(values)
        except Exception as error:
            from setpoint.engine.rejections import Rejections

            Rejections(self.decoder).explain(error, draft, failed)
            return FAILED
        return FAILED if failed else built

    def _parts(self, draft: Draft) -> Any:
        from setpoint.schema.readers.joined_sections import passed_value

        made = []
        for part in draft.section.parts:
            values = {
                name: passed_value(part.fields[name], v) for name, v in draft.values.items() if name in part.fields
            }
            made.append(self._section(Draft(part, values, draft.node, draft.path)))
        return FAILED if any(item is FAILED for item in made) else tuple(made)


def is_call(draft: object) -> bool:
    return isinstance(draft, Draft) and draft.section.is_function


def _lacks_default(draft: Draft, failed: set[str]) -> bool:
    fields = [draft.section.fields.get(name) for name in failed]
    return any(f is None or f.default is REQUIRED or (f.default is OMITTED and not f.factory) for f in fields)
