"""Picks the next root for an option that has failed, so that it need not be composed with every one."""

from __future__ import annotations

import re
from functools import cache, cached_property
from typing import NamedTuple

from setpoint.diagnostics.report import Finding
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode
from setpoint.tools.project.trials import ConfigLoad, file_of

_FEW_WAYS = 4  # so many are all tried
_MAX_TRIES = 12


class Way(NamedTuple):
    """A root, and the overrides that go with it."""

    root: str
    words: tuple[str, ...] = ()


class RootChoice:
    """Goes by what each root composes to with its defaults, which `usual` has."""

    def __init__(self, usual: dict[str, ConfigLoad]) -> None:
        self._usual = usual
        self._menders = cache(self._menders_of)
        self._setting = cache(self._setting_of)
        self._names = cache(self._names_in)

    def next_way(self, ways: list[Way], tried: list[Way], failures: list[tuple[Way, Finding]]) -> Way | None:
        """First a root that mends a broken reference, then one that gives the option another setting."""
        left = [way for way in ways if way not in tried]
        if not left or len(ways) <= _FEW_WAYS:
            return next(iter(left), None)
        if len(tried) >= _MAX_TRIES:
            return None
        if mending := self._mending(left, tried, failures):
            return mending
        depends_on_values = any(not finding.absent for _, finding in failures)
        seen = {self._kind(way, depends_on_values) for way in tried}
        return next((way for way in left if self._kind(way, depends_on_values) not in seen), None)

    def _mending(self, left: list[Way], tried: list[Way], failures: list[tuple[Way, Finding]]) -> Way | None:
        """The root that mends the most, unless one that mends the same was tried."""
        needs = {(finding.absent, file_of(finding) == way.root) for way, finding in failures if finding.absent}
        mended: dict[str, set[object]] = {}
        for need in needs:
            for root in self._menders(*need):
                mended.setdefault(root, set()).add(need)
        seen = [mended.get(way.root) for way in tried]
        new = (way for way in left if way.root in mended and mended[way.root] not in seen)
        return max(new, key=lambda way: len(mended[way.root]), default=None)

    def _menders_of(self, key: KeyPath, is_roots_own: bool) -> list[str]:
        """The roots that have a key which the option needs, or do without one that another root needs of the option."""
        if is_roots_own:
            return [root for root in self._usual if key[-1] not in self._names(root)]
        return [root for root, node in self._top_keys.get(key[0], ()) if _may_have(node, key[1:])]

    @cached_property
    def _top_keys(self) -> dict[str, list[tuple[str, Node]]]:
        found: dict[str, list[tuple[str, Node]]] = {}
        for root, trial in self._usual.items():
            for key, node in top_entries(trial).items():
                found.setdefault(key, []).append((root, node))
        return found

    def _names_in(self, root: str) -> set[str]:
        source = self._usual[root].files_read.get(root)
        return set(re.findall(r"[\w-]+", " ".join(re.findall(r"\$\{.*", source.text if source else ""))))

    def _kind(self, way: Way, depends_on_values: bool) -> object:
        """Two ways of one kind put the option in the same place, among the same classes and open sections."""
        keys = tuple(word.partition("=")[0] for word in way.words)
        return keys, self._setting(way.root, keys[-1] if keys else "", depends_on_values)

    def _setting_of(self, root: str, key: str, depends_on_values: bool) -> object:
        trial = self._usual[root]
        selection = trial.result.merged.selection
        gaps = frozenset(selection.unread), trial.result.report.incomplete
        if not depends_on_values:
            return gaps
        package = tuple(re.split(r"[./]", key.rpartition("@")[2].lstrip("+")))
        section = node_at(trial.result.merged.visible_root, package)
        entries = section.entries.items() if isinstance(section, MappingNode) else ()
        own = frozenset(name for name, node in entries if node.source.name == root)
        source = trial.files_read.get(root)
        lines = tuple(re.findall(r"(?:override |://).*", source.text if source else ""))
        return gaps, own, lines, frozenset(selection.sections.items())


def _may_have(node: Node | None, path: KeyPath) -> bool:
    for key in path:
        if isinstance(node, ScalarNode):
            return "${" in node.text or node.text == "???"
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    return node is not None


def top_entries(trial: ConfigLoad) -> dict[str, Node]:
    config = trial.result.merged.visible_root
    return config.entries if isinstance(config, MappingNode) else {}


def node_at(node: Node | None, path: KeyPath) -> Node | None:
    for key in path:
        node = node.entries.get(key) if isinstance(node, MappingNode) else None
    return node
