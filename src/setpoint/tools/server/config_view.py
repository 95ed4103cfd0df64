"""One config as the project loads it: what stands at a point of its text, what that means, and where it leads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.hydra.comments import KeyComments
from setpoint.dialects.hydra.tree_merge import TreeSelection
from setpoint.engine.forms import children_of, descend
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode
from setpoint.pysource.modules import Definition
from setpoint.schema.shapes import OMITTED
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.declared.known_values import key_as_written
from setpoint.tools.project.trials import ConfigLoad
from setpoint.tools.server.declarations import ConfigShapes, Declared, declared_field
from setpoint.tools.server.outline import cursor_at
from setpoint.tools.server.settings import SettingFacts, Values
from setpoint.tools.server.texts import NAME_WITH_SPACES, FileText, Point, covers

_REFERENCE = re.compile(r"\$\{\s*+(?:oc\.select:)?([\w.\[\]-]++)\s*+[},]")
_FILE_NAME = re.compile(r"[\w./\\:@+~-]+")
_ENTRY = re.compile(r"""(?:(?:optional|override) +)*+([\w./-]++)(?:@[\w.]*+)?["']?(?: *: +["']?(\[|[\w./-]++))?""")


class Spot(NamedTuple):
    """A key or a value under the cursor."""

    path: KeyPath
    node: Node
    is_key: bool


def written_trees(result: Result) -> list[tuple[KeyPath, Node]]:
    """Between them, they have each key as the load's own file writes it. The oldest comes first."""
    selection = result.merged.selection
    if isinstance(selection, TreeSelection):
        return [((), layer) for layer in selection.composed]
    return [*result.merged.overridden, ((), result.merged.root)]


def keys_at(result: Result, path: KeyPath) -> Iterator[Node]:
    """The places that write a key."""
    for start, tree in written_trees(result):
        mapping = descend(tree, path[len(start) : -1]) if path[: len(start)] == start != path else None
        if not isinstance(mapping, MappingNode) or (key := mapping.keys.get(path[-1])) is None:
            continue
        # The keys of a Hydra file's package are at the entry that picks it, and so are those of its own options.
        if key.line and (key.source is mapping.source or _spells(key, path[-1])):
            yield key_as_written(key)


def _spells(key: Node, name: str) -> bool:
    return fold(name) in fold(key.source.line(key.line) or "")


def spots_in(result: Result) -> Iterator[Spot]:
    """A part that stands at several keys comes once. The keys of a Hydra file's package are in no file."""
    is_layered = isinstance(result.merged.selection, TreeSelection)
    seen: set[Node] = set()
    waiting = written_trees(result)
    while waiting:
        path, node = waiting.pop()
        if not isinstance(node, MappingNode | SequenceNode):
            yield Spot(path, node, is_key=False)
        elif node not in seen:
            seen.add(node)
            keys = node.keys.items() if isinstance(node, MappingNode) else ()
            own = ((name, key) for name, key in keys if not is_layered or key.source is node.source)
            yield from (Spot((*path, name), key, is_key=True) for name, key in own)
            waiting += reversed([((*path, name), child) for name, child in children_of(node).items()])


class ConfigView:
    def __init__(self, checker: Checker, path: str, trial: ConfigLoad) -> None:
        assert checker.review
        self.checker, self.review, self.path, self.trial = checker, checker.review, path, trial
        self.result = trial.result
        self.shapes = ConfigShapes(self.review, self.result)
        selection = self.result.merged.selection
        self.selection = selection if isinstance(selection, TreeSelection) else None

    @property
    def parses(self) -> bool:
        return self.path in self.trial.files_read and not any(
            each.code == "syntax" for each in self.result.report.findings
        )

    @cached_property
    def values(self) -> Values:
        return Values(self.review, self.trial.loader, self.trial.request)

    @cached_property
    def package(self) -> KeyPath:
        """The key under which Hydra puts the file's settings."""
        layers = self.selection.composed if self.selection else []
        node = next((layer for layer in layers if layer.source.name == self.path), None)
        path: KeyPath = ()
        while isinstance(node, MappingNode) and len(node.entries) == 1:
            [(name, inner)] = node.entries.items()
            if inner.position != node.position or (name in node.keys and node.keys[name].source is node.source):
                break
            node, path = inner, (*path, name)
        return path

    def spot(self, point: Point) -> Spot | None:
        """A key comes before a value, which may be one that only stands for it."""
        on_line = (spot for spot in spots_in(self.result) if spot.path and spot.node.line == point.line + 1)
        placed = (spot._replace(node=key_as_written(spot.node)) if spot.is_key else spot for spot in on_line)
        spots = [spot for spot in placed if covers(spot.node, self.path, point)]
        return max(spots, key=lambda spot: spot.is_key, default=None)

    def referred(self, text: FileText, point: Point) -> KeyPath | None:
        """The key of the `${...}` under the cursor."""
        found = text.match_around(_REFERENCE, point)
        cursor = found and self.trial.loader.options.rules.interpolates and cursor_at(self.path, text, point)
        return self.absolute(found[1], (*self.package, *cursor.path)) if found and cursor else None

    @staticmethod
    def absolute(key: str, within: KeyPath) -> KeyPath:
        """Each dot before a key goes up one level from the value that has the reference."""
        dots = len(key) - len(key.lstrip("."))
        return (*(within[:-dots] if dots else ()), *(split_key(key[dots:].rstrip(".")) or ()))

    def declared(self, path: KeyPath) -> Declared | None:
        found = self.shapes.field_at(path)
        linked = self.review.linked.get(self.result)
        declared = declared_field(*found) if found else None
        return (
            declared._replace(default=OMITTED)
            if declared and linked and not linked.handoff.shows_defaults
            else declared
        )

    def setting(self, path: KeyPath) -> SettingFacts:
        setting = self.values.setting(path, self.declared(path))
        remarks, linked = [], self.review.linked.get(self.result)
        root = str(self.trial.request.layers[0])
        if root != self.path and self.selection:
            remarks.append(f"As composed with `{' '.join([root, *self.trial.words])}`.")
        if setting.declared and linked and not linked.is_certain:
            remarks.append(f"That this file is for `{linked.handoff.section.name}` is a guess.")
        has_description = setting.declared and setting.declared.description
        comment = "" if has_description or setting.is_secret else self.values.scrubbed(self._comment(path))
        return setting._replace(comment=comment, remarks=remarks)

    def _comment(self, path: KeyPath) -> str:
        """That of the first YAML file which has one. A later one mostly tells why it changes the value."""
        keys = [key for key in writers_of(self.result, path) if key.source.name.lower().endswith((".yaml", ".yml"))]
        return next(filter(None, (self._comments(key.source).of_key(key.line, key.column) for key in keys)), "")

    def _comments(self, source: Source) -> KeyComments:
        memo = self.checker.project.workspace.memo
        return memo.get(("descriptions", source.name), lambda: KeyComments(source), source.name, given=source.text)

    def callees(self, spot: Spot) -> list[Definition]:
        """What a value such as that of `_target_` names."""
        mapping = descend(self.result.merged.root, spot.path[:-1])
        if spot.is_key or not isinstance(mapping, MappingNode):
            return []
        own = MappingNode(mapping.entries | {spot.path[-1]: spot.node}, mapping.keys, *mapping.position)
        named = self.review.callees.named_by(self.result, own, spot.path[:-1])
        return list(named.callees) if named and named.head == spot.path[-1] else []

    def file_at(self, text: FileText, point: Point) -> Span | None:
        """The base, the option or any other file that is named under the cursor."""
        cursor = cursor_at(self.path, text, point)
        if self.selection and cursor and cursor.path[:1] == ("defaults",):
            return self._option_at(text, point, cursor.path)
        is_import = "import" in text.line(point.line)
        if cursor is None or not (cursor.may_be_value or is_import):
            return None
        words = filter(None, (text.match_around(pattern, point) for pattern in (_FILE_NAME, NAME_WITH_SPACES)))
        files = (file for word in words for file in self._files_meant_by(word[0]))
        return next(map(start_of, filter(self.checker.project.files.is_file, files)), None)

    def _files_meant_by(self, written: str) -> list[str]:
        """The likeliest first. It may be a module's name too."""
        name = os.path.normpath(written.rpartition("::")[2].replace("\\", "/"))
        endings = (os.sep + name, os.sep + name.strip(".").replace(".", os.sep) + ".py")
        read = (file for file in self.trial.files_read if f"{os.sep}{file}".endswith(endings) and file != self.path)
        return [os.path.normpath(os.path.join(os.path.dirname(self.path), name)), *read, name]

    def group_of(self, written: str) -> str:
        """A group's path from the top of the tree, as this file's defaults list names it."""
        assert self.selection
        folders = (
            os.path.relpath(os.path.dirname(self.path) or os.curdir, each or os.curdir)
            for each in self.selection.tree.repository.folders
        )
        own = next((folder for folder in folders if not folder.startswith(os.pardir)), os.curdir)
        return os.path.normpath(os.path.join(os.sep, own, written.partition("@")[0].rpartition(" ")[2])).strip(os.sep)

    def _option_at(self, text: FileText, point: Point, path: KeyPath) -> Span | None:
        """`path` has the group where the cursor is in a list of options."""
        assert self.selection
        entry = text.match_around(_ENTRY, point)
        if entry is None:
            return None
        group, option = entry[1], entry[2]
        if len(path) > 3:
            word = text.match_around(_FILE_NAME, point)
            group, option = path[2], word[0] if word else ""
        name = f"{self.group_of(group)}/{option}".lstrip("/") if option else self.group_of(group)
        found = self.selection.tree.repository.find(name)
        return start_of(found) if found and self.checker.project.files.is_file(found) else self._stored(name)

    def _stored(self, name: str) -> Span | None:
        """The call that puts an option into Hydra's store."""
        group, _, option = name.rpartition("/")
        calls = (
            each for each in self.checker.project.forest.programs.stored if (each.group, each.name) == (group, option)
        )
        return next((Span(Source(call.file), call.node.lineno) for call in calls if call.node), None)


def start_of(path: str) -> Span:
    return Span(Source(path), 1, 1)


def writers_of(result: Result, path: KeyPath) -> list[Span]:
    """The keys that set a value in one composition, the oldest first. A merged mapping keeps only its last key."""
    is_layered = isinstance(result.merged.selection, TreeSelection)
    older = (_key_before(node, path[-1]) for at, node in result.merged.overridden if at == path and not is_layered)
    return [*filter(None, older), *keys_at(result, path)]


def _key_before(value: Node, name: str) -> Span | None:
    """The key of a value that is overridden, if it is on the same line."""
    column = (value.source.line(value.line) or "").rfind(name, 0, max(value.column - 1, 0))
    return Span(value.source, value.line, column + 1, len(name)) if column >= 0 else None
