"""What `save(args)` writes of a Namespace."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import KeyPath, ValueNode
from setpoint.runs.launch_identity import is_placement
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.parser_parts import LOCAL_RANK
from setpoint.schema.readers.parsers import Command, key_paths
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import OMITTED, OTHERS_KEY, REQUIRED, Leaf, Shape
from setpoint.values.trees import spell


def namespace_edits(args: object, draft: Draft, shape_at: Callable[[KeyPath], Shape]) -> list[Edit]:
    """Each setting as the Namespace has it now. `draft` is the config that it was made from."""
    command: Command = draft.section.owner
    paths = command.paths | {name: (OTHERS_KEY, name) for name in draft.values.get(OTHERS_KEY, ())}
    values: dict[KeyPath, Any] = {(tag,): draft.values[tag]} if (tag := command.schema.tag) else {}
    for name, path in paths.items():
        loaded = draft.value_at(path)
        is_untouched = not hasattr(args, name) or same(getattr(args, name), command.delivered.get(name, OMITTED))
        value = loaded if is_untouched else command.as_configured(name, getattr(args, name))
        default = command.defaults.get(name)
        is_launchers = default is not REQUIRED if name == LOCAL_RANK else same(value, default)
        if value is not OMITTED and not (is_placement(name.upper()) and is_launchers):
            is_unset = value is default and (value is None or value is False)
            is_plain = not isinstance(loaded, str) or isinstance(value, str) or is_unset
            values[path] = value if is_plain else _in_place_of_text(value, loaded, shape_at(path))
    at = Span(Source("the Namespace", FLAGS))
    return [Edit(SET, path, ValueNode(value, at, trusted=True), at) for path, value in values.items()]


def with_sections(attributes: dict[str, object]) -> dict[str, object]:
    """For a Namespace whose parser is not known. Dots in a name give sections, as they do in that parser's schema."""
    tree: dict[str, Any] = {}
    for name, (*sections, key) in key_paths(attributes).items():
        reduce(lambda outer, section: outer.setdefault(section, {}), sections, tree)[key] = attributes[name]
    return tree


def _in_place_of_text(value: object, loaded: str, shape: Shape) -> object:
    """A program may turn an argument's text into what the argument cannot give, and a rerun will do so again."""
    if isinstance(value, Path):
        return loaded if value == Path(loaded) else str(value)
    for option in shape.alternatives() if type(value) in (bool, int, float) else ():
        with suppress(Exception):
            if isinstance(option, Leaf) and same(option.parse(spell(value)), value):
                return value
    return loaded
