"""Every way to write a target, and how each becomes the usual one: a mapping with a `_target_`.

| Spelling | Is a target where |
|---|---|
| `pkg.Adam`, the name alone | a `Target` is declared, or a parameter's type has a class before any that takes text |
| `!Adam {lr: 1}` | a registry is declared |
| `class_path` with `init_args`, and `target` with `params` | a `Target` is declared, or a parameter's type is a class |
| a mapping with `_target_` or `_component_` | a `Target` is declared, or it is among a target's arguments |
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from setpoint.diagnostics.report import Report
from setpoint.engine.forms import CALL_KEY, children_of, given_value, items_of, takes_dumped_value, targeted_of
from setpoint.engine.merge.section_files import takes_value
from setpoint.engine.merged import Notes
from setpoint.engine.options import LoadOptions
from setpoint.engine.targets.factories import as_partial, partial_switch, product_of
from setpoint.formats.composer import report_repeat
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.queries import declared_class
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import (
    CLASS_KEY,
    TARGET_KEYS,
    UNTYPED,
    Items,
    Keyed,
    Leaf,
    Named,
    Shape,
    Targeted,
    Unreadable,
)

_CLASS_PATH = "class_path"
SWITCH_DEFAULTS = {"_partial_": False, "_recursive_": True}
DESCRIBING_KEYS = (*TARGET_KEYS, *SWITCH_DEFAULTS, "_args_", "_convert_")  # all that are no named argument

ARGUMENT_GROUPS = {_CLASS_PATH: ("init_args", "dict_kwargs"), "target": ("params",)}  # the keys that hold the arguments
_FOREIGN_KEYS = frozenset({_CLASS_PATH, "init_args", "dict_kwargs", "target", "params"})
_ALSO_BUILT = ("torch.device", "bytes", "bytearray")  # text gives these, and so does a target of their class


class Opener(Protocol):
    options: LoadOptions
    notes: Notes
    report: Report

    def try_open(self, node: Node, shape: Shape) -> Node: ...

    def form(self, shape: Shape, node: Node) -> Shape: ...


def has_target_key(node: Node | None) -> bool:
    return isinstance(node, MappingNode) and not node.entries.keys().isdisjoint(TARGET_KEYS)


def _expected_target(shape: Shape) -> Targeted | None:
    """The target that would give a value of this shape."""
    for option in shape.alternatives():
        if isinstance(option, Targeted):
            return option
        if isinstance(option, Named) and option.base is None:
            return Targeted(option.returns, enforces_base=False)
        cls = declared_class(option)
        if isinstance(cls, type):
            return Targeted(cls, enforces_base=False)
    return None


class TargetSpellings:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def from_name(self, node: Node, targeted: Targeted, shape: Shape) -> Node:
        """The short ways to pick a callable: its name alone, and a registry member's tag."""
        if is_computed(node):
            return node
        if isinstance(node, TaggedNode) and targeted.registry:
            return self._from_tag(node, targeted)
        is_name = isinstance(given_value(node), str) and not is_null(node)
        if is_name and len(list(shape.alternatives())) == 1:
            return MappingNode({targeted.key: node}, {}, *node.position)
        return node

    def _from_tag(self, node: TaggedNode, targeted: Targeted) -> Node:
        inner: Node = MappingNode({}, {}, *node.position)
        if not is_null(node.node):
            inner = self._opener.try_open(node.node, UNTYPED)
        if not isinstance(inner, MappingNode):
            return node
        head = ScalarNode(node.tag[1:], QUOTED, *node.position)
        if targeted.key in inner.entries:
            rival = inner.entries[targeted.key]
            report_repeat(self._opener.report, targeted.key, (head, head), (rival, rival))
        mapping = MappingNode({targeted.key: head} | inner.entries, inner.keys, *node.position)
        mapping.bases = inner.bases
        mapping.replaces = True  # like any tagged value
        return mapping

    def nested_shape(self, node: Node, shape: Shape, enclosing: Targeted) -> Shape:
        """Among a target's arguments, any mapping with a `_target_` is a target too, whatever type is declared.

        Where the parameter names no class, the enclosing `T` stands in, so the layers of a `Sequential` are allowed.
        """
        opened = self._opener.try_open(node, UNTYPED)
        if not has_target_key(opened) or targeted_of(shape):
            return shape
        options = list(shape.alternatives())
        if CALL_KEY in children_of(opened) and any(map(takes_dumped_value, options)):
            return shape
        classes = [declared_class(option) for option in options]
        classes += [option.cls for option in options if isinstance(option, Leaf) and option.name in _ALSO_BUILT]
        classes += [option.returns for option in options if isinstance(option, Named)]
        base = next((cls for cls in classes if isinstance(cls, type)), enclosing.base)
        return Targeted(base, enforces_base=False)

    def callable_among(self, layers: Iterable[MappingNode], shape: Shape) -> Call | None:
        """The callable that the last of these mappings picks for an argument of this type."""
        heads = [layer.entries[key] for layer in layers for key in TARGET_KEYS if key in layer.entries]
        targeted = _expected_target(shape)
        return self._call(targeted, heads[-1]) if targeted and heads else None

    def shape_of_argument(self, node: MappingNode, shape: Shape) -> Shape:
        """A `Target`, where the node is one and the shape is only the class that it builds."""
        if not has_target_key(node) or self._opener.form(shape, node) is not UNTYPED:
            return shape
        return _expected_target(shape) or shape

    def picks_callable(self, key: str, shape: Shape, text: str) -> bool:
        """Whether a flag that gives this text to a key of this shape names a callable or a class."""
        if key in (CLASS_KEY, _CLASS_PATH):
            return True
        return targeted_of(shape, inline=True) is not None and not text.lstrip().startswith("{")

    def from_flag(self, node: Node, shape: Shape) -> Node:
        """A word that describes a target, where the declared type is the class that it builds."""
        options = list(shape.alternatives())
        if any(isinstance(option, Unreadable | Named | Items) for option in options):
            node = self.from_other_tools(None, node, shape)
        if not isinstance(node, ScalarNode) or is_null(node):
            return node
        if all(isinstance(option, Leaf | Targeted) for option in options):
            return node
        opened = self._opener.try_open(node, UNTYPED)
        if has_target_key(opened):
            return opened
        if not all(isinstance(option, Unreadable) and option.cls for option in options):
            return node
        return opened if isinstance(opened, MappingNode) else node  # arguments for the target that is in its place

    def flag_path(self, target: MappingNode, shape: Shape, keys: KeyPath) -> KeyPath:
        """The usual keys for those of a flag or a reference inside a target: `model.init_args.lr` is `model.lr`."""
        if keys == (_CLASS_PATH,) and _CLASS_PATH not in target.entries and _expected_target(shape):
            form = self._opener.form(shape, target)
            is_parameter = isinstance(form, Section) and _CLASS_PATH in form.fields
            return keys if is_parameter else (CLASS_KEY,)
        if len(keys) > 1 and self.is_group_key(target, keys[0], shape):
            return keys[1:]
        return keys

    def flag_value(self, target: MappingNode, shape: Shape, keys: KeyPath, value: Node) -> Node:
        """The value of a flag that names these keys inside a target. A dict may replace the earlier one."""
        name, *deeper = usual = self.flag_path(target, shape, keys)
        is_grouped = usual != keys and keys[0] in ARGUMENT_GROUPS[_CLASS_PATH]
        if deeper or not (is_grouped or _spelling_of_head(target) == _CLASS_PATH):
            return value
        parameter = self._opener.form(shape, target).shape_of(name)
        opened = self._opener.try_open(value, parameter)
        return _replacing(opened) if _is_dict(opened, parameter, target.entries.get(name)) else value

    as_partial = staticmethod(as_partial)

    def for_arguments(self, old: Node, new: Node, shape: Shape) -> Node:
        """What `new` merges over. If it has only arguments, they are for the factory that `old` names."""
        opened = self._opener.try_open(new, UNTYPED)
        if not isinstance(opened, MappingNode) or has_target_key(opened) or _head_key(opened, None):
            return old
        return as_partial(old, shape)

    def from_other_tools(self, old: Node | None, new: Node, shape: Shape) -> Node:
        """`new`, with each `class_path` and each `target` in it rewritten. `old` is what it will merge over."""
        opened = self._opener.try_open(new, UNTYPED) if isinstance(new, ScalarNode) else new
        if isinstance(opened, ScalarNode) and (_names_class(opened, shape) or self._swaps_class(old, opened, shape)):
            return MappingNode({CLASS_KEY: opened}, {}, *opened.position)
        items = items_of(shape)
        if isinstance(opened, SequenceNode) and items:
            made = [self.from_other_tools(None, item, items.item) for item in opened.items]
            return new if made == opened.items else SequenceNode(made, *opened.position)
        targeted = _expected_target(shape)
        if not isinstance(opened, MappingNode) or targeted is None or targeted.registry:
            return new

        below = self._earlier_target(old, targeted)
        mapping = self._flattened(below, opened, targeted, is_factory=product_of(shape) is not None)
        earlier = below.entries if below else {}
        call = self._call(targeted, mapping.entries.get(CLASS_KEY) or earlier.get(CLASS_KEY))
        entries = dict(mapping.entries)
        is_grouped = mapping is not opened and not opened.entries.keys().isdisjoint(ARGUMENT_GROUPS[_CLASS_PATH])
        replaces_dicts = is_grouped or _spelling_of_head(mapping if has_target_key(mapping) else below) == _CLASS_PATH
        for key, child in mapping.entries.items():
            parameter = call.shape_of(key) if call else UNTYPED
            if type(child) is not ScalarNode:
                if parameter is not UNTYPED:
                    entries[key] = self.from_other_tools(earlier.get(key), child, parameter)
                if call and replaces_dicts and _is_dict(entries[key], parameter, earlier.get(key)):
                    entries[key] = _replacing(entries[key])
            elif not has_target_key(opened) and self._prefers_class(child, parameter):  # a saved config keeps its text
                entries[key] = MappingNode({CLASS_KEY: child}, {}, *child.position)
        if mapping is opened and entries == opened.entries:
            return new
        return _like(opened, entries, mapping.keys)

    def _prefers_class(self, name: ScalarNode, shape: Shape) -> bool:
        """For a union such as `Profiler | str`. As in jsonargparse, the first member that takes the name gets it."""
        if name.style == QUOTED or not _is_dotted_name(name.text) or not takes_value(shape, name.text):
            return False
        for option in shape.alternatives():
            if takes_value(option, name.text):
                break
            if isinstance(option, Unreadable) and self._names_subclass(name, option.cls):
                return True
        return False

    def _swaps_class(self, old: Node | None, name: ScalarNode, shape: Shape) -> bool:
        """Whether a name picks another class for a factory that already has arguments."""
        is_partial = isinstance(old, MappingNode) and "_partial_" in old.entries
        return is_partial and self._names_subclass(name, product_of(shape))

    def _names_subclass(self, name: ScalarNode, base: type | None) -> bool:
        """Another tool's files keep their own rule, by which a name is only text."""
        if base is None or not self._opener.options.rules.is_native:
            return False
        found = self._opener.notes.allow_list.get(name.text, Targeted(base))
        return isinstance(found, type) and base in found.__mro__

    def _earlier_target(self, old: Node | None, targeted: Targeted) -> MappingNode | None:
        below = old and self._opener.try_open(old, targeted)
        return below if isinstance(below, MappingNode) and has_target_key(below) else None

    def _flattened(
        self, below: MappingNode | None, new: MappingNode, targeted: Targeted, *, is_factory: bool
    ) -> MappingNode:
        """With the callable under `_target_`, and the arguments beside it."""
        if _FOREIGN_KEYS.isdisjoint(new.entries) or has_target_key(new):
            return new
        head = _head_key(new, self._call(targeted, below and below.entries.get(CLASS_KEY)))
        if head:
            groups = list(ARGUMENT_GROUPS[head])
        else:
            groups = [key for key in new.entries if below and self.is_group_key(below, key, targeted)]
        if not groups:
            return new

        entries: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        for key, node in new.entries.items():
            inner = self._opener.try_open(node, UNTYPED)
            if key in groups and isinstance(inner, MappingNode):
                entries |= inner.entries
                keys |= inner.keys
            elif not (key in groups and is_null(node)):
                name = CLASS_KEY if key == head else key
                entries[name] = node
                keys[name] = new.keys.get(key, node)
        if head and is_factory:
            entries |= partial_switch(new.entries[head])
        return _like(new, entries, keys)

    def is_group_key(self, target: MappingNode, key: str, shape: Shape) -> bool:
        """Whether a key only holds the arguments of a target."""
        targeted = _expected_target(shape)
        if key not in _FOREIGN_KEYS or key in target.entries or CLASS_KEY not in target.entries or targeted is None:
            return False
        call = self._call(targeted, target.entries[CLASS_KEY])
        if call and key in call.fields:
            return False
        if key != "params":
            return key in ARGUMENT_GROUPS[_CLASS_PATH]
        return _spelling_of_head(target) == "target" or (call is not None and not call.extra)

    def _call(self, targeted: Targeted, head: Node | None) -> Call | None:
        if head is None:
            return None
        form = self._opener.form(targeted, MappingNode({CLASS_KEY: head}, {}, head.source))
        return form if isinstance(form, Call) else None


def _head_key(mapping: MappingNode, earlier: Call | None) -> str | None:
    """The key that names the callable, unless the earlier callable has a parameter of that name."""
    free = mapping.entries.keys() - (earlier.fields if earlier else ())
    if _CLASS_PATH in free:
        return _CLASS_PATH
    is_pair = mapping.entries.keys() <= {"target", "params"}
    if "target" in free and is_pair and "." in getattr(mapping.entries["target"], "text", ""):
        return "target"
    return None


def _spelling_of_head(target: MappingNode | None) -> str | None:
    return getattr(target and target.keys.get(CLASS_KEY), "text", None)


def _is_dict(argument: Node, shape: Shape, earlier: Node | None) -> bool:
    """Whether an argument is a dict, and no description of an object."""
    if not isinstance(argument, MappingNode):
        return False
    if shape is UNTYPED:
        return not has_target_key(earlier) and "init_args" not in argument.entries
    return {type(option) for option in shape.alternatives()} - {Leaf, Items} == {Keyed}


def _replacing(argument: Node) -> Node:
    """In jsonargparse, a dict replaces the earlier one."""
    assert isinstance(argument, MappingNode)
    whole = _like(argument, argument.entries, argument.keys)
    whole.replaces = True
    return whole


def _names_class(node: ScalarNode, shape: Shape) -> bool:
    if not any(isinstance(option, Unreadable) and option.cls for option in shape.alternatives()):
        return False
    if is_null(node) or has_config_suffix(node.text) or takes_value(shape, node.text):
        return False
    return _is_dotted_name(node.text)


def _is_dotted_name(text: str) -> bool:
    """One word counts only if it is written as a class is."""
    parts = text.split(".")
    return all(map(str.isidentifier, parts)) and (len(parts) > 1 or text[0].isupper())


def _like(mapping: MappingNode, entries: dict[str, Node], keys: dict[str, Node]) -> MappingNode:
    other = MappingNode(entries, keys, *mapping.position, form=mapping.form)
    other.bases, other.replaces = mapping.bases, mapping.replaces
    return other
