"""The files of a project, and the folder that is its top."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from setpoint.diagnostics.limits import MAX_SCRIPT_BYTES
from setpoint.formats.directives import LINK_KEYS, LINK_TAGS
from setpoint.formats.files import Files
from setpoint.formats.links import PROJECT_MARKS
from setpoint.git.checkout import Checkout, GitError, checkout_of
from setpoint.pysource.modules import Module
from setpoint.tools.project.launches.script_files import ScriptFiles
from setpoint.tools.project.memo import LISTING, Memo

_NOT_OURS = {"node_modules", "site-packages", "__pycache__"}
_PACKAGED = ".mim"  # the hidden folder in which OpenMMLab's wheels keep their configs
_TOP_MARKS = (".git", "setup.cfg", "requirements.txt", "LICENSE", *PROJECT_MARKS)
_CONFIG_FOLDER = re.compile(
    r"(?i)(?:^|[_-])(?:conf|config|cfg|configuration|recipe|hparam|experiment|setting)s?(?:$|[_.-])|^options$"
)
# The libraries that give `${name}` a meaning in a config, and frameworks that read their configs with one.
_INTERPOLATORS = ("omegaconf", "hydra", "setpoint", "torchtune", "llmfoundry", "nemo", "fairseq", "confection")
_USES_INTERPOLATOR = re.compile(
    rf"(?m)^[ \t]*+(?:from|import) (?:[\w.]++, *+)*(?:{'|'.join(_INTERPOLATORS)})(?![a-z])"
    r"""|OmegaConf\b|["']omegaconf"""
)
_READS_WITH_SETPOINT = re.compile(r"\bsetpoint\.(?:cli|load)\(|from setpoint import (?:\([^)]*|.*)\b(?:cli|load)\b")
_LOOSE_JSON_READERS = ("json5", "pyjson5", "commentjson", "hjson", "jstyleson", "jsonc", "_jsonnet")
_MAX_UNVERSIONED = 20_000  # files; a folder with no mark of a project may be a whole home folder


def is_config_name(name: str) -> bool:
    return _CONFIG_FOLDER.search(name) is not None


def is_project_top(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in _TOP_MARKS)


def _versioned(folder: str) -> list[str]:
    """With the files that are new. Those of submodules are listed only where they are asked for."""
    if checkout := checkout_of(folder):
        with suppress(GitError):
            return checkout.files_below(folder)
    return []


def _readable_checkout(folder: str) -> Checkout | None:
    """Where git is missing or refuses, a checkout is a folder like any other."""
    if checkout := checkout_of(folder):
        with suppress(GitError):
            checkout.find_commit("HEAD")
            return checkout
    return None


def is_shown(parts: list[str]) -> bool:
    return not any((part.startswith(".") and part != _PACKAGED) or part in _NOT_OURS for part in parts)


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        is_environment = parent != folder and ("pyvenv.cfg" in names or "conda-meta" in folders)
        folders[:] = [] if is_environment else sorted(name for name in folders if is_shown([name]))
        parent = os.path.normpath(parent)
        for name in sorted(names):
            if not name.startswith(".") and not is_environment:
                yield name if parent == os.curdir else os.path.join(parent, name)


class Workspace:
    """The project around a file or a folder. Its paths are absolute if that one is.

    Attributes:
        reader: Where the text of its files comes from.
        memo: What is known of them.
        modules: The Python files that are parsed, by their real paths.
    """

    def __init__(self, path: str, reader: Files | None = None, memo: Memo | None = None) -> None:
        self.reader, self.memo = reader or Files(), memo or Memo()
        self.modules: dict[str, Module] = {}
        self._is_absolute = os.path.isabs(path)
        self._start = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
        self._listed: set[str] = set()

    def files_below(self, folder: str) -> list[str]:
        """In a stable order, without what is hidden or what git ignores, unless it ignores the folder itself."""
        folder = os.path.normpath(folder)
        self._listed.add(folder)
        return self.memo.get(("files", folder), lambda: self.list_files(folder), LISTING)

    def list_files(self, folder: str) -> list[str]:
        names = sorted(set(_versioned(folder)))
        paths = (os.path.normpath(os.path.join(folder, name)) for name in names if is_shown(name.split("/")))
        return list(filter(os.path.isfile, paths) if names else _walk(folder))

    def text(self, path: str) -> str:
        """Empty for a file that cannot be read, or that is too large to be written by hand."""
        return self.memo.get(("text", path), lambda: self._read_text(path), path)

    def text_in_passing(self, path: str) -> str:
        """As `text`, for a file that one check asks for only once."""
        return self.sources.get(path) or self._read_text(path)

    def _read_text(self, path: str) -> str:
        try:
            data = b"" if self.reader.size(path) > MAX_SCRIPT_BYTES else self.reader.data(path)
        except OSError:
            return ""
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()

    def spelt(self, path: str) -> str:
        if os.path.isabs(path) == self._is_absolute and ".." not in path:
            return os.path.normpath(path)
        return os.path.abspath(path) if self._is_absolute else os.path.relpath(path)

    @cached_property
    def top(self) -> str:
        """The checkout, else the nearest folder with a project's mark, else the one that holds the config folder."""
        return self.memo.get("top", self._find_top, LISTING)

    def _find_top(self) -> str:
        checkout = _readable_checkout(self._start)
        if checkout and _versioned(self._start):
            return self.spelt(checkout.top)
        above = [folder for folder in folders_above(self._start) if not checkout or len(folder) > len(checkout.top)]
        for folder in above:
            if any(os.path.isfile(os.path.join(folder, mark)) for mark in PROJECT_MARKS):
                return self.spelt(folder)
        holder = next((os.path.dirname(each) for each in above[:4] if is_config_name(os.path.basename(each))), None)
        here = os.getcwd()
        return self.spelt(here if here in above[:5] and here != os.sep else holder or self._start)

    @cached_property
    def files(self) -> list[str]:
        if self.top in self._listed or _readable_checkout(self.top):
            return self.files_below(self.top)
        return [path for _, path in zip(range(_MAX_UNVERSIONED), _walk(self.top), strict=False)]

    @cached_property
    def sources(self) -> dict[str, str]:
        """The text of each Python file."""
        return {path: self.text(path) for path in self.files if path.endswith(".py")}

    @cached_property
    def scripts(self) -> ScriptFiles:
        """Its files as they hold commands."""
        return ScriptFiles(self.top, lambda: self.files, self.text, self.memo, self.reader)

    def sources_with(self, *marks: str) -> Iterator[tuple[str, str]]:
        """Each Python file that has one of these in it, with its text."""
        return ((path, text) for path, text in self.sources.items() if any(mark in text for mark in marks))

    @cached_property
    def uses_interpolation(self) -> bool:
        """Whether any of its source uses a library that works out `${name}`."""
        return any(_USES_INTERPOLATOR.search(text) for _, text in self.sources_with(*_INTERPOLATORS, "OmegaConf"))

    @cached_property
    def uses_loose_json(self) -> bool:
        """Whether any of its source reads JSON with a library that takes comments and trailing commas."""
        return any(self.sources_with(*(f"import {name}" for name in _LOOSE_JSON_READERS)))

    @cached_property
    def may_follow_links(self) -> bool:
        """Whether its programs may follow `!include` and its kin, which setpoint's own `cli` and `load` do not."""
        if not any(_READS_WITH_SETPOINT.search(text) for _, text in self.sources_with("setpoint")):
            return True
        return any(self.sources_with(*LINK_TAGS, *LINK_KEYS))

    def has_file_named(self, name: str) -> bool:
        """Whether this relative path names a file, from any of its folders."""
        tail = os.sep + os.path.normpath(name)
        return any(f"{os.sep}{path}".endswith(tail) for path in self.files)

    def is_ignored(self, path: str) -> bool:
        if checkout := _readable_checkout(self.top):
            with suppress(GitError):
                return bool(checkout.ignored([os.path.relpath(os.path.realpath(path), checkout.top)]))
        return False


def folders_above(folder: str) -> list[str]:
    """An absolute folder, and then each of its parents."""
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *folders_above(parent)]
