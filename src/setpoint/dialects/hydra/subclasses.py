"""Gives a typed program's sections the classes that the ConfigStore has for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from omegaconf import OmegaConf

from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.forms import declared_form
from setpoint.engine.merged import Merged, Notes
from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode
from setpoint.schema.queries import descends, sections_of, takes_class
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Shape
from setpoint.values.trees import spell

Classes = dict[KeyPath, type]


def with_stored_classes(
    start: Merged, layers: list[str | Node], typed: dict[Node, tuple[str, Any]], composed: list[Node]
) -> tuple[Merged, list[str | Node]]:
    """The start of the merge and its layers, in which each mapping of a structured config is marked with its class.

    A saved config names its classes under `_target_`, which is therefore allowed to name these.
    """
    classes = {layer: dict(_classes_in(*typed[layer])) for layer in composed if layer in typed}
    names = sorted({f"{cls.__module__}.{cls.__qualname__}" for found in classes.values() for cls in found.values()})
    options = start.options.replace(allow_targets=(*start.options.allow_targets, *names))
    notes = Notes(options)
    notes.files = start.notes.files
    start = start.replace(options=options, notes=notes)

    navigator, root = Navigator(start), options.catalog.root
    navigator.notes = notes
    marked: dict[str | Node, Node] = {
        layer: _marked(navigator, layer, root, (), found) for layer, found in classes.items()
    }
    unnamed = filter(None, (_unnamed(layer, root) for layer in marked.values()))
    return start, [*unnamed, *(marked.get(layer, layer) for layer in layers)]


def _classes_in(package: str, config: Any) -> Iterator[tuple[KeyPath, type]]:
    return _classes_below(tuple(filter(None, package.split("."))), config)


def _classes_below(path: KeyPath, node: Any) -> Iterator[tuple[KeyPath, type]]:
    content = node._value()
    if OmegaConf.is_config(content):  # the member of a union
        yield from _classes_below(path, content)
    elif OmegaConf.is_config(node) and isinstance(content, dict | list | tuple):
        if (cls := node._metadata.object_type) not in (None, dict, list, tuple):
            yield path, cls
        children: Iterable[tuple[Any, Any]] = content.items() if isinstance(content, dict) else enumerate(content)
        for key, child in children:
            yield from _classes_below((*path, spell(getattr(key, "name", key))), child)


def _marked(navigator: Navigator, node: Node, shape: Shape, path: KeyPath, classes: Classes) -> Node:
    if shape is UNTYPED or not isinstance(node, MappingNode | SequenceNode):
        return node
    section = _subclass(navigator, classes[path], shape) if path in classes else None
    form = section or declared_form(shape, node)

    def inner(key: str, child: Node) -> Node:
        return _marked(navigator, child, form.shape_of(key), (*path, key), classes)

    if isinstance(node, SequenceNode):
        return SequenceNode([inner(str(index), item) for index, item in enumerate(node.items)], *node.position)
    entries = {key: inner(key, child) for key, child in node.entries.items()}
    return MappingNode(entries, node.keys, *node.position, form=section)


def _subclass(navigator: Navigator, cls: type, shape: Shape) -> Section | None:
    """None where the schema's one class is the same, or is not a base of this one."""
    declared = sections_of(shape)
    if not any(base.is_base_of(cls) for base in declared) or [base.owner for base in declared] == [cls]:
        return None
    section = navigator.section_for(cls, shape)
    if section is None or not descends(section, shape):
        return None
    navigator.notes.note_chosen_class()
    return section


def _unnamed(node: Node, shape: Shape) -> MappingNode | None:
    """Empty sections of those classes that a saved config cannot name, as they have a `_target_` of their own.

    Among the defaults, they give its keys their classes again.
    """
    if not isinstance(node, MappingNode):
        return None
    form = declared_form(shape, node)
    if not isinstance(form, Section):
        return None
    inner = {key: _unnamed(child, form.shape_of(key)) for key, child in node.entries.items()}
    entries: dict[str, Node] = {key: child for key, child in inner.items() if child}
    if entries or (node.form and not (takes_class(shape) and takes_class(form))):
        return MappingNode(entries, {}, DEFAULT, form=node.form)
    return None
