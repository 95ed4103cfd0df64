"""A result as a pickle holds it: the schema by its name, and otherwise plain data. No text of a file goes in."""

from __future__ import annotations

import pickle
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any

from setpoint.api.saving.reruns import read_back
from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.hints import fold, suggest
from setpoint.diagnostics.model import Origin
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.engine.history import Step
from setpoint.engine.options import LoadOptions
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode, dotted
from setpoint.schema.catalog import Catalog, catalog_of
from setpoint.schema.encoder import Encoder, Fields, Name, Opaque, target_names
from setpoint.schema.readers.parsers import Command
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED
from setpoint.secrets.redactor import public_entry
from setpoint.values.bases import Holder
from setpoint.values.trees import parts

_SECTION = "\0section"  # marks a dict that stands for a draft

StoredOrigin = tuple[str, int | None, int | None, str]


class StoredHistory:
    """The answers that a history gave when its result was pickled."""

    def __init__(self, steps: dict[KeyPath, list[tuple[Any, StoredOrigin]]]) -> None:
        self._steps = steps

    def find(self, key: str) -> KeyPath:
        wanted = split_key(key) or (key,)
        if wanted in self._steps:
            return wanted
        for path in self._steps:
            if fold(".".join(path)) == fold(".".join(wanted)):
                return path
        raise refusal("unknown-key", f"the config has no key `{key}`", suggest(key, map(dotted, self._steps), "keys"))

    def origin(self, path: KeyPath) -> Origin | None:
        steps = self.steps(path)
        return steps[-1].origin if steps else None

    def steps(self, path: KeyPath) -> list[Step]:
        return [Step(value, restored_origin(origin)) for value, origin in self._steps.get(path, ())]

    def inputs(self, path: KeyPath) -> list[tuple[str, list[tuple[KeyPath, Step]]]]:
        return []


def stored(snapshot: Snapshot) -> dict[str, Any]:
    result, catalog = snapshot.result, snapshot.catalog
    defaults = read_back(result, allow_targets=target_names(snapshot.data)).draft
    schema, codecs, draft = catalog.schema, catalog.codecs, result.draft
    if isinstance(draft, Draft) and isinstance(draft.section.owner, Command):
        # A parser cannot be pickled, so its config is kept as a file would have it.
        schema, codecs, draft = dict, (), snapshot.revealed
        defaults = Encoder(catalog, masks=False).encode(defaults, catalog.root)
    return {
        "schema": schema,
        "types": {cls: pair for cls, *pair in codecs},
        "allow_targets": result.options.allow_targets,
        "draft": _mapped(draft, _stored_part),
        "defaults": _mapped(_mapped(defaults, _stored_part), _picklable),
        "secret_paths": sorted(snapshot.redactor.paths),
        "secret_templates": snapshot.secret_templates,
        "interpolates": snapshot.interpolates,
        "public": list(snapshot.finder.public),
        "credentials": {path: found.parts for path, found in snapshot.credentials.items()},
        "history": {
            path: list(map(_stored_step, snapshot.history.steps(path))) for path, _ in parts(snapshot.data) if path
        },
    }


def restored(state: dict[str, Any]) -> Snapshot:
    catalog = catalog_of(state["schema"], state["types"])
    draft, defaults = (_mapped(state[key], lambda part: _restored_part(part, catalog)) for key in ("draft", "defaults"))
    public = list(map(public_entry, state.get("public", ())))
    options = LoadOptions(catalog, allow_targets=state["allow_targets"], secrets=public, environment={})
    snapshot = Snapshot.of_values(options, draft, ValueNode(defaults or {}, Span(DEFAULT)))
    for path, texts in state.get("credentials", {}).items():
        for text in texts:
            snapshot.finder.add(path, text)
    for path in state["secret_paths"]:
        snapshot.result.redactor.cover(path)
    snapshot.interpolates = state.get("interpolates", True)
    snapshot.secret_templates = state["secret_templates"]
    snapshot.history = StoredHistory(state["history"])
    return snapshot


def _stored_step(step: Step) -> tuple[Any, StoredOrigin]:
    return _picklable(_mapped(step.value, _stored_part)), stored_origin(step.origin)


def stored_origin(origin: Origin) -> StoredOrigin:
    return origin.source, origin.line, origin.column, origin._via


def restored_origin(origin: StoredOrigin) -> Origin:
    return Origin(*origin[:3], _via=origin[3])


def _stored_part(part: Any) -> Any:
    if isinstance(part, Draft):
        values = {key: _mapped(item, _stored_part) for key, item in part.values.items() if item is not FAILED}
        return {_SECTION: (part.section.owner, part.passed())} | values
    if isinstance(part, Fields):
        return _mapped(dict(part), _stored_part)
    if isinstance(part, Opaque | Name):
        return str(part)
    return None if part is FAILED else part


def _picklable(part: Any) -> Any:
    """A default that was overridden, such as a lambda, must not keep the config from being pickled."""
    try:
        pickle.dumps(part)
    except Exception:
        return repr(part)
    return part


def _restored_part(part: Any, catalog: Catalog) -> Any:
    if not (type(part) is dict and _SECTION in part):
        return part
    owner, passed = part.pop(_SECTION)
    section = next((known for known in catalog.traits.sections if known.owner is owner), None)
    return Draft(
        section or catalog.section(owner), part, MappingNode(dict.fromkeys(passed, Node(DEFAULT)), {}, DEFAULT), ()
    )


def _mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    """A copy with a function applied to every part, the innermost first."""
    if isinstance(value, Holder):
        value = value._with(_mapped(value._contents(), function))
    elif type(value) in (dict, OrderedDict):
        value = type(value)({key: _mapped(item, function) for key, item in value.items()})
    elif type(value) in (list, tuple, set, frozenset, deque) or (isinstance(value, tuple) and hasattr(value, "_make")):
        value = getattr(value, "_make", type(value))([_mapped(item, function) for item in value])
    return function(value)
