"""Keeps a walk through a config from going over the same part again."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.formats.nodes import MappingNode, Node, SequenceNode

CONTAINERS = (MappingNode, SequenceNode)


class Visits:
    """For one walk, from `start`. A Python config may have one dict at many keys."""

    def __init__(self, start: Node) -> None:
        self._nodes: set[Node] = set()
        self._file = start.source.name

    def is_first(self, container: Node) -> bool:
        count = len(self._nodes)
        self._nodes.add(container)
        return len(self._nodes) > count

    def is_inherited(self, container: Node) -> bool:
        """Whether it is from another Python file. Hundreds of configs may have that very node."""
        file = container.source.name
        return file != self._file and file.endswith(".py")

    def new_parts(self, container: Node) -> Iterator[tuple[str, Node]]:
        """The mappings and lists directly inside it that are new, with their keys."""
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
