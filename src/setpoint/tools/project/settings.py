"""What `[tool.setpoint.check]` says. Its paths and patterns count from the folder of its `pyproject.toml`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from setpoint.api.project import settings_file, settings_in
from setpoint.diagnostics.codes import Code
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import MappingNode, Node, SequenceNode
from setpoint.storage import home_expanded
from setpoint.tools.globs import matches_anywhere, matches_from_start
from setpoint.tools.project.workspace import Workspace


@dataclass
class CheckTable:
    """What is checked, and against what.

    Attributes:
        exclude: Glob patterns of the files and folders to pass over.
        ignore: The codes to leave out.
        source: Further folders that hold Python packages.
        schemas: For a glob pattern of configs, their schema, as `path.py:Name` or `package.module:Name`.
    """

    exclude: list[str] = field(default_factory=list)
    ignore: list[Code] = field(default_factory=list)
    source: list[str] = field(default_factory=list)
    schemas: dict[str, str] = field(default_factory=dict)


class SchemaEntry(NamedTuple):
    """One line of `schemas`.

    Attributes:
        pattern: The configs that it is for, as it is written.
        module: A dotted name, or the path of a `.py` file, which can be opened from the working folder if it exists.
        name: The object in that module.
        at: The entry's value in `pyproject.toml`.
    """

    pattern: str
    module: str
    name: str
    at: Span

    @property
    def is_file(self) -> bool:
        return self.module.endswith(".py")


def check_settings(start: str) -> CheckSettings:
    """The settings of the project around a file or a folder. Raises ConfigError."""
    return CheckSettings(settings_file(start))


class CheckSettings:
    """The settings in one `pyproject.toml`, or none. Raises ConfigError.

    Attributes:
        folder: Where that file is.
        ignore: The codes to leave out.
        source: The source folders that exist, as paths that can be opened from the working folder.
        schemas: Every entry, in the order of the file.
    """

    def __init__(self, file: str | None) -> None:
        resolved = settings_in(file, CheckTable, "check")
        self._table, self._warnings = resolved.value, resolved.warnings
        self._root = resolved._result.merged.root
        self.file = file
        self.folder = os.path.dirname(file or "") or os.curdir
        self.ignore = self._table.ignore
        self.source = list(filter(os.path.isdir, map(self._usable, self._table.source)))
        report = Report()
        self.schemas = [self._entry(pattern, reference, report) for pattern, reference in self._table.schemas.items()]
        report.check()

    def _entry(self, pattern: str, reference: str, report: Report) -> SchemaEntry:
        module, _, name = reference.rpartition(":")
        at = self._place("schemas", pattern)
        is_file = module.endswith(".py")
        words = name.split(".") if is_file else f"{module}.{name}".split(".")
        if not all(word.isidentifier() for word in words):
            remedy = "write `package.module:Name` or `path.py:Name`"
            report.error("bad-schema", f"`{reference}` does not name an object", at, remedy)
        return SchemaEntry(pattern, self._usable(module) if is_file else module, name, at)

    def _usable(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, home_expanded(path)))

    def _place(self, key: str, item: str | int) -> Span:
        node: Node = self._root
        for step in (key, item):
            if isinstance(node, MappingNode):
                node = node.entries.get(str(step), node)
            elif isinstance(node, SequenceNode) and isinstance(step, int):
                node = node.items[step]
        return node

    def _inner(self, path: str) -> str | None:
        """The path from the settings' folder, if it is below that."""
        for place in (os.path.abspath, os.path.realpath):
            inner = os.path.relpath(place(path), place(self.folder))
            if inner.split(os.sep)[0] != os.pardir:
                return inner
        return None

    def covers(self, path: str) -> bool:
        return self.file is not None and self._inner(path) is not None

    def schema_for(self, path: str) -> SchemaEntry | None:
        """Of several entries that match, the last one counts."""
        inner = self._inner(path) if self.schemas else None
        if inner is None:
            return None
        return next((entry for entry in reversed(self.schemas) if matches_from_start(inner, entry.pattern)), None)

    def excludes(self, path: str) -> bool:
        inner = self._inner(path) if self._table.exclude else None
        if inner is None or inner == os.curdir:
            return False
        return any(_is_excluded(inner, pattern) for pattern in self._table.exclude)

    def findings(self) -> list[Diagnostic]:
        """The settings that name nothing."""
        report, table = Report(), self._table
        for index, folder in enumerate(table.source):
            if not os.path.isdir(self._usable(folder)):
                report.error("missing-file", f"there is no folder `{folder}`", self._place("source", index))
        patterns = [(each, _is_excluded, self._place("exclude", index)) for index, each in enumerate(table.exclude)]
        patterns += [(entry.pattern, matches_from_start, entry.at) for entry in self.schemas]
        listed = Workspace(self.folder).files_below(self.folder) if patterns else []
        files = [os.path.relpath(path, self.folder) for path in listed]
        for pattern, matches, at in patterns:
            if not any(matches(file, pattern) for file in files) and not self._is_on_disk(pattern):
                remedy = "a pattern counts from this file's folder; `*` stays within one name, and `**/` is any folders"
                report.warn("missing-file", f"`{pattern}` matches no file", at, remedy)
        return [*self._warnings, *report.diagnostics()]

    def _is_on_disk(self, pattern: str) -> bool:
        """A hidden folder, or one that git ignores, is not listed, and it is no mistake to name it."""
        path = os.path.normpath(os.path.join(self.folder, pattern.strip("/").removesuffix("/**").removesuffix("/*")))
        return os.path.lexists(path) and self.covers(path)


def _is_excluded(path: str, pattern: str) -> bool:
    """As in `.gitignore`, a name without a folder before it matches at any depth."""
    if "/" in pattern.rstrip("/"):
        return matches_from_start(path, pattern)
    return matches_anywhere(path, pattern)
