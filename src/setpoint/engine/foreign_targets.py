"""Other tools' ways to write a target: `class_path` with `init_args`, and `target` with `params`.

They are targets only where the declared type is a `Target`, or a class among a target's arguments.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.formats.nodes import PLAIN, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_null
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import CLASS_KEY, TARGET_KEYS, UNTYPED, Items, Named, Shape, Targeted, Unreadable

if TYPE_CHECKING:
    from setpoint.engine.navigation import Navigator

_GROUPS = ("init_args", "dict_kwargs")
KEYS = frozenset({"class_path", "target", "params", *_GROUPS})


def with_usual_keys(navigator: Navigator, old: Node | None, new: Node, shape: Shape, *, nested: bool = False) -> Node:
    """`new` with each such target in it as a mapping with a `_target_`. `old` is what it will merge over."""
    if not (nested or any(isinstance(option, Targeted) for option in shape.alternatives())):
        return new
    opened = navigator.try_open(new, UNTYPED) if isinstance(new, ScalarNode) else new
    if isinstance(opened, SequenceNode) and (
        items := next((o for o in shape.alternatives() if isinstance(o, Items)), None)
    ):
        made = [with_usual_keys(navigator, None, item, items.item, nested=nested) for item in opened.items]
        return (
            new
            if all(a is b for a, b in zip(made, opened.items, strict=True))
            else SequenceNode(made, *opened.position)
        )
    targeted = expected_target(shape)
    if not isinstance(opened, MappingNode) or targeted is None or targeted.registry:
        return new
    below = navigator.try_open(old, targeted) if old else None
    below = below if isinstance(below, MappingNode) and not below.entries.keys().isdisjoint(TARGET_KEYS) else None
    mapping = _flattened(navigator, below, opened, targeted, is_factory=_is_factory(shape))
    entries = mapping.entries
    call = _call(navigator, targeted, entries.get(CLASS_KEY) or (below and below.entries.get(CLASS_KEY)))
    for key, child in entries.items() if call else ():
        if call and type(child) is not ScalarNode and (field := call.fields.get(key)):
            earlier = below and below.entries.get(key)
            if (made_one := with_usual_keys(navigator, earlier, child, field.shape, nested=True)) is not child:
                entries = entries | {key: made_one}
    return new if mapping is opened and entries is opened.entries else _like(opened, entries, mapping.keys)


def is_group_key(navigator: Navigator, target: MappingNode, key: str, shape: Shape) -> bool:
    """Whether a key only holds the arguments of a target, so that `model.init_args.lr` is `model.lr`."""
    head, targeted = target.entries.get(CLASS_KEY), expected_target(shape)
    if key not in KEYS or key in target.entries or head is None or targeted is None:
        return False
    call = _call(navigator, targeted, head)
    if call and key in call.fields:
        return False
    is_spelt_so = getattr(target.keys.get(CLASS_KEY), "text", None) == "target"
    return key in _GROUPS or (key == "params" and (is_spelt_so or bool(call and not call.extra)))


def expected_target(shape: Shape) -> Targeted | None:
    for option in shape.alternatives():
        if isinstance(option, Targeted):
            return option
        cls = option.cls if isinstance(option, Unreadable) else option.owner if isinstance(option, Section) else None
        if isinstance(option, Named) and option.base is None:
            return Targeted(option.returns, enforces_base=False)
        if isinstance(cls, type):
            return Targeted(cls, enforces_base=False)
    return None


def _is_factory(shape: Shape) -> bool:
    """Whether the parameter takes a function that makes the object, such as an optimizer from its parameters."""
    return any(isinstance(option, Named) and option.returns for option in shape.alternatives())


def _flattened(
    navigator: Navigator, below: MappingNode | None, new: MappingNode, targeted: Targeted, *, is_factory: bool
) -> MappingNode:
    if KEYS.isdisjoint(new.entries) or not new.entries.keys().isdisjoint(TARGET_KEYS):
        return new
    call = _call(navigator, targeted, below and below.entries.get(CLASS_KEY))
    free = new.entries.keys() - (call.fields.keys() if call else set())
    is_pair = new.entries.keys() <= {"target", "params"} and "." in getattr(new.entries.get("target"), "text", "")
    head = "class_path" if "class_path" in free else "target" if "target" in free and is_pair else None
    groups = {"class_path": _GROUPS, "target": ("params",)}.get(head or "") or [
        key for key in new.entries if below and is_group_key(navigator, below, key, targeted)
    ]
    entries: dict[str, Node] = {}
    keys: dict[str, Node] = {}
    for key, node in new.entries.items():
        inner = navigator.try_open(node, UNTYPED)
        if key in groups and isinstance(inner, MappingNode):
            entries, keys = entries | inner.entries, keys | inner.keys
        elif not (key in groups and is_null(node)):
            entries[name := CLASS_KEY if key == head else key] = node
            keys[name] = new.keys.get(key, node)
    if head and is_factory:
        entries["_partial_"] = ScalarNode("true", PLAIN, *new.entries[head].position)
    return _like(new, entries, keys) if head or groups else new


def _call(navigator: Navigator, targeted: Targeted, head: Node | None) -> Call | None:
    form = head and navigator.form(targeted, MappingNode({CLASS_KEY: head}, {}, head.source))
    return form if isinstance(form, Call) else None


def _like(mapping: MappingNode, entries: dict[str, Node], keys: dict[str, Node]) -> MappingNode:
    copy = MappingNode(entries, keys, *mapping.position, form=mapping.form)
    copy.bases, copy.replaces = mapping.bases, mapping.replaces
    return copy
