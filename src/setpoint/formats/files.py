"""Where text comes from, and the one parse of each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from setpoint.diagnostics.hints import closest, listed
from setpoint.diagnostics.limits import MAX_FILE_BYTES
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import FILES, Source, Span, span_at
from setpoint.formats import nodes
from setpoint.formats.composer import Composer
from setpoint.formats.directives import Directives
from setpoint.formats.edits import CONFIG_SUFFIXES, ConfigName, has_config_suffix
from setpoint.formats.yaml_files import read_yaml

UNREAD = {"gin": "gin", "hyperpyyaml": "HyperPyYAML", "jsonnet": "Jsonnet"}  # dialects, and their names
# A line of a saved config that has references or escapes, where the dialect of its program may have none.
NATIVE_TEXT = "# setpoint's own rules for references apply to this file."
NATIVE_JSON = "$\\u007b"  # JSON has no comments, so there this spelling of `${` says the same
# Starts a line of a saved config that lists keys. Each gives its default itself, while that is written the same.
DEFAULTS_NOTE = "# These stand for their defaults: "
LEFT_OUT_SIGN = "left-out"  # is in each mark that a saved config has in the place of a value


class ParsedFile:
    """One file without its bases. `values` and `text` are its size with every alias written out."""

    def __init__(self, source: Source, directives: Directives) -> None:
        self.source = source
        self.root: nodes.Node | None = None
        self.base_names: dict[nodes.MappingNode, list[nodes.ScalarNode]] = {}
        self.links: Collection[nodes.Node] = ()
        self.values = self.text = 0
        self._report = Report()
        self._fatal: Fatal | None = None
        try:
            self.root, composer = _parser_for(source.name)(source, self._report, directives)
        except Fatal as fatal:
            self._fatal = fatal
        else:
            self.base_names, self.links = composer.base_names, composer.links or ()
            source.is_self_contained = not self.links and all(mapping is self.root for mapping in self.base_names)
            self.values, self.text = composer.values, len(source.text) + composer.aliased_text

    def report_to(self, report: Report) -> None:
        """Add the file's mistakes to a load's report. Raises Fatal if it could not be parsed."""
        report.extend(self._report.findings)
        if self._fatal:
            raise self._fatal


class Files:
    """The files on the disk. Every load that shares this object sees each file as it was when first asked for."""

    def __init__(self) -> None:
        self.is_file: Callable[[str], bool] = cache(os.path.isfile)
        self.is_folder: Callable[[str], bool] = cache(os.path.isdir)
        self.is_link: Callable[[str], bool] = cache(os.path.islink)
        self.real_path: Callable[[str], str] = cache(self._real_path)
        self.readers: dict[type, Any] = {}  # those that keep what they have read
        self._peeked: dict[str, Source] = {}
        self._parsed: dict[str, dict[tuple[object, ...], ParsedFile]] = {}

    def read(self, path: str, at: Span | None = None, via: str = "") -> Source:
        """Raises Fatal."""
        return read_source(path, at, via)

    def data(self, path: str) -> bytes:
        """Raises OSError."""
        with open(path, "rb") as file:
            return file.read()

    def size(self, path: str) -> int:
        """In bytes. Raises OSError."""
        return os.path.getsize(path)

    def note_use(self, paths: Iterable[str]) -> None:
        """A reader tells the files behind an answer that it has kept. Only the editor needs to know them."""

    def peek(self, path: str) -> Source:
        """As `read`, for a file that will most likely be parsed next. Raises Fatal."""
        if path not in self._peeked:
            self._peeked[path] = self.read(path)
        return self._peeked[path]

    def _real_path(self, path: str) -> str:
        folder, name = os.path.split(path)
        try:
            if name in ("", ".", "..") or os.path.islink(path):
                return os.path.realpath(path)
        except ValueError:  # no file can have this name, which opening it will report
            return path
        return os.path.join(self.real_path(folder), name)

    def walk(self, folder: str) -> Iterator[tuple[str, list[str], list[str]]]:
        return os.walk(folder)

    def parse(
        self,
        path: str,
        directives: Directives,
        report: Report,
        at: Span | None = None,
        via: str = "",
        *,
        scalars: Callable[[nodes.ScalarNode], object] | None = None,
        interpolates: bool = True,
        copy: int = 0,
    ) -> ParsedFile:
        """Raises Fatal. Each `copy` has nodes of its own, so that origins can tell two uses of one file apart."""
        key, parses = (directives, scalars, interpolates, copy), self._parsed.setdefault(path, {})
        if key not in parses:
            source = self._peeked.pop(path, None) or self.read(str(path), at, via)
            source.via = via
            if _parser_for(path) is read_yaml:  # JSON and TOML spell each type in one way
                source.scalars = scalars
            source.interpolates = interpolates or NATIVE_TEXT in source.text or NATIVE_JSON in source.text
            check_format(path, at)
            parses[key] = ParsedFile(source, directives)
        parsed = parses[key]
        report.note_route(parsed.source, via)
        parsed.report_to(report)
        return parsed

    def forget(self, path: str) -> None:
        """Free the parse of a file that no further load is likely to need."""
        self._parsed.pop(path, None)


class FilesInMemory(Files):
    """Texts by their names. Nothing is read from the disk."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        super().__init__()
        self.is_file, self.real_path = texts.__contains__, os.path.normpath
        self.is_folder = self.is_link = lambda path: False
        self._texts = texts

    def read(self, path: str, at: Span | None = None, via: str = "") -> Source:
        if path not in self._texts:
            raise Fatal("missing-file", f"there is no file `{path}`", at)
        return Source(path, FILES, self._texts[path], via)


def unread_file(path: str, kind: str, at: Span | None = None) -> Fatal:
    message = f"`{path}` is a {UNREAD[kind]} file, which setpoint does not read"
    return Fatal("unknown-dialect", message, at or Span(Source(path)))


def check_format(path: str, at: Span | None) -> None:
    if not (has_config_suffix(path) or isinstance(path, ConfigName)):
        if path.endswith((".gin", ".jsonnet")):
            raise unread_file(path, path.rpartition(".")[2], at)
        remedy = f"a config file's name ends in {listed(CONFIG_SUFFIXES, 'or')}"
        raise Fatal("unreadable-file", f"the format of `{path}` is unknown", at or Span(Source(path)), remedy)


def _parser_for(path: str) -> Callable[[Source, Report, Directives], tuple[nodes.Node | None, Composer]]:
    if path.lower().endswith(".json"):
        from setpoint.formats.json_files import read_json

        return read_json
    if path.lower().endswith(".toml"):
        from setpoint.formats.toml_files import read_toml

        return read_toml
    return read_yaml


def read_source(path: str, at: Span | None = None, via: str = "", most: int = MAX_FILE_BYTES) -> Source:
    """A file's text, with its line endings as they are. Raises Fatal."""
    whole = at or Span(Source(path))
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read((size or most) + 1) if size <= most else b""
    except (FileNotFoundError, NotADirectoryError):
        raise Fatal("missing-file", f"there is no file `{path}`", whole, _near_file(path)) from None
    except (OSError, ValueError) as error:
        if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
            message = f"`{path}` cannot be read: the locale's encoding, {error.encoding}, cannot spell its name"
            raise Fatal("unreadable-file", message, whole, "set PYTHONUTF8=1") from None
        reason = (getattr(error, "strerror", None) or str(error)).lower()
        raise Fatal("unreadable-file", f"`{path}` cannot be read: {reason}", whole) from None
    check_file_size(path, max(size, len(data)), at, most)
    return decoded(path, data, via)


def check_file_size(path: str, size: int, at: Span | None, most: int = MAX_FILE_BYTES) -> None:
    """Raises Fatal."""
    if size > most:
        raise Fatal("limit", f"`{path}` is larger than the limit of {most >> 20} MiB", at or Span(Source(path)))


def decoded(path: str, data: bytes, via: str = "") -> Source:
    """Raises Fatal."""
    remedy = "save it as UTF-8"
    if b"\0" in data:  # no line is quoted: a credential with a null byte after each letter would not be masked
        message = f"`{path}` is not UTF-8 text: it has null bytes, as UTF-16 does"
        raise Fatal("bad-encoding", message, Span(Source(path)), remedy)
    try:
        return Source(path, FILES, data.decode("utf-8-sig"), via)
    except UnicodeDecodeError:
        source = Source(path, FILES, data.decode("utf-8-sig", "replace"), via)
        at = span_at(source, source.text.find("\ufffd"))
        raise Fatal("bad-encoding", f"`{path}` is not UTF-8 text", at, remedy) from None


def _near_file(path: str) -> str | None:
    folder, name = os.path.split(path)
    try:
        is_alike = (lambda other: other.endswith(".py")) if name.endswith(".py") else has_config_suffix
        names = sorted(filter(is_alike, os.listdir(folder or ".")))
    except (OSError, ValueError):
        return f"there is no folder `{folder}` either"
    stems = {os.path.splitext(other)[0]: other for other in names}
    match = closest(os.path.splitext(name)[0], stems)
    return f"did you mean `{os.path.join(folder, stems[match])}`?" if match else None
