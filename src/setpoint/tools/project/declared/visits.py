"""Keeps a walk through many configs from going over the same part again."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.formats.nodes import MappingNode, Node, SequenceNode

CONTAINERS = (MappingNode, SequenceNode)


class Visits:
    """A Python config may have one dict at many keys, and may import hundreds of other configs whole."""

    def __init__(self) -> None:
        self._places: set[tuple[str, int, int]] = set()
        self._nodes: set[Node] = set()
        self._file = ""

    def start(self, root: Node) -> None:
        self._nodes, self._file = set(), root.source.name

    def is_first(self, container: Node) -> bool:
        """A file's own dicts all count, as a loop makes several at one place. One from elsewhere counts once."""
        if container in self._nodes:
            return False
        self._nodes.add(container)
        file = container.source.name
        if file == self._file or not file.endswith(".py"):
            return True
        count = len(self._places)
        self._places.add((file, container.line, container.column))
        return len(self._places) > count

    def new_parts(self, container: Node) -> Iterator[tuple[str, Node]]:
        """The mappings and lists directly inside it that count, with their keys."""
        if isinstance(container, MappingNode):
            for key, part in container.entries.items():
                if isinstance(part, CONTAINERS) and self.is_first(part):
                    yield key, part
        elif isinstance(container, SequenceNode) and not is_flat(container):
            for index, part in enumerate(container.items):
                if isinstance(part, CONTAINERS) and self.is_first(part):
                    yield str(index), part


def is_flat(sequence: SequenceNode) -> bool:
    """Whether it holds no mapping and no list. Some hold 100,000 names."""
    return set(map(type, sequence.items)).isdisjoint(CONTAINERS)
