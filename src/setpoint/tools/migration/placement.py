"""Finds which part of the schema each file describes: a base inside a section holds that section's keys."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Fatal, Report
from setpoint.engine.loader import Loader
from setpoint.engine.merged import Move
from setpoint.engine.options import LoadOptions
from setpoint.formats.files import Files
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import all_fields, sections_of
from setpoint.schema.renames import route, rules_of, starts_with
from setpoint.schema.shapes import UNTYPED, Shape


class Placement:
    """What the given files, read with their bases, say about each other. The rewrite reports their mistakes."""

    def __init__(self, files: list[str], catalog: Catalog) -> None:
        self.catalog = catalog
        self._mounts: dict[str, dict[KeyPath, None]] = {}
        self._moves: dict[str, list[Move]] = {}
        bases: dict[str, list[tuple[str, KeyPath]]] = {}
        moves: dict[str, list[Move]] = {}
        disk, loader = Files(), Loader(LoadOptions(catalog, environment={}))
        for file in files:
            with suppress(Fatal, RecursionError):
                if root := FileReader(disk, Report()).read(file):
                    merged, named = loader.merge(Request([root])), list(_bases(root, ()))
                    for key, content in merged.notes.section_files:
                        named += [(os.path.realpath(content.source.name), key), *_bases(content, key)]
                    bases[os.path.realpath(file)], moves[os.path.realpath(file)] = named, list(merged.moves)
        for top in sorted(bases.keys() - {base for found in bases.values() for base, _ in found}):
            for base, path in bases[top]:
                self._mounts.setdefault(base, {})[path] = None
            for move in moves[top]:
                self._moves.setdefault(os.path.realpath(move.key.source.name), []).append(move)

    def shapes(self, file: str) -> list[Shape]:
        paths = self._mounts.get(os.path.realpath(file), [()])
        return list(dict.fromkeys(route(self.catalog.root, path)[1] or UNTYPED for path in paths))

    def moves(self, file: str) -> list[Move]:
        """The file's old keys, as the files that inherit from it see them."""
        return self._moves.get(os.path.realpath(file), [])

    def likely_section(self, file: str, tree: Node | None) -> KeyPath | None:
        """For a file that no other names: a section that has all those of its keys which the root lacks."""
        if os.path.realpath(file) in self._mounts or not isinstance(tree, MappingNode):
            return None
        keys = [key for key in tree.entries if key.isprintable()]
        strangers = [key for key in keys if not _knows(self.catalog.root, key)]
        sections = ((path, field.shape) for path, field in all_fields(self.catalog.root) if sections_of(field.shape))
        return next((path for path, shape in sections if strangers and all(_knows(shape, k) for k in strangers)), None)


def _knows(shape: Shape, key: str) -> bool:
    return route(shape, (key,))[1] is not None or any(starts_with(rule.old, (key,)) for rule in rules_of(shape))


def _bases(node: Node, path: KeyPath) -> Iterator[tuple[str, KeyPath]]:
    if isinstance(node, MappingNode):
        for base in node.bases:
            yield os.path.realpath(base.source.name), path
            yield from _bases(base, path)
        for key, child in node.entries.items():
            yield from _bases(child, (*path, key))
    elif isinstance(node, SequenceNode):
        for index, child in enumerate(node.items):
            yield from _bases(child, (*path, str(index)))
