"""What `save(args)` writes of a Namespace."""

from __future__ import annotations

from functools import reduce
from pathlib import Path
from typing import Any

from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import KeyPath, ValueNode
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.readers.parsers import Command, key_paths
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import OMITTED, OTHERS_KEY


def namespace_edits(args: object, draft: Draft) -> list[Edit]:
    """Each setting as the Namespace has it now. `draft` is the config that it was made from."""
    command: Command = draft.section.owner
    paths = command.paths | {name: (OTHERS_KEY, name) for name in draft.values.get(OTHERS_KEY, ())}
    values: dict[KeyPath, Any] = {(tag,): draft.values[tag]} if (tag := command.schema.tag) else {}
    for name, path in paths.items():
        loaded = _loaded(draft, path)
        value = command.as_configured(name, getattr(args, name, loaded))
        is_launchers = is_placement(name.upper()) and same(value, command.defaults.get(name))
        if value is not OMITTED and not is_launchers:
            values[path] = loaded if _is_made_from(value, loaded) else value
    at = Span(Source("the Namespace", FLAGS))
    return [Edit(SET, path, ValueNode(value, at, trusted=True), at) for path, value in values.items()]


def with_sections(attributes: dict[str, object]) -> dict[str, object]:
    """For a Namespace whose parser is not known. Dots in a name give sections, as they do in that parser's schema."""
    tree: dict[str, Any] = {}
    for name, (*sections, key) in key_paths(attributes).items():
        reduce(lambda outer, section: outer.setdefault(section, {}), sections, tree)[key] = attributes[name]
    return tree


def _loaded(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = (value.values if isinstance(value, Draft) else value).get(key, OMITTED)
    return value


def _is_made_from(value: object, loaded: object) -> bool:
    """As after `args.out = Path(args.out)`, which a rerun will do again."""
    if not isinstance(loaded, str) or value is None:
        return False
    return value == Path(loaded) if isinstance(value, Path) else str(value) == loaded
