"""An override that puts a word in the place of a whole section. It is mostly meant to pick an option."""

from __future__ import annotations

from setpoint.diagnostics.hints import closest, listed
from setpoint.dialects.hydra.composition import Composition
from setpoint.dialects.hydra.grammar import Override
from setpoint.engine.merge.following import follow
from setpoint.engine.merge.merger import Merger
from setpoint.formats.edits import ADD, SET, has_config_suffix
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, dotted
from setpoint.formats.untyped import is_computed, read_untyped
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Keyed


def is_word_over_section(merger: Merger, edit: Override, composition: Composition) -> bool:
    """If so, it is reported. `null` and `false` turn a section off, and quotes say that text is meant."""
    word = edit.value
    if edit.action not in (SET, ADD) or not isinstance(word, ScalarNode) or word.style == QUOTED or is_computed(word):
        return False
    value, current = read_untyped(word), merger.node_at(edit.path)
    if isinstance(current, ScalarNode):
        current = follow(merger, current, edit.path)[1] or current
    is_section = isinstance(current, MappingNode) and bool(current.entries)
    if value is None or isinstance(value, bool) or not (is_section or current is None):
        return False
    shape = merger.catalog.shape_at(edit.path)
    if shape is not UNTYPED and not all(isinstance(option, Section | Keyed) for option in shape.alternatives()):
        return False  # its type may read a word

    name, group = _group_at(edit, composition)
    options = composition.repository.options(group)
    if word.text in options:
        remedy = f"to pick the option, write `{name}={word.text}`"
    elif not (is_section and isinstance(value, str)) or (shape is not UNTYPED and has_config_suffix(value)):
        return False
    elif options:
        near = closest(value, options)
        remedy = f"to pick an option, write `{name}={near or 'OPTION'}`; the options are {listed(options)}"
    else:
        assert isinstance(current, MappingNode)
        remedy = f"set one of its keys, as in `{edit.key}.{_likeliest_key(current)}=...`"
    if shape is UNTYPED:
        remedy += "; if it is meant as text, put it in quotes, inside the shell's own"
    key = dotted(edit.path)
    message = (
        f"`{key}` is a whole section, but is given a word" if is_section else f"`{key}` is not the group `{group}`"
    )
    merger.report.error("invalid-value", message, edit.at, remedy)
    return True


def _group_at(edit: Override, composition: Composition) -> tuple[str, str]:
    """The key of an override that picks the option at this place, and its group."""
    if entry := composition.groups_at.get(".".join(edit.path)):
        return entry.key, entry.folder
    group = "/".join(edit.path)
    return group if group in composition.chosen else f"+{group}", group


def _likeliest_key(section: MappingNode) -> str:
    """One that names what the section is, or else one that holds a single value."""
    scalars: dict[str, Node] = {key: node for key, node in section.entries.items() if isinstance(node, ScalarNode)}
    naming = (key for key in ("_target_", "name", "type", "kind") if key in scalars)
    return next(naming, next(iter(scalars or section.entries)))
