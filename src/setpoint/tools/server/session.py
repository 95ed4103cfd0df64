"""One folder in the editor: it takes in changes, and checks again what they touch."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from setpoint.api.program import Program
from setpoint.diagnostics.limits import MAX_FILE_BYTES
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.engine.run_place import UNNAMED, RunPlace
from setpoint.pysource.caches import clear_source_caches
from setpoint.pysource.modules import Module
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.declared.neighbours import MAY_USE_A_NAME
from setpoint.tools.project.declared.pins import may_list_pins
from setpoint.tools.project.exemptions import Exemptions
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.project_check import checker_for
from setpoint.tools.project.workspace import Workspace
from setpoint.tools.server.edited_files import EditedFiles, EditedWorkspace
from setpoint.tools.server.tracking_memo import Interrupted
from setpoint.tools.shell.snippets import kind_of


class ProjectSession:
    """It works in the working folder, as `check .` does. Paths are relative to that.

    Attributes:
        findings: Those of the whole project. They are None from a change until the next `settle`.
        has_new_source: Code, requirements, settings or the list of files have changed since the checker was made.
        changes: How many there have been.
        edited: The files that have changed since the last `settle`.
    """

    def __init__(self) -> None:
        self.files = EditedFiles()
        self.findings: list[Diagnostic] | None = None
        self.has_new_source = True
        self.changes = 0
        self.edited: set[str] = set()
        self._memo = self.files.memo
        self._modules: dict[str, Module] = {}
        loader = Program(dict, {}).loader
        self._loader = loader.replace(run=RunPlace(UNNAMED, is_own=False), files=self.files)
        self._listed: set[str] | None = None
        self._checker: Checker | None = None  # it answers questions, and may not know the last changes to configs
        self._next: Checker | None = None  # it is made after the last change, and its check is not finished
        self._is_whole = False  # `_checker` has finished its check

    # Changes

    def edit(self, path: str, text: str | None) -> None:
        """The editor has this text for a file, or with None, has closed it."""
        real, before = self.files.real_path(path), self._content(path)
        is_outdated = real not in self.files.unsaved and self.files.restamp(real) is not None
        if text is None:
            self.files.unsaved.pop(real, None)
        else:
            self.files.unsaved[real] = text.encode(errors="surrogatepass")
        after = self._content(path)
        if (is_outdated or after != before) and (_counts(path, os.curdir) or real in self.files.stamps):
            self._changed(real, is_listed_anew=is_outdated or None in (before, after))

    def _content(self, path: str) -> bytes | None:
        """Editors leave out a byte order mark."""
        real = self.files.real_path(path)
        if real in self.files.unsaved:
            return self.files.unsaved[real].removeprefix(BOM_UTF8)
        with suppress(OSError):
            if os.path.isfile(real):
                return Path(real).read_bytes().removeprefix(BOM_UTF8)
        return None

    def text(self, path: str) -> str:
        """Empty for a file that is past the limit, or that cannot be read."""
        with suppress(OSError):
            if self.files.size(path) <= MAX_FILE_BYTES:
                return self.files.data(path).decode("utf-8-sig", "replace")
        return ""

    def has_mark(self, path: str) -> bool:
        """Whether the editor's text starts with a byte order mark. `text` is without it."""
        return self.files.unsaved.get(self.files.real_path(path), b"").startswith(BOM_UTF8)

    @contextmanager
    def pretending(self, path: str, text: str) -> Iterator[None]:
        """While a file has another text."""
        before = self.files.unsaved.get(self.files.real_path(path))
        self.edit(path, text)
        try:
            yield
        finally:
            self.edit(path, None if before is None else before.decode(errors="surrogatepass"))

    def look_at_disk(self) -> None:
        """Take in what has changed outside the editor. Raises Interrupted."""
        for real, is_listed_anew in self.files.changed_on_disk():
            if real not in self.files.unsaved or is_listed_anew or _is_settings(real):
                self._changed(real, is_listed_anew=is_listed_anew)
        listed = _listing(Workspace(os.curdir))
        if self.files.forget_moved_links() or self._listed not in (None, listed):
            self._listed = listed
            self._changed("", is_listed_anew=True)

    def _changed(self, real: str, *, is_listed_anew: bool) -> None:
        self.has_new_source |= is_listed_anew or self._is_source(real)
        self.findings = self._next = None
        self.changes += 1
        self.edited.update(self.files.spellings_of(real))
        self._modules.pop(real, None)
        self.files.forget_text(real)
        if is_listed_anew:
            self.files.forget_listing()
            self._checker = None

    def _is_source(self, real: str) -> bool:
        if self._checker is None or real in self._modules:
            return True
        project = self._checker.project
        paths = self.files.spellings_of(real)
        is_code = real.endswith(".py") and paths.isdisjoint(project.kinds)
        return is_code or any(may_list_pins(path, project.workspace.top) for path in paths)

    # Checks

    def checker(self, for_file: str = "") -> Checker:
        """One that knows the source as it is. Raises ConfigError.

        While the user types in code, the older one does for that file: only the commands in its docstrings count.
        """
        if self._checker is None or (self.has_new_source and for_file not in self._checker.project.code.texts):
            self._next = self._new_checker()
        assert self._checker
        return self._checker

    def whole_checker(self) -> Checker:
        """One that has loaded every config. A load may have an older text of another file. Raises ConfigError."""
        if self.has_new_source or not self._is_whole:
            self.settle()
        checker = self.checker()
        for path in self.edited & checker.project.kinds.keys():
            checker.load_of(path)
        return checker

    def _new_checker(self) -> Checker:
        """Raises ConfigError and Interrupted."""
        if self.has_new_source:
            self._memo.forget(SOURCE)
            clear_source_caches()
            self._checker, self._is_whole, self.has_new_source = None, False, False
        workspace = EditedWorkspace(self.files, self._modules)
        if self._checker is None:
            self._listed = _listing(workspace).difference(workspace.new_files(workspace.top))
            for path in filter(_is_settings, workspace.files):
                self.files.is_file(path)  # so that it is watched
        checker = checker_for(self._loader, [os.curdir], Exemptions([os.curdir], workspace))
        if self._checker is None:
            self._checker = checker
        elif checker.project.code is not self._checker.project.code:  # a config has become code, or the reverse
            self.has_new_source = True
            return self._new_checker()
        return checker

    def first_look(self, path: str) -> list[Diagnostic]:
        """The findings in one file, quickly. After a change, they may differ from those that `settle` gives."""
        found = self.findings
        if found is None:
            with suppress(ConfigError):
                checker = self.checker(path)
                found = Exemptions([os.curdir], checker.project.workspace).reported(checker.check_one(path))
        return [each for each in found or () if self.file_of(each) == path]

    def file_of(self, found: Diagnostic) -> str | None:
        is_in_file = found.origin is not None and self.files.is_file(found.origin.source)
        return os.path.relpath(found.origin.source) if found.origin and is_in_file else None

    def settle(self) -> list[Diagnostic]:
        """The findings of `check .`. Raises Interrupted."""
        if self.findings is None:
            try:
                checker = self._next = self._next or self._new_checker()
                exemptions = Exemptions([os.curdir], checker.project.workspace)
                self.findings = exemptions.reported([*exemptions.findings(), *checker.check([], lambda: None)])
                self._checker, self._is_whole = checker, True
                self.edited.clear()
            except ConfigError as error:
                self.findings = [each for each in error.diagnostics if each.origin]  # an empty folder is no mistake
        return self.findings

    @contextmanager
    def interruptible(self, is_overtaken: Callable[[], bool]) -> Iterator[None]:
        """The block ends early once newer input waits."""
        self._memo.is_overtaken = is_overtaken
        try:
            with suppress(Interrupted):
                yield
        finally:
            self._memo.is_overtaken = lambda: False

    def start_over(self) -> None:
        """After a fault of our own, which may have left an answer half made."""
        self._changed("", is_listed_anew=True)


def _listing(workspace: Workspace) -> set[str]:
    paths = {*workspace.files, *workspace.files_below(os.curdir)}
    return {path for path in paths if _counts(path, workspace.top)}


def _counts(path: str, top: str) -> bool:
    """The logs and checkpoints that a run may keep writing do not."""
    return path.lower().endswith(MAY_USE_A_NAME) or kind_of(path) is not None or may_list_pins(path, top)


def _is_settings(path: str) -> bool:
    """They count as they are saved: half a line in them would stop the whole check."""
    return os.path.basename(path) == "pyproject.toml"
