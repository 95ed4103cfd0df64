"""Decodes a target: finds its callable, and checks the arguments against the signature."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.report import NotAllowed
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine.decode.context import Decoding
from setpoint.engine.decode.values import decode_keyed
from setpoint.engine.merge.class_changes import warn_of_dropped
from setpoint.engine.targets.spellings import SWITCH_DEFAULTS
from setpoint.formats.composer import report_repeat
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, ValueNode
from setpoint.schema.codecs.basic import BOOL, STR
from setpoint.schema.sections import Call
from setpoint.schema.shapes import ANY_DICT, ANY_LIST, FAILED, UNTYPED, Targeted
from setpoint.schema.target import Target
from setpoint.values.config import placed

_POSITIONAL = "_args_"


def decode_target(context: Decoding, node: Node, shape: Targeted, path: KeyPath) -> Any:
    mapping = context.mapping(node, shape, path)
    if mapping is None:
        return FAILED
    if context.raw and not context.in_target:
        _TargetReader(context.trial(), mapping, shape, path).read()  # only its parameters tell which values are secret
        return decode_keyed(context, mapping, ANY_DICT, path)
    return _TargetReader(context, mapping, shape, path).read()


class _TargetReader:
    """For one mapping. Each step takes the entries that it has dealt with."""

    def __init__(self, context: Decoding, node: MappingNode, shape: Targeted, path: KeyPath) -> None:
        self.context = context
        self.node = node
        self.shape = shape
        self.path = path
        self.entries = {shape.spelling_of(key): child for key, child in node.entries.items()}
        self._given: dict[str, tuple[Node, Node]] = {}  # the key and the value of each argument so far

    def read(self) -> Any:
        shape = self.shape
        head = self.entries.pop(shape.key, None)
        if head is None:
            return self.context.mistakes.missing(self.node, (*self.path, shape.key), STR)
        target = self._chosen(head)
        if target is None:
            return FAILED
        if not _is_right_kind(target._callable, shape):  # its arguments are beside the point
            return self.context.mistakes.wrong_class(head, shape, self.path, target._head[1])

        self.entries.pop("_convert_", None)  # it chooses the kind of containers, and ours are always plain
        if shape.registry and shape.registry._whole_node:
            self._read_whole_node(target, head)
        else:
            self._read_arguments(target, head)
        target._path = self.path
        target._catalog = self.context.merger.catalog
        target._place = head if head.line or head.source.rank > DEFAULTS else None
        target._secrets = frozenset(self.context.redactor.texts)
        return target

    def _chosen(self, head: Node) -> Target[Any] | None:
        context, shape = self.context, self.shape
        context.merger.notes.uncacheable += 1  # a target holds the load's secrets
        if isinstance(head, ValueNode) and callable(head.value):  # from the program itself
            target: Target[Any] = Target(head.value)
            name = shape.name_of(head.value) or target._head[1]
        else:
            name = context.decode(head, STR, (*self.path, shape.key))
            if name is FAILED:
                return None
            try:
                target = Target(context.merger.notes.allow_list.find(name, shape))
            except NotAllowed as refusal:
                context.mistakes.not_allowed(head, refusal)
                return None
        target._head = (shape.key, name)
        return target

    def _read_whole_node(self, target: Target[Any], head: Node) -> None:
        inside = self.context.inside(None)
        values = {key: inside.decode(child, UNTYPED, (*self.path, key)) for key, child in self.entries.items()}
        written = MappingNode({self.shape.key: head} | self.entries, self.node.keys, *self.node.position)
        allowed = inside.merger.options.allow_targets
        target._whole = placed(dict([target._head]) | values, written, self.path, allowed)
        target._arguments = {key: target._whole[key] for key in values}

    def _read_arguments(self, target: Target[Any], head: Node) -> None:
        arguments = self._switches()
        inside = self.context.inside(None if "_recursive_" in arguments else self.shape)
        call = inside.merger.call(target._callable)
        self._drop_outdated(call, head)
        if _POSITIONAL in self.entries:
            arguments[_POSITIONAL] = self._positional(inside, self.entries.pop(_POSITIONAL), call)
        for key, child in self.entries.items():
            found = call.child(key)
            if found is None:
                inside.mistakes.unknown(self.node, call, self.path, key)
                continue
            name, shape = found
            given = self.node.keys.get(key, child), child
            if name in self._given:
                report_repeat(inside.report, name, self._given[name], given)
            self._given[name] = given
            arguments[name] = inside.decode(child, shape, (*self.path, name))
        target._arguments = arguments

    def _switches(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        switches = {}
        for key, default in SWITCH_DEFAULTS.items():
            if key in self.entries:
                on = self.context.decode(self.entries.pop(key), BOOL, (*self.path, key))
                if on is not default:
                    switches[key] = on
        return switches

    def _drop_outdated(self, call: Call, head: Node) -> None:
        """Drop the arguments that were set for an earlier target, and that this one does not take."""
        dropped: dict[str, Node] = {}
        for key, child in list(self.entries.items()):
            is_default = child.source.rank == DEFAULTS and head.source.rank > DEFAULTS
            is_outdated = is_default or self.context.merger.is_outdated(self.path, child)
            if is_outdated and not self._takes(call, key, child):
                del self.entries[key]
                if not is_default:
                    dropped[key] = child
        warn_of_dropped(self.context.report, self.path, f"to `{call.name}`", dropped, head)

    def _takes(self, call: Call, key: str, node: Node) -> bool:
        if key != _POSITIONAL:
            return call.child(key) is not None
        return call.variadic is not None or len(self._items(node)) <= len(call.positional)

    def _items(self, node: Node) -> list[Node]:
        opened = self.context.merger.try_open(node, ANY_LIST)
        return opened.items if isinstance(opened, SequenceNode) else []

    def _positional(self, context: Decoding, node: Node, call: Call) -> Any:
        items = self._items(node)
        if not self._takes(call, _POSITIONAL, node):
            message = f"`{call.name}` takes {len(call.positional)} positional arguments, but `_args_` has {len(items)}"
            context.report.error("invalid-value", message, node)
            return FAILED
        self._given |= {name: (item, item) for name, item in zip(call.positional, items, strict=False)}
        shape = call.positional_shape(len(items)) if items else ANY_LIST
        return context.decode(node, shape, (*self.path, _POSITIONAL))


def _is_right_kind(cls: object, shape: Targeted) -> bool:
    """Only a class that builds itself, and is no subclass of a plain base, is sure to be wrong."""
    base = shape.base
    if not (shape.enforces_base and base and isinstance(cls, type)) or getattr(base, "_is_protocol", False):
        return True
    return base.__module__ == "collections.abc" or issubclass(cls, base) or "__new__" in vars(cls)
