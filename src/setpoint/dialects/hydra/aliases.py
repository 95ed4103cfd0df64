"""`hydra.aliases` in the root config: short names for the keys of overrides."""

from __future__ import annotations

from setpoint.diagnostics.report import Report
from setpoint.dialects.hydra.grammar import Override
from setpoint.dialects.hydra.repository import Repository
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import MappingNode, Node, ScalarNode


def with_full_keys(edits: list[Edit], repository: Repository, root: str) -> list[Edit]:
    keys = _aliases(repository, root)
    return [
        edit.for_key(keys[edit.name]) if isinstance(edit, Override) and edit.name in keys else edit for edit in edits
    ]


def _aliases(repository: Repository, root: str) -> dict[str, str]:
    """One entry may have several names, with commas between them."""
    aside = Repository(repository.folders, repository.files, Report())  # the composition reports the root's mistakes
    document = aside.read(root, None, "")
    node: Node | None = document.body if document else None
    for key in ("hydra", "aliases"):
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    entries = node.entries if isinstance(node, MappingNode) else {}
    return {
        name.strip(): target.text
        for names, target in entries.items()
        if isinstance(target, ScalarNode)
        for name in names.split(",")
    }
