"""The other ways in which pydantic lets a model be written: as its root, and through an `AliasPath`."""

from __future__ import annotations

from collections.abc import Callable

from setpoint.diagnostics.hints import fold
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_blank, is_computed, is_null
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import Keyed, Leaf, as_index

Opener = Callable[[Node], Node]
AliasPaths = list[tuple[str, tuple[str, ...]]]  # a field's name and one of its paths, the preferred first


def as_root(section: Section, node: Node, opener: Opener) -> Node:
    """A `RootModel`'s value as `{root: value}`, which is also how it is saved."""
    options = list(section.fields["root"].shape.alternatives())
    keyed = [isinstance(option, Keyed | Section | Variants) for option in options]
    opened = opener(node)
    if not isinstance(opened, MappingNode):
        return node if all(keyed) else MappingNode({"root": node}, {}, *node.position)
    entries = opened.entries
    if opened.form is section:
        return _with_edits(opened, opener)
    if not entries and (opened.bases or not any(keyed)):
        return opened
    if [fold(key) for key in entries] == ["root"]:
        [value] = entries.values()
        # In `{root: /data}` for a dict of paths, `root` can only be one of the dict's keys.
        if not all(keyed) or isinstance(opener(value), MappingNode) or is_null(value) or is_computed(value):
            return opened
    return MappingNode({"root": node}, {}, *node.position)


def _with_edits(node: MappingNode, opener: Opener) -> MappingNode:
    """An override such as `weights.a.b=1` leaves its key beside `root`."""
    edits = {key: child for key, child in node.entries.items() if key != "root"}
    if not edits:
        return node
    root = _overlaid(node.entries.get("root"), MappingNode(edits, node.keys, *node.position), opener)
    return MappingNode({"root": root}, {}, *node.position, form=node.form)


def _overlaid(below: Node | None, above: Node, opener: Opener) -> Node:
    below = opener(below) if below else None
    if not isinstance(above, MappingNode):
        return above
    if isinstance(below, MappingNode):
        entries = {key: _overlaid(below.entries.get(key), child, opener) for key, child in above.entries.items()}
        return MappingNode(below.entries | entries, below.keys | above.keys, *above.position, form=below.form)
    return above


def by_alias_paths(section: Section, paths: AliasPaths, node: Node, opener: Opener) -> Node:
    """Move each value that a path leads to under its field's name."""
    opened = opener(node)
    if not isinstance(opened, MappingNode):
        return node
    entries, keys = dict(opened.entries), dict(opened.keys)
    for key, child in opened.entries.items():
        below = [(name, path) for name, path in paths if fold(path[0]) == fold(key) and _leads_on(section, name, key)]
        if not below or not (isinstance(opener(child), MappingNode | SequenceNode) or is_blank(child)):
            continue
        is_setting = section.child(key) is not None and all(fold(name) != fold(key) for name, _ in below)
        if not is_setting and not is_blank(child):
            del entries[key]
            # No field reads these, so they are reported as unknown keys.
            for name, at, value in _unread(child, [path[1:] for _, path in below], opener):
                entries[f"{key}.{name}"], keys[f"{key}.{name}"] = value, at
        elif section.child(key) is None:
            del entries[key]
        taken: set[str] = set()
        for name, path in below:
            found = None if name in taken else _follow(child, path[1:], opener)
            if found is None:
                continue
            taken.add(name)
            if (rival := entries.get(name)) is not None:
                if is_setting and found.source.rank <= rival.source.rank:
                    continue
                if opened.form is None:  # one layer gives it twice, which the merger reports
                    name = ".".join(path)
            entries[name], keys[name] = found, keys.get(key) or ScalarNode(key, QUOTED, child.source)
    if entries == opened.entries:
        return node
    respelt = MappingNode(entries, keys, *opened.position, form=opened.form)
    respelt.bases, respelt.replaces = opened.bases, opened.replaces
    return respelt


def _leads_on(section: Section, name: str, key: str) -> bool:
    """Under a field's own name, a container is the field's value, unless the field cannot hold one."""
    options = section.fields[name].shape.alternatives()
    return fold(name) != fold(key) or all(isinstance(option, Leaf) for option in options)


def _follow(node: Node, path: tuple[str, ...], opener: Opener) -> Node | None:
    if not path:
        return node
    opened, index = opener(node), as_index(path[0])
    child = None
    if isinstance(opened, MappingNode):
        child = next((child for key, child in opened.entries.items() if fold(key) == fold(path[0])), None)
    elif isinstance(opened, SequenceNode) and index is not None and -len(opened.items) <= index < len(opened.items):
        child = opened.items[index]
    return _follow(child, path[1:], opener) if child else None


def _unread(node: Node, paths: list[tuple[str, ...]], opener: Opener) -> list[tuple[str, Node, Node]]:
    """The dotted name, key and value of each entry that no path leads to. A list may have items to spare."""
    opened = opener(node)
    if () in paths or not isinstance(opened, MappingNode):
        return []
    found = []
    for key, child in opened.entries.items():
        if rests := [path[1:] for path in paths if fold(path[0]) == fold(key)]:
            found += [(f"{key}.{name}", at, value) for name, at, value in _unread(child, rests, opener)]
        else:
            found.append((key, opened.keys.get(key, child), child))
    return found
