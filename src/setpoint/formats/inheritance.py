"""Reads config files, and the files that they inherit from."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from setpoint.diagnostics.limits import MAX_CHAIN, PastLimit, check_size
from setpoint.diagnostics.report import Fatal, Finding, Report
from setpoint.diagnostics.spans import Span
from setpoint.formats.directives import NATIVE_DIRECTIVES, Directives, Includes
from setpoint.formats.edits import ConfigName, has_config_suffix
from setpoint.formats.files import Files, ParsedFile
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode
from setpoint.formats.run_layout import config_named
from setpoint.formats.untyped import is_null, read_untyped
from setpoint.storage import home_expanded

NO_MAPPING = "a config file must hold keys with values"

_KEY_WITH_PLUS = r"""\+["']?\s*[:=]"""


class _Document:
    """A file with its bases. The weights count a base each time that it is reached."""

    __slots__ = ("levels", "root", "text", "values")

    def __init__(self, root: Node | None = None, values: int = 0, text: int = 0) -> None:
        self.root = root
        self.values = values
        self.text = text
        self.levels = 0

    def add(self, other: _Document, at: Span | None) -> None:
        self.values += other.values
        self.text += other.text
        self.levels = max(self.levels, other.levels + 1)
        check_size(self.values, self.text, at)


class FileReader:
    """Follows the bases of the files of one load, and holds their total size to the limits."""

    def __init__(
        self,
        files: Files,
        report: Report,
        directives: Directives = NATIVE_DIRECTIVES,
        *,
        scalars: Callable[[ScalarNode], object] | None = None,
        interpolates: bool = True,
    ) -> None:
        self.files = files
        self.directives = directives
        self.report = report
        self.scalars = scalars
        self.interpolates = interpolates
        self.overridden: list[tuple[KeyPath, Node]] = []  # by Python configs, which merge over their own bases
        self._documents: dict[str, _Document] = {}
        self._open: dict[str, str] = {}  # the chain of files being read: the real path and the name of each
        self._total = _Document()

    def read(self, path: str, at: Span | None = None, via: str = "") -> MappingNode | None:
        """The file's mapping with its bases attached, or None once the reason is reported."""
        document = self._document(home_expanded(path), at, via)
        self._total.add(document, at)
        return self._mapping_of(document)

    def read_value(self, path: str, name: ScalarNode) -> Node | None:
        """As `read`, for a file that stands for one value, which may be a list."""
        via = f"named by {name.source.name}:{name.line}" if name.line else f"named by {name.source.name}"
        document = self._document(home_expanded(path), name, via)
        document.values = max(document.values, 1)  # even an empty file takes time to merge
        self._total.add(document, name)
        return document.root

    @contextmanager
    def inside(self, path: str) -> Iterator[None]:
        """While the value of a file is merged, naming that file again is a cycle."""
        real = self.files.real_path(home_expanded(path))
        self._open[real] = path
        try:
            yield
        finally:
            del self._open[real]

    def _mapping_of(self, document: _Document) -> MappingNode | None:
        root = document.root
        if root is None or isinstance(root, MappingNode):
            return root
        remedy = "write each setting as `key: value`, with a space after the colon"
        at = Span(root.source, root.line, root.column)
        self.report.skip("syntax", NO_MAPPING, at, remedy)
        return None

    def _document(self, path: str, at: Span | None, via: str) -> _Document:
        real = self.files.real_path(path)
        if real in self._open:
            names = list(self._open.values())[list(self._open).index(real) :]
            notes = [" -> ".join([*names, path])]
            self.report.skip("cycle", "these files inherit from each other", at, "remove one of the links", notes)
            return _Document()
        if real not in self._documents and len(self._open) <= MAX_CHAIN:
            self._open[real] = path
            try:
                self._documents[real] = self._parse(path, at, via)
            except PastLimit:
                raise
            except Fatal as fatal:
                self.report.add(fatal.finding)
                self._documents[real] = _Document()
            finally:
                del self._open[real]
        if real not in self._documents or len(self._open) + self._documents[real].levels > MAX_CHAIN:
            raise PastLimit(f"the inheritance is deeper than the limit of {MAX_CHAIN} levels", at)
        return self._documents[real]

    def _parse(self, path: str, at: Span | None, via: str) -> _Document:
        if path.lower().endswith(".py"):
            return self._python(path, at, via)
        parsed = self.files.parse(
            path, self.directives, self.report, at, via, scalars=self.scalars, interpolates=self.interpolates
        )
        source, root = parsed.source, parsed.root
        if root is None or is_null(root):
            root = MappingNode({}, {}, source)
        if "+" in source.text and re.search(_KEY_WITH_PLUS, source.text):
            source.is_self_contained = False  # the merge must look at each of its mappings
        document = _Document(root, parsed.values, parsed.text)
        base_names = parsed.base_names
        if (includes := self.directives.includes) and isinstance(root, MappingNode):
            own, names = _without_includes(root, includes, is_base=bool(via))
            document.root, base_names = own, {own: names}
        for mapping, names in base_names.items():
            bases = []
            for name in names:
                place = self._linked(path, name) if self._is_link(name, parsed) else self.beside(path, name)
                base = self._document(place, name, f"a base of {path}:{name.line}") if place else _Document()
                document.values += 1  # even an empty base takes time to merge
                document.add(base, name)
                if base_root := self._mapping_of(base):
                    bases.append(base_root)
            mapping.bases = tuple(bases)  # the same for every load that shares the parse
        if any(isinstance(link, TaggedNode) for link in parsed.links):
            from setpoint.formats.links import with_included

            document.root = with_included(root, lambda tag: self._content(tag, parsed, document))
        return document

    def _is_link(self, name: ScalarNode, parsed: ParsedFile) -> bool:
        """A base such as `detectron2://base.yaml` is for the project's own loader too."""
        return name in parsed.links or (self.directives.follows_links and "://" in name.text)

    def _content(self, tag: TaggedNode, parsed: ParsedFile, document: _Document) -> Node:
        """What a tag stands for. That is itself, unless it names a config file that can be read."""
        place = self._linked(parsed.source.name, tag.node) if tag in parsed.links else None
        if place is None or not has_config_suffix(place):
            return tag
        included = self._document(place, tag.node, f"included by {parsed.source.name}:{tag.line}")
        document.values += 1
        document.add(included, tag)
        return included.root or tag

    def _linked(self, path: str, name: Node) -> str | None:
        """The file that a link names, or None once the reason is reported."""
        from setpoint.formats.links import linked_file, near_miss

        place = linked_file(path, name.text, self.files) if isinstance(name, ScalarNode) else None
        if place is None:
            message = "this is not followed, as it may name a file outside the project"
            self.report.add(Finding("unfollowed-key", "warning", message, name, skips_input=True))
        elif not self.files.is_file(place):
            other = near_miss(place, self.files)
            self.report.skip("missing-file", f"there is no file `{place}`", name, other and f"did you mean `{other}`?")
            return None
        return place

    def _python(self, path: str, at: Span | None, via: str) -> _Document:
        from setpoint.formats.python.reader import PythonReader

        if PythonReader not in self.files.readers:
            self.files.readers[PythonReader] = PythonReader(self.files)
        config = self.files.readers[PythonReader].read(path, at, via)
        self.overridden += config.overridden
        for source in config.sources:
            self.report.note_route(source, source.via)
        return _Document(config.root, config.values, config.text)

    def beside(self, path: str, name: ScalarNode) -> str:
        """The path of a file that another names. A file that is a link has its bases beside its real self."""
        real = self.files.real_path
        folder = os.path.dirname(real(path) if self.files.is_link(path) else path)
        written = name.text.replace("\\", "/")
        joined = os.path.join(folder, home_expanded(written))
        tidy = os.path.normpath(joined)
        # `link/..` is not the folder that holds the link.
        base = tidy if ".." not in joined or real(tidy) == real(joined) else joined
        includes = self.directives.includes
        if includes and includes.home and not self.files.is_file(base):
            others = (os.path.normpath(os.path.join(folder, *[".."] * up, includes.home, written)) for up in range(6))
            base = next(filter(self.files.is_file, others), base)
        base = config_named(base) if self.files.is_folder(base) else base
        return ConfigName(base) if includes or isinstance(path, ConfigName) else base


def _without_includes(root: MappingNode, includes: Includes, *, is_base: bool) -> tuple[MappingNode, list[ScalarNode]]:
    """A file's own settings, and the names of its bases."""
    given = root.entries.get(includes.key)
    names = given.items if isinstance(given, SequenceNode) else [given] if given else []
    if not all(isinstance(name, ScalarNode) and not is_null(name) for name in names):
        raise Fatal("bad-base", f"`{includes.key}` takes a file name, or a list of them", given)
    left_out = [*[includes.key] * (not includes.stays), *includes.own_keys * is_base]
    own = MappingNode(
        {key: node for key, node in root.entries.items() if key not in left_out}, root.keys, *root.position
    )
    for key, section in own.entries.items() if includes.replaces and (given or is_base) else ():
        switch = section.entries.get(includes.replaces) if isinstance(section, MappingNode) else None
        if isinstance(section, MappingNode) and isinstance(switch, ScalarNode) and read_untyped(switch):
            entries = {name: node for name, node in section.entries.items() if node is not switch}
            own.entries[key] = replacing = MappingNode(entries, section.keys, *section.position)
            replacing.replaces = True
    return own, [name for name in names if isinstance(name, ScalarNode)]
