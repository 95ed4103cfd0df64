"""The keys and the names that configs use, and which of them only one file has."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

from setpoint.engine.forms import given_value
from setpoint.engine.options import Cache
from setpoint.engine.result import Result
from setpoint.engine.targets.spellings import ARGUMENT_GROUPS, has_target_key
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, SequenceNode
from setpoint.tools.project.declared.callees import HEADS
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.visits import CONTAINERS, Visits, is_flat

NAME = re.compile(r"[A-Za-z][\w-]{2,59}")
GROUPS = {group for groups in ARGUMENT_GROUPS.values() for group in groups}
NAME_A_CLASS = ("type", "class_path")
_MOST_CHOICES = 200
_NAME_A_KIND = [head for head in HEADS if head.lower() != "name"]
_OF_ANY_CLASS = {*GROUPS, *HEADS}  # these keys belong to the place, whichever class stands there


class Use(NamedTuple):
    """The first use of a key, or of a value.

    Attributes:
        at: Where it is written.
        kind: What the mapping is for: the class that it names, or else its own key.
        beside: The keys of that mapping.
        is_call: Whether its own value names a class.
    """

    at: Node
    kind: str
    beside: dict[str, Node]
    is_call: bool = False


class Sightings:
    """Those of a part of a config, or of many configs. None stands for a name that several files have.

    Attributes:
        keys: By kind, the file of each key.
        uses: The keys that no source has.
        values: By key. One that the source has is None too.
    """

    __slots__ = ("__weakref__", "keys", "uses", "values")

    def __init__(self) -> None:
        self.keys: dict[str, dict[str, str | None]] = {}
        self.uses: dict[str, Use | None] = {}
        self.values: dict[str, dict[str, Use | None]] = {}

    def add(self, other: Sightings) -> None:
        for kind, files in other.keys.items():
            own = self.keys.setdefault(kind, {})
            for key, file in files.items():
                if own.setdefault(key, file) != file:
                    own[key] = None
        _add_uses(self.uses, other.uses)
        for key, values in other.values.items():
            if not self.holds_data(key):
                _add_uses(self.values.setdefault(key, {}), values)

    def holds_data(self, key: str) -> bool:
        """A key with very many values holds names of runs or of data. No more of them are kept."""
        return len(self.values.get(key, ())) > _MOST_CHOICES and key not in NAME_A_CLASS

    def beside(self, rare: Sightings, file: str) -> Sightings:
        """What the other files say about the rare keys and values of one."""
        part = Sightings()
        for kind in self.keys.keys() & rare.keys.keys():
            part.keys[kind] = {key: other for key, other in self.keys[kind].items() if other != file}
        part.uses = {key: use for key, use in self.uses.items() if key in rare.uses and not _is_in(use, file)}
        for key in self.values.keys() & rare.values.keys():
            part.values[key] = {value: use for value, use in self.values[key].items() if not _is_in(use, file)}
        return part

    def rare_in(self, file: str) -> Sightings:
        """The keys and values that only this file has, with the others of their kinds."""
        rare = Sightings()
        rare.uses = {key: use for key, use in self.uses.items() if _is_in(use, file)}
        rare.keys = {use.kind: self.keys[use.kind] for use in rare.uses.values() if use}
        rare.values = {key: uses for key, uses in self.values.items() if any(_is_in(u, file) for u in uses.values())}
        return rare


def _is_in(use: Use | None, file: str) -> bool:
    return use is not None and use.at.source.name == file


def _add_uses(uses: dict[str, Use | None], others: dict[str, Use | None]) -> None:
    for name, use in others.items():
        first = uses.setdefault(name, use)
        if first and not _is_in(use, first.at.source.name):
            uses[name] = None


class SightingReader:
    """Reads a dict that many Python configs inherit once."""

    def __init__(self, code: Code) -> None:
        self._code, self._shared = code, Cache()
        self._of_loads: WeakKeyDictionary[Result, list[Sightings]] = WeakKeyDictionary()

    def of_load(self, result: Result) -> list[Sightings]:
        if result not in self._of_loads:
            self._of_loads[result] = self.of_config(result.merged.visible_root)
        return self._of_loads[result]

    def of_config(self, root: Node) -> list[Sightings]:
        """Its own first, and then those of the parts that it may share with other configs."""
        return _Walk(root, self._code.words, self._shared).parts(root, "")


class _Walk:
    def __init__(self, start: Node, words: Collection[str], shared: Cache) -> None:
        self._words, self._shared = words, shared
        self._visits = Visits(start)
        self._own = Sightings()
        self._parts = {self._own: None}

    def parts(self, node: Node, kind: str) -> list[Sightings]:
        self._add(node, kind)
        return list(self._parts)

    def _add(self, node: Node, kind: str) -> None:
        if not self._visits.is_first(node):
            return
        if self._visits.is_inherited(node):
            self._add_inherited(node, kind)
        elif isinstance(node, SequenceNode):
            for item in () if is_flat(node) else node.items:
                if isinstance(item, CONTAINERS):
                    self._add(item, kind)
        elif isinstance(node, MappingNode):
            self._add_mapping(node, kind)

    def _add_inherited(self, node: Node, kind: str) -> None:
        parts = self._shared.get(node, kind)
        if parts is None:
            parts = _Walk(node, self._words, self._shared).parts(node, kind)
            self._shared.put(node, kind, parts)
        self._parts.update(dict.fromkeys(parts))

    def _add_mapping(self, node: MappingNode, kind: str) -> None:
        head = next(filter(None, map(node.entries.get, _NAME_A_KIND)), None)
        own = kind if head is None else str(given_value(head))
        of_own, of_kind = self._own.keys.setdefault(own, {}), self._own.keys.setdefault(kind, {})
        for key, part in node.entries.items():
            at = node.keys.get(key)
            if at is not None and at.line:
                file = at.source.name
                if key not in self._words:
                    _add_uses(self._own.uses, {key: Use(at, own, node.keys, has_target_key(part))})
                if of_own.setdefault(key, file) != file:
                    of_own[key] = None
                if key in _OF_ANY_CLASS and of_kind.setdefault(key, file) != file:
                    of_kind[key] = None
            if isinstance(part, CONTAINERS):
                self._add(part, own if key in GROUPS and head else key)
            elif isinstance(part, ScalarNode) and part.line and NAME.fullmatch(part.text):
                use = None if part.text in self._words else Use(part, key, {})
                _add_uses(self._own.values.setdefault(key, {}), {part.text: use})
