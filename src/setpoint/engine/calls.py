"""Decodes a target: finds its callable, and checks the arguments against the signature."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine.admission import Inadmissible
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, ValueNode, dotted
from setpoint.formats.repeated_keys import report_repeat
from setpoint.schema.codecs.basic import BOOL, STR
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import ANY_LIST, FAILED, TARGET_KEYS, UNTYPED, Leaf, Named, Shape, Targeted, Unreadable
from setpoint.schema.target import Target
from setpoint.values.config import placed

if TYPE_CHECKING:
    from setpoint.engine.decode import Decoder

_ALSO_BUILT = ("torch.device", "bytes", "bytearray")  # text gives these, and so does a target of their class
_SWITCHES = ("_partial_", "_recursive_")


def nested_shape(node: Node, shape: Shape, enclosing: Targeted) -> Targeted | None:
    """Among a target's arguments, any mapping with a `_target_` is a target too, whatever type is declared.

    Where the parameter names no class, the enclosing `T` stands in, so the layers of a `Sequential` are admitted.
    """
    options = list(shape.alternatives())
    if not isinstance(node, MappingNode) or any(isinstance(option, Targeted) for option in options):
        return None
    if node.entries.keys().isdisjoint(TARGET_KEYS):
        return None
    classes = [o.cls if isinstance(o, Unreadable) else o.owner for o in options if isinstance(o, Unreadable | Section)]
    classes += [o.cls for o in options if isinstance(o, Leaf) and o.name in _ALSO_BUILT]
    classes += [o.returns for o in options if isinstance(o, Named)]
    return Targeted(next((cls for cls in classes if isinstance(cls, type)), enclosing.base), enforces_base=False)


def decode_target(decoder: Decoder, node: MappingNode, shape: Targeted, path: KeyPath) -> Any:
    entries = {(shape.child(key) or (key,))[0]: child for key, child in node.entries.items()}
    head = entries.pop(shape.key, None)
    if head is None:
        return decoder.mistakes.missing(node, (*path, shape.key), STR)
    target = _chosen(decoder, head, shape, path)
    if target is None:
        return FAILED
    if not _is_right_kind(target, shape):  # its arguments are beside the point
        message = (
            f"`{dotted(path)}` expects a `{getattr(shape.base, '__name__', '')}`, but `{target._head[1]}` is not one"
        )
        decoder.report.error("invalid-value", message, head)
        return FAILED
    whole = bool(shape.registry and shape.registry._whole_node)
    named = [key for key in _SWITCHES if key in entries and not whole]
    switches = {key: decoder.decode(entries.pop(key), BOOL, (*path, key)) for key in named}
    entries.pop("_convert_", None)  # it chooses the kind of containers, and ours are always plain
    decoder = decoder.inside(shape if not whole and switches.get("_recursive_", True) is True else None)
    if whole:
        values = {key: decoder.decode(child, UNTYPED, (*path, key)) for key, child in entries.items()}
        written = MappingNode({shape.key: head} | entries, node.keys, *node.position)
        target._whole = placed(dict([target._head]) | values, written, path, decoder.state.loader.allow_targets)
        arguments = {key: target._whole[key] for key in values}
    else:
        call = decoder.merger.call(target._callable)
        _drop_outdated(decoder, entries, call, head, path)
        arguments = _arguments(decoder, node, entries, call, path)
    target._arguments = {key: on for key, on in switches.items() if on is not (key == "_recursive_")} | arguments
    target._path, target._place = path, head if head.line or head.source.rank > DEFAULTS else None
    target._secrets = frozenset(decoder.redactor.texts)
    return target


def _chosen(decoder: Decoder, head: Node, shape: Targeted, path: KeyPath) -> Target[Any] | None:
    if isinstance(head, ValueNode) and callable(head.value):  # from the program itself
        target: Target[Any] = Target(head.value)
        name = shape.name_of(head.value) or target._head[1]
    else:
        name = decoder.decode(head, STR, (*path, shape.key))
        if name is FAILED:
            return None
        try:
            target = Target(decoder.state.admission.find(name, shape))
        except Inadmissible as refusal:
            decoder.report.error(refusal.code, str(refusal), head, refusal.help)
            return None
    target._head = (shape.key, name)
    return target


def _is_right_kind(target: Target[Any], shape: Targeted) -> bool:
    """Only a class that builds itself, and is no subclass of a plain base, is sure to be wrong."""
    cls, base = target._callable, shape.base
    if not (shape.enforces_base and base and isinstance(cls, type)) or getattr(base, "_is_protocol", False):
        return True
    return base.__module__ == "collections.abc" or issubclass(cls, base) or "__new__" in vars(cls)


def _drop_outdated(decoder: Decoder, entries: dict[str, Node], call: Call, head: Node, path: KeyPath) -> None:
    """Drop the arguments that were set for an earlier target, and that this one does not take."""
    dropped: dict[str, Node] = {}
    for key, child in list(entries.items()):
        is_default = child.source.rank == DEFAULTS < head.source.rank
        if (is_default or (path, child) in decoder.state.outdated) and not _takes(decoder, call, key, child):
            del entries[key]
            dropped |= {} if is_default else {key: child}
    if dropped:
        message = f"`{dotted(path)}` changes to `{call.name}`, which drops {listed(dropped)}"
        notes = [f"`{key}` was set at {child.origin}" for key, child in list(dropped.items())[:5]]
        decoder.report.warn("dropped-settings", message, head, None, notes)


def _takes(decoder: Decoder, call: Call, key: str, node: Node) -> bool:
    if key != "_args_":
        return call.child(key) is not None
    opened = decoder.merger.try_open(node, ANY_LIST)
    return (
        call.variadic is not None or not isinstance(opened, SequenceNode) or len(opened.items) <= len(call.positional)
    )


def _arguments(
    decoder: Decoder, node: MappingNode, entries: dict[str, Node], call: Call, path: KeyPath
) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    seen: dict[str, tuple[Node, Node]] = {}
    if (listing := entries.pop("_args_", None)) is not None:
        arguments["_args_"] = _positional(decoder, listing, call, (*path, "_args_"), seen)
    for key, child in entries.items():
        found = call.child(key)
        if found is None:
            decoder.mistakes.unknown(node, call, path, key)
            continue
        name, shape = found
        if name in seen:
            report_repeat(decoder.report, name, seen[name], (node.keys.get(key, child), child))
        seen[name] = (node.keys.get(key, child), child)
        arguments[name] = decoder.decode(child, shape, (*path, name))
    return arguments


def _positional(decoder: Decoder, node: Node, call: Call, path: KeyPath, seen: dict[str, tuple[Node, Node]]) -> Any:
    opened = decoder.merger.try_open(node, ANY_LIST)
    items = opened.items if isinstance(opened, SequenceNode) else []
    if len(items) > len(call.positional) and call.variadic is None:
        message = f"`{call.name}` takes {len(call.positional)} positional arguments, but `_args_` has {len(items)}"
        decoder.report.error("invalid-value", message, node)
        return FAILED
    seen |= {name: (item, item) for name, item in zip(call.positional, items, strict=False)}
    return decoder.decode(node, call.positional_shape(len(items)) if items else ANY_LIST, path)
