"""Broken references in a root that its program may well mend before it reads them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from setpoint.diagnostics.report import Finding
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode


def may_be_mended(finding: Finding, config: Node | None, scripts: Iterable[str]) -> bool:
    """`scripts` are the texts of the programs."""
    path = _path_to(finding, config, ())
    if not path or len(path) < 2:
        return False
    # With `${data.size}` within `model.data`, `model` is meant to become a config of its own.
    if len(path) > 2 and finding.absent == path[1:2]:
        return True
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
