"""What a merge knows of a target's arguments. They merge as plain data, since a later layer may change the callable."""

from __future__ import annotations

from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import UNTYPED, Either, Leaf, Shape, Targeted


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
