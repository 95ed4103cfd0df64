"""Broken references in a root that a launch gives, or that its program may well mend before it reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable

from setpoint.diagnostics.report import Finding
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode
from setpoint.tools.project.placeholders import has_near_miss, written_key
from setpoint.tools.project.programs import Entry, Overrides


def is_added(key: KeyPath, launches: Iterable[Entry]) -> bool:
    """Whether one of them adds this key with `+`, or one within it or around it."""
    names = (name for entry in launches for name, _ in entry.overrides if name.startswith("+"))
    paths = (tuple(re.split(r"[./]", name.lstrip("+").rpartition("@")[2])) for name in names)
    return any(path[: len(key)] == key[: len(path)] for path in paths)


def choices_of(launch: Entry, groups: Collection[str]) -> Overrides:
    """Its overrides that choose an option: of one of the root's `groups`, or of a folder that is added."""

    def is_group(key: str) -> bool:
        folder = os.path.join(launch.folder, key.lstrip("+").partition("@")[0])
        return os.path.isdir(folder) if key.startswith("+") else key in groups

    return tuple((key, option) for key, option in launch.overrides if is_group(key))


def may_be_mended(finding: Finding, config: Node | None, scripts: Iterable[str]) -> bool:
    """`scripts` are the texts of the programs."""
    path = _path_to(finding, config, ())
    if not path or len(path) < 2 or has_near_miss(finding):
        return False
    # With `${data.size}` within `model.data`, `model` is meant to become a config of its own.
    if len(path) > 2 and finding.absent == path[1:2]:
        return written_key(finding) != path[1:]
    assignment = re.compile(rf"\.{re.escape(path[-2])}\.{re.escape(path[-1])} *=[^=]")
    return any(map(assignment.search, scripts))


def _path_to(finding: Finding, node: Node | None, path: KeyPath) -> KeyPath | None:
    if isinstance(node, MappingNode):
        children = list(node.entries.items())
    elif isinstance(node, SequenceNode):
        children = [(str(index), item) for index, item in enumerate(node.items)]
    else:
        at = finding.at
        is_there = node and at and (node.source.name, node.line) == (at.source.name, at.line)
        return path if is_there else None
    return next(filter(None, (_path_to(finding, child, (*path, key)) for key, child in children)), None)
