"""What a merge knows of a target's arguments. They merge as plain data, since a later layer may change the callable."""

from __future__ import annotations

from setpoint.engine.forms import given_value, targeted_of
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Call, Section, Variants
from setpoint.schema.shapes import CLASS_KEY, TARGET_KEYS, UNTYPED, Either, Keyed, Leaf, Shape, Targeted


def chosen_call(navigator: Navigator, form: Shape, path: KeyPath, *layers: MappingNode) -> Call | None:
    """The callable that the mappings pick once they are merged, if it can be found."""
    entries = {form.spelling_of(key): node for layer in layers for key, node in layer.entries.items()}
    return navigator.callable_of(MappingNode(entries, {}, layers[-1].source), form, path)


def known_form(navigator: Navigator, form: Shape, call: Call | None, declared: Shape, *layers: MappingNode) -> Shape:
    """All that is known of the keys of a mapping, also where it merges as plain data."""
    if call is not None:
        return call if isinstance(form, Targeted) else Either([form, call])
    if form is not UNTYPED or declared is UNTYPED:
        return form
    nested = navigator.targets.callable_among(layers, declared) if navigator.notes.traits.target_keys else None
    return nested or declared


def changes_target(
    navigator: Navigator, before: dict[str, Node], after: dict[str, Node], earlier_call: Call | None, call: Call | None
) -> bool:
    if earlier_call and call:
        return earlier_call is not call
    heads = ((before[key], after.get(key)) for key in navigator.notes.traits.target_keys & before.keys())
    return any(getattr(old, "text", old) != getattr(new, "text", new) for old, new in heads)


class _Arguments(Shape):
    """Spells the keys of a mapping that holds a target's arguments, perhaps beside the fields of a wrapper."""

    def __init__(self, form: Shape, call: Call) -> None:
        self._form = form
        self._call = call

    def child(self, key: str) -> tuple[str, Shape] | None:
        found = self._form.child(key)
        is_own_field = isinstance(self._form, Section) and self._form.matches(key)
        if found and self._form.shape_of(key) is UNTYPED and not is_own_field:
            return self._call.child(key)
        return found


def with_arguments(form: Shape, call: Call | None) -> Shape:
    return form if call is None else _Arguments(form, call)


def offered_type(shape: Shape, key: str) -> Shape:
    """The type of a key in any member of a union."""
    found = [child[1] for option in shape.alternatives() if (child := option.child(key))]
    if len(found) > 1:
        return Either(found)
    return found[0] if found else UNTYPED


def is_parameter(form: Shape, key: str) -> bool:
    """Whether a key of a mapping is a target's argument, and not a field of the wrapper that shares the mapping."""
    if isinstance(form, Call):
        return True
    return isinstance(form, Section) and not form.matches(key) and targeted_of(form, inline=True) is not None


def has_open_dicts(target: MappingNode) -> bool:
    """Whether it is written with `class_path`. In jsonargparse, any flag may add a key to a dict."""
    return str(given_value(target.keys.get(CLASS_KEY))) == "class_path"


def is_unchecked_key(shape: Shape, key: str) -> bool:
    """Whether a dict would take the key however it were spelt, so that no later stage could see a typo in it."""
    options = list(shape.alternatives())
    if key in TARGET_KEYS or any(isinstance(option, Section | Variants) and option.child(key) for option in options):
        return False
    return UNTYPED in options or any(isinstance(option, Keyed) and not _has_choices(option.key) for option in options)


def _has_choices(shape: Shape) -> bool:
    return all(isinstance(option, Leaf) and option.choices for option in shape.alternatives())


def new_argument_key(navigator: Navigator, place: Cursor, given: Node, *, is_argument: bool) -> Cursor | None:
    """The first key that a word such as `{a: 1}` adds to a dict among a target's arguments, with that dict's node."""
    current, new = navigator.mapping(place.node, place.shape), navigator.try_open(given, place.shape)
    if not (current and current.entries and isinstance(new, MappingNode)):
        return None
    if new.replaces or has_open_dicts(current) or not new.entries.keys().isdisjoint(TARGET_KEYS):
        return None
    shape = navigator.targets.shape_of_argument(current, place.shape)
    form, is_target = navigator.form(shape, current), not current.entries.keys().isdisjoint(TARGET_KEYS)
    for key, node in new.entries.items():
        if child := navigator.child(Cursor(place.path, current, shape), key):
            if found := new_argument_key(navigator, child, node, is_argument=is_argument or is_parameter(form, key)):
                return found
        elif is_argument and not is_target and is_unchecked_key(shape, key) and not _adds_to_list(key, current):
            return Cursor((*place.path, key), current, shape)
    return None


def _adds_to_list(key: str, mapping: MappingNode) -> bool:
    return key.endswith("+") and key[:-1] in mapping.entries


def default_factory(navigator: Navigator, known: Shape, key: str, path: KeyPath) -> Node | None:
    """A parameter's default, if that is a class. A layer may give only the arguments for it."""
    fields = [field for section in sections_of(known) for field in section.matches(key)]
    if len(fields) != 1 or not isinstance(fields[0].default, type):
        return None
    return navigator.default(fields[0], (*path, key))


def further_type(shape: Shape, declared: Shape, node: Node) -> Shape | None:
    """The declared type, if it can tell more about a node than the shape that the node merges as."""
    if shape is not UNTYPED or declared is UNTYPED:
        return None
    if type(node) is ScalarNode and all(type(option) is Leaf for option in declared.alternatives()):
        return None
    return declared
