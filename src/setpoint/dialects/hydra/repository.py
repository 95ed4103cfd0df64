"""The configs of a tree: where they are, and each one's package header, defaults list and settings."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from setpoint.diagnostics.limits import PastLimit, check_size
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Span, span_at
from setpoint.dialects.hydra.release import follows_1_4
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.dialects.hydra.store import Store, Stored, own_option
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.files import Files
from setpoint.formats.nodes import PLAIN, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_null

_HEADER = re.compile(r"\s*+#[^\S\r\n]*+@(\S++)[^\S\r\n]*+([^\r\n]*+)")
_LATE_HEADER = re.compile(r"^# ?@package \S++[ \t\r]*+$", re.MULTILINE)
_STORED = "structured://"
_MAX_FILES = 2000  # even an empty file takes time to read
_LARGE_FILE = 200  # values. A smaller file is parsed again for each use in a tree, so that its origins name that use


class Document:
    __slots__ = ("body", "defaults", "package", "schema", "text", "typed", "values")

    def __init__(self, root: Node, package: str | None, values: int = 0, text: int = 0, typed: Any = None) -> None:
        defaults = None
        if isinstance(root, MappingNode) and "defaults" in root.entries:
            root = MappingNode(dict(root.entries), root.keys, *root.position, form=root.form)
            defaults = root.entries.pop("defaults")
        if defaults is not None and not isinstance(defaults, SequenceNode):
            raise Fatal("bad-defaults", "`defaults` must be a list", defaults, "start each entry with `- `")
        self.body = root
        self.defaults = defaults.items if defaults else []
        self.package = package
        self.values = values
        self.text = text
        self.typed = typed  # as in `Stored`
        self.schema: Document | None = None


class Repository:
    """`folders` is the search path. The ConfigStore comes after it."""

    def __init__(self, folders: list[str], files: Files, report: Report, store: Store | None = None) -> None:
        self.files = files
        self._store = store or Store()
        self.folders = folders + self._store.folders
        self.report = report
        self._kept: dict[str, Document] = {}
        self._uses: Counter[str] = Counter()
        self._reads = self._values = self._text = 0

    def find(self, name: str) -> str | None:
        """The path of a file, or what stands for one."""
        bare = name.removesuffix(".yaml")
        if bare.startswith("hydra/") and own_option(bare):
            return _STORED + bare
        for folder in self.folders:
            path = os.path.normpath(os.path.join(folder, name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"))
            if self.files.is_file(path):
                return path
        return _STORED + bare if self._store.has(bare) else None

    def schema_of(self, name: str, path: str) -> Document | None:
        """Up to Hydra 1.3, a stored config that has a file's name is that file's schema."""
        name = name.removesuffix(".yaml")
        has_schema = self._store.is_schema(name) and not path.startswith(_STORED) and not follows_1_4()
        return _document(self._store.read(name, "", as_schema=True)) if has_schema else None

    def is_group(self, name: str) -> bool:
        if self._store.is_group(name):
            return True
        return any(self.files.is_folder(os.path.join(folder, name)) for folder in self.folders)

    def options(self, group: str) -> list[str]:
        listings = (next(self.files.walk(folder), ("", [], []))[2] for folder in self._folders_of(group))
        found = {name[:-5] for names in listings for name in names if name.endswith(".yaml")}
        return sorted(found.union(self._store.options(group)))

    def subgroups(self, group: str) -> list[str]:
        """The groups at any depth below one."""
        found = set(self._store.subgroups(group))
        for root in self._folders_of(group):
            for parent, folders, _ in self.files.walk(root):
                folders[:] = [name for name in folders if not name.startswith((".", "__"))]
                inner = os.path.relpath(parent, root)
                found.update(
                    os.path.normpath(os.path.join(group, inner, name)).replace(os.sep, "/") for name in folders
                )
        return sorted(found)

    def _folders_of(self, group: str) -> Iterator[str]:
        """Only those that exist: `os.walk` raises for a name that no file can have, such as one with a NUL."""
        return filter(self.files.is_folder, (os.path.join(folder, group) or "." for folder in self.folders))

    def read(self, path: str, at: Span | None, via: str) -> Document | None:
        """None once the reason is reported."""
        try:
            document = self._kept.get(path) or self._parse(path, at, via)
        except PastLimit:
            raise
        except Fatal as fatal:
            self.report.add(fatal.finding)
            document = None
        self._reads += 1
        if self._reads > _MAX_FILES:
            raise PastLimit(f"the tree reads more than the limit of {_MAX_FILES:,} files", at)
        self._values += document.values if document else 0
        self._text += document.text if document else 0
        check_size(self._values, self._text, at)
        if document and document.values > _LARGE_FILE:
            self._kept[path] = document
        return document

    def _parse(self, path: str, at: Span | None, via: str) -> Document:
        if path.startswith(_STORED):
            name = path.removeprefix(_STORED)
            return _document(own_option(name) or self._store.read(name, via))
        copy = self._uses[path]
        self._uses[path] += 1
        parsed = self.files.parse(path, NO_DIRECTIVES, self.report, at, via, scalars=read_scalar, copy=copy)
        source, body = parsed.source, parsed.root
        if body is None or is_null(body):
            body = MappingNode({}, {}, source)
        if not isinstance(body, MappingNode | SequenceNode):
            remedy = "write each setting as `key: value`, with a space after the colon"
            raise Fatal("syntax", "a config file must hold keys with values", body, remedy)
        package, index = None, 0
        while header := _HEADER.match(source.text, index):
            if len(header[2].split()) != 1:
                line = ScalarNode("#", PLAIN, source, source.text.count("\n", 0, header.end()) + 1, 1)
                raise Fatal("bad-defaults", "a header takes one word", line, "write `# @package name`")
            package, index = header[2].strip() if header[1] == "package" else package, header.end()
        if package is None and "@package" in source.text and (late := _LATE_HEADER.search(source.text)):
            message = "Hydra reads a package header only at the top of a file, so this one has no effect"
            self.report.warn("bad-defaults", message, span_at(source, late.start()), "move it to the first line")
        return Document(body, package, parsed.values, parsed.text)


def _document(stored: Stored) -> Document:
    return Document(stored.root, stored.package, typed=stored.typed)
