"""Reads and replaces a node by its key, in the tree as it is: no default stands in, and no Python object is opened."""

from __future__ import annotations

import copy

from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode, TaggedNode


def untagged(node: Node) -> Node:
    return node.node if isinstance(node, TaggedNode) else node


def written_node(tree: Node, path: KeyPath) -> Node | None:
    node: Node | None = tree
    for key in path:
        node = node and untagged(node)
        if isinstance(node, MappingNode):
            node = node.entries.get(key)
        elif isinstance(node, SequenceNode) and key.isdecimal() and int(key) < len(node.items):
            node = node.items[int(key)]
        else:
            return None
    return node


def with_node(tree: Node, path: KeyPath, new: Node | None) -> Node:
    """A copy with another node at a path that it has, or with None without that key."""
    if not path:
        return new or tree
    if isinstance(tree, TaggedNode):
        return TaggedNode(tree.tag, with_node(tree.node, path, new))
    changed, key, rest = copy.copy(tree), path[0], path[1:]
    if isinstance(changed, SequenceNode):
        changed.items = list(changed.items)
        if new is None and not rest:
            del changed.items[int(key)]
        else:
            changed.items[int(key)] = with_node(changed.items[int(key)], rest, new)
        return changed
    assert isinstance(changed, MappingNode)
    changed.entries = dict(changed.entries)
    if new is None and not rest:
        del changed.entries[key]
    else:
        changed.entries[key] = with_node(changed.entries[key], rest, new)
    return changed
