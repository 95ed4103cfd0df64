"""The one thread that touches the sessions. Edits and questions come first, and the rest fills the pauses."""

from __future__ import annotations

import gc
import os
import queue
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.tools.project.workspace import Workspace
from setpoint.tools.server.session import ProjectSession

T = TypeVar("T")

# In seconds.
_AFTER_EDIT = 0.2  # without input, before the other files are checked
_BETWEEN_LOOKS = 1.0  # at the disk
_IDLE_SHARE = 20  # a look at a slow disk is followed by so many times its length

_BETWEEN_COLLECTIONS = 200  # changes


class Listener(Protocol):
    def show(self, folder: Folder, path: str, found: list[Diagnostic]) -> None:
        """These are now all the findings in a file."""

    def complain(self, report: str) -> None:
        """Of a fault of setpoint's own."""


class Folder:
    """A project, and what the editor has been told of it.

    Attributes:
        opened: The editor's version of each open file.
        waiting: The open files whose findings are due.
        shown: The findings that each file has there.
        shown_change: The session's count of changes when all its findings were last shown.
    """

    def __init__(self, top: str) -> None:
        self.top = top
        self.session = ProjectSession()
        self.opened: dict[str, int] = {}
        self.waiting: dict[str, None] = {}
        self.shown: dict[str, object] = {}
        self.shown_change = -1

    @property
    def is_settled(self) -> bool:
        return self.shown_change == self.session.changes


class Worker:
    """Except for `run`, `later` and `ask`, its methods are for its own thread. Paths that come in are absolute."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._folders: dict[str, Folder] = {}
        self._collected_at = 0
        self._has_folders = False  # the editor has named some, so a file outside them is left alone
        self._next_look = time.monotonic() + _BETWEEN_LOOKS

    def later(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def ask(self, path: str, question: Callable[[ProjectSession, str], T]) -> Future[T | None]:
        """The question gets the file's path within its folder. There is no answer outside a project."""
        future: Future[T | None] = Future()

        def answer() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._answer(path, question))
                except Exception as error:
                    future.set_exception(error)

        self.later(answer)
        return future

    def _answer(self, path: str, question: Callable[[ProjectSession, str], T]) -> T | None:
        folder = self._folder_of(path)
        if folder is None:
            return None
        return self._in(folder, partial(question, folder.session, os.path.relpath(path, folder.top)))

    def run(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=self._patience())()
            except queue.Empty:
                self._use_pause()
            except Exception:
                self._listener.complain(traceback.format_exc())
            for folder in self._folders.values():
                while folder.waiting and self._jobs.empty():
                    self._in(folder, partial(self._show_next, folder))

    def _patience(self) -> float:
        if all(folder.is_settled for folder in self._folders.values()):
            return max(self._next_look - time.monotonic(), _AFTER_EDIT)
        return _AFTER_EDIT

    # What the editor says

    def add_folder(self, top: str) -> None:
        self._has_folders = True
        if os.path.isdir(top):
            self._folders.setdefault(top, Folder(top))

    def remove_folder(self, top: str) -> None:
        if folder := self._folders.pop(top, None):
            for path in list(folder.shown):
                self._listener.show(folder, path, [])

    def edit(self, path: str, text: str | None, version: int) -> None:
        """With no text, the file is closed. It may be a base or a class of any folder."""
        home = self._folder_of(path)
        for folder in self._folders.values():
            if folder is home or path in folder.session.files.stamps:
                self._in(folder, partial(self._edit, folder, path, text, version if folder is home else None))

    def _edit(self, folder: Folder, path: str, text: str | None, version: int | None) -> None:
        path = os.path.relpath(path)
        folder.session.edit(path, text)
        if text is None:
            folder.opened.pop(path, None)
            folder.waiting.pop(path, None)
        elif version is not None:
            folder.opened[path], folder.waiting[path] = version, None

    def look_soon(self) -> None:
        self._next_look = 0

    def _folder_of(self, path: str) -> Folder | None:
        """The innermost. Where the editor names none, each file's own project counts."""
        tops = [top for top in self._folders if path.startswith(os.path.join(top, ""))]
        if not tops and not self._has_folders and os.path.isdir(os.path.dirname(path)):
            os.chdir(os.path.dirname(path))
            top = Workspace(path).top
            if top not in (os.sep, os.path.realpath(os.path.expanduser("~"))):  # these are no projects
                tops, self._folders[top] = [top], Folder(top)
        return self._folders[max(tops, key=len)] if tops else None

    # The work

    def _in(self, folder: Folder, work: Callable[[], T]) -> T | None:
        """No fault ends the server. One is reported, and the project is read afresh after the next change."""
        try:
            os.chdir(folder.top)
        except OSError:  # it was deleted
            folder.waiting, folder.shown_change = {}, folder.session.changes
            return None
        try:
            return work()
        except ConfigError:  # the project's findings say why
            return None
        except Exception:
            self._listener.complain(traceback.format_exc())
            folder.session.start_over()
            folder.shown_change = folder.session.changes
            return None

    def _show_next(self, folder: Folder) -> None:
        path, _ = folder.waiting.popitem()
        self._show(folder, path, folder.session.first_look(path), is_due=True)

    def _show(self, folder: Folder, path: str, found: list[Diagnostic], *, is_due: bool = False) -> None:
        shown = [(each, each._detail.length, each._detail.help, each._detail.notes) for each in found]
        if is_due or shown != folder.shown.get(path, []):
            self._listener.show(folder, path, found)
        if found:
            folder.shown[path] = shown
        else:
            folder.shown.pop(path, None)

    def _use_pause(self) -> None:
        start = time.monotonic()
        if start >= self._next_look:
            for folder in self._folders.values():
                self._unless_overtaken(folder, folder.session.look_at_disk)
            self._next_look = start + max(_BETWEEN_LOOKS, _IDLE_SHARE * (time.monotonic() - start))
        for folder in self._folders.values():
            if not folder.is_settled:
                self._unless_overtaken(folder, partial(self._settle, folder))
        self._collect_garbage()

    def _collect_garbage(self) -> None:
        """Outdated loads have cycles. Python would wait until they are a quarter of the heap, and not for a pause."""
        changes = sum(folder.session.changes for folder in self._folders.values())
        if abs(changes - self._collected_at) >= _BETWEEN_COLLECTIONS and self._jobs.empty():
            self._collected_at = changes
            gc.collect()

    def _unless_overtaken(self, folder: Folder, work: Callable[[], object]) -> None:
        with folder.session.interruptible(lambda: not self._jobs.empty()):
            self._in(folder, work)

    def _settle(self, folder: Folder) -> None:
        """Where all files are to be checked again, the open ones come first."""
        session = folder.session
        if session.has_new_source:
            with suppress(ConfigError):
                session.checker()
            for path in folder.opened:
                self._show(folder, path, session.first_look(path))
        by_file: dict[str, list[Diagnostic]] = {path: [] for path in folder.shown}
        for each in session.settle():
            if file := session.file_of(each):
                by_file.setdefault(file, []).append(each)
        for path, found in by_file.items():
            self._show(folder, path, found)
        folder.shown_change = session.changes
